"""What the conformance suite runs: Achai's session, calling each tool at the given address."""

import asyncio
import sys
from pathlib import Path

import homeassistant  # noqa: F401  # It sets up aliases that must come first.

from custom_components.achai.features.mcp.definition import Redactor, parse_server
from custom_components.achai.features.mcp.messages import read_tool_list
from custom_components.achai.features.mcp.wire.session import connect


async def main(url):
    server = parse_server("suite", {"url": url})
    async with connect(server, Path(), lambda: None) as session:
        for tool in read_tool_list(await session.list_tools(), Redactor(server)).tools.values():
            await session.call(tool, dict.fromkeys(tool.shown["properties"], 2))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[-1]))
