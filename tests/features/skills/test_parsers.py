"""Front matter, declared phrases and sentences, as people and programs write them."""

import json
import random
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from custom_components.achai.features.skills.files import BUNDLED
from custom_components.achai.features.skills.phrases import filled
from custom_components.achai.features.skills.reflexes import Matcher
from custom_components.achai.features.skills.skill import read_skill
from custom_components.achai.features.skills.slots import Slot
from custom_components.achai.home.catalog import Catalog
from custom_components.achai.language import TranslatedError

from .writing import text_of, with_phrases

CATALOG = Catalog()
NUMBER = {"slots": {"n": "float"}, "reply": "{n}"}


def read(text):
    return read_skill(text, Path("file.md"))


def values(phrase, text):
    matcher = Matcher([read(with_phrases("s", phrase))])
    matches = matcher.matches(text, {"s"}, lambda: CATALOG)
    return [[value.value for value in match.values.values()] for match in matches]


def test_front_matter_is_read_leniently():
    for head, description in {
        'description: Use when: the user says "tea"': 'Use when: the user says "tea"',
        "description: >-\n  Folded\n  text": "Folded text",
        "description:\n\tTabbed: and\n\twrapped": "Tabbed: and wrapped",
        "description:\n  Use when: thirsty": "Use when: thirsty",
        "description: 'It's tea'\nargument-hint: [a] [b]": "It's tea",
        "description: [beta] Tea\nhooks: {a: [1]}": "[beta] Tea",
        "Description：泡茶": "泡茶",
        "description:Tea": "Tea",
        "description: *Tea* for `two`": "*Tea* for `two`",
        "description: no": "no",
        "description: Old\ndescription: New": "New",
        "description: !!python/name:os.system Tea": "Tea",
        "license: MIT": "First lines.",
    }.items():
        skill = read(f"\n--- \nname: Green_Tea\n{head}\n---\n# Title\nFirst\nlines.\n\n---\nRest")
        assert (skill.name, skill.description) == ("green-tea", description)
        assert skill.body.startswith("# Title")
    assert read("---\nOnly a rule.\n---\nMore").description == "Only a rule."
    assert read("---\nOne rule, never closed.").body == "One rule, never closed."
    with pytest.raises(TranslatedError, match="over 32,000 characters"):
        read(text_of("s", "x" * 32_000))


def test_phrases_survive_a_slip_in_another_field():
    more = (
        "metadata:\n\tauthor: me: myself\n\tachai-phrases:\n\t\t- say: go {n}\n"
        "\t\t  slots: {n: int}\n\t\t  calls: {tool: t, arguments: {a: {n}, b: off, c: 22:30}}\n"
    )
    (phrase,) = read(text_of("s", "Use: now", more=more).replace(" ", "\u00a0")).phrases
    assert phrase.calls[0].arguments == {"a": "{n}", "b": "off", "c": "22:30"}


def test_bombs_are_refused():
    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    chain = "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(400))
    for more in (f"a0: &a0 x\n{laughs}", f"a0: &a0 x\n{chain}", f"a: {'[' * 30_000}\n"):
        with pytest.raises(TranslatedError, match="nested too deeply"):
            read(text_of("s", more=more))


def test_a_bad_phrase_is_named_with_its_cause():
    text = {"a": "text", "b": "text"}
    for change, cause in (
        ({"replay": "x"}, "unknown key replay"),
        ({"calls": [{"tool": "t"}] * 101}, "calls has more than"),
        ({"say": "go {m}"}, "{m} is not declared"),
        ({"say": "go"}, "lacks the slot n"),
        ({"say": "{n}!"}, "a word of its own"),
        ({"say": "go {n} {n}"}, "each once"),
        ({"say": "go {a} {b}", "slots": text, "reply": "x"}, "only one of type text"),
        ({"slots": {"n": "date"}}, "needs a type"),
        ({"slots": {"n": {"type": "int", "min": 5, "max": 1}}}, "min/max"),
        ({"slots": {"n": {"type": "choice", "choices": []}}}, "n.choices"),
        ({"calls": {"tool": "{n}"}}, "tool is missing"),
        ({"calls": {"tool": "t", "level": "allow"}}, "unknown key level"),
    ):
        with pytest.raises(TranslatedError) as raised:
            read(with_phrases("s", {"say": "go {n}"} | NUMBER | change))
        assert cause in str(raised.value)
        assert raised.value.text("zh").startswith("第 1 条短语")


