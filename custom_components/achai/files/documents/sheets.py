"""XLSX: each sheet's rows, with dates as dates, and without what its author has hidden."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from xml.etree.ElementTree import Element

from .chunking import Block
from .package import Package, is_on
from .tables import table_lines

# ECMA-376's built-in formats, as far as they tell what a number is. 27 to 58 are East Asian.
_BUILT_IN = {
    **dict.fromkeys((9, 10), "%"),
    **dict.fromkeys((*range(14, 18), 22, *range(27, 32), 36, *range(50, 55), 57, 58), "y"),
    **dict.fromkeys((*range(18, 22), *range(32, 36), 45, 46, 47, 55, 56), "h"),
}
_COLUMNS = 16_384
_BLANK_FORMAT = ";;;"
_LITERAL = re.compile(r'"[^"]*"|\[(?![hms]+\])[^]]*\]|[\\_*].|general')


def sheet_blocks(package: Package, main: str) -> Iterator[Block]:
    """Yield the rows, with the sheet's name as their heading."""
    strings = package.elements(package.linked(main, "sharedStrings"), "si", optional=True)
    from_1904 = any(is_on(found.get("date1904")) for found in package.elements(main, "workbookPr"))
    epoch = datetime.fromisoformat("1904-01-01" if from_1904 else "1899-12-30")
    book = _Book([*map(_string, strings)], _formats(package, main), epoch)
    links = package.links(main)
    for sheet in list(package.elements(main, "sheet")):
        if sheet.get("state", "visible") != "visible":
            continue
        rows = _shown_rows(package, links[sheet.attrib[":id"]][1], book)
        yield from (Block(line, heading=sheet.get("name", "")[:100]) for line in table_lines(rows))


def _shown_rows(package: Package, part: str, book: _Book) -> Iterator[list[str]]:
    hidden_columns: set[int] = set()
    filtered, number = None, 0
    for element in package.elements(part, "col", "row"):
        if element.tag == "col":
            if _is_hidden(element, "width"):
                first, last = int(element.attrib["min"]), int(element.attrib["max"])
                hidden_columns.update(range(max(first, 1), min(last, _COLUMNS) + 1))
            continue
        number = int(element.get("r", number + 1))
        if _is_hidden(element, "ht"):
            filtered = _filtered_rows(package, part) if filtered is None else filtered
            if not any(number in rows for rows in filtered):
                continue
        cells = enumerate(book.cells(element), 1)
        yield ["" if column in hidden_columns else value for column, value in cells]


def _is_hidden(element: Element, size: str) -> bool:
    return is_on(element.get("hidden")) or float(element.get(size) or 1) == 0


def _filtered_rows(package: Package, part: str) -> list[range]:
    """Return the rows under a filter that is in use. It marks those it leaves out as hidden."""
    found = [*package.elements(part, "autoFilter", "sheetPr", "customSheetViews", again=True)]
    for kind, table in package.links(part).values():
        if kind == "table":
            found += package.elements(table, "autoFilter", optional=True)
    ranges = []
    filters = [element for element in found if element.tag == "autoFilter"]
    for element in filters:
        ends = [*map(int, re.findall(r"\d+", element.get("ref", "")))]
        if element.find("filterColumn/*") is not None:
            ranges.append(range(ends[0] + 1, ends[-1] + 1) if ends else range(2, sys.maxsize))
    if not filters and any(is_on(element.get("filterMode")) for element in found):
        return [range(2, sys.maxsize)]  # An advanced filter, whose range the sheet does not hold.
    return ranges


def _formats(package: Package, main: str) -> dict[int, str]:
    """Return each cell style's number format, without its literal text."""
    codes, styles = dict(_BUILT_IN), list[int]()
    part = package.linked(main, "styles")
    for group in package.elements(part, "numFmts", "cellXfs", optional=True):
        for entry in group:
            number = int(entry.get("numFmtId", 0))
            if entry.tag == "numFmt":
                code = entry.get("formatCode", "")[:255].lower()
                codes[number] = code if code == _BLANK_FORMAT else _LITERAL.sub("", code).strip(";")
            else:
                styles.append(number)
    return {style: codes.get(number, "") for style, number in enumerate(styles)}


def _string(item: Element) -> str:
    return "".join(t.text or "" for t in item.findall("t") + item.findall("r/t"))


@dataclass(frozen=True, slots=True)
class _Book:
    strings: list[str]
    formats: dict[int, str]
    epoch: datetime

    def cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        for cell in row.findall("c"):
            column = 0
            for letter in cell.get("r", "").rstrip("0123456789")[:3]:
                column = column * 26 + int(letter, 36) - 9
            if value := self._value(cell):
                cells += [""] * (column - 1 - len(cells))
            if value or not column:
                cells.append(value)
        return cells

    def _value(self, cell: Element) -> str:
        value, kind = cell.findtext("v") or "", cell.get("t", "n")
        if (code := self.formats.get(int(cell.get("s") or 0), "")) == _BLANK_FORMAT:
            return ""
        if (inline := cell.find("is")) is not None:
            return _string(inline)
        if value and kind == "s":
            return self.strings[int(value)]
        if value and kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind == "n":
            with suppress(ValueError, OverflowError):
                return self._number(float(value), code)
        return value

    def _number(self, number: float, code: str) -> str:
        if "%" in code:
            return f"{number * 100:.12g}%"
        if re.fullmatch("0{2,}", code):  # Such as a postcode.
            return f"{number:0{len(code)}.0f}"
        if not re.search("[ydmhs]", code):
            return f"{number:.15g}"
        seconds = round(number * 86400)
        if re.search("[hs]", code) and not re.search("[yd]", code):
            return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}".removesuffix(
                ":00"
            )
        return str(self.epoch + timedelta(seconds=seconds)).removesuffix(" 00:00:00")
