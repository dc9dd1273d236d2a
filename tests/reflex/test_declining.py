"""No reflex takes a sentence of which it would have to drop or bend a word."""

import random

import pytest
from homeassistant.components.media_player import SearchMedia
from homeassistant.helpers import intent

from demo.furnishing import SPEAKER

TRIES = 3
# A sentence may follow another. "|" is where words can be put in.
ENGLISH = """
    turn off | the | desk lamp |
    | dim | the | kitchen | lights | a bit |
    set | the | floor lamp | to blue |
    | close | the | curtains |
    set | the | AC | to 22 degrees |
    | lock | the | front door |
    turn | everything | off |
    | pause |
    start | the | vacuum |
    is | the | front door | locked |
    which | lights | are on |
    what is | the | temperature | in the study |
    add tea to | the | shopping list |
    what's on | the | shopping list |
    set a timer | for 5 minutes |
    | wake me | at 7 am |
    remind me | in 5 minutes | to stretch
    turn off | the | desk lamp | in 5 minutes |
    | play jazz |
    play the album Blue | on the Radio |
    announce | dinner is ready |
    dim the desk lamp / | a bit more |
    dim the desk lamp / and | the | lounge | too
    dim the desk lamp / no, | the | lounge light |
    dim the desk lamp / | never mind |
    dim the desk lamp / | undo that |
    is the desk lamp on / what about | the | lounge |
"""
CHINESE = """
    |把|台灯|关掉|
    |打开|落地灯|
    |空调|调到22度|
    |拉上|客厅的|窗帘|
    |大门|锁了吗
    把牛奶加到|购物清单|
    |五分钟后|关掉|台灯
    广播一下|吃饭了
    关掉台灯 / |卧室|也是
    关掉台灯 / 不对，是|卧室灯
    关掉台灯 / |算了|
"""
UNKNOWN = {
    "en": (
        ["in the {}", "in {}'s room", "for {}", "on the {}", "with {}", "at {}'s", "if {} is home"],
        ["attic", "Tom", "Priya", "conservatory", "zork", "beamer", "grandma", "Xbox"],
    ),
    "zh-Hans": (
        ["在{}的房间", "给{}", "用{}", "在{}"],
        ["阁楼", "小明", "奶奶", "投影仪", "地下室"],
    ),
}
OWNERS = {"en": ["{}", "{}'s"], "zh-Hans": ["{}", "{}的"]}


class Broadcast(intent.IntentHandler):
    intent_type = "HassBroadcast"

    async def async_handle(self, intent_obj):
        return intent_obj.create_response()


async def start(house, language, model=None):
    await house.furnish(language)
    features = [*SPEAKER["supported_features"], "search_media", "play_media"]
    house.searches = []

    async def search(query):
        house.searches.append(query.search_query)
        return SearchMedia(result=[])

    radio = await house.add(
        "media_player.radio", "Radio", "lounge", "idle", {"supported_features": features}
    )
    radio.async_search_media = search
    intent.async_register(house.hass, Broadcast())
    return await house.start(model)


@pytest.mark.parametrize(
    ("language", "table"), [("en", ENGLISH), ("zh-Hans", CHINESE)], ids=["en", "zh"]
)
async def test_an_unknown_room_person_device_or_condition_stops_every_reflex(
    unfurnished, language, table
):
    house, chance = await start(unfurnished, language, False), random.Random(16)
    frames, names = UNKNOWN[language]
    taken = []

    async def makes_calls(sentences):
        chat = str(chance.random())
        for entity in house.entities.values():
            entity.reset({})
        for sentence in sentences.split(" / "):
            await house.say(" ".join(sentence.split()), chat=chat, device=house.satellite)
        query = "SELECT role FROM messages ORDER BY id DESC LIMIT 2"
        return ("tool",) in house.sql(query)

    for line in filter(None, map(str.strip, table.splitlines())):
        parts = line.split("|")
        assert await makes_calls("".join(parts)), line
        for _ in range(TRIES):
            at = chance.randrange(1, len(parts))
            before_noun = parts[at - 1].endswith(("the ", "把", "打开", "关掉", "加到"))
            frame = chance.choice(OWNERS[language] if before_noun else frames)
            if frame == "for {}" and line.startswith(("set a timer", "remind me")):
                continue  # It becomes the timer's name, or a part of the reminder.
            words = frame.format(chance.choice(names))
            if await makes_calls(text := "".join([*parts[:at], words, *parts[at:]])):
                taken.append(text)
    assert not taken


async def test_only_media_is_played(unfurnished):
    house = await start(unfurnished, "en", False)
    for text in ["play a game with me", "can you play chess?", "play jazz later", "play Abba"]:
        await house.speak(text)
    await house.speak("spiel ein Spiel mit mir", language="de")
    assert house.searches == ["Abba"]


async def test_a_title_that_could_be_anything_goes_to_the_model(unfurnished):
    house = await start(unfurnished, "en")
    await house.speak("play Minecraft")
    await house.speak("play some jazz")
    assert (house.searches, len(house.server.requests)) == (["some jazz"], 1)
