"""Definitions, as clients write them and people save them."""

import json
import re
import time
from dataclasses import replace

import pytest
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import (
    async_capture_events,
    async_fire_time_changed,
)

from custom_components.achai.features.mcp.definition import (
    Redactor,
    Server,
    Transport,
    parse_server,
    raw_servers,
)
from custom_components.achai.features.schedule.schedule import When
from custom_components.achai.features.schedule.scheduler import Scheduler
from custom_components.achai.files.json_text import parse_json
from custom_components.achai.files.watcher import INTERVAL
from custom_components.achai.language import TranslatedError
from tests.features.mcp.rig import (
    HERE,
    MINIMAL,
    path_of,
    problems,
    result,
    servers,
    start,
    until,
    write,
)
from tests.flows.forms import Dialog, subentries

URL = "http://127.0.0.1/mcp"
LOCAL = {"command": "npx", "args": ["-y", "x"]}


@pytest.mark.parametrize(
    "value",
    [
        {"mcpServers": {"a": LOCAL}, "globalShortcut": ""},
        {"servers": {"a": LOCAL | {"type": "stdio"}}, "inputs": []},
        {"mcp": {"servers": {"a": LOCAL}}},
        {"mcp": {"a": {"type": "local", "command": ["npx", "-y", "x"], "enabled": True}}},
        {"context_servers": {"a": {"command": {"path": "npx", "args": ["-y", "x"]}}}},
        {"mcpServers": [{"name": "a", "transport": LOCAL | {"type": "stdio"}}]},
        {"MCP_SERVERS": {" a ": {"Command": "npx -y x", "env": None, "disabled": "false"}}},
        {"a": {"command": "cmd", "args": ["/c", "npx", "-y", "x"], "autoApprove": ["all"]}},
        {"name": "a"} | LOCAL,
    ],
)
def test_a_command_reads_alike_from_any_client(value):
    parsed = [parse_server(*item) for item in raw_servers(value).items()]
    assert parsed == [Server("a", Transport.STDIO, "npx", ("-y", "x"))]


@pytest.mark.parametrize(
    ("raw", "transport"),
    [
        ({"url": URL, "api_key": "k"}, None),
        ({"serverUrl": URL, "apiKey": "Bearer k", "timeout": 30000}, None),
        ({"type": "streamable-http", "url": URL, "api_key": " k\n"}, "http"),
        ({"transport": "SSE", "url": URL, "headers": {"Authorization": "Bearer k"}}, "sse"),
    ],
)
def test_an_address_reads_alike_from_any_client(raw, transport):
    server = parse_server("a", raw)
    assert server == Server("a", transport, url=URL, headers={"Authorization": "Bearer k"})
    assert "Bearer" not in repr(server)


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ("secret", "not_an_object"),
        ({}, "nothing_to_reach"),
        (LOCAL | {"type": "sse"}, "nothing_to_reach"),
        (LOCAL | {"url": URL}, "command_and_url"),
        (LOCAL | {"type": "websocket"}, "bad_transport"),
        (LOCAL | {"env": ["KEY=secret"]}, "not_pairs"),
        (LOCAL | {"env": {"KEY": "${env:secret}"}}, "placeholder"),
        (LOCAL | {"args": ["${workspaceFolder}/secret"]}, "placeholder"),
        (LOCAL | {"args": ["mcp-remote", "${input:secret}"]}, "placeholder"),
        (LOCAL | {"cwd": "${HOME}/secret"}, "placeholder"),
        ({"command": "${userHome}/secret"}, "placeholder"),
        (LOCAL | {"args": [["secret"]]}, "not_text"),
        (LOCAL | {"timeout": "nan"}, "bad_timeout"),
        (LOCAL | {"timeout": "secret"}, "bad_timeout"),
        ({"command": "KEY=secret"}, "nothing_to_reach"),
        ({"command": "cmd /c"}, "nothing_to_reach"),
        ({"url": "http://127.0.0.1:secret"}, "bad_url"),
        (LOCAL | {"disabled": "perhaps"}, "not_a_flag"),
        ({"command": "run 'secret"}, "open_quote"),
        ({"url": "ws://secret"}, "bad_url"),
        ({"url": URL, "api_key": "secret\nline"}, "bad_header"),
    ],
)
def test_a_bad_definition_names_its_cause_and_no_value(raw, cause):
    with pytest.raises(TranslatedError) as caught:
        parse_server("a", raw)
    assert caught.value.key == cause
    assert "secret" not in caught.value.text("en") + caught.value.text("zh")


@pytest.mark.parametrize("value", [LOCAL, [LOCAL], [{"name": "a"} | LOCAL] * 2])
def test_each_server_needs_a_name_of_its_own(value):
    with pytest.raises(TranslatedError) as caught:
        raw_servers(value)
    assert caught.value.key == "no_servers"


