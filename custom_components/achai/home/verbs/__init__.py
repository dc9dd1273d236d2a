"""Assist's device tools, under the names that models know them by."""

from . import power  # isort: skip  Its tools are shown first.
from . import media, motion, settings
from .verb import Verb

VERBS: dict[str, Verb] = {
    value.name: value
    for module in (power, settings, motion, media)
    for value in vars(module).values()
    if isinstance(value, Verb)
}

# These need a list's items as well as its state, so `features/lists` has them.
ADD_ITEM = "todo__HassListAddItem"
COMPLETE_ITEM = "todo__HassListCompleteItem"
REMOVE_ITEM = "todo__HassListRemoveItem"

TOOL_OF_INTENT = {
    name.partition("__")[2]: name for name in (*VERBS, ADD_ITEM, COMPLETE_ITEM, REMOVE_ITEM)
}
"""The tool that stands in for each of HA's intents that acts on an entity."""
