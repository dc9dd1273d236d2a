"""What a small model is shown for a sentence, and what comes of its calls."""

import json

import pytest

from demo.furnishing import CURTAIN
from tests.features.devices.test_brief import put
from tests.house import LIST
from tests.vendor_server import HttpError, VendorServer

SMALL = {"model": "tiny:0.5b"}
SWITCHING = ["turn_on", "turn_off"]


@pytest.fixture
async def small(unfurnished):
    await unfurnished.furnish()
    return await unfurnished.start(SMALL, reflexes=False)


async def shown(house, text, **more):
    """Return each tool of the turn's first request, with the names that it allows."""
    first = len(house.server.requests)
    await house.say(text, **{"chat": None} | more)
    tools = (tool["function"] for tool in house.server.requests[first].get("tools", ()))
    return {
        t["name"]: t["parameters"].get("properties", {}).get("name", {}).get("enum") for t in tools
    }


async def test_it_is_shown_the_verbs_of_the_devices_that_fit(small):
    for text, verbs in {
        "Desk lamp off": SWITCHING,
        "Close the bedroom curtains": ["close", "open"],
        "Lock the front door": ["unlock", "lock"],
        "Pause the speaker": ["resume", "pause", *SWITCHING],
    }.items():
        assert [*await shown(small, text)] == verbs, text
        assert small.server.requests[-1]["messages"][-1]["content"] == text
    both = await shown(small, "Turn on the desk lamp and the coffee maker")
    assert sorted(both["turn_on"]) == ["Coffee Maker", "Desk Lamp"]
    assert "set_temperature" in await shown(small, "Set the temperature in the bedroom to 22")
    assert "mute" in await shown(small, "Silence the speaker")
    assert [*await shown(small, "Dim the desk lamp to 30%")] == ["set_brightness"]
    assert [*await shown(small, "Dim the desk lamp")] == ["dim"]
    assert "set_color" not in await shown(small, "Desk lamp to red")
    assert "set_color" in await shown(small, "Floor lamp to red")


async def test_questions_and_small_talk_get_no_tool_that_acts(small):
    assert await shown(small, "Is the desk lamp on?") == {}
    assert "Desk Lamp" in small.server.requests[-1]["messages"][-1]["content"]
    put(small, "scene.night", "Good Night", "unknown")
    for text in ("Hello there", "Good afternoon", "Tell me a joke"):
        assert await shown(small, text) == {}, text
    assert await shown(small, "What is on the shopping list?") == {"read_list": ["Shopping List"]}
    for text in ("Can you turn the desk lamp off?", "Is the desk lamp on? Switch it off"):
        assert "turn_off" in await shown(small, text), text


async def test_other_tools_stay_within_reach(small):
    put(small, "select.wash", "Washer Program", "Eco", options=["Eco", "Quick"])
    for text, tool in [
        ("Remember that I like tea", "memory__"),
        ("Turn off the desk lamp in ten minutes", "time__"),
        ("Put milk on the shopping list", "add_item"),
        ("What is 17 times 23?", "math__calculate"),
        ("Good night", "skill__call"),
        ("Washer program to quick", "home__action"),
    ]:
        assert any(name.startswith(tool) for name in await shown(small, text)), text


@pytest.mark.parametrize("language", ["lb", "en"])
async def test_a_language_with_no_word_lists_gets_its_devices(small, language):
    await small.add("cover.rollo", "Rollo", "study", "open", CURTAIN)
    tools = await shown(small, "Mach bitte das Rollo zu", language=language)
    assert "close" in tools
    assert "tools__search" in tools
    assert {"turn_off", "close"} <= {*await shown(small, "Mach das Licht aus", language=language)}


async def test_chinese(unfurnished):
    await unfurnished.furnish("zh-Hans")
    house = await unfurnished.start(SMALL, reflexes=False)
    assert [*await shown(house, "把台灯关掉")] == SWITCHING
    assert await shown(house, "台灯开着吗") == {}


async def test_a_name_stands_for_the_devices_that_the_sentence_means(small):
    for text, call, moved in [
        (
            "Dim the kitchen lights to 20%",
            ("set_brightness", {"brightness": 20}),
            {"light.ceiling"},
        ),
        ("Close all the curtains", ("close", {}), {"cover.lounge"}),
        ("Close all the doors", ("close", {}), set()),
        # There is none, and no other fan takes its place.
        ("Turn on the kitchen fan", ("turn_on", {"name": "kitchen fan"}), set()),
        ("Turn on the bread maker", ("turn_on", {"name": "bread maker"}), set()),
        ("Turn off the disco lights", ("turn_off", {"name": "disco lights"}), set()),
        ("Open the hatch in the bedroom", ("open", {"name": "hatch"}), set()),
    ]:
        before = small.snapshot()
        small.server.script = [[(call[0], {"name": "those"} | call[1])]]
        answer = await small.act("ask", text=text)
        assert small.changed_since(before) == moved, text
        assert answer["status"] != "needs_approval", text


