"""Which of its tools a model is shown, and what it is told of the rest."""

import logging
from collections.abc import Iterable, Mapping, Sequence

from ..language.text import shortened_to_bytes
from .messages import AssistantMessage, UserMessage
from .model import ToolSpec
from .tokens import spec_text
from .tool import Tool
from .toolbox import is_foreign, kind_of, rank
from .turn import Turn

_LOGGER = logging.getLogger(__name__)

_BYTES_FOR_NEW_TOOLS = 800
_BYTES_FOR_TOOL_NAMES = 500
_BYTES_FOR_SERVER_NAMES = 80
_LARGEST_UNASKED_TOOL = 1500
_MOST_EXTRA_TOOLS = 10
_TOKENS_AROUND_A_TOOL = 15


def specs_for(turn: Turn, tools: Mapping[str, Tool]) -> list[ToolSpec]:
    """Return the core tools, then those that this chat has needed, oldest first."""
    names: list[str] = []
    for messages in (*turn.history, turn.messages):
        for message in messages:
            if isinstance(message, UserMessage):
                names += message.tools
            elif isinstance(message, AssistantMessage):
                names += (call.tool for call in message.calls)
    names += (name for result in turn.results for name in result.reveals)
    rare = [n for n in names if n in tools and not tools[n].core]
    latest = list(dict.fromkeys(reversed(rare)))[:_MOST_EXTRA_TOOLS]
    extra = [tools[name] for name in dict.fromkeys(rare) if name in latest]
    return _specs_of([*(tool for tool in tools.values() if tool.core), *extra])


def called_for(rare: Sequence[Tool], text: str) -> tuple[str, ...]:
    """Choose the rare tools that the sentence points to. They are never cached, so few."""
    names: list[str] = []
    spent = 0
    # Ranked apart, so that no server's names can push our own tools out.
    own = rank([t for t in rare if not is_foreign(t)], text, by_description=False)
    foreign = rank(list(filter(is_foreign, rare)), text, by_description=False)
    small = [s for s in _specs_of(foreign[:4]) if len(spec_text(s)) <= _LARGEST_UNASKED_TOOL]
    for spec in [*_specs_of(own[:4]), *small][:4]:
        spent += len(spec_text(spec).encode(errors="replace"))
        if names and spent > _BYTES_FOR_NEW_TOOLS:
            break
        names.append(spec.name)
    return tuple(names)


def name_tools(rare: Sequence[Tool]) -> str:
    """Tell what kinds of tool there are to search for."""
    text = _joined((kind_of(t) for t in rare if not is_foreign(t)), _BYTES_FOR_TOOL_NAMES)
    servers = (kind_of(tool).partition("__")[2] for tool in rare if is_foreign(tool))
    if named := _joined(servers, _BYTES_FOR_SERVER_NAMES):
        text = ", ".join(filter(None, [text, f"mcp ({named})"]))
    return f"tools__search finds more tools, for: {text}." if text else ""


async def tokens_of_new_tools(turn: Turn) -> int:
    """Return what the tools that this sentence calls for add to a request's uncached part."""
    said = turn.messages[0]
    assert isinstance(said, UserMessage)
    tools = [tool for name in said.tools if (tool := await turn.toolbox.find(name))]
    return sum(_estimate_tokens(spec_text(s)) + _TOKENS_AROUND_A_TOOL for s in _specs_of(tools))


def _estimate_tokens(text: str) -> int:
    """Count on the high side, for a budget that must be the same under any model."""
    return len(text.encode(errors="replace")) // 3 + 4


def _specs_of(tools: Sequence[Tool]) -> list[ToolSpec]:
    specs = []
    for tool in tools:
        try:
            specs.append(tool.spec)
        except Exception:  # One bad schema must not fail every request.
            _LOGGER.exception("The schema of %s cannot be shown to a model", tool.name)
    return specs


def _joined(names: Iterable[str], most_bytes: int) -> str:
    return shortened_to_bytes(", ".join(dict.fromkeys(names)), most_bytes)
