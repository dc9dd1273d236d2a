"""Which of HA's strict matches are not to be trusted."""

from hassil.recognize import RecognizeResult
from homeassistant.components.conversation.const import METADATA_CUSTOM_SENTENCE
from homeassistant.core import HomeAssistant

from ..home.catalog import Catalog
from .lexicon import forbidden
from .lists import is_item
from .pieces import Lattice
from .tokens import keys_of, tokens_of


def is_users_own(result: RecognizeResult) -> bool:
    """Return whether the sentence is from the user's `custom_sentences`."""
    return bool((result.intent_metadata or {}).get(METADATA_CUSTOM_SENTENCE))


def was_declined(catalog: Catalog, text: str, result: RecognizeResult) -> bool:
    """Return whether the parser passed a device command over for cause, not for want of words.

    HA's sentences take the report "台灯关了" for a command, and for one about every light.
    """
    if item := result.entities.get("item"):
        return not is_item(str(item.value))
    if any(slot.is_wildcard for slot in result.entities_list):
        return False
    tokens = tokens_of(text)
    return bool(forbidden(keys_of(text))) or Lattice(catalog, tokens).reach == len(tokens)


def asks_for_no_state(hass: HomeAssistant, result: RecognizeResult) -> bool:
    """Return whether free text was taken for a zone, as in "Is anyone coming to visit?"."""
    if not (state := result.entities.get("state")) or not state.is_wildcard:
        return False
    zones = {"home", *(zone.name.casefold() for zone in hass.states.async_all("zone"))}
    return str(state.value).strip().casefold() not in zones
