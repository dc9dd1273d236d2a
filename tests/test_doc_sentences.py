"""The sentences that the manual says need no model work with none."""

import re
from pathlib import Path

import pytest
from homeassistant.helpers import area_registry as ar
from homeassistant.setup import async_setup_component

from demo.furnishing import CURTAIN, FAN, HUMIDITY

HAN = re.compile("[一-鿿]")


def table_after(page, words):
    """Return the cells of the first table that follows `words`."""
    text = (Path(__file__).parents[1] / f"docs/{page}.md").read_text().partition(words)[2]
    table = re.search(r"^\|---.*\n((?:\|.*\n)+)", text, re.MULTILINE)[1]
    return [line.strip("| ").split(" | ") for line in table.splitlines()]


def sentences():
    for _, *cells in table_after("reflexes", "## What the parser understands"):
        yield from re.split(r"; |；|(?<=\?) ", "; ".join(cells))
    for kind, examples, _ in table_after("schedules", "# "):
        if kind != "Scheduled prompt":
            yield from re.findall('"(.*?)"', examples)
    for examples, _ in table_after("memory", "## Sentences that need no model"):
        yield from re.findall('"(.*?)"', examples)


async def add_what_they_name(house, scene):
    for domain, config in {
        "scene": [{"name": scene, "entities": {"light.lounge": "off"}}],
        "input_number": {"feeder": {"name": "Feeder", "min": 5, "max": 100}},
    }.items():
        assert await async_setup_component(house.hass, domain, {domain: config})
    await house.hass.async_block_till_done()
    house.expose("input_number.feeder")
    house.areas["bathroom"] = ar.async_get(house.hass).async_create("Bathroom").id
    await house.add("sensor.damp", "Hygrometer", "bathroom", "60", HUMIDITY)
    await house.add("cover.study", "Blinds", "study", "closed", CURTAIN)
    fan = await house.add("fan.lounge", "Tower", "lounge", "off", FAN)
    fan.set(speed_count=3)


@pytest.mark.parametrize(("language", "scene"), [("en", "Movie Time"), ("zh-CN", "观影模式")])
async def test_each_is_answered_by_a_reflex(unfurnished, language, scene):
    house = unfurnished
    await house.furnish(language)
    await add_what_they_name(house, scene)
    await house.start(model=False)
    own = [text for text in sentences() if bool(HAN.search(text)) == (language != "en")]
    assert len(own) > 20
    for text in own:
        personal = re.match("Remember|Forget|记住|忘掉", text)
        speaker = {} if personal else {"chat": "spoken", "device": house.satellite}
        result = await house.converse(text, **speaker)
        assert not result.response.error_code, text
    if language != "en":
        assert house.state("fan.lounge", "percentage") == 66
