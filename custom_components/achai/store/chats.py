"""Stores chats, their turns, and the traces that explain each turn."""

import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ..agent.encoding import Json, encode, plain
from ..agent.messages import AssistantMessage, Message, ToolMessage, UserMessage
from ..agent.request import ChatKey
from ..agent.storage import MAX_TURNS, Chat, Checkpoint, StoreError
from ..agent.trace import Record
from .blanking import blank_chats, blank_receipts, flush_log
from .chat_list import ChatList, drop_index_if_long
from .checkpoints import CheckpointStore, add_checkpoint, checkpoint_in, checkpoints_of
from .database import Database
from .receipts import waiting_in
from .scanning import run_in_steps
from .transcripts import Transcripts, message_of
from .versions import Versions

_ROLES = {UserMessage: "user", AssistantMessage: "assistant", ToolMessage: "tool"}
_FIND = "SELECT * FROM chats WHERE agent = ? AND channel = ? AND conversation_id = ? AND caller = ?"
_BRANCH = """
    WITH RECURSIVE branch AS (
        SELECT * FROM messages WHERE id = :head
        UNION ALL
        SELECT messages.* FROM messages JOIN branch ON messages.id = branch.parent
        WHERE messages.turn >= :first
    )
    SELECT turn, role, text, data FROM branch WHERE turn >= :first ORDER BY id
"""


class ChatStore:
    """Append-only transcripts."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.on_turn_stored: list[Callable[[sqlite3.Connection, int, str, int], None]] = []
        """Called in the transaction with the ids of the chat, the request and the first message."""
        self.before_delete: list[Callable[[sqlite3.Connection, int], Iterator[None]]] = []
        """Run in steps with the id of a chat that is about to be deleted."""
        self.on_delete: list[Callable[[sqlite3.Connection, int], None]] = []
        """Called with its id in the transaction that deletes it."""
        self.checkpoints = CheckpointStore(database)
        self.listed, self.transcripts = ChatList(database), Transcripts(database)
        self.versions = Versions(database)

    async def open(self, key: ChatKey) -> Chat:
        """Load a chat, making it if need be."""

        def job(sql: sqlite3.Connection) -> Chat:
            if (chat := sql.execute(_FIND, key).fetchone()) is None:
                now = time.time()
                cursor = sql.execute(
                    "INSERT INTO chats (agent, channel, conversation_id, caller, created, updated)"
                    " VALUES (?, ?, ?, ?, ?, ?)",
                    (*key, now, now),
                )
                assert cursor.lastrowid
                return Chat(cursor.lastrowid, (), now)
            return _chat(sql, chat)

        return await self._database.run(job)

    async def find(self, chat_id: int) -> Chat | None:
        """Load a chat, unless it has been cleared."""

        def job(sql: sqlite3.Connection) -> Chat | None:
            chat = sql.execute("SELECT * FROM chats WHERE id = ?", (chat_id,)).fetchone()
            return None if chat is None else _chat(sql, chat)

        return await self._database.run(job)

    async def turns(self, chat_id: int, start: int, end: int) -> Sequence[Sequence[Message]]:
        """Return the original turns with these numbers, `end` excluded."""

        def job(sql: sqlite3.Connection) -> Sequence[Sequence[Message]]:
            query = "SELECT max(id) FROM messages WHERE chat_id = ? AND turn >= 0 AND turn < ?"
            return _turns(sql, sql.execute(query, (chat_id, end)).fetchone()[0], start)

        return await self._database.run(job)

    async def add_checkpoint(self, chat_id: int, checkpoint: Checkpoint) -> bool:
        """Store a checkpoint, unless the turns or the checkpoint it was made from have changed."""
        return await self._database.run(lambda sql: add_checkpoint(sql, chat_id, checkpoint))

    async def append(
        self,
        chat_id: int,
        request_id: str,
        turns: Sequence[Sequence[Message]],
        *,
        trace: Record | None = None,
    ) -> None:
        """Add whole turns. The trace is the last one's."""

        def job(sql: sqlite3.Connection) -> None:
            query = "SELECT head, turns FROM chats WHERE id = ?"
            if (chat := sql.execute(query, (chat_id,)).fetchone()) is None:
                blank_receipts(sql, "chat_id = ?", chat_id)  # It was cleared meanwhile.
                return
            (head, count), now = chat, time.time()
            query = "DELETE FROM unfinished_turns WHERE chat_id = ? AND request_id = ?"
            sql.execute(query, (chat_id, request_id))
            for turn in turns:
                for message in turn:
                    traced = trace if message is turns[-1][0] else None
                    row = (chat_id, head, count, request_id, now, *_columns(message).values())
                    head = sql.execute(
                        "INSERT INTO messages"
                        " (chat_id, parent, turn, request_id, time, role, text, data, trace)"
                        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        (*row, traced and traced.summary),
                    ).lastrowid
                    if head and message is turns[-1][0]:
                        for hook in self.on_turn_stored:
                            hook(sql, chat_id, request_id, head)
                    if head and traced and traced.bodies:
                        keep_bodies(sql, chat_id, head, traced)
                count += 1
            sql.execute(
                "UPDATE chats SET head = ?, turns = ?, updated = ? WHERE id = ?",
                (head, count, now, chat_id),
            )

        await self._database.run(job)

    async def save_draft(self, chat_id: int, request_id: str, turn: Sequence[Message]) -> None:
        """Keep a running turn as it is to be stored after a crash. `append` drops the draft."""
        query = "INSERT OR REPLACE INTO unfinished_turns SELECT id, ?, ? FROM chats WHERE id = ?"
        values = (request_id, encode([*map(_columns, turn)]), chat_id)
        await self._database.run(lambda sql: sql.execute(query, values).close())

    async def recover(self) -> None:
        """Store the turns that a crash cut off. On a full disk they wait for the next start."""
        with suppress(StoreError):
            query = "SELECT chat_id, request_id, messages FROM unfinished_turns"
            drafts = await self._database.run(lambda sql: sql.execute(query).fetchall())
            for chat_id, request_id, rows in drafts:
                await self.append(chat_id, request_id, [[*map(message_of, json.loads(rows))]])

    async def delete(
        self,
        conversation_id: str,
        caller: str | None,
        agent: str | None = None,
        channel: str | None = None,
    ) -> int:
        """Erase the chats with this id, of one caller or of any, and return how many there were."""
        scope = {"id": conversation_id, "caller": caller, "agent": agent, "channel": channel}
        chats: list[sqlite3.Row] = []

        def steps(sql: sqlite3.Connection) -> Iterator[None]:
            chats[:] = sql.execute(
                "SELECT * FROM chats WHERE conversation_id = :id"
                " AND caller = ifnull(:caller, caller) AND agent = ifnull(:agent, agent)"
                " AND channel = ifnull(:channel, channel)",
                scope,
            )
            for chat in chats:
                for prepare in self.before_delete:
                    yield from prepare(sql, chat["id"])
                for hook in self.on_delete:
                    hook(sql, chat["id"])
                delete_chats(sql, [chat])

        await run_in_steps(self._database, steps)
        await self._database.run(flush_log)
        return len(chats)


