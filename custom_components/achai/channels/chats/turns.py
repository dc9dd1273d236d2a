"""Commands that run a turn, and stream its events to the client."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import probatio
from homeassistant.components.websocket_api.connection import ActiveConnection

from ...agent.agent import Agent
from ...agent.answer import Called, Event, Returned
from ...agent.codes import hide_in_message, hide_in_text
from ...agent.encoding import Json, plain
from ...agent.entities import entity_of
from ...agent.messages import AssistantMessage, Call
from ...agent.model import Text, Thinking
from ...agent.request import Redo, Request, Sentence, StoredCall
from ...agent.storage import StoreError
from ...agent.toolbox import UNDO
from ...attachments.contents import MOST_BYTES, check_count
from ...features.base.asking import TIMEOUT, ask_once
from ...features.base.websocket import (
    ID,
    NUMBER,
    Command,
    CommandCall,
    command,
    subscription,
    take_upload,
)
from ...language import TranslatedError
from .websocket import CHAT, call_as_dict, own_chat, recount_approvals, shown_to

CHANNEL = "panel"
MOST_IN_FLIGHT = 8

_ASK = {
    probatio.Optional("text"): str,
    probatio.Optional("agent_id"): ID,
    probatio.Optional("conversation_id"): ID,
    probatio.Optional("request_id"): ID,
    probatio.Optional("timeout"): TIMEOUT,
    probatio.Optional("attachments"): [ID],
    probatio.Optional("chat_id"): NUMBER,
    probatio.Optional("redo"): NUMBER,
    probatio.Optional("keep"): bool,
    probatio.Optional("seen"): [NUMBER],
    probatio.Optional("approval_id"): ID,
    probatio.Optional("approve"): bool,
}
_ASKED_FOR_A_CODE = "What is the door code?"
"""Taken as the previous question, so that a bare number counts as a code and no client saves it."""
_UNDO = {**CHAT, probatio.Required("request_id"): ID}
_NEEDS = {"redo": "chat_id", "seen": "redo", "approval_id": "approve", "approve": "approval_id"}
_NOT_WITH_APPROVAL = ("text", "redo", "attachments")
_PART_OF_THE_REQUEST = ("attachments", "redo", "keep", "seen", "approval_id")

_in_flight: Counter[ActiveConnection] = Counter()
_FIRST_PAUSE = 0.03
_PAUSE_GROWS_BY = 0.001


@command("agents", {}, admin=False)
async def _agents(call: CommandCall) -> Json:
    agents = []
    for agent in call.shared.agents.values():
        entity_id = entity_of(call.hass, agent.id)
        if entity_id and (state := call.hass.states.get(entity_id)):
            has_model = agent.model is not None
            agents.append({"agent_id": entity_id, "name": state.name, "has_model": has_model})
    return {"agents": agents, "is_admin": call.is_admin}


@subscription("ask", _ASK, admin=False)
async def _ask(call: CommandCall) -> None:
    fields, requests = call.fields, call.shared.asking.requests
    _check_fields(fields)
    with _counted(call.connection):
        agent, request = await _request(call, fields)
        if "approval_id" in fields:
            word = request.phrases.say("button_yes" if fields["approve"] else "button_no")
            request = replace(request, text=word, kind=Sentence(approval_id=fields["approval_id"]))
        given = {name: fields[name] for name in _PART_OF_THE_REQUEST if name in fields}
        given["text"], once = request.text, "request_id" in fields
        # Skip the lookups for a repeat, as its files, approval or overwritten turn are gone.
        if not (once and await requests.has((agent.id, request.caller.key, request.id))):
            request = await _completed(call, agent, request)
        start: Json = {"conversation_id": request.conversation_id, "request_id": request.id}
        start["chat_id"] = fields.get("chat_id") or (
            None if once else await _opened(call, agent, request)
        )
        has_code = hide_in_text(request.text, _ASKED_FOR_A_CODE) != request.text
        call.send({"type": "start", "has_code": has_code} | start)
        stream = Stream(call.send)
        try:
            if once:
                response = await ask_once(agent, requests, request, given, stream.listen)
            else:
                response = (await agent.ask(request, stream.listen)).as_dict()
        finally:
            stream.flush()
            if isinstance(request.kind, Redo):
                recount_approvals(call.shared)
        key = request.chat_key(agent.id)._replace(conversation_id=response["conversation_id"])
        chat_id = await call.shared.chats.listed.id_of(key)
        if "redo" in fields and not fields.get("keep", True):
            old = await call.shared.chats.versions.said(fields["chat_id"], fields["redo"])
            response = response | {"overwritten": old is None}
    shown_to(call).request_ids.add(request.id)
    call.send({"type": "done", "chat_id": chat_id} | response)


@command("chats/undo", _UNDO, admin=False)
async def _undo(call: CommandCall) -> Json:
    with _counted(call.connection):
        agent, request = await _request(call, {"chat_id": call.fields["chat_id"]})
        undo = Call(UNDO, {"request_id": plain(call.fields["request_id"])})
        request = replace(request, text=request.phrases.say("button_undo"), kind=StoredCall(undo))
        shown_to(call).request_ids.add(request.id)
        return (await agent.ask(request)).as_dict()


def _check_fields(fields: Json) -> None:
    for field, needed in _NEEDS.items():
        if field in fields and needed not in fields:
            raise TranslatedError("panel", "field_needs", field=field, other=needed)
    if "approval_id" in fields:
        if other := next((name for name in _NOT_WITH_APPROVAL if name in fields), None):
            raise TranslatedError("panel", "field_excludes", field="approval_id", other=other)
    elif "redo" not in fields and "text" not in fields:
        raise TranslatedError("panel", "field_needs", field="achai/ask", other="text")
    elif "redo" in fields and not fields.get("text", "-").strip() and not fields.get("attachments"):
        raise TranslatedError("panel", "blank_edit")


@contextmanager
def _counted(connection: ActiveConnection) -> Iterator[None]:
    if _in_flight[connection] >= MOST_IN_FLIGHT:
        raise TranslatedError("panel", "too_many_turns", most=MOST_IN_FLIGHT)
    _in_flight[connection] += 1
    try:
        yield
    finally:
        _in_flight[connection] -= 1
        if not _in_flight[connection]:
            del _in_flight[connection]


async def _request(call: CommandCall, fields: Json) -> tuple[Agent, Request]:
    channel, fields = CHANNEL, {"text": ""} | plain(fields)
    if "chat_id" in fields:
        key = (await own_chat(call)).key
        if (entity_id := entity_of(call.hass, key.agent)) is None:
            raise TranslatedError("panel", "agent_gone")
        channel = key.channel
        fields |= {"agent_id": entity_id, "conversation_id": key.conversation_id}
    agent, request = await call.shared.asking.request(channel, call.context, fields)
    return agent, replace(request, language=call.language)


async def _opened(call: CommandCall, agent: Agent, request: Request) -> int | None:
    """Make a new chat before its first reply, so that the client can show its address."""
    try:
        return (await call.shared.chats.open(request.chat_key(agent.id))).id
    except StoreError:  # The turn goes on without a chat.
        return None


async def _completed(call: CommandCall, agent: Agent, request: Request) -> Request:
    """Look up what the message refers to."""
    fields, shared = call.fields, call.shared
    if "approval_id" in fields:
        chat_id = await shared.chats.listed.id_of(request.chat_key(agent.id))
        chat = await shared.chats.find(chat_id) if chat_id else None
        if not (chat and chat.asks(fields["approval_id"])):
            raise TranslatedError("panel", "question_gone")
    if "redo" in fields:
        if (said := await shared.chats.versions.said(fields["chat_id"], fields["redo"])) is None:
            raise TranslatedError("panel", "turn_gone")
        if said.attachments and "attachments" not in fields:
            raise TranslatedError("panel", "attach_again", names=", ".join(said.attachments))
        text = request.text if "text" in fields else said.text
        redo = Redo(fields["redo"], fields.get("keep", True), text.strip() != said.text.strip())
        redo = redo if redo.keep else redo._replace(seen=await _seen(call))
        request = replace(request, text=text, kind=redo)
    check_count(file_ids := fields.get("attachments", []))
    attachments = [
        await shared.asking.attachments.uploaded(*await take_upload(call.hass, file_id, MOST_BYTES))
        for file_id in file_ids
    ]
    return replace(request, attachments=tuple(attachments))


async def _seen(call: CommandCall) -> frozenset[int]:
    """Return the turns that the client says its user has seen, or else those that it was sent."""
    if "seen" in call.fields:
        return frozenset(call.fields["seen"])
    shown, chat_id = shown_to(call), call.fields["chat_id"]
    own = await call.shared.chats.versions.opened_by(chat_id, shown.request_ids)
    return frozenset(shown.turn_ids | own)


COMMANDS: list[Command] = [_agents, _ask, _undo]


class Stream:
    """Batches chunks of text, as HA drops a client that is a thousand messages behind.

    The pause grows with each message, so that even a very long reply takes few.
    """

    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._kind, self._pieces = "text", list[str]()
        self._pause = _FIRST_PAUSE
        self._timer: asyncio.TimerHandle | None = None

    def listen(self, event: Event) -> None:
        """Send an event, or buffer a chunk of text."""
        if isinstance(event, Text | Thinking):
            self._add("text" if isinstance(event, Text) else "thinking", event.text)
            return
        self.flush()
        if isinstance(event, Called):
            hidden = hide_in_message(AssistantMessage(calls=event.calls))
            assert isinstance(hidden, AssistantMessage)
            for call in hidden.calls:
                self._send(call_as_dict(call))
        elif isinstance(event, Returned):
            message = event.message
            result = {"type": "result", "call_id": message.call_id, "tool": message.tool}
            self._send(result | {"data": message.data, "error": message.error})
        else:
            self._send({"type": "break"})

    def flush(self) -> None:
        """Send the buffered text, and cancel the timer."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._pieces:
            self._send({"type": self._kind, "text": "".join(self._pieces)})
            self._pieces.clear()
            self._pause += _PAUSE_GROWS_BY

    def _add(self, kind: str, text: str) -> None:
        if kind != self._kind:
            self.flush()
            self._kind = kind
        self._pieces.append(text)
        if self._timer is None:
            self._tick()

    def _tick(self) -> None:
        busy = bool(self._pieces)
        self.flush()
        if busy:
            self._timer = asyncio.get_running_loop().call_later(self._pause, self._tick)
