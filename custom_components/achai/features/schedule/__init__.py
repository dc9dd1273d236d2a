"""Timers, alarms, reminders, delayed commands and scheduled prompts."""

from ...agent.toolbox import ToolSource
from ..base.feature import Abilities, AgentSettings
from ..base.protocols import CommandReader
from .reflexes import ScheduleReflex
from .scheduler import Scheduler
from .tools import schedule_tools
from .undo import watching_timers
from .websocket import COMMANDS


class ScheduleFeature(Scheduler):
    """Follows the `ToolWatcher` protocol, so that changes to devices' own timers can be undone."""

    commands = COMMANDS

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools and the reflex."""
        if not agent.has_tools("schedules"):
            return Abilities()
        reflex = ScheduleReflex(self, agent.home, self.shared.find(CommandReader))
        return Abilities(tools=[schedule_tools(self)], reflexes={"schedule": reflex})

    def watching(self, source: ToolSource) -> ToolSource:
        """Return the same tools, with their changes to timers recorded for undo."""
        return watching_timers(self, source)
