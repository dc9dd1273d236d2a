"""Chats in SQLite."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from ..agent.encoding import encode, plain
from ..agent.messages import AssistantMessage, Message, ToolMessage, UserMessage
from ..agent.request import ChatKey
from ..agent.storage import MAX_TURNS, Chat, Checkpoint
from ..agent.trace import Record
from .chat_list import ChatList
from .checkpoints import CheckpointStore, add_checkpoint, checkpoint_in
from .database import Database
from .message_rows import message_of
from .receipts import waiting_in
from .traces import keep_bodies
from .transcripts import Transcripts
from .versions import Versions
from .wordless import blank_chats, blank_receipts, flush_log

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
        self.on_delete: list[Callable[[sqlite3.Connection, int], None]] = []
        """Called in the transaction with the id of a chat that is about to be deleted."""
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
        """Put one in force, unless what it was made from has changed."""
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
            for turn in turns:
                for message in turn:
                    data = plain(message)
                    data.pop("pictures", None)
                    role, text = _ROLES[type(message)], data.pop("text", "")
                    traced = trace if message is turns[-1][0] else None
                    row = (chat_id, head, count, request_id, now, role, text, encode(data))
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

    async def delete(
        self,
        conversation_id: str,
        caller: str | None,
        agent: str | None = None,
        channel: str | None = None,
    ) -> int:
        """Erase the chats with this id, of one caller or of any, and return how many there were."""

        def job(sql: sqlite3.Connection) -> int:
            scope = {"id": conversation_id, "caller": caller, "agent": agent, "channel": channel}
            chats = sql.execute(
                "SELECT * FROM chats WHERE conversation_id = :id"
                " AND caller = ifnull(:caller, caller) AND agent = ifnull(:agent, agent)"
                " AND channel = ifnull(:channel, channel)",
                scope,
            ).fetchall()
            for chat in chats:
                for hook in self.on_delete:
                    hook(sql, chat["id"])
            delete_chats(sql, chats)
            return len(chats)

        count = await self._database.run(job)
        await self._database.run(flush_log)
        return count


def delete_chats(sql: sqlite3.Connection, chats: Sequence[sqlite3.Row]) -> None:
    """Delete these rows of `chats`, and their words wherever else they are kept."""
    for chat in chats:
        sql.execute("DELETE FROM chats WHERE id = ?", (chat["id"],))
    blank_chats(sql, chats)


def _chat(sql: sqlite3.Connection, chat: sqlite3.Row) -> Chat:
    checkpoint = checkpoint_in(sql, chat["id"])
    first = max(checkpoint.first_turn, chat["turns"] - MAX_TURNS)
    return Chat(
        chat["id"],
        _turns(sql, chat["head"], first),
        chat["updated"],
        waiting_in(sql, chat["id"]),
        replace(checkpoint, first_turn=first, edits=chat["edits"]),
    )


def _turns(
    sql: sqlite3.Connection, head: int | None, first: int
) -> tuple[tuple[Message, ...], ...]:
    rows = sql.execute(_BRANCH, {"head": head, "first": first})
    return tuple(tuple(map(message_of, turn)) for _, turn in groupby(rows, lambda r: r["turn"]))
