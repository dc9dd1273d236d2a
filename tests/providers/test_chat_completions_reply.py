"""What servers send, and what the loop gets."""

import json
import random

import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from custom_components.achai.agent.messages import AssistantMessage, Call
from custom_components.achai.agent.model import Fault, ModelError, Text, Thinking, Usage
from custom_components.achai.providers import transport
from tests.vendor_server import (
    USAGE,
    Body,
    Chunks,
    Drop,
    call_chunk,
    calls_chunks,
    chunk,
    text_chunks,
)

from .asking import HELLO, TURN_ON, complete, failure, pieces, spoken, with_results

WHOLE = {
    "id": "1",
    "object": "chat.completion",
    "created": 0,
    "model": "test-model",
    "usage": USAGE,
    "choices": [
        {
            "index": 0,
            "finish_reason": "tool_calls",
            "message": {
                "role": "assistant",
                "content": "<think>hm</think>On it.",
                "tool_calls": [
                    {"id": "", "type": "function", "function": {"name": "up", "arguments": "{}"}}
                ]
                * 2,
            },
        }
    ],
}


def test_the_fixtures_fit_the_sdk():
    for found in (*text_chunks("Hi there"), *calls_chunks([("on", {"n": 1})])):
        assert ChatCompletionChunk.model_validate(found | {"usage": USAGE}).choices
    assert ChatCompletion.model_validate(WHOLE).choices


async def test_text_streams_in_pieces(vendor, model):
    vendor.script = ["Good morning, 早上好。"]
    *found, last = await pieces(model)
    assert len(found) > 2
    assert spoken(found) == last.message.text == "Good morning, 早上好。"
    assert last.usage == Usage(100, 10, 60)
    assert not last.wrote_call


@pytest.mark.parametrize(
    "delta",
    [
        {"reasoning_content": "hm"},
        {"reasoning": "hm"},
        {"reasoning": "hm", "reasoning_content": "hm"},
        {"content": "<think>hm</think>\n\n"},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]},
    ],
)
async def test_thinking_is_kept_apart(vendor, model, delta):
    vendor.script = [Chunks(chunk(**delta), chunk("stop", content="Done."))]
    *found, last = await pieces(model)
    assert found == [Thinking("hm"), Text("Done.")]
    assert last.message == AssistantMessage("Done.", thinking="hm")


async def test_thinking_that_the_template_opened_is_not_spoken_once_known(vendor, model):
    reply = "The user wants light. </think> Done."
    vendor.script = [reply, reply, "No thinking here."]
    assert (await complete(model)).message.text == "Done."
    assert spoken(await pieces(model)) == "Done."
    assert spoken(await pieces(model)) == "No thinking here."


ONE, TWO = '{"n":1}', '{"n":2}'
BOTH = [("on", {"n": 1}), ("on", {"n": 2})]
DELTAS = {
    "no index": ([call_chunk("on", ONE, id="a"), call_chunk("on", TWO, id="b")], BOTH),
    "neither index nor id": ([call_chunk("on", ONE), call_chunk("on", TWO)], BOTH),
    "one index for all": (
        [call_chunk("on", ONE, index=0, id="a"), call_chunk("on", TWO, index=0, id="b")],
        BOTH,
    ),
    "one id for all": (
        [call_chunk("on", ONE, index=0, id="a"), call_chunk("on", TWO, index=1, id="a")],
        BOTH,
    ),
    "interleaved": (
        [
            call_chunk("on", '{"n"', index=0, id="a"),
            call_chunk("on", '{"n"', index=1, id="b"),
            call_chunk(None, ":1}", index=0),
            call_chunk(None, ":2}", index=1),
        ],
        BOTH,
    ),
    "a bare continuation": ([call_chunk("on", '{"n"', id="a"), call_chunk(None, ":1}")], BOTH[:1]),
    "an empty id": ([call_chunk("on", ONE, index=0, id="")], BOTH[:1]),
    "a new id for each fragment": (
        [call_chunk("on", '{"n"', index=0, id="a"), call_chunk(None, ":1}", index=0, id="b")],
        BOTH[:1],
    ),
    "a repeated name": (
        [
            call_chunk("on", None, index=0, id="a"),
            call_chunk("on", '{"n"', index=0),
            call_chunk("", ":1}", index=0, id=""),
        ],
        BOTH[:1],
    ),
    "a name in two": ([call_chunk("o", "", index=0), call_chunk("n", ONE, index=0)], BOTH[:1]),
    "a call repeated whole": ([call_chunk("on", ONE, index=0, id="a")] * 2, BOTH[:1]),
    "a placeholder": ([call_chunk("on", {}, index=0), call_chunk(None, ONE, index=0)], BOTH[:1]),
    "an object": ([call_chunk("on", {"n": 1}, index=0, id="a")], BOTH[:1]),
    "no arguments": (
        [call_chunk("on", empty, index=n) for n, empty in enumerate(["", "  ", None, "null"])],
        [("on", {})] * 4,
    ),
    "an empty delta": ([call_chunk("", "", index=0), chunk(tool_calls=[])], []),
}