@pytest.mark.parametrize(
    "args",
    [
        ["--api-key", "s3cret"],
        ["--token=s3cret"],
        ["--header", "Authorization: Bearer s3cret"],
        ["--header=Authorization: Bearer s3cret"],
        ["-e", "API_KEY=s3cret"],
        ["--env=API_KEY=s3cret"],
        ["postgres://ada:s3cret@127.0.0.1/home"],
        ["--database=postgres://ada:s3cret@127.0.0.1/home"],
        ["-e", "DATABASE=postgres://ada:s3cret@127.0.0.1/home"],
    ],
)
def test_a_key_among_the_arguments_is_hidden(args):
    redactor = Redactor(parse_server("a", {"command": "run", "args": ["--units=metric", *args]}))
    assert redactor.json({"said": ["s3cret is wrong", "metric"]}) == {
        "said": ["[hidden] is wrong", "metric"]
    }


async def test_the_file_is_watched_however_it_is_saved(home):
    await home.start()
    text = f'// 我的\r\n{{"mcpServers": {{"厨房": {json.dumps(MINIMAL)},}}}}'
    path_of(home, "MCP_Config.JSON").write_text(text, "utf-16")
    async_fire_time_changed(home.hass, dt_util.utcnow() + INTERVAL)
    await until(lambda: servers(home).tools_of("厨房"))
    await result(home, "厨房__echo")


async def test_an_edit_restarts_only_what_it_changed_and_a_slip_nothing(home):
    async def pids():
        return [await result(home, f"{name}__pid") for name in "ab"]

    await start(home, a=MINIMAL, b=MINIMAL)
    before = await pids()
    for slip in ('{"mcpServers": {"a"', "", "3", json.dumps({"a": MINIMAL, "b": {"comand": "x"}})):
        path_of(home, "mcp_config.json").write_text(slip)
        assert len(await problems(home)) == 1
        assert await pids() == before
    write(home, "mcp_config.json", {"a": MINIMAL, "b": MINIMAL | {"env": {"A": "1"}}})
    assert await problems(home) == []
    assert [old == new for old, new in zip(before, await pids(), strict=True)] == [True, False]


async def test_options_win_by_name(home):
    options = {"mcp_servers": {"a": MINIMAL, "b": {"disabled": True}}}
    assert await start(home, options, a={"command": "no-such-program"}, b=MINIMAL) == []
    states = {each["name"]: each["state"] for each in (await home.act("status"))["servers"]}
    assert states == {"a": "connected", "b": "disabled"}
    assert servers(home).file_servers == ["a", "b"]


def test_the_package_is_imported_only_by_what_is_loaded_late():
    package = HERE.parents[2] / "custom_components" / "achai"
    importing = re.compile(r"^(from|import) mcp\b|^from [\w.]*\.wire\.\w+ ", re.MULTILINE)
    found = {p.parent for p in package.rglob("*.py") if importing.search(p.read_text())}
    assert found == {package / "features" / "mcp" / "wire"}


async def test_an_empty_file_bad_options_and_a_full_disk_stop_no_server(home, caplog):
    path_of(home, "mcp_config.json").touch()
    await home.start(options={"mcp_servers": "nonsense"})
    (problem,) = await problems(home)
    assert problem.startswith("MCP mcp_servers: ")
    home.sql("CREATE TRIGGER no BEFORE INSERT ON marks BEGIN SELECT RAISE(FAIL, 'full'); END")
    write(home, "mcp_config.json", {"a": MINIMAL})
    assert await problems(home) == [problem]
    assert await result(home, "a__pid")
    assert "Could not store the tools of a" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        '"mcpServers": {"a": X}',
        '```json\n// Add this:\n"a": X,\n```',
        '{"mcpServers": {\r\n  ...\r\n  "a": X,\r\n  …\r\n}},',
    ],
)
def test_a_snippet_reads_as_a_readme_prints_it(text):
    assert raw_servers(parse_json(text.replace("X", json.dumps(LOCAL)))) == {"a": LOCAL}


def test_a_timeout_is_read_in_the_unit_that_was_meant():
    meant = {60: 60, 999: 600, 1000: 1, 1500: 1.5, 1800: 600, 3000: 3, 3600: 600, 60_000: 60}
    assert {n: parse_server("a", LOCAL | {"timeout": n}).timeout for n in meant} == meant
    cline = [parse_server("a", LOCAL | {"timeout": n, "autoApprove": []}) for n in (3000, 30_000)]
    assert [server.timeout for server in cline] == [600, 30]


@pytest.mark.parametrize(
    "line", [["npx", "mcp-remote@latest", "--header", "Key:${KEY}"], ["/bin/sh", "-c", "${X:-a}"]]
)
def test_a_program_that_expands_variables_gets_them(line):
    assert parse_server("a", {"command": line}).args == tuple(line[1:])


