"""Names in a language that inflects and joins its words.

The home's catalog splits names as English does. For a language with a `[grammar]`, the parser uses
a copy in which they are split by that grammar, as the sentence is. So "Küchenlichter",
"Küche Licht" and "Kuechenlicht" are all the same two words.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ..agent.pacing import give_way
from ..agent.request import Caller
from ..home.catalog import Catalog, Words
from ..home.index import Home, HomeIndex
from ..home.kinds import KIND_NAMED
from ..language.grammar import GRAMMAR, Grammar
from ..language.loading import derived, language_heard
from .lexicon import LEXICON, SYNONYMS

_SHORTEST_PIECE = 3
_LONGEST_WORD = 40
_SETTINGS = derived(
    lambda: [
        key[0]
        for key, meanings in LEXICON().items()
        if len(key) == 1 and any(tags.keys() == {"setting"} for tags in meanings)
    ]
)


class Noun(NamedTuple):
    """Some words as the catalog has them: in the singular, and with compounds in pieces."""

    key: Words
    plural: bool = False


class _Vocabulary:
    """Finds the word of a list that another is a form of."""

    def __init__(self, grammar: Grammar, words: Iterable[str]) -> None:
        self._grammar, self._words = grammar, dict.fromkeys(words)
        self._by_bare: dict[str, list[str]] = {}
        for word in self._words:
            self._by_bare.setdefault(grammar.bare(word), []).append(word)

    def spelled(self, word: str) -> list[str]:
        """Return the word, or else those that differ from it only in their accents."""
        return [word] if word in self._words else self._by_bare.get(self._grammar.bare(word), [])

    def forms(self, word: str, *, inflected: bool = True) -> Iterator[Noun]:
        """Yield the words that it may be, the likeliest first."""
        if word in self._words:
            yield Noun((word,))
        singulars = list(self._grammar.singulars(word))
        # A plural may differ from its singular by an accent alone.
        yield from (Noun((each,), plural=True) for each in singulars if each in self._words)
        yield from (Noun((each,)) for each in self.spelled(word))
        yield from (Noun((each,), plural=True) for one in singulars for each in self.spelled(one))
        for other in self._grammar.inflections(word) if inflected else ():
            yield from (Noun((each,)) for each in self.spelled(other))


class _Splitter:
    """Splits names and sentences alike. It knows the kinds of device, and the home's places."""

    def __init__(self, grammar: Grammar, catalog: Catalog) -> None:
        self.grammar = grammar
        places = [w for p in catalog.places for name in p.names for w in grammar.words(name)]
        heads = [*(key[0] for key in KIND_NAMED() if len(key) == 1), *_SETTINGS()]
        self._places, self._heads = _Vocabulary(grammar, places), _Vocabulary(grammar, heads)
        kinds = (word for key in KIND_NAMED() for word in key)
        self._known = _Vocabulary(grammar, [*kinds, *heads, *places])
        self.word = lru_cache(maxsize=4096)(self._word)

    def __call__(self, name: str) -> Words:
        return tuple(piece for word in self.grammar.words(name) for piece in self.word(word).key)

    def _word(self, word: str) -> Noun:
        if known := next(self._known.forms(word), None):
            return known
        if not self.grammar.compounds or len(word) > _LONGEST_WORD:
            return Noun((word,))
        cuts = range(_SHORTEST_PIECE, len(word) - _SHORTEST_PIECE + 1)
        stems = map(self.grammar.bare, (word, *self.grammar.singulars(word)))
        if not any(stem.endswith(self.grammar.whole_words) for stem in stems):
            for at in cuts:
                if head := next(self._heads.forms(word[at:], inflected=False), None):
                    return Noun(self.word(word[:at]).key + head.key, head.plural)
        for at in reversed(cuts):
            for place in self._places.spelled(word[:at])[:1]:
                # A linking letter completes an ending: "Küch-en-radio", but "Flur-schrank".
                is_linked = word[at - 1 : at + 1] in self.grammar.endings
                rest = self.word(word[at + is_linked :])
                return Noun((place, *rest.key), rest.plural)
        return Noun((word,))


def as_heard(catalog: Catalog) -> Catalog:
    """Return the catalog with its names split by the grammar of the language that is heard."""
    if (grammar := GRAMMAR()) is None or isinstance(catalog.split, _Splitter):
        return catalog
    return (_current_copy(catalog, grammar) or _new_copy(catalog, grammar)).filled()


async def prepare_home(index: HomeIndex, caller: Caller) -> None:
    """Bring the caller's home up to date, as it is heard, without holding the event loop."""
    catalog = await index.prepare(caller)
    if grammar := GRAMMAR():
        if not _current_copy(catalog, grammar):
            catalog.copies.pop(language_heard(), None)
            await give_way()
        await (_current_copy(catalog, grammar) or _new_copy(catalog, grammar)).fill()


