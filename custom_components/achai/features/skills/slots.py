"""The typed gaps in a phrase, and what may fill each."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from ...home.catalog import Catalog
from ...language import TranslatedError
from ...language.text import words
from ...reflex.numbers import number_at
from . import shapes
from .sentence import Keys, Sentence, read_sentence

_KEYS_OF_TYPE = {
    "int": "min max",
    "float": "min max",
    "choice": "choices",
    "text": "",
    "area": "",
    "entity": "domain",
}
_MOST_CHOICES = 100
_MOST_PIECES = 16
_DIGITS = re.compile(r"-?\d{1,12}(?:[.,]\d{1,6})?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_MINUS = (("minus",), ("negative",), ("负",), ("負",), ("零", "下"))


class Filling(NamedTuple):
    """What a slot holds."""

    value: object
    """For the calls."""
    spoken: str
    """For the reply."""


@dataclass(frozen=True, slots=True)
class Slot:
    """Two slots are equal if they take the same words."""

    type: str
    low: float = -math.inf
    high: float = math.inf
    choices: frozenset[Keys] = frozenset()
    domain: str = ""

    @property
    def most_pieces(self) -> float:
        """Return how much of a sentence it can take up."""
        return math.inf if self.type == "text" else max([_MOST_PIECES, *map(len, self.choices)])


@dataclass(frozen=True, slots=True)
class NamedSlot:
    """A slot as one phrase declares it."""

    name: str
    slot: Slot
    fillings: dict[Keys, Filling]
    default: Filling | None

    def fill(self, sentence: Sentence, start: int, end: int, catalog: Catalog) -> Filling | None:
        """Read some pieces of a sentence. A number is read even if it is out of range."""
        keys, said = sentence.keys[start:end], sentence.said(start, end)
        match self.slot.type:
            case "choice":
                return self.fillings.get(keys)
            case "text":
                return Filling(said, said)
            case "area":
                places = catalog.places_named.get(words(said), []) if _is_words(keys) else []
                return Filling(places[0].name, places[0].name) if len(places) == 1 else None
            case "entity":
                return self._entity(said, catalog) if _is_words(keys) else None
        if (number := _number(keys)) is None or (self.slot.type == "int" and number % 1):
            return None
        value = number if number % 1 else int(number)
        return Filling(value, str(value))

    def allows(self, filling: Filling) -> bool:
        """Return whether the value is in range."""
        value = filling.value
        return not isinstance(value, int | float) or self.slot.low <= value <= self.slot.high

    def _entity(self, said: str, catalog: Catalog) -> Filling | None:
        named = catalog.get(catalog.named.get(words(said), ()))
        if not (found := [e for e in named if self.slot.domain in ("", e.domain)]):
            return None
        if len(found) == 1:
            return Filling(found[0].id, found[0].name)
        # The tool chooses among namesakes, but it would not know of the slot's domain.
        return Filling(said, said) if found == named else None


def read_slot(name: str, declared: object) -> NamedSlot:
    """Read a declaration, or raise `TranslatedError`. A type alone is the short form."""
    fields = declared if isinstance(declared, dict) else {"type": declared}
    if (kind := str(fields.get("type"))) not in _KEYS_OF_TYPE:
        raise TranslatedError("skills", "slot_type", name=name, types=", ".join(_KEYS_OF_TYPE))
    shapes.mapping(fields, name, f"type default {_KEYS_OF_TYPE[kind]}")
    try:
        low, high = (float(str(fields.get(k, end))) for k, end in (("min", "-inf"), ("max", "inf")))
    except ValueError:
        low = high = math.nan
    if not low <= high:
        raise TranslatedError("skills", "bad_value", key=f"{name}.min/max")
    fillings = _choices(fields.get("choices"), f"{name}.choices") if kind == "choice" else {}
    domain = shapes.text(fields.get("domain", ""), f"{name}.domain")
    default = Filling(fields["default"], str(fields["default"])) if "default" in fields else None
    named = NamedSlot(name, Slot(kind, low, high, frozenset(fillings), domain), fillings, default)
    if default and not named.allows(default):
        raise TranslatedError("skills", "bad_value", key=f"{name}.default")
    return named


def _choices(declared: object, key: str) -> dict[Keys, Filling]:
    is_mapping = isinstance(declared, dict)
    items = list(declared.items()) if isinstance(declared, dict) else declared
    fillings: dict[Keys, Filling] = {}
    for item in shapes.listed(items, key, _MOST_CHOICES):
        said, value = item if is_mapping else (item, item)
        filling = Filling(value, shapes.text(said, key))
        keys = read_sentence(filling.spoken).keys
        if not keys or fillings.setdefault(keys, filling).value != value:
            raise TranslatedError("skills", "bad_value", key=key)
    if not fillings:
        raise TranslatedError("skills", "bad_value", key=key)
    return fillings


def _is_words(keys: Keys) -> bool:
    """Keep a stray mark from passing as part of a name, as names are compared without marks."""
    return keys[0][0].isalnum() and (keys[-1][-1].isalnum() or not keys[-1].isascii())


def _number(keys: Keys) -> float | None:
    sign = next((minus for minus in _MINUS if keys[: len(minus)] == minus), ())
    if not (keys := keys[len(sign) :]):
        return None
    # "1,500" and "1.500" each mean two things, by the country.
    if len(keys) == 1 and _DIGITS.fullmatch(keys[0]) and not _THOUSANDS.fullmatch(keys[0]):
        value = float(keys[0].replace(",", "."))
    elif all(key.isalpha() or key.isdecimal() or key == "〇" for key in keys):
        value, end = number_at(keys, 0) or (0, 0)
        if end < len(keys):
            return None
    else:
        return None
    return (-value if value >= 0 else None) if sign else value
