"""DOCX and PPTX, and telling the three Office formats apart."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.parsers.expat import ExpatError

from ..blocks import Block, Outline
from ..causes import CAUSES
from ..pace import Pace
from .package import Package
from .sheets import sheet_blocks
from .tables import table_lines

_SPACES = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN = {"Fallback", "del", "moveFrom", "pPr", "rt"}
_BODY_LEVEL = 9
_DAMAGE = (zipfile.BadZipFile, zlib.error, ExpatError, EOFError, OSError, NotImplementedError)


def office_blocks(file: Path, pace: Pace) -> Iterator[Block]:
    """Yield the text of a document, workbook or presentation."""
    readers = {"word": _word_blocks, "xl": sheet_blocks, "ppt": _slide_blocks}
    try:
        with zipfile.ZipFile(file) as archive:
            package = Package(archive, pace)
            main = package.linked("", "officeDocument")
            if not (read := readers.get(main.partition("/")[0])):
                raise CAUSES("unsupported")
            yield from read(package, main)
    except (*_DAMAGE, LookupError, ValueError) as err:
        raise CAUSES("corrupt", error=err) from err


def _word_blocks(package: Package, main: str) -> Iterator[Block]:
    styles = package.elements(package.linked(main, "styles"), "style", optional=True)
    levels = {style.get(":styleId"): _level(style) for style in styles}
    outline = Outline()
    for element in package.elements(main, "p", "tbl"):
        if element.tag == "tbl":
            yield from map(outline.block, _table(element))
        elif level := _level(element) or levels.get(_value(element, "pPr/pStyle")):
            yield from outline.enter(level, _text(element))
        else:
            yield outline.block(_text(element))
    for kind in ("footnotes", "endnotes"):
        notes = package.elements(package.linked(main, kind), "p", optional=True)
        yield from (Block(_text(note)) for note in notes)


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
    links = package.links(main)
    slides = [s.attrib[":id"] for s in package.elements(main, "sldId") if ":id" in s.attrib]
    for number, id_ in enumerate(slides, 1):
        part, title, texts = links[id_][1], "", list[str]()
        for shape in package.elements(part, "sp", "tbl"):
            if _role(shape) in ("title", "ctrTitle"):
                title = " ".join(_text(shape).split())[:100]
            if _role(shape) not in ("sldNum", "dt"):
                texts += _table(shape) if shape.tag == "tbl" else [_text(shape)]
        notes = package.elements(package.linked(part, "notesSlide"), "sp", optional=True)
        texts += (_text(shape) for shape in notes if _role(shape) == "body")
        yield from (Block(text, number, title) for text in texts)


def _role(shape: Element) -> str:
    placeholder = shape.find(".//ph")
    return "" if placeholder is None else placeholder.get("type", "")


def _table(table: Element) -> Iterator[str]:
    def cells(row: Element) -> Iterator[str]:
        for cell in row.findall("tc") + row.findall("sdt/sdtContent/tc"):
            yield _text(cell)
            yield from [""] * (min(int(_value(cell, "tcPr/gridSpan") or 1), 64) - 1)

    rows = table.findall("tr") + table.findall("sdt/sdtContent//tr")
    return table_lines([*cells(row)] for row in rows)


def _text(element: Element) -> str:
    if element.tag == "t":
        return element.text or ""
    if element.tag in _UNSEEN:
        return ""
    inner = "".join([_text(child) for child in element])
    return _SPACES.get(element.tag, "") + inner + "\n" * (element.tag == "p")
