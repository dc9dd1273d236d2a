"""What counts as found, and what is worth recalling unasked."""

import asyncio

import pytest

from custom_components.achai.search.relevance import Candidate, Relevance, Subject
from custom_components.achai.search.terms import use_language, vocabulary
from tests.search.conftest import Model

NONE, POSSIBLE, CLEAR = Relevance
FACTS = ["Blue car", "Kind doctor", "Old dog", "Voucher xkqj", "我对花生过敏"]


def judged(sentence, *closeness, household=0, passages=150):
    candidates = [Candidate(set(), each) for each in closeness]
    return Subject(sentence, household).relevance(candidates, passages)


def test_the_kind_of_sentence_decides_how_close_a_memory_must_be():
    closeness = 1.2, 0.8, 0.5
    assert judged("Why do cats purr?", *closeness, household=-1) == [NONE] * 3
    assert judged("Who fixes the boiler?", *closeness, household=1) == [CLEAR, POSSIBLE, NONE]
    assert judged("Plan a meal for my aunt", *closeness) == [CLEAR, POSSIBLE, NONE]
    assert judged("Turn on my lamp", *closeness, household=-0.5) == [NONE] * 3
    assert judged("Turn on my lamp", 1.8) == [CLEAR]
    assert judged("Good morning", 3, household=1) == [NONE]
    assert judged("Where is my kite?", 0.3, household=1, passages=1) == [NONE]


def test_a_larger_store_needs_a_closer_match():
    assert judged("Who fixes boilers?", 1.2, passages=10) == [CLEAR]
    assert judged("Who fixes boilers?", 1.2, passages=1000) == [POSSIBLE]
    assert judged("Who fixes boilers?", 1.2, passages=20_000) == [NONE]


@pytest.mark.parametrize("language", ["en", "zh", "de", "fr", "es", "it", "nl"])
def test_each_language_hears_who_a_sentence_is_about(language):
    use_language(language)
    try:
        lists = vocabulary().lists[language]
        ours, anybodys = (
            sum(judged(sentence, 1) == [CLEAR] for sentence in lists[name])
            for name in ("about_household", "about_world")
        )
    finally:
        use_language("en")
    assert ours >= 6
    assert anybodys <= 2


@pytest.mark.parametrize("model", [None, Model], ids=["keywords", "vectors"])
async def test_a_search_for_an_absent_subject_finds_nothing(library, model):
    await library.start(model and model(width=384))
    await library.add(*FACTS)
    await library.indexed()
    for query in (
        "zzqx plorf",
        "quantum physics",
        "Roman trade routes by land, sea, air or car",
        "生物进化",
    ):
        assert await library.find(query) == [], query
    assert (await library.find("doctor appointment"))[0] == "Kind doctor"


def test_a_word_that_is_fairly_close_to_everything_finds_nothing():
    def is_answered(query, best, usual, others=8):
        return Subject(query).is_answered([Candidate(set(), best)], [best, *[usual] * others])

    assert not is_answered("钢琴", 0.85, usual=0.5)
    assert is_answered("pet", 0.85, usual=0.15)
    assert is_answered("祖母", 1.3, usual=1.2), "many passages may be about it"
    assert is_answered("pet", 0.85, usual=0.8, others=1), "too few to tell what is usual"
    assert is_answered("What can't I eat?", 0.85, usual=0.5)


@pytest.mark.parametrize("model", [None, Model], ids=["keywords", "vectors"])
async def test_a_code_is_found_only_by_its_number(library, model):
    await library.start(model and model(width=384))
    await library.add(*FACTS, "F22 means low pressure")
    await library.indexed()
    for query in ("F22", "f-22?", "22"):
        assert (await library.find(query))[0] == "F22 means low pressure", query
    assert await library.find("F99") == []


async def test_gibberish_does_not_find_other_gibberish(library):
    unknown = {"xkqj", "vbnm", *" ".join(vocabulary().lists["en"]["gibberish"]).split()}
    model = Model(width=384)
    plain = model.vector
    model.vector = lambda text: plain(" ".join("unk" if w in unknown else w for w in text.split()))
    await library.start(model)
    await library.add(*FACTS)
    await library.indexed()
    assert await library.find("vbnm") == []
    assert await library.find("xkqj") == ["Voucher xkqj"]


async def test_the_first_turn_after_a_start_waits_for_the_model(library):
    await library.start(Model())
    await library.add(*FACTS)
    await library.indexed()
    await library.start(model := Model())
    asked, load = asyncio.Event(), model.load
    model.open.clear()
    model.load = lambda: asked.set() or load()
    turn = asyncio.create_task(library.hits("my automobile", unasked=True))
    await asked.wait()
    model.open.set()
    best, *_ = await turn
    assert (best.passage.text, bool(best.relevance)) == ("Blue car", True)


async def test_e5_reads_facts_as_queries_and_the_rest_as_passages(library):
    await library.start(model := Model("e5-small-v2"))
    await library.add("Blue car")
    await library.add("Old dog", source="chat")
    await library.add("Kind doctor")
    await library.indexed()
    assert model.texts == ["Old dog"]
    assert (await library.find("physician"))[0] == "Kind doctor"
