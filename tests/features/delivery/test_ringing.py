"""Alarms ring until they are stopped, snoozed or passed on."""

import asyncio
from datetime import timedelta

import pytest
from homeassistant.components.intent import async_register_timer_handler
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.achai.features.base.messages import ASKER, AskedAt, Message, Recipient
from custom_components.achai.features.delivery.ringing import PAUSE_SECONDS, RING_SECONDS
from custom_components.achai.features.delivery.stopping import Wish, read_wish

from .conftest import NO_QUIET_HOURS, delivery_of
from .devices import add_person, add_player, add_satellite, settle

WISHES = {
    Wish(): "Stop!|OK, stop|stop stop|I’m up|turn it off|dismiss|stop ringing|thanks"
    "|停|别响了|好了，知道了|关掉吧|好的",
    Wish(kind="alarm"): "stop the alarm|Could you turn my alarm off?|alarm off|关掉闹钟|把鬧鐘關了",
    Wish(kind="timer", name="pasta"): "stop the pasta timer",
    Wish(kind="timer", name="煮面"): "停止煮面的计时器",
    Wish(600): "Snooze.|snooze it please|贪睡|再睡一会儿|稍后提醒我|等会儿再叫我",
    Wish(300): "snooze for five minutes|snooze 5 min|five more minutes|snooze for another 5 minutes"
    "|snooze for 5 more minutes|remind me again in 5 minutes|再睡五分钟|5 分钟后再叫我|推迟5分钟",
    Wish(1800, "alarm"): "snooze the alarm for half an hour|闹钟推迟半小时",
    None: "stop the music|turn off the light|don't stop|snooze for ever|set an alarm|another song"
    "|is the alarm off|remind me in 5 minutes|关灯|别停|停止播放|五分钟后提醒我|",
}


def test_sentences_are_read():
    wanted = {text: wish for wish, texts in WISHES.items() for text in texts.split("|")}
    assert {text: read_wish(text) for text in wanted} == wanted


@pytest.fixture
def wait(freezer):
    async def wait(house, seconds=PAUSE_SECONDS):
        """Move the clock on, and let each ring that is due end."""
        await rest(house)
        freezer.tick(timedelta(seconds=seconds))
        async_fire_time_changed(house.hass)
        await rest(house)

    return wait


async def rest(house):
    for _ in range(12):  # The database works in order, and a ring has fewer jobs than this.
        await delivery_of(house).store.get("")
        await settle(house.hass)


async def ring(house, key="alarm", user=None, **more):
    origin = AskedAt(device_id=house.satellite, user_id=user and user.id)
    to = Recipient("person", user.id, user.name) if user else ASKER
    message = Message(key=key, to=to, text=key, language="en", origin=origin, alarm=True, **more)
    receipt = await delivery_of(house).send(message)
    await rest(house)
    return receipt


async def test_it_rings_until_its_room_says_stop(furnished, wait):
    lounge, kitchen = await add_satellite(furnished), await add_satellite(furnished, "kitchen")
    house = await furnished.start(model=False, options=NO_QUIET_HOURS)
    elsewhere = {"chat": "kitchen", "device": "other", "satellite_id": kitchen.entity_id}
    unmatched = await house.speak("stop")
    receipt = await ring(house, data={"kind": "alarm"})
    await wait(house, PAUSE_SECONDS - 1)
    assert (lounge.said, lounge.state) == (["alarm"], "idle")
    await house.act("tell", user=False, area="lounge", text="Tea")
    await wait(house, 1)
    assert lounge.said == ["alarm", "From Home Assistant: Tea", "alarm"]

    assert await house.say("stop", **elsewhere) == await house.say("stop") == unmatched
    assert await house.speak("stop the timer") != "Stopped."
    assert await house.speak("stop the pasta alarm") != "Stopped."
    assert await house.speak("snooze") == "That one can't be snoozed."
    await wait(house)
    assert len(lounge.said) == 4

    assert await house.speak("别响了") == "已停止。"
    await wait(house)
    await house.restart()
    await wait(house, RING_SECONDS)
    assert (len(lounge.said), kitchen.said, bool(receipt.seen)) == (4, [], True)
    assert await house.speak("stop") == unmatched


async def test_it_is_stopped_in_the_middle_of_its_first_ring(furnished, wait):
    lounge = await add_satellite(furnished)
    house = await furnished.start(model=False)
    lounge.free.clear()
    sending = asyncio.create_task(ring(house))
    await lounge.began.wait()
    assert await house.say("stop the alarm") == "Stopped."  # The household's, from the panel.
    await sending
    await wait(house)
    assert (lounge.said, lounge.state) == (["alarm"], "idle")


