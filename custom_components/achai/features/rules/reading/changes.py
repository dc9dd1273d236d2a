"""Changes one part of a rule by a few words: "at 8", "65%", "only after dark", "the back door"."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import time
from functools import partial
from typing import NamedTuple

from ....agent.effects import Effect
from ....agent.messages import Call
from ....agent.planning import plan_call
from ....agent.tool import ToolError
from ....home.target import SLOTS
from ....home.verbs import VERBS
from ....reflex.times import read_duration, read_spoken_time
from ..rule import Action, Begins, Condition, HouseRule, Period, Rule, Situation, TimeOfDay
from .building import Limits
from .exchange import PATTERNS, Exchange, meaning_of, read_amount
from .house_sentences import limit_for, through_the_night
from .sentences import read_command, read_limits, read_trigger

_PERCENTAGES = ("brightness", "position", "percentage", "volume_level", "humidity")
_HALF_A_DAY = 12 * 60


class _Number(NamedTuple):
    """One of a rule's numbers."""

    value: float
    unit: str
    side: str
    put: Callable[[float], Rule | HouseRule | None]


async def changed(
    said: Exchange, rule: Rule | HouseRule, text: str, *, anything: bool
) -> Rule | HouseRule | None:
    """Return the rule with the one part changed that the words can be about.

    Only with `anything` may they be a device, a command or an event. Otherwise those are news.
    """
    for found in PATTERNS().fullmatches("change", text):
        new, old = found["new"], found.get("old", "")
        result = _with_value(said, rule, new, old) or await _with_limits(said, rule, new)
        if anything and not result:
            result = await _with_devices(said, rule, new, old)
        if anything and not result and isinstance(rule, Rule):
            result = _with_trigger(said, rule, new) or await _with_command(said, rule, new)
        if result:
            return result
    return None


async def effects_of(said: Exchange, action: Action) -> tuple[Effect, ...]:
    """Return what an action would do now, or nothing if it cannot be done."""
    with suppress(ToolError):
        return (await plan_call(said.turn, Call(action.tool, action.arguments)))[2].effects
    return ()


def _with_value(
    said: Exchange, rule: Rule | HouseRule, new: str, old: str
) -> Rule | HouseRule | None:
    """Change a length of time, a number or the time of day."""
    options: list[Rule | HouseRule | None] = []
    for found in PATTERNS().fullmatches("new_number", new):
        is_time = "at" in found and isinstance(getattr(rule, "when", None), TimeOfDay)
        if (amount := read_amount(found["value"])) and (amount[1] or not is_time):
            value, unit = amount
            side, was = meaning_of("side", found.get("side")).partition(" ")[0], read_amount(old)
            options += (
                number.put(value)
                for number in _numbers(said, rule)
                if unit in ("", number.unit, number.unit[:1]) and side in ("", number.side)
                if not old or (was and was[0] == number.value)
            )
            break
    if isinstance(rule, Rule):
        options += (*_with_duration(rule, new, old), *_with_time(rule, new, old))
        for key, once in (("new_once", True), ("new_always", False)):
            options += [replace(rule, once=once)] if PATTERNS().matches(key, new) else []
    return options[0] if len(options) == 1 else None


def _numbers(said: Exchange, rule: Rule | HouseRule) -> Iterator[_Number]:
    degrees = said.home.hass.config.units.temperature_unit
    for at, condition in enumerate(rule.conditions):
        if isinstance(condition, Situation):
            put = partial(_with_condition, rule, at)
            yield from _thresholds(said, condition, put)
    if isinstance(rule, HouseRule):
        unit = degrees if rule.setting == "temperature" else "%"
        for side, value in (("above", rule.above), ("below", rule.below)):
            if value is not None:
                yield _Number(value, unit, side, partial(_with_limit, said, rule, side))
        return
    if isinstance(when := rule.when, Begins):
        yield from _thresholds(
            said, when.situation, lambda new: replace(rule, when=replace(when, situation=new))
        )
    for at, step in enumerate(rule.then):
        for key, value in step.arguments.items() if isinstance(step, Action) else ():
            if key in (*_PERCENTAGES, "temperature", "value") and isinstance(value, int | float):
                unit = "%" if key in _PERCENTAGES else degrees if key == "temperature" else ""
                yield _Number(value, unit, "", partial(_with_argument, rule, at, key))


