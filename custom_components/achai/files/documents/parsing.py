"""Turns a file of any format into chunks or text. It runs in the child process."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from ...language import TranslatedError
from ..text import decode
from .chunking import MOST_CHARACTERS, Block, chunks_of, clean, too_long
from .tables import csv_blocks
from .texts import json_blocks, markdown_blocks, plain_blocks, yaml_blocks

MOST_MEGABYTES = 100
MOST_TEXT_MEGABYTES = 10

_SMALL_FILE = 500_000
_LONGEST_PIECE = 100_000
_OFFICE = (".docx", ".xlsx", ".pptx")
_HTML = (".html", ".htm", ".xhtml")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_BY_SUFFIX: dict[str, Callable[[str], Iterable[Block]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), markdown_blocks),
    **dict.fromkeys((".csv", ".tsv"), csv_blocks),
    **dict.fromkeys((".yaml", ".yml"), yaml_blocks),
    ".json": json_blocks,
}


def file_chunks(
    file: BinaryIO, suffix: str, size: int, overlap: int
) -> Iterator[tuple[str, int | None, str, float]]:
    """Yield each chunk's text, page and heading, and the share of the file that has been read."""
    blocks = blocks_of(file, suffix)
    for chunk in chunks_of(blocks, size, overlap):
        share = chunk.page / pages if chunk.page and (pages := getattr(blocks, "pages", 0)) else 0
        yield chunk.text, chunk.page, chunk.heading, share


def file_text(file: BinaryIO, suffix: str, most: int) -> Iterator[str]:
    """Yield the first `most` characters in pieces, marking each page and any truncation."""
    is_small = file.seek(0, os.SEEK_END) < _SMALL_FILE
    blocks, page, total = iter(blocks_of(file, suffix)), None, 0
    pieces = ""
    for block in blocks:
        if not (text := clean(block.text[: most + 1]).strip()):
            continue
        if block.page not in (None, page):
            pieces += f"[Page {(page := block.page)}]\n"
        pieces += f"{text[: most - total]}\n"
        while len(pieces) > _LONGEST_PIECE:
            yield pieces[:_LONGEST_PIECE]
            pieces = pieces[_LONGEST_PIECE:]
        if (total := total + len(text)) > most:
            pieces += "[Cut: the rest was not read.]"
            total += len(block.text) - len(text)
            break
    # A long document is truncated, but a small file that expands past the limit is a bomb.
    if is_small:
        for block in blocks:
            if (total := total + len(block.text)) > MOST_CHARACTERS:
                break
        if total > MOST_CHARACTERS:
            raise too_long()
    yield pieces


def blocks_of(file: BinaryIO, suffix: str) -> Iterable[Block]:
    """Pick a reader by the file's first bytes, or for a text file by its suffix."""
    # Home Assistant's process imports this module too, and never needs these.
    from .html import html_blocks  # noqa: PLC0415
    from .office import office_blocks  # noqa: PLC0415
    from .pdf import Pdf  # noqa: PLC0415

    if not (length := file.seek(0, os.SEEK_END)):
        raise TranslatedError("knowledge", "empty")
    if length > MOST_MEGABYTES * 1_000_000:
        raise TranslatedError("knowledge", "oversized", limit=MOST_MEGABYTES)
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    if start.startswith(b"%PDF-") or suffix == ".pdf":
        return Pdf(file)
    if start.startswith(_OLD_OFFICE):  # Office wraps an encrypted file in its old format.
        raise TranslatedError("knowledge", "encrypted" if suffix in _OFFICE else "unsupported")
    if start.startswith(b"PK\3\4") or suffix in _OFFICE:
        return office_blocks(file)
    if start.startswith((b"{\\rtf", b"\x89PNG", b"\xff\xd8\xff", b"SQLite format", b"\x1f\x8b")):
        raise TranslatedError("knowledge", "unsupported")
    if length > MOST_TEXT_MEGABYTES * 1_000_000:
        raise TranslatedError("knowledge", "oversized", limit=MOST_TEXT_MEGABYTES)
    text = decode(file.read(length), allow_nul=True)  # Logs and exports may have a stray NUL.
    read = html_blocks if suffix in _HTML else _BY_SUFFIX.get(suffix, plain_blocks)
    return read(text.lstrip("\ufeff"))
