"""Sentences as a recogniser writes them down."""

import random
import string

import pytest

from custom_components.achai.reflex.sounds import sound
from demo.furnishing import DIMMER, OUTLET
from tests.reflex.sentences import check_effects, talk

SAME = """
    wemo weemo, wemo we+mow, roomba rumba, roomba room+bar, roomba roombur, sono so+nose,
    hall haul, light lite, cellar seller, dyson dison, phillip filip, night knight, socket suck+it,
    tado tahdo, kettle kettel, lounge lownge, nook nuke, stair stare, dryer drier, robby robbie
"""
DIFFERENT = """
    hall hill, hob hub, tim tom, mario maria, anna annie, bedroom bathroom, light right, lamp lamb,
    fan van, pool pole, kettle cattle, heater meter, toaster taster, porch perch, base bay,
    washer wisher, blender blinder, door drawer, garage garbage, office offer, plug plum
"""


@pytest.mark.parametrize(
    ("table", "alike"), [(SAME, True), (DIFFERENT, False)], ids=["same", "not"]
)
def test_which_words_sound_alike(table, alike):
    pairs = [pair.split() for pair in table.split(",")]
    assert [(a, b) for a, b in pairs if (sound(a) == sound(*b.split("+"))) != alike] == []


def test_an_extra_consonant_always_changes_the_sound():
    rng = random.Random(16)
    for _ in range(500):
        word = "".join(rng.choices(string.ascii_lowercase + "éß", k=rng.randint(1, 9)))
        assert sound(word, "bob") != sound(word), word


async def test_english(english):
    await english.add("switch.wemo", "Wemo Plug", "study", "off", OUTLET)
    await english.add("light.bedside", "Bedside Lamp", "bedroom", "off", DIMMER)
    await english.add("light.night", "Night Light", "bedroom", "off")
    await english.add("light.lisa", "Lisa Strip", "study", "off")
    await english.add("light.leeza", "Lyssa Strip", "study", "off")
    await english.add("switch.pc", "PC", "study", "off")
    await check_effects(
        english,
        """
        Turn Off The Desk Lamp. => light.desk=off
        Turn off. The desk lamp. Thank you. => light.desk=off
        Set the desk lamp to 50 percent. => light.desk=50%
        Set the desk-lamp to twenty-five per cent! => light.desk=25%
        Unlock the front door. / Yes. => lock.front=unlocked
        Desk lamp off. / Undo that. =>
        Turn on the P.C. => switch.pc=on
        Set the A.C. to 21.5 degrees. => climate.lounge=21.5°
        Turn on the bed side lamp. => light.bedside=on
        Turn on the nightlight. => light.night=on
        Turn on the CoffeeMaker. => switch.coffee=on
        Turn on the knight lite. => light.night=on
        Turn on the Weemo. => switch.wemo=on
        We mow on. => switch.wemo=on
        Switch on the WeemoPlug. => switch.wemo=on
        Turn on the Weemo sockit. => switch.wemo=on
        Set the air conditoner to 20. => climate.lounge=20°
        Start Robbie. => vacuum.robot=cleaning
        Brighton the lights. => light.lounge=100%
        Turn off my bedroom, light. => light.bedroom=off
        Turn on the study, plug. => switch.wemo=on
        Turn off the lights, kitchen. => light.ceiling=off light.counter=off
        Lower the lights and kitchen. =>
        Turn off the lights off. =>
        Bedroom to lights off. =>
        Turn off bedroom for lights. =>
        Bedroom to darken. =>
        I want the kitchen to darken. => light.ceiling=60%
        Turn on Brighton lights. =>
        Turn on the Lissa strip. =>
        Turn off the bathroom light. =>
        Turn off the sunroom light. =>
        Turn on the right light. =>
        Unlock the frontdoor. =>
        Open the garrage door. =>
        """,
    )
    for sentence in (
        "Set a 5-minute timer.",
        "Set a timer for 10 minutes.",
        "Remind me at 6.30 p.m. to call Mum.",
        "Wake me up at 7 a.m.",
        "Add Milk to the Shopping List.",
        "Remember that the key is under the mat.",
        "What's the temperature in the Study?",
        "Is the desk lamp on.",
    ):
        assert "Sorry" not in (await talk(english, sentence))[1], sentence


async def test_chinese(chinese):
    await check_effects(
        chinese,
        """
        关掉台灯。 => light.desk=off
        关掉 台 灯 => light.desk=off
        把台灯调到百分之50。 => light.desk=50%
        把台灯，关掉。 => light.desk=off
        打开洛蒂灯。 => light.floor_lamp=on
        关掉我是的灯。 => light.bedroom=off
        打开舒芳的风善。 => fan.study=100%
        打开彻酷门。 =>
        打开厕所的灯。 =>
        """,
    )
