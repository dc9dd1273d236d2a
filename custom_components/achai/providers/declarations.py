"""Tools in a protocol's shape, kept from one request to the next."""

from collections.abc import Callable, Sequence

from ..agent.encoding import Json
from ..agent.model import ToolSpec
from .names import wire_name
from .schemas import wire_schema

_MAX_KEPT = 1024


def function_tool(tool: ToolSpec) -> Json:
    """Return a tool in OpenAI's shape, which Ollama shares."""
    function = {
        "name": wire_name(tool.name),
        "description": tool.description,
        "parameters": wire_schema(tool.parameters),
    }
    return {"type": "function", "function": function}


class Declarations:
    """Walking every schema on every turn would take longer than all the rest of a request."""

    def __init__(self, declare: Callable[[ToolSpec], Json]) -> None:
        self._declare = declare
        self._kept: dict[str, tuple[ToolSpec, Json]] = {}

    def of(self, tools: Sequence[ToolSpec]) -> list[Json]:
        """Return the declarations of `tools`. They are shared, so they must not be changed."""
        return [self._one(tool) for tool in tools]

    def _one(self, tool: ToolSpec) -> Json:
        kept = self._kept.get(tool.name)
        if kept is None or kept[0] != tool:
            if len(self._kept) >= _MAX_KEPT:
                self._kept.clear()
            kept = self._kept[tool.name] = (tool, self._declare(tool))
        return kept[1]
