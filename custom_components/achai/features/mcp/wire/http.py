"""The streamable HTTP and SSE transports, on a client that records whether a call arrived."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import httpx2
from anyio import BrokenResourceError
from homeassistant.helpers.httpx_client import SERVER_SOFTWARE
from homeassistant.util.ssl import SSL_ALPN_HTTP11, client_context
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from ....language import TranslatedError
from ..definition import Redactor, Server
from .streams import ConnectionState, Streams, limited, streams_over

_CONNECT_SECONDS = 5
_CLOSE_SECONDS = 2
_EVENTS = "text/event-stream"


@dataclass(slots=True)
class Delivery:
    """One call's extra headers, and whether it arrived, which the package's errors do not say."""

    headers: dict[str, str] = field(default_factory=dict)
    not_sent: bool = False
    outcome_unknown: bool = False


# The library posts each message in the context of the task that sent it.
DELIVERY: ContextVar[Delivery] = ContextVar("delivery")


class _LimitedBody(httpx2.AsyncByteStream):
    """A response's body, measured after it is decompressed."""

    def __init__(self, response: httpx2.Response, state: ConnectionState) -> None:
        self._sent = httpx2.Response(
            response.status_code,
            headers=response.headers,
            stream=response.stream,
            request=response.request,
        )
        self._connection = state

    async def __aiter__(self) -> AsyncIterator[bytes]:
        is_events = self._sent.headers.get("content-type", "").lower().startswith(_EVENTS)
        separator, request_id = b"\n\n" * (is_events and self._sent.is_success), None
        with suppress(ValueError, httpx2.RequestNotRead):
            request_id = json.loads(self._sent.request.content).get("id")
        async with (
            aclosing(self._sent.aiter_bytes()) as chunks,
            aclosing(limited(chunks, separator, self._connection.fail, request_id)) as messages,
        ):
            async for message in messages:
                yield message

    async def aclose(self) -> None:
        await self._sent.aclose()


class _Client(httpx2.AsyncClient):
    """One for each connection, as its headers hold keys and HA's shared client cannot be closed."""

    def __init__(self, server: Server, state: ConnectionState) -> None:
        super().__init__(
            verify=client_context(alpn_protocols=SSL_ALPN_HTTP11),
            headers={"User-Agent": SERVER_SOFTWARE},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            event_hooks={"request": [self._check_origin], "response": [self._limit]},
        )
        self.headers.update(server.headers)
        self._server, self._connection = server, state
        self._posts: set[asyncio.Future[None]] = set()

    async def _check_origin(self, request: httpx2.Request) -> None:
        """Refuse to send the keys to another origin. An upgrade to HTTPS is allowed."""
        home, url = httpx2.URL(self._server.url), request.url
        if (url.host, url.port) != (home.host, home.port) or url.scheme not in (
            home.scheme,
            "https",
        ):
            raise TranslatedError("mcp", "elsewhere")

    async def _limit(self, response: httpx2.Response) -> None:
        """Limit every body, also that of an error or a redirect, which the library reads whole."""
        response.stream = _LimitedBody(response, self._connection)
        response.headers.pop("content-encoding", None)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method == "DELETE":
            request.extensions["timeout"] = httpx2.Timeout(_CLOSE_SECONDS).as_dict()
        if request.method != "POST":
            return await super().send(request, **options)
        delivery = DELIVERY.get(Delivery())
        request.headers.update(delivery.headers)
        self._posts.add(posted := asyncio.get_running_loop().create_future())
        try:
            response = await super().send(request, **options)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as err:
            delivery.not_sent = True
            error = Redactor(self._server).text(str(err) or type(err).__name__)
            self._connection.fail(TranslatedError("mcp", "unreachable", error=error))
            raise
        finally:
            self._posts.remove(posted)
            posted.set_result(None)
        status, kind = response.status_code, response.headers.get("content-type", "").lower()
        if status in (401, 403):
            self._connection.refusal = TranslatedError("mcp", "unauthorized", status=status)
        elif await _is_stale(response):
            delivery.not_sent = True
            if self._posts:  # Let other calls get their refusal, or they count as unknown.
                await asyncio.wait(self._posts, timeout=_CLOSE_SECONDS)
            self._connection.fail(TranslatedError("mcp", "stale"))
        elif status >= 300:
            delivery.outcome_unknown = status >= 500
            self._connection.refusal = TranslatedError("mcp", "http_status", status=status)
        else:
            delivery.outcome_unknown = status == 202 or not kind.startswith(
                ("application/json", _EVENTS)
            )
            self._connection.refusal = TranslatedError("mcp", "not_mcp") if "html" in kind else None
        return response


async def _is_stale(response: httpx2.Response) -> bool:
    if MCP_SESSION_ID not in response.request.headers:
        return False
    # The protocol says 404. Servers copied from the TypeScript examples say 400.
    if response.status_code == 400:
        return b"session" in (await response.aread()).lower()
    return response.status_code == 404


@asynccontextmanager
async def http_streams(server: Server, state: ConnectionState) -> AsyncGenerator[Any]:
    """Speak streamable HTTP."""
    async with (
        _Client(server, state) as client,
        streamable_http_client(server.url, http_client=client, max_sse_event_size=None) as pair,
    ):
        yield pair


@asynccontextmanager
async def sse_streams(server: Server, state: ConnectionState) -> AsyncGenerator[Streams]:
    """Speak the older HTTP with SSE.

    The `mcp` package's client drops the connection at a result of 1 MB, and after a refused
    message leaves the call waiting.
    """
    headers = {"Accept": _EVENTS, "Cache-Control": "no-store"}
    async with (
        _Client(server, state) as client,
        client.stream("GET", server.url, headers=headers, follow_redirects=True) as response,
    ):
        if (status := response.status_code) >= 300:
            raise TranslatedError(
                "mcp", "unauthorized" if status in (401, 403) else "http_status", status=status
            )
        if not response.headers.get("content-type", "").lower().startswith(_EVENTS):
            raise TranslatedError("mcp", "not_mcp")
        events = aiter(httpx2.EventSource(response, max_event_size=None))
        async for event in events:
            if event.event == "endpoint":
                endpoint = response.url.join(event.data)
                break
        else:
            raise TranslatedError("mcp", "not_mcp")

        async def messages() -> AsyncGenerator[str]:
            with suppress(httpx2.TransportError):
                async for event in events:
                    if event.event == "message":
                        yield event.data
            state.fail(TranslatedError("mcp", "closed"))

        async def send(text: bytes) -> None:
            kind = {"Content-Type": "application/json"}
            delivery = DELIVERY.get(Delivery())
            try:
                posted = await client.post(
                    endpoint, content=text, headers=kind, follow_redirects=True
                )
            except httpx2.TransportError:
                state.fail(TranslatedError("mcp", "closed"))
                raise BrokenResourceError from None
            delivery.outcome_unknown = False  # Here the answer comes on the other stream.
            if posted.is_error:
                delivery.not_sent = posted.is_client_error
                state.fail(state.refusal or TranslatedError("mcp", "closed"))
                raise BrokenResourceError

        async with aclosing(messages()) as incoming, streams_over(incoming, send) as streams:
            yield streams
