"""A model's call that contradicts the sentence is held. The sentences are model-written."""

import pytest
from homeassistant.setup import async_setup_component


def on(name, **more):
    return ("intent__HassTurnOn", {"name": name, **more})


def off(name, **more):
    return ("intent__HassTurnOff", {"name": name, **more})


def light(name, **values):
    return ("light__HassLightSet", {"name": name, **values})


def degrees(name, value):
    return ("climate__HassClimateSetTemperature", {"name": name, "temperature": value})


def position(name, value):
    return ("intent__HassSetPosition", {"name": name, "position": value})


def mode(value):
    return ("climate__HassClimateSetMode", {"name": "climate.lounge", "hvac_mode": value})


def player(verb, **values):
    return (f"media_player__Hass{verb}", {"name": "media_player.speaker", **values})


DESK, LAMP, BED = "light.desk", "light.floor_lamp", "light.bedroom"
CEILING, COUNTER, COFFEE = "light.ceiling", "light.counter", "switch.coffee"
CURTAINS, AC, FAN = "cover.lounge", "climate.lounge", "fan.study"

# Each row: a sentence, the calls that are held, and the calls that run.
ENGLISH = [
    ("Turn off the desk lamp", [on(DESK), off(BED), light(DESK, brightness=80)], [off(DESK)]),
    ("Desk lamp off", [on(DESK), off(COFFEE)], [light(DESK, brightness=0)]),
    ("Kill that blasted desk lamp for me", [on(DESK), off(BED)], [off(DESK)]),
    ("I'm done working, switch off the desk lamp", [on(DESK), off(BED)], [off(DESK)]),
    ("im done working turn off the desk lamp", [on(DESK)], [off(DESK)]),
    ("Buddy, turn off the desk lamp before I forget", [on(DESK), off(BED)], [off(DESK)]),
    ("Turn off the light on the counter", [on(COUNTER)], [off(COUNTER)]),
    ("Turn off the kitchen lights", [off(BED), off([CEILING, COFFEE])], [off([CEILING, COUNTER])]),
    ("Shut off the upstairs lights pronto", [off(CEILING)], [off(BED), off(DESK)]),
    ("Close the lounge curtains", [on(CURTAINS), position(CURTAINS, 100)], [off(CURTAINS)]),
    ("Close the lounge curtains a little", [], [position(CURTAINS, 70)]),
    ("Open the lounge curtains to 40%", [on(CURTAINS), off(CURTAINS)], [position(CURTAINS, 40)]),
    ("Lock the front door", [off("lock.front")], [on("lock.front")]),
    ("Don't forget to lock the front door", [off("lock.front")], [on("lock.front")]),
    ("Pause the speaker", [on("Speaker"), off("Speaker")], [player("MediaPause")]),
    ("Mute the speaker", [player("MediaPause")], [player("SetVolume", volume_level=0)]),
    (
        "Set the desk lamp to 30%",
        [light(DESK, brightness=80), off(DESK)],
        [light(DESK, brightness=30)],
    ),
    ("Set the lounge AC to 22 degrees for my nap", [degrees(AC, 25)], [degrees(AC, 22), on(AC)]),
    ("Set the lounge AC to 72 degrees", [], [degrees(AC, 22)]),
    ("Make the floor lamp red", [light(LAMP, color="blue")], [light(LAMP, color="#ff1000")]),
    ("Dim the desk lamp", [light(DESK, brightness_step=20)], [light(DESK, brightness_step=-20)]),
    ("Dim the desk lamp by 10%", [light(DESK, brightness=90)], [light(DESK, brightness_step=-10)]),
    (
        "Turn the speaker up",
        [player("SetVolume", volume_level=1)],
        [player("SetVolume", volume_level=99)],
    ),
    ("Is the desk lamp on?", [on(DESK), off(DESK)], []),
    ("what's the temperature in the study", [degrees(AC, 22)], []),
    ("Did I lock the front door?", [on("lock.front")], []),
    ("Hello there", [on(LAMP)], []),
    ("Thanks!", [off(DESK)], []),
    ("Don't turn off the desk lamp", [off(DESK), off(BED)], []),
    ("Don't turn off the desk lamp, turn off the bedroom light", [off(DESK)], [off(BED)]),
    ("Turn off all the lights except the desk lamp", [off(DESK), off([BED, DESK])], [off(BED)]),
    (
        "Turn on the floor lamp and turn off the desk lamp",
        [off(LAMP), on(DESK)],
        [on(LAMP), off(DESK)],
    ),
    ("Turn off the desk lamp and the counter light", [on(COUNTER), off(BED)], [off(COUNTER)]),
    ("If the kitchen window is open, turn off the lounge AC", [on(AC), off(DESK)], [off(AC)]),
    ("Is the desk lamp on? If so, turn it off", [], [off(DESK)]),
    ("Turn off the desk lamp if it's on, otherwise turn it on", [], [off(DESK), on(DESK)]),
    ("Turn the desk lamp off and on again", [], [off(DESK), on(DESK)]),
    ("Turn off the desk lamp and make it cosy in here", [], [on(LAMP), off(CURTAINS)]),
    ("Were the lounge curtains open", [on(CURTAINS)], []),
    ("We're freezing", [], [degrees(AC, 25)]),
    ("It's too dark", [], [on(LAMP), on("cover.bedroom")]),
    ("It's too bright in the lounge", [], [off(CURTAINS), off("light.lounge")]),
    ("I left the desk lamp on", [], [off(DESK)]),
    ("The desk lamp is still on", [], [off(DESK)]),
    ("Someone forgot the desk lamp on", [], [off(DESK)]),
    ("I didn't mean to turn off the floor lamp", [], [on(LAMP)]),
    ("I don't want the desk lamp on", [], [off(DESK)]),
    ("Turn off the lights that are on", [], [off(DESK)]),
    ("Turn on the thing by the speaker", [], [on(LAMP)]),
    ("Turn on whatever is next to the speaker", [], [on(LAMP)]),
    ("Turn on the heating in the study", [mode("cool")], [mode("heat")]),
    ("Turn on movie mode", [], [off("light.lounge"), off(CURTAINS)]),
    ("Turn on the study fan for 10 minutes", [off(FAN)], [on(FAN)]),
    ("Can you turn on the floor lamp?", [off(LAMP)], [on(LAMP)]),
    ("Is it possible to open the bedroom curtains?", [], [on("cover.bedroom")]),
    ("Why don't you turn on the floor lamp?", [], [on(LAMP)]),
    ("I wonder if you might turn on the floor lamp", [off(LAMP)], [on(LAMP)]),
    ("I wonder if the floor lamp is on", [on(LAMP)], []),
    ("How about some light?", [], [on(LAMP)]),
    ("Good night", [], [off(DESK)]),
    ("Vacuum the kitchen", [], [on("vacuum.robot")]),
    (
        "Put turn off the desk lamp on the shopping list",
        [],
        [("todo__HassListAddItem", {"name": "Shopping List", "item": "x"})],
    ),
    ("Mach die Lampe an, so hell es geht", [], [on(LAMP)]),
    ("On éteint la Desk Lamp", [], [off(DESK)]),
]
CHINESE = [
    ("关掉台灯", [on(DESK), off(BED)], [off(DESK)]),
    ("我看完书了，把台灯关了吧", [on(DESK), off(BED)], [off(DESK)]),
    ("麻烦把那个破台灯关了", [on(DESK)], [off(DESK)]),
    ("把客厅空调调到二十二度", [degrees(AC, 26)], [degrees(AC, 22)]),
    ("台灯调暗一点", [light(DESK, brightness_step=20)], [light(DESK, brightness_step=-20)]),
    ("台灯开着吗", [on(DESK), off(DESK)], []),
    ("台灯关了吗？", [off(DESK)], []),
    ("书房现在多少度", [degrees(AC, 22)], []),
    ("你好", [on(LAMP)], []),
    ("别关台灯", [off(DESK)], []),
    ("除了台灯，其他灯都关掉", [off(DESK)], [off(BED)]),
    ("打开落地灯，关掉台灯", [off(LAMP), on(DESK)], [on(LAMP), off(DESK)]),
    ("厨房和卧室的灯都关掉", [off(DESK)], [off(BED), off(COUNTER)]),
    ("如果厨房窗户开着就关掉客厅空调", [], [off(AC)]),
    ("别忘了关台灯", [on(DESK)], [off(DESK)]),
    ("能把落地灯打开吗", [off(LAMP)], [on(LAMP)]),
    ("把落地灯打开怎么样", [], [on(LAMP)]),
    ("太暗了", [], [on(LAMP)]),
    ("台灯还开着", [], [off(DESK)]),
    ("打开音箱旁边那个", [], [on(LAMP)]),
]

