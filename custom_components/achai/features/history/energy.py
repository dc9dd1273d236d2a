"""The tool that tells what used the most electricity, and what it cost."""

import re
from dataclasses import dataclass, field, replace

from homeassistant.auth.permissions.const import POLICY_READ
from homeassistant.core import HomeAssistant, valid_entity_id
from homeassistant.helpers.recorder import get_instance

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.request import Caller
from ...agent.tool import Result, Tool, ToolContext, ToolError, object_schema, tool
from ...ha_compat.energy import Dashboard, Grid, read_dashboard
from ...home.catalog import Entity
from ...home.index import Home, HomeIndex
from ...home.steps import spoken_name
from ...language import keywords, table
from ...language.loading import Loaded, Scope, any_of, entries
from ...language.text import words
from .periods import Period, local_time, past_period
from .statistics import MOST_DAYS
from .summaries import format_number, has_statistics, require_recorder

ENERGY = "energy__get_usage"

_MOST_DEVICES = 10
_HOUR = 3600


def _in_names(key: str, form: str = "{}") -> Loaded[re.Pattern[str]]:
    return Loaded(
        "energy",
        lambda files: re.compile(form.format(any_of(entries(files, "names", key))), re.IGNORECASE),
        Scope.NAMES,
    )


_READING = _in_names("reading", r"(?:[\s']*(?:{}))+$")
_WHOLE_HOME = _in_names("home", r"(?:\s*(?:{}))*")
_SUPPLY = _in_names("supply")


@dataclass(frozen=True, slots=True)
class Meters:
    """The exposed meters, or power sensors, by what they measure."""

    grids: list[Grid]
    """All of the home's, or none."""
    solar: list[str]
    devices: dict[str, str]
    """The name of the device of each."""
    ranked: list[str]
    """The devices to compare: the dashboard's, if it has any."""
    price: float | None
    """That of a kWh, if it is the same at all hours."""

    def named(self, name: str) -> list[str]:
        """Return the meters of the devices that a name fits best."""
        key = words(_READING().sub("", name))
        names = {id_: words(device) for id_, device in self.devices.items()}
        fitting = [id_ for id_, said in names.items() if said == key or id_ == name]
        # "The oven" is not the "Oven Light".
        fitting = fitting or [
            id_ for id_, said in names.items() if key and said[-len(key) :] == key
        ]
        return [id_ for id_ in fitting if id_ in self.ranked] or _one_each(fitting, self.devices)


@dataclass(frozen=True, slots=True)
class Usage:
    """What was used in a period, in kWh."""

    devices: list[tuple[str, float]]
    """The most first."""
    grid: float | None = None
    solar: float | None = None
    price: float | None = None
    """What a kWh from the grid cost on average."""
    since: float | None = None
    """When the grid's records begin, if that is after the period's start."""


@dataclass(frozen=True, slots=True)
class UsageResult(Result):
    """A result with its figures as numbers, for a reflex to word."""

    used: Usage = field(kw_only=True)


def sensors_of(home: Home, device_class: str) -> list[Entity]:
    """Return the power sensors, or the energy meters that have statistics."""
    found = home.catalog.get(home.catalog.of_class.get(("sensor", device_class), ()))
    return [e for e in found if device_class == "power" or has_statistics(home.state(e))]


def find_meters(
    home: Home, caller: Caller, board: Dashboard, device_class: str = "energy"
) -> Meters:
    """Sort the exposed sensors by the dashboard, and by their names where it does not tell."""
    exposed, sensors = home.catalog.entities, sensors_of(home, device_class)
    names = {e.id: _READING().sub("", spoken_name(home, e)).strip() for e in sensors}
    whole = [id_ for id_, name in names.items() if _WHOLE_HOME().fullmatch(name)]
    devices = {
        id_: board.devices.get(id_) or name or exposed[id_].name
        for id_, name in names.items()
        if id_ in board.devices
        or not (id_ in board.others or id_ in whole or _SUPPLY().search(name))
    }
    ranked = [id_ for id_ in board.devices if id_ in devices] or _one_each([*devices], devices)
    grids = board.grids or [Grid(id_) for id_ in whole if len(whole) == 1]
    prices = {grid.price for grid in grids}

    def readable(grid: Grid) -> Grid:
        cost_id = grid.cost_id or ""
        is_barred = valid_entity_id(cost_id) and not caller.may(POLICY_READ, cost_id)
        return replace(grid, cost_id=None) if is_barred else grid

    # A sum of some of the meters would pass for the whole.
    return Meters(
        [*map(readable, grids)] if all(grid.id in exposed for grid in grids) else [],
        board.solar if all(id_ in exposed for id_ in board.solar) else [],
        devices,
        ranked,
        prices.pop() if len(prices) == 1 else None,
    )


