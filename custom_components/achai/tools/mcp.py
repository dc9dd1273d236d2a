"""The tools of MCP servers."""

from ..agent.request import Request
from ..agent.toolbox import Offer
from ..mcp_client.servers import McpServers


class McpTools:
    """A source of tools."""

    def __init__(self, servers: McpServers) -> None:
        pass

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return Offer(())
