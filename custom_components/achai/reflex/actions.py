"""What a clause asks for, apart from which devices: on, brighter, 22 degrees."""

from dataclasses import dataclass, replace

from ..language.grammar import GRAMMAR
from . import NoParseError
from .clauses import LINKS, NOUNS, TARGETS, Clause
from .lattice import Reading, Span, tags_of

_OWN_TAGS = (
    *("verb", "past", "act", "direction", "setting", "measure", "floor"),
    *("number", "unit", "level", "amount", "colour", "mode", "to", "at", "by"),
)
_SAID_ONCE = frozenset({"colour", "mode", "unit", "direction", "level", "amount"})
# `_check_order` has a rule for where each of these may stand.
_PLACED_TAGS = frozenset("after act to at by in of level unit particle".split())
_KNOWN_TAGS = frozenset((*_OWN_TAGS, *TARGETS, *LINKS))
# Two actions that are said together and mean one: "shut off", "stop cleaning".
_PAIRS = {
    frozenset(pair.split()): act
    for act, pairs in {
        "on": "on toggle, on start, on open",
        "off": "off toggle, off close",
        "open": "open start",
        "clean": "clean start, clean on, clean resume",
        "mow": "mow start",
        "water": "water start",
        "dock": "dock stop",
        "play": "play start",
        "resume": "play resume",
        "pause": "play pause, clean pause, mow pause",
        "stop": "play stop, clean stop, mow stop, water stop, clean off",
        "next": "next play",
        "previous": "previous play",
    }.items()
    for pair in pairs.split(",")
}
_SETTING_OF_UNIT = {
    "degree": "temperature",
    "°C": "temperature",
    "°F": "temperature",
    "kelvin": "kelvin",
    "notch": "speed",
}
_MUTING = {"off": "mute", "mute": "mute", "on": "unmute", "unmute": "unmute"}
_STARTS = ("", "on", "open", "start")
_STOPS = ("off", "close", "stop")
_THERMOSTATS = ("thermostat", "air_conditioner")
_PUT_ON = frozenset({"light", "tv", "fan"})


@dataclass(frozen=True, slots=True)
class Action:
    """A clause's meaning. Most fields are the value of the lexicon's tag of that name."""

    act: str = ""
    said_acts: frozenset[str] = frozenset()
    """Every action that was said, as "stop cleaning" is about vacuums."""
    electric: bool = False
    direction: int = 0
    vertical: bool = False
    setting: str = ""
    number: float | None = None
    """A value to set, or with `direction`, a step."""
    unit: str = ""
    level: str = ""
    amount: str = ""
    colour: str = ""
    mode: str = ""

    @property
    def has_value(self) -> bool:
        """Return whether it gives a value or a direction."""
        return bool(
            self.direction or self.number is not None or self.level or self.colour or self.mode
        )


def parse_action(clause: Clause, *, requested: bool) -> Action:
    """Read a clause's action. Words that contradict each other, or are left over, refuse it."""
    clause = _without_quantity(clause)
    spans, tags = clause.spans, tags_of(clause.spans)
    if "what" in tags or any(_KNOWN_TAGS.isdisjoint(span.tags) for span in spans):
        raise NoParseError
    acts = frozenset(span.tags["act"] for span in spans if "act" in span.tags)
    act = act_of(acts)
    said = {tag: _single_value(spans, tag) for tag in tags & _SAID_ONCE}
    unit = said.get("unit", "")
    action = Action(
        act=act,
        said_acts=acts,
        electric="electric" in tags,
        direction={"up": 1, "down": -1, "": 0}[said.get("direction", "")],
        vertical="vertical" in tags,
        setting=_setting(spans, unit) if unit or "setting" in tags else "",
        unit=unit,
        level=said.get("level", ""),
        amount=said.get("amount", ""),
        colour=said.get("colour", "").replace("_", " "),
        mode=said.get("mode", ""),
    )
    if (acts and not act) or ("floor" in tags and "clean" not in acts):
        raise NoParseError
    _check_order(clause, requested=requested)
    if "number" in tags:
        action = _with_number(action, spans)
    elif "unit" in tags or "by" in tags:
        raise NoParseError
    is_down = action.direction < 0 and not (action.vertical or action.setting or action.amount)
    if act == "close" and is_down and not clause.has("adjective"):  # "Shut it down."
        action = replace(action, act="off", direction=0)
    # "Mach den Ton am Fernseher aus"
    if GRAMMAR() and action.setting == "volume" and act in _MUTING and not action.has_value:
        action = replace(action, act=_MUTING[act], setting="")
    return _normalized(action)


