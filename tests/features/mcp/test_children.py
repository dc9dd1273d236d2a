"""Servers that are child processes."""

import json
import sys

import pytest

from custom_components.achai.features.mcp.definition import parse_server
from custom_components.achai.language import TranslatedError
from tests.features.mcp.rig import (
    MINIMAL,
    alive,
    calls,
    path_of,
    problems,
    result,
    servers,
    start,
    until,
    write,
)


async def test_a_child_gets_its_own_variables_and_none_of_has(home, monkeypatch):
    monkeypatch.setenv("SUPERVISOR_TOKEN", "of-home-assistant")
    assert await start(home, a=MINIMAL | {"env": {"API_KEY": "of-the-server", "PORT": 80}}) == []
    seen = json.loads(await result(home, "a__environment"))
    assert "SUPERVISOR_TOKEN" not in seen
    assert (seen["API_KEY"], seen["PORT"]) == ("[hidden]", "80")


async def test_a_crash_is_unknown_and_the_server_returns_by_itself(home):
    await start(home, a=MINIMAL)
    first = await result(home, "a__pid")
    holds_the_pipes = await result(home, "a__spawn")
    assert "may have run" in (await home.call("mcp__a__crash"))["result"]["error"]
    assert home.statuses()[-1] == "unknown"
    await until(lambda: not alive(holds_the_pipes))
    await until(lambda: servers(home).status()["servers"][0]["state"] == "connected")
    assert await result(home, "a__pid") != first
    assert calls(home).count("crash") == 1


async def test_a_model_cannot_repeat_a_call_that_timed_out(home):
    await start(home, a=MINIMAL | {"timeout": 0.2})
    home.server.script = [[("mcp__a__hang", {})], [("mcp__a__hang", {})], "Sorry."]
    await home.say("Go")
    assert (calls(home), home.statuses()) == (["hang"], ["unknown"])


async def test_servers_close_in_any_order_and_leave_no_process(home, caplog):
    """https://github.com/modelcontextprotocol/python-sdk/issues/577."""
    await start(home, a=MINIMAL, b=MINIMAL)
    family = {
        name: [
            await result(home, f"{name}__pid"),
            await result(home, f"{name}__spawn"),
            await result(home, f"{name}__spawn", apart=True),
        ]
        for name in "ab"
    }
    write(home, "mcp_config.json", {"mcpServers": {"b": MINIMAL}})
    assert await problems(home) == []
    await until(lambda: not any(map(alive, family["a"])))
    assert all(map(alive, family["b"]))
    assert await home.hass.config_entries.async_unload(home.entry.entry_id)
    await until(lambda: not any(map(alive, family["b"])))
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_a_server_that_never_answers_holds_up_nothing(home):
    deaf = {"command": "sh", "args": ["-c", "trap '' TERM; echo $$ > pid; exec sleep 60"]}
    await home.start(options={"mcp_servers": {"deaf": deaf}}, reflexes=False)
    assert await home.say("Hello")
    assert (await home.act("status"))["servers"][0]["state"] == "connecting"
    await until(lambda: path_of(home, "pid").exists() and path_of(home, "pid").read_text())
    assert await home.hass.config_entries.async_unload(home.entry.entry_id)
    assert not alive(path_of(home, "pid").read_text())


async def test_what_cannot_start_is_named_with_its_cause(home, caplog, tmp_path):
    dies = "import os, sys; sys.exit('Bad key ' + os.environ['KEY'])"
    found = await start(
        home,
        good=MINIMAL,
        node={"command": "npx", "args": ["-y", "server"], "env": {"PATH": str(tmp_path)}},
        lost=MINIMAL | {"cwd": "nowhere"},
        dies={"command": sys.executable, "args": ["-ISc", dies], "env": {"KEY": "hunter2"}},
    )
    assert "npx is not installed" in found[0]
    assert "HTTP server" in found[0]
    assert found[1:] == [
        "MCP lost: The folder in cwd does not exist.",
        "MCP dies: The server's process ended with code 1. It last wrote: Bad key [hidden]",
    ]
    assert "hunter2" not in caplog.text
    assert await result(home, "good__echo", a=1) == '{"a": 1}'


async def test_a_failing_server_is_tried_less_and_less_often(home):
    await start(home, a={"command": "sh", "args": ["-c", "date +%s.%N >> starts"]})
    await until(lambda: len(path_of(home, "starts").read_text().split()) > 4)
    *_, third, fourth, fifth = map(float, path_of(home, "starts").read_text().split())
    assert min(fourth - third, (fifth - fourth) / 2) > 0.06


async def test_a_check_counts_the_tools_or_says_why_not(home):
    await start(home)
    assert await servers(home).check(parse_server("a", MINIMAL)) == 8
    with pytest.raises(TranslatedError, match="no-such-program was not found"):
        await servers(home).check(parse_server("a", {"command": "no-such-program"}))
    assert await problems(home) == []
