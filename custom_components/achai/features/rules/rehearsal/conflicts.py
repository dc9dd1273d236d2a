"""Finds what a new rule would set off, repeat or fight, among rules and HA's automations.

A false alarm teaches people to ignore the true ones. So two things fight only if they want
different things of one device at the same moment, under conditions that can hold together.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from homeassistant.auth.permissions.const import POLICY_READ
from homeassistant.core import HomeAssistant, State
from homeassistant.util import dt as dt_util

from ....agent.effects import Effect
from ....agent.pacing import paced
from ....agent.request import Caller
from ....home.expand import EntityCall, all_members, inner_calls
from ....home.index import Home
from ....language.text import one_line
from ..house import breaks
from ..rule import (
    Action,
    Begins,
    Condition,
    HouseRule,
    Kept,
    Period,
    Rule,
    Situation,
    Tell,
    TimeOfDay,
    Trigger,
)
from ..running.triggers import holds
from ..wording import Wording
from .automation_reader import read_automation
from .replay import held_at, moments_of

_MOST_SAID = 3
_WEEK = 7 * 86_400
_GRAVEST_FIRST = (
    "same itself loop fights refused_by undoes refuses unbound sets_off set_off_by".split()
)
_STATE = ""
# The state that a service leaves.
_LEAVES = {
    "turn_on": "on",
    "turn_off": "off",
    **dict.fromkeys(("open_cover", "open_valve"), "open"),
    **dict.fromkeys(("close_cover", "close_valve"), "closed"),
    "lock": "locked",
    "unlock": "unlocked",
    "media_play": "playing",
    "media_pause": "paused",
    "media_stop": "idle",
    "start": "cleaning",
    "return_to_base": "docked",
    "alarm_disarm": "disarmed",
    **{f"alarm_arm_{mode}": f"armed_{mode}" for mode in ("home", "away", "night", "vacation")},
}
_PUT_BACK: dict[object, str] = {"on": "off", "off": "on", "open": "closed", "closed": "open"}
# Keys of a service's data that hold the new state.
_STATE_KEYS = ("hvac_mode", "option", "value")
# For a key of a service's data: the attribute that it sets, and the factor between them.
_SETTINGS = {
    "brightness_pct": ("brightness", 2.55),
    "position": ("current_position", 1),
    **{k: (k, 1) for k in ("brightness", "humidity", "percentage", "temperature", "volume_level")},
}


class _Outcome(NamedTuple):
    """A state or an attribute that an entity is left with."""

    entity_id: str
    attribute: str
    value: str | float

    def opposes(self, other: _Outcome) -> bool:
        if self[:2] != other[:2]:
            return False
        if isinstance(self.value, float) and isinstance(other.value, float):
            return not math.isclose(self.value, other.value, rel_tol=0.01)
        values = {self.value, other.value}
        return len(values) > 1 and ("on" not in values or "off" in values)  # "heat" is on too.

    def meets(self, situation: Situation) -> bool | None:
        """Return whether it makes a situation hold, or None if it has no bearing on it."""
        if self.attribute != situation.attribute:
            return None
        state = "on" if self.attribute else str(self.value)
        return holds(situation, State(self.entity_id, state, {self.attribute: self.value}))


@dataclass(frozen=True, slots=True)
class _Actor:
    """A rule, or an automation upon one of its triggers."""

    when: Trigger | None
    conditions: tuple[Condition, ...]
    at_once: frozenset[_Outcome]
    outcomes: frozenset[_Outcome]
    effects: tuple[Effect, ...]


async def conflicts(
    words: Wording, caller: Caller, rule: Rule | HouseRule, others: Iterable[Kept]
) -> list[str]:
    """Return a sentence for each of the gravest few."""
    hass = words.home.hass
    actor = _of_rule(hass, rule) if isinstance(rule, Rule) else rule
    found: dict[object, tuple[str, str, Kept | State | None]] = {}

    def note(key: object, other: Kept | State | None, clashes: Iterable[tuple[str, str]]) -> None:
        if known := [*clashes, *([found[key][:2]] if key in found else [])]:
            found[key] = (*min(known, key=_gravity), other)

    if isinstance(rule, Rule):
        note(None, None, _with_itself(hass, rule, _of_rule(hass, rule)))
    async for kept in paced(others):
        note(kept.id, kept, _with_rule(words, caller, rule, actor, kept))
    async for state in paced(hass.states.async_all("automation")):
        for other in _of_automation(hass, state) if state.state == "on" else ():
            if isinstance(actor, _Actor):
                note(state.entity_id, state, _between(hass, actor, other))
            elif not (actor.users or actor.from_areas) and _refuses(words.home, actor, other):
                note(state.entity_id, state, [("unbound", "")])
    ranked = sorted(found.values(), key=_gravity)
    said = [
        words.line(f"conflicts.{kind}", name=words.name(id_), other=_name(words, caller, other))
        for kind, id_, other in ranked[:_MOST_SAID]
    ]
    return [*said, words.line("conflicts.more")] if ranked[_MOST_SAID:] else said


def _gravity(clash: tuple[str, *tuple[object, ...]]) -> int:
    return _GRAVEST_FIRST.index(clash[0])


def _may_see(caller: Caller, kept: Kept) -> bool:
    return caller.is_admin or kept.owner in (None, caller.person and caller.person.id)


def _name(words: Wording, caller: Caller, other: Kept | State | None) -> str:
    if isinstance(other, State):
        may_read = caller.person and caller.may(POLICY_READ, other.entity_id)
        if may_read or other.entity_id in words.home.catalog.entities:
            return words.say("conflicts.automation", name=one_line(other.name))
        return words.say("conflicts.some_automation")
    if other is None or not _may_see(caller, other):
        return words.say("conflicts.private")
    kind = "rule" if isinstance(other.rule, Rule) else "house_rule"
    return words.say(f"conflicts.{kind}", words=words.rule(other.rule))


def _with_rule(
    words: Wording, caller: Caller, rule: Rule | HouseRule, actor: _Actor | HouseRule, kept: Kept
) -> Iterator[tuple[str, str]]:
    hass, other = words.home.hass, kept.rule
    if kept.paused or (other.until or math.inf) < dt_util.utcnow().timestamp():
        return
    owner = caller.person.id if caller.person else None
    if _may_see(caller, kept) and _essence(rule, owner) == _essence(other, kept.owner):
        yield "same", ""
    elif isinstance(actor, HouseRule):
        binds = not actor.from_areas and (not actor.users or kept.user_id in actor.users)
        if binds and isinstance(other, Rule) and _refuses(words.home, actor, _of_rule(hass, other)):
            yield "refuses", ""
    elif isinstance(other, HouseRule):
        here = words.home.here.area_ids if words.home.here else frozenset()
        binds = not other.users or bool(caller.user and caller.user.id in other.users)
        if (
            binds
            and (not other.from_areas or here & set(other.from_areas))
            and _refuses(words.home, other, actor)
        ):
            yield "refused_by", ""
    elif (theirs := _of_rule(hass, other)).effects or _may_see(caller, kept):
        # What somebody else is only told of is their own affair.
        yield from _between(hass, actor, theirs)


def _essence(rule: Rule | HouseRule, owner: str | None) -> object:
    """Return what stays the same however a rule was worded."""

    def unordered(part: object) -> object:
        match part:
            case Situation(entities, states):
                every = part.every and len(entities) > 1
                return replace(
                    part, entities=(*sorted(entities),), states=(*sorted(states),), every=every
                )
            case Begins(situation, seconds):
                return unordered(situation), seconds
        return part

    shared = {*map(unordered, rule.conditions)}, rule.until
    if isinstance(rule, HouseRule):
        limits = rule.forbids, rule.setting, rule.above, rule.below
        return shared, limits, {*rule.entities}, {*rule.users}, {*rule.from_areas}
    deeds = {(e.target, e.action, repr(e.data)) for e in _effects(rule)}
    told = {(t.text, t.person or t.area or owner) for t in rule.then if isinstance(t, Tell)}
    return shared, unordered(rule.when), deeds, told, rule.seconds, rule.once


def _effects(rule: Rule) -> tuple[Effect, ...]:
    return tuple(e for step in rule.then if isinstance(step, Action) for e in step.effects)


def _of_rule(hass: HomeAssistant, rule: Rule) -> _Actor:
    effects = _effects(rule)
    calls = (EntityCall(e.target, e.action.rpartition(".")[2], e.data) for e in effects)
    outcomes = _outcomes(hass, (call for call in calls if "." in call.entity_id))
    switched = (o for o in outcomes if rule.seconds and o.value in _PUT_BACK)
    back = {o._replace(value=_PUT_BACK[o.value]) for o in switched}
    return _Actor(rule.when, rule.conditions, outcomes, outcomes | back, effects)


def _of_automation(hass: HomeAssistant, state: State) -> Iterator[_Actor]:
    for when, conditions, at_once, calls in read_automation(hass, state):
        effects = tuple(
            Effect(c.entity_id, "", f"{c.entity_id.partition('.')[0]}.{c.service}", _plain_data(c))
            for c in calls
            if hass.states.get(c.entity_id)
        )
        yield _Actor(when, conditions, _outcomes(hass, at_once), _outcomes(hass, calls), effects)


def _plain_data(call: EntityCall) -> dict[str, str | float]:
    """Return a call's data without its templates."""
    return {key: value for key, value in call.data.items() if isinstance(value, str | int | float)}


