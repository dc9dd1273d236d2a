"""To be written."""

from .agent.encoding import Json
from .extension import Surroundings


class BlueprintCopies:
    """To be written."""

    def __init__(self, around: Surroundings) -> None:
        self._around = around

    async def start(self) -> None:
        """To be written."""

    async def reload(self) -> None:
        """To be written."""

    async def stop(self) -> None:
        """To be written."""

    def status(self) -> Json:
        """To be written."""
        return {}
