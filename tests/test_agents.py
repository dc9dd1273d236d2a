"""Agents with settings of their own."""

import sys

import pytest

from custom_components.achai.features.mcp.servers import McpServers
from tests.features.mcp.rig import HERE


def system_of(house):
    return house.server.requests[-1]["messages"][0]["content"]


async def test_each_agent_has_its_own_prompt_tools_and_servers(furnished):
    server = {"command": sys.executable, "args": [str(HERE / "real_server.py")]}
    house = await furnished.start(options={"mcp_servers": {"lab": server}})
    settings = {"prompt": "You tutor.", "tools": ["schedules"], "servers": [], "memory": False}
    await house.add_subentry("conversation", "Tutor", llm_hass_api=[], **settings)
    await house.act("reload")

    async def has(agent, tool):
        response = await house.act("call_tool", agent_id=agent, tool=tool)
        return "There is no tool" not in str(response["result"])

    (tool, *_) = house.entry.runtime_data.shared.get(McpServers).tools_of("lab")
    for name in (f"mcp__lab__{tool}", "files__read", "memory__search", "intent__HassTurnOn"):
        assert await has("conversation.achai", name)
        assert not await has("conversation.tutor", name)
    assert await has("conversation.tutor", "time__set_timer")
    await house.act("ask", agent_id="conversation.tutor", text="what is a verb?")
    assert system_of(house).startswith("You tutor.")
    await house.act("ask", text="what is a verb?")
    assert system_of(house).startswith("You are Achai")
    await house.hass.config_entries.async_unload(house.entry.entry_id)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
async def test_a_prompt_file_is_read_as_people_save_it(furnished, tmp_path, encoding):
    (folder := tmp_path / "achai" / "Prompts").mkdir(parents=True)
    (folder / "Butler.MD").write_bytes("你是管家。\r\n{{ 1 + 1 }}".encode(encoding))
    house = await furnished.start(prompt_file="butler.md")
    await house.say("tell me a story")
    assert system_of(house).startswith("你是管家。\n2\n")


async def test_a_prompt_file_that_breaks_is_reported_and_its_last_text_kept(furnished, tmp_path):
    (folder := tmp_path / "achai" / "prompts").mkdir(parents=True)
    house = await furnished.start(prompt="Typed.", prompt_file="p.md")
    for text, start, problem in (
        (None, "Typed.", "no such file"),
        ("Filed.", "Filed.", None),
        ("{% if", "Filed.", "template fails"),
    ):
        if text:
            (folder / "p.md").write_text(text)
        problems = (await house.act("reload"))["problems"]
        assert [problem in found for found in problems] == [True] * bool(problem)
        await house.say("tell me a story")
        assert system_of(house).startswith(start)
