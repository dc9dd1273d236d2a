"""What is peculiar to the Gemini API."""

import json
import random
import time

import pytest
from google import genai

from custom_components.achai.agent.messages import AssistantMessage, Call, ToolMessage, UserMessage
from custom_components.achai.agent.model import Fault, Prompt, ToolSpec, Usage
from custom_components.achai.providers import create_model, transport
from custom_components.achai.providers.discovery import find_server
from custom_components.achai.providers.gemini.reply import ContentReply
from custom_components.achai.providers.gemini.schemas import declare
from custom_components.achai.providers.model import ModelInfo
from tests.vendor_server import Body, Chunks, Say

from .asking import HELLO, TURN_ON, complete, failure, prompt, with_results
from .gemini_server import STAND_IN, GeminiServer, chunk, declaration_flaws, listed

CALLS = [(TURN_ON.name, {"name": "Lamp"}), (TURN_ON.name, {"name": "Fan"})]
JUNK = [None, True, -1, 1.5, 10**400, float("nan"), "", "x", "\ud800", [], [1, "a", ""], [{}], {}]


@pytest.fixture
async def vendor(socket_enabled):
    async with GeminiServer("test-key") as server:
        yield server
    assert server.rejections == []


@pytest.fixture
def make_model(vendor, session):
    data = {"provider": "gemini", "base_url": vendor.url, "api_key": "test-key"}
    return lambda **settings: create_model(session, data | {"model": "test-model"} | settings)


def signatures(body):
    parts = [part for c in body["contents"] if c["role"] == "model" for part in c["parts"]]
    return [part.get("thoughtSignature") for part in parts]


def limited(vendor, period, delay, limit=10):
    details = [
        {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}],
        },
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    return vendor.error(429, f"You exceeded your current quota. limit: {limit}", details=details)


async def test_the_sdk_and_achai_read_the_fixtures_alike(vendor, model, session):
    vendor.script = [Say("On it.", "Two things.", CALLS)] * 2
    ours = await complete(model)
    options = {"base_url": vendor.url.removesuffix("/v1beta"), "aiohttp_client": session}
    client = genai.Client(api_key="test-key", vertexai=False, http_options=options)
    chunks = await client.aio.models.generate_content_stream(model="test-model", contents="Hello")
    theirs = [piece async for piece in chunks]
    assert [model.input_token_limit async for model in await client.aio.models.list()] == [2**20]
    client.close()

    parts = [part for piece in theirs for part in piece.parts]
    assert "".join(part.text or "" for part in parts if not part.thought) == ours.message.text
    assert "".join(part.text for part in parts if part.thought) == ours.message.thinking
    called = [part.function_call for part in parts if part.function_call]
    assert [(call.name, call.args) for call in called] == CALLS
    assert [(call.tool, call.arguments) for call in ours.message.calls] == CALLS
    assert theirs[-1].usage_metadata.total_token_count == 110
    assert ours.usage == Usage(100, 10, 60)


async def test_signatures_go_back_on_their_own_parts_to_their_own_model(vendor, make_model, model):
    vendor.script = [CALLS, "Both are on."]
    chat = [HELLO, *with_results((await complete(model)).message)]
    chat += [(await complete(model, *chat)).message, HELLO]
    await complete(model, *chat)
    of_call, of_text = list(vendor.signatures)[:2]
    assert signatures(vendor.requests[-1]) == [of_call, None, None, of_text]
    assert [len(content["parts"]) for content in vendor.requests[-1]["contents"]] == [1, 2, 2, 2, 1]

    await complete(make_model(model="models/other"), *chat)
    assert signatures(vendor.requests[-1]) == [STAND_IN, None, None]


async def test_a_refused_signature_costs_only_its_own_call(vendor, model):
    vendor.script = [CALLS[:1], vendor.error(400, "Corrupted thought signature."), CALLS[:1]]
    chat = [HELLO]
    for _ in range(3):
        chat += with_results((await complete(model, *chat)).message)
    assert signatures(vendor.requests[-1]) == [STAND_IN, list(vendor.signatures)[1]]


