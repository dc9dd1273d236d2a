"""The actions of approvals."""

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.service import async_register_admin_service

from ..agent.encoding import Json
from ..agent.request import Verdict
from ..const import DOMAIN
from ..runtime import Runtime
from .handling import action

_SCHEMA = probatio.Schema(
    {probatio.Required("approval_id"): probatio.All(cv.string, probatio.Length(min=1, max=200))}
)


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the actions."""
    for name, handler in (("approve", _approve), ("deny", _deny)):
        async_register_admin_service(
            hass, DOMAIN, name, action(handler), _SCHEMA, SupportsResponse.OPTIONAL
        )


async def _approve(runtime: Runtime, call: ServiceCall) -> Json:
    verdict = Verdict(call.data["approval_id"], "approved")
    return await runtime.approvals.settle(verdict, call.context)


async def _deny(runtime: Runtime, call: ServiceCall) -> Json:
    verdict = Verdict(call.data["approval_id"], "denied")
    return await runtime.approvals.settle(verdict, call.context)
