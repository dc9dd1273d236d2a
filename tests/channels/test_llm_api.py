"""Achai's own LLM API, as other agents and HA's MCP server use it."""

import asyncio
import json

import httpx
import pytest
from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import llm
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from pytest_homeassistant_custom_component.common import MockConfigEntry

from tests.broker import broker  # noqa: F401

FACT = "The spare key is under the blue pot"


async def api_for(house, user=None, device=None):
    context = Context(user_id=user.id) if user else None
    return await llm.async_get_api(
        house.hass, "achai", llm.LLMContext("other", context, None, "conversation", device)
    )


async def call(api, tool, **arguments):
    return await api.async_call_tool(llm.ToolInput(tool, arguments))


def waiting(house):
    return house.sql("SELECT approval_id, level FROM receipts WHERE status = 'waiting'")


async def test_what_needs_a_yes_waits_for_an_admin_and_is_its_callers(furnished, member):
    options = {"confirm": {"tools": ["memory__save"]}}
    house = await furnished.start(options=options, llm_hass_api=["assist", "achai"])
    api = await api_for(house, member)
    first, second = await asyncio.gather(*(call(api, "memory__save", text=FACT) for _ in "12"))
    assert "administrator" in first.data["status"]
    assert "already waits" in second.data["error"]
    assert not (await call(api, "memory__search", query="spare key")).data["results"]
    ((approval_id, level),) = waiting(house)
    assert level == "admin"
    assert not house.sql("SELECT * FROM messages")
    assert (await house.act("approve", approval_id=approval_id))["status"] == "succeeded"
    (found,) = (await call(api, "memory__search", query="spare key")).data["results"]
    assert found["text"] == FACT
    for other in (await api_for(house), await api_for(house, device=house.satellite)):
        assert not (await call(other, "memory__search", query="spare key")).data["results"]
    assert "Invalid arguments" in (await call(api, "memory__search")).data["error"]

    await house.say("ponder")
    assert "Achai keeps" not in house.server.requests[-1]["messages"][0]["content"]

    await house.hass.config_entries.async_unload(house.entry.entry_id)
    assert "achai" not in [each.id for each in llm.async_get_apis(house.hass)]
    with pytest.raises(HomeAssistantError):
        await call(api, "memory__search", query="key")


async def test_an_mcp_client_uses_it(furnished, broker, hass_client, hass_access_token):  # noqa: F811
    pump = {"name": "pump", "type": "bool", "access": "write", "command_topic": "pump/set"}
    options = {"iot_devices": [pump]}
    house = await furnished.start(options=broker.options | options)
    assert not (await house.act("reload"))["problems"]
    await house.act("add_document", title="Boiler", text="Bleed the radiators in May.", wait=True)
    peer = await broker.client("pump/set")
    entry = MockConfigEntry(domain="mcp_server", data={"llm_hass_api": ["achai"]})
    entry.add_to_hass(house.hass)
    assert await house.hass.config_entries.async_setup(entry.entry_id)
    url = str((await hass_client()).make_url("/api/mcp"))
    headers = {"Authorization": f"Bearer {hass_access_token}"}
    async with (
        httpx.AsyncClient(headers=headers, verify=False, trust_env=False) as http,
        streamable_http_client(url, http_client=http) as streams,
        ClientSession(*streams[:2]) as session,
    ):

        async def use(tool, **arguments):
            return json.loads((await session.call_tool(tool, arguments)).content[0].text)

        await session.initialize()
        tools = {tool.name: tool for tool in (await session.list_tools()).tools}
        kinds = {name.partition("__")[0] for name in tools}
        assert kinds == {"memory", "knowledge", "skill", "iot"}
        assert tools["memory__search"].annotations.read_only_hint
        assert tools["iot__set"].input_schema["required"] == ["name", "value"]
        assert (await use("memory__save", text=FACT))["id"]
        assert "error" in await use("memory__save", text="The alarm code is 4821")
        assert (await use("knowledge__search", query="radiators"))["results"]
        skill = (await use("skill__call", name="zzz"))["skills"][0]
        assert "instructions" in await use("skill__call", name=skill)
        assert skill in (await session.get_prompt("Achai")).messages[0].content.text
        assert "error" not in await use("iot__set", name="pump", value="on")
    assert await peer.hear()
    assert house.statuses() == ["succeeded", "failed", "succeeded"]
    assert house.sql("SELECT DISTINCT caller FROM receipts") == [(f"user:{house.owner.id}",)]
