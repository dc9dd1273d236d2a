"""Setting, firing, and living through restarts and clock changes."""

import asyncio
from importlib import import_module
from unittest.mock import AsyncMock, patch

import pytest
from homeassistant.components.intent import async_register_timer_handler
from homeassistant.components.intent.const import TIMER_DATA
from homeassistant.const import MAJOR_VERSION, MINOR_VERSION
from homeassistant.core import Context
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import intent
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_fire_time_changed, async_mock_service

from custom_components.achai.agent.storage import StoreError
from custom_components.achai.const import CONF_CONFIRM
from custom_components.achai.features.mqtt.hub import MqttHub
from custom_components.achai.features.schedule.store import ScheduleStore


def statuses(home):
    return [event.data["status"] for event in home.fired]


def only_id(home):
    ((id_,),) = home.sql("SELECT id FROM schedules")
    return id_


async def test_a_timer_rings_once_across_restarts(home):
    said = await home.speak("set a pasta timer for 5 minutes")
    assert said == "Timer (pasta) set: in 5 minutes."
    await home.down_for(minutes=1)
    assert await home.speak("list my timers") == "Timer (pasta): in 4 minutes."
    await home.wait(minutes=4)
    await home.down_for(seconds=1)
    assert [event.data["label"] for event in home.fired] == ["pasta"]
    assert home.notes() == ["`Timer (pasta): it's time.`"]


async def test_personal_text_is_for_its_owner_alone(home, member):
    await home.say("remind me to buy a ring in 5 minutes")
    assert await home.say("list my reminders", chat="m", user=member) == "Nothing like that is set."
    await home.wait(minutes=5)
    assert "a ring" not in str([home.notes(), home.fired[0].data])
    assert "buy a ring" in await home.say("list my schedules")


async def test_a_members_model_cannot_reach_another_persons(house, member):
    await house.say("remind me to buy a ring in 5 minutes")
    calls = [("time__list", {"everyone": True}), ("time__cancel", {"ids": [only_id(house)]})]
    house.server.script = [calls]
    await house.say("Clear away every reminder in the house", chat="m", user=member)
    assert house.results() == [{"schedules": []}, {"error": "I can't find that timer or schedule."}]


async def test_an_admin_reaches_another_persons_only_by_asking_for_it(home, member):
    await home.say("set a timer for 5 minutes", chat="m", user=member)
    await home.say("cancel all timers")
    await home.call("time__cancel", ids=[only_id(home)])
    assert not home.sql("SELECT id FROM schedules")


async def test_it_is_announced_on_its_satellite(home):
    entry = er.async_get(home.hass).async_get_or_create(
        "assist_satellite", "test", "1", device_id=home.satellite
    )
    home.hass.states.async_set(entry.entity_id, "idle")
    calls = async_mock_service(home.hass, "assist_satellite", "announce")
    assert await home.speak("帮我设置一个5分钟后的闹钟") == "已设置闹钟：5分钟后。"
    await home.wait(minutes=5)
    assert [call.data["message"] for call in calls] == ["闹钟：时间到了。"]
    assert not home.notes()


async def test_it_rings_in_the_mqtt_chat(home):
    runtime = home.entry.runtime_data
    fields = {"text": "set a timer for 5 minutes", "conversation_id": "mqtt"}
    await runtime.shared.asking.ask("mqtt", Context(), fields)
    with patch.object(type(runtime.shared.get(MqttHub).broker), "publish", AsyncMock()) as publish:
        await home.wait(minutes=5)
    assert publish.call_args.args[1] == "Timer: it's time."


async def test_a_repeating_alarm_keeps_its_hour_over_summer_time(home):
    assert await home.speak("wake me at 7 every weekday") == "Alarm set: at 07:00 every weekday."
    await home.call("time__change", id=only_id(home), at="07:30")
    await home.wait(days=2, hours=18, minutes=30)
    await home.wait(days=1)
    dues = [event.data["due"] for event in home.fired]
    assert dues == ["2027-03-29T05:30:00+00:00", "2027-03-30T05:30:00+00:00"]
    await home.wait(hours=-1)
    await home.wait(hours=1)
    assert statuses(home) == ["done", "done"]


