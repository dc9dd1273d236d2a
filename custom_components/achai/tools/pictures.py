"""To be written."""

from ..agent.model import Model
from ..agent.request import Request
from ..agent.toolbox import Offer
from ..extension import Surroundings
from ..home.index import HomeIndex


class PictureTools:
    """A source of tools. `index` is None for an agent that has no access to the home."""

    def __init__(
        self,
        around: Surroundings,
        index: HomeIndex | None,
        model: Model | None,
        vision_model: Model | None,
    ) -> None:
        self._around = around

    async def __call__(self, request: Request) -> Offer:
        """To be written."""
        return Offer(())
