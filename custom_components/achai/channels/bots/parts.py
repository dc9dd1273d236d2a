"""What all bots share."""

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
