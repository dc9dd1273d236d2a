"""What all protocols need to write a request: valid history, call ids and tools."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, takewhile
from typing import Self

from ..agent.encoding import Json, encode
from ..agent.messages import AssistantMessage, Message, ToolMessage, UserMessage
from ..agent.model import Prompt, ToolSpec
from .schemas import wire_schema

FILLER = "…"
"""A placeholder for an empty message, where a server requires text."""

_NO_RESULT = {"error": "No result was recorded."}

_VALID_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")

_MAX_DECLARATIONS = 1024

_MAX_REFUSED = 4096


def well_formed(messages: Sequence[Message]) -> Iterator[Message]:
    """Yield no empty message, and after each call exactly one result.

    Servers reject any other history, so one stored flaw would fail every later turn of the chat.
    """
    for after, message in enumerate(messages, 1):
        if isinstance(message, UserMessage):
            yield message if message.content.strip() else replace(message, text=FILLER)
        elif isinstance(message, ToolMessage):
            continue  # It came with its call, or has none.
        elif message.calls:
            yield message
            yield from _results(message, islice(messages, after, None))
        elif message.text.strip():
            yield message
        elif after < len(messages) and isinstance(messages[after], UserMessage):
            # Many chat templates fail unless the user and the assistant take turns.
            yield replace(message, text=FILLER)


def result_text(message: ToolMessage) -> str:
    """Return a tool result as text that shows a failure, for protocols with no error flag."""
    unmarked = message.error and "error" not in message.data
    return encode({"error": message.data} if unmarked else message.data)


def _results(message: AssistantMessage, following: Iterator[Message]) -> Iterator[Message]:
    results = {
        result.call_id: result
        for result in takewhile(lambda other: isinstance(other, ToolMessage), following)
        if isinstance(result, ToolMessage)
    }
    for call in message.calls:
        yield results.get(call.id) or ToolMessage(call.id, call.tool, _NO_RESULT, error=True)


def system_with_structure(prompt: Prompt) -> str:
    """Return the instructions with the schema, for a server that does not show it to the model."""
    if prompt.structure is None:
        return prompt.system
    demand = f"Reply with only a JSON object that follows this schema: {encode(prompt.structure)}"
    return f"{prompt.system}\n\n{demand}".lstrip()


@lru_cache(maxsize=1024)
def wire_name(name: str) -> str:
    """Return a tool name that every vendor accepts. It depends on no other tool, so is stable."""
    if _VALID_NAME.fullmatch(name):
        return name
    readable = re.sub(r"[^A-Za-z0-9_-]+|^(?=[0-9-])", "_", name)
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()
    return f"{readable[:55]}_{digest[:8]}"


def short_id(call_id: str) -> str:
    """Return a stable id of nine letters and digits, the one shape that every vendor accepts."""
    if _SHORT_ID.fullmatch(call_id):
        return call_id
    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:9]


def original_names(prompt: Prompt) -> dict[str, str]:
    """Map each name that a model can read in `prompt` back to the tool's own."""
    called = [
        call.tool
        for message in prompt.messages
        if isinstance(message, AssistantMessage)
        for call in message.calls
    ]
    return {wire_name(name): name for name in (*called, *(tool.name for tool in prompt.tools))}


def function_tool(tool: ToolSpec) -> Json:
    """Return a tool in OpenAI's shape, which Ollama shares."""
    function = {
        "name": wire_name(tool.name),
        "description": tool.description,
        "parameters": wire_schema(tool.parameters),
    }
    return {"type": "function", "function": function}


class Declarations[T]:
    """Caches converted tools, as converting them would take longer than the rest of a request."""

    def __init__(self, declare: Callable[[ToolSpec], T]) -> None:
        self._declare = declare
        self._kept: dict[str, tuple[ToolSpec, T]] = {}

    def of(self, tools: Sequence[ToolSpec]) -> list[T]:
        """Return the declarations of `tools`. They are shared, so they must not be changed."""
        return [self._one(tool) for tool in tools]

    def _one(self, tool: ToolSpec) -> T:
        kept = self._kept.get(tool.name)
        if kept is None or kept[0] != tool:
            if len(self._kept) >= _MAX_DECLARATIONS:
                self._kept.clear()
            kept = self._kept[tool.name] = (tool, self._declare(tool))
        return kept[1]


@dataclass(frozen=True, slots=True)
class RefusedParts:
    """Hashes of the signatures and schemas that a server refused, to be left out from now on.

    They are tracked singly, so that one chat's bad signature does not affect other chats.
    """

    hashes: frozenset[int] = frozenset()

    def __contains__(self, part: object) -> bool:
        """Return whether `part` was refused."""
        return bool(self.hashes) and hash(encode(part)) in self.hashes

    def plus(self, parts: Iterable[object]) -> Self:
        """Return these and `parts`."""
        kept = self.hashes if len(self.hashes) < _MAX_REFUSED else frozenset()
        return type(self)(kept | {hash(encode(part)) for part in parts})
