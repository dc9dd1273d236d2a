"""Commands that list, read and arrange chats, and the checks of who may do so."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import probatio
from homeassistant.exceptions import Unauthorized

from ...agent.encoding import Json, iso
from ...agent.entities import entity_of
from ...agent.messages import AssistantMessage, Call, ToolMessage, UserMessage
from ...agent.receipts import WITHDRAWN, Receipt, ReceiptStatus
from ...agent.turn import BY_MODEL, BY_REFLEX
from ...agent.wording import effect_lines, user_names, verdict_line
from ...features.base.feature import Shared
from ...features.base.protocols import ApprovalQueue, Delivery
from ...features.base.websocket import ID, LIMIT, NUMBER, QUERY, Command, CommandCall, command
from ...language import TranslatedError
from ...store.chat_list import ListedChat
from ...store.transcripts import StoredTurn

CHAT = {probatio.Required("chat_id"): NUMBER}

_SHOWN = "achai_shown"
_TITLE = {probatio.Required("title"): probatio.All(str, probatio.Length(max=200))}
_PAGE = {**LIMIT, probatio.Optional("cursor"): probatio.Any(None, NUMBER)}
_FILTERS = {
    probatio.Optional("query", default=""): QUERY,
    probatio.Optional("agent_id"): ID,
    probatio.Optional("everyone", default=False): bool,
}


@dataclass(frozen=True, slots=True)
class Shown:
    """What one connection has been sent. Home Assistant holds it as a subscription."""

    turn_ids: set[int] = field(default_factory=set)
    request_ids: set[str] = field(default_factory=set)
    """Of the turns that it ran itself."""

    def __call__(self) -> None:
        """Forget it all, as the connection has closed."""
        self.turn_ids.clear()
        self.request_ids.clear()


def shown_to(call: CommandCall) -> Shown:
    """Return what the client's connection has been sent."""
    shown = call.connection.subscriptions.setdefault(_SHOWN, Shown())
    assert isinstance(shown, Shown)
    return shown


def is_own(call: CommandCall, chat: ListedChat) -> bool:
    """Return whether it is the client's. A system user's key is shared with automations."""
    return call.caller.person is not None and chat.key.caller == call.caller.key


async def readable_chat(call: CommandCall) -> ListedChat:
    """Return the chat with the message's `chat_id`. To a member, another's does not exist."""
    chat = await call.shared.chats.listed.get(call.fields["chat_id"])
    if chat is None or not (call.is_admin or is_own(call, chat)):
        raise TranslatedError("panel", "chat_gone")
    return chat


async def own_chat(call: CommandCall) -> ListedChat:
    """Return the chat with the message's `chat_id`, if it is the client's own."""
    if not is_own(call, chat := await readable_chat(call)):
        raise TranslatedError("panel", "chat_of_another")
    return chat


def recount_approvals(shared: Shared) -> None:
    """Have the waiting approvals counted again, as a change to a chat may have dropped some."""
    for queue in shared.find(ApprovalQueue):
        queue.recount()


@command("chats/list", {**_FILTERS, **_PAGE}, admin=False)
async def _list(call: CommandCall) -> Json:
    fields, limit = call.fields, call.fields["limit"]
    if fields["everyone"] and not call.is_admin:
        raise Unauthorized
    agents = {entity_of(call.hass, agent): agent for agent in call.shared.agents}
    agent = agents.get(fields["agent_id"], "") if "agent_id" in fields else None
    caller = None if fields["everyone"] else f"user:{call.connection.user.id}"
    chats = await call.shared.chats.listed.newest(
        caller, agent, fields["query"], fields.get("cursor"), limit + 1
    )
    return {
        "items": [await _chat(call, chat) for chat in chats[:limit]],
        "next": chats[limit - 1].head if len(chats) > limit else None,
    }


@command("chats/get", {**CHAT, **_PAGE, probatio.Optional("following"): NUMBER}, admin=False)
async def _get(call: CommandCall) -> Json:
    chat, fields, chats = await readable_chat(call), call.fields, call.shared.chats
    turns = await chats.transcripts.newest(chat.id, fields.get("cursor"), fields["limit"])
    pending = None if fields.get("cursor") else await chats.transcripts.pending(chat.id)
    users, language = await user_names(call.hass), call.language
    earlier = [*(turn.receipts for turn in turns[1:]), ()]
    items = [_turn(t, before, users, language) for t, before in zip(turns, earlier, strict=False)]
    page: Json = {
        "chat": await _chat(call, chat),
        "items": items[::-1],
        "next": turns[-1].id if turns and turns[-1].number else None,
        "pending": pending and _turn(pending, (), users, language),
    }
    if "following" in fields:
        if not (following := await chats.versions.following(chat.id, fields["following"])):
            raise TranslatedError("panel", "turn_gone")
        page["following"] = [turn._asdict() for turn in following]
    for delivery in call.shared.find(Delivery) if is_own(call, chat) else ():
        await delivery.mark_chat_seen(chat.id)
    shown_to(call).turn_ids.update(turn.id for turn in turns)
    return page


