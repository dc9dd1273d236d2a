"""A sentence in any language, as the pieces that phrases are compared by."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from ...language.text import fold

LONGEST_SENTENCE = 200

type Keys = tuple[str, ...]

# In these scripts a slot's value runs straight into the next word, so each character is a piece.
_JOINED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff㐀-鿿가-힣\uff66-\uff9f"
_LETTER = rf"[^\W\d_{_JOINED}]"
_PIECE = re.compile(
    # A number keeps its sign and its marks, or "-5", ".5" and "1,5" would pass for 5.
    rf"((?:(?<!{_LETTER}|\d)[-−－.．])?\d+(?:[.,．]\d+)*|{_LETTER}+(?:['’]{_LETTER}+)*)"
    # Speech-to-text puts in pauses and hyphens at will.
    rf"|[\s,.!;，。！；．、¿¡]|(?<={_LETTER})-(?={_LETTER})"
    r"|(.[\uff9e\uff9f]?)"
)
_ENDS = " \t\n\u3000.,!?;:~…。，！？；：．｡、～؟।"


class Sentence(NamedTuple):
    """The folded pieces, and where each is in the text."""

    text: str
    keys: Keys
    spans: tuple[tuple[int, int], ...]

    def said(self, start: int, end: int) -> str:
        """Return some pieces as they were written."""
        return self.text[self.spans[start][0] : self.spans[end - 1][1]]


def without_end(text: str) -> str:
    """Drop the punctuation that ends a sentence."""
    return text.rstrip(_ENDS)


def read_sentence(text: str) -> Sentence:
    """Split text, leaving out differences of case, width and spacing."""
    text = unicodedata.normalize("NFC", text)
    pieces = [(key, m.span()) for m in _PIECE.finditer(text) if m.lastindex and (key := _key(m[0]))]
    keys, spans = zip(*pieces, strict=True) if pieces else ((), ())
    return Sentence(text, keys, spans)


@lru_cache(maxsize=4096)
def _key(piece: str) -> str:
    return fold(piece).replace("i\u0307", "i").replace("−", "-")
