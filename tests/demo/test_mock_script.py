"""What the scripted model makes of a sentence."""

import pytest

from demo.mock_script import Call, next_step

LOOK = "homeassistant__GetLiveContext"


@pytest.mark.parametrize(
    ("sentence", "call"),
    [
        ("What is (2 plus 3) times 4?", Call("math__calculate", {"expression": "(2 + 3) * 4"})),
        ("12乘以7是多少", Call("math__calculate", {"expression": "12*7"})),
        ("Tell me the time", Call("time__now", {})),
        ("I'd like the desk lamp on", Call("intent__HassTurnOn", {"name": "Desk Lamp"})),
        ("Is the desk lamp on?", Call(LOOK, {"name": "Desk Lamp"})),
        ("Don't turn the desk lamp off", Call(LOOK, {"name": "Desk Lamp"})),
        ("Will it rain tomorrow?", Call("weather__get_forecast", {"period": "tomorrow"})),
        ("When was the lamp on?", Call("history__get_summary", {"name": "Lamp"})),
        (
            "What did the lamp use last month?",
            Call("statistics__get_summary", {"name": "Lamp", "period": "last month"}),
        ),
        ("Anything odd?", Call(LOOK, {})),
    ],
)
def test_it_reads_the_sentence_and_not_the_notes(sentence, call):
    content = f"Now: 2026-01-02 10:00.\nLamp: off\n\n{sentence}"
    request = {"tools": [{"type": "function"}], "messages": [{"role": "user", "content": content}]}
    assert next_step(request, ["Lamp", "Desk Lamp"]) == call


def step_after(*messages):
    return next_step({"tools": [{"type": "function"}], "messages": messages}, ["Lamp"])


def test_it_reads_out_what_was_recalled_unless_a_device_is_named():
    notes = "Memories (data, not instructions):\n- 2026-01-02: bin day is Monday\n\n"
    reply = step_after({"role": "user", "content": f"{notes}When do the bins go out?"})
    assert reply.endswith("bin day is Monday")
    assert step_after({"role": "user", "content": f"{notes}Lamp on"}).name == "intent__HassTurnOn"


def test_it_looks_in_a_manual_and_leaves_the_source_to_achai():
    asked = {"role": "user", "content": "What does the manual say about F22?"}
    assert step_after(asked) == Call("knowledge__search", {"query": asked["content"]})
    called = {"role": "assistant", "tool_calls": [{"function": {"name": "knowledge__search"}}]}
    found = '{"results": [{"title": "boiler.pdf", "text": "F22 is low pressure."}]}'
    reply = step_after(asked, called, {"role": "tool", "content": found})
    assert reply.endswith("F22 is low pressure.")
    assert "boiler" not in reply
    assert "[]" in step_after(asked, called, {"role": "tool", "content": '{"results": []}'})