def _outcomes(hass: HomeAssistant, calls: Iterable[EntityCall]) -> frozenset[_Outcome]:
    """Return what calls leave behind, through groups, scenes and scripts."""
    found, seen, waiting = set[_Outcome](), set[str](), list(calls)
    while waiting:
        call = waiting.pop()
        if repr(call) in seen or (state := hass.states.get(call.entity_id)) is None:
            continue
        seen.add(repr(call))
        waiting += (each for each in inner_calls(hass, state, call) if isinstance(each, EntityCall))
        if state.domain not in ("scene", "script"):
            found.update(_Outcome(call.entity_id, *left) for left in _left_by(call))
    return frozenset(found)


def _left_by(call: EntityCall) -> Iterator[tuple[str, str | float]]:
    data = _plain_data(call)
    if state := _LEAVES.get(call.service):
        yield _STATE, state
        data = {} if state == "off" else data
        data = {"open": {"position": 100}, "closed": {"position": 0}}.get(state, {}) | data
    elif call.service == "toggle":
        yield from ((_STATE, "on"), (_STATE, "off"))
    elif "position" in data:
        yield _STATE, "closed" if data["position"] == 0 else "open"
    for key, value in data.items():
        if key in _STATE_KEYS:
            yield _STATE, value if isinstance(value, str) else float(value)
        elif key in _SETTINGS and not isinstance(value, str):
            yield _SETTINGS[key][0], float(value * _SETTINGS[key][1])


