"""Ask a model and stream its reply, whatever the protocol."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from typing import Protocol, Self

from ..agent.encoding import Json
from ..agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking
from ..agent.trace import fit_to_keep
from .faults import RefusedError, refusal
from .reply import Reply
from .settings import Settings
from .transport import Response, Transport
from .wire import dump

_LOGGER = logging.getLogger(__name__)

_MAX_DIALECTS = 8
_SHORTEST_KEY = 12
_LARGE_CHUNK_BYTES = 2**16
_BUSY_SECONDS = 0.01


class Correctable(Protocol):
    """A dialect."""

    def corrected(self, complaint: str, body: Json) -> Self | None:
        """Return a dialect that answers the server's complaint about `body`, if there is one."""


class StreamedModel[DialectT: Correctable](ABC):
    """A `Model`. Its dialect is the choices in a request, corrected by what the server refuses."""

    def __init__(
        self, settings: Settings, transport: Transport, path: str, dialect: DialectT
    ) -> None:
        self._settings = settings
        self._transport = transport
        self._path = path
        self._dialect = dialect
        self._expect_unopened = False

    @abstractmethod
    def _body(self, prompt: Prompt, dialect: DialectT) -> Json:
        """Return the body that asks for a streamed reply to `prompt`."""

    @abstractmethod
    def _chunks(self, response: Response) -> AsyncGenerator[Json]:
        """Yield the chunks of a stream."""

    @abstractmethod
    def _reply(self, prompt: Prompt) -> Reply:
        """Return what gathers the chunks."""

    @property
    def context_tokens(self) -> int:
        """Return the size of its window."""
        return self._settings.context_tokens

    @property
    def max_tokens(self) -> int | None:
        """Return the user's limit on a reply, if there is one."""
        return self._settings.max_tokens

    @property
    def vision(self) -> bool:
        """Return whether it can be sent pictures."""
        return self._settings.vision

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Yield pieces and then one `Completion`, or raise `ModelError`."""
        async with AsyncExitStack() as stack:
            response = await self._ask(prompt, stack)
            reply = self._reply(prompt)
            chunks = await stack.enter_async_context(aclosing(self._chunks(response)))
            read, paused = 0, time.monotonic()
            try:
                async for chunk in chunks:
                    self._check(chunk)
                    # Filtering much text at once would hold up the event loop.
                    large, read = response.size - read > _LARGE_CHUNK_BYTES, response.size
                    fed = await asyncio.to_thread(reply.feed, chunk) if large else reply.feed(chunk)
                    for piece in fed:
                        yield piece
                    if time.monotonic() - paused > _BUSY_SECONDS:
                        await asyncio.sleep(0)
                        paused = time.monotonic()
            except ModelError as err:
                # Only the usage and an end mark follow a finish reason. The reply can do without.
                lost = err.fault in (Fault.CUT_OFF, Fault.TIMEOUT)
                if not (lost and reply.finish_reason) or isinstance(err, RefusedError):
                    raise
        if not self._is_whole(reply):
            raise ModelError(Fault.CUT_OFF, "the stream ended before the reply did")
        for piece in reply.filter.finish():
            yield piece
        self._expect_unopened = reply.filter.unopened
        yield reply.completion()

    def _check(self, chunk: Json) -> None:
        if chunk.get("error"):
            raise refusal(200, chunk, self._transport.secrets)

    def _is_whole(self, reply: Reply) -> bool:
        return bool(reply.finish_reason)

    def _without_key(self, body: bytes) -> bytes:
        """Hide a key that was put in a prompt. Local servers take any short word as one."""
        key = self._settings.api_key
        return body.replace(key.encode(), b"[key]") if len(key) >= _SHORTEST_KEY else body

    async def _ask(self, prompt: Prompt, stack: AsyncExitStack) -> Response:
        """Send the request, reworded for as long as the server says what it cannot take."""
        deadline = self._transport.deadline()
        dialect = self._dialect
        refused: list[Json] = []
        body = self._body(prompt, dialect)
        while True:
            data = dump(body)
            if prompt.on_send:
                kept = fit_to_keep(prompt)
                shown = data if kept is prompt else dump(self._body(kept, dialect))
                prompt.on_send(self._settings.model, self._without_key(shown))
            try:
                response = await stack.enter_async_context(
                    self._transport.open(self._path, data, deadline)
                )
            except RefusedError as err:
                refused.append(body)
                corrected = dialect.corrected(err.detail, body)
                if err.fault is not Fault.REJECTED or corrected is None:
                    raise
                dialect, body = corrected, self._body(prompt, corrected)
                if body in refused or len(refused) >= _MAX_DIALECTS:
                    raise
                _LOGGER.debug("Rewording the request to %s after %s", self._settings.model, err)
            else:
                # Only a correction that helped is remembered, and none that one schema may have
                # caused, as the next schema may well be accepted.
                if prompt.structure is None:
                    self._dialect = dialect
                return response
