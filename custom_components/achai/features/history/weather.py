"""The tool that gives a weather entity's forecast."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from homeassistant.components.weather import WeatherEntityFeature
from homeassistant.core import Context, State
from homeassistant.util import dt as dt_util

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.tool import Result, Tool, ToolContext, ToolError, tool
from ...home.catalog import Entity
from ...home.describe import label, status
from ...home.index import Home, HomeIndex
from ...language import keywords
from .periods import Period, coming_period, local_time
from .summaries import find_named, format_number, labels

FORECAST = "weather__get_forecast"
MOST_ENTRIES = 24

_FEATURES = {
    "daily": WeatherEntityFeature.FORECAST_DAILY,
    "twice_daily": WeatherEntityFeature.FORECAST_TWICE_DAILY,
    "hourly": WeatherEntityFeature.FORECAST_HOURLY,
}
# A forecast's key, its wording, and its unit or the attribute that has it.
_FIELDS = (
    ("temperature", "", "temperature_unit"),
    ("templow", "low ", "temperature_unit"),
    ("precipitation_probability", "chance of precipitation ", "%"),
    ("precipitation", "precipitation ", "precipitation_unit"),
    ("wind_speed", "wind ", "wind_speed_unit"),
    ("humidity", "humidity ", "%"),
    ("uv_index", "UV ", ""),
)


@dataclass(frozen=True, slots=True)
class ForecastResult(Result):
    """A result with its entries as HA gave them, for a reflex to word."""

    period: Period = field(kw_only=True)
    entries: list[tuple[Period, Json]] = field(kw_only=True)
    unit: str = field(kw_only=True)


def forecasts_of(state: State) -> list[str]:
    """Return the types of forecast that the entity gives, coarsest first."""
    features = state.attributes.get("supported_features") or 0
    return [kind for kind, feature in _FEATURES.items() if features & feature]


def forecasters(home: Home) -> list[Entity]:
    """Return the weather entities that give a forecast."""
    entities = home.catalog.get(home.catalog.in_domain.get("weather", ()))
    return [entity for entity in entities if forecasts_of(home.state(entity))]


def forecast_tool(index: HomeIndex) -> Tool:
    """Return `weather__get_forecast`."""

    @tool(
        FORECAST,
        level=Level.READ,
        keywords=keywords("history", "weather"),
        timeout=15,
    )
    async def get_forecast(
        context: ToolContext,
        name: str | None = None,
        period: str = "next 7 days",
        type: Literal["daily", "twice_daily", "hourly"] | None = None,  # noqa: A002  As in HA.
    ) -> Result:
        """Get the weather forecast."""
        span = coming_period(period)
        home = index.view(context.request.caller)
        entity = _choose(home, name)
        hass, state = home.hass, home.state(entity)
        if state.state == "unavailable":
            raise ToolError(f"{entity.name} is unavailable.")
        kinds = forecasts_of(state)
        kind: str = type or ("hourly" if _is_part_of_a_day(span) else "daily")
        if kind not in kinds:
            kind = kinds[-1] if kind == "hourly" else kinds[0]
        data: Json = {"name": label(home, entity), "now": status(hass, state), "type": kind}
        response: Any = await hass.services.async_call(
            "weather",
            "get_forecasts",
            {"entity_id": entity.id, "type": kind},
            blocking=True,
            # With the user in it, HA would ask for the right to control, and this only reads.
            context=Context(parent_id=context.request.context.id),
            return_response=True,
        )
        entries, notes = _within(state, kind, response[entity.id]["forecast"], span)
        data["forecast"] = [
            f"{_when(kind, when)}: {_outlook(entry, state.attributes)}"
            for when, entry in entries[:MOST_ENTRIES]
        ]
        if type and type != kind:
            notes.append(f"It has no {type} forecast.")
        data |= {"note": " ".join(notes)} if notes else {}
        unit = state.attributes.get("temperature_unit", "°")
        return ForecastResult(data, targets=(entity.id,), period=span, entries=entries, unit=unit)

    schema = get_forecast.parameters
    hint = {"type": "string", "description": "today, tomorrow, weekend, next 6 hours, ISO date"}
    return replace(
        get_forecast, shown=schema | {"properties": schema["properties"] | {"period": hint}}
    )


def _choose(home: Home, name: str | None) -> Entity:
    if not (able := forecasters(home)):
        raise ToolError("No weather entity with a forecast is exposed to Assist.")
    try:
        fitting = (
            [entity for entity in find_named(home, [name], None) if entity in able]
            if name
            else able
        )
    except ToolError:
        fitting = []
    if len(fitting) != 1:
        problem = "Several forecasts fit." if fitting else "No forecast has that name."
        raise ToolError(f"{problem} Give one of these.", candidates=labels(home, fitting or able))
    return fitting[0]


def _is_part_of_a_day(period: Period) -> bool:
    # The rest of today is not, since "today" asks for the day's high and low.
    now, end = dt_util.now(), dt_util.as_local(period.end)
    rest_of_today = period.start <= now and end == dt_util.start_of_local_day(end)
    return period.end - period.start < timedelta(hours=23) and not rest_of_today


def _within(
    state: State, kind: str, forecast: list[Json], period: Period
) -> tuple[list[tuple[Period, Json]], list[str]]:
    """Return the entries that touch the period, and notes on what they leave out."""
    entries = [(span, entry) for entry in forecast if (span := _span(kind, entry))]
    if not entries:
        raise ToolError(f"{state.name} has no forecast at present.")
    entries.sort(key=lambda pair: pair[0].start)
    last = entries[-1][0]
    reach = f"The {kind} forecast reaches only to {_when(kind, last)}."
    within = [(s, entry) for s, entry in entries if s.end > period.start and s.start < period.end]
    if not within:
        first = f"The {kind} forecast begins on {_when(kind, entries[0][0])}."
        raise ToolError(reach if last.end <= period.start else first, types=forecasts_of(state))
    notes = []
    if len(within) > MOST_ENTRIES:
        notes.append(
            f"The first {MOST_ENTRIES} of {len(within)} are shown. Ask for a later period."
        )
    elif last.end < period.end:
        notes.append(reach)
    return within, notes


def _span(kind: str, entry: Json) -> Period | None:
    given = entry.get("datetime")
    try:
        start = dt_util.as_local(datetime.fromisoformat(str(given)))
    except ValueError:
        return None
    if kind == "daily":
        start = dt_util.start_of_local_day(start)
        return Period(start.astimezone(UTC), (start + timedelta(days=1)).astimezone(UTC))
    start = start.astimezone(UTC)
    return Period(start, start + timedelta(hours=1 if kind == "hourly" else 12))


def _when(kind: str, span: Period) -> str:
    when = local_time(span.start.timestamp())
    return when.rpartition(" ")[0] if kind == "daily" else when


def _outlook(entry: Json, attributes: Mapping[str, Any]) -> str:
    parts = [str(entry["condition"])[:40]] if entry.get("condition") else []
    if entry.get("is_daytime") is not None:
        parts.insert(0, "day" if entry["is_daytime"] else "night")
    for key, wording, unit in _FIELDS:
        if isinstance(value := entry.get(key), int | float) and math.isfinite(value):
            high = "high " if key == "temperature" and entry.get("templow") is not None else ""
            symbol = attributes.get(unit, "") if unit.endswith("_unit") else unit
            parts.append(f"{high}{wording}{format_number(value, str(symbol))}")
    return ", ".join(parts)
