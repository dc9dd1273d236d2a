"""What may be printed."""

import json
import random
import re
import tomllib
import unicodedata

from achai_cli.terminal import Screen, escaped_json
from achai_cli.words import say
from demo import ROOT

FOLDER = ROOT / "achai_cli"


def test_no_control_character_is_printed_and_exact_text_loses_nothing(capsys):
    chance = random.Random(8)
    alphabet = [*map(chr, range(0xA1)), *"\u202e\u2066\u200b\u2028\ud800\U000e0041灯💡"]
    for _ in range(200):
        text = "".join(chance.choices(alphabet, k=30))
        Screen().write(text)
        printed = set(capsys.readouterr().out) - {"\n", "\t"}
        assert "Cc" not in map(unicodedata.category, printed)
        assert "\u202e" not in printed
        assert escaped_json(text).isprintable()
        assert json.loads(escaped_json(text)) == text


def test_every_text_is_in_every_language():
    files = (ROOT / "custom_components/achai/language").glob("*/cli.toml")
    blanks = {
        path.parent.name: {
            key: set(re.findall(r"\{\w+\}", text))
            for key, text in tomllib.loads(path.read_text()).items()
        }
        for path in files
    }
    assert blanks.keys() >= {"en", "zh"}
    assert all(each == blanks["en"] for each in blanks.values())
    source = "".join(path.read_text() for path in FOLDER.glob("*.py"))
    used = re.findall(r'(?:say\(|Error\(Exit\.\w+, |code = )"(\w+)"', source)
    assert set(used) <= set(blanks["en"])


def test_the_locale_picks_the_language(monkeypatch):
    for name, language in (
        ("zh_CN.UTF-8", "zh-Hans"),
        ("Chinese (Simplified)_China.936", "zh-Hans"),
        ("C", "en"),
    ):
        monkeypatch.setenv("LC_ALL", name)
        assert say("language") == language
