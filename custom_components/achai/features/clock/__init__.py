"""The time, here and in other zones."""

from ...agent.toolbox import offering
from ..base.feature import Abilities, AgentSettings, Feature
from .tools import now


class ClockFeature(Feature):
    """Every agent has it."""

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tool."""
        return Abilities(tools=[offering(now)])
