"""Timers, alarms, reminders, delayed commands and scheduled prompts."""

from ...agent.toolbox import ToolSource
from ..base.feature import Abilities, AgentSettings, Feature
from .reflexes import ScheduleReflex
from .scheduler import Scheduler
from .tools import ScheduleTools
from .undo import watching_timers
from .websocket import COMMANDS


class ScheduleFeature(Scheduler, Feature):
    """Follows the `ToolWatcher` protocol, for the timers that devices keep themselves."""

    commands = COMMANDS

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools and the reflex."""
        if not agent.has_tools("schedules"):
            return Abilities()
        return Abilities(
            tools=[ScheduleTools(self)], reflexes={"schedule": ScheduleReflex(self, agent.home)}
        )

    def watching(self, source: ToolSource) -> ToolSource:
        """Return the same tools, with their work on timers recorded."""
        return watching_timers(self, source)
