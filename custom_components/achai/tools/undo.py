"""UndoTools."""

from ..agent.request import Request
from ..agent.toolbox import Offer
from ..extension import Surroundings
from ..home.index import HomeIndex


class UndoTools:
    """A source of tools."""

    def __init__(self, around: Surroundings, index: HomeIndex) -> None:
        pass

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return Offer(())
