"""Which turns a memory was told in or shown to, and taking its quotations out of them."""

import json
import re
import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from ...agent.encoding import encode
from ...agent.trace import checksum_of

NOTE = re.compile(r"- (?P<day>\d{4}-\d\d-\d\d) (?P<who>.*?): (?P<text>.*)")
"""A memory's line in a turn's notes."""


class How(StrEnum):
    """What a turn had to do with a memory."""

    TOLD = "told"
    """It stated, corrected or named the memory."""
    SHOWN = "shown"
    """The memory was recalled into it, unasked or by a tool."""
    READ = "read"
    """The model that summarised it was given the memory."""


class RunningTurn(NamedTuple):
    """A turn that is not stored yet."""

    chat_id: int
    request_id: str
    unstored: int = 0
    """How many turns will be stored ahead of it."""
    receipt_id: str = ""
    """Of the call. If that waited for a yes, it began in an earlier turn."""
    said: str = ""


def record(
    sql: sqlite3.Connection, turn: RunningTurn, how: How, marks: Mapping[str, int | None]
) -> None:
    """Note these memories, by id, for a running turn, and for the turn that asked for its call."""
    sql.executemany(
        "INSERT INTO memory_uses SELECT ?, ?, id, ?, NULL, ? FROM chats WHERE id = ?",
        [(id_, how.value, turn.request_id, mark, turn.chat_id) for id_, mark in marks.items()],
    )
    query = "SELECT request_id FROM receipts WHERE id = ? AND request_id != ?"
    if asked := sql.execute(query, (turn.receipt_id, turn.request_id)).fetchone():
        sql.executemany(
            "INSERT INTO memory_uses SELECT ?, ?, id, ?, ?, NULL FROM chats WHERE id = ?",
            [
                (id_, how.value, asked[0], turn_of(sql, turn.chat_id, asked[0]), turn.chat_id)
                for id_ in marks
            ],
        )


def record_stored(
    sql: sqlite3.Connection, memory_id: str, how: How, turn_id: int, mark: int | None = None
) -> None:
    """Note a memory for the stored turn that starts with this message."""
    sql.execute(
        "INSERT INTO memory_uses SELECT ?, ?, chat_id, request_id, id, ?"
        " FROM messages WHERE id = ?",
        (memory_id, how.value, mark, turn_id),
    )


def turn_stored(sql: sqlite3.Connection, chat_id: int, request_id: str, turn_id: int) -> None:
    """Tie what was noted of a running turn to its first message."""
    sql.execute(
        "UPDATE memory_uses SET turn_id = ? WHERE chat_id = ? AND turn_id ISNULL"
        " AND request_id = ?",
        (turn_id, chat_id, request_id),
    )


def turn_of(sql: sqlite3.Connection, chat_id: int, request_id: str) -> int | None:
    """Return the first message of a request's turn, if that is stored."""
    query = "SELECT max(id) FROM messages WHERE chat_id = ? AND request_id = ? AND role = 'user'"
    turn_id: int | None = sql.execute(query, (chat_id, request_id)).fetchone()[0]
    return turn_id


def last_turns(sql: sqlite3.Connection, chat_id: int, most: int) -> list[tuple[int, str]]:
    """Return the ids of a chat's newest turns, each with what the user said, the last first."""
    query = "SELECT id, text FROM messages WHERE chat_id = ? AND turn >= 0 AND role = 'user'"
    return [*map(tuple, sql.execute(f"{query} ORDER BY id DESC LIMIT ?", (chat_id, most)))]


def in_last_turn(sql: sqlite3.Connection, chat_id: int) -> set[str]:
    """Return the ids of the memories that a chat's last stored turn told or was shown."""
    query = "SELECT memory_id FROM memory_uses WHERE chat_id = ? AND turn_id = ? AND how != 'read'"
    last = last_turns(sql, chat_id, 1)
    return {id_ for turn_id, _ in last for (id_,) in sql.execute(query, (chat_id, turn_id))}


def messages_of(sql: sqlite3.Connection, message_id: int | None) -> list[sqlite3.Row]:
    """Return the whole turn that has this message."""
    return sql.execute(
        "SELECT * FROM messages WHERE (chat_id, turn) ="
        " (SELECT chat_id, turn FROM messages WHERE id = ?) ORDER BY id",
        (message_id,),
    ).fetchall()


def unquote(
    sql: sqlite3.Connection,
    messages: Sequence[sqlite3.Row],
    *,
    ids: Collection[str] = (),
    marks: Collection[int | None] = (),
    matches: Callable[[str], bool] = lambda _: False,
) -> None:
    """Drop memories from notes and from search results, known by id, checksum or text."""

    def is_quote(line: str) -> bool:
        note = NOTE.fullmatch(line)
        return note is not None and (checksum_of(line) in marks or matches(note["text"]))

    for message in messages:
        data = json.loads(message["data"])
        if message["role"] == "user":
            lines = (line for line in data["notes"].split("\n") if not is_quote(line))
            kept = data | {"notes": "\n".join(lines)}
        elif message["role"] == "tool" and data["tool"].startswith("memory__"):
            result = dict(data["data"])
            for key in result.keys() & {"results", "similar"}:
                result[key] = [r for r in result[key] if not (r["id"] in ids or matches(r["text"]))]
            if any(id_ in result.get("start_of_result", "") for id_ in ids):
                result = {"results": []}
            kept = data | {"data": result}
        else:
            continue
        if kept != data:
            sql.execute("UPDATE messages SET data = ? WHERE id = ?", (encode(kept), message["id"]))
            sql.execute("DELETE FROM checkpoints WHERE chat_id = ?", (message["chat_id"],))


def unquote_everywhere(sql: sqlite3.Connection, ids: Collection[str]) -> None:
    """Drop archived passages, which are being deleted, from the turns that recalled them."""
    uses = sql.execute(
        "DELETE FROM memory_uses WHERE memory_id IN (SELECT value FROM json_each(?)) RETURNING *",
        (encode(ids),),
    ).fetchall()
    for use in uses:
        unquote(sql, messages_of(sql, use["turn_id"]), ids=[use["memory_id"]], marks=[use["mark"]])


def unquote_archive(sql: sqlite3.Connection, chat_id: int) -> None:
    """Do that for the archive of a chat that is about to be deleted."""
    query = "SELECT id FROM memories WHERE chat_id = ? AND kind != 'fact'"
    unquote_everywhere(sql, [id_ for (id_,) in sql.execute(query, (chat_id,))])
