"""Split a sentence in any language into tokens, and read the values of a phrase's typed slots."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ...home.catalog import Catalog
from ...language import TranslatedError
from ...language.loading import derived
from ...language.text import fold, words
from ...language.tool_words import keyword_list
from ...reflex.numbers import number_at
from .yaml_data import as_list, as_mapping, as_text

MAX_SENTENCE_LENGTH = 200

type Tokens = tuple[str, ...]

# In these scripts a slot's value runs straight into the next word, so each character is a token.
_JOINED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff㐀-鿿가-힣\uff66-\uff9f"
_LETTER = rf"[^\W\d_{_JOINED}]"
_TOKEN = re.compile(
    # A number keeps its sign and its marks, or "-5", ".5" and "1,5" would pass for 5.
    rf"((?:(?<!{_LETTER}|\d)[-−－.．])?\d+(?:[.,．]\d+)*|{_LETTER}+(?:['’]{_LETTER}+)*)"
    # Speech-to-text puts in pauses and hyphens at will.
    rf"|[\s,.!;，。！；．、¿¡]|(?<={_LETTER})-(?={_LETTER})"
    r"|(.[\uff9e\uff9f]?)"
)
_ENDS = " \t\n\u3000.,!?;:~…。，！？；：．｡、～؟।"


class Sentence(NamedTuple):
    """The normalised tokens (`keys`), and where each is in the text."""

    text: str
    keys: Tokens
    spans: tuple[tuple[int, int], ...]

    def said(self, start: int, end: int) -> str:
        """Return a range of tokens as it was written."""
        return self.text[self.spans[start][0] : self.spans[end - 1][1]]


def strip_punctuation(text: str) -> str:
    """Drop the punctuation that ends a sentence."""
    return text.rstrip(_ENDS)


def read_sentence(text: str) -> Sentence:
    """Split text into tokens, ignoring case, width and spacing."""
    text = unicodedata.normalize("NFC", text)
    tokens = [(key, m.span()) for m in _TOKEN.finditer(text) if m.lastindex and (key := _key(m[0]))]
    keys, spans = zip(*tokens, strict=True) if tokens else ((), ())
    return Sentence(text, keys, spans)


@lru_cache(maxsize=4096)
def _key(token: str) -> str:
    return fold(token).replace("i\u0307", "i").replace("−", "-")


_KEYS_OF_TYPE = {
    "int": "min max",
    "float": "min max",
    "choice": "choices",
    "text": "",
    "area": "",
    "entity": "domain",
}
_MAX_CHOICES = 100
_MAX_TOKENS = 16
_DIGITS = re.compile(r"-?\d{1,12}(?:[.,]\d{1,6})?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_MINUS_WORDS = keyword_list("skills", "minus")
_MINUS = derived(lambda: [read_sentence(word).keys for word in _MINUS_WORDS()])


class SlotValue(NamedTuple):
    """What was said for a slot."""

    value: object
    """For the calls."""
    spoken: str
    """For the reply."""


@dataclass(frozen=True, slots=True)
class SlotSpec:
    """What a slot accepts. Specs are compared to find phrases that take the same sentences."""

    type: str
    low: float = -math.inf
    high: float = math.inf
    choices: frozenset[Tokens] = frozenset()
    domain: str = ""

    @property
    def max_tokens(self) -> float:
        """Return how many tokens a value can have."""
        return math.inf if self.type == "text" else max([_MAX_TOKENS, *map(len, self.choices)])


@dataclass(frozen=True, slots=True)
class Slot:
    """A slot as one phrase declares it."""

    name: str
    spec: SlotSpec
    choices: dict[Tokens, SlotValue]
    default: SlotValue | None

    def fill(self, sentence: Sentence, start: int, end: int, catalog: Catalog) -> SlotValue | None:
        """Read a range of tokens as a value. A number is returned even if it is out of range."""
        keys, said = sentence.keys[start:end], sentence.said(start, end)
        match self.spec.type:
            case "choice":
                return self.choices.get(keys)
            case "text":
                return SlotValue(said, said)
            case "area":
                places = catalog.places_named.get(words(said), []) if _is_words(keys) else []
                return SlotValue(places[0].name, places[0].name) if len(places) == 1 else None
            case "entity":
                return self._entity(said, catalog) if _is_words(keys) else None
        if (number := _number(keys)) is None or (self.spec.type == "int" and number % 1):
            return None
        value = number if number % 1 else int(number)
        return SlotValue(value, str(value))

    def allows(self, value: SlotValue) -> bool:
        """Return whether the value is in range."""
        number = value.value
        return not isinstance(number, int | float) or self.spec.low <= number <= self.spec.high

    def _entity(self, said: str, catalog: Catalog) -> SlotValue | None:
        named = catalog.get(catalog.named.get(words(said), ()))
        if not (found := [e for e in named if self.spec.domain in ("", e.domain)]):
            return None
        if len(found) == 1:
            return SlotValue(found[0].id, found[0].name)
        # Leave several of one name to the tool, unless it could pick one of another domain.
        return SlotValue(said, said) if found == named else None


def read_slot(name: str, declared: object) -> Slot:
    """Read a slot's declaration, a mapping or only a type, or raise `TranslatedError`."""
    fields = declared if isinstance(declared, dict) else {"type": declared}
    if (kind := str(fields.get("type"))) not in _KEYS_OF_TYPE:
        raise TranslatedError("skills", "slot_type", name=name, types=", ".join(_KEYS_OF_TYPE))
    as_mapping(fields, name, f"type default {_KEYS_OF_TYPE[kind]}")
    try:
        low, high = (float(str(fields.get(k, end))) for k, end in (("min", "-inf"), ("max", "inf")))
    except ValueError:
        low = high = math.nan
    if not low <= high:
        raise TranslatedError("skills", "bad_value", key=f"{name}.min/max")
    values = _choices(fields.get("choices"), f"{name}.choices") if kind == "choice" else {}
    domain = as_text(fields.get("domain", ""), f"{name}.domain")
    default = SlotValue(fields["default"], str(fields["default"])) if "default" in fields else None
    named = Slot(name, SlotSpec(kind, low, high, frozenset(values), domain), values, default)
    if default and not named.allows(default):
        raise TranslatedError("skills", "bad_value", key=f"{name}.default")
    return named


