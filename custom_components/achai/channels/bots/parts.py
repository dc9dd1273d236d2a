"""What all bots share."""

import asyncio
from dataclasses import dataclass

from ...agent.running import RunningTurns
from ...approvals.desk import Approvals
from ...extension import Surroundings
from ..asking import Asking
from .known_chats import KnownChats
from .pairing import Pairing

CHANNEL = "bot"


@dataclass(frozen=True, slots=True)
class Parts:
    """The rest of Achai, as a bot needs it."""

    around: Surroundings
    asking: Asking
    running: RunningTurns
    approvals: Approvals
    pairing: Pairing
    chats: KnownChats
    ready: asyncio.Event
    """Messages wait for this, as bots connect before the agents' entities are there."""