async def test_a_condition_comes_with_the_state_to_test_it(small):
    await small.say("Set the bedroom AC to 22 if it is above 23")
    assert "current_temperature" in small.server.requests[0]["messages"][-1]["content"]


async def test_lists(small):
    small.server.script = [[("add_item", {"list": "My List", "item": "Paint the study"})]]
    await small.say("Add paint the study to my list")
    assert small.state("todo.shopping") == "2"
    await small.add("todo.chores", "Chores", None, None, LIST)
    small.server.script = [[("add_item", {"list": "Chores", "item": "Milk"})]]
    assert (await small.say("Put milk on the list", chat=None)).startswith("Which one")


async def test_the_calendar_takes_every_range_that_is_offered(small):
    await small.add("calendar.family", "Family")
    await small.say("What is in my calendar?")
    (form,) = small.server.requests[0]["tools"]
    ranges = form["function"]["parameters"]["properties"]["when"]["enum"]
    small.server.script = [[("get_events", {"when": when}) for when in ranges]]
    await small.say("What is in my calendar?", chat=None)
    assert [result.get("total") for result in small.results()] == [0] * len(ranges)


async def test_a_plain_success_is_spoken_from_its_receipt(small):
    before = small.snapshot()
    small.server.script = [[("turn_off", {"name": "Kitchen lights"})]]
    answer = await small.act("ask", text="Turn off the kitchen lights")
    assert small.changed_since(before) == {"light.ceiling", "light.counter"}
    assert answer["speech"].startswith("Turned off")
    assert [receipt["tool"] for receipt in answer["receipts"]] == ["intent__HassTurnOff"]
    assert len(small.server.requests) == 1


async def test_the_model_goes_on_if_the_sentence_asks_for_more(small):
    small.server.script = [[("turn_off", {"name": "Desk Lamp"})], "Off. Knock, knock."]
    assert await small.say("Turn off the desk lamp and tell me a joke") == "Off. Knock, knock."


async def test_the_user_is_asked_which_of_several(small):
    before = small.snapshot()
    small.server.script = [[("turn_on", {"name": "fan"})]]
    assert await small.say("Turn on the fan") == "Which one: Bedroom Fan or Study Fan?"
    assert not small.changed_since(before)
    small.server.script = [[("turn_on", {"name": "Study Fan"})]]
    await small.say("The study one")
    assert small.changed_since(before) == {"fan.study"}


async def test_a_verb_reaches_only_its_own_kinds(small):
    """To Assist, closing a lock is unlocking it."""
    small.server.script = [[("close", {"name": "Front Door"})]]
    answer = await small.act("ask", text="Close the bedroom curtains")
    assert not answer["receipts"]
    assert "not of that domain" in small.results()[0]["error"]


async def test_assists_names_are_accepted_and_shown_as_plain_verbs_later(small):
    small.server.script = [[("HassTurnOff", {"name": "Desk Lamp"})]]
    await small.say("Desk lamp off")
    assert small.state("light.desk") == "off"
    small.server.script = [[("turn_on", {"name": "Desk Lamp"})]]
    await small.say("Turn it on")
    assert small.state("light.desk") == "on"
    small.server.script = ["You are welcome."]
    await small.say("Thanks")
    called = small.server.requests[-1]["messages"][-4]["tool_calls"][0]["function"]
    assert (called["name"], json.loads(called["arguments"])) == ("turn_on", {"name": "Desk Lamp"})


async def test_a_limit_on_tools_holds(small):
    await small.act("ask", text="Desk lamp off", tools=["intent__HassTurnOff"])
    assert small.shown_tools() == ["turn_off"]


async def test_a_small_fallback_gets_a_shortlist_at_once(house):
    async with VendorServer() as spare:
        settings = {"provider": "openai_compatible", "base_url": spare.url} | SMALL
        second = await house.add_subentry("model", "Spare", **settings)
        await house.change_agent(fallback_model=second, reflexes=False)
        house.server.script = [HttpError(429, "No quota.", code="insufficient_quota")]
        spare.script = [[("turn_off", {"name": "Desk Lamp"})]]
        await house.say("Desk lamp off")
    assert "home__action" in house.shown_tools()
    assert [tool["function"]["name"] for tool in spare.requests[0]["tools"]] == SWITCHING
    assert house.state("light.desk") == "off"
