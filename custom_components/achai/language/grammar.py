"""What a language's `[grammar]` switches on, and how its words may be spelled.

`en/parser.toml` explains the keys. English and Chinese have no such table.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from .loading import Files, Loaded, entries
from .text import WORD, fold, without_accents

_APOSTROPHES = re.compile("['’`´]")
_THOUSANDS = re.compile(r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3})(?!\d)")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(\d+),(\d\d?)(?![\d]|[.,]\d)")
_ORDINAL_MARK = re.compile(r"(?<=\d) ?º")
_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae"})
_SHORTEST_STEM = 3


class Grammar:
    """The grammar of one language."""

    def __init__(self, table: dict[str, Any]) -> None:
        def listed(key: str) -> list[str]:
            return [word for item in table.get(key, "").split(",") if (word := fold(item).strip())]

        self.verbs_lead: bool = table.get("verbs_lead", False)
        self.head_first: bool = table.get("head_first", False)
        self.compounds: bool = table.get("compounds", False)
        self._decimal_comma: bool = table.get("decimal_comma", False)
        self._elision: bool = table.get("elision", False)
        self._spellings: dict[str, str] = table.get("spellings", {})
        self._spelled_out = str.maketrans(self._spellings) | _LIGATURES
        self.links = frozenset(form for word in listed("name_links") for form in self.forms(word))
        self.clitics = tuple(map(self.bare, listed("clitics")))
        self.whole_words = tuple(map(self.bare, listed("whole_words")))
        self.same_in_plural = tuple(map(self.bare, listed("same_in_plural")))
        self.plural_articles = frozenset(listed("plural_articles"))
        self.endings = ("", *listed("endings"))
        pairs = [pair.partition(":") for pair in listed("plurals")]
        self._plurals = [
            (form, singular)
            for plural, _, singular in pairs
            for form in dict.fromkeys((plural, plural.translate(self._spelled_out)))
        ]

    def fold(self, text: str) -> str:
        """Fold a text, with elided words set apart, and numbers written as in English."""
        text = _APOSTROPHES.sub(" " if self._elision else "", _ORDINAL_MARK.sub("°", text))
        if self._decimal_comma:
            text = _DECIMAL_COMMA.sub(r"\1.\2", _THOUSANDS.sub(r"\1\2", text))
        return fold(text)

    def words(self, name: str) -> tuple[str, ...]:
        """Return the words of a name that count: "lampe du salon" is "lampe salon"."""
        return self.without_links(WORD.findall(self.fold(name)))

    def without_links(self, words: Sequence[str]) -> tuple[str, ...]:
        """Drop articles and the like. A last word is none: "Lampe D"."""
        return (*(word for word in words[:-1] if word not in self.links), *words[-1:])

    def forms(self, word: str) -> tuple[str, ...]:
        """Return the ways in which a word is typed, the right one first: tür, tuer, tur."""
        if word.isascii():
            return (word,)
        spelled_out = without_accents(word.translate(self._spelled_out))
        return tuple(dict.fromkeys((word, spelled_out, without_accents(word))))

    def bare(self, word: str) -> str:
        """Return what all the `forms` of a word have in common."""
        for letter, spelling in self._spellings.items():
            word = word.replace(spelling, letter)
        return word if word.isascii() else without_accents(word).translate(_LIGATURES)

    def singulars(self, word: str) -> Iterator[str]:
        """Yield what a word may be the plural of. Most of these are no words."""
        for plural, singular in self._plurals:
            if word.endswith(plural) and len(found := word.removesuffix(plural) + singular) > 1:
                yield found

    def plurals(self, word: str) -> Iterator[str]:
        """Yield what may be the plural of a word."""
        for plural, singular in self._plurals:
            if word.endswith(singular) and len(word) >= _SHORTEST_STEM:
                yield word.removesuffix(singular) + plural

    def inflections(self, word: str) -> Iterator[str]:
        """Yield a word with each other ending, and with none."""
        for ending in self.endings:
            if word.endswith(ending) and len(stem := word.removesuffix(ending)) >= _SHORTEST_STEM:
                yield from (stem + other for other in self.endings if other != ending)


def _grammar(files: Files) -> Grammar | None:
    return next(map(Grammar, entries(files, "grammar")), None)


GRAMMAR = Loaded("parser", _grammar)
"""The grammar of the language that is heard, if it has one."""
