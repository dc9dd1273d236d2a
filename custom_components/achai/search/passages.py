"""Searchable texts. Deleting a row of `passages`, by any SQL, takes it out of every index."""

import json
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass

from .terms import date_terms, in_scope, search_terms


@dataclass(frozen=True, slots=True)
class Passage:
    """A fact, a turn of a chat, or a chunk of a document."""

    scope: str
    """What a search is limited to: one person's memory, the household's, or a knowledge base."""
    source: str
    """Its chat or document. Empty for a text that has no neighbours."""
    position: int
    """Its place in the source, from which its neighbours follow."""
    label: str
    """Searched with it: the speaker, or the title and heading."""
    time: float | None
    text: str


@dataclass(frozen=True, slots=True)
class Scope:
    """A row of `scopes`. There is one for as long as it has a passage."""

    id: int
    name: str
    passages: int
    length: int
    centre: bytes | None
    centred_on: int
    version: int


type Place = tuple[str, str, int]
"""A scope, a source and a position."""


def add_passages(sql: sqlite3.Connection, passages: Sequence[Passage]) -> list[int]:
    """Index texts in the caller's transaction, and return their ids.

    To change a passage's scope, label, time or text, delete it and add it again.
    """
    query = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)"
    added = {sql.execute(query, astuple(passage)).lastrowid or 0: passage for passage in passages}
    index_passages(sql, added)
    return [*added]


def index_passages(sql: sqlite3.Connection, passages: Mapping[int, Passage]) -> None:
    """Put rows of `passages` into every index."""
    rows = []
    for id_, passage in passages.items():
        text = search_terms(passage.text)
        about = [*search_terms(passage.label), *date_terms(passage.time)]
        ((scope,),) = sql.execute(
            "INSERT INTO scopes (name, passages, length) VALUES (?1, 1, ?2) ON CONFLICT (name)"
            " DO UPDATE SET passages = passages + 1, length = length + ?2 RETURNING id",
            (passage.scope, len(text)),
        ).fetchall()
        sql.execute("INSERT INTO passage_sizes VALUES (?, ?, ?)", (id_, scope, len(text)))
        sql.execute("INSERT INTO passage_queue VALUES (?, ?)", (scope, id_))
        rows.append((id_, *(" ".join(in_scope(scope, t) for t in part) for part in (text, about))))
    # Together, since other statements in between make FTS5 write a segment for each.
    sql.executemany("INSERT INTO passage_words (rowid, text, about) VALUES (?, ?, ?)", rows)


def find_scopes(sql: sqlite3.Connection, names: Collection[str]) -> list[Scope]:
    """Return those of the scopes that hold anything."""
    query = "SELECT * FROM scopes WHERE name IN (SELECT value FROM json_each(?)) ORDER BY id"
    return [Scope(*row) for row in sql.execute(query, (json.dumps(list(names)),))]


def read_passages(sql: sqlite3.Connection, ids: Collection[int]) -> dict[int, Passage]:
    """Return those that still exist."""
    query = "SELECT * FROM passages WHERE id IN (SELECT value FROM json_each(?))"
    return {row[0]: Passage(*row[1:]) for row in sql.execute(query, (json.dumps(list(ids)),))}


def places_around(sql: sqlite3.Connection, ids: Collection[int], reach: int) -> dict[int, Place]:
    """Return where these passages are, and their neighbours up to `reach` positions away."""
    rows = sql.execute(
        "WITH seed AS MATERIALIZED (SELECT id, scope, source, position FROM passages"
        "  WHERE id IN (SELECT value FROM json_each(?1)))"
        " SELECT * FROM seed UNION SELECT p.id, p.scope, p.source, p.position"
        " FROM seed CROSS JOIN passages p ON p.scope = seed.scope AND p.source = seed.source"
        " AND p.position BETWEEN seed.position - ?2 AND seed.position + ?2 WHERE seed.source != ''",
        (json.dumps(list(ids)), reach),
    )
    return {id_: (scope, source, position) for id_, scope, source, position in rows}


def lengths_of(sql: sqlite3.Connection, ids: Collection[int]) -> dict[int, int]:
    """Return how many terms each passage has."""
    query = "SELECT id, length FROM passage_sizes WHERE id IN (SELECT value FROM json_each(?))"
    return {row[0]: row[1] for row in sql.execute(query, (json.dumps(list(ids)),))}


def erase_log(sql: sqlite3.Connection) -> None:
    """Empty the write-ahead log if it holds deleted passages. It must be a job of its own."""
    if not sql.execute("SELECT erased FROM search_state").fetchone()[0]:
        return
    # Another program's reader must not hold up every turn. The next change tries again.
    (patience,) = sql.execute("PRAGMA busy_timeout").fetchone()
    sql.execute("PRAGMA busy_timeout = 0")
    try:
        busy = sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        sql.execute(f"PRAGMA busy_timeout = {patience}")
    if not busy:
        sql.execute("UPDATE search_state SET erased = 0")
