"""Reads from the FTS5 index which passages hold a query's terms."""

import json
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from ..store.database import Database
from .passages import Scope
from .terms import in_scope

_SECONDS_A_JOB = 0.01
_MOST_POSTINGS = 20_000
"""For one query. The commonest terms, which say least, are left out beyond it."""


@dataclass(slots=True)
class Postings:
    """Where one stem occurs."""

    terms: list[str]
    """The query's terms that have this stem."""
    passages: int = 0
    """How many on the scopes hold it."""
    rows: list[tuple[int, int, int, int]] = field(default_factory=list)
    """A passage's id, the count in its text, the count in its label and date, and its length."""


async def read_postings(
    database: Database,
    terms: Sequence[str],
    scopes: Sequence[Scope],
    sources: Collection[str] | None,
) -> list[Postings]:
    """Return the postings of each stem. Terms are bound as values, never parsed as a query."""
    stems: dict[str, Postings] = {}
    steps: Iterator[None] | None = None

    def go_on(sql: sqlite3.Connection) -> bool:
        nonlocal steps
        steps = steps or _read(sql, stems, terms, scopes, sources)
        until = time.monotonic() + _SECONDS_A_JOB
        return any(time.monotonic() > until for _ in steps)

    while await database.run(go_on):
        pass
    return list(stems.values())


def _read(
    sql: sqlite3.Connection,
    stems: dict[str, Postings],
    terms: Sequence[str],
    scopes: Sequence[Scope],
    sources: Collection[str] | None,
) -> Iterator[None]:
    """Fill `stems`, pausing wherever another job may come in between."""
    stems |= _stems(terms)
    for stem, postings in stems.items():
        for scope in scopes:
            query = "SELECT doc FROM passage_terms WHERE term = ?"
            if row := sql.execute(query, (in_scope(scope.id, stem),)).fetchone():
                postings.passages += row[0]
        yield
    left, wanted = _MOST_POSTINGS, json.dumps(None if sources is None else list(sources))
    for stem, postings in sorted(stems.items(), key=lambda item: item[1].passages):
        if not postings.passages:
            continue
        if left <= 0:
            break
        for scope in scopes:
            rows = sql.execute(
                "SELECT doc, in_text, in_about, length FROM (SELECT doc,"
                "  sum(col = 'text') AS in_text, sum(col = 'about') AS in_about"
                "  FROM passage_postings WHERE term = ?1 GROUP BY doc)"
                " CROSS JOIN passage_sizes ON id = doc AND scope = ?2 WHERE ?3 = 'null'"
                " OR (SELECT source FROM passages WHERE id = doc)"
                "  IN (SELECT value FROM json_each(?3)) ORDER BY doc DESC LIMIT ?4",
                (in_scope(scope.id, stem), scope.id, wanted, _MOST_POSTINGS),
            )
            postings.rows += map(tuple, rows)
        # Other sources' postings cost little, and must not use up the share of those asked for.
        left -= len(postings.rows) + (postings.passages - len(postings.rows)) // 10
        yield


def _stems(terms: Sequence[str]) -> dict[str, Postings]:
    """Ask FTS5 for its own stems, in memory, so that a query leaves nothing on the disk."""
    stems: dict[str, Postings] = {}
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.executescript(
            "CREATE VIRTUAL TABLE query USING fts5("
            " term, tokenize = \"porter unicode61 remove_diacritics 2 tokenchars '.'\");"
            "CREATE VIRTUAL TABLE stems USING fts5vocab(query, instance)"
        )
        rows = ((number, in_scope(0, term)) for number, term in enumerate(terms))
        scratch.executemany("INSERT INTO query (rowid, term) VALUES (?, ?)", rows)
        for number, stem in scratch.execute("SELECT doc, term FROM stems WHERE offset = 0"):
            stems.setdefault(stem.partition(".")[2], Postings([])).terms.append(terms[number])
    return stems