GERMAN = [
    ("Mach die blöde Desk Lamp aus", [on(DESK), off(BED)], [off(DESK)]),
    ("Ich bin fertig, schalte die Desk Lamp aus", [on(DESK)], [off(DESK)]),
    ("Schließ die Front Door ab", [off("lock.front")], [on("lock.front")]),
    (
        "Stell die Desk Lamp auf 30 Prozent",
        [light(DESK, brightness=80)],
        [light(DESK, brightness=30)],
    ),
    ("Mach die Desk Lamp nicht aus", [off(DESK)], []),
    ("Mach nicht die Desk Lamp an, sondern die Floor Lamp", [], [on(LAMP)]),
    ("Ist die Desk Lamp an?", [off(DESK)], []),
    ("Hallo", [on(LAMP)], []),
    ("Die Desk Lamp ist noch an", [], [off(DESK)]),
    ("Es ist zu dunkel", [], [on(LAMP)]),
    ("Kannst du die Floor Lamp anmachen?", [off(LAMP)], [on(LAMP)]),
]


async def is_held(house, sentence, call, chat):
    for entity in house.entities.values():
        entity.reset({})
    house.entities[DESK].reset({"state": "on", "attributes": {"brightness": 128}})
    before = house.snapshot()
    house.server.script = [[call], "Which one?"]
    await house.say(sentence, chat=chat)
    error = house.results()[0].get("error", "")
    assert not error or (error.startswith("Not done. The user") and house.snapshot() == before), (
        sentence,
        error,
    )
    return bool(error)


