"""The tool that summarises long-term statistics: a sensor's range and mean, or a meter's use."""

from datetime import date, datetime, timedelta
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from homeassistant.core import HomeAssistant, State
from homeassistant.util import dt as dt_util

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.tool import Result, Tool, ToolContext, ToolError, tool
from ...home.catalog import Entity
from ...home.index import Home, HomeIndex
from ...language import keywords
from .periods import Period, local_time, past_period
from .summaries import (
    HISTORY,
    SHOWN,
    STATISTICS,
    find_named,
    format_duration,
    format_number,
    has_statistics,
    labels,
    mean,
    summarise,
)

if TYPE_CHECKING:
    from ...ha_compat.recorder import Series, Slice

MOST_DAYS = 731

_MOST_BROKEN_DOWN = 3
_LAG = 600
"""Seconds. The newest five minutes are still being measured."""


def statistics_tool(index: HomeIndex) -> Tool:
    """Return `statistics__get_summary`."""

    @tool(STATISTICS, level=Level.READ, keywords=keywords("history", "statistics"), shown=SHOWN)
    async def get_summary(
        context: ToolContext,
        name: list[str] | None = None,
        area: list[str] | None = None,
        period: str = "today",
    ) -> Result:
        """Get a sensor's min, mean and max, or the energy, water or gas used."""
        span = past_period(period, MOST_DAYS)
        home = index.view(context.request.caller)
        found = _sensors(home, name, area)
        summary = partial(_summary, home.hass, span, len(found) <= _MOST_BROKEN_DOWN)
        return await summarise(home, found, span, summary)

    return get_summary


def _sensors(home: Home, names: list[str] | None, areas: list[str] | None) -> list[Entity]:
    def measured(entities: list[Entity]) -> list[Entity]:
        return [entity for entity in entities if has_statistics(home.state(entity))]

    try:
        found = find_named(home, names, areas)
    except ToolError as err:
        # A meter is seldom named for what people ask of it, so no name would be near.
        meters = [
            entity
            for entity in measured(home.catalog.get(home.catalog.in_domain.get("sensor", ())))
            if str(home.state(entity).attributes["state_class"]).startswith("total")
        ]
        if meters:
            err.result.data["meters"] = labels(home, meters)
        raise
    return measured(found) or found


def _summary(hass: HomeAssistant, period: Period, broken_down: bool, state: State) -> Json:
    from ...ha_compat.recorder import read_statistics  # noqa: PLC0415  Only with a recorder.

    if (series := read_statistics(hass, state.entity_id, period.timestamps)) is None:
        raise ToolError("It has no long-term statistics.", see=HISTORY)
    if not (slices := series.slices):
        raise ToolError("It has no statistics for this period.", see=HISTORY)

    data: Json = {
        key: format_number(value, series.unit) for key, value in _totals(series, slices).items()
    }
    if lows := [(s.low, s.start) for s in slices if s.low is not None]:
        data["min"] += f" around {local_time(min(lows)[1])}"
    if highs := [(s.high, s.start) for s in slices if s.high is not None]:
        data["max"] += f" around {local_time(max(highs)[1])}"
    if broken_down:
        data |= _breakdown(series, period)

    notes = []
    first, last = slices[0].start, slices[-1].end
    if first - period.start.timestamp() > _LAG or abs(period.end.timestamp() - last) > _LAG:
        notes.append(f"The data runs from {local_time(first)} to {local_time(last)}.")
    if (gaps := last - first - sum(s.end - s.start for s in slices)) > (last - first) / 20:
        notes.append(f"It has gaps of {format_duration(gaps)} in all.")
    return data | {"note": " ".join(notes)} if notes else data


def _totals(series: Series, slices: list[Slice]) -> dict[str, float]:
    totals: dict[str, float] = {}
    if changes := [s.change for s in slices if s.change is not None]:
        totals["change"] = sum(changes)
    if lows := [s.low for s in slices if s.low is not None]:
        totals["min"] = min(lows)
    if means := [(s.mean, s.end - s.start) for s in slices if s.mean is not None]:
        totals["mean"] = mean(means, angles=series.angles)
    if highs := [s.high for s in slices if s.high is not None]:
        totals["max"] = max(highs)
    return totals


def _breakdown(series: Series, period: Period) -> Json:
    """Split the period into about a dozen parts of the local calendar, and at most 25."""
    days = (period.end - period.start) / timedelta(days=1)
    size = "3_hours" if days < 1.5 else "day" if days < 15 else "week" if days < 93 else "month"

    def part_of(slice_: Slice) -> tuple[date, int]:
        local = datetime.fromtimestamp(slice_.start, dt_util.get_default_time_zone())
        back = {"week": local.weekday(), "month": local.day - 1}.get(size, 0)
        return local.date() - timedelta(days=back), local.hour // 3 if size == "3_hours" else 0

    lines = []
    for _, same in groupby(series.slices, key=part_of):
        slices = list(same)
        # Both ends are given, as the first and last part are seldom whole.
        first, last = slices[0].start, slices[-1].end
        if size in ("3_hours", "day"):
            when = f"{local_time(first, '%a %m-%d %H:%M')}-{local_time(last, '%H:%M')}"
            when = when.removesuffix(" 00:00-00:00")
        else:
            when = f"{local_time(first, '%Y-%m-%d')} to {local_time(last - 1, '%m-%d')}"
        totals = _totals(series, slices)
        figures = (
            f"{k} {format_number(v)}" if len(totals) > 1 else format_number(v)
            for k, v in totals.items()
        )
        lines.append(f"{when}: {', '.join(figures)}")
    return {f"by_{size}": lines} if len(lines) > 1 else {}
