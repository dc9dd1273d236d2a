"""The tools that an agent has in one turn."""

import logging
import math
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from ..language.text import has_han, terms, words
from .encoding import Json
from .limits import SEARCH, is_named, objection
from .request import Request
from .tool import Plan, Tool, ToolContext

_LOGGER = logging.getLogger(__name__)

_MOST_SHOWN_WHEN_NAMED = 12
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_COMMON = frozenset(
    words(
        "a an and are at be by can do for from get hass how i in is it me my of off on or please "
        "set that the this to tool turn use what when with you"
    )
)


@dataclass(frozen=True, slots=True)
class Offer:
    """Tools from one source, and what a model should know of them."""

    tools: Sequence[Tool]
    instructions: str = ""


type ToolSource = Callable[[Request], Awaitable[Offer]]


class Toolbox:
    """Asks each source only when it has to, so that a reflex pays for the first alone."""

    def __init__(self, sources: Iterable[ToolSource], request: Request) -> None:
        self._unasked = list(sources)
        self._request = request
        self._tools: dict[str, Tool] = {}
        self.instructions: list[str] = []

    async def find(self, name: str) -> Tool | None:
        """Return the tool of that name. Where two sources have it, the first wins."""
        while name not in self._tools and self._unasked:
            await self._ask_next()
        if name in self._tools:
            return self._tools[name]
        # Many models learnt HA's tools before they had namespaces.
        older = [
            tool
            for full, tool in self._tools.items()
            if name in (full.partition("__")[2], full.replace("__", "_"))
        ]
        return older[0] if len(older) == 1 else None

    async def everything(self) -> list[Tool]:
        """Return every tool, whatever the request's limits."""
        while self._unasked:
            await self._ask_next()
        return list(self._tools.values())

    async def listed(self) -> list[Tool]:
        """Return every tool that a model may be told of."""
        request = self._request
        tools = [t for t in await self.everything() if t.listed and not objection(request, t)]
        if request.only_tools is None:
            return tools
        named = [tool for tool in tools if tool.name != SEARCH or is_named(request, SEARCH)]
        if len(named) > _MOST_SHOWN_WHEN_NAMED:
            return tools
        return [replace(tool, core=True) for tool in named]  # So few need no searching for.

    async def _ask_next(self) -> None:
        source = self._unasked[0]
        try:
            offer = await source(self._request)
        except Exception:  # One bad source must not take the others' tools away.
            _LOGGER.exception("A source of tools failed, and is left out of this turn")
            offer = Offer(())
        if source not in self._unasked:  # A read running beside this one was quicker.
            return
        self._unasked.remove(source)
        for tool in offer.tools:
            self._tools.setdefault(tool.name, tool)
        if offer.instructions:
            self.instructions.append(offer.instructions)


def kind_of(tool: Tool) -> str:
    """Return the tool's namespace, which for an MCP tool takes in its server."""
    parts = tool.name.split("__")
    return "__".join(parts[:2] if is_foreign(tool) else parts[:-1]) or tool.name


def is_foreign(tool: Tool) -> bool:
    """Return whether the tool is an MCP server's. They come by the hundred, and in any size."""
    return tool.name.startswith("mcp__")


def rank(tools: Sequence[Tool], query: str, *, by_description: bool) -> list[Tool]:
    """Return the tools that share a term with `query`, those with the rarest terms first."""
    wanted = terms(_CAMEL.sub(" ", query)) - _COMMON
    shared = [
        wanted & _terms_of(tool.name, tool.keywords, tool.description if by_description else "")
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


def offering(*tools: Tool) -> ToolSource:
    """Return a source that always has these tools."""
    offer = Offer(tools)

    async def source(_: Request) -> Offer:
        return offer

    return source


def with_plans(
    source: ToolSource,
    wanted: Callable[[str], bool],
    plan: Callable[[Tool, ToolContext, Json], Awaitable[Plan]],
) -> ToolSource:
    """Return the source with another way to plan the tools whose names are wanted."""

    async def offer(request: Request) -> Offer:
        plain = await source(request)
        tools = [replace(t, plan=partial(plan, t)) if wanted(t.name) else t for t in plain.tools]
        return replace(plain, tools=tools)

    return offer
