"""The base class of the wire protocols: send a request, and stream the reply."""

import asyncio
import logging
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, replace
from typing import Protocol, Self

import aiohttp

from ..agent.encoding import Json
from ..agent.messages import AssistantMessage
from ..agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, ToolSpec
from ..agent.trace import fit_to_keep
from .faults import RefusedCallError, RefusedError, affordable_tokens, refusal
from .reply import Reply
from .request import Declarations, function_tool
from .tools import Refused, ShownTools, blamed_tool
from .transport import Response, Retries, Transport, json_events
from .vendors import Settings
from .wire import dump

_LOGGER = logging.getLogger(__name__)

_MAX_DIALECTS = 8
_SHORTEST_KEY = 12
_LARGE_CHUNK_BYTES = 2**16
_BUSY_SECONDS = 0.01

SMALL_PARAMETERS = 3e9
"""A model with fewer parameters is small."""
_SMALL_TEMPERATURE = 0.1
_SIZE_SECONDS = 2
# Not the "a3b" of a mixture's active part, nor the "8x7b" of its experts.
_SIZE = re.compile(r"(?<![a-z\d.])(\d{1,4}(?:[._]\d{1,2})?)([bm])(?![a-z\d])", re.IGNORECASE)


def parameters_in(name: str) -> float:
    """Return the size in a text such as "qwen3:1.7b" or "352.38M", or 0 if it has none."""
    sizes = (
        float(number.replace("_", ".")) * (1e9 if unit in "bB" else 1e6)
        for number, unit in _SIZE.findall(name.rpartition("/")[2])
    )
    # The "1m" of a name is the length of its window.
    return max((size for size in sizes if size >= 5e7), default=0)


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """What a server reports about a model."""

    window: int = 0
    """The context window in tokens, or 0 if it is not reported."""
    vision: bool | None = None
    """None if it is not reported."""
    parameters: float = 0
    """How many it has, or 0 if that is not reported."""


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
        self._session = session
        self._settings = settings
        self._transport = Transport(session, settings, self._headers())
        self._dialect = self._dialect_type.of(settings)
        self._tools = Declarations(self._declare)
        # Claude's limits on property names hold behind other vendors' addresses too.
        is_claude = settings.vendor.protocol == "anthropic" or "claude" in settings.model.lower()
        self._shown = ShownTools(plain_keys=is_claude)
        self._expect_unopened = False
        self._twin: Self | None = None
        self._parameters = parameters_in(settings.model)
        self._knows_size = settings.vendor.hosted

    @abstractmethod
    async def list_models(self) -> dict[str, ModelInfo]:
        """Return the server's chat models. It fails if the address or the key is wrong."""

    async def describe(self) -> ModelInfo:
        """Return details of the chosen model that `list_models` does not give."""
        return ModelInfo()

    async def is_small(self) -> bool:
        """Go by the size that a server at home reports, or else by a size in the model's name."""
        if not self._knows_size:
            try:
                async with asyncio.timeout(_SIZE_SECONDS):
                    self._parameters = await self._reported_parameters() or self._parameters
                self._knows_size = True
            except ModelError as err:  # A server that is off or still loading is asked again.
                self._knows_size = isinstance(err, RefusedError) and err.status < 500
            except TimeoutError:
                pass
        return 0 < self._parameters < SMALL_PARAMETERS

    async def _reported_parameters(self) -> float:
        return (await self.describe()).parameters

    def _temperature(self, chosen: float | None) -> float | None:
        """Return the user's choice, or a low one for a small model, whose errors chance adds to."""
        is_small = 0 < self._parameters < SMALL_PARAMETERS and not self._settings.thinking
        return _SMALL_TEMPERATURE if chosen is None and is_small else chosen

    @abstractmethod
    def _body(self, prompt: Prompt, dialect: DialectT) -> Json:
        """Return the body that asks for a streamed reply to `prompt`."""

    @abstractmethod
    def _reply(self, prompt: Prompt) -> Reply:
        """Return the collector for the reply's chunks."""

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Yield pieces and then one `Completion`, or raise `ModelError`.

        A model that only thinks, and neither speaks nor calls, is asked once more without thinking.
        """
        async with aclosing(self._ask(prompt)) as pieces:
            async for piece in pieces:
                if isinstance(piece, Completion):
                    first = piece
                else:
                    yield piece
        # With no thinking left to switch off, a second try would meet the same limit.
        if not _only_thought(first) or (first.cut and not self._settings.thinking):
            yield first
            return
        async with aclosing(self._without_thinking()._ask(prompt)) as pieces:  # noqa: SLF001
            async for piece in pieces:
                if isinstance(piece, Completion):
                    thinking = piece.message.thinking or first.message.thinking
                    message = replace(piece.message, thinking=thinking)
                    yield replace(piece, message=message, discarded=first.usage)
                else:
                    yield piece

    def _without_thinking(self) -> Self:
        if not self._settings.thinking:
            return self
        if self._twin is None:
            self._twin = type(self)(self._session, replace(self._settings, thinking=False))
            self._twin._shown = self._shown  # noqa: SLF001
        return self._twin

    async def _ask(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Get one reply. A stream that fails before any text is tried again."""
        deadline = self._transport.deadline()
        retries = Retries(deadline)
        said: list[str] = []
        while True:
            response = None
            try:
                async with AsyncExitStack() as stack:
                    response, sent = await self._send(prompt, stack, deadline, retries)
                    async with aclosing(self._read(response, self._reply(sent))) as pieces:
                        async for piece in pieces:
                            if isinstance(piece, Completion):
                                reply = piece
                                continue
                            if isinstance(piece, Text):
                                said.append(piece.text)
                            yield piece
            except ModelError as err:
                if isinstance(err, RefusedCallError) and prompt.tools:
                    reply = Completion(AssistantMessage("".join(said)), refused_call=err.detail)
                    break
                # A reply that is too large or malformed would be so again.
                may_pass = isinstance(err, RefusedError) or err.fault is Fault.CUT_OFF
                if said or not (response and may_pass and await retries.wait(err)):
                    raise
            else:
                break
        yield self._shown.received(prompt, reply)

    async def _read(
        self, response: Response, reply: Reply
    ) -> AsyncGenerator[Thinking | Text | Completion]:
        async with aclosing(self._chunks(response)) as chunks:
            read, paused = 0, time.monotonic()
            try:
                async for chunk in chunks:
                    self._check(chunk)
                    # Filtering much text at once would hold up the event loop.
                    large, read = response.size - read > _LARGE_CHUNK_BYTES, response.size
                    fed = await asyncio.to_thread(reply.feed, chunk) if large else reply.feed(chunk)
                    for piece in fed:
                        yield piece
                    if reply.cut_if_endless():
                        break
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

    def _to_remember(self, dialect: DialectT) -> DialectT:
        """Return what later requests start from, after `dialect` was accepted."""
        return dialect

    async def _send(
        self, prompt: Prompt, stack: AsyncExitStack, deadline: float, retries: Retries
    ) -> tuple[Response, Prompt]:
        """Send the request, and return it as it was accepted.

        If it is rejected, leave out the tool or correct the dialect that the error is about.
        """
        dialect, tools = self._dialect, self._shown.usable(prompt.tools)
        refused: list[Json] = []
        left_out: Refused = {}
        sent = self._shown.sent(replace(prompt, tools=tools))
        body = self._body(sent, dialect)
        while True:
            data = dump(body)
            if prompt.on_send:
                kept = fit_to_keep(sent)
                shown = data if kept is sent else dump(self._body(kept, dialect))
                prompt.on_send(self._settings.model, self._without_key(shown))
            try:
                response = await stack.enter_async_context(
                    self._transport.open(self._path, data, deadline, retries)
                )
            except RefusedCallError:
                raise
            except RefusedError as err:
                if err.fault is not Fault.REJECTED and not affordable_tokens(err.detail):
                    raise
                if tool := blamed_tool(err.detail, tools):
                    left_out[tool.name] = (tool, err.detail)
                    tools = [other for other in tools if other is not tool]
                    sent = self._shown.sent(replace(prompt, tools=tools))
                    body = self._body(sent, dialect)
                    continue
                refused.append(body)
                if (corrected := dialect.corrected(err.detail, body)) is None:
                    raise
                dialect, body = corrected, self._body(sent, corrected)
                if body in refused or len(refused) >= _MAX_DIALECTS:
                    raise
                _LOGGER.debug("Rewording the request to %s after %s", self._settings.model, err)
            else:
                # Only a correction that helped is remembered, and none that one schema may have
                # caused, as the next schema may well be accepted.
                if prompt.structure is None:
                    self._dialect = self._to_remember(dialect)
                self._shown.refused |= left_out
                return response, sent


def _only_thought(reply: Completion) -> bool:
    message = reply.message
    answered = message.text.strip() or message.calls or reply.wrote_call
    # Vendor fields hold the thinking of a server that does not show it.
    return bool(message.thinking or message.opaque) and not answered
