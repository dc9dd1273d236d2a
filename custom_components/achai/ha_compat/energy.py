"""Read the energy dashboard's preferences."""

from dataclasses import dataclass, field
from typing import Any

from homeassistant.core import HomeAssistant
from homeassistant.helpers.importlib import async_import_module


@dataclass(frozen=True, slots=True)
class Grid:
    """A meter of what is drawn from the grid."""

    id: str
    cost_id: str | None = None
    """The statistic of what it has cost."""
    price: float | None = None
    """The fixed price of a kWh."""


@dataclass(frozen=True, slots=True)
class Dashboard:
    """The statistics that the dashboard shows, by id."""

    grids: list[Grid] = field(default_factory=list)
    solar: list[str] = field(default_factory=list)
    devices: dict[str, str | None] = field(default_factory=dict)
    """Each with the name that it was given there."""
    others: set[str] = field(default_factory=set)
    """Every meter and power sensor of the grid, the panels and the batteries."""


async def read_dashboard(hass: HomeAssistant) -> Dashboard:
    """Return an empty one if none is set up."""
    if "energy" not in hass.config.components:
        return Dashboard()
    module = await async_import_module(hass, "homeassistant.components.energy.data")
    preferences: Any = (await module.async_get_manager(hass)).data or {}
    # Given a price, HA makes a hidden sensor that adds the cost up.
    costs = hass.data["energy"]["cost_sensors"]
    found = Dashboard()
    for source in preferences.get("energy_sources", ()):
        found.others.update(v for k, v in source.items() if k.startswith("stat_") and v)
        if not (meter := source.get("stat_energy_from")):
            continue
        if source["type"] == "grid":
            cost_id = source.get("stat_cost") or costs.get(meter)
            found.grids.append(Grid(meter, cost_id, source.get("number_energy_price")))
        elif source["type"] == "solar":
            found.solar.append(meter)
    for device in preferences.get("device_consumption", ()):
        found.devices[device["stat_consumption"]] = device.get("name")
    return found