def _thresholds(
    said: Exchange, situation: Situation, put: Callable[[Situation], Rule | HouseRule]
) -> Iterator[_Number]:
    hass, attribute = said.home.hass, situation.attribute
    state = hass.states.get(situation.entities[0])
    unit = str(state.attributes.get("unit_of_measurement") or "") if state else ""
    if attribute:
        unit = hass.config.units.temperature_unit if "temperature" in attribute else "%"
    scale = {"brightness": 2.55, "volume_level": 0.01}.get(attribute, 1)

    def above(value: float) -> Rule | HouseRule:
        return put(replace(situation, above=round(value * scale, 3)))

    def below(value: float) -> Rule | HouseRule:
        return put(replace(situation, below=round(value * scale, 3)))

    if situation.above is not None:
        yield _Number(round(situation.above / scale, 3), unit, "above", above)
    if situation.below is not None:
        yield _Number(round(situation.below / scale, 3), unit, "below", below)


def _with_condition(rule: Rule | HouseRule, at: int, new: Condition) -> Rule | HouseRule:
    return replace(rule, conditions=(*rule.conditions[:at], new, *rule.conditions[at + 1 :]))


def _with_limit(said: Exchange, rule: HouseRule, side: str, value: float) -> HouseRule | None:
    if (
        limit := limit_for(said, rule, value, "" if rule.setting == "temperature" else "%")
    ) is None:
        return None
    return replace(rule, above=limit) if side == "above" else replace(rule, below=limit)


def _with_argument(rule: Rule, at: int, key: str, value: float) -> Rule:
    step = rule.then[at]
    assert isinstance(step, Action)
    number = int(value) if float(value).is_integer() else value
    new = Action(step.tool, step.arguments | {key: number})
    return replace(rule, then=(*rule.then[:at], new, *rule.then[at + 1 :]))


def _with_duration(rule: Rule, new: str, old: str) -> Iterator[Rule]:
    for found in PATTERNS().fullmatches("new_duration", new):
        if not (seconds := read_duration(found["value"])):
            continue
        was, when = read_duration(old) if old else None, rule.when
        is_wait = isinstance(when, Begins) and was in (None, when.seconds)
        if isinstance(when, Begins) and is_wait and (when.seconds or "lasts" in found):
            yield replace(rule, when=replace(when, seconds=seconds))
        has_length = rule.seconds or ("length" in found and not getattr(when, "seconds", 0))
        if has_length and "lasts" not in found and was in (None, rule.seconds):
            yield replace(rule, seconds=seconds)
        return


def _with_time(rule: Rule, new: str, old: str) -> Iterator[Rule]:
    """Read "at 8" in the half of the day that is nearer to the old time."""
    if not isinstance(rule.when, TimeOfDay):
        return
    was = time.fromisoformat(
        {"sunrise": "07:00", "sunset": "19:00"}.get(rule.when.at, rule.when.at)
    )
    if old and (named := read_spoken_time(old)) and not named.allows(was):
        return

    def distance(clock: time) -> int:
        minutes = abs((clock.hour - was.hour) * 60 + clock.minute - was.minute)
        return min(minutes, 2 * _HALF_A_DAY - minutes)

    for found in PATTERNS().fullmatches("new_time", new):
        spoken = read_spoken_time(found["value"]) or read_spoken_time(new)
        if spoken and not spoken.day and (clocks := [*filter(spoken.allows, spoken.readings)]):
            yield replace(rule, when=TimeOfDay(f"{min(clocks, key=distance):%H:%M}"))
            return


