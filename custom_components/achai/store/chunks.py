"""The passages of documents."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .database import Database
from .passages import Passage, add_passages

SHELF = "knowledge"
"""All bases share it and are told apart by source, so that moving a document indexes nothing."""

_SELECT = """
    SELECT p.id, position, text, page, heading FROM passages p JOIN chunks ON passage_id = p.id
"""


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a document, and where it stands."""

    position: int
    text: str
    page: int | None
    heading: str


class ChunkStore:
    """Each method is one short transaction."""

    def __init__(self, database: Database) -> None:
        self._run = database.run

    async def add(self, source: str, title: str, chunks: Sequence[Chunk]) -> None:
        """Index some chunks."""

        def job(sql: sqlite3.Connection) -> None:
            passages = [
                Passage(SHELF, source, c.position, f"{title} {c.heading}".strip(), None, c.text)
                for c in chunks
            ]
            ids = add_passages(sql, passages)
            rows = [(id_, c.page, c.heading) for id_, c in zip(ids, chunks, strict=True)]
            sql.executemany("INSERT INTO chunks VALUES (?, ?, ?)", rows)

        await self._run(job)

    async def count(self, source: str) -> int:
        """Return how many chunks a source has."""
        query = "SELECT count(*) FROM passages WHERE shelf = ? AND source = ?"
        return int(await self._run(lambda sql: sql.execute(query, (SHELF, source)).fetchone()[0]))

    async def by_id(self, ids: Collection[int]) -> dict[int, Chunk]:
        """Return those of the passages that are still there."""
        query = f"{_SELECT} WHERE p.id IN (SELECT value FROM json_each(?))"  # noqa: S608
        rows = await self._run(lambda sql: sql.execute(query, (json.dumps([*ids]),)).fetchall())
        return {row[0]: Chunk(*row[1:]) for row in rows}

    async def between(self, source: str, first: int, last: int) -> list[Chunk]:
        """Return a run of chunks, in order."""
        query = f"{_SELECT} WHERE shelf = ? AND source = ? AND position BETWEEN ? AND ? ORDER BY 2"
        values = (SHELF, source, first, last)
        rows = await self._run(lambda sql: sql.execute(query, values).fetchall())
        return [Chunk(*row[1:]) for row in rows]

    async def sources(self) -> set[str]:
        """Return every source that has chunks."""
        query = "SELECT DISTINCT source FROM passages WHERE shelf = ?"
        return await self._run(lambda sql: {row[0] for row in sql.execute(query, (SHELF,))})

    async def erase(self, source: str, most: int) -> int:
        """Delete some of a source's chunks, and return how many."""
        query = (
            "DELETE FROM passages WHERE id IN"
            " (SELECT id FROM passages WHERE shelf = ? AND source = ? LIMIT ?)"
        )
        return await self._run(lambda sql: sql.execute(query, (SHELF, source, most)).rowcount)
