"""Which tools a model is shown, and the tool with which it finds the others.

Core tools are always shown. The others, called rare here, are shown once a sentence has one of
their keywords or a search finds them.
"""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, zip_longest
from typing import Annotated

from ..language import FALLBACK, table
from ..language.loading import Loaded
from ..language.text import has_han, shortened_to_bytes, terms, words
from ..language.tool_words import spelled_out
from .effects import Level
from .encoding import Json
from .messages import AssistantMessage, UserMessage
from .model import ToolSpec
from .phrasebook import word_list
from .tokens import spec_text
from .tool import Result, Tool, ToolContext, ToolError, object_schema, tool
from .turn import Turn

_LOGGER = logging.getLogger(__name__)

_MOST_FOUND = 4
_MOST_NAMED = 60
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_COMMON = Loaded("agent", lambda files: frozenset(words(" ".join(word_list(files, "common")))))
_COMMON_IN_ENGLISH = frozenset(words(" ".join(table(FALLBACK, "agent")["lists"]["common"])))
_BYTES_FOR_NEW_TOOLS = 800
_BYTES_FOR_TOOL_NAMES = 500
_BYTES_FOR_SERVER_NAMES = 80
_LARGEST_UNASKED_TOOL = 1500
_MOST_EXTRA_TOOLS = 10
_ENDS_OF_TEXT = 1000
_TOKENS_AROUND_A_TOOL = 15

EVERYDAY_TOOLS = (
    "time__set_reminder",
    "time__set_alarm",
    "time__schedule_command",
    "memory__save",
    "history__get_summary",
    "home__undo",
)
"""Always shown in a language with no keywords, as Home Assistant has no words for them either."""
_SHOWN = object_schema({"query": {"type": "string"}}, ["query"])


@tool("tools__search", level=Level.READ, core=True, shown=_SHOWN)
async def search(context: ToolContext, query: Annotated[str, {"maxLength": 500}]) -> Result:
    """Find more tools by keywords."""
    rare = [other for other in await context.tools() if not other.core]
    exact = [other for other in rare if other.name == query.strip()]
    if not (found := exact or rank(rare, query, by_description=True)):
        names = _some_of_each_kind(rare)
        raise ToolError("No tool has those words. Search for one of these names.", tools=names)
    best = found[:_MOST_FOUND]
    data: Json = {"tools": {other.name: other.description[:200] for other in best}}
    if left := len(found) - len(best):
        data["note"] = f"{left} weaker matches are left out."
    return Result(data, reveals=tuple(other.name for other in best))


def _some_of_each_kind(tools: Sequence[Tool]) -> list[str]:
    """Take from each kind in turn, so that one large server does not fill the list."""
    kinds: dict[str, list[str]] = {}
    for other in tools:
        kinds.setdefault(kind_of(other), []).append(other.name)
    return sorted([*filter(None, chain(*zip_longest(*kinds.values())))][:_MOST_NAMED])


def kind_of(tool: Tool) -> str:
    """Return the tool's namespace, which for an MCP tool takes in its server."""
    parts = tool.name.split("__")
    return "__".join(parts[:2] if is_foreign(tool) else parts[:-1]) or tool.name


def is_foreign(tool: Tool) -> bool:
    """Return whether the tool is an MCP server's. They come by the hundred, and in any size."""
    return tool.name.startswith("mcp__")


def rank(tools: Sequence[Tool], query: str, *, by_description: bool) -> list[Tool]:
    """Return the tools that share a term with `query`, those with the rarest terms first."""
    wanted = terms(_CAMEL.sub(" ", query)) - _COMMON()
    if by_description:  # A model's query, which is often in English whatever the user speaks.
        wanted -= _COMMON_IN_ENGLISH
    shared = [
        wanted
        & _terms_of(
            tool.name,
            spelled_out(tool.keywords, with_english=by_description),
            tool.description if by_description else "",
        )
        for tool in tools
    ]
    counts = Counter(term for found in shared for term in found)
    scores = [sum(math.log1p(len(tools) / counts[term]) for term in found) for found in shared]
    order = sorted(range(len(tools)), key=lambda index: -scores[index])
    return [tools[index] for index in order if scores[index]]


@lru_cache(maxsize=8192)
def _terms_of(name: str, keywords: str, description: str) -> frozenset[str]:
    label = _CAMEL.sub(" ", name if description else name.partition("__")[2])
    found = terms(f"{keywords} {label if description or not keywords else ''} {description}")
    # One Chinese character is too common a thing to share, unless it was given as a keyword.
    return frozenset(t for t in found if len(t) > 1 or (has_han(t) and t in keywords.split()))


def specs_for(turn: Turn, tools: Mapping[str, Tool]) -> list[ToolSpec]:
    """Return the core tools, then those that this chat has needed, oldest first."""
    names: list[str] = []
    for messages in (*turn.history, turn.messages):
        for message in messages:
            if isinstance(message, UserMessage):
                names += message.tools
            elif isinstance(message, AssistantMessage):
                names += (call.tool for call in message.calls)
    names += (name for result in turn.calls.results for name in result.reveals)
    rare = [n for n in names if n in tools and not tools[n].core]
    latest = list(dict.fromkeys(reversed(rare)))[:_MOST_EXTRA_TOOLS]
    extra = [tools[name] for name in dict.fromkeys(rare) if name in latest]
    return _specs_of([*(tool for tool in tools.values() if tool.core), *extra])


def tools_for_sentence(rare: Sequence[Tool], text: str) -> tuple[str, ...]:
    """Choose the rare tools that a sentence points to. They miss the cache, so take few."""
    if len(text) > 2 * _ENDS_OF_TEXT:  # What is asked comes before or after what is pasted.
        text = f"{text[:_ENDS_OF_TEXT]}\n{text[-_ENDS_OF_TEXT:]}"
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
    # In "an alarm every other weekday", the days must not push the alarm's own tool out.
    said = terms(text)
    subject = next(
        (t.name for t in own if not said.isdisjoint(_subjects_of(spelled_out(t.keywords)))), None
    )
    cued = (t.name for t in rare if t.cue and t.cue(text))
    return tuple(dict.fromkeys(filter(None, (*names, subject, *cued))))


@lru_cache(maxsize=1024)
def _subjects_of(keywords: str) -> frozenset[str]:
    """Return the keywords that end in "!". Of the tools with one, the best is always shown."""
    marked = [word for word in keywords.split() if word.endswith("!")]
    return frozenset("".join(words(word)) for word in marked)


def describe_other_tools(rare: Sequence[Tool]) -> str:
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
    for each in tools:
        try:
            specs.append(each.spec)
        except Exception:  # One bad schema must not fail every request.
            _LOGGER.exception("The schema of %s cannot be shown to a model", each.name)
    return specs


def _joined(names: Iterable[str], most_bytes: int) -> str:
    return shortened_to_bytes(", ".join(dict.fromkeys(names)), most_bytes)
