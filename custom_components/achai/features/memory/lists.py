"""Memories as a person looks through them."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ...store.database import Database
from ...store.scanning import Words, scan
from .store import Entry, of_passages

_FILTERED = """
    SELECT passage_id, text, label, (SELECT caller FROM chats WHERE chats.id = chat_id)
    FROM memories CROSS JOIN passages p ON p.id = passage_id
    WHERE passage_id >= :low AND passage_id < :high AND (:kind ISNULL OR kind = :kind)
    AND (:scopes ISNULL OR scope IN (SELECT value FROM json_each(:scopes)))
    AND (text LIKE :pattern OR label LIKE :pattern) ORDER BY passage_id DESC
"""


@dataclass(frozen=True, slots=True)
class Filters:
    """What the memories must have. None takes any."""

    scopes: Collection[str] | None
    kind: str | None = None
    query: str = ""


@dataclass(frozen=True, slots=True)
class Listed:
    """A memory."""

    entry: Entry
    chat_caller: str | None
    """Whose chat it came from, while that chat exists."""


async def list_memories(
    database: Database, filters: Filters, limit: int, cursor: int | None
) -> tuple[list[Listed], int | None]:
    """Return a page of memories, the last stored first, and the next cursor."""
    words = Words(filters.query)
    scopes = None if filters.scopes is None else json.dumps(list(filters.scopes))
    values = {"scopes": scopes, "kind": filters.kind, "pattern": words.pattern}

    def read(sql: sqlite3.Connection, low: int, high: int) -> Iterator[tuple[int, Listed]]:
        rows = sql.execute(_FILTERED, values | {"low": low, "high": high})
        for id_, text, speaker, caller in rows:
            if words.are_in(text, speaker):
                yield id_, Listed(of_passages(sql, [id_])[id_], caller)

    return await scan(database, "memories", read, limit, cursor)
