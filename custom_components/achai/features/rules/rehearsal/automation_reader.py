"""Reads HA's automations in the terms of a rule, to compare them. Nothing is run.

A trigger that a rule could not have is left out, and such a condition is taken to hold.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

import probatio
from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.target import TargetSelection, async_extract_referenced_entity_ids

from ....agent.encoding import Json
from ....ha_compat.scripts import Steps, raw_config, script_steps
from ....home.expand import EntityCall, read_script
from ..rule import Begins, Condition, Period, Situation, TimeOfDay, Trigger

_UNREADABLE = (probatio.Invalid, AttributeError, KeyError, TypeError, ValueError)
_WAITS = frozenset({"delay", "wait_for_trigger", "wait_template"})
# The states that device triggers and triggers such as `door.opened` stand for.
_STATES = {
    **dict.fromkeys(("turned_on", "detected"), ("on",)),
    **dict.fromkeys(("turned_off", "cleared"), ("off",)),
    "opened": ("on", "open"),
    "closed": ("off", "closed"),
    "locked": ("locked",),
    "unlocked": ("unlocked",),
}


class Branch(NamedTuple):
    """What an automation does upon one of its triggers."""

    when: Trigger | None
    conditions: tuple[Condition, ...]
    at_once: list[EntityCall]
    """The calls before its first wait."""
    calls: list[EntityCall]


def read_automation(hass: HomeAssistant, state: State) -> Iterator[Branch]:
    """Yield a branch for each trigger."""
    config, steps = raw_config(hass, state) or {}, script_steps(hass, state) or ()
    conditions = tuple(_conditions(hass, config.get("conditions") or config.get("condition")))
    for number, trigger in enumerate(_listed(config.get("triggers") or config.get("trigger"))):
        if trigger.get("enabled") is False:
            continue
        taken = list(_taken(steps, str(trigger.get("id", number))))
        first = list(takewhile(_WAITS.isdisjoint, taken))
        calls = [
            [call for call in read_script(hass, part) if isinstance(call, EntityCall)]
            for part in (first, taken)
        ]
        events: list[Trigger | None] = [None]
        with suppress(*_UNREADABLE):
            events = [*_triggers(hass, trigger)] or events
        days = (Period(days=tuple(cv.ensure_list(trigger.get("weekday")))),)
        yield from (Branch(event, conditions + days, *calls) for event in events)


def _listed(value: Any) -> list[Json]:
    return [each for each in cv.ensure_list(value) if isinstance(each, dict)]


def _taken(steps: Steps, trigger_id: str) -> Iterator[Json]:
    """Flatten the steps, leaving out those that are disabled or are for another trigger."""
    for step in steps:
        if step.get("enabled") is False:
            continue
        if "choose" in step:
            options = [(each["conditions"], each["sequence"]) for each in step["choose"]]
            options.append(((), step.get("default", ())))
        elif "if" in step:
            options = [(step["if"], step["then"]), ((), step.get("else", ()))]
        else:
            yield from _taken(step["sequence"], trigger_id) if "sequence" in step else [step]
            continue
        for conditions, sequence in options:
            ids = [_trigger_ids(each) for each in conditions]
            if all(named is None or trigger_id in named for named in ids):
                yield from _taken(sequence, trigger_id)
                if None not in ids:
                    break


def _trigger_ids(condition: Any) -> list[str] | None:
    if not isinstance(condition, dict) or condition.get("condition") != "trigger":
        return None
    return [str(each) for each in cv.ensure_list(condition.get("options", condition).get("id"))]


def _triggers(hass: HomeAssistant, config: Json) -> Iterator[Trigger]:
    kind, config = config.get("trigger") or config["platform"], config | config.get("options", {})
    seconds = int(cv.time_period(config.get("for", 0)).total_seconds())
    event = str(config.get("type") if kind == "device" else kind.partition(".")[2])
    if kind == "time":
        times = (str(at) for at in cv.ensure_list(config["at"]))
        yield from (_time(at) for at in times if at[:1].isdigit())
    elif kind in ("sun", "sun.sunrise", "sun.sunset"):
        sun = _time(event or config["event"], config.get("offset"))
        yield TimeOfDay(sun.at, -sun.offset) if config.get("offset_type") == "before" else sun
    elif kind == "zone" and config["zone"] == "zone.home":
        where = "not_home" if config.get("event") == "leave" else "home"
        yield Begins(Situation(_entities(hass, config), (where,)))
    elif kind in ("state", "numeric_state", "device") and config.keys() & {"above", "below", "to"}:
        yield Begins(_situation(hass, config, "to"), seconds)
    elif kind == "state" and "attribute" not in config:
        states = {"on", "off", "open", "closed"} - set(cv.ensure_list(config.get("from")))
        yield Begins(Situation(_entities(hass, config), tuple(sorted(states))), seconds)
    elif kind == "device" and config["domain"] == "binary_sensor":
        is_off = event.startswith(("no_", "not_", "turned_off"))
        states = {"off" if is_off != event.endswith("locked") else "on"}
        yield Begins(Situation(_entities(hass, config), tuple(states)), seconds)
    elif found := next((s for word, s in _STATES.items() if f"_{event}".endswith(f"_{word}")), ()):
        yield Begins(Situation(_entities(hass, config, kind.partition(".")[0]), found), seconds)


def _conditions(hass: HomeAssistant, configs: Any) -> Iterator[Condition]:
    for whole in _listed(configs):
        with suppress(*_UNREADABLE):
            config = whole | whole.get("options", {})
            match config.get("enabled") is not False and config.get("condition"):
                case "and":
                    yield from _conditions(hass, config["conditions"])
                case "state" | "numeric_state":
                    yield _situation(hass, config, "state", every=config.get("match") != "any")
                case "time" | "sun":
                    after, before = (
                        _time(str(config[end]), config.get(f"{end}_offset"))
                        if end in config
                        else None
                        for end in ("after", "before")
                    )
                    yield Period(after, before, tuple(cv.ensure_list(config.get("weekday"))))


def _time(at: str, offset: Any = None) -> TimeOfDay:
    if at in ("sunrise", "sunset"):
        return TimeOfDay(at, int(cv.time_period(offset or 0).total_seconds()))
    return TimeOfDay(f"{cv.time(at):%H:%M}")


def _situation(hass: HomeAssistant, config: Json, key: str, *, every: bool = False) -> Situation:
    states = tuple(map(str, cv.ensure_list(config.get(key))))
    above, below = (float(config[end]) if end in config else None for end in ("above", "below"))
    attribute = config.get("attribute", "")
    if (
        "value_template" in config
        or (states and attribute)
        or not (states or {above, below} - {None})
    ):
        raise ValueError("A rule has no such situation")
    return Situation(_entities(hass, config), states, above, below, attribute, every)


def _entities(hass: HomeAssistant, config: Json, kind: str = "") -> tuple[str, ...]:
    if "target" not in config:
        registry, named = er.async_get(hass), cv.entity_ids_or_uuids(config["entity_id"])
        return tuple(er.async_resolve_entity_id(registry, each) or each for each in named)
    found = async_extract_referenced_entity_ids(hass, TargetSelection(config["target"]))
    around = filter(None, map(hass.states.get, found.indirectly_referenced))
    of_kind = (s.entity_id for s in around if kind in (s.domain, s.attributes.get("device_class")))
    return (*found.referenced, *of_kind)
