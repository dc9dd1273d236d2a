"""What the transports share: a pair of streams, and the news that they are lost."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import anyio
from anyio.abc import AsyncResource
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from ....language import TranslatedError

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


class Link:
    """Keeps the first cause of a connection's end, as the library's errors have lost it."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.wake = wake
        self.cause: TranslatedError | None = None
        self.refusal: TranslatedError | None = None
        """Why the last request failed, where that need not end the connection."""
        self._deadline: asyncio.Timeout | None = None

    def lose(self, cause: TranslatedError) -> None:
        """Tell the owner that the connection is of no more use."""
        self.cause = self.cause or cause
        self.wake()
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    @asynccontextmanager
    async def while_up(self, seconds: float) -> AsyncGenerator[None]:
        """Give the owner a deadline, which a loss brings forward."""
        try:
            async with asyncio.timeout(0 if self.cause else seconds) as self._deadline:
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
                    # Not pydantic's parser, which refuses the half of an emoji that a cut leaves.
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
