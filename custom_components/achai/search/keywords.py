"""Keyword search: reads a query's postings from the FTS5 index, and scores them with BM25."""

import heapq
import json
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from ..store.database import Database
from .passages import Place, Scope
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
    """How many passages in the searched scopes have it."""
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


NEIGHBOURS = {-2: 0.2, -1: 0.5, 1: 0.25, 2: 0.1}
"""What a word counts for, by how far away it is. An answer follows its question."""

REACH = max(NEIGHBOURS)

_K1 = 1.0

_B = 0.3

_ABOUT = 2.0
"""What a word of the label or date counts for."""

_STRONG_MATCH = 20.0
"""The BM25 of a match by several rare words, beside which vectors count for half."""


class Keywords:
    """One query's BM25, divided by the sum of its terms' idf so that queries score alike.

    FTS5's own `bm25()` knows no neighbours, and gives nothing for a word in half of a small store.
    """

    def __init__(self, stems: Sequence[Postings], scopes: Sequence[Scope]) -> None:
        count = sum(scope.passages for scope in scopes)
        usual = max(sum(scope.length for scope in scopes) / count, 1)
        idfs = [math.log(1 + (count - s.passages + 0.5) / (s.passages + 0.5)) for s in stems]
        self._total = total = sum(idfs)
        self._stems = stems
        self._weights = [idf / total for idf in idfs]
        self._text: dict[int, dict[int, float]] = defaultdict(dict)
        self._about: dict[int, dict[int, float]] = defaultdict(dict)
        self._alone: dict[int, float] = defaultdict(float)
        for number, stem in enumerate(stems):
            for id_, in_text, in_about, length in stem.rows:
                text = in_text / (1 - _B + _B * length / usual)
                if in_text:
                    self._text[id_][number] = text
                if in_about:
                    self._about[id_][number] = _ABOUT * in_about
                self._alone[id_] += self._gain(number, text + _ABOUT * in_about)

    def best(self, most: int) -> list[int]:
        """Return the passages that score highest by their own words."""
        return heapq.nlargest(most, self._alone, key=lambda id_: (self._alone[id_], id_))

    def weakness(self) -> float:
        """Return 1 if no passage has the query's words, and near 0 if one has many rare ones."""
        return 1 / (1 + (self._total * max(self._alone.values(), default=0) / _STRONG_MATCH) ** 2)

    def matched(self, id_: int) -> set[str]:
        """Return the query's terms that a passage itself has, in any form."""
        numbers = (*self._text.get(id_, ()), *self._about.get(id_, ()))
        return {term for number in numbers for term in self._stems[number].terms}

    def scores(self, places: Mapping[int, Place]) -> dict[int, float]:
        """Score passages. Neighbours' words are counted now, so none is ever stored twice."""
        at = {place: id_ for id_, place in places.items() if place[1]}
        scores = {}
        for id_, (scope, source, position) in places.items():
            counts = defaultdict(float, self._about.get(id_, {}))
            near = [(at.get((scope, source, position + n), 0), w) for n, w in NEIGHBOURS.items()]
            for other, weight in ((id_, 1.0), *near):
                for number, count in self._text.get(other, {}).items():
                    counts[number] += weight * count
            scores[id_] = sum(self._gain(number, count) for number, count in counts.items())
        return scores

    def _gain(self, number: int, count: float) -> float:
        return self._weights[number] * count * (_K1 + 1) / (count + _K1)
