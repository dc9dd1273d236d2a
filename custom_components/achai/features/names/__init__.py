"""Names that people teach: "call the corner lamp Bob"."""

from ...agent.toolbox import offering
from ..base.feature import Abilities, AgentSettings, Feature, Shared
from .names import Names
from .reflexes import NameReflex
from .tools import name_tools


class NamesFeature(Feature):
    """For agents that may control the home."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self._names = Names(shared.hass, shared.index, shared.database)

    async def start(self) -> None:
        """Give the index the names that were taught."""
        await self._names.load()

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools and the reflex."""
        if agent.home is None:
            return Abilities()
        return Abilities(
            tools=[offering(*name_tools(agent.home, self._names))],
            reflexes={"name": NameReflex(agent.home, self._names)},
        )
