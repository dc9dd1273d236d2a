"""What an entity did in the last days, in a few lines."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import NamedTuple

from homeassistant.core import HomeAssistant, State
from homeassistant.util import dt as dt_util

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.tool import Result, Tool, ToolContext, ToolError, object_schema, tool
from ...home.index import HomeIndex
from ...language.text import shortened
from .periods import Period, clock, past_period
from .summaries import (
    HISTORY,
    SHOWN,
    STATISTICS,
    duration,
    figure,
    has_statistics,
    mean,
    named,
    summarise,
)

MOST_DAYS = 31
MOST_ROWS = 20_000

_KEYWORDS = (
    "history was were did been last ago yesterday earlier since long often "
    "历史 记录 上次 最后 最近 昨天 昨晚 前天 刚才 多久 多长 几次 少次 时候 开过 关过 来过"
)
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


class _Spell(NamedTuple):
    """A time for which a value held."""

    value: str
    began: float
    """Before the period, for the value with which it opened."""
    seconds: float
    """Within the period."""


def history_tool(index: HomeIndex) -> Tool:
    """Return `history__get_summary`."""

    @tool(HISTORY, level=Level.READ, keywords=_KEYWORDS)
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
        return await summarise(home, named(home, name, area), span, summary)

    return replace(get_summary, shown=object_schema(SHOWN, ["name"]))


def _summary(hass: HomeAssistant, period: Period, state: State) -> Json:
    from .recorder_rows import Row, read_states  # noqa: PLC0415  Only with a recorder.

    extras = _ATTRIBUTES.get(state.domain, ())
    keys = (_UNIT,) if state.domain in _NUMERIC else extras
    rows, cut = read_states(
        hass, state.entity_id, period, keys, every_update=bool(extras), most=MOST_ROWS
    )
    longer = {"see": STATISTICS} if has_statistics(state) else {}
    unchanged_since = state.last_updated if extras else state.last_changed
    if not rows and unchanged_since < period.start:  # Even an entity's last row is purged in time.
        rows = [Row(unchanged_since.timestamp(), state.state, dict(state.attributes))]
    if not rows:
        raise ToolError("Nothing is on record for this period.", **longer)

    spells = _spells(((row.time, row.state) for row in rows), period)
    unit = state.attributes.get(_UNIT)
    notes = []
    if state.domain in _MOMENTARY:
        data = _firings(spells, period)
    elif state.domain in _NUMERIC and _are_numbers(spells):
        alike = [(r.time, r.state if r.attributes.get(_UNIT) == unit else "unknown") for r in rows]
        if any(r.state not in _ABSENT and r.attributes.get(_UNIT) != unit for r in rows):
            notes.append("Readings in another unit are left out.")
        angles = state.attributes.get("state_class") == "measurement_angle"
        data = _levels(_spells(alike, period), period, str(unit or ""), angles=angles)
    else:
        data = _states(spells)
    for key in extras:
        values = ((row.time, row.attributes.get(key)) for row in rows)
        spells = _spells(((at, "unknown" if v is None else str(v)) for at, v in values), period)
        if _are_numbers(spells):
            degrees = state.attributes.get("temperature_unit", hass.config.units.temperature_unit)
            data[key] = _levels(spells, period, "%" if "humidity" in key else str(degrees))
        elif any(spell.value not in _ABSENT for spell in spells):
            data[key] = _states(spells)["states"]

    if cut or rows[0].time > period.start.timestamp():
        why = f"only the newest {MOST_ROWS} records are read" if cut else "nothing older is kept"
        notes.append(f"This covers only the time since {clock(rows[0].time)}: {why}.")
        data |= longer
    if longer and str(state.attributes["state_class"]).startswith("total"):
        notes.append("These are a meter's readings, not what was used.")
        data |= longer
    return data | {"note": " ".join(notes)} if notes else data


def _spells(values: Iterable[tuple[float, str]], period: Period) -> list[_Spell]:
    changes = [next(same) for _, same in groupby(values, key=lambda pair: pair[1])]
    ends = [*(at for at, _ in changes[1:]), period.end.timestamp()]
    start = period.start.timestamp()
    return [
        _Spell(value, at, end - max(at, start))
        for (at, value), end in zip(changes, ends, strict=True)
    ]


def _number(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    return None


def _are_numbers(spells: list[_Spell]) -> bool:
    known = [spell.value for spell in spells if spell.value not in _ABSENT]
    return bool(known) and all(_number(value) is not None for value in known)


def _levels(spells: list[_Spell], period: Period, unit: str, *, angles: bool = False) -> Json:
    readings = [(value, s) for s in spells if (value := _number(s.value)) is not None]
    if not readings:
        return {}

    def reading(value: float, spell: _Spell) -> str:
        return f"{figure(value, unit)} at {clock(max(spell.began, period.start.timestamp()))}"

    data = {
        "min": reading(*min(readings, key=lambda pair: pair[0])),
        "max": reading(*max(readings, key=lambda pair: pair[0])),
        "mean": figure(mean([(value, s.seconds) for value, s in readings], angles=angles), unit),
        "first": reading(*readings[0]),
        "last": reading(*readings[-1]),
    }
    if (missing := sum(spell.seconds for spell in spells if spell.value in _ABSENT)) >= 60:
        data["no_reading_for"] = duration(missing)
    return data


def _states(spells: list[_Spell]) -> Json:
    seconds = defaultdict[str, float](float)
    for spell in spells:
        seconds[spell.value] += spell.seconds
    # A door that is open before and after a restart or an outage was not opened again.
    known = (spell for spell in spells if spell.value not in _ABSENT)
    runs = [next(same) for _, same in groupby(known, key=lambda spell: spell.value)]
    changes = runs[1:]
    counts = Counter(change.value for change in changes)
    latest = {change.value: change.began for change in changes}

    states = []
    for value in sorted(seconds, key=lambda value: -seconds[value])[:_MOST_STATES]:
        line = f"{_shown(value)}: {duration(seconds[value])} in all"
        if count := counts[value]:
            times = "once" if count == 1 else f"{count} times"
            line += f", changed to it {times}, last on {clock(latest[value])}"
        states.append(line)
    if len(seconds) > _MOST_STATES:
        states.append(f"and {len(seconds) - _MOST_STATES} more")
    data: Json = {"states": states, "changes": len(changes)}
    if changes:
        newest = reversed(changes[-_MOST_CHANGES:])
        data["latest_changes"] = [f"{clock(c.began)} {_shown(c.value)}" for c in newest]
    data["at_first"] = f"{_shown(spells[0].value)}, since {clock(spells[0].began)} or earlier"
    if runs and runs[0] is not spells[0]:  # It may have changed during the outage.
        data["first_known"] = f"{_shown(runs[0].value)}, from {clock(runs[0].began)}"
    return data


def _firings(spells: list[_Spell], period: Period) -> Json:
    moments = {moment.timestamp() for s in spells if (moment := _moment(s.value)) is not None}
    within = sorted(at for at in moments if at >= period.start.timestamp())
    data: Json = {"times": len(within)}
    if within:
        data["latest"] = [clock(at) for at in reversed(within[-_MOST_CHANGES:])]
    elif moments:
        data["last_before"] = clock(max(moments))
    return data


def _moment(value: str) -> datetime | None:
    with suppress(ValueError):
        if (moment := dt_util.parse_datetime(value)) and moment.tzinfo:
            return moment
    return None


def _shown(value: str) -> str:
    if moment := _moment(value):
        return clock(moment.timestamp())
    return shortened(" ".join(value.split()), _LONGEST_STATE)
