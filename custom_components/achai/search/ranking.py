"""Combines keyword and vector scores into one order."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from .passages import Place

_SOURCE_SHARE = 0.5
_COSINE = 1.5
"""What puts a cosine on the scale of the keyword score."""
_NEIGHBOURS_COSINE = {-1: 0.25, 1: 0.2}
_BREVITY, _FULL_TERMS = 0.1, 40
"""A turn such as "Thanks!" is like its neighbours but tells nothing, so short ones lose a bit."""


class Similarity(NamedTuple):
    """Two cosines between a passage and the query."""

    ranked: float
    """Around the scope's own centre, which tells its passages apart best."""
    closeness: float
    """Around the mean of everyday texts, and scaled so that 1 is a close paraphrase."""


def fuse(
    places: Mapping[int, Place],
    keywords: Mapping[int, float],
    similarity: Mapping[int, Similarity],
    lengths: Mapping[int, int],
    weights: tuple[float, float],
) -> list[tuple[int, float]]:
    """Return the passages that match at all with their scores, best first, then newest first."""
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
            fullness = min(1, (1 + lengths.get(id_, 0)) / _FULL_TERMS)
            own[id_] += weights[1] * (_COSINE * around + _BREVITY * math.log(fullness))
            best[scope, source] = max(best.get((scope, source), -math.inf), own[id_])
    # A passage with no source is its own best, or facts would lose to every chat.
    scores = {
        id_: (score + _SOURCE_SHARE * best.get(places[id_][:2], score)) / (1 + _SOURCE_SHARE)
        for id_, score in own.items()
    }
    return sorted(scores.items(), key=lambda item: (-item[1], -item[0]))
