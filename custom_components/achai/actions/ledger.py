"""The actions that list receipts and settle unknown ones."""

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.helpers.service import async_register_admin_service

from ..agent.encoding import Json, iso
from ..agent.receipts import Receipt, ReceiptStatus
from ..channels.callers import identify
from ..const import DOMAIN
from ..ledger.ledger import OUTCOMES
from ..runtime import Runtime
from .fields import ID, up_to
from .handling import action

_LIST_SCHEMA = probatio.Schema(
    {
        probatio.Optional("status"): probatio.In([status.value for status in ReceiptStatus]),
        probatio.Optional("request_id"): ID,
        probatio.Optional("limit", default=50): up_to(1000),
    }
)
_RECONCILE_SCHEMA = probatio.Schema(
    {probatio.Required("receipt_id"): ID, probatio.Required("status"): probatio.In(OUTCOMES)}
)


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the actions."""
    async_register_admin_service(
        hass, DOMAIN, "list_receipts", action(_list), _LIST_SCHEMA, SupportsResponse.ONLY
    )
    async_register_admin_service(hass, DOMAIN, "reconcile", action(_reconcile), _RECONCILE_SCHEMA)


async def _list(runtime: Runtime, call: ServiceCall) -> Json:
    receipts = await runtime.ledger.receipts.newest(
        call.data["limit"], call.data.get("status"), call.data.get("request_id")
    )
    if not (await identify(call.hass, call.context)).is_admin:
        # The automation that an approval's event started may pass that approval on to an admin.
        asked = {r.approval_id for r in receipts if r.id == call.context.parent_id}
        receipts = [
            r if r.status is ReceiptStatus.WAITING and r.approval_id in asked else r.for_household()
            for r in receipts
        ]
    return {"receipts": [_listed(receipt) for receipt in receipts]}


def _listed(receipt: Receipt) -> Json:
    return receipt.as_dict() | {"time": iso(receipt.time), "caller": receipt.caller}


async def _reconcile(runtime: Runtime, call: ServiceCall) -> None:
    await runtime.ledger.reconcile(call.data["receipt_id"], call.data["status"], call.context)
