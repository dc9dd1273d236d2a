"""XLSX: each sheet's rows, with dates as dates, and without what its author has hidden."""

import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from xml.etree.ElementTree import Element

from .chunking import Block, shifted
from .package import Package, is_on
from .tables import WIDEST_MERGE, Mark, Row, table_lines

# ECMA-376's built-in formats, as far as they tell what a number is. 27 to 58 are East Asian.
_BUILT_IN = {
    **dict.fromkeys((5, 6, 42), "$0"),
    **dict.fromkeys((7, 8, 44), "$0.00"),
    **dict.fromkeys((9, 10), "%"),
    **dict.fromkeys((*range(14, 18), 22, *range(27, 32), 36, *range(50, 55), 57, 58), "y"),
    **dict.fromkeys((*range(18, 22), *range(32, 36), 45, 46, 47, 55, 56), "h"),
}
_COLUMNS = 16_384
_BLANK_FORMAT = ";;;"
_LITERAL = re.compile(r'"[^"]*"|\[(?![hms]+\])[^]]*\]|[\\_*].|general')
_PIECE = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].|(?i:general)|.')
_RANGE = re.compile(r"([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)")


def sheet_blocks(package: Package, main: str) -> Iterator[Block]:
    """Yield the rows, with the sheet's name as their heading."""
    strings = package.elements(package.linked(main, "sharedStrings"), "si", optional=True)
    from_1904 = any(is_on(found.get("date1904")) for found in package.elements(main, "workbookPr"))
    epoch = datetime.fromisoformat("1904-01-01" if from_1904 else "1899-12-30")
    book = _Book([*map(_string, strings)], _styles(package, main), epoch)
    links = package.links(main)
    for sheet in list(package.elements(main, "sheet")):
        if sheet.get("state", "visible") != "visible":
            continue
        rows = _shown_rows(package, links[sheet.attrib[":id"]][1], book)
        yield from (Block(line, heading=sheet.get("name", "")[:100]) for line in table_lines(rows))


def _shown_rows(package: Package, part: str, book: _Book) -> Iterator[Row]:
    hidden_columns: set[int] = set()
    filtered, number, merges = None, 0, _Merges(package, part)
    for element in package.elements(part, "col", "row"):
        if element.tag == "col":
            if _is_hidden(element, "width"):
                first, last = int(element.attrib["min"]), int(element.attrib["max"])
                hidden_columns.update(range(max(first, 1), min(last, _COLUMNS) + 1))
            continue
        previous, number = number, int(element.get("r", number + 1))
        if number > previous + 1:
            yield Row(())
        values, is_bold = book.cells(element)
        merges.fill(number, values)
        if _is_hidden(element, "ht"):
            filtered = _filtered_rows(package, part) if filtered is None else filtered
            if not any(number in rows for rows in filtered):
                continue
        cells = ["" if n in hidden_columns else value for n, value in enumerate(values, 1)]
        yield Row(cells, Mark.BOLD if is_bold else Mark.NONE)


class _Merges:
    """A sheet's merged cells. It lists them after its rows, so they take a pass of their own."""

    def __init__(self, package: Package, part: str) -> None:
        self._starting: dict[int, list[tuple[int, int, int]]] = {}
        self._open: dict[int, tuple[int, int, str | None]] = {}
        for merge in package.elements(part, "mergeCell", again=True):
            if found := _RANGE.fullmatch(merge.get("ref", "")):
                first, last = _column(found[1]) - 1, _column(found[3])
                span = (first, min(last, first + WIDEST_MERGE), int(found[4]))
                self._starting.setdefault(int(found[2]), []).append(span)

    def fill(self, number: int, cells: list[str | None]) -> None:
        """Give the cells of a row the values that they share with cells above or to the left."""
        for first, end, last_row in self._starting.pop(number, ()):
            if first < min(end, len(cells)):
                self._open[first] = (end, last_row, cells[first])
        if any(cells):
            self._open = {first: span for first, span in self._open.items() if span[1] >= number}
            for first, (end, _, value) in self._open.items():
                cells += [""] * (end - len(cells))
                cells[first:end] = [value, *[None] * (end - first - 1)]


def _column(reference: str) -> int:
    column = 0
    for letter in reference.rstrip("0123456789")[:3]:
        column = column * 26 + int(letter, 36) - 9
    return column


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


@dataclass(frozen=True, slots=True)
class _Style:
    code: str = ""
    """The number format, without its literal text."""
    before: str = ""
    after: str = ""
    is_bold: bool = False
    is_struck: bool = False


