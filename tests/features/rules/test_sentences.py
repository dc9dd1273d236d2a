"""Sentences become rules in the demo's home. `wordings_*.txt` hold the model-written sentences."""

import asyncio
import random
from datetime import datetime
from pathlib import Path

import pytest
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.achai.agent.request import Caller
from custom_components.achai.features.delivery import people
from custom_components.achai.features.rules.reading.periods import DoubtError
from custom_components.achai.features.rules.reading.sentences import has_cue, read_limits, read_rule
from custom_components.achai.features.rules.rule import (
    Begins,
    Finishes,
    Period,
    Situation,
    Tell,
    TimeOfDay,
    as_json,
    from_json,
)
from custom_components.achai.home.index import HomeIndex
from custom_components.achai.language.text import words
from demo.furnishing import HUMIDITY, MOTION, furnished_home
from tests.house import SPEAKER

LANGUAGES = {"en": "en", "zh": "zh-Hans"}
SEQUENCES = {"scene.movie": ("Movie Night", "观影模式"), "script.night": ("Good Night", "晚安")}
MORE = [
    ("sensor.cellar_humidity", ("Cellar Humidity", "地下室湿度"), "cellar", "60", HUMIDITY),
    ("switch.dehumidifier", ("Dehumidifier", "除湿机"), "cellar", "off", {}),
    ("binary_sensor.leak", ("Leak", "水浸传感器"), "cellar", "off", {"device_class": "moisture"}),
    ("binary_sensor.study", ("Study Presence", "书房人在传感器"), "study", "off", MOTION),
    ("media_player.tv", ("TV", "电视"), "living_room", "off", SPEAKER | {"device_class": "tv"}),
]


class Listener:
    """Reads sentences in the demo's home, and writes rules down in short."""

    def __init__(self, house, index, ann):
        self.hass, self.index, self.ann = house.hass, index, ann
        self.caller = Caller(house.owner)

    async def find(self, name):
        return await people.find(self.hass, name)

    async def read(self, text):
        if not await has_cue(text):
            return "-"
        try:
            rule = await read_rule(self.index.view(self.caller), self.caller, self, text)
        except DoubtError as doubt:
            return f"? {doubt.key}"
        if rule is None:
            return "-"
        assert from_json(as_json(rule)) == rule
        parts = [self.short(rule.when), *sorted(f"if {self.short(c)}" for c in rule.conditions)]
        parts += map(self.short, rule.then)
        parts += [f"for {rule.seconds}"] * bool(rule.seconds) + ["once"] * rule.once
        if rule.until:
            parts.append(f"until {dt_util.as_local(dt_util.utc_from_timestamp(rule.until)):%a %H}")
        return "; ".join(parts)

    def short(self, part):
        match part:
            case Begins(situation, seconds):
                return self.short(situation) + f" {seconds}s" * bool(seconds)
            case Finishes(sensor):
                return f"{sensor} done"
            case TimeOfDay(at, offset):
                return at + f"{offset:+}" * bool(offset)
            case Period(after, before, days):
                ends = "..".join(self.short(end) if end else "" for end in (after, before))
                return ",".join(days) or ends
            case Situation(entities, states, above, below, attribute, every):
                limits = [
                    f"{sign}{n:g}" for sign, n in ((">", above), ("<", below)) if n is not None
                ]
                said = [("&" if every else "|").join(entities), attribute, *states[:1], *limits]
                return " ".join(filter(None, said))
            case Tell(text, person, area):
                whom = "ann" if person == self.ann.id else person or area or "me"
                return f"tell {whom} {text}".strip()
        named, values = self.index.view(self.caller).catalog.named, dict(part.arguments)
        names = values.pop("name", [])
        names = [names] if isinstance(names, str) else names
        ids = sorted(min(named.get(words(name), [name])) for name in names)
        verb = part.tool.partition("__Hass")[2]
        return " ".join(map(str, [verb, *ids, *values.values()]))


