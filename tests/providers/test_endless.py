"""A server that never stops is refused while it is read, within a cap on memory."""

import asyncio
import json
from contextlib import suppress

import pytest
from aiohttp import web

from custom_components.achai.agent.model import ModelError
from custom_components.achai.language import TranslatedError
from custom_components.achai.providers import create_model, transport
from custom_components.achai.providers.discovery import find_server
from custom_components.achai.search.embedding.endpoint import EndpointEmbedder
from tests.memory_cap import memory_cap
from tests.vendor_server import Say, call_chunk, chunk

from .asking import complete, failure
from .responses_server import event
from .servers import SERVERS, model_at

WORDS = "and on " * 100
DENSE = [{}] * 60_000
EMPTY_OBJECTS = b'{"data":[' + b"{}," * 600_000 + b"{}]}"


def block(kind):
    return {"type": "content_block_start", "index": 0, "content_block": {"type": kind}}


def delta(**fields):
    return {"type": "content_block_delta", "index": 0, "delta": fields}


def part(**fields):
    return {"candidates": [{"content": {"parts": [fields]}}]}


# For each protocol: how a reply opens, and the event that is then repeated.
ENDLESS = {
    "openai_compatible": [
        ({}, chunk(content=WORDS)),
        ({}, chunk(content='{"a":' * 10_000)),
        ({}, chunk(reasoning_content=WORDS)),
        (chunk(content="<think>"), chunk(content=WORDS)),
        (call_chunk("on", '{"a":"', index=0), call_chunk(None, WORDS, index=0)),
        ({}, chunk(reasoning_details=[{"type": "reasoning.encrypted", "data": DENSE}])),
    ],
    "openai": [
        ({}, event("output_text.delta", delta=WORDS)),
        ({}, event("reasoning_summary_text.delta", delta=WORDS)),
        ({}, event("function_call_arguments.delta", delta=WORDS)),
        ({}, event("output_item.done", item={"type": "reasoning", "encrypted_content": WORDS})),
    ],
    "anthropic": [
        (block("text"), delta(text=WORDS)),
        (block("thinking"), delta(thinking=WORDS)),
        (block("thinking"), delta(signature=WORDS)),
        (block("tool_use"), delta(partial_json=WORDS)),
    ],
    "gemini": [
        ({}, part(text=WORDS)),
        ({}, part(text=WORDS, thought=True)),
        ({}, part(functionCall={"name": "on", "args": {"a": DENSE}})),
    ],
    "ollama": [
        ({}, {"message": {"content": WORDS}}),
        ({}, {"message": {"thinking": WORDS}}),
        ({}, {"message": {"tool_calls": [{"function": {"arguments": {"a": DENSE}}}]}}),
    ],
}


class Flood:
    """Answers any request with `first`, and then with `again` until the client leaves."""

    def pour(self, first, again=b"", status=200):
        self.first, self.again, self.status = first, again, status

    async def handle(self, request):
        response = web.StreamResponse(status=self.status, headers={"Content-Type": "text/plain"})
        await response.prepare(request)
        with suppress(ConnectionError):
            await response.write(self.first)
            while self.again:
                await response.write(self.again * (1 + 2**16 // len(self.again)))
                await asyncio.sleep(0)
        return response


@pytest.fixture
async def flood(socket_enabled, monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS", ())
    flood, app = Flood(), web.Application()
    app.router.add_route("*", "/{path:.*}", flood.handle)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    flood.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    yield flood
    await runner.cleanup()


@pytest.fixture
def read(monkeypatch):
    """Return the responses that were opened. Each knows how much of it was read."""
    responses = []

    class Noted(transport.Response):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            responses.append(self)

    monkeypatch.setattr(transport, "Response", Noted)
    return responses


@pytest.mark.parametrize("provider", SERVERS)
async def test_a_reply_without_end_is_refused_early(flood, session, read, provider):
    frame = SERVERS[provider]().frame
    model = create_model(session, {"provider": provider, "base_url": flood.url, "model": "m"})
    floods = [(frame(first), frame(again)) for first, again in ENDLESS[provider]]
    floods += [(b'data: {"a":"', b"x"), (b'{"a":"', b"x"), (frame(json.loads(EMPTY_OBJECTS)), b"")]
    with memory_cap():
        for first, again in floods:
            flood.pour(first, again)
            assert "too large" in (await failure(model)).detail, again[:80]
            assert read[-1].size < 3 * 2**20
        flood.pour(b'{"error":[', b"{},", status=400)
        assert "HTTP 400" in (await failure(model)).detail
        assert read[-1].size < 2**17


@pytest.mark.parametrize("provider", SERVERS)
async def test_a_list_of_models_without_end_is_not_read(flood, session, read, provider):
    with memory_cap():
        for body in ((b'{"data":[', b"{},"), (EMPTY_OBJECTS,)):
            flood.pour(*body)
            with suppress(ModelError):  # A compatible server need keep no list.
                found = await find_server(session, {"provider": provider}, [flood.url])
                assert (provider.startswith("openai"), found.models) == (True, {})
    assert 0 < max(response.size for response in read) < 5 * 2**20


async def test_embeddings_without_end_are_refused(hass, flood):
    embedder = EndpointEmbedder(hass, {"embedding_url": flood.url, "embedding_model": "m"})
    nested = b'{"data":[' + b"[[[[[]]]]]," * 350_000 + b"[]]}"
    for body, cause in (
        ((b'{"data":[', b"1,"), "bad_reply"),
        ((nested,), "bad_reply"),
        ((b'{"error":[', b"{},", 503), "refused"),
    ):
        flood.pour(*body)
        with pytest.raises(TranslatedError):  # Loads numpy, which is no part of the reading.
            await embedder.check()
        with memory_cap(), pytest.raises(TranslatedError) as caught:
            await embedder.check()
        assert caught.value.key == cause


@pytest.mark.parametrize("provider", SERVERS)
async def test_a_long_reply_is_still_whole(socket_enabled, session, provider):
    say = Say(("word" * 500 + " ") * 50, "hmm " * 25_000, [("write", {"text": "x" * 200_000})])
    async with SERVERS[provider]() as server:
        server.script = [say]
        message = (await complete(model_at(session, server, thinking=True))).message
    assert (message.text, message.calls[0].arguments) == (say.text.strip(), say.calls[0][1])
