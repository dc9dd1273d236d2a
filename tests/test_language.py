"""Every spoken language is complete."""

import json
import re
import shutil
from pathlib import Path

import pytest

from custom_components.achai import language
from custom_components.achai.language import LANGUAGES, code_of, keywords, table, tables
from custom_components.achai.language.tool_words import spelled_out
from script import languages, number_words

TOPICS = sorted(path.stem for path in Path(language.__file__).parent.glob("en/*.toml"))


@pytest.mark.parametrize("code", LANGUAGES)
def test_a_language_lacks_nothing(code):
    assert [*languages.faults(code)] == []


def test_whatever_a_language_lacks_is_named(tmp_path):
    for part in ("language/en", "language/zh", "translations"):
        shutil.copytree(languages.ROOT / part, tmp_path / part)
    folder = shutil.copytree(tmp_path / "language/zh", tmp_path / "language/xx")
    (folder / "undo.toml").unlink()
    (folder / "chats.toml").write_text("title = ")
    replies = (folder / "replies.toml").read_text()
    replies = replies.replace("确定要{what}吗", "{wat}").replace("\nexpired =", "\nold =")
    (folder / "replies.toml").write_text(replies)
    forms = json.loads((tmp_path / "translations/en.json").read_text())
    del forms["device"]
    (tmp_path / "translations/xx.json").write_text(json.dumps(forms))
    found = [*languages.faults("xx", tmp_path)]
    assert found.pop(0).startswith("language/xx/chats.toml: Invalid value")
    assert found.pop().startswith("translations/xx.json: device.")
    assert found == [
        "language/xx/replies.toml: say.confirm lacks the blank {what}",
        "language/xx/replies.toml: say.confirm has the unknown blank {wat}",
        "language/xx/replies.toml: say.expired is missing",
        "language/xx/undo.toml: the file is missing",
    ]


def test_a_folder_of_word_lists_is_not_a_spoken_language():
    assert "pl" in tables("codes")
    assert [code_of(tag) for tag in ("pl", "zh_Hans", "ZH-tw", "xx")] == ["en", "zh", "zh", "en"]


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
