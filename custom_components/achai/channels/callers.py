"""Who is behind a call from HA."""

from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import HomeAssistantError

from ..agent.request import Caller, GroupContext
from ..const import DOMAIN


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
