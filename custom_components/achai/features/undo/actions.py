"""The action that undoes a request."""

from dataclasses import replace

import probatio
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.helpers import config_validation as cv

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.request import StoredCall
from ...agent.toolbox import UNDO
from ..base.actions import CHANNEL, ID, Action, raise_unless_read
from ..base.feature import Feature

_SCHEMA = probatio.All(
    probatio.Schema(
        {probatio.Optional(key): ID for key in ("request_id", "conversation_id", "agent_id")}
    ),
    cv.has_at_least_one_key("request_id", "conversation_id"),
)


async def _undo(feature: Feature, call: ServiceCall) -> Json:
    fields = dict(call.data)
    # It names the request to undo. The undo is a request of its own.
    arguments = {"request_id": fields.pop("request_id")} if "request_id" in fields else {}
    # A lone word leaves the reply in Home Assistant's language.
    agent, request = await feature.shared.asking.request(
        CHANNEL, call.context, fields | {"text": "undo"}
    )
    answer = await agent.ask(replace(request, kind=StoredCall(Call(UNDO, arguments))))
    response = answer.as_dict()
    raise_unless_read(call, response)
    return response


ACTIONS = (Action("undo", _undo, _SCHEMA, SupportsResponse.OPTIONAL),)
