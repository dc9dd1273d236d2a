"""A scripted Chat Completions server on loopback, which refuses what real ones refuse.

Each accepted chat request takes the next step of `script`:

- a `str`: that text, streamed word by word;
- a list of `(tool_name, arguments)`: those calls (arguments given as a `str` are sent as they are);
- `Say`, `Chunks`, `Body`, `HttpError`, `Hang` or `Drop`.

The other protocols' servers override the methods from `is_chat` to `seen`.
"""

import asyncio
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

from aiohttp import web
from jsonschema import Draft202012Validator, SchemaError
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from pydantic import TypeAdapter, ValidationError

DEFAULT_TEXT = "This is the scripted answer."
DONE = b"data: [DONE]\n\n"
USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 10,
    "total_tokens": 110,
    "prompt_tokens_details": {"cached_tokens": 60},
}

type Json = dict[str, Any]
type Event = Json | bytes | float
"""A chunk, raw bytes, or a pause in seconds."""

_REQUEST = TypeAdapter(CompletionCreateParamsStreaming)
_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def chunk(finish_reason: str | None = None, **delta: Any) -> Json:
    """Return one chunk of a stream."""
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "test-model",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    }


def call_chunk(name: str | None, arguments: Any, **fields: Any) -> Json:
    """Return a chunk with one delta of a call. `fields` are its index, id and so on."""
    function = {"arguments": arguments} | ({} if name is None else {"name": name})
    return chunk(tool_calls=[fields | {"function": function}])


def text_chunks(text: str) -> list[Json]:
    """Return the chunks of a whole reply in words."""
    pieces = re.findall(r"[!-~]+\s*|.{1,2}", text, re.DOTALL)
    return [chunk(role="assistant", content=""), *(chunk(content=p) for p in pieces), chunk("stop")]


def calls_chunks(calls: Sequence[tuple[str, Any]], id_prefix: str = "call") -> list[Json]:
    """Return the chunks of a whole reply that makes calls."""
    chunks = [chunk(role="assistant", content=None)]
    for index, (name, arguments) in enumerate(calls):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        half = len(text) // 2
        chunks += [
            call_chunk(name, "", index=index, id=f"{id_prefix}_{index}", type="function"),
            call_chunk(None, text[:half], index=index),
            call_chunk(None, text[half:], index=index),
        ]
    return [*chunks, chunk("tool_calls")]


@dataclass
class Say:
    """A whole reply, in any protocol. `cut` says that the limit on tokens ended it."""

    text: str = ""
    thinking: str = ""
    calls: Sequence[tuple[str, Any]] = ()
    cut: bool = False


@dataclass
class Seen:
    """A request, in no protocol's shape.

    A message is `("user", text)`, `("assistant", text)`, `("call", name, arguments)` or
    `("result", content)`.
    """

    system: str = ""
    messages: list[tuple[Any, ...]] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    structure: Json | None = None
    pictures: list[str] = field(default_factory=list)


class Chunks:
    """Exactly these events, and then [DONE] unless `done` is false."""

    def __init__(self, *events: Event, done: bool = True) -> None:
        self.events = (*events, DONE) if done else events


class Drop:
    """These events, and then the connection breaks. With none, it breaks before the headers."""

    def __init__(self, *events: Event) -> None:
        self.events = events


class Hang:
    """These events, and then silence until `release()` or until the client leaves.

    `started` is set when the silence begins, and `left` when the client has closed the request.
    After a release, the stream goes on with `then`: a text or a list of calls.
    """

    def __init__(self, *events: Event, then: str | list[tuple[str, Any]] = DEFAULT_TEXT) -> None:
        self.events = events
        self.then = then
        self.started = asyncio.Event()
        self.left = asyncio.Event()
        self.released = asyncio.Event()

    def release(self) -> None:
        self.released.set()


@dataclass
class Body:
    """One response that is not a stream: JSON, or a `str` as it is."""

    content: Any
    status: int = 200
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)

    def response(self) -> web.Response:
        text = self.content if isinstance(self.content, str) else json.dumps(self.content)
        return web.Response(
            text=text, status=self.status, content_type=self.content_type, headers=self.headers
        )


