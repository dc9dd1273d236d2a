"""Why a device changed, and what happened, from a real recorder, automations and users."""

# ruff: noqa: E501  Each row of a table is one line.

import random
from datetime import timedelta
from unittest.mock import AsyncMock

import pytest
from homeassistant.auth.models import Group
from homeassistant.core import Context
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import MockUser, async_fire_time_changed

from custom_components.achai.agent.request import GroupContext
from tests.features.rules.keeping import DOOR, call, keep, on, report, when_open
from tests.reflex.test_questions import check, put

SORRY, SORRY_ZH = "Sorry, I didn't understand that.", "抱歉，我没听懂。"
DEVICE = "That was done at the device or in its own app, as far as I can tell."
SENSOR = "Its sensor can't tell who or what caused that."
BY_ANN = "Ann did it, through Home Assistant."


@pytest.fixture
def move_in(unfurnished, freezer):
    """Furnish the home on Monday at 6 am. Its `at` moves the clock, by default on Tuesday."""

    async def build(language="en", **settings):
        house, hass = unfurnished, unfurnished.hass
        await hass.config.async_set_time_zone("Europe/Berlin")
        house.at = lambda clock, day=31: freezer.move_to(f"2026-03-{day} {clock}+02:00")
        house.at("06:00", 30)
        await house.furnish(language)
        house.ann = await hass.auth.async_create_user("Ann", group_ids=["system-users"])

        async def do(action, entity_id, user=None, **data):
            context, data = Context(user and user.id), data | {"entity_id": entity_id}
            await hass.services.async_call(*action.split("."), data, True, context)
            await hass.async_block_till_done()

        house.do = do
        return await house.start(**{"model": False} | settings)

    return build


def sensor(house, entity_id, name, kind, exposed=True):
    put(house, entity_id, "off", friendly_name=name, device_class=kind)
    house.expose(entity_id, exposed)


def person(house, entity_id, name, user):
    put(house, entity_id, "home", friendly_name=name, user_id=user.id)
    house.expose(entity_id)


async def automate(house, *automations):
    config = [
        {"alias": alias, "triggers": trigger, "actions": {"action": action, "entity_id": target}}
        for alias, trigger, action, target in automations
    ]
    assert await async_setup_component(house.hass, "automation", {"automation": config})
    await house.hass.async_block_till_done()


def turns_on(entity_id):
    return {"trigger": "state", "entity_id": entity_id, "to": "on"}


