"""Corrections for what a recogniser misheard: sound-alikes, and words that it split or joined.

They are tried only where a sentence has a word that nothing accounts for. What is put in must be
read as a name, a place or a kind of device. The parser then acts only if one result remains and
no device is guarded.
"""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from homeassistant.util import slugify

from ..home.catalog import Catalog, Words
from ..home.kinds import KIND_NAMED
from ..language import FALLBACK, table
from ..language.grammar import GRAMMAR
from ..language.loading import derived, entries, languages_heard
from ..language.text import has_han
from .inflection import as_heard
from .lattice import Lattice, is_in_a_name
from .lexicon import COMMA, LEXICON, PARSER_FILES, Token, blocked

type _Tokens = tuple[Token, ...]
type _Correction = tuple[int, int, Words]
"""The start and end of a run of tokens, and the words that may have been said there."""

_MOST_MISHEARD = 2
_MOST_CORRECTIONS = 8
_LONGEST_RUN = 3
_LONGEST_HAN_NAME = 8
_FEWEST_SOUNDS = 3
# Shorter words are too often one letter from another word: "hall" and "hill".
_SHORTEST_TYPO = 5

_KIND_WORDS = derived(lambda: frozenset(word for key in KIND_NAMED() for word in key))
_KIND_PAIRS = derived(lambda: frozenset(pair for key in KIND_NAMED() for pair in pairwise(key)))
_KNOWN_WORDS = derived(lambda: _KIND_WORDS() | {word for key in LEXICON() for word in key})


def corrected(catalog: Catalog, tokens: _Tokens, stuck: int) -> list[Lattice]:
    """Return each way to account for the whole sentence, which cannot be read past `stuck`."""
    return list(_corrected(as_heard(catalog), tokens, stuck, frozenset(), _MOST_MISHEARD))


def _corrected(
    catalog: Catalog, tokens: _Tokens, stuck: int, names: frozenset[int], most: int
) -> Iterator[Lattice]:
    """Make at most `most` corrections. `names` are the positions of those made so far."""
    keys = tuple(token.key for token in tokens)
    # "Mario's lamp" is not Maria's.
    kept = blocked(keys) | names | {at for at, token in enumerate(tokens) if token.clipped}
    found = {
        (start, end, said): None
        for start, end, said in (
            *_in_letters(catalog, tokens, stuck),
            *_in_han(catalog, keys, stuck),
        )
        if said != keys[start:end] and kept.isdisjoint(range(start, end))
    }
    verbs = [(stuck, stuck + 1, (verb,)) for verb in _misheard_verbs(keys, stuck)]
    for start, end, said in (*found, *verbs) if len(found) <= _MOST_CORRECTIONS else ():
        put = (*map(Token, said[:-1]), tokens[end - 1]._replace(key=said[-1]))
        changed = (*tokens[:start], *put, *tokens[end:])
        is_name = (start, end, said) in found
        marked = names.union(range(start, start + len(put))) if is_name else names
        lattice = Lattice(catalog, changed, marked)
        if lattice.reach == len(changed):
            yield lattice
        elif most > 1 and lattice.reach >= start + len(put):
            yield from _corrected(catalog, changed, lattice.reach, marked, most - 1)


# Languages that are written in letters


def _in_letters(catalog: Catalog, tokens: _Tokens, stuck: int) -> Iterator[_Correction]:
    """Correct the first strange word from `stuck` on, or join the one there to its neighbours."""
    for at, (word, *_) in enumerate(tokens[stuck : stuck + _LONGEST_RUN], stuck):
        if _is_word(word) and word not in _KNOWN_WORDS() and not _is_named(catalog, word):
            yield from ((at, at + 1, (other,)) for other in _alike(catalog, word))
            yield from ((at, at + 1, pair) for pair in _split(catalog, word))
            break
    for start in range(max(0, stuck - _LONGEST_RUN + 1), stuck + 1):
        for end in range(max(stuck + 1, start + 2), min(start + _LONGEST_RUN, len(tokens)) + 1):
            run = [token.key for token in tokens[start:end]]
            if all(map(_is_word, run)) and not any(t.plural for t in tokens[start : end - 1]):
                yield from ((start, end, (other,)) for other in _joined(catalog, run))