def act_of(acts: frozenset[str]) -> str:
    """Return the one action that these make when they are said together, if there is one."""
    return _PAIRS.get(acts, "") if len(acts) > 1 else next(iter(acts), "")


def _without_quantity(clause: Clause) -> Clause:
    """Drop the "more" of "dim it more". Otherwise it needs a thing or a setting: "more light"."""
    spans = clause.spans
    at = next((at for at, span in enumerate(spans) if "quantity" in span.tags), None)
    if at is None:
        return clause
    rest = [*spans[:at], *spans[at + 1 :]]
    if any(s.has("direction") or s.tags.get("act") in ("open", "close") for s in rest):
        if spans[at].tags["direction"] == "down":
            raise NoParseError
        if not clause.has("amount", "number"):
            rest.append(Span(0, 0, {"amount": "some"}))
        return replace(clause, spans=rest)
    if not clause.has("setting", "mode") and not any(s.has(*NOUNS) for s in spans[at + 1 : at + 2]):
        raise NoParseError
    return clause


def _single_value(spans: Reading, tag: str) -> str:
    if len(values := {span.tags[tag] for span in spans if span.has(tag)}) > 1:
        raise NoParseError
    return values.pop() if values else ""


def _setting(spans: Reading, unit: str) -> str:
    settings = {span.tags["setting"] for span in spans if span.has("setting")}
    if any(span.has("mode") for span in spans):
        settings.discard("mode")
    if unit == "kelvin":  # "The lamp's temperature", or its colour.
        settings -= {"colour", "temperature"}
    if any(span.has("colour") for span in spans):
        settings.discard("colour")
    if unit in _SETTING_OF_UNIT:
        settings.add(_SETTING_OF_UNIT[unit])
    if len(settings) > 1:
        raise NoParseError
    return settings.pop() if settings else ""


def _check_order(clause: Clause, *, requested: bool) -> None:
    """Refuse words in an order in which they are no command."""
    spans = clause.spans
    verbs = [at for at, span in enumerate(spans) if span.has("verb", "act", "direction")]
    firm = [at for at in verbs if not spans[at].has("adjective", "particle")]
    placed = [each for each in enumerate(spans) if not _PLACED_TAGS.isdisjoint(each[1].tags)]
    for at, span in placed:
        before, after = spans[:at], spans[at + 1 :]
        if span.has("after") and not (verbs and verbs[0] < at):  # "一点开灯" is a time.
            raise NoParseError
        # "Turn off the lights off" is how a recogniser hears "turn office lights off".
        if span.has("act") and any(p.has("act") and p.key == span.key for p in after[1:]):
            raise NoParseError
        if span.has("to", "at", "by") and not (after and (before or not after[0].has("act"))):
            raise NoParseError
        # "Bedroom to lights off" and "bedroom to darken" are about bedroom two.
        if (
            span.has("to", "in")
            and not span.has("of")
            and before
            and before[-1].has("place", "part")
        ):
            is_ordered = requested or (verbs and verbs[0] < at)
            if any(p.has("kind") or (p.has("direction") and not is_ordered) for p in after[:1]):
                raise NoParseError
        if span.has("of") and before and before[-1].has("act"):  # "关上" is one word.
            raise NoParseError
        is_share = span.tags.get("level") == "half" or span.tags.get("unit") == "percent"
        # "Half of the lights", but "pon al 50% la luz".
        is_value = GRAMMAR() and any(p.has("to") for p in before[-2:])
        if is_share and after and after[0].has("of", *(() if is_value else ("the",)), *NOUNS):
            raise NoParseError
        if span.has("particle") and not any(p.has(*TARGETS) for p in before[-1:]):
            raise NoParseError
        # "The lights on the porch" has no verb.
        is_on = span.tags.get("act") == "on" and len(verbs) == 1
        if is_on and before and before[-1].has(*TARGETS) and after and after[0].has("the", "place"):
            raise NoParseError
    if firm or (verbs and (requested or clause.has("amount", "number", "particle"))):
        return
    # With no verb, only "fan to half speed" is a command: "red light" and "客厅灯暗" are not.
    first = next(span for span in spans if not span.has("the"))
    if verbs or not first.has(*NOUNS, "place", "all", "setting"):
        raise NoParseError
    if (
        not clause.has(*NOUNS, "to")
        and _setting(spans, _single_value(spans, "unit")) == "temperature"
    ):
        raise NoParseError  # "卧室温度30度" is a reading.


