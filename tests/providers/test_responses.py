"""What is particular to OpenAI's Responses API."""

import pytest

from custom_components.achai.agent.model import Fault
from tests.vendor_server import DONE, Body, Chunks, HttpError, Say, VendorServer

from .asking import HELLO, TURN_ON, complete, failure, with_results
from .responses_server import ResponsesServer, event
from .servers import model_at

THINKS = Say("One moment.", "Hmm.", [(TURN_ON.name, {"name": "Lamp"})])


@pytest.fixture
async def vendor(socket_enabled):
    async with ResponsesServer() as server:
        yield server
    assert server.rejections == []


def kinds(body):
    return [item.get("type") or item["role"] for item in body["input"][2:]]


async def test_tools_go_with_thinking_and_nothing_is_stored(session, vendor):
    model = model_at(session, vendor, thinking=True, max_tokens=5)
    vendor.script = [THINKS]
    chat = (HELLO, *with_results((await complete(model)).message))
    await complete(model, *chat)
    body = vendor.requests[-1]
    assert (body["store"], body["tools"][0]["strict"]) == (False, False)
    assert body["reasoning"]["effort"] == "medium"
    assert kinds(body) == ["reasoning", "assistant", "function_call", "function_call_output"]
    assert body["input"][3]["phase"] == "commentary"

    await complete(model_at(session, vendor, model="another"), *chat)
    assert "reasoning" not in kinds(vendor.requests[-1])
    vendor.script = [HttpError(400, "The encrypted content for item rs_1 could not be verified.")]
    await complete(model, *chat)
    assert "reasoning" not in kinds(vendor.requests[-1])


async def test_a_demand_is_met_and_remembered(session, vendor):
    for settings, accepts, error in (
        ({}, lambda b: "reasoning" not in b, "Unsupported parameter: 'reasoning.effort'"),
        ({}, lambda b: "include" not in b, "Encrypted content is not supported with this model."),
        ({"temperature": 0}, lambda b: "temperature" not in b, "'temperature' is not supported"),
        (
            {},
            lambda b: b["reasoning"] == {"effort": "minimal"},
            "Unsupported value: 'none' is not supported with this model. reasoning.effort",
        ),
        (
            {"thinking": True},
            lambda b: b["reasoning"] == {"effort": "medium"},
            "Your organization must be verified to generate reasoning summaries.",
        ),
    ):
        vendor.requests.clear()
        vendor.rule = lambda body, ok=accepts, e=error: None if ok(body) else HttpError(400, e)
        model = model_at(session, vendor, **settings)
        await complete(model)
        await complete(model)
        assert [*map(accepts, vendor.requests)] == [False, True, True], error


async def test_other_ends_of_a_reply(session, vendor):
    model = model_at(session, vendor)
    message = {"type": "message", "content": [{"type": "output_text", "text": "Hi."}]}
    for step in (
        Body({"object": "response", "status": "completed", "error": None, "output": [message]}),
        Chunks(*vendor.events(Say("Hi."), {}), DONE, done=False),
    ):
        vendor.script = [step]
        assert (await complete(model)).message.text == "Hi."
    full = {"status": "failed", "error": {"code": "context_length_exceeded", "message": "No."}}
    filtered = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
    for last, fault in (
        (event("failed", response=full), Fault.OVERFLOW),
        (event("incomplete", response=filtered), Fault.REJECTED),
    ):
        vendor.script = [Chunks(last, done=False)]
        assert (await failure(model)).fault is fault


async def test_an_address_or_key_that_only_chats_keeps_working(session, socket_enabled):
    class Restricted(VendorServer):
        async def _handle(self, request):
            if request.path != "/v1/responses":
                return await super()._handle(request)
            self.keys_seen.append(None)
            return HttpError(401, "Missing scopes: api.responses.write.").response()

    for kind in (VendorServer, Restricted):
        async with kind() as server:
            model = model_at(session, server, provider="openai")
            server.script = ["One.", "Two."]
            assert [(await complete(model)).message.text for _ in range(2)] == ["One.", "Two."]
            assert (len(server.requests), len(server.keys_seen)) == (2, 3)
