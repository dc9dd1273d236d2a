"""What the platforms' HTTP and WebSocket clients share."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, NamedTuple

import aiohttp

from ...agent.encoding import Json
from ...language import TranslatedError
from .platform import Named, PlatformError

MOST_DOWNLOAD_BYTES = 20_000_000

_SECONDS = 20
_MOST_ANSWER_BYTES = 1_000_000
_EARLY_SECONDS = 50


class Answer(NamedTuple):
    """`body` is empty unless it was a JSON object."""

    status: int
    body: Json
    headers: dict[str, str]
    """With names in lower case."""


@contextmanager
def reaching() -> Iterator[None]:
    """Turn a network's fault into `PlatformError`, without its address, which may hold a key."""
    try:
        yield
    except (aiohttp.ClientError, OSError, TimeoutError) as err:
        raise PlatformError(
            TranslatedError("bots", "unreachable", error=type(err).__name__)
        ) from None


def as_json(data: str | bytes) -> Json:
    """Return the object in `data`, or an empty one."""
    try:
        value = json.loads(data)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


async def request(session: aiohttp.ClientSession, method: str, url: str, **options: Any) -> Answer:
    """Call an API. No redirect is followed, so a key goes nowhere else."""
    with reaching():
        async with (
            asyncio.timeout(_SECONDS),
            session.request(method, url, allow_redirects=False, **options) as response,
        ):
            headers = {name.lower(): value for name, value in response.headers.items()}
            body = as_json(await _read(response, _MOST_ANSWER_BYTES))
            return Answer(response.status, body, headers)


async def download(session: aiohttp.ClientSession, url: str, **options: Any) -> Named:
    """Fetch an enclosure."""
    with reaching():
        async with asyncio.timeout(3 * _SECONDS), session.get(url, **options) as response:
            if not response.ok:
                raise PlatformError(
                    TranslatedError("bots", "download_failed", status=response.status)
                )
            data = Named(await _read(response, MOST_DOWNLOAD_BYTES))
            if disposition := response.content_disposition:
                data.name = disposition.filename or ""
            return data


@asynccontextmanager
async def connected(
    session: aiohttp.ClientSession, url: str
) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
    """Open a WebSocket, and close it soon even if the other side is gone."""
    with reaching():
        async with asyncio.timeout(_SECONDS):
            socket = await session.ws_connect(url, timeout=aiohttp.ClientWSTimeout(ws_close=2))
        async with socket:
            yield socket


class Token:
    """An access token that is fetched once for all who need it, and again before it expires."""

    def __init__(self, fetch: Callable[[], Awaitable[tuple[str, float]]]) -> None:
        """`fetch` returns a token, and the seconds that it has left."""
        self._fetch, self._lock = fetch, asyncio.Lock()
        self._value, self._until = "", 0.0

    async def get(self) -> str:
        """Return a token that is still good."""
        clock = asyncio.get_running_loop().time
        async with self._lock:
            if not self._value or clock() >= self._until:
                self._value, seconds = await self._fetch()
                self._until = clock() + max(seconds - _EARLY_SECONDS, seconds / 2)
            return self._value

    def drop(self, refused: str) -> None:
        """Forget a token that the platform has refused."""
        if self._value == refused:
            self._value = ""


async def _read(response: aiohttp.ClientResponse, most_bytes: int) -> bytes:
    data = bytearray()
    async for piece in response.content.iter_any():
        data += piece
        if len(data) > most_bytes:
            raise PlatformError(TranslatedError("bots", "too_large", limit=most_bytes // 1_000_000))
    return bytes(data)
