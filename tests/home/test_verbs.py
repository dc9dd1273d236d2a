"""A verb does what each device is able to, and refuses the rest."""

from homeassistant.components.media_player import BrowseMedia, SearchMedia
from homeassistant.setup import async_setup_component

from custom_components.achai.home import steps
from custom_components.achai.home.verbs import TOOL_OF_INTENT
from tests.home.devices import able, add, add_mapping_vacuum

TOOLS = {name.rpartition("__")[2].removeprefix("Hass"): name for name in TOOL_OF_INTENT.values()}
MODES = ["off", "heat", "cool"]
DEVICES = [
    ("climate.radiator", "off", {}),
    ("climate.pump", "off", able("fan_mode", hvac_modes=MODES)),
    ("climate.stove", "heat", able("target_temperature", hvac_modes=["heat"])),
    ("fan.plain", "off", {}),
    ("humidifier.mist", "on", {}),
    ("light.plain", "off", {}),
    ("media_player.radio", "playing", able("play", "stop", "volume_step")),
    ("media_player.cast", "paused", able("play", "pause", "volume_set")),
    ("cover.awning", "open", able("open", "close", "stop", current_position=40)),
    ("vacuum.basic", "cleaning", able("state", "return_home")),
    ("lawn_mower.goat", "docked", able("start_mowing", "pause", "dock")),
    ("lawn_mower.sheep", "mowing", able("dock")),
    ("lawn_mower.ox", "mowing", able("dock", "stop")),
    ("todo.fixed", None, {}),
]
# Each row starts where the one before ended. The last item is a state, or an attribute's value.
DONE = [
    ("TurnOn", "climate.radiator", {}, "heat"),
    ("TurnOff", "climate.radiator", {}, "off"),
    ("ClimateSetFanMode", "climate.pump", {"fan_mode": "HIGH"}, ("fan_mode", "high")),
    ("FanSetSpeed", "fan.plain", {"percentage": 100}, "on"),
    ("FanSetSpeed", "fan.plain", {"percentage": 0}, "off"),
    ("FanSetSpeed", "fan.study", {"percentage_step": -20}, "off"),
    ("FanSetSpeed", "fan.study", {"percentage_step": 30}, ("percentage", 30)),
    ("FanSetSpeed", "fan.study", {"percentage_step": 90}, ("percentage", 100)),
    ("FanSetSpeed", "fan.study", {"percentage_step": -100}, ("percentage", 1)),
    ("SetPosition", "fan.study", {"position": 60}, ("percentage", 60)),
    ("FanSetSpeed", "fan.study", {"percentage": 0}, "off"),
    ("HumidifierSetpoint", "humidifier.mist", {"humidity": 55}, ("humidity", 55)),
    ("HumidifierMode", "humidifier.mist", {"mode": "sleep"}, ("mode", "Sleep")),
    ("LightSet", "light.plain", {"brightness": 100}, "on"),
    ("SetPosition", "light.desk", {"position": 20}, ("brightness", 51)),
    ("MediaPrevious", "media_player.speaker", {}, ("media_track", -1)),
    ("MediaPause", "media_player.radio", {}, "idle"),
    ("TurnOn", "media_player.cast", {}, "playing"),
    ("TurnOff", "media_player.cast", {}, "paused"),
    ("MediaPlayerMute", "media_player.cast", {}, ("volume_level", 0)),
    ("MediaUnpause", "vacuum.robot", {}, "cleaning"),
    ("MediaPause", "vacuum.robot", {}, "paused"),
    ("StopMoving", "vacuum.basic", {}, "returning"),
    ("LawnMowerStartMowing", "lawn_mower.goat", {}, "mowing"),
    ("StopMoving", "lawn_mower.goat", {}, "paused"),
    ("LawnMowerDock", "lawn_mower.goat", {}, "docked"),
    ("StopMoving", "lawn_mower.sheep", {}, "docked"),
    ("StopMoving", "lawn_mower.ox", {}, "idle"),
]
REFUSED = [
    ("TurnOn", "climate.pump", {}),  # It could heat or cool.
    ("TurnOff", "climate.stove", {}),
    ("ClimateSetTemperature", "climate.radiator", {"temperature": 20}),
    ("ClimateSetTemperature", "climate.stove", {"temperature_step": 1}),
    ("ClimateSetMode", "climate.radiator", {"hvac_mode": "cool"}),
    ("ClimateSetFanMode", "climate.lounge", {"fan_mode": "low"}),
    ("FanSetSpeed", "fan.plain", {"percentage": 50}),
    ("FanSetSpeed", "fan.plain", {"percentage_step": 20}),
    ("FanSetSpeed", "fan.study", {"percentage_step": 0}),
    ("FanSetSpeed", "light.desk", {"percentage": 50}),
    ("HumidifierSetpoint", "fan.study", {"humidity": 50}),
    ("HumidifierMode", "humidifier.mist", {"mode": "turbo"}),
    ("LightSet", "switch.coffee", {"brightness": 100}),
    ("LightSet", "light.desk", {"temperature": 3000, "brightness": 10}),
    ("SetVolume", "media_player.radio", {"volume_level": 10}),
    ("SetVolumeRelative", "media_player.radio", {"volume_step": 10}),
    ("MediaPlayerUnmute", "media_player.cast", {}),
    ("MediaSearchAndPlay", "media_player.cast", {"search_query": "jazz"}),
    ("SetPosition", "switch.coffee", {"position_step": 10}),
    ("StopMoving", "cover.garage", {}),
    ("MediaPause", "vacuum.basic", {}),
    ("VacuumStart", "vacuum.basic", {}),
    ("VacuumReturnToBase", "cover.garage", {}),
    ("ListAddItem", "todo.fixed", {"item": "tea"}),
    ("ListCompleteItem", "todo.fixed", {"item": "tea"}),
    ("ListRemoveItem", "todo.fixed", {"item": "tea"}),
    ("set_value", "light.desk", {"value": 1}),
]


