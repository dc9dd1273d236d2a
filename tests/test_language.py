"""Every spoken language is complete."""

import json
import re
from pathlib import Path

import pytest

from custom_components.achai import language
from custom_components.achai.language import LANGUAGES, code_of, keywords, table, tables
from custom_components.achai.language.tool_words import spelled_out
from script import number_words

TOPICS = sorted(path.stem for path in Path(language.__file__).parent.glob("en/*.toml"))
# These are lists of words, which differ by language. So are the topics of unspoken languages.
WORD_LISTS = ("openers", "parser", "roles", "search_words")
SPOKEN_TOPICS = [t for t in TOPICS if t not in WORD_LISTS and tables(t).keys() <= set(LANGUAGES)]
# Names of states and values need no translation in English, so other languages have more.
OPEN_SECTIONS = ("states", "values", "nouns")


def blanks(text):
    return set(re.findall(r"\{([a-z_]+)\}", text)) - {"is"}  # Chinese needs no "is" or "are".


def sentences(code):
    """Yield what `translate` reads, which is each topic's top level, and all of the replies."""
    for topic in SPOKEN_TOPICS:
        for key, value in tables(topic, [code]).get(code, {}).items():
            if isinstance(value, str):
                yield f"{topic}.{key}", value
    for section, entries in tables("replies", [code])[code].items():
        if section == "verbs":
            for verb, forms in entries.items():
                yield from ((f"verbs.{verb}.{form}", forms[form]) for form in ("do", "did"))
        elif section not in OPEN_SECTIONS:
            yield from ((f"{section}.{key}", text) for key, text in entries.items())


@pytest.mark.parametrize("code", sorted(set(LANGUAGES) - {"en"}))
def test_a_language_has_every_sentence_of_english_with_the_same_blanks(code):
    english = {key: blanks(text) for key, text in sentences("en")}
    other = {key: blanks(text) for key, text in sentences(code)}
    assert {key: other.get(key) for key in english} == english


def test_a_folder_of_word_lists_is_not_a_spoken_language():
    assert "de" in tables("codes")
    assert [code_of(tag) for tag in ("de", "zh_Hans", "ZH-tw", "xx")] == ["en", "zh", "zh", "en"]


def test_keywords_are_joined_over_the_languages_heard():
    entries = [(t, key) for t in TOPICS for key in table("en", t).get("keywords", {})]
    assert entries
    for topic, key in entries:
        for found in tables(topic, ("en", "zh")).values():
            assert found.get("keywords", {}).get(key, "") in spelled_out(keywords(topic, key))


def test_the_keywords_that_the_source_refers_to_exist():
    sources = (path.read_text() for path in Path(language.__file__).parents[1].rglob("*.py"))
    used = {*re.findall(r'\bkeywords\("(\w+)", "(\w+)"\)', "".join(sources))}
    assert used
    assert [each for each in used if not spelled_out(keywords(*each)).strip()] == []


def test_each_language_of_codes_has_its_number_words():
    assert (
        json.loads(number_words.TARGET.read_bytes())["languages"].keys() == tables("codes").keys()
    )
