"""Our matching of HA's sentences gives the readings that HA's own gives."""

import random

import pytest
from hassil.expression import Alternative, Group, ListReference, RuleReference, TextChunk
from hassil.intents import RangeSlotList, TextSlotList
from homeassistant.components import conversation
from homeassistant.core import Context

from custom_components.achai.agent.request import Caller, Request
from custom_components.achai.home.index import HomeIndex
from custom_components.achai.reflex.strict import Matcher
from tests.house import AREAS, ENTITIES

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
