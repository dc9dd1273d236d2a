"""What every action's handler is wrapped in: its caller, and its errors."""

from collections.abc import Awaitable, Callable, Coroutine

from homeassistant.core import ServiceCall
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError

from ..agent.encoding import Json
from ..agent.events import Status
from ..agent.records import StoreError
from ..channels.callers import identify
from ..const import DOMAIN
from ..problems import CauseError
from ..runtime import Runtime

CHANNEL = "action"


def error[E: HomeAssistantError](kind: type[E], key: str, **placeholders: str) -> E:
    """Return a translated error."""
    return kind(
        translation_domain=DOMAIN, translation_key=key, translation_placeholders=placeholders
    )


def action(
    handler: Callable[[Runtime, ServiceCall], Awaitable[Json | None]],
) -> Callable[[ServiceCall], Coroutine[None, None, Json | None]]:
    """Give a handler the runtime, and translate the faults that any action can meet."""

    async def handle(call: ServiceCall) -> Json | None:
        if not (entries := call.hass.config_entries.async_loaded_entries(DOMAIN)):
            raise error(ServiceValidationError, "not_loaded")
        try:
            return await handler(entries[0].runtime_data, call)
        except StoreError as err:
            raise error(HomeAssistantError, "store_failed", error=str(err)) from err
        except CauseError as err:
            cause = err.text(call.hass.config.language)
            raise error(ServiceValidationError, "refused", cause=cause) from err

    return handle


async def chat_owner(call: ServiceCall) -> str | None:
    """Return whose chats the call may reach: the caller's, or with None, anybody's."""
    caller = await identify(call.hass, call.context)
    return None if caller.is_admin else caller.key


def raise_unless_read(call: ServiceCall, response: Json) -> None:
    """Do not let a failed turn pass in silence when nobody reads the response."""
    if not call.return_response and response["status"] in (Status.FAILED, Status.UNKNOWN):
        raise error(HomeAssistantError, "turn_failed", speech=response["speech"])
