"""The words of a fact: which carry meaning, whom it is about, and what it gives the value of."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, takewhile
from string import Template

from ...agent.codes import hide_in_text
from ...language import tables
from ...language.text import fold, has_han, shortened_to_bytes, words
from .store import HOUSEHOLD, Kind, MemoryItem, Origin, new_id

_EXCERPT_BYTES = 240
_STEM_LETTERS = 5
_LISTS = list(tables("memory_words").values())


def _alternatives(key: str) -> Iterator[str]:
    for found in _LISTS:
        entry = found["patterns"].get(key, [])
        for source in [entry] if isinstance(entry, str) else entry:
            yield Template(source).safe_substitute(found.get("fragments", {}))


def pattern(key: str) -> re.Pattern[str]:
    """Return one expression that matches an entry of `memory_words.toml` in any language."""
    return re.compile("|".join(_alternatives(key)), re.IGNORECASE)


def patterns(key: str) -> list[re.Pattern[str]]:
    """Return an entry's expressions one by one, for those that have groups."""
    return [re.compile(source, re.IGNORECASE) for source in _alternatives(key)]


def word_list(key: str) -> frozenset[str]:
    """Return the words of an entry, in all languages."""
    return frozenset(words(" ".join(found.get("words", {}).get(key, "") for found in _LISTS)))


def contractions() -> dict[str, str]:
    """Return the long form of each contraction, in all languages."""
    return {
        short: long for found in _LISTS for short, long in found.get("contractions", {}).items()
    }


_ARTICLES = word_list("articles")
FILLERS = _ARTICLES | word_list("fillers")
_FIRST_PERSON = pattern("first_person")
_NEGATION = pattern("negation")
_RELATIVE = pattern("relative")
_SUBJECTS = [(slot, each) for slot in ("place", "value", "home") for each in patterns(slot)]
# A Chinese place needs only 在, which the more specific forms may contain as well.
_SUBJECTS.sort(key=lambda pair: pair[0] == "place" and has_han(pair[1].pattern))
_MORE_CLAUSES = pattern("more_clauses")
_NEWNESS = pattern("newness")
_DEFINITE = pattern("definite")


def content_words(text: str) -> set[str]:
    """Return the words that carry meaning."""
    return set(meaningful(text))


def meaningful(text: str) -> list[str]:
    """Return those words in order, long ones cut so that their endings do not count."""
    return [w[:_STEM_LETTERS] if w.isalpha() else w for w in words(text) if w not in FILLERS]


def topic_of(text: str) -> frozenset[str]:
    """Return the first word that carries meaning. In Chinese that is two characters."""
    found = meaningful(text)
    return frozenset(found[: 2 if found and has_han(found[0]) else 1])


def people_in(text: str) -> set[str]:
    """Return the relatives, friends and pets that the text speaks of."""
    return set(_RELATIVE.findall(fold(text)))


def is_first_person(text: str) -> bool:
    """Return whether the text means something else when another person says it."""
    return _FIRST_PERSON.search(fold(text)) is not None


def is_negative(text: str) -> bool:
    """Return whether the text denies something."""
    return _NEGATION.search(fold(text)) is not None


def excerpt_of(text: str) -> str:
    """Return a memory as it is recalled into a turn: one short line, with no lock's code."""
    return shortened_to_bytes(" ".join(hide_in_text(text).split()), _EXCERPT_BYTES)


def fact_of(
    text: str, scope: str, speaker: str, time: float, origin: Origin, id_: str = ""
) -> MemoryItem:
    """Make a fact, with the digests that find its repeats and other facts on its subject."""
    mine = scope == HOUSEHOLD and is_first_person(text)
    subject = "" if mine and not speaker else subject_of(text)
    who = speaker if mine else ""
    return MemoryItem(
        Kind.FACT,
        scope,
        speaker,
        time,
        text,
        id_ or new_id(),
        origin=origin,
        digest=_digest(who, text),
        subject=subject and _digest(who, subject),
    )


def newer_first(query: str, found: Sequence[MemoryItem]) -> list[MemoryItem]:
    """Where facts on one subject answer the query equally well, put the newer ahead."""
    asked, entries = content_words(query), list(found)
    facts = [at for at, entry in enumerate(entries) if entry.kind is Kind.FACT]
    met = {entries[at].id: asked & content_words(entries[at].text) for at in facts}
    said = {entries[at].id: words(entries[at].text) for at in facts}
    for at, later in combinations(facts, 2):
        one, other = entries[at], entries[later]
        if other.time <= one.time or not met[one.id] <= met[other.id]:
            continue
        if (one.subject and one.subject == other.subject) or _start_alike(
            said[one.id], said[other.id]
        ):
            entries[at], entries[later] = other, one
    return entries


def _start_alike(these: Sequence[str], those: Sequence[str]) -> bool:
    alike = [a for a, _ in takewhile(lambda p: p[0] == p[1], zip(these, those, strict=False))]
    return 2 * len(alike) > min(len(these), len(those)) and not FILLERS.issuperset(alike)


def subject_of(text: str) -> str:
    """Guess what a fact gives the one value or place of. Nothing is replaced on this alone."""
    sentence = " ".join(fold(text).replace("-", "").split()).rstrip(".!。")
    if not _MORE_CLAUSES.search(sentence):
        for slot, form in _SUBJECTS:
            if found := form.fullmatch(sentence):
                subject = _NEWNESS.sub("", found[1]) if slot == "value" else found[1]
                return f"{slot} {_DEFINITE.sub('', subject)}"
    return ""


def _digest(who: str, text: str) -> str:
    said = " ".join(word for word in words(text) if word not in _ARTICLES) or text
    return hashlib.sha256(f"{who}\n{said}".encode()).hexdigest()[:32]
