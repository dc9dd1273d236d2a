"""Think, act, observe: through Assist, against a scripted server."""

import asyncio

import pytest

from custom_components.achai.api import Level, async_register_tool, tool
from tests.vendor_server import Chunks, Drop, Hang, HttpError, call_chunk, chunk

LAMP_ON = [("intent__HassTurnOn", {"name": "Floor Lamp"})]


async def test_a_call_is_run_and_its_result_goes_back(modelled):
    modelled.server.script = [LAMP_ON, "It is on."]
    assert await modelled.say("Some light to read by") == "It is on."
    assert modelled.state("light.floor_lamp") == "on"
    assert modelled.results()[0]["changed"][0].startswith("Floor Lamp: on")


@pytest.mark.parametrize(
    ("after", "speech"),
    [
        (Chunks(chunk("stop")), "Turned on the Floor Lamp."),
        (
            HttpError(400),
            "Turned on the Floor Lamp. The language model's server rejected my request.",
        ),
    ],
)
async def test_the_user_hears_what_was_done_if_the_model_does_not_say(modelled, after, speech):
    modelled.server.script = [LAMP_ON, after]
    assert (await modelled.say("Lamp")).startswith(speech)


async def test_silence_is_reported(modelled):
    modelled.server.script = [Chunks(chunk("stop"))]
    assert await modelled.say("Hello") == "The language model gave no answer."


async def test_rounds_are_limited(furnished):
    house = await furnished.start(reflexes=False, max_rounds=3)
    house.server.script = [LAMP_ON, *[[("time__now", {})]] * 5]
    assert (await house.say("Go on")).startswith("Turned on the Floor Lamp. I couldn't finish")
    assert len(house.server.requests) == 3


async def test_a_call_written_as_text_is_neither_run_nor_spoken(modelled):
    modelled.server.script = ['{"name":"HassTurnOn","arguments":{"name":"Floor Lamp"}}', "Sorry."]
    assert await modelled.say("Lamp") == "Sorry."
    assert modelled.state("light.floor_lamp") == "off"
    assert "nothing ran" in modelled.server.requests[1]["messages"][-1]["content"]


async def test_a_bad_call_is_explained_to_the_model_and_not_run(modelled):
    for call, error in [
        (("intent__HassTurnOn", '{"name":"Floor Lamp","domain":'), "not a whole JSON object"),
        (("lamp__on", {}), "There is no tool lamp__on"),
        (("light__HassLightSet", {"name": "Floor Lamp", "brightness": 300}), "maximum of 100"),
        (("intent__HassTurnOn", {"room": "Lounge", "domain": "light"}), "'room' was unexpected"),
    ]:
        before = modelled.snapshot()
        modelled.server.script = [[call], "Oops."]
        await modelled.say("Lamp", chat=error)
        assert error in modelled.results()[0]["error"]
        assert not modelled.changed_since(before)
        assert not modelled.statuses()


async def test_a_tool_is_known_by_its_name_from_before_namespaces(modelled):
    modelled.server.script = [[("HassTurnOn", {"name": "Floor Lamp"})]]
    await modelled.say("Lamp")
    assert modelled.state("light.floor_lamp") == "on"


async def test_reads_run_side_by_side_and_effects_in_order(modelled):
    both_reading, order = asyncio.Barrier(2), []

    @tool("test__read", level=Level.READ, timeout=5)
    async def read(context):
        """Return only once another read has started."""
        await both_reading.wait()
        order.append("read")

    @tool("test__write", level=Level.ALLOW)
    async def write(context, yields: int):
        """Take a while."""
        for _ in range(yields):
            await asyncio.sleep(0.001)
        order.append(yields)

    async_register_tool(modelled.hass, read)
    async_register_tool(modelled.hass, write)
    writes = [("test__write", {"yields": count}) for count in (20, 0)]
    modelled.server.script = [[*writes, ("test__read", {}), ("test__read", {})]]
    await modelled.say("Go")
    assert order == [20, 0, "read", "read"]


async def test_the_next_turn_of_a_chat_waits(modelled):
    modelled.server.script = [slow := Hang(then="First."), "Elsewhere.", "Second."]
    first = asyncio.create_task(modelled.say("One"))
    await slow.started.wait()
    second = asyncio.create_task(modelled.say("Two"))
    assert await modelled.say("Three", chat="other") == "Elsewhere."
    slow.release()
    assert [await first, await second] == ["First.", "Second."]
    assert modelled.server.requests[-1]["messages"][2]["content"] == "First."


HALF_A_CALL = call_chunk("intent__HassTurnOn", '{"name":"Floor Lamp"}', index=0, id="a")


@pytest.mark.parametrize(
    ("steps", "english", "chinese"),
    [
        (lambda: [Drop(HALF_A_CALL)], "cut off", "中断"),
        (lambda: [Hang(HALF_A_CALL)], "taking too long", "超时"),
        (lambda: [HttpError(429, code="insufficient_quota")], "run out of credit", "额度"),
    ],
)
async def test_a_failing_server_is_spoken_of_and_the_chat_goes_on(
    furnished, steps, english, chinese
):
    house = await furnished.start({"stall_timeout": 0.2}, reflexes=False)
    for text, expected in (("Lamp please", english), ("开灯", chinese)):
        house.server.script = steps() * 4
        result = await house.converse(text)
        assert expected in result.response.speech["plain"]["speech"]
        assert result.response.error_code is not None
    assert house.state("light.floor_lamp") == "off"
    house.server.script = ["Back again."]
    assert await house.say("Hello?") == "Back again."


async def test_a_server_that_is_down_is_spoken_of(furnished, unused_tcp_port):
    house = await furnished.start({"base_url": f"http://127.0.0.1:{unused_tcp_port}/v1"})
    assert await house.say("Tell me a joke") == "I can't reach the language model."
    assert (await house.act("status"))["models"] == [{"name": "Test model", "state": "unreachable"}]


async def test_a_key_that_stops_working_raises_a_repair_until_it_works(modelled, issue_registry):
    modelled.server.script = [HttpError(401, code="invalid_api_key")]
    assert "API key" in await modelled.say("Hello")
    assert [key for domain, key in issue_registry.issues if domain == "achai"]
    await modelled.say("Hello")
    assert not [key for domain, key in issue_registry.issues if domain == "achai"]
