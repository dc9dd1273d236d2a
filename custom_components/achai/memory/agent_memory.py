"""One agent's use of memory."""

from ..agent.model import Model
from ..agent.reflex import Match
from ..agent.turn import Turn
from .memory import Memory


class AgentMemory:
    """A context source, with `match` a reflex, and with `after_turn` a listener."""

    def __init__(self, memory: Memory, agent_id: str, model: Model | None) -> None:
        pass

    def fixed(self, turn: Turn) -> str:
        """Return fixed text."""
        return ""

    async def notes(self, turn: Turn) -> str:
        """Recall."""
        return ""

    async def match(self, turn: Turn) -> Match | None:
        """Match."""
        return None

    def after_turn(self, turn: Turn) -> None:
        """Note a stored turn."""
