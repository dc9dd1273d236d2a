"""Assist's device tools, under the names that models know them by."""

from . import power  # isort: skip  Its tools are shown first.
from . import lists, media, motion, settings
from .verb import Verb

VERBS: dict[str, Verb] = {
    value.name: value
    for module in (power, settings, motion, media, lists)
    for value in vars(module).values()
    if isinstance(value, Verb)
}
