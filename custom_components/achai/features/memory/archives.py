"""The SQL of archiving: the turns that wait, two cursors a chat, expiry, and edited chats."""

import json
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from ...agent.encoding import encode
from ...agent.request import GROUP, SCHEDULE
from ...store.blanking import FORGOTTEN, blank_receipts
from ...store.chats import delete_chats
from ...store.clock import Span
from .owners import scope_of_caller
from .provenance import erase_archive, unquote_everywhere
from .store import Origin, chat_name

_CHATS_A_JOB = 2
_ROWS_A_JOB = 40


@dataclass(frozen=True, slots=True)
class Backlog:
    """A chat with turns that are not yet wholly archived."""

    id: int
    name: str
    agent: str
    caller: str
    updated: float
    turns: int
    indexed: int
    distilled: int
    waiting: int
    """How many messages are not yet searchable."""

    @property
    def scope(self) -> str:
        """Return where its memories go."""
        return scope_of_caller(self.caller)

    def origin(self, first: int, last: int) -> Origin:
        """Return the origin of a memory that comes from these turns."""
        return Origin(self.name, self.id, first, last)


@dataclass(frozen=True, slots=True)
class Exchange:
    """A stored turn, without its notes, reasoning and results."""

    number: int
    time: float
    said: str
    reply: str
    by_model: bool
    tools: tuple[str, ...]
    """Those that were called with success."""
    on_devices: bool
    id: int = 0
    """The id of its first message."""
    outside: bool = False
    withheld: bool = False
    """It resembles a forgotten fact."""
    reply_withheld: bool = False
    """Its reply was written with a forgotten fact in the model's context."""


def backlogs(sql: sqlite3.Connection, has_model: Mapping[str, bool]) -> list[Backlog]:
    """Return the chats of these agents that have anything left to archive, oldest first.

    What is said in a group chat belongs to no one's memory. Nor does a scheduled prompt, which
    runs as the household even if its words are a person's.
    """
    rows = sql.execute(
        "SELECT c.id, created, agent, caller, updated, turns, ifnull(indexed, 0),"
        " ifnull(distilled, 0), iif(turns > ifnull(indexed, 0), (SELECT count(*) FROM messages m"
        "  WHERE m.chat_id = c.id AND turn >= ifnull(indexed, 0) AND text != ''), 0)"
        " FROM chats c LEFT JOIN archives ON chat_id = c.id JOIN json_each(?) a ON a.key = agent"
        " WHERE turns > ifnull(iif(a.value, distilled, indexed), 0) AND caller != ?"
        " AND channel != ? ORDER BY updated",
        (json.dumps(dict(has_model)), GROUP, SCHEDULE),
    )
    return [Backlog(id_, chat_name(id_, created), *rest) for id_, created, *rest in rows]


def skip_other_agents(sql: sqlite3.Connection, agents: Collection[str]) -> None:
    """Mark the chats of all but these agents as done, so that they are not archived later."""
    sql.execute(
        "INSERT OR REPLACE INTO archives SELECT id, turns, turns"
        " FROM chats LEFT JOIN archives ON chat_id = id"
        " WHERE turns > ifnull(distilled, 0) AND agent NOT IN (SELECT value FROM json_each(?))",
        (json.dumps(list(agents)),),
    )


def turn_counting_back(sql: sqlite3.Connection, chat_id: int, before: int, messages: int) -> int:
    """Count back so many messages from turn `before`, and return the turn that is reached."""
    if not messages:
        return before
    row = sql.execute(
        "SELECT turn FROM messages WHERE chat_id = ? AND turn >= 0 AND turn < ? AND text != ''"
        " ORDER BY id DESC LIMIT 1 OFFSET ?",
        (chat_id, before, messages - 1),
    ).fetchone()
    return int(row[0]) if row else 0


def exchanges(sql: sqlite3.Connection, chat_id: int, start: int, end: int) -> list[Exchange]:
    """Return the turns with these numbers, `end` excluded."""
    rows = sql.execute(
        "SELECT turn, time, role, text, data ->> 'notes' != '' AS noted, data ->> 'tool' AS tool,"
        " data ->> 'error' AS failed, instr(data ->> 'targets', '.') AS entities,"
        " id, data ->> 'outside' AS outside, id IN (SELECT turn_id FROM lookalikes) AS withheld"
        " FROM messages WHERE chat_id = ? AND turn >= ? AND turn < ? ORDER BY id",
        (chat_id, start, end),
    )
    return [_exchange(list(turn)) for _, turn in groupby(rows, lambda row: row["turn"])]


