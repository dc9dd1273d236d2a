"""Taking back what a request did."""

from ...agent.toolbox import ToolSource
from ..base.feature import Abilities, AgentSettings, Feature
from .actions import ACTIONS
from .reflexes import UndoSentences
from .tools import UndoTools


class UndoFeature(Feature):
    """Follows the `ToolWatcher` protocol, for lists."""

    actions = ACTIONS

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tool and the reflex."""
        return Abilities(
            tools=[UndoTools(self.shared, agent.home)], reflexes={"undo": UndoSentences()}
        )

    def watching(self, source: ToolSource) -> ToolSource:
        """Return the same tools, with their work on lists recorded."""
        return UndoTools(self.shared, self.shared.index).watching(source)
