"""Which level an action on an entity needs."""

import re
from collections.abc import Iterable

from homeassistant.core import CALLBACK_TYPE, HomeAssistant, State
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import intent
from homeassistant.util.hass_dict import HassKey

from ..agent.effects import Effect, Level
from ..agent.encoding import Json
from ..agent.policy import Part, highest
from ..agent.words import fold
from ..const import DOMAIN
from .groups import members_of
from .sequences import Act, read_entity, read_script, source_of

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
_OPENER_NAME = re.compile(rf"{_RELAY_NAME.pattern}|\bgarage\b|车库")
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
            waiting += members_of(state) or ()
        waiting += _wrapped(hass, current)
    return highest(*(level for id_ in seen for level in minimums.get(id_, ())))


def level_of(hass: HomeAssistant, state: State, service: str, data: Json) -> Level:
    """Judge a service on an entity, by all that it reaches. What cannot be judged asks."""
    parts = _reached(hass, [Act(state.entity_id, service, data.get("position"))])
    return highest(*(part.level for part in parts))


def parts_of(hass: HomeAssistant, effect: Effect) -> list[Part]:
    """Return all that an effect reaches, if its target is an entity or a user's own intent."""
    if hass.states.get(effect.target):
        action, data = effect.action, effect.data
        if action == "time__command":  # A delayed command reaches what it will do later.
            action, data = data["later"]["action"], data["later"]["data"]
        service = action.rpartition(".")[2]
        joined = (str(speaker).lower() for speaker in cv.ensure_list(data.get("group_members")))
        moved = (effect.target, *joined)
        return _reached(hass, [Act(id_, service, data.get("position")) for id_ in moved])
    if effect.target.rpartition("__")[0].endswith(("intent", "intent_script")):
        for handler in intent.async_get(hass):
            if handler.intent_type == effect.target.rpartition("__")[2] and is_scripted(handler):
                script = getattr(handler, "config", {}).get("action")
                return _reached(hass, read_script(hass, script)) if script else []
    return []


def is_scripted(handler: intent.IntentHandler) -> bool:
    """Return whether a user wrote the intent as an `intent_script`."""
    return type(handler).__module__.startswith("homeassistant.components.intent_script")


def _reached(hass: HomeAssistant, start: Iterable[Act | Level]) -> list[Part]:
    minimums = hass.data.get(_MINIMUMS, {})
    parts, seen, waiting = list[Part](), set[tuple[str, str, bool]](), list(start)
    while waiting:
        if isinstance(act := waiting.pop(), Level):
            parts.append(Part(None, act))
        elif (key := (act.entity_id, act.service, act.position == 0)) not in seen:
            seen.add(key)
            state = hass.states.get(act.entity_id)
            inner = _inside(hass, state, act) if state else []
            safe = _is_safe(hass, state, act, inner) if state else _secures(act)
            own = Level.ALLOW if safe else Level.CONFIRM
            least = highest(*minimums.get(act.entity_id, ()))
            # Steps that cannot be read all look alike, so there the script's own words count.
            unread = any(isinstance(step, Level) for step in inner)
            words = source_of(hass, state) if state and unread else ""
            parts.append(Part(act.entity_id, highest(own, least), f"{act.service} {words}", least))
            for id_ in _wrapped(hass, act.entity_id):
                least = highest(*minimums.get(id_, ()))
                parts.append(Part(id_, highest(own, least), least=least))
            waiting += inner
    return parts


def _inside(hass: HomeAssistant, state: State, act: Act) -> list[Act | Level]:
    if state.domain == "automation":
        return list(read_entity(hass, state)) if act.service == "trigger" else []
    if state.domain in ("scene", "script"):
        return [] if act.service == "turn_off" else list(read_entity(hass, state))
    return [act._replace(entity_id=member) for member in members_of(state) or ()]


def _is_safe(hass: HomeAssistant, state: State, act: Act, inner: list[Act | Level]) -> bool:
    """Judge the entity itself, apart from what is inside it."""
    if state.domain == "alarm_control_panel":  # Going from away to home disarms some zones.
        return act.service.startswith("alarm_arm") and state.state == "disarmed"
    if state.domain in ("automation", "scene", "script"):
        # A relay does not say what it is wired to, but "Open the gate" around it does.
        return not (_is_called(hass, state, _OPENER_NAME) and _works_a_relay(hass, inner))
    if state.domain == "group":
        return members_of(state) is not None
    return _secures(act) or not _opens(hass, state)


def _works_a_relay(hass: HomeAssistant, steps: list[Act | Level]) -> bool:
    seen, waiting = set[tuple[str, str]](), list(steps)
    while waiting:
        if isinstance(act := waiting.pop(), Level) or (act.entity_id, act.service) in seen:
            continue
        if act.entity_id.partition(".")[0] in _RELAYS:
            return True
        seen.add((act.entity_id, act.service))
        if state := hass.states.get(act.entity_id):
            waiting += _inside(hass, state, act)
    return False


def _secures(act: Act) -> bool:
    domain = act.entity_id.partition(".")[0]
    if domain in ("cover", "valve"):
        shuts = act.service == f"set_{domain}_position" and act.position == 0
        return shuts or bool(_CLOSING.match(act.service))
    return domain == "lock" and act.service == "lock"


def _wrapped(hass: HomeAssistant, entity_id: str) -> list[str]:
    """Return the switch behind an entity that only shows it as a light or a cover."""
    registry = er.async_get(hass)
    entry = registry.async_get(entity_id)
    wraps = entry.options.get("switch_as_x") if entry else None
    if wraps and (wrapped := wraps.get("entity_id")):
        return [er.async_resolve_entity_id(registry, wrapped) or wrapped]
    return []


def is_built_in(handler: intent.IntentHandler) -> bool:
    """Return whether an intent's handler is HA's own, and not a user's script or code."""
    module = type(handler).__module__
    return module.startswith("homeassistant.") and ".intent_script" not in module


def is_guarded(hass: HomeAssistant, state: State) -> bool:
    """Return whether some action on it, or on a member of it, needs an approval."""
    return _lets_in(hass, state) or minimum_level(hass, state.entity_id) is not Level.ALLOW


def _lets_in(hass: HomeAssistant, state: State, depth: int = 0) -> bool:
    """Return whether some action on it, or on a member of it, could let somebody or gas in."""
    if (members := members_of(state)) is not None:
        states = [hass.states.get(member) for member in members]
        if depth > _DEEPEST_GROUP or any(not s or _lets_in(hass, s, depth + 1) for s in states):
            return True
        if state.domain in ("group", "scene"):
            return False
    return _opens(hass, state)


def _opens(hass: HomeAssistant, state: State) -> bool:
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
