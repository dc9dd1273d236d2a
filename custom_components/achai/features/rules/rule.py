"""A rule as typed data. A sentence, a model and a suggestion all make one of these."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal, NamedTuple, get_args

import probatio
from homeassistant.const import WEEKDAYS
from homeassistant.core import valid_entity_id

from ...agent.effects import Effect, Level
from ...agent.encoding import Json, plain
from ...agent.entities import REMOVED
from ...language import TranslatedError
from ...language.text import shortened
from ..base.messages import AskedAt

TOPIC = "rules_running"
LONGEST_SECONDS = 30 * 86_400
SUN_EVENTS = ("sunrise", "sunset")


@dataclass(frozen=True, slots=True)
class Situation:
    """Some entities are in one of some states, or a number of theirs is past a limit."""

    entities: tuple[str, ...]
    states: tuple[str, ...] = ()
    """`not_home` stands for any known place but home."""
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
    """A name, which becomes a user's id or `household` when the rule is planned."""
    area: str = ""
    """A name, which becomes an area's id."""
    name: str = field(default="", compare=False)
    """What the person or area was called then."""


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


type Forbidden = Literal["on", "off", "open", "close", "lock", "unlock", "setting", "anything"]


@dataclass(frozen=True, slots=True, kw_only=True)
class HouseRule:
    """Something that the gate refuses while the conditions hold."""

    entities: tuple[str, ...]
    forbids: Forbidden
    setting: str = ""
    """With `forbids="setting"`: temperature, brightness, volume, position, speed or humidity."""
    above: float | None = None
    below: float | None = None
    conditions: tuple[Condition, ...] = ()
    from_areas: tuple[str, ...] = ()
    """If set, it binds only what is asked for in these areas."""
    users: tuple[str, ...] = ()
    """If set, it binds only these users."""
    user_names: dict[str, str] = field(default_factory=dict, compare=False)
    """What each of them was called when the rule was planned, by id."""
    until: float | None = None


class Run(NamedTuple):
    """One time that a rule was set off."""

    time: float
    status: str
    """`started`, then `done`, `failed` or `unknown`."""
    request_id: str
    """That of its receipts."""
    entity_id: str = ""
    """What set it off."""