@pytest.mark.parametrize(
    ("language", "rows"), [("en", ENGLISH), ("zh-CN", CHINESE), ("de", GERMAN)]
)
async def test_only_what_contradicts_the_sentence_is_held(unfurnished, language, rows):
    house = unfurnished
    await house.furnish(language)
    await house.start(reflexes=False)
    wrong = [
        (sentence, call, call in held)
        for row, (sentence, held, right) in enumerate(rows)
        for at, call in enumerate(held + right)
        if await is_held(house, sentence, call, f"{row} {at}") != (call in held)
    ]
    assert not wrong, "\n".join(map(str, wrong))


async def test_a_small_model_acts_on_no_remark_and_nothing_for_later(unfurnished):
    house = unfurnished
    await house.furnish()
    await house.start({"model": "tiny:0.5b"}, reflexes=False)
    wrong = []
    for sentence, held in [
        ("I turned on the desk lamp", True),
        ("My wife switched on the desk lamp earlier", True),
        ("The desk lamp is so ugly", True),
        ("We bought a new desk lamp", True),
        ("Ich habe die Desk Lamp eingeschaltet", True),
        ("我刚才把Desk Lamp打开了", True),
        ("Turn off the desk lamp in ten minutes", True),
        ("Turn off the desk lamp tomorrow", True),
        ("Remind me to turn off the desk lamp", True),
        ("Whenever the front door opens, turn off the desk lamp", True),
        ("十分钟后关掉Desk Lamp", True),
        ("Turn off the desk lamp if the study is above 23", True),
        ("If nobody is home, switch the desk lamp off", True),
        ("Turn off the desk lamp when the front door opens", True),
        ("如果下雨就关掉Desk Lamp", True),
        ("Turn off the desk lamp before I forget", False),
        ("Turn off the desk lamp if you could", False),
        ("Turn off the desk lamp for ten minutes", False),
        ("Turn off the desk lamp, I'll be back tomorrow", False),
        ("Turn off the desk lamp and remind me to call Sam", False),
        ("I bought a new bulb, turn off the desk lamp", False),
        ("I want the desk lamp off", False),
        ("Can I have the desk lamp off", False),
        ("The desk lamp is too bright", False),
        ("The desk lamp off", False),
        ("Extinguish the desk lamp", False),
        ("我想关掉Desk Lamp", False),
    ]:
        house.entities[DESK].reset({"state": "on"})
        house.server.script = [[off(DESK)], "Why?"]
        language = "de" if sentence.startswith("Ich") else "en"
        await house.say(sentence, chat=None, language=language)
        if (house.state(DESK) == "on") != held:
            wrong.append(sentence)
    assert not wrong, "\n".join(wrong)


