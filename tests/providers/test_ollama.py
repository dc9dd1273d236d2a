"""What is Ollama's alone."""

import random
from unittest.mock import AsyncMock

import pytest

from custom_components.achai.agent.model import Fault, Prompt, ToolSpec, Usage
from custom_components.achai.providers.discovery import Server, base_urls, reported_info
from custom_components.achai.providers.transport import json_lines
from custom_components.achai.providers.vendors import VENDORS
from tests.vendor_server import Chunks

from .asking import HELLO, complete, failure, splits
from .ollama_server import OllamaServer, last_line, line


@pytest.fixture
async def vendor(socket_enabled):
    async with OllamaServer() as server:
        yield server
    assert server.rejections == []


async def test_the_window_is_always_set_and_nothing_may_be_cut(vendor, make_model):
    model = make_model(provider="ollama")
    await complete(model)
    await complete(make_model(provider="ollama", context_tokens=4096, max_tokens=9, keep_alive=0))
    usual, tuned = vendor.requests
    assert usual["options"] == {"num_ctx": model.context_tokens}
    assert [usual[k] for k in ("truncate", "shift", "think")] == [False] * 3
    assert (usual["keep_alive"], tuned["keep_alive"]) == (-1, 0)
    assert tuned["options"] == {"num_ctx": 4096, "num_predict": 9}


@pytest.mark.parametrize("last", [last_line("length", 8000, 193), last_line("stop", 8192, 5)])
async def test_a_full_window_is_an_overflow(vendor, make_model, last):
    vendor.script = [Chunks(line(content="Well"), last, done=False)]
    assert (await failure(make_model(provider="ollama"))).fault is Fault.OVERFLOW


async def test_a_model_that_cannot_think_is_not_asked_to_again(vendor, make_model):
    vendor.script = [vendor.error(400, '"test-model" does not support thinking')]
    model = make_model(provider="ollama", thinking=True)
    await complete(model)
    await complete(model)
    assert [body.get("think") for body in vendor.requests] == [True, None, None]


async def test_a_refused_schema_gives_way_to_plain_json_once(vendor, make_model):
    vendor.script = [vendor.error(500, "invalid JSON schema in format")]
    model, schema = make_model(provider="ollama"), {"type": "object"}
    for _ in range(2):
        assert [piece async for piece in model.stream(Prompt("", [HELLO], structure=schema))]
    assert [body["format"] for body in vendor.requests] == [schema, "json", schema]


async def test_a_property_that_may_be_anything_is_accepted(make_model):
    tool = ToolSpec("a__b", "Any.", {"type": "object", "properties": {"value": True}})
    await complete(make_model(provider="ollama"), tools=[tool])


@pytest.mark.parametrize(
    ("trained", "parameters", "window"),
    [(131072, "", 8192), (4096, "", 4096), (131072, "top_k    4\nnum_ctx    16384", 16384)],
)
async def test_the_window_suits_a_small_box(session, vendor, trained, parameters, window):
    vendor.shown["model_info"]["llama.context_length"] = trained
    vendor.shown["parameters"] = parameters
    data = {"provider": "ollama", "base_url": vendor.url, "model": "test-model"}
    assert (await reported_info(session, data, Server(vendor.url, {}))).window == window


async def test_lines_may_be_split_anywhere():
    lines = [line(content="灯\n开\u2028了"), line(thinking="a\r\n"), last_line()]
    whole = b"\r\n".join(map(OllamaServer().frame, lines)).rstrip()
    for parts in splits(whole, random.Random(7), count=10):
        response = AsyncMock()
        response.read.side_effect = [*filter(None, parts), b""]
        assert [chunk async for chunk in json_lines(response)] == lines


@pytest.mark.parametrize("path", ["", "/", "/v1", "/api", "/api/chat", "/v1/chat/completions"])
def test_any_of_its_addresses_means_the_root(path):
    assert base_urls(f"box:11434{path}", VENDORS["ollama"]) == ["http://box:11434"]


async def test_cached_tokens_are_counted_where_they_are_reported(vendor, make_model):
    vendor.script = [Chunks(last_line() | {"prompt_eval_cached_count": 60}, done=False)]
    assert (await complete(make_model(provider="ollama"))).usage == Usage(100, 10, 60)


async def test_keywords_that_it_cannot_read_are_left_out(vendor, make_model):
    odd = {"type": "string", "required": True, "description": {"en": "A name."}}
    tool = ToolSpec("a__b", "Odd.", {"properties": {"required": odd}, "required": ["required"]})
    await complete(make_model(provider="ollama"), tools=[tool])
    sent = vendor.requests[0]["tools"][0]["function"]["parameters"]
    assert (sent["properties"], sent["required"]) == (
        {"required": {"type": "string"}},
        ["required"],
    )
