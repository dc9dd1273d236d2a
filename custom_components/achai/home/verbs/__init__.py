"""Assist's device tools, under the names that models know them by."""

from . import power  # isort: skip  Its tools are shown first.
from . import air, light, lists, media, motion, number
from .verb import Verb

VERBS: dict[str, Verb] = {
    value.name: value
    for module in (power, light, air, motion, media, lists, number)
    for value in vars(module).values()
    if isinstance(value, Verb)
}
