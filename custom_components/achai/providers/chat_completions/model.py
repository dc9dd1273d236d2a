"""Ask a model, and stream its reply."""

from collections.abc import AsyncGenerator

import aiohttp

from ...agent.encoding import Json
from ...agent.model import Fault, ModelError, Prompt
from ..faults import refusal
from ..reply import Reply
from ..settings import Settings
from ..sse import MAX_EVENT_BYTES, EventReader
from ..streamed_model import StreamedModel
from ..transport import Response, connect_with_bearer
from ..wire import as_object, as_objects, load
from .dialect import Dialect
from .reply import ChatReply
from .request import Requests

_DONE = b"[DONE]"


class ChatCompletions(StreamedModel[Dialect]):
    """A `Model` behind `/chat/completions`."""

    def __init__(self, session: aiohttp.ClientSession, settings: Settings) -> None:
        transport = connect_with_bearer(session, settings)
        super().__init__(settings, transport, "chat/completions", Dialect.of(settings))
        self._requests = Requests(settings)

    def _body(self, prompt: Prompt, dialect: Dialect) -> Json:
        return self._requests.body(prompt, dialect)

    def _chunks(self, response: Response) -> AsyncGenerator[Json]:
        return _chunks(response)

    def _reply(self, prompt: Prompt) -> Reply:
        return ChatReply(prompt, self._settings.signer, expect_unopened=self._expect_unopened)

    def _check(self, chunk: Json) -> None:
        for part in (chunk, *as_objects(chunk.get("choices"))):
            if part.get("error") or part.get("object") == "error":
                raise refusal(200, part, self._transport.secrets)

    def _is_whole(self, reply: Reply) -> bool:
        return True  # Some servers give no finish reason. `_chunks` insists on [DONE] instead.


async def _chunks(response: Response) -> AsyncGenerator[Json]:
    """Yield a stream's chunks up to [DONE], or the one body of a server that does not stream."""
    data = b""
    while not data.strip() and (data := await response.read()):
        pass  # Busy servers send blank lines to keep the connection.
    if data.lstrip().startswith(b"{"):
        whole = as_object(load(data + await response.read_all(MAX_EVENT_BYTES)))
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
