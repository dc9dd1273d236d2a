"""The actions that pair bots' senders with users."""

import probatio
from homeassistant.auth.models import User
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.helpers.service import async_register_admin_service

from ..agent.encoding import Json
from ..channels.bots.platform import CAUSES
from ..channels.callers import identify
from ..const import DOMAIN
from ..runtime import Runtime
from .fields import ID
from .handling import action

_PAIR = probatio.Schema({probatio.Required("code"): ID, probatio.Required("person"): ID})
_UNPAIR = probatio.Schema({probatio.Required("bot_id"): ID, probatio.Required("sender"): ID})


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the actions."""
    for name, handler, schema, response in (
        ("pair", _pair, _PAIR, SupportsResponse.OPTIONAL),
        ("unpair", _unpair, _UNPAIR, SupportsResponse.NONE),
        ("list_pairings", _list, probatio.Schema({}), SupportsResponse.ONLY),
    ):
        async_register_admin_service(hass, DOMAIN, name, action(handler), schema, response)


async def _pair(runtime: Runtime, call: ServiceCall) -> Json:
    await _check_admin(runtime, call)
    user = await _user(call.hass, call.data["person"])
    return await runtime.bots.pairing.described(await runtime.bots.pair(call.data["code"], user))


async def _unpair(runtime: Runtime, call: ServiceCall) -> None:
    _check_decided(runtime, call)
    await runtime.bots.unpair(call.data["bot_id"], call.data["sender"])


async def _list(runtime: Runtime, call: ServiceCall) -> Json:
    await _check_admin(runtime, call)
    return await runtime.bots.pairing.listing()


async def _check_admin(runtime: Runtime, call: ServiceCall) -> None:
    """Refuse an automation, as a pairing opens a person's memory and any member can trigger one."""
    _check_decided(runtime, call)
    if not (await identify(call.hass, call.context)).is_admin:
        raise CAUSES("pairing_needs_admin")


def _check_decided(runtime: Runtime, call: ServiceCall) -> None:
    if runtime.approvals.is_own_doing(call.context):
        raise CAUSES("pairing_own_doing")


async def _user(hass: HomeAssistant, named: str) -> User:
    """Find the user of a person entity, or one by id."""
    state = hass.states.get(named) if named.startswith("person.") else None
    user = await hass.auth.async_get_user(state.attributes.get("user_id", "") if state else named)
    if user is None or not user.is_active or user.system_generated:
        raise CAUSES("pairing_user")
    return user
