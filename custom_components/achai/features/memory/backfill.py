"""Reading provenance out of the turns that were stored before it was recorded."""

import json
import re
import sqlite3
from datetime import date, timedelta

from homeassistant.util import dt as dt_util

from ...agent.codes import HIDDEN
from ...agent.encoding import Json
from ...agent.trace import checksum_of
from ...store.wordless import blank_receipts, blank_responses
from . import store as memories
from .provenance import NOTE, How, messages_of, record_stored
from .store import Origin
from .wording import fact_of

_MESSAGES_A_JOB = 500


def step(sql: sqlite3.Connection) -> bool:
    """Read some more messages, and return whether any are left."""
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
    entries = [*memories.select(sql, "time BETWEEN ? AND ?", *span).values()]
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
