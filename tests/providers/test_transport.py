"""Servers that are down, slow or unwilling."""

import asyncio
import logging
import random
import socket
import traceback
from contextlib import aclosing

import pytest

from custom_components.achai.agent.model import Fault, Text
from custom_components.achai.providers import transport
from custom_components.achai.providers.transport import EventReader
from tests.vendor_server import Body, Chunks, Drop, Hang, HttpError, VendorServer, chunk

from .asking import complete, failure, pieces, prompt, splits

KEY = "0f9e8d7c-secret-6b5a"


@pytest.fixture(autouse=True)
def delays(monkeypatch):
    """Record the waits between tries, and skip them."""
    waited = []
    sleep = asyncio.sleep

    async def record(seconds):
        if seconds >= transport.RETRY_DELAYS[0]:
            waited.append(seconds)
            seconds = 0
        await sleep(seconds)

    monkeypatch.setattr(asyncio, "sleep", record)
    return waited


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        (HttpError(401), Fault.AUTH),
        (HttpError(403), Fault.AUTH),
        (Body([{"error": {"message": "API key not valid."}}], 400), Fault.AUTH),
        (HttpError(402), Fault.QUOTA),
        (HttpError(429, code="insufficient_quota"), Fault.QUOTA),
        (HttpError(403, code="AccountOverdueError"), Fault.QUOTA),
        (HttpError(400, code="context_length_exceeded"), Fault.OVERFLOW),
        (HttpError(500, type="exceed_context_size_error"), Fault.OVERFLOW),
        (HttpError(400, metadata={"raw": "prompt is too long"}), Fault.OVERFLOW),
        (HttpError(404, "The model `x` does not exist."), Fault.UNKNOWN_MODEL),
        (HttpError(404, code="InvalidEndpointOrModel.NotFound"), Fault.UNKNOWN_MODEL),
        (HttpError(400, "Model Not Exist"), Fault.UNKNOWN_MODEL),
        (Body({"error": "model 'x' not found"}, 404), Fault.UNKNOWN_MODEL),
        (Body("404 page not found", 404, "text/plain"), Fault.UNREACHABLE),
        (HttpError(403, "Your input was flagged."), Fault.REJECTED),
        (HttpError(404, "No endpoints found that support tool use."), Fault.REJECTED),
        (HttpError(400), Fault.REJECTED),
        (HttpError(404, code="DeploymentNotFound"), Fault.UNKNOWN_MODEL),
        (HttpError(400, "Cannot truncate prompt with n_keep (9) >= n_ctx (4)"), Fault.OVERFLOW),
        (HttpError(402, "You requested up to 65536 tokens, but can only afford 7."), Fault.QUOTA),
    ],
)
async def test_a_lasting_error_is_named_and_not_retried(vendor, model, error, fault):
    vendor.script = [error]
    assert (await failure(model)).fault is fault
    assert len(vendor.requests) == 1


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (HttpError(503), Fault.SERVER),
        (HttpError(429), Fault.RATE_LIMIT),
        (Drop(), Fault.CUT_OFF),
        (Body("<h1>Gateway Time-out</h1>", 504, "text/html"), Fault.TIMEOUT),
        (Chunks(chunk(reasoning_content="Hmm."), chunk("error")), Fault.SERVER),
    ],
)
async def test_a_passing_error_gets_two_more_tries(vendor, model, delays, step, fault):
    vendor.script = [step, step, "Fine.", step, step, step]
    assert (await complete(model)).message.text == "Fine."
    assert (await failure(model)).fault is fault
    assert delays == [0.25, 1.0] * 2


@pytest.mark.parametrize(
    ("headers", "delay"),
    [
        ({"Retry-After": "3"}, 3),
        ({"retry-after-ms": "1500", "Retry-After": "2"}, 1.5),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0.25),
        ({"Retry-After": "soon"}, 0.25),
        ({"Retry-After": "nan"}, 0.25),
    ],
)
async def test_retry_after_is_honoured(vendor, model, delays, headers, delay):
    vendor.script = [HttpError(429, headers=headers)]
    await complete(model)
    assert delays == [delay]


@pytest.mark.parametrize("value", ["30", "Fri, 01 Jan 2100 00:00:00 GMT"])
async def test_nobody_is_kept_waiting_for_a_late_retry(vendor, model, delays, value):
    vendor.script = [HttpError(429, headers={"Retry-After": value})]
    assert (await failure(model)).fault is Fault.RATE_LIMIT
    assert delays == []


async def test_a_server_that_is_down(vendor, model):
    await vendor.stop()
    assert (await failure(model)).fault is Fault.UNREACHABLE


