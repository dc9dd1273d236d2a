"""From a file or a text to chunks, without holding up the event loop."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from homeassistant.core import HomeAssistant

from ...language import TranslatedError
from ..paths import allowed_file, open_real
from .child import as_file, run_in_child
from .chunking import chunks_of
from .formats.texts import markdown_blocks
from .parsing import MOST_MEGABYTES, file_chunks

__all__ = ["MOST_MEGABYTES", "Reader"]

_SHORT_TEXT = 5000  # Too short to do harm, and not worth starting a process for.


class Reader:
    """Each method raises `TranslatedError`. `progress` is called often, and may raise to end it."""

    def __init__(self, hass: HomeAssistant, size: int, overlap: int) -> None:
        self._hass, self._size, self._overlap = hass, size, overlap

    async def read(
        self, path: str | None, text: str, progress: Callable[[float], None]
    ) -> list[Chunk]:
        """Return the chunks of the file, or without one of the text."""
        if path:
            # Checked again, as a link or the allowed folders may have changed since it was queued.
            real = await asyncio.to_thread(allowed_file, self._hass, path)
            return await self.read_file(real, progress)
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if len(text) <= _SHORT_TEXT:
            return await asyncio.to_thread(self._short_chunks, text)
        async with as_file(text.encode("utf-8-sig")) as file:
            return await self._chunks(file, ".md", progress)

    async def read_file(self, path: Path, progress: Callable[[float], None]) -> list[Chunk]:
        """Return the chunks of an allowed file, whose path has no link in it."""
        try:
            file = await asyncio.to_thread(open_real, path)
        except OSError as err:
            raise TranslatedError("files", "unreadable", error=err.strerror) from err
        with file:
            return await self._chunks(file, path.suffix.lower(), progress)

    def _short_chunks(self, text: str) -> list[Chunk]:
        if not (found := [*chunks_of(markdown_blocks(text), self._size, self._overlap)]):
            raise TranslatedError("knowledge", "empty")
        return [Chunk(n, chunk.text, None, chunk.heading) for n, chunk in enumerate(found)]

    async def _chunks(
        self, file: BinaryIO, suffix: str, progress: Callable[[float], None]
    ) -> list[Chunk]:
        chunks: list[Chunk] = []
        share = 0.0
        items = run_in_child(
            file_chunks, file, suffix, self._size, self._overlap, meanwhile=lambda: progress(share)
        )
        async with aclosing(items):
            async for text, page, heading, share in items:  # noqa: B007
                chunks.append(Chunk(len(chunks), text, page, sys.intern(heading)))
        if not chunks:
            raise TranslatedError("knowledge", "empty")
        return chunks


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a document, and where it stands."""

    position: int
    text: str
    page: int | None
    heading: str
