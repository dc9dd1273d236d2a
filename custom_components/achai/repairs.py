"""Fix the problems that Achai reports."""

from homeassistant.components.repairs import RepairsFlow
from homeassistant.core import HomeAssistant

from .flows.new_key import NewKeyFlow


async def async_create_fix_flow(
    hass: HomeAssistant, issue_id: str, data: dict[str, str | int | float | None] | None
) -> RepairsFlow:
    """Return the flow for a refused key, the one problem that can be fixed in a form."""
    assert data is not None
    return NewKeyFlow(str(data["entry_id"]), str(data["subentry_id"]))
