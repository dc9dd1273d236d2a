"""Exact arithmetic for a model."""

from ...agent.toolbox import offering
from ..base.feature import Abilities, AgentSettings, Feature
from .tools import calculate


class CalculatorFeature(Feature):
    """Every agent has it."""

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tool."""
        return Abilities(tools=[offering(calculate)])
