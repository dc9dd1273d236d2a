"""The SQL of knowledge bases: folders, documents and chunks."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass

from ...agent.encoding import Json
from ...files.documents.chunking import MOST_CHUNKS
from ...language import StoredError
from ...search.passages import Passage, add_passages
from ...store.database import Database
from .reading import Chunk

type Folder = tuple[str, str]
"""A knowledge base's name and a path in it, which is empty for the base itself."""


@dataclass(frozen=True, slots=True)
class Document:
    """A file or a text. A version's id is the `source` of its passages in the search index."""

    id: str
    base: str
    folder: str
    title: str
    path: str | None = None
    source: str | None = None
    """The version that is searched."""
    pending: str | None = None
    """The version that is being indexed."""
    chunks: int = 0
    error: dict[str, str] | None = None
    """Why the newest version could not be read, by language."""

    def as_dict(self, language: str) -> Json:
        """Return the document as actions and commands give it."""
        return {
            "id": self.id,
            "title": self.title,
            "knowledge_base": self.base,
            "folder": self.folder,
            "path": self.path,
            "state": "indexing" if self.pending else "failed" if self.error else "ready",
            "chunks": self.chunks,
            "error": self.error and StoredError(self.error).text(language),
        }


@dataclass(frozen=True, slots=True)
class Version:
    """What is kept of a document's next version until it is indexed."""

    text: str | None = None
    """None for a file."""
    folder: str | None = None
    """Where the document then goes, if it moves."""
    title: str | None = None
    digest: str | None = None
    """A hash of its chunks, set before the first is written, so that indexing can resume."""


class DocumentStore:
    """The tables of folders, documents and pending versions. Each method is one transaction."""

    def __init__(self, database: Database) -> None:
        self._run = database.run

    async def load(self) -> tuple[set[Folder], list[Document]]:
        """Return every folder and document."""

        def job(sql: sqlite3.Connection) -> tuple[set[Folder], list[Document]]:
            folders = {(base, path) for base, path in sql.execute("SELECT * FROM folders")}
            rows = map(dict, sql.execute("SELECT * FROM documents ORDER BY id"))
            return folders, [Document(**r | {"error": json.loads(r["error"])}) for r in rows]

        return await self._run(job)

    async def queue(
        self, document: Document, version: Version, folders: Collection[Folder]
    ) -> None:
        """Record a version that is still to be indexed."""

        def job(sql: sqlite3.Connection) -> None:
            sql.executemany("INSERT OR IGNORE INTO folders VALUES (?, ?)", folders)
            _put(sql, document)
            sql.execute(
                "REPLACE INTO drafts (document_id, text, folder, title) VALUES (?, ?, ?, ?)",
                (document.id, version.text, version.folder, version.title),
            )

        await self._run(job)

    async def pending_version(self, id_: str) -> Version:
        """Return the pending version."""
        query = "SELECT text, folder, title, digest FROM drafts WHERE document_id = ?"
        row = await self._run(lambda sql: sql.execute(query, (id_,)).fetchone())
        return Version(*row or ())

    async def begin(self, id_: str, digest: str) -> None:
        """Store the hash of the chunks that are about to be written."""
        query = "UPDATE drafts SET digest = ? WHERE document_id = ?"
        await self._run(lambda sql: sql.execute(query, (digest, id_)).rowcount)

    async def update(
        self,
        documents: Collection[Document] = (),
        made: Collection[Folder] = (),
        gone: Collection[Folder] = (),
    ) -> None:
        """Write documents, and make and remove folders."""

        def job(sql: sqlite3.Connection) -> None:
            sql.executemany("DELETE FROM folders WHERE base = ? AND path = ?", gone)
            sql.executemany("INSERT OR IGNORE INTO folders VALUES (?, ?)", made)
            for document in documents:
                _put(sql, document)
                if not document.pending:
                    sql.execute("DELETE FROM drafts WHERE document_id = ?", (document.id,))

        await self._run(job)

    async def remove(self, id_: str) -> None:
        """Remove a document. The indexer erases its chunks later."""
        query = "DELETE FROM documents WHERE id = ?"
        await self._run(lambda sql: sql.execute(query, (id_,)).rowcount)