async def test_a_switch_or_a_level_reloads_nothing_and_restarts_no_server(home, hass_ws_client):
    await start(home, a=MINIMAL)
    runtime, pid = home.entry.runtime_data, await result(home, "a__pid")

    async def visit(*path):
        return await Dialog.options_of(home.hass, home.entry, *path)

    async def works(tool, **arguments):
        return not (await home.call(tool, **arguments))["error"]

    client = await hass_ws_client()
    switch = {"type": "achai/skills/switch", "name": "good-night", "enabled": False}
    await client.send_json_auto_id(switch)
    assert (await client.receive_json())["success"]
    assert not await works("skill__call", name="good-night")
    await (await visit("skills")).answer(skills_on=["good-night"])
    assert await works("skill__call", name="good-night")
    assert await works("mcp__a__echo")
    dialog = await (await visit("servers", "server_choose")).answer(name="a")
    await dialog.answer(tools=["pid", "reply"])
    assert not await works("mcp__a__echo")
    await (await visit("levels")).answer(admin={"tools": ["mcp__a__reply"]})
    assert (await home.call("mcp__a__reply"))["status"] == "needs_approval"
    await (await visit("servers", "server_paste")).answer(text=json.dumps({"b": MINIMAL}))
    assert (home.entry.runtime_data, await result(home, "a__pid")) == (runtime, pid)
    assert await problems(home) == []
    assert await result(home, "b__pid") != pid


async def test_a_name_that_exists_is_replaced_only_on_request_and_a_rename_loses_nothing(home):
    first = MINIMAL | {"env": {"TOKEN": "s3cret"}}
    options = {
        "mcp_servers": {"a": first},
        "mcp_tools_off": {"a": ["hang"], "b": ["pid"]},
        "admin": {"tools": ["mcp__a__echo", "mcp__ab__echo"]},
    }
    write(home, "mcp_config.json", {"filed": {"disabled": True}})
    await home.start(options=options, servers=["a"])
    dialog = await Dialog.options_of(home.hass, home.entry, "servers", "server_paste")
    for name in ("a", "filed"):
        await dialog.answer(text=json.dumps({name: MINIMAL}))
        assert f"already a server named {name}." in dialog.shown
    assert home.entry.options["mcp_servers"] == {"a": first}
    await dialog.answer(text=json.dumps({"a": first | {"timeout": 9}}), replace=True)

    dialog = await Dialog.options_of(home.hass, home.entry, "servers", "server_edit")
    await dialog.answer(name="a")
    shown = {key: dialog.value(key) for key in ("command", "args", "env")}
    assert "already one" in (await dialog.answer(name="filed", **shown)).shown
    await dialog.answer(name="b", untested=True, **shown)
    options = home.entry.options
    assert options["mcp_servers"] == {"b": shown | {"env": first["env"], "timeout": 9}}
    assert options["mcp_tools_off"] == {"b": ["hang"]}
    assert options["admin"] == {"tools": ["mcp__ab__echo", "mcp__b__echo"]}
    assert [agent.data["servers"] for agent in subentries(home.entry, "conversation")] == [["b"]]
    assert await problems(home) == []
    assert (await home.call("mcp__b__echo"))["status"] == "needs_approval"


async def test_an_approved_delayed_call_follows_its_renamed_server(home):
    options = {"mcp_servers": {"a": MINIMAL, "ab": MINIMAL}, "confirm": {"tools": ["mcp__a__echo"]}}
    await home.start(options=options)
    assert await problems(home) == []
    for tool in ("mcp__ab__echo", "mcp__a__echo"):
        later = {"tool": tool, "arguments": {}, "seconds": 600}
        asked = await home.act(
            "call_tool", tool="time__schedule_command", arguments=later, conversation_id="c"
        )
    assert asked["status"] == "needs_approval"
    await home.act("ask", text="yes", conversation_id="c")

    dialog = await Dialog.options_of(home.hass, home.entry, "servers", "server_edit")
    await dialog.answer(name="a")
    await dialog.answer(name="b", untested=True, **{key: dialog.value(key) for key in MINIMAL})
    assert await problems(home) == []
    query = "SELECT body ->> 'tool', body ->> 'label', id FROM schedules ORDER BY 1"
    other, (tool, label, id_) = home.sql(query)
    assert (other[0], tool, label) == ("mcp__ab__echo", "mcp__b__echo", "run b echo")
    fired = async_capture_events(home.hass, "achai_timer_fired")
    await home.entry.runtime_data.shared.get(Scheduler).change(
        id_, lambda schedule: replace(schedule, when=When(time.time()))
    )
    await until(lambda: fired)
    assert fired[0].data["status"] == "done"
