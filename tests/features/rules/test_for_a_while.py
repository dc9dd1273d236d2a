"""Devices that are set for a while, and put back."""

import pytest
from homeassistant.helpers import entity_registry as er

from custom_components.achai.features.rules.rule import Action

from .keeping import (
    DOOR,
    agree,
    by_hand,
    call,
    keep,
    off,
    on,
    propose,
    report,
    told,
    wait,
    when_open,
)

FAN = "fan.bedroom"


async def for_minutes(house, minutes, action, user=None):
    calls = [{"tool": action.tool, "arguments": action.arguments}]
    return await call(house, user, "rules__for_a_while", calls=calls, seconds=minutes * 60)


async def test_it_needs_no_yes_and_outlasts_a_restart_and_a_rename(home, freezer):
    done = await for_minutes(home, 20, on(FAN))
    assert done["speech"] == "Turned on the Bedroom Fan. I'll put that back in 20 minutes."
    await home.restart()
    er.async_get(home.hass).async_update_entity(FAN, new_entity_id="fan.big")
    await home.hass.async_block_till_done()
    await wait(home, freezer, 19)
    assert home.state("fan.big") == "on"
    await wait(home, freezer, 2)
    assert (home.state("fan.big"), home.sql("SELECT * FROM put_backs")) == ("off", [])


async def test_what_was_comes_back_and_not_just_off(home, freezer):
    await by_hand(home, "light.desk", "turn_on", brightness=51)
    for brightness, minutes in ((100, 30), (60, 5)):  # The last word holds.
        values = {"name": ["light.desk"], "brightness": brightness}
        await for_minutes(home, minutes, Action("light__HassLightSet", values))
    await wait(home, freezer, 6)
    assert home.state("light.desk", "brightness") == 51
    done = await for_minutes(home, 5, on("light.desk"))
    assert "nothing to put back" in done["speech"]
    await wait(home, freezer, 6)
    assert home.state("light.desk") == "on"


async def test_what_somebody_changed_meanwhile_is_left(home, freezer):
    for entity_id in ("light.floor_lamp", "switch.coffee", FAN):
        await for_minutes(home, 20, on(entity_id))
    await by_hand(home, "light.floor_lamp", "turn_on", brightness=30)
    await by_hand(home, "switch.coffee", "turn_off")
    await by_hand(home, "switch.coffee", "turn_on")
    await home.say("turn on the bedroom fan")
    before = home.snapshot()
    await wait(home, freezer, 21)
    assert home.changed_since(before) == set()


async def test_a_rule_that_is_set_off_again_moves_the_end(home, freezer):
    await keep(home, when_open(on("Floor Lamp"), seconds=300))
    for _ in range(3):
        await report(home, DOOR, "off", "on")
        await wait(home, freezer, 4)
        assert home.state("light.floor_lamp") == "on"
    await wait(home, freezer, 2)
    assert home.state("light.floor_lamp") == "off"


async def test_a_device_that_is_away_at_its_time_is_put_back_when_it_returns(home, freezer):
    await for_minutes(home, 5, on("switch.coffee"))
    await report(home, "switch.coffee", "unavailable")
    await wait(home, freezer, 10)
    await report(home, "switch.coffee", "on")
    assert home.state("switch.coffee") == "off"


async def test_a_door_is_locked_again_even_if_its_user_is_gone(home, freezer, member):
    asked = await for_minutes(home, 5, off("lock.front"), member)
    assert asked["speech"] == "Do you want me to unlock Front Door for 5 minutes?"
    await agree(home, asked, member)
    assert home.state("lock.front") == "unlocked"
    await home.hass.auth.async_remove_user(member)
    await wait(home, freezer, 6)
    assert home.state("lock.front") == "locked"


@pytest.mark.parametrize(("minutes", "state"), [(6, "unlocked"), (600, "locked")])
async def test_unlocking_afterwards_needs_an_admin_and_is_never_late(home, freezer, minutes, state):
    rule = await propose(home, when_open(on("lock.front"), seconds=300))
    assert rule["receipts"][0]["level"] == "admin"
    await by_hand(home, "lock.front", "unlock")
    asked = await for_minutes(home, 5, on("lock.front"))
    assert "administrator" in asked["speech"]
    assert "unlock Front Door after 5 minutes" in asked["speech"]
    await agree(home, asked)
    assert home.state("lock.front") == "locked"
    await wait(home, freezer, minutes)
    assert (home.state("lock.front"), len(await told(home))) == (state, state == "locked")


async def test_what_cannot_be_put_back_is_not_done(home):
    home.hass.states.async_set("button.bell", "unknown", {"friendly_name": "Bell"})
    home.expose("button.bell")
    before = home.snapshot()
    done = await for_minutes(home, 5, on("button.bell"))
    assert (done["speech"], home.changed_since(before)) == (
        "I can't put Bell back afterwards.",
        set(),
    )
