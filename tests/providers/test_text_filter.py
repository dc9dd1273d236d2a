"""What may be spoken, however the stream is cut."""

import random

import pytest

from custom_components.achai.providers.text_filter import TextFilter

from .asking import splits, spoken

TOOLS = ["intent__HassTurnOn", "light__HassLightSet", "iot__set"]
CALL = '{"name":"HassTurnOn","arguments":{"name":"Lamp"}}'


def read(chunks):
    text_filter = TextFilter(TOOLS)
    found = [piece for chunk in chunks for piece in text_filter.feed(chunk)]
    said = spoken(found + text_filter.finish())
    assert said.rstrip() == text_filter.text
    return said, text_filter.thinking, text_filter.wrote_call


def readings(text):
    return {read(chunks) for chunks in splits(text, random.Random(1))}


@pytest.mark.parametrize(
    ("text", "said", "thinking"),
    [
        ("<think>hm</think>\n\nDone.", "Done.", "hm"),
        ("<Thinking>1 < 2</Thinking>好。", "好。", "1 < 2"),
        ("[THINK]hm[/THINK]Done.", "Done.", "hm"),
        ("One <think>a</think>two<think>b", "One two", "ab"),
        ("<think>never closed </thi", "", "never closed </thi"),
        (f"<think>{CALL}</think>Done.", "Done.", CALL),
        ("</think>Done.", "Done.", ""),
    ],
)
def test_thinking_is_not_spoken(text, said, thinking):
    assert readings(text) == {(said, thinking, False)}


@pytest.mark.parametrize(
    "call",
    [
        CALL,
        f"[{CALL}, {CALL}]",
        f"```json\n{CALL}\n```",
        f"```\n[\n  {CALL}\n]\n```",
        f"`{CALL}`",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"[TOOL_CALLS][{CALL}]",
        f"<|python_tag|>{CALL}",
        "<｜tool▁calls▁begin｜>function",
        "<function=intent__HassTurnOn><parameter=name>Lamp</parameter></function>",
        '<intent__HassTurnOn name="Lamp"/>',
        '{\n  "arguments": {"text": "a } b"},\n  "name": "unknown"\n}',
        '{"type":"function","function":{"name":"x","parameters":{}}}',
        '{"name": "intent__HassTurnOn"}',
        '{"intent__HassTurnOn": {"name": "Lamp"}}',
        '{"name":"HassTurnOn","argum',
        "{'name': 'x', 'arguments': {}}",
        '{name: "x", arguments: {}}',
        '{"name":"x","arguments":{"text":"' + "long " * 500 + '"}}',
        'intent__HassTurnOn(name="Lamp")',
        'functions.intent__HassTurnOn({"name":"Lamp"})',
        '[HassTurnOn(name="Lamp")]',
        'light__HassLightSet {"name":"Lamp"}',
        'iot__set[ARGS]{"name":"fan"}',
        "```python\niot__set(name='fan')\n```",
        "```tool_code\nprint(x())\n```",
    ],
    ids=lambda call: call[:40],
)
def test_a_written_call_is_held_back_with_all_that_follows(call):
    assert readings(call) == {("", "", True)}
    assert readings(f"好的{call} It is on.") == {("好的", "", True)}


def test_a_call_to_a_tool_that_was_not_shown_is_held_back():
    assert read(['Sure. memory__save(text="x")']) == ("Sure. ", "", True)
    # Its first word cannot be told from any other.
    assert read(["Sure. memory", "__save", '(text="x")']) == ("Sure. memory", "", True)


@pytest.mark.parametrize(
    "text",
    [
        "1 < 2, and 3 > 2 <",
        "The set {1, 2} and {name} and {{ states('sun.sun') }} {",
        'Here: {"name": "Lamp", "state": {"on": true}} and more.',
        'Unclosed {"name": "Lamp"',
        "```yaml\naction: light.turn_on\n```",
        '```json\n{"a": 1}\n```',
        "See [the docs](x), [1] and `code`.",
        "Two light(s), set(1), __init__() and <b>bold</b>; I think so.",
        "The tool intent__HassTurnOn (a tool) turns on the light",
    ],
)
def test_ordinary_text_survives(text):
    assert readings(text) == {(text, "", False)}


def test_a_copied_filler_is_no_reply():
    assert readings(" …\n") == {("", "", False)}
    assert readings("Well…") == {("Well…", "", False)}


def test_ordinary_text_is_not_delayed():
    text_filter = TextFilter(TOOLS)
    for chunk in ["The", " kitchen", " is", " 21", " °C", ".", " 1 < 2", " {a}", "客厅", "灯"]:
        assert spoken(text_filter.feed(chunk)) == chunk


def test_any_split_of_any_text_reads_alike():
    rng = random.Random(2)
    parts = [
        *"<>[]{}`\"': \n(灯",
        *("<think>", " <think>a</think> ", "<tool", "```", "```json", " word ", '"name":', "\\"),
        *('{"a":', '"arguments":', " iot__set", " HassTurnOn", " light ", "[ARGS]", "<thi"),
    ]
    for _ in range(1000):
        text = "".join(rng.choices(parts, k=rng.randint(1, 12)))
        assert len({read(chunks) for chunks in splits(text, rng, 4)}) == 1, text
