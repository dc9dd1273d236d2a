"""Receipts after their turn (listing, settling, deleting), and repairs about the database."""

from types import MappingProxyType

import probatio
from homeassistant.core import ServiceCall, SupportsResponse

from ...agent.encoding import Json, iso
from ...agent.receipts import Receipt, ReceiptStatus
from ..base.actions import ID, Action, up_to
from ..base.asking import identify
from .flow import DismissFlow, ReconcileFlow
from .maintenance import OUTCOMES, Maintenance
from .websocket import COMMANDS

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


async def _list(maintenance: Maintenance, call: ServiceCall) -> Json:
    receipts = await maintenance.receipts.newest(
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


async def _reconcile(maintenance: Maintenance, call: ServiceCall) -> None:
    await maintenance.reconcile(call.data["receipt_id"], call.data["status"], call.context)


_ACTIONS = (
    Action("list_receipts", _list, _LIST_SCHEMA, SupportsResponse.ONLY, admin=True),
    Action("reconcile", _reconcile, _RECONCILE_SCHEMA, admin=True),
)


class ReceiptsFeature(Maintenance):
    """The maintenance of receipts, with its actions, commands and repair flows."""

    actions = _ACTIONS
    commands = COMMANDS
    repair_flows = MappingProxyType({"receipt_id": ReconcileFlow, "incident": DismissFlow})
