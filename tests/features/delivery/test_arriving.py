"""A message takes the fitting way, falls back, waits, and outlives a restart."""

import contextvars
import gc
import time
import weakref
from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest
from homeassistant.components import persistent_notification
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed, async_mock_service

from custom_components.achai.features.base.messages import (
    ASKER,
    AskedAt,
    Button,
    Message,
    Recipient,
)
from custom_components.achai.features.delivery.routes import quiet_until
from tests.channels.bots.conftest import hurried, idle, platform, rig  # noqa: F401
from tests.features.receipts.test_disk import make_read_only, run

from .conftest import NO_QUIET_HOURS, delivery_of, notifications
from .devices import add_person, add_player, add_satellite, move, settle

KEYS = count()


async def deliver(house, to, text="Take the pills", **more):
    more.setdefault("key", f"test_{next(KEYS)}")
    receipt = await delivery_of(house).send(Message(to=to, text=text, language="en", **more))
    await settle(house.hass)
    return receipt


def person(user):
    return Recipient("person", user.id, user.name)


def outcomes(receipt):
    return {way.kind: outcome for way, outcome in receipt.ways.items()}


async def later(hass, freezer, **span):
    freezer.tick(timedelta(**span))
    async_fire_time_changed(hass)
    await settle(hass)


async def test_the_way_fits_where_somebody_is(phone_of, furnished):
    hass, ann = furnished.hass, await add_person(furnished.hass, "Ann")
    phone, lounge = await phone_of(ann), await add_satellite(furnished)
    house = await furnished.start(model=False, options=NO_QUIET_HOURS)
    now = AskedAt(user_id=ann.id, device_id=house.satellite, time=time.time())
    long_ago, anyone = replace(now, time=0), replace(now, user_id=None, time=0)
    words, hint = ["Take the pills"], ["Ann has a personal message in Achai's panel."]
    for to, place, more, said, pushed in (
        (person(ann), "home", {"origin": now}, words, []),
        (person(ann), "home", {"origin": now, "personal": True}, hint, words),
        (person(ann), "home", {"origin": now, "personal": True, "aloud": True}, words, []),
        (person(ann), "home", {"origin": now, "silent": True}, [], words),
        (person(ann), "home", {"origin": long_ago}, [], words),
        (person(ann), "home", {"origin": long_ago, "alarm": True}, words, words),
        (person(ann), "not_home", {"origin": now}, [], words),
        (person(ann), "home", {"text": "command_dnd"}, [], ["“command_dnd”"]),
        (ASKER, "home", {"origin": anyone}, words, []),
        (ASKER, "Work", {"origin": anyone}, words, words),
    ):
        move(hass, ann, place)
        lounge.said.clear()
        phone.shown.clear()
        receipt = await deliver(house, to, **more)
        await delivery_of(house).withdraw(receipt.key)  # Or an alarm would go on ringing.
        assert receipt.status == "sent", more
        assert (lounge.said, phone.texts) == (said, pushed), (place, more)


async def test_a_bot_is_next_when_the_phone_fails(phone_of, rig):  # noqa: F811
    house, phone = rig.house, await phone_of(rig.house.owner)
    phone.status = 500
    receipt = await deliver(house, person(house.owner), personal=True)
    assert outcomes(receipt) == {"phone": "failed", "bot": "sent", "panel": "sent"}
    assert rig.server.texts("ann")[-1] == "Take the pills"


async def test_a_failed_way_is_tried_again_after_a_restart(phone_of, house, member, freezer):
    phone = await phone_of(member)
    phone.status = 500
    receipt = await deliver(house, person(member), personal=True, key="one")
    assert receipt.status == "retrying"
    assert notifications(house.hass) == ["`Member has a personal message in Achai's panel.`"]
    await house.restart()
    phone.status = 201
    await later(house.hass, freezer, seconds=31)
    await house.restart()
    assert (await deliver(house, person(member), key="one")).status == "sent"
    assert (phone.texts, notifications(house.hass)) == (["Take the pills"], [])
    assert house.sql("SELECT text FROM messages WHERE role = 'assistant'") == [("Take the pills",)]


async def test_the_household_is_not_told_until_each_member_is(furnished, freezer):
    hass = furnished.hass
    ann, bob = await add_person(hass, "Ann"), await add_person(hass, "Bob")
    anns = async_mock_service(hass, "notify", "ann")
    reach = {ann.id: ["notify.ann"], bob.id: ["notify.bob"]}
    house = await furnished.start(model=False, options={"reach": reach})
    receipt = await house.act("tell", person="household", text="Leak")
    assert receipt["status"] == "retrying"
    bobs = async_mock_service(hass, "notify", "bob")
    freezer.tick(31)
    async_fire_time_changed(hass)
    await settle(hass)
    assert (len(anns), len(bobs)) == (1, 1)
    assert (await delivery_of(house).receipt(receipt["id"])).status == "sent"


