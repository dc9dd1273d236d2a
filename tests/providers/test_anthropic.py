"""What is peculiar to Anthropic's Messages API."""

import json
import random
from dataclasses import replace

import anthropic
import pytest

from custom_components.achai.agent.messages import AssistantMessage, Call, Picture, UserMessage
from custom_components.achai.agent.model import Fault, ModelError, Prompt, ToolSpec, Usage
from custom_components.achai.providers import create_model
from custom_components.achai.providers.anthropic.reply import MessageReply
from custom_components.achai.providers.discovery import find_server, reported_info
from custom_components.achai.providers.model import ModelInfo
from tests.vendor_server import Body, Chunks, Say

from .anthropic_server import (
    AnthropicServer,
    call_block,
    listed,
    stream,
    text_block,
    thinking_block,
)
from .asking import HELLO, TURN_ON, complete, failure, prompt, with_results

CALL = (TURN_ON.name, {"name": "Lamp"})
THINKS = Say("On it.", "A lamp.", [CALL])
BY_REFLEX = with_results(AssistantMessage(calls=(Call(*CALL),)))


@pytest.fixture
async def vendor(socket_enabled):
    async with AnthropicServer("test-key") as server:
        yield server
    assert server.rejections == []


@pytest.fixture
def make_model(vendor, session):
    data = {"provider": "anthropic", "base_url": vendor.url, "api_key": "test-key"}
    return lambda **settings: create_model(session, data | {"model": "test-model"} | settings)


def refuse_thinking(vendor, *kinds):
    def rule(body):
        if (kind := body.get("thinking", {}).get("type")) in kinds:
            return vendor.error(400, f'"thinking.type.{kind}" is not supported for this model.')
        return None

    vendor.rule = rule


def kinds(body):
    return [block["type"] for message in body["messages"] for block in message["content"]]


async def test_the_sdk_and_achai_read_the_fixtures_alike(vendor, model):
    vendor.script = [THINKS, THINKS]
    ours = await complete(model)
    body = {key: value for key, value in vendor.requests[0].items() if key != "stream"}
    async with anthropic.AsyncAnthropic(
        base_url=vendor.url.removesuffix("/v1"), api_key="test-key", max_retries=0
    ) as client:
        async with client.messages.stream(**body) as events:
            theirs = await events.get_final_message()
        assert [model.max_input_tokens async for model in client.models.list()] == [200_000]
        vendor.script = [Chunks(*stream()[:1], vendor.error_event("Overloaded"), done=False)]
        with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
            [event async for event in await client.messages.create(**body, stream=True)]

    thought, said, called = theirs.content
    assert (thought.thinking, said.text) == (ours.message.thinking, ours.message.text)
    assert [(call.tool, call.arguments) for call in ours.message.calls] == [
        (called.name, called.input)
    ]
    assert (theirs.usage.input_tokens, theirs.usage.cache_creation_input_tokens) == (15, 25)
    assert ours.usage == Usage(100, 10, 60)


async def test_marks_are_on_tools_system_and_the_ends_of_this_request_and_the_last(vendor, model):
    await complete(model, HELLO, *BY_REFLEX * 3)
    body = vendor.requests[0]
    assert "cache_control" in body["tools"][-1]
    assert "cache_control" in body["system"][-1]
    marked = [at for at, m in enumerate(body["messages"]) if "cache_control" in m["content"][-1]]
    assert marked == [4, 6]

    await complete(model, tools=(TURN_ON, ToolSpec("later", "Later.", {})))
    assert ["cache_control" in tool for tool in vendor.requests[1]["tools"]] == [False, True]
    await complete(model, tools=())
    assert "cache_control" not in json.dumps(vendor.requests[2]["messages"])


async def test_signed_and_redacted_thinking_go_back_unchanged_and_in_order(vendor, make_model):
    model = make_model(thinking=True)
    redacted = {"type": "redacted_thinking", "data": "abc="}
    vendor.rule = lambda body: Chunks(
        *stream(
            thinking_block("", body),
            text_block("\n\n"),
            call_block(*CALL, f"toolu_{len(vendor.requests)}"),
            [redacted],
            text_block(" On it.\n"),
        ),
        done=False,
    )
    chat = [HELLO]
    for _ in range(3):
        chat += with_results((await complete(model, *chat)).message)
    step = ["thinking", "tool_use", "redacted_thinking", "text", "tool_result"]
    assert kinds(vendor.requests[-1]) == ["text", *step, *step]
    assert vendor.requests[-1]["messages"][1]["content"][2] == redacted


