"""How the parser fits among the other ways to answer, in homes with awkward names."""

import random
from datetime import timedelta

import pytest
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component

from custom_components.achai.reflex.lexicon import LEXICON, keys_of
from custom_components.achai.reflex.numbers import number_at
from demo.furnishing import AIR_CONDITIONER, CELSIUS, DIMMER, SPEAKER
from tests.house import ENTITIES
from tests.reflex.sentences import check_effects, check_replies, talk


async def test_what_it_does_not_do_reaches_the_model_untouched(house):
    for text in ["turn on the fan", "Don't dim the lights!", "set the AC to 90"]:
        await house.speak(text)
        assert house.server.requests[-1]["messages"][-1]["content"].endswith(f"\n\n{text}"), text
        assert not house.statuses(), text


async def test_a_command_asks_no_model_and_leaves_a_receipt(house):
    response = await house.act("ask", text="make the desk lamp a bit dimmer")
    assert (response["handled_by"], house.server.requests) == ("reflex", [])
    assert [receipt["targets"] for receipt in response["receipts"]] == [["light.desk"]]


async def test_it_is_what_the_model_last_moved_but_not_all_that_it_looked_at(house):
    house.server.script = [[("intent__HassTurnOn", {"name": "Study Fan"})], "Done."]
    await house.say("It's stuffy at my desk")
    assert await house.say("turn it off") == "Turned off the Study Fan."
    house.server.script = [[("homeassistant__GetLiveContext", {"domain": "light"})], "Two.", "Eh?"]
    await house.say("Anything left burning in the kitchen?")
    assert await house.say("turn them off") == "Eh?"


@pytest.mark.parametrize(
    "talk_", ["turn on the floor lamp / turn it off", "turn on the fan / study"]
)
async def test_the_last_turn_is_forgotten_after_three_minutes(english, freezer, talk_):
    first, second = talk_.split(" / ")
    await english.say(first)
    before = english.snapshot()
    freezer.tick(timedelta(seconds=181))
    await english.say(second)
    assert not english.changed_since(before)


async def test_names_and_exposure_count_at_once(english):
    registry = er.async_get(english.hass)
    registry.async_update_entity("fan.study", aliases=[er.COMPUTED_NAME, "Old Windy"])
    assert await english.say("old windy to 50%") == "Set the Study Fan to 50%."
    english.expose("fan.study", False)
    await check_effects(english, "turn on old windy\nturn on the fan => fan.bedroom=100%")


async def test_awkward_names(english):
    for number in (2, 3):
        area = ar.async_get(english.hass).async_create(f"Bedroom {number}")
        english.areas[number] = area.id
        await english.add(f"light.b{number}", "Light", number, "on", DIMMER)
    await english.add("switch.porch", "Porch Light", None, "off")
    await english.add("switch.dnd", "Do Not Disturb", "bedroom", "off")
    await english.add("light.night", "Night Light", "bedroom", "off")
    await english.add("light.fan", "Fan Light", "kitchen", "off")
    await english.add("fan.purifier", "Air Purifier", "lounge", "off")
    await check_effects(
        english,
        """
        turn off the light => light.lounge=off
        turn off bedroom two light => light.b2=off
        turn on the porch lights => switch.porch=on
        turn on do not disturb => switch.dnd=on
        turn on the night light => light.night=on
        turn on the fan light => light.fan=on
        turn on the purifier => fan.purifier=on
        turn on the light at night
        turn on the kitchen fan
        turn on the fan
        """,
    )


async def test_a_device_is_not_taken_for_its_neighbour_or_its_settings(english):
    television = SPEAKER | {"device_class": "tv"}
    radiator = AIR_CONDITIONER | {"hvac_modes": ["off", "heat"]}
    await english.add("switch.child_lock", "Washer Child Lock", "kitchen", "off")
    await english.add("switch.freezer", "Freezer Plug", "kitchen", "on")
    await english.add("binary_sensor.iron", "Iron Problem", "study", "off")
    await english.add("media_player.lounge_tv", "Lounge TV", "lounge", "off", television)
    await english.add("media_player.bedroom_tv", "Bedroom TV", "bedroom", "playing", television)
    await english.add("climate.study", "Floor Loop", "study", "heat", radiator)
    await english.add("sensor.cpu", "Router CPU Temperature", "lounge", "68", CELSIUS)
    await check_effects(english, "start the washer\nclose the freezer\nturn off the study AC")
    await check_replies(
        english,
        """
        turn off the freezer => Turned off the Freezer Plug.
        turn off the TV => The Lounge TV is already off.
        is the iron off => Sorry, I didn't understand that.
        how warm is the lounge => The Lounge AC measures 24.5°, and is set to 24°.
        """,
    )


