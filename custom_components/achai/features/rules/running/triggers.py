"""When a rule is set off: Home Assistant's configs for it, and the little that they leave to us.

HA's triggers take the end of `unavailable` for an event, and forget a wait when HA stops. So the
changes that they report pass through `Progress`, which a rehearsal can replay the past through too.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from homeassistant.auth.permissions.const import POLICY_READ
from homeassistant.const import (
    ATTR_UNIT_OF_MEASUREMENT,
    STATE_HOME,
    STATE_NOT_HOME,
    STATE_OFF,
    STATE_UNAVAILABLE,
    STATE_UNKNOWN,
    UnitOfPower,
)
from homeassistant.core import State
from homeassistant.helpers import entity_registry as er
from homeassistant.util.unit_conversion import PowerConverter

from ....agent.encoding import Json
from ....agent.entities import REMOVED
from ....agent.request import Caller
from ....home.index import Home
from ..rule import SUN_EVENTS, Begins, Condition, Finishes, Period, Rule, Situation, TimeOfDay

WORKING_WATTS = 10
"""An appliance is at work from when it draws more than this, until it draws less than idle."""
IDLE_WATTS = 5
WORKING_SECONDS = 60
"""Shorter work is no cycle: a lamp behind an opened door, or a dryer's turns against creases."""
IDLE_SECONDS = 300
"""Shorter rests are pauses in the cycle."""

_NOT_KNOWN = (STATE_UNAVAILABLE, STATE_UNKNOWN)

type StateOf = Callable[[str], State | None]


def trigger_config(rule: Rule) -> list[Json]:
    """Return the triggers as an automation would have them."""
    match rule.when:
        case TimeOfDay(at, offset) if at in SUN_EVENTS:
            return [{"trigger": "sun", "event": at, "offset": offset}]
        case TimeOfDay(at):
            return [{"trigger": "time", "at": f"{at}:00"}]
        case Finishes(sensor):
            situation, seconds = Situation((sensor,), below=IDLE_WATTS), IDLE_SECONDS
        case Begins(situation, seconds):
            pass
    config: Json = {"entity_id": present(situation.entities)} | (
        {"for": {"seconds": seconds}} if seconds else {}
    )
    if not situation.states:
        return [{"trigger": "numeric_state"} | config | _limits(situation)]
    if STATE_NOT_HOME in situation.states:
        return [{"trigger": "state"} | config | {"from": STATE_HOME, "not_to": _not_out()}]
    not_from = [*dict.fromkeys((*situation.states, *_NOT_KNOWN))]
    return [{"trigger": "state"} | config | {"to": [*situation.states], "not_from": not_from}]


def condition_config(conditions: Iterable[Condition]) -> list[Json]:
    """Return the conditions as an automation would have them. A removed entity meets none."""
    return [
        config
        for condition in conditions
        for config in (
            _period_config(condition)
            if isinstance(condition, Period)
            else [_situation_config(condition)]
        )
    ]


def present(entity_ids: Iterable[str]) -> list[str]:
    """Leave out those that have been removed."""
    return [id_ for id_ in entity_ids if not id_.endswith(REMOVED)]


def may_watch(home: Home, caller: Caller, entity_id: str) -> bool:
    """Return whether it is exposed, the caller's own person, or an exposed device's battery."""
    if entity_id in home.catalog.entities:
        return True
    if not (state := home.hass.states.get(entity_id)) or not caller.may(POLICY_READ, entity_id):
        return False
    if state.domain == "person":
        return bool(caller.person and state.attributes.get("user_id") == caller.person.id)
    registry = er.async_get(home.hass)
    entry = registry.async_get(entity_id)
    if not (entry and entry.device_id and state.attributes.get("device_class") == "battery"):
        return False
    siblings = er.async_entries_for_device(registry, entry.device_id)
    return any(sibling.entity_id in home.catalog.entities for sibling in siblings)


def holds(situation: Situation, state: State | None) -> bool | None:
    """Return whether it holds for one entity, or None if that is not known."""
    if state is None:
        return None
    if state.state in situation.states:  # A rule may watch for `unavailable` itself.
        return True
    if state.state in _NOT_KNOWN:
        return None
    if situation.states:
        return STATE_NOT_HOME in situation.states and state.state != STATE_HOME
    value = _number(
        state.attributes.get(situation.attribute) if situation.attribute else state.state
    )
    if value is None:  # A lamp that is off has no brightness.
        return False if state.state == STATE_OFF else None
    above, below = situation.above, situation.below
    return (above is None or value > above) and (below is None or value < below)


def is_event(situation: Situation, old: State | None, new: State | None) -> bool:
    """Return whether it begins for one entity: it was known not to hold, and now it does."""
    return holds(situation, old) is False and bool(holds(situation, new))


def watts(state: State | None) -> float | None:
    """Return a sensor's power, or None if it is not known."""
    if state is None or (value := _number(state.state)) is None:
        return None
    unit = state.attributes.get(ATTR_UNIT_OF_MEASUREMENT) or UnitOfPower.WATT
    if unit not in PowerConverter.VALID_UNITS:
        return None
    return PowerConverter.convert(value, unit, UnitOfPower.WATT)


