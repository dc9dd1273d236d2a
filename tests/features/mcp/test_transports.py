"""Real servers on all three transports."""

import asyncio
import sys

import pytest

from tests.features.mcp.rig import HERE, problems, result, servers, start, until


@pytest.mark.parametrize("transport", ["stdio", "sse", "http"])
async def test_a_real_server_is_called_followed_and_cancelled(home, web, transport, tmp_path):
    defined = {
        "stdio": {"command": sys.executable, "args": [str(HERE / "real_server.py")]},
        "sse": {"url": f"{web.url}/sse"},
        "http": {"url": f"{web.url}/mcp"},
    }
    assert await start(home, real=defined[transport]) == []
    [status] = (await home.act("status"))["servers"]
    assert (status["state"], status["transport"]) == ("connected", transport)
    assert await result(home, "real__add", a="2", b=3) == 5
    assert "image/png, 1,500,000 bytes" in await result(home, "real__picture")

    name = f"grown_{transport}"
    await result(home, "real__grow", name=name)
    await until(lambda: name in servers(home).tools_of("real"))

    diary = tmp_path / "diary"
    home.server.script = [[("mcp__real__dawdle", {"diary": str(diary)})]]
    asking = asyncio.create_task(home.act("ask", text="Go", conversation_id="slow"))
    await until(lambda: diary.exists() and diary.read_text() == "started")
    await home.act("cancel", respond=False, conversation_id="slow")
    await asyncio.gather(asking, return_exceptions=True)
    await until(lambda: diary.read_text() == "cancelled")
    assert home.statuses()[-1] == "unknown"
    assert await result(home, "real__add", a=1, b=1) == 2


async def test_a_wrongly_named_transport_is_put_right(home, web):
    old, new = {"type": "http", "url": f"{web.url}/sse"}, {"type": "sse", "url": f"{web.url}/mcp"}
    [problem] = await start(home, old=old, new=new, lost={"url": f"{web.url}/nothing"})
    assert problem.startswith("MCP lost: The server answered HTTP 404.")
    found = [server["transport"] for server in (await home.act("status"))["servers"]]
    assert found == ["sse", "http", None]


async def test_tools_work_again_after_the_server_restarts(home, web):
    assert await start(home, new={"url": f"{web.url}/mcp"}, old={"url": f"{web.url}/sse"}) == []
    web.restart()
    # Restarting blocks the loop. A call sent before it sees the sockets close may have run.
    await until(lambda: servers(home).status()["servers"][1]["state"] != "connected")
    assert await result(home, "new__add", a=1, b=2) == 3
    assert await result(home, "old__add", a=1, b=2) == 3
    assert await problems(home) == []


async def test_the_demos_server_works(home):
    demo = {"command": sys.executable, "args": [str(HERE.parents[2] / "demo" / "mcp_server.py")]}
    assert await start(home, household=demo) == []
    await result(home, "household__stock_pantry", item="Eggs", count=6)
    assert (await result(home, "household__list_pantry"))["eggs"] == 12