async def test_only_its_owner_stops_it_from_afar(phone_of, furnished, wait):
    ann, lounge = await add_person(furnished.hass, "Ann"), await add_satellite(furnished)
    phone = await phone_of(ann)
    house = await furnished.start(model=False)
    await ring(house, user=ann)
    assert phone.texts == ["alarm"]
    assert await house.say("stop the alarm") != "Stopped."
    kitchen = (await add_satellite(house, "kitchen")).entity_id
    assert await house.say("stop", chat="aloud", user=ann, satellite_id=kitchen) != "Stopped."
    await delivery_of(house).mark_seen("alarm")  # As a panel that was left open does.
    await wait(house)
    assert await house.say("stop", chat="hers", user=ann) == "Stopped."
    await wait(house)
    assert lounge.said == ["alarm"] * 2


async def test_a_media_player_rings_and_pauses_after_its_words(furnished, wait):
    player = await add_player(furnished, "lounge")
    house = await furnished.start(model=False)
    await ring(house)
    await wait(house, 2)
    await wait(house, PAUSE_SECONDS - 1)
    assert player.said == ["alarm"]
    await wait(house, 1)
    assert await house.speak("stop") == "Stopped."
    await wait(house)
    await wait(house)
    assert player.said == ["alarm"] * 2


async def test_one_that_nobody_stops_is_passed_on_once(phone_of, furnished, wait, freezer):
    lounge, phone = await add_satellite(furnished), await phone_of(furnished.owner)
    house = await furnished.start(model=False)

    async def is_passed_on(key):
        rings = len(lounge.said)
        await house.restart()
        await wait(house)
        assert len(lounge.said) == rings
        return phone.texts.count(f"This rang, and nobody stopped it: {key}") == 1

    await ring(house, "reloaded")
    await house.restart()
    await wait(house)
    assert (lounge.said, phone.texts) == (["reloaded"] * 2, [])
    await wait(house, RING_SECONDS)
    assert await is_passed_on("reloaded")

    await ring(house, "unloaded")
    assert await house.hass.config_entries.async_unload(house.entry.entry_id)
    assert not [task for task in asyncio.all_tasks() if task.get_name() == "achai ringing"]
    freezer.tick(timedelta(hours=1))
    await house.restart()
    await rest(house)
    assert lounge.said.count("unloaded") == 1
    assert await is_passed_on("unloaded")

    await ring(house, "unplugged")
    lounge.set_available(False)
    for _ in range(6):
        await wait(house)
    lounge.set_available(True)
    assert await is_passed_on("unplugged")


async def test_a_repeating_alarm_is_snoozed_and_stopped_and_stays_set(furnished, wait, freezer):
    freezer.move_to(dt_util.start_of_local_day() + timedelta(days=1, hours=5, minutes=59))
    lounge = await add_satellite(furnished)
    house = await furnished.start(model=False)
    await house.speak("wake me at 6 every day")
    await wait(house, 60)
    await wait(house)
    assert len(lounge.said) == 2
    assert await house.speak("snooze for five minutes") == "Snoozed until 6:05 am."
    await wait(house, 299)
    assert len(lounge.said) == 2
    await wait(house, 1)
    await wait(house)
    assert len(lounge.said) == 4
    assert await house.speak("cancel the alarm") == "Stopped."
    await wait(house)
    assert len(lounge.said) == 4
    assert "6 am every day" in await house.speak("list my alarms")


async def test_a_timer_rings_unless_its_device_does_that(furnished, wait):
    lounge = await add_satellite(furnished)
    house = await furnished.start(model=False)
    await house.speak("set a pasta timer for 10 seconds")
    await house.speak("set a rice timer for an hour")
    await wait(house, 10)
    await wait(house)
    assert await house.speak("stop the pasta timer") == "Stopped."
    assert "rice" in await house.speak("how long is left?")
    await house.speak("cancel the timer")

    events = []
    async_register_timer_handler(house.hass, house.satellite, lambda kind, _: events.append(kind))
    await house.speak("set a tea timer for 10 seconds")
    for _ in range(3):
        await wait(house, 10)
    assert (events, len(lounge.said)) == (["started", "finished"], 2)


async def test_done_on_the_phone_stops_it(phone_of, furnished, wait):
    lounge, phone = await add_satellite(furnished), await phone_of(furnished.owner)
    house = await furnished.start(model=False)
    await house.say("set a timer for 10 seconds", satellite_id=lounge.entity_id)
    await wait(house, 10)
    await wait(house)
    await phone.press(phone.shown[0]["data"]["actions"][0])
    await wait(house)
    await wait(house, RING_SECONDS)
    assert (len(lounge.said), len(phone.texts)) == (2, 1)
