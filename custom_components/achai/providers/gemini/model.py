"""Ask a model, and stream its reply."""

from collections.abc import AsyncGenerator
from dataclasses import replace

import aiohttp

from ...agent.encoding import Json
from ...agent.model import Prompt
from ..reply import Reply
from ..settings import Settings
from ..sse import json_events
from ..streamed_model import StreamedModel
from ..transport import Response, Transport
from .dialect import Dialect
from .reply import ContentReply
from .request import Requests


def connect(session: aiohttp.ClientSession, settings: Settings) -> Transport:
    """Return a transport that presents the key in Google's header."""
    key = {"x-goog-api-key": settings.api_key} if settings.api_key else {}
    return Transport(session, settings, key)


class GenerateContent(StreamedModel[Dialect]):
    """A `Model` behind `streamGenerateContent`."""

    def __init__(self, session: aiohttp.ClientSession, settings: Settings) -> None:
        settings = replace(settings, model=settings.model.removeprefix("models/"))
        path = f"models/{settings.model}:streamGenerateContent?alt=sse"
        super().__init__(settings, connect(session, settings), path, Dialect.of(settings))
        self._requests = Requests(settings)

    def _body(self, prompt: Prompt, dialect: Dialect) -> Json:
        return self._requests.body(prompt, dialect)

    def _chunks(self, response: Response) -> AsyncGenerator[Json]:
        return json_events(response)

    def _reply(self, prompt: Prompt) -> Reply:
        return ContentReply(prompt, self._settings.vendor.id, self._settings.model)
