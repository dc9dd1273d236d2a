"""Works out when a rule would have been set off by a given past. It is safe in any thread.

Changes pass through the running engine's own `Progress`. HA's triggers and conditions can only look
at the present, so their times and periods are worked out here, and a test holds the two equal.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from typing import NamedTuple

from homeassistant.const import STATE_ON, WEEKDAYS
from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import sun
from homeassistant.util import dt as dt_util

from ....agent.encoding import Json
from ..rule import SUN_EVENTS, Condition, Period, Rule, Situation, TimeOfDay
from ..running.triggers import Progress, StateOf, condition_config, entities_in, holds
from ..running.watching import START_SECONDS


class Change(NamedTuple):
    """An entity's new state, or None if it was removed."""

    time: float
    entity_id: str
    state: State | None
    is_first: bool = False
    """It follows no state, as after a restart."""


class Past:
    """The states of some entities, moved forward through their changes."""

    def __init__(self, changes: Sequence[Change], downtimes: Sequence[tuple[float, float]]) -> None:
        entities = {change.entity_id for change in changes}
        stops = (Change(down, entity_id, None) for down, _ in downtimes for entity_id in entities)
        self._changes = sorted((*stops, *changes), key=lambda change: change.time)[::-1]
        self._downtimes = downtimes
        self._states: dict[str, State | None] = {}
        self.state_of: StateOf = self._states.get

    @property
    def next_change(self) -> float:
        """Return when the next change comes."""
        return self._changes[-1].time if self._changes else float("inf")

    def step(self) -> tuple[State | None, State | None]:
        """Make the next change, and return the old state and the new one."""
        _, entity_id, new, is_first = self._changes.pop()
        old, self._states[entity_id] = self._states.get(entity_id), new
        return None if is_first else old, new

    def skip_to(self, moment: float) -> None:
        """Make all the changes before a moment."""
        while self.next_change < moment:
            self.step()

    def running_at(self, moment: float) -> float:
        """Return the moment, or if HA was stopped then, when it started again."""
        return next((up for down, up in self._downtimes if down <= moment < up), moment)

    def settled_at(self, moment: float) -> float:
        """Return the moment, or if HA was starting then, when its devices should be back."""
        ends = (up + START_SECONDS for down, up in self._downtimes if down <= moment)
        return max([moment, *ends])


def replay(hass: HomeAssistant, rule: Rule, past: Past, start: float, end: float) -> list[float]:
    """Return when the rule would have run, had it been kept from `start` until `end`."""
    return [
        moment
        for moment in _set_off(hass, rule, past, start, end)
        if held_at(hass, rule.conditions, moment, past.state_of)
    ]


def _set_off(
    hass: HomeAssistant, rule: Rule, past: Past, start: float, end: float
) -> Iterator[float]:
    """Yield each moment while the past stands at it."""
    if isinstance(when := rule.when, TimeOfDay):
        for moment in moments_of(hass, when, start, end):
            past.skip_to(moment)
            if past.running_at(moment) == moment:
                yield moment
        return
    past.skip_to(start)
    progress, watched, now = Progress(), entities_in(when), start
    progress.begin(when, start, past.state_of)
    while True:
        dues = (
            past.running_at(due) if due > now else past.settled_at(now)
            for due in progress.waits.values()
        )
        due = min(dues, default=end)
        if (now := min(due, past.next_change)) >= end:
            return
        if due > now:
            old, new = past.step()
            if not new or new.entity_id not in watched:
                continue
            if progress.changed(when, old, new, now, past.state_of):
                yield now
        if progress.waits:
            patient = now < past.settled_at(now)
            yield from (now for _ in progress.elapse(when, now, past.state_of, patient=patient))


def moments_of(hass: HomeAssistant, when: TimeOfDay, start: float, end: float) -> Iterator[float]:
    """Yield the moments of a time of day. As in HA, a change of clocks skips or repeats one."""
    at = dt_util.utc_from_timestamp(start)
    while True:
        if when.at in SUN_EVENTS:
            at = sun.get_astral_event_next(hass, when.at, at, timedelta(seconds=when.offset))
        else:
            clock = time.fromisoformat(when.at)
            local = dt_util.as_local(at)
            at = dt_util.find_next_time_expression_time(local, [0], [clock.minute], [clock.hour])
        if at.timestamp() >= end:
            return
        if at.timestamp() >= start:
            yield at.timestamp()
        at = dt_util.utc_from_timestamp(at.timestamp() + 1)


def held_at(
    hass: HomeAssistant, conditions: Iterable[Condition], moment: float, state_of: StateOf
) -> bool:
    """Return whether all the conditions held at a moment."""
    at = dt_util.as_local(dt_util.utc_from_timestamp(moment))
    return all(
        all(_is_time(hass, config, at) for config in condition_config([each]))
        if isinstance(each, Period)
        else (all if each.every else any)(_is_met(each, state_of(id_)) for id_ in each.entities)
        for each in conditions
    )


def _is_met(situation: Situation, state: State | None) -> bool:
    if state and situation.attribute:  # HA's condition reads it even if the state is unknown.
        state = State(state.entity_id, STATE_ON, state.attributes)
    return bool(holds(situation, state))


def _is_time(hass: HomeAssistant, config: Json, at: datetime) -> bool:
    """Judge one of the configs that `condition_config` makes of a period, as HA would have."""
    if (kind := config["condition"]) in ("and", "or"):
        return (all if kind == "and" else any)(_is_time(hass, c, at) for c in config["conditions"])
    if "weekday" in config:
        return WEEKDAYS[at.weekday()] in config["weekday"]
    side = "after" if "after" in config else "before"
    if kind == "time":
        return (at.time() >= time.fromisoformat(config[side])) == (side == "after")
    event = sun.get_astral_event_date(hass, config[side], at)
    if event and dt_util.as_local(event).date() < at.date():
        event = sun.get_astral_event_date(hass, config[side], at + timedelta(days=1))
    if event is None:  # A polar day or night.
        return False
    since = at.timestamp() - event.timestamp() - config.get(f"{side}_offset", 0)
    # What runs at sunset runs a moment after it.
    return bool(since > -0.001) == (side == "after")
