"""WebSocket commands that list MCP servers and their tools."""

import probatio

from ...agent.encoding import Json
from ..base.websocket import ID, Command, CommandCall, command
from .servers import McpServers


@command("mcp/servers", {}, admin=True)
async def _servers(call: CommandCall) -> Json:
    mcp = call.shared.get(McpServers)
    servers, errors = mcp.status()["servers"], mcp.errors()
    for server in servers:
        server["problems"] = [c.text(call.language) for n, c in errors if n == server["name"]]
    problems = [mcp.file_problem.text(call.language)] if mcp.file_problem else []
    return {"servers": servers, "problems": problems}


@command("mcp/tools", {probatio.Required("server"): ID}, admin=True)
async def _tools(call: CommandCall) -> Json:
    mcp, server = call.shared.get(McpServers), call.fields["server"]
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