@pytest.mark.parametrize(("chunks", "expected"), DELTAS.values(), ids=DELTAS)
async def test_calls_are_put_together(vendor, model, chunks, expected):
    vendor.script = [Chunks(*chunks, chunk("tool_calls"))]
    (only,) = await pieces(model)
    calls = only.message.calls
    assert [(call.tool, call.arguments) for call in calls] == expected
    assert not any(call.broken for call in calls)
    assert len({call.id for call in calls if call.id}) == len(calls)
    assert (await complete(model, HELLO, *with_results(only.message), HELLO)).message.text


async def test_an_id_from_the_history_is_not_used_again(vendor, model):
    earlier = AssistantMessage(calls=(Call("on", id="call_0"),))
    vendor.script = [Chunks(*calls_chunks(BOTH))]
    first, second = (await complete(model, HELLO, *with_results(earlier))).message.calls
    assert first.id not in ("call_0", "call_1")
    assert second.id == "call_1"


@pytest.mark.parametrize(
    "arguments",
    [
        '{"name":"Living room","domain":',
        "[1]",
        '"{}"',
        "{'name':'Lamp'}",
        '{"n":NaN}',
        '{"n":1}{"n":2}',
        '{"n":' + "[" * 500 + "]" * 500 + "}",
    ],
    ids=lambda text: text[:20],
)
async def test_broken_arguments_are_never_guessed_at(vendor, model, arguments):
    vendor.script = [[("on", arguments), ("on", ONE)]]
    message = (await complete(model)).message
    assert [(call.broken, call.arguments) for call in message.calls] == [
        (True, {}),
        (False, {"n": 1}),
    ]
    assert (await complete(model, HELLO, *with_results(message))).message.text


@pytest.mark.parametrize("arguments", ["", '{"n"', TWO])
async def test_a_call_at_the_token_limit_is_broken(vendor, model, arguments):
    vendor.script = [Chunks(*calls_chunks([("on", ONE), ("on", arguments)])[:-1], chunk("length"))]
    calls = (await complete(model)).message.calls
    assert [(call.broken, call.arguments) for call in calls] == [(False, {"n": 1}), (True, {})]


async def test_a_written_call_is_neither_run_nor_spoken(vendor, model):
    vendor.script = ['Sure\n{"name":"HassTurnOn","arguments":{"name":"Lamp"}} It is on.']
    *found, last = await pieces(model)
    assert spoken(found) == "Sure\n"
    assert last.wrote_call
    assert last.message == AssistantMessage("Sure")


