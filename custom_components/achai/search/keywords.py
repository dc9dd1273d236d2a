"""Keyword search: reads a query's postings from the FTS5 index, and scores them with BM25.

A search must not slow down as a store grows. So only the rarest words are read whole. The others
count in the passages that have one of those, in facts, and in the newest that have several.
"""

import heapq
import json
import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import combinations, islice

from ..store.database import Database
from ..store.scanning import run_in_steps
from .passages import Place, Scope, ids_in_sources
from .terms import in_scope

_READ_WHOLE = 1000
"""The postings of the rarest words, for one query."""
_SKIMMED = 20_000
"""Those of the other words. Beyond it the commonest, which say least, are left out."""
_MOST_CHOSEN = 3000
"""How many facts, or passages of the documents that were asked for, common words count in."""
_NEWEST = 50
"""How many passages each combination of common words brings in."""

_POSTINGS = """
    SELECT term, json_group_array(iif(col = 'text', doc, -doc)), json_group_array(length)
    FROM passage_postings CROSS JOIN passage_sizes ON id = +doc
    WHERE term IN (SELECT value FROM json_each(?1))
        AND (?2 ISNULL OR +doc IN (SELECT value FROM json_each(?2)))
    GROUP BY term
"""


@dataclass(slots=True)
class Postings:
    """Where one stem occurs."""

    terms: list[str]
    """The query's terms that have this stem."""
    passages: int = 0
    """How many passages in the searched scopes have it."""
    counts: Counter[int] = field(default_factory=Counter)
    """By a passage's id, in its text. By minus that id, in its label and date."""
    lengths: dict[int, int] = field(default_factory=dict)
    """By the same keys."""


async def read_postings(
    database: Database,
    terms: Sequence[str],
    scopes: Sequence[Scope],
    sources: Collection[str] | None,
) -> list[Postings]:
    """Return the postings of each stem."""
    stems: dict[str, Postings] = {}

    def steps(sql: sqlite3.Connection) -> Iterator[None]:
        stems.update(_stems(terms))
        query = "SELECT doc FROM passage_terms WHERE term = ?"
        for stem, postings in stems.items():
            for scope in scopes:
                if row := sql.execute(query, (in_scope(scope.id, stem),)).fetchone():
                    postings.passages += row[0]
            yield
        rare, common = _by_rarity(stems)
        allowed = None if sources is None else ids_in_sources(sql, scopes, sources)
        _read(sql, rare, scopes, allowed)
        if common:
            yield
            among = _newest_with(sql, [*common.values()], scopes)
            among.update(abs(key) for postings in rare.values() for key in postings.counts)
            if allowed is None:  # However old a fact is, and however common its words.
                among.update(ids_in_sources(sql, scopes, [""], _MOST_CHOSEN))
            else:
                among = among.intersection(allowed).union(islice(allowed, _MOST_CHOSEN))
            yield
            _read(sql, common, scopes, among)

    await run_in_steps(database, steps)
    return list(stems.values())


def _by_rarity(stems: Mapping[str, Postings]) -> tuple[dict[str, Postings], dict[str, Postings]]:
    """Return the stems to read whole, and those to skim, each with the rarest first."""
    rare: dict[str, Postings] = {}
    common: dict[str, Postings] = {}
    total = 0
    for stem, postings in sorted(stems.items(), key=lambda item: item[1].passages):
        total += postings.passages
        if 0 < total <= _READ_WHOLE:
            rare[stem] = postings
        elif total and (total <= _SKIMMED or not (rare or common)):
            common[stem] = postings
    return rare, common


def _read(
    sql: sqlite3.Connection,
    stems: Mapping[str, Postings],
    scopes: Sequence[Scope],
    among: Collection[int] | None,
) -> None:
    """Fill in the postings. They come as JSON, as rows would cost Python several times as much."""
    wanted = {in_scope(scope.id, stem): stems[stem] for stem in stems for scope in scopes}
    values = (json.dumps([*wanted]), None if among is None else json.dumps([*among]))
    for term, found, lengths in sql.execute(_POSTINGS, values):
        wanted[term].counts.update(keys := json.loads(found))
        wanted[term].lengths.update(zip(keys, json.loads(lengths), strict=True))


