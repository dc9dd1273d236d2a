"""Facts, archived messages and summaries. Each function runs in its caller's transaction."""

import json
import secrets
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from .passages import Passage, add_passages

HOUSEHOLD = "memory:household"
PERSONAL = "memory:user:"

_SELECT = """
    SELECT kind, shelf, label, time, text, m.id, chat, chat_id, first_turn, last_turn, digest,
        subject, came_by, passage_id
    FROM memories m CROSS JOIN passages p ON p.id = passage_id WHERE
"""


class Kind(StrEnum):
    """What a memory is."""

    FACT = "fact"
    MESSAGE = "message"
    SUMMARY = "summary"


class Source(StrEnum):
    """How a memory came to be."""

    TOLD = "told"
    """Somebody asked for it to be kept, or a model saved it during a turn."""
    EXTRACTED = "extracted"
    """It was taken from a chat afterwards."""
    IMPORTED = "imported"


@dataclass(frozen=True, slots=True)
class Origin:
    """The turns that a memory came from."""

    chat: str = ""
    chat_id: int | None = None
    first_turn: int | None = None
    last_turn: int | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """One memory."""

    kind: Kind
    shelf: str
    speaker: str
    time: float
    text: str
    id: str = field(default_factory=lambda: secrets.token_hex(6))  # Short, as models copy it.
    origin: Origin = Origin()
    digest: str = ""
    subject: str = ""
    source: Source = Source.TOLD


class Tombstone(NamedTuple):
    """What is kept of a memory that is gone."""

    id: str
    shelf: str
    digest: str


def select(sql: sqlite3.Connection, where: str, *values: object) -> dict[int, Entry]:
    """Return the memories that meet a condition, by the id of their passage."""
    return {row["passage_id"]: _entry(row) for row in sql.execute(f"{_SELECT} {where}", values)}


def find(sql: sqlite3.Connection, id_: str) -> Entry | None:
    """Return the memory with this id."""
    return next(iter(select(sql, "m.id = ?", id_).values()), None)


def of_passages(sql: sqlite3.Connection, ids: Sequence[int]) -> dict[int, Entry]:
    """Return the memories behind a search's hits."""
    return select(sql, "passage_id IN (SELECT value FROM json_each(?))", json.dumps(ids))


def facts_on(sql: sqlite3.Connection, shelves: Collection[str]) -> list[Entry]:
    """Return all the facts of these shelves."""
    where = "kind = 'fact' AND shelf IN (SELECT value FROM json_each(?))"
    where += " ORDER BY +passage_id"  # The plus keeps the index of facts in use.
    return list(select(sql, where, json.dumps(list(shelves))).values())


def page(sql: sqlite3.Connection, after: int, limit: int) -> dict[int, Entry]:
    """Return memories in the order in which they were stored."""
    return select(sql, "passage_id > ? ORDER BY passage_id LIMIT ?", after, limit)


def shelves_in_use(sql: sqlite3.Connection) -> set[str]:
    """Return the shelves that hold a memory."""
    query = "SELECT DISTINCT shelf FROM passages WHERE shelf GLOB 'memory:*'"
    return {shelf for (shelf,) in sql.execute(query)}


def chat_name(chat_id: int, created: float) -> str:
    """Name a chat so that one from another home's export is not taken for it."""
    return f"chat-{int(created)}-{chat_id}"


def running_turn(sql: sqlite3.Connection, chat_id: int, unstored: int) -> Origin:
    """Return the turn in progress, which will be stored after `unstored` others."""
    query = "SELECT created, turns FROM chats WHERE id = ?"
    if (chat := sql.execute(query, (chat_id,)).fetchone()) is None:
        return Origin()
    turn = chat["turns"] + unstored
    return Origin(chat_name(chat_id, chat["created"]), chat_id, turn, turn)


