"""The actions of turns, chats and checkpoints."""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import config_validation as cv

from ...agent.encoding import Json
from ...agent.request import MAX_TEXT_CHARACTERS
from ...attachments.reading import ATTACHMENTS_SCHEMA
from ...features.base.actions import (
    CHANNEL,
    CHAT,
    ID,
    WHERE,
    Action,
    call_tool,
    chat_owner,
    error,
    raise_unless_read,
    up_to,
)
from ...features.base.asking import LIMITS, STRUCTURE_SCHEMA, TIMEOUT
from ...features.base.feature import Feature
from ...language import TranslatedError
from .websocket import recount_approvals

ASK_SCHEMA = WHERE.extend(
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
_CALL_SCHEMA = WHERE.extend(
    {probatio.Required("tool"): ID, probatio.Optional("arguments", default=dict): dict}
)


async def _ask(feature: Feature, call: ServiceCall) -> Json:
    response = await feature.shared.asking.ask(CHANNEL, call.context, call.data)
    raise_unless_read(call, response)
    return response


async def _call_tool(feature: Feature, call: ServiceCall) -> Json:
    return await call_tool(feature.shared, call, call.data["tool"], call.data["arguments"])


async def _cancel(feature: Feature, call: ServiceCall) -> None:
    wanted, owner = call.data["conversation_id"], await chat_owner(call)
    await feature.shared.running.stop(
        lambda k: k.conversation_id == wanted and owner in (None, k.caller), sparing=True
    )


async def _clear_chat(feature: Feature, call: ServiceCall) -> None:
    await _cancel(feature, call)
    wanted = call.data["conversation_id"]
    if not await feature.shared.chats.delete(wanted, await chat_owner(call)):
        raise error(ServiceValidationError, "unknown_chat", conversation_id=wanted)
    recount_approvals(feature.shared)


_REVERT_SCHEMA = CHAT.extend({probatio.Optional("checkpoint_id"): up_to(2**53)})


async def _list(feature: Feature, call: ServiceCall) -> Json:
    wanted, owner = call.data["conversation_id"], await chat_owner(call)
    if (checkpoints := await feature.shared.chats.checkpoints.listed(wanted, owner)) is None:
        raise error(ServiceValidationError, "unknown_chat", conversation_id=wanted)
    return {"checkpoints": checkpoints}


async def _revert(feature: Feature, call: ServiceCall) -> Json:
    wanted, owner = call.data["conversation_id"], await chat_owner(call)
    id_ = call.data.get("checkpoint_id")
    if not (reverted := await feature.shared.chats.checkpoints.revert(wanted, owner, id_)):
        raise TranslatedError("chats", "unknown_checkpoint", conversation_id=wanted)
    return {"reverted": reverted}


ACTIONS = (
    Action("ask", _ask, ASK_SCHEMA, SupportsResponse.OPTIONAL),
    Action("cancel", _cancel, CHAT),
    Action("clear_chat", _clear_chat, CHAT),
    Action("call_tool", _call_tool, _CALL_SCHEMA, SupportsResponse.OPTIONAL, admin=True),
    Action("list_checkpoints", _list, CHAT, SupportsResponse.ONLY),
    Action("revert_checkpoint", _revert, _REVERT_SCHEMA, SupportsResponse.OPTIONAL),
)
