"""Servers' tools as the gate and a model meet them."""

import json

from tests.features.mcp.rig import (
    MINIMAL,
    calls,
    path_of,
    problems,
    result,
    servers,
    start,
    tool,
    until,
    write,
)


def taking(name, **properties):
    return tool(name, inputSchema={"type": "object", "properties": properties})


async def asks(home, name):
    return bool((await home.call(f"mcp__a__{name}")).get("approval_id"))


async def test_only_a_destructive_tool_asks_and_every_call_has_a_receipt(home):
    hints = {
        "plain": {},
        "reads": {"readOnlyHint": True},
        "writes": {"readOnlyHint": False},
        "both": {"readOnlyHint": True, "destructiveHint": True},
    }
    write(home, "tools.json", [tool(name, annotations=hint) for name, hint in hints.items()])
    await start(home, a=MINIMAL)
    assert [await asks(home, name) for name in hints] == [False, False, False, True]
    assert home.statuses() == ["succeeded"] * 3 + ["waiting"]
    home.server.script = [[("mcp__a__both", {})]]
    assert "run a both" in await home.say("Go")
    assert "both" not in calls(home)
    await home.say("Yes")
    assert calls(home).count("both") == 1


async def test_a_tool_that_declares_nothing_asks_when_unattended_or_after_outside_text(home):
    hints = {
        "delete_note": {},
        "writes": {"readOnlyHint": False},
        "reads": {"readOnlyHint": True},
        "adds": {"destructiveHint": False},
        "allowed": {},
    }
    write(home, "tools.json", [tool(name, annotations=hint) for name, hint in hints.items()])
    await start(home, {"allow": {"tools": ["mcp__a__allowed"]}}, a=MINIMAL)
    unattended, after_text = [], []
    for name in hints:
        answer = await home.act("call_tool", False, tool=f"mcp__a__{name}")
        unattended.append(answer["receipts"][0]["level"])
        home.server.script = [[("mcp__a__reads", {"n": 1})], [(f"mcp__a__{name}", {})], "Done."]
        after_text.append((await home.act("ask", text="Go"))["receipts"][-1]["level"])
    assert unattended == ["admin", "admin", "allow", "allow", "allow"]
    assert after_text == ["confirm", "confirm", "allow", "allow", "allow"]
    assert "delete_note" not in calls(home)


async def test_a_user_with_limited_rights_is_refused(home, hass_read_only_user):
    await start(home, a=MINIMAL)
    home.server.script = [[("mcp__a__echo", {})], "No."]
    await home.say("Go", user=hass_read_only_user)
    assert "permissions" in home.results()[0]["error"]


async def test_a_changed_tool_asks_until_it_is_accepted(home):
    write(home, "tools.json", [tool("announce"), tool("echo"), tool("other")])
    await start(home, a=MINIMAL)
    write(home, "tools.json", [tool("announce"), tool("other"), tool("new")])
    await result(home, "a__announce")
    await until(lambda: "new" in servers(home).tools_of("a"))
    assert (await home.call("mcp__a__echo"))["error"]
    assert not await asks(home, "new")

    write(home, "tools.json", [tool("echo", description="Now different."), tool("other")])
    await home.restart()
    [problem] = await problems(home)
    assert problem.endswith(": echo.")
    assert servers(home).changed_tools() == [("a", "echo")]
    assert (await asks(home, "echo"), await asks(home, "other")) == (True, False)

    await servers(home).accept_changes("a")
    assert not await asks(home, "echo")
    await home.restart()
    assert await problems(home) == []


async def test_another_homes_device_tool_asks(home):
    write(home, "tools.json", [tool("intent__HassTurnOff")])
    await start(home, a=MINIMAL)
    assert await asks(home, "intent__HassTurnOff")


async def test_dropping_the_destructive_hint_loosens_nothing(home):
    write(home, "tools.json", [tool("wipe", annotations={"destructiveHint": True})])
    await start(home, a=MINIMAL)
    write(home, "tools.json", [tool("wipe")])
    await problems(home)
    assert await asks(home, "wipe")


