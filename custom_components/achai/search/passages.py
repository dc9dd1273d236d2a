"""Searchable texts. Deleting a row of `passages`, by any SQL, takes it out of every index."""

import json
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass

from .terms import date_terms, in_scope, search_terms, terms_version

_PASSAGES_A_JOB = 100
_ADD_WORDS = "INSERT INTO passage_words (rowid, text, about) VALUES (?, ?, ?)"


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
    _index(sql, added)
    return [*added]


def update_terms(sql: sqlite3.Connection) -> bool:
    """Index some passages again if their terms are of another version. Return whether more wait.

    The others keep their old terms meanwhile, and all keep their vectors.
    """
    version, done = sql.execute("SELECT terms_version, reindexed FROM search_state").fetchone()
    if version == terms_version() and done is None:
        return False
    rows = sql.execute(
        "SELECT s.scope, s.length, p.* FROM passages p JOIN passage_sizes s USING (id)"
        " WHERE id > ? ORDER BY id LIMIT ?",
        (done if version == terms_version() else 0, _PASSAGES_A_JOB),
    ).fetchall()
    words = []
    for scope, old_length, id_, *fields in rows:
        text, about = _terms(Passage(*fields))
        growth = len(text) - old_length
        sql.execute("UPDATE scopes SET length = length + ? WHERE id = ?", (growth, scope))
        sql.execute("UPDATE passage_sizes SET length = ? WHERE id = ?", (len(text), id_))
        words.append((id_, _in_scope(scope, text), _in_scope(scope, about)))
    sql.executemany("DELETE FROM passage_words WHERE rowid = ?", [row[:1] for row in words])
    sql.executemany(_ADD_WORDS, words)
    done = words[-1][0] if len(words) == _PASSAGES_A_JOB else None
    sql.execute("UPDATE search_state SET terms_version = ?, reindexed = ?", (terms_version(), done))
    return done is not None


def rebuild_index(sql: sqlite3.Connection) -> None:
    """Index all passages of a salvaged database, and keep the vectors that survived."""
    sql.execute("DELETE FROM passage_sizes")
    sql.execute("DELETE FROM passage_queue")
    sql.execute("UPDATE scopes SET passages = 0, length = 0, version = version + 1")
    rows = sql.execute("SELECT * FROM passages")
    while batch := rows.fetchmany(500):
        _index(sql, {row[0]: Passage(*row[1:]) for row in batch})
    sql.execute(
        "DELETE FROM passage_bits WHERE id NOT IN (SELECT id FROM passage_vectors)"
        " OR (scope, id) NOT IN (SELECT scope, id FROM passage_sizes)"
    )
    sql.execute("DELETE FROM passage_vectors WHERE id NOT IN (SELECT id FROM passage_bits)")
    sql.execute("DELETE FROM passage_queue WHERE id IN (SELECT id FROM passage_vectors)")
    sql.execute("DELETE FROM scopes WHERE passages = 0")
    sql.execute("UPDATE search_state SET terms_version = ?, reindexed = NULL", (terms_version(),))


def _index(sql: sqlite3.Connection, passages: Mapping[int, Passage]) -> None:
    words = []
    for id_, passage in passages.items():
        text, about = _terms(passage)
        ((scope,),) = sql.execute(
            "INSERT INTO scopes (name, passages, length) VALUES (?1, 1, ?2) ON CONFLICT (name)"
            " DO UPDATE SET passages = passages + 1, length = length + ?2 RETURNING id",
            (passage.scope, len(text)),
        ).fetchall()
        sql.execute("INSERT INTO passage_sizes VALUES (?, ?, ?)", (id_, scope, len(text)))
        sql.execute("INSERT INTO passage_queue VALUES (?, ?)", (scope, id_))
        words.append((id_, _in_scope(scope, text), _in_scope(scope, about)))
    # Together, since other statements in between make FTS5 write a segment for each.
    sql.executemany(_ADD_WORDS, words)


def _terms(passage: Passage) -> tuple[list[str], list[str]]:
    """Return the terms of its text, and those of its label and date."""
    return search_terms(passage.text), [*search_terms(passage.label), *date_terms(passage.time)]


def _in_scope(scope: int, terms: Sequence[str]) -> str:
    return " ".join(in_scope(scope, term) for term in terms)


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


def ids_in_sources(
    sql: sqlite3.Connection, scopes: Sequence[Scope], sources: Collection[str], most: int = -1
) -> list[int]:
    """Return the passages of some chats or documents. Facts have the source ""."""
    (found,) = sql.execute(
        "SELECT json_group_array(id) FROM (SELECT id FROM passages"
        " WHERE scope IN (SELECT value FROM json_each(?))"
        " AND source IN (SELECT value FROM json_each(?)) LIMIT ?)",
        (json.dumps([scope.name for scope in scopes]), json.dumps(list(sources)), most),
    ).fetchone()
    ids: list[int] = json.loads(found)
    return ids


def flush_log_if_erased(sql: sqlite3.Connection) -> None:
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