class HttpError(Body):
    """An error in OpenAI's shape. `fields` are its code, param and type."""

    def __init__(
        self,
        status: int,
        message: str = "Something went wrong.",
        *,
        headers: dict[str, str] | None = None,
        **fields: Any,
    ) -> None:
        super().__init__({"error": {"message": message} | fields}, status, headers=headers or {})


type Step = str | list[tuple[str, Any]] | Say | Chunks | Body | Hang | Drop


class VendorServer:
    """Use as `async with VendorServer() as server`."""

    provider = "openai_compatible"
    base_path = "/v1"
    content_type = "text/event-stream"

    def __init__(self, api_key: str | None = None) -> None:
        self.url = ""
        self.api_key = api_key
        self.script: list[Step] = []
        self.requests: list[Json] = []
        """The body of every chat request, refused ones included."""
        self.raw_requests: list[bytes] = []
        self.rejections: list[str] = []
        """How requests broke the protocol."""
        self.keys_seen: list[str | None] = []
        """The Authorization header of every request, to any path."""
        self.connections: set[object] = set()
        self.rule: Callable[[Json], Step | None] = lambda body: None
        """A vendor's own demand: it returns the error for a body that breaks it, or any step."""
        self.count: Callable[[Json], int] | None = None
        """A tokenizer, for the usage of a reply. Without one, that is always `USAGE`."""
        self.pages: dict[str, Body] = {
            "/v1/models": Body({"object": "list", "data": [{"id": "test-model"}]})
        }
        """What GET gives, by path."""
        self.open_paths: set[str] = set()
        """The paths that need no key."""

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}{self.base_path}"
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.stop()

    async def stop(self) -> None:
        """Go down, so that connections are refused."""
        if self._runner.server:
            await self._runner.cleanup()

    def is_chat(self, request: web.Request) -> bool:
        return (request.method, request.path) == ("POST", "/v1/chat/completions")

    def key_of(self, request: web.Request) -> str | None:
        key = request.headers.get("Authorization", "")
        return key.removeprefix("Bearer ") if key.startswith("Bearer ") else None

    def error(self, status: int, message: str, headers: dict[str, str] | None = None) -> Body:
        fields = {400: {"type": "invalid_request_error"}, 401: {"code": "invalid_api_key"}}
        return HttpError(status, message, headers=headers, **fields.get(status, {}))

    def error_event(self, message: str) -> Event:
        return {"error": {"message": message}}

    def overflow(self) -> Body:
        return self.error(400, "This model's maximum context length is 8192 tokens.")

    def flaws(self, body: Json) -> Iterator[str]:
        return flaws(body)

    def events(self, say: Say, body: Json) -> list[Event]:
        events: list[Any] = [chunk(reasoning_content=say.thinking)] if say.thinking else []
        if say.text or not say.calls:
            events += text_chunks(say.text)[:-1]
        if say.calls:
            events += calls_chunks(say.calls, f"call_{len(self.requests)}")[:-1]
        events.append(chunk("length" if say.cut else "tool_calls" if say.calls else "stop"))
        if body.get("stream_options", {}).get("include_usage"):
            usage = {"prompt_tokens": self.count(body)} if self.count else USAGE
            events.append(chunk() | {"choices": [], "usage": usage})
        return [*events, DONE]

    def frame(self, event: Json) -> bytes:
        return f"data: {json.dumps(event)}\n\n".encode()

    def seen(self, body: Json) -> Seen:
        seen = Seen(tools=[tool["function"]["name"] for tool in body.get("tools", [])])
        seen.structure = body.get("response_format", {}).get("json_schema", {}).get("schema")
        for message in body["messages"]:
            role, content = message["role"], message["content"]
            if isinstance(content, list):
                urls = [part["image_url"]["url"] for part in content if "image_url" in part]
                seen.pictures += [url.partition(";base64,")[2] for url in urls]
                content = "".join(part.get("text", "") for part in content)
            if role == "system":
                seen.system = content
            elif content:
                seen.messages.append(("result" if role == "tool" else role, content))
            for call in message.get("tool_calls", []):
                function = call["function"]
                seen.messages.append(("call", function["name"], json.loads(function["arguments"])))
        return seen

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        self.keys_seen.append(request.headers.get("Authorization"))
        self.connections.add(request.transport)
        is_chat = self.is_chat(request)
        if is_chat:
            self.raw_requests.append(await request.read())
            self.requests.append(body := json.loads(self.raw_requests[-1]))
        elif request.method != "GET" or request.path not in self.pages:
            return web.Response(status=404, text="404 page not found")
        key = self.key_of(request)
        if self.api_key and key != self.api_key and request.path not in self.open_paths:
            return self.error(401, f"Incorrect API key provided: {key or ''}").response()
        if not is_chat:
            return self.pages[request.path].response()
        if flaw := next(self.flaws(body), None):
            self.rejections.append(flaw)
            return self.error(400, flaw).response()
        step = self.rule(body) or (self.script.pop(0) if self.script else DEFAULT_TEXT)
        if isinstance(step, Body):
            return step.response()
        return await self._stream(request, body, step)

    async def _stream(self, request: web.Request, body: Json, step: Step) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": self.content_type})

        async def send(events: Sequence[Event]) -> None:
            for event in events:
                await response.prepare(request)
                if isinstance(event, float):
                    await asyncio.sleep(event)
                elif isinstance(event, bytes):
                    await response.write(event)
                else:
                    await response.write(self.frame(event))

        if isinstance(step, Chunks | Drop | Hang):
            await send(step.events)
        if isinstance(step, Drop):
            if step.events:  # aiohttp discards what its reader has not taken when a break comes.
                await asyncio.sleep(0.05)
            request.transport.close()
        if isinstance(step, Hang):
            step.started.set()
            try:
                await step.released.wait()
            except asyncio.CancelledError:
                step.left.set()
                raise
            step = step.then
        if isinstance(step, str | list):
            step = Say(step) if isinstance(step, str) else Say(calls=step)
        if isinstance(step, Say):
            await send(self.events(step, body))
        return response