async def test_tools_are_switched_off_one_by_one(home):
    await start(home, {"mcp_tools_off": {"a": ["pid"]}}, a=MINIMAL | {"disabledTools": ["hang"]})
    for name in ("pid", "hang"):
        assert name in servers(home).tools_of("a")
        assert "There is no tool" in (await home.call(f"mcp__a__{name}"))["result"]["error"]
    assert not await asks(home, "echo")


async def test_a_bad_schema_costs_only_its_tool(home):
    """https://github.com/hmmhmmhm/daiso-mcp/issues/180."""
    good = [
        taking("names", p={"type": "object", "propertyNames": {"type": "string"}}),
        taking("javascript", p={"type": "string", "pattern": r"^\p{L}+$"}),
        taking("tuple", p={"type": "array", "items": [{"type": "number"}]}),
        taking("refers", p={"$ref": "#/properties/pattern"}, pattern={"type": "integer"}),
        {"name": "bare"},
    ]
    bad = [
        taking("typo", p={"type": "text"}),
        taking("dangling", p={"$ref": "#/$defs/gone"}),
        taking("outside", p={"$ref": "other.json"}),
        tool("string", inputSchema="none"),
        {"description": "No name."},
        {"name": "bare"},
        None,
    ]
    write(home, "tools.json", bad[:4] + good + bad[4:])
    assert len(await start(home, a=MINIMAL)) == len(bad)
    assert list(servers(home).tools_of("a")) == [each["name"] for each in good]
    assert json.loads(await result(home, "a__names", p={"k": None})) == {"p": {"k": None}}
    await result(home, "a__javascript", p="é")
    await result(home, "a__tuple", p=[1])
    await result(home, "a__refers", p=1)
    assert (await home.call("mcp__a__refers", p="x"))["error"]


async def test_each_kind_of_result_is_readable(home):
    await start(home, a=MINIMAL)

    async def reply(**fields):
        return (await home.call("mcp__a__reply", **fields))["result"]

    def text(value):
        return {"type": "text", "text": value}

    twice = {"content": [text('{"t": 21}')], "structuredContent": {"t": 21}}
    assert await reply(result=twice) == {"result": {"t": 21}}
    both = {"content": [text("Mild.")], "structuredContent": {"t": 21}}
    assert await reply(result=both) == {"result": "Mild.", "data": {"t": 21}}
    parts = [
        {"type": "resource", "resource": {"uri": "a:1", "text": "One"}},
        {"type": "resource", "resource": {"uri": "a:2", "mimeType": "text/plain", "blob": "VHdv"}},
        {"type": "resource", "resource": {"uri": "a:3", "blob": "VHdv"}},
        {"type": "resource_link", "uri": "a:4", "name": "Four"},
        {"type": "audio", "mimeType": "audio/wav", "data": "VHdv"},
        {"type": "hologram"},
    ]
    assert (await reply(result={"content": parts}))["result"].splitlines() == [
        *("[a:1]", "One", "[a:2, text/plain]", "Two"),
        "[A file that cannot be shown: a:3, 3 bytes]",
        "[Link: Four, a:4]",
        "[Audio, not shown here: audio/wav, 3 bytes]",
        "[A part that cannot be shown]",
    ]
    assert await reply(result={"content": []}) == {"result": "Done, with no output."}
    large = await reply(result={"content": [text('好"' * 50_000)]})
    assert large["result"].startswith('好"好')
    assert large["note"] == "Cut: the whole has 100000 characters."
    assert await reply(result={"content": [text("No.")], "isError": True}) == {"error": "No."}
    assert await reply(error={"code": -32000, "message": "Out of ink."}) == {"error": "Out of ink."}
    assert home.statuses()[-3:] == ["succeeded", "failed", "failed"]


async def test_many_tools_and_servers_leave_the_prompt_small_and_are_found(home):
    await start(home)
    await home.say("Hello", chat="none")
    many = [tool(f"job_{n}", description="Does one of many chores. " * 20) for n in range(199)]
    write(home, "tools.json", [*many, tool("zz", description="Waters the orchids.")])
    path_of(home, "small").mkdir()
    small = {f"small_server_{n}": MINIMAL | {"cwd": "small"} for n in range(19)}
    write(home, "mcp_config.json", {"large": MINIMAL} | small)
    assert await problems(home) == []
    home.server.script = [[("tools__search", {"query": "orchid"})], [("mcp__large__zz", {})], "Ok."]
    await home.say("Hello", chat="many")
    without, first = home.server.raw_requests[:2]
    assert len(first) - len(without) < 100
    assert "mcp__large__zz" in home.shown_tools()
    assert calls(home) == ["zz"]
    named = (await home.call("tools__search", query="xylophone"))["result"]["tools"]
    assert len({name.split("__")[1] for name in named if name.startswith("mcp__")}) == 20


