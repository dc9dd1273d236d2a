"""BERT's tokenizer."""

import string
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

_LONGEST_WORD = 100
_IDEOGRAPHS = (
    (0x4E00, 0x9FFF),
    (0x3400, 0x4DBF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2CEAF),
    (0x2F800, 0x2FA1F),
)


@dataclass(frozen=True, slots=True)
class WordPiece:
    """Pieces that continue a word start with `##`."""

    pieces: Mapping[str, int]
    unknown: int
    lowercase: bool = True
    strip_accents: bool = True
    split_ideographs: bool = True

    def __call__(self, text: str) -> list[int]:
        """Return the tokens of a text."""
        if self.strip_accents:
            text = unicodedata.normalize("NFD", text)
        words = "".join(map(self._spaced, text)).split()
        return [token for word in words for token in self._cut(word)]

    def _spaced(self, character: str) -> str:
        category = unicodedata.category(character)
        if character in "\t\n\r":
            return " "
        if category in ("Cc", "Cf", "Co", "Cs") or character == "\ufffd":
            return ""
        if category == "Mn" and self.strip_accents:
            return ""
        if category[0] == "P" or character in string.punctuation:
            return f" {character} "
        if category == "Lo" and self.split_ideographs:
            code = ord(character)
            if any(first <= code <= last for first, last in _IDEOGRAPHS):
                return f" {character} "
        return character.lower() if self.lowercase else character

    def _cut(self, word: str) -> list[int]:
        if len(word) > _LONGEST_WORD:
            return [self.unknown]
        tokens, mark = [], ""
        while word:
            for end in range(len(word), 0, -1):
                if (token := self.pieces.get(mark + word[:end])) is not None:
                    break
            else:
                return [self.unknown]
            tokens.append(token)
            word, mark = word[end:], "##"
        return tokens
