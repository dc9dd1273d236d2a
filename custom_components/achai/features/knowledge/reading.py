"""Reads a file or a text into chunks off the event loop, and keeps uploads until they are read."""

import asyncio
import re
import sys
import zlib
from collections.abc import Callable, Collection
from contextlib import aclosing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from homeassistant.core import HomeAssistant

from ...files.documents.child import as_file, run_in_child
from ...files.documents.chunking import chunks_of
from ...files.documents.parsing import file_chunks
from ...files.documents.texts import markdown_blocks
from ...files.paths import allowed_file, open_real
from ...language import TranslatedError

_SHORT_TEXT = 5000  # Too short to do harm, and not worth starting a process for.


class DocumentReader:
    """Methods may raise `TranslatedError`. `progress` is called often, and may raise to cancel."""

    def __init__(self, hass: HomeAssistant, size: int, overlap: int) -> None:
        self._hass, self._size, self._overlap = hass, size, overlap

    async def read(
        self, path: str | None, text: str, progress: Callable[[float], None]
    ) -> list[Chunk]:
        """Return the chunks of the file at `path`, or of `text` if there is no path."""
        if path:
            # Checked again, as a link or the allowed folders may have changed since it was queued.
            real = await asyncio.to_thread(allowed_file, self._hass, path)
            return await self.read_file(real, progress)
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if len(text) <= _SHORT_TEXT and "|" not in text:  # Even a short table can expand hugely.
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
            file_chunks, file, suffix, self._size, self._overlap, on_poll=lambda: progress(share)
        )
        async with aclosing(items):
            async for text, page, heading, share in items:  # noqa: B007
                chunks.append(Chunk(len(chunks), text, page, sys.intern(heading)))
        if not chunks:
            raise TranslatedError("knowledge", "empty")
        return chunks


@dataclass(frozen=True, slots=True)
class Chunk:
    """A searchable piece of a document, with its number, page and heading."""

    position: int
    text: str
    page: int | None
    heading: str

    @property
    def checksum(self) -> int:
        """Return what tells its text from another, in this version of the document or a later."""
        return zlib.crc32(self.text.encode())


_SUFFIX = re.compile(r"\.\w{1,10}\Z", re.ASCII)


class Uploads:
    """Uploaded files that wait to be indexed, named by version id. These methods block.

    They are kept outside the workspace, because every agent can read that.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "uploads"

    def put(self, version: str, name: str, data: bytes) -> None:
        """Keep a file, with the suffix that tells its format, or raise `TranslatedError`."""
        suffix = found[0] if (found := _SUFFIX.search(name)) else ".txt"
        try:
            self._folder.mkdir(exist_ok=True)
            (self._folder / f"{version}{suffix}").write_bytes(data)
        except OSError as err:
            self.discard(version)
            raise TranslatedError("knowledge", "failed", error=err.strerror) from err

    def find(self, version: str) -> Path | None:
        """Return a version's file, if it is still there."""
        return next(self._folder.resolve().glob(f"{version}.*"), None)

    def discard(self, version: str) -> None:
        """Delete a version's file, if it has one."""
        with suppress(OSError):
            if file := self.find(version):
                file.unlink()

    def keep_only(self, versions: Collection[str | None]) -> None:
        """Delete what a crash left behind."""
        for file in self._folder.glob("*.*"):
            if file.stem not in versions:
                with suppress(OSError):
                    file.unlink()
