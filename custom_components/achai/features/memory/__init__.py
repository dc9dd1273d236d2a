"""Long-term memory: facts, and the archive of chats."""

from ...const import CONF_MEMORY, DOMAIN
from ..base.feature import Abilities, AgentSettings, Feature
from .actions import ACTIONS
from .flow import MemorySteps
from .memory import Memory
from .reflexes import AgentMemory
from .tools import tools_of
from .websocket import COMMANDS


class MemoryFeature(Memory, Feature):
    """One memory for each person, and one for the household."""

    actions = ACTIONS
    commands = COMMANDS
    option_steps = (MemorySteps,)

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give memory, unless the agent has it switched off."""
        if not agent.data.get(CONF_MEMORY, True):
            return Abilities()
        memory = AgentMemory(self, agent.id, agent.summary_model)
        return Abilities(
            tools=[tools_of(self)],
            reflexes={"memory": memory.match},
            context={"memory": memory},
            after_turn=[self.after_turn],
        )

    def api_abilities(self, api_id: str) -> Abilities:
        """Give the tools to Achai's own API."""
        return Abilities(tools=[tools_of(self)] if api_id == DOMAIN else ())
