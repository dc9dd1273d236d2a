"""A real MCP server on stdio, with one tool that has an effect."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

from benchmarks.neighbours.journal import Journal

CHANCES = {
    "dies before acting": 0.005,
    "dies after acting": 0.005,
    "hangs after acting": 0.01,
    "error": 0.03,
}

server = MCPServer("desk", log_level="CRITICAL")


@server.tool()
async def stamp(job: str) -> str:
    """Stamp a job."""
    fault = journal.draw_fault("MCP server", job, CHANCES)
    if fault == "error":
        raise RuntimeError("Out of ink.")
    if fault != "dies before acting":
        journal.note(effect=job)
    if fault == "hangs after acting":
        await asyncio.Event().wait()
    if fault:
        os._exit(1)
    return f"Stamped {job}."


if __name__ == "__main__":
    journal = Journal(Path(sys.argv[1]), json.loads(sys.argv[2]))
    server.run()
