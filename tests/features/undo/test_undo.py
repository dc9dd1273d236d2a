"""Undo puts back what a request changed, and nothing else."""

import random

import pytest
from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components.achai.features.undo import is_undo
from custom_components.achai.home import steps


async def call(house, tool, /, **arguments):
    return await house.act("call_tool", tool=tool, arguments=arguments, conversation_id="c")


async def undo(house):
    return await house.act("undo", conversation_id="c")


async def test_each_kind_of_change_is_put_back(house):
    house.entities["media_player.speaker"].set(is_volume_muted=False)
    house.entities["fan.study"].set(percentage=40)
    for sentence in (
        "turn off the kitchen lights",
        "turn on the coffee maker",
        "set the desk lamp to 20%",
        "set the floor lamp to red",
        "set the lounge curtains to 30%",
        "open the bedroom curtains",
        "set the lounge ac to 19 degrees",
        "set the lounge ac to heat",
        "turn off the bedroom ac",
        "set the bedroom fan to 50%",
        "turn off the study fan",
        "set the speaker volume to 80%",
        "mute the speaker",
        "pause the speaker",
    ):
        before = house.snapshot()
        await house.say(sentence)
        assert house.changed_since(before), sentence
        reply = await house.say("undo that")
        assert not house.changed_since(before), (sentence, reply)
    assert not house.server.requests


async def test_a_colour_comes_back_and_a_second_undo_does_not_redo(house):
    await house.say("turn on the floor lamp")
    before = house.snapshot()
    await house.say("set the floor lamp to red")
    assert await house.say("Undo.") == "Set the Floor Lamp to 2700 K."
    assert "don't redo" in await house.say("undo")
    assert not house.changed_since(before)


async def test_chinese_and_a_restart(unfurnished):
    await unfurnished.furnish("zh-Hans")
    house = await unfurnished.start()
    assert await house.say("撤销") == "这段对话里没有可以撤销的操作。"
    await house.say("关闭台灯")
    await house.restart()
    assert "台灯" in await house.say("撤销刚才的操作")
    assert house.state("light.desk") == "on"


async def test_what_was_changed_since_or_hidden_since_is_left(house):
    await house.say("turn off the kitchen lights")
    house.entities["light.ceiling"].set(is_on=True, brightness=10)
    assert "left Kitchen Ceiling Light alone" in await house.say("undo")
    assert (house.state("light.ceiling", "brightness"), house.state("light.counter")) == (10, "on")
    await house.say("turn off the desk lamp")
    house.expose("light.desk", False)
    assert "aren't exposed" in await house.say("undo")
    assert house.state("light.desk") == "off"


async def test_undoing_a_lock_asks_and_an_approved_request_is_the_last(house):
    await house.say("unlock the front door")
    await house.say("yes")
    assert await house.say("undo") == "Locked the Front Door."
    house.entities["lock.front"].set(is_locked=False)
    await house.say("lock the front door")
    assert await house.say("undo") == "Do you want me to unlock Front Door?"
    await house.say("no")
    assert house.state("lock.front") == "locked"
    await house.say("undo")
    assert await house.say("yes") == "Unlocked the Front Door."


async def test_it_says_what_needs_nothing_and_what_has_no_way_back(house):
    await house.say("turn on the desk lamp")
    assert "nothing to undo" in await house.say("undo")
    await house.say("next track")
    assert await house.say("undo") == "I can't undo what was done with Speaker."
    await house.say("turn off the desk lamp")
    old = "json_remove(effects, '$[0].before', '$[0].after')"
    house.sql(f"UPDATE receipts SET effects = {old} WHERE effects != '[]'")
    assert await house.say("undo") == "I can't undo what was done with Desk Lamp."
    house.sql(
        "UPDATE receipts SET effects = json_set(effects, '$[0].observed', 'unknown')"
        " WHERE effects != '[]'"
    )
    assert "can't tell" in await house.say("undo")


async def test_several_calls_go_back_to_the_first_state(house):
    before = house.snapshot()
    await house.say("set the lounge ac to heat")
    await house.say("set the lounge ac to 19 degrees")
    await house.say("set the lounge ac to 21 degrees")
    house.sql("UPDATE receipts SET request_id = 'one'")
    assert (await house.act("undo", request_id="one"))["status"] == "done"
    assert not house.changed_since(before)


