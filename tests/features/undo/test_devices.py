"""Undo on the less common devices, and on those that are slow or gone."""

from homeassistant.components.fan import FanEntityFeature
from homeassistant.components.light import LightEntityFeature
from homeassistant.components.vacuum import VacuumEntityFeature
from homeassistant.core import Context
from homeassistant.setup import async_setup_component

from custom_components.achai.home import steps
from tests.features.undo.test_undo import call, undo
from tests.home.devices import able, add, add_group

ALARM = "alarm_control_panel.house"


async def action(house, name, action, **data):
    return await call(house, "home__action", name=name, action=action, data=data)


async def yes(house):
    return await house.act("ask", text="yes", conversation_id="c")


async def test_modes_ranges_effects_and_texts_are_put_back(house):
    config = {"input_text": {"word": {"initial": "sesame"}}}
    assert await async_setup_component(house.hass, "input_text", config)
    house.expose("input_text.word")
    fan, lamp = house.entities["fan.study"], house.entities["light.desk"]

    async def preset(preset_mode):
        fan.set(preset_mode=preset_mode, percentage=20)

    async def speed(percentage):
        fan.set(preset_mode=None, percentage=percentage)

    async def glow(effect, **_):
        lamp.set(effect=effect)

    fan.async_set_preset_mode, fan.async_set_percentage, lamp.async_turn_on = preset, speed, glow
    presets = fan.supported_features | FanEntityFeature.PRESET_MODE
    fan.set(supported_features=presets, preset_modes=["sleep"], preset_mode="sleep", percentage=20)
    lamp.set(supported_features=LightEntityFeature.EFFECT, effect="off", effect_list=["candle"])
    ranged = able("target_temperature_range", hvac_modes=["off", "heat_cool"])
    pump = await house.add("climate.pump", "Pump", None, "heat_cool", ranged)
    await pump.async_set_temperature(target_temp_low=18, target_temp_high=24)
    await house.add("climate.radiator", "Radiator", None, "off")
    await house.add("media_player.tv", "TV", None, "off", able("turn_on", "turn_off"))
    radio = await house.add(
        "media_player.radio", "Radio", None, "idle", able("turn_on", "turn_off")
    )
    radio.set(volume_level=None)
    await house.add("media_player.cast", "Cast", None, "paused", able("play", "pause"))

    before = house.snapshot()
    for name, service, data, speech in [
        ("Study Fan", "set_percentage", {"percentage": 80}, "Set the Study Fan to sleep."),
        ("Desk Lamp", "turn_on", {"effect": "candle"}, "Set the Desk Lamp to the earlier setting."),
        (
            "Pump",
            "set_temperature",
            {"target_temp_low": 20, "target_temp_high": 22},
            "Set the Pump to 18°-24°.",
        ),
        ("Radiator", "set_hvac_mode", {"hvac_mode": "heat"}, "Turned off the Radiator."),
        ("TV", "turn_on", {}, "Turned off the TV."),
        ("Radio", "turn_off", {}, "Turned on the Radio."),
        ("Cast", "media_play", {}, "Paused Cast."),
        ("word", "set_value", {"value": "barley"}, "Set word to the earlier setting."),
    ]:
        await action(house, name, service, **data)
        assert (await undo(house))["speech"] == speech
        assert not house.changed_since(before), name
    assert house.state("input_text.word") == "sesame"


async def test_an_alarm_is_armed_again_at_once_but_disarmed_only_on_a_yes(house):
    panel = await add(house, ALARM, "Alarm", state="disarmed")
    await action(house, "Alarm", "alarm_arm_away")
    assert (await undo(house))["speech"] == "Do you want me to disarm Alarm?"
    assert house.state(ALARM) == "armed_away"
    await yes(house)
    assert house.state(ALARM) == "disarmed"
    for was, speech, end in [
        ("armed_home", "Set Alarm to armed home.", "armed_home"),
        ("triggered", "I can't undo what was done with Alarm.", "disarmed"),
    ]:
        panel.set(alarm_state=was)
        await action(house, "Alarm", "alarm_disarm")
        await yes(house)
        assert ((await undo(house))["speech"], house.state(ALARM)) == (speech, end)


async def test_devices_that_are_late_gone_or_unreadable(house, monkeypatch):
    async def ignore(*_, **__):
        pass

    monkeypatch.setattr(steps, "SETTLE_SECONDS", 0)
    lamp, robot = house.entities["light.desk"], house.entities["vacuum.robot"]
    lamp.async_turn_on = ignore
    await call(house, "light__HassLightSet", name="Desk Lamp", brightness=20)
    del lamp.async_turn_on
    lamp.async_set_context(Context())
    lamp.set(brightness=51)
    assert (await undo(house))["speech"] == "Set the Desk Lamp to 80%."

    robot.set(activity="cleaning")
    await call(house, "vacuum__HassVacuumReturnToBase", name="Robby")
    robot.async_set_context(Context())
    robot.set(activity="docked")
    await undo(house)
    assert house.state("vacuum.robot") == "cleaning"

    level = await add(house, "number.level", "Level", state=2)
    await call(house, "number__set_value", name="Level", value=7)

    async def forget(value):
        level.set(native_value=None)

    level.async_set_native_value = forget
    assert "haven't seen a change" in (await undo(house))["speech"]

    robot.async_send_command = ignore
    robot.set(supported_features=robot.supported_features | VacuumEntityFeature.SEND_COMMAND)
    await action(house, "Robby", "send_command", command="beep")
    assert (await undo(house))["speech"] == "I can't undo what was done with Robby."

    await add_group(house, "media_player.all", "Players", ["media_player.speaker"])
    await call(house, "media_player__HassMediaNext", name="Players")
    assert (await undo(house))["speech"] == "I can't undo what was done with Players."

    await add_group(house, "light.inner", "Inner", ["light.desk", "light.counter"])
    await add_group(house, "light.outer", "Outer", ["light.inner", "light.desk"])
    house.entities["light.counter"].set(assumed_state=True)
    await call(house, "intent__HassTurnOff", name="Outer")
    assert (await undo(house))["speech"] == (
        "Turned on the Desk Lamp. Part of what was done with Outer can't be undone."
    )

    lights = [id_ for id_ in house.entities if id_.startswith("light.")]
    for id_ in lights:
        house.entities[id_].set(assumed_state=False, is_on=True)
    await call(house, "intent__HassTurnOff", name=lights)
    for id_ in lights:
        house.entities[id_].set(available=False)
    await house.hass.async_block_till_done()
    assert (await undo(house))["speech"] == (
        "I can't reach Lounge Light, Floor Lamp, Kitchen Ceiling Light, Counter Light and 2 more,"
        " so that stays as it is."
    )
