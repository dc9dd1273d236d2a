"""Calls that wait for an admin."""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse

from ...agent.encoding import Json
from ...agent.request import Verdict
from ...language import TranslatedError
from ..base.actions import ID, Action
from ..base.asking import identify
from .queue import Approvals

_SCHEMA = probatio.Schema({probatio.Required("approval_id"): ID, probatio.Optional("user_id"): ID})


async def _approve(approvals: Approvals, call: ServiceCall) -> Json:
    return await _settle(approvals, call, Verdict(call.data["approval_id"], "approved"))


async def _deny(approvals: Approvals, call: ServiceCall) -> Json:
    return await _settle(approvals, call, Verdict(call.data["approval_id"], "denied"))


async def _settle(approvals: Approvals, call: ServiceCall, verdict: Verdict) -> Json:
    # An automation has no user of its own, so it is held to the rights of whoever it acts for.
    if "user_id" in call.data:
        user = await call.hass.auth.async_get_user(call.data["user_id"])
        if not (user and user.is_active and user.is_admin):
            raise TranslatedError("approvals", "not_an_admin")
    by_admin = "user_id" in call.data or (await identify(call.hass, call.context)).is_admin
    return await approvals.settle(
        verdict, call.context, by_admin=by_admin, on_behalf_of=call.data.get("user_id")
    )


class ApprovalsFeature(Approvals):
    """The queue and its actions. What must wait is decided by the gate, with or without it."""

    actions = (
        Action("approve", _approve, _SCHEMA, SupportsResponse.OPTIONAL, admin=True),
        Action("deny", _deny, _SCHEMA, SupportsResponse.OPTIONAL, admin=True),
    )
