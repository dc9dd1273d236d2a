"""A PDF's pages with their filled-in fields, without the layers that are switched off."""

import re
import unicodedata
from collections.abc import Iterator
from copy import copy
from typing import Any, BinaryIO

from ...language import TranslatedError
from .chunking import Block

_MOST_UNREAD_PAGES = 20
_UNREAD = "[This page is too complex to be read.]"
_UNSEEN_FLAGS = 2 | 32  # Of an annotation: Hidden and NoView.
_PASSWORD, _RADIO, _PUSH_BUTTON = 1 << 13, 1 << 15, 1 << 16  # A field's flags.
_SHOWING = (b"Tj", b"TJ", b"'", b'"', b"Do")
# Ligatures, and the radicals that many Chinese PDFs give in place of the same-looking characters.
_LOOKALIKES = {
    code: unicodedata.normalize("NFKC", chr(code))
    for code in (*range(0xFB00, 0xFB07), *range(0x2E80, 0x2FD6))
}
# NFKC leaves these radicals alone. The pairs are from Unicode's Equivalent_Unified_Ideograph.
_RADICALS = "⺎⺒⺓⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻗⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲"
_CHARACTERS = "兀巳幺民虎西见角贝车長长门雨青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀"
_LOOKALIKES |= zip(map(ord, _RADICALS), _CHARACTERS, strict=True)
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
        text = _WRAPPED.sub("", page.extract_text().translate(_LOOKALIKES))
        return "\n".join([text, *dict.fromkeys(filter(None, self._filled_in(page)))])

    def _filled_in(self, page: Any) -> Iterator[str]:
        """Yield the form's fields and the text typed onto the page, which its content lacks."""
        annotations = _entry(page, "/Annots")
        for reference in annotations if isinstance(annotations, list) else ():
            note = reference.get_object()
            if _flags(_entry(note, "/F")) & _UNSEEN_FLAGS or self._is_off(_entry(note, "/OC")):
                continue
            if _entry(note, "/Subtype") == "/FreeText":
                yield _string(_entry(note, "/Contents"))
            elif _entry(note, "/Subtype") == "/Widget" and (value := _field_value(note)):
                label = _string(_inherited(note, "/TU")) or _string(_inherited(note, "/T"))
                yield f"{label.rstrip(': ')}: {value}" if label else value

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


def _field_value(widget: Any) -> str:
    value, flags = _inherited(widget, "/V"), _flags(_inherited(widget, "/Ff"))
    options = _inherited(widget, "/Opt")
    options = [each.get_object() for each in options] if isinstance(options, list) else []
    if flags & (_PASSWORD | _PUSH_BUTTON):
        return ""
    if _inherited(widget, "/FT") == "/Btn":
        state = _string(value or _entry(widget, "/AS")).removeprefix("/")
        if state in ("", "Off"):
            return "" if flags & _RADIO else "[ ]"
        if state.isdecimal() and int(state) < len(options):
            return _string(options[int(state)])
        return state if flags & _RADIO or state not in ("Yes", "On", "1") else "[x]"
    # A choice may store a code, and show other words.
    shown = {_string(o[0]): _string(o[-1]) for o in options if isinstance(o, list) and o}
    chosen = map(_string, value if isinstance(value, list) else [value])
    return ", ".join(shown.get(each, each) for each in chosen)


def _inherited(field: Any, key: str) -> Any:
    for _ in range(20):  # A field may be its own parent.
        if (value := _entry(field, key)) is not None:
            return value
        field = _entry(field, "/Parent")
    return None


def _flags(value: Any) -> int:
    return value if isinstance(value, int) else 0


def _string(value: Any) -> str:
    if hasattr(value, "get_data"):  # A long text may be a stream.
        from pypdf.generic import create_string_object  # noqa: PLC0415

        value = create_string_object(value.get_data())
    return value.replace("\r", "\n").strip() if isinstance(value, str) else ""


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