async def test_the_ways_of_asking(recorder_mock, move_in):
    house = await move_in()
    sensor(house, "binary_sensor.back", "Back Door", "door")
    sensor(house, "binary_sensor.smoke", "Smoke Alarm", "smoke")
    put(house, "alarm_control_panel.house", "armed_night", friendly_name="House Alarm")
    house.expose("alarm_control_panel.house")
    house.at("23:10", 30)
    await house.do("lock.unlock", "lock.front", house.ann)
    house.at("03:05")
    put(house, "alarm_control_panel.house", "triggered")
    put(house, "binary_sensor.back", "on")
    put(house, "binary_sensor.smoke", "on")
    house.at("03:06")
    put(house, "binary_sensor.back", "off")
    house.at("09:00")
    await house.do("light.turn_on", "light.floor_lamp", house.ann)
    await house.do("cover.close_cover", "cover.lounge", house.ann)
    await house.do("climate.set_temperature", "climate.bedroom", house.ann, temperature=29)
    await house.do("climate.set_hvac_mode", "climate.lounge", house.ann, hvac_mode="off")
    await house.do("media_player.media_pause", "media_player.speaker", house.ann)
    house.at("10:15")
    put(house, "fan.bedroom", "on")
    await house.do("light.turn_on", "light.floor_lamp", house.owner, brightness=9)
    house.at("12:20")
    lamp = f"The Floor Lamp turned on today at 9 am. {BY_ANN}"
    lock = f"The Front Door was unlocked yesterday at 11:10 pm. {BY_ANN}"
    door = "The Back Door opened today at 3:05 am."
    fan = "The Bedroom Fan has been on for 2 hours and 5 minutes, since today at 10:15 am."
    curtains = f"The Lounge Curtains closed today at 9 am. {BY_ANN}"
    target = f"The Bedroom AC was turned up to 29° today at 9 am. {BY_ANN}"
    await check(
        house,
        f"""
        Why is the floor lamp on? => {lamp}
        why's the floor lamp still on => {lamp}
        how come the floor lamp is on => {lamp}
        why isn't the floor lamp off => {lamp}
        why did the floor lamp come on by itself => {lamp}
        hey, can you tell me who turned on the floor lamp, please => {lamp}
        who switched the floor lamp on => {lamp}
        who left the floor lamp on => {lamp}
        why is the lamp on in the lounge => {lamp}
        who turned the lamp on downstairs => {lamp}
        what's the reason the floor lamp is on => {lamp}
        who set the bedroom ac to 29 degrees => {target}
        why is the heating on => The Lounge AC is off. The Lounge AC turned off today at 9 am. {BY_ANN}
        what set off the house alarm => House Alarm went off today at 3:05 am. I have no record of who or what did it.
        what made the floor lamp turn on => {lamp}
        what turned on the lamp in the lounge this morning => {lamp}
        what happened to the floor lamp => {lamp}
        when did the floor lamp turn on => {lamp}
        why is the floor lamp off => The Floor Lamp is on. {lamp}
        is the floor lamp on / why? => {lamp}
        is the floor lamp on / who did that? => {lamp}
        is the floor lamp on / who turned it on => {lamp}
        why is the bedroom fan on / and the floor lamp? => {lamp}
        why is the fan on => The Bedroom Fan turned on today at 10:15 am. {DEVICE}
        how long has the fan been on => {fan}
        is the bedroom fan on / since when? => {fan}
        why did the curtains close => {curtains}
        who shut the lounge curtains => {curtains}
        who unlocked the door last night => {lock}
        why isn't the front door locked => {lock}
        did anyone unlock the front door yesterday => {lock}
        who unlocked the door today => I have no record of that in that time. {lock}
        who unlocked the door today / and yesterday? => {lock}
        who locked the front door => I have no record of that. The Front Door is unlocked.
        when was the door last opened => {door}
        when was the last time the back door was opened => {door}
        was the back door opened overnight => {door}
        when was the back door last opened / who did that => {door} {SENSOR} That has changed since. The Back Door is closed.
        why did the back door open at 3am => {door} {SENSOR}
        who opened the back door at 5 last night => I have no record of that in that time. {door}
        why did the smoke alarm go off => Smoke Alarm went off today at 3:05 am. {SENSOR}
        who turned off the heating => The Lounge AC turned off today at 9 am. {BY_ANN}
        who turned up the heating in the bedroom => {target}
        who changed the bedroom temperature => {target}
        who paused the music => The Speaker stopped playing today at 9 am. {BY_ANN}
        why is the desk lamp on => The Desk Lamp has been on since yesterday at 6 am or earlier, and I have no record of how that came about.
        why is the light on / the floor lamp => {lamp}
        why is the sky blue => {SORRY}
        who turned 30 => {SORRY}
        who opened the suez canal => {SORRY}
        why is the floor lamp so expensive => {SORRY}
        why didn't the floor lamp turn on => {SORRY}
        who turned on the floor lamp and the fan => {SORRY}
        who will turn on the floor lamp => {SORRY}
        when does the garage door open => {SORRY}
        who unlocked the door next week => {SORRY}
        what happened in 1969 => {SORRY}
        what happened in Paris yesterday => {SORRY}
        what happened => {SORRY}
        how long has the fan been on today => {SORRY}
        why? => {SORRY}
        how warm is the study / why? => {SORRY}
        who turned on the floor lamp / turn it off => Turned off the Floor Lamp.
        """,
    )


