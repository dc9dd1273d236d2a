"""A reply that was cut is never given as complete."""

import pytest

from custom_components.achai.agent.messages import AssistantMessage
from custom_components.achai.agent.model import Completion
from custom_components.achai.agent.phrasebook import ENGLISH, phrasebook_in
from tests.providers.servers import SERVERS, settings_for
from tests.vendor_server import Chunks, Say, chunk

HALF = "Take two tablets, but never with"
NOTICE = ENGLISH.say("cut_short", "failure")


@pytest.mark.parametrize("provider", SERVERS)
async def test_a_cut_reply_says_so_and_a_cut_call_does_not_run(furnished, provider):
    async with SERVERS[provider]() as server:
        house = await furnished.start(settings_for(server))
        server.script = [Say(HALF, cut=True), Say("每次两片，但不要和", cut=True), Say(cut=True)]
        assert await house.say("How do I take these?") == f"{HALF}…\n{NOTICE}"
        assert phrasebook_in("zh").say("cut_short", "failure") in await house.say("这个药怎么吃？")
        assert NOTICE in str(server.requests[-1])
        answer = await house.act("ask", text="Think hard")
        assert (answer["status"], answer["speech"]) == ("failed", NOTICE)

        server.script = [Say(calls=[("intent__HassTurnOn", {"name": "Floor Lamp"})], cut=True)]
        await house.say("Make it cosy")
        assert house.state("light.floor_lamp") == "off"


async def test_other_ways_to_be_cut(modelled):
    for reasons in (
        ["model_length"],
        ["MAX_TOKENS"],
        ["model_context_window_exceeded"],
        ["length", "stop"],
        ["content_filter"],
        ["sensitive"],
    ):
        modelled.server.script = [Chunks(chunk(content=HALF), *map(chunk, reasons))]
        answer = await modelled.act("ask", text="How do I take these?")
        assert (answer["status"], "cut off" in answer["speech"]) == ("failed", True), reasons


async def test_cut_data_is_not_taken_though_it_parses(modelled):
    asked = {"text": "How many?", "structure": {"dose": {"selector": {"text": {}}}}}
    cut = Say('{"dose": "two, but never with"}', cut=True)
    for script, data in (
        ([cut], None),
        (["Let me see.", cut, cut], None),
        (["Let me see.", cut, '{"dose": "two"}'], {"dose": "two"}),
    ):
        modelled.server.script = script
        answer = await modelled.act("ask", **asked)
        assert (answer.get("data"), NOTICE in answer["speech"]) == (data, data is None)


def test_only_whole_lines_of_a_cut_reply_can_become_memories():
    for text, whole in (
        (f"SUMMARY: Pills.\nFACT: {HALF}", "SUMMARY: Pills."),
        (f"SUMMARY: {HALF}", ""),
        (f'{{\n"summary": "Pills.",\n"facts": ["{HALF}', ""),
    ):
        assert Completion(AssistantMessage(text), cut=True).whole_lines == whole
        assert Completion(AssistantMessage(text)).whole_lines == text
