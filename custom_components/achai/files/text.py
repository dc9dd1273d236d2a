"""Find a file and read its text. All of it blocks."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from ..language import TranslatedError

MOST_BYTES = 1_000_000

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def find(folder: Path, name: str) -> Path | None:
    """Return the folder's entry of that name, in any letter case."""
    with suppress(OSError):
        if (exact := folder / name).exists():
            return exact
        return min((p for p in folder.iterdir() if p.name.lower() == name.lower()), default=None)
    return None


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    """Return a file's text with plain line ends, or raise `TranslatedError`."""
    try:
        if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
            raise TranslatedError("files", "not_text")
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as err:
        raise TranslatedError("files", "unreadable", error=err.strerror) from err
    if len(data) > most_bytes:
        raise TranslatedError("files", "too_large", limit=f"{most_bytes // 1000:,}")
    return decode(data)


def decode(data: bytes) -> str:
    """Return the text with plain line ends, or raise `TranslatedError`."""
    for encoding in _encodings(data):
        with suppress(UnicodeError):
            if "\0" not in (text := data.decode(encoding)) and _is_likely(text, encoding):
                return text.replace("\r\n", "\n").replace("\r", "\n")
    raise TranslatedError("files", "not_text")


def _encodings(data: bytes) -> list[str]:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return [encoding]
    if data.count(0) > len(data) // 20:  # One stray NUL does not make UTF-16.
        return ["utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"]
    # Statistical detectors go wrong on a few Chinese names in a page of ASCII.
    return ["utf-8", "gb18030", "big5", "gbk", "cp1252"]


def _is_likely(text: str, encoding: str) -> bool:
    """Tell Chinese from other bytes that happen to decode: "°C" in cp1252 is a rare character."""
    if encoding == "gbk":  # Traditional characters are rare in it, but come in runs.
        return 2 * len(re.findall("[一-鿿]{2}", text)) > len(re.findall("[^\0-\x7f]", text)) / 2
    if encoding not in ("gb18030", "big5"):
        return True
    wide = [character.encode(encoding) for character in text[:100_000] if not character.isascii()]
    if encoding == "big5":
        common = sum(b"\xa1" <= code < b"\xc7" for code in wide)
        return common >= 0.9 * len(wide) and any(code[1] > 0x7F for code in wide)
    return sum(min(code) > 0xA0 for code in wide) > 0.75 * len(wide)
