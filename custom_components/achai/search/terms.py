"""Turns a text into the terms that the keyword index holds for it."""

import re
import zlib
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

from homeassistant.util import dt as dt_util

from ..language import FALLBACK, code_of, tables
from ..language.loading import SCRIPTS
from ..language.text import fold, without_accents

TERMS_VERSION = 2
"""Raise it whenever a text's terms change. Stored passages are then indexed again."""

_UNSPACED = "぀-ヿ㐀-鿿가-힣\U00020000-\U0003134f"
UNSPACED = re.compile(f"[{_UNSPACED}]+")
_PIECE = re.compile(rf"[{_UNSPACED}]+|\d+(?:\.\d+)?|[^\W\d_{_UNSPACED}]+")
_LONGEST_WORD = 40
_ELISION = re.compile(r"['’](?!(?:ll|re|ve)\b)(?=[^\W\d]{2})")  # "L'armoire" is two words.
_POSSESSIVE = re.compile(r"['’]s\b", re.IGNORECASE)


class Vocabulary:
    """The word lists of English, of the script languages and of the home's language.

    The index is stored, so its terms cannot depend on a request, or on the languages in use.
    """

    def __init__(self, language: str = FALLBACK) -> None:
        """Read the files, which blocks."""
        always, code = {FALLBACK, *SCRIPTS}, code_of(language)
        self.lists = tables("search_words", {code, *always})
        own = {} if code in always else self.lists.get(code, {})
        self.stop_words = frozenset(map(fold, self.words("stop_words")))
        self.irregular = dict(fold(pair).split(":") for pair in self.words("irregular"))
        self.rules = [(re.compile(old), new) for old, new in own.get("stemming", ())]
        self.stem = lru_cache(maxsize=4096)(self._stem)
        self.months = [self.stem(fold(month)) for month in self.words("months")]
        indexed = [own.get(key) for key in ("stop_words", "irregular", "stemming", "months")]
        self.checksum = zlib.crc32(repr(indexed).encode()) if own else 0

    def words(self, name: str) -> list[str]:
        """Return the words of a list in `search_words.toml`."""
        return [word for lists in self.lists.values() for word in lists.get(name, "").split()]

    def _stem(self, word: str) -> str:
        """Apply the home's rules. The index then applies those of English to what is left."""
        if self.rules:
            word = without_accents(word)
            for ending, new in self.rules:
                word = ending.sub(new, word)
        return word


_BASIC = Vocabulary()
_in_use = [_BASIC]
STOP_WORDS = _BASIC.stop_words
_SIMPLIFIED = str.maketrans({pair[0]: pair[1] for pair in _BASIC.words("character_forms")})


def vocabulary() -> Vocabulary:
    """Return the home's."""
    return _in_use[0]


def use_language(language: str) -> None:
    """Give texts the terms of a language from now on. This blocks."""
    _in_use[0] = _BASIC if code_of(language) in _BASIC.lists else Vocabulary(language)


def terms_version() -> int:
    """Return what the index is stamped with. Another language, or a change to one, changes it."""
    return TERMS_VERSION + 1000 * vocabulary().checksum


def normal(text: str) -> str:
    """Remove differences of case, width and script."""
    if vocabulary().rules:
        text = _ELISION.sub(" ", text)
    return fold(_POSSESSIVE.sub("", text)).translate(_SIMPLIFIED)


def pieces(text: str) -> list[str]:
    """Split into words, numbers and runs of Chinese, without stop words."""
    found: list[str] = _PIECE.findall(normal(text))
    return [_plain(piece) for piece in found if piece not in vocabulary().stop_words]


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
    return [*vocabulary().months[day.month - 1 :: 12], str(day.year), str(day.month), str(day.day)]


def in_scope(scope: int, term: str) -> str:
    """Prefix a term with its scope, as it is indexed. Digits do not affect the stemmer."""
    return f"{scope}.{term}"


def _plain(piece: str) -> str:
    if UNSPACED.match(piece):
        return piece
    if piece.isdecimal():
        piece = piece.lstrip("0") or "0"
    known = vocabulary()
    piece = known.irregular.get(piece, piece)[:_LONGEST_WORD]
    return known.stem(piece) if known.rules else piece
