"""The base class of the wire protocols: send a request, and stream the reply."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from typing import Protocol, Self

import aiohttp

from ..agent.encoding import Json
from ..agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, ToolSpec
from ..agent.trace import fit_to_keep
from .faults import RefusedError, refusal
from .reply import Reply
from .request import Declarations, function_tool
from .transport import Response, Transport, json_events
from .vendors import Settings
from .wire import dump

_LOGGER = logging.getLogger(__name__)

_MAX_DIALECTS = 8
_SHORTEST_KEY = 12
_LARGE_CHUNK_BYTES = 2**16
_BUSY_SECONDS = 0.01


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """What a server reports about a model."""

    window: int = 0
    """The context window in tokens, or 0 if it is not reported."""
    vision: bool | None = None
    """None if it is not reported."""


class AnyDialect(Protocol):
    """The optional fields and spellings that requests to one model use.

    Models behind one protocol accept different things, and their names do not tell which. So a
    dialect starts as the vendor documents it, and is corrected when the server rejects a request.
    """

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return the dialect to try first."""

    def corrected(self, error: str, body: Json) -> Self | None:
        """Return a dialect that avoids the server's `error` about `body`, if there is one."""


class StreamedModel[DialectT: AnyDialect](ABC):
    """The base of each wire protocol's `Model`. Its methods raise `ModelError`."""

    _path: str
    """Where chat requests go, relative to the base URL."""
    _dialect_type: type[DialectT]

    def __init__(self, session: aiohttp.ClientSession, settings: Settings) -> None:
        self.context_tokens = settings.context_tokens
        self.max_tokens = settings.max_tokens
        self.vision = settings.vision
        self._settings = settings
        self._transport = Transport(session, settings, self._headers())
        self._dialect = self._dialect_type.of(settings)
        self._tools = Declarations(self._declare)
        self._expect_unopened = False

    @abstractmethod
    async def list_models(self) -> dict[str, ModelInfo]:
        """Return the server's chat models. It fails if the address or the key is wrong."""

    async def describe(self) -> ModelInfo:
        """Return details of the chosen model that `list_models` does not give."""
        return ModelInfo()

    @abstractmethod
    def _body(self, prompt: Prompt, dialect: DialectT) -> Json:
        """Return the body that asks for a streamed reply to `prompt`."""

    @abstractmethod
    def _reply(self, prompt: Prompt) -> Reply:
        """Return the collector for the reply's chunks."""

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Yield pieces and then one `Completion`, or raise `ModelError`."""
        async with AsyncExitStack() as stack:
            response = await self._send(prompt, stack)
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

    def _headers(self) -> dict[str, str]:
        key = self._settings.api_key
        return {"Authorization": f"Bearer {key}"} if key else {}

    def _declare(self, tool: ToolSpec) -> Json:
        return function_tool(tool)

    def _chunks(self, response: Response) -> AsyncGenerator[Json]:
        return json_events(response)

    def _check(self, chunk: Json) -> None:
        if chunk.get("error"):
            raise refusal(200, chunk, self._transport.secrets)

    def _is_whole(self, reply: Reply) -> bool:
        return bool(reply.finish_reason)

    def _without_key(self, body: bytes) -> bytes:
        """Hide a key that was put in a prompt. Local servers take any short word as one."""
        key = self._settings.api_key
        return body.replace(key.encode(), b"[key]") if len(key) >= _SHORTEST_KEY else body

    async def _send(self, prompt: Prompt, stack: AsyncExitStack) -> Response:
        """Send the request. If it is rejected, correct the dialect by the error and send again."""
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
