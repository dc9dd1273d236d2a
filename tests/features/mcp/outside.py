"""Other people's servers. They need Node.js 22 and npm, so they run only when asked for.

script/test tests/mcp_client/outside.py
"""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.features.mcp.rig import HERE, problems, result, servers, start

PACKAGES = (
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/conformance@0.1.16",
)
# The other client scenarios are of OAuth and elicitation, which Achai does not offer.
SCENARIOS = ("initialize", "tools_call", "sse-retry")
# The servers listen on every address unless they are made not to.
ON_LOOPBACK = """
const { Server } = require("node:net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, Number(port), "127.0.0.1", ...rest.filter((x) => x instanceof Function));
};
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    install = ["npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--prefix", folder]
    subprocess.run([*install, *PACKAGES], check=True)
    (folder / "loopback.cjs").write_text(ON_LOOPBACK)
    return folder / "node_modules" / ".bin"


async def serve(programs, mode, port):
    preload = programs.parents[1] / "loopback.cjs"
    command = ["node", "-r", preload, programs / "mcp-server-everything", mode]
    process = await asyncio.create_subprocess_exec(*command, env=os.environ | {"PORT": str(port)})
    async with asyncio.timeout(20):
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return process
            await asyncio.sleep(0.1)


async def use_everything(home):
    tools = servers(home).tools_of("all")
    assert len(tools) >= 13
    assert await result(home, "all__echo", message="你好") == "Echo: 你好"
    assert "5" in await result(home, "all__get-sum", a=2, b="3")
    assert "image/png" in await result(home, "all__get-tiny-image")
    assert "humidity" in await result(home, "all__get-structured-content", location="Chicago")
    assert "[Link: " in await result(home, "all__get-resource-links", count=2)
    for kind in ("Text", "Blob"):
        assert "Resource 1" in await result(home, "all__get-resource-reference", resourceType=kind)
    await result(home, "all__get-annotated-message", messageType="error", includeImage=True)
    slow = "mcp__all__trigger-long-running-operation"
    assert not (await home.call(slow, duration=0.2, steps=2))["error"]
    assert (await home.call(slow, duration=30, steps=2))["error"]
    assert home.statuses()[-1] == "unknown"
    assert await problems(home) == []


async def test_everything_on_stdio(home, programs):
    command = {"command": shutil.which("node"), "args": [str(programs / "mcp-server-everything")]}
    assert await start(home, all=command | {"timeout": 3, "env": {"KEY": "hunter2"}}) == []
    await use_everything(home)
    assert json.loads(await result(home, "all__get-env"))["KEY"] == "[hidden]"


@pytest.mark.parametrize(("mode", "path"), [("sse", "sse"), ("streamableHttp", "mcp")])
async def test_everything_on_http_with_a_restart(home, programs, mode, path, unused_tcp_port):
    process = await serve(programs, mode, unused_tcp_port)
    try:
        url = f"http://127.0.0.1:{unused_tcp_port}/{path}"
        assert await start(home, all={"url": url, "timeout": 3}) == []
        await use_everything(home)
        process.kill()
        await process.wait()
        process = await serve(programs, mode, unused_tcp_port)
        assert await result(home, "all__echo", message="Back") == "Echo: Back"
    finally:
        process.kill()
        await process.wait()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(programs, scenario, tmp_path):
    client = f"{sys.executable} -m tests.mcp_client.conformance_client"
    command = [programs / "conformance", "client", "--command", client, "--scenario", scenario]
    env = os.environ | {"PYTHONPATH": str(HERE.parents[1])}
    subprocess.run([*command, "--timeout", "90000"], check=True, cwd=tmp_path, env=env)
