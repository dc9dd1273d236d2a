"""`rules__add`: a model's few flat words for a rule, read into the typed rule."""

import re
from datetime import date, datetime, timedelta
from typing import Annotated, Literal, cast

from homeassistant.const import STATE_NOT_HOME, WEEKDAYS
from homeassistant.core import State
from homeassistant.util import dt as dt_util

from ...agent.request import Request
from ...agent.tool import ToolError
from ...home.catalog import Entity
from ...home.describe import is_in_state
from ...home.index import Home
from ...home.resolver import Resolver
from ...home.target import read_target
from .rule import (
    SUN_EVENTS,
    Action,
    Begins,
    Finishes,
    Forbidden,
    HouseRule,
    Situation,
    Tell,
    TimeOfDay,
    Trigger,
)

type Do = Literal["turn_on", "turn_off", "open", "close", "lock", "unlock", "set", "tell"]
type Minutes = Annotated[float, {"minimum": 0}]
type Days = list[Annotated[str, {"enum": WEEKDAYS}]]

_ON, _OFF = "intent__HassTurnOn", "intent__HassTurnOff"
_SWITCHES = {
    "turn_on": (_ON, None),
    "turn_off": (_OFF, None),
    "open": (_ON, ["cover", "valve"]),
    "close": (_OFF, ["cover", "valve"]),
    "lock": (_ON, ["lock"]),
    "unlock": (_OFF, ["lock"]),
}
# For each domain: the tool that sets its number, that tool's argument, and the setting's name.
_SETTERS = {
    "climate": ("climate__HassClimateSetTemperature", "temperature", "temperature"),
    "light": ("light__HassLightSet", "brightness", "brightness"),
    "cover": ("intent__HassSetPosition", "position", "position"),
    "valve": ("intent__HassSetPosition", "position", "position"),
    "fan": ("fan__HassFanSetSpeed", "percentage", "speed"),
    "humidifier": ("humidifier__HassHumidifierSetpoint", "humidity", "humidity"),
    "media_player": ("media_player__HassSetVolume", "volume_level", "volume"),
}
_STATES = {
    "alarm_control_panel": "disarmed armed_home armed_away armed_night armed_vacation triggered",
    "cover": "open closed",
    "valve": "open closed",
    "device_tracker": "home not_home",
    "person": "home not_home",
    "lawn_mower": "mowing docked paused returning error",
    "lock": "locked unlocked jammed",
    "media_player": "off on idle playing paused",
    "vacuum": "cleaning docked idle paused returning error",
}
_MEASURED = {"climate": "current_temperature", "humidifier": "current_humidity"}
_LIMIT = re.compile(r"(>|<|above|below)=?\s*(-?\d+(?:\.\d+)?)\s*\D{0,5}")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::00)?")
_SUN = re.compile(r"(sunrise|sunset)\s*([+-]\s*\d{1,3})?")
_ANYONE, _EVERYONE = ("anyone", "someone", "somebody"), ("everyone", "everybody", "nobody")


def read_time(text: str) -> TimeOfDay | None:
    """Read 07:30, or sunset with an offset in minutes, as in `sunset-30`."""
    if clock := _CLOCK.fullmatch(text := text.strip().lower()):
        return TimeOfDay(f"{int(clock[1]):02}:{clock[2]}")
    sun = _SUN.fullmatch(text)
    return TimeOfDay(sun[1], 60 * int((sun[2] or "0").replace(" ", ""))) if sun else None


def read_period_end(text: str) -> TimeOfDay | None:
    """Read one end of a part of the day, if it is given."""
    if text and not read_time(text):
        raise ToolError(f"{text[:80]} is not HH:MM, {' or '.join(SUN_EVENTS)}.")
    return read_time(text)


def read_until(text: str) -> float:
    """Read a local date, which is included, or a date and time."""
    try:
        if len(text) <= len(str(date.max)):
            return dt_util.start_of_local_day(date.fromisoformat(text) + timedelta(1)).timestamp()
        return dt_util.as_utc(datetime.fromisoformat(text)).timestamp()
    except (ValueError, OverflowError) as err:
        raise ToolError("until must be YYYY-MM-DD, or YYYY-MM-DD HH:MM.") from err


def read_limit(text: str) -> dict[str, float]:
    """Read `>70` as `above`, and `<5` as `below`. Anything else is no limit."""
    found = _LIMIT.fullmatch(text.strip().lower())
    return {"above" if found[1] in (">", "above") else "below": float(found[2])} if found else {}


def entities_named(home: Home, request: Request, name: str) -> list[Entity]:
    """Return what a name means, or raise an error that lists the candidates."""
    if not name.strip():
        raise ToolError("Give the name of a device.")
    resolver = Resolver(home, request.phrases, lambda _: True, frozenset())
    return resolver.resolve(read_target(home, {"name": [name]}))


