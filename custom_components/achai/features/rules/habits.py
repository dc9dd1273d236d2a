"""Finds habits in the recorder's history: what people switch at about the same time each day.

A window of the day is a habit only if it is significantly busier than the two hours before it
and after it. So a busy evening is no habit. The threshold is divided by the
number of windows tried in the whole home, so more devices do not bring more false habits.
"""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from homeassistant.core import HomeAssistant
from homeassistant.helpers.recorder import async_migration_in_progress, get_instance
from homeassistant.util import dt as dt_util

DAYS = 14
MOST_ENTITIES = 1000
MOST_CHANGES = 500
"""Of one entity. What is switched more often than this has no time of its own."""
MOST_ROWS = 100_000

_DAY = 24 * 60
_STEP = 5
_WINDOWS = {30: 4, 45: 3}
"""Each width in minutes, with how many such widths on each side it is compared to."""
_LEAST_SHARE = 0.7
_FALSE_HABITS = 0.01
"""The chance, at most, that a home of noise shows any habit."""
_LOOSEST = 1e-5
"""However few windows are tried, luck must be rarer than this. It takes eight days at least."""
_CLOCKWORK_MINUTES = 0.5
"""No person is this punctual. It is a schedule, or a timer in a bridge or in another program."""

_CAUSES = ("automation_triggered", "achai_rule_fired")
_OFF = ("off", "closed", "closing")
_ABSENT = ("unavailable", "unknown")

type Deed = tuple[str, bool]
"""An entity, and whether it was turned on or opened."""


@dataclass(frozen=True, slots=True)
class Habit:
    """Something that people did on `hits` of `days` days, within a window."""

    entity_id: str
    on: bool
    start: int
    """In minutes since midnight, as is `end`."""
    end: int
    hits: int
    days: int
    weekdays: bool
    """It is done from Monday to Friday only, and `days` counts only those."""


async def search(hass: HomeAssistant, entity_ids: Sequence[str]) -> list[Habit]:
    """Read the history of the first entities, as far as the limits allow, and find the habits."""
    if "recorder" not in hass.config.components or async_migration_in_progress(hass):
        return []
    from ...ha_compat.recorder import read_changes, read_oldest_time  # noqa: PLC0415  Needs a recorder.

    run, now = get_instance(hass).async_add_executor_job, time.time()
    oldest = await run(read_oldest_time, hass)
    start = max(now - DAYS * 86400, oldest or now)
    deeds: dict[Deed, list[float]] = defaultdict(list)

    def read(entity_id: str) -> int:
        changes = read_changes(hass, entity_id, start, _CAUSES, MOST_CHANGES)
        for old, new in pairwise(changes if len(changes) < MOST_CHANGES else ()):
            switched = (old.state in _OFF) != (new.state in _OFF)
            if switched and not (new.automatic or old.state in _ABSENT or new.state in _ABSENT):
                deeds[entity_id, new.state not in _OFF].append(_local_minutes(new.time))
        return len(changes)

    rows = 0
    for entity_id in entity_ids[:MOST_ENTITIES]:  # A job each, so other readers get their turn.
        if (rows := rows + await run(read, entity_id)) >= MOST_ROWS:
            break
    return await hass.async_add_executor_job(
        find_habits, deeds, _local_minutes(start), _local_minutes(now)
    )


def _local_minutes(timestamp: float) -> float:
    """Return the time by the wall clock, in minutes since day 0 of `date.toordinal`."""
    at = dt_util.as_local(dt_util.utc_from_timestamp(timestamp))
    return at.toordinal() * _DAY + at.hour * 60 + at.minute + at.second / 60


def find_habits(deeds: Mapping[Deed, Sequence[float]], start: float, end: float) -> list[Habit]:
    """Return each deed's clearest habit, the most significant first. Times are local minutes."""
    tried, found = 0, []
    for deed, times in deeds.items():
        windows = list(_windows(times))
        tried += len(windows)
        habits = (
            (chance, habit)
            # Of equally good windows, one that starts at a round time reads best.
            for chance, at, width, days in sorted(windows, key=lambda w: (w[0], w[1] % 15))
            if chance <= _LOOSEST
            and (habit := _as_habit(deed, at, width, days, (start, end)))
            and not _is_clockwork(times, at, width)
        )
        if best := next(habits, None):
            found.append(best)
    found.sort(key=lambda pair: pair[0])
    return [habit for chance, habit in found if chance * tried <= _FALSE_HABITS]


def _windows(times: Sequence[float]) -> Iterator[tuple[float, int, int, set[int]]]:
    """Yield each window's chance of being so busy by luck, with its start, width and days.

    A window counts once a day, so a flurry of switching is one event. A window with too little
    in and around it could never be a habit, so it is not tried (Tarone's correction).
    """
    for width, sides in _WINDOWS.items():
        days: dict[int, set[int]] = defaultdict(set)
        for step in {int(minutes) // _STEP * _STEP for minutes in times}:
            for begins in range(step, step - width, -_STEP):
                days[begins % _DAY].add(begins // _DAY)
        counts = [len(days.get(at, ())) for at in range(0, _DAY, _STEP)]
        for index, hits in enumerate(counts):
            before, after = (
                sum(counts[(index + n * way) % len(counts)] for n in range(1, sides + 1))
                for way in (-width // _STEP, width // _STEP)
            )
            # Both sides count against it, as though they were one. That allows for a peak.
            misses, share = before + after, 1 / (sides + 1)
            if share ** (hits + misses) <= _LOOSEST:
                chance = _at_least(hits, misses, share) if share**hits <= _LOOSEST else 1.0
                yield chance, index * _STEP, width, days[index * _STEP]


def _at_least(hits: int, misses: int, share: float) -> float:
    """Return the binomial chance of so many hits or more."""
    total = hits + misses
    return sum(
        math.comb(total, n) * share**n * (1 - share) ** (total - n) for n in range(hits, total + 1)
    )


def _as_habit(
    deed: Deed, at: int, width: int, hit: set[int], period: tuple[float, float]
) -> Habit | None:
    """Return the habit, if it was kept to on most days, or on most weekdays and few others."""
    start, end = period
    days = hit | set(range(math.ceil((start - at) / _DAY), int(end - at - width) // _DAY + 1))
    days = set(sorted(days)[-DAYS:])
    weekend = {day for day in days if date.fromordinal(day).weekday() >= 5}
    if weekdays := len(hit & weekend) * 2 < len(weekend):
        days -= weekend
    if (hits := len(hit & days)) < _LEAST_SHARE * len(days):
        return None
    return Habit(*deed, at, (at + width) % _DAY, hits, len(days), weekdays)


def _is_clockwork(times: Sequence[float], at: int, width: int) -> bool:
    within = [offset for minutes in times if (offset := (minutes - at) % _DAY) < width]
    usual = statistics.median(within)
    return statistics.median(abs(offset - usual) for offset in within) < _CLOCKWORK_MINUTES