@pytest.mark.parametrize("address", ["", "http://[", "ftp://127.0.0.1/v1"])
async def test_an_address_that_is_none(make_model, address):
    assert "not an http" in (await failure(make_model(base_url=address))).detail


async def test_the_connect_timeout(make_model):
    # It listens and never speaks, so the TLS handshake does not end.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"https://127.0.0.1:{silent.getsockname()[1]}/v1"
        error = await failure(make_model(base_url=address, connect_timeout=0.05))
    assert (error.fault, error.detail) == (Fault.UNREACHABLE, "no connection in 0.05 s")


@pytest.mark.parametrize("events", [(), (chunk(content="Well"),)])
async def test_the_stall_timeout_closes_the_request(vendor, make_model, events):
    vendor.script = [hang := Hang(*events)]
    error = await failure(make_model(stall_timeout=0.3))
    assert (error.fault, error.detail) == (Fault.TIMEOUT, "nothing arrived for 0.3 s")
    await hang.left.wait()
    assert len(vendor.requests) == 1


async def test_the_total_timeout_ends_a_trickle(vendor, make_model):
    vendor.script = [Chunks(*[b": wait\n\n", 0.02] * 500)]
    error = await failure(make_model(total_timeout=0.2))
    assert (error.fault, error.detail) == (Fault.TIMEOUT, "no whole reply in 0.2 s")


@pytest.mark.parametrize("events", [(), (chunk(content="Well"),)])
async def test_cancelling_closes_the_request(vendor, model, events):
    vendor.script = [hang := Hang(*events)]
    task = asyncio.create_task(pieces(model))
    await hang.started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await hang.left.wait()


async def test_text_arrives_early_and_closing_closes_the_request(vendor, model):
    vendor.script = [hang := Hang(chunk(content="Well"))]
    async with aclosing(model.stream(prompt())) as stream:
        assert await anext(stream) == Text("Well")
    await hang.left.wait()


async def test_a_connection_serves_the_next_request(vendor, model):
    await complete(model)
    await complete(model)
    assert len(vendor.connections) == 1


@pytest.mark.parametrize(
    "step",
    [
        HttpError(401, f"Wrong key {KEY}."),
        HttpError(401, f"Wrong key {KEY[:8]}****{KEY[-4:]}."),
        HttpError(500, "x" * 380 + KEY),
        Body(f"Authorization: Bearer {KEY}", 400, "text/plain"),
        Chunks({"error": {"message": KEY}}),
        Chunks(f"data: {KEY}\n\n".encode()),
        Body("", 302, headers={"Location": f"/login/{KEY}"}),
    ],
)
async def test_an_echoed_key_is_in_no_error_or_log(vendor, make_model, caplog, step):
    caplog.set_level(logging.DEBUG)
    vendor.script = [step] * 3
    error = await failure(make_model(api_key=f" {KEY}\n"))
    assert vendor.keys_seen[0] == f"Bearer {KEY}"
    assert KEY[:8] not in "".join(traceback.format_exception(error)) + caplog.text


async def test_a_redirect_is_not_followed(vendor, make_model):
    async with VendorServer() as other:
        vendor.script = [Body("", 307, headers={"Location": f"{other.url}/chat/completions"})]
        error = await failure(make_model(api_key=KEY))
    assert error.fault is Fault.UNREACHABLE
    assert other.url in error.detail
    assert other.keys_seen == []


@pytest.mark.parametrize(
    "step",
    [
        Chunks(b"data: " + b"x" * 5 * 2**20),
        Body('{"a":"' + "x" * 9 * 2**20 + '"}'),
        Chunks(*[b": " + b"x" * 2**20 + b"\n\n"] * 65),
    ],
    ids=["event", "body", "stream"],
)
async def test_a_reply_without_end_is_refused(vendor, model, step):
    vendor.script = [step]
    assert "too large" in (await failure(model)).detail


async def test_a_server_may_forbid_a_retry(vendor, model):
    vendor.script = [HttpError(500, headers={"x-should-retry": "false"})]
    assert (await failure(model)).fault is Fault.SERVER
    assert len(vendor.requests) == 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_split_reads_alike(line_end):
    stream = (
        "\ufeffdata: 灯\u2028亮\n\n: comment\n\n\nevent: x\nid: 1\ndata:a\ndata:  b\n\n"
        "data:\n\ndata: c: d\n\ndata: last"
    )
    for chunks in splits(stream.replace("\n", line_end).encode(), random.Random(1), 200):
        reader = EventReader()
        events = [event.decode() for chunk in chunks for event in reader.feed(chunk)]
        assert events == ["灯\u2028亮", "a\n b", "c: d"]
        assert reader.finish() == b"last"
