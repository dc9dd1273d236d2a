"""The commands that tell why a turn went as it did, and how full a chat's context is."""

import probatio

from ...agent.encoding import Json
from ...agent.history import History
from ...agent.trace import checksum_of
from ...features.base.websocket import NUMBER, Command, CommandCall, command
from ...language import TranslatedError
from ...store.chats import TraceStore
from .websocket import CHAT

_TURN = CHAT | {probatio.Required("turn_id"): NUMBER}
_REQUEST = _TURN | {probatio.Required("number"): probatio.All(NUMBER, probatio.Range(min=1))}
_HEADINGS = {"memory": "memories", "home": "entities"}
_LONGEST_OTHER = 500
_MOST_OTHERS = 20


@command("why/turn", _TURN, admin=True)
async def _turn(call: CommandCall) -> Json:
    found = await TraceStore(call.shared.database).of_turn(
        call.fields["chat_id"], call.fields["turn_id"]
    )
    if found is None:
        raise TranslatedError("panel", "nothing_to_explain")
    trace, said = found
    if not trace:
        return {"handled_by": None}
    counts = ("input_tokens", "output_tokens", "cached_tokens")
    return {
        "handled_by": trace["handled_by"],
        "reflex": trace["reflex"],
        "trouble": trace["trouble"],
        "seconds": trace["took"] / 1e6,
        "usage": dict(zip(counts, trace["usage"], strict=True)),
        "shown": _shown(trace, said),
        "timeline": [
            {"type": type_, "start": start / 1e6, "seconds": took / 1e6} | facts
            for type_, start, took, facts in [("waiting", 0, trace["waited"], {}), *trace["spans"]]
        ],
    }


@command("why/request", _REQUEST, admin=True)
async def _request(call: CommandCall) -> Json:
    fields = call.fields
    body = await TraceStore(call.shared.database).body(
        fields["chat_id"], fields["turn_id"], fields["number"]
    )
    return {"body": body}


@command("why/context", CHAT, admin=True)
async def _context(call: CommandCall) -> Json:
    shared, chat_id = call.shared, call.fields["chat_id"]
    context, chat = (
        await TraceStore(call.shared.database).context(chat_id),
        await shared.chats.find(chat_id),
    )
    if context is None or chat is None:
        raise TranslatedError("panel", "nothing_to_explain")
    tokens = window = None
    agent = shared.agents.get(context.agent)
    if agent and agent.model and context.fixed_tokens is not None:
        history = History(chat.checkpoint, chat.turns).tokens(agent.compressor.counter(agent.model))
        tokens = context.fixed_tokens + round(history)
        window = agent.context_tokens or agent.model.context_tokens
    return {
        "conversation_id": context.conversation_id,
        "tokens": tokens,
        "fixed_tokens": context.fixed_tokens,
        "window": window,
        "checkpoints": context.checkpoints,
    }


def _shown(trace: Json, said: Json) -> Json:
    """Sort the message's notes by their source. A forgotten line is gone from them."""
    sources = {
        checksum: source
        for source, checksums in trace.get("lines", {}).items()
        for checksum in checksums
    }
    lines: dict[str, list[str]] = {"memories": [], "entities": [], "other": []}
    for line in filter(None, said["notes"].split("\n")):
        source = sources.get(checksum_of(line), "")
        if source in _HEADINGS and not line.endswith(":"):
            lines[_HEADINGS[source]].append(line.removeprefix("- "))
        elif source not in (*_HEADINGS, "skills"):
            lines["other"].append(line[:_LONGEST_OTHER])
    tools = trace.get("tools", [])
    return lines | {
        "other": lines["other"][-_MOST_OTHERS:],  # Attached documents come first, and are long.
        "skills": trace.get("skills", []),
        "tools": tools,
        "added_tools": [name for name in said["tools"] if name in tools],
    }


COMMANDS: list[Command] = [_turn, _request, _context]
