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
from .chunking import Block, Outline
from .package import Package, is_on
from .sheets import sheet_blocks
from .tables import table_lines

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
    """Removes hidden text, shapes and rows, and tracked deletions."""

    def __init__(self, styles: dict[str, Element]) -> None:
        self._hiding = {name for name in styles if _style_hides(name, styles)}
        self.removed_notes: set[tuple[str, str | None]] = set()
        """The footnotes and endnotes whose references were in removed text."""

    def prune(self, element: Element, in_hidden_style: bool = False) -> bool:
        """Remove the hidden parts of an element, and return whether it is itself shown."""
        if self._is_hidden(element, in_hidden_style):
            marks = (each for each in element.iter() if each.tag.endswith("noteReference"))
            self.removed_notes.update((mark.tag, mark.get(":id")) for mark in marks)
            return False
        if element.tag == "p":
            in_hidden_style = _value(element, "pPr/pStyle") in self._hiding
        if not element.tag.endswith("Pr"):
            element[:] = [child for child in element if self.prune(child, in_hidden_style)]
        return True

    def _is_hidden(self, element: Element, in_hidden_style: bool) -> bool:
        match element.tag:
            case "r":
                if (direct := _switch(element, "rPr/vanish")) is not None:
                    return direct
                return in_hidden_style or _value(element, "rPr/rStyle") in self._hiding
            case "tr":
                return bool(_switch(element, "trPr/hidden") or _switch(element, "trPr/del"))
            case "shape":  # The text box of older files.
                return "visibility:hidden" in element.get("style", "")
            case tag if tag in _SHAPE_PROPERTIES:
                properties = element.find(_SHAPE_PROPERTIES[tag])
                return properties is not None and is_on(properties.get("hidden"))
        return element.tag in ("del", "moveFrom", "Fallback")


def _style_hides(name: str, styles: dict[str, Element]) -> bool:
    for _ in range(20):  # Styles may be based on each other in a circle.
        if (style := styles.get(name)) is None:
            break
        if (hides := _switch(style, "rPr/vanish")) is not None:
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
    def cells(row: Element) -> Iterator[str]:
        for cell in row.findall("tc") + row.findall("sdt/sdtContent/tc"):
            yield _text(cell)
            yield from [""] * (min(int(_value(cell, "tcPr/gridSpan") or 1), 64) - 1)

    return table_lines([*cells(row)] for row in rows)


def _text(element: Element) -> str:
    if element.tag == "t":
        return element.text or ""
    if element.tag in _UNSEEN:
        return ""
    inner = "".join([_text(child) for child in element])
    return _SPACES.get(element.tag, "") + inner + "\n" * (element.tag == "p")
