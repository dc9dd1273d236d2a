"""Stand between an agent and a real model server, and note what each request cost."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from demo import HOST, Json

PASSED_ON = ("Authorization", "Content-Type")


@dataclass
class Exchange:
    """One chat request. The counts are the server's, and stay 0 if it was cut off before them."""

    body: Json
    prompt_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0
    wrote: str = ""  # Its text and its calls.

    def take(self, line: bytes) -> None:
        """Read a line of a reply from OpenAI's, llama.cpp's or Ollama's API."""
        try:
            data = json.loads(line.removeprefix(b"data:"))
        except ValueError:
            return
        if timings := data.get("timings"):
            self.cached_tokens, self.written_tokens = timings["cache_n"], timings["predicted_n"]
            self.prompt_tokens = timings["cache_n"] + timings["prompt_n"]
        elif usage := data.get("usage"):
            self.cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0)
            self.prompt_tokens = usage["prompt_tokens"]
            self.written_tokens = usage["completion_tokens"]
        elif "eval_count" in data:
            self.prompt_tokens, self.written_tokens = data["prompt_eval_count"], data["eval_count"]
        choice = (data.get("choices") or [data])[0]
        message = choice.get("delta") or choice.get("message") or {}
        self.wrote += message.get("content") or ""
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"].get("name"), call["function"].get("arguments", "")
            self.wrote += f"⟨{name}⟩" if name else ""
            self.wrote += arguments if isinstance(arguments, str) else json.dumps(arguments)


@dataclass
class Relay:
    """Passes every request on, and streams the reply back as it comes."""

    upstream: str
    http: aiohttp.ClientSession
    url: str = ""
    exchanges: list[Exchange] = field(default_factory=list)
    mark: str = ""

    def spoil_cache(self) -> None:
        """Start each system prompt with a new mark, so that the server has to read it anew."""
        self.mark = f"#{secrets.token_hex(2)}\n"

    async def handle(self, request: web.Request) -> web.StreamResponse:
        raw, exchange = await request.read(), Exchange({})
        if request.path.endswith(("/chat/completions", "/api/chat")):
            self.exchanges.append(exchange := Exchange(json.loads(raw)))
            first = exchange.body["messages"][0]
            if self.mark and first["role"] == "system":
                first["content"] = self.mark + first["content"]
                raw = json.dumps(exchange.body).encode()
        headers = {key: request.headers[key] for key in PASSED_ON if key in request.headers}
        url, whole = self.upstream + request.path_qs, b""
        try:
            answer = await self.http.request(request.method, url, data=raw, headers=headers)
        except aiohttp.ClientError as err:
            raise web.HTTPBadGateway(text=str(err)) from err
        response = web.StreamResponse(status=answer.status)
        response.content_type = answer.content_type
        try:
            with suppress(ConnectionError):  # An agent may hang up on a reply that never ends.
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    *lines, whole = (whole + chunk).split(b"\n")
                    for line in lines:
                        exchange.take(line)
                    await response.write(chunk)
                exchange.take(whole)
        finally:
            answer.close()
        return response


@asynccontextmanager
async def relay_to(base_url: str) -> AsyncIterator[Relay]:
    """Yield a relay, whose `url` stands in for `base_url`."""
    root = base_url.rstrip("/").removesuffix("/v1")
    # No total limit, as a CPU can take minutes over a long prompt.
    timeout, connector = aiohttp.ClientTimeout(), aiohttp.TCPConnector(force_close=True)
    async with aiohttp.ClientSession(timeout=timeout, connector=connector) as http:
        relay, app = Relay(root, http), web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", relay.handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await runner.setup()
        try:
            await web.TCPSite(runner, HOST, 0).start()
            relay.url = f"http://{HOST}:{runner.addresses[0][1]}"
            yield relay
        finally:
            await runner.cleanup()
