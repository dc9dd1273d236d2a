"""Remember, recall, correct and forget."""

from ..agent.request import Request
from ..agent.toolbox import Offer
from ..memory.memory import Memory


class MemoryTools:
    """A source of tools."""

    def __init__(self, memory: Memory) -> None:
        pass

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return Offer(())
