"""Facts, archived messages and summaries. Each function runs in its caller's transaction."""

import json
import secrets
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from ...agent.encoding import encode
from ...search.passages import Passage, add_passages
from ...store.database import Database
from ...store.scanning import Words, scan

HOUSEHOLD = "memory:household"
PERSONAL = "memory:user:"
ASSISTANT = "Assistant"
"""The speaker of an archived reply."""

_SELECT = """
    SELECT kind, scope, label, time, text, m.id, chat, chat_id, first_turn, last_turn, digest,
        subject, came_by, outside, passage_id
    FROM memories m CROSS JOIN passages p ON p.id = passage_id WHERE
"""

_FILTERED = """
    SELECT passage_id, text, label, (SELECT caller FROM chats WHERE chats.id = chat_id)
    FROM memories CROSS JOIN passages p ON p.id = passage_id
    WHERE passage_id >= :low AND passage_id < :high AND (:kind ISNULL OR kind = :kind)
    AND (:scopes ISNULL OR scope IN (SELECT value FROM json_each(:scopes)))
    AND (text LIKE :pattern OR label LIKE :pattern) ORDER BY passage_id DESC
"""


class Kind(StrEnum):
    """The kinds of memory."""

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


def new_id() -> str:
    """Return an id for a memory. It is short, as models copy it."""
    return secrets.token_hex(6)


@dataclass(frozen=True, slots=True)
class MemoryItem:
    """One memory: a fact, an archived message or a chat's summary."""

    kind: Kind
    scope: str
    speaker: str
    time: float
    text: str
    id: str = field(default_factory=new_id)
    origin: Origin = Origin()
    digest: str = ""
    """A hash of a fact's words, which finds repeats, even of a forgotten fact."""
    subject: str = ""
    """A hash of what a fact gives the value or place of, if that can be told."""
    source: Source = Source.TOLD
    outside: bool = False
    """It was made from untrusted text, such as a document or a web page."""
    withheld: bool = False
    """In an export or an import: it resembles a forgotten fact, and is not recalled."""


class Tombstone(NamedTuple):
    """What is kept of a memory that is gone."""

    id: str
    scope: str
    digest: str
    successor: str | None = None
    """The fact that a correction put in its place."""


def select(sql: sqlite3.Connection, where: str, *values: object) -> dict[int, MemoryItem]:
    """Return the memories that meet a condition, by the id of their passage."""
    return {row["passage_id"]: _entry(row) for row in sql.execute(f"{_SELECT} {where}", values)}


def find(sql: sqlite3.Connection, id_: str) -> MemoryItem | None:
    """Return the memory with this id."""
    return next(iter(select(sql, "m.id = ?", id_).values()), None)


def of_passages(sql: sqlite3.Connection, ids: Sequence[int]) -> dict[int, MemoryItem]:
    """Return the memories behind a search's hits."""
    return select(sql, "passage_id IN (SELECT value FROM json_each(?))", json.dumps(ids))


def facts_on(sql: sqlite3.Connection, scopes: Collection[str]) -> list[MemoryItem]:
    """Return all the facts of these scopes."""
    where = "kind = 'fact' AND scope IN (SELECT value FROM json_each(?))"
    where += " ORDER BY +passage_id"  # The plus keeps the index of facts in use.
    return list(select(sql, where, json.dumps(list(scopes))).values())


def page(sql: sqlite3.Connection, after: int, limit: int) -> dict[int, MemoryItem]:
    """Return memories in the order in which they were stored."""
    return select(sql, "passage_id > ? ORDER BY passage_id LIMIT ?", after, limit)


def scopes_in_use(sql: sqlite3.Connection) -> set[str]:
    """Return the scopes that hold a memory."""
    query = "SELECT name FROM scopes WHERE name GLOB 'memory:*'"
    return {scope for (scope,) in sql.execute(query)}


