"""Tools' schemas, and the calls in a chat, as each server gets them."""

import json

import pytest

from custom_components.achai.agent.messages import AssistantMessage, Call, ToolMessage
from custom_components.achai.agent.model import ToolSpec
from custom_components.achai.agent.references import inlined
from custom_components.achai.providers.schemas import wire_schema
from custom_components.achai.providers.tools import blamed_tool

from .asking import HELLO, TURN_ON, complete, with_results
from .servers import SERVERS, model_at

pytestmark = pytest.mark.usefixtures("socket_enabled")

NUMBER = {"type": "number"}
OLD = {
    "type": "object",
    "properties": {
        "at": {"type": "array", "items": [NUMBER, NUMBER], "additionalItems": False},
        "size": NUMBER | {"minimum": 0, "exclusiveMinimum": True, "exclusiveMaximum": False},
        "same": {"$ref": "#/properties/at/items/1"},
        "id": {"$id": "#/properties/id", "default": {"items": [1]}},
    },
}


def test_old_drafts_are_respelled():
    assert wire_schema(OLD)["properties"] == {
        "at": {"type": "array", "prefixItems": [NUMBER, NUMBER], "maxItems": 2, "items": {}},
        "size": NUMBER | {"exclusiveMinimum": 0},
        "same": NUMBER,
        "id": {"default": {"items": [1]}},
    }


@pytest.mark.parametrize("provider", SERVERS)
async def test_every_server_takes_an_old_draft(session, provider):
    async with SERVERS[provider]() as server:
        await complete(model_at(session, server), tools=[ToolSpec("old", "Old.", OLD)])
    assert (server.rejections, server.seen(server.requests[0]).tools) == ([], ["old"])


async def test_odd_property_names_go_there_and_back(session):
    place = {"type": "object", "properties": {"城市": {"type": "string"}}, "required": ["城市"]}
    properties = {"$filter": {"type": "string"}, "filter": {"items": {"$ref": "#/$defs/place"}}}
    tools = [ToolSpec("find", "Find.", {"properties": properties, "$defs": {"place": place}})]
    async with SERVERS["anthropic"]() as server:
        model = model_at(session, server)
        await complete(model, tools=tools)
        schema = server.requests[0]["tools"][0]["input_schema"]
        (odd, _), (city,) = schema["properties"], schema["$defs"]["place"]["required"]
        assert schema["$defs"]["place"]["properties"][city]["description"] == "城市"
        written = {odd: "a", "filter": [{city: "北京"}]}
        server.script = [[("find", written)]]
        message = (await complete(model, tools=tools)).message
        assert message.calls[0].arguments == {"$filter": "a", "filter": [{"城市": "北京"}]}
        await complete(model, HELLO, *with_results(message), tools=tools)
    assert ("call", "find", written) in server.seen(server.requests[-1]).messages
    assert server.rejections == []


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai_compatible"])
async def test_a_refused_tool_is_left_out_until_it_changes(session, provider):
    bad = ToolSpec("bad", "Bad.", {"properties": {"a": {"type": "float"}}})
    async with SERVERS[provider]() as server:
        model = model_at(session, server)
        for _ in range(2):
            reply = await complete(model, tools=[TURN_ON, bad])
            assert [name for name, _ in reply.refused_tools] == ["bad"]
        reply = await complete(model, tools=[ToolSpec("bad", "Mended.", {})])
    shown = [server.seen(body).tools for body in server.requests]
    assert shown == [[TURN_ON.name, "bad"], [TURN_ON.name], [TURN_ON.name], ["bad"]]
    assert reply.refused_tools == ()


def test_only_an_error_about_one_schema_blames_a_tool():
    tools = [TURN_ON, other := ToolSpec("other", "", {})]
    assert blamed_tool("tools[0].function_declarations[1].parameters: bad", tools) is other
    for error in ("tools.5.custom.input_schema: bad", "tools.0.cache_control: not in the schema"):
        assert blamed_tool(error, tools) is None


async def test_ollama_gets_no_references(session):
    node = {"type": "object", "properties": {"size": NUMBER, "next": {"$ref": "#/$defs/a~1b"}}}
    first = {"allOf": [{"$ref": "#/$defs/a~1b"}], "description": "First"}
    schema = {"properties": {"first": first}, "$defs": {"a/b": node}}
    async with SERVERS["ollama"]() as server:
        await complete(model_at(session, server), tools=[ToolSpec("walk", "Walk.", schema)])
    written = {"type": "object", "properties": {"size": NUMBER, "next": {"type": "object"}}}
    assert server.requests[0]["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {"first": written | {"description": "First"}},
    }


def test_references_that_multiply_stay_small():
    levels = {
        str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "abc"}}
        for n in range(40)
    }
    assert len(json.dumps(inlined({"$ref": "#/$defs/0", "$defs": levels}))) < 20_000


async def test_a_list_is_replayed_as_the_schema_shows_it(vendor, model):
    many = [*"abcdefghi"]
    for names, result, replayed in (
        (["Lamp"], {}, ["Lamp"]),
        (["Lamp", "Fan"], {}, ["Lamp", "Fan"]),
        (many, {}, [", ".join(many)]),
        (["Lamp", "Fan"], {"error": "Invalid arguments", "parameters": {}}, [["Lamp", "Fan"]]),
    ):
        call = Call(TURN_ON.name, {"name": names})
        answer = ToolMessage(call.id, call.tool, result, error=bool(result))
        await complete(model, HELLO, AssistantMessage(calls=(call,)), answer)
        seen = vendor.seen(vendor.requests[-1]).messages
        assert [part[2]["name"] for part in seen if part[0] == "call"] == replayed
