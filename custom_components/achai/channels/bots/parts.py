"""What all bots share."""

import asyncio
from dataclasses import dataclass

from ...agent.receipts import Approval, Receipt
from ...features.base.feature import Shared
from ...features.base.protocols import ApprovalQueue
from .known_chats import KnownChats
from .pairing import Pairing

CHANNEL = "bot"


@dataclass(frozen=True, slots=True)
class Parts:
    """The rest of Achai, as a bot needs it."""

    shared: Shared
    pairing: Pairing
    chats: KnownChats
    ready: asyncio.Event
    """Messages wait for this, as bots connect before the agents' entities are there."""

    async def waiting_approvals(self) -> list[tuple[Approval, list[Receipt]]]:
        """Return what waits for an admin."""
        return [pair for queue in self.shared.find(ApprovalQueue) for pair in await queue.waiting()]
