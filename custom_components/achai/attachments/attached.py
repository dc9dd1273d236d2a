"""To be written."""

from ..agent.model import Model
from ..agent.turn import Turn


class Attached:
    """A source of context."""

    def __init__(self, model: Model | None, vision_model: Model | None) -> None:
        self._model, self._vision_model = model, vision_model

    def fixed(self, turn: Turn) -> str:
        """Add nothing."""
        return ""

    async def notes(self, turn: Turn) -> str:
        """To be written."""
        return ""