def _with_itself(hass: HomeAssistant, rule: Rule, actor: _Actor) -> Iterator[tuple[str, str]]:
    if not isinstance(rule.when, Begins):
        return
    situation = rule.when.situation
    watched = _with_members(hass, situation)
    results = {(o.entity_id, o.meets(situation)) for o in actor.at_once if o.entity_id in watched}
    begun, ended = ({id_ for id_, met in results if met is way} for way in (True, False))
    # What has just begun cannot begin again, unless it ends first or is put back.
    again = (begun and len(situation.entities) > 1 and not situation.every) or (
        ended and rule.seconds
    )
    if again and not rule.once:
        yield "itself", ""
    elif (undone := ended - begun) and not (
        rule.when.seconds or rule.conditions or situation.attribute
    ):
        yield "undoes", min(undone)


def _with_members(hass: HomeAssistant, situation: Situation) -> set[str]:
    return set(situation.entities).union(*(all_members(hass, id_) for id_ in situation.entities))


def _between(hass: HomeAssistant, new: _Actor, old: _Actor) -> Iterator[tuple[str, str]]:
    forth, back = _sets_off(hass, new, old), _sets_off(hass, old, new)
    # What either may leave both ways, as a toggle or a choice does, is not fought over.
    contested = _opposed(new.at_once, old.at_once)
    for actor in (new, old) if contested else ():
        contested -= _opposed(actor.at_once, actor.at_once)
    if forth and back and _opposed(new.outcomes, old.outcomes):
        yield "loop", ""
    follows = any(
        sets and not getattr(next_.when, "seconds", 0)
        for sets, next_ in ((forth, old), (back, new))
    )
    if contested and (follows or (_coincide(new.when, old.when) and _can_hold(hass, new, old))):
        yield "fights", min(contested)
    if forth:
        yield "sets_off", ""
    if back:
        yield "set_off_by", ""


