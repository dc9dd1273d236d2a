"""Commands that list receipts and waiting approvals, for admins."""

import probatio
from homeassistant.helpers import entity_registry as er

from ...agent.encoding import Json, iso, plain
from ...agent.entities import entity_of
from ...agent.phrasebook import phrasebook_in
from ...agent.receipts import Receipt, ReceiptStatus
from ..base.actions import timestamp
from ..base.asking import describe_caller
from ..base.websocket import ID, LIMIT, NUMBER, QUERY, Command, CommandCall, command
from .store import Filters, Listed, list_approvals, list_receipts

_PAGE = {**LIMIT, probatio.Optional("cursor"): NUMBER}
_FILTERS = {
    probatio.Optional("status"): probatio.In([*map(str, ReceiptStatus)]),
    probatio.Optional("agent_id"): ID,
    probatio.Optional("handled_by"): probatio.In(["reflex", "model"]),
    probatio.Optional("query", default=""): QUERY,
    probatio.Optional("since"): timestamp,
    probatio.Optional("until"): timestamp,
}


@command("receipts/list", _PAGE | _FILTERS, admin=True)
async def _list_receipts(call: CommandCall) -> Json:
    fields, agent = call.fields, None
    if "agent_id" in fields:
        if (entity := er.async_get(call.hass).async_get(fields["agent_id"])) is None:
            return {"items": [], "next": None}
        agent = entity.unique_id
    filters = Filters(
        status=fields.get("status"),
        agent=agent,
        by_reflex=fields["handled_by"] == "reflex" if "handled_by" in fields else None,
        since=fields.get("since"),
        until=fields.get("until"),
        query=plain(fields["query"]),
    )
    found, following = await list_receipts(
        call.shared.database, filters, fields["limit"], fields.get("cursor")
    )
    return {"items": [await _receipt(call, listed) for listed in found], "next": following}


@command("approvals/list", _PAGE, admin=True)
async def _list_approvals(call: CommandCall) -> Json:
    found, following = await list_approvals(
        call.shared.database, call.fields["limit"], call.fields.get("cursor")
    )
    items = [
        {
            "approval_id": calls[0].receipt.approval_id,
            "expires": iso(calls[0].receipt.expires or 0),
            "receipts": [await _receipt(call, listed) for listed in calls],
        }
        for calls in found
    ]
    return {"items": items, "next": following}


async def _receipt(call: CommandCall, listed: Listed) -> Json:
    receipt = listed.receipt
    agent = call.entry.subentries.get(receipt.agent)
    given = receipt.as_dict()
    for shown, effect in zip(given["effects"], receipt.effects, strict=True):
        shown |= {"name": effect.name, "data": effect.data}
    return given | {
        "summary": _summary(receipt, call.language),
        "time": iso(receipt.time),
        "caller": await describe_caller(call.hass, receipt.caller, receipt.sender),
        "agent_id": entity_of(call.hass, receipt.agent),
        "agent_name": agent.title if agent else None,
        "handled_by": "reflex" if receipt.handled_by == "reflex" else "model",
        "chat_id": receipt.chat_id if listed.has_chat else None,
    }


def _summary(receipt: Receipt, language: str) -> str:
    """Say what was done, or for a call that did not succeed, what it was to do."""
    phrases = phrasebook_in(language)
    report = phrases.report(receipt.effects) if receipt.status is ReceiptStatus.SUCCEEDED else ""
    text = report.rstrip(".。") or phrases.intention(receipt.effects)
    if report and (details := [e.value for e in receipt.effects if e.verb == "run_with"]):
        text += f" ({'; '.join(details)})"  # Aloud they are left out.
    return text[:1].upper() + text[1:] or receipt.tool


COMMANDS: list[Command] = [_list_receipts, _list_approvals]
