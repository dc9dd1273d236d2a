"""How a dialect writes: its spelling, its numbers, and the contractions around a blank."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self


@dataclass(slots=True)
class Settings:
    """What Home Assistant's settings say. What is not set follows the language."""

    country: str = ""
    hours: int = 0
    decimal: str = ""


HOME = Settings()

# The blanks that hold a number. One in a name or in somebody's words stays as it is.
_AMOUNTS = frozenset(
    "amount by energy first high limit low measures money set_to usual value values".split(),
)
_AMOUNT = re.compile(
    r"(-?\d{1,3}(?:,\d{3})+|-?\d+)(?:\.(\d+))?(%|°[CF]?| [^\d\s]{1,8})?",
)


@dataclass(frozen=True, slots=True)
class Style:
    """The ways in which filling a blank differs from English."""

    decimal: str
    percent: str
    fixes: tuple[tuple[re.Pattern[str], str], ...]

    @classmethod
    def of(cls, decimal: str, percent: str, fixes: Iterable[Sequence[str]]) -> Self:
        """Take the values of a language's files."""
        return cls(decimal, percent, tuple((re.compile(old), new) for old, new in fixes))

    def amount(self, text: str) -> str:
        """Write "21.5°C" or "40%" in this style. Any other text comes back as it is."""
        if not (found := _AMOUNT.fullmatch(text)):
            return text
        whole, fraction, unit = found.groups("")
        if self.decimal != ".":
            whole = whole.replace(",", "")
        number = f"{whole}{self.decimal}{fraction}" if fraction else whole
        return self.percent.format(number=number) if unit == "%" else number + unit

    def fixed(self, text: str, values: Iterable[str]) -> str:
        """Apply the fixes, except wholly inside a value, which may be a name or a quotation."""
        kept = [re.compile(re.escape(value)) for value in values if value] if self.fixes else []
        for pattern, new in self.fixes:
            spans = [found.span() for value in kept for found in value.finditer(text)]
            for found in reversed([*pattern.finditer(text)]):
                if not any(start <= found.start() and found.end() <= end for start, end in spans):
                    text = text[: found.start()] + found.expand(new) + text[found.end() :]
        return text


class Template(str):
    """A sentence with blanks, whose `format` writes in its dialect's style."""

    style: Style

    def format(self, *numbers: object, **values: object) -> str:
        """Fill the blanks."""
        amount = self.style.amount
        for key in _AMOUNTS.intersection(values):
            if f"{{{key}}}" in self and not re.search(rf"[“«„\"]\s?{{{key}}}", self):
                values[key] = amount(str(values[key]))
        text = super().format(*(amount(str(number)) for number in numbers), **values)
        return self.style.fixed(text, map(str, values.values()))


def styled(table: dict[str, Any], style: Style) -> dict[str, Any]:
    """Return a topic's table with each sentence that has blanks as a `Template`."""
    if style == Style(".", "{number}%", ()):
        return table

    def convert(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: convert(item) for key, item in value.items()}
        if isinstance(value, str) and "{" in value:
            value = Template(value)
            value.style = style
        return value

    return {key: convert(value) for key, value in table.items()}


def respelled(value: Any, spelling: str) -> Any:
    """Return a text, or all the texts of a table, in another spelling.

    `spelling` has pairs such as `ß:ss`, of which the longest applies. Two letters are a pair too.
    """
    if not spelling:
        return value
    if isinstance(value, dict):
        return {key: respelled(item, spelling) for key, item in value.items()}
    if isinstance(value, list):
        return [respelled(item, spelling) for item in value]
    if not isinstance(value, str):
        return value
    pairs, pattern = spelling_pairs(spelling)
    return pattern.sub(lambda found: pairs.get(found[0], found[0]), value)


@cache
def spelling_pairs(spelling: str) -> tuple[dict[str, str], re.Pattern[str]]:
    """Return a spelling's pairs, and a pattern for what they replace."""
    split = (pair.split(":") if ":" in pair else pair for pair in spelling.split())
    pairs = {pair[0]: pair[1] for pair in split}
    longer = sorted((old for old in pairs if len(old) > 1), key=len, reverse=True)
    return pairs, re.compile("|".join([*map(re.escape, longer), r"[^\x00-\x7f]"]))
