"""The care of receipts after their turn, and repairs about the database."""

import asyncio
from types import MappingProxyType

from ..base.feature import Feature, Shared
from .actions import ACTIONS
from .flow import DismissFlow, ReconcileFlow
from .maintenance import Ledger
from .websocket import COMMANDS

_PAUSE_SECONDS = 0.25
_MOST_PAUSES = 120


class ReceiptsFeature(Ledger, Feature):
    """Also restarts Achai when another database file has taken over."""

    actions = ACTIONS
    commands = COMMANDS
    repair_flows = MappingProxyType({"receipt_id": ReconcileFlow, "incident": DismissFlow})

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.shared = shared
        self.when_replaced(
            lambda: shared.entry.async_create_background_task(
                shared.hass, self._restart(), "achai restart"
            )
        )

    async def _restart(self) -> None:
        """Reload, as much of the old file is in memory. Running turns answer first."""
        for _ in range(_MOST_PAUSES):
            await asyncio.sleep(_PAUSE_SECONDS)
            if not len(self.shared.running):
                break
        self.shared.restart()
