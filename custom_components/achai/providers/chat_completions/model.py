"""Ask a model, and stream its reply."""

import logging
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing

import aiohttp

from ...agent.encoding import Json
from ...agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking
from ..faults import RefusedError, refusal
from ..settings import Settings
from ..sse import EventReader
from ..transport import Response, Transport
from ..wire import as_object, as_objects, dump, load
from .dialect import Dialect
from .reply import Reply
from .request import Requests

_LOGGER = logging.getLogger(__name__)

_DONE = b"[DONE]"
_MAX_DIALECTS = 6


def connect(session: aiohttp.ClientSession, settings: Settings) -> Transport:
    """Return a transport that presents the key as this protocol does."""
    headers = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
    return Transport(session, settings, headers)


class ChatCompletions:
    """A `Model` behind `/chat/completions`."""

    def __init__(self, session: aiohttp.ClientSession, settings: Settings) -> None:
        self._settings = settings
        self._transport = connect(session, settings)
        self._requests = Requests(settings)
        self._dialect = Dialect.of(settings)
        self._expect_unopened = False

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
            reply = Reply(prompt, self._settings.vendor.id, expect_unopened=self._expect_unopened)
            try:
                async for chunk in await stack.enter_async_context(aclosing(_chunks(response))):
                    self._check(chunk)
                    for piece in reply.feed(chunk):
                        yield piece
            except ModelError as err:
                # Only the usage and [DONE] follow a finish reason, and the reply can do without.
                lost = err.fault in (Fault.CUT_OFF, Fault.TIMEOUT)
                if not (lost and reply.finish_reason) or isinstance(err, RefusedError):
                    raise
        for piece in reply.filter.finish():
            yield piece
        self._expect_unopened = reply.filter.unopened
        yield reply.completion()

    async def _ask(self, prompt: Prompt, stack: AsyncExitStack) -> Response:
        """Send the request, reworded for as long as the server says what it cannot take."""
        deadline = self._transport.deadline()
        dialect = self._dialect
        refused: list[Json] = []
        body = self._requests.body(prompt, dialect)
        while True:
            try:
                response = await stack.enter_async_context(
                    self._transport.open("chat/completions", dump(body), deadline)
                )
            except RefusedError as err:
                refused.append(body)
                corrected = dialect.corrected(err.detail, body)
                if err.fault is not Fault.REJECTED or corrected is None:
                    raise
                dialect, body = corrected, self._requests.body(prompt, corrected)
                if body in refused or len(refused) >= _MAX_DIALECTS:
                    raise
                _LOGGER.debug("Rewording the request to %s after %s", self._settings.model, err)
            else:
                self._dialect = dialect  # Only a correction that helped is remembered.
                return response

    def _check(self, chunk: Json) -> None:
        for part in (chunk, *as_objects(chunk.get("choices"))):
            if part.get("error") or part.get("object") == "error":
                raise refusal(200, part, self._transport.secrets)


async def _chunks(response: Response) -> AsyncGenerator[Json]:
    """Yield a stream's chunks up to [DONE], or the one body of a server that does not stream."""
    data = b""
    while not data.strip() and (data := await response.read()):
        pass  # Busy servers send blank lines to keep the connection.
    if data.lstrip().startswith(b"{"):
        whole = as_object(load(data + await response.read_all()))
        if not any(as_object(c.get("message")) for c in as_objects(whole.get("choices"))):
            whole = whole if whole.get("error") else {"error": whole or "the reply is empty"}
        yield whole
        return

    reader = EventReader()
    while data:
        for event in reader.feed(data):
            if event == _DONE:
                await response.drain()
                return
            yield as_object(load(event))
        data = await response.read()
    if (event := reader.finish()) == _DONE:
        return
    try:
        last = load(event)
    except ModelError:
        last = {}
    yield as_object(last)
    raise ModelError(Fault.CUT_OFF, "the stream ended before the reply did")
