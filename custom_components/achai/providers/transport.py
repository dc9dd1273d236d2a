"""HTTP to a model's server: timeouts, size limits and retries."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
from yarl import URL

from ..agent.model import Fault, ModelError
from .faults import RefusedError, redact, refusal
from .settings import Settings
from .wire import load, too_large

_LOGGER = logging.getLogger(__name__)

RETRY_DELAYS = (0.25, 1.0)
RETRY_WINDOW = 6.0
"""No retry starts later than this many seconds after the first try, as someone is waiting."""
MAX_BODY_BYTES = 4 * 2**20
MAX_STREAM_BYTES = 16 * 2**20
"""At some 250 bytes an event, this is a reply of over 60,000 tokens."""

_PASSING = frozenset({Fault.UNREACHABLE, Fault.CUT_OFF, Fault.RATE_LIMIT, Fault.SERVER})
_DRAIN_SECONDS = 0.05
_MAX_ERROR_BYTES = 2**16
_BYTES_A_READ = 2**14


class Transport:
    """Requests to one server."""

    def __init__(
        self, session: aiohttp.ClientSession, settings: Settings, headers: Mapping[str, str]
    ) -> None:
        self._session = session
        self._headers = {"Content-Type": "application/json", **headers}
        self._timeouts = settings.timeouts
        try:
            self._base = URL(settings.base_url)
        except ValueError:  # It then fails with each request, and not the whole integration.
            self._base = URL()
        self.secrets = (settings.api_key, self._base.password or "", *self._base.query.values())

    def deadline(self) -> float:
        """Return the loop's time by which a reply that is asked for now must be whole."""
        return asyncio.get_running_loop().time() + self._timeouts.total

    async def get(self, path: str) -> Any:
        """Return the JSON at `path`, which is relative to the base address."""
        async with self.open(path, None, self.deadline()) as response:
            return load(await response.read_all())

    @asynccontextmanager
    async def open(self, path: str, body: bytes | None, deadline: float) -> AsyncIterator[Response]:
        """Post `body`, or get if there is none. Leaving the context closes the request.

        Only a request that was not accepted is tried again, so no reply ever starts twice.
        """
        loop = asyncio.get_running_loop()
        last_start = min(loop.time() + RETRY_WINDOW, deadline)
        delays = iter(RETRY_DELAYS)
        while True:
            try:
                raw = await self.wait(self._send(path, body), deadline)
                response = Response(self, raw, deadline)
                if raw.status < 300 and raw.content_type != "text/html":
                    break
                try:
                    raise await self._refusal(raw, response)
                finally:
                    raw.release()
            except ModelError as err:
                asked_delay = err.retry_after if isinstance(err, RefusedError) else 0
                delay = max(next(delays, float("inf")), asked_delay)
                if not _may_pass(err) or loop.time() + delay > last_start:
                    raise
                _LOGGER.debug("Trying again in %.2f s after %s", delay, err)
            await asyncio.sleep(delay)
        try:
            yield response
        finally:
            raw.release()  # This keeps the connection only if the body was read to its end.

    async def wait[T](self, step: Awaitable[T], deadline: float) -> T:
        """Await one step of a request, for no longer than the stall and total timeouts allow."""
        stalled = asyncio.get_running_loop().time() + self._timeouts.stall
        try:
            async with asyncio.timeout_at(min(stalled, deadline)):
                return await step
        except aiohttp.ConnectionTimeoutError:
            fault, detail = Fault.UNREACHABLE, f"no connection in {self._timeouts.connect:g} s"
        except TimeoutError:
            fault, detail = Fault.TIMEOUT, f"nothing arrived for {self._timeouts.stall:g} s"
            if deadline <= stalled:
                detail = f"no whole reply in {self._timeouts.total:g} s"
        except aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError, UnicodeError:
            fault, detail = Fault.UNREACHABLE, "the address is not an http or https URL"
        except aiohttp.ClientConnectorError as err:
            fault, detail = Fault.UNREACHABLE, str(err)
        except aiohttp.ClientResponseError:
            fault, detail = Fault.UNREACHABLE, "the answer was not HTTP"
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as err:
            fault, detail = Fault.CUT_OFF, f"the connection was lost ({type(err).__name__})"
        except ValueError:
            fault, detail = Fault.AUTH, "the key cannot be sent, or the address has a login too"
        # Raised out here so that it is not chained to aiohttp's error, which holds the headers.
        raise ModelError(fault, redact(detail, self.secrets))

    async def _send(self, path: str, body: bytes | None) -> aiohttp.ClientResponse:
        path, _, query = path.partition("?")
        url = self._base.with_path(f"{self._base.path.rstrip('/')}/{path}", keep_query=True)
        return await self._session.request(
            "GET" if body is None else "POST",
            url.update_query(query) if query else url,
            data=body,
            headers=self._headers,
            allow_redirects=False,  # The key and the chat go to the given address only.
            timeout=aiohttp.ClientTimeout(total=None, connect=self._timeouts.connect),
        )

    async def _refusal(self, raw: aiohttp.ClientResponse, response: Response) -> RefusedError:
        if raw.status < 300:
            return RefusedError(Fault.UNREACHABLE, "the address gives a web page", raw.status)
        if raw.status < 400:
            target = raw.headers.get("Location", "").partition("?")[0]
            detail = redact(f"the address redirects to {target}", self.secrets)
            return RefusedError(Fault.UNREACHABLE, detail, raw.status)
        body: object = raw.reason
        if raw.content_type != "text/html":
            with suppress(ModelError):  # The status still says enough.
                data = await response.read_all(_MAX_ERROR_BYTES)
                body = data.decode(errors="replace") or body
                body = load(data)
        refused = refusal(raw.status, body, self.secrets)
        refused.retry_after = max(refused.retry_after, _retry_after(raw.headers))
        return refused


