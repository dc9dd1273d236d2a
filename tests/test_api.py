"""Tools from other integrations."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import pytest

from custom_components.achai.api import Level, ToolError, async_register_tool, tool


async def test_the_example_in_the_docs_works(modelled):
    docs = (Path(__file__).parents[1] / "docs" / "extending.md").read_text()
    example = {}
    exec(re.search(r"```python\n(.*?)```", docs, re.DOTALL)[1], example)
    await example["async_setup_entry"](modelled.hass, modelled.entry)
    modelled.server.script = [[("feeder__feed", {"grams": "40"})]]
    assert await modelled.say("Feed the cat") == "Do you want me to run the feeder (grams: 40)?"
    assert "feeder__feed" in modelled.shown_tools()
    await modelled.say("yes")
    assert modelled.results()[-1] == {"fed": 40}


async def test_the_signature_is_the_schema(modelled):
    @tool("test__paint", level=Level.READ, core=True)
    async def paint(
        context,
        colour: Literal["red", "blue"],
        coats: Annotated[int, "How many", {"minimum": 1}] = 1,
        walls: list[str] | None = None,
    ):
        """Paint."""
        return [colour, coats, walls, context.request.caller.key]

    unregister = async_register_tool(modelled.hass, paint)
    for refused, why in ((paint, "already registered"), (replace(paint, name="paint"), "named")):
        with pytest.raises(ValueError, match=why):
            async_register_tool(modelled.hass, refused)
    await modelled.restart()
    await modelled.say("Hello")
    (shown,) = (t["function"] for t in modelled.server.requests[0]["tools"] if "paint" in str(t))
    assert shown["parameters"] == {
        "type": "object",
        "properties": {
            "colour": {"type": "string", "enum": ["red", "blue"]},
            "coats": {"type": "integer", "description": "How many", "minimum": 1},
            "walls": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["colour"],
    }
    response = await modelled.call("test__paint", colour="Red", coats=2.0, walls="north")
    assert response["result"] == {"result": ["red", 2, ["north"], f"user:{modelled.owner.id}"]}
    unregister()
    assert (await modelled.call("test__paint", colour="red"))["error"]


@pytest.mark.parametrize(
    ("how", "error", "status"),
    [
        ("refuse", "Empty hopper", "failed"),
        ("crash", "failed with KeyError", "failed"),
        ("hang", "do not repeat", "unknown"),
    ],
)
async def test_a_tool_that_goes_wrong_is_a_result(modelled, how, error, status):
    @tool("test__bad", level=Level.ALLOW, timeout=0.05)
    async def bad(context):
        """Go wrong."""
        if how == "hang":
            await asyncio.Event().wait()
        raise ToolError("Empty hopper") if how == "refuse" else KeyError("secret")

    async_register_tool(modelled.hass, bad)
    assert error in (await modelled.call("test__bad"))["result"]["error"]
    assert modelled.statuses() == [status]


async def test_a_huge_result_is_cut_with_a_note(modelled):
    @tool("test__big", level=Level.READ)
    async def big(context):
        """Say a lot."""
        return "字" * 100_000

    async_register_tool(modelled.hass, big)
    modelled.server.script = [[("test__big", {})]]
    await modelled.say("Go")
    assert modelled.results()[0]["note"].startswith("Cut")
    assert len(modelled.server.raw_requests[-1]) < 20_000


def test_a_bad_tool_is_refused_when_it_is_made():
    async def untyped(context, thing):
        """Do."""

    with pytest.raises(TypeError, match="Parameter thing of untyped"):
        tool("test__untyped", level=Level.READ)(untyped)
