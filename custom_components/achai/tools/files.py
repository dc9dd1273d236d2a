"""FileTools."""

from ..agent.request import Request
from ..agent.toolbox import Offer
from ..extension import Surroundings


class FileTools:
    """A source of tools."""

    def __init__(self, around: Surroundings) -> None:
        pass

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return Offer(())
