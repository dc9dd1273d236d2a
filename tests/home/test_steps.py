"""Results say what was observed."""

import asyncio

import pytest
from homeassistant.exceptions import HomeAssistantError

from custom_components.achai.home import steps


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(steps, "SETTLE_SECONDS", 0.3)
    monkeypatch.setattr(steps, "CALL_SECONDS", 0.3)


async def test_each_device_is_reported_and_a_bad_one_stops_no_other(house):
    async def fail(**_):
        raise HomeAssistantError("Bridge offline")

    async def ignore(**_):
        pass

    house.entities["light.lounge"].async_turn_off = fail
    house.entities["light.desk"].async_turn_off = ignore
    house.entities["light.counter"].set(available=False)
    response = await house.call("intent__HassTurnOff", area="whole house", domain="light")
    result = response["result"]
    assert result["changed"] == ["Bedroom Light: off", "Kitchen Ceiling Light: off"]
    assert result["failed"] == ["Lounge Light: Bridge offline"]
    assert result["unavailable"] == ["Counter Light: unavailable"]
    assert "no change yet" in result["unchanged"][0]
    assert "already" in result["unchanged"][1]
    assert response["speech"] == (
        "Turned off the Bedroom Light and the Kitchen Ceiling Light. "
        "The Counter Light is unavailable. "
        "I tried to turn off the Desk Lamp, but haven't seen a change yet. "
        "The Floor Lamp is already off. I couldn't turn off the Lounge Light."
    )


async def test_a_device_that_reports_late_is_waited_for(house):
    lamp = house.entities["light.desk"]

    async def later(**_):
        house.hass.loop.call_later(0.02, lambda: lamp.set(is_on=False))

    lamp.async_turn_off = later
    assert await house.say("turn off the desk lamp") == "Turned off the Desk Lamp."


async def test_a_cover_on_its_way_is_not_said_to_have_arrived(house):
    curtains = house.entities["cover.lounge"]

    async def start(**_):
        curtains.set(is_closing=True)

    curtains.async_close_cover = start
    assert await house.say("close the lounge curtains") == "Closing the Lounge Curtains."


async def test_a_call_that_never_returns_is_unknown(house):
    async def hang(**_):
        await asyncio.Event().wait()

    house.entities["light.desk"].async_turn_off = hang
    response = await house.act("ask", text="turn off the desk lamp")
    assert (response["status"], house.statuses()) == ("unknown", ["unknown"])
    assert "can't tell whether it worked" in response["speech"]


async def test_a_cover_that_goes_on_the_other_way_is_not_said_to_obey(house):
    async def ignore(**_):
        pass

    house.entities["cover.lounge"].async_close_cover = ignore
    house.entities["cover.lounge"].set(is_opening=True)
    assert "haven't seen a change" in await house.say("close the lounge curtains")


async def test_a_jammed_lock_is_a_failure_by_any_tool(house):
    lock = house.entities["lock.front"]

    async def jam(**_):
        lock.set(is_jammed=True)

    lock.async_lock = jam
    response = await house.call("home__action", name="Front Door", action="lock")
    assert response["speech"] == "I couldn't lock the Front Door."


async def test_a_small_change_is_not_called_already_so(house):
    await house.call("light__HassLightSet", name="Desk Lamp", brightness=50)
    response = await house.call("light__HassLightSet", name="Desk Lamp", brightness=51)
    assert response["speech"] == "Set the Desk Lamp to 51%."
