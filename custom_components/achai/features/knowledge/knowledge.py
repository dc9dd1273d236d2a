"""Add, remove, search and read documents."""

import asyncio
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from homeassistant.util.ulid import ulid_at_time

from ...agent.encoding import Json
from ...agent.storage import StoreError
from ...files.documents.chunking import clean
from ...files.paths import allowed_file
from ...language import StoredError, TranslatedError
from ..base.feature import Shared
from .catalog import Catalog, one_line
from .indexer import Indexer
from .reading import Chunk
from .store import SCOPE, ChunkStore, Document, DocumentStore, Folder, Version

MOST_TEXT_CHARACTERS = 1_000_000
_LONGEST_MADE_TITLE = 60


@dataclass(frozen=True, slots=True)
class NewDocument:
    """A document that was checked, and is still to be added."""

    base: str
    folder: str | None
    title: str
    path: str | None
    text: str | None
    replaces: Document | None
    titled: bool
    """Whether the title was given. Two untitled texts may begin alike, and stay two."""


@dataclass(frozen=True, slots=True)
class SearchResult:
    """One result of a search."""

    document: Document
    chunk: Chunk
    score: float


class Knowledge:
    """The household's documents. Folders are made and moved through `catalog`."""

    def __init__(self, shared: Shared) -> None:
        engine = shared.search
        self._hass, self._engine = shared.hass, engine
        self._chunks = ChunkStore(shared.database)
        self.catalog = Catalog(DocumentStore(shared.database))
        self._indexer = Indexer(shared, self.catalog, engine)
        self._last_id_time = 0.0

    async def start(self) -> None:
        """Read the catalog, and go on indexing."""
        await self.catalog.load()
        await self._indexer.start()

    async def reload(self) -> None:
        """Resume indexing, if a database error had stopped it."""
        self._indexer.wake()

    async def stop(self) -> None:
        """Stop indexing."""
        await self._indexer.stop()

    def status(self) -> Json:
        """Return counts and progress, without titles, as it goes into diagnostics."""
        documents, progress = self.catalog.documents.values(), self._indexer.progress
        return {
            "knowledge": {
                "documents": sum(bool(d.source) for d in documents),
                "chunks": sum(d.chunks for d in documents),
                "waiting": sum(bool(d.pending) for d in documents),
                "failed": sum(bool(d.error) for d in documents),
                "indexing": progress and {"id": progress.id, "percent": progress.percent},
            }
        }

    @property
    def names(self) -> list[str]:
        """Return the names of the knowledge bases."""
        return self.catalog.names

    async def prepare(
        self,
        *,
        path: str | None = None,
        text: str | None = None,
        title: str = "",
        base: str | None = None,
        folder: str | None = None,
    ) -> NewDocument:
        """Check a document and work out what it would replace. Nothing changes."""
        if bool(path) == bool(text):
            raise TranslatedError("knowledge", "path_or_text")
        if path:
            name = Path(path).name
            path, text = str(await asyncio.to_thread(allowed_file, self._hass, path)), None
        elif len(text or "") > MOST_TEXT_CHARACTERS:
            raise TranslatedError("knowledge", "too_long", limit=MOST_TEXT_CHARACTERS // 1_000_000)
        else:
            path, text = None, clean(text or "")
            if not (name := text.strip().partition("\n")[0].strip("# ")[:_LONGEST_MADE_TITLE]):
                name = text.strip()[:_LONGEST_MADE_TITLE]
            if not name:
                raise TranslatedError("knowledge", "empty")
        place, title = self.catalog.place(base, folder or ""), one_line(title)
        old, titled = self.catalog.replaced_by(place, title, path), bool(title)
        title = title or (old.title if old else one_line(name))
        return NewDocument(
            place[0], None if folder is None else place[1], title, path, text, old, titled
        )

    async def add(self, draft: NewDocument, *, wait: bool = False, overwrite: bool = False) -> str:
        """Queue a document, and return its id. With `wait`, return when it is searchable.

        If another text got the same title after `prepare`, it is replaced only with `overwrite`,
        because the gate has not approved replacing it.
        """
        id_ = await asyncio.shield(self._queue(draft, self._new_id(), overwrite=overwrite))
        if wait:
            await self.wait(id_)
        return id_

    async def add_upload(self, name: str, data: bytes, place: Folder, title: str = "") -> str:
        """Queue a file that has no path. It replaces the folder's upload or text of that title."""
        version, title = self._new_id(), one_line(title) or one_line(name) or "?"
        await asyncio.to_thread(self._indexer.uploads.put, version, name, data)
        draft = NewDocument(*place, title, path=None, text=None, replaces=None, titled=True)
        try:
            return await self._queue(draft, version, overwrite=True)
        except StoreError:
            await asyncio.to_thread(self._indexer.uploads.discard, version)
            raise

    async def wait(self, id_: str) -> None:
        """Return when a document is searchable, or raise why it is not."""
        document = self.catalog.get(id_)
        if document.pending:
            await self._indexer.wait(id_)
        elif document.error:  # It failed before anybody was waiting.
            raise StoredError(document.error)

    def percent(self, id_: str) -> int | None:
        """Return how far a document is, if it is the one being indexed."""
        progress = self._indexer.progress
        return progress.percent if progress and progress.id == id_ else None

    def _new_id(self) -> str:
        """Return an id that sorts after all earlier ones. ULIDs of one millisecond would not."""
        self._last_id_time = max(time.time(), self._last_id_time + 0.002)
        return ulid_at_time(self._last_id_time)

    async def _queue(self, draft: NewDocument, pending: str, *, overwrite: bool) -> str:
        async with self.catalog.lock:
            old = self._replaced(draft, overwrite=overwrite)
            old = old or Document(self._new_id(), draft.base, "", draft.title, draft.path)
            new = replace(old, pending=pending, error=None)
            if not old.source:  # One that is searched keeps its name until the new one is whole.
                folder = old.folder if draft.folder is None else draft.folder
                new = replace(new, folder=folder, title=draft.title)
            moves_to = None if draft.folder == new.folder else draft.folder
            await self.catalog.queue(new, Version(draft.text, moves_to, draft.title))
            self._indexer.wake(old.pending)
            return new.id

    def _replaced(self, draft: NewDocument, *, overwrite: bool) -> Document | None:
        """Return the document that this one replaces, which may have changed since `prepare`."""
        if not (draft.path or draft.titled):
            return None
        old = self.catalog.replaced_by((draft.base, draft.folder or ""), draft.title, draft.path)
        approved = draft.replaces.id if draft.replaces else None
        if old and old.id != approved and not (overwrite or draft.path):
            raise TranslatedError("knowledge", "taken", name=draft.title)
        return old

    async def remove(self, id_: str) -> None:
        """Take a document out of every search at once. Its chunks are erased soon after."""
        async with self.catalog.lock:
            document = self.catalog.get(id_)
            await self.catalog.drop(id_)
            self._indexer.wake(document.source, document.pending)
            self._indexer.notify_waiters(id_, TranslatedError("knowledge", "removed"))

    async def search(
        self, query: str, among: Collection[Document], limit: int
    ) -> list[SearchResult]:
        """Return the best chunks of some documents."""
        ids = [document.id for document in among]
        while wanted := self._sources(ids):
            everything = len(wanted) == len(self.catalog.documents) and self._is_settled()
            sources = None if everything else wanted.keys()
            hits = await self._engine.search(query, [SCOPE], limit, sources=sources)
            chunks = await self._chunks.by_id([hit.id for hit in hits]) if hits else {}
            if self._sources(ids).keys() >= wanted.keys():  # Else a version changed: retry.
                return [
                    SearchResult(wanted[hit.passage.source], chunks[hit.id], hit.score)
                    for hit in hits
                    if hit.passage.source in wanted and hit.id in chunks
                ]
        return []

    async def read(self, document: Document, first: int, last: int) -> list[Chunk]:
        """Return a run of a document's chunks."""
        return await self._chunks.between(document.source or "", first, last)

    async def find(self, document: Document, position: int, checksum: int) -> Chunk | None:
        """Return a chunk by its checksum, wherever a new version of the document has it."""
        return await self._chunks.find(document.source or "", position, checksum)

    def _sources(self, ids: Collection[str]) -> dict[str, Document]:
        return {d.source: d for d in map(self.catalog.documents.get, ids) if d and d.source}

    def _is_settled(self) -> bool:
        """Return whether the index holds current versions only, so a search needs no filter."""
        return not self._indexer.orphans and not any(d.pending for d in self.catalog.in_bases(None))
