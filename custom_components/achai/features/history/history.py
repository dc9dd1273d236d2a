"""The tool that summarises an entity's recorded states over a period."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import NamedTuple

from homeassistant.core import HomeAssistant, State
from homeassistant.util import dt as dt_util

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.tool import Result, Tool, ToolContext, ToolError, tool
from ...home.index import HomeIndex
from ...language import keywords
from ...language.text import shortened
from .periods import Period, local_time, past_period
from .summaries import (
    HISTORY,
    SHOWN,
    STATISTICS,
    find_named,
    format_duration,
    format_number,
    has_statistics,
    mean,
    summarise,
)

MOST_DAYS = 31
MOST_ROWS = 20_000

_MOST_STATES = 6
_MOST_CHANGES = 5
_LONGEST_STATE = 40
_UNIT = "unit_of_measurement"
_ABSENT = frozenset({"unavailable", "unknown"})
_NUMERIC = frozenset({"counter", "input_number", "number", "sensor"})
# The state of these is the time at which they last fired.
_MOMENTARY = frozenset({"button", "event", "input_button", "scene"})
# What people ask about these is in an attribute.
_ATTRIBUTES = {
    "climate": ("current_temperature", "hvac_action"),
    "humidifier": ("current_humidity",),
    "water_heater": ("current_temperature",),
    "weather": ("temperature",),
}


class _Interval(NamedTuple):
    """A time for which a value held."""

    value: str
    began: float
    """Before the period, for the value with which it opened."""
    seconds: float
    """Within the period."""


def history_tool(index: HomeIndex) -> Tool:
    """Return `history__get_summary`."""

    @tool(HISTORY, level=Level.READ, keywords=keywords("history", "history"), shown=SHOWN)
    async def get_summary(
        context: ToolContext,
        name: list[str] | None = None,
        area: list[str] | None = None,
        period: str = "last 7 days",
    ) -> Result:
        """Get a device's past: when it last changed, how often, for how long."""
        span = past_period(period, MOST_DAYS)
        home = index.view(context.request.caller)
        summary = partial(_summary, home.hass, span)
        return await summarise(home, find_named(home, name, area), span, summary)

    return get_summary


def _summary(hass: HomeAssistant, period: Period, state: State) -> Json:
    from ...ha_compat.recorder import Row, read_states  # noqa: PLC0415  Only with a recorder.

    extras = _ATTRIBUTES.get(state.domain, ())
    keys = (_UNIT,) if state.domain in _NUMERIC else extras
    rows, cut = read_states(
        hass, state.entity_id, period.timestamps, keys, every_update=bool(extras), most=MOST_ROWS
    )
    longer = {"see": STATISTICS} if has_statistics(state) else {}
    unchanged_since = state.last_updated if extras else state.last_changed
    if not rows and unchanged_since < period.start:  # Even an entity's last row is purged in time.
        rows = [Row(unchanged_since.timestamp(), state.state, dict(state.attributes))]
    if not rows:
        raise ToolError("Nothing is on record for this period.", **longer)

    intervals = _intervals(((row.time, row.state) for row in rows), period)
    unit = state.attributes.get(_UNIT)
    notes = []
    if state.domain in _MOMENTARY:
        data = _event_summary(intervals, period)
    elif state.domain in _NUMERIC and _are_numbers(intervals):
        alike = [(r.time, r.state if r.attributes.get(_UNIT) == unit else "unknown") for r in rows]
        if any(r.state not in _ABSENT and r.attributes.get(_UNIT) != unit for r in rows):
            notes.append("Readings in another unit are left out.")
        angles = state.attributes.get("state_class") == "measurement_angle"
        data = _numeric_summary(_intervals(alike, period), period, str(unit or ""), angles=angles)
    else:
        data = _state_summary(intervals)
    for key in extras:
        values = ((row.time, row.attributes.get(key)) for row in rows)
        intervals = _intervals(
            ((at, "unknown" if v is None else str(v)) for at, v in values), period
        )
        if _are_numbers(intervals):
            degrees = state.attributes.get("temperature_unit", hass.config.units.temperature_unit)
            data[key] = _numeric_summary(
                intervals, period, "%" if "humidity" in key else str(degrees)
            )
        elif any(interval.value not in _ABSENT for interval in intervals):
            data[key] = _state_summary(intervals)["states"]

    if cut or rows[0].time > period.start.timestamp():
        why = f"only the newest {MOST_ROWS} records are read" if cut else "nothing older is kept"
        notes.append(f"This covers only the time since {local_time(rows[0].time)}: {why}.")
        data |= longer
    if longer and str(state.attributes["state_class"]).startswith("total"):
        notes.append("These are a meter's readings, not what was used.")
        data |= longer
    return data | {"note": " ".join(notes)} if notes else data


