"""Sentences about the less common devices, groups and large homes."""

from homeassistant.components.media_player import SearchMedia

from demo.furnishing import CELSIUS, CURTAIN, DIMMER, WEATHER
from tests.home.devices import able, add, add_group, add_mapping_vacuum
from tests.reflex.sentences import check_effects, check_replies, talk


async def test_settings_of_other_devices(english):
    blind = CURTAIN | {"device_class": "blind", "current_position": 50}
    await english.add("cover.blind", "Study Blind", "study", "open", blind)
    modes = ["off", "heat", "heat_cool"]
    stove = able("target_temperature", "fan_mode", hvac_modes=modes, temperature=20)
    await english.add("climate.stove", "Stove", "study", "heat", stove)
    await add(english, "humidifier.mist", "Humidifier", "study", "off")
    english.entities["fan.bedroom"].set(speed_count=4)
    await check_effects(
        english,
        """
        set the desk lamp to low => light.desk=20%
        set the floor lamp color temperature to 50
        set the study fan to 3
        study fan to 50% / turn the study fan up => fan.study=70%
        Bedroom Fan调到二档 => fan.bedroom=50%
        Study Fan调到二档
        raise the study blind => cover.blind=100%
        lower the study blind => cover.blind=closed
        lower the lounge curtains => cover.lounge=closed
        turn up the heating in the study => climate.stove=21°
        turn off the heating in the study => climate.stove=off
        set the stove to auto => climate.stove=heat_cool
        set the stove to 50%
        turn the humidifier up
        """,
    )
    await check_replies(
        english,
        """
        set the stove fan speed to max => Set Stove to high.
        set the humidifier to 55% => Set the Humidifier to 55%.
        """,
    )
    rooms = await add_mapping_vacuum(english, "vacuum.mapper", "Mapper")
    await check_effects(
        english,
        """
        vacuum the kitchen => vacuum.mapper=cleaning
        vacuum the kitchen and the study
        turn on the fan and turn off the AC and open the door
        """,
    )
    assert rooms == ["kitchen"]


async def test_a_group_never_takes_along_what_was_not_meant(english):
    await add_group(english, "light.pair", "Pair", ["light.desk", "light.bedroom"], "study")
    await add_group(english, "light.nest", "Nest", ["light.pair"], "study")
    await add_group(english, "light.inner", "Inner", ["light.ceiling"], exposed=False)
    await add_group(english, "light.outer", "Outer", ["light.inner"], "garage")
    downstairs = "light.ceiling=off light.counter=off light.lounge=off"
    await check_effects(
        english,
        f"""
        turn off the study lights => light.desk=off
        turn off the garage lights
        turn off outer => light.ceiling=off
        turn off the downstairs lights except the ceiling => light.counter=off light.lounge=off
        turn off the downstairs lights except outer => light.counter=off light.lounge=off
        turn off all the lights except nest => {downstairs}
        turn off all the lights except pair => {downstairs}
        turn off the lights except the floor lamp => light.lounge=off
        turn off the bedroom lights except the bedroom light
        """,
    )


async def test_many_devices(english):
    for number in range(1, 7):
        await english.add(f"light.spot_{number}", f"Spot {number}", "kitchen", "on", DIMMER)
    for key, name, area in [
        ("sconce", "Garage Sconce", None),
        ("other", "Garage 2 Sconce", None),
        ("left", "Left Reading Light", "bedroom"),
        ("right", "Right Reading Light", "bedroom"),
    ]:
        await english.add(f"light.{key}", name, area, "off")
    await check_effects(
        english,
        """
        turn on the garage lights => light.sconce=on
        turn on the reading lights => light.left=on light.right=on
        """,
    )
    for sentence, area, count in [
        ("turn off the kitchen lights", "Kitchen", 8),
        ("turn off all the lights", "whole house", 11),
    ]:
        changed, _ = await talk(english, sentence)
        named = english.sql("SELECT arguments ->> '$.area[0]' FROM receipts ORDER BY rowid")[-1]
        assert (changed.count("=off"), named) == (count, (area,))
    named = "The Kitchen Ceiling Light, the Counter Light, Spot 1, Spot 2, Spot 3"
    await check_replies(
        english,
        f"""
        are the kitchen lights on => Yes. 8 lights are on.
        which kitchen lights are on => {named} and 3 more are on.
        """,
    )


async def test_questions(english):
    await english.add("weather.home", "Forecast", None, "sunny", WEATHER)
    await english.add("todo.empty", "Chores List")
    speaker = english.entities["media_player.speaker"]
    speaker.set(media_title="So What", media_artist="Miles Davis")
    await check_replies(
        english,
        """
        what's the weather => It's sunny now. The temperature outside is 19°C.
        what's the temperature outside => The temperature outside is 19°C.
        how humid is it outside => The humidity outside is 58%.
        what's the temperature outside the garage => Sorry, I didn't understand that.
        is the desk lamp on today => Sorry, I didn't understand that.
        what is playing => The Speaker is playing So What - Miles Davis.
        is the front door on => The Front Door is locked.
        are any lights off => Yes. The Floor Lamp is off.
        which fans are on => The Bedroom Fan and the Study Fan are off.
        turn on the floor lamp / is it on => Yes. The Floor Lamp is on.
        turn on the floor lamp / is it locked => Sorry, I didn't understand that.
        what's on the chores list => The Chores List is empty.
        what's on the list => Which list: Chores List or Shopping List?
        what is the state of the kitchen window => The Kitchen Window is open.
        """,
    )
    await english.add("sensor.outdoor", "Outdoor Temperature", None, "7.5", CELSIUS)
    for entity_id in ("weather.home", "todo.empty"):
        english.entities[entity_id].set(available=False)
    await check_replies(
        english,
        """
        what's the temperature outside => The Outdoor Temperature is 7.5°C.
        what's the weather => Forecast is unavailable.
        how many items are on the chores list => The Chores List is unavailable.
        what's on the chores list => The Chores List is unavailable.
        """,
    )


async def test_has_sentences_take_only_what_is_an_item_or_a_search(english):
    player = able("search_media", "play_media")
    radio, asked = await english.add("media_player.radio", "Radio", None, "idle", player), []

    async def search(query):
        asked.append(query.search_query)
        return SearchMedia(result=[])

    radio.async_search_media = search
    await check_effects(english, "add tea tomorrow to the Shopping List")
    await english.say("play Never Let Me Go on Radio")
    assert asked == ["Never Let Me Go"]
