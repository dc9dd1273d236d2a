"""Downloads a model from Hugging Face or a mirror of it."""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from pathlib import Path

import aiohttp
from homeassistant.core import HomeAssistant
from homeassistant.helpers.aiohttp_client import async_create_clientsession
from yarl import URL

from ...language import TranslatedError
from .architecture import MALFORMED, NEEDED, OPTIONAL, check_architecture

DEFAULT_HUB = "https://huggingface.co"
HUB_NAME = re.compile(
    r"(\w[\w.-]*/\w[\w.-]*)(?<!\.gguf)(?:/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf))?", re.ASCII
)
"""A repository, and perhaps one GGUF file in it."""
RETRY_DELAYS = (1.0, 5.0)

_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=20, sock_read=60)
_TEMPORARY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_LONGEST_WAIT = 300
"""Hugging Face counts requests in windows of five minutes."""
_WRITE_BYTES = 4 * 2**20
_MOST_UNANNOUNCED_BYTES = 64 * 2**20
_SPARE_BYTES = 200 * 2**20
"""Left free, since Home Assistant's own database suffers on a full disk."""


class _CutOffError(Exception):
    """Asking again may bring the rest."""


class _BusyError(Exception):
    """The hub may answer in a moment."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        super().__init__(f"HTTP {response.status}")
        spent = re.search(r"\br=0;\s*t=(\d{1,9})", response.headers.get("RateLimit", ""))
        told = spent or re.fullmatch(r"(\d{1,9})", response.headers.get("Retry-After", ""))
        # A second more, as the hub's figure is rounded.
        self.wait = min(int(told[1]), _LONGEST_WAIT) + 1 if told else 0


def folder_of(hass: HomeAssistant, repository: str) -> Path:
    """Return where a repository's files are kept."""
    return Path(hass.config.path(".cache", "achai", repository))


