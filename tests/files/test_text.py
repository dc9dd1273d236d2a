"""A file reads the same however it was saved."""

import json
import os
import random
import sys

import pytest

from custom_components.achai.files.json_text import parse_json
from custom_components.achai.files.text import decode, find, read_text
from custom_components.achai.language import TranslatedError

DEVICE = '{"devices": [{"name": "%s", "topic": "home/sensor/1",\n"field": "temperature"}]}'


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encodings"),
    [
        (
            '{"name": "客厅温度",\n"unit": "°C"}',
            "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gbk",
        ),
        ('{"name": "客廳的溫度計",\n"area": "書房"}', "big5 gbk"),
        ('{"name": "Küche",\n"unit": "°C"}', "cp1252"),
        ('{"unit": "°C"}\n', "cp1252 gbk"),
        (DEVICE % "卧室", "gbk"),
        (DEVICE % "Кухня", "cp1251"),
        (DEVICE % "Łazienka", "cp1250"),
        (DEVICE % "居間", "shift_jis"),
        (DEVICE % "Büro", "cp1252"),
        ("锅炉的压力应保持在二点五巴。", "utf-16"),
        ("Товар;Цена\nЧайник;30", "cp1251 koi8-r utf-16-le"),
        ("Ciśnienie w kotle powinno wynosić półtora bara.\nSprawdzaj je.", "cp1250"),
        ("ボイラーの圧力は\n毎月確認してください。", "shift_jis euc_jp"),
        ("é", "utf-8"),
        ("灯", "utf-8 utf-16"),
        ("\x1b[32mok\x1b[0m", "utf-8"),
    ],
)
def test_encodings_and_line_ends(text, encodings, end):
    for encoding in encodings.split():
        assert decode(text.replace("\n", end).encode(encoding)) == text, encoding


async def test_a_home_with_no_files_does_not_load_the_detector(unfurnished, monkeypatch):
    monkeypatch.setitem(sys.modules, "chardet", None)
    house = await unfurnished.start()
    assert len((await house.act("status"))["skills"]) == 5


def test_what_is_no_text_is_refused_by_name(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "big").write_bytes(b" " * 2001)
    (tmp_path / "picture").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\0\0")
    (tmp_path / "stray").write_bytes(b"name: good-night, and a stray \0 in it.")
    causes = {
        "stray": "not_text",
        "pipe": "not_text",
        "big": "too_large",
        "picture": "not_text",
        "gone": "unreadable",
    }
    for name, key in causes.items():
        with pytest.raises(TranslatedError) as caught:
            read_text(tmp_path / name, 2000)
        assert caught.value.key == key
        assert caught.value.text("zh-Hans") != caught.value.text("pl") == str(caught.value)


def test_a_name_is_found_in_any_letter_case(tmp_path):
    (tmp_path / "Skill.MD").touch()
    assert find(tmp_path, "SKILL.md").samefile(tmp_path / "Skill.MD")
    assert find(tmp_path / "nowhere", "SKILL.md") is None


def test_comments_and_last_commas_go_but_strings_keep_them():
    chance = random.Random(4)
    bits = ["//", "/*", "*/", ",}", ", ]", '"', "\\", "\u3000", "灯", "http://a"]
    for _ in range(500):
        strings = ["".join(chance.choices(bits, k=chance.randrange(6))) for _ in range(3)]
        a, b, c = (json.dumps(text, ensure_ascii=False) for text in strings)
        text = f'/* "a\n */ {{ {a}: [{b}, // it\'s "b\n {c}, ], // end\n}}'
        assert parse_json(f"```json\n{text}\n```") == {strings[0]: strings[1:]}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('/* one\ntwo */\n{"key": s3cret}', "line 3, column 9"),
        ('{"a": "s3cret", "a": 2}', "key a twice"),
        ("[" * 200_000, "too deeply"),
    ],
    ids=["position", "twice", "deep"],
)
def test_bad_json_names_its_cause_and_no_value(text, said):
    with pytest.raises(TranslatedError, match=said) as caught:
        parse_json(text)
    assert "s3cret" not in str(caught.value)
