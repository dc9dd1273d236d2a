"""Erasing a memory, with the copies that chats, receipts and responses hold of it."""

import json
import re
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass

from ..agent.encoding import encode
from .memories import HOUSEHOLD, PERSONAL, Entry, Kind, remove, select

FORGOTTEN = "[forgotten]"

_RECALLED = re.compile(r"- \d{4}-\d\d-\d\d ")
_TURN = "SELECT * FROM messages WHERE chat_id = ? AND turn = ?"


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """How to know a memory's copies."""

    entry: Entry
    excerpt: str
    """What ends its line in a turn's notes."""
    clues: tuple[str, ...]
    """A text that repeats it holds most of these, which spares reading the others."""
    repeated_in: Callable[[str], bool]
    touched_on_in: Callable[[str], bool]
    """A looser test, for a reply by a model that had just been shown the memory."""


def forget(sql: sqlite3.Connection, fingerprint: Fingerprint) -> None:
    """Erase the memory, the turns that it came from or that repeat it, and their summaries."""
    entry, origin = fingerprint.entry, fingerprint.entry.origin
    remove(sql, entry.id, entry.shelf, entry.digest)
    if entry.kind is Kind.SUMMARY:
        erase_copies(sql, fingerprint)
        return
    where = "shelf = ? AND kind != 'fact' AND EXISTS (SELECT 1 FROM json_each(?) c"
    where += " WHERE instr(lower(p.text), c.value))"
    clued = select(sql, where, entry.shelf, json.dumps(fingerprint.clues)).values()
    for found in (entry, *(other for other in clued if fingerprint.repeated_in(other.text))):
        remove(sql, found.id, found.shelf)
        if found.kind is not Kind.SUMMARY:
            _unarchive(sql, "chat", found.origin.chat, found.origin.first_turn)
    if origin.chat_id is not None and origin.first_turn is not None:
        _blank(sql, origin.chat_id, origin.first_turn, whole=True)
    erase_copies(sql, fingerprint)


def erase_copies(
    sql: sqlite3.Connection, fingerprint: Fingerprint, only_chat: int | None = None
) -> None:
    """Erase what transcripts hold of a memory.

    What a user said is erased only in chats of the memory's own shelf, or in a turn that saved or
    forgot it, so that nobody can reach into another person's chats through a household fact.
    """
    entry = fingerprint.entry
    by_id = f'"id":{encode(entry.id)}'
    rows = sql.execute(
        "SELECT m.*, caller FROM messages m JOIN chats ON chats.id = chat_id"
        " WHERE chat_id BETWEEN ifnull(:chat, 0) AND ifnull(:chat, 1 << 62)"
        " AND (:caller IS NULL OR caller = :caller)"
        " AND (instr(data, :note) OR instr(data, :id)"
        "  OR :enough <= (SELECT count(*) FROM json_each(:clues) c"
        "   WHERE instr(lower(m.text || data), c.value)))",
        {
            "chat": only_chat,
            "caller": None if entry.shelf == HOUSEHOLD else entry.shelf.removeprefix("memory:"),
            "note": encode(fingerprint.excerpt)[1:-1],
            "id": by_id,
            "enough": len(fingerprint.clues) // 2 + 1,
            "clues": json.dumps(fingerprint.clues),
        },
    ).fetchall()
    shown_in: dict[int, int] = {}
    for row in rows:
        chat_id, turn = row["chat_id"], row["turn"]
        if fingerprint.repeated_in(row["text"]) and (
            shelf_of_caller(row["caller"]) == entry.shelf or _acted_on(sql, chat_id, turn, by_id)
        ):
            _blank(sql, chat_id, turn, whole=True)
        elif row["role"] == "tool" and '"tool":"memory__' in row["data"]:
            if by_id in row["data"] or any(map(fingerprint.repeated_in, _texts_found(row))):
                shown_in.setdefault(chat_id, turn)
                _blank(sql, chat_id, turn, whole=False)
        elif row["role"] == "user" and _drop_note(sql, row["id"], fingerprint):
            shown_in.setdefault(chat_id, turn)
            replies = [m for m in sql.execute(_TURN, (chat_id, turn)) if m["role"] == "assistant"]
            if any(fingerprint.touched_on_in(m["text"] + _reasoning(m)) for m in replies):
                _blank(sql, chat_id, turn, whole=False)
    for chat_id, turn in shown_in.items():
        _blank_later_replies(sql, chat_id, turn, fingerprint)
    _drop_titles(sql, fingerprint)
    # A receipt outlives its chat, and so may be all that is left of the turn that saved a fact.
    query = "SELECT * FROM receipts WHERE tool IN ('memory__save', 'memory__correct')"
    for receipt in sql.execute(
        f"{query} AND instr(arguments, ?)", (encode(entry.text),)
    ).fetchall():
        if entry.shelf in (HOUSEHOLD, shelf_of_caller(receipt["caller"])):
            blank_records(sql, receipt["caller"], receipt["request_id"])


def flush_log(sql: sqlite3.Connection) -> None:
    """Empty the write-ahead log, which still holds the pages as they were."""
    sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").close()


def shelf_of_caller(caller: str) -> str:
    """Return where the memories of a caller's chats go."""
    return PERSONAL + caller.removeprefix("user:") if caller.startswith("user:") else HOUSEHOLD


