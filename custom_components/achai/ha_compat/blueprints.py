"""Home Assistant's cache of blueprints."""

from homeassistant.core import HomeAssistant


async def reset_blueprint_cache(hass: HomeAssistant) -> None:
    """Make HA read the automation blueprints from disk again."""
    # There is no cache until automations are set up, and Achai does not depend on them.
    if cache := hass.data.get("blueprint", {}).get("automation"):
        await cache.async_reset_cache()
