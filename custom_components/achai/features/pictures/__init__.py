"""Looking at cameras, image entities and pictures in the workspace."""

from ..base.feature import Abilities, AgentSettings, Feature
from .tools import PictureTools


class PicturesFeature(Feature):
    """For agents with a model that can see."""

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tool."""
        if not agent.has_tools("pictures"):
            return Abilities()
        tools = PictureTools(self.shared, agent.home, agent.model, agent.vision_model)
        return Abilities(tools=[tools])
