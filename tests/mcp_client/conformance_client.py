"""What the conformance suite runs: Achai's session, calling each tool at the given address."""

import asyncio
import sys
from pathlib import Path

import homeassistant  # noqa: F401  # It sets up aliases that must come first.

from custom_components.achai.mcp_client.definition import parse_server
from custom_components.achai.mcp_client.wire.session import connect


async def main(url):
    async with connect(parse_server("suite", {"url": url}), Path(), lambda: None) as session:
        for tool in await session.list_tools():
            await session.call(tool["name"], dict.fromkeys(tool["inputSchema"]["properties"], 2))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[-1]))