def scopes_holding(sql: sqlite3.Connection, ids: Sequence[str]) -> set[str]:
    """Return the scopes that have, or once had, a memory with one of these ids."""
    rows = sql.execute(
        "SELECT scope FROM memories m CROSS JOIN passages p ON p.id = passage_id"
        " WHERE m.id IN (SELECT value FROM json_each(?1))"
        " UNION SELECT scope FROM forgotten WHERE id IN (SELECT value FROM json_each(?1))",
        (json.dumps(ids),),
    )
    return {scope for (scope,) in rows}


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


def add(sql: sqlite3.Connection, entry: MemoryItem) -> None:
    """Store a memory. A message goes after the others of its chat."""
    origin, source, position = entry.origin, "", 0
    if entry.kind is not Kind.FACT and origin.chat:
        source = origin.chat if entry.kind is Kind.MESSAGE else f"{origin.chat}#summaries"
        query = "SELECT ifnull(max(position) + 1, 0) FROM passages WHERE scope = ? AND source = ?"
        (position,) = sql.execute(query, (entry.scope, source)).fetchone()
    passage = Passage(entry.scope, source, position, entry.speaker, entry.time, entry.text)
    (passage_id,) = add_passages(sql, [passage])
    place = (origin.chat, origin.chat_id, origin.first_turn, origin.last_turn)
    about = (entry.digest, entry.subject, entry.source.value, entry.outside)
    sql.execute(
        "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (passage_id, entry.id, entry.kind.value, *place, *about),
    )
    if entry.withheld:
        sql.execute("INSERT INTO lookalikes VALUES (NULL, ?, ?, NULL)", (entry.scope, entry.id))


def remove(
    sql: sqlite3.Connection, id_: str, scope: str, digest: str = "", successor: str | None = None
) -> None:
    """Delete a memory, and bar its id from imports. A `digest` also bars its words."""
    sql.execute("DELETE FROM memories WHERE id = ?", (id_,))
    sql.execute(
        "INSERT INTO forgotten VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE"
        " SET scope = excluded.scope, digest = max(digest, excluded.digest),"
        " successor = ifnull(excluded.successor, successor)",
        (id_, scope, digest, successor),
    )


def tombstones(sql: sqlite3.Connection) -> list[Tombstone]:
    """Return what was forgotten or corrected."""
    return [Tombstone(*row) for row in sql.execute("SELECT * FROM forgotten")]


def is_forgotten(sql: sqlite3.Connection, entry: MemoryItem, despite: Collection[str] = ()) -> bool:
    """Return whether this memory was forgotten, or its words under an id not in `despite`."""
    query = "SELECT id FROM forgotten WHERE id = ? OR (digest = nullif(?, '') AND scope IN (?, ?))"
    values = (entry.id, entry.digest, entry.scope, HOUSEHOLD)
    return any(id_ == entry.id or id_ not in despite for (id_,) in sql.execute(query, values))


def save_fact(sql: sqlite3.Connection, fact: MemoryItem) -> MemoryItem:
    """Add a fact beside all others, and return it. One that is known takes the later date."""
    known = select(sql, "kind = 'fact' AND digest = ? AND scope = ?", fact.digest, fact.scope)
    same = next((old for old in known.values() if _bare(old.text) == _bare(fact.text)), None)
    if same is None:
        add(sql, fact)
        return fact
    if fact.time <= same.time:
        return same
    if fact.source is not Source.TOLD and _is_withheld(sql, same.id):
        return same  # Adding it anew would let it be recalled, which only its owner may ask for.
    sql.execute("DELETE FROM memories WHERE id = ?", (same.id,))
    add(sql, same := replace(same, time=fact.time))
    return same


def supersede(sql: sqlite3.Connection, old: MemoryItem, successor: str, time: float) -> None:
    """Take a fact out of recall, and keep it as an earlier version of another."""
    remove(sql, old.id, old.scope, successor=successor)
    keep_version(sql, old, time)


def keep_version(sql: sqlite3.Connection, old: MemoryItem, time: float) -> None:
    """Keep the words of a replaced fact, to bring it back or to know its copies."""
    values = (old.id, old.scope, old.digest, time, encode(old))
    sql.execute("INSERT OR IGNORE INTO fact_versions VALUES (?, ?, ?, ?, ?)", values)


