"""Tokens and turns are counted, and the budget holds."""

import asyncio
from contextlib import aclosing
from datetime import timedelta

from homeassistant.components.homeassistant.exposed_entities import async_should_expose
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.achai.agent import running as background
from custom_components.achai.agent.messages import UserMessage
from custom_components.achai.agent.model import Prompt
from tests.features.memory.conftest import stored
from tests.features.memory.test_archiving import ANSWER, archive
from tests.vendor_server import Chunks, Drop, Hang, HttpError, chunk, text_chunks

KEYS = ("tokens_in", "tokens_out", "tokens_cached", "reflex_share", "waiting_approvals")


def figures(house):
    return [house.state(f"sensor.achai_usage_{key}") for key in KEYS]


async def usage(house):
    return (await house.act("status"))["usage"]


async def test_sensors_are_written_in_batches_and_outlast_a_restart(house):
    await house.say("Turn off the desk lamp")
    await house.say("Tell me a story")
    await house.act("ask", text="Unlock the front door", user=False)
    await house.call("homeassistant__GetLiveContext", name="Desk Lamp")
    await house.hass.async_block_till_done()
    assert figures(house) == ["0", "0", "0", "unknown", "0"]
    assert not house.sql("SELECT * FROM marks WHERE kind = 'usage'")

    async_fire_time_changed(house.hass, dt_util.utcnow() + timedelta(seconds=11))
    await house.hass.async_block_till_done()
    assert figures(house) == ["100", "10", "60", "66.7", "1"]
    assert float(house.state("sensor.achai_usage_reply_time")) > 0

    await house.say("Tell me another")
    await house.restart()
    assert figures(house) == ["200", "20", "120", "50.0", "1"]
    assert house.state("sensor.achai_usage_tokens_in", "state_class") == "total_increasing"
    for key in (*KEYS, "reply_time"):
        assert not async_should_expose(house.hass, "conversation", f"sensor.achai_usage_{key}")


async def test_tokens_are_estimated_where_the_server_gives_none(house):
    house.server.script += [HttpError(400, "No.")]
    await house.say("Tell me a story")
    assert (before := await usage(house))["tokens_today"] == 0

    words = "Once upon a time. " * 20
    for step in (Chunks(*text_chunks(words)), Drop(chunk(content=words))):
        house.server.script += [step]
        await house.say("Tell me a story")
        after = await usage(house)
        assert after["input_tokens"] - before["input_tokens"] > 100
        assert 60 < after["output_tokens"] - before["output_tokens"] < 150
        before = after

    house.server.script += [hang := Hang(chunk(content=words))]
    model = next(iter(house.entry.runtime_data.shared.agents.values())).model
    async with asyncio.timeout(5), aclosing(model.stream(Prompt("", [UserMessage("Hi")]))) as it:
        await anext(it)
    hang.release()
    assert (await usage(house))["output_tokens"] > before["output_tokens"]


async def test_past_the_budget_only_reflexes_answer_until_midnight(furnished, monkeypatch):
    monkeypatch.setattr(background, "QUIET_SECONDS", 0)
    house = await furnished.start(options={"daily_tokens": 110.0})
    await house.say("I have a greyhound")
    await house.restart()
    assert "budget" in await house.say("Tell me a story", chat="other")
    assert "预算" in await house.say("给我讲个故事", chat="other")
    await house.say("Turn off the desk lamp", chat="other")
    assert house.state("light.desk") == "off"
    for _ in range(3):
        await archive(house)
    assert len(house.server.requests) == 1
    assert (await usage(house))["over_budget"]

    midnight = dt_util.start_of_local_day(dt_util.now().date() + timedelta(days=1))
    with monkeypatch.context() as clock:
        clock.setattr(dt_util, "now", lambda: midnight - timedelta(seconds=1))
        assert (await usage(house))["over_budget"]
        clock.setattr(dt_util, "now", lambda: midnight)
        assert (await usage(house))["tokens_today"] == 0
        await house.act("clear_chat", conversation_id="other", respond=False)
        await archive(house, ANSWER)
        assert await stored(house, "fact") == ["I have a greyhound"]
        assert (await usage(house))["tokens_today"] == 110
