"""Reads numbers in digits and in each language's words, from `[numbers]` of its `parser.toml`."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from ..agent.encoding import Json
from ..home.catalog import Words
from ..language.grammar import GRAMMAR, Grammar
from ..language.loading import derived, entries
from ..language.text import fold
from .lexicon import PARSER_FILES, phrases_in

type _Reader = Callable[[Words, int], tuple[float, int] | None]

_LONGEST = 8
_MOST_WORDS = 6


class _Numbers:
    """The number words of the languages that are heard."""

    def __init__(self) -> None:
        tables, grammar = entries(PARSER_FILES(), "numbers"), GRAMMAR()
        units = [{word: n for n, word in enumerate(t.get("units", "").split())} for t in tables]
        self.points = [table["point"] for table in tables if "point" in table]
        self.halves = [key for table in tables for key in phrases_in(table.get("half", ""))]
        self.as_digits = {word: str(value) for each in units for word, value in each.items()}
        self.spellings = (self.as_digits, *({str(n): w for w, n in u.items()} for u in units))
        self.readers: list[_Reader] = [_digits] + [
            partial(_with_powers, own | table.get("other", {}), table["powers"])
            if "powers" in table
            else _joined(table, own, grammar)
            if grammar
            else _with_tens(table, own)
            for table, own in zip(tables, units, strict=True)
        ]


_NUMBERS = derived(_Numbers)


def number_at(keys: Words, start: int) -> tuple[float, int] | None:
    """Return the longest number that starts there, and where it ends."""
    numbers = _NUMBERS()
    readings = (read(keys, start) for read in numbers.readers)
    if (whole := next(filter(None, readings), None)) is None:
        return None
    value, end = whole
    for half in numbers.halves:
        if keys[end : end + len(half)] == half:
            return value + 0.5, end + len(half)
    if end + 1 < len(keys) and keys[end] in numbers.points and value == int(value):
        tenths = numbers.as_digits.get(keys[end + 1], keys[end + 1])
        if len(tenths) == 1 and tenths.isdecimal():
            return value + int(tenths) / 10, end + 2
    return value, end


def respellings(keys: Words) -> Iterator[Words]:
    """Yield a sentence with its small numbers as digits, and as words, since names have either."""
    for spelling in _NUMBERS().spellings:
        if not spelling.keys().isdisjoint(keys):
            yield tuple(spelling.get(key, key) for key in keys)


def _digits(keys: Words, start: int) -> tuple[float, int] | None:
    key = keys[start]
    return (float(key), start + 1) if key[0].isdecimal() and len(key) <= _LONGEST else None


def _with_tens(table: Json, units: dict[str, int]) -> _Reader:
    """Make the reader for a language that has a word for each ten, as in "twenty two"."""
    tens = {word: 20 + 10 * index for index, word in enumerate(table.get("tens", "").split())}
    hundreds = list(phrases_in(table.get("hundred", "")))

    def read(keys: Words, start: int) -> tuple[float, int] | None:
        for hundred in hundreds:
            if keys[start : start + len(hundred)] == hundred:
                return 100, start + len(hundred)
        if (ten := tens.get(keys[start])) is None:
            return (units[keys[start]], start + 1) if keys[start] in units else None
        unit = units.get(keys[start + 1], 0) if start + 1 < len(keys) else 0
        return (ten + unit, start + 2) if 0 < unit < 10 else (ten, start + 1)

    return read


def _joined(table: Json, units: dict[str, int], grammar: Grammar) -> _Reader:
    """Make the reader for numbers such as "einundzwanzig", however they are spaced."""

    def letters(text: str) -> str:
        return grammar.bare("".join(filter(str.isalpha, fold(text))))

    tens = {word: 20 + 10 * index for index, word in enumerate(table.get("tens", "").split())}
    simple = {letters(word): n for word, n in (units | tens | table.get("other", {})).items()}
    joins = ["", *map(letters, table.get("joins", "").split())]
    values: dict[str, float] = {}
    for (ten, high), (unit, low), join in product(simple.items(), simple.items(), joins):
        if high in range(20, 100, 10) and 0 < low < (20 if high in table.get("scores", ()) else 10):
            values[unit + join + ten if table.get("units_first") else ten + join + unit] = (
                high + low
            )
            if table.get("drops_vowel") and unit[0] in "aeiou":
                values[ten[:-1] + unit] = high + low
    values |= simple
    small = {word: value for word, value in values.items() if 0 < value < 100}
    for hundred in filter(None, map(letters, table.get("hundred", "").split(","))):
        values |= {hundred + word: 100 + value for word, value in small.items()} | {hundred: 100}
    halves = [letters(half) for half in table.get("half", "").split(",") if " " not in half.strip()]
    values |= {word + half: n + 0.5 for word, n in small.items() for half in halves if half}

    def read(keys: Words, start: int) -> tuple[float, int] | None:
        found, word = None, ""
        for end, key in enumerate(map(grammar.bare, keys[start : start + _MOST_WORDS]), start + 1):
            if key not in values and key not in joins and word + key not in values:
                break
            if (word := word + key) in values:
                found = values[word], end
        return found

    return read


def _with_powers(
    digits: dict[str, int], powers: dict[str, int], keys: Words, start: int
) -> tuple[float, int] | None:
    """Read a number whose digits are each followed by their power of ten, as in 二百三十."""
    total, last_power, after_zero, end = 0, 10_000, False, start
    digit: int | None = None
    while end < len(keys):
        if (power := powers.get(keys[end])) and power < last_power:
            if digit is None and power != 10:  # "百分之" is no hundred.
                break
            total, last_power, digit = total + (1 if digit is None else digit) * power, power, None
            after_zero = False
        elif keys[end] in digits and digit is None:
            digit = digits[keys[end]]
            if digit == 0 and total:
                digit, after_zero = None, True
        else:
            break
        end += 1
    # A last digit counts in the next place down: 两千七 is 2,700.
    place = last_power // 10 if total and not after_zero else 1
    return (total + (digit or 0) * place, end) if end > start else None
