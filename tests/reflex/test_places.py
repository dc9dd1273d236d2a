"""A part of a place's name stands for the place only where it can mean nothing else."""

import pytest
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import floor_registry as fr

from demo.furnishing import DIMMER
from tests.reflex.sentences import check_effects, furnish


def lights(**rooms):
    """Return a row for each `key="Name@Area"`."""
    return [(f"light.{key}", *text.split("@"), "off", DIMMER) for key, text in rooms.items()]


def put_on_floors(house, floors):
    for (name, level), rooms in floors.items():
        floor = fr.async_get(house.hass).async_create(name, level=level)
        for room in rooms:
            ar.async_get(house.hass).async_update(house.areas[room], floor_id=floor.floor_id)


async def test_a_word_for_a_sort_of_lamp_is_no_place(unfurnished):
    house = await furnish(
        unfurnished,
        "en",
        *lights(a="Pendant@Hall", b="Tube@Table Tennis Room", c="Beam@Climbing Wall"),
        *lights(d="Globe@Night Nursery", e="Stake@Flower Bed", f="Dome@Main Bedroom"),
        *lights(g="Lantern@Garden Room", h="Torch@Tree House", i="Sconce@Reading Room"),
    )
    put_on_floors(house, {("Ground Floor", 0): ["Hall"], ("Top Floor", 1): ["Main Bedroom"]})
    await house.hass.async_block_till_done()
    words = "floor table wall night bed main top garden tree reading ground".split()
    table = "\n".join(
        f"switch on the {word} {kind}" for word in words for kind in ("lamp", "light")
    )
    await check_effects(house, table)
    await check_effects(house, table, typed=True)
    await check_effects(
        house,
        """
        switch on the main bedroom light => light.f=on
        switch on the table tennis lights => light.b=on
        switch on the ground floor lights => light.a=on
        switch on the nursery light => light.d=on
        """,
    )
    assert "Keep it?" not in await house.say("every day at 7 pm, switch on the table lamp")

    await house.add("light.floor", "Hue Floor Lamp 1", "Garden Room", "off", DIMMER)
    await house.add("light.table", "Oak Table Lamp", "Main Bedroom", "off", DIMMER)
    await check_effects(
        house,
        """
        switch on the floor lamp => light.floor=on
        switch on the table light => light.table=on
        """,
    )
    rule = await house.say("every day at 7 pm, switch on the floor lamp")
    assert "turn on the Floor Lamp." in rule


async def test_a_part_of_a_name_may_stand_for_a_room(unfurnished):
    house = await furnish(
        unfurnished,
        "en",
        *lights(a="Pendant@Kids Room", b="Dome@Guest Bedroom", c="Beam@Roof Terrace"),
        *lights(d="Tube@Kitchen Diner", e="Guest Sconce@Guest Bedroom", f="Globe@Back Garden"),
        *lights(g="Lantern@Office Annex", h="Torch@Music Room", i="Music Stand@Hall"),
        ("fan.office", "Breeze", "Office", "off", {}),
    )
    await check_effects(
        house,
        """
        switch on the kids light => light.a=on
        switch on the guest lights => light.b=on light.e=on
        switch on the terrace light => light.c=on
        switch on the kitchen light => light.d=on
        switch on the garden lights => light.f=on
        switch on the office light
        switch on all the music lights
        """,
    )
    await house.add("light.kids", "Old Kids Light", "Hall", "off", DIMMER)
    await check_effects(house, "switch on the kids light => light.kids=on")


async def test_chinese_lamps_and_places_that_share_a_character(unfurnished):
    house = await furnish(
        unfurnished,
        "zh-Hans",
        *lights(a="筒灯@阳台", b="台灯@书房", c="灯带@地下室", d="射灯@阅读室", e="壁灯@花园房"),
    )
    await check_effects(
        house,
        """
        打开台灯 => light.b=on
        打开阳台灯 => light.a=on
        打开阳台台灯
        打开吧台灯
        打开露台灯
        打开地灯
        打开吊灯
        打开阅读灯
        打开花园灯
        """,
    )


@pytest.mark.parametrize(
    ("language", "floors", "down", "up"),
    [
        ("en", [("Ground Floor", None), ("First Floor", None)], "light.a=on", "light.b=on"),
        ("en", [("Living", 0), ("Sleeping", 1)], "light.a=on", "light.b=on"),
        ("en", [("Ground Floor", 0), ("Den", -1)], "", ""),
        ("en", [("Basement", 0), ("Main", 1)], "", ""),
        ("en", [("Ground Floor", 0), ("First Floor", 1), ("Loft", 2)], "", ""),
        ("zh-Hans", [("一楼", 1), ("二楼", 2)], "light.a=on", "light.b=on"),
    ],
)
async def test_downstairs_is_a_floor_only_if_no_other_could_be(
    unfurnished, language, floors, down, up
):
    house = await furnish(unfurnished, language, *lights(a="Dome@A1", b="Tube@B1", c="Beam@C1"))
    put_on_floors(house, dict(zip(floors, (["A1"], ["B1"], ["C1"]), strict=False)))
    await house.hass.async_block_till_done()
    below, above = (
        ("downstairs lights on", "upstairs lights on")
        if language == "en"
        else ("打开楼下的灯", "打开楼上的灯")
    )
    await check_effects(house, f"{below} => {down}\n{above} => {up}")


async def test_her_is_the_owner_of_the_room_just_spoken_of(unfurnished):
    rooms = lights(a="Dome@Hall", b="Globe@Ada's Room", c="Dome@Ada's Room", d="Dome@Eve's Room")
    await check_effects(
        await furnish(unfurnished, "en", *rooms),
        """
        Ada's globe on and her dome on => light.b=on light.c=on
        switch on her dome
        switch on the hall dome and her globe
        Ada's dome on and Eve's dome on and her globe on
        """,
    )