async def test_chinese(recorder_mock, move_in):
    house = await move_in("zh-Hans")
    sensor(house, "binary_sensor.back", "后门", "door")
    person(house, "person.me", "我自己", house.owner)
    house.at("23:10", 30)
    await house.do("lock.unlock", "lock.front", house.ann)
    house.at("08:00")
    put(house, "person.me", "not_home")
    house.at("09:00")
    await house.do("light.turn_on", "light.floor_lamp", house.ann)
    await house.do("climate.set_hvac_mode", "climate.lounge", house.ann, hvac_mode="off")
    put(house, "binary_sensor.back", "on")
    house.at("11:00")
    put(house, "person.me", "home")
    house.at("12:20")
    ann = "是Ann通过 Home Assistant 操作的。"
    lamp, lock = f"落地灯今天上午9点打开了。{ann}", f"大门昨天晚上11点10分解锁了。{ann}"
    door = "后门今天上午9点打开了。"
    summary = f"{door}客厅空调和落地灯有过变化。"
    await check(
        house,
        f"""
        落地灯为什么开着？ => {lamp}
        为什么落地灯还亮着 => {lamp}
        落地灯怎么自己亮了 => {lamp}
        落地灯怎么没关 => {lamp}
        谁开的落地灯 => {lamp}
        请问是谁把落地灯打开了 => {lamp}
        落地燈是誰開的 => {lamp}
        今天上午九点谁开了落地灯 => {lamp}
        落地灯开着吗 / 为什么 => {lamp}
        落地灯开着吗 / 谁干的 => {lamp}
        落地灯开着吗 / 是谁开的 => {lamp}
        落地灯开着吗 / 什么时候开的 => {lamp}
        谁开的后门 / 那落地灯呢 => {lamp}
        落地灯为什么关着 => 落地灯开着。{lamp}
        落地灯开了多久了 => 落地灯从今天上午9点起一直开着，已经3小时20分钟了。
        谁把暖气关了 => 客厅空调今天上午9点关掉了。{ann}
        昨晚谁开的门锁 => {lock}
        大门为什么没锁 => {lock}
        后门上次是什么时候打开的 => {door}
        上次开后门是什么时候 => {door}
        今天后门开过吗 => {door}
        今天家里发生了什么 => 我自己今天上午8点出门了。{door}我自己今天上午11点到家了。客厅空调和落地灯有过变化。
        我不在家的时候发生了什么事 => 你从今天上午8点到今天上午11点不在家。{summary}
        最近一小时有什么动静 => 我能看到的设备没有变化的记录。
        天为什么是蓝的 => {SORRY_ZH}
        落地灯怎么开 => {SORRY_ZH}
        为什么要关窗户 => {SORRY_ZH}
        谁发明了电灯 => {SORRY_ZH}
        """,
    )


async def test_each_kind_of_cause(recorder_mock, move_in):
    house = await move_in()
    hass = house.hass
    sensor(house, "binary_sensor.hall", "Hall Motion", "motion")
    sensor(house, "binary_sensor.bed", "Bed Sensor", "occupancy", exposed=False)
    off = {"action": "light.turn_off", "entity_id": "light.counter"}
    for domain, config in {
        "script": {"bedtime": {"alias": "Bedtime", "sequence": off}},
        "scene": [{"name": "Film", "entities": {"light.lounge": "off"}}],
    }.items():
        assert await async_setup_component(hass, domain, {domain: config})
    house.at("08:00")
    await automate(
        house,
        ("Night Light", turns_on("binary_sensor.hall"), "light.turn_on", "light.floor_lamp"),
        ("Breeze", turns_on("binary_sensor.bed"), "fan.turn_on", "fan.bedroom"),
        ("Morning", {"trigger": "time", "at": "09:00"}, "cover.open_cover", "cover.bedroom"),
    )
    await house.say("turn on the study fan in one hour")
    house.at("09:00")
    async_fire_time_changed(hass, dt_util.utcnow() + timedelta(seconds=1))
    await hass.async_block_till_done(wait_background_tasks=False)
    put(house, "binary_sensor.hall", "on")
    put(house, "binary_sensor.bed", "on")
    await house.do("script.turn_on", "script.bedtime", house.ann)
    await house.do("scene.turn_on", "scene.film", house.owner)
    await house.speak("turn on the coffee maker")
    await house.say("turn off the desk lamp", user=house.ann, chat="private")
    await house.act("ask", user=False, text="turn off the bedroom light")
    await house.act("ask", user=house.ann, text="turn off the lounge ac", request_id="rule:x:1")
    await house.do("light.turn_off", "light.ceiling")
    house.at("12:20")
    at = "today at 9 am."
    await check(
        house,
        f"""
        why is the floor lamp on => The Floor Lamp turned on {at} The automation “Night Light” did it. It ran because Hall Motion detected somebody.
        why is the bedroom fan on => The Bedroom Fan turned on {at} The automation “Breeze” did it.
        why did the bedroom curtains open => The Bedroom Curtains opened {at} The automation “Morning” did it. It ran at its set time.
        why is the counter light off => The Counter Light turned off {at} The script “Bedtime” did it. Ann started it.
        why is the lounge light off => The Lounge Light turned off {at} The scene “Film” did it. You started it.
        who turned on the coffee maker => The Coffee Maker turned on {at} Somebody asked me to, by voice in the Lounge.
        who turned off the desk lamp => The Desk Lamp turned off {at} Ann asked me to.
        who turned off the bedroom light => The Bedroom Light turned off {at} An automation or another program asked me to.
        who turned off the lounge ac => The Lounge AC turned off {at} Ann asked me to.
        why is the study fan on => The Study Fan turned on {at} I did it, on a schedule that you set.
        who turned off the kitchen ceiling light => The Kitchen Ceiling Light turned off {at} The command came through Home Assistant, but I can't tell from whom.
        when did the bed sensor turn on => {SORRY}
        """,
    )
    assert (await house.speak("why is the study fan on")).endswith("I did it, on a schedule.")
    await house.do("automation.turn_off", "automation.morning")


