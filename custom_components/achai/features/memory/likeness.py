"""How a text compares with a memory that is being forgotten.

Only `is_stated_in` is certain. The rest are guesses, which keep a text out of recall, or tell which
parts of a chat that held the memory made use of it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...language.text import fold, has_han, words
from ...search.terms import STOP_WORDS
from .store import Entry, Kind
from .wording import (
    content_words,
    is_first_person,
    is_negative,
    meaningful,
    people_in,
    subject_of,
    topic_of,
)

_SENTENCE = re.compile(r"(?<=[。！？!?\n；;])|(?<=\.)\s")
_CLAUSE = re.compile(r"[，,：]|:\s|\b(?:and|but|so|because)\b|但是|所以|因为", re.IGNORECASE)
_TOKEN = re.compile(r"[a-z0-9]+")
_AMOUNT = re.compile(r"\d{1,5}[a-z]{0,3}")
_PIECE = re.compile(r"[a-z0-9]{1,5}|[^\W\x00-\x7f]")
_POSSESSOR = re.compile(r"(\w+)['’]s\b|(?<=[a-z,] )([A-Z][a-z]+)")
_SPELLED_OUT = {"im": "i am", "ive": "i have", "dont": "do not", "doesnt": "does not"}
_COMMON = content_words(" ".join(STOP_WORDS))
_LEAST_OF_A_LONG_FACT = 0.8


@dataclass(frozen=True, slots=True)
class _Version:
    entry: Entry
    wanted: frozenset[str]
    topic: frozenset[str]
    """Who or what it is about."""
    tokens: frozenset[str]
    """Words that nobody says by chance, such as a password."""
    last: str
    """Its last word, which mostly is the value that it gives."""

    def resembles(self, text: str) -> bool:
        if self.tokens.intersection(_TOKEN.findall(fold(text))):
            return True
        fact = self.entry.text
        for sentence in _SENTENCE.split(text):
            found = content_words(sentence)
            missing = self.wanted - found
            if (
                not self.wanted
                or len(missing) > len(self.wanted) * (1 - _LEAST_OF_A_LONG_FACT) + 1e-9
                or missing & self.topic
                or any(word[0].isdigit() for word in missing)
            ):
                continue
            # "My sister is pregnant" has every word of "I am pregnant".
            parts = _CLAUSE.split(sentence)
            nearest = max(parts, key=lambda part: len(self.wanted & content_words(part)))
            if not people_in(nearest) - people_in(fact) and (
                is_negative(nearest) == is_negative(fact) or "?" in sentence
            ):
                return True
        return False


class Likeness:
    """Compares with every version of one memory."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._versions = [_version(entry) for entry in entries]
        self._facts = [v for v in self._versions if v.entry.kind is Kind.FACT]
        self._statements = {_statement(version.entry.text) for version in self._facts} - {()}

    @property
    def clues(self) -> set[str]:
        """Return pieces of which a text that resembles it has at least one, in SQL's lower case."""
        clues: set[str] = set()
        for version in self._facts:
            pieces = _PIECE.findall(version.entry.text.lower())
            for piece in [piece for piece in pieces if content_words(piece)][:1]:
                clues |= {piece.removesuffix("s") or piece} if piece.isascii() else {piece}
                clues |= set() if piece.isascii() else {piece.upper(), fold(piece)}
            clues |= version.tokens
        return clues

    def is_stated_in(self, text: str) -> bool:
        """Return whether the text, or a clause of it that asks nothing, is the very fact."""
        for sentence in (text, *_SENTENCE.split(text)):
            for part in (sentence, *_CLAUSE.split(sentence)):
                is_asked = part.rstrip().endswith(("?", "？"))
                if not is_asked and _statement(part) in self._statements:
                    return True
        return False

    def resembles(self, text: str) -> bool:
        """Guess whether the text says the same."""
        return any(version.resembles(text) for version in self._versions)

    def is_an_older_value(self, other: Entry) -> bool:
        """Guess whether a fact gives an earlier value of the same thing, such as a password."""
        return subject_of(other.text).startswith("value") and any(
            other.subject and other.subject == fact.entry.subject and other.time <= fact.entry.time
            for fact in self._facts
        )

    def shares_a_word(self, text: str) -> bool:
        """Return whether the text has any of its words."""
        found = content_words(text) - _COMMON
        return any(version.wanted & found for version in self._versions)

    def is_drawn_on(self, said: str, reply: str) -> bool:
        """Return whether a model that had it in view took words from it."""
        asked, given = content_words(said), content_words(reply)
        for version in self._versions:
            taken = (version.wanted & given) - asked - _COMMON
            if version.resembles(reply) or (version.last in taken and not has_han(version.last)):
                return True
            if taken and 2 * len(version.wanted & (asked | given)) > len(version.wanted):
                return True
        return False

    def is_about_another(self, said: str, reply: str, others: str) -> bool:
        """Return whether a turn is about a near neighbour, such as Tom's dose, and not Ann's."""
        asked, given = content_words(said), content_words(reply)
        names = content_words(" ".join(map("".join, _POSSESSOR.findall(said))))
        names |= content_words(" ".join(people_in(said)))
        for version in self._versions:
            fact = version.entry.text
            own = asked - version.wanted - _COMMON
            if (
                (is_first_person(fact) and not people_in(fact) and is_first_person(said))
                or version.topic <= asked | given
                or not version.wanted & asked
                or (version.wanted & given) - asked - content_words(others) - _COMMON
                or not own & (names | given)
            ):
                return False
        return bool(self._versions)


def _version(entry: Entry) -> _Version:
    ordered = meaningful(entry.text)
    tokens = (
        token
        for token in _TOKEN.findall(fold(entry.text))
        if len(token) > 4 and not token.isalpha() and not _AMOUNT.fullmatch(token)
    )
    last = ordered[-1] if ordered else ""
    return _Version(entry, frozenset(ordered), topic_of(entry.text), frozenset(tokens), last)


def _statement(text: str) -> tuple[str, ...]:
    return words(" ".join(_SPELLED_OUT.get(word, word) for word in fold(text).split()))