@pytest.mark.parametrize("button", ["Done", "Snooze"])
async def test_one_members_press_leaves_anothers_retries(phone_of, furnished, freezer, button):
    hass = furnished.hass
    ann, bob = await add_person(hass, "Ann"), await add_person(hass, "Bob")
    anns, tablet, bobs = await phone_of(ann), await phone_of(ann, "tablet"), await phone_of(bob)
    house = await furnished.start(model=False)
    tablet.status = bobs.status = 500
    receipt = await house.act("tell", user=False, person="household", text="Leak")
    await anns.press(next(b for b in anns.shown[0]["data"]["actions"] if b["title"] == button))
    await settle(hass)
    tablet.status = 201
    await later(hass, freezer, seconds=31)
    await house.restart()
    bobs.status = 201
    await later(hass, freezer, seconds=121)
    words = ["From Home Assistant: Leak"]
    assert (anns.texts, tablet.texts, bobs.texts) == (words, [], words)
    assert (await delivery_of(house).receipt(receipt["id"])).status == "sent"


async def test_a_notification_goes_with_achai_and_comes_back_with_it(house, member):
    await deliver(house, person(member), personal=True)
    waiting = ["`Member has a personal message in Achai's panel.`"]
    assert notifications(house.hass) == waiting
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    assert not notifications(house.hass)
    await house.hass.config_entries.async_setup(house.entry.entry_id)
    await settle(house.hass)
    assert notifications(house.hass) == waiting


async def test_it_appears_in_the_chat_that_asked_and_is_seen_there(house, hass_ws_client):
    await house.act("ask", text="what time is it", conversation_id="mine")
    ((chat_id, agent),) = house.sql("SELECT id, agent FROM chats")
    origin = AskedAt(agent=agent, channel="action", conversation_id="mine", user_id=house.owner.id)
    receipt = await deliver(house, person(house.owner), origin=origin, personal=True)
    assert (receipt.status, receipt.seen, len(notifications(house.hass))) == ("left", None, 1)
    house.hass.http.app.router.freeze = lambda: None
    client = await hass_ws_client(house.hass)
    await client.send_json_auto_id({"type": "achai/chats/get", "chat_id": chat_id})
    turn = (await client.receive_json())["result"]["items"][-1]
    assert (turn["text"], turn["steps"]) == ("", [{"type": "text", "text": "Take the pills"}])
    await settle(house.hass)
    assert (await delivery_of(house).receipt(receipt.key)).seen
    assert not notifications(house.hass)
    assert house.sql("SELECT message FROM deliveries") == [(None,)]


async def test_a_message_after_a_question_takes_its_yes_only_by_asking_too(house, freezer):
    for chat, texts, reply, state in (
        ("asks", ["Did you feed the cat? Tell Tom.", "Pills"], "cannot be sure", "locked"),
        ("tells", ["Take the pills"], "Unlocked", "unlocked"),
    ):
        await house.act("ask", text="unlock the front door", conversation_id=chat)
        agent = next(iter(house.entry.runtime_data.shared.agents))
        origin = AskedAt(
            agent=agent, channel="action", conversation_id=chat, user_id=house.owner.id
        )
        freezer.tick(2)
        for text in texts:
            await deliver(house, person(house.owner), text, origin=origin)
        freezer.tick(-1)  # The yes was on its way while they were stored.
        assert reply in (await house.act("ask", text="yes", conversation_id=chat))["speech"]
        assert house.state("lock.front") == state


async def test_a_waiting_message_keeps_nothing_of_the_turn_that_sent_it(house):
    chat_log = contextvars.ContextVar("chat_log")
    token = chat_log.set({"a long chat"})
    kept = weakref.ref(chat_log.get())
    message = Message(key="later", to=person(house.owner), text="Pills", language="en")
    assert (await delivery_of(house).send(message, after=600)).status == "held"
    chat_log.reset(token)
    await settle(house.hass)
    await house.act("list_receipts")  # The database's last job is then another.
    gc.collect()
    assert kept() is None


