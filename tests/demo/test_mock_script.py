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
