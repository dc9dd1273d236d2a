"""What a sentence may have been, if one letter or character of a name was misheard."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from homeassistant.util import slugify

from ..home.catalog import Catalog
from ..home.kinds import KIND_NAMED
from ..language.text import has_han
from .lexicon import LANGUAGES, MEANINGS, forbidden
from .tokens import Token

# Shorter words are too often one letter from another word: "hall" and "hill".
_SHORTEST = 5
_MOST = 8
_SOUNDS: dict[str, str] = LANGUAGES["zh"]["sounds"]
_KIND_WORDS = frozenset(word for key in KIND_NAMED for word in key)
_KNOWN_WORDS = _KIND_WORDS | {word for key in MEANINGS for word in key}


def corrections(
    catalog: Catalog, tokens: Sequence[Token], stuck: int
) -> list[tuple[int, tuple[Token, ...]]]:
    """Return the sentence with one token changed near the word at `stuck`, and its position."""
    never = forbidden(tuple(token.key for token in tokens))
    found = [
        (at, (*tokens[:at], tokens[at]._replace(key=word), *tokens[at + 1 :]))
        for at in range(max(0, stuck - 1), min(stuck + 5, len(tokens)))
        if at not in never
        for word in _alike(catalog, tokens[at].key)
    ]
    return found if len(found) <= _MOST else []


def _alike(catalog: Catalog, word: str) -> Iterator[str]:
    if has_han(word):
        yield from (other for other in _vocabulary(catalog).get(_sound(word), ()) if other != word)
    elif len(word) >= _SHORTEST and word.isalpha() and word not in _KNOWN_WORDS:
        others = _vocabulary(catalog).get(_sound(word), ())
        if word not in others:
            yield from (other for other in others if _one_letter_apart(word, other))


def _vocabulary(catalog: Catalog) -> dict[str, list[str]]:
    if "sounds" not in catalog.derived:
        catalog.derived["sounds"] = {}
        for word in sorted(_KIND_WORDS.union(catalog.with_word, catalog.places_with_word)):
            if word.isalpha():
                catalog.derived["sounds"].setdefault(_sound(word), []).append(word)
    sounds: dict[str, list[str]] = catalog.derived["sounds"]
    return sounds


@lru_cache(maxsize=8192)
def _sound(word: str) -> str:
    """Return a character's toneless pinyin, or a word's first letter: "right" is never "light"."""
    return f"{_SOUNDS.get(word) or slugify(word)} " if has_han(word) else word[0]


def _one_letter_apart(a: str, b: str) -> bool:
    """Allow one letter changed, added or dropped, or two neighbours swapped."""
    if len(b) < _SHORTEST or abs(len(a) - len(b)) > 1:
        return False
    at = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(a))
    a, b = a[min(at, len(b)) :], b[at:]
    return a[1:] in (b[1:], b) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


for _word in _KIND_WORDS:  # Sounding out is slow, and HA imports off the event loop.
    _sound(_word)
