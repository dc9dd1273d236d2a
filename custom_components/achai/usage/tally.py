"""To be written."""

from ..agent.encoding import Json
from ..agent.turn import Turn
from ..extension import Surroundings


class Tally:
    """To be written."""

    def __init__(self, around: Surroundings) -> None:
        self._around = around

    def after_turn(self, turn: Turn) -> None:
        """To be written."""

    async def start(self) -> None:
        """To be written."""

    async def reload(self) -> None:
        """To be written."""

    async def stop(self) -> None:
        """To be written."""

    def status(self) -> Json:
        """To be written."""
        return {}
