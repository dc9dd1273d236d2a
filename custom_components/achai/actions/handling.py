"""What every action's handler is wrapped in."""

from collections.abc import Awaitable, Callable, Coroutine

from homeassistant.core import ServiceCall
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError

from ..agent.encoding import Json
from ..agent.records import StoreError
from ..const import DOMAIN
from ..problems import CauseError
from ..runtime import Runtime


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
