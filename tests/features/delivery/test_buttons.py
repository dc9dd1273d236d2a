"""Done and Snooze on a phone."""

from datetime import timedelta

from pytest_homeassistant_custom_component.common import async_fire_time_changed

from .conftest import NO_QUIET_HOURS, delivery_of
from .devices import add_person, settle


def buttons(phone):
    return {button["title"]: button for button in phone.tray[-1]["data"]["actions"]}


async def press(phone, button, **data):
    await phone.press(button, **data)
    await settle(phone.hass)


async def pass_time(hass, freezer, **time):
    freezer.tick(timedelta(**time))
    async_fire_time_changed(hass)
    await settle(hass)


async def test_done_clears_a_persons_phones_and_no_others(phone_of, furnished):
    hass = furnished.hass
    ann, tom = await add_person(hass, "Ann"), await add_person(hass, "Tom")
    phone, toms = await phone_of(ann), await phone_of(tom)
    tablet = await phone_of(ann, "tablet", os_name="Android")
    house = await furnished.start(model=False, options=NO_QUIET_HOURS)
    key = (await house.act("tell", user=tom, person="Ann", text="a <b> & c"))["id"]
    assert phone.texts == ["From Tom: a <b> & c"]
    assert tablet.texts == ["From Tom: a &lt;b&gt; &amp; c"]
    assert list(buttons(phone)) == ["Done", "Snooze"]

    await press(toms, buttons(phone)["Done"], user_id=ann.id)
    for action in (None, 7, ["x"], "ACHAI_" + "0" * 32 + "_done"):
        await press(phone, {"action": action})
    assert not (await delivery_of(house).receipt(key)).seen
    await press(phone, buttons(phone)["Done"])
    assert (await delivery_of(house).receipt(key)).seen
    assert (phone.tray, tablet.tray) == ([], [])

    await house.act("tell", user=tom, person="household", text="Leaving")
    tablet.status = 500
    await press(phone, buttons(phone)["Done"])
    assert [len(each.tray) for each in (phone, tablet, toms)] == [0, 1, 1]
    tablet.status = 201
    await house.restart()
    await settle(hass)
    assert [len(each.tray) for each in (phone, tablet, toms)] == [0, 0, 1]


async def test_snooze_brings_it_back_once(phone_of, furnished, freezer):
    hass = furnished.hass
    phone = await phone_of(await add_person(hass, "Ann"))
    house = await furnished.start(model=False, options=NO_QUIET_HOURS)
    await house.act("tell", user=False, person="Ann", text="Bins")
    for times in (1, 2):
        snooze = buttons(phone)["Snooze"]
        await press(phone, snooze)
        await press(phone, snooze)
        await house.restart()
        await pass_time(hass, freezer, minutes=9)
        assert (phone.tray, len(phone.texts)) == ([], times)
        await pass_time(hass, freezer, minutes=2)
        assert phone.texts == ["From Home Assistant: Bins"] * (times + 1)

    await pass_time(hass, freezer, hours=25)
    await press(phone, buttons(phone)["Snooze"])
    assert ["no longer works" in push["message"] for push in phone.tray] == [True]
    assert not house.sql("SELECT * FROM deliveries WHERE message NOTNULL")
