"""Search and add documents."""

from collections.abc import Sequence

from ..agent.request import Request
from ..agent.toolbox import Offer
from ..knowledge.knowledge import Knowledge


class KnowledgeTools:
    """A source of tools."""

    def __init__(self, knowledge: Knowledge, names: Sequence[str] | None) -> None:
        pass

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return Offer(())
