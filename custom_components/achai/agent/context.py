"""What the model is sent: a fixed part that servers can cache, the chat, and this turn's notes."""

import json
import logging
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Protocol

from .encoding import encode
from .messages import AssistantMessage, Message, ToolMessage, UserMessage
from .model import Completion, Fault, Model, ModelError, Prompt, Text, Thinking, ToolSpec
from .records import MAX_TURNS
from .tool import Tool
from .toolbox import is_foreign, kind_of, rank
from .turn import Turn

_LOGGER = logging.getLogger(__name__)

_REPLY_TOKENS = 1024
_BYTES_FOR_NEW_TOOLS = 800
_BYTES_FOR_TOOL_NAMES = 500
_BYTES_FOR_SERVER_NAMES = 80
_LARGEST_UNASKED_TOOL = 1500
_MOST_EXTRA_TOOLS = 10
_SMALLEST_RESULT = 200
_TOKENS_AROUND_A_TOOL = 15


class ContextSource(Protocol):
    """Something that the model should know."""

    def fixed(self, turn: Turn) -> str:
        """Return text for the system prompt. It should rarely change, or caches miss."""

    async def notes(self, turn: Turn) -> str:
        """Return text to ride on this turn's message."""


def estimate_tokens(text: str) -> int:
    """Count on the high side. A Chinese character is three bytes, and about one token."""
    return len(text.encode(errors="replace")) // 3 + 4


async def tokens_of_new_tools(turn: Turn) -> int:
    """Return what the tools that this sentence calls for add to a request's uncached part."""
    said = turn.messages[0]
    assert isinstance(said, UserMessage)
    tools = [tool for name in said.tools if (tool := await turn.toolbox.find(name))]
    return sum(estimate_tokens(_as_text(s)) + _TOKENS_AROUND_A_TOOL for s in _specs_of(tools))


def _tokens(messages: Sequence[Message]) -> int:
    total = 0
    for message in messages:
        match message:
            case UserMessage():
                total += estimate_tokens(message.content)
            case AssistantMessage():
                calls = "".join(call.tool + encode(call.arguments) for call in message.calls)
                total += estimate_tokens(message.text + message.thinking + calls)
            case ToolMessage():
                total += estimate_tokens(encode(message.data))
    return total


def _as_text(spec: ToolSpec) -> str:
    """Encode a tool only to measure it. `encode` is too slow for every tool of every request."""
    shown = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return json.dumps(shown, ensure_ascii=False, separators=(",", ":"), skipkeys=True, default=str)


