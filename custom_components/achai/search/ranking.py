"""Combines keyword and vector scores into one order."""

import heapq
import math
from collections.abc import Mapping
from typing import NamedTuple

from .passages import Place

_SOURCE_SHARE = 0.35
_COSINE = 1.5
"""What puts a cosine on the scale of the keyword score."""
_NEIGHBOURS_COSINE = {-1: 0.25, 1: 0.2}
_CUES, _WEAKEST = 0.65, 0.1


class Similarity(NamedTuple):
    """Two cosines between a passage and the query."""

    ranked: float
    """Around the scope's own centre, which tells its passages apart best."""
    closeness: float
    """Its mean with the cosine around everyday texts, scaled so that 1 is a close paraphrase."""


def fuse(
    places: Mapping[int, Place],
    keywords: Mapping[int, float],
    similarity: Mapping[int, Similarity],
    weights: tuple[float, float],
) -> dict[int, float]:
    """Score the passages that match at all, by words and by meaning."""
    own: dict[int, float] = {}
    best: dict[object, float] = {}
    cosines = {place: similarity[id_].ranked for id_, place in places.items() if id_ in similarity}
    for id_, (scope, source, position) in places.items():
        if id_ not in similarity and not keywords[id_]:
            continue
        cosine = similarity[id_].ranked if id_ in similarity else 0
        own[id_] = weights[0] * keywords[id_] + weights[1] * _COSINE * cosine
        if source:
            near = _NEIGHBOURS_COSINE.items()
            around = sum(w * cosines.get((scope, source, position + n), 0) for n, w in near)
            own[id_] += weights[1] * _COSINE * around
            best[scope, source] = max(best.get((scope, source), -math.inf), own[id_])
    # A passage with no source is its own best, or facts would lose to every chat.
    return {
        id_: (score + _SOURCE_SHARE * best.get(places[id_][:2], score)) / (1 + _SOURCE_SHARE)
        for id_, score in own.items()
    }


def cue_weight(scores: Mapping[int, float]) -> float:
    """Return what cues count for. Beside weak matches it is less, or they alone would decide."""
    return _CUES * math.sqrt(max([_WEAKEST, *scores.values()]))


def best_first(scores: Mapping[int, float], most: int) -> dict[int, float]:
    """Return the highest scores in order. Of two equal ones, the newer passage comes first."""
    return dict(heapq.nlargest(most, scores.items(), key=lambda item: item[::-1]))
