"""Rules in plain words."""

import string

from homeassistant.util import dt as dt_util

from custom_components.achai.features.rules.rule import Finishes, HouseRule, Tell, TimeOfDay
from custom_components.achai.features.rules.wording import describe, happened
from custom_components.achai.language import LANGUAGES, table

from .parts import between, do, is_, put, rule, view, when

DOOR, PEOPLE = "binary_sensor.back", "person.ann person.bob"
LAMP_ON = do("turn_on", "light.desk")
SENSORS = [
    (DOOR, ("Back Door Contact", "后门"), "off", {"device_class": "door"}),
    ("binary_sensor.leak", ("Sink Sensor", "水浸"), "off", {"device_class": "moisture"}),
    ("binary_sensor.hall", ("Hall Sensor", "走廊感应器"), "off", {"device_class": "motion"}),
    ("sensor.cellar", ("Cellar Humidity", "地下室湿度"), "72", {"unit_of_measurement": "%"}),
    ("sensor.washer", ("Washer Power", "洗衣机功率"), "0", {"unit_of_measurement": "W"}),
    ("weather.home", ("Weather", "天气"), "sunny", {}),
    ("person.ann", ("Ann", "小安"), "home", {"user_id": "ann"}),
    ("person.bob", ("Bob", "小波"), "home", {}),
]


def stamp(text):
    return dt_util.as_utc(dt_util.parse_datetime(text)).timestamp()


def rows(house):
    return [
        (
            rule(when(DOOR, "on"), LAMP_ON),
            "When the Back Door opens, turn on the Desk Lamp.",
            "每当后门打开时，打开台灯。",
        ),
        (
            rule(when("person.ann", "home"), Tell("{a} parcel", "ann", name="Ann"), once=True),
            "The next time Ann gets home, tell Ann “{a} parcel”.",
            "下次小安到家时，告诉小安“{a} parcel”。",
        ),
        (
            rule(when("sensor.cellar", above=70), do("turn_on", "fan.study")),
            "When the Cellar Humidity goes above 70%, turn on the Study Fan.",
            "每当地下室湿度超过70%时，打开书房风扇。",
        ),
        (
            rule(when("cover.garage", "open opening", 600)),
            "When the Garage Door has been open for 10 minutes, let me know.",
            "每当车库门开着达10分钟时，通知我。",
        ),
        (
            rule(when(f"{DOOR} binary_sensor.window binary_sensor.leak", "on")),
            (
                "When the Back Door or the Kitchen Window opens or the Sink Sensor detects a leak, "
                "let me know."
            ),
            "每当后门或厨房窗户打开或水浸检测到漏水时，通知我。",
        ),
        (
            rule(
                when("binary_sensor.hall", "on"),
                LAMP_ON,
                seconds=300,
                only=[between("sunset", "sunrise"), is_(PEOPLE, "not_home", every=True)],
                until=stamp("2026-04-04 00:00"),
            ),
            (
                "When the Hall Sensor detects motion, turn on the Desk Lamp for 5 minutes, "
                "but only between sunset and sunrise and if nobody is home, "
                "until the end of Friday 3 April."
            ),
            (
                "每当走廊感应器检测到有人时，打开台灯，5分钟后恢复，但仅限日落到日出之间，且家里没人时，"
                "到4月3日周五结束为止。"
            ),
        ),
        (
            rule(
                "07:00",
                do("set_temperature", "climate.lounge", "22°", temperature=22),
                only=[between(days="mon tue wed thu fri")],
            ),
            "On weekdays at 7 am, set the Lounge AC to 22°.",
            "周一至周五上午7点，把客厅空调调到22°。",
        ),
        (
            rule(TimeOfDay("sunset", -1800), do("close_cover", "cover.lounge")),
            "Every day 30 minutes before sunset, close the Lounge Curtains.",
            "每天日落前30分钟，关上客厅窗帘。",
        ),
        (
            rule(
                when("weather.home", "rainy pouring"),
                only=[is_("weather.home", below=2, attribute="temperature")],
            ),
            "When it starts raining, let me know, but only if the temperature outside is below 2°.",
            "每当开始下雨时，通知我，但仅限室外温度低于2°时。",
        ),
        (
            rule(Finishes("sensor.washer")),
            "When the Washer is done, let me know.",
            "每当洗衣机运行结束时，通知我。",
        ),
        (
            rule(when(PEOPLE, "home"), only=[is_("light.desk light.lounge", "off", every=True)]),
            (
                "When somebody gets home, let me know, but only if the Desk Lamp and "
                "the Lounge Light are all off."
            ),
            "每当有人到家时，通知我，但仅限台灯和客厅灯都关着时。",
        ),
        (
            rule(when("climate.lounge", below=18, attribute="current_temperature")),
            "When the temperature at the Lounge AC drops below 18°, let me know.",
            "每当客厅空调测到的温度低于18°时，通知我。",
        ),
        (
            rule(when("light.desk", above=127.5, attribute="brightness")),
            "When the brightness of the Desk Lamp goes above 50%, let me know.",
            "每当台灯的亮度超过50%时，通知我。",
        ),
        (
            HouseRule(
                entities=("climate.lounge",), forbids="setting", setting="temperature", above=23
            ),
            "Never set the temperature of the Lounge AC above 23°.",
            "不许把客厅空调的温度调到高于23°。",
        ),
        (
            HouseRule(
                entities=("media_player.speaker",),
                forbids="on",
                conditions=(between("20:00"),),
                from_areas=(house.areas["bedroom"],),
                users=("ann",),
            ),
            "Never turn on the Speaker when asked in Bedroom for Ann from 8 pm until midnight.",
            "晚上8点到午夜之间，小安在卧室不许打开音箱。",
        ),
    ]


