"""Which turns a memory was told in or shown to, and taking its quotations out of them."""

import json
import re
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

from homeassistant.util import dt as dt_util

from ...agent.codes import HIDDEN
from ...agent.encoding import Json, encode
from ...agent.trace import checksum_of
from ...store.blanking import blank_receipts, blank_responses
from . import store as memories
from .store import Origin
from .wording import fact_of

NOTE = re.compile(r"- (?P<day>\d{4}-\d\d-\d\d)(?: .*?)?: (?P<text>.*)")
"""A memory's line in a turn's notes."""

_MESSAGES_A_JOB = 500
_ERASED_A_STEP = 40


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
    """The receipt of the tool call, which began in an earlier turn if it waited for a yes."""
    said: str = ""


def record(
    sql: sqlite3.Connection, turn: RunningTurn, how: How, checksums: Mapping[str, int | None]
) -> None:
    """Record that a running turn used these memories, given as ids with their notes' checksums.

    If its call was approved in this turn, the turn that made the call used them too.
    """
    sql.executemany(
        "INSERT INTO memory_uses SELECT ?, ?, id, ?, NULL, ? FROM chats WHERE id = ?",
        [
            (id_, how.value, turn.request_id, checksum, turn.chat_id)
            for id_, checksum in checksums.items()
        ],
    )
    query = "SELECT request_id FROM receipts WHERE id = ? AND request_id != ?"
    if asked := sql.execute(query, (turn.receipt_id, turn.request_id)).fetchone():
        sql.executemany(
            "INSERT INTO memory_uses SELECT ?, ?, id, ?, ?, NULL FROM chats WHERE id = ?",
            [
                (id_, how.value, asked[0], turn_of(sql, turn.chat_id, asked[0]), turn.chat_id)
                for id_ in checksums
            ],
        )


def record_stored(
    sql: sqlite3.Connection, memory_id: str, how: How, turn_id: int, checksum: int | None = None
) -> None:
    """Note a memory for the stored turn that starts with this message."""
    sql.execute(
        "INSERT INTO memory_uses SELECT ?, ?, chat_id, request_id, id, ?"
        " FROM messages WHERE id = ?",
        (memory_id, how.value, checksum, turn_id),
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


def in_last_turn(sql: sqlite3.Connection, chat_id: int, since: float) -> set[str]:
    """Return the memories that a chat's last turn told or was shown, unless it is older."""
    query = "SELECT memory_id FROM memory_uses JOIN messages m ON m.id = turn_id"
    query += " WHERE m.chat_id = ?1 AND memory_uses.chat_id = ?1 AND turn_id = ?2"
    query += " AND time >= ?3 AND how != 'read'"
    last = last_turns(sql, chat_id, 1)
    return {id_ for turn_id, _ in last for (id_,) in sql.execute(query, (chat_id, turn_id, since))}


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
    checksums: Collection[int | None] = (),
    matches: Callable[[str], bool] = lambda _: False,
) -> None:
    """Drop memories from notes and from search results, known by id, checksum or text."""

    def is_quote(line: str) -> bool:
        note = NOTE.fullmatch(line)
        return note is not None and (checksum_of(line) in checksums or matches(note["text"]))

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
        unquote(
            sql, messages_of(sql, use["turn_id"]), ids=[use["memory_id"]], checksums=[use["mark"]]
        )


def erase_archive(sql: sqlite3.Connection, chat_id: int) -> Iterator[None]:
    """Delete a chat's archive, also from the turns that recalled it. A long one takes steps."""
    query = "DELETE FROM memories WHERE passage_id IN (SELECT passage_id FROM memories"
    query += " WHERE chat_id = ? AND kind != 'fact' LIMIT ?) RETURNING id"
    while ids := [id_ for (id_,) in sql.execute(query, (chat_id, _ERASED_A_STEP))]:
        unquote_everywhere(sql, ids)
        if len(ids) == _ERASED_A_STEP:
            yield


