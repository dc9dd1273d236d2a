"""Turns a text into the terms that the keyword index holds for it."""

import re
from datetime import datetime
from itertools import pairwise

from homeassistant.util import dt as dt_util

from ..language import FALLBACK, tables
from ..language.loading import SCRIPTS
from ..language.text import fold

TERMS_VERSION = 2
"""Raise it whenever a text's terms change. Stored passages are then indexed again."""

# The index is stored, so its terms cannot depend on a request, or on the languages in use.
WORD_LISTS = tables("search_words", {FALLBACK, *SCRIPTS})

_UNSPACED = "぀-ヿ㐀-鿿가-힣\U00020000-\U0003134f"
UNSPACED = re.compile(f"[{_UNSPACED}]+")
_PIECE = re.compile(rf"[{_UNSPACED}]+|\d+(?:\.\d+)?|[^\W\d_{_UNSPACED}]+")
_LONGEST_WORD = 40
_POSSESSIVE = re.compile(r"['’]s\b", re.IGNORECASE)


def word_list(name: str) -> list[str]:
    """Return the words of a list in `search_words.toml`."""
    return [word for lists in WORD_LISTS.values() for word in lists.get(name, "").split()]


STOP_WORDS = frozenset(word_list("stop_words"))
_IRREGULAR = dict(pair.split(":") for pair in word_list("irregular"))
_SIMPLIFIED = str.maketrans({pair[0]: pair[1] for pair in word_list("character_forms")})
_MONTHS = word_list("months")


def normal(text: str) -> str:
    """Remove differences of case, width and script."""
    return fold(_POSSESSIVE.sub("", text)).translate(_SIMPLIFIED)


def pieces(text: str) -> list[str]:
    """Split into words, numbers and runs of Chinese, without stop words."""
    found: list[str] = _PIECE.findall(normal(text))
    return [_plain(piece) for piece in found if piece not in STOP_WORDS]


def search_terms(text: str) -> list[str]:
    """Return the words, with Chinese as single characters and pairs."""
    found: list[str] = []
    for piece in pieces(text):
        if UNSPACED.match(piece):
            found += [*piece, *map("".join, pairwise(piece))]
        else:
            found.append(piece)
    return found


def date_terms(time: float | None) -> list[str]:
    """Return the local date, in words and digits."""
    if time is None:
        return []
    try:
        day = datetime.fromtimestamp(time, dt_util.get_default_time_zone())
    except OverflowError, OSError, ValueError:
        return []
    return [*_MONTHS[day.month - 1 :: 12], str(day.year), str(day.month), str(day.day)]


def in_scope(scope: int, term: str) -> str:
    """Prefix a term with its scope, as it is indexed. Digits do not affect the stemmer."""
    return f"{scope}.{term}"


def _plain(piece: str) -> str:
    if UNSPACED.match(piece):
        return piece
    if piece.isdecimal():
        piece = piece.lstrip("0") or "0"
    return _IRREGULAR.get(piece, piece)[:_LONGEST_WORD]
