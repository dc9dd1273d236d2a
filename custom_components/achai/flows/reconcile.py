"""Settle a call whose outcome is unknown."""

from typing import Any

from homeassistant.components.repairs import RepairsFlow, RepairsFlowResult
from homeassistant.core import Context
from homeassistant.helpers import issue_registry as ir

from ..agent.records import StoreError
from ..const import DOMAIN
from ..ledger.ledger import OUTCOMES
from ..problems import CauseError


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
            await entries[0].runtime_data.ledger.reconcile(self._receipt_id, status, Context())
        except CauseError:
            return self.async_abort(reason="settled")
        except StoreError:
            return self.async_abort(reason="not_saved")
        return self.async_create_entry(data={})
