"""The actions that trust a skill's script, and take that back."""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.helpers import config_validation as cv

from ...agent.encoding import Json
from ..base.actions import Action
from .shell import Shell

_NAME = probatio.All(cv.string, probatio.Length(min=1, max=500))
_SCHEMA = probatio.Schema({probatio.Required("skill"): _NAME, probatio.Required("script"): _NAME})
_TRUST_SCHEMA = _SCHEMA.extend({probatio.Optional("sha256"): _NAME})


async def _trust(shell: Shell, call: ServiceCall) -> Json:
    data = call.data
    script = await shell.trust(data["skill"], data["script"], data.get("sha256"))
    return {"sha256": script.sha256, "files": [*script.files]}


async def _distrust(shell: Shell, call: ServiceCall) -> None:
    await shell.distrust(call.data["skill"], call.data["script"])


ACTIONS = (
    Action("trust_script", _trust, _TRUST_SCHEMA, SupportsResponse.OPTIONAL, admin=True),
    Action("distrust_script", _distrust, _SCHEMA, admin=True),
)
