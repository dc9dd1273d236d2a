"""What one clause of a rule says, and the states that its words stand for."""

from dataclasses import dataclass, replace
from enum import IntEnum, auto

from homeassistant.const import (
    STATE_HOME,
    STATE_NOT_HOME,
    STATE_UNAVAILABLE,
)
from homeassistant.util.unit_conversion import PowerConverter, TemperatureConverter

from ....home.catalog import Place
from ....reflex import NoParseError
from ....reflex.lattice import Reading
from ..rule import Finishes, Period, Situation
from .periods import opposite

HOME_OR_NOT = (STATE_HOME, STATE_NOT_HOME)

# By domain, the states that a word stands for. Any other domain is only on or off.
STATES = {
    domain: {word: tuple(states.split()) for key, states in table.items() for word in key.split()}
    for domains, table in {
        "": {"on running": "on", "off finished": "off"},
        "binary_sensor": {
            "on open unlocked running detecting": "on",
            "off closed locked finished clear": "off",
        },
        "cover valve": {"open": "open", "closed": "closed"},
        "lock": {"locked": "locked", "unlocked": "unlocked open"},
        "media_player": {
            "on": "on playing paused idle buffering",
            "off": "off standby",
            "playing running": "playing buffering",
            "paused": "paused",
            "silent finished": "idle paused on off standby",
        },
        "climate": {"on running": "heat cool heat_cool auto dry fan_only", "off finished": "off"},
        "vacuum": {"on running": "cleaning", "docked finished": "docked", "stuck": "error"},
        "lawn_mower": {"on running": "mowing", "docked finished": "docked", "stuck": "error"},
        "alarm_control_panel": {
            "armed": "armed_away armed_home armed_night armed_vacation armed_custom_bypass",
            "disarmed": "disarmed",
            "detecting": "triggered",
        },
    }.items()
    for domain in domains.split() or [""]
}

SKIES = """clear-night cloudy exceptional fog hail lightning lightning-rainy partlycloudy pouring
rainy snowy snowy-rainy sunny windy windy-variant""".split()

type Found = dict[str, str]


class Wording(IntEnum):
    """How a clause is put."""

    STATE = auto()
    """As in "the door is open", which may be a condition, or ask for a check now."""
    EITHER = auto()
    """As in "there is motion", which sets a rule off unless something else does."""
    EVENT = auto()
    """As in "the door opens", which is no condition."""


@dataclass(frozen=True, slots=True)
class Fact:
    """What a clause says."""

    what: Situation | Period | Finishes
    wording: Wording = Wording.STATE
    seconds: int = 0
    place: Place | None = None
    """The place that it is about."""
    subject: Reading = ()
    """Its noun phrase, for which "it" may stand."""
    is_brief: bool = False
    """It is soon over, like an opened door or a movement, so nothing can be timed from it."""
    is_absence: bool = False
    """Nobody is there, in `place` or else in the home."""

    def negated(self) -> Fact:
        """Return the fact for "unless"."""
        if self.seconds or isinstance(self.what, Finishes):
            raise NoParseError
        if isinstance(self.what, Period):
            return Fact(opposite(self.what))
        return replace(self, what=contrary(self.what), wording=Wording.STATE, is_absence=False)


def wording_of(found: Found) -> Wording:
    """Return how a clause is put, by the groups that its pattern found."""
    if "either" in found:
        return Wording.EITHER
    is_event = "event" in found or ("verb" in found and "not" not in found)
    return Wording.EVENT if is_event else Wording.STATE


def converted(value: float, said: str, unit: str) -> float:
    """Return a value in an entity's unit. Raise if it is of another kind."""
    if said in ("", unit) or (said == "°" and unit.startswith("°")):
        return value
    for converter in (TemperatureConverter, PowerConverter):
        if {said, unit} <= converter.VALID_UNITS:
            return round(converter.convert(value, said, unit), 3)
    raise NoParseError


def contrary(situation: Situation) -> Situation:
    """Return what holds when a situation does not."""
    every = not situation.every and len(situation.entities) > 1
    if not situation.states:
        if situation.above is not None and situation.below is not None:
            raise NoParseError
        return replace(situation, above=situation.below, below=situation.above, every=every)
    if STATE_UNAVAILABLE in situation.states:
        raise NoParseError
    states: list[str] = []
    for domain in dict.fromkeys(id_.partition(".")[0] for id_ in situation.entities):
        if domain == "person":
            known = [STATE_HOME, STATE_NOT_HOME] if situation.states[0] in HOME_OR_NOT else []
        elif domain == "weather":
            known = SKIES
        else:
            table = STATES.get(domain, STATES[""])
            known = [state for each in table.values() for state in each]
        states += (state for state in known if state not in situation.states)
    if not states:
        raise NoParseError
    return replace(situation, states=tuple(dict.fromkeys(states)), every=every)