def _blank_later_replies(
    sql: sqlite3.Connection, chat_id: int, shown: int, fingerprint: Fingerprint
) -> None:
    """Erase later answers from a memory, which stays in view once it has been shown."""
    turns = sql.execute(
        "SELECT turn, group_concat(text, ' '), group_concat(iif(role = 'assistant', text, ''), ' ')"
        " FROM messages WHERE chat_id = ?1 AND (turn > ?2 OR turn < 0) AND turn != ?2"
        " GROUP BY turn",
        (chat_id, shown),
    ).fetchall()
    for turn, exchange, reply in turns:
        if fingerprint.repeated_in(exchange) and fingerprint.touched_on_in(reply):
            _blank(sql, chat_id, turn, whole=False)


def _drop_titles(sql: sqlite3.Connection, fingerprint: Fingerprint) -> None:
    """Take back the titles that repeat a memory, in the chats of its own shelf."""
    titled = sql.execute("SELECT id, caller, title FROM chats WHERE title NOTNULL").fetchall()
    for chat_id, caller, title in titled:
        if shelf_of_caller(caller) == fingerprint.entry.shelf and fingerprint.repeated_in(title):
            sql.execute("UPDATE chats SET title = NULL WHERE id = ?", (chat_id,))


def _acted_on(sql: sqlite3.Connection, chat_id: int, turn: int, by_id: str) -> bool:
    """Return whether a turn itself saved or forgot the memory."""
    query = f"{_TURN} AND instr(data, ?) AND (instr(data, ?) OR instr(data, ?))"
    tools = ('"tool":"memory__save"', '"tool":"memory__forget"')
    return sql.execute(query, (chat_id, turn, by_id, *tools)).fetchone() is not None


def _reasoning(message: sqlite3.Row) -> str:
    data = json.loads(message["data"])
    return f" {data['thinking']} {encode([[*c['arguments'].values()] for c in data['calls']])}"


def _texts_found(message: sqlite3.Row) -> list[str]:
    return [found["text"] for found in json.loads(message["data"])["data"].get("results", ())]


def _recalls(line: str, fingerprint: Fingerprint) -> bool:
    """Return whether a line of notes is the memory, or a message or summary that repeats it."""
    is_memory = _RECALLED.match(line) is not None
    return is_memory and (
        line.endswith(f": {fingerprint.excerpt}") or fingerprint.repeated_in(line)
    )


def _drop_note(sql: sqlite3.Connection, message_id: int, fingerprint: Fingerprint) -> bool:
    query = "SELECT data ->> 'notes', chat_id FROM messages WHERE id = ?"
    notes, chat_id = sql.execute(query, (message_id,)).fetchone()
    kept = "\n".join(line for line in notes.split("\n") if not _recalls(line, fingerprint))
    if kept != notes:
        query = "UPDATE messages SET data = json_set(data, '$.notes', ?) WHERE id = ?"
        sql.execute(query, (kept, message_id))
        sql.execute("DELETE FROM checkpoints WHERE chat_id = ?", (chat_id,))
    return bool(kept != notes)


def _blank(sql: sqlite3.Connection, chat_id: int, turn: int, *, whole: bool) -> None:
    """Empty a turn but keep its shape. If not `whole`, the user's own words stay."""
    messages = sql.execute(_TURN, (chat_id, turn)).fetchall()
    for message in messages:
        text, data = message["text"] and FORGOTTEN, json.loads(message["data"])
        if message["role"] == "user":
            if not whole:
                continue
            data["notes"] = "" if text else data["notes"]
            data["attachments"] = []
        elif message["role"] == "assistant":
            calls = [call | {"arguments": {}, "opaque": {}} for call in data["calls"]]
            data |= {"calls": calls, "thinking": "", "opaque": {}}
        else:
            data["data"] = {"note": FORGOTTEN}
        query = "UPDATE messages SET text = ?, data = ? WHERE id = ?"
        sql.execute(query, (text, encode(data), message["id"]))
    if messages:
        (caller,) = sql.execute("SELECT caller FROM chats WHERE id = ?", (chat_id,)).fetchone()
        blank_records(sql, caller, messages[0]["request_id"])
    _unarchive(sql, "chat_id", chat_id, turn)
    sql.execute("DELETE FROM checkpoints WHERE chat_id = ?", (chat_id,))


def blank_records(sql: sqlite3.Connection, caller: str, request_id: str) -> None:
    """Take the words out of a request's response, and of its receipts of memory tools."""
    key = (caller, request_id)
    sql.execute(
        "UPDATE receipts SET arguments = '{}'"
        " WHERE caller = ? AND request_id = ? AND tool GLOB 'memory__*'",
        key,
    )
    query = "SELECT rowid, response FROM requests WHERE caller = ? AND id = ? AND response NOTNULL"
    for rowid, stored in sql.execute(query, key).fetchall():
        response = json.loads(stored) | {"speech": ""}
        if "data" in response:
            response["data"] = None
        for receipt in response["receipts"]:
            if receipt["tool"].startswith("memory__"):
                receipt["arguments"] = {}
        sql.execute("UPDATE requests SET response = ? WHERE rowid = ?", (encode(response), rowid))


def _unarchive(sql: sqlite3.Connection, column: str, chat: str | int, turn: int | None) -> None:
    """Take a turn and its summaries out of recall. With no turn known, that is every summary."""
    where = f"{column} = nullif(?1, '') AND kind != 'fact'"
    where += " AND ifnull(?2 BETWEEN first_turn AND last_turn, kind = 'summary')"
    for entry in select(sql, where, chat, turn).values():
        remove(sql, entry.id, entry.shelf)
