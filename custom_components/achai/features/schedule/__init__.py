"""Timers, alarms, reminders, delayed commands and scheduled prompts."""

from ...agent.request import SCHEDULE
from ...agent.toolbox import ToolSource
from ..base.feature import Abilities, AgentSettings
from ..base.messages import Message
from ..base.protocols import CommandReader
from .firing import SNOOZE
from .reflexes import ScheduleReflex
from .schedule import schedule_from_json
from .scheduler import Scheduler
from .tools import schedule_tools
from .undo import watching_timers
from .websocket import COMMANDS

SNOOZE_SECONDS = 600


class ScheduleFeature(Scheduler):
    """A `ToolWatcher`, to undo changes to devices' own timers, and a `ButtonOwner`, to snooze."""

    commands = COMMANDS

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools and the reflex."""
        if not agent.has_tools("schedules"):
            return Abilities()
        reflex = ScheduleReflex(self, agent.home, self.shared.find(CommandReader))
        return Abilities(tools=[schedule_tools(self)], reflexes={"schedule": reflex})

    async def button_pressed(self, message: Message, button_id: str, user_id: str) -> None:
        """Snooze what rang, for ten minutes or for the message's `snooze_seconds`."""
        if message.topic == SCHEDULE and button_id == SNOOZE:
            rung = schedule_from_json(message.data["schedule"])
            await self.snooze(rung, message.data.get("snooze_seconds", SNOOZE_SECONDS))

    def watching(self, source: ToolSource) -> ToolSource:
        """Return the same tools, with their changes to timers recorded for undo."""
        return watching_timers(self, source)