def advance(
    sql: sqlite3.Connection, chat_id: int, cursor: Literal["indexed", "distilled"], to: int
) -> bool:
    """Move a cursor on, unless it is there already or the chat is gone."""
    sql.execute(
        "INSERT OR IGNORE INTO archives (chat_id) SELECT id FROM chats WHERE id = ?", (chat_id,)
    )
    query = f"UPDATE archives SET {cursor} = :to WHERE chat_id = :id AND {cursor} < :to"  # noqa: S608
    query += " AND :to <= (SELECT turns FROM chats WHERE id = :id)"  # A redo takes turns away.
    return sql.execute(query, {"to": to, "id": chat_id}).rowcount == 1


def expire(sql: sqlite3.Connection, span: Span) -> int:
    """Delete some of the chats and archives of this span, and return 0 once none is left."""
    chats = sql.execute(
        "SELECT * FROM chats WHERE updated >= ? AND updated < ?"
        " AND id NOT IN (SELECT chat_id FROM receipts WHERE status = 'waiting') LIMIT ?",
        (*span, _CHATS_A_JOB),
    ).fetchall()
    for chat in chats:
        for _ in erase_archive(sql, chat["id"]):
            return 1  # The next job goes on with a long archive.
        delete_chats(sql, [chat])
    if chats:
        return len(chats)
    archived = sql.execute(
        "DELETE FROM memories WHERE passage_id IN (SELECT passage_id FROM passages p"
        " CROSS JOIN memories ON passage_id = p.id WHERE scope IN (SELECT name FROM scopes)"
        " AND time >= ? AND time < ? AND chat_id NOTNULL AND kind != 'fact' LIMIT ?) RETURNING id",
        (*span, _ROWS_A_JOB),
    ).fetchall()
    unquote_everywhere(sql, [id_ for (id_,) in archived])
    return len(archived)


def _exchange(rows: Sequence[sqlite3.Row]) -> Exchange:
    def text_of(role: str) -> str:
        texts = (row["text"] for row in rows if row["role"] == role and row["text"] != FORGOTTEN)
        return "\n".join(filter(None, texts))

    first = rows[0]
    return Exchange(
        first["turn"],
        first["time"],
        text_of("user"),
        text_of("assistant"),
        by_model=bool(first["noted"]),  # A model is always told the time, and a reflex never.
        tools=tuple(row["tool"] for row in rows if row["tool"] and not row["failed"]),
        on_devices=any(row["entities"] for row in rows),
        id=first["id"],
        outside=bool(first["outside"]),
        withheld=bool(first["withheld"]),
        reply_withheld=any(row["withheld"] for row in rows),
    )


def follow_branch(
    sql: sqlite3.Connection, chat_id: int, fork: int, numbers: dict[int, int]
) -> None:
    """Have the turns from `fork` on archived again, and keep each fact with its own turn."""
    gone = sql.execute(
        "DELETE FROM memories WHERE chat_id = ? AND kind != 'fact' AND last_turn >= ?"
        " RETURNING first_turn",
        (chat_id, fork),
    ).fetchall()
    sql.execute(
        "UPDATE archives SET indexed = min(indexed, ?), distilled = min(distilled, ?)"
        " WHERE chat_id = ?",
        (fork, min([fork, *(row[0] for row in gone)]), chat_id),
    )
    query = "SELECT id, first_turn FROM memories WHERE chat_id = ? AND kind = 'fact'"
    facts = sql.execute(query, (chat_id,)).fetchall()
    moved = [(numbers[turn], id_) for id_, turn in facts if turn in numbers]
    sql.executemany("UPDATE memories SET first_turn = ?1, last_turn = ?1 WHERE id = ?2", moved)


def follow_overwrite(sql: sqlite3.Connection, chat_id: int, messages: dict[int, str]) -> None:
    """Blank the memory calls of the deleted messages. Their facts stay, without a turn."""
    blank_receipts(
        sql,
        "caller = (SELECT caller FROM chats WHERE id = ?) AND tool GLOB 'memory__*'"
        " AND request_id IN (SELECT value FROM json_each(?))",
        chat_id,
        encode(list(messages.values())),
    )
    sql.execute(
        "UPDATE memories SET first_turn = NULL, last_turn = NULL"
        " WHERE chat_id = ? AND -first_turn IN (SELECT value FROM json_each(?))",
        (chat_id, encode(list(messages))),
    )
