"""Decides whether a passage is about a query, and not merely the best match that there is.

A small model finds "Why do cats purr?" as close to a fact about the cat as a question that needs
it. So the kind of sentence counts for as much as the closeness.
"""

import math
import re
import statistics
from collections.abc import Collection, Iterable, Sequence
from collections.abc import Set as AbstractSet
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from ..language.text import singular
from .terms import UNSPACED, Vocabulary, normal, pieces, vocabulary

_VERY_CLOSE = 1.7
"""The closeness at which a passage is relevant to any kind of sentence."""
_SEARCHED_CLOSENESS, _BY_ONE_WORD = 0.85, 0.65
"""What a search needs of one passage, if none has its words. No sentence is close to one word."""
_ABOVE_USUAL, _ALWAYS_ENOUGH = 0.5, 0.95
"""Some models find a word or two fairly close to every text, so its best match must stand out."""
_FEWEST_COMPARED = 5
_LEAST_CLOSENESS = 0.45
_SHARE_OF_BEST = 0.5
_POSSIBLE_CLOSENESS, _CLEAR_CLOSENESS = 1.0, 1.3
"""What a sentence of no clear kind needs, among the usual number of passages."""
_USUAL_PASSAGES = 150
_LONG_TEXT_TERMS = 80
_CODE = re.compile(r"[a-z]?[ -]?(\d{2,})\W*")


class Relevance(IntEnum):
    """How sure it is that a passage bears on a sentence."""

    NONE = 0
    POSSIBLE = 1
    """The sentence seems to need a memory, and this one is among the nearest."""
    CLEAR = 2


class Candidate(NamedTuple):
    """What is known of one passage that was found."""

    terms: AbstractSet[str]
    closeness: float
    """As in `Similarity`, or 0 if it has no vector."""


@lru_cache(maxsize=2)
def _words_and_pattern(known: Vocabulary, name: str) -> tuple[frozenset[str], re.Pattern[str]]:
    """Split a word list in two. Words of scripts without spaces are found by a pattern."""
    words = known.words(name)
    unspaced = sorted(filter(UNSPACED.match, words), key=len, reverse=True)
    spaced = " ".join(word for word in words if word not in unspaced)
    return frozenset(pieces(spaced)), re.compile("|".join(unspaced))


@lru_cache(maxsize=2)
def _pattern(known: Vocabulary, name: str) -> re.Pattern[str]:
    sources = (source for lists in known.lists.values() for source in lists.get(name, ()))
    return re.compile("|".join(sources))


