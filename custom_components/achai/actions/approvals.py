"""The actions of approvals."""

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.helpers.service import async_register_admin_service

from ..agent.encoding import Json
from ..agent.request import Verdict
from ..approvals.desk import CAUSES
from ..channels.callers import identify
from ..const import DOMAIN
from ..runtime import Runtime
from .fields import ID
from .handling import action

_SCHEMA = probatio.Schema({probatio.Required("approval_id"): ID, probatio.Optional("user_id"): ID})


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the actions."""
    for name, handler in (("approve", _approve), ("deny", _deny)):
        async_register_admin_service(
            hass, DOMAIN, name, action(handler), _SCHEMA, SupportsResponse.OPTIONAL
        )


async def _approve(runtime: Runtime, call: ServiceCall) -> Json:
    return await _settle(runtime, call, Verdict(call.data["approval_id"], "approved"))


async def _deny(runtime: Runtime, call: ServiceCall) -> Json:
    return await _settle(runtime, call, Verdict(call.data["approval_id"], "denied"))


async def _settle(runtime: Runtime, call: ServiceCall, verdict: Verdict) -> Json:
    # An automation has no user of its own, so it is held to the rights of whoever it acts for.
    if "user_id" in call.data:
        user = await call.hass.auth.async_get_user(call.data["user_id"])
        if not (user and user.is_active and user.is_admin):
            raise CAUSES("not_an_admin")
    by_admin = "user_id" in call.data or (await identify(call.hass, call.context)).is_admin
    return await runtime.approvals.settle(verdict, call.context, by_admin=by_admin)
