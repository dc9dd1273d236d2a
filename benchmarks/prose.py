"""Made-up English and Chinese, whose words are as unevenly common as real ones, by Zipf's law."""

import random
from dataclasses import dataclass
from itertools import accumulate

from benchmarks.belongings import word

VOCABULARY, CHARACTERS = 30_000, 3000
KINDS = ("common", "middling", "rare", "absent")
_FILLER = {
    "en": "the a of to and in is it for that on with".split(),
    "zh": "的 了 是 在 和 吗".split(),
}


@dataclass(frozen=True)
class Size:
    messages: int  # Each is archived, and so is a memory too.
    facts: int
    receipts: int
    manuals: int

    def __mul__(self, times: int) -> Size:
        return Size(*(count * times for count in vars(self).values()))


def _zipf(count: int) -> list[float]:
    return list(accumulate(1 / (rank + 10) for rank in range(count)))


class Prose:
    """The commonest word is in one message of eight, and the 300th in one of 250."""

    def __init__(self, language: str) -> None:
        self.random, self._filler = random.Random(1), _FILLER[language]
        self._weights, self._space = _zipf(VOCABULARY), " " * (language == "en")
        if language == "en":
            self._words = self.random.sample([*map(word, range(VOCABULARY * 10))], VOCABULARY)
            self.rare, self._absent = "zeppelin", "quixotry"
        else:
            signs, weights = [chr(0x4E00 + n) for n in range(CHARACTERS)], _zipf(CHARACTERS)
            pairs = (self.random.choices(signs, cum_weights=weights, k=2) for _ in self._weights)
            self._words = [*map("".join, pairs)]
            self.rare, self._absent = "鹦鹉", "饕餮"

    def text(self, words: int) -> str:
        """Return a sentence with about so many words that mean something."""
        count = self.random.randint((words + 1) // 2, words * 3 // 2)
        chosen = self.random.choices(self._words, cum_weights=self._weights, k=count)
        chosen += self.random.choices(self._filler, k=count * 2 // 3)
        self.random.shuffle(chosen)
        return self._space.join(chosen)

    def query(self, kind: str, number: int, words: int) -> str:
        """Return words to look for. `rare` is only in the oldest chat and the oldest manual."""
        if kind in ("rare", "absent"):
            return self.rare if kind == "rare" else self._absent
        first = number + (0 if kind == "common" else 300)
        return " ".join(self._words[first : first + words])