def backfill(sql: sqlite3.Connection) -> bool:
    """Record the provenance of some more of 0.1.0's messages, and return whether any are left."""
    if (span := sql.execute("SELECT done, last FROM memory_backfill").fetchone()) is None:
        return False
    done, last = span
    until = min(done + _MESSAGES_A_JOB, last)
    rows = sql.execute(
        "SELECT * FROM messages WHERE id > ? AND id <= ?"
        " AND (instr(data, 'Memories (') OR instr(data, '\"tool\":\"memory__')) ORDER BY id",
        (done, until),
    ).fetchall()
    by_day: dict[str, list[tuple[str, str]]] = {}
    for row in rows:
        data = json.loads(row["data"])
        if row["role"] == "user":
            _read_notes(sql, row, data["notes"], by_day)
        elif row["role"] == "tool" and not data["error"]:
            _read_result(sql, row, data)
    if until < last:
        sql.execute("UPDATE memory_backfill SET done = ?", (until,))
        return True
    memories.drop_orphaned_versions(sql)
    # Chats that were cleared back then left their words here.
    blank_receipts(sql, "chat_id NOT IN (SELECT id FROM chats)")
    blank_responses(
        sql,
        "(conversation_id, caller, agent) NOT IN"
        " (SELECT conversation_id, caller, agent FROM chats)",
    )
    sql.execute("DELETE FROM memory_backfill")
    return False


def _read_notes(
    sql: sqlite3.Connection, row: sqlite3.Row, notes: str, by_day: dict[str, list[tuple[str, str]]]
) -> None:
    """Find each note's memory by its day and the start of its text, which may hide a code."""
    for note in filter(None, map(NOTE.fullmatch, notes.split("\n"))):
        if note["day"] not in by_day:
            by_day[note["day"]] = _texts_of(sql, note["day"])
        parts = map(re.escape, note["text"].removesuffix("…").split(HIDDEN))
        quoted = re.compile(r"[\d -]+".join(parts) + ("" if note["text"][-1:] == "…" else "$"))
        for id_, text in by_day[note["day"]]:
            if quoted.match(text):
                record_stored(sql, id_, How.SHOWN, row["id"], checksum_of(note[0]))


def _texts_of(sql: sqlite3.Connection, day: str) -> list[tuple[str, str]]:
    try:
        start = dt_util.start_of_local_day(date.fromisoformat(day))
        span = (start - timedelta(days=1)).timestamp(), (start + timedelta(days=2)).timestamp()
    except ValueError, OverflowError:  # A line of an attached document.
        return []
    where = "passage_id IN (SELECT id FROM passages WHERE scope IN (SELECT name FROM scopes)"
    entries = [*memories.select(sql, f"{where} AND time BETWEEN ? AND ?)", *span).values()]
    entries += memories.versions_where(sql, "entry ->> 'time' BETWEEN ? AND ?", *span)
    return [(entry.id, " ".join(entry.text.split())) for entry in entries]


def _read_result(sql: sqlite3.Connection, row: sqlite3.Row, message: Json) -> None:
    turn, result = messages_of(sql, row["id"]), message["data"]
    for found in (*result.get("results", ()), *result.get("similar", ())):
        record_stored(sql, found["id"], How.SHOWN, turn[0]["id"])
    if message["tool"] not in ("memory__save", "memory__correct") or "id" not in result:
        return
    record_stored(sql, id_ := result["id"], How.TOLD, turn[0]["id"])
    calls = (c for m in turn if m["role"] == "assistant" for c in json.loads(m["data"])["calls"])
    arguments: Json = next((c["arguments"] for c in calls if c["id"] == message["call_id"]), {})
    if arguments.get("id", id_) != id_:
        query = "UPDATE forgotten SET successor = ? WHERE id = ? AND successor ISNULL"
        sql.execute(query, (id_, str(arguments["id"])))
    # A fact that has been replaced since is known only from this call.
    query = "SELECT scope FROM forgotten WHERE id = ? AND digest = ''"
    if (gone := sql.execute(query, (id_,)).fetchone()) and arguments.get("text"):
        fact = fact_of(str(arguments["text"]), gone[0], "", row["time"], Origin(), id_)
        memories.keep_version(sql, fact, row["time"])
