"""UndoSentences."""

from ..agent.reflex import Match
from ..agent.turn import Turn


class UndoSentences:
    """A reflex."""

    def __init__(
        self,
    ) -> None:
        pass

    async def __call__(self, turn: Turn) -> Match | None:
        """Match."""
        return None
