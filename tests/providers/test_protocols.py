"""What holds for every wire protocol. Each server checks requests by its vendor's SDK."""

import asyncio
import json

import pytest

from custom_components.achai.agent.messages import AssistantMessage, Call, Picture, UserMessage
from custom_components.achai.agent.model import (
    Fault,
    ModelError,
    Prompt,
    Text,
    Thinking,
    ToolSpec,
    Usage,
)
from custom_components.achai.providers import transport
from custom_components.achai.providers.discovery import find_server, try_model
from tests.vendor_server import Chunks, Drop, Hang, Say

from .asking import HELLO, TURN_ON, complete, failure, pieces, spoken, with_results
from .servers import KEY, SERVERS, model_at, settings_for

LONG = " ".join(["word"] * 20)
CALLS = [(TURN_ON.name, {"name": "Lamp"}), (TURN_ON.name, {"name": "台灯"})]


@pytest.fixture(params=SERVERS)
async def vendor(request, socket_enabled, monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS", (0, 0))
    async with SERVERS[request.param](KEY) as server:
        yield server
    assert server.rejections == []


@pytest.fixture
def model(session, vendor):
    return model_at(session, vendor)


def last_seen(vendor):
    return vendor.seen(vendor.requests[-1])


def first_half(vendor):
    events = vendor.events(Say(LONG), {"model": "test-model"})
    return events[: len(events) // 2]


async def test_text_streams_and_is_counted(vendor, model):
    vendor.script = ["The lamp is on. 灯开了。"]
    *found, last = await pieces(model)
    assert len(found) > 1
    assert spoken(found) == last.message.text == "The lamp is on. 灯开了。"
    assert last.usage == Usage(100, 10, 0 if vendor.provider == "ollama" else 60)
    seen = last_seen(vendor)
    assert (seen.system, seen.messages) == ("Be brief.", [("user", "Hello")])
    assert seen.tools == [TURN_ON.name]


async def test_thinking_is_never_spoken(session, vendor):
    model = model_at(session, vendor, thinking=True)
    for say in (Say("Yes.", thinking="Hmm."), Say("<think>Hmm.</think>Yes.")):
        vendor.script = [say]
        *found, last = await pieces(model)
        assert "".join(p.text for p in found if isinstance(p, Thinking)) == "Hmm."
        assert (spoken(found), last.message.thinking) == ("Yes.", "Hmm.")


async def test_a_model_that_only_thinks_is_asked_once_more_without(session, vendor, model):
    thinker = model_at(session, vendor, thinking=True)
    vendor.script = [Say(thinking="Hmm."), "Yes."]
    reply = await complete(thinker)
    assert (reply.message.text, reply.discarded.output_tokens) == ("Yes.", 10)
    await complete(thinker)
    await complete(model)
    first, again, later, unthinking = vendor.requests
    assert first == later != again == unthinking
    vendor.script = [Say(thinking="Hmm.")] * 3
    assert ((await complete(model)).message.text, len(vendor.script)) == ("", 1)


async def test_parallel_calls_go_back_with_their_results(vendor, model):
    vendor.script = [Say(calls=CALLS)]
    message = (await complete(model)).message
    assert [(call.tool, call.arguments) for call in message.calls] == CALLS
    assert len({call.id for call in message.calls}) == 2
    await complete(model, HELLO, *with_results(message))
    _, *calls, first, second = last_seen(vendor).messages
    assert calls == [("call", *call) for call in CALLS]
    assert first[0] == second[0] == "result"
    assert "ok" in str(first[1])


async def test_an_odd_tool_name_comes_back_as_it_was(vendor, model):
    odd = ToolSpec("mcp__天气 server__" + "x" * 70, "Odd.", {"type": "object", "properties": {}})
    vendor.rule = lambda body: [(vendor.seen(body).tools[0], {})]
    (call,) = (await complete(model, tools=[odd])).message.calls
    assert (call.tool, call.broken) == (odd.name, False)


async def test_a_written_call_is_neither_run_nor_spoken(vendor, model):
    vendor.script = ['Sure. <tool_call>{"name": "intent__HassTurnOn"}</tool_call> Done.']
    *found, last = await pieces(model)
    assert (spoken(found).strip(), last.wrote_call, last.message.calls) == ("Sure.", True, ())


async def test_a_call_that_the_limit_cut_does_not_run(vendor, model):
    vendor.script = [Say(calls=CALLS[:1], cut=True)]
    assert all(call.broken for call in (await complete(model)).message.calls)


async def test_a_flawed_history_is_mended(model):
    unanswered = AssistantMessage(calls=(Call(TURN_ON.name, {"name": "Lamp"}),))
    await complete(model, UserMessage(""), AssistantMessage(), HELLO, unanswered, HELLO)


async def test_errors_become_faults_and_only_passing_ones_are_retried(vendor, model):
    for error, fault, tries in (
        (vendor.overflow(), Fault.OVERFLOW, 1),
        (vendor.error(404, "model 'test-model' not found"), Fault.UNKNOWN_MODEL, 1),
        (vendor.error(400, "Your credit balance is too low."), Fault.QUOTA, 1),
        (vendor.error(400, "No."), Fault.REJECTED, 1),
        (vendor.error(429, "Slow down."), Fault.RATE_LIMIT, 3),
        (vendor.error(429, "Slow down.", {"Retry-After": "60"}), Fault.RATE_LIMIT, 1),
        (vendor.error(500, "Oops."), Fault.SERVER, 3),
        (vendor.error(408, "Late."), Fault.TIMEOUT, 3),
        (vendor.error(409, "Busy."), Fault.SERVER, 3),
        (vendor.error(504, "Late."), Fault.TIMEOUT, 3),
        (Chunks(vendor.error_event("Oops."), done=False), Fault.SERVER, 3),
    ):
        vendor.script = [error] * 3
        vendor.requests.clear()
        assert ((await failure(model)).fault, len(vendor.requests)) == (fault, tries)
    vendor.script = [vendor.error(503, "Busy."), Drop(), "Back."]
    assert (await complete(model)).message.text == "Back."
    vendor.script = [Chunks(vendor.error_event("Oops."), done=False), "Back."]
    assert (await complete(model)).message.text == "Back."
    await vendor.stop()
    assert (await failure(model)).fault is Fault.UNREACHABLE


async def test_a_wrong_key_is_never_echoed(session, vendor):
    error = await failure(model_at(session, vendor, api_key="the-wrong-key"))
    assert error.fault is Fault.AUTH
    assert "the-wrong-key" not in str(error)


async def test_half_a_reply_fails_and_is_not_asked_for_again(vendor, model):
    half = first_half(vendor)
    for step, fault in (
        (Chunks(*half, done=False), Fault.CUT_OFF),
        (Drop(*half), Fault.CUT_OFF),
        (Chunks(*half, vendor.error_event("Oops."), done=False), Fault.SERVER),
    ):
        vendor.script = [step]
        assert (await failure(model)).fault is fault
    assert len(vendor.requests) == 3


async def test_cancelling_closes_the_request(vendor, model):
    vendor.script = [hang := Hang(*first_half(vendor))]
    task = asyncio.create_task(pieces(model))
    await hang.started.wait()
    task.cancel()
    await asyncio.wait([task])
    await asyncio.wait_for(hang.left.wait(), 5)


async def test_a_picture_is_sent_even_without_words(session, vendor):
    picture = Picture("door.jpg", "image/jpeg", "aGVsbG8h")
    await complete(model_at(session, vendor, vision=True), UserMessage("", pictures=(picture,)))
    assert last_seen(vendor).pictures == [picture.base64]


async def test_structured_data_is_not_taken_for_a_call(vendor, model):
    data = {"name": "a", "arguments": "b"}
    properties = {key: {"type": "string"} for key in data}
    schema = {"type": "object", "properties": properties, "required": list(data)}
    vendor.script = [json.dumps(data)]
    *found, last = [piece async for piece in model.stream(Prompt("", [HELLO], structure=schema))]
    assert all(isinstance(piece, Text) for piece in found)
    assert json.loads(last.message.text) == data
    assert last_seen(vendor).structure["properties"].keys() == data.keys()


async def test_a_later_request_begins_as_the_earlier_one(session, vendor, model):
    vendor.script = [Say(calls=CALLS), "Done."]
    chat = [HELLO, *with_results((await complete(model)).message)]
    chat += [(await complete(model, *chat)).message, UserMessage("Thanks")]
    await complete(model, *chat)
    await complete(model_at(session, vendor), *chat)
    _, earlier, later, _ = map(vendor.seen, vendor.requests)
    assert (later.system, later.tools) == (earlier.system, earlier.tools)
    assert later.messages[:-2] == earlier.messages
    assert vendor.raw_requests[-1] == vendor.raw_requests[-2]


async def test_the_forms_find_and_try_a_model(session, vendor):
    settings = settings_for(vendor)
    assert "test-model" in (await find_server(session, settings, [vendor.url])).models
    await try_model(session, settings)
    with pytest.raises(ModelError) as caught:
        await find_server(session, settings | {"api_key": "the-wrong-key"}, [vendor.url])
    assert caught.value.fault is Fault.AUTH
