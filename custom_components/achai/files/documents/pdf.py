"""A PDF's pages, without the layers that are switched off."""

import re
import unicodedata
from collections.abc import Iterator
from copy import copy
from typing import Any, BinaryIO

from ...language import TranslatedError
from .chunking import Block

_MOST_UNREAD_PAGES = 20
_UNREAD = "[This page is too complex to be read.]"
_SHOWING = (b"Tj", b"TJ", b"'", b'"', b"Do")
# Ligatures, and the radicals that many Chinese PDFs give in place of the same-looking characters.
_LOOKALIKES = {
    code: unicodedata.normalize("NFKC", chr(code))
    for code in (*range(0xFB00, 0xFB07), *range(0x2E80, 0x2FD6))
}
# Chinese wraps in the middle of a word. A short line is more likely a title or a cell.
_WRAPPED = re.compile(r"(?<=.{19}[一-鿿]) ?\n(?=[一-鿿])")


class Pdf:
    """An open PDF, which yields a block for each page."""

    def __init__(self, file: BinaryIO) -> None:
        from pypdf import PdfReader  # noqa: PLC0415  Only the child process pays for it.

        self._reader = reader = PdfReader(file)
        # Many manuals are encrypted only against editing, with an empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise TranslatedError("knowledge", "encrypted")
        self.pages = len(reader.pages)
        self._off = _layers_off(reader.root_object)

    def __iter__(self) -> Iterator[Block]:
        """Yield the pages. One that is too large to parse is marked, and the rest are read."""
        unread, has_text = 0, False
        for number, page in enumerate(self._reader.pages, 1):
            try:
                text = self._text(page)
            except MemoryError:
                text = None
            # pypdf would keep every picture that it has come across.
            self._reader.resolved_objects.clear()
            if (unread := unread + (text is None)) > _MOST_UNREAD_PAGES:
                raise MemoryError
            has_text |= bool(text and text.strip())
            yield Block(_UNREAD if text is None else text, number)
        if not has_text:
            raise MemoryError if unread else TranslatedError("knowledge", "scanned")

    def _text(self, page: Any) -> str:
        if self._off and (content := page.get_contents()) is not None:
            from pypdf.generic import NameObject  # noqa: PLC0415

            content.operations = [*self._shown(content.operations, _entry(page, "/Resources"))]
            page = copy(page)  # The reader keeps its own pages, which would keep the content.
            page[NameObject("/Contents")] = content
        return _WRAPPED.sub("", page.extract_text().translate(_LOOKALIKES))

    def _shown(self, operations: list[Any], resources: Any) -> Iterator[Any]:
        hidden = [False]
        for operands, operator in operations:
            if operator in (b"BDC", b"BMC"):
                is_layer = operator == b"BDC" and operands[0] == "/OC"
                layer = is_layer and _entry(resources, "/Properties", str(operands[1]))
                hidden.append(hidden[-1] or self._is_off(layer))
            elif operator == b"EMC" and hidden[1:]:
                hidden.pop()
            elif operator in _SHOWING and hidden[-1]:
                continue
            if operator != b"Do" or not self._is_off(
                _entry(resources, "/XObject", operands[0], "/OC")
            ):
                yield operands, operator

    def _is_off(self, layer: Any) -> bool:
        return getattr(getattr(layer, "indirect_reference", None), "idnum", None) in self._off


def _layers_off(root: Any) -> set[int]:
    """Return the object numbers of the layers that are off when the file is opened."""

    def numbers(*keys: str) -> set[int]:
        layers = _entry(root, "/OCProperties", *keys)
        listed = layers if isinstance(layers, list) else []
        return {layer.idnum for layer in listed if hasattr(layer, "idnum")}

    if _entry(root, "/OCProperties", "/D", "/BaseState") == "/OFF":
        return numbers("/OCGs") - numbers("/D", "/ON")
    return numbers("/D", "/OFF")


def _entry(value: Any, *keys: str) -> Any:
    """Return what those keys lead to, or None. pypdf follows a reference in `[]`, not in `get`."""
    for key in keys:
        value = value[key] if isinstance(value, dict) and key in value else None
    return value
