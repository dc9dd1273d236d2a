"""The home's devices: their tools, their reflexes, and what a model is told of them."""

from homeassistant.helpers import llm

from ...agent.toolbox import ToolSource
from ...agent.turn import HA_SENTENCES
from ...reflex.parser import Parser
from ...reflex.strict import StrictSentences
from ..base.feature import Abilities, AgentSettings, Feature, Shared
from ..base.protocols import ToolWatcher
from .brief import Brief
from .intents import IntentTools
from .tools import DeviceTools


class DevicesFeature(Feature):
    """For agents that may control the home."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self._tools = (DeviceTools(shared.index), IntentTools(shared.hass, shared.index))

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the device tools, the parser, HA's own sentences and the brief."""
        if (home := agent.home) is None:
            return Abilities()
        tools: list[ToolSource] = [*self._tools]
        for watcher in self.shared.find(ToolWatcher):
            tools = [watcher.watching(source) for source in tools]
        return Abilities(
            tools=tools,
            reflexes={
                "command": Parser(home),
                HA_SENTENCES: StrictSentences(self.shared.hass, home),
            },
            context={"home": Brief(home)},
        )

    def api_abilities(self, api_id: str) -> Abilities:
        """Stand in for Assist's own device tools, which the gate could not judge."""
        return Abilities(tools=self._tools if api_id == llm.LLM_API_ASSIST else ())
