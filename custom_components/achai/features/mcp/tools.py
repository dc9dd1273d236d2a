"""Offer the tools of MCP servers to an agent, each with its approval level."""

from collections.abc import Collection
from dataclasses import replace

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, ToolError, opaque_effects
from ...agent.toolbox import Offer
from ...home.llm_apis import DEVICE_INTENTS, require_whole_home
from ..base.results import with_sources
from .definition import Server
from .messages import CallError, RemoteTool, UnansweredError
from .servers import McpServers


class McpTools:
    """A tool source. It offers the last known tools, and so never waits for a server."""

    def __init__(self, servers: McpServers, chosen: Collection[str] | None) -> None:
        self._servers, self._chosen = servers, chosen
        self._version = -1
        self._offer = Offer(())

    async def __call__(self, request: Request) -> Offer:
        """Return the tools that are known and switched on."""
        if self._version != self._servers.version:
            self._version = self._servers.version
            self._offer = Offer(
                [
                    self._tool(server, tool)
                    for server, tool in self._servers.offered()
                    if self._chosen is None or server.name in self._chosen
                ]
            )
        return self._offer

    def _tool(self, server: Server, listed: RemoteTool) -> Tool:
        name = f"mcp__{server.name}__{listed.name}"

        async def plan(context: ToolContext, arguments: Json) -> Plan:
            if (found := self._servers.find(server.name, listed.name)) is None:
                raise ToolError("The server no longer has this tool.")
            connection, tool = found
            # A read-only hint is only the server's word, so even then the call gets a receipt.
            asks = tool.destructive or self._servers.has_changed(server.name, tool)
            # A server that is itself a Home Assistant unlocks doors under these names.
            asks |= tool.name.rpartition("__")[2] in DEVICE_INTENTS
            level = Level.ALLOW if tool.harmless else context.level_of_undeclared
            level = Level.CONFIRM if asks else level
            require_whole_home(context.request, level)

            async def run() -> Result:
                try:
                    result = await connection.call(tool.name, arguments, tool.digest)
                except UnansweredError as err:
                    message = f"{name} gave no result ({err}). It may have run: do not repeat it."
                    raise ToolError(message) from TimeoutError()  # The gate's sign for `unknown`.
                except CallError as err:
                    result = Result({"error": str(err).strip()}, error=True)
                return replace(await with_sources(result, context), outside=True)

            # The server's own title is not used, as it would appear in the confirmation question.
            title = f"{server.name} {tool.name}".replace("_", " ")
            return Plan(opaque_effects(name, title, arguments, level), run)

        return Tool(
            name,
            listed.description,
            lambda: listed.checked,
            plan,
            shown=listed.shown,
            timeout=server.timeout,
            keeps_blanks=True,
        )