async def test_a_paused_player_is_resumed_and_not_switched_on(modelled):
    modelled.entities["media_player.speaker"].reset({"state": "paused"})
    modelled.server.script = [[on("Speaker")], [player("MediaUnpause")], "It plays."]
    await modelled.say("Unpause the speaker")
    assert "Call media_player__HassMediaUnpause" in modelled.results()[0]["error"]
    assert modelled.state("media_player.speaker") == "playing"


async def test_a_small_model_has_nothing_to_search_for_in_small_talk(unfurnished):
    """In a language with no keywords, or with an MCP server, it is otherwise shown the search."""
    house = await unfurnished.start({"model": "tiny:0.5b"}, reflexes=False)
    for sentence, searches in [
        ("Thanks, you magnificent shimmering marvel", False),
        ("Hello, fetch quarterly invoices pronto", True),
    ]:
        await house.say(sentence, chat=None)
        tools = [tool["function"]["name"] for tool in house.server.requests[-1].get("tools", ())]
        assert ("tools__search" in tools) == searches, sentence


async def test_the_model_is_told_which_call_to_make(furnished):
    house = await furnished.start()
    house.server.script = [[on(DESK)], [off(DESK)], "It is off."]
    assert await house.say("Kill that blasted desk lamp") == "It is off."
    assert 'Call intent__HassTurnOff with {"name":"Desk Lamp"}' in house.results()[0]["error"]
    assert house.state(DESK) == "off"


async def test_a_call_that_fails_is_answered_with_the_one_to_make(modelled):
    modelled.server.script = [[("fan__HassFanSetSpeed", {"name": "Study Fan"})], "Which speed?"]
    await modelled.say("Turn on the study fan")
    assert modelled.results()[0]["hint"] == 'Call intent__HassTurnOn with {"name":"Study Fan"}.'


async def test_slips_in_arguments_are_mended(house):
    await house.call("intent__HassTurnOn", areas="Study", domain="fan")
    await house.call("intent__HassTurnOff", entity_id=DESK)
    await house.call("todo__HassListAddItem", todo_list="Shopping List", item="Tea")
    assert [house.state(id_) for id_ in (FAN, DESK, "todo.shopping")] == ["on", "off", "2"]
    await house.call("intent__HassTurnOff", area="Garage", domain="cover", device_class="door")
    await house.call("intent__HassTurnOff", name="Supply", domain="cover")
    assert house.statuses() == ["succeeded"] * 5


async def test_the_user_decides_if_the_model_insists(furnished):
    house = await furnished.start()
    house.server.script = [[off(BED), off(BED)], [off(BED)], [off(COUNTER)], "It is off."]
    asked = await house.say("Kill that blasted desk lamp")
    assert asked == "Do you want me to turn off Bedroom Light?"
    assert house.state(BED) == "on"
    await house.say("yes")
    assert (house.state(BED), house.state(COUNTER)) == ("off", "on")


async def test_the_user_is_not_asked_about_what_is_known_to_be_wrong(modelled):
    modelled.server.script = [[off("lock.front")], [off("lock.front")]]
    assert await modelled.say("Lock the front door") == "Do you want me to lock Front Door?"


