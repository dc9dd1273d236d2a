"""The actions."""

import asyncio

import pytest
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError, Unauthorized
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components.achai.api import Level, async_register_tool, tool
from tests.vendor_server import Hang, HttpError

NEXT = [("media_player__HassMediaNext", {})]


async def test_ask_tells_who_answered_and_what_was_done(house):
    finished = async_capture_events(house.hass, "achai_turn_finished")
    response = await house.act("ask", text="turn off the desk lamp")
    assert (response["status"], response["handled_by"]) == ("done", "reflex")
    assert response["receipts"][0]["targets"] == ["light.desk"]
    house.server.script = [NEXT, "Done."]
    response = await house.act("ask", text="Something else", agent_id="conversation.achai")
    assert (response["speech"], response["handled_by"]) == ("Done.", "model")
    assert response["usage"] == {"input_tokens": 200, "output_tokens": 20, "cached_tokens": 120}
    assert [event.data["handled_by"] for event in finished] == ["reflex", "model"]
    assert "Something" not in str(finished[1].data)


async def test_a_request_id_acts_once(modelled, member):
    modelled.server.script = [NEXT, "Done."]
    ask = {"text": "Skip", "request_id": "r1"}
    first, second = await asyncio.gather(modelled.act("ask", **ask), modelled.act("ask", **ask))
    await modelled.restart()
    assert second == await modelled.act("ask", **ask) == first | {"replayed": True}
    assert modelled.state("media_player.speaker", "media_track") == 1
    assert not (await modelled.act("ask", member, **ask))["replayed"]
    with pytest.raises(ServiceValidationError, match="r1"):
        await modelled.act("ask", text="Other", request_id="r1")


async def test_a_request_that_was_cut_short_is_not_run_again(modelled):
    modelled.server.script = [NEXT, hang := Hang()]
    asking = asyncio.create_task(modelled.act("ask", text="Skip", request_id="r1"))
    await hang.started.wait()
    asking.cancel()
    await hang.left.wait()
    assert (await modelled.act("ask", text="Skip", request_id="r1"))["status"] == "unknown"
    assert len(modelled.server.requests) == 2


async def test_cancel_closes_the_request_of_ones_own_chat(modelled, member):
    modelled.server.script = [NEXT, hang := Hang()]
    asking = asyncio.create_task(modelled.act("ask", text="Skip", conversation_id="a"))
    await hang.started.wait()
    await modelled.act("cancel", member, False, conversation_id="a")
    assert (await modelled.act("status"))["running_turns"] == 1
    await modelled.act("cancel", respond=False, conversation_id="a")
    await hang.left.wait()
    assert (await asking)["speech"] == "Skipped ahead on the Speaker. Stopped."


async def test_a_call_that_is_cancelled_is_unknown_and_the_chat_stays_whole(modelled):
    running = asyncio.Event()

    @tool("test__slow", level=Level.ALLOW)
    async def slow(context):
        """Never end."""
        running.set()
        await asyncio.Event().wait()

    async_register_tool(modelled.hass, slow)
    modelled.server.script = [[("test__slow", {}), *NEXT], "Still here."]
    asking = asyncio.create_task(modelled.act("ask", text="Go", conversation_id="a"))
    await running.wait()
    await modelled.restart()
    assert ((await asking)["status"], modelled.statuses()) == ("unknown", ["unknown"])
    assert (await modelled.act("ask", text="Hi", conversation_id="a"))["speech"] == "Still here."
    assert modelled.state("media_player.speaker", "media_track") == 0


async def test_a_timeout_ends_the_turn(modelled):
    modelled.server.script = [Hang()]
    response = await modelled.act("ask", text="Hello", timeout=0.2)
    assert (response["status"], response["speech"]) == ("failed", "I ran out of time.")


async def test_clear_chat_erases_only_what_the_caller_may(modelled, member):
    await modelled.act("ask", text="Mine", conversation_id="a")
    with pytest.raises(ServiceValidationError):
        await modelled.act("clear_chat", member, False, conversation_id="a")
    await modelled.act("ask", member, text="Theirs", conversation_id="b")
    await modelled.act("clear_chat", respond=False, conversation_id="b")
    assert modelled.sql("SELECT text FROM messages WHERE role = 'user'") == [("Mine",)]


async def test_a_failure_that_nobody_would_read_is_raised(modelled):
    modelled.server.script = [HttpError(402)]
    with pytest.raises(HomeAssistantError, match="credit"):
        await modelled.act("ask", respond=False, text="Hello")


async def test_bad_calls_name_their_cause(house, member):
    with pytest.raises(ServiceValidationError, match=r"conversation\.other"):
        await house.act("ask", text="Hi", agent_id="conversation.other")
    with pytest.raises(Unauthorized):
        await house.act("call_tool", member, tool="time__now")
    with pytest.raises(Unauthorized):
        await house.act("status", member)
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    with pytest.raises(ServiceValidationError) as raised:
        await house.act("ask", text="Hi")
    assert raised.value.translation_key == "not_loaded"