def _one_each(ids: list[str], names: dict[str, str]) -> list[str]:
    """Keep one meter of a plug that has several, such as for today and for all time."""
    return list({names[id_]: id_ for id_ in ids}.values())


def energy_tool(index: HomeIndex) -> Tool:
    """Return `energy__get_usage`."""
    period_hint = {"type": "string", "description": "today, yesterday, last month, ISO date"}
    shown = object_schema({"period": period_hint, "name": {"type": "string"}}, [])

    @tool(ENERGY, level=Level.READ, keywords=keywords("energy", "usage"), shown=shown)
    async def get_usage(
        context: ToolContext, period: str = "today", name: str | None = None
    ) -> Result:
        """Get the electricity used and its cost: the home's and the top devices', or one's."""
        span, hass = past_period(period, MOST_DAYS), index.view(context.request.caller).hass
        require_recorder(hass)
        board = await read_dashboard(hass)
        meters = find_meters(index.view(context.request.caller), context.request.caller, board)
        ids = meters.named(name) if name else meters.ranked
        if name and not ids:
            known = sorted(set(meters.devices.values()))[:_MOST_DEVICES]
            raise ToolError("No exposed energy meter has that name.", candidates=known)
        if not (ids or meters.grids or meters.solar):
            raise ToolError("No energy meter is exposed to Assist.")
        used = await get_instance(hass).async_add_executor_job(_read, hass, meters, ids, span)
        if name:
            used = replace(used, grid=None, solar=None)
        if not used.devices and used.grid is None and used.solar is None:
            speech = table(context.request.phrases.language, "energy")["say"]["no_records"]
            raise ToolError("There are no energy statistics for this period.", speech=speech)
        return UsageResult({"period": str(span)} | _data(used, hass.config.currency), used=used)

    return get_usage


def _read(hass: HomeAssistant, meters: Meters, ids: list[str], period: Period) -> Usage:
    from ...ha_compat.recorder import read_change, read_statistics  # noqa: PLC0415  Needs a recorder.

    def total(meter_ids: list[str]) -> float | None:
        changes = [read_change(hass, id_, period.timestamps) for id_ in meter_ids]
        return sum(filter(None, changes)) if changes and None not in changes else None

    def first_record(id_: str) -> float:
        series = read_statistics(hass, id_, period.timestamps)
        return series.slices[0].start if series and series.slices else period.timestamps[1]

    def cost(grid: Grid) -> float | None:
        # A price that was entered lately has only a part of the period's cost.
        if grid.cost_id and first_record(grid.cost_id) <= starts[grid.id] + _HOUR:
            return total([grid.cost_id])
        return None if grid.price is None else grid.price * (total([grid.id]) or 0)

    devices = [(meters.devices[id_], kwh) for id_ in ids if (kwh := total([id_])) is not None]
    starts = {grid.id: first_record(grid.id) for grid in meters.grids}
    drawn, costs = total([*starts]), [*map(cost, meters.grids)]
    price = sum(filter(None, costs)) / drawn if drawn and None not in costs else meters.price
    first = min(starts.values(), default=0)
    since = first if drawn is not None and first > period.timestamps[0] + 24 * _HOUR else None
    return Usage(sorted(devices, key=lambda d: -d[1]), drawn, total(meters.solar), price, since)


def _data(used: Usage, currency: str) -> Json:
    def amount(kwh: float) -> str:
        cost = "" if used.price is None else f", {kwh * used.price:.2f} {currency}"
        return f"{format_number(kwh, 'kWh')}{cost}"

    data: Json = {}
    if used.grid is not None:
        data["from_grid"] = amount(used.grid)
    if used.solar is not None:
        data["solar_produced"] = format_number(used.solar, "kWh")
    data["devices"] = [f"{name}: {amount(kwh)}" for name, kwh in used.devices[:_MOST_DEVICES]]
    notes = [
        "No price is known."
        if used.price is None
        else "A device's cost is at the grid's average price."
    ]
    if used.since:
        notes.append(f"The records begin on {local_time(used.since)}.")
    return data | {"note": " ".join(notes)}
