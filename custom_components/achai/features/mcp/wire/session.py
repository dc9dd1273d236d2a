"""One session with a server, from the handshake to its end."""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import httpx2
from mcp import ClientSession, MCPError, types
from mcp.shared.dispatcher import CallOptions
from mcp.shared.inbound import find_invalid_x_mcp_header, mcp_param_headers, x_mcp_header_map
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from yarl import URL

from ....agent.encoding import Json
from ....language import TranslatedError
from ..definition import Redactor, Server, Transport
from ..messages import MAX_TOOLS, CallError, NotSentError, RemoteTool, UnansweredError
from .http import DELIVERY, Delivery, http_streams, sse_streams
from .stdio import stdio_streams
from .streams import TOO_LARGE, ConnectionState, SizeCounter, too_large

_MIN_CONNECT_SECONDS = 10.0

_CLIENT = types.Implementation(name="achai", version="1")
_RAW = "achai/raw"
_MAX_ERROR_LENGTH = 1000
# Servers also use CONNECTION_CLOSED for their own errors. The package's start with these words.
_BROKEN_OFF = ("Connection closed", "SSE stream")
# The errors with which a server that speaks only protocol 2026-07-28 may refuse `initialize`.
_NO_HANDSHAKE = (
    types.UNSUPPORTED_PROTOCOL_VERSION,
    types.HEADER_MISMATCH,
    types.INVALID_PARAMS,
    types.INVALID_REQUEST,
    types.METHOD_NOT_FOUND,
)
_MUTED = ContextVar("muted", default=False)
_LOGGERS = (
    "client",  # The `mcp` package's session.
    "mcp.client.streamable_http",
    "mcp.shared.dispatcher",
    "mcp.shared.jsonrpc_dispatcher",
    "httpx2",
    "httpcore2.connection",
    "httpcore2.http11",
    "httpcore2.proxy",
)


class _LenientDispatcher(JSONRPCDispatcher[Any]):
    """Hides raw results in `_meta`, as the package would reject a whole list for one bad tool."""

    async def send_raw_request(
        self,
        method: str,
        params: Mapping[str, Any] | None,
        opts: CallOptions | None = None,
        **more: Any,
    ) -> Json:
        raw = await super().send_raw_request(method, params, opts, **more)
        if method == "initialize":  # Capabilities are not heeded: tools are listed regardless.
            version = raw.get("protocolVersion", "2024-11-05")
            info = {"name": "", "version": ""}
            return {"protocolVersion": version, "capabilities": {}, "serverInfo": info}
        empty: Json = {"resultType": "complete", "_meta": {_RAW: raw}}
        if method == "tools/list":
            return empty | {"tools": [], "ttlMs": 0, "cacheScope": "private"}
        return empty | {"content": []} if method == "tools/call" else raw


class Session:
    """A server that has answered the handshake."""

    def __init__(
        self, server: Server, transport: Transport, client: ClientSession, state: ConnectionState
    ) -> None:
        self.transport = transport
        self._server, self._client, self._state = server, client, state
        self._is_modern = client.discover_result is not None

    @property
    def lost(self) -> bool:
        """Return whether a call could no longer arrive."""
        return self._state.error is not None

    async def list_tools(self) -> list[object]:
        """Return the definitions on every page, as they were sent."""
        tools: list[object] = []
        cursors: list[str] = []
        size = SizeCounter()  # All the pages together have the limits of one message.
        if self._state.error:
            raise self._state.error
        async with self._state.while_up(_connect_timeout(self._server)):
            while len(tools) <= MAX_TOOLS and len(cursors) <= MAX_TOOLS:
                params = types.PaginatedRequestParams(cursor=cursors[-1]) if cursors else None
                try:
                    page = await self._request(types.ListToolsRequest(params=params))
                except MCPError as err:
                    if err.code != types.METHOD_NOT_FOUND or self._state.refusal:
                        raise
                    break  # It has only prompts or resources.
                if not size.fits(json.dumps(page).encode()):
                    raise too_large()
                tools += page["tools"] if isinstance(page.get("tools"), list) else ()
                cursor = page.get("nextCursor")
                # Older servers end a list with an empty cursor, which is now one like any other.
                if cursor is None or not (cursor or self._is_modern) or str(cursor) in cursors:
                    break
                cursors.append(str(cursor))
        return tools

    async def call(self, tool: RemoteTool, arguments: Json) -> Json:
        """Return the result as it was sent. If this is cancelled, the server is told."""
        params = types.CallToolRequestParams(name=tool.name, arguments=arguments)
        delivery = Delivery(headers=self._headers(tool.shown, arguments))
        try:
            with DELIVERY.set(delivery):
                result = await self._request(types.CallToolRequest(params=params))
        except MCPError as err:
            message = Redactor(self._server).text(err.message)[:_MAX_ERROR_LENGTH]
            lost_to = self._state.error and self._state.error.key
            if not delivery.not_sent and (err.code == TOO_LARGE or lost_to == "too_large"):
                raise UnansweredError(str(too_large())) from None
            if delivery.not_sent:
                raise NotSentError(f"Nothing ran. {self._state.error}") from None
            broken_off = err.code == types.CONNECTION_CLOSED and message.startswith(_BROKEN_OFF)
            if broken_off or delivery.outcome_unknown or err.code == types.PARSE_ERROR:
                self._state.wake()  # Listing the tools shows whether it is still there.
                raise UnansweredError(message) from None
            if self._state.refusal:
                self._state.wake()
                message = f"{message} {self._state.refusal}"
            raise CallError(message) from None
        if result.get("resultType", "complete") != "complete":
            raise CallError("The tool asks for further input, which Achai cannot give.")
        return result

    def _headers(self, schema: Json, arguments: Json) -> dict[str, str]:
        """Return the arguments that the server wants repeated as headers, for its gateways."""
        if not self._is_modern or self.transport is not Transport.HTTP:
            return {}
        if error := find_invalid_x_mcp_header(schema):
            raise CallError(f"The server defines this tool wrongly, so nothing ran: {error}")
        return mcp_param_headers(x_mcp_header_map(schema), arguments)

    async def _request(self, request: types.ListToolsRequest | types.CallToolRequest) -> Json:
        with _mute_logs():
            result = await self._client.send_request(request, types.Result)
        raw: Json = (result.meta or {})[_RAW]
        return raw


