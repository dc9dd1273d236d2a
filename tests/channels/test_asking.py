"""`achai.ask` with a structure, attachments and limits."""

import json
import random
from pathlib import Path

import probatio
import pytest
from homeassistant.exceptions import ServiceValidationError

from custom_components.achai.agent.planning import InvalidArgumentsError
from custom_components.achai.agent.structure import read_data
from custom_components.achai.features.base.asking import structure_of, validator_of
from custom_components.achai.features.usage import UsageFeature

STRUCTURE = {
    "count": {"required": True, "selector": {"number": {"min": 0, "max": 9}}},
    "day": {"description": "When it was", "selector": {"date": {}}},
    "names": {"selector": {"text": {"multiple": True}}},
}
OFF = ("intent__HassTurnOff", {"name": "Desk Lamp"})
LOOK = ("homeassistant__GetLiveContext", {"name": "Desk Lamp"})


async def test_data_comes_after_the_tools_and_is_replayed(house):
    server = house.server
    server.script = [[LOOK], "One.", '{"count": 1, "day": "soon"}', '```json\n{"count": 1}\n```']
    fields = {"text": "turn off the desk lamp", "structure": STRUCTURE, "request_id": "r"}
    response = await house.act("ask", **fields)
    assert (response["status"], response["data"]) == ("done", {"count": 1})
    assert house.state("light.desk") == "on"  # No reflex had the sentence.
    assert ["tools" in body for body in server.requests] == [True, True, False, False]
    assert ["response_format" in body for body in server.requests] == [False, False, True, True]
    assert "When it was" in server.requests[0]["messages"][-1]["content"]
    assert "day" in server.requests[3]["messages"][-1]["content"]
    assert response["usage"]["input_tokens"] == 400

    assert await house.act("ask", **fields) == response | {"replayed": True}
    for other in ({"read_only": True}, {"tools": []}, {"structure": {}}):
        with pytest.raises(ServiceValidationError, match="request"):
            await house.act("ask", **fields | other)

    server.script = ['{"count": 2, "names": []}']
    response = await house.act("ask", text="count", structure=STRUCTURE)
    assert (response["data"], len(server.requests)) == ({"count": 2, "names": []}, 5)

    server.script = ['{"count": 10}', [OFF]]
    response = await house.act("ask", text="count", structure=STRUCTURE, tools=[])
    assert (response["status"], response["data"], len(server.requests)) == ("failed", None, 7)
    assert "did not fit" in response["speech"]
    assert house.state("light.desk") == "on"


async def test_a_model_reads_an_attachment_and_cannot_save_it_unasked(house):
    note = Path(house.hass.config.path("achai", "workspace", "note.txt"))
    note.parent.mkdir(exist_ok=True)
    note.write_text("Bins go out on Monday.")
    house.server.script = [[("memory__save", {"text": "Bins go out on Monday"})]]
    attachments = [{"path": "note.txt"}]
    response = await house.act("ask", text="turn off the desk lamp", attachments=attachments)
    assert (response["handled_by"], response["status"]) == ("model", "needs_approval")
    assert b"Bins go out" in house.server.raw_requests[0]


async def test_without_a_model_it_says_so(furnished):
    house = await furnished.start(model=False)
    response = await house.act("ask", text="turn off the desk lamp", structure=STRUCTURE)
    assert (response["status"], response["data"]) == ("failed", None)
    assert "no language model" in response["speech"]
    note = Path(house.hass.config.path("achai", "workspace", "note.txt"))
    note.parent.mkdir(exist_ok=True)
    note.write_text("Bins go out on Monday.")
    response = await house.act("ask", text="what is this?", attachments={"path": "note.txt"})
    assert (response["status"], "can't see attachments" in response["speech"]) == ("failed", True)
    assert house.entry.runtime_data.shared.get(UsageFeature).reflex_percent == 0
    with pytest.raises(probatio.Invalid):
        await house.act("ask", text="hello", structure={"count": {"selector": {"no": {}}}})


async def test_limits_hold_for_reflexes_and_models(house):
    before = house.snapshot()
    response = await house.act("ask", text="turn off the desk lamp", read_only=True)
    assert (response["status"], response["handled_by"]) == ("failed", "reflex")
    assert "limited to reading" in response["speech"]
    assert [receipt["status"] for receipt in response["receipts"]] == ["denied"]
    response = await house.act("ask", text="is the desk lamp on", read_only=True)
    assert (response["status"], response["handled_by"]) == ("done", "reflex")

    for text in (
        "run the good night routine",
        "remember that I like tea",
        "set a timer for 5 minutes",
    ):
        for limit in ({"read_only": True}, {"tools": ["knowledge"]}):
            response = await house.act("ask", text=text, **limit)
            assert (response["handled_by"], "is limited to" in response["speech"]) == (
                "reflex",
                True,
            )

    house.server.script = [[OFF, ("tools__search", {"query": "remember timer"})], "No."]
    await house.act("ask", text="ponder", read_only=True)
    assert "limited to reading" in house.results()[0]["error"]
    assert {OFF[0], "memory__save", "time__set_timer"}.isdisjoint(house.shown_tools())

    house.server.script = [[("HassTurnOff", OFF[1])], "No."]
    await house.act("ask", text="ponder", tools=["memory__search", "light__*", "intent__HassTurn"])
    assert set(house.shown_tools()) == {"memory__search", "light__HassLightSet"}
    assert "intent__HassTurnOff is not among" in house.results()[0]["error"]

    later = ("time__schedule_command", {"tool": OFF[0], "arguments": OFF[1], "seconds": 60})
    prompt = ("time__schedule_prompt", {"prompt": "turn off the desk lamp", "seconds": 60})
    house.server.script = [[later, prompt], "No."]
    await house.act("ask", text="ponder", tools="time")
    assert [result["error"][:7] for result in house.results()] == ["Refused"] * 2
    assert not house.changed_since(before)

    chat = {"conversation_id": "c"}
    await house.act("ask", text="turn off the desk lamp", tools=["intent"], **chat)
    response = await house.act("ask", text="undo that", tools=["home__undo"], **chat)
    assert "light is not among" in response["speech"]
    assert house.state("light.desk") == "off"


async def test_limits_outlast_a_question(house):
    chat, unlock = {"conversation_id": "c"}, (OFF[0], {"name": "Front Door"})
    await house.act("ask", text="unlock the front door", **chat)
    await house.act("ask", text="yes", read_only=True, **chat)
    assert house.state("lock.front") == "locked"

    house.server.script = [[unlock], [("light__HassLightSet", OFF[1] | {"brightness": 5})]]
    response = await house.act("ask", text="ponder", tools=[OFF[0]], **chat)
    assert response["status"] == "needs_approval"
    await house.act("ask", text="yes", **chat)
    assert (house.state("lock.front"), len(house.server.requests)) == ("unlocked", 1)


async def test_any_reply_is_valid_data_or_a_fault():
    validator, dice = validator_of(STRUCTURE), random.Random(7)
    structure = structure_of(validator)
    values = [1, "2", 10, None, [], ["a"], {}, "2026-01-02", True, float("nan"), "```"]
    read = 0
    for _ in range(500):
        keys = dice.sample([*STRUCTURE, "other"], dice.randrange(3))
        text = json.dumps({key: dice.choice(values) for key in keys})
        text = dice.choice([text, f"Here:\n```json\n{text}\n```", text[:-1], f"[{text}]"])
        try:
            data = await read_data(text, structure)
        except InvalidArgumentsError, probatio.Invalid:
            continue
        read += 1
        assert type(data["count"]) is int
        assert data.keys() <= STRUCTURE.keys()
    assert read