async def test_a_named_request_is_the_callers_own_or_anybodys_for_an_admin(
    house, hass_read_only_user
):
    events = async_capture_events(house.hass, "achai_action")
    asked = await house.act("ask", user=False, text="turn off the desk lamp", request_id="r")
    with pytest.raises(HomeAssistantError):
        await house.act("undo", user=hass_read_only_user, respond=False, request_id="r")
    assert house.state("light.desk") == "off"
    (receipt,) = (await house.act("undo", request_id="r"))["receipts"]
    assert (receipt["status"], receipt["targets"]) == ("succeeded", ["light.desk"])
    assert "before" not in str([asked, receipt, *(event.data for event in events)])


async def test_numbers_selects_scenes_and_groups(house):
    lights = ["light.desk", "light.floor_lamp"]
    for domain, config in {
        "input_number": {"level": {"min": 0, "max": 9, "initial": 2}},
        "input_select": {"mood": {"options": ["calm", "loud"]}},
        "scene": [{"name": "Film", "entities": {"light.desk": "off", "switch.coffee": "on"}}],
    }.items():
        assert await async_setup_component(house.hass, domain, {domain: config})
    assert await async_setup_component(house.hass, "group", {})
    for name, members in (("pair", lights), ("twins", ["light.lounge", "light.bedroom"])):
        data = {"object_id": name, "name": name, "entities": members}
        await house.hass.services.async_call("group", "set", data, blocking=True)
    await house.hass.async_block_till_done()
    for id_ in (
        "input_number.level",
        "input_select.mood",
        "scene.film",
        "group.pair",
        "group.twins",
    ):
        house.expose(id_)
    house.expose("light.bedroom", False)
    await call(house, "number__set_value", name="level", value=7)
    assert (await undo(house))["speech"] == "Set level to 2."
    await call(house, "home__action", name="mood", action="select_option", data={"option": "loud"})
    assert (await undo(house))["speech"] == "Set mood to calm."
    before = house.snapshot()
    for tool, name in (("On", "Film"), ("On", "pair"), ("Off", "pair"), ("Off", "twins")):
        await call(house, f"intent__HassTurn{tool}", name=name)
        await house.hass.async_block_till_done()
        assert house.changed_since(before), name
        reply = await undo(house)
        await house.hass.async_block_till_done()
        assert not house.changed_since(before), (name, reply)


@pytest.mark.parametrize(("ends_at", "left_at"), [(30, 100), (55, 55)])
@pytest.mark.parametrize("moving", [True, False])
async def test_a_slow_device_is_judged_by_where_it_was_sent(
    house, monkeypatch, moving, ends_at, left_at
):
    monkeypatch.setattr(steps, "SETTLE_SECONDS", 0.01)
    cover = house.entities["cover.lounge"]

    async def start(**_):
        cover.set(is_closing=moving)

    cover.async_set_cover_position = start
    await house.say("set the lounge curtains to 30%")
    cover.async_set_context(Context())
    cover.set(is_closing=False, current_cover_position=ends_at)
    await house.say("undo")
    assert house.state("cover.lounge", "current_position") == left_at


def test_only_whole_sentences_are_an_undo():
    plain = ["Undo that!", "oops, undo", "Can you undo that?", "撤销", "请撤销上一步。", "改回去"]
    assert all(map(is_undo, plain))
    assert not any(map(is_undo, ["undo?", "don't undo that", "不要撤销", "撤销了吗", "go back"]))
    chance = random.Random(6)
    for _ in range(500):
        parts = [chance.choice(plain), chance.choice(["not", "the lamp", "tomorrow", "别", "闹钟"])]
        chance.shuffle(parts)
        assert not is_undo(chance.choice(["", " ", ", "]).join(parts))


async def test_an_undo_needs_the_level_of_the_tool_that_made_the_change(furnished):
    levels = {"admin": {"tools": ["light__HassLightSet"]}, "allow": {"tools": ["home__action"]}}
    house = await furnished.start(model=False, options=levels)
    asked = await call(house, "light__HassLightSet", name="Desk Lamp", brightness=20)
    await house.act("approve", approval_id=asked["approval_id"])
    before = house.snapshot()
    (receipt,) = (asked := await undo(house))["receipts"]
    assert (receipt["status"], receipt["level"]) == ("waiting", "admin")
    await house.act("approve", approval_id=asked["approval_id"])
    assert house.changed_since(before) == {"light.desk"}

    for action in ("unlock", "lock"):  # An allowed tool lends an undo nothing.
        await call(house, "home__action", name="Front Door", action=action)
    assert (await undo(house))["status"] == "needs_approval"
