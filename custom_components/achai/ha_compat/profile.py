"""The home's country, and the time and number formats of its owner's profile."""

import sys
from typing import Any

from homeassistant.const import EVENT_CORE_CONFIG_UPDATE
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback

from ..language.formats import HOME

_HOURS = {"12": 12, "24": 24}
_DECIMALS = {"comma_decimal": ".", "quote_decimal": ".", "decimal_comma": ",", "space_comma": ","}


async def follow_settings(hass: HomeAssistant) -> CALLBACK_TYPE:
    """Keep `HOME` up to date, until the returned function is called."""
    store: Any = None
    # A home with no frontend has no profiles, and need not import it.
    storage = sys.modules.get("homeassistant.components.frontend.storage")
    if storage and (owner := await hass.auth.async_get_owner()):
        store = await storage.async_user_store(hass, owner.id)

    @callback
    def read(*_: object) -> None:
        profile = store.data.get("language") if store else None
        profile = profile if isinstance(profile, dict) else {}
        HOME.country = hass.config.country or ""
        HOME.hours = _HOURS.get(str(profile.get("time_format")), 0)
        HOME.decimal = _DECIMALS.get(str(profile.get("number_format")), "")

    read()
    listeners = [hass.bus.async_listen(EVENT_CORE_CONFIG_UPDATE, read)]
    if store:
        listeners.append(store.async_subscribe("language", read))

    @callback
    def stop() -> None:
        for remove in listeners:
            remove()
        HOME.country, HOME.hours, HOME.decimal = "", 0, ""

    return stop