async def test_odd_history_is_made_acceptable(model):
    foreign = Call("客厅灯", id="functions.x:0", opaque={"anthropic": {"seal": "x"}})
    await complete(
        model,
        AssistantMessage("Hello."),
        AssistantMessage(" ", (foreign,), "Unsigned."),
        ToolMessage(foreign.id, foreign.tool, {"schema": {"$ref": "#/a"}}),
        UserMessage(" "),
        AssistantMessage("Bye."),
    )


@pytest.mark.parametrize(
    ("settings", "tried"),
    [
        ({"model": "gemini-2.5-pro"}, [0, 128, None]),
        ({"model": "gemini-2.5-pro", "thinking": True}, [-1, None]),
        ({"model": "gemini-3-pro"}, ["MINIMAL", "LOW"]),
        ({"model": "gemini-flash-latest", "thinking": True}, ["MEDIUM", "HIGH", -1]),
    ],
)
async def test_it_finds_how_a_model_thinks(vendor, make_model, settings, tried):
    vendor.script = [vendor.error(400, "Thinking level is not supported.")] * (len(tried) - 1)
    await complete(make_model(**settings))
    configs = [body["generationConfig"].get("thinkingConfig", {}) for body in vendor.requests]
    assert [c.get("thinkingLevel", c.get("thinkingBudget")) for c in configs] == tried


async def test_a_malformed_call_asks_for_another_try(vendor, model):
    vendor.script = [Chunks(chunk(finish="MALFORMED_FUNCTION_CALL"), done=False)]
    reply = await complete(model)
    assert (reply.wrote_call, reply.message.calls) == (True, ())