def connect_with_bearer(session: aiohttp.ClientSession, settings: Settings) -> Transport:
    """Return a transport that presents the key as most protocols do."""
    headers = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
    return Transport(session, settings, headers)


class Response:
    """The body of a response."""

    def __init__(self, transport: Transport, raw: aiohttp.ClientResponse, deadline: float) -> None:
        self._transport = transport
        self._content = raw.content
        self._deadline = deadline
        self.size = 0
        """The bytes that have been read."""

    async def read(self) -> bytes:
        """Return the next bytes, or none at the end."""
        chunk = await self._transport.wait(self._content.read(_BYTES_A_READ), self._deadline)
        self.size += len(chunk)
        if self.size > MAX_STREAM_BYTES:
            raise too_large()
        if len(chunk) == _BYTES_A_READ:  # More is waiting, so the next read would not pause.
            await asyncio.sleep(0)
        return chunk

    async def read_all(self, most: int = MAX_BODY_BYTES) -> bytes:
        """Return all the rest."""
        body = bytearray()
        while chunk := await self.read():
            body += chunk
            if len(body) > most:
                raise too_large()
        return bytes(body)

    async def drain(self) -> None:
        """Give the body a moment to end, which saves the next request a TLS handshake."""
        if not self._content.is_eof():
            soon = asyncio.get_running_loop().time() + _DRAIN_SECONDS
            with suppress(ModelError):
                await self._transport.wait(self._content.wait_eof(), soon)


def _may_pass(err: ModelError) -> bool:
    if isinstance(err, RefusedError) and err.fault is Fault.UNREACHABLE:
        return False  # Something answers there, and it is not a model's server.
    return err.fault in _PASSING


def _retry_after(headers: Mapping[str, str]) -> float:
    if headers.get("X-Should-Retry") == "false":  # OpenAI and Anthropic know when it is no use.
        return float("inf")
    with suppress(KeyError, ValueError):
        return float(headers["Retry-After-Ms"]) / 1000
    value = headers.get("Retry-After", "0")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0
