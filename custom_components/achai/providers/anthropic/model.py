"""Ask a model, and stream its reply."""

from collections.abc import AsyncGenerator
from functools import partial

import aiohttp

from ...agent.encoding import Json
from ...agent.model import Prompt
from ..faults import refusal
from ..reply import Reply
from ..settings import Settings
from ..sse import json_events
from ..streamed_model import StreamedModel
from ..transport import Response, Transport
from ..wire import as_object, as_text
from .dialect import Dialect
from .reply import MessageReply
from .request import Requests

# An error within a stream has a type, but no status.
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "rate_limit_error": 429,
    "timeout_error": 504,
    "overloaded_error": 529,
}


def connect(session: aiohttp.ClientSession, settings: Settings) -> Transport:
    """Return a transport that presents the key and names the API's version."""
    key = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
    # Version 2026-10-21 refuses a temperature for every model, so the earlier one is named.
    return Transport(session, settings, {"anthropic-version": "2023-06-01"} | key)


class Messages(StreamedModel[Dialect]):
    """A `Model` behind `/messages`."""

    def __init__(self, session: aiohttp.ClientSession, settings: Settings) -> None:
        super().__init__(settings, connect(session, settings), "messages", Dialect.of(settings))
        self._requests = Requests(settings)

    def _body(self, prompt: Prompt, dialect: Dialect) -> Json:
        return self._requests.body(prompt, dialect)

    def _chunks(self, response: Response) -> AsyncGenerator[Json]:
        return json_events(response)

    def _reply(self, prompt: Prompt) -> Reply:
        seal = partial(self._requests.seal, prompt, self._dialect)
        return MessageReply(prompt, self._settings.vendor.id, seal)

    def _check(self, chunk: Json) -> None:
        if error := chunk.get("error"):
            status = _STATUSES.get(as_text(as_object(error).get("type")), 500)
            raise refusal(status, chunk, self._transport.secrets)
