"""The action that sets an MQTT device."""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.exceptions import HomeAssistantError

from ...agent.answer import Status
from ...agent.encoding import Json
from ..base.actions import ID, WHERE, Action, call_tool, error
from ..base.feature import Feature

_SET_IOT_SCHEMA = WHERE.extend(
    {
        probatio.Required("name"): ID,
        probatio.Required("value"): probatio.Any(bool, int, float, str),
    }
)


async def _set_iot(feature: Feature, call: ServiceCall) -> Json:
    arguments = {key: call.data[key] for key in ("name", "value")}
    response = await call_tool(feature.shared, call, "iot__set", arguments)
    if response["status"] == Status.FAILED:
        raise error(HomeAssistantError, "turn_failed", speech=response["speech"])
    return response


ACTIONS = (Action("set_iot", _set_iot, _SET_IOT_SCHEMA, SupportsResponse.OPTIONAL),)
