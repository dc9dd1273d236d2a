"""The actions that send a message and read its receipt."""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import config_validation as cv

from ...agent.answer import Status
from ...agent.encoding import Json
from ...language import TranslatedError
from ..base.actions import ID, TEXT, Action, call_tool, error
from .service import DeliveryService
from .tools import TELL, checked_recipient

_TELL = probatio.Schema(
    {
        probatio.Required("text"): TEXT,
        probatio.Optional("person"): ID,
        probatio.Optional("area"): ID,
        probatio.Optional("urgent"): cv.boolean,
    }
)
_RECEIPT = probatio.Schema({probatio.Required("id"): ID})


async def _tell(service: DeliveryService, call: ServiceCall) -> Json:
    fields = dict(call.data)
    await checked_recipient(
        service, fields["text"], fields.get("person", ""), fields.get("area", "")
    )
    response = await call_tool(service.shared, call, TELL, fields)
    if response["status"] == Status.NEEDS_APPROVAL:
        return response
    if response["error"]:
        raise error(HomeAssistantError, "turn_failed", speech=response["speech"])
    receipt: Json = response["result"]
    return receipt


async def _get_message(service: DeliveryService, call: ServiceCall) -> Json:
    if (receipt := await service.receipt(call.data["id"])) is None:
        raise TranslatedError("delivery", "no_message")
    return receipt.as_dict()


ACTIONS = (
    Action("tell", _tell, _TELL, SupportsResponse.OPTIONAL),
    Action("get_message", _get_message, _RECEIPT, SupportsResponse.ONLY, admin=True),
)
