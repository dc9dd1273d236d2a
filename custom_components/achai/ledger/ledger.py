"""Ledger."""

from ..agent.encoding import Json
from ..extension import Surroundings
from ..store.receipts import ReceiptStore


class Ledger:
    """An extension."""

    def __init__(self, around: Surroundings, receipts: ReceiptStore) -> None:
        self._around = around

    async def start(self) -> None:
        """Start."""

    async def reload(self) -> None:
        """Reload."""

    async def stop(self) -> None:
        """Stop."""

    def status(self) -> Json:
        """Return the status."""
        return {}
