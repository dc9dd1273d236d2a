"""Find the tools that are not shown."""

from typing import Annotated

from ..agent.effects import Level
from ..agent.encoding import Json
from ..agent.tool import Result, ToolContext, ToolError, tool
from ..agent.toolbox import rank

_MOST_FOUND = 4
_MOST_NAMED = 60


@tool("tools__search", level=Level.READ, core=True)
async def search(context: ToolContext, query: Annotated[str, {"maxLength": 500}]) -> Result:
    """Find more tools by keywords."""
    rare = [other for other in await context.tools() if not other.core]
    exact = [other for other in rare if other.name == query.strip()]
    if not (found := exact or rank(rare, query, by_description=True)):
        names = [other.name for other in rare[:_MOST_NAMED]]
        raise ToolError("No tool has those words. Search for one of these names.", tools=names)
    best = found[:_MOST_FOUND]
    data: Json = {"tools": {other.name: other.description[:200] for other in best}}
    if left := len(found) - len(best):
        data["note"] = f"{left} weaker matches are left out."
    return Result(data, reveals=tuple(other.name for other in best))
