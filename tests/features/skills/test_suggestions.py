"""Suggested reflexes."""

import random

import pytest

from custom_components.achai.features.skills.install import read_pasted
from custom_components.achai.features.skills.phrases import filled
from custom_components.achai.features.skills.reflexes import Matcher
from custom_components.achai.features.skills.suggestions import draft

LAMP = [("intent__HassTurnOn", {"name": "Floor Lamp"})]
FAN = [("intent__HassTurnOn", {"name": "Study Fan"})]


@pytest.fixture
async def send(house, hass_ws_client):
    client = await hass_ws_client(house.hass)

    async def send(name, **fields):
        await client.send_json_auto_id({"type": f"achai/suggestions/{name}", **fields})
        answer = await client.receive_json()
        return answer["result"] if answer["success"] else answer["error"]["code"]

    return send


async def teach(house, sentence, *rounds, times=3, reply="Done.", **more):
    """Say it in a chat of its own, unless one is named."""
    for _ in range(times):
        house.server.script += [*rounds, reply]
        await house.say(sentence, **{"chat": sentence} | more)
        house.server.script.clear()


async def offered(send):
    return {item["text"]: item for item in (await send("list"))["items"]}


@pytest.mark.parametrize(
    ("language", "wordings", "speech"),
    [
        ("zh-CN", ["来点「氛围」！", "來點「氛围」", "来点 「氛围」。"], "已打开Floor Lamp。"),
        (
            "sv",
            ['Mach\'s [schön]: #1 | "Süß" & *gut*', 'mach’s [SCHÖN]: #1 | "süss" & *gut*!'],
            "Gern {so}.",
        ),
    ],
)
async def test_the_third_time_is_offered_and_becomes_a_reflex(
    house, send, language, wordings, speech
):
    for index in range(3):
        assert not await offered(send)
        said = wordings[index % len(wordings)]
        await teach(house, said, LAMP, times=1, reply="Gern {so}.", language=language, chat="a")
    (item,) = (await offered(send)).values()
    assert (item["times"], item["summary"]) == (3, "turn on Floor Lamp")
    made = await send("accept", suggestion_id=item["suggestion_id"])
    assert made["agents_without"] == []
    assert not await offered(send)
    assert await send("accept", suggestion_id=item["suggestion_id"]) == "suggestion_gone"

    await house.call("intent__HassTurnOff", name="Floor Lamp")
    asked = len(house.server.requests)
    reply = await house.say(wordings[-1], language=language)
    assert (house.state("light.floor_lamp"), len(house.server.requests)) == ("on", asked)
    assert reply == speech


async def test_what_is_not_harmless_or_leans_on_context_is_not_offered(house, send):
    await teach(house, "lookup", [("homeassistant__GetLiveContext", {}), *LAMP])
    await teach(house, "risky", [("intent__HassTurnOff", {"name": "Front Door"})])
    await teach(house, "failing", [("intent__HassTurnOn", {"name": "Nothing"})])
    await teach(house, "braced {x}", LAMP)
    await teach(house, "fickle", FAN, times=1)
    await teach(house, "fickle", LAMP)
    await teach(house, "regretted", [("intent__HassTurnOff", {"name": "Desk Lamp"})], times=1)
    await house.say("undo that", chat="regretted")
    await teach(house, "regretted", [("intent__HassTurnOff", {"name": "Desk Lamp"})])
    await house.say("tell me of the lamp", chat="following")
    await teach(house, "mach sie an", LAMP, chat="following")
    await teach(house, "yes", LAMP)
    await teach(
        house, "note it", [("todo__HassListAddItem", {"name": "Shopping List", "item": "7:30"})]
    )
    await teach(house, "snug", LAMP, device=house.satellite)
    here = [("intent__HassTurnOn", {"area": "here", "domain": "light"})]
    await teach(house, "banish the gloom", here, device=house.satellite)
    await teach(house, "floor lamp magic", LAMP, device=house.satellite)
    assert set(await offered(send)) == {"banish the gloom", "floor lamp magic"}


async def test_a_dismissal_lasts_and_a_deleted_chat_takes_its_sentences(house, send):
    await teach(house, "snug", LAMP)
    await teach(house, "breezy", FAN)
    first = await send("list", limit=1)
    second = await send("list", limit=1, cursor=first["next"])
    assert (len(first["items"]), len(second["items"]), second["next"]) == (1, 1, None)
    await send("dismiss", suggestion_id=(await offered(send))["snug"]["suggestion_id"])
    for chat in ("snug", "breezy"):
        await house.act("clear_chat", conversation_id=chat, respond=False)
    await teach(house, "snug", LAMP)
    assert not await offered(send)
    assert house.sql("SELECT state FROM sentences") == [("dismissed",)]
    assert not house.sql("SELECT 1 FROM sightings")


async def test_a_sentence_that_cannot_be_counted_still_acts(house, send, caplog):
    house.sql("CREATE TRIGGER no BEFORE INSERT ON sightings BEGIN SELECT RAISE(FAIL, 'full'); END")
    await teach(house, "snug", LAMP)
    assert (house.state("light.floor_lamp"), await offered(send)) == ("on", {})
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_draft_says_exactly_what_was_seen():
    chance, drafted = random.Random(8), 0
    pieces = [*"{}[]:#-'\"\\&*!|>%@`\n\t 灯ß１", "{a}", "{{a}}", "---", "off", "null", "1.10", "so"]
    for _ in range(150):
        said, value = ("".join(chance.choices(pieces, k=4)) for _ in range(2))
        calls = [{"tool": "a__b", "arguments": {"value": value, "list": [value, 1.5, True]}}]
        if text := draft(said, calls, ""):
            _, skill = read_pasted(text)
            (match,) = Matcher([skill]).matches(said, {skill.name}, lambda: None)
            assert filled(match.phrase.calls[0].arguments, None) == calls[0]["arguments"]
            drafted += 1
    assert drafted > 75
