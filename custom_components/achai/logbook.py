"""Show actions in Home Assistant's logbook."""

from collections.abc import Callable

from homeassistant.core import Event, HomeAssistant, callback

from .agent.entities import entity_names
from .const import DOMAIN, EVENT_ACTION

_MOST_NAMES = 5
# The logbook has no translations for messages.
_ENGLISH = {
    "succeeded": "ran {what}",
    "failed": "failed to run {what}",
    "denied": "was not allowed to run {what}",
    "expired": "got no approval in time for {what}",
    "unknown": "cannot tell the outcome of {what}",
    "reconciled": "{message}, as an administrator found",
}
_CHINESE = {
    "succeeded": "执行了 {what}",
    "failed": "未能执行 {what}",
    "denied": "未获准执行 {what}",
    "expired": "未及时获准执行 {what}",
    "unknown": "无法确定 {what} 的结果",
    "reconciled": "{message}（经管理员核对）",
}


@callback
def async_describe_events(
    hass: HomeAssistant,
    async_describe_event: Callable[[str, str, Callable[[Event], dict[str, str]]], None],
) -> None:
    """Describe a finished receipt. The logbook names the user, from the event's context."""

    @callback
    def describe(event: Event) -> dict[str, str]:
        data = event.data
        words = _CHINESE if hass.config.language.startswith("zh") else _ENGLISH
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
