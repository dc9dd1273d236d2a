"""Devices that are defined by their MQTT topics, and chat over MQTT.

The public names of its tools, action, options and file say `iot`.
"""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.exceptions import HomeAssistantError

from ...agent.answer import Status
from ...agent.encoding import Json
from ...const import CONF_IOT_DEVICES, DOMAIN
from ..base.actions import ID, WHERE, Action, call_tool, error
from ..base.feature import Abilities, AgentSettings, Feature, Shared
from .chat import MqttChat
from .flow import BrokerSteps, DeviceSteps
from .hub import MqttHub
from .tools import MqttTools
from .websocket import COMMANDS

_SET_SCHEMA = WHERE.extend(
    {
        probatio.Required("name"): ID,
        probatio.Required("value"): probatio.Any(bool, int, float, str),
    }
)


async def _set_device(feature: Feature, call: ServiceCall) -> Json:
    arguments = {key: call.data[key] for key in ("name", "value")}
    response = await call_tool(feature.shared, call, "iot__set", arguments)
    if response["status"] == Status.FAILED:
        raise error(HomeAssistantError, "turn_failed", speech=response["speech"])
    return response


ACTIONS = (Action("set_iot", _set_device, _SET_SCHEMA, SupportsResponse.OPTIONAL),)


class MqttFeature(MqttHub):
    """Follows the `Publisher` protocol. Devices and chat share one connection."""

    actions = ACTIONS
    commands = COMMANDS
    option_steps = (DeviceSteps, BrokerSteps)
    live_settings = (CONF_IOT_DEVICES,)

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._chat = MqttChat(shared, self.broker)

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the devices' tools."""
        if agent.home is None or not agent.has_tools("iot"):
            return Abilities()
        return Abilities(tools=[MqttTools(self, agent.home)])

    def api_abilities(self, api_id: str) -> Abilities:
        """Give them to Achai's own API."""
        return Abilities(tools=[MqttTools(self, self.shared.index)] if api_id == DOMAIN else ())

    async def start(self) -> None:
        """Start the devices, then the chat."""
        await super().start()
        await self._chat.start()

    async def stop(self) -> None:
        """Stop both."""
        await self._chat.stop()
        await super().stop()

    def status(self) -> Json:
        """Return the state of both."""
        return super().status() | self._chat.status()

    async def publish(self, topic: str, payload: str) -> None:
        """Send a message, or raise `TranslatedError`."""
        await self.broker.publish(topic, payload)