async def _with_limits(
    said: Exchange, rule: Rule | HouseRule, text: str
) -> Rule | HouseRule | None:
    limits = await read_limits(said.home, said.turn.request.caller, text)
    if not limits or limits == Limits():
        return None
    if isinstance(rule, HouseRule):
        limits = replace(limits, conditions=tuple(map(through_the_night, limits.conditions)))
    return _merged(rule, limits)


def _merged[R: (Rule, HouseRule, Rule | HouseRule)](rule: R, limits: Limits) -> R:
    """Add conditions. Each takes the place of one about the same days, hours or devices."""
    kept: list[Condition] = []
    for old in rule.conditions:
        left = old
        for new in limits.conditions:
            if isinstance(left, Period) and isinstance(new, Period):
                left = replace(left, days=()) if new.days else left
                left = Period(days=left.days) if new.after or new.before else left
            elif isinstance(left, Situation) and isinstance(new, Situation):
                is_same = (left.entities, left.attribute) == (new.entities, new.attribute)
                left = Period() if is_same else left
        kept += [left] if left != Period() else []
    return replace(rule, conditions=(*kept, *limits.conditions), until=limits.until or rule.until)


def _with_trigger(said: Exchange, rule: Rule, text: str) -> Rule | None:
    found = said.resolved(partial(read_trigger, said.home, said.turn.request.caller, text))
    return _merged(replace(rule, when=found[0]), found[1]) if found else None


async def _with_command(said: Exchange, rule: Rule, text: str) -> Rule | None:
    if len(rule.then) > 1 or not isinstance(old := rule.then[0], Action):
        return None
    for found in PATTERNS().fullmatches("new_deed", text):  # "No, turn it off."
        tool = "intent__HassTurn" + ("Off" if "off" in found else "On")
        targets = [effect.target for effect in await effects_of(said, old)]
        if targets and not any(id_.startswith("lock.") for id_ in targets):
            return replace(rule, then=(Action(tool, {"name": targets}),))
    actions = said.resolved(partial(read_command, said.home, text))
    return replace(rule, then=actions) if actions else None


async def _with_devices(
    said: Exchange, rule: Rule | HouseRule, new: str, old: str
) -> Rule | HouseRule | None:
    """Exchange the devices of the one part of the rule that has their kind."""
    catalog = said.home.catalog
    parts: list[tuple[set[str], Callable[[tuple[str, ...]], Rule | HouseRule]]] = []
    if isinstance(rule, HouseRule):
        parts.append(({*rule.entities}, lambda ids: replace(rule, entities=ids)))
    else:
        if isinstance(when := rule.when, Begins):
            parts.append(({*when.situation.entities}, partial(_watching, rule, when)))
        for at, step in enumerate(rule.then):
            if isinstance(step, Action) and step.tool in VERBS:
                targets = {effect.target for effect in await effects_of(said, step)}
                parts.append((targets, partial(_acting_on, rule, at)))
    options = []
    for ids, put in parts:
        entities = catalog.get(ids & catalog.entities.keys())
        domains = {entity.domain for entity in entities}
        if old and ids.isdisjoint(said.devices(old, domains, whole=False)):
            continue
        # A door's contact does not stand in for a leak sensor.
        kinds = {(e.role, e.device_class) for e in entities if "sensor" in e.domain}
        found = catalog.get(said.devices(new, domains))
        if named := [e.id for e in found if not kinds or (e.role, e.device_class) in kinds]:
            options.append(put(tuple(sorted(named))))
    return options[0] if len(options) == 1 else None


def _watching(rule: Rule, when: Begins, ids: tuple[str, ...]) -> Rule:
    return replace(rule, when=replace(when, situation=replace(when.situation, entities=ids)))


def _acting_on(rule: Rule, at: int, ids: tuple[str, ...]) -> Rule:
    step = rule.then[at]
    assert isinstance(step, Action)
    arguments = {key: value for key, value in step.arguments.items() if key not in SLOTS}
    new = Action(step.tool, arguments | {"name": [*ids]})
    return replace(rule, then=(*rule.then[:at], new, *rule.then[at + 1 :]))
