"""Indexes one document at a time, in the background."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from ...agent.storage import StoreError
from ...const import (
    CONF_CHUNK_OVERLAP,
    CONF_CHUNK_TOKENS,
    DEFAULT_CHUNK_OVERLAP,
    DEFAULT_CHUNK_TOKENS,
)
from ...environment import Environment
from ...language import StoredError, TranslatedError
from ...problems import Problem
from ...search.engine import SearchEngine
from .catalog import Catalog
from .reading import Chunk, DocumentReader, Uploads
from .store import ChunkStore, Document, DocumentStore, Version

_LOGGER = logging.getLogger(__name__)

# Turns share the database's queue with indexing, so each job is kept to a few milliseconds.
_TOKENS_PER_JOB = 600
_ERASED_PER_JOB = 1  # Wiping a chunk from the keyword index costs more than adding it.
_COMPARED_PER_JOB = 200
_LONGEST_REST_SECONDS = 0.05
# A migration asks for a document to be indexed again by giving `pending` one of these prefixes.
_AGAIN, _PDF_AGAIN = "again-", "again-pdf-"


class AbandonedError(Exception):
    """The document was removed or replaced while it was being read."""


@dataclass(slots=True)
class Progress:
    """How far one document is. Reading is the first half, and writing the second."""

    id: str
    percent: int = 0


class Indexer:
    """Writes a new version beside the searchable one, and swaps them when it is complete."""

    def __init__(self, env: Environment, catalog: Catalog, engine: SearchEngine) -> None:
        self._env, self._catalog, self._engine = env, catalog, engine
        self._documents, self._chunks = DocumentStore(env.database), ChunkStore(env.database)
        options = env.entry.options
        size = max(20, int(options.get(CONF_CHUNK_TOKENS) or DEFAULT_CHUNK_TOKENS))
        overlap = int(options.get(CONF_CHUNK_OVERLAP, DEFAULT_CHUNK_OVERLAP))
        self._reader = DocumentReader(env.hass, size, overlap)
        self.uploads = Uploads(env.folder)
        self._batch = max(1, _TOKENS_PER_JOB // size)
        self._task: asyncio.Task[None] | None = None
        self._stopped = False
        self._waiters: dict[str, list[asyncio.Future[TranslatedError | None]]] = {}
        self.progress: Progress | None = None
        self.orphans: set[str] = set()
        """Versions that belong to no document any more, and whose chunks are still to be erased."""

    async def start(self) -> None:
        """Resume any indexing and erasing that a restart interrupted."""
        documents = self._catalog.documents.values()
        owned = {source for d in documents for source in (d.source, d.pending)}
        self.orphans = await self._chunks.sources() - owned
        await asyncio.to_thread(self.uploads.keep_only, {d.pending for d in documents})
        self.wake()

    async def stop(self) -> None:
        """Stop working. What is pending is resumed at the next start."""
        self._stopped = True
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        for id_ in [*self._waiters]:
            self.notify_waiters(id_, TranslatedError("knowledge", "interrupted"))

    def wake(self, *orphans: str | None) -> None:
        """Start working if there is work, after adding any versions that are now unused."""
        self.orphans.update(filter(None, orphans))
        self._report()
        idle = not self._task or self._task.done()
        if idle and not self._stopped and (self.orphans or self._next()):
            self._task = self._env.hass.async_create_background_task(
                self._work(), "achai knowledge", eager_start=False
            )

    async def wait(self, id_: str) -> None:
        """Return once the pending version is searchable, or raise why it is not."""
        if self._stopped:
            raise TranslatedError("knowledge", "interrupted")
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.setdefault(id_, []).append(waiter)
        if error := await waiter:
            raise error

    def notify_waiters(self, id_: str, error: TranslatedError | None) -> None:
        """Wake the callers of `wait` for a document, with an error if it failed."""
        for waiter in self._waiters.pop(id_, ()):
            if not waiter.done():
                waiter.set_result(error)

    def _next(self) -> Document | None:
        pending = (d for d in self._catalog.documents.values() if d.pending)
        return min(pending, key=lambda document: document.pending or "", default=None)

    async def _work(self) -> None:
        try:
            while (document := self._next()) or self.orphans:
                if document:  # First, as erasing a manual takes longer than indexing it.
                    await self._index(document)
                elif not await self._erase_some(source := min(self.orphans)):
                    await asyncio.to_thread(self.uploads.discard, source)
                    self.orphans.discard(source)
                    await self._engine.changed()
        except StoreError as err:  # Such as a full disk. The next change or reload tries again.
            error = TranslatedError("knowledge", "failed", error=err)
            self._env.problems.report("knowledge", [Problem("achai.db", error)])
            for id_ in [*self._waiters]:
                self.notify_waiters(id_, error)
        finally:
            self.progress = None

    async def _erase_some(self, source: str) -> bool:
        """Erase a few of a version's chunks, and return whether there were any."""
        return bool(await _throttled(self._chunks.erase(source, _ERASED_PER_JOB)))

    async def _index(self, document: Document) -> None:
        self.progress = progress = Progress(document.id)

        def have_read(share: float) -> None:
            if not self._current(document):
                raise AbandonedError
            progress.percent = int(50 * share)

        version = await self._documents.pending_version(document.id)
        try:
            chunks = await self._read(document, version, have_read)
        except AbandonedError:
            return
        except TranslatedError as err:
            if _is_reindexing(document):
                await self._keep_old(document, err)
            else:
                await self._finish(document, version, 0, err)
        except Exception as err:  # One bad document must not stop the others.
            _LOGGER.exception("Could not read the document %s", document.id)
            error = TranslatedError("knowledge", "failed", error=type(err).__name__)
            await self._finish(document, version, 0, error)
        else:
            if _is_reindexing(document) and await self._is_unchanged(document, chunks):
                await self._keep_old(document, None)
            else:
                await self._write(document, chunks, version.digest, progress)
                await self._finish(document, version, len(chunks), None)
        if not document.path and version.text is None:
            await asyncio.to_thread(self.uploads.discard, document.pending or "")

    async def _read(
        self, document: Document, version: Version, progress: Callable[[float], None]
    ) -> list[Chunk]:
        if document.path or version.text is not None:
            return await self._reader.read(document.path, version.text or "", progress)
        if file := await asyncio.to_thread(self.uploads.find, document.pending or ""):
            return await self._reader.read_file(file, progress)
        raise TranslatedError(
            "knowledge", "upload_not_kept" if _is_reindexing(document) else "upload_lost"
        )

    async def _is_unchanged(self, document: Document, chunks: list[Chunk]) -> bool:
        if document.chunks != len(chunks):
            return False
        for first in range(0, len(chunks), _COMPARED_PER_JOB):
            stored = self._chunks.between(
                document.source or "", first, first + _COMPARED_PER_JOB - 1
            )
            if await stored != chunks[first : first + _COMPARED_PER_JOB]:
                return False
        return True

    async def _keep_old(self, document: Document, error: TranslatedError | None) -> None:
        """Finish a migration's re-indexing that failed or changed nothing.

        The old chunks stay, unless the file now has no text: then all of them were hidden content.
        """
        async with self._catalog.lock:
            if not (now := self._current(document)):
                return
            after = replace(now, pending=None)
            if error and error.key in ("empty", "scanned"):
                after = replace(after, source=None, chunks=0, error=error.texts())
            elif error and not (now.pending or "").startswith(_PDF_AGAIN):  # PDFs seldom hide text.
                failure = TranslatedError("knowledge", "not_read_again", cause=error)
                after = replace(after, error=failure.texts())
            await self._catalog.write([after])
            self.wake(now.pending, None if after.source else now.source)
            self.notify_waiters(now.id, None)

    async def _write(
        self, document: Document, chunks: Sequence[Chunk], begun: str | None, progress: Progress
    ) -> None:
        assert document.pending
        digest = await asyncio.to_thread(_digest, chunks)
        if begun not in (None, digest):  # The file or the options changed over the restart.
            while await self._erase_some(document.pending):
                pass
        async with self._catalog.lock:
            if not self._current(document):
                return
            await self._documents.begin(document.id, digest)
        done = await self._chunks.count(document.pending) if begun else 0
        for start in range(done, len(chunks), self._batch):
            if not self._current(document):
                return
            progress.percent = 50 + 50 * start // len(chunks)
            batch = chunks[start : start + self._batch]
            await _throttled(self._chunks.add(document.pending, document.title, batch))
        await self._engine.changed()

    async def _finish(
        self, document: Document, version: Version, chunks: int, error: TranslatedError | None
    ) -> None:
        async with self._catalog.lock:
            if not (now := self._current(document)):
                return
            after = replace(now, pending=None)
            if not error:
                if (now.base, now.folder) != (document.base, document.folder):
                    version = replace(version, folder=None)  # It was moved since, and stays there.
                await self._catalog.complete(now, version, chunks)
            elif all(waiter.done() for waiter in self._waiters.get(now.id, ())):
                await self._catalog.write([replace(after, error=error.texts())])
            elif now.source:  # A waiting caller gets the error, so it is not stored.
                await self._catalog.write([after])
            else:
                await self._catalog.drop(now.id)
            self.wake(now.pending if error else now.source)
            self.notify_waiters(now.id, error)

    def _current(self, document: Document) -> Document | None:
        """Return the document as it now is, unless it was removed or added again."""
        now = self._catalog.documents.get(document.id)
        return now if now and now.pending == document.pending else None

    def _report(self) -> None:
        problems = [
            Problem(d.title, StoredError(d.error))
            for d in self._catalog.documents.values()
            if d.error
        ]
        self._env.problems.report("knowledge", problems)


def _is_reindexing(document: Document) -> bool:
    return (document.pending or "").startswith(_AGAIN)


async def _throttled[T](job: Awaitable[T]) -> T:
    """Run a database job, then pause for longer than it took, so that turns are not held up."""
    began = time.perf_counter()
    result = await job
    await asyncio.sleep(min(2 * (time.perf_counter() - began), _LONGEST_REST_SECONDS))
    return result


def _digest(chunks: Sequence[Chunk]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(f"{chunk.page}\0{chunk.heading}\0{chunk.text}\0".encode())
    return digest.hexdigest()
