"""What may be printed."""

import json
import random
import re
import tomllib
import unicodedata

from achai_cli.terminal import Screen, exact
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
        assert exact(text).isprintable()
        assert json.loads(exact(text)) == text


def test_every_text_is_in_both_languages():
    texts = tomllib.loads((FOLDER / "words.toml").read_text())
    for key, text in texts.items():
        en, zh = (set(re.findall(r"\{\w+\}", text[language])) for language in ("en", "zh"))
        assert en == zh, key
    source = "".join(path.read_text() for path in FOLDER.glob("*.py"))
    assert set(re.findall(r'(?:say\(|Error\(Exit\.\w+, |code = )"(\w+)"', source)) <= set(texts)