@pytest.fixture(params=LANGUAGES)
async def listener(request, unfurnished, freezer):
    house, hass = unfurnished, unfurnished.hass
    await hass.config.async_set_time_zone("UTC")
    freezer.move_to(datetime.fromisoformat("2027-03-03T10:00Z"))  # A Wednesday.
    home, side = furnished_home(LANGUAGES[request.param]), request.param == "zh"
    for area in [*home["areas"], {"id": "cellar", "name": ("Cellar", "地下室")[side]}]:
        house.areas[area["id"]] = ar.async_get(hass).async_create(area["name"]).id
    maker = MockConfigEntry(domain="test")
    maker.add_to_hass(hass)
    devices = {device["id"]: device for device in home["devices"]}
    for spec in home["entities"]:
        if spec["id"].startswith(("todo", "calendar")):
            continue
        device = devices.get(spec.get("device"))
        area = (device or spec).get("area")
        await house.add(spec["id"], spec["name"], area, spec["state"], spec["attributes"])
        if device:
            entry = dr.async_get(hass).async_get_or_create(
                config_entry_id=maker.entry_id,
                identifiers={("test", device["id"])},
                name=device["name"],
                manufacturer=device["manufacturer"],
            )
            er.async_get(hass).async_update_entity(
                spec["id"], device_id=entry.id, name=spec["name"]
            )
    for entity_id, names, *rest in MORE:
        await house.add(entity_id, names[side], *rest)
    for entity_id, names in SEQUENCES.items():
        hass.states.async_set(entity_id, "unknown", {"friendly_name": names[side]})
        house.expose(entity_id)
    ann = await hass.auth.async_create_user("Ann")
    for key, user, name in (("me", house.owner, "Sam"), ("ann", ann, ("Ann", "小安")[side])):
        hass.states.async_set(f"person.{key}", "home", {"friendly_name": name, "user_id": user.id})
    index = HomeIndex(hass)
    await index.start()
    found = Listener(house, index, ann)
    found.language = request.param
    yield found
    index.stop()


def wordings(language):
    """Yield each sentence, with the line above it that says what it must be read as."""
    wanted = ""
    for line in (Path(__file__).parent / f"wordings_{language}.txt").read_text().splitlines():
        if line.startswith(" "):
            yield line.strip(), wanted
        elif line and not line.startswith("#"):
            wanted = line


async def test_wordings(listener):
    wrong = [
        f"{text}\n    {found}\n    not {wanted}"
        for text, wanted in wordings(listener.language)
        if (found := await listener.read(text)) != wanted
    ]
    assert not wrong, "\n".join(wrong)


async def test_an_unknown_word_anywhere_is_never_dropped(listener):
    chance = random.Random(19)
    unknown = {
        "en": ["attic", "Zelda", "sauna", "purple-ish", "rarely", "in the shed", "on holidays"],
        "zh": ["阁楼", "老王", "桑拿房", "偶尔", "节假日", "隔壁的"],
    }[listener.language]
    rules = [
        text
        for text, wanted in wordings(listener.language)
        if wanted[0] not in "-?" and "tell" not in wanted  # A message may hold any word.
    ]
    for text in chance.choices(rules, k=300):
        pieces, joint = (text.split(), " ") if listener.language == "en" else ([*text], "")
        pieces.insert(chance.randint(0, len(pieces)), chance.choice(unknown))
        assert await listener.read(joint.join(pieces)) == "-", joint.join(pieces)


async def test_jumbled_sentences_give_a_valid_rule_or_none(listener):
    chance, joint = random.Random(19), " " * (listener.language == "en")
    texts = [text for text, _ in wordings(listener.language)]
    for _ in range(300):
        first, second = (t.split() if joint else [*t] for t in chance.sample(texts, 2))
        pieces = first[: chance.randint(0, len(first))] + second[chance.randrange(len(second)) :]
        assert await listener.read(joint.join(pieces))  # `read` checks what a rule holds.