async def test_a_device_does_what_it_can_and_nothing_else(house):
    for entity_id, state, attributes in DEVICES:
        await add(house, entity_id, entity_id.replace(".", " "), None, state, attributes)
    before = house.snapshot()
    for verb, name, arguments, error in [
        *((*row, "cannot do this") for row in REFUSED),
        ("HumidifierSetpoint", "humidifier.mist", {"humidity": 95}, "from 30 to 80"),
        ("MediaPlayerMute", "Speaker", {"is_volume_muted": False}, "To unmute"),
    ]:
        response = await house.call(TOOLS[verb], name=name, **arguments)
        assert error in response["result"].get("error", ""), (verb, name)
    assert (house.changed_since(before), house.statuses()) == (set(), [])

    for verb, name, arguments, end in DONE:
        before = house.snapshot()
        response = await house.call(TOOLS[verb], name=name, **arguments)
        attribute, value = end if isinstance(end, tuple) else (None, end)
        assert (response["status"], house.state(name, attribute)) == ("done", value), (verb, name)
        assert house.changed_since(before) <= {name}


async def test_commands_that_show_in_no_setting_reach_the_device(house):
    heard = []

    def hears(word):
        async def method(*args, **_):
            heard.append(word)

        return method

    async def search(query):
        kinds = {"media_class": "album", "media_content_type": "music"}
        found = BrowseMedia(
            **kinds, media_content_id="1", title="Blue", can_play=True, can_expand=False
        )
        heard.append((query.search_query, *query.media_filter_classes))
        return SearchMedia(result=[found])

    assert await async_setup_component(house.hass, "input_button", {"input_button": {"feed": {}}})
    house.expose("input_button.feed")
    player = able("volume_step", "search_media", "play_media")
    radio = await house.add("media_player.radio", "Radio", None, "idle", player)
    radio.async_volume_down, radio.async_search_media = hears("quieter"), search
    awning = await house.add("cover.awning", "Awning", None, "open", able("stop"))
    awning.async_stop_cover = hears("stop")
    await house.add("climate.pump", "Pump", None, "heat", able("fan_mode"))
    rooms = await add_mapping_vacuum(house, "vacuum.mapper", "Mapper")
    for verb, name, arguments in [
        ("SetVolumeRelative", "Radio", {"volume_step": "down"}),
        ("MediaSearchAndPlay", "Radio", {"search_query": "jazz", "media_class": "album"}),
        ("StopMoving", "Awning", {}),
        ("VacuumCleanArea", "Mapper", {"area": "Kitchen"}),
        ("TurnOn", "feed", {}),
    ]:
        assert (await house.call(TOOLS[verb], name=name, **arguments))["status"] == "done", verb
    assert (heard, rooms) == (["quieter", ("jazz", "album"), "stop"], ["kitchen"])
    assert (house.state("media_player.radio"), house.state("vacuum.robot")) == ("playing", "docked")
    assert house.state("input_button.feed") != "unknown"
    unknown = await house.call(TOOLS["ClimateSetFanMode"], name="Pump", fan_mode="gale")
    assert "not supported" in unknown["result"]["failed"][0]


async def test_a_value_that_the_device_does_not_show_is_not_reported_as_set(house, monkeypatch):
    async def ignore(*_, **__):
        pass

    monkeypatch.setattr(steps, "SETTLE_SECONDS", 0)
    (await add(house, "number.level", "Level")).async_set_native_value = ignore
    house.entities["light.floor_lamp"].async_turn_on = ignore
    for verb, name, arguments in [
        ("set_value", "Level", {"value": 5}),
        ("LightSet", "Floor Lamp", {"color": "red"}),
    ]:
        response = await house.call(TOOLS[verb], name=name, **arguments)
        assert "haven't seen a change" in response["speech"], verb
