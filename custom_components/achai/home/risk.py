"""Which level an action on an entity needs."""

import re

from homeassistant.core import CALLBACK_TYPE, HomeAssistant, State
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import intent
from homeassistant.util.hass_dict import HassKey

from ..agent.effects import Level
from ..agent.encoding import Json
from ..agent.words import fold
from ..const import DOMAIN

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
_COMMANDS = frozenset({"number", "select", "text"})
_DEEPEST_GROUP = 8
_MINIMUMS: HassKey[dict[str, list[Level]]] = HassKey(f"{DOMAIN}_minimum_levels")


def require_level(hass: HomeAssistant, entity_id: str, level: Level) -> CALLBACK_TYPE:
    """Make every action on an entity need at least `level`, until the result is called."""
    minimums = hass.data.setdefault(_MINIMUMS, {})
    minimums.setdefault(entity_id, []).append(level)

    def withdraw() -> None:
        minimums[entity_id].remove(level)
        if not minimums[entity_id]:
            del minimums[entity_id]
        if not minimums:
            del hass.data[_MINIMUMS]

    return withdraw


def minimum_level(hass: HomeAssistant, entity_id: str) -> Level:
    """Return the most that is required of an entity, and of all that it stands for."""
    if not (minimums := hass.data.get(_MINIMUMS)):
        return Level.ALLOW
    seen, waiting = set[str](), [entity_id]
    while waiting:
        if (current := waiting.pop()) in seen:
            continue
        seen.add(current)
        if state := hass.states.get(current):
            waiting += _members(state) or ()
        # A switch that is shown as a light or a cover is a second entity.
        entry = er.async_get(hass).async_get(current)
        wraps = entry.options.get("switch_as_x") if entry else None
        if wraps and (wrapped := wraps.get("entity_id")):
            waiting.append(er.async_resolve_entity_id(er.async_get(hass), wrapped) or wrapped)
    return _highest(Level.ALLOW, *(level for id_ in seen for level in minimums.get(id_, ())))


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
        safe = _closes(state, service, data) or not _lets_in(hass, state)
    else:
        safe = not _lets_in(hass, state)
    return _highest(Level.ALLOW if safe else Level.CONFIRM, minimum_level(hass, state.entity_id))


def is_built_in(handler: intent.IntentHandler) -> bool:
    """Return whether an intent's handler is HA's own, and not a user's script or code."""
    module = type(handler).__module__
    return module.startswith("homeassistant.") and ".intent_script" not in module


def is_guarded(hass: HomeAssistant, state: State) -> bool:
    """Return whether some action on it, or on a member of it, needs an approval."""
    return _lets_in(hass, state) or minimum_level(hass, state.entity_id) is not Level.ALLOW


def _highest(*levels: Level) -> Level:
    return max(levels, key=lambda level: level.rank)


def _members(state: State) -> list[str] | None:
    members = state.attributes.get("entity_id") or state.attributes.get("group_entities")
    return list(map(str, members)) if isinstance(members, list | tuple | set) else None


def _lets_in(hass: HomeAssistant, state: State, depth: int = 0) -> bool:
    """Return whether some action on it, or on a member of it, could let somebody or gas in."""
    if (members := _members(state)) is not None:
        states = [hass.states.get(member) for member in members]
        if depth > _DEEPEST_GROUP or any(not s or _lets_in(hass, s, depth + 1) for s in states):
            return True
        if state.domain in ("group", "scene"):
            return False
    if state.domain not in _ORDINARY:
        return True
    if state.domain in ("cover", "valve"):
        if device_class := state.attributes.get("device_class"):
            return device_class in _GUARDED_CLASSES
        return _is_called(hass, state, _COVER_NAME)
    if state.domain in _COMMANDS:  # Elsewhere these are settings. On MQTT they can be the opener.
        entry = er.async_get(hass).async_get(state.entity_id)
        return bool(entry and entry.platform == DOMAIN) and _is_called(hass, state, _RELAY_NAME)
    return state.domain in _RELAYS and _is_called(hass, state, _RELAY_NAME)


def _is_called(hass: HomeAssistant, state: State, pattern: re.Pattern[str]) -> bool:
    entry = er.async_get(hass).async_get(state.entity_id)
    written = [state.name, *intent.async_get_entity_aliases(hass, entry, state=state)]
    if entry and entry.platform == DOMAIN:  # An MQTT device answers to this even when renamed.
        written.append(entry.original_name or "")
    names = (fold(name).replace("_", " ") for name in written)
    return any(pattern.search(name) and not _HARMLESS_NAME.search(name) for name in names)


def _closes(state: State, service: str, data: Json) -> bool:
    return bool(_CLOSING.match(service)) or (
        service == f"set_{state.domain}_position" and data.get("position") == 0
    )
