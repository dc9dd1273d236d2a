"""How a feature declares an action, and the fields and checks that actions share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import date, datetime

import probatio
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.service import async_register_admin_service
from homeassistant.helpers.typing import VolSchemaType
from homeassistant.util import dt as dt_util

from ...agent.answer import Status
from ...agent.encoding import Json, plain
from ...agent.messages import Call
from ...agent.pacing import admit
from ...agent.request import MAX_TEXT_CHARACTERS, StoredCall
from ...agent.storage import StoreError
from ...const import DOMAIN
from ...language import TranslatedError
from ...language.loading import async_load
from .asking import identify
from .feature import Shared, shared_of

ID = probatio.All(cv.string, probatio.Length(min=1, max=200))
TEXT = probatio.All(cv.string, probatio.Length(max=MAX_TEXT_CHARACTERS))
CHAT = probatio.Schema({probatio.Required("conversation_id"): ID})
CHANNEL = "action"
NO_FIELDS = probatio.Schema({})
WHERE = probatio.Schema(
    {probatio.Optional("agent_id"): cv.string, probatio.Optional("conversation_id"): ID}
)


def up_to(most: int) -> probatio.All[int]:
    """Return a validator of whole numbers from one to `most`."""
    return probatio.All(probatio.Coerce(int), probatio.Range(min=1, max=most))


def timestamp(value: object) -> float:
    """Read an ISO time. One with no offset is in the home's time zone."""
    try:
        moment = datetime.fromisoformat(
            value.isoformat() if isinstance(value, date) else str(value)
        )
        dt_util.as_local(moment := dt_util.as_utc(moment))  # It must be fit to show, too.
    except (ValueError, OverflowError) as err:
        raise probatio.Invalid("expected an ISO 8601 time") from err
    return moment.timestamp()


def error[E: HomeAssistantError](kind: type[E], key: str, **placeholders: str) -> E:
    """Return a translated error."""
    return kind(
        translation_domain=DOMAIN, translation_key=key, translation_placeholders=placeholders
    )


def loaded_entry(hass: HomeAssistant) -> ConfigEntry:
    """Return Achai's entry, or raise an error that says it is not loaded."""
    if not (entries := hass.config_entries.async_loaded_entries(DOMAIN)):
        raise error(ServiceValidationError, "not_loaded")
    return entries[0]


@dataclass(frozen=True, slots=True)
class Action[F]:
    """The action `achai.<name>`. Its handler is given the running feature."""

    name: str
    handler: Callable[[F, ServiceCall], Awaitable[Json | None]]
    schema: VolSchemaType
    response: SupportsResponse = SupportsResponse.NONE
    admin: bool = False

    def register(self, hass: HomeAssistant, feature: type[F]) -> None:
        """Register it, with storage errors and refusals translated."""

        async def handle(call: ServiceCall) -> Json | None:
            await admit()
            await async_load(hass.config.language)
            try:
                return await self.handler(shared_of(loaded_entry(hass)).get(feature), call)
            except StoreError as err:
                raise error(HomeAssistantError, "store_failed", error=str(err)) from err
            except TranslatedError as err:
                cause = err.text(hass.config.language)
                raise error(ServiceValidationError, "refused", cause=cause) from err

        if self.admin:
            async_register_admin_service(
                hass, DOMAIN, self.name, handle, self.schema, self.response
            )
        else:
            hass.services.async_register(DOMAIN, self.name, handle, self.schema, self.response)


async def chat_owner(call: ServiceCall) -> str | None:
    """Return whose chats the call may reach: the caller's, or with None, anybody's."""
    caller = await identify(call.hass, call.context)
    return None if caller.is_admin else caller.key


def raise_unless_read(call: ServiceCall, response: Json) -> None:
    """Do not let a failed turn pass in silence when nobody reads the response."""
    if not call.return_response and response["status"] in (Status.FAILED, Status.UNKNOWN):
        raise error(HomeAssistantError, "turn_failed", speech=response["speech"])


async def call_tool(shared: Shared, call: ServiceCall, tool: str, values: Json) -> Json:
    """Make one call through the gate, and return the turn with its result."""
    agent, request = await shared.asking.request(CHANNEL, call.context, {**call.data, "text": tool})
    answer = await agent.ask(replace(request, kind=StoredCall(Call(tool, plain(values)))))
    response = answer.as_dict()
    raise_unless_read(call, response)
    if answer.results:
        return response | {
            "result": plain(answer.results[0].data),
            "error": answer.results[0].error,
        }
    return response | {"result": {"error": answer.speech}, "error": True}
