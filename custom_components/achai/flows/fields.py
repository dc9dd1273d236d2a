"""Fields that more than one form has."""

from collections.abc import Mapping

import probatio
from homeassistant.const import CONF_API_KEY
from homeassistant.helpers.selector import (
    NumberSelector,
    NumberSelectorConfig,
    NumberSelectorMode,
    SelectOptionDict,
    TextSelector,
    TextSelectorConfig,
    TextSelectorType,
)

SECRET_KEY = probatio.Secret(CONF_API_KEY)
PASSWORD = TextSelector(TextSelectorConfig(type=TextSelectorType.PASSWORD, autocomplete="off"))


def number(least: float, most: float, step: float = 1) -> NumberSelector:
    """Return a box for a number, which unlike a slider can be left empty."""
    return NumberSelector(
        NumberSelectorConfig(min=least, max=most, step=step, mode=NumberSelectorMode.BOX)
    )


def whole_number(least: int, most: int) -> probatio.All[int]:
    """Return a box whose value is stored as an integer."""
    return probatio.All(number(least, most), probatio.Coerce(int))


CONTEXT_TOKENS = whole_number(1024, 10_000_000)


def labelled(labels: Mapping[str, str]) -> list[SelectOptionDict]:
    """Return the options of a list, from each value's label."""
    return [SelectOptionDict(value=value, label=label) for value, label in labels.items()]


def is_key(text: str) -> bool:
    """Return whether `text` fits in a header. A pasted key can bring unseen characters along."""
    return text.isascii() and text.isprintable()