async def test_a_script_may_answer_a_question_but_not_another_greeting(furnished):
    scripts = {"night": {"alias": "Good Night", "sequence": []}}
    assert await async_setup_component(furnished.hass, "script", {"script": scripts})
    furnished.expose("script.night")
    house = await furnished.start(reflexes=False)
    for sentence, held in [
        ("Good afternoon", True),
        ("Good morning", True),
        ("Is the front door locked?", True),
        ("Good night", False),
        ("Where is everybody sleeping?", False),
    ]:
        assert await is_held(house, sentence, on("script.night"), sentence) == held, sentence


@pytest.mark.parametrize("small", [False, True])
async def test_a_script_that_is_a_tool_of_its_own_is_checked_too(furnished, small):
    scripts = {"good_night": {"alias": "Good Night", "sequence": []}}
    assert await async_setup_component(furnished.hass, "script", {"script": scripts})
    furnished.expose("script.good_night")
    house = await furnished.start({"model": "tiny:0.5b"} if small else {}, reflexes=False)
    runs = 0
    for sentence, held in [
        ("Good afternoon", True),
        ("Good morning", True),
        ("Thanks, you are a star", small),
        ("It's rather gloomy in the kitchen, do something about it", small),
        ("Turn off the desk lamp", small),
        ("Good night", False),
        ("Run the good night script", False),
        ("Is the front door locked?", False),
    ]:
        first = len(house.server.requests)
        house.server.script = [[("script__good_night", {})], "Well?"]
        await house.say(sentence, chat=None)
        assert bool(house.sql("SELECT 1 FROM receipts")[runs:]) != held, sentence
        runs += not held
        if small and sentence == "Good afternoon":
            assert not house.server.requests[first].get("tools")
    house.server.script = ["Fine.", "Fine."]
    await house.say("Good afternoon", chat="day")
    await house.say("Let the plumber in through the front door", chat="day")
    assert ("script__good_night" in house.shown_tools()) != small


async def test_a_small_model_takes_no_answer_for_a_yes_to_anything(furnished):
    scripts = {"good_night": {"alias": "Good Night", "sequence": []}}
    assert await async_setup_component(furnished.hass, "script", {"script": scripts})
    furnished.expose("script.good_night")
    house = await furnished.start({"model": "tiny:0.5b"}, reflexes=False)
    night, runs = ("script__good_night", {}), 0
    for question, answer, call, held in [
        ("Anything else?", "no", night, True),
        ("Anything else?", "nope", night, True),
        ("Anything else?", "No, thanks", on(LAMP), True),
        ("Shall I run Good Night?", "no", night, True),
        ("Shall I run Good Night?", "yes", night, False),
        ("Shall I light the floor lamp?", "Yes please", on(LAMP), False),
    ]:
        house.server.script = [question]
        await house.say("I am weary", chat=f"{question} - {answer}")
        house.server.script = [[call], "Well."]
        await house.say(answer, chat=f"{question} - {answer}")
        runs += not held
        assert len(house.sql("SELECT 1 FROM receipts")) == runs, (question, answer, house.results())


async def test_a_lock_is_not_guessed(furnished):
    for name in ("Back", "Side"):
        await furnished.add(f"lock.{name.lower()}", f"{name} Door", "garage", "unlocked")
    house = await furnished.start()
    house.server.script = [[on("lock.back")], "Which one?"]
    assert await house.say("Lock the lock") == "Which one?"
    assert house.state("lock.back") == "unlocked"


async def test_an_answer_to_the_model_may_ask_for_more_than_it_names(modelled):
    for answer in ("Yes, and turn off the desk lamp", "Thanks"):
        modelled.entities[LAMP].reset({})
        modelled.server.script = ["Shall I light the floor lamp?", [on(LAMP)], "It is on."]
        await modelled.say("I can hardly read", chat=answer)
        await modelled.say(answer, chat=answer)
        assert modelled.state(LAMP) == "on"


async def test_a_correction_may_take_the_last_command_back(modelled):
    modelled.server.script = [[off(BED)], "It is off.", [on(BED), off(DESK)], "Fixed."]
    await modelled.say("Lights out")
    await modelled.say("Oops, turn off the desk lamp instead")
    assert (modelled.state(BED), modelled.state(DESK)) == ("on", "off")