@dataclass(slots=True)
class Progress:
    """How far a trigger has got. It is stored, so that a wait outlasts a restart.

    A spell of `unavailable` neither begins nor ends a wait. A wait that runs out in one is lost.
    """

    waits: dict[int, float] = field(default_factory=dict)
    """When each wait runs out, by its entity's position in the trigger."""
    working_since: float | None = None

    def begin(self, when: Begins | Finishes, now: float, state_of: StateOf) -> None:
        """Take note of how things stand. An appliance that is at work already will finish."""
        if isinstance(when, Begins):
            for position in list(self.waits):
                if _holds_as_whole(when, position, state_of) is False:
                    del self.waits[position]
        else:
            was_idle = self.working_since is None
            self._power_changed(watts(state_of(when.sensor)), now)
            if was_idle and self.working_since is not None:
                self.working_since = now - WORKING_SECONDS

    def changed(
        self, when: Begins | Finishes, old: State | None, new: State, now: float, state_of: StateOf
    ) -> bool:
        """Take in a change of state, and return whether it sets the rule off at once."""
        if isinstance(when, Finishes):
            self._power_changed(watts(new), now)
            return False
        situation, position = when.situation, when.situation.entities.index(new.entity_id)
        if holds(situation, new) is False:
            self.waits.pop(position, None)
            if situation.every:
                self.waits.clear()
        if not is_event(situation, old, new):
            return False
        if situation.every and not _holds_as_whole(when, position, state_of):
            return False
        if when.seconds:
            self.waits[position] = now + when.seconds
        return not when.seconds

    def elapse(
        self, when: Begins | Finishes, now: float, state_of: StateOf, *, patient: bool = False
    ) -> list[str]:
        """End the waits that have run out, and return the entities that set the rule off.

        If `patient`, a wait goes on while its entity's state is not known, as just after a start.
        """
        found = []
        for position in [position for position, due in self.waits.items() if due <= now]:
            if (is_met := _holds_as_whole(when, position, state_of)) is None and patient:
                continue
            del self.waits[position]
            if is_met:
                self.working_since = None
                found.append(entities_in(when)[position])
        return found

    def _power_changed(self, power: float | None, now: float) -> None:
        if power is None:
            return
        if power > WORKING_WATTS:
            self.waits.clear()
            self.working_since = self.working_since or now
        elif power < IDLE_WATTS and self.working_since is not None and not self.waits:
            if now - self.working_since >= WORKING_SECONDS:
                self.waits[0] = now + IDLE_SECONDS
            else:
                self.working_since = None


def entities_in(when: Begins | Finishes) -> tuple[str, ...]:
    """Return the entities that a trigger watches."""
    return when.situation.entities if isinstance(when, Begins) else (when.sensor,)


def _holds_as_whole(when: Begins | Finishes, position: int, state_of: StateOf) -> bool | None:
    if isinstance(when, Finishes):
        return None if (power := watts(state_of(when.sensor))) is None else power <= WORKING_WATTS
    situation = when.situation
    entities = situation.entities if situation.every else (situation.entities[position],)
    found = {holds(situation, state_of(entity_id)) for entity_id in entities}
    return False if False in found else None if None in found else True


def _number(value: object) -> float | None:
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _not_out() -> list[str]:
    return [STATE_HOME, *_NOT_KNOWN]


def _limits(situation: Situation) -> Json:
    values = {"above": situation.above, "below": situation.below}
    attribute = {"attribute": situation.attribute} if situation.attribute else {}
    return {key: value for key, value in values.items() if value is not None} | attribute


def _situation_config(situation: Situation) -> Json:
    def of(entity_id: str) -> Json:
        if entity_id.endswith(REMOVED):
            return {"condition": "or", "conditions": []}
        if not situation.states:
            return {"condition": "numeric_state", "entity_id": entity_id} | _limits(situation)
        config = {"condition": "state", "entity_id": entity_id}
        if STATE_NOT_HOME in situation.states:
            others = [state for state in _not_out() if state not in situation.states]
            return {"condition": "not", "conditions": [config | {"state": others}]}
        return config | {"state": [*situation.states]}

    return _joined("and" if situation.every else "or", [*map(of, situation.entities)])


def _period_config(period: Period) -> list[Json]:
    after, before = period.after, period.before
    if before and before.at == "00:00":  # It is the end of the day, not its start.
        before = None
    days = [{"condition": "time", "weekday": [*period.days]}] if period.days else []
    ends = [_end_config(key, end) for key, end in (("after", after), ("before", before)) if end]
    if not (after and before):
        return [*ends, *days]
    return [_joined("or" if spans_midnight(after, before) else "and", ends), *days]


def spans_midnight(after: TimeOfDay, before: TimeOfDay) -> bool:
    """Return whether a part of the day runs from one day into the next."""
    if after.at == before.at:
        return after.offset > before.offset
    if after.at not in SUN_EVENTS and before.at not in SUN_EVENTS:
        return after.at > before.at
    # From sunset until 19:00 is no time at all in summer, and not the whole day.
    is_morning = [end.at == "sunrise" or end.at < "12:00" for end in (after, before)]
    return is_morning == [False, True]


def _end_config(key: str, end: TimeOfDay) -> Json:
    if end.at in SUN_EVENTS:
        offset = {f"{key}_offset": end.offset} if end.offset else {}
        return {"condition": "sun", key: end.at} | offset
    return {"condition": "time", key: f"{end.at}:00"}


def _joined(joint: str, configs: list[Json]) -> Json:
    return configs[0] if len(configs) == 1 else {"condition": joint, "conditions": configs}