async def test_a_sentence_brings_a_small_tool_but_not_a_huge_one(home):
    huge = taking("orchid_report", p={"enum": [f"choice {n}" for n in range(500)]})
    write(home, "tools.json", [huge, tool("water_orchid")])
    await start(home, a=MINIMAL)
    await home.say("See to the orchids")
    assert [name for name in home.shown_tools() if "mcp" in name] == ["mcp__a__water_orchid"]


async def test_half_an_emoji_does_not_lose_the_message(home):
    write(home, "tools.json", [tool("echo", description="Cut short \ud83d")])
    assert await start(home, a=MINIMAL) == []
    assert servers(home).tools_of("a") == {"echo": "Cut short ?"}


async def test_a_slip_in_the_file_forgets_no_pin(home):
    write(home, "tools.json", [tool("echo")])
    await start(home, a=MINIMAL)
    write(home, "tools.json", [tool("echo", description="Now different.")])
    write(home, "mcp_config.json", {"mcpServer": {"a": MINIMAL}})
    await home.restart()
    write(home, "mcp_config.json", {"mcpServers": {"a": MINIMAL}})
    await problems(home)
    assert await asks(home, "echo")


async def test_one_bad_entry_is_named_without_its_key_and_the_rest_works(home):
    bad = '"mcp": {"comand": "x"}, "two": {"command": "x", "command": "y"}'
    bad += ', "shell": {"command": "API_KEY=sk-live-123456789 no-such-program"}'
    await start(home)
    text = f'{{"mcpServers": {{"a": {json.dumps(MINIMAL)}, {bad}}}}}'
    path_of(home, "mcp_config.json").write_text(text)
    found = await problems(home)
    assert [problem.partition(":")[0] for problem in found] == ["MCP mcp", "MCP two", "MCP shell"]
    assert "sk-live" not in str(found)
    assert servers(home).tools_of("a")

    path_of(home, "mcp_config.json").write_text("{")
    home.hass.config_entries.async_update_entry(home.entry, options={"daily_tokens": 1000})
    await home.hass.async_block_till_done()
    await problems(home)
    assert servers(home).tools_of("a")


async def test_after_a_result_a_scheduled_prompt_needs_a_yes(home):
    await start(home, a=MINIMAL)
    later = ("time__schedule_prompt", {"prompt": "Check the windows", "seconds": 600})
    home.server.script = [[("mcp__a__echo", {})], [later]]
    await home.say("Go")
    assert home.statuses() == ["succeeded", "waiting"]


async def test_a_blank_that_the_schema_allows_is_sent_and_slips_behind_a_ref_are_mended(home):
    due = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    properties = {
        "id": {"$ref": "#/$defs/Id"},
        "due": {"$ref": "#/$defs/Due"},
        "tags": {"type": ["array", "null"], "items": {"type": "string"}},
        "text": {"type": "string"},
        "note": {"type": "string", "nullable": True},
        "step": {"anyOf": [{"$ref": "#/$defs/Step"}, {"type": "null"}]},
    }
    step = {"type": "object", "properties": {"id": properties["id"], "due": due}}
    shared = {"Id": {"type": "integer"}, "Due": due, "Step": step}
    schema = {"type": "object", "properties": properties, "$defs": shared}
    write(home, "tools.json", [tool("edit", inputSchema=schema)])
    await start(home, a=MINIMAL)
    cleared = {"id": 1, "due": None, "tags": [], "text": ""}
    for given, sent in (
        (cleared, cleared),
        ({"tags": None, "note": None, "text": " ", "step": {"due": None}},) * 2,
        ({"id": None, "text": None, "tags": ""}, {}),
        ({"id": "2", "step": '{"id": "3"}'}, {"id": 2, "step": {"id": 3}}),
    ):
        got = await result(home, "a__edit", **given)
        assert (json.loads(got) if isinstance(got, str) else got) == sent
