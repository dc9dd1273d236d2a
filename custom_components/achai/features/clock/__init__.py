"""The time, here and in other zones."""

from zoneinfo import ZoneInfo

from homeassistant.util import dt as dt_util

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.tool import ToolContext, ToolError, tool
from ...agent.toolbox import offering
from ...language import keywords
from ..base.feature import Abilities, AgentSettings, Feature


@tool("time__now", level=Level.READ, keywords=keywords("clock", "now"))
async def now(context: ToolContext, time_zone: str | None = None) -> Json:
    """Get the date and time, here or in an IANA time zone."""
    zone: ZoneInfo | None = None
    if time_zone:
        zone = await dt_util.async_get_time_zone(time_zone)
        if zone is None:
            raise ToolError(f"{time_zone[:80]} is not a time zone such as Asia/Shanghai.")
    moment = dt_util.now(zone)
    return {
        "date": f"{moment:%Y-%m-%d}",
        "time": f"{moment:%H:%M:%S}",
        "weekday": f"{moment:%A}",
        "time_zone": str(moment.tzinfo),
    }


class ClockFeature(Feature):
    """Gives every agent the clock."""

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tool."""
        return Abilities(tools=[offering(now)])
