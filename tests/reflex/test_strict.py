"""HA's own sentences work with no model, in its languages, through the gate."""

import random
from pathlib import Path

import pytest
from hassil.expression import Alternative, Group, ListReference, RuleReference, TextChunk
from hassil.intents import RangeSlotList, TextSlotList
from homeassistant.components import conversation
from homeassistant.components.intent import async_register_timer_handler
from homeassistant.core import Context
from homeassistant.setup import async_setup_component

from custom_components.achai.agent.request import Caller, Request
from custom_components.achai.home.index import HomeIndex
from custom_components.achai.reflex.strict import Matcher
from demo.furnishing import CURTAIN
from tests.house import AREAS, ENTITIES


@pytest.fixture
async def alone(furnished):
    return await furnished.start(False)


async def test_it_answers_in_the_language_spoken(alone):
    for language, text, speech, changed in [
        ("sv", "släck Desk Lamp", "Slog av lampan", {"light.desk"}),
        ("pt", "liga Coffee Maker", "Ligado", {"switch.coffee"}),
        ("sv", "berätta ett skämt", "Ursäkta, jag förstår inte", set()),
        ("en", "tell me a joke", "Sorry, I didn't understand that.", set()),
        ("en", "Do not unlock the front door", "Sorry, I didn't understand that.", set()),
    ]:
        before = alone.snapshot()
        assert await alone.say(text, language=language) == speech, (language, text)
        assert alone.changed_since(before) == changed, (language, text)


async def test_all_the_lights_is_the_whole_house(alone):
    assert await alone.say("desliga todas as luzes", language="pt") == "Todas as luzes desligadas"
    assert {alone.state(e) for e in alone.entities if e.startswith("light.")} == {"off"}


async def test_a_question_is_answered_with_has_wording(alone):
    assert await alone.say("er Desk Lamp tændt", language="da") == "Ja"


async def test_a_lock_asks_in_any_language(alone):
    assert (await alone.say("lås upp Front Door", language="sv")).endswith("?")
    assert alone.state("lock.front") == "locked"
    await alone.say("OK", language="sv")
    assert alone.state("lock.front") == "unlocked"


async def test_a_failure_is_not_worded_as_success(alone):
    alone.entities["light.desk"].set(available=False)
    assert "Slog av" not in await alone.say("släck Desk Lamp", language="sv")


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


LANGUAGES = ["en", "de", "fi", "ko", "tr", "zh-CN"]
SENTENCES = 60


def sample(part, rules, lists, names, pick):
    """Make up one sentence that a template allows."""
    if isinstance(part, TextChunk):
        return part.text
    if isinstance(part, Group):
        items = [pick(part.items)] if isinstance(part, Alternative) else part.items
        return "".join(sample(item, rules, lists, names, pick) for item in items)
    if isinstance(part, RuleReference):
        return sample(rules[part.rule_name].expression, rules, lists, names, pick)
    assert isinstance(part, ListReference)
    values = lists.get(part.list_name)
    if isinstance(values, TextSlotList):
        return sample(pick(values.values).text_in, rules, lists, names, pick)
    if isinstance(values, RangeSlotList):
        return str(values.stop)
    return pick(names.get(part.list_name, ["2"]))


def readings(results):
    return [(r.intent.name, {s.name: s.value for s in r.entities_list}) for r in results]


@pytest.mark.parametrize("language", LANGUAGES)
async def test_it_reads_a_sentence_as_ha_does(unfurnished, language):
    hass, side = unfurnished.hass, int(language.startswith("zh"))
    await unfurnished.furnish(language)
    await unfurnished.add("light.odd", odd := "Işık-Straße A.C.", "study", "on")
    await unfurnished.add("light.lights", "Lights", "study", "on")
    names = {
        "name": [odd, "Lights", *(entity[1][side] for entity in ENTITIES)],
        "area": [area[side] for area, _ in AREAS.values()],
        "floor": [floor[side] for _, floor in AREAS.values()],
    }
    index = HomeIndex(hass)
    await index.start()
    matcher, agent = Matcher(hass, index), conversation.async_get_agent(hass)
    intents = (await agent.async_get_or_load_intents(language)).intents
    blocks = [data for intent in intents.intents.values() for data in intent.data if data.sentences]
    pick, matched = random.Random(language).choice, 0
    for _ in range(SENTENCES):
        data = pick(blocks)
        rules = intents.expansion_rules | data.expansion_rules
        lists = intents.slot_lists | data.slot_lists
        text = sample(pick(data.sentences).expression, rules, lists, names, pick)
        filler = pick([*intents.skip_words, ""])
        text = pick([text, f"{text.capitalize()}?", f"{filler} {text}", f"{text}, {filler}"])
        device = pick([None, unfurnished.satellite])
        request = Request(text, Caller(device_id=device), "test", "chat", language, Context(), "")
        said = conversation.ConversationInput(text, Context(), None, device, None, language, "")
        ours = await matcher.recognize(request, intents)
        if hasattr(agent, "async_recognize_intents"):
            theirs = await agent.async_recognize_intents(said, strict_intents_only=True)
        else:  # HA 2026.11 gives only the best reading, which we try last.
            best = await agent.async_recognize_intent(said, strict_intents_only=True)
            ours, theirs = ours[-1:], [best] if best else []
        assert readings(ours) == readings(theirs), text
        matched += bool(theirs)
    index.stop()
    assert matched > SENTENCES / 5


async def test_down_does_not_take_an_awning_in(alone):
    await alone.add(
        "cover.awning", "Scherm", "lounge", "open", CURTAIN | {"device_class": "awning"}
    )
    for language, text in [
        ("nl", "doe Scherm naar beneden"),
        ("nl", "Scherm omlaag"),
        ("de", "fahr Scherm runter"),
        ("fr", "baisse Scherm"),
        ("en", "lower the Scherm"),
    ]:
        await alone.say(text, language=language, chat=text)
        assert alone.state("cover.awning") == "open", text
    await alone.say("sluit Scherm", language="nl")
    assert alone.state("cover.awning") == "closed"
