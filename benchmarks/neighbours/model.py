"""An OpenAI-compatible server that makes the call which a sentence spells out."""

import asyncio
import json
import re
import zlib
from collections import Counter

from aiohttp import web

from benchmarks.neighbours.journal import Journal
from demo import Json

CHANCES = {
    "HTTP 500": 0.02,
    "HTTP 429": 0.01,
    "hangs up": 0.02,
    "stalls": 0.005,
    "stream cut": 0.02,
    "stream garbled": 0.01,
}
STALL_SECONDS = 3
WIDTH = 384  # As the built-in models have.

JOB = re.compile(r"\bjob\d+\b")
_ORDER = re.compile(r"Kindly use (\w+) with (\{.*?\})")


def order(tool: str, **arguments: object) -> str:
    """Return words that no reflex takes, and on which this model calls `tool` once."""
    return f"Kindly use {tool} with {json.dumps(arguments)}"


def _packet(delta: Json, finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


def vector_of(text: str) -> list[int]:
    counts = Counter(zlib.crc32(word.encode()) % WIDTH for word in text.lower().split())
    return [counts[index] for index in range(WIDTH)]


class Model:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._tries = journal, Counter()
        self.app = web.Application()
        self.app.router.add_get("/v1/models", self._list)
        self.app.router.add_post("/v1/embeddings", self._embed)
        self.app.router.add_post("/v1/chat/completions", self._complete)

    async def _list(self, _: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": "stub", "object": "model"}]})

    async def _embed(self, request: web.Request) -> web.Response:
        texts = (await request.json())["input"]
        data = [{"index": n, "embedding": vector_of(text)} for n, text in enumerate(texts)]
        return web.json_response({"data": data})

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        said = next(m["content"] for m in reversed(body["messages"]) if m["role"] == "user")
        # Notes, such as recalled memories, come before what was said.
        sentence, last = said.rpartition("\n")[2], body["messages"][-1]["role"]
        occasion = (*JOB.findall(said)[-1:], last, "tools" in body)
        self._tries[occasion] += 1
        attempt = (*occasion, self._tries[occasion])
        fault = self._journal.draw_fault("Model", attempt, CHANCES)
        if "tools" not in body:
            delta = {"content": "SUMMARY: They spoke of the house and its chores."}
        elif last == "user" and (wanted := _ORDER.search(sentence)):
            function = {"name": wanted[1], "arguments": wanted[2]}
            call = {"index": 0, "id": f"call_{self._tries.total()}", "function": function}
            delta = {"tool_calls": [call | {"type": "function"}]}
        else:
            delta = {"content": "That is seen to, and there is nothing more to tell."}
        return await self._stream(request, delta, fault)

    async def _stream(
        self, request: web.Request, delta: Json, fault: str | None
    ) -> web.StreamResponse:
        if fault and fault.startswith("HTTP"):
            return web.json_response({"error": {"message": "Busy."}}, status=int(fault[-3:]))
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        if fault != "hangs up":
            await response.prepare(request)
            await response.write(_packet({"role": "assistant"} | delta))
        if fault == "stalls":
            await asyncio.sleep(STALL_SECONDS)
        if fault == "stream garbled":
            await response.write(b'data: {"choices": [{"del\n\n')
        elif fault:
            request.protocol.force_close()
        else:
            finish = "tool_calls" if "tool_calls" in delta else "stop"
            await response.write(_packet({}, finish) + b"data: [DONE]\n\n")
        return response