def _intervals(values: Iterable[tuple[float, str]], period: Period) -> list[_Interval]:
    changes = [next(same) for _, same in groupby(values, key=lambda pair: pair[1])]
    ends = [*(at for at, _ in changes[1:]), period.end.timestamp()]
    start = period.start.timestamp()
    return [
        _Interval(value, at, end - max(at, start))
        for (at, value), end in zip(changes, ends, strict=True)
    ]


def _number(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    return None


def _are_numbers(intervals: list[_Interval]) -> bool:
    known = [interval.value for interval in intervals if interval.value not in _ABSENT]
    return bool(known) and all(_number(value) is not None for value in known)


def _numeric_summary(
    intervals: list[_Interval], period: Period, unit: str, *, angles: bool = False
) -> Json:
    readings = [(value, s) for s in intervals if (value := _number(s.value)) is not None]
    if not readings:
        return {}

    def reading(value: float, interval: _Interval) -> str:
        at = max(interval.began, period.start.timestamp())
        return f"{format_number(value, unit)} at {local_time(at)}"

    data = {
        "min": reading(*min(readings, key=lambda pair: pair[0])),
        "max": reading(*max(readings, key=lambda pair: pair[0])),
        "mean": format_number(
            mean([(value, s.seconds) for value, s in readings], angles=angles), unit
        ),
        "first": reading(*readings[0]),
        "last": reading(*readings[-1]),
    }
    if (
        missing := sum(interval.seconds for interval in intervals if interval.value in _ABSENT)
    ) >= 60:
        data["no_reading_for"] = format_duration(missing)
    return data


def _state_summary(intervals: list[_Interval]) -> Json:
    seconds = defaultdict[str, float](float)
    for interval in intervals:
        seconds[interval.value] += interval.seconds
    # A door that is open before and after a restart or an outage was not opened again.
    known = (interval for interval in intervals if interval.value not in _ABSENT)
    runs = [next(same) for _, same in groupby(known, key=lambda interval: interval.value)]
    changes = runs[1:]
    counts = Counter(change.value for change in changes)
    latest = {change.value: change.began for change in changes}

    states = []
    for value in sorted(seconds, key=lambda value: -seconds[value])[:_MOST_STATES]:
        line = f"{_shown(value)}: {format_duration(seconds[value])} in all"
        if count := counts[value]:
            times = "once" if count == 1 else f"{count} times"
            line += f", changed to it {times}, last on {local_time(latest[value])}"
        states.append(line)
    if len(seconds) > _MOST_STATES:
        states.append(f"and {len(seconds) - _MOST_STATES} more")
    data: Json = {"states": states, "changes": len(changes)}
    if changes:
        newest = reversed(changes[-_MOST_CHANGES:])
        data["latest_changes"] = [f"{local_time(c.began)} {_shown(c.value)}" for c in newest]
    first = intervals[0]
    data["at_first"] = f"{_shown(first.value)}, since {local_time(first.began)} or earlier"
    if runs and (known_first := runs[0]) is not intervals[0]:  # It may have changed in the outage.
        data["first_known"] = f"{_shown(known_first.value)}, from {local_time(known_first.began)}"
    return data


def _event_summary(intervals: list[_Interval], period: Period) -> Json:
    moments = {moment.timestamp() for s in intervals if (moment := _moment(s.value)) is not None}
    within = sorted(at for at in moments if at >= period.start.timestamp())
    data: Json = {"times": len(within)}
    if within:
        data["latest"] = [local_time(at) for at in reversed(within[-_MOST_CHANGES:])]
    elif moments:
        data["last_before"] = local_time(max(moments))
    return data


def _moment(value: str) -> datetime | None:
    with suppress(ValueError):
        if (moment := dt_util.parse_datetime(value)) and moment.tzinfo:
            return moment
    return None


def _shown(value: str) -> str:
    if moment := _moment(value):
        return local_time(moment.timestamp())
    return shortened(" ".join(value.split()), _LONGEST_STATE)