@pytest.mark.parametrize("recorder_config", [{}, {"exclude": {"event_types": ["achai_action"]}}])
async def test_a_rule_is_named_only_to_those_who_may_see_it(recorder_mock, move_in):
    house = await move_in()
    bob = await house.hass.auth.async_create_user("Bob", group_ids=["system-users"])
    await house.add(DOOR, "Back Door", "kitchen", "off", {"device_class": "door"})
    await keep(house, when_open(on("light.floor_lamp")), house.ann)
    house.at("08:40")
    calls = [{"tool": "intent__HassTurnOn", "arguments": {"name": "fan.study"}}]
    await call(house, house.ann, "rules__for_a_while", calls=calls, seconds=1200)
    house.at("09:00")
    async_fire_time_changed(house.hass)
    await report(house, DOOR, "on")
    house.at("12:20")
    lamp = "The Floor Lamp turned on today at 9 am. I did it, for"
    rule = "When the Back Door opens, turn on the Floor Lamp."

    async def ask(text, user):
        return await house.say(text, user=user, chat=user.id)

    assert await ask("why is the floor lamp on", house.ann) == f"{lamp} this rule: {rule}"
    assert await ask("why is the floor lamp on", bob) == f"{lamp} a rule."
    assert await house.speak("why is the floor lamp on") == f"{lamp} a rule."
    assert f"This rule ran: {rule}" in await ask("what happened today", house.ann)
    assert "rule" not in await ask("what happened today", bob)
    assert (await ask("who turned off the study fan", bob)).endswith("as its time was up.")


