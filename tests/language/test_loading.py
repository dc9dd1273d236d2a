"""A language is loaded when a home first needs it. Other tests run with all of them loaded."""

import threading

import pytest

from custom_components.achai import language as languages
from custom_components.achai.agent.phrasebook import phrasebook_in, yes_or_no
from custom_components.achai.language import loading, translate
from custom_components.achai.language.loading import Loaded, async_load, hearing, languages_heard
from custom_components.achai.language.patterns import Patterns
from custom_components.achai.language.tool_words import spelled_out
from custom_components.achai.reflex.times import read_time

LAMP = "light.desk"


@pytest.fixture(autouse=True)
def nothing_loaded(monkeypatch):
    monkeypatch.setattr(loading, "_tables", {loading._HOME: loading._Tables("en", frozenset())})  # noqa: SLF001
    monkeypatch.setattr(loading, "_declared", list(loading._declared))  # noqa: SLF001


@pytest.mark.parametrize(
    ("language", "text", "codes"),
    [
        ("en-GB", "Turn on the café light", ["en"]),
        ("sw", "", ["en"]),
        ("zh-Hant", "", ["en", "zh"]),
        ("en", "开灯", ["en", "zh"]),
        ("en", {"items": ["牛奶"]}, ["en", "zh"]),
    ],
)
async def test_a_language_is_loaded_for_its_tag_or_script_once_and_off_the_loop(
    language, text, codes
):
    threads = []

    def build(files):
        threads.append(threading.current_thread())
        return list(files)

    loaded = Loaded("times", build)
    await async_load(language, text)
    await async_load(language, text)
    await async_load(language)
    assert loaded() == codes
    assert len(threads) == 1
    assert threading.current_thread() not in threads


async def test_what_is_declared_late_has_the_languages_in_use():
    await async_load("zh")
    assert Loaded("times", list)() == ["en", "zh"]


async def test_english_patterns_do_without_chinese_ones():
    await async_load("en")
    assert read_time("7:30 pm")
    assert not read_time("晚上七点半")
    await async_load("zh")
    assert read_time("晚上七点半") == read_time("7:30 pm")


async def test_an_english_home_loads_chinese_for_its_first_chinese_sentence(house):
    loaded = Loaded("times", list)
    await house.say("set a timer for 5 minutes")
    assert loaded() == ["en"]
    assert "分钟" in await house.say("十分钟后提醒我喝水")
    assert loaded() == ["en", "zh"]


async def test_the_homes_language_is_loaded_at_the_start(house):
    loaded = Loaded("times", list)
    house.hass.config.language = "zh-Hans"
    await house.restart()
    assert loaded() == ["en", "zh"]


async def test_the_start_leaves_sentences_to_the_first_request(furnished):
    built = []
    Loaded("times", lambda _: built.append("sentences"))
    Loaded("times", lambda _: built.append("names"), loading.Scope.NAMES)
    house = await furnished.start()
    assert built == ["names"]
    await house.say("turn off the desk lamp")
    assert built == ["names", "sentences"]


# A made-up language in Latin letters. Its "off" means on, and it lacks nearly every file and key.
MADE_UP = {
    "replies": '[verbs]\nturn_on = { did = "Zapo {names}." }\n[counts]\nother = "{count} dingo"',
    "parser": '[words]\n"act=on" = "zap, off"\n"the" = "lo"',
    "devices": '[kinds]\nlight = "lumo"',
    "agent": '[answers]\nyes = ["no"]',
    "clock": '[keywords]\nnow = "horo"',
    "lists": "",
    "times": "[patterns]",
    "names": "[sentences]",
    "history": "[periods]",
    "weather": "[words]",
    "rules_sentences": "[patterns]",
    "wildcards": "[patterns]",
}


@pytest.fixture
def made_up(monkeypatch, tmp_path):
    (folder := tmp_path / "xx").mkdir()
    for topic, text in MADE_UP.items():
        (folder / f"{topic}.toml").write_text(text)
    monkeypatch.setitem(languages._FOLDERS, "xx", folder)  # noqa: SLF001
    monkeypatch.setattr(languages, "_files", dict(languages._files))  # noqa: SLF001
    languages.LANGUAGES.append("xx")
    yield
    languages.LANGUAGES.remove("xx")


