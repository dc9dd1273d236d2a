"""Show actions in Home Assistant's logbook."""

from collections.abc import Callable

from homeassistant.core import Event, HomeAssistant, callback

from .agent.entities import entity_names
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
        # HA does not translate logbook messages.
        data, words = event.data, table(hass.config.language, "logbook")
        what = data.get("tool", "")
        if names := entity_names(hass, data.get("targets", ())):
            shown = names[:_MOST_NAMES] + ["…"] * (len(names) > _MOST_NAMES)
            what = f"{what} ({', '.join(shown)})"
        message = words.get(data.get("status", ""), "{what}").format(what=what)
        if data.get("reconciled"):
            message = words["reconciled"].format(message=message)
        if agent := hass.states.get(data.get("agent_id") or ""):
            return {"name": agent.name, "message": message, "entity_id": agent.entity_id}
        return {"name": "Achai", "message": message}

    async_describe_event(DOMAIN, EVENT_ACTION, describe)
