"""Commands that list receipts and waiting approvals, for admins."""

from collections.abc import Callable

import probatio
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.translation import async_get_translations

from ...agent.encoding import Json, iso, plain
from ...agent.entities import entity_of
from ...agent.receipts import WITHDRAWN, Receipt, ReceiptStatus
from ...agent.wording import summary, user_names, verdict_line
from ...const import DOMAIN
from ...language import code_of, dialect_of
from ..base.actions import timestamp
from ..base.asking import describe_caller
from ..base.protocols import RuleNames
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
        call.shared.database, filters, fields["limit"], fields.get("cursor"), await _row_words(call)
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
        "rule": _rule_of(call, receipt),
        "summary": summary(receipt, call.language),
        "verdict": receipt.verdict
        and verdict_line(receipt.verdict, await user_names(call.hass), call.language),
        "withdrawn": receipt.error == WITHDRAWN,
        "time": iso(receipt.time),
        "caller": await describe_caller(call.hass, receipt.caller, receipt.sender),
        "agent_id": entity_of(call.hass, receipt.agent),
        "agent_name": agent.title if agent else None,
        "handled_by": "reflex" if receipt.handled_by == "reflex" else "model",
        "chat_id": receipt.chat_id if listed.has_chat else None,
    }


def _rule_of(call: CommandCall, receipt: Receipt) -> Json | None:
    """Return the rule that made the call, if one did. One that is gone has no text."""
    kind, _, rest = receipt.request_id.partition(":")
    if kind != "rule" or not (id_ := rest.partition(":")[0]):
        return None
    texts = (r.rule_words(id_, call.caller, call.language) for r in call.shared.find(RuleNames))
    return {"rule_id": id_, "text": next(texts, None)}


async def _row_words(call: CommandCall) -> Callable[[Receipt], str]:
    """Return a function that gives the words of a receipt's row in Activity, for searching.

    It runs in the database's thread, so it only looks things up.
    """
    hass, language = call.hass, call.language
    users = await user_names(hass)
    devices = dr.async_get(hass)
    panel_language = dialect_of(language) if code_of(language) == "zh" else code_of(language)
    panel_language = "zh-Hans" if panel_language == "zh" else panel_language
    labels = await async_get_translations(hass, panel_language, "config_panel", [DOMAIN])

    def label(key: str) -> str:
        return labels.get(f"component.{DOMAIN}.config_panel.activity.{key}", "")

    def caller(receipt: Receipt) -> str:
        kind, _, id_ = receipt.caller.partition(":")
        state, device = hass.states.get(id_), devices.async_get(id_)
        name = state.name if state else device and (device.name_by_user or device.name)
        return users.get(receipt.sender or id_) or name or label(f"nameless_{kind}")

    def words(receipt: Receipt) -> str:
        found = [summary(receipt, language), caller(receipt)]
        found.append(label("reflex" if receipt.handled_by == "reflex" else "model"))
        if receipt.status is not ReceiptStatus.SUCCEEDED:
            found.append(label("withdrawn" if receipt.error == WITHDRAWN else receipt.status))
        if receipt.verdict:
            found.append(verdict_line(receipt.verdict, users, language))
        return " ".join(found)

    return words


COMMANDS: list[Command] = [_list_receipts, _list_approvals]
