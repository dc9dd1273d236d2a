"""Define servers, and wait for what they do."""

import asyncio
import json
import sys
from pathlib import Path

import psutil

from custom_components.achai.features.mcp.servers import McpServers

HERE = Path(__file__).parent
MINIMAL = {"command": sys.executable, "args": ["-IS", str(HERE / "minimal_server.py")]}


def path_of(house, name):
    path = Path(house.hass.config.path("achai", name))
    path.parent.mkdir(exist_ok=True)
    return path


def write(house, name, value):
    path_of(house, name).write_text(json.dumps(value))


def tool(name, **more):
    return {"name": name, "inputSchema": {"type": "object"}} | more


def calls(house):
    return path_of(house, "calls.txt").read_text().split()


def servers(house):
    return house.entry.runtime_data.shared.get(McpServers)


async def problems(house):
    return (await house.act("reload"))["problems"]


async def start(house, options=None, **defined):
    """Start Achai with these servers in the file, and return the problems."""
    write(house, "mcp_config.json", {"mcpServers": defined})
    await house.start(options=options, reflexes=False)
    return await problems(house)


async def result(house, name, /, **arguments):
    """Return what a call that must succeed gave."""
    response = await house.act("call_tool", tool=f"mcp__{name}", arguments=arguments)
    assert not response["error"], response
    return response["result"]["result"]


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
