"""Find the tools that are not shown."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Annotated

from .effects import Level
from .encoding import Json
from .tool import Result, Tool, ToolContext, ToolError, tool
from .toolbox import kind_of, rank

_MOST_FOUND = 4
_MOST_NAMED = 60


@tool("tools__search", level=Level.READ, core=True)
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
