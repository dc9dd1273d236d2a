"""Scheduler."""

from collections.abc import Mapping

from ..agent.agent import Agent
from ..agent.encoding import Json
from ..extension import Surroundings
from ..iot.broker import Broker


class Scheduler:
    """An extension."""

    def __init__(self, around: Surroundings, agents: Mapping[str, Agent], broker: Broker) -> None:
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
