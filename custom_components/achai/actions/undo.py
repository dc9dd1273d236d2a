"""The action that undoes a request."""

from dataclasses import replace

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import config_validation as cv

from ..agent.encoding import Json
from ..agent.events import Status
from ..agent.messages import Call
from ..const import DOMAIN
from ..runtime import Runtime
from ..undo.sentences import TOOL
from .handling import action, error
from .turns import CHANNEL

_ID = probatio.All(cv.string, probatio.Length(min=1, max=200))
_SCHEMA = probatio.All(
    probatio.Schema(
        {probatio.Optional(key): _ID for key in ("request_id", "conversation_id", "agent_id")}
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
    answer = await agent.ask(replace(request, call=Call(TOOL, arguments)))
    if not call.return_response and answer.status in (Status.FAILED, Status.UNKNOWN):
        raise error(HomeAssistantError, "turn_failed", speech=answer.speech)
    return answer.as_dict()