@asynccontextmanager
async def connect(
    server: Server, folder: Path, wake: Callable[[], None]
) -> AsyncGenerator[Session]:
    """Open a session, which calls `wake` when its tools change or it is lost.

    Whatever ends it is raised as `TranslatedError`.
    """
    errors = []
    for transport in _transports(server):
        state, opened = ConnectionState(wake), False
        try:
            with _mute_logs():
                async with _session(server, transport, folder, state) as session:
                    opened = True
                    # The caller fires events in HA, whose listeners would inherit the muting.
                    with _MUTED.set(False):
                        yield session
                    return
        except Exception as err:  # noqa: BLE001
            errors.append(state.error or _translated(err, state, Redactor(server)))
        finally:
            state.error = state.error or TranslatedError("mcp", "closed")
        if opened or errors[-1].key not in ("http_status", "not_mcp", "failed", "silent"):
            raise errors[-1] from None
    raise errors[0] from None


def _transports(server: Server) -> list[Transport]:
    """Return what to try, in order. A url gets both, as clients name the two differently."""
    if server.transport is Transport.STDIO:
        return [Transport.STDIO]
    looks_old = server.transport is None and URL(server.url).path.rstrip("/").endswith("/sse")
    both = [Transport.HTTP, Transport.SSE]
    return both[::-1] if looks_old or server.transport is Transport.SSE else both


@asynccontextmanager
async def _session(
    server: Server, transport: Transport, folder: Path, state: ConnectionState
) -> AsyncGenerator[Session]:
    async def on_message(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            state.wake()

    streams: AbstractAsyncContextManager[Any]
    if transport is Transport.STDIO:
        streams = stdio_streams(server, folder, state)
    else:
        streams = (sse_streams if transport is Transport.SSE else http_streams)(server, state)
    async with (
        asyncio.timeout(_connect_timeout(server)) as deadline,
        streams as (reading, writing),
        ClientSession(
            dispatcher=_LenientDispatcher(reading, writing),
            message_handler=on_message,
            client_info=_CLIENT,
        ) as client,
    ):
        deadline.reschedule(None)
        async with state.while_up(_connect_timeout(server)):
            await _handshake(client)
        yield Session(server, transport, client, state)


async def _handshake(client: ClientSession) -> None:
    """Try the handshake first, as an old server never answers the newer `server/discover`."""
    try:
        await client.initialize()
    except MCPError as err:
        if err.code not in _NO_HANDSHAKE:
            raise
        try:
            await client.discover()
        except MCPError:
            raise err from None


def _connect_timeout(server: Server) -> float:
    return max(server.timeout, _MIN_CONNECT_SECONDS)


def _translated(err: BaseException, state: ConnectionState, redactor: Redactor) -> TranslatedError:
    while isinstance(err, BaseExceptionGroup):
        err = err.exceptions[0]
    if isinstance(err, TranslatedError):
        return err
    if isinstance(err, MCPError) and err.code == TOO_LARGE:
        return too_large()
    if isinstance(err, TimeoutError):
        return TranslatedError("mcp", "silent")
    error = redactor.text(str(err) or type(err).__name__)
    if isinstance(err, httpx2.TransportError):
        return TranslatedError("mcp", "unreachable", error=error)
    return state.refusal or TranslatedError("mcp", "failed", error=error)


@contextmanager
def _mute_logs() -> Generator[None]:
    """Drop the libraries' log records from this task and its children, as they quote keys.

    The loggers are shared with other integrations, so no level is changed: the filter passes
    every other task's records, and is removed on leaving.
    """

    def is_not_ours(_: logging.LogRecord) -> bool:
        return not _MUTED.get()

    loggers = [logging.getLogger(name) for name in _LOGGERS]
    for logger in loggers:
        logger.addFilter(is_not_ours)
    try:
        with _MUTED.set(True):
            yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_not_ours)
