"""Reads a text as the roles of its words and numbers, by which `codes.py` tells what is a code."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ..language import tables
from ..language.loading import derived
from ..language.text import FOLDED_HAN, fold, without_accents
from .encoding import Json

HIDDEN = "[code]"


class Role(StrEnum):
    """What a word or number is to the rules. One letter each, so that a sentence is a string."""

    # `language/en/codes.toml` explains these, under the same names.
    SECRET, CODE, KEYPAD, GUARDED, UNLOCK, OPEN = "S", "C", "K", "G", "V", "W"
    TOPIC, KIND, PLACE, NETWORK, UNIT = "T", "R", "P", "I", "U"
    IS, TO, WITH, BY, IN, AT, OF, AND = "e", "t", "w", "b", "i", "a", "o", "d"
    FILLER, WHEN, ADMIT = "f", "q", "l"

    WORD = "x"
    """Any other word."""
    STOP, COMMA = "s", "c"
    DIGITS = "N"
    """A number of 4 to 8 digits."""
    ORDINARY = "Y"
    """A number of 4 to 8 digits that may well be a year, a time or an amount."""
    ODD = "Z"
    """A number of 3 digits, or of over 8."""
    SHORT = "n"
    MIXED = "A"
    """A number with letters in it."""
    HIDDEN = "M"
    """A code that has been hidden."""


_CONTENT = "secret code keypad guarded unlock open topic kind place network unit admit".split()
_GRAMMAR = "is to with by in at of and filler when".split()
_MARKS: dict[str, str] = (
    dict.fromkeys(".!?。\n", Role.STOP)
    | dict.fromkeys(",;、", Role.COMMA)
    | dict.fromkeys(":=", Role.IS)
    | dict.fromkeys("%°€$£¥₽", Role.UNIT)
    | {HIDDEN: Role.HIDDEN}
)
_NAMES = (Role.SECRET, Role.CODE)
_MAKE_A_SECRET = (Role.SECRET, Role.KEYPAD, Role.GUARDED, Role.UNLOCK, Role.OPEN)
_MAKE_NO_SECRET = (Role.TOPIC, Role.KIND, Role.NETWORK)

_UNSPACED = "぀-ヿ㐀-鿿가-힣〇"
IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PLAIN_DIGITS = re.compile(r"\d+|\d(?:[-.,]\d)+|\d{1,3}(?:-\d{1,3})+")
_GROUPED_DIGITS = re.compile(r"\d{1,3}[.,]\d{3}|\d{3,4}(?:-\d{3,4})+")
_ORDINARY = re.compile(r"(?:19|20)\d\d|0\d[0-5]\d|(?:1\d|2[0-3])[0-5][05]|\d+00")
_LONGEST_WORD = 80  # Finnish writes a number of four digits as one word.
_LONGEST_STEM = 16
_SHORTEST_COMPOUND = 10
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9 %,.!?']*")
_MOST_READINGS = 3
_FIRST = ("en", "zh", "de", "fr", "es", "it", "nl", "pt")
"""Where languages disagree about a word, or fit a sentence equally, these win."""


@dataclass(frozen=True, slots=True)
class Reading:
    """A text in one language: a role for each word or number, and where each stands."""

    roles: str
    spans: Sequence[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class _Language:
    grammar: dict[str, str]
    numbers: dict[str, int]


@lru_cache(maxsize=4096)
def _bare(word: str) -> str:
    """Drop case, width and accents."""
    return without_accents(fold(word))


def _roles_in(lists: Json, keys: Sequence[str]) -> dict[str, str]:
    return {word: Role[key.upper()] for key in keys for word in lists.get(key, "").split()}


# Read on import, which HA does off the event loop.
_LISTS = {code: dict[str, Any]() for code in _FIRST} | tables("codes")
_NUMBER_WORDS = (Path(__file__).parents[1] / "language/number_words.json").read_bytes()


class _Words:
    """The words of all languages."""

    def __init__(self) -> None:
        self.roles: dict[str, str] = {}
        """The roles that hold everywhere."""
        self.languages: dict[str, _Language] = {}
        self.homes: dict[str, tuple[str, ...]] = {}
        """The languages of each word."""
        spelled = json.loads(_NUMBER_WORDS)["languages"]
        for name, lists in _LISTS.items():
            self._add(name, lists, spelled.get(name, {}))
        _bare.cache_clear()
        short = sorted(
            (value, word)
            for language in self.languages.values()
            for word, value in language.numbers.items()
            if word.isascii() and len(word) < _SHORTEST_COMPOUND
        )
        self.digits_of = {word: len(str(value)) for value, word in short}
        unspaced = (word for word in self.homes if IS_UNSPACED.match(word) and word[1:])
        tokens = (
            re.escape(HIDDEN),
            r"[+$€£¥]?\d+(?:[-.,:/]\d+)+",
            r"[+$€£¥]\d+",
            rf"[^\W_{_UNSPACED}]+",
            *sorted(unspaced, key=len, reverse=True),
            rf"[{_UNSPACED}{re.escape(''.join(_MARKS.keys() - {HIDDEN}))}]",
        )
        self.token = re.compile("|".join(tokens))

    def _add(self, name: str, lists: Json, numbers: dict[str, int]) -> None:
        own = {_bare(word): role for word, role in _roles_in(lists, _CONTENT).items()}
        self.roles = own | self.roles
        exact = _roles_in(lists, _GRAMMAR)
        grammar = {_bare(word): role for word, role in exact.items()} | exact  # "è" is not "e".
        numbers |= {_bare(word): value for word, value in lists.get("numbers", {}).items()}
        self.languages[name] = _Language(grammar, numbers)
        homes, alone = self.homes, (name,)  # Shared by the words that only this language has.
        for word in {*own, *grammar, *numbers}:
            homes[word] = homes[word] + alone if word in homes else alone


_words = cache(_Words)
derived(_words)  # So that they are built off the event loop, with the first request's language.
# These keep a text's length, so that a token's place is the same in the text as it was written.
_SAME_LENGTH = FOLDED_HAN | {
    point: folded
    for point in range(0xFF01, 0xFF5F)
    if len(folded := fold(chr(point))) == 1 and folded != chr(point)
}


def may_hold_a_code(text: str) -> bool:
    """Rule out, quickly, a plain sentence whose numbers have fewer than three digits in all."""
    if not _PLAIN_TEXT.fullmatch(text):
        return True
    words = re.findall("[a-z]+", text.lower())
    digits_of = _words().digits_of
    digits = sum(digits_of.get(word, 0) for word in words) + sum(map(str.isdigit, text))
    return digits >= 3 or any(len(word) >= _SHORTEST_COMPOUND for word in words)


def readings(text: str, cues: str = "") -> Iterator[Reading]:
    """Read `text` in the languages that know most of its words, if a word has a role of `cues`."""
    languages, homes = _words().languages, _words().homes
    tokens = list(_words().token.finditer(text.translate(_SAME_LENGTH)))
    words = [token[0][:_LONGEST_WORD].lower() for token in tokens]
    known = {word: _content(word) for word in set(words)}
    if cues and not any(role in cues for role, _ in known.values()):
        return
    votes = Counter(name for _, entry in known.values() for name in homes.get(entry, ()))
    most = max(votes.values(), default=0)
    for name in [name for name in languages if votes[name] == most][:_MOST_READINGS]:
        yield _read(words, [token.span() for token in tokens], known, languages[name])


def _content(word: str) -> tuple[str, str]:
    """Return the role that a word has in any language, and the entry that gave it."""
    if word in _MARKS or word.isdecimal():
        return _MARKS.get(word, Role.WORD), word
    bare, known = _bare(word), _words().roles
    if bare in known or bare in _words().homes:
        return known.get(bare, Role.WORD), bare
    sizes = range(min(len(bare), _LONGEST_STEM), 2, -1)
    end = next((entry for size in sizes if (entry := f"*{bare[-size:]}") in known), "")
    # "Türcode" is a secret, and "Fehlercode" is none.
    if end and end[1:] != bare and known[end] in _NAMES:
        first = bare[: 1 - len(end)]
        roles = (_content(form)[0] for form in (first, first[:-1], first[:-2]) if form[2:])
        role = next((role for role in roles if role != Role.WORD), Role.WORD)
        unknown = known[end] if first[3:] else Role.WORD
        if role in _MAKE_A_SECRET:
            return Role.SECRET, end
        return role if role in _MAKE_NO_SECRET else unknown, end
    entry = next((entry for size in sizes if (entry := f"{bare[:size]}*") in known), end)
    return known.get(entry, Role.WORD), entry


def _read(
    words: list[str],
    places: list[tuple[int, int]],
    known: dict[str, tuple[str, str]],
    language: _Language,
) -> Reading:
    grammar = language.grammar
    role_of = {w: grammar.get(w) or grammar.get(_bare(w)) or role for w, (role, _) in known.items()}
    value_of = {word: _value(_bare(word), language.numbers) for word in known}
    roles, spans, at = list[str](), list[tuple[int, int]](), 0
    while at < len(words):
        if any(map(str.isdecimal, words[at])):
            end, role = _in_digits(words, at)
        else:
            end, role = _in_words(words, at, value_of, role_of)
        role = role or role_of[words[at]]
        # Where words have no spaces between them, a stretch of unknown characters is one word.
        if not (role == Role.WORD and roles[-1:] == [Role.WORD] and IS_UNSPACED.match(words[at])):
            roles.append(role)
            spans.append((places[at][0], places[end - 1][1]))
        at = end
    return Reading("".join(roles), spans)


def _value(word: str, numbers: dict[str, int]) -> int | None:
    """Return a number word's value. A compound, as German writes 4821, counts as a thousand."""
    if word in numbers or len(word) < _SHORTEST_COMPOUND:
        return numbers.get(word)
    sizes = range(3, min(len(word) - 2, _LONGEST_STEM + 8))
    starts = any(word[: size + 1] in numbers for size in sizes)
    return 1000 if starts and any(word[-size:] in numbers for size in sizes) else None