class Subject:
    """What a query is about. `household` is the model's view of that, as in `SentenceKinds`."""

    def __init__(self, query: str, household: float = 0) -> None:
        filler, unspaced_filler = _words_and_pattern(vocabulary(), "filler")
        routine, unspaced_routine = _words_and_pattern(vocabulary(), "routine")
        text = normal(query)
        self._household = household
        self._is_personal = bool(_pattern(vocabulary(), "personal").search(text))
        self._is_general = not self._is_personal and bool(
            _pattern(vocabulary(), "general").search(text)
        )
        self._code = _CODE.fullmatch(text)
        self._is_no_sentence = sum(map(_size, text.split())) <= 2
        self._pieces = set(pieces(text))
        self._routine: set[str] = set(unspaced_routine.findall(text))
        self._own: set[str] = set()
        for piece in pieces(unspaced_filler.sub(" ", unspaced_routine.sub(" ", text))):
            forms = {piece, singular(piece)}
            if forms & routine:
                self._routine.add(piece)
            elif not forms & filler:
                self._own.add(piece)
        self._words = self._own | self._routine

    @property
    def is_small_talk(self) -> bool:
        """Return whether it names nothing that a memory could be about."""
        return not self._words

    def is_answered(self, candidates: Iterable[Candidate], compared: Collection[float]) -> bool:
        """Return whether a search found anything. It asks for little, as somebody is looking.

        `compared` is the closeness of every passage that the query was compared with.
        """
        if self._code:  # To a model, F22 means the same as F28.
            number = set(pieces(self._code[1]))
            return any(number <= terms for terms, _ in candidates)
        words = self._words or self._pieces
        size = sum(_size(piece) for piece in words if not piece[0].isdecimal())
        needed = _SEARCHED_CLOSENESS if size > 1 else _BY_ONE_WORD
        needed -= (max(self._household, 0) + self._is_personal) / 2
        if self._is_no_sentence and len(compared) >= _FEWEST_COMPARED:
            needed = max(needed, min(statistics.median(compared) + _ABOVE_USUAL, _ALWAYS_ENOUGH))
        for terms, closeness in candidates:
            found = sum(_found(piece, terms) for piece in words)
            # Where a model sees no likeness, one shared word of several is chance.
            is_named = found > 0 and found >= size / (2 if closeness else 4)
            if is_named or found >= 2 or closeness >= max(needed, _LEAST_CLOSENESS):
                return True
        return False

    def relevance(self, candidates: Sequence[Candidate], passages: int) -> list[Relevance]:
        """Judge the best matches among so many passages, for a sentence that is not a search."""
        if self.is_small_talk:
            return [Relevance.NONE] * len(candidates)
        # The more it is about the household, and the less a command, the farther a memory may be.
        kind = self._household + self._is_personal - self._is_general / 2
        kind -= len(self._routine) / len(self._words)
        more = _by_chance(passages) - _by_chance(_USUAL_PASSAGES) - kind
        needed = min(max(_POSSIBLE_CLOSENESS + more, _LEAST_CLOSENESS), _VERY_CLOSE)
        clear = min(max(_CLEAR_CLOSENESS + more, 1), _VERY_CLOSE)
        best = max((candidate.closeness for candidate in candidates), default=0)
        least = max(_LEAST_CLOSENESS, _SHARE_OF_BEST * best) if best >= needed else math.inf
        return [
            Relevance.CLEAR
            if closeness >= clear or self._has_its_words(terms, strictly=bool(closeness))
            else Relevance(closeness >= least)
            for terms, closeness in candidates
        ]

    def _has_its_words(self, terms: AbstractSet[str], *, strictly: bool) -> bool:
        """Judge by words alone. Where there are vectors, this need only catch what they miss."""
        # A number alone names no subject: "set it to 20" is not about the 20th.
        named = sum(_found(piece, terms) for piece in self._own if not piece[0].isdecimal())
        found = sum(_found(piece, terms) for piece in self._words)
        share = found / sum(map(_size, self._words))
        if not named:
            return share == 1 and (not self._routine or (found >= 2 and _is_short(terms)))
        if strictly or self._is_general:
            return found >= 2 and share > 0.5
        if self._routine:
            return share > 0.5
        return share >= 0.5 or (found >= 2 and share >= 1 / 3)


def _by_chance(passages: int) -> float:
    """Return the closeness of the nearest of so many unrelated texts. 1 is 4.5 deviations."""
    return math.sqrt(2 * math.log(max(passages, 1))) / 4.5


def _is_short(terms: AbstractSet[str]) -> bool:
    return len(terms) < _LONG_TEXT_TERMS


def _size(piece: str) -> float:
    """Count words, taking two Chinese characters for one."""
    return max(len(piece) / 2, 1) if UNSPACED.match(piece) else 1


def _found(piece: str, terms: AbstractSet[str]) -> float:
    if len(piece) == 1 or not UNSPACED.match(piece):
        return piece in terms
    # A character counts in full within a pair. By itself it may be chance, and in a long text is.
    alone = 0.4 if _is_short(terms) else 0
    paired = {n + i for n in range(len(piece) - 1) if piece[n : n + 2] in terms for i in (0, 1)}
    return sum(1 if n in paired else alone * (char in terms) for n, char in enumerate(piece)) / 2
