"""Long work and crowds of callers share the event loop, and change no result by that."""

import asyncio
import threading
from collections import Counter

import pytest
from hassil.intents import Intents
from home_assistant_intents import get_intents
from homeassistant.core import callback

from custom_components.achai.agent import codes, pacing
from custom_components.achai.home.catalog import Catalog, Entity
from custom_components.achai.reflex.prefilter import Prefilter


@pytest.fixture
def iteration(hass):
    """Give a function that tells the number of the loop's current iteration."""
    selector = hass.loop._selector  # noqa: SLF001
    count, select = 0, selector.select

    def counted(timeout):
        nonlocal count
        count += 1
        return select(timeout)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selector, "select", counted)
        yield lambda: count


async def test_nothing_yields_while_the_slice_lasts(iteration):
    before = iteration()
    await pacing.admit()
    assert [item async for item in pacing.paced("abc")] == ["a", "b", "c"]
    assert iteration() == before


@pytest.mark.usefixtures("no_slices")
async def test_requests_begin_in_order_one_at_a_time_past_any_that_is_cancelled(iteration):
    begun = {}

    async def request(number):
        await pacing.admit()
        await pacing.admit()  # Its channel and its agent both ask.
        begun[number] = iteration()

    tasks = [asyncio.create_task(request(number)) for number in range(6)]
    await asyncio.sleep(0)
    tasks.pop(2).cancel()
    await asyncio.gather(*tasks, request(6))
    assert list(begun) == [0, 1, 3, 4, 5, 6]
    assert len(set(begun.values())) == 6


@pytest.mark.usefixtures("no_slices")
async def test_a_crowd_and_a_sweep_act_in_iterations_of_their_own(house, iteration):
    calls = Counter()
    house.hass.bus.async_listen("call_service", callback(lambda _: calls.update([iteration()])))
    await asyncio.gather(*(house.say("Turn off the desk lamp", chat=str(n)) for n in range(9)))
    assert house.state("light.desk") == "off"
    await house.say("Turn off all the lights")
    assert {house.state(id_) for id_ in house.entities if id_.startswith("light.")} == {"off"}
    assert house.statuses() == ["succeeded"] * 10
    assert max(calls.values()) <= 3


@pytest.mark.usefixtures("no_slices")
async def test_a_copy_of_the_catalog_keeps_what_changes_while_it_is_filled():
    def lamp(number, name="Lamp"):
        return Entity(f"light.{number}", "light", (f"{name} {number}",), None, None)

    catalog = Catalog(map(lamp, range(9)))
    other = catalog.copies["de"] = catalog.copy()
    filling = asyncio.create_task(other.fill())
    await asyncio.sleep(0)
    assert 0 < len(other.entities) < 7
    for number, entity in ((0, None), (7, lamp(7, "Spot")), (8, None), (9, lamp(9))):
        catalog.put(f"light.{number}", entity)
    await filling
    assert (other.entities, other.named) == (catalog.entities, catalog.named)


async def test_a_long_text_is_searched_for_codes_once_and_off_the_loop(modelled, monkeypatch):
    on_loop, readings = [], codes.readings

    def noted(text, cues):
        if len(text) > codes.LONG_TEXT:
            on_loop.append(threading.current_thread() is threading.main_thread())
        return readings(text, cues)

    monkeypatch.setattr(codes, "readings", noted)
    await modelled.say("Read this; " * 200 + "the door code is 4821")
    assert on_loop == [False]
    assert "the door code is [code]" in str(modelled.server.requests)


def test_the_prefilter_keeps_no_template_parsed():
    """They are so many objects that they set off a full garbage collection."""
    intents = Intents.from_dict(get_intents("en"))
    Prefilter(intents)
    blocks = [data for intent in intents.intents.values() for data in intent.data]
    assert blocks
    assert not any("sentences" in vars(data) for data in blocks)
