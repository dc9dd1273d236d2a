"""A rule as typed data. A sentence, a model and a suggestion all make one of these."""

from dataclasses import dataclass
from typing import Literal

from ...agent.effects import Effect
from ...agent.encoding import Json


@dataclass(frozen=True, slots=True)
class Situation:
    """Some entities are in one of some states, or a number of theirs is past a limit."""

    entities: tuple[str, ...]
    states: tuple[str, ...] = ()
    above: float | None = None
    below: float | None = None
    attribute: str = ""
    """Where the number is, if it is not the state."""
    every: bool = False
    """It must hold for all the entities, as in "nobody is home". Otherwise one is enough."""


@dataclass(frozen=True, slots=True)
class TimeOfDay:
    """A local time as HH:MM, or `sunrise` or `sunset` with an offset in seconds."""

    at: str
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Period:
    """A part of the day, which may span midnight, or some days of the week, or both."""

    after: TimeOfDay | None = None
    before: TimeOfDay | None = None
    days: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Begins:
    """A situation begins, and then lasts for so many seconds."""

    situation: Situation
    seconds: int = 0


@dataclass(frozen=True, slots=True)
class Finishes:
    """An appliance has been at work and has stopped, judged by this power sensor."""

    sensor: str


type Trigger = Begins | TimeOfDay | Finishes
type Condition = Situation | Period


@dataclass(frozen=True, slots=True)
class Action:
    """One tool call, with its targets named by entity id."""

    tool: str
    arguments: Json
    effects: tuple[Effect, ...] = ()
    """What it would do, filled in when the rule is planned. It may later do only that."""


@dataclass(frozen=True, slots=True)
class Tell:
    """A message. With no person or area it is for the rule's owner."""

    text: str = ""
    """If it is empty, the message says what has happened."""
    person: str = ""
    area: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """When something happens, and the conditions hold, act."""

    when: Trigger
    then: tuple[Action | Tell, ...]
    conditions: tuple[Condition, ...] = ()
    seconds: int = 0
    """If set, the devices are put back after so long, as in "turn the light on for 5 minutes"."""
    once: bool = False
    until: float | None = None
    """When the rule ends."""


@dataclass(frozen=True, slots=True, kw_only=True)
class HouseRule:
    """Something that the gate refuses while the conditions hold."""

    entities: tuple[str, ...]
    forbids: Literal["on", "off", "open", "close", "lock", "unlock", "setting", "anything"]
    setting: str = ""
    """With `forbids="setting"`: temperature, brightness, volume, position, speed or humidity."""
    above: float | None = None
    below: float | None = None
    conditions: tuple[Condition, ...] = ()
    from_areas: tuple[str, ...] = ()
    """If set, it binds only what is asked for in these areas."""
    users: tuple[str, ...] = ()
    """If set, it binds only these users."""
    until: float | None = None
