"""Home Assistant's cache of blueprints, and the automations that are made from them."""

from homeassistant.core import HomeAssistant


async def reset_blueprint_cache(hass: HomeAssistant) -> None:
    """Make HA read the automation blueprints from disk again."""
    # There is no cache until automations are set up, and Achai does not depend on them.
    if cache := hass.data.get("blueprint", {}).get("automation"):
        await cache.async_reset_cache()


def devices_in_automations(hass: HomeAssistant, blueprint: str) -> list[str]:
    """Return the devices that a blueprint's automations use, of those that are switched on."""
    return [
        device_id
        for automation in getattr(hass.data.get("automation"), "entities", ())
        if automation.referenced_blueprint == blueprint and automation.is_on
        for device_id in automation.referenced_devices
    ]
