"""What entities did in the past, long-term statistics, and the forecast."""

from ..base.feature import Abilities, AgentSettings, Feature
from .tools import OverTimeTools


class HistoryFeature(Feature):
    """Reads HA's recorder and weather entities."""

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools."""
        if agent.home is None or not agent.has_tools("history"):
            return Abilities()
        return Abilities(tools=[OverTimeTools(agent.home)])
