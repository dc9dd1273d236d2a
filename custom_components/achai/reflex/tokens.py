"""A sentence as words and marks."""

import re
from typing import NamedTuple

from ..language.text import WORD, fold, singular

COMMA = ","

_APOSTROPHE_S = re.compile(r"(?<=[a-z])['’]s\b", re.IGNORECASE)
_CLIPPED = "\ue000"  # Stands in for the apostrophe, which folding drops.
# The marks of "22,5", "-5" and ".5" are kept as tokens that no word list has.
_TOKEN = re.compile(
    rf"(?P<word>{WORD.pattern})|(?P<sign>(?<=\d),(?=\d)|(?<![a-z\d])[-.](?=\d))|(?P<mark>\S)"
)
_PAUSES = frozenset(",.!;。")
_SILENT = frozenset('"“”‘()「」-–—_/~')


class Token(NamedTuple):
    """A folded, singular word, a Chinese character, or a mark."""

    key: str
    plural: bool = False
    clipped: bool = False
    """It ends in 's, which is "is" unless a noun follows."""


def tokens_of(text: str) -> tuple[Token, ...]:
    """Split a sentence. Every pause is a comma, and none is kept at either end."""
    tokens: list[Token] = []
    for match in _TOKEN.finditer(fold(_APOSTROPHE_S.sub(f"s{_CLIPPED}", text))):
        if word := match["word"]:
            tokens.append(Token(singular(word), singular(word) != word))
        elif match[0] == _CLIPPED and tokens:
            tokens[-1] = tokens[-1]._replace(clipped=True)
        elif match["sign"]:
            tokens.append(Token("±"))
        elif match[0] in _PAUSES:
            if tokens and tokens[-1].key != COMMA:
                tokens.append(Token(COMMA))
        elif match[0] not in _SILENT:
            tokens.append(Token(match[0]))
    return tuple(tokens[:-1] if tokens and tokens[-1].key == COMMA else tokens)


def keys_of(text: str) -> tuple[str, ...]:
    """Return the tokens without their grammatical number."""
    return tuple(token.key for token in tokens_of(text))