async def test_a_group_does_not_carry_an_excepted_light_along(english):
    group = {
        "platform": "group",
        "name": "Top Lights",
        "unique_id": "top",
        "entities": ["light.desk", "light.bedroom"],
    }
    platform = english.hass.data["entity_components"]["light"]
    await platform.async_setup_platform("group", group)
    await english.hass.async_block_till_done()
    english.expose("light.top_lights")
    await english.say("turn off all the lights except the desk lamp")
    assert (english.state("light.desk"), english.state("light.bedroom")) == ("on", "off")
    registry = er.async_get(english.hass)
    registry.async_update_entity("light.top_lights", area_id=english.areas["lounge"])
    await check_effects(english, "turn off the lounge lights => light.lounge=off")


async def test_numbers(english):
    portion = {"name": "Cat Feeder", "min": 5, "max": 100, "unit_of_measurement": "g"}
    assert await async_setup_component(
        english.hass, "input_number", {"input_number": {"f": portion}}
    )
    english.expose("input_number.f")
    await check_replies(
        english,
        """
        set the cat feeder to twenty => Set Cat Feeder to 20 g.
        set the cat feeder to 200 => Cat Feeder can be set from 5 to 100.
        set the cat feeder to 20% => Cat Feeder can't do that.
        """,
    )


async def test_scenes(english):
    scenes = [{"name": "Movie Time", "entities": {"light.lounge": "off"}}]
    assert await async_setup_component(english.hass, "scene", {"scene": scenes})
    await english.hass.async_block_till_done()
    await check_effects(
        english,
        """
        activate movie time => light.lounge=off
        switch to the movie scene => light.lounge=off
        start the movie
        """,
    )


async def test_a_silent_device_is_never_said_to_be_off(english):
    english.entities["fan.study"].reset = lambda _: None
    english.entities["fan.study"].set(available=False)
    await check_replies(
        english, "are any fans on => The Bedroom Fan is off. The Study Fan is unavailable."
    )


def test_spoken_numbers_read_as_their_digits():
    units = "zero one two three four five six seven eight nine".split()
    tens = "twenty thirty forty fifty sixty seventy eighty ninety".split()
    han = "零一二三四五六七八九"
    for number in range(20, 100):
        ten, unit = divmod(number, 10)
        for text in (
            tens[ten - 2] + f"-{units[unit]}" * bool(unit),
            f"{han[ten]}十{han[unit] * bool(unit)}",
            "".join(chr(0xFF10 + int(digit)) for digit in str(number)),
        ):
            keys = keys_of(text)
            assert number_at(keys, 0) == (number, len(keys))
    read = [number_at(keys_of(text), 0)[0] for text in ("两千七", "一百零五", "十五", "一百五")]
    assert read == [2700, 105, 15, 150]


@pytest.mark.parametrize(
    ("home", "commands", "spoilers", "joint"),
    [
        (
            "english",
            ["turn off the desk lamp", "set the AC to 20", "close the lounge curtains"],
            ["not", "never", "tomorrow", "if", "later", "unless", "why", "zork"],
            " ",
        ),
        (
            "chinese",
            ["把 台灯 关掉", "空调 调到 20 度", "拉上 客厅 的 窗帘"],
            ["别", "不要", "明天", "如果", "没", "等会", "怎么", "龘"],
            "",
        ),
    ],
)
async def test_one_word_too_many_anywhere_stops_a_command(
    unfurnished, home, commands, spoilers, joint
):
    await unfurnished.furnish("en" if home == "english" else "zh-Hans")
    house = await unfurnished.start(model=False)
    for command in commands:
        parts = command.split()
        assert (await talk(house, joint.join(parts)))[0]
        for at in range(len(parts) + 1):
            for spoiler in spoilers:
                text = joint.join([*parts[:at], spoiler, *parts[at:]])
                assert not (await talk(house, text))[0], text


async def test_any_jumble_of_known_words_gets_a_reply_and_opens_nothing(english, caplog):
    chance = random.Random(3)
    known = [" ".join(key) for key in LEXICON()]
    common = ["turn", "on", "off", "the", "and", "to", "50", "%", "all", "except", "is", "lights"]
    names = [name for _, (name, _), *_ in ENTITIES]
    for _ in range(600):
        parts = (
            chance.choice(chance.choice((known, common, names)))
            for _ in range(chance.randint(1, 7))
        )
        assert await english.say(
            " ".join(parts), chat=str(chance.random()), device=english.satellite
        )
    assert (english.state("lock.front"), english.state("cover.garage")) == ("locked", "closed")
    assert "succeeded" in english.statuses()
    assert "A turn failed" not in caplog.text
