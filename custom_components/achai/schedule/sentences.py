"""ScheduleSentences."""

from ..agent.reflex import Match
from ..agent.turn import Turn
from ..home.index import HomeIndex
from .scheduler import Scheduler


class ScheduleSentences:
    """A reflex."""

    def __init__(self, scheduler: Scheduler, index: HomeIndex | None) -> None:
        pass

    async def __call__(self, turn: Turn) -> Match | None:
        """Match."""
        return None
