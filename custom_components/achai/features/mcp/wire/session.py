"""One session with a server, from the handshake to its end."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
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
from ..definition import Server, Transport
from ..outcomes import CallError, NotSentError, UnansweredError
from ..redaction import Redactor
from ..remote_tools import MOST_TOOLS, RemoteTool
from .child import child_streams
from .link import Link
from .quiet import quiet
from .sizes import TOO_LARGE, TokenCounter, too_large
from .web import DELIVERY, Delivery, http_streams, sse_streams

SHORTEST_PATIENCE = 10.0

_CLIENT = types.Implementation(name="achai", version="1")
_RAW = "achai/raw"
_LONGEST_ERROR = 1000
# Servers use this code for errors of their own too, so only the words tell the library's apart.
_BROKEN_OFF = ("Connection closed", "SSE stream")
# What a server of protocol 2026-07-28 alone may say to a handshake, by which check it makes first.
_NO_HANDSHAKE = (
    types.UNSUPPORTED_PROTOCOL_VERSION,
    types.HEADER_MISMATCH,
    types.INVALID_PARAMS,
    types.INVALID_REQUEST,
    types.METHOD_NOT_FOUND,
)


class _Lenient(JSONRPCDispatcher[Any]):
    """Carries results past the library's checks, which fail a whole list for one bad tool."""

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
        self, server: Server, transport: Transport, client: ClientSession, link: Link
    ) -> None:
        self.transport = transport
        self._server, self._client, self._link = server, client, link
        self._is_modern = client.discover_result is not None

    @property
    def lost(self) -> bool:
        """Return whether a call could no longer arrive."""
        return self._link.cause is not None

    async def list_tools(self) -> list[object]:
        """Return the definitions on every page, as they were sent."""
        tools: list[object] = []
        cursors: list[str] = []
        meter = TokenCounter()  # All the pages together have the limits of one message.
        if self._link.cause:
            raise self._link.cause
        async with self._link.while_up(_patience(self._server)):
            while len(tools) <= MOST_TOOLS and len(cursors) <= MOST_TOOLS:
                params = types.PaginatedRequestParams(cursor=cursors[-1]) if cursors else None
                try:
                    page = await self._ask(types.ListToolsRequest(params=params))
                except MCPError as err:
                    if err.code != types.METHOD_NOT_FOUND or self._link.refusal:
                        raise
                    break  # It has only prompts or resources.
                if not meter.fits(json.dumps(page).encode()):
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
            with quiet(), DELIVERY.set(delivery):
                result = await self._ask(types.CallToolRequest(params=params))
        except MCPError as err:
            said = Redactor(self._server).text(err.message)[:_LONGEST_ERROR]
            lost_to = self._link.cause and self._link.cause.key
            if not delivery.not_sent and (err.code == TOO_LARGE or lost_to == "too_large"):
                raise UnansweredError(str(too_large())) from None
            if delivery.not_sent:
                raise NotSentError(f"Nothing ran. {self._link.cause}") from None
            broken_off = err.code == types.CONNECTION_CLOSED and said.startswith(_BROKEN_OFF)
            if broken_off or delivery.doubtful or err.code == types.PARSE_ERROR:
                self._link.wake()  # Listing the tools shows whether it is still there.
                raise UnansweredError(said) from None
            if self._link.refusal:
                self._link.wake()
                said = f"{said} {self._link.refusal}"
            raise CallError(said) from None
        if result.get("resultType", "complete") != "complete":
            raise CallError("The tool asks for further input, which Achai cannot give.")
        return result

    def _headers(self, schema: Json, arguments: Json) -> dict[str, str]:
        """Return the arguments that the server wants repeated as headers, for its gateways."""
        if not self._is_modern or self.transport is not Transport.HTTP:
            return {}
        if flaw := find_invalid_x_mcp_header(schema):
            raise CallError(f"The server defines this tool wrongly, so nothing ran: {flaw}")
        return mcp_param_headers(x_mcp_header_map(schema), arguments)

    async def _ask(self, request: types.ListToolsRequest | types.CallToolRequest) -> Json:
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
    causes = []
    for transport in _transports(server):
        link, opened = Link(wake), False
        try:
            with quiet():
                async with _session(server, transport, folder, link) as session:
                    opened = True
                    yield session
                    return
        except Exception as err:  # noqa: BLE001
            causes.append(link.cause or _cause_of(err, link, Redactor(server)))
        finally:
            link.cause = link.cause or TranslatedError("mcp", "closed")
        if opened or causes[-1].key not in ("http_status", "not_mcp", "failed", "silent"):
            raise causes[-1] from None
    raise causes[0] from None


def _transports(server: Server) -> list[Transport]:
    """Try both over HTTP even if one is named, as clients differ in what they call them."""
    if server.transport is Transport.STDIO:
        return [Transport.STDIO]
    looks_old = server.transport is None and URL(server.url).path.rstrip("/").endswith("/sse")
    both = [Transport.HTTP, Transport.SSE]
    return both[::-1] if looks_old or server.transport is Transport.SSE else both


@asynccontextmanager
async def _session(
    server: Server, transport: Transport, folder: Path, link: Link
) -> AsyncGenerator[Session]:
    async def heard(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            link.wake()

    streams: AbstractAsyncContextManager[Any]
    if transport is Transport.STDIO:
        streams = child_streams(server, folder, link)
    else:
        streams = (sse_streams if transport is Transport.SSE else http_streams)(server, link)
    async with (
        asyncio.timeout(_patience(server)) as deadline,
        streams as (reading, writing),
        ClientSession(
            dispatcher=_Lenient(reading, writing), message_handler=heard, client_info=_CLIENT
        ) as client,
    ):
        deadline.reschedule(None)
        async with link.while_up(_patience(server)):
            await _greet(client)
        yield Session(server, transport, client, link)


async def _greet(client: ClientSession) -> None:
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


def _patience(server: Server) -> float:
    return max(server.timeout, SHORTEST_PATIENCE)


def _cause_of(err: BaseException, link: Link, redactor: Redactor) -> TranslatedError:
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
    return link.refusal or TranslatedError("mcp", "failed", error=error)