def _in_digits(words: list[str], start: int) -> tuple[int, str]:
    """Return the end and the role of a number such as 4821, 48 21 or 4, 8, 2, 1."""
    word, end = words[start], start + 1
    digits = re.sub(r"\D", "", word)
    if word.isalnum() and not word.isdecimal():
        is_amount = _content(word.lstrip("0123456789"))[0] == Role.UNIT
        return end, Role.MIXED if len(digits) >= 3 and not is_amount else Role.WORD
    if not _PLAIN_DIGITS.fullmatch(word):
        return end, Role.ODD if _GROUPED_DIGITS.fullmatch(word) else Role.WORD
    while len(word) <= 3:
        after = end + (words[end : end + 1] in ([","], ["、"]) and len(word) <= 2)
        if after >= len(words) or not words[after].isdecimal() or len(words[after]) > 3:
            break
        digits, end = digits + words[after], after + 1
    return end, _role_of_digits(digits) or Role.SHORT


def _in_words(
    words: list[str], start: int, value_of: dict[str, int | None], role_of: dict[str, str]
) -> tuple[int, str]:
    """Return the end and the role of a number in words, or no role if none starts here."""
    values, end, at = list[int](), start + 1, start
    while at < len(words):
        if (value := value_of[words[at]]) is not None:
            if values and 0 < value < 10 and values[-1] in range(20, 100, 10):
                value += values.pop()
            values.append(value)
            end = at + 1
        elif not (values and at == end and role_of[words[at]] in (Role.COMMA, Role.AND)):
            break
        at += 1
    if max(values, default=0) < 100:
        role = _role_of_digits("".join(map(str, values)))
    else:
        role = Role.ORDINARY if max(values) >= 1000 or 10 < values[0] < 100 else Role.ODD
    return (end, role) if role else (start + 1, "")


def _role_of_digits(digits: str) -> str:
    if 4 <= len(digits) <= 8:
        return Role.ORDINARY if _ORDINARY.fullmatch(digits) else Role.DIGITS
    return Role.ODD if len(digits) >= 3 else ""