async def test_endless_repeats_are_given_up_on(listener):
    repeated = {"en": "turn on the light and ", "zh": "打开客厅灯，"}[listener.language]
    assert await listener.read((repeated * 40)[:180] + " if 时") == "-"


@pytest.mark.usefixtures("no_slices")
async def test_reading_a_rule_lets_the_event_loop_run(listener):
    text = {"en": "when the back door opens, turn on the desk lamp", "zh": "后门打开就打开台灯"}
    reading, turns = asyncio.create_task(listener.read(text[listener.language])), 0
    while not reading.done():
        await asyncio.sleep(0)
        turns += 1
    assert reading.result().startswith("binary_sensor.back_door on")
    assert turns > 10


async def test_limits_alone(listener):
    rows = {
        "en": {
            "after 8": ["20:00.."],
            "between 10pm and 6am on weekdays": ["22:00..06:00", "mon,tue,wed,thu,fri"],
            "while nobody is home": ["person.ann&person.me not_home"],
            "between 9 and 5": None,
            "when the back door opens": None,
            "": [],
        },
        "zh": {"晚上八点以后": ["20:00.."], "家里没人的时候": ["person.ann&person.me not_home"]},
    }[listener.language]
    for text, wanted in rows.items():
        limits = await read_limits(listener.index.view(listener.caller), listener.caller, text)
        assert (limits and [*map(listener.short, limits.conditions)]) == wanted, text


async def test_a_doubt_is_asked_about_and_the_answer_completes_the_rule(furnished):
    house = await furnished.start(model=False)
    house.hass.states.async_set("person.ann", "home", {"friendly_name": "Ann"})
    house.expose("person.ann")
    before = house.snapshot()
    assert await house.say("every day at 8 turn on the fan") == (
        "Which fan: Bedroom Fan or Study Fan?"
    )
    assert await house.say("the study one") == "Is that a.m. or p.m.?"
    read_back = await house.say("pm")
    assert "8 pm" in read_back
    assert "Study Fan" in read_back
    assert "Who are you?" in await house.speak("when I get home turn on the desk lamp")
    assert "Ann gets home" in await house.speak("I'm Ann")
    assert not house.changed_since(before)


async def test_a_step_is_read_back_as_a_step_and_not_as_where_it_would_lead_now(furnished):
    house = await furnished.start(model=False)
    for command, wanted in {
        "dim the desk lamp": "lower the brightness of the Desk Lamp by 20%",
        "turn the speaker up": "raise the volume of the Speaker.",
        "make the study fan faster": "raise the speed of the Study Fan by 20%",
        "raise the lounge AC by 2 degrees": "the Lounge AC by 2°",
        "toggle the desk lamp": "toggle the Desk Lamp",
    }.items():
        assert wanted in await house.say(f"at sunset {command}", chat=command)


async def test_a_message_that_ends_in_its_trigger_is_not_sent_now(furnished, member):
    house = await furnished.start(model=False)
    attributes = {"friendly_name": "Ann", "user_id": member.id}
    house.hass.states.async_set("person.ann", "not_home", attributes)
    house.expose("person.ann")
    for when in ("the next time she gets home", "when the kitchen window opens"):
        said = await house.say(f"tell Ann the parcel is in the shed {when}", chat=when)
        assert "tell Ann “the parcel is in the shed”" in said


async def test_a_list_item_is_an_action_and_the_speaker_is_i(furnished):
    house = await furnished.start(model=False)
    attributes = {"friendly_name": "Sam", "user_id": house.owner.id}
    house.hass.states.async_set("person.sam", "home", attributes)
    said = await house.say("whenever I get home add Tea to the shopping list")
    assert said.startswith("When I get home, add Tea to")
    assert "already" not in said
    await house.say("yes")
    for state in ("not_home", "home"):
        house.hass.states.async_set("person.sam", state, attributes)
        await house.hass.async_block_till_done(wait_background_tasks=True)
    assert house.state("todo.shopping") == "2"