async def test_thinking_is_left_out_once_what_came_before_it_has_changed(vendor, make_model):
    model = make_model(thinking=True)
    vendor.script = [THINKS]
    shown = replace(HELLO, pictures=(Picture("door", "image/png", "AAAA"),))
    step = with_results((await complete(model, shown)).message)

    await complete(make_model(thinking=True, model="other"), shown, *step)
    await complete(model, HELLO, *step)
    await complete(model, shown, *step, tools=())
    assert not any("thinking" in kinds(body) for body in vendor.requests)

    vendor.script = [THINKS]
    later = with_results((await complete(model, HELLO, *step)).message)
    await complete(model, HELLO, *step, *later)
    assert kinds(vendor.requests[-1]).count("thinking") == 1


async def test_a_refused_signature_costs_only_its_own_block(vendor, make_model):
    model = make_model(thinking=True)
    vendor.script = [THINKS, vendor.error(400, "Invalid `signature` in `thinking` block")]
    vendor.script.append(replace(THINKS, thinking="Again."))
    chat = [HELLO]
    for _ in range(3):
        chat += with_results((await complete(model, *chat)).message)
    assert [kinds(body).count("thinking") for body in vendor.requests] == [0, 1, 0, 1]


async def test_a_written_call_is_not_sent_back_with_its_thinking(vendor, model):
    vendor.script = [Say(f'Sure.\n{{"name":"{TURN_ON.name}","arguments":{{}}}}', "Hm.")]
    await complete(model, HELLO, (await complete(model)).message, HELLO)
    assert vendor.seen(vendor.requests[1]).messages[1] == ("assistant", "Sure.")


async def test_a_budget_is_not_used_in_a_turn_that_a_reflex_began(vendor, make_model):
    refuse_thinking(vendor, "adaptive")
    model = make_model(thinking=True)
    await complete(model, HELLO, *BY_REFLEX)
    assert "thinking" not in vendor.requests[-1]

    vendor.script = [THINKS]
    chat = (HELLO, *BY_REFLEX, AssistantMessage("Done."), HELLO)
    await complete(model, *chat, *with_results((await complete(model, *chat)).message))
    budget = {"type": "enabled", "budget_tokens": 4096}
    assert [body["thinking"] for body in vendor.requests[2:]] == [budget, budget]


@pytest.mark.parametrize(
    ("settings", "refused", "sent"),
    [
        ({"thinking": True}, ("adaptive", "enabled"), {}),
        ({"thinking": True, "max_tokens": 500}, ("adaptive",), {}),
        ({}, ("disabled",), {"thinking": {"type": "between_tools"}}),
        ({}, ("disabled", "between_tools"), {"output_config": {"effort": "low"}}),
    ],
)
async def test_it_finds_how_a_model_thinks(vendor, make_model, settings, refused, sent):
    refuse_thinking(vendor, *refused)
    await complete(make_model(**settings))
    body = vendor.requests[-1]
    assert {key: body[key] for key in ("thinking", "output_config") if key in body} == sent


async def test_a_refused_limit_and_temperature_give_way(vendor, make_model):
    vendor.script = [
        vendor.error(400, "max_tokens: 8192 > 4096, which is the maximum allowed"),
        vendor.error(400, "`temperature` is deprecated for this model."),
    ]
    await complete(make_model(temperature=1.5))
    sent = [(body["max_tokens"], body.get("temperature")) for body in vendor.requests]
    assert sent == [(8192, 1), (4096, 1), (4096, None)]


async def test_odd_history_is_made_acceptable(model):
    foreign = Call("客厅灯", id="functions.x:0", opaque={"gemini": {"thoughtSignature": "x"}})
    step = with_results(AssistantMessage(" ", (foreign,), "Unsigned."))
    await complete(model, *step, *step, UserMessage(" "), AssistantMessage("Bye."))


