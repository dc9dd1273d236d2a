"""Streams the XML parts inside an Office file's zip archive, within limits of size and depth.

python-docx, python-pptx and openpyxl load whole files, and exceed the child process's memory cap on
a document of 1,000 pages, a deck with 85 MB of pictures or a sheet of 30,000 rows. openpyxl's
streaming mode fits, but does not tell which rows and columns are hidden.
"""

import posixpath
import sys
import zipfile
from collections.abc import Iterator
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ...language import TranslatedError

MOST_UNPACKED_MEGABYTES = 100
_DEEPEST = 300
_OUTLINES = "custGeom"  # A drawing's points: no text, and perhaps most of a slide.
_PIECE_BYTES = 16_384


class Package:
    """An open Office file. Namespace prefixes are dropped, as they differ between dialects."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._bytes_left = MOST_UNPACKED_MEGABYTES * 1_000_000
        self.names = set(archive.namelist())

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """Return the type and name of each part that `part` links to, by relationship id."""
        folder, name = posixpath.split(part)
        return {
            link.attrib["Id"]: (
                link.attrib["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/"),
            )
            for link in self.elements(
                posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship", optional=True
            )
        }

    def linked(self, part: str, kind: str) -> str:
        """Return the name of the first part of that type that `part` links to, or "" if none."""
        return next((name for found, name in self.links(part).values() if found == kind), "")

    def elements(
        self, part: str, *tags: str, optional: bool = False, again: bool = False
    ) -> Iterator[Element]:
        """Yield the outermost elements with those tags, holding no more than a few at a time.

        With `again`, a second pass through a part counts a tenth towards the unpacked size.
        """
        if optional and part not in self.names:
            return
        if self._archive.getinfo(part).flag_bits & 1:
            raise TranslatedError("knowledge", "encrypted")
        if self._archive.getinfo(part).compress_type not in (0, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods without a limit.
            raise TranslatedError("knowledge", "unsupported")
        collector, parser = _Collector(tags), expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = collector.start, collector.end
        parser.CharacterDataHandler = collector.data
        parser.StartDoctypeDeclHandler = _refuse_doctype
        with self._archive.open(part) as file:
            while True:
                piece = file.read(_PIECE_BYTES)
                self._bytes_left -= len(piece) // 10 if again else len(piece)
                if self._bytes_left < 0:
                    raise TranslatedError("knowledge", "oversized", limit=MOST_UNPACKED_MEGABYTES)
                parser.Parse(piece, not piece)
                yield from collector.whole
                collector.whole.clear()
                if not piece:
                    return


def is_on(value: str | None) -> bool:
    """Read one of Office's booleans."""
    return value in ("1", "true", "on")


def _refuse_doctype(*_: object) -> NoReturn:
    """Entities can only be declared in a DOCTYPE, and Office writes none."""
    raise TranslatedError("knowledge", "corrupt", error="DOCTYPE")


class _Collector:
    """Builds a tree from expat's events for each wanted element, and discards the rest."""

    def __init__(self, tags: tuple[str, ...]) -> None:
        self.whole: list[Element] = []
        self._tags, self._builder = tags, TreeBuilder()
        self._depth = self._nesting = self._skipped = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._nesting += 1
        if self._nesting > _DEEPEST:
            raise TranslatedError("knowledge", "too_deep", limit=_DEEPEST)
        tag = sys.intern(name.rpartition(":")[2])
        if self._skipped or tag == _OUTLINES:
            self._skipped += 1
        elif self._depth or tag in self._tags:
            self._depth += 1
            # A slide has both `id` and `r:id`, so the prefixed one is kept apart, as `:id`.
            named = {key[max(0, key.find(":")) :]: value for key, value in attributes.items()}
            self._builder.start(tag, named)

    def end(self, name: str) -> None:
        self._nesting -= 1
        if self._skipped:
            self._skipped -= 1
        elif self._depth:
            self._depth -= 1
            element = self._builder.end(name.rpartition(":")[2])
            if not self._depth:
                self.whole.append(element)
                self._builder = TreeBuilder()

    def data(self, text: str) -> None:
        if self._depth:
            self._builder.data(text)
