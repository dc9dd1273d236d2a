"""Questions in a home with fridges, chips, contacts, plugs and child locks."""

import pytest
from homeassistant.helpers import area_registry as ar

from demo.furnishing import CELSIUS, CURTAIN, OUTLET
from tests.reflex.sentences import rows

WATTS = {"device_class": "power", "unit_of_measurement": "W"}
PERCENT = {"device_class": "battery", "unit_of_measurement": "%"}
DOOR, WINDOW, OPENING = ({"device_class": name} for name in ("door", "window", "opening"))
THINGS = [
    ("sensor.fridge", "Fridge Temperature", "冰箱温度", "kitchen", "4.1", CELSIUS),
    ("sensor.chip", "Relay Device temperature", "继电器芯片温度", "study", "45.0", CELSIUS),
    ("sensor.air", "Study Temperature", "书房温度", "study", "21.3", CELSIUS),
    ("sensor.shelf", "Shelf Temperature", "书架温度", "study", "20.5", CELSIUS),
    ("lock.front", "Front Door", "大门", "hall", "locked", {}),
    ("lock.side", "Side Door", "侧门", "hall", "locked", {}),
    ("lock.child", "Washer Child Lock", "洗衣机童锁", "kitchen", "unlocked", {}),
    ("binary_sensor.front", "Front Door Contact", "大门门磁", "hall", "on", DOOR),
    ("binary_sensor.back", "Back Door Contact", "后门门磁", "kitchen", "off", DOOR),
    ("binary_sensor.fridge", "Fridge Door", "冰箱门", "kitchen", "on", DOOR),
    ("binary_sensor.study", "Study Window", "书房窗户", "study", "off", WINDOW),
    ("binary_sensor.hall", "Hall Window Opening", "玄关窗户", "hall", "off", OPENING),
    ("switch.washer", "Washer Plug", "洗衣机插座", "kitchen", "on", OUTLET),
    ("sensor.washer", "Washer Plug Power", "洗衣机插座功率", "kitchen", "0.4", WATTS),
    ("switch.dryer", "Dryer Plug", "烘干机插座", "kitchen", "on", OUTLET),
    ("sensor.lock", "Front Door Battery", "大门电量", "hall", "64", PERCENT),
    ("sensor.remote", "Remote Battery", "遥控器电量", "hall", "9", PERCENT),
    ("light.desk", "Hue Desk Lamp", "米家台灯 灯", "study", "on", {}),
    ("light.led", "Router Status LED", "路由器指示灯", "study", "on", {}),
]


async def move_in(house, language):
    side, house.language = int(language != "en"), language
    for names in (("kitchen", "厨房"), ("study", "书房"), ("hall", "玄关")):
        area = ar.async_get(house.hass).async_create((names[0].title(), names[1])[side])
        house.areas[names[0]] = area.id
    for entity_id, *names, area, state, attributes in THINGS:
        await house.add(entity_id, names[side], area, state, attributes)
    return await house.start(model=False)


async def check(house, table):
    """Each line is "sentence => reply". States that the test has put are left as they are."""
    found = {}
    for sentences in rows(table):
        for sentence in sentences.split(" / "):
            found[sentences] = await house.say(sentence, chat=sentences)
    assert found == rows(table)


def put(house, entity_id, state, /, **attributes):
    old = house.hass.states.get(entity_id)
    house.hass.states.async_set(entity_id, state, {**(old.attributes if old else {}), **attributes})