async def test_errors_and_stop_reasons_become_faults(vendor, model):
    no_retry = {"Retry-After": "60"}
    for step, fault in (
        (vendor.error(529, "Overloaded", no_retry), Fault.SERVER),
        (vendor.error(429, "This would exceed your input tokens.", no_retry), Fault.RATE_LIMIT),
        (vendor.error(400, "Your credit balance is too low."), Fault.QUOTA),
        (vendor.error(400, "You have reached your specified API usage limits."), Fault.QUOTA),
        (vendor.error(404, "model: claude-none"), Fault.UNKNOWN_MODEL),
        ([*stream()[:1], vendor.error(402, "Pay.").content], Fault.QUOTA),
        (stream(call_block(*CALL, "toolu_1"), stop="refusal"), Fault.REJECTED),
        (stream(stop="model_context_window_exceeded"), Fault.OVERFLOW),
    ):
        vendor.script = [step if isinstance(step, Body) else Chunks(*step, done=False)]
        assert (await failure(model)).fault is fault


async def test_a_structure_is_enforced_where_it_can_be_and_else_asked_for(vendor, model):
    async def ask(field):
        structure = {"type": "object", "properties": {"n": field}, "required": ["n"]}
        [piece async for piece in model.stream(Prompt("", [HELLO], structure=structure))]
        return vendor.seen(vendor.requests[-1])

    seen = await ask({"type": "integer", "maximum": 9})
    assert seen.structure["properties"]["n"] == {"type": "integer", "description": '{"maximum":9}'}
    either = [{"type": "string", "enum": ["never"]}, {"type": "string", "format": "date"}]
    assert (await ask({"oneOf": either})).structure["properties"]["n"] == {"anyOf": either}
    vendor.script = [vendor.error(400, "Schema is too complex for compilation.")]
    for field in ({"type": "boolean"}, {"type": "object"}, {}, {"$ref": "#"}):
        seen = await ask(field)
        assert (seen.structure, '"required"' in seen.system) == (None, True)
    assert (await ask({"type": ["array", "null"], "items": {"type": "string"}})).structure


async def test_the_list_is_read_page_by_page(vendor, session):
    sees = listed("b", capabilities={"image_input": {"supported": True}})
    pages = [
        Body({"data": [listed("a")], "has_more": True, "last_id": "a"}),
        Body({"data": [sees, listed("c", lifecycle="retired")], "has_more": False}),
    ]
    queries = []
    vendor.is_chat = lambda request: queries.append(request.query.get("after_id"))
    vendor.pages["/v1/models"].response = lambda: pages.pop(0).response()
    data = {"provider": "anthropic", "api_key": "test-key"}
    server = await find_server(session, data, [vendor.url])
    assert server.models == {"a": ModelInfo(200_000), "b": ModelInfo(200_000, vision=True)}
    assert queries == [None, "a"]


async def test_an_alias_is_described_though_unlisted_and_a_page_is_no_list(vendor, session):
    data = {"provider": "anthropic", "api_key": "test-key", "base_url": vendor.url, "model": "new"}
    vendor.pages["/v1/models/new"] = Body(listed("new-1", max_input_tokens=1_000_000))
    server = await find_server(session, data, [vendor.url])
    assert await reported_info(session, data, server) == ModelInfo(1_000_000)
    vendor.pages["/v1/models"] = Body({"hello": "world"})
    with pytest.raises(ModelError, match="no list of models"):
        await find_server(session, data, [vendor.url])


def test_no_damaged_stream_breaks_the_reader():
    rng = random.Random(7)
    body = {"model": "m", "messages": []}
    events = stream(thinking_block("Hm.", body), text_block("Hi there"), call_block(*CALL, "t"))

    def damaged(value):
        if rng.random() < 0.08:
            return rng.choice([None, -1, 1.5, "\ud800", [], [{}], {}, True])
        return {k: damaged(v) for k, v in value.items()} if isinstance(value, dict) else value

    for _ in range(300):
        reply = MessageReply(prompt(), "anthropic", lambda: "seal")
        try:
            for event in events:
                reply.feed({key: damaged(value) for key, value in event.items()})
        except ModelError:
            continue
        json.dumps(reply.completion().message.opaque, ensure_ascii=False).encode()


async def test_a_reply_that_is_not_streamed_is_read(vendor, model):
    call = {"type": "tool_use", "id": "a", "name": TURN_ON.name, "input": {"name": "Lamp"}}
    whole = {"type": "message", "content": [{"type": "text", "text": "On it."}, call]}
    vendor.script = [Body(whole | {"stop_reason": "tool_use", "usage": {"output_tokens": 3}})]
    reply = await complete(model)
    assert (reply.message.text, reply.usage.output_tokens) == ("On it.", 3)
    assert [call.arguments for call in reply.message.calls] == [{"name": "Lamp"}]
