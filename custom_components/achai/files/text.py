"""Finds a user's file and reads it as text, in any common encoding. These functions block."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..language import TranslatedError

MOST_BYTES = 1_000_000

# With every encoding that chardet knows, a rare one wins on short texts.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 big5 cp932 euc-jp cp949"
    " cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 koi8-r"
).split()
_NON_ASCII_WORD = re.compile(rb"[@-~]{0,20}[\x80-\xff][@-~\x80-\xff]*")
_SAMPLE_WORDS = 5000


def find(folder: Path, name: str) -> Path | None:
    """Return the folder's entry of that name, in any letter case."""
    with suppress(OSError):
        if (exact := folder / name).exists():
            return exact
        return min((p for p in folder.iterdir() if p.name.lower() == name.lower()), default=None)
    return None


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    """Return a file's text with Unix line ends, or raise `TranslatedError`."""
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


def decode(data: bytes, *, allow_nul: bool = False) -> str:
    """Return the text with Unix line ends, or raise `TranslatedError`."""
    import chardet  # noqa: PLC0415  Its models take 25 MB, which a home with no files need not pay.

    if b"\0" not in data:  # Done on the bytes, as a copy of the text can be four times as large.
        data = data.replace(b"\r\n", b"\n")
    sample = _non_ascii_words(data)
    encoding = chardet.detect(
        sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1, prefer_superset=True
    )["encoding"]
    with suppress(UnicodeError):
        if encoding and ("\0" not in (text := data.decode(encoding)) or allow_nul):
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise TranslatedError("files", "not_text")


def _non_ascii_words(data: bytes) -> bytes:
    """Return each once. Among much ASCII, chardet takes a few Chinese names for Windows-1252."""
    if b"\0" in data:  # UTF-16 has no such words.
        return data
    words = islice(_NON_ASCII_WORD.finditer(data), _SAMPLE_WORDS)
    return b" ".join(dict.fromkeys(word[0] for word in words))
