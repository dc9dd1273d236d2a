"""A server built on the `mcp` package: on stdio, or with a socket's number on /mcp and /sse."""

import asyncio
import socket
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer

server = MCPServer("real", log_level="CRITICAL")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def picture() -> Image:
    """Take a picture."""
    return Image(data=bytes(1_500_000), format="png")


@server.tool()
async def grow(name: str, context: Context) -> str:
    """Gain a tool."""
    server.add_tool(lambda: "Here.", name=name)
    await context.session.send_tool_list_changed()
    return "Grown."


@server.tool()
async def dawdle(diary: str) -> str:
    """Never finish."""
    try:
        await asyncio.to_thread(Path(diary).write_text, "started")
        await asyncio.Event().wait()
    finally:
        Path(diary).write_text("cancelled")


def serve(descriptor):
    import uvicorn  # noqa: PLC0415

    app = server.streamable_http_app()
    app.router.routes += server.sse_app().routes
    listening = socket.socket(fileno=descriptor)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listening])


if __name__ == "__main__":
    serve(int(sys.argv[1])) if sys.argv[1:] else server.run()
