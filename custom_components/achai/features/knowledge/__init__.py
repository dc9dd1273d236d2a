"""Knowledge bases: the household's documents."""

from functools import partial

from ...const import CONF_KNOWLEDGE_BASES, DOMAIN
from ..base.feature import Abilities, AgentSettings, Feature
from .actions import ACTIONS
from .knowledge import Knowledge
from .sources import cite
from .tools import KnowledgeTools
from .websocket import COMMANDS


class KnowledgeFeature(Knowledge, Feature):
    """Indexes documents in the background, and lets agents search them."""

    actions = ACTIONS
    commands = COMMANDS

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools, over the agent's knowledge bases, and name what replies rest on."""
        tools = KnowledgeTools(self, agent.data.get(CONF_KNOWLEDGE_BASES))
        return Abilities(tools=[tools], citers=[partial(cite, self)])

    def api_abilities(self, api_id: str) -> Abilities:
        """Give all knowledge bases to Achai's own API."""
        return Abilities(tools=[KnowledgeTools(self, None)] if api_id == DOMAIN else ())

    def choices(self) -> dict[str, list[str]]:
        """Return the names of the knowledge bases."""
        return {CONF_KNOWLEDGE_BASES: self.names}
