"""The `achai.` actions."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace

import probatio
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.service import async_register_admin_service
from homeassistant.util.ulid import ulid_now

from .agent.agent import Agent
from .agent.encoding import Json, plain
from .agent.events import Status
from .agent.messages import Call
from .agent.records import StoreError
from .agent.request import MAX_TEXT_CHARACTERS, Request
from .channels.callers import identify
from .channels.once import ask_once
from .const import DOMAIN
from .runtime import Runtime

CHANNEL = "action"

_ID = probatio.All(cv.string, probatio.Length(min=1, max=200))
_CHAT = probatio.Schema({probatio.Required("conversation_id"): _ID})
_WHERE = probatio.Schema(
    {probatio.Optional("agent_id"): cv.string, probatio.Optional("conversation_id"): _ID}
)
ASK_SCHEMA = _WHERE.extend(
    {
        probatio.Required("text"): probatio.All(
            cv.string, probatio.Length(min=1, max=MAX_TEXT_CHARACTERS)
        ),
        probatio.Optional("request_id"): _ID,
        probatio.Optional("timeout"): probatio.All(
            probatio.Coerce(float), probatio.Range(min=0, max=600, min_included=False)
        ),
    }
)
_CALL_SCHEMA = _WHERE.extend(
    {probatio.Required("tool"): _ID, probatio.Optional("arguments", default=dict): dict}
)
_SET_IOT_SCHEMA = _WHERE.extend(
    {
        probatio.Required("name"): _ID,
        probatio.Required("value"): probatio.Any(bool, int, float, str),
    }
)


@callback
def async_register_services(hass: HomeAssistant) -> None:
    """Register the actions."""
    register = hass.services.async_register
    register(DOMAIN, "ask", _action(_ask), ASK_SCHEMA, SupportsResponse.OPTIONAL)
    register(DOMAIN, "cancel", _action(_cancel), _CHAT)
    register(DOMAIN, "clear_chat", _action(_clear_chat), _CHAT)
    async_register_admin_service(
        hass, DOMAIN, "call_tool", _action(_call_tool), _CALL_SCHEMA, SupportsResponse.OPTIONAL
    )
    async_register_admin_service(
        hass, DOMAIN, "reload", _action(_reload), probatio.Schema({}), SupportsResponse.OPTIONAL
    )
    register(DOMAIN, "set_iot", _action(_set_iot), _SET_IOT_SCHEMA, SupportsResponse.OPTIONAL)
    async_register_admin_service(
        hass, DOMAIN, "status", _action(_status), probatio.Schema({}), SupportsResponse.ONLY
    )


def _error[E: HomeAssistantError](kind: type[E], key: str, **placeholders: str) -> E:
    return kind(
        translation_domain=DOMAIN, translation_key=key, translation_placeholders=placeholders
    )


def _action(
    handler: Callable[[Runtime, ServiceCall], Awaitable[Json | None]],
) -> Callable[[ServiceCall], Coroutine[None, None, Json | None]]:
    async def handle(call: ServiceCall) -> Json | None:
        if not (entries := call.hass.config_entries.async_loaded_entries(DOMAIN)):
            raise _error(ServiceValidationError, "not_loaded")
        try:
            return await handler(entries[0].runtime_data, call)
        except StoreError as err:
            raise _error(HomeAssistantError, "store_failed", error=str(err)) from err

    return handle


async def _request(runtime: Runtime, call: ServiceCall, text: str) -> tuple[Agent, Request]:
    wanted, registry = call.data.get("agent_id"), er.async_get(call.hass)
    for subentry_id, agent in runtime.agents.items():
        entity_id = registry.async_get_entity_id(Platform.CONVERSATION, DOMAIN, subentry_id)
        if entity_id and wanted in (None, entity_id) and call.hass.states.get(entity_id):
            return agent, Request(
                text=text,
                caller=await identify(call.hass, call.context),
                channel=CHANNEL,
                conversation_id=call.data.get("conversation_id") or ulid_now(),
                language=call.hass.config.language,
                context=call.context,
                agent_id=entity_id,
                id=call.data.get("request_id") or ulid_now(),
                timeout=call.data.get("timeout"),
            )
    if wanted:
        raise _error(ServiceValidationError, "unknown_agent", agent_id=wanted)
    raise _error(ServiceValidationError, "no_agent")


def _raise_unless_read(call: ServiceCall, response: Json) -> None:
    """Do not let a failure pass in silence when nobody reads the response."""
    if not call.return_response and response["status"] in (Status.FAILED, Status.UNKNOWN):
        raise _error(HomeAssistantError, "turn_failed", speech=response["speech"])


async def _ask(runtime: Runtime, call: ServiceCall) -> Json:
    agent, request = await _request(runtime, call, call.data["text"])
    if "request_id" in call.data:
        response = await ask_once(agent, runtime.requests, request)
    else:
        response = (await agent.ask(request)).as_dict()
    _raise_unless_read(call, response)
    return response


async def _call_tool(runtime: Runtime, call: ServiceCall) -> Json:
    return await _through_the_gate(runtime, call, call.data["tool"], call.data["arguments"])


async def _set_iot(runtime: Runtime, call: ServiceCall) -> Json:
    arguments = {key: call.data[key] for key in ("name", "value")}
    response = await _through_the_gate(runtime, call, "iot__set", arguments)
    if response["status"] == Status.FAILED:
        raise _error(HomeAssistantError, "turn_failed", speech=response["speech"])
    return response


async def _through_the_gate(runtime: Runtime, call: ServiceCall, tool: str, values: Json) -> Json:
    agent, request = await _request(runtime, call, tool)
    answer = await agent.ask(replace(request, call=Call(tool, plain(values))))
    response = answer.as_dict()
    _raise_unless_read(call, response)
    if answer.results:
        return response | {
            "result": plain(answer.results[0].data),
            "error": answer.results[0].error,
        }
    return response | {"result": {"error": answer.speech}, "error": True}


async def _owner(call: ServiceCall) -> str | None:
    """Return whose chats the call may reach: the caller's, or with None, anybody's."""
    caller = await identify(call.hass, call.context)
    return None if caller.person and caller.person.is_admin else caller.key


async def _cancel(runtime: Runtime, call: ServiceCall) -> None:
    wanted, owner = call.data["conversation_id"], await _owner(call)
    await runtime.running.stop(lambda k: k.conversation_id == wanted and owner in (None, k.caller))


async def _clear_chat(runtime: Runtime, call: ServiceCall) -> None:
    await _cancel(runtime, call)
    wanted = call.data["conversation_id"]
    if not await runtime.chats.delete(wanted, await _owner(call)):
        raise _error(ServiceValidationError, "unknown_chat", conversation_id=wanted)


async def _status(runtime: Runtime, call: ServiceCall) -> Json:
    return runtime.status()


async def _reload(runtime: Runtime, call: ServiceCall) -> Json:
    return {"problems": await runtime.reload()}