class Download:
    """One model. A file gets its name once it is whole, and the weights come last."""

    def __init__(
        self,
        hass: HomeAssistant,
        hub: URL,
        name: re.Match[str],
        progress: Callable[[int, int], None],
    ) -> None:
        self._hass, self._hub, self._progress = hass, hub, progress
        self._repository, self._gguf = name[1], name[2]
        self._weights = self._gguf or NEEDED[-1]
        self._folder = folder_of(hass, self._repository)
        self._has_answered = False

    async def fetch(self) -> Path:
        """Return the model's folder or file, having downloaded what was missing."""
        # Home Assistant's shared session requotes a redirect's address, which voids its signature.
        self._session = async_create_clientsession(
            self._hass, auto_cleanup=False, requote_redirect_url=False
        )
        try:
            if not await self._disk((self._folder / self._weights).exists):
                if not self._gguf:
                    await self._fetch_description()
                await self._fetch(self._weights)
        except OSError as err:
            raise TranslatedError(
                "search", "unwritable", path=self._folder, reason=err.strerror
            ) from err
        finally:
            self._session.detach()
        return self._folder / (self._gguf or "")

    async def _fetch_description(self) -> None:
        config, tokenizer, _ = NEEDED
        for file in (config, *OPTIONAL):
            await self._fetch(file)
        try:
            await self._disk(partial(check_architecture, self._folder))
        except MALFORMED as err:
            raise TranslatedError("search", "damaged", path=self._folder) from err
        await self._fetch(tokenizer)

    async def _fetch(self, file: str) -> None:
        """Try again after a passing fault. A try that gets further than any before is free."""
        host, delays, furthest = self._hub.host, iter(RETRY_DELAYS), 0
        while True:
            wait = 0
            try:
                await self._try(file)
            except _CutOffError, aiohttp.ClientPayloadError, aiohttp.SocketTimeoutError:
                error = TranslatedError("search", "wrong_size", file=file, host=host)
            except _BusyError as err:
                error, wait = (
                    TranslatedError("search", "hub_away", host=host, reason=str(err)),
                    err.wait,
                )
            except aiohttp.ClientConnectionError as err:
                error = TranslatedError("search", "hub_away", host=host, reason=type(err).__name__)
                # One that was never reached is most likely blocked, which is best said at once.
                if not self._has_answered and not isinstance(err, aiohttp.ServerDisconnectedError):
                    raise error from None
            except (aiohttp.ClientError, TimeoutError, ValueError) as err:
                raise TranslatedError(
                    "search", "hub_away", host=host, reason=type(err).__name__
                ) from None
            else:
                return
            _, have = await self._disk(partial(_partial_file, self._folder / file))
            if have > furthest:
                delays, furthest = iter(RETRY_DELAYS), have
            if (delay := next(delays, None)) is None:
                raise error
            await asyncio.sleep(max(delay, wait))

    async def _try(self, file: str) -> None:
        target = self._folder / file
        begun, have = await self._disk(partial(_partial_file, target))
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        url = self._hub / self._repository / "resolve/main" / file
        async with self._session.get(url, headers=headers, timeout=_TIMEOUT) as response:
            self._has_answered = True
            if response.status == HTTPStatus.NOT_FOUND and file in OPTIONAL:
                return
            total = self._size(file, response)
            # The name ties the bytes to one version, so that two are never spliced.
            version = hashlib.sha256(f"{response.headers.get('ETag')} {total}".encode())
            part = target.with_name(f"{target.name}.{version.hexdigest()[:16]}.part")
            whole = response.status == HTTPStatus.OK
            rest = response.headers.get("Content-Range", "").startswith(f"bytes {have}-")
            if whole or not rest or part != begun:
                have = 0
                if begun:
                    await self._disk(begun.unlink)
                if not whole:
                    raise _CutOffError
            if (lack := total - have + _SPARE_BYTES - await self._disk(self._free_bytes)) > 0:
                raise TranslatedError("search", "no_space", megabytes=lack // 10**6 + 1)
            await self._receive(file, response, part, have, total)
        await self._disk(partial(part.replace, target))

    def _size(self, file: str, response: aiohttp.ClientResponse) -> int:
        """Return the size of the whole file, or 0 if it is not told. Raise for a refusal."""
        host, status = self._hub.host, response.status
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise TranslatedError(
                "search", "not_on_hub", host=host, file=file, model=self._repository, status=status
            )
        if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return 0
        if status == HTTPStatus.PARTIAL_CONTENT:
            return int(response.headers.get("Content-Range", "").rpartition("/")[2])
        if status in _TEMPORARY or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise _BusyError(response)
        if status != HTTPStatus.OK or response.content_type == "text/html":
            raise TranslatedError(
                "search", "hub_away", host=host, reason=f"HTTP {status}, {response.content_type}"
            )
        told = 0 if "Content-Encoding" in response.headers else response.content_length
        linked = (hop.headers.get("X-Linked-Size") for hop in (*response.history, response))
        return int(next(filter(None, linked), told or 0))

    async def _receive(
        self, file: str, response: aiohttp.ClientResponse, part: Path, have: int, total: int
    ) -> None:
        pending, most = bytearray(), total or _MOST_UNANNOUNCED_BYTES
        try:
            async for chunk in response.content.iter_any():
                have += len(chunk)
                if have > most:
                    raise TranslatedError("search", "wrong_size", file=file, host=self._hub.host)
                pending += chunk
                if file == self._weights:
                    self._progress(have, max(total, have))
                if len(pending) >= _WRITE_BYTES:
                    data, pending = pending, bytearray()
                    await self._disk(partial(_append, part, data))
        finally:
            await self._disk(partial(_append, part, pending))
        if have < total:
            raise _CutOffError

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._hass.config.config_dir).free

    async def _disk[T](self, job: Callable[[], T]) -> T:
        running = self._hass.loop.run_in_executor(None, job)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            await asyncio.wait([running])  # A write must not land in the next download's file.
            raise


def _partial_file(target: Path) -> tuple[Path | None, int]:
    part = next(target.parent.glob(f"{target.name}.*.part"), None)
    return part, part.stat().st_size if part else 0


def _append(part: Path, data: bytearray) -> None:
    part.parent.mkdir(parents=True, exist_ok=True)
    with part.open("ab") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())  # After a power cut, the size must not count unwritten bytes.