async def test_quiet_hours_hold_speech_until_morning(furnished, freezer):
    hass, lounge = furnished.hass, await add_satellite(furnished)
    freezer.move_to(dt_util.now().replace(hour=23, minute=0, second=0))
    house = await furnished.start(model=False)
    room = Recipient("area", house.areas["lounge"], "Lounge")
    held = await house.act("tell", user=False, area="lounge", text="Bins")
    assert (held["status"], held["speech"]) == (
        "held",
        "It's quiet hours, so I'll tell the Lounge at 7 am.",
    )
    await deliver(house, room, "Fire", urgent=True)
    await delivery_of(house).withdraw((await deliver(house, room, "Wake up", alarm=True)).key)
    await house.act(
        "tell",
        area="lounge",
        text="Never mind",
    )
    (chat,) = house.sql("SELECT conversation_id FROM deliveries WHERE message LIKE '%Never%'")
    await house.act("clear_chat", respond=False, conversation_id=chat[0])
    assert not house.sql("SELECT * FROM deliveries WHERE message LIKE '%Never%'")
    await settle(hass)
    assert notifications(hass) == ["`From Home Assistant: Bins`"]
    await house.restart()
    assert lounge.said == ["Fire", "Wake up"]
    await later(
        hass,
        freezer,
        seconds=dt_util.parse_datetime(held["next_try"]).timestamp() - time.time() + 1,
    )
    assert lounge.said[2:] == ["From Home Assistant: Bins"]
    assert not notifications(hass)


@pytest.mark.parametrize(
    ("start", "end", "now", "until"),
    [
        ("22:00", "07:00", "21:59", None),
        ("22:00", "07:00", "22:00", "28 07:00"),
        ("22:00", "07:00", "06:59", "27 07:00"),
        ("22:00", "07:00", "07:00", None),
        ("13:00", "15:00", "14:00", "27 15:00"),
        ("13:00", "15:00", "16:00", None),
        ("00:00", "00:00", "00:00", None),
    ],
)
def test_when_quiet_hours_end(freezer, start, end, now, until):
    freezer.move_to(dt_util.as_utc(dt_util.parse_datetime(f"2027-03-27 {now}")))
    due = quiet_until({"quiet_from": start, "quiet_until": end})
    assert (due and f"{dt_util.as_local(dt_util.utc_from_timestamp(due)):%d %H:%M}") == until


async def test_a_room_falls_back_and_what_was_queued_outlives_a_restart(furnished):
    hass, lounge = furnished.hass, await add_satellite(furnished)
    kitchen, player = (
        await add_satellite(furnished, "kitchen"),
        await add_player(furnished, "kitchen"),
    )
    house = await furnished.start(model=False, options=NO_QUIET_HOURS)
    kitchen.set_available(False)
    await deliver(house, Recipient("area", house.areas["kitchen"]))
    assert (kitchen.said, player.said) == ([], ["Take the pills"])

    lounge.free.clear()
    for text in ("One", "Two", "Three"):
        to = Recipient("area", house.areas["lounge"])
        await delivery_of(house).send(Message(key=text, to=to, text=text, language="en"))
    await lounge.began.wait()
    await hass.config_entries.async_unload(house.entry.entry_id)
    lounge.free.set()
    await hass.config_entries.async_setup(house.entry.entry_id)
    await settle(hass)
    assert lounge.said == ["One", "Two", "Three"]
    assert notifications(hass) == ["`One`"]  # It was cut short.
    persistent_notification.async_dismiss_all(hass)
    await settle(hass)
    await house.restart()
    assert not notifications(hass)


async def test_an_alarm_sounds_once_though_nothing_can_be_written(furnished):
    lounge = await add_satellite(furnished)
    house = await furnished.start(model=False)
    await make_read_only(house)
    for _ in range(2):
        await deliver(house, ASKER, key="a", alarm=True, origin=AskedAt(device_id=house.satellite))
    assert lounge.said == ["Take the pills"]
    await run(house, "PRAGMA query_only = OFF")
    await house.restart()
    assert (await delivery_of(house).receipt("a")).status == "sent"


async def test_a_button_works_once_also_after_a_restart(phone_of, house, member):
    await phone_of(member)
    more = {"buttons": (Button("done", "Done"),), "data": {"n": 1}, "topic": "test"}
    await deliver(house, person(member), key="b", **more)
    await house.restart()
    pressed = []

    class Owner:
        async def button_pressed(self, message, button_id, user_id):
            pressed.append((message.data, button_id, user_id))

    delivery, features = delivery_of(house), house.entry.runtime_data.shared.features
    features.append(Owner())
    results = [await delivery.press("b", id_, member.id) for id_ in ("other", "done", "done")]
    features.pop()
    assert (results, pressed) == ([False, True, False], [({"n": 1}, "done", member.id)])
    assert house.sql("SELECT message, seen NOTNULL FROM deliveries") == [(None, 1)]
