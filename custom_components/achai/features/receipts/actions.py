"""The actions that list receipts and settle unknown ones."""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse

from ...agent.encoding import Json, iso
from ...agent.receipts import Receipt, ReceiptStatus
from ..base.actions import ID, Action, up_to
from ..base.asking import identify
from .maintenance import OUTCOMES, Ledger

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


async def _list(ledger: Ledger, call: ServiceCall) -> Json:
    receipts = await ledger.receipts.newest(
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


async def _reconcile(ledger: Ledger, call: ServiceCall) -> None:
    await ledger.reconcile(call.data["receipt_id"], call.data["status"], call.context)


ACTIONS = (
    Action("list_receipts", _list, _LIST_SCHEMA, SupportsResponse.ONLY, admin=True),
    Action("reconcile", _reconcile, _RECONCILE_SCHEMA, admin=True),
)
