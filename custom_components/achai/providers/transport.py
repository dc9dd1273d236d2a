"""HTTP to a model's server: timeouts, size limits, retries, and splitting a stream into events."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
from yarl import URL

from ..agent.encoding import Json
from ..agent.model import Fault, ModelError
from .faults import RefusedError, redact, refusal
from .vendors import Settings
from .wire import as_object, load, too_large

_LOGGER = logging.getLogger(__name__)

RETRY_DELAYS = (0.25, 1.0)
RETRY_WINDOW = 6.0
"""Retries start within this many seconds, as someone is waiting. See `Retries`."""
MAX_BODY_BYTES = 4 * 2**20
MAX_STREAM_BYTES = 16 * 2**20
"""At some 250 bytes an event, this is a reply of over 60,000 tokens."""

_TEMPORARY = frozenset({Fault.UNREACHABLE, Fault.CUT_OFF, Fault.RATE_LIMIT, Fault.SERVER})
_DRAIN_SECONDS = 0.05
_MAX_ERROR_BYTES = 2**16
_READ_BYTES = 2**14

MAX_EVENT_BYTES = 2 * 2**20


class Retries:
    """The further tries that one request has left.

    Their window opens with the first try, or with the server's first error, which may come late.
    """

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self._opened = asyncio.get_running_loop().time()
        self._delays = iter(RETRY_DELAYS)
        self._is_first = True

    async def wait(self, err: ModelError) -> bool:
        """Wait until the next try is due. Return False at once if there is to be none."""
        now, server_delay = asyncio.get_running_loop().time(), 0.0
        if not _is_temporary(err):
            return False
        if isinstance(err, RefusedError):
            server_delay = err.retry_after
            if self._is_first:
                self._opened = now
        self._is_first = False
        delay = max(next(self._delays, float("inf")), server_delay)
        if now + delay > min(self._opened + RETRY_WINDOW, self._deadline):
            return False
        _LOGGER.debug("Trying again in %.2f s after %s", delay, err)
        await asyncio.sleep(delay)
        return True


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
    async def open(
        self, path: str, body: bytes | None, deadline: float, retries: Retries | None = None
    ) -> AsyncIterator[Response]:
        """Post `body`, or get if there is none. Leaving the context closes the request.

        Only a request that was not accepted is tried again, so no reply ever starts twice.
        """
        retries = retries or Retries(deadline)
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
                if not await retries.wait(err):
                    raise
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
        chunk = await self._transport.wait(self._content.read(_READ_BYTES), self._deadline)
        self.size += len(chunk)
        if self.size > MAX_STREAM_BYTES:
            raise too_large()
        if len(chunk) == _READ_BYTES:  # More is waiting, so the next read would not pause.
            await asyncio.sleep(0)
        return chunk

    async def read_all(self, limit: int = MAX_BODY_BYTES) -> bytes:
        """Return all the rest."""
        body = bytearray()
        while chunk := await self.read():
            body += chunk
            if len(body) > limit:
                raise too_large()
        return bytes(body)

    async def drain(self) -> None:
        """Give the body a moment to end, which saves the next request a TLS handshake."""
        if not self._content.is_eof():
            soon = asyncio.get_running_loop().time() + _DRAIN_SECONDS
            with suppress(ModelError):
                await self._transport.wait(self._content.wait_eof(), soon)


def _is_temporary(err: ModelError) -> bool:
    if isinstance(err, RefusedError) and err.fault is Fault.UNREACHABLE:
        return False  # Something answers there, and it is not a model's server.
    # A 408 or 504 may pass. Our own timeout has already taken all the time there is.
    return err.fault in _TEMPORARY or (isinstance(err, RefusedError) and err.fault is Fault.TIMEOUT)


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


class EventReader:
    """Reads server-sent events' data. Event names are dropped, as the data repeats them."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._data = bytearray()
        self._bare = bytearray()
        """JSON outside any field: how Gemini fails midway, and how a server does not stream."""
        self._after_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """Return the events that `chunk` completes."""
        if not chunk:
            return []
        if self._after_return:  # The two bytes of one line end came in two chunks.
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        events = []
        for part in chunk.splitlines(keepends=True):
            self._line += part.rstrip(b"\r\n")
            if len(self._line) + len(self._data) + len(self._bare) > MAX_EVENT_BYTES:
                raise ModelError(Fault.SERVER, "an event of the stream is too large")
            if part.endswith((b"\r", b"\n")) and (event := self._end_line()):
                events.append(event)
        return events

    def finish(self) -> bytes:
        """Return the last event, if no blank line followed it. It may be cut short."""
        return self._end_line() or self._end_line()

    def _end_line(self) -> bytes:
        line, self._line = self._line, bytearray()
        if not line:
            data = self._data or self._bare
            self._data, self._bare = bytearray(), bytearray()
            return bytes(data.strip())
        name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        if name == b"data":
            self._data += value.removeprefix(b" ") + b"\n"
        elif name == b"error":  # Older llama.cpp reports a failure in a field of its own.
            self._data += b'{"error":' + value + b"}"
        elif self._bare or line.startswith(b"{"):
            self._bare += line
        return b""


async def json_events(response: Response) -> AsyncGenerator[Json]:
    """Yield each event's object, until the body ends."""
    reader = EventReader()
    while data := await response.read():
        for event in reader.feed(data):
            yield as_object(load(event))
    last = None
    with suppress(ModelError):  # It was cut short, so the reply lacks its finish reason.
        last = load(reader.finish())
    if last:
        yield as_object(last)


async def json_lines(response: Response) -> AsyncGenerator[Json]:
    """Yield each line's object, up to the one that says it is the last."""
    line = bytearray()
    while data := await response.read():
        for part in data.splitlines(keepends=True):
            line += part
            if len(line) > MAX_EVENT_BYTES:
                raise ModelError(Fault.SERVER, "a line of the stream is too large")
            if line.isspace():
                line.clear()
            elif part.endswith(b"\n"):
                yield (chunk := as_object(load(bytes(line))))
                if chunk.get("done"):
                    await response.drain()
                    return
                line.clear()
    last = None
    with suppress(ModelError):  # It was cut short, so the reply lacks its finish reason.
        last = load(bytes(line))
    yield as_object(last)
