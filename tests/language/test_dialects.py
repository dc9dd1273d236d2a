"""Regions, scripts, formats, and the languages that have only the basics."""

import re
from datetime import date, time

import pytest
from home_assistant_intents import get_languages
from homeassistant.components.frontend.storage import async_user_store

from custom_components.achai.agent.effects import Effect, Level, Observed
from custom_components.achai.agent.phrasebook import (
    ENGLISH,
    Phrasebook,
    phrasebook_for,
    phrasebook_in,
    yes_or_no,
)
from custom_components.achai.language import dialect_of, is_spoken, table, topics
from custom_components.achai.language.formats import HOME, Style, styled
from custom_components.achai.language.loading import hearing
from custom_components.achai.reflex.days import say_clock, say_day
from script import traditional

BASIC = [tag for tag in get_languages() if not is_spoken(tag)]


def effect(verb, observed=None, name="X", value=""):
    return Effect(f"lock.{name}", name, "lock.a", {}, Level.CONFIRM, verb, value, observed=observed)


def test_a_tag_falls_back_by_script_region_and_country(monkeypatch):
    rows = {
        "zh-TW": "zh-Hant",
        "zh_HK": "zh-Hant",
        "zh-Hant-CN": "zh-Hant",
        "zh-Hans-HK": "zh-Hans",
        "zh": "zh",
        "pt-br": "pt-BR",
        "pt-AO": "pt",
        "sr-Latn-RS": "sr-Latn",
        "en-GB": "en",
        "en-US": "en-US",
        "tlh": "en",
        "*": "en",
        "../..": "en",
    }
    assert {tag: dialect_of(tag) for tag in rows} == rows
    monkeypatch.setattr(HOME, "country", "US")
    assert say_day(date(2027, 3, 5), date(2027, 3, 1), "en") == "on Friday, March 5"
    monkeypatch.setattr(HOME, "country", "BR")
    assert dialect_of("pt") == "pt-BR"


def test_the_script_of_a_sentence_decides_where_the_tag_does_not():
    rows = [
        ("關掉客廳的燈", "en", "zh-Hant"),
        ("关掉客厅的灯", "en", "zh"),
        ("关掉客厅的灯", "zh-TW", "zh-Hant"),
        ("關掉客廳的燈", "zh-CN", "zh-Hans"),
        ("照明を消して", "ja", "ja"),
    ]
    assert [(text, tag, phrasebook_for(text, tag).language) for text, tag, _ in rows] == rows


def test_traditional_chinese_has_no_simplified_character_left():
    """Big5 has only Traditional ones. Add those that are named to zh/regions.toml."""
    heard = {"patterns", "rules", "words", "keywords", "sentences", "periods", "names", "cue"}
    lists = "agent codes devices memory_words openers parser roles search_words wildcards".split()
    said = [
        value
        for topic in set(topics()).difference(lists, ("claims", "gist"))
        for key, value in table("zh-Hant", topic).items()
        if key not in heard
    ]
    letters = set(re.findall("[一-鿿]", str(said) + traditional.forms()))
    assert "".join(sorted(each for each in letters if not each.encode("big5", "ignore"))) == ""


def test_the_traditional_forms_are_up_to_date():
    assert traditional.TARGET.read_text() == traditional.forms(), "python -m script.traditional"


async def test_a_traditional_reply_leaves_names_and_quotations_alone(unfurnished):
    await unfurnished.furnish("zh-TW")
    house = await unfurnished.start(False)
    assert await house.say("關掉台灯") == "已關閉台灯。"
    assert await house.say("打開大門") == "確定要解鎖大门嗎？"
    assert await house.say("確認") == "已解鎖大门。"
    assert "买头发" in await house.say("十分鐘後提醒我买头发")


@pytest.mark.parametrize("tag", BASIC)
def test_every_language_of_assist_can_ask_hear_and_report(tag):
    phrases = phrasebook_in(tag)
    verbs = ("unlock", "lock", "open", "close", "disarm", "turn_on", "turn_off", "run")
    asked = [phrases.say("confirm", what=phrases.intention([effect(verb)])) for verb in verbs]
    assert len(set(asked[:2])) == len(set(asked[2:4])) == len(set(asked[5:7])) == 2
    told = {
        observed: phrases.report([effect("unlock", observed)])
        for observed in (Observed.CHANGED, Observed.FAILED, Observed.UNKNOWN)
    }
    assert len(set(told.values())) == 3
    assert told[Observed.CHANGED] != phrases.report([effect("lock", Observed.CHANGED)])
    for text in (*asked, *told.values()):
        assert "X" in text
        assert not re.search(r"\b(you|the|I|unlock|locked|unlocked)\b", text, re.IGNORECASE) or (
            tag in ("cy", "nb", "da", "is", "sl")
        ), text
    for verb in ENGLISH.data["verbs"]:
        assert all(phrases.report([effect(verb, observed)]) for observed in Observed)
    with hearing(tag):
        buttons = [yes_or_no(phrases.say(f"button_{each}")) for each in ("yes", "no")]
    assert buttons == [True, False]


def test_a_yes_counts_only_in_its_own_language():
    rows = [
        ("tak", "pl", True),
        ("tak", "da", None),  # Thanks.
        ("tak", "ms", False),
        ("tak", "en", None),
        ("hej", "sk", True),
        ("hej", "sv", None),  # Hello.
        ("ja", "sv", True),
        ("ja", "pl", None),  # I.
        ("да нет", "ru", False),
        ("Да!", "ru", True),
        ("да?", "ru", None),
        ("sure", "tr", None),
        ("好", "ja", None),
        ("はい。", "ja", True),
        ("OK", "fi", True),
    ]
    found = []
    for text, tag, _ in rows:
        with hearing(tag):
            found.append((text, tag, yes_or_no(text)))
    assert found == rows


def test_numbers_plurals_and_contractions_follow_the_language():
    data = {
        "joints": ENGLISH.data["joints"] | {"and": " et "},
        "names": {"nouns": ""},
        "values": {},
        "verbs": {
            "set": {"do": "", "did": "Réglage de {names} : {value}.", "did_many": "Réglés."},
            "tell": {"do": "", "did": "Dit « {value} »."},
        },
    }
    style = Style.of(",", "{number} %", [[r"\bde ([AEIOUaeiou])", r"d'\1"]])
    phrases = Phrasebook("xx", styled(data, style))

    def told(verb, value, *names):
        return phrases.report(effect(verb, Observed.CHANGED, name, value) for name in names)

    assert told("set", "21.5°", "Arrivée de eau 2.4") == "Réglage d'Arrivée de eau 2.4 : 21,5°."
    assert told("set", "40%", "Lampe") == "Réglage de Lampe : 40 %."
    assert told("set", "40%", "Lampe", "Spot") == "Réglés."
    assert told("tell", "3.10", "Tom") == "Dit « 3.10 »."


async def test_the_owners_profile_sets_the_clock_and_the_decimal_mark(furnished):
    furnished.owner.is_owner = True
    store = await async_user_store(furnished.hass, furnished.owner.id)
    house = await furnished.start(False)
    assert say_clock(time(19, 5), "en") == "7:05 pm"
    await store.async_set_item("language", {"time_format": "24", "number_format": "space_comma"})
    assert "at 07:30" in await house.say("wake me at 7:30 am")
    assert "21,5°C" in await house.say("what is the temperature in the study?")
    assert await house.hass.config_entries.async_unload(house.entry.entry_id)
    assert say_clock(time(19, 5), "en") == "7:05 pm"
