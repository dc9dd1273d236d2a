"""Show actions in Home Assistant's logbook."""

from collections.abc import Callable, Mapping
from typing import Any

from homeassistant.core import Event, HomeAssistant, callback

from .agent.effects import Effect, Observed
from .agent.toolbox import UNDO
from .agent.wording import deed
from .const import DOMAIN, EVENT_ACTION
from .language import table

_MOST_NAMES = 5


@callback
def async_describe_events(
    hass: HomeAssistant,
    async_describe_event: Callable[[str, str, Callable[[Event], dict[str, str]]], None],
) -> None:
    """Describe a finished receipt. The logbook names the user, from the event's context."""

    @callback
    def describe(event: Event) -> dict[str, str]:
        message = _message(hass, event.data)
        if agent := hass.states.get(event.data.get("agent_id") or ""):
            return {"name": agent.name, "message": message, "entity_id": agent.entity_id}
        return {"name": "Achai", "message": message}

    async_describe_event(DOMAIN, EVENT_ACTION, describe)


def _message(hass: HomeAssistant, data: Mapping[str, Any]) -> str:
    language = hass.config.language  # HA does not translate logbook messages.
    words, key = table(language, "logbook"), data.get("status", "")
    tool = data.get("tool", "")
    effects = [e for given in data.get("effects", ()) if (e := _effect(hass, tool, given))]
    if key == "succeeded" and effects:
        if not (acted := [e for e in effects if e.observed is not Observed.ALREADY]):
            key = "already"
        elif not all(e.observed and e.observed.worked for e in acted):
            key = "tried"
        effects = acted or effects
    done = key == "succeeded"
    shown = effects if done else effects[:_MOST_NAMES]  # What was done is counted instead.
    what = deed(tool, shown, {}, language, done=done)
    if not what.startswith(tuple(effect.name for effect in shown if effect.name)):
        what = what[:1].lower() + what[1:]
    what += "…" * (len(shown) < len(effects))
    message: str = words.get(key, "{what}").format(what=what)
    return words["reconciled"].format(message=message) if data.get("reconciled") else message


def _effect(hass: HomeAssistant, tool: str, given: Mapping[str, Any]) -> Effect | None:
    """Rebuild an effect without its values, or any name but an entity's: those may be private."""
    target, action, verb = given.get("target", ""), given.get("action", ""), given.get("verb", "")
    observed = Observed(given["observed"]) if given.get("observed") in Observed else None
    if action in table("en", "receipts")["deeds"] and verb != "put_back":
        return Effect(target, "", action, observed=observed)
    if (state := hass.states.get(target)) is None:
        return Effect(target, "", "undone", observed=observed) if tool == UNDO else None
    if verb == "run_with" or verb not in table("en", "replies")["verbs"]:
        return Effect(target, state.name, action, observed=observed)
    return Effect(target, state.name, action, verb=verb, value="…", observed=observed)
