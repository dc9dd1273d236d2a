"""How a model's size is found, and the temperature that follows from it."""

import aiohttp
import pytest

from custom_components.achai.providers import create_model
from custom_components.achai.providers.model import parameters_in
from tests.providers.asking import complete
from tests.providers.ollama_server import OllamaServer
from tests.vendor_server import Body, VendorServer


def test_the_size_in_a_name():
    for name, size in {
        "qwen3:1.7b": 1.7e9,
        "ibm-granite/granite-4.0-350m": 350e6,
        "SmolLM2-1.7B-Instruct-Q8_0.gguf": 1.7e9,
        "qwen2.5-0_5b": 0.5e9,
        "Qwen3-30B-A3B": 30e9,
        "Qwen2.5-7B-Instruct-1M": 7e9,
        "glm-4-long-1m": 0,
        "mixtral:8x7b": 0,
        "/models/2b/large-4bit.gguf": 0,
        "gpt-4o-mini": 0,
    }.items():
        assert parameters_in(name) == size, name


@pytest.mark.parametrize(
    ("settings", "reported", "small", "temperature"),
    [
        ({"model": "m"}, 352_379_904, True, 0.1),
        ({"model": "m", "temperature": 0.9}, 352_379_904, True, 0.9),
        ({"model": "m-1b"}, 8_030_261_248, False, None),
        ({"model": "m-1b"}, None, True, 0.1),
        ({"model": "m"}, None, False, None),
    ],
)
async def test_llama_cpp_reports_it(socket_enabled, settings, reported, small, temperature):
    async with VendorServer() as server, aiohttp.ClientSession() as session:
        server.pages["/v1/models"] = Body({"data": [{"id": "x", "meta": {"n_params": reported}}]})
        model = create_model(session, {"provider": "llama_cpp", "base_url": server.url} | settings)
        assert [await model.is_small(), await model.is_small()] == [small, small]
        assert len(server.keys_seen) == 1
        await complete(model)
        assert server.requests[0].get("temperature") == temperature


async def test_ollama_reports_it(socket_enabled):
    async with OllamaServer() as server, aiohttp.ClientSession() as session:
        server.shown["details"] = {"parameter_size": "352.38M"}
        model = create_model(session, {"provider": "ollama", "base_url": server.url, "model": "m"})
        assert await model.is_small()
        await complete(model)
        assert server.requests[0]["options"]["temperature"] == 0.1
