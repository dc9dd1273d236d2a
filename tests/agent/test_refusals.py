"""Slips in a model's calls, and a server that refuses a call or a tool."""

from dataclasses import replace
from itertools import product

from homeassistant.helpers import issue_registry as ir
from jsonschema import Draft202012Validator, validate

from custom_components.achai.agent import planning
from custom_components.achai.api import Level, async_register_tool, tool
from tests.vendor_server import Chunks, HttpError, chunk

REASON = "`/name`: expected string, but got array"
REFUSAL = HttpError(400, REASON, code="tool_use_failed")


async def test_slips_behind_a_reference_are_mended():
    count, node = {"$ref": "#/$defs/count"}, {"$ref": "#/$defs/node"}
    properties = {
        "count": count,
        "counts": {"type": "array", "items": {"allOf": [count]}},
        "next": {"anyOf": [node, {"type": "null"}]},
    }
    schema = {
        "type": "object",
        "properties": {"first": node},
        "$defs": {
            "count": {"type": "integer"},
            "node": {"type": "object", "properties": properties, "required": ["next"]},
        },
    }
    inner = '{"count": "4", "next": null}'
    arguments = {"first": {"count": "2", "counts": "3", "next": inner}}
    assert await planning.validate(arguments, schema) == {
        "first": {"count": 2, "counts": [3], "next": {"count": 4, "next": None}}
    }


def test_the_quick_check_accepts_what_jsonschema_does_of_everyday_values():
    schemas = [
        {"type": "string", "enum": ["a", "abc"]},
        {"type": "string", "minLength": 1, "maxLength": 2},
        {"type": "integer", "minimum": 0, "maximum": 100},
        {"type": "number", "minimum": 0.5},
        {"anyOf": [{"type": "string", "enum": ["a"]}, {"type": "integer", "maximum": 1}]},
        {"type": "boolean", "default": False},
        {"type": "array", "items": {"type": "integer"}, "minItems": 1, "maxItems": 2},
    ]
    values = ["", "a", "b", "abc", -1, 0, 1, 100, 101, 0.25, 2.5, True, None, {}]
    values += [[], [1], [True], [1, 2, 3]]
    for schema, value in product(schemas, values):
        fits = planning._fits_simple_schema(value, schema)  # noqa: SLF001
        assert fits is Draft202012Validator(schema).is_valid(value), (schema, value)


async def test_the_model_is_told_of_a_refused_call_a_few_times(modelled):
    server = modelled.server
    midway = Chunks(chunk(content="Sure. "), REFUSAL.content)
    server.script = [REFUSAL, midway, [("intent__HassTurnOn", {"name": "Floor Lamp"})], "On."]
    assert await modelled.say("Some light to read by") == "On."
    assert REASON in server.requests[1]["messages"][-1]["content"]
    assert modelled.state("light.floor_lamp") == "on"

    server.requests.clear()
    server.rule = lambda body: REFUSAL
    assert "rejected my request" in await modelled.say("Again")
    assert len(server.requests) == 3


async def test_a_reflex_call_is_replayed_as_its_tool_is_shown(furnished):
    house = await furnished.start()
    await house.say("Turn on the floor lamp")
    await house.say("Turn off the desk lamp and the floor lamp")
    assert not house.server.requests
    await house.say("Tell me a story")
    body = house.server.requests[-1]
    schemas = {t["function"]["name"]: t["function"]["parameters"] for t in body["tools"]}
    calls = [part for part in house.server.seen(body).messages if part[0] == "call"]
    assert len(calls) == 3
    for _, name, arguments in calls:
        validate(arguments, schemas[name])


async def test_a_refused_tool_raises_a_repair_and_the_others_work(modelled):
    @tool("test__odd", level=Level.READ, core=True)
    async def odd(context):
        """Have a schema that no server takes."""

    async_register_tool(modelled.hass, replace(odd, shown={"properties": {"a": {"type": "float"}}}))
    modelled.server.script = ["Hello."]
    assert await modelled.say("Hello") == "Hello."
    assert "intent__HassTurnOn" in modelled.shown_tools()
    issue = ir.async_get(modelled.hass).async_get_issue("achai", "not_loaded")
    assert "test__odd" in issue.translation_placeholders["problems"]
    assert "test__odd" in modelled.server.rejections.pop()
