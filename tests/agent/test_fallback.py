"""A second model takes over from the first."""

import pytest

from custom_components.achai.providers import fallback
from tests.vendor_server import Drop, HttpError, VendorServer, text_chunks

NO_QUOTA = HttpError(429, "You exceeded your current quota.", code="insufficient_quota")
COFFEE = [("intent__HassTurnOn", {"name": "Coffee Maker"})]


@pytest.fixture
async def spare(house):
    async with VendorServer() as server:
        settings = {"provider": "openai_compatible", "base_url": server.url, "model": "spare"}
        await house.change_agent(fallback_model=await house.add_subentry("model", "S", **settings))
        yield server
        assert not server.rejections


async def test_it_goes_on_from_what_ran_and_repeats_nothing(house, spare):
    house.server.script = [COFFEE, NO_QUOTA]
    spare.script = [COFFEE, "It is brewing."]
    assert await house.say("I could do with a coffee") == "It is brewing."
    assert [m["role"] for m in spare.requests[0]["messages"][-2:]] == ["assistant", "tool"]
    assert house.statuses() == ["succeeded"]


async def test_the_first_model_rests_and_then_returns(house, spare, monkeypatch):
    monkeypatch.setattr(fallback, "REST_SECONDS", 0)
    house.server.script, spare.script = [NO_QUOTA, "Back.", NO_QUOTA], ["One.", "Two.", "Three."]
    assert [await house.say("tell me a story") for _ in range(2)] == ["One.", "Back."]
    monkeypatch.setattr(fallback, "REST_SECONDS", 60)
    assert [await house.say("tell me a story") for _ in range(2)] == ["Two.", "Three."]
    assert len(house.server.requests) == 3


async def test_the_first_repeats_nothing_of_the_second_either(house, spare):
    house.server.script = [NO_QUOTA, COFFEE, "It is brewing."]
    spare.script = [COFFEE, NO_QUOTA]
    assert await house.say("I could do with a coffee") == "It is brewing."
    assert house.statuses() == ["succeeded"]


async def test_a_reply_that_has_begun_is_not_spoken_twice(house, spare):
    house.server.script = [Drop(*text_chunks("Once upon a time there was a house. And")[:-1])]
    assert (await house.act("ask", text="tell me a story"))["status"] == "failed"
    assert not spare.requests


async def test_reflexes_work_with_every_model_away(house, spare):
    await house.server.stop()
    spare.script = [NO_QUOTA]
    assert (await house.act("ask", text="tell me a story"))["status"] == "failed"
    assert len(spare.requests) == 1
    await house.say("turn off the desk lamp")
    assert house.state("light.desk") == "off"


async def test_a_small_fallback_gets_what_fits_and_leaves_the_first_its_window(unfurnished):
    house = await unfurnished.start({"context_tokens": 100_000}, summary_mode="disabled")
    async with VendorServer() as small:
        settings = {"provider": "openai_compatible", "base_url": small.url, "model": "small"}
        model = await house.add_subentry("model", "S", context_tokens=4096, **settings)
        await house.change_agent(fallback_model=model)
        house.server.script, small.script = [*["Yes."] * 8, NO_QUOTA], [small.overflow(), "Here."]
        for _ in range(8):
            await house.act("ask", text="a long story " * 600, conversation_id="c")
        assert (await house.act("ask", text="go on", conversation_id="c"))["speech"] == "Here."
    assert len(small.raw_requests[-1]) < 4096 * 4
    (agent,) = house.entry.runtime_data.shared.agents.values()
    assert agent.compressor.counter(agent.model).ceiling > 100_000