def _is_word(key: str) -> bool:
    return key.isalpha() and not has_han(key)


def _is_named(catalog: Catalog, word: str) -> bool:
    return word in catalog.with_word or word in catalog.places_with_word or word in _KIND_WORDS()


def _alike(catalog: Catalog, word: str) -> list[str]:
    """Return the words of the home's names that sound the same, or are a typing slip away."""
    others = _by_letter(catalog).get(word[0], ()) if len(word) >= _SHORTEST_TYPO else ()
    typos = [other for other in others if _one_letter_apart(word, other)]
    if GRAMMAR():  # With no 's to show whose it is, "Mario" must not become "Maria".
        typos = [other for other in typos if other[:-1] != word[:-1]]
    return [*_same_sound(catalog, word), *typos]


def _joined(catalog: Catalog, run: list[str]) -> list[str]:
    """Return the words that were heard as several: "bed side", "t v", "room bar"."""
    if _is_named(catalog, whole := "".join(run)):
        return [whole]
    return _same_sound(catalog, *run)


def _same_sound(catalog: Catalog, *words: str) -> list[str]:
    """Only the sound of English is known."""
    return [] if GRAMMAR() else _by_sound(catalog).get(sound(*words), [])


def _split(catalog: Catalog, word: str) -> Iterator[Words]:
    """Yield two neighbours in a name that were written as one word. One may be misheard too."""
    for at in range(2, len(word) - 1):
        first, last = word[:at], word[at:]
        pairs = [(first, last)]
        if _is_named(catalog, first):
            pairs += ((first, other) for other in _alike(catalog, last))
        if _is_named(catalog, last):
            pairs += ((other, last) for other in _alike(catalog, first))
        yield from (pair for pair in pairs if pair in _KIND_PAIRS() or is_in_a_name(catalog, pair))


def _misheard_verbs(keys: Words, stuck: int) -> list[str]:
    """Match "Brighton the lights". After another verb or "the", a strange word is a name."""
    if (
        keys[stuck] in _KNOWN_WORDS()
        or not _is_word(keys[stuck])
        or FALLBACK not in languages_heard()
    ):
        return []
    before = (tags for key in keys[:stuck] if key != COMMA for tags in LEXICON().get((key,), ()))
    if not all(tags.keys() & {"prefix", "filler"} for tags in before):
        return []
    return [] if _KIND_WORDS().isdisjoint(keys[stuck:]) else _VERBS.get(sound(keys[stuck]), [])


def _one_letter_apart(a: str, b: str) -> bool:
    """Allow one letter changed, added or dropped, or two neighbours swapped."""
    if len(b) < _SHORTEST_TYPO or abs(len(a) - len(b)) > 1:
        return False
    at = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(a))
    a, b = a[min(at, len(b)) :], b[at:]
    return a[1:] in (b[1:], b) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def _words_of(catalog: Catalog) -> list[str]:
    return sorted(
        filter(str.isalpha, _KIND_WORDS().union(catalog.with_word, catalog.places_with_word))
    )


def _by_letter(catalog: Catalog) -> dict[str, list[str]]:
    """Index the words of the home's names by their first letter: "right" is never "light"."""
    index: dict[str, list[str]] = catalog.derived.setdefault(("by letter", _KIND_WORDS()), {})
    for word in () if index else _words_of(catalog):
        index.setdefault(word[0], []).append(word)
    return index


def _by_sound(catalog: Catalog, *, han: bool = False) -> dict[str, list[str]]:
    key = ("by sound", han, _KIND_WORDS())
    index: dict[str, list[str]] = catalog.derived.setdefault(key, {})
    if not index:
        index.update(_index_sounds(w for w in _words_of(catalog) if has_han(w) == han))
    return index


