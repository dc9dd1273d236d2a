"""Which level an action on an entity needs."""

import re

from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import intent

from ..agent.effects import Level
from ..agent.encoding import Json
from ..agent.words import fold

_ORDINARY = frozenset(
    "button calendar camera climate counter cover date datetime fan humidifier input_boolean "
    "input_button input_datetime input_number input_select input_text lawn_mower light "
    "media_player notify number remote select siren switch text time timer todo vacuum valve "
    "water_heater weather".split()
)
_GUARDED_CLASSES = frozenset({"garage", "gate", "door", "gas"})
_CLOSING = re.compile(r"(?:close|stop)_")
# Many home-made openers have no device class, so what they are called counts too.
_COVER_NAME = re.compile(r"\b(?:garage|gate|door|gas)\b|门|[燃煤然]气")
_RELAY_NAME = re.compile(
    r"\b(?:door|gate|unlock|lock|strike|opener|buzzer|gas|open garage)\b"
    r"|门|[开解]锁|[燃煤然]气|气阀"
)
_HARMLESS_NAME = re.compile(
    r"light|lamp|camera|bell|chime|blind|curtain|shade|child lock|灯|帘|摄像|铃|童锁"
)
_RELAYS = frozenset({"switch", "button", "input_button", "input_boolean"})
_DEEPEST_GROUP = 8


def level_of(hass: HomeAssistant, state: State, service: str, data: Json) -> Level:
    """Judge a service of the entity's own domain. What cannot be judged asks."""
    if state.domain == "lock":
        safe = service == "lock"
    elif state.domain == "alarm_control_panel":  # Going from away to home disarms some zones.
        safe = service.startswith("alarm_arm") and state.state == "disarmed"
    elif state.domain == "automation":
        safe = service != "trigger"
    elif state.domain == "script":
        safe = service == "turn_off"
    elif state.domain in ("cover", "valve"):
        safe = _closes(state, service, data) or not is_guarded(hass, state)
    else:
        safe = not is_guarded(hass, state)
    return Level.ALLOW if safe else Level.CONFIRM


def is_built_in(handler: intent.IntentHandler) -> bool:
    """Return whether an intent's handler is HA's own, and not a user's script or code."""
    module = type(handler).__module__
    return module.startswith("homeassistant.") and ".intent_script" not in module


def is_guarded(hass: HomeAssistant, state: State, depth: int = 0) -> bool:
    """Return whether some action on it, or on a member of it, could let somebody or gas in."""
    members = state.attributes.get("entity_id") or state.attributes.get("group_entities")
    if isinstance(members, list | tuple | set):
        states = [hass.states.get(str(member)) for member in members]
        if depth > _DEEPEST_GROUP or any(not s or is_guarded(hass, s, depth + 1) for s in states):
            return True
        if state.domain in ("group", "scene"):
            return False
    if state.domain not in _ORDINARY:
        return True
    if state.domain in ("cover", "valve"):
        if device_class := state.attributes.get("device_class"):
            return device_class in _GUARDED_CLASSES
        return _is_called(hass, state, _COVER_NAME)
    return state.domain in _RELAYS and _is_called(hass, state, _RELAY_NAME)


def _is_called(hass: HomeAssistant, state: State, pattern: re.Pattern[str]) -> bool:
    entry = er.async_get(hass).async_get(state.entity_id)
    names = map(fold, (state.name, *intent.async_get_entity_aliases(hass, entry, state=state)))
    return any(pattern.search(name) and not _HARMLESS_NAME.search(name) for name in names)


def _closes(state: State, service: str, data: Json) -> bool:
    return bool(_CLOSING.match(service)) or (
        service == f"set_{state.domain}_position" and data.get("position") == 0
    )
