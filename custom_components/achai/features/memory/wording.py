"""The words of a fact: which carry meaning, whom it is about, and what it gives the value of."""

import hashlib
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from itertools import combinations, product, takewhile
from string import Template

from ...agent.codes import hide_in_text
from ...language import FALLBACK, table
from ...language.loading import Files, Loaded, Scope, any_of, derived, entries
from ...language.text import fold, has_han, shortened_to_bytes, words
from .store import HOUSEHOLD, Kind, MemoryItem, Origin, new_id

_EXCERPT_BYTES = 240
_STEM_LETTERS = 5
_FOR_SENTENCES: Loaded[Files] = Loaded("memory_words", dict)
_FOR_FACTS: Loaded[Files] = Loaded("memory_words", dict, Scope.STORED)


def _alternatives(files: Files, *keys: str) -> Iterator[str]:
    for key, found in product(keys, files.values()):
        entry = found.get("patterns", {}).get(key, [])
        for source in [entry] if isinstance(entry, str) else entry:
            yield Template(source).safe_substitute(found.get("fragments", {}))


def pattern(*keys: str, form: str = "{}", stored: bool = False) -> Loaded[re.Pattern[str]]:
    """Declare one expression for entries of `memory_words.toml`. See `Scope` for `stored`."""
    files = _FOR_FACTS if stored else _FOR_SENTENCES
    return derived(
        lambda: re.compile(form.format(any_of(_alternatives(files(), *keys))), re.IGNORECASE)
    )


def patterns(key: str) -> Loaded[list[re.Pattern[str]]]:
    """Declare an entry's expressions one by one, for those that have groups."""
    return derived(lambda: _each(_FOR_SENTENCES(), key))


def labelled(form: str) -> Loaded[re.Pattern[str]]:
    """Declare an expression with entries as `$name`. A model may write them in any language."""
    template = Template(form)

    def build(files: Files) -> re.Pattern[str]:
        labels = {key: any_of(_alternatives(files, key)) for key in template.get_identifiers()}
        return re.compile(template.substitute(labels), re.IGNORECASE)

    return Loaded("memory_words", build, Scope.NAMES)


def _each(files: Files, key: str) -> list[re.Pattern[str]]:
    return [re.compile(source, re.IGNORECASE) for source in _alternatives(files, key)]


def word_list(key: str) -> frozenset[str]:
    """Return the words of an entry. Call it to build a `derived` value."""
    return frozenset(words(" ".join(entries(_FOR_FACTS(), "words", key))))


def _subjects() -> list[tuple[str, re.Pattern[str]]]:
    slots = ("place", "value", "home")
    found = [(slot, each) for slot in slots for each in _each(_FOR_FACTS(), slot)]
    # A Chinese place needs only 在, which the more specific forms may contain as well.
    return sorted(found, key=lambda pair: pair[0] == "place" and has_han(pair[1].pattern))


# Stored digests depend on these, so they are the same whatever language is heard.
_ARTICLES = frozenset(table(FALLBACK, "memory_words")["words"]["articles"].split())
CONTRACTIONS = derived(lambda: dict[str, str](ChainMap(*entries(_FOR_FACTS(), "contractions"))))
FILLERS = derived(lambda: word_list("articles") | word_list("fillers"))
_FIRST_PERSON = pattern("first_person", stored=True)
_NEGATION = pattern("negation", stored=True)
_RELATIVE = pattern("relative", stored=True)
_SUBJECTS = derived(_subjects)
_MORE_CLAUSES = pattern("more_clauses", stored=True)
_NEWNESS = pattern("newness", stored=True)
_DEFINITE = pattern("definite", stored=True)


def content_words(text: str) -> set[str]:
    """Return the words that carry meaning."""
    return set(meaningful(text))


def meaningful(text: str) -> list[str]:
    """Return those words in order, long ones cut so that their endings do not count."""
    fillers = FILLERS()
    return [w[:_STEM_LETTERS] if w.isalpha() else w for w in words(text) if w not in fillers]


def topic_of(text: str) -> frozenset[str]:
    """Return the first word that carries meaning. In Chinese that is two characters."""
    found = meaningful(text)
    return frozenset(found[: 2 if found and has_han(found[0]) else 1])


def people_in(text: str) -> set[str]:
    """Return the relatives, friends and pets that the text speaks of."""
    return set(_RELATIVE().findall(fold(text)))


def is_first_person(text: str) -> bool:
    """Return whether the text means something else when another person says it."""
    return _FIRST_PERSON().search(fold(text)) is not None


def is_negative(text: str) -> bool:
    """Return whether the text denies something."""
    return _NEGATION().search(fold(text)) is not None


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
    return 2 * len(alike) > min(len(these), len(those)) and not FILLERS().issuperset(alike)


def subject_of(text: str) -> str:
    """Guess what a fact gives the one value or place of. Nothing is replaced on this alone."""
    sentence = " ".join(fold(text).replace("-", "").split()).rstrip(".!。")
    if not _MORE_CLAUSES().search(sentence):
        for slot, form in _SUBJECTS():
            if found := form.fullmatch(sentence):
                subject = _NEWNESS().sub("", found[1]) if slot == "value" else found[1]
                return f"{slot} {_DEFINITE().sub('', subject)}"
    return ""


def _digest(who: str, text: str) -> str:
    said = " ".join(word for word in words(text) if word not in _ARTICLES) or text
    return hashlib.sha256(f"{who}\n{said}".encode()).hexdigest()[:32]
