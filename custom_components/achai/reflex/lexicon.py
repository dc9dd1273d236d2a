"""A sentence as words and marks."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..agent.encoding import Json
from ..home.catalog import Words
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


type Tags = dict[str, str]

# Read on import, which HA does off the event loop.
LANGUAGES: dict[str, Json] = {
    path.stem: tomllib.loads(path.read_text("utf-8"))
    for path in sorted(Path(__file__).with_name("words").glob("*.toml"))
}


def phrases_in(text: str) -> Iterator[Words]:
    """Read phrases with commas between them."""
    return filter(None, map(keys_of, text.split(",")))


def _meanings() -> dict[Words, list[Tags]]:
    table: dict[Words, list[Tags]] = {(COMMA,): [{"and": "", "comma": ""}, {"fill": ""}]}
    for language in LANGUAGES.values():
        for meaning, text in language["words"].items():
            for key in phrases_in(text):
                tags = (tag.replace("*", "_".join(key)).partition("=") for tag in meaning.split())
                table.setdefault(key, []).append({name: value for name, _, value in tags})
    return table


def _listed(name: str) -> frozenset[Words]:
    return frozenset(key for words in LANGUAGES.values() for key in phrases_in(words.get(name, "")))


MEANINGS = _meanings()
NEVER, THINGS, NOT_IN_ITEMS = _listed("never"), _listed("things"), _listed("not_in_items")


def covered(keys: Words, phrases: frozenset[Words]) -> set[int]:
    """Return the positions at which a sentence has any of some short phrases."""
    return {
        position
        for start in range(len(keys))
        for end in range(start + 1, min(start + 3, len(keys)) + 1)
        if keys[start:end] in phrases
        for position in range(start, end)
    }


def forbidden(keys: Words) -> set[int]:
    """Return the positions of the negations, conditions and times in a sentence."""
    return covered(keys, NEVER)