async def test_outages_restarts_and_slow_devices(recorder_mock, move_in):
    house = await move_in()
    states = house.hass.states
    house.at("07:00")
    await house.do("light.turn_on", "light.floor_lamp", house.ann)
    await house.do("fan.turn_on", "fan.study", house.ann)
    house.at("07:00:03")
    house.entities["fan.study"].set(percentage=0, is_on=False)  # At the wall.
    for clock, lamp, desk in (("08:00", "unavailable", "unavailable"), ("08:30", "on", "off")):
        house.at(clock)
        put(house, "light.floor_lamp", lamp)
        put(house, "light.desk", desk)
    house.at("09:00")
    lamp = states.get("light.floor_lamp")
    states.async_remove("light.floor_lamp")
    states.async_set("light.floor_lamp", "on", lamp.attributes)
    for entity_id, first, last in (("lounge", "closing", "closed"), ("bedroom", "opening", "open")):
        cover = states.get(f"cover.{entity_id}")
        house.at("09:00")
        states.async_set(cover.entity_id, first, cover.attributes, context=Context(house.ann.id))
        house.at("09:00:40")
        put(house, cover.entity_id, last)
    house.at("10:00")
    put(house, "cover.bedroom", "closing")
    house.at("10:00:10")
    put(house, "cover.bedroom", "open")
    house.entities["switch.coffee"].async_turn_on = AsyncMock()  # It reports later.
    await house.do("switch.turn_on", "switch.coffee", house.ann)
    house.at("10:00:25")
    put(house, "switch.coffee", "on")
    put(house, "light.counter", "unavailable")
    house.at("12:20")
    await check(
        house,
        f"""
        why is the floor lamp on => The Floor Lamp turned on today at 7 am. {BY_ANN}
        how long has the floor lamp been on => The Floor Lamp has been on for 5 hours and 20 minutes, since today at 7 am.
        who turned off the desk lamp => The Desk Lamp was off when it came back online, today at 8:30 am. I can't tell when or why that changed.
        who turned off the study fan => The Study Fan turned off today at 7 am. {DEVICE}
        why are the lounge curtains closed => The Lounge Curtains closed today at 9 am. {BY_ANN}
        why are the bedroom curtains open => The Bedroom Curtains opened today at 9 am. {BY_ANN}
        when did the bedroom curtains close => The Bedroom Curtains closed part of the way today at 10 am.
        why is the coffee maker on => The Coffee Maker turned on today at 10 am. It gave no cause, but had been sent that command just before. If that was why: {BY_ANN}
        why is the counter light off => The Counter Light is unavailable.
        """,
    )


async def test_what_happened_and_who_may_hear_it(recorder_mock, move_in):
    house = await move_in()
    sensor(house, "binary_sensor.back", "Back Door", "door")
    sensor(house, "binary_sensor.leak", "Leak Sensor", "moisture")
    sensor(house, "binary_sensor.safe", "Office Door", "door", exposed=False)
    person(house, "person.me", "Max", house.owner)
    person(house, "person.ann", "Ann", house.ann)
    arrives = {"trigger": "state", "entity_id": "person.ann", "to": "home"}
    await automate(house, ("Welcome", arrives, "light.turn_on", "light.floor_lamp"))
    for clock, entity_id, state in (
        ("07:00", "person.ann", "not_home"),
        ("07:30", "cover.garage", "open"),
        ("08:00", "person.me", "not_home"),
        ("08:30", "person.me", "Work"),
        ("09:00", "person.ann", "home"),
        ("09:05", "binary_sensor.back", "on"),
        ("09:06", "binary_sensor.back", "off"),
        ("09:07", "binary_sensor.safe", "on"),
        ("09:30", "binary_sensor.back", "on"),
        ("10:00", "binary_sensor.leak", "on"),
    ):
        house.at(clock)
        put(house, entity_id, state)
        await house.hass.async_block_till_done()
    house.at("10:30")
    await house.do("lock.unlock", "lock.front", house.ann)
    for clock, state in (("11:00", "home"), ("11:30", "not_home"), ("11:31", "home")):
        house.at(clock)
        put(house, "person.me", state)
    house.at("12:20")
    lamp = "The Floor Lamp turned on today at 9 am. The automation “Welcome” did it."
    lock = "The Front Door was unlocked today at 10:30 am."
    summary = (
        "You were out from today at 8 am until today at 11 am."
        " The Leak Sensor detected a leak today at 10 am. Ann came home today at 9 am."
        " The Back Door opened today at 9:30 am. That was the last of 2 times."
        f" {lock} {BY_ANN} There were changes to the Floor Lamp."
    )
    await check(
        house,
        f"""
        What happened while I was out? => {summary}
        did I miss anything => {summary}
        did anything happen while we were away => {summary}
        who unlocked the door while I was out => {lock} {BY_ANN}
        what happened overnight / and yesterday? => I have no record of any change to the devices that I can see.
        when did Ann get home => Ann came home today at 9 am.
        why is the floor lamp on => {lamp} It ran because Ann came home.
        """,
    )
    assert await house.speak("why is the floor lamp on") == lamp
    assert (await house.speak("when did Ann get home")).startswith("I only tell of people's")
    assert (await house.speak("what happened while I was out")).startswith("I can't tell when")
    today = await house.speak("what happened today")
    assert "Back Door" in today
    assert not any(word in today for word in ("came home", "left", "Office"))

    readable = {"lock.front": {"read": True}, "light.floor_lamp": {"read": True}}
    guests = Group(name="Guests", policy={"entities": {"entity_ids": readable}})
    guest = MockUser(groups=[guests]).add_to_hass(house.hass)
    somebody = f"{lock} Somebody in the household did it, through Home Assistant."
    for sentence, reply in {
        "why is the floor lamp on": "The Floor Lamp turned on today at 9 am. An automation did it.",
        "what happened today": f"{somebody} There were changes to the Floor Lamp.",
        "when was the back door last opened": SORRY,
        "when did Ann get home": SORRY,
    }.items():
        assert await house.say(sentence, user=guest, chat="guest") == reply
    assert "no person" in await house.say("what did I miss", user=guest, chat="guest")

    async def in_group(text):
        context = GroupContext(Context(house.owner.id), has_memory=False)
        ask = house.hass.services.async_call
        return (await ask("achai", "ask", {"text": text}, True, context, None, True))["speech"]

    assert await in_group("who unlocked the front door") == somebody
    assert "Ann" not in await in_group("what happened today")