def delete_chats(sql: sqlite3.Connection, chats: Sequence[sqlite3.Row]) -> None:
    """Delete these rows of `chats`, and their words wherever else they are kept."""
    for chat in chats:
        drop_index_if_long(sql, chat["id"])
        sql.execute("DELETE FROM chats WHERE id = ?", (chat["id"],))
    blank_chats(sql, chats)


def _columns(message: Message) -> dict[str, str]:
    data = plain(message)
    data.pop("pictures", None)
    return {"role": _ROLES[type(message)], "text": data.pop("text", ""), "data": encode(data)}


def _chat(sql: sqlite3.Connection, chat: sqlite3.Row) -> Chat:
    checkpoint = checkpoint_in(sql, chat["id"])
    first = max(checkpoint.first_turn, chat["turns"] - MAX_TURNS)
    waiting = waiting_in(sql, chat["id"])
    query = "SELECT time FROM messages WHERE chat_id = ? AND request_id = ? ORDER BY id DESC"
    asked = waiting and sql.execute(query, (chat["id"], waiting[-1].request_id)).fetchone()
    return Chat(
        chat["id"],
        _turns(sql, chat["head"], first),
        chat["updated"],
        waiting,
        replace(checkpoint, first_turn=first, edits=chat["edits"]),
        asked["time"] if asked else None,
    )


def _turns(
    sql: sqlite3.Connection, head: int | None, first: int
) -> tuple[tuple[Message, ...], ...]:
    rows = sql.execute(_BRANCH, {"head": head, "first": first})
    return tuple(tuple(map(message_of, turn)) for _, turn in groupby(rows, lambda r: r["turn"]))


TURNS_KEPT = 20

_MOST_MESSAGES_SEARCHED = 2000


class ContextUsage(NamedTuple):
    """What the panel needs to show how full a chat's context is."""

    agent: str
    conversation_id: str
    fixed_tokens: int | None
    """Of the latest request to a model, if there is one."""
    checkpoints: list[Json]


def keep_bodies(sql: sqlite3.Connection, chat_id: int, message_id: int, record: Record) -> None:
    """Store a turn's request bodies, unless a message in them was erased while it ran."""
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
    """Reads traces. Triggers delete request bodies when the messages in them are erased."""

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

    async def context(self, chat_id: int) -> ContextUsage | None:
        """Return a chat's compressions, newest first, and what its requests start from."""

        def job(sql: sqlite3.Connection) -> ContextUsage | None:
            query = "SELECT agent, conversation_id FROM chats WHERE id = ?"
            if (chat := sql.execute(query, (chat_id,)).fetchone()) is None:
                return None
            fixed = sql.execute(
                "SELECT trace ->> 'fixed_tokens' AS tokens FROM"
                " (SELECT trace FROM messages WHERE chat_id = ? ORDER BY id DESC LIMIT ?)"
                " WHERE tokens NOTNULL LIMIT 1",
                (chat_id, _MOST_MESSAGES_SEARCHED),
            ).fetchone()
            return ContextUsage(
                chat[0], chat[1], fixed and fixed[0], checkpoints_of(sql, [chat_id])
            )

        return await self._database.run(job)
