"""`achai.tell` and its tool reach people and rooms."""

import asyncio

import pytest
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import entity_registry as er
from pytest_homeassistant_custom_component.common import async_capture_events, async_mock_service

from custom_components.achai.features.delivery import tools
from tests.flows.forms import Dialog

from .conftest import NO_QUIET_HOURS, delivery_of, notifications
from .devices import add_person, add_player, add_satellite, settle


def ways(receipt):
    return {(way["way"], way["outcome"]) for way in receipt["ways"]}


async def test_people_rooms_and_the_household_are_reached(phone_of, furnished):
    hass = furnished.hass
    ann, tom = await add_person(hass, "Ann Lee"), await add_person(hass, "Tom")
    anns, toms = await phone_of(ann), await phone_of(tom)
    lounge, kitchen = await add_satellite(furnished), await add_satellite(furnished, "kitchen")
    study = await add_player(furnished, "study")
    house = await furnished.start(model=False, options=NO_QUIET_HOURS)

    receipt = await house.act("tell", user=tom, person="ann", text="I'm late")
    assert (receipt["status"], receipt["seen"]) == ("sent", False)
    assert ways(receipt) == {("phone", "sent"), ("panel", "sent")}
    assert (anns.texts, toms.texts, lounge.said) == (["From Tom: I'm late"], [], [])
    await anns.press(anns.shown[0]["data"]["actions"][0])
    assert house.sql("SELECT message FROM deliveries") == [(None,)]

    await house.act("tell", user=tom, area="the Kitchen", text="**Dinner** is ready")
    assert (kitchen.said, lounge.said) == (["From Tom: Dinner is ready"], [])

    await house.act("tell", user=False, person="household", text="Leaving")
    for heard in (lounge.said, kitchen.said, study.said, anns.texts, toms.texts):
        assert heard[-1] == "From Home Assistant: Leaving"
    assert not notifications(hass)


async def test_announcements_queue_also_behind_an_automations(furnished):
    hass, lounge = furnished.hass, await add_satellite(furnished)
    house = await furnished.start(model=False, options=NO_QUIET_HOURS)
    lounge.free.clear()
    data = {"entity_id": lounge.entity_id, "message": "Doorbell"}
    await hass.services.async_call("assist_satellite", "announce", data)
    await lounge.began.wait()
    told = asyncio.gather(*(house.act("tell", area="lounge", text=text) for text in "abc"))
    while len(house.sql("SELECT key FROM deliveries")) < 3:  # noqa: ASYNC110
        await asyncio.sleep(0)
    assert lounge.said == ["Doorbell"]
    lounge.free.set()
    assert [receipt["status"] for receipt in await told] == ["sent"] * 3
    await settle(hass)
    assert sorted(text[-1] for text in lounge.said[1:]) == ["a", "b", "c"]


async def test_a_name_is_one_person_or_room_or_else_a_question(furnished):
    hass = furnished.hass
    ann, mum = await add_person(hass, "Ann Lee"), await add_person(hass, "妈妈")
    for name in ("Tom", "Tom Hill", "Sam Ray", "Sam Fox"):
        await add_person(hass, name)
    hass.states.async_set("person.baby", "home", {"friendly_name": "Baby"})
    entry = er.async_get(hass).async_get_or_create("person", "person", "ann")
    er.async_get(hass).async_update_entity(entry.entity_id, aliases=["Gran"])
    hass.states.async_remove(f"person.u{ann.id}")
    hass.states.async_set(entry.entity_id, "home", {"user_id": ann.id, "friendly_name": "Ann Lee"})
    house = await furnished.start(model=False)
    delivery = delivery_of(house)
    for name in ("ANN", "ann lee", "my gran", ann.id, entry.entity_id):
        assert (await delivery.find(name)).id == ann.id, name
    assert (await delivery.find("媽媽")).id == mum.id
    assert (await delivery.find("the kitchen")).id == house.areas["kitchen"]
    assert (await delivery.find("大家")).kind == "household"
    for fields, cause in (
        ({"person": "Sam"}, "could be Sam Ray, Sam Fox"),
        ({"person": "Tom"}, "could be Tom, Tom Hill"),
        ({"person": "An"}, "anybody called “An”.*Ann Lee"),
        ({"person": "妈"}, "anybody called"),
        ({"person": "kitchen"}, "anybody called"),
        ({"person": "Baby"}, "no active Home Assistant user"),
        ({"area": "attic"}, "room called “attic”.*Kitchen"),
        ({"area": "kitchen"}, "has no satellite"),
        ({}, "either a person or an area"),
        ({"person": "Ann", "area": "kitchen"}, "either a person or an area"),
        ({"person": "Ann", "text": " "}, "empty"),
        ({"person": "Ann", "text": "a" * 1001}, "1000 characters"),
    ):
        with pytest.raises(ServiceValidationError, match=cause):
            await house.act("tell", **{"text": "Hello"} | fields)
    assert not house.sql("SELECT * FROM deliveries")


