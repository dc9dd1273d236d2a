"""Fix the problems that Achai reports."""

from homeassistant.components.repairs import RepairsFlow
from homeassistant.core import HomeAssistant

from .flows.new_key import NewKeyFlow
from .flows.reconcile import ReconcileFlow


async def async_create_fix_flow(
    hass: HomeAssistant, issue_id: str, data: dict[str, str | int | float | None] | None
) -> RepairsFlow:
    """Return the flow for an unknown outcome or a refused key."""
    assert data is not None
    if "receipt_id" in data:
        return ReconcileFlow(str(data["receipt_id"]))
    return NewKeyFlow(str(data["entry_id"]), str(data["subentry_id"]))
