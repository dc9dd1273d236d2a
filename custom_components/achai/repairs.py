"""Fix the problems that Achai reports."""

from contextlib import suppress

from homeassistant.components.repairs import ConfirmRepairFlow, RepairsFlow, RepairsFlowResult
from homeassistant.core import HomeAssistant

from .agent.records import StoreError
from .const import DOMAIN
from .flows.new_key import NewKeyFlow
from .flows.reconcile import ReconcileFlow


class DismissFlow(ConfirmRepairFlow):
    """Says what happened to the database, and withdraws the repair once that has been read."""

    def __init__(self, incident: str) -> None:
        self._incident = incident

    async def async_step_confirm(
        self, user_input: dict[str, str] | None = None
    ) -> RepairsFlowResult:
        """Show the notice, then note that it was read."""
        entries = self.hass.config_entries.async_loaded_entries(DOMAIN)
        if user_input is not None and entries:
            with suppress(StoreError):  # The next start then raises the repair again.
                await entries[0].runtime_data.ledger.dismiss(self._incident)
        return await super().async_step_confirm(user_input)


async def async_create_fix_flow(
    hass: HomeAssistant, issue_id: str, data: dict[str, str | int | float | None] | None
) -> RepairsFlow:
    """Return the flow for an unknown outcome, a mishap of the database or a refused key."""
    assert data is not None
    if "receipt_id" in data:
        return ReconcileFlow(str(data["receipt_id"]))
    if "incident" in data:
        return DismissFlow(str(data["incident"]))
    return NewKeyFlow(str(data["entry_id"]), str(data["subentry_id"]))
