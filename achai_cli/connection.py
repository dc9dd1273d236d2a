"""One logged-in WebSocket connection.

Each turn or command opens its own, so none goes stale while the prompt waits.
"""

import asyncio
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from . import Json
from .errors import ClientError, DroppedError, Exit, refusal
from .settings import Settings
from .terminal import Screen
from .words import say

_OPENING_SECONDS = 15
_HEARTBEAT_SECONDS = 20


class Connection:
    """Sends one command at a time, and ignores replies to any other."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse, screen: Screen) -> None:
        self._socket, self._screen = socket, screen
        self._ids = itertools.count(1)

    async def log_in(self, settings: Settings) -> None:
        """Send the token, but only after Home Assistant's greeting. `--debug` never prints it."""
        if (await self._receive()).get("type") != "auth_required":
            raise DroppedError
        await self._socket.send_json({"type": "auth", "access_token": settings.token})
        if (await self._receive()).get("type") != "auth_ok":
            raise ClientError(Exit.FORBIDDEN, "bad_token", url=settings.url)

    async def command(self, name: str, /, **fields: object) -> Json:
        """Return the result of `achai/<name>`."""
        return await self._result(await self.send(name, **fields))

    async def act(self, action: str, /, *, respond: bool = True, **fields: object) -> Json:
        """Return the response of the action `achai.<action>`."""
        result = await self._result(await self.call(action, respond=respond, **fields))
        return result.get("response") or {}

    async def send(self, name: str, /, **fields: object) -> int:
        """Send a command without waiting, and return its number."""
        message = {"type": f"achai/{name}", "language": say("language")}
        return await self._send(message | _without_none(fields))

    async def call(self, action: str, /, *, respond: bool, **fields: object) -> int:
        """Call an action without waiting, and return its number."""
        message = {"type": "call_service", "domain": "achai", "service": action}
        return await self._send(
            message | {"service_data": _without_none(fields), "return_response": respond}
        )

    async def event(self, number: int) -> Json:
        """Return the next event of a subscription."""
        while (message := await self._answer(number))["type"] != "event":
            pass
        event: Json = message["event"]
        if event["type"] == "error":
            raise refusal(event["code"], event["message"])
        return event

    async def _result(self, number: int) -> Json:
        return (await self._answer(number))["result"] or {}

    async def _answer(self, number: int) -> Json:
        while (message := await self._receive()).get("id") != number:
            pass
        if error := message.get("error"):
            raise refusal(error.get("translation_key") or error["code"], error["message"])
        return message

    async def _send(self, message: Json) -> int:
        number = next(self._ids)
        message = {"id": number} | message
        self._screen.trace("→", message)
        try:
            await self._socket.send_json(message)
        except (aiohttp.ClientError, OSError) as err:
            raise DroppedError from err
        return number

    async def _receive(self) -> Json:
        frame = await self._socket.receive()
        try:
            message = frame.json() if frame.type is aiohttp.WSMsgType.TEXT else None
        except ValueError as err:
            raise DroppedError from err
        if not isinstance(message, dict):
            raise DroppedError
        self._screen.trace("←", message)
        return message


@dataclass(frozen=True, slots=True)
class Server:
    """The Home Assistant instance that the client talks to."""

    settings: Settings
    screen: Screen

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Connection]:
        """Connect and log in."""
        async with self._session() as http:
            try:
                async with asyncio.timeout(_OPENING_SECONDS):
                    socket = await http.ws_connect(
                        f"{self.settings.url}/api/websocket",
                        heartbeat=_HEARTBEAT_SECONDS,
                        max_msg_size=0,
                        timeout=aiohttp.ClientWSTimeout(ws_close=1),
                    )
                    connection = Connection(socket, self.screen)
                    await connection.log_in(self.settings)
            except (aiohttp.ClientError, OSError, DroppedError) as err:
                raise self._unreachable(err) from err
            async with socket:
                yield connection

    async def upload(self, path: Path) -> str:
        """Send a file, and return its `file_id`."""
        form = aiohttp.FormData(quote_fields=False)
        try:
            content = await asyncio.to_thread(path.read_bytes)
        except OSError as err:
            raise ClientError(Exit.USAGE, "unreadable", path=path, cause=err.strerror) from err
        name = "".join(c if c.isprintable() else "_" for c in path.name)
        form.add_field("file", content, filename=name)
        headers = {"Authorization": f"Bearer {self.settings.token}"}
        try:
            async with self._session() as http:
                url = f"{self.settings.url}/api/file_upload"
                response = await http.post(url, data=form, headers=headers)
                if not response.ok:
                    raise ClientError(Exit.FAILED, "not_uploaded", path=path, http=response.status)
                return str((await response.json())["file_id"])
        except (aiohttp.ClientError, OSError) as err:
            raise self._unreachable(err) from err

    def _session(self) -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(ssl=self.settings.tls or True)
        return aiohttp.ClientSession(connector=connector, middlewares=[_refuse_redirects])

    def _unreachable(self, err: Exception) -> ClientError:
        cause: object = None
        match err:
            case aiohttp.ClientConnectorCertificateError():
                code = "bad_certificate"
                cause = getattr(err.certificate_error, "verify_message", err.certificate_error)
            case aiohttp.ClientSSLError():
                code = "no_tls"
            case aiohttp.ClientConnectorDNSError():
                code = "no_host"
            case aiohttp.WSServerHandshakeError():
                code, cause = "http_error", err.status
            case aiohttp.ClientConnectorError() | TimeoutError():
                code = "no_answer"
            case _:
                code = "not_home_assistant"
        return ClientError(Exit.UNREACHABLE, code, url=self.settings.url, cause=cause)


async def _refuse_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Raise on a redirect, which would send the token to an address that the user did not give."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise ClientError(Exit.UNREACHABLE, "redirected", to=response.headers.get("Location"))
    return response


def _without_none(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
