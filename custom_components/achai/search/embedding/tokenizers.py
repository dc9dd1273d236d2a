"""BERT's WordPiece and XLM-RoBERTa's Unigram tokenizer.

The `tokenizers` package would add 285 MB of memory for the multilingual model.
"""

import math
import string
import unicodedata
from array import array
from collections.abc import Iterable, Mapping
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


WORD_START = "▁"
_UNKNOWN_PENALTY = 10


class Unigram:
    """Cuts each word into the pieces whose scores add up highest."""

    def __init__(self, pieces: Iterable[tuple[str, float]], unknown: int, charsmap: bytes) -> None:
        self._tokens: dict[str, int] = {}
        self._scores = array("d")
        for token, (piece, score) in enumerate(pieces):
            self._scores.append(score)
            if not (len(piece) > 2 and piece[0] == "<" and piece[-1] == ">"):  # Such as </s>.
                self._tokens[piece] = token
        self._longest = max(map(len, self._tokens))
        self._unknown, self._unknown_score = unknown, min(self._scores) - _UNKNOWN_PENALTY
        # The map is a double-array trie over UTF-8, followed by the replacements it points to.
        end = 4 + int.from_bytes(charsmap[:4], "little")
        self._trie, self._replacements = array("I", charsmap[4:end]), charsmap[end:]

    def __call__(self, text: str) -> list[int]:
        """Return the tokens of a text."""
        words = self._normalise(text).replace(WORD_START, " ").split()
        return [token for word in words for token in self._cut(WORD_START + word)]

    def _normalise(self, text: str) -> str:
        data, result, at = text.encode(errors="ignore"), bytearray(), 0
        while at < len(data):
            replacement, at = self._longest_rule(data, at)
            result += replacement
        return result.decode(errors="ignore")

    def _longest_rule(self, data: bytes, start: int) -> tuple[bytes, int]:
        found, trie = (data[start : start + 1], start + 1), self._trie
        node = _offset(trie[0]) if trie else 0
        for at in range(start, len(data)):
            node ^= data[at]
            if not data[at] or node >= len(trie) or trie[node] & 0x800000FF != data[at]:
                break
            has_leaf = trie[node] & 0x100
            node ^= _offset(trie[node])
            if has_leaf:
                first = trie[node] & 0x7FFFFFFF
                found = self._replacements[first : self._replacements.index(0, first)], at + 1
        return found

    def _cut(self, word: str) -> list[int]:
        best = [0.0] + [-math.inf] * len(word)
        last = [(0, self._unknown)] * len(best)
        for start in range(len(word)):
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                if (token := self._tokens.get(word[start:end])) is not None:
                    score = self._scores[token]
                elif end == start + 1:
                    token, score = self._unknown, self._unknown_score
                else:
                    continue
                if best[start] + score > best[end]:
                    best[end], last[end] = best[start] + score, (start, token)
        tokens: list[int] = []
        end = len(word)
        while end:
            end, token = last[end]
            if token != self._unknown or tokens[-1:] != [token]:
                tokens.append(token)
        return tokens[::-1]


def _offset(unit: int) -> int:
    return (unit >> 10) << ((unit & 0x200) >> 6)