def flaws(body: Json) -> Iterator[str]:
    """Yield what a strict server would refuse in a request."""
    try:
        _exhaust(_REQUEST.validate_python(body))
    except ValidationError as err:
        yield f"The request does not fit the SDK's types: {err.errors()[0]['loc']}"
        return
    if body.get("tools") == []:
        yield "Invalid 'tools': an array of at least one is expected."
    names = [tool["function"]["name"] for tool in body.get("tools", [])]
    if len(set(names)) < len(names):
        yield "Tool names must be unique."
    for tool in body.get("tools", []):
        schema = tool["function"].get("parameters", {"type": "object"})
        if schema.get("type") != "object" or {"anyOf", "oneOf", "allOf", "enum", "not"} & {*schema}:
            yield "A schema must have type 'object', and no combinator at the top level."
        if flaw := schema_flaw(schema):
            yield f"Invalid schema for function '{tool['function']['name']}': {flaw}"
    for message in body["messages"]:
        names += [call["function"]["name"] for call in message.get("tool_calls", [])]
    yield from (f"Invalid tool name {name!r}." for name in names if not _TOOL_NAME.fullmatch(name))
    yield from _history_flaws(body["messages"])


def schema_flaw(schema: Json) -> str:
    """Return why a schema is not valid under draft 2020-12, if it is not."""
    return _schema_flaw(json.dumps(schema))


@cache
def _schema_flaw(text: str) -> str:
    try:
        Draft202012Validator.check_schema(json.loads(text), format_checker=None)
    except SchemaError as err:
        return err.message
    return ""


def _history_flaws(messages: list[Json]) -> Iterator[str]:
    if not messages or messages[-1]["role"] not in ("user", "tool"):
        yield "The last message must be from the user or a tool."
    waiting: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield "A message with role 'tool' must answer a preceding call."
                return
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            break
        calls = message.get("tool_calls")
        if calls == [] or not (calls or message.get("content")):
            yield "A message has neither text nor calls."
        waiting = [call["id"] for call in calls or []]
        if not all(waiting) or len(set(waiting)) < len(waiting):
            yield "Each call needs an id of its own."
        for call in calls or []:
            try:
                json.loads(call["function"]["arguments"]).keys()
            except ValueError, AttributeError:
                yield "The arguments of a call are not a JSON object."
    if waiting:
        yield f"These calls have no result: {waiting}"


def _exhaust(value: Any) -> None:
    """Walk a validated value, as pydantic checks an `Iterable` only while it is read."""
    if isinstance(value, dict | list | Iterator):
        for item in value.values() if isinstance(value, dict) else value:
            _exhaust(item)
