"""Two weeks of a household's days for the recorder, so that rules have a past to be tried on."""

import random
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from operator import itemgetter

from homeassistant.components.recorder import get_instance
from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.core import Context, Event, HomeAssistant, State
from homeassistant.util import dt as dt_util

DAYS = 14
DOOR, MOTION = "binary_sensor.front_door", "binary_sensor.hallway_motion"
WASHER, HUMIDITY = "sensor.washer_power", "sensor.kitchen_humidity"

type Change = tuple[float, str, str]
"""The minute of the day, an entity, and its new state."""


def spell(entity_id: str, start: float, minutes: float, during: str = "on") -> list[Change]:
    after = {"open": "closed", "unlocked": "locked"}.get(during, "off")
    return [(start, entity_id, during), (start + minutes, entity_id, after)]


def one_day(rng: random.Random, weekday: int) -> Iterator[Change]:
    """Two things are habits: the living room's light at night, and the coffee on weekdays."""
    between = rng.uniform
    dusk = between(17 * 60, 20 * 60)
    bedtime = between(20 * 60 + 10, 22 * 60) if weekday == 5 else between(22 * 60 + 30, 23 * 60)
    yield from spell("light.living_room", dusk, bedtime - dusk)
    coffee = between(6 * 60 + 45, 7 * 60 + 15) if weekday < 5 else between(9 * 60 + 30, 11 * 60)
    yield from spell("switch.coffee_maker", coffee, between(10, 150))
    for earliest in (7 * 60 + 30, 16 * 60 + 30)[: rng.choice((1, 2, 2))]:
        at = earliest + between(0, 180)
        yield from spell("lock.front_door", at - 0.2, 2, "unlocked")
        yield from spell(DOOR, at, between(0.2, 1))
        yield from spell(MOTION, at + 0.1, 2)
        yield from spell("light.hallway", at + 0.3, between(2, 15))
    yield from spell(MOTION, between(12 * 60, 16 * 60), 2)
    yield from spell("light.kitchen_ceiling", cooking := between(16 * 60, 20 * 60), between(30, 99))
    yield from spell("binary_sensor.kitchen_window", cooking + 20, between(5, 40))
    for minutes, percent in ((15, rng.randint(60, 78)), (45, 60), (90, rng.randint(48, 55))):
        yield cooking + minutes, HUMIDITY, str(percent)
    if rng.random() < 0.6 or weekday == 6:
        at = between(8 * 60, 19 * 60)
        yield from spell("cover.garage_door", at, 25 if weekday == 6 else between(1, 3), "open")
    if rng.random() < 0.5:
        yield from spell("light.desk_lamp", between(14 * 60, 21 * 60), between(20, 120))
    if weekday in (2, 5):
        at = between(9 * 60, 17 * 60)
        for minutes, watts in ((0, 60), (5, 1900), (25, 140), (60, 2), (62, 420), (75, 0.7)):
            yield at + minutes, WASHER, str(watts)


def record(hass: HomeAssistant, changes: Iterable[tuple[datetime, str, str, Context]]) -> None:
    """Hand past states to the recorder alone. They never reach the bus, so nothing is set off."""
    latest: dict[str, State] = {}
    for at, entity_id, value, context in sorted(changes, key=itemgetter(0)):
        old, attributes = latest.get(entity_id), hass.states.get(entity_id).attributes
        if old is None or old.state != value:
            latest[entity_id] = new = State(entity_id, value, attributes, at, at, at, context)
            data = {"entity_id": entity_id, "old_state": old, "new_state": new}
            event = Event(
                EVENT_STATE_CHANGED, data, time_fired_timestamp=at.timestamp(), context=context
            )
            get_instance(hass).queue_task(event)


def invent_past(hass: HomeAssistant) -> None:
    if "recorder" not in hass.config.components:
        return
    rng, today, changes = random.Random(0), dt_util.start_of_local_day(), []
    until = dt_util.now() - timedelta(minutes=5)
    for days_ago in range(DAYS + 1, -1, -1):
        day = today - timedelta(days=days_ago)
        for minute, entity_id, value in one_day(rng, day.weekday()):
            if (at := day + timedelta(minutes=minute)) < until:
                changes.append((dt_util.as_utc(at), entity_id, value, Context()))
    record(hass, changes)
