"""The demo against a real llama.cpp server at ACHAI_LLAMA_URL.

Pytest collects this file only when it is named. It proves the wire, not the quality of answers, and
is written so that even a model of 135M parameters can pass.
"""

import os
from collections.abc import Iterator

import pytest

from demo import Json
from demo.client import Client, connected, logged_in
from demo.state import State
from tests.demo.launch import started

pytestmark = [pytest.mark.timeout(600), pytest.mark.usefixtures("socket_enabled")]


@pytest.fixture(scope="module")
def url() -> str:
    if not (url := os.environ.get("ACHAI_LLAMA_URL")):
        pytest.fail("Set ACHAI_LLAMA_URL to a llama.cpp server, as docs/development.md shows.")
    return url


@pytest.fixture(scope="module")
def demo(tmp_path_factory, url) -> Iterator[State]:
    flags = ("--provider=llama_cpp", f"--base-url={url}")
    with started(tmp_path_factory.mktemp("demo"), *flags) as demo:
        yield demo.state


async def reconfigure(demo: State, kind: str, *changes: Json) -> None:
    """Go through a subentry's forms, keeping what they suggest except for `changes`."""
    flows = "/api/config/config_entries/subentries/flow"
    async with connected(demo) as client, logged_in(demo) as http:
        found = await client.command("config_entries/subentries/list", entry_id=demo.entry_id)
        subentry_id = next(sub["subentry_id"] for sub in found if sub["subentry_type"] == kind)
        start = {"handler": [demo.entry_id, kind], "subentry_id": subentry_id}
        form = await (await http.post(flows, json=start)).json()
        for change in changes:
            suggested = {
                field["name"]: value
                for field in form["data_schema"]
                if (value := (field.get("description") or {}).get("suggested_value")) is not None
            }
            answer = await http.post(f"{flows}/{form['flow_id']}", json=suggested | change)
            form = await answer.json()
        assert form.get("reason") == "reconfigure_successful", form
        # Saving starts a reload. This one queues behind it, and so waits for it.
        await http.post(f"/api/config/config_entries/entry/{demo.entry_id}/reload")


async def ask(client: Client, text: str) -> Json:
    fields = {"text": text, "conversation_id": "cache"}
    done = await client.command(
        "call_service", domain="achai", service="ask", service_data=fields, return_response=True
    )
    return done["response"]


@pytest.fixture
async def client(demo, socket_enabled):
    await reconfigure(demo, "model", {}, {}, {"temperature": 0, "max_tokens": 64})
    await reconfigure(demo, "conversation", {"llm_hass_api": ["assist"], "reflexes": False})
    async with connected(demo) as client:
        yield client


async def test_a_reply_arrives_in_pieces(client):
    pieces = [piece async for piece in client.say("Tell me about the moon.")]
    assert len(pieces) > 3, pieces


async def test_a_second_turn_hits_the_prompt_cache(client):
    first = await ask(client, "Tell me about the moon.")
    second = await ask(client, "And about the sun?")
    assert (first["handled_by"], second["handled_by"]) == ("model", "model")
    assert second["usage"]["output_tokens"] > 0
    assert second["usage"]["cached_tokens"] > 0.9 * first["usage"]["input_tokens"] > 500


async def test_the_models_tool_call_is_run(demo, client):
    # A tiny model calls a tool only when it is offered few, so this agent gets none of the home's.
    await reconfigure(demo, "conversation", {"llm_hass_api": []})
    events = [data async for data in client.run_assist("Calculate 1234 * 5678.")]
    deltas = [data["chat_log_delta"] for data in events if "chat_log_delta" in data]
    results = [delta for delta in deltas if delta.get("role") == "tool_result"]
    assert results, "".join(delta.get("content") or "" for delta in deltas)
    assert results[0]["tool_name"] == "math__calculate"
    assert results[0]["result"] == {"data": {"result": "7006652"}, "error": False}