def versions_where(sql: sqlite3.Connection, where: str, *values: object) -> list[MemoryItem]:
    """Return the replaced facts that meet a condition."""
    found = []
    for (stored,) in sql.execute(f"SELECT entry FROM fact_versions WHERE {where}", values):  # noqa: S608
        data = json.loads(stored)
        data.update(kind=Kind.FACT, origin=Origin(**data["origin"]), source=Source(data["source"]))
        found.append(MemoryItem(**data))
    return found


def earlier_versions(sql: sqlite3.Connection, id_: str) -> dict[str, MemoryItem | None]:
    """Return all that a fact has replaced, by id. The words of some may not be known."""
    ids = sql.execute(
        "WITH RECURSIVE line (id) AS (SELECT ?1 UNION"
        " SELECT forgotten.id FROM forgotten JOIN line ON successor = line.id)"
        " SELECT id FROM line WHERE id != ?1",
        (id_,),
    ).fetchall()
    return {old: next(iter(versions_where(sql, "id = ?", old)), None) for (old,) in ids}


def drop_orphaned_versions(sql: sqlite3.Connection) -> None:
    """Delete the earlier versions that lead to no standing fact, as nobody could forget them."""
    sql.execute(
        "DELETE FROM fact_versions WHERE id NOT IN (WITH RECURSIVE line (id) AS ("
        " SELECT id FROM memories WHERE kind = 'fact' UNION"
        " SELECT forgotten.id FROM forgotten JOIN line ON successor = line.id) SELECT id FROM line)"
    )


def restore(sql: sqlite3.Connection, old_id: str, successor: str) -> MemoryItem | None:
    """Bring back a fact that this one replaced, if it is still kept."""
    where = "id = (SELECT id FROM forgotten WHERE id = ? AND successor = ?)"
    for old in versions_where(sql, where, old_id, successor):
        sql.execute("DELETE FROM fact_versions WHERE id = ?", (old_id,))
        sql.execute("DELETE FROM forgotten WHERE id = ?", (old_id,))
        add(sql, old)
        return old
    return None


def import_entries(
    sql: sqlite3.Connection, entries: Sequence[MemoryItem], buried: Collection[str]
) -> int:
    """Store what is new or has changed, and return how many those were.

    `buried` are the ids that the same export lists as forgotten. A fact that it still has in the
    words of one of them was remembered anew.
    """
    count = 0
    for entry in entries:
        known = find(sql, entry.id)
        if known and (known.text, known.scope) == (entry.text, entry.scope):
            continue
        if is_forgotten(sql, entry, buried):
            continue
        if known:
            sql.execute("DELETE FROM memories WHERE id = ?", (entry.id,))
        if known and known.kind is Kind.FACT and known.scope == entry.scope:
            supersede(sql, replace(known, id=new_id()), entry.id, entry.time)
            add(sql, entry)
            count += 1
        elif entry.kind is Kind.FACT:
            count += save_fact(sql, entry) is entry
        else:
            add(sql, entry)
            count += 1
    return count


def _bare(text: str) -> str:
    """Normalise a fact, but keep the case after its first letter: it may hold a password."""
    return " ".join((text[:1].lower() + text[1:]).split()).rstrip(".。")


def _is_withheld(sql: sqlite3.Connection, id_: str) -> bool:
    return bool(sql.execute("SELECT 1 FROM lookalikes WHERE memory_id = ?", (id_,)).fetchone())


def _entry(row: sqlite3.Row) -> MemoryItem:
    kind, scope, speaker, time, text, id_, *origin, digest, subject, came_by, outside, _ = row
    return MemoryItem(
        Kind(kind),
        scope,
        speaker,
        time,
        text,
        id_,
        Origin(*origin),
        digest,
        subject,
        Source(came_by),
        bool(outside),
    )


@dataclass(frozen=True, slots=True)
class Filters:
    """Which memories to list. None allows any."""

    scopes: Collection[str] | None
    kind: str | None = None
    query: str = ""


@dataclass(frozen=True, slots=True)
class Listed:
    """A memory as the Memory page lists it."""

    entry: MemoryItem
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