def _index_sounds(words: Iterable[str]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for word in words:
        if len(key := _pinyin(word) if has_han(word) else sound(word)) >= _FEWEST_SOUNDS:
            index.setdefault(key, []).append(word)
    return index


# The sound of English

_ENGLISH = table("en", "sounds")["english"]
_VOWEL = re.compile(f"[{_ENGLISH['vowels']}]")
_DOUBLED = re.compile(r"(.)\1+")


class _Rules:
    """Rewrites a text in one pass: at each place, by the first pattern that matches."""

    def __init__(self, name: str) -> None:
        patterns, self._sounds = zip(*_ENGLISH[name], strict=True)
        either = "|".join(f"({pattern})" for pattern in patterns)
        self._pattern = re.compile(either.replace("C", "[^aeiouy]").replace("V", _VOWEL.pattern))

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._sounds[(match.lastindex or 1) - 1], text)


_SPELLING, _SHORT_WORD = _Rules("spelling"), _Rules("short_word")
_FIRST_VOWEL, _AFTER_FIRST_VOWEL = _Rules("first_vowel"), _Rules("after_first_vowel")


@lru_cache(maxsize=16384)
def sound(*words: str) -> str:
    """Return a key that is equal for English words that sound alike. Several are read as one."""
    sounds = _DOUBLED.sub(r"\1", "".join(map(_SPELLING, words)))
    if len(vowels := list(_VOWEL.finditer(sounds))) < 2:
        return _SHORT_WORD(sounds)
    start, end = vowels[0].span()
    return sounds[:start] + _FIRST_VOWEL(sounds[start:end]) + _AFTER_FIRST_VOWEL(sounds[end:])


# Chinese

_READ_AS = derived(lambda: dict[str, str](ChainMap(*entries(PARSER_FILES(), "sounds"))))


def _in_han(catalog: Catalog, keys: Words, stuck: int) -> Iterator[_Correction]:
    """Correct one character near `stuck`, or a whole name in which each sounds the same."""
    near = range(max(0, stuck - 1), min(stuck + 5, len(keys)))
    for at in (at for at in near if has_han(keys[at])):
        alike = _by_sound(catalog, han=True).get(_pinyin(keys[at]), ())
        yield from ((at, at + 1, (word,)) for word in alike)
    if not has_han(keys[stuck]):
        return
    for start in range(max(0, stuck - 2), stuck + 1):
        heard = ""
        for end, key in enumerate(keys[start : start + _LONGEST_HAN_NAME], start + 1):
            heard += _pinyin(key) if has_han(key) else key
            for name in _names_by_pinyin(catalog).get(heard, ()):
                if sum(a != b for a, b in zip(name, keys[start:end], strict=True)) > 1:
                    yield start, end, name


def _names_by_pinyin(catalog: Catalog) -> dict[str, list[Words]]:
    """Index places, and longer names of devices: two syllables alone could be any word."""
    if (cached := ("by pinyin", _KIND_WORDS())) not in catalog.derived:
        index = catalog.derived[cached] = {}
        names = (
            key for key in (*catalog.named, *KIND_NAMED()) if 2 < len(key) <= _LONGEST_HAN_NAME
        )
        for key in dict.fromkeys((*catalog.places_named, *names)):
            if all(map(has_han, key)):
                index.setdefault("".join(map(_pinyin, key)), []).append(key)
    found: dict[str, list[Words]] = catalog.derived[cached]
    return found


def _pinyin(character: str) -> str:
    """Return it without its tone, and in brackets, so that it is like no English word's key."""
    return f"[{_READ_AS().get(character) or _slug(character)}]"


_slug = lru_cache(maxsize=8192)(slugify)


_VERBS = _index_sounds(_ENGLISH["verbs"].split())
# Fills the caches off the event loop. The table of pinyin takes 4 MB, so it waits for Chinese.
derived(lambda: _index_sounds(_KIND_WORDS()))