def _newest_with(
    sql: sqlite3.Connection, stems: Sequence[Postings], scopes: Sequence[Scope]
) -> set[int]:
    """Return the newest passages with the rarest stem, with two or three rare ones, or with all."""
    # Terms hold only letters, digits and dots, so in quotes none is taken for FTS5's syntax.
    terms = tuple(stem.terms[0] for stem in stems)
    query = "SELECT rowid FROM passage_words(?) ORDER BY rowid DESC LIMIT ?"
    return {
        id_
        for some in {terms[:1], *combinations(terms[:3], 2), terms[:3], terms[:8]}
        for scope in scopes
        for (id_,) in sql.execute(
            query, (" ".join(f'"{in_scope(scope.id, term)}"' for term in some), _NEWEST)
        )
    }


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


NEIGHBOURS = {-2: 0.3, -1: 0.3, 1: 0.2, 2: 0.1}
"""What a word counts for, by how far away it is."""

_AFTER_QUESTION = NEIGHBOURS | {-1: 1.0}
"""An answer seldom repeats its question's words."""

REACH = max(NEIGHBOURS)

_K1, _K1_SAID = 1.0, 0.7
"""A word that is repeated tells more in a document than in what somebody said."""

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
        self._usual = usual
        self._alone: dict[int, float] = defaultdict(float)
        for weight, stem in zip(self._weights, stems, strict=True):
            gain = weight * (_K1 + 1)
            for id_ in set(map(abs, stem.counts)):
                found = self._in_text(stem, id_) + _ABOUT * stem.counts.get(-id_, 0)
                self._alone[id_] += gain * found / (found + _K1)

    def best(self, most: int) -> list[int]:
        """Return the passages that score highest by their own words."""
        return heapq.nlargest(most, self._alone, key=lambda id_: (self._alone[id_], id_))

    def weakness(self) -> float:
        """Return 1 if no passage has the query's words, and near 0 if one has many rare ones."""
        return 1 / (1 + (self._total * max(self._alone.values(), default=0) / _STRONG_MATCH) ** 2)

    def matched(self, id_: int) -> set[str]:
        """Return the query's terms that a passage itself has, in any form."""
        found = (stem for stem in self._stems if id_ in stem.counts or -id_ in stem.counts)
        return {term for stem in found for term in stem.terms}

    def scores(self, places: Mapping[int, Place], asks: Mapping[int, bool]) -> dict[int, float]:
        """Score passages. Neighbours' words are counted now, so none is ever stored twice.

        `asks` has those that somebody said, and whether each holds a question.
        """
        at = {place: id_ for id_, place in places.items() if place[1]}
        shares: dict[int, list[tuple[int, float]]] = {}  # The passages that its words count for.
        for id_ in places.keys() & self._alone.keys():
            scope, source, position = places[id_]
            reach = _AFTER_QUESTION if asks.get(id_) else NEIGHBOURS
            near = ((at.get((scope, source, position - n)), w) for n, w in reach.items())
            shares[id_] = [(id_, 1.0), *((other, w) for other, w in near if other)]
        scores = dict.fromkeys(places, 0.0)
        for weight, stem in zip(self._weights, self._stems, strict=True):
            about = (id_ for id_ in shares if -id_ in stem.counts)
            counts = defaultdict(float, {id_: _ABOUT * stem.counts[-id_] for id_ in about})
            for id_ in sorted(shares.keys() & stem.counts.keys()):
                count = self._in_text(stem, id_)
                for other, share in shares[id_]:
                    counts[other] += share * count
            for id_, count in counts.items():
                k1 = _K1_SAID if id_ in asks else _K1
                scores[id_] += weight * (k1 + 1) * count / (count + k1)
        return scores

    def _in_text(self, stem: Postings, id_: int) -> float:
        if count := stem.counts.get(id_):
            return count / (1 - _B + _B * stem.lengths[id_] / self._usual)
        return 0
