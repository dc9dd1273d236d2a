"""MCP servers and their tools."""

from ...const import CONF_MCP_SERVERS, CONF_MCP_TOOLS_OFF, CONF_SERVERS
from ..base.feature import Abilities, AgentSettings, Feature
from .flow import ServerSteps
from .servers import McpServers
from .tools import McpTools
from .websocket import COMMANDS


class McpFeature(McpServers, Feature):
    """Keeps a connection to each server that is defined."""

    commands = COMMANDS
    option_steps = (ServerSteps,)
    live_settings = (CONF_MCP_SERVERS, CONF_MCP_TOOLS_OFF)

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools of the agent's servers."""
        return Abilities(tools=[McpTools(self, agent.data.get(CONF_SERVERS))])

    def choices(self) -> dict[str, list[str]]:
        """Return the servers' names."""
        return {CONF_SERVERS: [server["name"] for server in self.status()["servers"]]}
