"""`achai.tell` and its tool reach people and rooms."""

import asyncio

from .conftest import NO_QUIET_HOURS, notifications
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
