"""The commands that show MCP servers and MQTT devices. Actions use them, through the gate."""

import probatio

from ...agent.encoding import Json
from ..base.websocket import ID, Command, CommandCall, command
from .servers import McpServers


@command("mcp/servers", {}, admin=True)
async def _servers(asked: CommandCall) -> Json:
    mcp = asked.shared.get(McpServers)
    servers, causes = mcp.status()["servers"], mcp.causes()
    for server in servers:
        server["problems"] = [c.text(asked.language) for n, c in causes if n == server["name"]]
    problems = [mcp.file_problem.text(asked.language)] if mcp.file_problem else []
    return {"servers": servers, "problems": problems}


@command("mcp/tools", {probatio.Required("server"): ID}, admin=True)
async def _tools(asked: CommandCall) -> Json:
    mcp, server = asked.shared.get(McpServers), asked.fields["server"]
    return {
        "tools": [
            {
                "name": tool.name,
                "tool": f"mcp__{server}__{tool.name}",
                "description": tool.description,
                "schema": tool.shown,
                "enabled": enabled,
                "destructive": tool.destructive,
                "changed": mcp.has_changed(server, tool),
            }
            for tool, enabled in mcp.listed(server)
        ]
    }


COMMANDS: list[Command] = [_servers, _tools]