@pytest.mark.usefixtures("made_up")
async def test_languages_in_one_script_never_mix(house):
    async def is_on_after(text, language):
        await house.hass.services.async_call("light", "turn_off", {"entity_id": LAMP}, True)
        await house.say(text, language=language)
        return house.hass.states.get(LAMP).state == "on"

    assert await is_on_after("turn on the desk lamp", "en")
    assert "xx" not in languages.languages_read()
    rows = [
        ("zap lo desk lamp", "xx", True),
        ("off lo desk lamp", "xx-YY", True),
        ("zap lo desk lamp", "en", False),
        ("desk lamp off", "en", False),
        ("turn on lo desk lamp", "en", False),
        ("turn on lo desk lamp", "xx", False),
        ("zap the desk lamp", "xx", False),
        ("turn on the desk lamp", "xx", True),  # All of it is English.
        ("打开 lo desk lamp", "xx", True),
        ("打开 the desk lamp", "en", True),
        ("打开 lo desk lamp", "zh", False),
    ]
    assert [(text, tag, await is_on_after(text, tag)) for text, tag, _ in rows] == rows
    assert languages_heard() == ["en", "zh"]


@pytest.mark.usefixtures("made_up")
async def test_no_reflex_fails_for_what_a_language_lacks(house, caplog):
    house.hass.config.language = "xx"
    await house.restart()
    assert languages_heard() == ["xx"]
    for text in (
        "lo",
        "zap 20 lumo",
        "set a timer for 5 minutes",
        "remind me tomorrow at 7 to call Bob",
        "add milk to the shopping list",
        "what's on my calendar today",
        "remember that the key is under the mat",
        "when the desk lamp turns on, tell me",
        "why is the desk lamp off",
        "undo that",
        "十分钟后提醒我喝水",
        "把牛奶加到购物清单",
    ):
        assert await house.say(text, language="xx")
    assert not [record for record in caplog.records if record.exc_info]


@pytest.mark.usefixtures("made_up")
async def test_answers_and_keywords_are_the_requests_languages():
    await async_load("xx")
    await async_load("en")
    now = languages.keywords("clock", "now")
    assert (yes_or_no("no"), "horo" in spelled_out(now)) == (False, False)
    with hearing("xx"):
        assert [yes_or_no(text) for text in ("no", "yes", "nope", "no please")] == [
            True,
            True,
            False,
            False,
        ]
        assert spelled_out(now) == "horo"
        assert "time" in spelled_out(now, with_english=True).split()


@pytest.mark.usefixtures("made_up")
def test_what_a_language_cannot_say_is_said_in_english():
    own, english = phrasebook_in("xx"), phrasebook_in("en")
    assert own.say("cancelled", "failure") == english.say("cancelled", "failure")
    assert own.data["verbs"]["turn_off"] == english.data["verbs"]["turn_off"]
    assert own.data["verbs"]["turn_on"] == {
        "did": "Zapo {names}.",
        "do": english.data["verbs"]["turn_on"]["do"],
    }
    assert own.count(["light.a", "light.b"]) == "2 dingo"
    assert translate("approvals", "title", "xx") == translate("approvals", "title", "en")


async def test_the_patterns_of_rules_wait_for_a_sentence_that_may_be_one(house, monkeypatch):
    threads, compiled = [], Patterns.compiled

    def note(patterns):
        threads.append(threading.current_thread())
        return compiled(patterns)

    await async_load("en")
    monkeypatch.setattr(Patterns, "compiled", note)
    for text in ("turn off the desk lamp", "turn it on", "set a timer for 5 minutes"):
        await house.say(text)
    assert not threads
    assert "Keep it?" in await house.say("when the desk lamp turns on, turn on the floor lamp")
    assert threads
    assert threading.current_thread() not in threads
