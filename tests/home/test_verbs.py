"""What each of Assist's device tools does."""

import pytest

LAMP, AC, SPEAKER = "light.floor_lamp", "climate.bedroom", "media_player.speaker"


@pytest.mark.parametrize(
    ("tool", "target", "arguments", "attribute", "expected"),
    [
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
    ],
)
async def test_it_changes_the_device(house, tool, target, arguments, attribute, expected):
    response = await house.call(tool, name=target, **arguments)
    assert list(response["result"]) == ["changed"]
    assert house.state(target, attribute) == expected


@pytest.mark.parametrize(
    ("tool", "target", "arguments", "error"),
    [
        ("climate__HassClimateSetTemperature", AC, {"temperature": 220}, "from 7 to 35"),
        ("climate__HassClimateSetTemperature", AC, {"temperature": "NaN"}, "not of type"),
        ("intent__HassSetPosition", "cover.lounge", {}, "position is required"),
        ("intent__HassSetPosition", "cover.garage", {"position": 50}, "cannot do this"),
        ("light__HassLightSet", "light.counter", {"brightness": 50}, "cannot do this"),
        ("light__HassLightSet", LAMP, {"color": "plaid"}, "not a CSS color"),
    ],
)
async def test_a_value_that_the_device_lacks_is_refused(house, tool, target, arguments, error):
    response = await house.call(tool, name=target, **arguments)
    assert error in response["result"]["error"]
    assert not response["receipts"]