async def test_a_skipped_hour_still_rings(home):
    await home.call("time__set_alarm", at="02:30", date="2027-03-28")
    await home.wait(days=1, hours=14, minutes=30)
    assert statuses(home) == ["done"]


async def test_after_downtime_only_what_is_barely_late_runs(home):
    await home.say("turn off the desk lamp in 10 minutes")
    await home.say("turn on the coffee maker in 2 minutes")
    assert home.state("light.desk") == "on"
    await home.down_for(minutes=14)
    assert (home.state("light.desk"), home.state("switch.coffee")) == ("off", "off")
    assert statuses(home) == ["missed", "done"]
    assert "missed" in home.notes()[0]


async def test_here_is_where_it_was_said(home):
    await home.speak("turn off the lights in 20 minutes")
    dr.async_get(home.hass).async_update_device(home.satellite, area_id=home.areas["study"])
    await home.wait(minutes=20)
    assert (home.state("light.lounge"), home.state("light.desk")) == ("off", "on")


async def test_a_risky_command_is_approved_when_set_and_when_moved(home):
    assert "unlock Front Door" in await home.say("unlock the front door in 5 minutes")
    assert not home.sql("SELECT id FROM schedules")
    await home.wait(seconds=5)
    assert "set: in 5 minutes" in await home.say("yes")
    moved = await home.call("time__change", id=only_id(home), seconds=1)
    assert moved["status"] == "needs_approval"
    await home.wait(minutes=4)
    assert home.state("lock.front") == "locked"
    await home.wait(minutes=1)
    assert home.state("lock.front") == "unlocked"


async def test_a_command_does_not_outlast_the_right_to_give_it(home, member):
    await home.say("turn off the desk lamp in 5 minutes", chat="m", user=member)
    await home.say("turn on the coffee maker in 5 minutes")
    await home.hass.auth.async_update_user(member, group_ids=["system-read-only"])
    home.expose("switch.coffee", False)
    before = home.snapshot()
    await home.wait(minutes=5)
    assert statuses(home) == ["failed", "failed"]
    assert not home.changed_since(before)


async def test_a_prompt_runs_unattended(home):
    for prompt in ("turn off the desk lamp", "unlock the front door", "lock up in 5 minutes"):
        await home.call("time__schedule_prompt", prompt=prompt, seconds=60)
    await home.wait(minutes=1)
    assert (home.state("light.desk"), home.state("lock.front")) == ("off", "locked")
    assert sorted(statuses(home)) == ["done", "failed", "needs_approval"]


async def test_a_persons_prompt_is_in_no_event(home):
    events = []
    home.hass.bus.async_listen("achai_action", events.append)
    await home.call("time__schedule_prompt", prompt="find a ring", seconds=60)
    await home.wait(minutes=1)
    assert "a ring" not in str([event.data for event in events + home.fired] + home.notes())


async def test_a_level_set_on_a_tool_holds_when_it_is_delayed(furnished):
    await furnished.start(model=False, options={CONF_CONFIRM: {"tools": ["intent__HassTurnOff"]}})
    assert (await furnished.say("turn off the desk lamp in 5 minutes")).startswith("Do you want")


async def test_nothing_fires_until_its_claim_is_stored(home):
    await home.speak("set a timer for 1 minute")
    with patch.object(ScheduleStore, "put", side_effect=StoreError("full")):
        await home.wait(minutes=1)
    assert not home.fired
    await home.wait(minutes=1)
    assert statuses(home) == ["done"]


async def test_bad_times_and_too_many_are_refused(home):
    for bad in ({}, {"at": "7pm"}, {"at": "07:00", "date": "2020-01-01"}, {"seconds": 10**30}):
        await home.call("time__set_alarm", **bad)
    assert "a.m. or p.m." in await home.say("set an alarm for 7")
    assert not home.sql("SELECT id FROM schedules")
    with patch("custom_components.achai.features.schedule.scheduler.MAX_PER_OWNER", 1):
        await home.say("set a timer for 5 minutes")
        assert "Cancel one first" in await home.say("set a timer for 6 minutes")


