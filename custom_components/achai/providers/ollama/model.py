"""Ask a model, and stream its reply."""

from collections.abc import AsyncGenerator

import aiohttp

from ...agent.encoding import Json
from ...agent.model import Prompt
from ..reply import Reply
from ..settings import Settings
from ..streamed_model import StreamedModel
from ..transport import Response, connect_with_bearer
from .lines import json_lines
from .reply import OllamaReply
from .request import Dialect, Requests


class Ollama(StreamedModel[Dialect]):
    """A `Model` behind `/api/chat`."""

    def __init__(self, session: aiohttp.ClientSession, settings: Settings) -> None:
        super().__init__(settings, connect_with_bearer(session, settings), "api/chat", Dialect())
        self._requests = Requests(settings)

    def _body(self, prompt: Prompt, dialect: Dialect) -> Json:
        return self._requests.body(prompt, dialect)

    def _chunks(self, response: Response) -> AsyncGenerator[Json]:
        return json_lines(response)

    def _reply(self, prompt: Prompt) -> Reply:
        return OllamaReply(prompt, self._settings, expect_unopened=self._expect_unopened)