_PLAIN = _Style()


def _styles(package: Package, main: str) -> dict[int, _Style]:
    codes, fonts, used = dict(_BUILT_IN), dict[int, tuple[bool, bool]](), list[tuple[int, int]]()
    part = package.linked(main, "styles")
    for group in package.elements(part, "numFmts", "fonts", "cellXfs", optional=True):
        for index, entry in enumerate(group):
            number = int(entry.get("numFmtId", 0))
            if entry.tag == "numFmt":
                codes[number] = entry.get("formatCode", "")[:255]
            elif group.tag == "fonts":
                fonts[index] = (_has(entry, "b"), _has(entry, "strike"))
            else:
                used.append((number, int(entry.get("fontId", 0))))
    formats = {number: _format(code) for number, code in codes.items()}
    return {
        style: _Style(*formats.get(number, ("", "", "")), *fonts.get(font, (False, False)))
        for style, (number, font) in enumerate(used)
    }


def _format(code: str) -> tuple[str, str, str]:
    """Return a number format's bare code, and the currency or unit before and after the digits."""
    if code == _BLANK_FORMAT:
        return code, "", ""
    bare, texts = _LITERAL.sub("", code.lower()).strip(";"), [""]
    for piece in _PIECE.findall(code):
        if piece == ";":
            break
        if piece.lower() in ("0", "#", "?", "general"):
            texts.append("")
        elif piece.startswith("[$"):
            texts[-1] += piece[2:-1].partition("-")[0]
        elif piece[0] not in "[_*":
            texts[-1] += piece.strip('"').removeprefix("\\")
    # A unit does not hold for a number that is shown in thousands, or only under a condition.
    if len(texts) == 1 or texts[-1].startswith(",") or re.search(r"\[[<>=]", code):
        return bare, "", ""
    before, after = (text if any(map(_is_unit, text)) else "" for text in (texts[0], texts[-1]))
    return bare, before.lstrip(), after.rstrip()


def _is_unit(character: str) -> bool:
    return character.isalpha() or character in "°%" or unicodedata.category(character) == "Sc"


def _has(element: Element, path: str) -> bool:
    return (found := element.find(path)) is not None and is_on(found.get("val", "1"))


def _string(item: Element) -> str:
    text = item.findtext("t", "")
    for run in item.findall("r"):
        if not _has(run, "rPr/strike"):
            position = run.find("rPr/vertAlign")
            text += shifted(
                run.findtext("t", ""), "" if position is None else position.get("val", "")
            )
    return text


@dataclass(frozen=True, slots=True)
class _Book:
    strings: list[str]
    styles: dict[int, _Style]
    epoch: datetime

    def cells(self, row: Element) -> tuple[list[str | None], bool]:
        """Return a row's values, and whether all are bold."""
        cells, is_bold = list[str | None](), True
        for cell in row.findall("c"):
            column = _column(cell.get("r", ""))
            style = self.styles.get(int(cell.get("s") or 0), _PLAIN)
            if value := self._value(cell, style):
                cells += [""] * (column - 1 - len(cells))
                is_bold &= style.is_bold
            if value or not column:
                cells.append(value)
        return cells, is_bold

    def _value(self, cell: Element, style: _Style) -> str:
        value, kind = cell.findtext("v") or "", cell.get("t", "n")
        if style.code == _BLANK_FORMAT or style.is_struck:
            return ""
        if (inline := cell.find("is")) is not None:
            return _string(inline)
        if value and kind == "s":
            return self.strings[int(value)]
        if value and kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind == "n":
            with suppress(ValueError, OverflowError):
                return self._number(float(value), style)
        return value

    def _number(self, number: float, style: _Style) -> str:
        code = style.code
        if "%" in code:
            return f"{number * 100:.12g}%"
        if re.fullmatch("0{2,}", code):  # Such as a postcode.
            return f"{style.before}{number:0{len(code)}.0f}{style.after}"
        if not re.search("[ydmhs]", code):
            digits = f"{abs(number):.15g}"
            if (style.before or style.after) and ".00" in code and digits[-2:-1] == ".":
                digits += "0"  # As in $12.50.
            return f"{'-' * (number < 0)}{style.before}{digits}{style.after}"
        seconds = round(number * 86400)
        if re.search("[hs]", code) and not re.search("[yd]", code):
            return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}".removesuffix(
                ":00"
            )
        return str(self.epoch + timedelta(seconds=seconds)).removesuffix(" 00:00:00")
