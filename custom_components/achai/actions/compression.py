"""The actions of compression."""

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.exceptions import ServiceValidationError

from ..agent.encoding import Json
from ..const import DOMAIN
from ..problems import Causes
from ..runtime import Runtime
from .fields import CHAT, up_to
from .handling import action, chat_owner, error

_CAUSES = Causes(__file__)
_REVERT_SCHEMA = CHAT.extend({probatio.Optional("checkpoint_id"): up_to(2**53)})


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the actions."""
    register = hass.services.async_register
    register(DOMAIN, "list_checkpoints", action(_list), CHAT, SupportsResponse.ONLY)
    register(
        DOMAIN, "revert_checkpoint", action(_revert), _REVERT_SCHEMA, SupportsResponse.OPTIONAL
    )


async def _list(runtime: Runtime, call: ServiceCall) -> Json:
    wanted, owner = call.data["conversation_id"], await chat_owner(call)
    if (checkpoints := await runtime.chats.checkpoints.listed(wanted, owner)) is None:
        raise error(ServiceValidationError, "unknown_chat", conversation_id=wanted)
    return {"checkpoints": checkpoints}


async def _revert(runtime: Runtime, call: ServiceCall) -> Json:
    wanted, owner = call.data["conversation_id"], await chat_owner(call)
    id_ = call.data.get("checkpoint_id")
    if not (reverted := await runtime.chats.checkpoints.revert(wanted, owner, id_)):
        raise _CAUSES("unknown_checkpoint", conversation_id=wanted)
    return {"reverted": reverted}
