"""Receipts, waiting approvals and schedules, for admins."""

import time

import probatio
from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er

from ..agent.encoding import Json, iso, plain
from ..agent.entities import entity_of
from ..agent.phrasebook import phrasebook_in
from ..agent.receipts import Receipt, ReceiptStatus
from ..agent.request import GROUP
from ..memory.transfer import timestamp
from ..schedule import describing
from ..schedule.entry import Entry
from ..store import activity
from ..store.activity import Filters, Listed
from .handling import ID, LIMIT, NUMBER, QUERY, Asked, Command, command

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
async def _list_receipts(asked: Asked) -> Json:
    fields, agent = asked.fields, None
    if "agent_id" in fields:
        if (entity := er.async_get(asked.hass).async_get(fields["agent_id"])) is None:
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
    found, following = await activity.list_receipts(
        asked.runtime.ledger.database, filters, fields["limit"], fields.get("cursor")
    )
    return {"items": [await _receipt(asked, listed) for listed in found], "next": following}


@command("approvals/list", _PAGE, admin=True)
async def _list_approvals(asked: Asked) -> Json:
    found, following = await activity.list_approvals(
        asked.runtime.ledger.database, asked.fields["limit"], asked.fields.get("cursor")
    )
    items = [
        {
            "approval_id": calls[0].receipt.approval_id,
            "expires": iso(calls[0].receipt.expires or 0),
            "receipts": [await _receipt(asked, call) for call in calls],
        }
        for calls in found
    ]
    return {"items": items, "next": following}


@command("schedules/list", {}, admin=True)
async def _list_schedules(asked: Asked) -> Json:
    entries = await asked.runtime.scheduler.visible(asked.caller, everyone=True)
    return {"items": [await _schedule(asked, entry) for entry in entries if not entry.ended]}


@command("schedules/cancel", {probatio.Required("schedule_id"): ID}, admin=True)
async def _cancel_schedule(asked: Asked) -> None:
    await asked.runtime.scheduler.change(asked.fields["schedule_id"], lambda _: None)


async def _receipt(asked: Asked, listed: Listed) -> Json:
    receipt = listed.receipt
    agent = asked.entry.subentries.get(receipt.agent)
    given = receipt.as_dict()
    for shown, effect in zip(given["effects"], receipt.effects, strict=True):
        shown |= {"name": effect.name, "data": effect.data}
    return given | {
        "summary": _summary(receipt, asked.language),
        "time": iso(receipt.time),
        "caller": await _caller(asked.hass, receipt.caller, receipt.sender),
        "agent_id": entity_of(asked.hass, receipt.agent),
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


async def _schedule(asked: Asked, entry: Entry) -> Json:
    when = entry.when
    return {
        "schedule_id": entry.id,
        "kind": entry.kind,
        "title": describing.title(entry, asked.language),
        "caller": await _caller(asked.hass, f"user:{entry.owner}") if entry.owner else None,
        "due": iso(when.due) if entry.paused is None else None,
        "paused_seconds": entry.paused,
        "repeats": describing.timing(when, time.time(), asked.language) if when.days else None,
    }


async def _caller(hass: HomeAssistant, key: str, sender: str | None = None) -> Json:
    """Name a person or a satellite. One that has been removed has no name."""
    kind, _, id_ = key.partition(":")
    name = None
    if kind in ("user", GROUP) and (user := await hass.auth.async_get_user(sender or id_)):
        name = user.name
    elif state := hass.states.get(id_):
        name = state.name
    elif device := dr.async_get(hass).async_get(id_):
        name = device.name_by_user or device.name
    return {"kind": kind, "name": name}


COMMANDS: list[Command] = [_list_receipts, _list_approvals, _list_schedules, _cancel_schedule]
