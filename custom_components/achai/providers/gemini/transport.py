"""HTTP to Google, which tells in an error's body which limit was hit and how long to wait."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from http import HTTPStatus

import aiohttp

from ...agent.encoding import Json
from ...agent.model import Fault, ModelError
from ..faults import RefusedError, refusal
from ..settings import Settings
from ..transport import RETRY_WINDOW, Response, Transport
from ..wire import as_object, as_objects, as_text, load

_DELAY = re.compile(r"(\d{1,9}(\.\d{1,9})?)s")


class _WaitError(Exception):
    """A rate limit with a delay. It is no `ModelError`, so it is not retried any sooner."""

    def __init__(self, refused: RefusedError, seconds: float) -> None:
        super().__init__()
        self.refused = refused
        self.seconds = seconds


class GeminiTransport(Transport):
    """Requests to the Gemini API."""

    def __init__(self, session: aiohttp.ClientSession, settings: Settings) -> None:
        key = {"x-goog-api-key": settings.api_key} if settings.api_key else {}
        super().__init__(session, settings, key)

    @asynccontextmanager
    async def open(self, path: str, body: bytes | None, deadline: float) -> AsyncIterator[Response]:
        """Make a request, and once more if the wait that Google asks for is short."""
        loop = asyncio.get_running_loop()
        last_start = min(loop.time() + RETRY_WINDOW, deadline)
        waited = False
        async with AsyncExitStack() as stack:
            while True:
                try:
                    response = await stack.enter_async_context(super().open(path, body, deadline))
                    break
                except _WaitError as wait:
                    if waited or loop.time() + wait.seconds > last_start:
                        raise wait.refused from None
                    waited = True
                    await asyncio.sleep(wait.seconds)
            yield response

    async def _refusal(self, raw: aiohttp.ClientResponse, response: Response) -> RefusedError:
        if raw.status != HTTPStatus.TOO_MANY_REQUESTS:
            return await super()._refusal(raw, response)
        body: object = raw.reason
        with suppress(ModelError):
            body = load(await response.read_all())
        refused = read_refusal(raw.status, body, self.secrets)
        for detail in _details(body) if refused.fault is Fault.RATE_LIMIT else ():
            if delay := _DELAY.fullmatch(as_text(detail.get("retryDelay"))):
                raise _WaitError(refused, float(delay[1]))
        return refused


def read_refusal(status: int, body: object, secrets: Iterable[str]) -> RefusedError:
    """Read an error. Google words a limit that lifts in a minute as it does a spent quota."""
    refused = refusal(status, body, secrets)
    limits = [
        as_text(violation.get("quotaId"))
        for detail in _details(body)
        for violation in as_objects(detail.get("violations"))
    ]
    if refused.status != HTTPStatus.TOO_MANY_REQUESTS:
        return refused
    # A limit of zero means that the plan does not include the model.
    spent = re.search(r"limit: 0\b|credits are depleted|spend(ing)? cap", str(_error(body)))
    if spent or any("PerDay" in limit for limit in limits):
        return RefusedError(Fault.QUOTA, refused.detail, refused.status)
    if any("PerMinute" in limit for limit in limits):
        return RefusedError(Fault.RATE_LIMIT, refused.detail, refused.status)
    return refused


def _error(body: object) -> Json:
    return as_object(as_object(next(iter(as_objects(body)), body)).get("error"))


def _details(body: object) -> list[Json]:
    return as_objects(_error(body).get("details"))
