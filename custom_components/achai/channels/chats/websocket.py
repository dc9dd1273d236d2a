"""Which chats a client may read and speak in, and what it has been shown of them."""

import time
from dataclasses import dataclass, field, replace

import probatio
from homeassistant.exceptions import Unauthorized

from ...agent.encoding import Json, iso
from ...agent.entities import entity_of
from ...agent.messages import AssistantMessage, Call, ToolMessage, UserMessage
from ...agent.receipts import Receipt, ReceiptStatus
from ...agent.turn import BY_MODEL, BY_REFLEX
from ...features.base.feature import Shared
from ...features.base.protocols import ApprovalQueue
from ...features.base.websocket import ID, LIMIT, NUMBER, QUERY, Command, CommandCall, command
from ...language import TranslatedError
from ...store.transcripts import ListedChat, StoredTurn

CHAT = {probatio.Required("chat_id"): NUMBER}

_SHOWN = "achai_shown"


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


def shown_to(asked: CommandCall) -> Shown:
    """Return what the client's connection has been sent."""
    shown = asked.connection.subscriptions.setdefault(_SHOWN, Shown())
    assert isinstance(shown, Shown)
    return shown


def is_own(asked: CommandCall, chat: ListedChat) -> bool:
    """Return whether it is the client's. A system user's key is shared with automations."""
    return asked.caller.person is not None and chat.key.caller == asked.caller.key


async def readable_chat(asked: CommandCall) -> ListedChat:
    """Return the chat with the message's `chat_id`. To a member, another's does not exist."""
    chat = await asked.shared.chats.listed.get(asked.fields["chat_id"])
    if chat is None or not (asked.is_admin or is_own(asked, chat)):
        raise TranslatedError("panel", "chat_gone")
    return chat


async def own_chat(asked: CommandCall) -> ListedChat:
    """Return the chat with the message's `chat_id`, if it is the client's own."""
    if not is_own(asked, chat := await readable_chat(asked)):
        raise TranslatedError("panel", "chat_of_another")
    return chat


def recount_approvals(shared: Shared) -> None:
    """Have the waiting approvals counted again, as a change to a chat may have dropped some."""
    for queue in shared.find(ApprovalQueue):
        queue.recount()


_TITLE = {probatio.Required("title"): probatio.All(str, probatio.Length(max=200))}
_PAGE = {**LIMIT, probatio.Optional("cursor"): probatio.Any(None, NUMBER)}
_FILTERS = {
    probatio.Optional("query", default=""): QUERY,
    probatio.Optional("agent_id"): ID,
    probatio.Optional("everyone", default=False): bool,
}


@command("chats/list", {**_FILTERS, **_PAGE}, admin=False)
async def _list(asked: CommandCall) -> Json:
    fields, limit = asked.fields, asked.fields["limit"]
    if fields["everyone"] and not asked.is_admin:
        raise Unauthorized
    agents = {entity_of(asked.hass, agent): agent for agent in asked.shared.agents}
    agent = agents.get(fields["agent_id"], "") if "agent_id" in fields else None
    caller = None if fields["everyone"] else f"user:{asked.connection.user.id}"
    chats = await asked.shared.chats.listed.newest(
        caller, agent, fields["query"], fields.get("cursor"), limit + 1
    )
    return {
        "items": [await _chat(asked, chat) for chat in chats[:limit]],
        "next": chats[limit - 1].head if len(chats) > limit else None,
    }


@command("chats/get", {**CHAT, **_PAGE, probatio.Optional("following"): NUMBER}, admin=False)
async def _get(asked: CommandCall) -> Json:
    chat, fields, chats = await readable_chat(asked), asked.fields, asked.shared.chats
    turns = await chats.transcripts.newest(chat.id, fields.get("cursor"), fields["limit"])
    pending = None if fields.get("cursor") else await chats.transcripts.pending(chat.id)
    page: Json = {
        "chat": await _chat(asked, chat),
        "items": [_turn(turn) for turn in reversed(turns)],
        "next": turns[-1].id if turns and turns[-1].number else None,
        "pending": pending and _turn(pending),
    }
    if "following" in fields:
        if not (following := await chats.versions.following(chat.id, fields["following"])):
            raise TranslatedError("panel", "turn_gone")
        page["following"] = [turn._asdict() for turn in following]
    shown_to(asked).turn_ids.update(turn.id for turn in turns)
    return page


@command("chats/rename", CHAT | _TITLE, admin=False)
async def _rename(asked: CommandCall) -> None:
    await asked.shared.chats.listed.rename((await own_chat(asked)).id, asked.fields["title"])


@command("chats/delete", CHAT, admin=False)
async def _delete(asked: CommandCall) -> None:
    key = (await readable_chat(asked)).key
    await asked.shared.running.stop(lambda running: running == key)
    async with asked.shared.running.locks[key]:  # Another turn may have come meanwhile.
        await asked.shared.chats.delete(key.conversation_id, key.caller, key.agent, key.channel)
    recount_approvals(asked.shared)


@command("chats/choose", {**CHAT, probatio.Required("turn_id"): NUMBER}, admin=False)
async def _choose(asked: CommandCall) -> None:
    chat = await own_chat(asked)
    async with asked.shared.running.locks[chat.key]:
        if not await asked.shared.chats.versions.choose(chat.id, asked.fields["turn_id"]):
            raise TranslatedError("panel", "turn_gone")
    recount_approvals(asked.shared)


async def _chat(asked: CommandCall, chat: ListedChat) -> Json:
    kind, _, user_id = chat.key.caller.partition(":")
    owner = await asked.hass.auth.async_get_user(user_id) if kind == "user" else None
    return {
        "chat_id": chat.id,
        "conversation_id": chat.key.conversation_id,
        "agent_id": entity_of(asked.hass, chat.key.agent),
        "title": chat.title,
        "channel": chat.key.channel,
        "updated": iso(chat.updated),
        "own": is_own(asked, chat),
        "owner_name": owner.name if owner else None,
    }


def _turn(turn: StoredTurn) -> Json:
    first = turn.messages[0]
    said = first if isinstance(first, UserMessage) else UserMessage("")
    return {
        "turn_id": turn.id,
        "number": turn.number,
        "request_id": turn.request_id,
        "time": iso(turn.time),
        "text": said.text,
        "attachments": said.attachments,
        "steps": _steps(turn),
        "receipts": [_as_it_stands(receipt).as_dict() for receipt in turn.receipts],
        "versions": turn.versions,
        "handled_by": BY_MODEL if said.notes else BY_REFLEX,  # A model is always told the time.
    }


def _steps(turn: StoredTurn) -> list[Json]:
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
            steps.append(call_as_dict(call) | {"data": result.data, "error": result.error})
    return steps


def _as_it_stands(receipt: Receipt) -> Receipt:
    """Show a late question as expired, which the store learns only at the chat's next turn."""
    late = receipt.status is ReceiptStatus.WAITING and time.time() > (receipt.expires or 0)
    return replace(receipt, status=ReceiptStatus.EXPIRED) if late else receipt


COMMANDS: list[Command] = [_list, _get, _rename, _delete, _choose]


def call_as_dict(call: Call) -> Json:
    """Return a call as an event or a step."""
    return {"type": "call", "call_id": call.id, "tool": call.tool, "arguments": call.arguments}