def _current_copy(catalog: Catalog, grammar: Grammar) -> Catalog | None:
    """Return the copy, unless loading another language has built the grammar anew."""
    copy = catalog.copies.get(language_heard())
    is_current = copy and isinstance(copy.split, _Splitter) and copy.split.grammar is grammar
    return copy if is_current else None


def _new_copy(catalog: Catalog, grammar: Grammar) -> Catalog:
    copy = catalog.copies[language_heard()] = catalog.copy(split=_Splitter(grammar, catalog))
    return copy


def home_as_heard(home: Home) -> Home:
    """Return the home with the catalog of `as_heard`."""
    if (catalog := as_heard(home.catalog)) is home.catalog:
        return home
    here = next((place for place in catalog.places if place == home.here), home.here)
    return replace(home, catalog=catalog, here=here)


def synonyms_in(catalog: Catalog) -> dict[Words, tuple[Words, ...]]:
    """Return the language's synonyms, split as the catalog's names are."""
    if not isinstance(split := catalog.split, _Splitter):
        return SYNONYMS()
    if "synonyms" not in catalog.derived:
        catalog.derived["synonyms"] = {
            split(" ".join(key)): tuple(dict.fromkeys(split(" ".join(each)) for each in others))
            for key, others in SYNONYMS().items()
        }
    found: dict[Words, tuple[Words, ...]] = catalog.derived["synonyms"]
    return found


class Nouns:
    """A sentence's words, read as words of names."""

    def __init__(self, catalog: Catalog, words: Sequence[str]) -> None:
        assert isinstance(catalog.split, _Splitter)
        self._split, self._said = catalog.split, words
        self._grammar = grammar = catalog.split.grammar
        if "vocabulary" not in catalog.derived:
            catalog.derived["vocabulary"] = _Vocabulary(grammar, catalog.with_word)
        self._in_names: _Vocabulary = catalog.derived["vocabulary"]
        self._places = catalog.places_with_word
        self._nouns = [self._noun(at) for at in range(len(words))]

    def _noun(self, at: int) -> Noun:
        grammar, word = self._grammar, self._said[at]
        key, plural = self._split.word(word)
        if (word,) not in LEXICON():
            pieces = [self._piece(piece, linked=bool(at)) for at, piece in enumerate(key)]
            key, plural = tuple(piece.key[0] for piece in pieces), plural or pieces[-1].plural
        elif len(key) == 1 and key not in KIND_NAMED() and word not in grammar.forms(key[0]):
            key, plural = (word,), False  # "Alle" is no form of "Allee".
        if grammar.bare(word).endswith(grammar.same_in_plural):
            plural = not grammar.plural_articles.isdisjoint(self._said[max(0, at - 2) : at])
        return Noun(key, plural)

    def _piece(self, piece: str, *, linked: bool) -> Noun:
        """Find a word in the home's names. In "Küchenradio", a linking letter comes before it."""
        links = self._grammar.endings if linked else ("",)
        words = dict.fromkeys(piece.removeprefix(link) for link in links)
        return next((noun for word in words for noun in self._forms(word)), Noun((piece,)))

    def _forms(self, word: str) -> Iterator[Noun]:
        if word in self._places or (word,) in KIND_NAMED():
            yield Noun((word,))
        yield from self._in_names.forms(word)
        for plural in self._grammar.plurals(word):
            yield from (Noun((each,)) for each in self._in_names.spelled(plural))

    def others(self, word: str) -> list[str]:
        """Return the other forms of a word that names have, such as "Decken" for "Decke"."""
        if (word,) in LEXICON() or (word,) in KIND_NAMED():
            return []
        return [*{noun.key[0]: None for noun in self._forms(word) if noun.key != (word,)}]

    def between(self, start: int, end: int) -> Noun | None:
        """Return some words as a name. None starts with an article."""
        links = self._grammar.links
        if end - start == 1:
            return self._nouns[start]
        if self._said[start] in links:
            return None
        kept = [self._nouns[at] for at in range(start, end - 1) if self._said[at] not in links]
        return self._joined([*kept, self._nouns[end - 1]])

    def links_between(self, start: int, end: int) -> int:
        """Count the words that `between` leaves out."""
        return sum(word in self._grammar.links for word in self._said[start : end - 1])

    def is_plural(self, name: str) -> bool:
        """Return whether a device's own name is a plural."""
        nouns = [self._split.word(word) for word in self._grammar.words(name)]
        return bool(nouns) and self._joined(nouns).plural

    def _joined(self, nouns: list[Noun]) -> Noun:
        """Join words. Their number is that of the kind of device, as in "Lampen Küche"."""
        heads = [noun for noun in nouns if noun.key[-1:] in KIND_NAMED()] or nouns
        head = heads[0 if self._grammar.head_first else -1]
        return Noun(tuple(piece for noun in nouns for piece in noun.key), head.plural)