def _put(sql: sqlite3.Connection, document: Document) -> None:
    sql.execute(
        "INSERT INTO documents VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE"
        " SET (base, folder, title, path, source, pending, chunks, error)"
        " = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
        (*astuple(document)[:-1], json.dumps(document.error)),
    )


SCOPE = "knowledge"
"""The search scope of all knowledge bases. With one scope, a move needs no new indexing."""

_SELECT = """
    SELECT p.id, position, text, page, heading FROM passages p JOIN chunks ON passage_id = p.id
"""


class ChunkStore:
    """The chunks, which are passages in the search index. Each method is one transaction."""

    def __init__(self, database: Database) -> None:
        self._run = database.run

    async def add(self, source: str, title: str, chunks: Sequence[Chunk]) -> None:
        """Index some chunks."""

        def job(sql: sqlite3.Connection) -> None:
            passages = [
                Passage(SCOPE, source, c.position, f"{title} {c.heading}".strip(), None, c.text)
                for c in chunks
            ]
            ids = add_passages(sql, passages)
            rows = [(id_, c.page, c.heading) for id_, c in zip(ids, chunks, strict=True)]
            sql.executemany("INSERT INTO chunks VALUES (?, ?, ?)", rows)

        await self._run(job)

    async def count(self, source: str) -> int:
        """Return how many chunks a source has."""
        query = "SELECT count(*) FROM passages WHERE scope = ? AND source = ?"
        return int(await self._run(lambda sql: sql.execute(query, (SCOPE, source)).fetchone()[0]))

    async def by_id(self, ids: Collection[int]) -> dict[int, Chunk]:
        """Return those of the passages that are still there."""
        query = f"{_SELECT} WHERE p.id IN (SELECT value FROM json_each(?))"  # noqa: S608
        rows = await self._run(lambda sql: sql.execute(query, (json.dumps([*ids]),)).fetchall())
        return {row[0]: Chunk(*row[1:]) for row in rows}

    async def between(self, source: str, first: int, last: int) -> list[Chunk]:
        """Return a run of chunks, in order."""
        query = f"{_SELECT} WHERE scope = ? AND source = ? AND position BETWEEN ? AND ? ORDER BY 2"
        values = (SCOPE, source, first, last)
        rows = await self._run(lambda sql: sql.execute(query, values).fetchall())
        return [Chunk(*row[1:]) for row in rows]

    async def find(self, source: str, position: int, checksum: int) -> Chunk | None:
        """Return the chunk with this checksum: the one at `position`, or else the first."""
        query = f"{_SELECT} WHERE scope = ? AND source = ? AND position BETWEEN ? AND ?"

        def job(sql: sqlite3.Connection) -> Chunk | None:
            for first, last in ((position, position), (0, MOST_CHUNKS)):
                with closing(sql.execute(query, (SCOPE, source, first, last))) as rows:
                    chunks = (Chunk(*row[1:]) for row in rows)
                    if found := next((c for c in chunks if c.checksum == checksum), None):
                        return found
            return None

        return await self._run(job)

    async def sources(self) -> set[str]:
        """Return every source that has chunks."""
        query = "SELECT DISTINCT source FROM passages WHERE scope = ?"
        return await self._run(lambda sql: {row[0] for row in sql.execute(query, (SCOPE,))})

    async def erase(self, source: str, most: int) -> int:
        """Delete some of a source's chunks, and return how many."""
        query = (
            "DELETE FROM passages WHERE id IN"
            " (SELECT id FROM passages WHERE scope = ? AND source = ? LIMIT ?)"
        )
        return await self._run(lambda sql: sql.execute(query, (SCOPE, source, most)).rowcount)
