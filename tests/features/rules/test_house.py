"""The gate holds house rules for every caller and route."""

import asyncio
from contextlib import suppress
from datetime import timedelta

import pytest
from homeassistant.components import ai_task
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import llm
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util

from custom_components.achai.agent.effects import Effect
from custom_components.achai.agent.request import Caller
from custom_components.achai.features.rules.house import breaks
from custom_components.achai.features.rules.rule import HouseRule, Period, Rule, TimeOfDay

from .household import move_in
from .keeping import by_hand, keep, rules_of, told, wait

RADIATOR, TV, NAMED = "climate.radiator", "media_player.tv", "That is against a house rule. Never"
EVENING = (Period(TimeOfDay("20:00"), TimeOfDay("06:00")),)


def limit(entity_id, setting, **limits):
    return HouseRule(entities=(entity_id,), forbids="setting", setting=setting, **limits)


def ban(entity_id, forbids, **more):
    return HouseRule(entities=(entity_id,), forbids=forbids, **more)


def step(action, entity_id, **data):
    return {"action": action, "target": {"entity_id": entity_id}, "data": data}


async def schedules_done(house):
    while tasks := [task for task in asyncio.all_tasks() if task.get_name() == "achai schedule"]:
        await asyncio.gather(*tasks)
        await house.hass.async_block_till_done()


@pytest.fixture
async def home(unfurnished, freezer):
    freezer.move_to(dt_util.start_of_local_day() + timedelta(days=1, hours=19))
    return await move_in(unfurnished, model=None)


async def test_no_call_gets_past(home):
    hass, warm = home.hass, "climate.set_temperature"
    scripts = {
        "warm": [step(warm, RADIATOR, temperature=20), step(warm, RADIATOR, temperature=26)],
        "unknown": [step(warm, RADIATOR, temperature="{{ 13 * 2 }}")],
        "anywhere": [step(warm, "{{ 'climate.radiator' }}", temperature=26)],
        "outer": [{"action": "script.warm"}],
        "mild": [step(warm, RADIATOR, temperature=21)],
    }
    config = {
        "script": {name: {"sequence": steps} for name, steps in scripts.items()},
        "scene": [{"name": "hot", "entities": {RADIATOR: {"state": "heat", "temperature": 26}}}],
        "group": {"media": {"entities": [TV, "light.porch"]}},
        "intent_script": {"Cosy": {"action": scripts["warm"]}},
    }
    for domain in config:
        assert await async_setup_component(hass, domain, config)
    await hass.async_block_till_done()
    for entity_id in hass.states.async_entity_ids(config):
        home.expose(entity_id)
    for rule in (
        limit(RADIATOR, "temperature", above=23, below=16),
        limit("media_player.speaker", "volume", above=35),
        limit("light.desk", "brightness", above=85),
        ban(TV, "on"),
        ban("fan.study", "on"),
        ban("switch.coffee", "anything"),
        ban("light.bedroom", "off"),
        ban("cover.bedroom", "open"),
        ban("cover.lounge", "close"),
        ban("lock.front", "open"),
    ):
        await keep(home, rule)
    before = home.snapshot()
    for sentence in (
        "set the study radiator to 24",
        "make the study radiator five degrees warmer",
        "set the study radiator to 15",
        "turn the speaker up",
        "make the desk lamp brighter",
        "turn on the TV",
        "toggle the TV",
        "turn on the TV for 5 minutes",
        "turn on the TV in 5 minutes",
        "set the study fan to 50%",
        "set the bedroom light to 0%",
        "set the bedroom curtains to 30%",
        "set the lounge curtains to 30%",
        "unlock the front door",
        "turn off the coffee maker",
    ):
        assert (await home.say(sentence)).startswith(NAMED), sentence
    for name, action, data in (
        (RADIATOR, "set_temperature", {"temperature": "24"}),
        ("media_player.speaker", "volume_up", {}),
        ("light.desk", "turn_on", {"brightness": 255}),
        ("light.desk", "turn_on", {"brightness_step_pct": 10}),
        ("light.bedroom", "toggle", {}),
        ("light.bedroom", "turn_on", {"brightness": 0}),
        ("fan.study", "increase_speed", {}),
        ("cover.bedroom", "toggle", {}),
        (TV, "media_play", {}),
        ("lock.front", "open", {}),
    ):
        response = await home.call("home__action", name=name, action=action, data=data)
        assert response["speech"].startswith(NAMED), (name, action)
    for name in ("scene.hot", "group.media", *(f"script.{n}" for n in scripts if n != "mild")):
        response = await home.call("intent__HassTurnOn", name=name)
        assert response["speech"].startswith(NAMED), name
    assert (await home.call("intent__Cosy"))["speech"].startswith(NAMED)
    assert "Hausregel" in await home.say("Schalte TV ein", language="de")

    home.server.script = [[("intent__HassTurnOn", {"name": "TV"})], "I can't."]
    await home.say("I fancy a film")
    assert "Never turn on" in home.results()[-1]["error"]
    await home.add_subentry("ai_task_data", "Task")
    home.server.script = [[("intent__HassTurnOn", {"name": "TV"})], "I can't."]
    api = next(api for api in llm.async_get_apis(hass) if api.id == "assist")
    (task,) = hass.states.async_entity_ids("ai_task")
    with suppress(HomeAssistantError):
        await ai_task.async_generate_data(
            hass, task_name="t", entity_id=task, instructions="Go", llm_api=api
        )
    assert "house rule" in home.results()[-1]["error"]
    assert not home.changed_since(before)
    assert home.statuses()[-1] == "denied"

    for sentence in (
        "set the study radiator to 23",
        "turn the speaker down",
        "set the desk lamp to 85%",
        "dim the bedroom light",
        "turn off the TV",
        "lock the front door",
    ):
        assert "house rule" not in await home.say(sentence), sentence
    assert (await home.call("intent__HassTurnOn", name="script.mild"))["status"] == "done"
    await home.restart()
    assert (await home.say("打开TV")).startswith("这违反了家规")