async def started(house, language):
    await house.furnish(language)
    for entity_id, names, state, attributes in SENSORS:
        put(house, entity_id, names[language == "zh"], state, **attributes)
    return await house.start(model=False)


async def test_english(unfurnished, freezer):
    freezer.move_to("2026-03-31 12:00")
    house = await started(unfurnished, "en")
    home = view(house)

    assert [describe(home, r, "en") for r, _, _ in rows(house)] == [en for _, en, _ in rows(house)]
    messages = {
        when(f"{DOOR} binary_sensor.window", "on"): "The Back Door is now open.",
        when("cover.garage", "open", 600): "The Garage Door has been open for 10 minutes.",
        when("binary_sensor.leak", "on"): "The Sink Sensor has detected a leak.",
        when("sensor.cellar", above=70): "The Cellar Humidity is now above 70%, at 72%.",
        when(PEOPLE, "not_home", every=True): "Nobody is home now.",
        Finishes("sensor.washer"): "The Washer is done.",
    }
    assert {each: happened(home, rule(each), DOOR, "en") for each in messages} == messages
    at_ten = rule("22:00", only=[is_(f"{DOOR} binary_sensor.window", "on")])
    assert happened(home, at_ten, "", "en") == "The Kitchen Window is now open."

    house.expose("sensor.cellar", exposed=False)
    house.expose("light.desk", exposed=False)
    await house.hass.async_block_till_done()
    secret = rule(when("sensor.cellar", above=70), LAMP_ON)
    assert describe(view(house), secret, "en") == (
        "When a device that I can't see goes above 70, turn on a device that I can't see."
    )
    assert "72" not in happened(view(house), secret, "sensor.cellar", "en")


async def test_chinese(unfurnished, freezer):
    freezer.move_to("2026-03-31 12:00")
    house = await started(unfurnished, "zh")

    said = [describe(view(house), r, "zh") for r, _, _ in rows(house)]

    assert said == [zh for _, _, zh in rows(house)]


def test_every_language_has_every_text_and_no_blank_of_its_own():
    def blanks(text):
        return {name for _, name, _, _ in string.Formatter().parse(text) if name}

    def flat(file):
        tables = {k: v if isinstance(v, dict) else {"": v} for k, v in file.items()}
        del tables["states"], tables["everybody"], tables["speaker"]
        return {(k, key): blanks(text) for k, v in tables.items() for key, text in v.items()}

    english = table("en", "rules")
    for file in (table(code, "rules") for code in LANGUAGES):
        assert flat(file) == flat(english)
        assert file["states"].keys() >= english["states"].keys()
        assert all("is" in entry for entry in file["states"].values())
