"""From a file or a text to chunks, without holding up the event loop."""

import asyncio
import codecs
from collections.abc import Callable, Iterable
from pathlib import Path

from homeassistant.core import HomeAssistant

from ..store.chunks import Chunk
from ..user_files.causes import CAUSES as FILE_CAUSES
from ..user_files.text import decode
from .blocks import Block
from .causes import CAUSES
from .chunking import chunks_of
from .formats.html import html_blocks
from .formats.office import office_blocks
from .formats.pdf import pdf_blocks
from .formats.tables import csv_blocks
from .formats.texts import json_blocks, markdown_blocks, plain_blocks, yaml_blocks
from .pace import Pace
from .paths import allowed_file

MOST_MEGABYTES = 100
MOST_TEXT_MEGABYTES = 10

_LOOK_SECONDS = 0.1
_OFFICE = (".docx", ".xlsx", ".pptx")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BY_SUFFIX: dict[str, Callable[[str, Pace], Iterable[Block]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), markdown_blocks),
    **dict.fromkeys((".html", ".htm", ".xhtml"), html_blocks),
    **dict.fromkeys((".csv", ".tsv"), csv_blocks),
    **dict.fromkeys((".yaml", ".yml"), yaml_blocks),
    ".json": json_blocks,
}


class Reader:
    """Reads PDFs in a child process, and the rest in a thread that rests."""

    def __init__(self, hass: HomeAssistant, size: int, overlap: int) -> None:
        self._hass, self._size, self._overlap = hass, size, overlap

    async def read(
        self, path: str | None, text: str, progress: Callable[[float], None]
    ) -> list[Chunk]:
        """Return the chunks of the file, or without one of the text, or raise `CauseError`.

        `progress` is called often, and may raise to end the reading.
        """
        if not path:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
            return await self._chunks(lambda pace: markdown_blocks(text, pace), lambda: progress(0))
        # Checked again, as a link or the allowed folders may have changed since it was queued.
        file = await asyncio.to_thread(allowed_file, self._hass, path)
        return await self.read_file(file, progress)

    async def read_file(self, file: Path, progress: Callable[[float], None]) -> list[Chunk]:
        """Return the chunks of a file that is known to be allowed."""
        if await asyncio.to_thread(_is_pdf, file):
            pages = await pdf_blocks(file, progress)
            return await self._chunks(lambda _: pages, lambda: progress(1))
        return await self._chunks(lambda pace: blocks_of(file, pace), lambda: progress(0))

    async def _chunks(
        self, blocks: Callable[[Pace], Iterable[Block]], meanwhile: Callable[[], None]
    ) -> list[Chunk]:
        pace = Pace()
        work = asyncio.get_running_loop().run_in_executor(
            None, lambda: chunks_of(blocks(pace), self._size, self._overlap, pace)
        )
        try:
            while not work.done():
                meanwhile()
                await asyncio.wait([work], timeout=_LOOK_SECONDS)
        finally:  # Unloading leaves no thread reading.
            pace.abandoned = True
            await asyncio.gather(work, return_exceptions=True)
        if not (chunks := work.result()):
            raise CAUSES("empty")
        return chunks


def blocks_of(file: Path, pace: Pace) -> Iterable[Block]:
    """Read any file but a PDF. It blocks."""
    start, suffix = _bytes(file, 16), file.suffix.lower()
    if start.startswith(_OLD_OFFICE):  # Office wraps an encrypted file in its old format.
        raise CAUSES("encrypted" if suffix in _OFFICE else "unsupported")
    if start.startswith(b"PK\3\4") or suffix in _OFFICE:
        return office_blocks(file, pace)
    if start.startswith((b"{\\rtf", b"\x89PNG", b"\xff\xd8\xff", b"SQLite format", b"\x1f\x8b")):
        raise CAUSES("unsupported")
    most = MOST_TEXT_MEGABYTES * 1_000_000
    if len(data := _bytes(file, most + 1)) > most:
        raise CAUSES("oversized", limit=MOST_TEXT_MEGABYTES)
    return _BY_SUFFIX.get(suffix, plain_blocks)(_decoded(data).lstrip("\ufeff"), pace)


def _decoded(data: bytes) -> str:
    """Forgive the stray NUL of an export or a log. UTF-16 and binary files have many."""
    if encoding := _unmarked_chinese(data):
        data = "\ufeff".encode(encoding) + data
    if 0 < data.count(0) <= 1 + len(data) // 1000 and not data.startswith(_UTF_16_MARKS):
        data = data.replace(b"\0", b"")
    return decode(data)


def _unmarked_chinese(data: bytes) -> str | None:
    """Tell UTF-16 that has no mark and few NULs, by its punctuation and everyday characters."""
    for encoding in ("utf-16-le", "utf-16-be"):
        sample = data[:4000].decode(encoding, "replace")
        everyday = len(sample.encode("gb2312", "ignore").decode("gb2312"))
        if {"，", "。"} & {*sample} and everyday > 0.9 * len(sample):
            return encoding
    return None


def _is_pdf(file: Path) -> bool:
    if not (start := _bytes(file, 5)):
        raise CAUSES("empty")
    return start == b"%PDF-" or file.suffix.lower() == ".pdf"


def _bytes(file: Path, most: int) -> bytes:
    try:
        if file.stat().st_size > MOST_MEGABYTES * 1_000_000:
            raise CAUSES("oversized", limit=MOST_MEGABYTES)
        with file.open("rb") as opened:
            return opened.read(most)
    except OSError as err:
        raise FILE_CAUSES("unreadable", error=err.strerror) from err
