"""Decides whether a passage is about a query, and not merely the best match that there is."""

import re
from collections.abc import Set as AbstractSet
from functools import lru_cache

from ..language.text import singular
from .terms import UNSPACED, Vocabulary, normal, pieces, vocabulary


@lru_cache(maxsize=2)
def _words_and_pattern(known: Vocabulary, name: str) -> tuple[frozenset[str], re.Pattern[str]]:
    """Split a word list in two. Words of scripts without spaces are found by a pattern."""
    words = known.words(name)
    unspaced = sorted(filter(UNSPACED.match, words), key=len, reverse=True)
    spaced = " ".join(word for word in words if word not in unspaced)
    return frozenset(pieces(spaced)), re.compile("|".join(unspaced))


_ROUTINE_CLOSENESS = 1.7
"""The closeness that a device command needs, as it is near every text about that room or device."""


class Subject:
    """Decides whether a passage is about a query, and not merely the best match that there is."""

    def __init__(self, query: str) -> None:
        filler, unspaced_filler = _words_and_pattern(vocabulary(), "filler")
        routine, unspaced_routine = _words_and_pattern(vocabulary(), "routine")
        text = normal(query)
        self._routine: set[str] = set(unspaced_routine.findall(text))
        self._own: set[str] = set()
        for piece in pieces(unspaced_filler.sub(" ", unspaced_routine.sub(" ", text))):
            forms = {piece, singular(piece)}
            if forms & routine:
                self._routine.add(piece)
            elif not forms & filler:
                self._own.add(piece)

    def is_relevant(self, terms: AbstractSet[str], closeness: float) -> bool:
        """Judge a passage by the terms that it has, and by how close its vector is."""
        if not self._own and not self._routine:
            return False
        if closeness >= (_ROUTINE_CLOSENESS if len(self._routine) >= len(self._own) else 1):
            return True
        # A number alone names no subject: "set it to 20" is not about the 20th.
        named = sum(_found(piece, terms) for piece in self._own if not piece[0].isdecimal())
        found = sum(_found(piece, terms) for piece in self._own | self._routine)
        share = found / sum(map(_size, self._own | self._routine))
        if not named:
            return share == 1 and (found >= 2 or not self._routine)
        if self._routine:
            return share > 0.5
        return share >= 0.5 or (found >= 2 and share >= 1 / 3)


def _size(piece: str) -> float:
    """Count words, taking two Chinese characters for one."""
    return max(len(piece) / 2, 1) if UNSPACED.match(piece) else 1


def _found(piece: str, terms: AbstractSet[str]) -> float:
    if len(piece) == 1 or not UNSPACED.match(piece):
        return piece in terms
    # A character counts in full within a pair, and for little by itself, as it may be chance.
    paired = {n + i for n in range(len(piece) - 1) if piece[n : n + 2] in terms for i in (0, 1)}
    return sum(1 if n in paired else 0.4 * (char in terms) for n, char in enumerate(piece)) / 2
