"""The actions of compression."""

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import config_validation as cv

from ..agent.encoding import Json
from ..channels.callers import identify
from ..const import DOMAIN
from ..problems import Causes
from ..runtime import Runtime
from .handling import action, error

_CAUSES = Causes(__file__)
_LIST_SCHEMA = probatio.Schema(
    {probatio.Required("conversation_id"): probatio.All(cv.string, probatio.Length(min=1, max=200))}
)
_REVERT_SCHEMA = _LIST_SCHEMA.extend(
    {
        probatio.Optional("checkpoint_id"): probatio.All(
            probatio.Coerce(int), probatio.Range(min=1, max=2**53)
        )
    }
)


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register them."""
    register = hass.services.async_register
    register(DOMAIN, "list_checkpoints", action(_list), _LIST_SCHEMA, SupportsResponse.ONLY)
    register(
        DOMAIN, "revert_checkpoint", action(_revert), _REVERT_SCHEMA, SupportsResponse.OPTIONAL
    )


async def _scope(call: ServiceCall) -> tuple[str, str | None]:
    """Return the chats' id, and whose they may be: the caller's, or with None, anybody's."""
    caller = await identify(call.hass, call.context)
    is_admin = caller.person and caller.person.is_admin
    return call.data["conversation_id"], None if is_admin else caller.key


async def _list(runtime: Runtime, call: ServiceCall) -> Json:
    wanted, owner = await _scope(call)
    if (checkpoints := await runtime.chats.checkpoints.listed(wanted, owner)) is None:
        raise error(ServiceValidationError, "unknown_chat", conversation_id=wanted)
    return {"checkpoints": checkpoints}


async def _revert(runtime: Runtime, call: ServiceCall) -> Json:
    wanted, owner = await _scope(call)
    id_ = call.data.get("checkpoint_id")
    if not (reverted := await runtime.chats.checkpoints.revert(wanted, owner, id_)):
        raise _CAUSES("unknown_checkpoint", conversation_id=wanted)
    return {"reverted": reverted}