def read_trigger(home: Home, request: Request, when: str, becomes: str, seconds: int) -> Trigger:
    """Return what sets the rule off."""
    if time := read_time(when):
        return time
    if becomes.strip().lower() not in ("done", "finished"):
        return Begins(read_situation(home, request, when, becomes), seconds)
    entity, *others = entities_named(home, request, when)
    sensors = [entity] if entity.device_class == "power" else power_sensors(home, entity)
    if others or len(sensors) != 1:
        raise ToolError(f"To know when {entity.name} is done, give its power sensor as `when`.")
    return Finishes(sensors[0].id)


def power_sensors(home: Home, entity: Entity) -> list[Entity]:
    """Return the power sensors of an entity's device."""
    return [
        other
        for other in home.catalog.entities.values()
        if entity.device_id
        and (other.device_id, other.domain, other.device_class)
        == (entity.device_id, "sensor", "power")
    ]


def read_situation(home: Home, request: Request, name: str, state: str) -> Situation:
    """Return the situation of a device or a person, or of `anyone` or `everyone`."""
    who, wanted = name.strip().lower(), state.strip().lower()
    if who in (*_ANYONE, *_EVERYONE):
        if not (found := home.catalog.get(home.catalog.in_domain.get("person", ()))):
            raise ToolError("No person is exposed to Assist.")
    else:
        found = entities_named(home, request, name)
    ids = tuple(sorted(entity.id for entity in found))
    if limit := read_limit(wanted):
        attribute = _MEASURED.get(found[0].domain, "")
        if not attribute and found[0].domain not in ("sensor", "number", "input_number"):
            raise ToolError(f"{found[0].name} has no number. Name a sensor.")
        return Situation(ids, (), limit.get("above"), limit.get("below"), attribute)
    states = _states(home.state(found[0]), STATE_NOT_HOME if wanted == "away" else wanted)
    if who == "nobody":
        states = ("home",) if STATE_NOT_HOME in states else (STATE_NOT_HOME,)
    return Situation(ids, states, every=who in _EVERYONE)


def _states(state: State, wanted: str) -> tuple[str, ...]:
    """Return the entity's own states that a model's word means."""
    listed = state.attributes.get("options") or state.attributes.get("hvac_modes")
    own = [*map(str, listed or _STATES.get(state.domain, "on off").split())]
    if wanted == "on" and state.domain in ("climate", "media_player"):
        return tuple(each for each in own if each != "off")
    if state.domain == "sensor" and not listed:
        own = []
    for each in own:
        if each.lower() == wanted or is_in_state(
            State(state.entity_id, each, state.attributes), wanted
        ):
            return (each,)
    choices = ", ".join(own) or "a limit, such as >70 or <5"
    raise ToolError(f"For {state.name}, give as the state: {choices}.")


def read_step(home: Home, request: Request, do: Do, target: str, value: str) -> Action | Tell:
    """Return what the rule does."""
    if do == "tell":
        whom = "" if target.strip().lower() in ("me", "user", "the user") else target.strip()
        is_room = bool(whom and read_target(home, {"area": [whom]}).areas)
        return Tell(value, area=whom) if is_room else Tell(value, person=whom)
    if not target.strip():
        raise ToolError("Give the device's name as target.")
    if do != "set":
        tool, domains = _SWITCHES[do]
        if value.strip() and do == "turn_on":
            return read_step(home, request, "set", target, value)
        return Action(tool, {"name": [target]} | ({"domain": domains} if domains else {}))
    entities = entities_named(home, request, target)
    tool, argument, _ = setter_of(entities[0])
    number = value.strip().rstrip("%°CF ")
    if entities[0].domain == "light" and number[:1].isalpha():
        argument, number = "color", value.strip()
    return Action(tool, {"name": [entity.id for entity in entities], argument: number})


def setter_of(entity: Entity) -> tuple[str, str, str]:
    """Return the tool, its argument and the setting by which an entity is set to a number."""
    if entity.domain not in _SETTERS:
        raise ToolError(f"{entity.name} cannot be set to a number in a rule.")
    return _SETTERS[entity.domain]


def read_house_rule(home: Home, request: Request, do: Do, target: str, value: str) -> HouseRule:
    """Return the house rule that forbids what a rule would otherwise do."""
    entities, limit = entities_named(home, request, target), read_limit(value)
    ids = tuple(entity.id for entity in entities)
    if do == "tell" or (value.strip() and not limit):
        raise ToolError("With never, forbid a device's action, or set with a limit such as >23.")
    if do != "set":
        return HouseRule(entities=ids, forbids=cast("Forbidden", do.removeprefix("turn_")))
    setting, above, below = setter_of(entities[0])[2], limit.get("above"), limit.get("below")
    return HouseRule(entities=ids, forbids="setting", setting=setting, above=above, below=below)