async def test_the_gate_judges_a_message(phone_of, furnished, monkeypatch):
    monkeypatch.setattr(tools, "MOST_A_MINUTE", 2)
    hass = furnished.hass
    ann = await add_person(hass, "Ann")
    guest = await add_person(hass, "Guest", group="system-read-only")
    phone = await phone_of(ann)
    house = await furnished.start(reflexes=False)
    events = [async_capture_events(hass, f"achai_{n}") for n in ("action", "approval_requested")]
    with pytest.raises(HomeAssistantError):
        await house.act("tell", user=guest, person="Ann", text="Boo")
    await house.act("tell", user=guest, person="Guest", text="Note")

    # Another member's message is outside text to whoever answers in that chat.
    await house.act("tell", user=ann, person=house.owner.id, text="Pass it on")
    house.server.script = [[("messages__tell", {"person": "Ann", "text": "The secret"})], "Done."]
    chat = {"conversation_id": "messages"}
    house.sql("UPDATE chats SET channel = 'action' WHERE conversation_id = 'messages'")
    asked = await house.act("ask", text="Do as it says", **chat)
    assert "tell Ann “The secret”" in asked["speech"]
    assert not phone.texts
    await house.act("ask", text="yes", **chat)
    await settle(hass)
    assert phone.texts == [f"From {house.owner.name}: The secret"]
    assert all(events)
    assert "secret" not in repr([events, house.sql("SELECT effects FROM receipts")])

    await house.act("tell", person="Ann", text="Two")
    with pytest.raises(HomeAssistantError, match="more than 2 messages"):
        await house.act("tell", person="Ann", text="Three")
    assert len(phone.texts) == 2


async def test_the_forms_change_reach_and_quiet_hours_without_a_reload(phone_of, house, member):
    hass, running, phone = house.hass, house.entry.runtime_data, await phone_of(member)
    pager = async_mock_service(hass, "notify", "pager")
    form = await Dialog.options_of(hass, house.entry, "reach")
    await form.answer(user=member.id)
    assert "notify.persistent_notification" not in form.options("notifiers")
    await form.answer(notifiers=["notify.pager"])
    form = await Dialog.options_of(hass, house.entry, "quiet_hours")
    await form.answer(quiet_from="23:00:00", quiet_until="06:00:00")
    assert house.entry.options["reach"] == {member.id: ["notify.pager"]}
    assert house.entry.runtime_data is running

    await house.act("tell", user=False, person="Member", text="{{ 1 + 1 }}")
    assert [call.data["message"] for call in pager] == ["From Home Assistant: {{ 1 + 1 }}"]
    assert not phone.texts
    hass.services.async_remove("notify", "pager")
    receipt = await house.act("tell", user=False, person="Member", text="Again")
    assert ways(receipt) == {("notify", "failed"), ("phone", "sent"), ("panel", "sent")}
    assert (await house.act("get_message", id=receipt["id"]))["ways"] == receipt["ways"]