def _with_number(action: Action, spans: Reading) -> Action:
    """Tell a value from a step, and both from a time: "at 7" and "by 7" are neither."""
    spots = [at for at, span in enumerate(spans) if span.has("number")]
    units = [at for at, span in enumerate(spans) if span.has("unit")]
    at = spots[0]
    if len(spots) > 1 or len(units) > 1 or action.amount:
        raise NoParseError
    if units and units[0] != (at - 1 if spans[units[0]].has("before") else at + 1):
        raise NoParseError
    start = min([at, *units])
    preposition = spans[start - 1].tags.keys() if start else set[str]()
    number, level = float(spans[at].tags["number"]), action.level
    if level == "half" and action.unit == "degree" and spans[-1].has("level"):  # "26度半"
        number, level = number + 0.5, ""
    if level or ("by" in preposition and not action.direction):
        raise NoParseError
    if not units and preposition.isdisjoint(("to", "by", "setting", "measure")):
        raise NoParseError
    if not units and "hour" in preposition and is_hour(number) and _may_be_for_later(action, spans):
        raise NoParseError
    is_step = action.direction and preposition.isdisjoint(("to", "at"))
    # "Dim the lights 30%" may mean to it or by it.
    if (
        is_step
        and "by" not in preposition
        and action.setting == "brightness"
        and "direction" not in preposition
    ):
        raise NoParseError
    return replace(action, number=number, level=level, direction=action.direction if is_step else 0)


def is_hour(number: object) -> bool:
    """Return whether a number with no unit could be a time of day."""
    return number in range(1, 25)


def _may_be_for_later(action: Action, spans: Reading) -> bool:
    """Return whether the clause is a command without its number: "fahr den Rollladen runter"."""
    if action.act or any(span.has("hour") and span.has("by") for span in spans):
        return True
    kinds = {span.kind.id for span in spans if span.kind}
    if action.setting or action.mode or not kinds.isdisjoint(_THERMOSTATS):
        return False  # "Baisse le chauffage à 18."
    return bool(action.direction or (kinds & _PUT_ON and any(s.has("starts") for s in spans)))


def _normalized(action: Action) -> Action:
    """Bring the ways of saying one action to one form, and refuse a contradictory one."""
    if action.level == "end":
        level = {1: "max", -1: "min", 0: ""}[action.direction]
        action = replace(action, level=level, direction=0)
    elif action.level and action.direction:
        if (action.level, action.direction) in (("max", -1), ("min", 1), ("high", -1), ("low", 1)):
            raise NoParseError
        action = replace(action, direction=0)
    if (
        action.act in ("open", "close")
        and (action.amount or action.level == "half")
        and not action.direction
    ):
        direction = 0 if action.level else 1 if action.act == "open" else -1
        is_position = bool(direction) or action.act == "close"
        return replace(
            action, act="", direction=direction, setting=action.setting or "position" * is_position
        )
    turns_mode_off = action.mode and not replace(action, mode="").has_value
    if (
        action.has_value
        and action.act not in _STARTS
        and not (turns_mode_off and action.act in _STOPS)
    ):
        raise NoParseError
    if (action.act and action.direction) or (action.amount and not action.direction):
        raise NoParseError
    if (
        action.setting
        and not action.has_value
        and (action.act, action.setting) != ("on", "brightness")
    ):
        raise NoParseError
    return action
