"""Delivers messages to people, rooms and the household."""

from ...agent.toolbox import offering
from ...const import CONF_QUIET_FROM, CONF_QUIET_UNTIL, CONF_REACH, CONF_REACH_OFF
from ..base.feature import Abilities, AgentSettings, Shared
from .actions import ACTIONS
from .flow import MessageSteps
from .reflexes import TellReflex
from .service import DeliveryService
from .stopping import RingingReflex, stop_ringing_tool
from .tools import tell_tool
from .websocket import COMMANDS


class DeliveryFeature(DeliveryService):
    """Follows the `Delivery` protocol."""

    actions = ACTIONS
    commands = COMMANDS
    option_steps = (MessageSteps,)
    live_settings = (CONF_REACH, CONF_REACH_OFF, CONF_QUIET_FROM, CONF_QUIET_UNTIL)

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        # One for all agents, as it counts the rate.
        self._tools = offering(tell_tool(self), stop_ringing_tool(self))

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools and the reflexes."""
        tell = TellReflex(self.shared.hass, self)
        return Abilities(
            tools=[self._tools], reflexes={"ringing": RingingReflex(self), "tell": tell}
        )