def add(sql: sqlite3.Connection, entry: Entry) -> None:
    """Store a memory. A message goes after the others of its chat."""
    origin, source, position = entry.origin, "", 0
    if entry.kind is not Kind.FACT and origin.chat:
        source = origin.chat if entry.kind is Kind.MESSAGE else f"{origin.chat}#summaries"
        query = "SELECT ifnull(max(position) + 1, 0) FROM passages WHERE shelf = ? AND source = ?"
        (position,) = sql.execute(query, (entry.shelf, source)).fetchone()
    passage = Passage(entry.shelf, source, position, entry.speaker, entry.time, entry.text)
    (passage_id,) = add_passages(sql, [passage])
    place = (origin.chat, origin.chat_id, origin.first_turn, origin.last_turn)
    came_by = entry.source.value
    sql.execute(
        "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (passage_id, entry.id, entry.kind.value, *place, entry.digest, entry.subject, came_by),
    )


def remove(sql: sqlite3.Connection, id_: str, shelf: str, digest: str = "") -> None:
    """Delete a memory so that no import brings it back, nor with `digest` any extraction."""
    sql.execute("DELETE FROM memories WHERE id = ?", (id_,))
    sql.execute(
        "INSERT INTO forgotten VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET digest = max(digest, excluded.digest)",
        (id_, shelf, digest),
    )


def tombstones(sql: sqlite3.Connection) -> list[Tombstone]:
    """Return what was forgotten or superseded."""
    return [Tombstone(*row) for row in sql.execute("SELECT * FROM forgotten")]


def is_forgotten(sql: sqlite3.Connection, entry: Entry, despite: Collection[str] = ()) -> bool:
    """Return whether this memory was forgotten, or its words under an id not in `despite`."""
    query = "SELECT id FROM forgotten WHERE id = ? OR (digest = nullif(?, '') AND shelf IN (?, ?))"
    values = (entry.id, entry.digest, entry.shelf, HOUSEHOLD)
    return any(id_ == entry.id or id_ not in despite for (id_,) in sql.execute(query, values))


def save_fact(
    sql: sqlite3.Connection, fact: Entry, replaces: str | None = None, *, is_newest: bool = False
) -> tuple[Entry, list[Entry]]:
    """Return the fact that now stands, and the older ones of its shelf that it superseded."""
    where = "kind = 'fact' AND (digest = ? OR subject = nullif(?, '') OR m.id = ?) AND shelf = ?"
    rivals = list(select(sql, where, fact.digest, fact.subject, replaces, fact.shelf).values())
    if not is_newest and (newer := [rival for rival in rivals if rival.time > fact.time]):
        return newer[0], []
    same = next((rival for rival in rivals if rival.text == fact.text), None)
    outdated = [rival for rival in rivals if rival is not same]
    for old in outdated:
        remove(sql, old.id, old.shelf)
        if old.digest != fact.digest and old.origin != fact.origin:  # Its turn tells the old value.
            sql.execute(
                "DELETE FROM memories WHERE kind = 'message' AND chat = ? AND first_turn = ?",
                (old.origin.chat, old.origin.first_turn),
            )
    if same is None:
        add(sql, fact)
    return same or fact, outdated


def import_entries(
    sql: sqlite3.Connection, entries: Sequence[Entry], buried: Collection[str]
) -> int:
    """Store what is new or has changed, and return how many those were.

    `buried` are the ids that the same export lists as forgotten. A fact that it still has in the
    words of one of them was remembered anew.
    """
    count = 0
    for entry in entries:
        known = find(sql, entry.id)
        if known and (known.text, known.shelf) == (entry.text, entry.shelf):
            continue
        if is_forgotten(sql, entry, buried):
            continue
        if known:
            sql.execute("DELETE FROM memories WHERE id = ?", (entry.id,))
        if entry.kind is Kind.FACT:
            count += save_fact(sql, entry)[0] is entry
        else:
            add(sql, entry)
            count += 1
    return count


def _entry(row: sqlite3.Row) -> Entry:
    kind, shelf, speaker, time, text, id_, *origin, digest, subject, came_by, _ = row
    return Entry(
        Kind(kind),
        shelf,
        speaker,
        time,
        text,
        id_,
        Origin(*origin),
        digest,
        subject,
        Source(came_by),
    )
