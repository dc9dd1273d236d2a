"""What a server is sent."""

import json
import re
from datetime import time

import pytest

from custom_components.achai.agent.messages import AssistantMessage, Call, ToolMessage, UserMessage
from custom_components.achai.agent.model import Fault, Prompt, ToolSpec
from custom_components.achai.providers.request import Declarations, function_tool
from tests.vendor_server import Chunks, HttpError, call_chunk, chunk, flaws

from .asking import HELLO, TURN_ON, complete, failure, with_results

REFLEX = with_results(AssistantMessage(calls=(Call("intent__HassTurnOff", {"name": "灯"}),)))
STANDARD = {"model", "stream", "stream_options", "tools", "messages"}


def extras(body):
    return {key: value for key, value in body.items() if key not in STANDARD}


def assistants(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


async def test_a_body_is_compact_utf8_and_grows_only_at_its_end(vendor, model):
    first = (UserMessage("开灯", notes="It is noon."), *REFLEX)
    await complete(model, *first)
    await complete(model, *first, AssistantMessage("好"), HELLO)
    earlier, later = vendor.raw_requests
    assert later.startswith(earlier.removesuffix(b"]}"))
    assert later == json.dumps(vendor.requests[1], ensure_ascii=False, separators=",:").encode()
    assert vendor.requests[0]["messages"][1] == {"role": "user", "content": "It is noon.\n\n开灯"}


async def test_values_with_no_json_form_are_sent(vendor, model):
    call = Call("time__now")
    result = ToolMessage(call.id, call.tool, {"time": time(0, 25)}, error=True)
    await complete(model, UserMessage("a\ud800"), AssistantMessage(calls=(call,)), result)
    _, user, _, tool = vendor.requests[0]["messages"]
    assert user["content"] == "a?"
    assert tool["content"] == '{"error":{"time":"00:25:00"}}'


@pytest.mark.parametrize(
    ("provider", "off", "on"),
    [
        ("openai", {"reasoning_effort": "none"}, {"reasoning_effort": "medium"}),
        ("volcengine", {"thinking": {"type": "disabled"}}, {"thinking": {"type": "enabled"}}),
        ("deepseek", {"thinking": {"type": "disabled"}}, {"thinking": {"type": "enabled"}}),
        ("openrouter", {"reasoning": {"effort": "none"}}, {"reasoning": {"enabled": True}}),
        (
            "openai_compatible",
            {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"},
            {"chat_template_kwargs": {"enable_thinking": True}, "reasoning_effort": "medium"},
        ),
        (
            "llama_cpp",
            {"chat_template_kwargs": {"enable_thinking": False}},
            {"chat_template_kwargs": {"enable_thinking": True}},
        ),
    ],
)
async def test_thinking_is_off_unless_asked_for(vendor, make_model, provider, off, on):
    await complete(make_model(provider=provider))
    await complete(make_model(provider=provider, thinking=True))
    assert [extras(body) for body in vendor.requests] == [off, on]


async def test_limits_are_sent_as_set(vendor, make_model, model):
    limited = make_model(provider="openai", max_tokens=50.0, temperature=0, context_tokens=4096.0)
    await complete(limited, tools=())
    assert b'"max_completion_tokens":50,"temperature":0,"messages"' in vendor.raw_requests[0]
    assert (limited.max_tokens, limited.context_tokens) == (50, 4096)
    assert (model.max_tokens, model.context_tokens) == (None, 8192)


DEMANDS = {
    "max_tokens": (
        {"max_tokens": 50},
        lambda body: "max_completion_tokens" in body,
        HttpError(400, "No.", param="max_tokens", code="unsupported_parameter"),
    ),
    "temperature": (
        {"temperature": 0.2},
        lambda body: "temperature" not in body and "reasoning_effort" in body,
        HttpError(400, "'temperature' does not support 0.2 with this model."),
    ),
    "only the template's switch": (
        {},
        lambda body: extras(body).keys() == {"chat_template_kwargs"},
        HttpError(400, "reasoning_effort: Input should be 'low', 'medium' or 'high'"),
    ),
    "only the effort": (
        {},
        lambda body: extras(body).keys() == {"reasoning_effort"},
        HttpError(400, "property 'chat_template_kwargs' is unsupported"),
    ),
    "no such switch": (
        {"provider": "openai"},
        lambda body: "reasoning_effort" not in body,
        HttpError(400, "Unrecognized request argument supplied: reasoning_effort"),
    ),
    "the least thinking": (
        {"provider": "openai"},
        lambda body: body["reasoning_effort"] == "minimal",
        HttpError(400, "Unsupported value: 'reasoning_effort' does not support 'none'."),
    ),
    "thinking is a must": (
        {"provider": "openrouter"},
        lambda body: body["reasoning"] == {"effort": "low"},
        HttpError(400, "Reasoning is mandatory for this endpoint and cannot be disabled."),
    ),
    "stream_options": (
        {},
        lambda body: "stream_options" not in body,
        HttpError(422, "Extra inputs are not permitted: stream_options"),
    ),
    "an unnamed field": (
        {},
        lambda body: not extras(body),
        HttpError(400, "One or more parameters specified in the request are not valid."),
    ),
    "reasoning_content": (
        {},
        lambda body: assistants(body)[0].get("reasoning_content") == "",
        HttpError(400, "The reasoning_content in the thinking mode must be passed back."),
    ),
    "content": (
        {"provider": "volcengine"},
        lambda body: assistants(body)[0]["content"],
        HttpError(400, "It is missing `messages.content` parameter", code="MissingParameter"),
    ),
    "a signature": (
        {},
        lambda body: "skip_thought_signature_validator" in json.dumps(body),
        HttpError(400, "Function call is missing a thought_signature in functionCall parts."),
    ),
}


@pytest.mark.parametrize(("settings", "accepts", "error"), DEMANDS.values(), ids=DEMANDS)
async def test_a_demand_is_met_and_remembered(vendor, make_model, settings, accepts, error):
    vendor.rule = lambda body: None if accepts(body) else error
    model = make_model(**settings)
    await complete(model, HELLO, *REFLEX)
    await complete(model, HELLO, *REFLEX)
    assert [bool(accepts(body)) for body in vendor.requests] == [False, True, True]


@pytest.mark.parametrize(("settings", "accepts", "error"), DEMANDS.values(), ids=DEMANDS)
async def test_a_rewording_that_does_not_help_is_forgotten(
    vendor, make_model, settings, accepts, error
):
    vendor.rule = lambda body: error
    model = make_model(**settings)
    assert (await failure(model, HELLO, *REFLEX)).fault is Fault.REJECTED
    assert len(vendor.requests) <= 4
    vendor.rule = lambda body: None
    await complete(model, HELLO, *REFLEX)
    assert vendor.requests[-1] == vendor.requests[0]


@pytest.mark.parametrize(
    ("provider", "expected"),
    [("deepseek", ["", "x"]), ("openai_compatible", ["", "x"]), ("openai", [None, None])],
)
async def test_thinking_goes_back_where_it_is_wanted(vendor, make_model, provider, expected):
    model = make_model(provider=provider)
    vendor.script = [Chunks(chunk(reasoning_content="x"), call_chunk("on", "{}", id="a"))]
    message = (await complete(model)).message
    await complete(model, HELLO, *REFLEX, *with_results(message))
    assert [m.get("reasoning_content") for m in assistants(vendor.requests[1])] == expected


async def test_a_limit_is_sent_that_the_credit_covers(vendor, make_model):
    def rule(body):
        error = HttpError(402, f"You requested up to 65536 tokens, but can only afford {credit}.")
        return error if body.get("max_tokens", 65536) > credit else None

    vendor.rule, model = rule, make_model(provider="openrouter")
    for credit, limits in ((1000, [None, 900]), (30000, [8192])):
        vendor.requests.clear()
        await complete(model)
        assert [body.get("max_tokens") for body in vendor.requests] == limits, credit


async def test_mistral_gets_ids_of_nine_letters_and_digits(vendor, make_model):
    def rule(body):
        ids = [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]
        bad = [found for found in ids if not re.fullmatch("[A-Za-z0-9]{9}", found)]
        words = "but must be a-z, A-Z, 0-9, with a length of 9."
        return HttpError(400, f"Tool call id was {bad[0]} {words}") if bad else None

    vendor.rule = rule
    foreign = AssistantMessage(calls=(Call("on", id="call_1"), Call("on", id="toolu_01AbCdEfGh")))
    for name, requests in (("mistral-small-latest", 2), ("my-alias", 3)):
        vendor.requests.clear()
        model = make_model(model=name)
        for _ in range(2):
            await complete(model, HELLO, *REFLEX, *with_results(foreign))
        assert len(vendor.requests) == requests


async def test_signatures_go_back_to_their_own_vendor_only(vendor, make_model):
    signed = {"google": {"thought_signature": "abc"}}
    block = {"type": "reasoning.text", "index": 0}
    vendor.script = [
        Chunks(
            chunk(reasoning_details=[block | {"text": "h", "signature": None}]),
            chunk(reasoning_details=[block | {"text": "m"}, block | {"signature": "s"}]),
            call_chunk("on", "{}", id="a", extra_content=signed),
        )
    ]
    model = make_model(provider="openrouter")
    history = (HELLO, *with_results((await complete(model)).message))
    await complete(model, *history)
    await complete(make_model(provider="openai"), *history)
    (own,), (other,) = map(assistants, vendor.requests[1:])
    assert own["reasoning_details"] == [block | {"text": "hm", "signature": "s"}]
    assert own["tool_calls"][0]["extra_content"] == signed
    assert "signature" not in json.dumps(other)


async def test_odd_tool_names_go_there_and_back(vendor, model):
    names = [
        "1_night",
        "assist.HassTurnOn",
        "a" * 73 + "b",
        "a" * 74,
        "客厅灯",
        "卧室灯",
        "-x",
        "a\n",
    ]
    tools = [ToolSpec(name, "", {}) for name in names]
    await complete(model, tools=tools)
    shown = [tool["function"]["name"] for tool in vendor.requests[0]["tools"]]
    vendor.script = [[(name, {}) for name in shown]] * 2
    message = (await complete(model, tools=tools[::-1])).message
    assert [call.tool for call in message.calls] == names
    again = await complete(model, HELLO, *with_results(message), tools=())
    assert [call.tool for call in again.message.calls] == names


async def test_schemas_lose_what_vendors_refuse(vendor, model):
    schema = {
        "properties": {
            "hours": {"anyOf": [{}, {"type": "integer"}], "description": "Hours"},
            "anyOf": {"type": "array"},
        },
        "anyOf": [{"required": ["hours"]}, {"properties": {"minutes": {"type": "integer"}}}],
    }
    before = json.dumps(schema)
    await complete(model)
    await complete(model, tools=[ToolSpec(TURN_ON.name, "Now another.", schema)])
    assert vendor.requests[1]["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {
            "hours": {"type": "integer", "description": "Hours"},
            "anyOf": {"type": "array", "items": {}},
            "minutes": {"type": "integer"},
        },
    }
    assert json.dumps(schema) == before


async def test_a_flawed_history_is_mended(vendor, model):
    await complete(
        model,
        ToolMessage("gone", "on", {}),
        UserMessage(""),
        AssistantMessage(calls=(Call("on", id="a"), Call("on", id="b"))),
        ToolMessage("b", "on", {"ok": True}),
        AssistantMessage(),
        HELLO,
        AssistantMessage(" "),
    )
    assert [(m["role"], m["content"]) for m in vendor.requests[0]["messages"][1:]] == [
        ("user", "…"),
        ("assistant", None),
        ("tool", '{"error":"No result was recorded."}'),
        ("tool", '{"ok":true}'),
        ("assistant", "…"),
        ("user", "Hello"),
    ]


USER = {"role": "user", "content": "Hi"}
CALL = {"id": "a", "type": "function", "function": {"name": "on", "arguments": "{}"}}


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": [USER, {"role": "tool", "tool_call_id": "a", "content": "{}"}]},
        {"messages": [{"role": "assistant", "tool_calls": [CALL]}, USER]},
        {"messages": [{"role": "assistant", "tool_calls": [{"id": "a"}]}, USER]},
        {"messages": [{"role": "assistant", "content": ""}, USER]},
        {"messages": [{"role": "user", "content": 1}]},
        {"tools": []},
        {"tools": [{"type": "function", "function": {"name": "a.b"}}]},
        {"tools": [{"type": "function", "function": {"name": "a", "parameters": {"anyOf": []}}}]},
    ],
)
def test_the_server_of_these_tests_is_strict(fields):
    body = {"model": "m", "stream": True, "messages": [USER]}
    assert not list(flaws(body))
    assert list(flaws(body | fields))


def test_declarations_are_kept_but_not_without_limit():
    declarations = Declarations(function_tool)
    tools = [ToolSpec(f"test__{number}", "Do.", {}) for number in range(1100)]
    (first,) = declarations.of(tools[:1])
    assert declarations.of(tools[:1])[0] is first
    assert declarations.of(tools) == [*map(function_tool, tools)]
    assert declarations.of(tools[:1])[0] is not first


async def test_a_refused_format_steps_down_to_words(vendor, model):
    vendor.script = [HttpError(400, "This response_format type is unavailable now")] * 2
    prompt = Prompt("Be brief.", [HELLO], structure={"type": "object", "title": "Weather"})
    assert [piece async for piece in model.stream(prompt)]
    kinds = [body.get("response_format", {}).get("type") for body in vendor.requests]
    assert kinds == ["json_schema", "json_object", None]
    assert "Weather" in vendor.seen(vendor.requests[-1]).system
