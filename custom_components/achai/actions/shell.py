"""The actions that trust a skill's script, and take that back."""

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.service import async_register_admin_service

from ..agent.encoding import Json
from ..const import DOMAIN
from ..runtime import Runtime
from .handling import action

_NAME = probatio.All(cv.string, probatio.Length(min=1, max=500))
_SCHEMA = probatio.Schema({probatio.Required("skill"): _NAME, probatio.Required("script"): _NAME})
_TRUST_SCHEMA = _SCHEMA.extend({probatio.Optional("sha256"): _NAME})


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the actions."""
    async_register_admin_service(
        hass, DOMAIN, "trust_script", action(_trust), _TRUST_SCHEMA, SupportsResponse.OPTIONAL
    )
    async_register_admin_service(hass, DOMAIN, "distrust_script", action(_distrust), _SCHEMA)


async def _trust(runtime: Runtime, call: ServiceCall) -> Json:
    data = call.data
    script = await runtime.shell.trust(data["skill"], data["script"], data.get("sha256"))
    return {"sha256": script.sha256, "files": [*script.files]}


async def _distrust(runtime: Runtime, call: ServiceCall) -> None:
    await runtime.shell.distrust(call.data["skill"], call.data["script"])
