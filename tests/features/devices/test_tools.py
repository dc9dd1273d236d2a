"""What each device tool does, and what `home__action` may reach."""

import pytest
from homeassistant.setup import async_setup_component

LAMP, AC, SPEAKER = "light.floor_lamp", "climate.bedroom", "media_player.speaker"


async def test_it_changes_the_device(house):
    for tool, target, arguments, attribute, expected in [
        ("light__HassLightSet", LAMP, {"brightness": 20}, "brightness", 51),
        ("light__HassLightSet", LAMP, {"color": "Blue"}, "rgb_color", (0, 0, 255)),
        ("light__HassLightSet", LAMP, {"temperature": 3000}, "color_temp_kelvin", 3000),
        ("light__HassLightSet", "light.desk", {"brightness_step": -100}, "brightness", 3),
        ("light__HassLightSet", "light.desk", {"brightness": 0}, None, "off"),
        ("climate__HassClimateSetTemperature", AC, {"temperature": 19.5}, "temperature", 19.5),
        ("climate__HassClimateSetTemperature", AC, {"temperature_step": -1}, "temperature", 23),
        ("climate__HassClimateSetMode", AC, {"hvac_mode": "Heat"}, None, "heat"),
        ("fan__HassFanSetSpeed", "fan.study", {"percentage": 40}, "percentage", 40),
        ("intent__HassSetPosition", "cover.lounge", {"position": 30}, "current_position", 30),
        ("media_player__HassSetVolume", SPEAKER, {"volume_level": 55}, "volume_level", 0.55),
        (
            "media_player__HassSetVolumeRelative",
            SPEAKER,
            {"volume_step": "up"},
            "volume_level",
            0.4,
        ),
        (
            "media_player__HassSetVolumeRelative",
            SPEAKER,
            {"volume_step": "-5"},
            "volume_level",
            0.25,
        ),
        ("media_player__HassMediaPlayerMute", SPEAKER, {}, "is_volume_muted", True),
        ("media_player__HassMediaPause", SPEAKER, {}, None, "paused"),
        ("media_player__HassMediaNext", SPEAKER, {}, "media_track", 1),
        ("vacuum__HassVacuumStart", "vacuum.robot", {}, None, "cleaning"),
        ("todo__HassListAddItem", "todo.shopping", {"item": "tea"}, None, "2"),
        ("todo__HassListCompleteItem", "todo.shopping", {"item": "rice"}, None, "0"),
        ("todo__HassListRemoveItem", "todo.shopping", {"item": "rice"}, None, "0"),
    ]:
        house.entities[target].reset({})
        response = await house.call(tool, name=target, **arguments)
        assert list(response["result"]) == ["changed"], (tool, arguments)
        assert house.state(target, attribute) == expected, (tool, arguments)


async def test_a_value_that_the_device_lacks_is_refused(house):
    for tool, target, arguments, error in [
        ("climate__HassClimateSetTemperature", AC, {"temperature": 220}, "from 7 to 35"),
        ("climate__HassClimateSetTemperature", AC, {"temperature": "NaN"}, "not of type"),
        ("intent__HassSetPosition", "cover.lounge", {}, "position is required"),
        ("intent__HassSetPosition", "cover.garage", {"position": 50}, "cannot do this"),
        ("light__HassLightSet", "light.counter", {"brightness": 50}, "cannot do this"),
        ("light__HassLightSet", LAMP, {"color": "plaid"}, "not a CSS color"),
    ]:
        response = await house.call(tool, name=target, **arguments)
        assert error in response["result"]["error"], (tool, arguments)
        assert not response["receipts"], (tool, arguments)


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


async def test_it_runs_and_observes(helpers):
    for target, action, data, state in [
        ("input_select.mode", "select_option", {"option": "Away"}, "Away"),
        ("input_number.goal", "input_number.set_value", '{"value": 4}', "4.0"),
        ("climate.lounge", "set_hvac_mode", {"hvac_mode": "dry"}, "dry"),
    ]:
        response = await helpers.call("home__action", name=target, action=action, data=data)
        assert list(response["result"]) == ["changed"], (target, action)
        assert helpers.state(target) == state, (target, action)


async def test_it_reaches_nothing_else(helpers):
    await helpers.add("media_player.hidden", "Hidden", exposed=False)
    for target, action, data, error in [
        ("Desk Lamp", "lock.unlock", {}, "not of that domain"),
        ("House Mode", "reload", {}, "has no action reload"),
        ("Desk Lamp", "turn_off", {"area_id": "kitchen"}, "may not hold area_id"),
        ("Speaker", "join", {"group_members": ["media_player.hidden"]}, "may not be exposed"),
        ("Goal", "set_value", {"amount": 4}, "Invalid data"),
    ]:
        response = await helpers.call("home__action", name=target, action=action, data=data)
        assert error in response["result"]["error"], (target, action)
        assert not response["receipts"], (target, action)


async def test_an_unknown_action_lists_the_known_ones(helpers):
    response = await helpers.call("home__action", name="House Mode", action="choose")
    assert response["result"]["actions"]["select_option"] == ["option"]


async def test_a_speaker_that_is_joined_keeps_its_level(furnished):
    await furnished.add("media_player.nursery", "Nursery Radio")
    house = await furnished.start(options={"admin": {"entities": ["media_player.nursery"]}})
    for members in [["media_player.nursery"], "Media_Player.Nursery"]:
        data = {"group_members": members}
        response = await house.call("home__action", name="Speaker", action="join", data=data)
        assert [(r["status"], r["level"]) for r in response["receipts"]] == [
            ("waiting", "admin")
        ], members
