"""Knowledge bases' folders and documents."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import astuple, dataclass

from .database import Database

type Folder = tuple[str, str]
"""A knowledge base's name and a path in it, which is empty for the base itself."""


@dataclass(frozen=True, slots=True)
class Document:
    """A file or a text. Each version of it has its own source among the passages."""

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


class DocumentStore:
    """Each method is one transaction."""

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
        self, document: Document, text: str | None, folders: Collection[Folder]
    ) -> None:
        """Record a version that is still to be indexed."""

        def job(sql: sqlite3.Connection) -> None:
            sql.executemany("INSERT OR IGNORE INTO folders VALUES (?, ?)", folders)
            _put(sql, document)
            sql.execute("REPLACE INTO drafts VALUES (?, NULL, ?)", (document.id, text))

        await self._run(job)

    async def draft(self, id_: str) -> tuple[str | None, str | None]:
        """Return the pending version's digest, if it was begun, and its text, if it is no file."""
        query = "SELECT digest, text FROM drafts WHERE document = ?"
        row = await self._run(lambda sql: sql.execute(query, (id_,)).fetchone())
        return (row[0], row[1]) if row else (None, None)

    async def begin(self, id_: str, digest: str) -> None:
        """Note which chunks are being written."""
        query = "UPDATE drafts SET digest = ? WHERE document = ?"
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
                    sql.execute("DELETE FROM drafts WHERE document = ?", (document.id,))

        await self._run(job)

    async def remove(self, id_: str) -> None:
        """Remove a document, which makes orphans of its chunks."""
        query = "DELETE FROM documents WHERE id = ?"
        await self._run(lambda sql: sql.execute(query, (id_,)).rowcount)


def _put(sql: sqlite3.Connection, document: Document) -> None:
    sql.execute(
        "INSERT INTO documents VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE"
        " SET (base, folder, title, path, source, pending, chunks, error)"
        " = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
        (*astuple(document)[:-1], json.dumps(document.error)),
    )
