"""The actions that pair bots' senders with users."""

import probatio
from homeassistant.auth.models import User
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse

from ...agent.encoding import Json
from ...features.base.actions import ID, NO_FIELDS, Action
from ...features.base.asking import identify
from ...language import TranslatedError
from .bots import Bots

_PAIR = probatio.Schema({probatio.Required("code"): ID, probatio.Required("person"): ID})
_UNPAIR = probatio.Schema({probatio.Required("bot_id"): ID, probatio.Required("sender"): ID})


async def _pair(bots: Bots, call: ServiceCall) -> Json:
    await _check_admin(bots, call)
    user = await _user(call.hass, call.data["person"])
    return await bots.pairings.describe(await bots.pair(call.data["code"], user))


async def _unpair(bots: Bots, call: ServiceCall) -> None:
    _refuse_own_context(bots, call)
    await bots.unpair(call.data["bot_id"], call.data["sender"])


async def _list(bots: Bots, call: ServiceCall) -> Json:
    await _check_admin(bots, call)
    return await bots.pairings.overview()


async def _check_admin(bots: Bots, call: ServiceCall) -> None:
    """Refuse an automation, as a pairing opens a person's memory and any member can trigger one."""
    _refuse_own_context(bots, call)
    if not (await identify(call.hass, call.context)).is_admin:
        raise TranslatedError("bots", "pairing_needs_admin")


def _refuse_own_context(bots: Bots, call: ServiceCall) -> None:
    if call.context in bots.shared.own_contexts:
        raise TranslatedError("bots", "pairing_own_doing")


async def _user(hass: HomeAssistant, named: str) -> User:
    """Find the user of a person entity, or one by id."""
    state = hass.states.get(named) if named.startswith("person.") else None
    user = await hass.auth.async_get_user(state.attributes.get("user_id", "") if state else named)
    if user is None or not user.is_active or user.system_generated:
        raise TranslatedError("bots", "pairing_user")
    return user


ACTIONS = (
    Action("pair", _pair, _PAIR, SupportsResponse.OPTIONAL, admin=True),
    Action("unpair", _unpair, _UNPAIR, admin=True),
    Action("list_pairings", _list, NO_FIELDS, SupportsResponse.ONLY, admin=True),
)
