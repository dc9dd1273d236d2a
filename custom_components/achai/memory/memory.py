"""Memory."""

from ..agent.background import Background
from ..agent.encoding import Json
from ..extension import Surroundings
from ..search.engine import SearchEngine


class Memory:
    """An extension."""

    def __init__(self, around: Surroundings, engine: SearchEngine, background: Background) -> None:
        self._around = around

    async def start(self) -> None:
        """Start."""

    async def reload(self) -> None:
        """Reload."""

    async def stop(self) -> None:
        """Stop."""

    def status(self) -> Json:
        """Return the status."""
        return {}