def _opposed(these: frozenset[_Outcome], those: frozenset[_Outcome]) -> set[str]:
    """Return the entities that these and those leave differently."""
    by_entity: dict[str, list[_Outcome]] = {}
    for each in those:
        by_entity.setdefault(each.entity_id, []).append(each)
    return {a.entity_id for a in these if any(map(a.opposes, by_entity.get(a.entity_id, ())))}


def _sets_off(hass: HomeAssistant, first: _Actor, second: _Actor) -> bool:
    if not isinstance(second.when, Begins):
        return False
    situation = second.when.situation
    watched = _with_members(hass, situation)
    changed = {o.entity_id for o in first.outcomes if o.entity_id in watched and o.meets(situation)}
    if isinstance(first.when, Begins) and first.at_once == first.outcomes:
        # What set the first off is so already.
        cause = first.when.situation
        if len(cause.entities) == 1 and set(cause.states) & set(situation.states):
            changed -= set(cause.entities)
    later = second.when.seconds or first.at_once != first.outcomes
    return bool(changed and (later or _can_hold(hass, first, replace(second, when=None), changed)))


def _coincide(this: Trigger | None, that: Trigger | None) -> bool:
    if not (isinstance(this, Begins) and isinstance(that, Begins)):
        return this is not None and this == that
    a, b = this.situation, that.situation
    if this.seconds != that.seconds or set(a.entities).isdisjoint(b.entities) or _are_apart(a, b):
        return False
    # "Above 60" and "above 80" are two steps, but "above 60" and "below 80" both want 70.
    ends = [(s.above is None, s.below is None) for s in (a, b)]
    same_limits = (a.above, a.below) == (b.above, b.below)
    return (
        a.attribute == b.attribute
        and bool(a.states) == bool(b.states)
        and (same_limits or ends[0] != ends[1])
    )


def _are_apart(a: Situation, b: Situation) -> bool:
    """Return whether no one entity can be in both situations."""
    if a.states and b.states:
        return not any(
            holds(a, state) and holds(b, state)
            for state in (State("any.entity", each) for each in (*a.states, *b.states))
        )
    if a.states or b.states or a.attribute != b.attribute:
        return False
    lows = [s.above for s in (a, b) if s.above is not None]
    highs = [s.below for s in (a, b) if s.below is not None]
    return max(lows, default=-math.inf) >= min(highs, default=math.inf)


def _refuses(home: Home, rule: HouseRule, actor: _Actor) -> bool:
    if not any(breaks(home, rule, effect) for effect in actor.effects):
        return False
    return _can_hold(home.hass, actor, _Actor(None, rule.conditions, frozenset(), frozenset(), ()))


def _can_hold(hass: HomeAssistant, this: _Actor, that: _Actor, changed: Iterable[str] = ()) -> bool:
    """Return whether there can be a moment for both, if the `changed` entities are set aside."""
    conditions = [*this.conditions, *that.conditions]
    if isinstance(this.when, Begins):
        conditions.append(this.when.situation)
    situations = [
        c for c in conditions if isinstance(c, Situation) and not {*changed} & {*c.entities}
    ]
    for a, b in product(situations, repeat=2):
        covered = set(a.entities) if a.every or len(a.entities) == 1 else set()
        binds = (any if b.every else all)(id_ in covered for id_ in b.entities)
        if binds and _are_apart(a, b):
            return False
    periods = [each for each in conditions if isinstance(each, Period)]
    # Periods that overlap do so just after one of them begins, or a day does.
    starts = [TimeOfDay("00:00"), *(period.after for period in periods if period.after)]
    now = dt_util.utcnow().timestamp()
    return not periods or any(
        held_at(hass, periods, moment + 1, hass.states.get)
        for start in ([this.when] if isinstance(this.when, TimeOfDay) else starts)
        for moment in moments_of(hass, start, now, now + _WEEK)
    )
