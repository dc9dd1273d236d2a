"""The actions of turns, chats and the integration itself."""

from dataclasses import replace

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.service import async_register_admin_service

from ..agent.encoding import Json, plain
from ..agent.events import Status
from ..agent.messages import Call
from ..agent.request import MAX_TEXT_CHARACTERS
from ..attachments.reading import ATTACHMENTS_SCHEMA
from ..channels.asking import LIMITS, TIMEOUT
from ..channels.structures import STRUCTURE_SCHEMA
from ..const import DOMAIN
from ..runtime import Runtime
from .fields import CHAT, ID
from .handling import CHANNEL, action, chat_owner, error, raise_unless_read

_WHERE = probatio.Schema(
    {probatio.Optional("agent_id"): cv.string, probatio.Optional("conversation_id"): ID}
)
ASK_SCHEMA = _WHERE.extend(
    {
        probatio.Required("text"): probatio.All(
            cv.string, probatio.Length(min=1, max=MAX_TEXT_CHARACTERS)
        ),
        probatio.Optional("request_id"): ID,
        probatio.Optional("timeout"): TIMEOUT,
        probatio.Optional("attachments"): ATTACHMENTS_SCHEMA,
        probatio.Optional("structure"): STRUCTURE_SCHEMA,
        **LIMITS,
    }
)
_CALL_SCHEMA = _WHERE.extend(
    {probatio.Required("tool"): ID, probatio.Optional("arguments", default=dict): dict}
)
_SET_IOT_SCHEMA = _WHERE.extend(
    {
        probatio.Required("name"): ID,
        probatio.Required("value"): probatio.Any(bool, int, float, str),
    }
)


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the actions."""
    register = hass.services.async_register
    register(DOMAIN, "ask", action(_ask), ASK_SCHEMA, SupportsResponse.OPTIONAL)
    register(DOMAIN, "cancel", action(_cancel), CHAT)
    register(DOMAIN, "clear_chat", action(_clear_chat), CHAT)
    async_register_admin_service(
        hass, DOMAIN, "call_tool", action(_call_tool), _CALL_SCHEMA, SupportsResponse.OPTIONAL
    )
    async_register_admin_service(
        hass, DOMAIN, "reload", action(_reload), probatio.Schema({}), SupportsResponse.OPTIONAL
    )
    register(DOMAIN, "set_iot", action(_set_iot), _SET_IOT_SCHEMA, SupportsResponse.OPTIONAL)
    async_register_admin_service(
        hass, DOMAIN, "status", action(_status), probatio.Schema({}), SupportsResponse.ONLY
    )


async def _ask(runtime: Runtime, call: ServiceCall) -> Json:
    response = await runtime.asking.ask(CHANNEL, call.context, call.data)
    raise_unless_read(call, response)
    return response


async def _call_tool(runtime: Runtime, call: ServiceCall) -> Json:
    return await _through_the_gate(runtime, call, call.data["tool"], call.data["arguments"])


async def _set_iot(runtime: Runtime, call: ServiceCall) -> Json:
    arguments = {key: call.data[key] for key in ("name", "value")}
    response = await _through_the_gate(runtime, call, "iot__set", arguments)
    if response["status"] == Status.FAILED:
        raise error(HomeAssistantError, "turn_failed", speech=response["speech"])
    return response


async def _through_the_gate(runtime: Runtime, call: ServiceCall, tool: str, values: Json) -> Json:
    agent, request = await runtime.asking.request(
        CHANNEL, call.context, {**call.data, "text": tool}
    )
    answer = await agent.ask(replace(request, call=Call(tool, plain(values))))
    response = answer.as_dict()
    raise_unless_read(call, response)
    if answer.results:
        return response | {
            "result": plain(answer.results[0].data),
            "error": answer.results[0].error,
        }
    return response | {"result": {"error": answer.speech}, "error": True}


async def _cancel(runtime: Runtime, call: ServiceCall) -> None:
    wanted, owner = call.data["conversation_id"], await chat_owner(call)
    await runtime.running.stop(lambda k: k.conversation_id == wanted and owner in (None, k.caller))


async def _clear_chat(runtime: Runtime, call: ServiceCall) -> None:
    await _cancel(runtime, call)
    wanted = call.data["conversation_id"]
    if not await runtime.chats.delete(wanted, await chat_owner(call)):
        raise error(ServiceValidationError, "unknown_chat", conversation_id=wanted)
    runtime.approvals.recount()


async def _status(runtime: Runtime, call: ServiceCall) -> Json:
    return runtime.status()


async def _reload(runtime: Runtime, call: ServiceCall) -> Json:
    return {"problems": await runtime.reload()}
