"""Fix the problems that Achai reports."""

from homeassistant.components.repairs import RepairsFlow
from homeassistant.core import HomeAssistant

from .flows.model import NewKeyFlow
from .runtime import FEATURES
from .search.embedding.offer import OFFER, OfferFlow


async def async_create_fix_flow(
    hass: HomeAssistant, issue_id: str, data: dict[str, str | int | float | None] | None
) -> RepairsFlow:
    """Return the flow for the offer of a download, a feature's repair or a refused key."""
    assert data is not None
    if issue_id == OFFER:
        return OfferFlow(str(data["entry_id"]))
    for feature in FEATURES:
        for key, flow in feature.repair_flows.items():
            if key in data:
                return flow(str(data[key]))
    return NewKeyFlow(str(data["entry_id"]), str(data["subentry_id"]))
