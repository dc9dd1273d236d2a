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
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.achai.agent.storage import StoreError
from custom_components.achai.const import CONF_CONFIRM
from custom_components.achai.features.delivery.service import DeliveryService
from custom_components.achai.features.mqtt.hub import MqttHub
from custom_components.achai.features.schedule.store import ScheduleStore
from tests.features.delivery.conftest import delivery_of
from tests.features.delivery.devices import add_satellite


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
    satellite = await add_satellite(home)
    assert await home.speak("帮我设置一个5分钟后的提醒,关火") == "已设置提醒（关火）：5分钟后。"
    await home.wait(minutes=5)
    assert (satellite.said, home.notes()) == (["提醒（关火）：时间到了。"], [])


async def test_it_rings_in_the_mqtt_chat(home):
    runtime = home.entry.runtime_data
    fields = {"text": "set a timer for 5 minutes", "conversation_id": "mqtt"}
    await runtime.shared.asking.ask("mqtt", Context(), fields)
    with patch.object(type(runtime.shared.get(MqttHub).broker), "publish", AsyncMock()) as publish:
        await home.wait(minutes=5)
    assert publish.call_args.args[1] == "Timer: it's time."


async def test_a_repeating_alarm_keeps_its_hour_over_summer_time(home):
    assert await home.speak("wake me at 7 every weekday") == "Alarm set: at 7 am every weekday."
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


@pytest.mark.parametrize(
    ("tool", "more", "cut_after", "seconds", "note", "fired"),
    [
        ("set_alarm", {}, False, 10, "Alarm: it's time.", ["done"]),
        ("set_alarm", {"days": ["fri", "sat"]}, False, 900, "Alarm was missed", ["missed"]),
        ("set_alarm", {"days": ["fri", "sat"]}, True, 10, "Alarm: it's time.", []),
        ("schedule_prompt", {"prompt": "turn on the desk lamp"}, False, 10, "was interrupted", []),
    ],
)
async def test_a_restart_around_the_message_loses_and_doubles_none(
    home, freezer, tool, more, cut_after, seconds, note, fired
):
    reached, send = asyncio.Event(), DeliveryService.send

    async def stall(service, message):
        if cut_after:
            await send(service, message)
        reached.set()
        await asyncio.Event().wait()

    await home.call(f"time__{tool}", at="12:05", **more)
    with patch.object(DeliveryService, "send", stall):
        freezer.tick(300)
        async_fire_time_changed(home.hass)
        await reached.wait()
    await home.down_for(seconds=seconds)
    await home.down_for(seconds=1)
    (shown,) = home.notes()
    assert (note in shown, statuses(home)) == (True, fired)
    assert home.sql("SELECT count(*) FROM deliveries") == [(1,)]
    assert not home.sql("SELECT id FROM schedules WHERE body ->> 'firing' NOTNULL")


async def test_a_typed_reminder_comes_to_its_chat_and_can_be_snoozed(home):
    await home.say("remind me to buy a ring in 5 minutes")
    await home.wait(minutes=5)
    ((key,),) = home.sql("SELECT key FROM deliveries")
    for is_first in (True, False):
        assert await delivery_of(home).press(key, "snooze", "") == is_first
    await home.down_for(minutes=9)
    assert statuses(home) == ["done"]
    await home.wait(minutes=1)
    assert home.sql("SELECT count(*) FROM chats") == [(1,)]
    shown = home.sql("SELECT * FROM messages WHERE request_id LIKE 'message:%'")
    assert str(shown).count("Reminder (buy a ring): it") == 2


async def test_a_list_command_can_be_delayed(home):
    before = int(home.state("todo.shopping"))
    await home.say("add figs to the shopping list in 5 minutes")
    assert int(home.state("todo.shopping")) == before
    await home.wait(minutes=5)
    assert int(home.state("todo.shopping")) == before + 1