def test_numbers_are_read_whole_or_not_at_all():
    for said, value in {
        "２２．５": 22.5,
        "22,5": 22.5,
        "-5": -5,
        "minus five": -5,
        "零下五": -5,
        "twenty-two point five": 22.5,
        "两千七": 2700,
        "٣": 3,
    }.items():
        assert values({"say": "go {n}"} | NUMBER, f"go {said}") == [[value]]
    for said in (".5", "- 5", "1,500", "1.2.3", "1 5", "5%", "nan", "9" * 99, "five six", "5²"):
        assert values({"say": "go {n}"} | NUMBER, f"go {said}") == []
    assert values({"say": "go {n}", "slots": {"n": "int"}, "reply": "x"}, "go 2.5") == []


def test_whole_sentences_match_in_any_language():
    for say, text in {
        "What's up": "ＷＨＡＴ’Ｓ  up？",
        "große Pause": "GROSSE PAUSE!",
        "开灯 {n} 分钟": "開燈，5分鐘。",
        "ガス{n}分": "ｶﾞｽ5分",
        "свет на {n}": "Свет на 5.",
        "बत्ती {n} करो": "बत्ती ५ करो।",
        "불 {n}분": "불 5 분",
    }.items():
        phrase = {"say": say, "slots": {"n": "int"}, "reply": "x"}
        assert len(values(phrase, text)) == 1
        assert not values(phrase, f"not {text}")
        assert not values(phrase, f"{text} later")


def test_matching_does_little_work_with_hundreds_of_skills(monkeypatch):
    slots = dict.fromkeys("abc", "int") | {"t": "text"}
    phrases = [{"say": [f"start routine {n}", f"set room {n} to {{a}}"]} for n in range(500)]
    phrases.append({"say": "x {t} {a} {b} {c} y"})
    skills = [read(with_phrases("s", p | {"slots": slots, "reply": "x"})) for p in phrases]
    matcher = Matcher(skills)

    reads, fill = [], Slot.fill
    monkeypatch.setattr(Slot, "fill", lambda *given: reads.append(1) or fill(*given))
    for text, templates, most_reads in (
        ("Set the kitchen light to 40 percent", 0, 0),
        ("set room 77 to 21", 2, 1),  # Rooms 77 and 21.
        (f"x y {'十' * 190} z", 1, 10_000),
    ):
        reads.clear()
        catalog = Mock(return_value=CATALOG)  # It is fetched for each template that is tried.
        matcher.matches(text, {"s"}, catalog)
        assert catalog.call_count == templates
        assert len(reads) <= most_reads


def test_the_bundled_front_matter_is_valid_under_the_specification():
    for path in BUNDLED.glob("*/SKILL.md"):
        fields = yaml.safe_load(path.read_text().split("---\n")[1])
        assert fields.keys() == {"name", "description", "license", "metadata"}
        assert fields["name"] == path.parent.name
        assert all(isinstance(value, str) for value in fields["metadata"].values())


def test_damaged_skills_load_or_give_a_cause():
    rng = random.Random(4)
    demo = Path(__file__).parents[3] / "demo/skills/reading-time/SKILL.md"
    samples = [demo.read_text(), (BUNDLED / "good-night/SKILL.md").read_text()[:1100]]
    bits = [*"{}[]:,&*!|>'\"#-\t\n ：\x1b\x85", "", "---\n", "null", "true", "[]", "1e9", "? "]
    for _ in range(700):
        text = rng.choice(samples)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(bits) + text[at + rng.choice((0, 1, 8)) :]
        with suppress(TranslatedError):
            skill = read(text)
            json.dumps([call.arguments for phrase in skill.phrases for call in phrase.calls])
            said = "reading time at " + "".join(rng.choices([*bits, *"059.十点〇"], k=3))
            Matcher([skill]).matches(said, {skill.name}, lambda: CATALOG)


def test_generated_phrases_match_their_own_sentence_and_keep_their_values():
    assert values({"say": "Straße-9 groß.5", "reply": "x"}, "STRASSE-9 GROSS.5") == [[]]
    rng = random.Random(4)
    for _ in range(300):
        said = "go " + "".join(rng.choices("aZ9 .,-'\"#:%\\灯éßあ😀", k=rng.randrange(12)))
        assert values({"say": said, "reply": "x"}, said.upper()) == [[]]
        value = "".join(rng.choices(["{a}", "{", "}", "\\1", "%s", "a"], k=4))
        assert filled({"k": ["<{a}>"]}, {"a": value}.__getitem__) == {"k": [f"<{value}>"]}