@command("chats/rename", CHAT | _TITLE, admin=False)
async def _rename(call: CommandCall) -> None:
    await call.shared.chats.listed.rename((await own_chat(call)).id, call.fields["title"])


@command("chats/delete", CHAT, admin=False)
async def _delete(call: CommandCall) -> None:
    key = (await readable_chat(call)).key
    await call.shared.running.stop(lambda running: running == key)
    async with call.shared.running.locks[key]:  # Another turn may have come meanwhile.
        await call.shared.chats.delete(key.conversation_id, key.caller, key.agent, key.channel)
    recount_approvals(call.shared)


@command("chats/choose", {**CHAT, probatio.Required("turn_id"): NUMBER}, admin=False)
async def _choose(call: CommandCall) -> None:
    chat = await own_chat(call)
    async with call.shared.running.locks[chat.key]:
        if not await call.shared.chats.versions.choose(chat.id, call.fields["turn_id"]):
            raise TranslatedError("panel", "turn_gone")
    recount_approvals(call.shared)


async def _chat(call: CommandCall, chat: ListedChat) -> Json:
    kind, _, user_id = chat.key.caller.partition(":")
    owner = await call.hass.auth.async_get_user(user_id) if kind == "user" else None
    return {
        "chat_id": chat.id,
        "conversation_id": chat.key.conversation_id,
        "agent_id": entity_of(call.hass, chat.key.agent),
        "title": chat.title,
        "channel": chat.key.channel,
        "updated": iso(chat.updated),
        "own": is_own(call, chat),
        "owner_name": owner.name if owner else None,
    }


def _turn(
    turn: StoredTurn, earlier: Sequence[Receipt], users: Mapping[str, str | None], language: str
) -> Json:
    """`earlier` are the receipts of the turn before, whose calls a yes makes again."""
    first = turn.messages[0]
    said = first if isinstance(first, UserMessage) else UserMessage("")
    return {
        "turn_id": turn.id,
        "number": turn.number,
        "request_id": turn.request_id,
        "time": iso(turn.time),
        "text": said.text,
        "attachments": said.attachments,
        "steps": _steps(turn, earlier, language),
        "sources": [s for m in turn.messages if isinstance(m, AssistantMessage) for s in m.sources],
        "receipts": [_with_expiry(receipt).as_dict() for receipt in turn.receipts],
        "lines": {receipt.id: effect_lines(receipt, language) for receipt in turn.receipts},
        "withdrawn": [receipt.id for receipt in turn.receipts if receipt.error == WITHDRAWN],
        "verdict": turn.verdict and verdict_line(turn.verdict, users, language),
        "versions": turn.versions,
        "handled_by": BY_MODEL if said.notes else BY_REFLEX,  # A model is always told the time.
    }


def _steps(turn: StoredTurn, earlier: Sequence[Receipt], language: str) -> list[Json]:
    results = {m.call_id: m for m in turn.messages if isinstance(m, ToolMessage)}
    steps: list[Json] = []
    for message in turn.messages:
        if not isinstance(message, AssistantMessage):
            continue
        if message.thinking:
            seconds = message.thinking_seconds
            steps.append({"type": "thinking", "text": message.thinking, "seconds": seconds})
        if message.text:
            steps.append({"type": "text", "text": message.text})
        for call in message.calls:
            result = results.get(call.id) or ToolMessage(call.id, call.tool, {}, error=True)
            receipt = _receipt_of(call, turn, earlier)
            lines = effect_lines(receipt, language) if receipt and receipt.effects else []
            outcome = {"data": result.data, "error": result.error, "lines": lines}
            steps.append(call_as_dict(call) | outcome)
    return steps


def _receipt_of(call: Call, turn: StoredTurn, earlier: Sequence[Receipt]) -> Receipt | None:
    """Find a call's receipt by its arguments, or if planning tidied those, by its place."""
    receipts = [receipt for receipt in turn.receipts if receipt.tool == call.tool]
    approved = [r for r in earlier if r.tool == call.tool and r.approval_id]
    if same := [r for r in (*receipts, *approved) if r.arguments == call.arguments]:
        return same[0]
    calls = [
        other
        for message in turn.messages
        if isinstance(message, AssistantMessage)
        for other in message.calls
        if other.tool == call.tool
    ]
    return receipts[calls.index(call)] if len(calls) == len(receipts) else None


def _with_expiry(receipt: Receipt) -> Receipt:
    """Show a late question as expired, which the store learns only at the chat's next turn."""
    late = receipt.status is ReceiptStatus.WAITING and time.time() > (receipt.expires or 0)
    return replace(receipt, status=ReceiptStatus.EXPIRED) if late else receipt


COMMANDS: list[Command] = [_list, _get, _rename, _delete, _choose]


def call_as_dict(call: Call) -> Json:
    """Return a call as an event or a step."""
    return {"type": "call", "call_id": call.id, "tool": call.tool, "arguments": call.arguments}