HALF = call_chunk("on", ONE, index=0, id="a")


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (Chunks(HALF, done=False), Fault.CUT_OFF),
        (Chunks(HALF, b'data: {"choices":[{"fini', done=False), Fault.CUT_OFF),
        (
            Chunks(HALF, chunk("tool_calls"), call_chunk("b", "", index=1), done=False),
            Fault.CUT_OFF,
        ),
        (Chunks(b"", done=False), Fault.CUT_OFF),
        (Drop(HALF), Fault.CUT_OFF),
        (Chunks(HALF, b"data: {oops\n\n", chunk("stop")), Fault.SERVER),
        (Chunks(HALF, chunk("error")), Fault.SERVER),
        (Chunks(HALF, chunk("content_filter")), Fault.REJECTED),
        (Chunks(HALF, {"error": {"code": 402, "message": "No."}}), Fault.QUOTA),
        (Chunks(HALF, chunk("stop"), {"error": "It broke."}), Fault.SERVER),
        (Chunks(HALF, chunk("stop"), {"error": {"code": 504}}), Fault.TIMEOUT),
        (Chunks(b'error: {"message":"exceeds the context size"}\n\n'), Fault.OVERFLOW),
        (Body({"error": {"message": "Insufficient Balance"}}), Fault.QUOTA),
        (Body({"status": "ok"}), Fault.SERVER),
        (Body('{"choices":[{"message":'), Fault.SERVER),
        (Body("<html>Log in</html>", content_type="text/html"), Fault.UNREACHABLE),
    ],
)
async def test_half_a_reply_is_an_error_and_the_next_works(vendor, model, step, fault, monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS", ())
    vendor.script = [step, "Fine."]
    assert (await failure(model)).fault is fault
    assert (await complete(model)).message.text == "Fine."


@pytest.mark.parametrize(
    "step",
    [
        Chunks(chunk(content="Hi")),
        Chunks(chunk("stop", content="Hi"), done=False),
        Chunks(chunk(content="Hi"), b"data: [DONE]", done=False),
        Chunks(b"data:" + json.dumps(chunk("stop", content="Hi")).encode(), done=False),
        Chunks(b"\n\n", 0.01, b": waiting\n\n", {"choices": []}, chunk("stop", content="Hi")),
        Drop(chunk("stop", content="Hi")),
    ],
)
async def test_either_sign_of_the_end_is_enough(vendor, model, step):
    vendor.script = [step]
    assert (await complete(model)).message.text == "Hi"


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
async def test_a_server_that_does_not_stream_works(vendor, model, content_type):
    vendor.script = [Body("\n\n" + json.dumps(WHOLE), content_type=content_type)]
    *found, last = await pieces(model)
    assert found == [Thinking("hm"), Text("On it.")]
    assert [call.tool for call in last.message.calls] == ["up", "up"]
    assert last.usage == Usage(100, 10, 60)


@pytest.mark.parametrize(
    "fields",
    [
        {"usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 7}},
        {"usage": {"prompt_tokens": 9, "completion_tokens": 2}, "timings": {"cache_n": 7}},
        {"timings": {"cache_n": 7, "prompt_n": 2, "predicted_n": 2}},
    ],
)
async def test_cached_tokens_are_counted(vendor, model, fields):
    vendor.script = [Chunks(chunk("stop", content="Hi") | fields, chunk() | {"usage": None})]
    assert (await complete(model)).usage == Usage(9, 2, 7)


async def test_half_an_emoji_does_not_poison_the_chat(vendor, model):
    vendor.script = [Chunks(chunk("stop", content="Hi \ud83d"))]
    assert (await complete(model)).message.text.encode() == b"Hi ?"


async def test_a_chunk_of_any_shape_gives_a_reply_or_a_model_error(vendor, model, monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS", ())
    rng = random.Random(1)
    junk = [None, 1, -1.5, True, "", "x", [], [None], [[]], {}, {"a": []}, [{"type": []}]]

    def spoil(value):
        if rng.random() < 0.12:
            return rng.choice(junk)
        if isinstance(value, dict):
            return {key: spoil(item) for key, item in value.items()}
        return [spoil(item) for item in value] if isinstance(value, list) else value

    details = chunk(reasoning_details=[{"type": "reasoning.text", "text": "a", "index": 0}])
    chunks = [details, details, *calls_chunks(BOTH), *text_chunks("Hi"), {"usage": USAGE}]
    whole = 0
    for _ in range(100):
        events = "".join(f"data: {json.dumps(spoil(found))}\n\n" for found in chunks)
        vendor.script = [Chunks(events.encode())]
        try:
            whole += bool(await complete(model))
        except ModelError:
            continue
    assert whole > 50


async def test_a_message_that_repeats_the_stream_counts_once(vendor, model):
    call = {"function": {"name": TURN_ON.name, "arguments": "{}"}}
    whole = {"content": "On it.", "tool_calls": [call | {"id": "b"}]}
    vendor.script = [
        Chunks(
            chunk(content="On it."),
            {"choices": [{"delta": {"tool_calls": [call | {"index": 0, "id": "a"}]}}]},
            {"choices": [{"message": whole, "finish_reason": "tool_calls"}]},
        ),
        Body({"choices": [{"delta": None, "message": whole}]}),
    ]
    for _ in range(2):
        message = (await complete(model)).message
        assert (message.text, len(message.calls)) == ("On it.", 1)


async def test_signatures_go_to_no_other_model_of_the_same_provider(vendor, make_model):
    call = {"id": "a", "function": {"name": TURN_ON.name}, "extra_content": {"seal": "signed-1"}}
    details = [{"type": "reasoning.encrypted", "data": "signed-2"}]
    vendor.script = [
        Chunks({"choices": [{"delta": {"tool_calls": [call], "reasoning_details": details}}]})
    ]
    chat = [HELLO, *with_results((await complete(make_model(provider="openrouter"))).message)]
    for name, signatures in (("test-model", 2), ("other", 0)):
        await complete(make_model(provider="openrouter", model=name), *chat)
        assert json.dumps(vendor.requests[-1]).count("signed-") == signatures
