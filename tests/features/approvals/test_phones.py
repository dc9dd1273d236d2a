"""An approval reaches admins' phones, and its verdict reaches whoever asked."""

import logging
from pathlib import Path

from homeassistant.const import MATCH_ALL
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components.achai.api import Level, async_register_tool, tool
from tests.broker import broker  # noqa: F401
from tests.features.blueprints.conftest import automate
from tests.features.delivery.conftest import NO_QUIET_HOURS, notifications, phone_of  # noqa: F401
from tests.features.delivery.devices import add_person, add_satellite, settle
from tests.features.delivery.test_buttons import buttons, pass_time, press

GUARDED = NO_QUIET_HOURS | {"admin": {"entities": ["lock.front"]}}
UNLOCK = "unlock the front door"


async def ask(house, user=False):
    response = await house.act("ask", user, text=UNLOCK, conversation_id="a")
    await settle(house.hass)
    return response["approval_id"]


async def test_only_its_admin_with_its_token_approves(phone_of, furnished, caplog):  # noqa: F811
    hass, lounge = furnished.hass, await add_satellite(furnished)
    ann, tom = await add_person(hass, "Ann", group="system-admin"), await add_person(hass, "Tom")
    owners, anns, toms = [await phone_of(user) for user in (furnished.owner, ann, tom)]
    house = await furnished.start(model=False, options=GUARDED)
    caplog.set_level(logging.DEBUG, "custom_components.achai")
    events = async_capture_events(hass, MATCH_ALL)
    await house.speak(UNLOCK)
    await settle(hass)
    await house.restart()
    await settle(hass)
    asks = "Somebody at a voice satellite (Lounge) needs your approval to: unlock Front Door"
    assert (owners.texts, anns.texts, toms.texts) == ([asks], [asks], [])
    approve, deny = buttons(owners).values()
    assert (approve["authenticationRequired"], deny["title"]) == (True, "Deny")
    token = approve["action"].split("_")[1]
    files = Path(hass.config.path("achai")).glob("achai.db*")
    assert not any(token.encode() in file.read_bytes() for file in files)
    assert token not in caplog.text + str([event.data for event in events])

    await press(toms, approve, user_id=house.owner.id)
    await press(anns, approve)
    hass.bus.async_fire("mobile_app_notification_action", {"action": approve["action"]})
    await press(owners, {"action": f"ACHAI_{'0' * 32}_approve"})
    await hass.auth.async_update_user(ann, group_ids=["system-users"])
    await press(anns, buttons(anns)["Approve"])
    assert [push["message"] for push in anns.tray] == [
        "Only an active admin can settle an approval."
    ]
    assert house.statuses() == ["waiting"]

    await press(owners, approve)
    assert (house.state("lock.front"), owners.tray) == ("unlocked", [])
    assert lounge.said == ["You asked me to unlock Front Door. Unlocked the Front Door."]
    assert house.sql("SELECT verdict FROM receipts") == [(f"approved:{house.owner.id}",)]

    await house.say("lock the front door")
    await settle(hass)
    await house.say(UNLOCK, user=tom, chat="toms")
    await settle(hass)
    await press(owners, approve)
    assert house.statuses()[-1] == "waiting"
    await press(owners, buttons(owners)["Deny"])
    assert "An administrator said no" in toms.texts[0]
    assert len(lounge.said) == 1


async def test_it_leaves_the_phones_by_every_route(phone_of, furnished, freezer):  # noqa: F811
    hass, phone = furnished.hass, await phone_of(furnished.owner)
    house = await furnished.start(model=False)

    async def expire_while_off(_):
        await hass.config_entries.async_unload(house.entry.entry_id)
        await pass_time(hass, freezer, minutes=61)
        await house.restart()

    async def blank(_):
        house.sql(
            "UPDATE receipts SET arguments = '{}', status = 'denied' WHERE status = 'waiting'"
        )
        assert not house.sql("SELECT * FROM deliveries WHERE message NOTNULL")
        await pass_time(hass, freezer, seconds=61)

    async def swipe_then_deny(id_):
        approve = buttons(phone)["Approve"]
        await phone.fire("mobile_app_notification_cleared", action_1_key=approve["action"])
        await press(phone, approve)
        await house.act("deny", approval_id=id_)

    for end in (
        swipe_then_deny,
        lambda _: pass_time(hass, freezer, minutes=61),
        expire_while_off,
        blank,
        lambda _: house.act("clear_chat", respond=False, conversation_id="a"),
    ):
        id_ = await ask(house)
        assert len(phone.tray) == 1
        await end(id_)
        await settle(hass)
        assert (phone.tray, notifications(hass), house.state("lock.front")) == ([], [], "locked")
    assert not house.sql("SELECT * FROM pushes")


async def test_what_a_phone_cannot_show_can_only_be_denied(phone_of, furnished):  # noqa: F811
    ran = []

    @tool("test__run", level=Level.ADMIN)
    async def run(context, line: str):
        """Run a line.

        Args:
            line: The line.
        """
        ran.append(line)
        return {}

    phone = await phone_of(furnished.owner)
    async_register_tool(furnished.hass, run)
    house = await furnished.start(model=False)
    hidden = ("x" * 300, "删" * 150, "ls <!-- rm -->", "ls\nrm", "ls \u202emr", "&#114;m", r"a\nb")
    for line in ("ls > a && cat a", *hidden):
        await house.call("test__run", line=line)
        await settle(house.hass)
        assert (line in phone.texts[-1], "Approve" in buttons(phone)) == (line not in hidden,) * 2
    await press(phone, {"action": buttons(phone)["Deny"]["action"].replace("deny", "approve")})
    assert (set(house.statuses()), ran) == ({"waiting"}, [])


async def test_a_phone_of_the_blueprint_is_asked_once(phone_of, furnished):  # noqa: F811
    hass, owner = furnished.hass, furnished.owner
    phone, tablet = await phone_of(owner), await phone_of(owner, "tablet")
    house = await furnished.start(model=False)
    hass.states.async_set("person.owner", "home", {"user_id": owner.id})
    await automate(hass, approve_from_phone={"admins": ["person.owner"], "phone": phone.id})
    await ask(house)
    assert (len(phone.shown), len(tablet.shown)) == (1, 1)
    await press(phone, buttons(phone)["Approve / 批准"])
    assert (house.state("lock.front"), tablet.tray) == ("unlocked", [])


async def test_an_mqtt_chat_hears_the_verdict(furnished, broker):  # noqa: F811
    peer = await broker.client("achai/chat/out")
    house = await furnished.start(model=False, options=broker.options | {"mqtt_chat": True})
    await house.act("reload")
    await peer.publish("achai/chat/in", UNLOCK)
    await peer.hear()
    ((id_,),) = house.sql("SELECT approval_id FROM receipts")
    await house.act("approve", approval_id=id_)
    assert (await peer.hear(2))[1] == "Unlocked the Front Door."


async def test_a_verdict_that_a_crash_cut_off_is_told(furnished):
    lounge = await add_satellite(furnished)
    house = await furnished.start(model=False, options=GUARDED)
    await house.speak(UNLOCK)
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    house.sql("UPDATE receipts SET status = 'started', verdict = 'approved:'")
    for _ in range(2):
        await house.restart()
        await settle(house.hass)
        assert ["check whether it was done" in text for text in lounge.said] == [True]
