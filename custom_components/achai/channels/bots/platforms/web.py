"""What the platforms' clients share: HTTP, WebSockets, tokens, JSON, and size and rate limits."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, NamedTuple

import aiohttp

from ....agent.encoding import Json
from .base import NamedBytes, PlatformError

MAX_DOWNLOAD_BYTES = 20_000_000

_SECONDS = 20
_MAX_ANSWER_BYTES = 1_000_000
_EARLY_SECONDS = 50

_LONGEST_WAIT = 90
_BREAKS = ("\n\n", "\n", "。", ". ", " ")


class HttpResponse(NamedTuple):
    """`body` is empty unless it was a JSON object."""

    status: int
    body: Json
    headers: dict[str, str]
    """With names in lower case."""


@contextmanager
def network_errors() -> Iterator[None]:
    """Turn a network's fault into `PlatformError`, without its address, which may hold a key."""
    try:
        yield
    except (aiohttp.ClientError, OSError, TimeoutError) as err:
        raise PlatformError("unreachable", error=type(err).__name__) from None


def as_json(data: str | bytes) -> Json:
    """Return the object in `data`, or an empty one."""
    try:
        value = json.loads(data)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


async def request(
    session: aiohttp.ClientSession, method: str, url: str, **options: Any
) -> HttpResponse:
    """Call an API. No redirect is followed, so a key goes nowhere else."""
    with network_errors():
        async with (
            asyncio.timeout(_SECONDS),
            session.request(method, url, allow_redirects=False, **options) as response,
        ):
            headers = {name.lower(): value for name, value in response.headers.items()}
            body = as_json(await _read_body(response, _MAX_ANSWER_BYTES))
            return HttpResponse(response.status, body, headers)


async def download(session: aiohttp.ClientSession, url: str, **options: Any) -> NamedBytes:
    """Fetch a message's picture or file."""
    with network_errors():
        async with asyncio.timeout(3 * _SECONDS), session.get(url, **options) as response:
            if not response.ok:
                raise PlatformError("download_failed", status=response.status)
            data = NamedBytes(await _read_body(response, MAX_DOWNLOAD_BYTES))
            if disposition := response.content_disposition:
                data.name = disposition.filename or ""
            return data


@asynccontextmanager
async def connected(
    session: aiohttp.ClientSession, url: str
) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
    """Open a WebSocket, and close it soon even if the other side is gone."""
    with network_errors():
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


async def _read_body(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    data = bytearray()
    async for piece in response.content.iter_any():
        data += piece
        if len(data) > max_bytes:
            raise PlatformError("too_large", limit=max_bytes // 1_000_000)
    return bytes(data)


def text_at(value: object, *keys: str) -> str:
    """Return the text under these nested keys, without lone surrogates, or else ""."""
    found = _at(value, keys)
    return found.encode(errors="replace").decode() if isinstance(found, str) else ""


def object_at(value: object, *keys: str) -> Json:
    """Return the object under these nested keys, or else an empty one."""
    return found if isinstance(found := _at(value, keys), dict) else {}


def objects_at(value: object, *keys: str) -> list[Json]:
    """Return the list of objects under these nested keys, or else an empty one."""
    return [*map(object_at, found)] if isinstance(found := _at(value, keys), list) else []


def _at(value: object, keys: tuple[str, ...]) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def split(text: str, max_bytes: int, max_parts: int) -> list[str]:
    """Cut text into messages of so many UTF-8 bytes, at a break if one is near."""
    parts: list[str] = []
    text = text.encode(errors="replace").decode().strip()
    while len(text.encode()) > max_bytes:
        start = text.encode()[: max_bytes - len("…".encode())].decode(errors="ignore")
        if len(parts) + 1 == max_parts:
            return [*parts, f"{start}…"]
        ends = (start.rfind(mark) + len(mark) for mark in _BREAKS)
        end = next((end for end in ends if end > max(len(start) // 2, 2)), len(start))
        parts.append(start[:end].rstrip())
        text = text[end:].lstrip()
    return [*parts, text] if text else parts


class RateLimiter:
    """At most `count` sends in any `seconds`, for each key."""

    def __init__(self, count: int, seconds: float) -> None:
        self._count, self._seconds = count, seconds
        self._slots: dict[Hashable, deque[float]] = {}

    def remaining(self, key: Hashable = None) -> int:
        """Return how many sends would not have to wait."""
        since = asyncio.get_running_loop().time() - self._seconds
        return self._count - sum(slot > since for slot in self._slots.get(key, ()))

    async def wait(self, key: Hashable = None) -> None:
        """Take the next free slot, or raise if that is too far off."""
        now = asyncio.get_running_loop().time()
        self._slots = {k: s for k, s in self._slots.items() if s[-1] + self._seconds > now}
        slots = self._slots.setdefault(key, deque(maxlen=self._count))
        slot = max(now, slots[0] + self._seconds) if len(slots) == self._count else now
        if slot - now > _LONGEST_WAIT:
            raise PlatformError("too_fast")
        slots.append(slot)
        await asyncio.sleep(slot - now)
