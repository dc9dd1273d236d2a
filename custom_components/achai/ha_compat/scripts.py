"""The insides of HA's scripts, scenes, automations and intent scripts, which have no public API.

Where an attribute is missing the answer is None, which callers must treat as "may do anything".
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import intent
from homeassistant.helpers.entity_component import DATA_INSTANCES

type Steps = Sequence[dict[str, Any]]

_SCRIPT_ATTRIBUTES = {"script": "script", "automation": "action_script"}


def _attribute(hass: HomeAssistant, state: State, name: str) -> Any:
    component = hass.data.get(DATA_INSTANCES, {}).get(state.domain)
    return getattr(component.get_entity(state.entity_id) if component else None, name, None)


def script_steps(hass: HomeAssistant, state: State) -> Steps | None:
    """Return the validated steps of a script or an automation."""
    return getattr(_attribute(hass, state, _SCRIPT_ATTRIBUTES[state.domain]), "sequence", None)


def scene_states(hass: HomeAssistant, state: State) -> Mapping[str, State] | None:
    """Return the states that one of HA's own scenes sets, by entity id."""
    return getattr(_attribute(hass, state, "scene_config"), "states", None)


def raw_config(hass: HomeAssistant, state: State) -> Mapping[str, Any] | None:
    """Return a script or an automation as it was written."""
    config: Mapping[str, Any] | None = _attribute(hass, state, "raw_config")
    return config


def referenced_entities(hass: HomeAssistant, state: State) -> Collection[str]:
    """Return the entities that an automation is known to name."""
    return _attribute(hass, state, "referenced_entities") or ()


def is_intent_script(handler: intent.IntentHandler) -> bool:
    """Return whether a user wrote the intent as an `intent_script`."""
    return type(handler).__module__.startswith("homeassistant.components.intent_script")


def is_built_in(handler: intent.IntentHandler) -> bool:
    """Return whether an intent's handler is HA's own, and not a user's script or code."""
    return type(handler).__module__.startswith("homeassistant.") and not is_intent_script(handler)


def intent_script_steps(handler: intent.IntentHandler) -> Steps | None:
    """Return the steps of an `intent_script`. One that only speaks has an empty list."""
    if (config := getattr(handler, "config", None)) is None:
        return None
    return getattr(config["action"], "sequence", None) if config.get("action") else []


def wrapped_switch(hass: HomeAssistant, entity_id: str) -> list[str]:
    """Return the switch, if any, that the `switch_as_x` helper shows as this entity."""
    registry = er.async_get(hass)
    entry = registry.async_get(entity_id)
    wraps = entry.options.get("switch_as_x") if entry else None
    if wraps and (switch := wraps.get("entity_id")):
        return [er.async_resolve_entity_id(registry, switch) or switch]
    return []
