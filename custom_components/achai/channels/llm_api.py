"""To be written."""

from ..agent.agent import Agent
from ..agent.encoding import Json
from ..extension import Surroundings


class OwnApi:
    """To be written."""

    def __init__(self, around: Surroundings, agent: Agent) -> None:
        self._around, self._agent = around, agent

    async def start(self) -> None:
        """To be written."""

    async def reload(self) -> None:
        """To be written."""

    async def stop(self) -> None:
        """To be written."""

    def status(self) -> Json:
        """To be written."""
        return {}
