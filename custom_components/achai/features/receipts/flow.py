"""Settle a call whose outcome is unknown."""

from contextlib import suppress
from typing import Any

from homeassistant.components.repairs import ConfirmRepairFlow, RepairsFlow, RepairsFlowResult
from homeassistant.core import Context
from homeassistant.helpers import issue_registry as ir

from ...agent.storage import StoreError
from ...const import DOMAIN
from ...language import TranslatedError
from ..base.feature import shared_of
from .maintenance import OUTCOMES, Maintenance


class ReconcileFlow(RepairsFlow):
    """Asks whether it happened, and records the answer."""

    def __init__(self, receipt_id: str) -> None:
        self._receipt_id = receipt_id

    async def async_step_init(self, user_input: dict[str, Any] | None = None) -> RepairsFlowResult:
        """Ask."""
        if (issue := ir.async_get(self.hass).async_get_issue(DOMAIN, self.issue_id)) is None:
            return self.async_abort(reason="settled")
        return self.async_show_menu(
            step_id="init",
            menu_options=list(OUTCOMES),
            description_placeholders=issue.translation_placeholders,
        )

    async def async_step_succeeded(self, _: dict[str, Any] | None = None) -> RepairsFlowResult:
        """Record that it happened."""
        return await self._settle("succeeded")

    async def async_step_failed(self, _: dict[str, Any] | None = None) -> RepairsFlowResult:
        """Record that it did not."""
        return await self._settle("failed")

    async def _settle(self, status: str) -> RepairsFlowResult:
        if not (entries := self.hass.config_entries.async_loaded_entries(DOMAIN)):
            return self.async_abort(reason="not_saved")
        try:
            await (
                shared_of(entries[0])
                .get(Maintenance)
                .reconcile(self._receipt_id, status, Context())
            )
        except TranslatedError:
            return self.async_abort(reason="settled")
        except StoreError:
            return self.async_abort(reason="not_saved")
        return self.async_create_entry(data={})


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
                await shared_of(entries[0]).get(Maintenance).dismiss(self._incident)
        return await super().async_step_confirm(user_input)