class Window:
    """The model's view of one turn."""

    def __init__(
        self, turn: Turn, model: Model, tokens: int, system: str, tools: dict[str, Tool]
    ) -> None:
        self._turn, self._model, self._system, self._tools = turn, model, system, tools
        self._tokens = tokens - min(model.max_tokens or _REPLY_TOKENS, tokens // 4)

    @classmethod
    async def open(
        cls, turn: Turn, model: Model, tokens: int, sources: Sequence[ContextSource]
    ) -> Window:
        """Gather the fixed part, and put the notes on the user's message."""
        tools = {tool.name: tool for tool in await turn.toolbox.listed()}
        rare = [tool for tool in tools.values() if not tool.core]
        fixed = [*(s.fixed(turn) for s in sources), *turn.toolbox.instructions, _name_tools(rare)]
        said = turn.messages[0]
        assert isinstance(said, UserMessage)
        # The tools come first, as they leave less room for notes.
        turn.messages[0] = said = replace(said, tools=_called_for(rare, said.text))
        notes = [*[await source.notes(turn) for source in sources], turn.request.instructions]
        turn.messages[0] = replace(said, notes="\n".join(filter(None, notes)))
        return cls(turn, model, tokens, "\n\n".join(filter(None, fixed)), tools)

    async def think(self) -> AsyncGenerator[Thinking | Text | Completion]:
        """Ask the model. If the server's window is smaller than we thought, try without history."""
        while True:
            try:
                async with aclosing(self._model.stream(self._prompt())) as pieces:
                    async for piece in pieces:
                        yield piece
            except ModelError as err:
                if err.fault is not Fault.OVERFLOW or not self._turn.history:
                    raise
                self._turn.history.clear()
            else:
                return

    def _prompt(self) -> Prompt:
        turn, specs = self._turn, self._specs()
        room = self._tokens - estimate_tokens(self._system + "".join(map(_as_text, specs)))
        self._cut_history(room - _tokens(turn.messages))
        messages = [message for earlier in turn.history for message in earlier]
        return Prompt(self._system, messages + _squeezed(turn.messages, room), specs)

    def _specs(self) -> list[ToolSpec]:
        """Return the core tools, then those that this chat has needed, oldest first."""
        names: list[str] = []
        for messages in (*self._turn.history, self._turn.messages):
            for message in messages:
                if isinstance(message, UserMessage):
                    names += message.tools
                elif isinstance(message, AssistantMessage):
                    names += (call.tool for call in message.calls)
        names += (name for result in self._turn.results for name in result.reveals)
        rare = [n for n in names if n in self._tools and not self._tools[n].core]
        latest = list(dict.fromkeys(reversed(rare)))[:_MOST_EXTRA_TOOLS]
        extra = [self._tools[name] for name in dict.fromkeys(rare) if name in latest]
        return _specs_of([*(tool for tool in self._tools.values() if tool.core), *extra])

    def _cut_history(self, room: int) -> None:
        """Drop whole turns. A deep cut leaves the next few turns a prefix that stays cached."""
        history = self._turn.history
        sizes = [_tokens(earlier) for earlier in history]
        if sum(sizes) <= room and len(sizes) < MAX_TURNS:
            return
        while sizes and (sum(sizes) > room * 0.6 or len(sizes) > MAX_TURNS // 2):
            del sizes[0], history[0]


def _squeezed(messages: list[Message], room: int) -> list[Message]:
    """Shorten this turn's results, oldest first, if the turn alone is too much."""
    messages = list(messages)
    for index, message in enumerate(messages):
        if (excess := _tokens(messages) - room) <= 0:
            return messages
        if isinstance(message, ToolMessage):
            text = encode(message.data).encode()
            if (keep := max(_SMALLEST_RESULT, len(text) - 4 * excess - 200)) < len(text):
                cut = {"start_of_result": text[:keep].decode(errors="ignore"), "note": "Cut."}
                messages[index] = replace(message, data=cut)
    if _tokens(messages) > room * 1.3 + 500:  # Our estimate is high, so let the server judge less.
        raise ModelError(Fault.OVERFLOW, "the prompt and this turn exceed the context window")
    return messages


def _specs_of(tools: Sequence[Tool]) -> list[ToolSpec]:
    specs = []
    for tool in tools:
        try:
            specs.append(tool.spec)
        except Exception:  # One bad schema must not fail every request.
            _LOGGER.exception("The schema of %s cannot be shown to a model", tool.name)
    return specs


def _called_for(rare: Sequence[Tool], text: str) -> tuple[str, ...]:
    """Choose the rare tools that the sentence points to. They are never cached, so few."""
    names: list[str] = []
    spent = 0
    # Ranked apart, so that no server's names can push our own tools out.
    own = rank([t for t in rare if not is_foreign(t)], text, by_description=False)
    foreign = rank(list(filter(is_foreign, rare)), text, by_description=False)
    small = [s for s in _specs_of(foreign[:4]) if len(_as_text(s)) <= _LARGEST_UNASKED_TOOL]
    for spec in [*_specs_of(own[:4]), *small][:4]:
        spent += len(_as_text(spec).encode(errors="replace"))
        if names and spent > _BYTES_FOR_NEW_TOOLS:
            break
        names.append(spec.name)
    return tuple(names)


def _name_tools(rare: Sequence[Tool]) -> str:
    """Tell what kinds of tool there are to search for."""
    text = _joined((kind_of(t) for t in rare if not is_foreign(t)), _BYTES_FOR_TOOL_NAMES)
    servers = (kind_of(tool).partition("__")[2] for tool in rare if is_foreign(tool))
    if named := _joined(servers, _BYTES_FOR_SERVER_NAMES):
        text = ", ".join(filter(None, [text, f"mcp ({named})"]))
    return f"tools__search finds more tools, for: {text}." if text else ""


def _joined(names: Iterable[str], most_bytes: int) -> str:
    text = ", ".join(dict.fromkeys(names)).encode()
    return text[:most_bytes].decode(errors="ignore") + "…" * (len(text) > most_bytes)