async def test_errors_and_finish_reasons_become_faults_with_no_retry(vendor, model):
    call = {"functionCall": {"name": TURN_ON.name}}
    for step, fault in (
        (vendor.error(401, ""), Fault.AUTH),
        (vendor.error(404, "models/x is not found for API version v1beta"), Fault.UNKNOWN_MODEL),
        (limited(vendor, "Minute", "37s"), Fault.RATE_LIMIT),
        (limited(vendor, "Minute", "0s", limit=0), Fault.QUOTA),
        (limited(vendor, "Day", "0s"), Fault.QUOTA),
        ({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, Fault.REJECTED),
        (chunk(call, finish="SAFETY"), Fault.REJECTED),
        (chunk(finish="OTHER"), Fault.SERVER),
    ):
        vendor.script = [step if isinstance(step, Body) else Chunks(step, done=False)]
        assert (await failure(model)).fault is fault


async def test_a_short_wait_is_sat_out(vendor, model, monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS", (0,))
    vendor.script = [limited(vendor, "Minute", "0.05s"), "Hi."]
    began = time.monotonic()
    assert (await complete(model)).message.text == "Hi."
    assert time.monotonic() - began >= 0.05
    vendor.script = [limited(vendor, "Minute", "0.001s")] * 2
    error = await failure(model)
    assert (error.fault, error.retry_after) == (Fault.RATE_LIMIT, 0.001)


async def test_a_refused_structure_is_asked_for_in_words(vendor, model):
    vendor.script = [vendor.error(400, "The specified schema has too many states for serving.")]
    [piece async for piece in model.stream(Prompt("", [HELLO], structure=TURN_ON.parameters))]
    first, second = map(vendor.seen, vendor.requests)
    assert (first.structure, first.system) == (TURN_ON.parameters, "")
    assert (second.structure, '"properties"' in second.system) == (None, True)


async def test_the_list_is_read_page_by_page(vendor, session):
    pages = [
        Body({"models": [listed("gemini-3"), listed("e", "embedContent")], "nextPageToken": "a+="}),
        Body({"models": [listed("gemma-4"), listed("gemini-3-tts")]}),
    ]
    queries = []
    vendor.is_chat = lambda request: queries.append(dict(request.query))
    vendor.pages["/v1beta/models"].response = lambda: pages.pop(0).response()
    server = await find_server(session, {"provider": "gemini", "api_key": "test-key"}, [vendor.url])
    assert server.models == {"gemini-3": ModelInfo(2**20, vision=True), "gemma-4": ModelInfo(2**20)}
    assert queries == [{"pageSize": "1000"}, {"pageSize": "1000", "pageToken": "a+="}]


def test_a_schema_keeps_its_meaning():
    schema = {
        "$defs": {"Speed": {"enum": [1, 2]}},
        "properties": {
            "speed": {"$ref": "#/$defs/Speed", "description": "Speed."},
            "format": {"anyOf": [{}, {"const": "a"}]},
        },
        "anyOf": [{"properties": {"hours": {"type": "number", "minimum": 0}}}],
        "required": ["speed", "gone"],
        "additionalProperties": False,
    }
    assert declare(ToolSpec("t", "T.", schema))["parameters"] == {
        "type": "object",
        "properties": {
            "speed": {"type": "integer", "description": 'Speed. {"enum":[1,2]}'},
            "format": {"type": "string", "enum": ["a"]},
            "hours": {"type": "number", "minimum": 0},
        },
        "required": ["speed"],
    }
    free = {"type": "object", "properties": {"data": {"type": "object"}, "value": {}}}
    assert declare(ToolSpec("t", "T.", free))["parametersJsonSchema"] == free
    assert declare(ToolSpec("t", "T.", {})) == {"name": "t", "description": "T."}


def random_schema(rng, depth):
    def inner():
        return random_schema(rng, depth - 1) if depth else {"type": "string"}

    kinds = ["string", "integer", "number", "boolean", "array", "object", "null"]
    makers = {
        "type": lambda: rng.choice([*kinds, rng.sample(kinds, 2)]),
        "$ref": lambda: rng.choice(["#", "#/$defs/a", "#/properties/a", "other.json"]),
        "required": lambda: ["a", "z"],
        "format": lambda: rng.choice(["date-time", "uri"]),
        **dict.fromkeys(("items", "not", "additionalProperties"), inner),
        **dict.fromkeys(("anyOf", "oneOf", "allOf"), lambda: [inner(), inner()]),
        **dict.fromkeys(("properties", "$defs"), lambda: {n: inner() for n in ("a", "type")}),
        **dict.fromkeys(
            ("enum", "const", "default", "description", "minimum", "maxItems"),
            lambda: rng.choice(JUNK),
        ),
    }
    keys = {*rng.sample(list(makers), rng.randint(0, 4)), rng.choice(["type", "properties"])}
    return {key: makers[key]() if rng.random() < 0.9 else rng.choice(JUNK) for key in sorted(keys)}


def test_any_schema_comes_out_valid():
    rng = random.Random(7)
    for _ in range(300):
        schema = random_schema(rng, 2)
        assert list(declaration_flaws(declare(ToolSpec("t", "", schema)))) == [], schema


def test_no_damaged_stream_breaks_the_reader():
    rng = random.Random(7)
    events = GeminiServer().events(Say("On it.", "Hm.", CALLS), {})

    def damaged(value):
        if rng.random() < 0.08:
            return rng.choice(JUNK)
        if isinstance(value, list):
            return [damaged(item) for item in value]
        if isinstance(value, dict):
            return {k: v if k == "finishReason" else damaged(v) for k, v in value.items()}
        return value

    for _ in range(300):
        reply = ContentReply(prompt(), "gemini", "m")
        for event in events:
            reply.feed({key: damaged(value) for key, value in event.items()})
        json.dumps(reply.completion().message.opaque, ensure_ascii=False).encode()


async def test_an_error_midway_is_bare_json(vendor, model):
    error = {"error": {"code": 429, "message": "Resource exhausted."}}
    vendor.script = [
        Chunks(chunk({"text": "Well"}), json.dumps(error, indent=2).encode(), done=False)
    ]
    error = await failure(model)
    assert (error.fault, error.detail) == (Fault.RATE_LIMIT, "HTTP 429 Resource exhausted.")
