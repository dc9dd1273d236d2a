"""How a text compares with a memory that is being forgotten.

Words alone never erase. The strict tests say which replies used a memory that their model is known
to have seen. The loose ones only keep a text out of recall.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile

from ...language.loading import derived
from ...language.text import fold, words
from ...search.terms import STOP_WORDS
from .store import Kind, MemoryItem
from .wording import (
    CONTRACTIONS,
    FILLERS,
    content_words,
    is_first_person,
    is_negative,
    meaningful,
    pattern,
    people_in,
    subject_of,
    topic_of,
    word_list,
)

_SENTENCE = re.compile(r"(?<=[。！？!?\n；;])|(?<=\.)\s")
_STATEMENT_AND_QUESTION = re.compile(r"([^?]+?)(?:[,.;!。] ?[^,.;:!?。\"“”]+\?)?")
_TOKEN = re.compile(r"[a-z0-9]+")
_AMOUNT = re.compile(r"\d{1,5}[a-z]{0,3}")
_PIECE = re.compile(r"[a-z0-9]{1,5}|[^\W\x00-\x7f]")
_NAME = pattern("name", stored=True)
_SECOND_PERSON = pattern("second_person", stored=True)
_COMMON = derived(lambda: content_words(" ".join(STOP_WORDS | word_list("asking"))))
_LEAST_OF_A_LONG_FACT = 0.8
_LONGEST_STATEMENT = 2000


class _Version:
    """One wording of the memory."""

    def __init__(self, entry: MemoryItem) -> None:
        self.entry, text = entry, entry.text
        positive = " ".join(word for word in words(text) if not is_negative(word))
        self.wanted = content_words(positive)
        self.topic = topic_of(positive)
        """Who or what it is about."""
        self.numbers = {word for word in self.wanted if word[0].isdigit()}
        self.tokens = {
            token
            for token in _TOKEN.findall(fold(text))
            if len(token) > 4 and not token.isalpha() and not _AMOUNT.fullmatch(token)
        }
        """Words that nobody says by chance, such as a password."""
        self.is_about_speaker = is_first_person(text) and not people_in(text)

    def is_within(self, found: set[str]) -> bool:
        """Return whether these words hold all of it, or most of it if it is long."""
        missing = self.wanted - found
        spare = len(self.wanted) * (1 - _LEAST_OF_A_LONG_FACT) + 1e-9
        return (
            bool(self.wanted)
            and len(missing) <= spare
            and not missing & (self.topic | self.numbers)
        )

    def resembles(self, text: str) -> bool:
        return bool(self.tokens.intersection(_TOKEN.findall(fold(text)))) or any(
            self.is_within(content_words(sentence)) and not self._says_otherwise(sentence)
            for sentence in _SENTENCE.split(text)
        )

    def _says_otherwise(self, sentence: str) -> bool:
        """Return whether the sentence has the fact's words only of a relative, or only denied.

        Just the words next to the fact's count. "My sister is pregnant" says otherwise than
        "I am pregnant", but "I told my sister I'm pregnant" and "I can't run, being pregnant"
        do not.
        """
        said, fact = words(sentence), self.entry.text
        stems = [next(iter(meaningful(word)), "") for word in said]
        first = next(word for word in meaningful(fact) if word in self.topic)
        for start in (at for at, stem in enumerate(stems) if stem == first):
            before = reversed(said[:start])
            lead = [*dropwhile(lambda w: w in FILLERS() and not is_first_person(w), before)][:2]
            end = max(stems.index(stem, start) for stem in self.wanted.intersection(stems[start:]))
            span = " ".join([*lead[:1], *said[start : end + 1]])
            # A Chinese relative may be two characters, each of which is a word here.
            relatives = people_in(span) | ({"".join(lead[::-1])} & people_in(sentence))
            is_denied = is_negative(span) and not is_negative(fact)
            is_affirmed = is_negative(fact) and not is_negative(sentence)
            is_reversed = (is_denied or is_affirmed) and "?" not in fold(sentence)
            if not (relatives - people_in(fact) or is_reversed):
                return False
        return first in stems

    def is_repeated_in(self, said: str, reply: str) -> bool:
        secrets = {token for token in self.tokens if not content_words(token) & self.topic}
        if secrets.intersection(_TOKEN.findall(fold(reply))).difference(_TOKEN.findall(fold(said))):
            return True
        asked = content_words(said)
        for sentence in _SENTENCE.split(reply):
            given, both = content_words(sentence), f"{said} {sentence}"
            is_of_speaker = is_first_person(both) or _SECOND_PERSON().search(fold(sentence))
            if (
                (self.wanted & given) - asked
                and self.is_within(asked | given)
                and not (self.is_about_speaker and (people_in(both) or not is_of_speaker))
            ):
                return True
        return False

    def is_asked_for(self, question: str, reply: str) -> bool:
        asked = content_words(question) - _COMMON()
        if not asked or not asked <= self.wanted:
            return False
        return self.topic - _COMMON() <= asked or bool(self.wanted & content_words(reply) - asked)

    def is_about_another(self, said: str, reply: str) -> bool:
        asked, given = content_words(said), content_words(reply)
        names = content_words(" ".join([*_NAME().findall(said), *people_in(said)]))
        # Where a number is the value, the unit that two doses share gives nothing away.
        value = self.numbers or self.wanted - _COMMON()
        return not (
            (self.is_about_speaker and is_first_person(said))
            or self.topic <= asked | given
            or not self.wanted & asked
            or (value & given) - asked
            or not (asked - self.wanted - _COMMON()) & (names | given)
        )


class Likeness:
    """Compares a text with every version of one memory."""

    def __init__(self, entries: Sequence[MemoryItem]) -> None:
        self._versions = [_Version(entry) for entry in entries]
        self._facts = [v for v in self._versions if v.entry.kind is Kind.FACT]

    @property
    def clues(self) -> set[str]:
        """Return substrings, one of which every resembling text has, for SQL to narrow down by."""
        clues: set[str] = set()
        for version in self._facts:
            pieces = [p for p in _PIECE.findall(version.entry.text.lower()) if content_words(p)]
            for piece in ([p for p in pieces if content_words(p) & version.topic] or pieces)[:1]:
                clues |= {piece.removesuffix("s") or piece} if piece.isascii() else {piece}
                clues |= set() if piece.isascii() else {piece.upper(), fold(piece)}
            clues |= version.tokens
        return clues

    def is_stated_by(self, said: str) -> bool:
        """Return whether a message is the very fact, followed by one question at most."""
        stated = {_spelled_out(version.entry.text) for version in self._facts} - {()}
        found = len(said) <= _LONGEST_STATEMENT and _STATEMENT_AND_QUESTION.fullmatch(fold(said))
        return bool(found and _spelled_out(found[1]) in stated)

    def is_repeated_in(self, said: str, reply: str) -> bool:
        """Return whether a reply gives the memory, or the part that the user's words lacked."""
        return any(version.is_repeated_in(said, reply) for version in self._versions)

    def is_asked_for(self, question: str, reply: str) -> bool:
        """Return whether a question asks for the memory, and has no word on anything else."""
        return any(version.is_asked_for(question, reply) for version in self._versions)

    def resembles(self, text: str) -> bool:
        """Guess whether the text says the same."""
        return any(version.resembles(text) for version in self._versions)

    def is_about_another(self, said: str, reply: str) -> bool:
        """Guess whether a turn is about a near neighbour, such as Tom's dose and not Ann's."""
        return bool(self._facts) and all(v.is_about_another(said, reply) for v in self._facts)

    def is_an_older_value(self, other: MemoryItem) -> bool:
        """Guess whether a fact gives an earlier value of the same thing, such as a password."""
        return subject_of(other.text).startswith("value") and any(
            other.subject and other.subject == fact.entry.subject and other.time <= fact.entry.time
            for fact in self._facts
        )

    def shares_a_word(self, text: str, besides: str = "") -> bool:
        """Return whether the text has any of the memory's words that `besides` lacks."""
        found = content_words(text) - _COMMON() - content_words(besides)
        return any(version.wanted & found for version in self._versions)


def _spelled_out(text: str) -> tuple[str, ...]:
    return words(" ".join(CONTRACTIONS().get(word, word) for word in fold(text).split()))
