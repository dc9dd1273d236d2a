"""Traces in SQLite. The schema's triggers erase requests along with the words that they repeat."""

import json
import sqlite3
import zlib
from typing import NamedTuple

from ..agent.encoding import Json
from ..agent.trace import Record
from .checkpoints import checkpoints_of
from .database import Database

TURNS_KEPT = 20

_MOST_MESSAGES_SEARCHED = 2000


class Context(NamedTuple):
    """What the meter needs of a chat."""

    agent: str
    conversation_id: str
    fixed_tokens: int | None
    """Of the latest request to a model, if there is one."""
    checkpoints: list[Json]


def keep_bodies(sql: sqlite3.Connection, chat_id: int, message_id: int, record: Record) -> None:
    """Keep a turn's requests, unless something that they repeat was erased while it ran."""
    sql.execute(
        "INSERT INTO sent SELECT ?, id, ? FROM chats WHERE id = ? AND edits = ?",
        (message_id, zlib.compress(b"\0".join(record.bodies), 3), chat_id, record.edits),
    )
    sql.execute(
        "DELETE FROM sent WHERE message_id NOT IN"
        " (SELECT message_id FROM sent ORDER BY message_id DESC LIMIT ?)",
        (TURNS_KEPT,),
    )


class TraceStore:
    """Reads them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def of_turn(self, chat_id: int, turn_id: int) -> tuple[Json, Json] | None:
        """Return a turn's trace, which may be empty, and the data of its first message."""
        query = "SELECT trace, data FROM messages WHERE id = ? AND chat_id = ? AND role = 'user'"
        row = await self._database.run(lambda s: s.execute(query, (turn_id, chat_id)).fetchone())
        return (json.loads(row["trace"] or "{}"), json.loads(row["data"])) if row else None

    async def body(self, chat_id: int, turn_id: int, number: int) -> str | None:
        """Return a request, counted from 1, if it is kept."""

        def job(sql: sqlite3.Connection) -> str | None:
            query = "SELECT bodies FROM sent WHERE message_id = ? AND chat_id = ?"
            row = sql.execute(query, (turn_id, chat_id)).fetchone()
            bodies = zlib.decompress(row[0]).split(b"\0") if row else []
            return b"".join(bodies[number - 1 : number]).decode() or None

        return await self._database.run(job)

    async def context(self, chat_id: int) -> Context | None:
        """Return a chat's compressions, newest first, and what its requests start from."""

        def job(sql: sqlite3.Connection) -> Context | None:
            query = "SELECT agent, conversation_id FROM chats WHERE id = ?"
            if (chat := sql.execute(query, (chat_id,)).fetchone()) is None:
                return None
            fixed = sql.execute(
                "SELECT trace ->> 'fixed_tokens' AS tokens FROM"
                " (SELECT trace FROM messages WHERE chat_id = ? ORDER BY id DESC LIMIT ?)"
                " WHERE tokens NOTNULL LIMIT 1",
                (chat_id, _MOST_MESSAGES_SEARCHED),
            ).fetchone()
            return Context(chat[0], chat[1], fixed and fixed[0], checkpoints_of(sql, [chat_id]))

        return await self._database.run(job)
