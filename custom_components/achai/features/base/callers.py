"""Who is behind a call from HA."""

from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import device_registry as dr

from ...agent.encoding import Json
from ...agent.request import GROUP, Caller, GroupContext
from ...const import DOMAIN


async def describe_caller(hass: HomeAssistant, key: str, sender: str | None = None) -> Json:
    """Name a person or a satellite. One that has been removed has no name."""
    kind, _, id_ = key.partition(":")
    name = None
    if kind in ("user", GROUP) and (user := await hass.auth.async_get_user(sender or id_)):
        name = user.name
    elif state := hass.states.get(id_):
        name = state.name
    elif device := dr.async_get(hass).async_get(id_):
        name = device.name_by_user or device.name
    return {"kind": kind, "name": name}


async def identify(
    hass: HomeAssistant,
    context: Context,
    device_id: str | None = None,
    satellite_id: str | None = None,
) -> Caller:
    """Return the caller. One who claims a user that is gone is refused, not made anonymous."""
    user = None
    if context.user_id and (user := await hass.auth.async_get_user(context.user_id)) is None:
        raise HomeAssistantError(translation_domain=DOMAIN, translation_key="unknown_user")
    if isinstance(context, GroupContext):
        return Caller(user, in_group=True, has_memory=context.has_memory)
    return Caller(user, device_id, satellite_id)
