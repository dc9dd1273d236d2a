"""What a query says besides its subject: whose words it wants, from when, and of what kind."""

import json
import re
import sqlite3
from collections.abc import Callable, Collection, Mapping
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from ..language.loading import Loaded, Scope
from ..language.patterns import Patterns
from ..language.text import fold
from .passages import Passage, Place
from .terms import search_terms

_PATTERNS = Loaded("search_cues", lambda files: Patterns(*files.values()).compiled(), Scope.STORED)
_PROPER_NAME = re.compile(r"\b[a-z]+ \"?[A-Z][a-z]")
_ROLES = ("assistant", "user")
"""Speakers who are nobody in particular. "Home Assistant" does not ask for the replies."""
_LONGEST_READ = 1000
_NEWEST_OF_PERIOD = 100

_FIRST_NAMED, _ALSO_NAMED = 0.42, 0.28
_IN_PERIOD, _SOON_AFTER = 0.5, 0.35
_SOON_SECONDS = 7 * 86_400
"""People tell of a thing some days after it happened."""
_DATE_AS_KEYWORDS = 0.6
"""What is left of the gain for a date such as "3 May", which the keywords find as well."""
_NO_TIME, _NO_TIME_THOUGH_ASKED, _NO_FIRST_PERSON, _NO_PROPER_NAME = 0.08, 0.36, 0.1, 0.08


class Period(NamedTuple):
    """The time that a query names."""

    start: float
    end: float
    words: str = ""
    """Such as "last week". In a passage they meant another time, so they are not searched for."""


class Utterance(NamedTuple):
    """A passage that somebody said at some time, unlike a chunk of a document."""

    speaker: str
    time: float
    asks: bool


def read_utterances(sql: sqlite3.Connection, ids: Collection[int]) -> dict[int, Utterance]:
    """Return those of the passages that are utterances."""
    rows = sql.execute(
        "SELECT id, label, time, instr(text, '?') OR instr(text, '？') FROM passages"
        " WHERE id IN (SELECT value FROM json_each(?)) AND time NOTNULL",
        (json.dumps(list(ids)),),
    )
    return {id_: Utterance(speaker, time, asks) for id_, speaker, time, asks in rows}


def ids_in_period(sql: sqlite3.Connection, scopes: Collection[str], period: Period) -> set[int]:
    """Return each scope's newest passages of a period."""
    query = (
        "SELECT id FROM passages WHERE scope = ? AND time >= ? AND time < ?"
        " ORDER BY time DESC LIMIT ?"
    )
    values = (period.start, period.end, _NEWEST_OF_PERIOD)
    return {id_ for scope in scopes for (id_,) in sql.execute(query, (scope, *values))}


class Cues:
    """One query's cues. They only move passages up or down, as a filter would lose answers."""

    def __init__(self, query: str, period: Period | None) -> None:
        self._query, self._period = query, period
        left_out: list[str] = []
        if period and period.words:
            talking = (
                word for each in _PATTERNS()["talking"] for word in each.findall(fold(query))
            )
            left_out = search_terms(" ".join([period.words, *talking]))
        self.terms = [term for term in dict.fromkeys(search_terms(query)) if term not in left_out]

    def _timeliness(self, time: float) -> float:
        if not (period := self._period) or not period.start <= time < period.end + _SOON_SECONDS:
            return 0
        gain = _IN_PERIOD if time < period.end else _SOON_AFTER
        return gain if period.words else gain * _DATE_AS_KEYWORDS

    def gains(
        self,
        places: Mapping[int, Place],
        utterances: Mapping[int, Utterance],
        matched: Callable[[int], AbstractSet[str]],
    ) -> dict[int, float]:
        """Return what passages gain by their time, and by being by or about a speaker who is named.

        In a chat that Ann takes part in, "Ann" addresses her. Elsewhere it tells of her.
        """
        gains = {id_: self._timeliness(said.time) for id_, said in utterances.items()}
        names = {each: _first_name(each) for each in {said.speaker for said in utterances.values()}}
        named = {name for name in names.values() if name and set(name).issubset(self.terms)}
        for rank, name in enumerate(sorted(named, key=lambda n: (self.terms.index(n[0]), n))):
            own = {id_ for id_, said in utterances.items() if names[said.speaker] == name}
            chats = {places[id_][:2] for id_ in own if places[id_][1]}
            for id_ in utterances:
                if id_ in own or (places[id_][:2] not in chats and matched(id_) >= set(name)):
                    gains[id_] += _ALSO_NAMED if rank else _FIRST_NAMED
        return gains

    def losses(self, passages: Mapping[int, Passage]) -> dict[int, float]:
        """Return what turns lose by reading like small talk. Facts and documents lose nothing."""
        patterns = _PATTERNS()
        asks_when = patterns.search("asks_when", fold(self._query))

        def loss(text: str) -> float:
            folded = fold(text)
            return (
                (not patterns.search("tells_when", folded))
                * (_NO_TIME_THOUGH_ASKED if asks_when else _NO_TIME)
                + (not patterns.search("first_person", folded)) * _NO_FIRST_PERSON
                + (not _PROPER_NAME.search(text)) * _NO_PROPER_NAME
            )

        return {
            id_: loss(each.text[:_LONGEST_READ]) if each.source and each.time is not None else 0
            for id_, each in passages.items()
        }


def _first_name(speaker: str) -> tuple[str, ...]:
    name = speaker.strip().partition(" ")[0]
    return () if name.lower() in _ROLES else tuple(search_terms(name))
