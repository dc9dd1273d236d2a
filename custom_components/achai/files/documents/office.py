"""Reads DOCX and PPTX without their hidden content, and hands XLSX to `sheets.py`."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import BinaryIO
from xml.etree.ElementTree import Element
from xml.parsers.expat import ExpatError

from ...language import TranslatedError
from .chunking import Block, Outline, shifted
from .package import Package, is_on
from .sheets import sheet_blocks
from .tables import WIDEST_MERGE, Mark, Row, table_lines

_SPACES = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN = {"pPr", "rt"}
# Where a shape, a group, a table or a Word text box says that it is hidden.
_SHAPE_PROPERTIES = {
    "sp": "nvSpPr/cNvPr",
    "grpSp": "nvGrpSpPr/cNvPr",
    "graphicFrame": "nvGraphicFramePr/cNvPr",
    "anchor": "docPr",
    "inline": "docPr",
}
_HIDING = ("rPr/vanish", "rPr/strike", "rPr/dstrike")
_BODY_LEVEL = 9
_DAMAGE = (zipfile.BadZipFile, zlib.error, ExpatError, EOFError, OSError, NotImplementedError)


def office_blocks(file: BinaryIO) -> Iterator[Block]:
    """Yield the text of a document, workbook or presentation."""
    readers = {"word": _word_blocks, "xl": sheet_blocks, "ppt": _slide_blocks}
    try:
        with zipfile.ZipFile(file) as archive:
            package = Package(archive)
            main = package.linked("", "officeDocument")
            if not (read := readers.get(main.partition("/")[0])):
                raise TranslatedError("knowledge", "unsupported")
            yield from read(package, main)
    except (*_DAMAGE, LookupError, ValueError) as err:
        raise TranslatedError("knowledge", "corrupt", error=err) from err


def _word_blocks(package: Package, main: str) -> Iterator[Block]:
    found = package.elements(package.linked(main, "styles"), "style", optional=True)
    styles = {style.get(":styleId", ""): style for style in found}
    levels = {name: _level(style) for name, style in styles.items()}
    outline, hidden = Outline(), _HiddenContent(styles)
    # A table is read by rows, as a long one would not fit in memory. `tblPr` starts the next.
    elements = filter(hidden.prune, package.elements(main, "p", "tr", "tblPr"))
    for tag, run in groupby(elements, lambda element: element.tag):
        if tag == "tr":
            yield from map(outline.block, _table(run))
        elif tag == "p":
            for element in run:
                if level := _level(element) or levels.get(_value(element, "pPr/pStyle")):
                    yield from outline.enter(level, _text(element))
                else:
                    yield outline.block(_text(element))
    for kind in ("footnote", "endnote"):
        for note in package.elements(package.linked(main, f"{kind}s"), kind, optional=True):
            if (f"{kind}Reference", note.get(":id")) not in hidden.removed_notes and hidden.prune(
                note
            ):
                yield Block(_text(note))


class _HiddenContent:
    """Removes hidden text, shapes and rows, struck-out text and tracked deletions."""

    def __init__(self, styles: dict[str, Element]) -> None:
        self._hiding = {
            path: {name for name in styles if _style_sets(name, path, styles)} for path in _HIDING
        }
        self.removed_notes: set[tuple[str, str | None]] = set()
        """The footnotes and endnotes whose references were in removed text."""

    def prune(self, element: Element, style: str = "") -> bool:
        """Remove the hidden parts of an element, and return whether it is itself shown."""
        if self._is_hidden(element, style):
            marks = (each for each in element.iter() if each.tag.endswith("noteReference"))
            self.removed_notes.update((mark.tag, mark.get(":id")) for mark in marks)
            return False
        if element.tag == "p":
            style = _value(element, "pPr/pStyle")
        if not element.tag.endswith("Pr"):
            element[:] = [child for child in element if self.prune(child, style)]
        return True

    def _is_hidden(self, element: Element, style: str) -> bool:
        match element.tag:
            case "r":
                if (properties := element.find("rPr")) is None:
                    return any(style in styles for styles in self._hiding.values())
                if properties.get("strike", "noStrike") != "noStrike":  # On a slide.
                    return True
                own = {style, _value(properties, "rStyle")}
                return any(
                    bool(own & styles) if (direct := _switch(element, path)) is None else direct
                    for path, styles in self._hiding.items()
                )
            case "tr":
                return bool(_switch(element, "trPr/hidden") or _switch(element, "trPr/del"))
            case "shape":  # The text box of older files.
                return "visibility:hidden" in element.get("style", "")
            case tag if tag in _SHAPE_PROPERTIES:
                properties = element.find(_SHAPE_PROPERTIES[tag])
                return properties is not None and is_on(properties.get("hidden"))
        return element.tag in ("del", "moveFrom", "Fallback")


def _style_sets(name: str, path: str, styles: dict[str, Element]) -> bool:
    for _ in range(20):  # Styles may be based on each other in a circle.
        if (style := styles.get(name)) is None:
            break
        if (hides := _switch(style, path)) is not None:
            return hides
        name = _value(style, "basedOn")
    return False


def _switch(element: Element, path: str) -> bool | None:
    """Return whether a property is on, or None if it is not given."""
    found = element.find(path)
    return None if found is None else is_on(found.get(":val", "1"))


def _level(element: Element) -> int:
    """Return a heading's level, or 0. Style ids are translated, but built-in names are not."""
    if named := re.fullmatch(r"heading (\d)", _value(element, "name").lower()):
        return int(named[1])
    level = int(_value(element, "pPr/outlineLvl") or _BODY_LEVEL)
    return level + 1 if level < _BODY_LEVEL else 0


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get(":val", "")