async def test_a_native_timer_is_followed_and_restored(home):
    seen = []
    async_register_timer_handler(home.hass, home.satellite, lambda event, _: seen.append(event))
    native = home.hass.data[TIMER_DATA]
    await home.speak("set a tea timer for 5 minutes")
    await home.speak("add 5 minutes to the timer")
    await home.down_for(seconds=0)
    assert seen == ["started", "updated"]
    # What a restart of HA does to them.
    native.timers.clear()
    native.timer_tasks.popitem()[1].cancel()
    home.hass.data["achai_native_timers"].clear()
    await home.down_for(minutes=1)
    assert [(t.name, t.seconds_left) for t in native.timers.values()] == [("tea", 540)]
    await home.wait(minutes=9)
    await home.wait(seconds=2)
    assert (seen[-1], statuses(home), home.notes()) == ("finished", ["done"], [])

    native.start_timer(home.satellite, None, 3, None, "en", "eggs")
    assert await home.say("list my timers") == "Timer (eggs): in 3 minutes."
    await intent.async_handle(home.hass, "test", "HassCancelAllTimers", device_id=home.satellite)
    await home.wait(minutes=5)
    assert statuses(home) == ["done"]
    assert not home.sql("SELECT id FROM schedules")


@pytest.mark.skipif(
    (MAJOR_VERSION, MINOR_VERSION) < (2026, 12), reason="These timer lists came with 2026.12."
)
async def test_a_timer_list_holds_the_countdown(home):
    lists = import_module("homeassistant.components.timer_list.in_memory")

    class Timers(lists.InMemoryTimerListEntity):
        _attr_unique_id = _attr_name = "timers"

    assert await async_setup_component(home.hass, "timer_list", {})
    timers = Timers()
    await home.hass.data["timer_list"].async_add_entities([timers])
    er.async_get(home.hass).async_update_entity(timers.entity_id, device_id=home.satellite)
    await home.speak("set a timer for 5 minutes")
    await home.call("time__change", id=only_id(home), paused=True)
    await home.wait(hours=1)
    assert await home.speak("list my timers") == "Timer: paused with 5 minutes left."
    await timers.async_unpause_timer(timers.timers[-1].timer_id)
    await home.wait(minutes=5)
    await home.wait(seconds=2)
    assert (statuses(home), home.notes()) == (["done"], [])


async def test_a_delayed_command_is_cancelled_by_that_name(home):
    await home.say("set a timer for 5 minutes")
    await home.say("turn off the desk lamp in 20 minutes")
    assert "cancelled" in await home.say("cancel the delayed command")
    assert "timer" in str(home.sql("SELECT body FROM schedules WHERE id = ?", only_id(home)))


@pytest.mark.parametrize("days", [{}, {"days": ["fri", "sat"]}])
async def test_one_that_is_interrupted_is_told_of_and_not_repeated(home, freezer, days):
    entry = er.async_get(home.hass).async_get_or_create(
        "assist_satellite", "test", "1", device_id=home.satellite
    )
    home.hass.states.async_set(entry.entity_id, "idle")
    calls = asyncio.Queue()

    async def stall(call):
        calls.put_nowait(call)
        await asyncio.Event().wait()

    home.hass.services.async_register("assist_satellite", "announce", stall)
    await home.speak("set an alarm for 12:05pm")
    if days:
        await home.call("time__change", id=only_id(home), **days)
    freezer.tick(300)
    async_fire_time_changed(home.hass)
    await calls.get()
    assert len((await home.call("time__list"))["result"]["schedules"]) == len(days)
    await home.down_for(seconds=10)
    (note,) = home.notes()
    assert "Alarm was interrupted" in note
    assert "12:05" in note
    assert (statuses(home), calls.empty()) == (["done"], True)
    assert home.sql("SELECT body ->> 'firing' FROM schedules") == [(None,)] * len(days)


async def test_a_list_command_can_be_delayed(home):
    before = int(home.state("todo.shopping"))
    await home.say("add figs to the shopping list in 5 minutes")
    assert int(home.state("todo.shopping")) == before
    await home.wait(minutes=5)
    assert int(home.state("todo.shopping")) == before + 1
