"""The WebSocket commands of the Rules page."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import probatio
from homeassistant.core import Event, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.util import dt as dt_util

from ...agent.agent import Agent
from ...agent.answer import Answer, Status
from ...agent.encoding import Json, iso
from ...agent.messages import Call
from ...agent.pacing import paced
from ...agent.request import Request, StoredCall
from ...agent.wording import user_names
from ...const import EVENT_ACTION, EVENT_APPROVAL_REQUESTED
from ...language import TranslatedError, translate
from ..base.protocols import ApprovalQueue
from ..base.websocket import (
    ID,
    Command,
    CommandCall,
    command,
    run_in_chat,
    send_changes,
    subscription,
)
from .automations import TOPIC, automation_config, automation_id, retire_converted
from .planning import KEEP
from .rehearsal.read_back import rehearse, say_rehearsal
from .rule import HouseRule, Kept, Rule
from .service import RULES_CHANGED, Rules
from .wording import describe

if TYPE_CHECKING:
    from . import RulesFeature
    from .offers import Offer

_ONE = {probatio.Required("rule_id"): ID}
_OFFER = {probatio.Required("offer_id"): ID}
_MARK_MINUTES = 5
"""The timeline has one mark at most in so long."""


@subscription("rules/subscribe", {}, admin=False)
async def _subscribe(asked: CommandCall) -> None:
    @callback
    def is_of_rules(data: Mapping[str, Any]) -> bool:
        return str(data.get("tool", "rules__")).startswith("rules__")

    @callback
    def wake(_: Event) -> None:  # What waits for an admin is no rule yet, so nothing else says so.
        async_dispatcher_send(asked.hass, RULES_CHANGED)

    with ExitStack() as listening:
        for event in (EVENT_ACTION, EVENT_APPROVAL_REQUESTED):
            listening.callback(asked.hass.bus.async_listen(event, wake, is_of_rules))
        await send_changes(asked, RULES_CHANGED, _items)


async def _items(asked: CommandCall) -> list[Json]:
    """Return those that wait for an admin, and then the kept ones, the newest first."""
    caller, users = asked.caller, await user_names(asked.hass)

    def whose(owner: str | None) -> Json:
        own = owner == asked.connection.user.id
        return {"household": not owner, "own": own, "owner_name": users.get(owner or "")}

    waiting = [
        {"approval_id": approval.id, "text": effect.value, "runs": []}
        | whose(receipt.caller.removeprefix("user:") if is_personal else None)
        for queue in asked.shared.find(ApprovalQueue)
        for approval, receipts in await queue.waiting()
        for receipt in receipts
        for is_personal in [receipt.caller.startswith("user:")]
        if not is_personal or caller.is_admin or receipt.caller == caller.key
        for effect in receipt.effects
        if effect.action == KEEP
    ]
    home = asked.shared.index.view(caller)
    return waiting + [
        {
            "rule_id": kept.id,
            "text": describe(home, kept.rule, asked.language),
            **whose(kept.owner),
            "house_rule": isinstance(kept.rule, HouseRule),
            "may_change": _may_change(asked, kept),
            "paused": kept.paused,
            "problem": kept.problem or None,
            "runs": [{"time": iso(run.time), "status": run.status} for run in kept.runs],
        }
        async for kept in paced(reversed(_rules(asked).visible(caller, everyone=True)))
    ]


def _may_change(asked: CommandCall, kept: Kept) -> bool:
    # This only hides buttons. The gate decides.
    if isinstance(kept.rule, HouseRule):
        return asked.is_admin
    return bool(kept.owner) or not asked.caller.read_only


@command("rules/pause", {**_ONE, probatio.Optional("paused", default=True): bool}, admin=False)
async def _pause(asked: CommandCall) -> Json:
    paused = asked.fields["paused"]
    return await _change(asked, "pause" if paused else "resume", "rules__pause", paused=paused)


@command("rules/delete", _ONE, admin=False)
async def _delete(asked: CommandCall) -> Json:
    return await _change(asked, "delete", "rules__delete")


async def _change(asked: CommandCall, label: str, tool: str, **arguments: object) -> Json:
    kept = _find(asked)
    text = describe(asked.shared.index.view(asked.caller), kept.rule, asked.language)
    kind = StoredCall(Call(tool, {"ids": [kept.id], **arguments}))
    return await _in_chat(
        asked, label, text, kept.origin.agent, lambda agent, r: agent.ask(replace(r, kind=kind))
    )


async def _in_chat(
    asked: CommandCall,
    label: str,
    rule: str,
    agent: str,
    ask: Callable[[Agent, Request], Awaitable[Answer]],
) -> Json:
    text = translate(TOPIC, f"chat_{label}", asked.language, rule=rule)
    chat = ("rules", translate(TOPIC, "chat", asked.language))
    return await run_in_chat(asked, chat, text, agent, ask)


@command("rules/rehearse", _ONE, admin=False)
async def _rehearse(asked: CommandCall) -> Json:
    """Return when it would have run, by the home's own days."""
    if not isinstance(rule := _find(asked).rule, Rule):
        raise TranslatedError(TOPIC, "never_runs")
    found = await rehearse(asked.shared.index.view(asked.caller), rule)
    first, last = _local(found.start).date(), _local(found.end).date()
    times = defaultdict(list)
    for moment in map(_local, found.times):
        times[moment.date()].append(moment)
    days = []
    for day in (first + timedelta(days=n) for n in range((last - first).days + 1)):
        marks = {(at.hour * 60 + at.minute) // _MARK_MINUTES: at for at in times[day]}.values()
        shown = [{"time": at.isoformat(), "minute": at.hour * 60 + at.minute} for at in marks]
        days.append({"date": day.isoformat(), "count": len(times[day]), "marks": shown})
    text = say_rehearsal(asked.shared.index.view(asked.caller), rule, found, asked.language)
    return {"text": text, "days": [] if found.problem else days}


def _local(timestamp: float) -> datetime:
    return dt_util.as_local(dt_util.utc_from_timestamp(timestamp))


@command("rules/offers", {}, admin=False)
async def _list_offers(asked: CommandCall) -> Json:
    return {
        "items": [
            {"offer_id": offer.id, "kind": offer.kind, "text": offer.text, "about": offer.about}
            for offer in await _offers(asked)
        ]
    }


@command("rules/offers/keep", _OFFER, admin=False)
async def _keep_offer(asked: CommandCall) -> Json:
    rules = _rules(asked)

    async def keep(rule: Rule, _: Agent, request: Request) -> Answer:
        return await rules.keep_now(request, rule)

    offer, response = await _find_offer(asked), {}
    for rule in offer.rules:
        response = await _in_chat(asked, "keep", offer.text, "", partial(keep, rule))
        if response["status"] == Status.FAILED:
            break
    return response


@command("rules/offers/dismiss", _OFFER, admin=False)
async def _dismiss_offer(asked: CommandCall) -> None:
    offers = await _rules(asked).offers()
    await offers.dismiss(asked.caller, (await _find_offer(asked)).id)


async def _offers(asked: CommandCall) -> list[Offer]:
    rules = _rules(asked)
    return await (await rules.offers()).find(asked.caller, rules.all, asked.language)


async def _find_offer(asked: CommandCall) -> Offer:
    for offer in await _offers(asked):
        if offer.id == asked.fields["offer_id"]:
            return offer
    raise TranslatedError(TOPIC, "no_offer")


@command("rules/automation", _ONE, admin=True)
async def _automation(asked: CommandCall) -> Json:
    kept, home = _find(asked), asked.shared.index.view(asked.caller)
    try:
        config = automation_config(home, kept, asked.language)
    except TranslatedError as err:
        return {"reason": err.text(asked.language)}
    return {"automation_id": automation_id(kept.id), "config": config}


@command("rules/converted", _ONE, admin=True)
async def _converted(asked: CommandCall) -> Json:
    """HA loads a saved automation in the background. Loading it here as well gives the outcome."""
    rule_id = asked.fields["rule_id"]
    with suppress(HomeAssistantError):  # Then it is not loaded, which the result says.
        await asked.hass.services.async_call(
            "automation", "reload", {"id": automation_id(rule_id)}, True, asked.context
        )
    return {"entity_id": (await retire_converted(_rules(asked))).get(rule_id)}


def _rules(asked: CommandCall) -> RulesFeature:
    return cast("RulesFeature", asked.shared.get(Rules))


def _find(asked: CommandCall) -> Kept:
    for kept in _rules(asked).visible(asked.caller, everyone=True):
        if kept.id == asked.fields["rule_id"]:
            return kept
    raise TranslatedError(TOPIC, "no_rule")


COMMANDS: list[Command] = [
    _subscribe,
    _pause,
    _delete,
    _rehearse,
    _list_offers,
    _keep_offer,
    _dismiss_offer,
    _automation,
    _converted,
]