def _choices(declared: object, key: str) -> dict[Tokens, SlotValue]:
    is_mapping = isinstance(declared, dict)
    items = list(declared.items()) if isinstance(declared, dict) else declared
    values: dict[Tokens, SlotValue] = {}
    for item in as_list(items, key, _MAX_CHOICES):
        said, value = item if is_mapping else (item, item)
        choice = SlotValue(value, as_text(said, key))
        keys = read_sentence(choice.spoken).keys
        if not keys or values.setdefault(keys, choice).value != value:
            raise TranslatedError("skills", "bad_value", key=key)
    if not values:
        raise TranslatedError("skills", "bad_value", key=key)
    return values


def _is_words(keys: Tokens) -> bool:
    """Return False if a symbol starts or ends it, which the comparison of names would ignore."""
    return keys[0][0].isalnum() and (keys[-1][-1].isalnum() or not keys[-1].isascii())


def _number(keys: Tokens) -> float | None:
    sign = next((minus for minus in _MINUS() if keys[: len(minus)] == minus), ())
    if not (keys := keys[len(sign) :]):
        return None
    # "1,500" and "1.500" are 1.5 in some countries and 1500 in others.
    if len(keys) == 1 and _DIGITS.fullmatch(keys[0]) and not _THOUSANDS.fullmatch(keys[0]):
        value = float(keys[0].replace(",", "."))
    elif all(
        key.isalpha() or key.isdecimal() or unicodedata.category(key[0]) == "Nl" for key in keys
    ):
        value, end = number_at(keys, 0) or (0, 0)
        if end < len(keys):
            return None
    else:
        return None
    return (-value if value >= 0 else None) if sign else value