type Problem = Literal["", "runaway", "device_gone", "owner_gone", "changed", "refused"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Kept:
    """A rule that the home keeps, with whose it is and how it has fared."""

    id: str
    rule: Rule | HouseRule
    origin: AskedAt
    language: str
    user_id: str | None = None
    """Whose rights it acts with. In a group chat that is not its owner."""
    approved: bool = False
    """An admin has approved it, so it may unlock, disarm or open."""
    outside: bool = False
    """A model wrote its messages."""
    paused: bool = False
    problem: Problem = ""
    runs: tuple[Run, ...] = ()
    """The last few, the newest last."""
    registered: dict[str, str] = field(default_factory=dict)
    """The registry id of each entity, by the entity id that it had when the rule was kept."""
    names: dict[str, str] = field(default_factory=dict)
    """What each was called then, to say which is gone."""

    @property
    def owner(self) -> str | None:
        """Return the id of its user, or None if it is the household's, as a house rule is."""
        return None if isinstance(self.rule, HouseRule) else self.origin.user_id

    @property
    def created(self) -> float:
        """Return when it was first kept."""
        return self.origin.time


def watched_by(rule: Rule | HouseRule) -> list[str]:
    """Return the entities of its trigger and its conditions."""
    found = [id_ for c in rule.conditions if isinstance(c, Situation) for id_ in c.entities]
    match rule:
        case Rule(when=Begins(situation)):
            return [*dict.fromkeys((*situation.entities, *found))]
        case Rule(when=Finishes(sensor)):
            return [*dict.fromkeys((sensor, *found))]
    return [*dict.fromkeys(found)]


def entities_of(rule: Rule | HouseRule) -> list[str]:
    """Return all that it watches, acts on or restricts."""
    if isinstance(rule, HouseRule):
        return [*dict.fromkeys((*rule.entities, *watched_by(rule)))]
    targets = (e.target for step in rule.then if isinstance(step, Action) for e in step.effects)
    entities = (id_ for id_ in targets if valid_entity_id(id_.removesuffix(REMOVED)))
    return [*dict.fromkeys((*watched_by(rule), *entities))]


def as_json(part: Any) -> Any:
    """Return a rule, or a part of one, as JSON. Each object has its class's name as `type`."""
    if isinstance(part, tuple):
        return [as_json(item) for item in part]
    if not is_dataclass(part) or isinstance(part, Effect):
        return plain(part)
    values = {each.name: as_json(getattr(part, each.name)) for each in fields(part)}
    return {"type": type(part).__name__} | values


def from_json(data: object) -> Rule | HouseRule:
    """Return the rule in JSON that anybody may have written, or raise `TranslatedError`."""
    try:
        rule: Rule | HouseRule = _one_of(Rule, HouseRule)(data)
    except probatio.Invalid as err:
        raise TranslatedError(TOPIC, "malformed", cause=shortened(str(err), 200)) from err
    return rule


def _one_of(*kinds: type) -> Callable[[Any], Any]:
    """Return a validator that builds whichever of these classes an object's `type` names."""

    def build(data: Any) -> Any:
        name = data.get("type") if isinstance(data, dict) else None
        if (kind := next((kind for kind in kinds if kind.__name__ == name), None)) is None:
            raise probatio.Invalid(f"expected a type of {', '.join(k.__name__ for k in kinds)}")
        part = kind(**_SCHEMAS[kind]({key: data[key] for key in data if key != "type"}))
        if fault := _fault_in(part):
            raise probatio.Invalid(fault)
        return part

    return build


def _fault_in(part: object) -> str:
    """Return why a part whose fields are each valid makes no sense, if it does not."""
    if isinstance(part, Situation | HouseRule):
        has_limit = part.above is not None or part.below is not None
        if isinstance(part, HouseRule):
            fits = (part.forbids == "setting") == bool(part.setting) >= has_limit
            return "" if fits else "a setting and its limits go with forbids=setting"
        if has_limit == bool(part.states) or (part.attribute and part.states):
            return "expected either states or a limit"
        if part.above is not None and part.below is not None and part.above >= part.below:
            return "no number is within these limits"
    match part:
        case TimeOfDay(at, offset) if offset and at not in SUN_EVENTS:
            return "only sunrise and sunset take an offset"
        case Period(after, before, days) if after == before and (after or not days):
            return "expected days or a part of the day"
        case Tell(person=person, area=area) if person and area:
            return "expected a person or an area, not both"
        case Rule() if part.seconds and not any(isinstance(step, Action) for step in part.then):
            return "there is nothing to put back"
    return ""


def _many(item: Any, most: int, least: int = 0) -> Any:
    return probatio.All([item], probatio.Length(min=least, max=most), probatio.Coerce(tuple))


def _number(low: float = -1e12, high: float = 1e12, *, whole: bool = False) -> Any:
    def check(value: Any) -> float:
        if type(value) not in (int, float) or not low <= value <= high:
            raise probatio.Invalid(f"expected a number from {low:g} to {high:g}")
        return math.floor(value) if whole else value  # type: ignore[no-any-return]

    return check


def _text(most: int) -> Any:
    return probatio.All(str, probatio.Length(max=most))


def _entity_id(value: Any) -> str:
    if not (isinstance(value, str) and valid_entity_id(value.removesuffix(REMOVED))):
        raise probatio.Invalid("expected an entity id")
    return value


def _state(value: Any) -> str:
    # HA's state condition would read an entity's id as that entity's state.
    if not isinstance(value, str) or not 0 < len(value) <= 255 or valid_entity_id(value):
        raise probatio.Invalid("expected a state")
    if "{" in value or value == "*":
        raise probatio.Invalid("expected a state, not a template")
    return value


def _effect(data: Any) -> Effect:
    try:
        return Effect(**data | {"level": Level(data["level"])})
    except (TypeError, KeyError, ValueError) as err:
        raise probatio.Invalid("expected an effect") from err


_ENTITIES = _many(_entity_id, 1000, 1)
_SECONDS = _number(0, LONGEST_SECONDS, whole=True)
_LIMITS = dict.fromkeys(("above", "below"), probatio.Maybe(_number()))
_WHILE = {
    "conditions": _many(_one_of(Situation, Period), 20),
    "until": probatio.Maybe(_number(0, 1e11)),
}
_FIELDS: dict[type, dict[Any, Any]] = {
    Situation: {
        probatio.Required("entities"): _ENTITIES,
        "states": _many(_state, 50),
        "attribute": probatio.Match(r"[a-z0-9_]{0,80}\Z"),
        "every": bool,
        **_LIMITS,
    },
    TimeOfDay: {
        probatio.Required("at"): probatio.Match(
            r"(([01][0-9]|2[0-3]):[0-5][0-9]|sunrise|sunset)\Z"
        ),
        "offset": _number(-43_200, 43_200, whole=True),
    },
    Period: {
        "after": probatio.Maybe(_one_of(TimeOfDay)),
        "before": probatio.Maybe(_one_of(TimeOfDay)),
        "days": _many(probatio.In(WEEKDAYS), 7),
    },
    Begins: {probatio.Required("situation"): _one_of(Situation), "seconds": _SECONDS},
    Finishes: {probatio.Required("sensor"): _entity_id},
    Action: {
        probatio.Required("tool"): _text(200),
        probatio.Required("arguments"): dict,
        "effects": _many(_effect, 5000),
    },
    Tell: {"text": _text(1000), "person": _text(200), "area": _text(200), "name": str},
    Rule: {
        probatio.Required("when"): _one_of(Begins, TimeOfDay, Finishes),
        probatio.Required("then"): _many(_one_of(Action, Tell), 20, 1),
        "seconds": _SECONDS,
        "once": bool,
        **_WHILE,
    },
    HouseRule: {
        probatio.Required("entities"): _ENTITIES,
        probatio.Required("forbids"): probatio.In(get_args(Forbidden.__value__)),
        "setting": probatio.In(
            ("", "temperature", "brightness", "volume", "position", "speed", "humidity")
        ),
        "from_areas": _many(_text(200), 200),
        "users": _many(_text(200), 200),
        "user_names": {str: str},
        **_LIMITS,
        **_WHILE,
    },
}
_SCHEMAS = {kind: probatio.Schema(schema) for kind, schema in _FIELDS.items()}