def _slide_blocks(package: Package, main: str) -> Iterator[Block]:
    links, hidden = package.links(main), _HiddenContent({})
    slides = [s.attrib[":id"] for s in package.elements(main, "sldId") if ":id" in s.attrib]
    for number, id_ in enumerate(slides, 1):
        part, title, texts = links[id_][1], "", list[str]()
        (slide,) = package.elements(part, "sld")
        if not is_on(slide.get("show", "1")):
            continue
        hidden.prune(slide)
        for shape in (each for each in slide.iter() if each.tag in ("sp", "tbl")):
            if _role(shape) in ("title", "ctrTitle"):
                title = " ".join(_text(shape).split())[:100]
            if _role(shape) not in ("sldNum", "dt"):
                texts += _table(shape.findall("tr")) if shape.tag == "tbl" else [_text(shape)]
        notes = package.elements(package.linked(part, "notesSlide"), "sp", optional=True)
        texts += (_text(shape) for shape in notes if _role(shape) == "body" and hidden.prune(shape))
        yield from (Block(text, number, title) for text in texts)


def _role(shape: Element) -> str:
    placeholder = shape.find(".//ph")
    return "" if placeholder is None else placeholder.get("type", "")


def _table(rows: Iterable[Element]) -> Iterator[str]:
    return table_lines(_rows(rows))


def _rows(rows: Iterable[Element]) -> Iterator[Row]:
    """Put each cell in its column, and repeat one that spans rows."""
    above: list[str | None] = []
    for row in rows:
        cells: list[str | None] = [""] * min(int(_value(row, "trPr/gridBefore") or 0), WIDEST_MERGE)
        for cell in row.findall("tc") + row.findall("sdt/sdtContent/tc"):
            merge = cell.find("tcPr/vMerge")
            goes_on = merge is not None and merge.get(":val") != "restart"
            if is_on(cell.get("hMerge")):
                cells.append(None)
            elif (goes_on or is_on(cell.get("vMerge"))) and len(cells) < len(above):
                cells.append(above[len(cells)])
            else:
                cells.append(_text(cell))
            cells += [None] * (min(int(_value(cell, "tcPr/gridSpan") or 1), WIDEST_MERGE) - 1)
        above = cells
        if _switch(row, "trPr/tblHeader"):
            yield Row(cells, Mark.HEADER)
        else:
            runs = (run for run in row.iter("r") if run.findtext("t", "").strip())
            yield Row(cells, Mark.BOLD if all(map(_is_bold, runs)) else Mark.NONE)


def _is_bold(run: Element) -> bool:
    return bool(_switch(run, "rPr/b")) or run.find("rPr[@b='1']") is not None


def _text(element: Element) -> str:
    if element.tag == "t":
        return element.text or ""
    if element.tag in _UNSEEN:
        return ""
    inner = "".join([_text(child) for child in element])
    if element.tag == "r" and (properties := element.find("rPr")) is not None:
        if (raised := properties.get("baseline", "0")).strip("0%"):  # On a slide.
            return shifted(inner, "subscript" if raised.startswith("-") else "superscript")
        return shifted(inner, _value(properties, "vertAlign"))
    if element.tag in ("sup", "sub"):  # In an equation.
        return shifted(inner, "superscript" if element.tag == "sup" else "subscript")
    return _SPACES.get(element.tag, "") + inner + "\n" * (element.tag == "p")
