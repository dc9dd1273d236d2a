"""BM25 over a passage and its neighbours, fused with the cosine of its vector."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .passages import Place, Scope
from .postings import Postings

NEIGHBOURS = {-2: 0.2, -1: 0.5, 1: 0.25, 2: 0.1}
"""What a word counts for, by how far away it is. An answer follows its question."""
REACH = max(NEIGHBOURS)
_K1 = 1.0
_B = 0.3
_ABOUT = 2.0
"""What a word of the label or date counts for."""
_SOURCE_SHARE = 0.5
_COSINE = 1.5
"""What puts a cosine on the scale of the keyword score."""
_NEIGHBOURS_COSINE = {-1: 0.25, 1: 0.2}
_BREVITY, _FULL_TERMS = 0.1, 40
"""A turn such as "Thanks!" is like its neighbours but tells nothing, so short ones lose a bit."""
_TELLING = 20.0
"""The BM25 of a match by several rare words, beside which vectors count for half."""


class Likeness(NamedTuple):
    """Two cosines between a passage and the query."""

    ranked: float
    """Around the scope's own centre, which tells its passages apart best."""
    closeness: float
    """Around the mean of everyday texts, and scaled so that 1 is a close paraphrase."""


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

    def doubt(self) -> float:
        """Return 1 if no passage has the query's words, and near 0 if one has many rare ones."""
        return 1 / (1 + (self._total * max(self._alone.values(), default=0) / _TELLING) ** 2)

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


def fuse(
    places: Mapping[int, Place],
    keywords: Mapping[int, float],
    likeness: Mapping[int, Likeness],
    lengths: Mapping[int, int],
    weights: tuple[float, float],
) -> list[tuple[int, float]]:
    """Return the passages that match at all with their scores, best first, then newest first."""
    own: dict[int, float] = {}
    best: dict[object, float] = {}
    cosines = {place: likeness[id_].ranked for id_, place in places.items() if id_ in likeness}
    for id_, (scope, source, position) in places.items():
        if id_ not in likeness and not keywords[id_]:
            continue
        cosine = likeness[id_].ranked if id_ in likeness else 0
        own[id_] = weights[0] * keywords[id_] + weights[1] * _COSINE * cosine
        if source:
            near = _NEIGHBOURS_COSINE.items()
            around = sum(w * cosines.get((scope, source, position + n), 0) for n, w in near)
            fullness = min(1, (1 + lengths.get(id_, 0)) / _FULL_TERMS)
            own[id_] += weights[1] * (_COSINE * around + _BREVITY * math.log(fullness))
            best[scope, source] = max(best.get((scope, source), -math.inf), own[id_])
    # A passage with no source is its own best, or facts would lose to every chat.
    scores = {
        id_: (score + _SOURCE_SHARE * best.get(places[id_][:2], score)) / (1 + _SOURCE_SHARE)
        for id_, score in own.items()
    }
    return sorted(scores.items(), key=lambda item: (-item[1], -item[0]))
