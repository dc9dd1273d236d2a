"""The action that undoes a request."""

from dataclasses import replace

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.helpers import config_validation as cv

from ..agent.encoding import Json
from ..agent.limits import UNDO
from ..agent.messages import Call
from ..const import DOMAIN
from ..runtime import Runtime
from .fields import ID
from .handling import CHANNEL, action, raise_unless_read

_SCHEMA = probatio.All(
    probatio.Schema(
        {probatio.Optional(key): ID for key in ("request_id", "conversation_id", "agent_id")}
    ),
    cv.has_at_least_one_key("request_id", "conversation_id"),
)


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the action."""
    hass.services.async_register(DOMAIN, "undo", action(_undo), _SCHEMA, SupportsResponse.OPTIONAL)


async def _undo(runtime: Runtime, call: ServiceCall) -> Json:
    fields = dict(call.data)
    # It names the request to undo. The undo is a request of its own.
    arguments = {"request_id": fields.pop("request_id")} if "request_id" in fields else {}
    # A lone word leaves the reply in Home Assistant's language.
    agent, request = await runtime.asking.request(CHANNEL, call.context, fields | {"text": "undo"})
    answer = await agent.ask(replace(request, call=Call(UNDO, arguments)))
    response = answer.as_dict()
    raise_unless_read(call, response)
    return response
