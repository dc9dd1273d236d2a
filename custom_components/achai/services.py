"""The `achai.` actions: those of the features, and the two about the whole integration."""

from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.helpers.service import async_register_admin_service

from .agent.encoding import Json
from .const import DOMAIN
from .features.base.actions import NO_FIELDS, loaded_entry
from .runtime import FEATURES, Runtime


@callback
def async_register_services(hass: HomeAssistant) -> None:
    """Register the actions."""
    for feature in FEATURES:
        for action in feature.actions:
            action.register(hass, feature)
    async_register_admin_service(hass, DOMAIN, "status", _status, NO_FIELDS, SupportsResponse.ONLY)
    async_register_admin_service(
        hass, DOMAIN, "reload", _reload, NO_FIELDS, SupportsResponse.OPTIONAL
    )


async def _status(call: ServiceCall) -> Json:
    runtime: Runtime = loaded_entry(call.hass).runtime_data
    return runtime.status()


async def _reload(call: ServiceCall) -> Json:
    runtime: Runtime = loaded_entry(call.hass).runtime_data
    return {"problems": await runtime.reload()}