async def test_the_values_of_mqtt_devices_are_judged(home):
    home.hass.states.async_set("number.boiler", "50")
    view = rules_of(home).shared.index.view(Caller())

    def is_broken(rule, value):
        return breaks(view, rule, Effect(rule.entities[0], "", "iot__set", {"value": value}))

    hot, off = limit("number.boiler", "temperature", above=60), ban("switch.coffee", "off")
    assert [is_broken(hot, value) for value in (60, 60.5)] == [False, True]
    assert [is_broken(off, value) for value in (True, False)] == [False, True]


async def test_a_command_for_several_devices_leaves_the_forbidden_one_out(home, freezer):
    await home.say("turn off the kitchen lights in 5 minutes")
    await keep(home, ban("light.counter", "off"))
    said = await home.say("turn off the kitchen lights")
    assert f"Ceiling Light. I left out the Counter Light. {NAMED} turn off" in said
    assert (home.state("light.ceiling"), home.state("light.counter")) == ("off", "on")
    assert home.statuses()[-2:] == ["succeeded", "denied"]
    await home.say("undo")
    assert home.state("light.ceiling") == "on"
    said = await home.say("turn off the kitchen lights in 9 minutes")
    assert "It will leave out the Counter Light." in said
    await wait(home, freezer, 5)
    await schedules_done(home)
    assert (home.state("light.ceiling"), home.state("light.counter")) == ("off", "on")


async def test_an_undo_or_an_earlier_question_does_not_get_past(home):
    await home.say("turn on the porch light", chat="undo")
    assert (await home.say("unlock the front door", chat="yes")).endswith("?")
    waiting = await home.act("ask", False, text="open the garage door")
    for rule in (
        ban("light.porch", "off"),
        ban("lock.front", "unlock"),
        ban("cover.garage", "open"),
    ):
        await keep(home, rule)
    before = home.snapshot()
    assert (await home.say("undo", chat="undo")).startswith(NAMED)
    assert (await home.say("yes", chat="yes")).startswith(NAMED)
    approved = await home.act("approve", approval_id=waiting["approval_id"])
    assert approved["speech"].startswith(NAMED)
    assert not home.changed_since(before)


async def test_a_room_cannot_dodge_by_a_delay_a_prompt_or_a_rule(home, freezer):
    assert "set" in await home.speak("turn on the TV in 2 hours")
    await keep(home, ban(TV, "on", conditions=EVENING, from_areas=(home.areas["lounge"],)))
    assert (await home.speak("turn on the TV at 9 pm")).startswith(NAMED)
    assert (await home.speak("turn on the TV every day at 9 pm")).endswith("?")
    await home.speak("yes")
    home.server.script = [[("time__schedule_prompt", {"seconds": 7200, "prompt": "Film"})], "OK."]
    await home.speak("arrange a film night")
    assert len(home.sql("SELECT * FROM schedules")) == 2
    assert "Turned on" in await home.speak("turn on the TV")
    await home.speak("turn off the TV for 2 hours")

    home.server.script = [[("intent__HassTurnOn", {"name": "TV"})], "I can't."]
    home.server.rule = lambda body: None if "tools" in body else "{}"  # Idle chats are summarised.
    denied = home.statuses().count("denied")
    await wait(home, freezer, 120)
    await schedules_done(home)
    assert (home.state(TV), home.statuses().count("denied") - denied) == ("off", 4)
    assert (await home.speak("turn on the TV")).startswith(NAMED)
    assert "Turned on" in await home.say("turn on the TV")


async def test_a_user_is_bound_and_cannot_lift_the_rule(home):
    tom = home.users["tom"]
    await keep(home, ban(TV, "on", users=(tom.id,)))
    assert (await home.say("turn on the TV", user=tom, chat="tom")).startswith(NAMED)
    for sentence in ("delete the TV rule", "pause the TV rule", "let Tom turn on the TV again"):
        assert "administrator" in await home.say(sentence, user=tom, chat="tom"), sentence
    assert "Turned on" in await home.say("turn on the TV", user=home.users["ann"], chat="ann")
    await home.say("pause the TV rule")
    assert "already" in await home.say("turn on the TV", user=tom, chat="tom")


async def test_it_offers_to_watch_what_it_cannot_stop(home):
    await home.say("never set the study radiator above 23")
    assert (await home.say("yes")).endswith("dashboard. Shall I watch for that, and tell you?")
    assert not (await home.say("yes")).endswith("?")
    assert [type(kept.rule) for kept in rules_of(home).all()] == [HouseRule, Rule]
    await by_hand(home, RADIATOR, "set_temperature", temperature=23)
    assert not await told(home)
    await by_hand(home, RADIATOR, "set_temperature", temperature=25)
    assert "Study Radiator" in (await told(home))[0]

    await home.say("never turn on the TV")
    await home.say("yes")
    assert "won't watch" in await home.say("no")
    assert len(rules_of(home).all()) == 3