async def test_with_no_recorder(move_in):
    house = await move_in()
    sensor(house, "binary_sensor.back", "Back Door", "door")
    await automate(house, ("Breeze", turns_on("binary_sensor.back"), "fan.turn_on", "fan.study"))
    house.at("09:00")
    put(house, "binary_sensor.back", "on")
    await house.do("light.turn_on", "light.floor_lamp", house.ann)
    await house.do("light.turn_off", "light.counter", house.ann)
    await house.speak("turn on the coffee maker")
    put(house, "lock.front", "unlocked")
    house.at("10:00")
    await house.do("light.turn_on", "light.floor_lamp", house.owner, brightness=9)
    house.at("12:20")
    await check(
        house,
        f"""
        who turned off the counter light => The Counter Light turned off today at 9 am. {BY_ANN}
        why is the study fan on => The Study Fan turned on today at 9 am. The automation “Breeze” did it. It ran because the Back Door opened.
        why is the coffee maker on => The Coffee Maker turned on today at 9 am. Somebody asked me to, by voice in the Lounge.
        when did the back door open => The Back Door opened today at 9 am.
        why is the floor lamp on => The Floor Lamp has been on since today at 9 am or earlier, and I have no record of how that came about.
        who locked the front door => I can't tell, as Home Assistant keeps no history of that. The Front Door is unlocked.
        """,
    )
    today = await house.say("what happened today")
    assert "The Back Door opened today at 9 am." in today
    assert "The Front Door has been unlocked since today at 9 am or earlier" in today
    assert today.endswith("so I may have missed things.")


async def test_a_model_gets_the_tool_when_it_is_wanted(recorder_mock, move_in):
    house = await move_in(model=None)
    house.at("09:00")
    await house.do("light.turn_on", "light.floor_lamp", house.ann)
    house.at("12:20")
    house.server.script = ["Hello."]
    await house.say("tell me a joke")
    assert "history__explain" not in house.shown_tools()
    house.server.script = [[("history__explain", {"name": "Floor Lamp"})], "Ann.", "Because."]
    await house.say("somebody switched that floor lamp, and I'd like a name")
    assert "history__explain" in house.shown_tools()
    assert house.results() == [{"answer": f"The Floor Lamp turned on today at 9 am. {BY_ANN}"}]
    assert await house.say("why?") == "Because."


async def test_jumbled_questions_move_nothing_and_never_fail(recorder_mock, move_in):
    house, chance = await move_in(), random.Random(1)
    starts = "why is,why did,who,when was,how long has,what happened,谁,为什么".split(",")
    parts = (
        "the lamp,it,the door,the heating,the speaker,Robby,turned,on,off,up,been,locked,last night,"
        "at 0,at 23:59,while I was out,in the last 0 hours,in the last 99999999999 days,灯,开,了,昨晚"
    ).split(",")
    before = house.snapshot()
    for _ in range(150):
        text = " ".join([chance.choice(starts), *chance.sample(parts, chance.randint(1, 3))])
        assert "went wrong" not in await house.say(text), text
    assert not house.changed_since(before)
