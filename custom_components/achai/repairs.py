"""Fix the problems that Achai reports."""

from homeassistant.components.repairs import RepairsFlow
from homeassistant.core import HomeAssistant

from .flows.model import NewKeyFlow
from .runtime import FEATURES


async def async_create_fix_flow(
    hass: HomeAssistant, issue_id: str, data: dict[str, str | int | float | None] | None
) -> RepairsFlow:
    """Return the flow for an unknown outcome, a mishap of the database or a refused key."""
    assert data is not None
    for feature in FEATURES:
        for key, flow in feature.repair_flows.items():
            if key in data:
                return flow(str(data[key]))
    return NewKeyFlow(str(data["entry_id"]), str(data["subentry_id"]))
