"""Other actions of an entity's own domain."""

import pytest
from homeassistant.setup import async_setup_component


@pytest.fixture
async def helpers(house):
    config = {
        "input_select": {"mode": {"name": "House Mode", "options": ["Home", "Away"]}},
        "input_number": {"goal": {"name": "Goal", "min": 0, "max": 10}},
    }
    for domain in config:
        assert await async_setup_component(house.hass, domain, config)
    house.expose("input_select.mode")
    house.expose("input_number.goal")
    return house


@pytest.mark.parametrize(
    ("target", "action", "data", "state"),
    [
        ("input_select.mode", "select_option", {"option": "Away"}, "Away"),
        ("input_number.goal", "input_number.set_value", '{"value": 4}', "4.0"),
        ("climate.lounge", "set_hvac_mode", {"hvac_mode": "dry"}, "dry"),
    ],
)
async def test_it_runs_and_observes(helpers, target, action, data, state):
    response = await helpers.call("home__action", name=target, action=action, data=data)
    assert list(response["result"]) == ["changed"]
    assert helpers.state(target) == state


@pytest.mark.parametrize(
    ("target", "action", "data", "error"),
    [
        ("Desk Lamp", "lock.unlock", {}, "not of that domain"),
        ("House Mode", "reload", {}, "has no action reload"),
        ("Desk Lamp", "turn_off", {"area_id": "kitchen"}, "may not hold area_id"),
        ("Speaker", "join", {"group_members": ["media_player.hidden"]}, "may not be exposed"),
        ("Goal", "set_value", {"amount": 4}, "Invalid data"),
    ],
)
async def test_it_reaches_nothing_else(helpers, target, action, data, error):
    await helpers.add("media_player.hidden", "Hidden", exposed=False)
    response = await helpers.call("home__action", name=target, action=action, data=data)
    assert error in response["result"]["error"]
    assert not response["receipts"]


async def test_an_unknown_action_lists_the_known_ones(helpers):
    response = await helpers.call("home__action", name="House Mode", action="choose")
    assert response["result"]["actions"]["select_option"] == ["option"]


@pytest.mark.parametrize("members", [["media_player.nursery"], "Media_Player.Nursery"])
async def test_a_speaker_that_is_joined_keeps_its_level(furnished, members):
    await furnished.add("media_player.nursery", "Nursery Radio")
    house = await furnished.start(options={"admin": {"entities": ["media_player.nursery"]}})
    data = {"group_members": members}
    response = await house.call("home__action", name="Speaker", action="join", data=data)
    assert [(r["status"], r["level"]) for r in response["receipts"]] == [("waiting", "admin")]
