"""To-do and shopping lists: their tools, and the sentences that need no model."""

from homeassistant.helpers import llm

from ...agent.toolbox import ToolSource
from ...agent.turn import Reflex
from ...home.index import HomeIndex
from ..base.feature import Abilities, AgentSettings, Feature, Shared
from ..base.protocols import ToolWatcher
from .reflexes import ListReflex
from .tools import ListTools


class ListsFeature(Feature):
    """For agents that may control the home."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self._tools = ListTools(shared.index)

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools, watched for undo, and the reflex."""
        if agent.home is None:
            return Abilities()
        tools: ToolSource = self._tools
        for watcher in self.shared.find(ToolWatcher):
            tools = watcher.watching(tools)
        return Abilities(tools=[tools], reflexes={"list": ListReflex(agent.home)})

    def command_reflex(self, index: HomeIndex) -> Reflex:
        """Follow the `CommandReader` protocol."""
        return ListReflex(index)

    def api_abilities(self, api_id: str) -> Abilities:
        """Stand in for Assist's own list tools."""
        return Abilities(tools=[self._tools] if api_id == llm.LLM_API_ASSIST else ())
