"""HA's own sentences work with no model, in its languages, through the gate."""

from pathlib import Path

import pytest
from homeassistant.components.intent import async_register_timer_handler
from homeassistant.setup import async_setup_component


@pytest.fixture
async def alone(furnished):
    return await furnished.start(False)


@pytest.mark.parametrize(
    ("language", "text", "speech", "changed"),
    [
        ("de", "Schalte Desk Lamp aus", "Licht ausgeschaltet", {"light.desk"}),
        ("fr", "allume Coffee Maker", "Allumé", {"switch.coffee"}),
        ("de", "Erzähl mir einen Witz", "Entschuldigung, das habe ich nicht verstanden", set()),
        ("en", "tell me a joke", "Sorry, I didn't understand that.", set()),
        ("en", "Do not unlock the front door", "Sorry, I didn't understand that.", set()),
    ],
)
async def test_it_answers_in_the_language_spoken(alone, language, text, speech, changed):
    before = alone.snapshot()
    assert await alone.say(text, language=language) == speech
    assert alone.changed_since(before) == changed


async def test_all_the_lights_is_the_whole_house(alone):
    assert (
        await alone.say("Schalte alle Lichter aus", language="de") == "Alle Lichter ausgeschaltet"
    )
    assert {alone.state(e) for e in alone.entities if e.startswith("light.")} == {"off"}


async def test_a_question_is_answered_with_has_wording(alone):
    assert await alone.say("Ist Desk Lamp an", language="de") == "Ja"


async def test_a_lock_asks_in_any_language(alone):
    assert (await alone.say("Schließe Front Door auf", language="de")).endswith("?")
    assert alone.state("lock.front") == "locked"
    await alone.say("OK", language="de")
    assert alone.state("lock.front") == "unlocked"


async def test_a_failure_is_not_worded_as_success(alone):
    alone.entities["light.desk"].set(available=False)
    assert "ausgeschaltet" not in await alone.say("Schalte Desk Lamp aus", language="de")


async def test_a_users_own_sentence_asks_only_if_it_is_risky(furnished):
    folder = Path(furnished.hass.config.path("custom_sentences", "en"))
    folder.mkdir(parents=True)
    (folder / "own.yaml").write_text(
        "language: en\nintents:\n"
        "  Brew: {data: [{sentences: [wake me up]}]}\n"
        "  Motto: {data: [{sentences: [our motto]}]}\n"
    )
    brew = {"action": "switch.turn_on", "target": {"entity_id": "switch.coffee"}}
    unlock = {"action": "lock.unlock", "target": {"entity_id": "lock.front"}}
    scripts = {
        "Brew": {"action": [brew, unlock], "speech": {"text": "Brewing"}},
        "Motto": {"speech": {"text": "Be kind"}},
    }
    assert await async_setup_component(furnished.hass, "intent_script", {"intent_script": scripts})
    house = await furnished.start(False)
    assert await house.say("our motto") == "Be kind"
    assert await house.say("wake me up") == "Do you want me to run Brew?"
    assert await house.say("yes") == "Brewing"
    assert house.state("switch.coffee") == "on"


async def test_the_model_later_sees_the_call_with_its_result_and_reply(house):
    await house.say("what time is it")
    await house.say("turn off the desk lamp")
    await house.say("Tell me a joke")
    (request,) = house.server.requests
    roles = [message["role"] for message in request["messages"][1:]]
    assert roles == ["user", "assistant", "tool", "assistant"] * 2 + ["user"]


async def test_an_intent_that_fails_is_explained_in_has_words(alone):
    async_register_timer_handler(alone.hass, alone.satellite, lambda *_: None)
    assert await alone.speak("cancel the timer") == "Sorry, I couldn't find that timer"


async def test_free_text_is_a_zone_only_if_there_is_one(alone):
    alone.hass.states.async_set("person.ada", "Work", {"friendly_name": "Ada"})
    alone.hass.states.async_set("zone.work", "1", {"friendly_name": "Work"})
    alone.expose("person.ada")
    assert "Ada" in await alone.say("Is anyone at Work?")
    assert await alone.say("Is anyone coming to visit?") == "Sorry, I didn't understand that."
