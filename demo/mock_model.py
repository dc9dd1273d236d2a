"""An OpenAI-compatible server on loopback, whose model follows a script."""

import asyncio
import json
import re
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from demo import HOST, Json
from demo.flows import Model
from demo.mock_script import Call, next_step

NAME = "scripted"
PAUSE = 0.02  # Seconds between pieces, so that a reply is seen to stream.
ENTITY_NAMES = web.AppKey("entity_names", list[str])


def message_for(step: Call | str) -> Json:
    if isinstance(step, str):
        return {"role": "assistant", "content": step}
    function = {"name": step.name, "arguments": json.dumps(step.arguments, ensure_ascii=False)}
    call = {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def deltas_of(message: Json) -> Iterator[Json]:
    yield {"role": "assistant"}
    for index, call in enumerate(message.get("tool_calls", ())):
        yield {"tool_calls": [call | {"index": index}]}
    for piece in re.findall(r"(?s).{1,12}", message["content"] or ""):
        yield {"content": piece}


def packet(kind: str, **choice: object) -> str:
    head = {"id": NAME, "object": kind, "created": 0, "model": NAME}
    return json.dumps(head | {"choices": [{"index": 0, "finish_reason": None} | choice]})


async def list_models(request: web.Request) -> web.Response:
    model = {"id": NAME, "object": "model", "created": 0, "owned_by": "achai"}
    return web.json_response({"object": "list", "data": [model]})


async def complete(request: web.Request) -> web.StreamResponse:
    try:
        body = await request.json()
        message = message_for(next_step(body, request.app[ENTITY_NAMES]))
    except ValueError, LookupError, TypeError:
        error = {"message": "The body must be JSON with a list of messages."}
        return web.json_response({"error": error}, status=400)
    reason = "tool_calls" if "tool_calls" in message else "stop"
    if not body.get("stream"):
        whole = packet("chat.completion", message=message, finish_reason=reason)
        return web.json_response(text=whole)
    events = [packet("chat.completion.chunk", delta=delta) for delta in deltas_of(message)]
    events += [packet("chat.completion.chunk", delta={}, finish_reason=reason), "[DONE]"]
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    with suppress(ConnectionError):  # The turn was cancelled.
        for event in events:
            await asyncio.sleep(PAUSE)
            await response.write(f"data: {event}\n\n".encode())
    return response


@asynccontextmanager
async def mock_model(port: int, entity_names: list[str]) -> AsyncIterator[Model]:
    app = web.Application()
    app[ENTITY_NAMES] = entity_names
    app.add_routes([web.get("/v1/models", list_models), web.post("/v1/chat/completions", complete)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, HOST, port).start()
        yield Model(f"http://{HOST}:{port}/v1", NAME)
    finally:
        await runner.cleanup()