async def test_english(unfurnished):
    house = await move_in(unfurnished, "en")
    await check(
        house,
        """
        how warm is it in the kitchen => I can't tell, as I see no temperature sensor for the Kitchen.
        how humid is the study => I can't tell, as I see no humidity sensor for the Study.
        how cold is the fridge => The Fridge Temperature is 4.1°C.
        how warm is the study => The Study Temperature is 21.3°C. The Shelf Temperature is 20.5°C.
        is the front door open => Yes. The Front Door is open.
        is the front door open / is it locked => Yes. The Front Door is locked. But it's standing open.
        is the side door open => The Side Door is locked, but I can't tell whether it's shut.
        is the back door locked => The Back Door is closed. I see no lock on it.
        is the fridge open => Yes. The Fridge Door is open.
        which doors are open => The Front Door is open.
        is anything open => Yes. The Front Door is open.
        is the house locked => No. The Front Door is open.
        is there a window open => No. The Hall Window and the Study Window are closed.
        is anything on in the study => Yes. The Desk Lamp is on.
        any low batteries => The Remote Battery is 9%.
        are all the windows closed => Yes. The Hall Window and the Study Window are closed.
        is the washer running => No. The Washer is idle, at 0.4 W.
        has the washer finished => Yes. The Washer is idle, at 0.4 W.
        is the washer on => The Washer Plug is on, but draws only 0.4 W.
        is the dryer running => The Dryer Plug is on, but I can't tell whether it's running without a reading of its power.
        is anyone home => I can't tell who is home, as no person is exposed to Assist.
        who's at home? => I can't tell who is home, as no person is exposed to Assist.
        is someone in the hall => I can't tell, as I see no presence sensor for the Hall.
        which batteries are low => The Remote Battery is 9%.
        do any batteries need changing => The Remote Battery is 9%.
        is the front door battery low => No. The Front Door Battery is 64%.
        how many lights are on => 1. The Desk Lamp is on.
        """,  # noqa: E501
    )
    assert not (await house.say("ist jemand zu Hause", language="de")).startswith("Nein")

    areas = ar.async_get(house.hass)
    areas.async_update(house.areas["study"], temperature_entity_id="sensor.shelf")
    put(house, "binary_sensor.study", "unavailable")
    put(house, "sensor.washer", "1.2", unit_of_measurement="kW")
    put(house, "sensor.remote", "unavailable")
    put(house, "person.ada", "Work", friendly_name="Ada")
    put(house, "person.ben", "home", friendly_name="Ben")
    put(house, "light.all", "on", friendly_name="Every Lamp", entity_id=["light.desk"])
    house.expose("person.ada")
    house.expose("light.all")
    await check(
        house,
        """
        what is the study temperature => The Shelf Temperature is 20.5°C.
        are the windows closed => The Hall Window is closed. The Study Window is unavailable.
        is the washer still running => Yes. The Washer is running, at 1.2 kW.
        are any batteries low => The Remote Battery is unavailable. No other battery is low.
        is anybody home => Ada is away. I can't tell about the others, who aren't exposed to Assist.
        how many lights are on => 1. The Desk Lamp is on.
        """,
    )
    house.expose("person.ben")
    put(house, "binary_sensor.hall", "on")
    await check(
        house,
        """
        are all the windows shut => No. The Hall Window is open. The Study Window is unavailable.
        is there anyone in the house => Yes. Ben is home.
        is everyone home => No. Ada is away.
        is anybody in => Yes. Ben is home.
        is Ben home => Yes. Ben is home.
        """,
    )


async def test_chinese(unfurnished):
    await check(
        await move_in(unfurnished, "zh-Hans"),
        """
        厨房多少度 => 我无法判断，没有找到厨房的温度传感器。
        冰箱多少度 => 冰箱温度是4.1°C。
        大门开着吗 => 是的，大门开着。
        大门关了没有 => 没有，大门开着。
        侧门锁了吗 => 是的，侧门锁着。
        窗户都关了吗 => 是的，玄关窗户和书房窗户关着。
        洗衣机在运行吗 => 没有，洗衣机处于空闲，功率0.4 W。
        洗衣机洗完了吗 => 是的，洗衣机处于空闲，功率0.4 W。
        家里有人吗 => 我无法判断谁在家，因为没有人员公开给语音助手。
        谁在家 => 我无法判断谁在家，因为没有人员公开给语音助手。
        哪些电池快没电了 => 遥控器电量是9%。
        哪些灯开着 => 台灯开着。
        """,
    )


@pytest.mark.parametrize(
    ("language", "question"),
    [
        ("en", "How open is the Velux?"),
        ("de", "Wie weit ist Velux offen?"),
        ("fr", "Velux est ouvert à combien ?"),
        ("es", "¿Qué tan abierta está la Velux?"),
        ("nl", "Hoe ver staat Velux open?"),
        ("it", "Quanto è aperta la Velux?"),
    ],
)
async def test_how_far_a_cover_is_open(english, language, question):
    await english.add("cover.velux", "Velux", "study", "open", CURTAIN | {"current_position": 40})
    assert "40" in await english.say(question, language=language)
