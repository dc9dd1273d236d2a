"""What the transports share: streams for the `mcp` package, their state, and limits on size.

A message is measured as it arrives, before anything parses it. One that is too large becomes an
error for its own request, and the connection stays up.
"""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import anyio
from anyio.abc import AsyncResource
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from ....language import TranslatedError

MAX_MEGABYTES = 16
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_VALUES = 400_000  # Once parsed, `[]` takes thirty times as much memory as its text.
TOO_LARGE = -31016
"""The error code for an oversized message, outside the range that JSON-RPC reserves."""

_CHUNK_BYTES = 65_536
_MAX_SKIPPED_BYTES = 2**30
_END_BYTES = 300
_VERSION = rb'(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?'
_ID = rb'"id"\s*:\s*(\d{1,15}|"[\w-]{1,64}")\s*'
# Python's servers write a response's id before its result, and TypeScript's after.
_ID_FIRST = re.compile(rb"[^{]*\{\s*%s%s,\s*%s\"(?:result|error)\"" % (_VERSION, _ID, _VERSION))
_ID_LAST = re.compile(rb'%s(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*\Z' % _ID)
_REQUEST_OR_NOTIFICATION = re.compile(rb'[^{]*\{[^{\[]*"method"')

type Streams = tuple[MemoryObjectReceiveStream[SessionMessage | Exception], Writer]


class Writer(AsyncResource):
    """Sends in the caller's own task, so that a slow message does not hold up its cancellation."""

    def __init__(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        self._send = send

    async def send(self, item: SessionMessage, /) -> None:
        """Send one message."""
        await self._send(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode())

    async def aclose(self) -> None:
        """Leave the closing to the transport."""


class ConnectionState:
    """Records why a connection ended, which the `mcp` package's own errors do not say."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.wake = wake
        self.error: TranslatedError | None = None
        self.refusal: TranslatedError | None = None
        """Why the last request failed, where that need not end the connection."""
        self._deadline: asyncio.Timeout | None = None

    def fail(self, error: TranslatedError) -> None:
        """Mark the connection as lost, and wake the task that owns it."""
        self.error = self.error or error
        self.wake()
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    @asynccontextmanager
    async def while_up(self, seconds: float) -> AsyncGenerator[None]:
        """Time out after so many seconds, or at once when the connection is lost."""
        try:
            async with asyncio.timeout(0 if self.error else seconds) as self._deadline:
                yield
        finally:
            self._deadline = None


@asynccontextmanager
async def streams_over(
    incoming: AsyncIterator[str], send: Callable[[bytes], Awaitable[None]]
) -> AsyncGenerator[Streams]:
    """Give the library its streams, over a source and a sink of JSON texts."""
    received, reading = anyio.create_memory_object_stream[SessionMessage | Exception]()

    async def read() -> None:
        with received:
            async for text in incoming:
                try:
                    # Not pydantic's parser, which refuses a lone surrogate (half an emoji).
                    message = jsonrpc_message_adapter.validate_python(json.loads(text))
                except ValueError, RecursionError:  # Many servers print a log among their messages.
                    await asyncio.sleep(0)
                else:
                    await received.send(SessionMessage(message))

    with received, reading:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            yield reading, Writer(send)
            tasks.cancel_scope.cancel()


def too_large() -> TranslatedError:
    """Return the error that names both limits."""
    return TranslatedError("mcp", "too_large", limit=MAX_MEGABYTES, values=f"{MAX_VALUES:,}")


class SizeCounter:
    """Counts the bytes and values of JSON that comes in chunks, without parsing it."""

    def __init__(self) -> None:
        self.bytes = self._values = self._in_string = 0
        self._escape = b""

    def fits(self, chunk: bytes) -> bool:
        """Add a chunk, and return whether all so far is within the limits."""
        self.bytes += len(chunk)
        if self.bytes > MAX_BYTES or self._values > MAX_VALUES:
            return False
        bare = (self._escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" * bare.endswith(b"\\")
        parts = bare.split(b'"')
        outside = b"".join(parts[self._in_string :: 2])
        self._in_string = (self._in_string + len(parts) - 1) % 2
        self._values += sum(map(outside.count, b"[{,:")) + chunk.count(b"\n")
        return self._values <= MAX_VALUES


class _Message:
    """A message that is arriving. Once it is too large, only its two ends are kept."""

    def __init__(self) -> None:
        self.size, self.chunks = SizeCounter(), list[bytes]()
        self.head = self.tail = b""
        self.fits, self.is_answered = True, False

    def add(self, chunk: bytes) -> None:
        self.head += chunk[: _END_BYTES - len(self.head)]
        self.tail = (self.tail + chunk[-_END_BYTES:])[-_END_BYTES:]
        self.fits = self.size.fits(chunk)
        if self.fits:
            self.chunks.append(chunk)
        else:
            self.chunks.clear()

    def answers(self, *, ended: bool) -> object:
        """Return the id of the request that it answers, if that can be told by now."""
        found = _ID_FIRST.match(self.head) or (ended and _ID_LAST.search(self.tail))
        return json.loads(found[1]) if found else None


async def limited(
    stream: AsyncIterable[bytes],
    separator: bytes,
    fail: Callable[[TranslatedError], None],
    request_id: object = None,
) -> AsyncGenerator[bytes]:
    """Split a stream into messages: lines, SSE events or, with no separator, one whole body.

    An oversized message is replaced by an error response to its request. If the stream belongs
    to one `request_id`, it ends there. `fail` is called if the message's request cannot be
    identified, or if the message never ends.
    """
    message, prefix = _Message(), b"data: " * (separator == b"\n\n")
    async for chunk, ended in _chunks(stream, separator):
        message.add(chunk)
        if message.fits:
            if ended:
                whole, message = b"".join([*message.chunks, separator]), _Message()
                yield whole
                del whole
            continue
        if not message.is_answered and not (
            separator and _REQUEST_OR_NOTIFICATION.match(message.head)
        ):
            id_ = message.answers(ended=ended) if request_id is None else request_id
            if id_ is not None:
                error = {"code": TOO_LARGE, "message": str(too_large())}
                reply = json.dumps({"jsonrpc": "2.0", "id": id_, "error": error})
                yield prefix + reply.encode() + separator
                message.is_answered = True
            if request_id is not None or not separator:
                return
            if ended and not message.is_answered:
                fail(too_large())
                return
        if message.size.bytes > _MAX_SKIPPED_BYTES:
            fail(too_large())
            return
        if ended:
            message = _Message()


async def _chunks(
    stream: AsyncIterable[bytes], separator: bytes
) -> AsyncGenerator[tuple[bytes, bool]]:
    """Yield small chunks, and whether a message ends with each."""
    held, after_return, is_open = b"", False, False
    async for received in stream:
        for start in range(0, len(received), _CHUNK_BYTES):
            chunk = received[start : start + _CHUNK_BYTES]
            if separator == b"\n\n":  # An event's lines may end in any of three ways.
                chunk, after_return = chunk.removeprefix(b"\n" * after_return), chunk[-1:] == b"\r"
                chunk = held + chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            *whole, rest = chunk.split(separator) if separator else [chunk]
            for last in whole:
                yield last, True
                await asyncio.sleep(0)
            held = b"\n" * (separator == b"\n\n" and rest.endswith(b"\n"))
            is_open = bool(rest) or (is_open and not whole)
            yield rest.removesuffix(held), False
            await asyncio.sleep(0)
    if is_open and separator != b"\n\n":  # An unfinished SSE event is dropped.
        yield b"", True
