"""Calendars: their tools, and the sentences that need no model."""

from homeassistant.helpers import llm

from ..base.feature import Abilities, AgentSettings, Feature, Shared
from ..base.undo_data import UndoData
from .reflexes import CalendarReflex
from .tools import CalendarTools


class CalendarFeature(Feature):
    """For agents that may control the home."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self._tools = CalendarTools(shared.index, UndoData(shared.database))

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools and the reflex."""
        if agent.home is None:
            return Abilities()
        return Abilities(tools=[self._tools], reflexes={"calendar": CalendarReflex(agent.home)})

    def api_abilities(self, api_id: str) -> Abilities:
        """Stand in for Assist's own tool, which reads only today or a week."""
        return Abilities(tools=[self._tools] if api_id == llm.LLM_API_ASSIST else ())
