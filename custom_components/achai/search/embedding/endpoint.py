"""Embeddings from an OpenAI-compatible API, or from Ark's multimodal one."""

import asyncio
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from itertools import batched
from typing import Any

import aiohttp
from homeassistant.core import HomeAssistant
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from yarl import URL

from ...agent.encoding import Json, has_too_many_values
from ...const import CONF_EMBEDDING_API_KEY, CONF_EMBEDDING_MODEL, CONF_EMBEDDING_URL
from ...language import TranslatedError
from ...language.text import without_keys
from .architecture import MALFORMED
from .embedder import Vectors, everyday_texts, prefixes_for, web_address

QUERY_SECONDS = 10.0
BATCH_SECONDS = 60.0

_TEXTS_A_REQUEST = 10
"""DashScope takes no more."""
_LONGEST_TEXT = 8000
_SHORT_TEXT = 200
"""Characters that fit any model."""
_PROBE = "hello"
_MOST_REPLY_BYTES = 4 * 2**20
_MOST_ERROR_BYTES = 2**16
_TOO_MUCH = re.compile(
    r"too (long|large|many)|exceed|maximum|batch size|(less|larger) than", re.IGNORECASE
)


class _TooMuchError(Exception):
    """The server may take less."""


class _RefusedTextError(Exception):
    """The server may object to one of the texts, as a content filter does."""

    def __init__(self, error: TranslatedError) -> None:
        super().__init__(error)
        self.error = error


class EndpointEmbedder:
    """An `Embedder` that asks a server."""

    def __init__(self, hass: HomeAssistant, options: Mapping[str, Any]) -> None:
        self._hass, self._language = hass, hass.config.language
        self._address = options.get(CONF_EMBEDDING_URL) or ""
        self._key = (options.get(CONF_EMBEDDING_API_KEY) or "").strip()
        self._name = (options.get(CONF_EMBEDDING_MODEL) or "").strip()
        self._multimodal = "embedding-vision" in self._name or "/multimodal" in self._address
        self._format: Json = {}
        self._width = 0
        self._mean: Vectors | None = None
        self._error: str | None = None
        self._no_query = asyncio.Event()
        self._no_query.set()
        self._queries = 0

    @property
    def is_ready(self) -> bool:
        """Return whether the endpoint has answered, so that the vectors' width is known."""
        return bool(self._width)

    async def check(self) -> None:
        """Embed one word."""
        await self.load()

    async def load(self) -> str:
        """Return an id of the address, the model and the width."""
        if not self._width:
            await self.embed([_PROBE])
        url = self._url()
        identity = f"{url.host} {url.port} {url.path} {self._name} {self._width}"
        return hashlib.sha256(identity.encode()).hexdigest()[:24]

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        """Return a unit row for each text. A batch pauses between requests for a query."""
        prefix = prefixes_for(self._name)[0 if query else 1]
        # An empty text would have its whole batch refused.
        inputs = [prefix + (text[:_LONGEST_TEXT].strip() or ".") for text in texts]
        rows: list[Vectors] = []
        if query:
            self._queries += 1
            self._no_query.clear()
        try:
            for batch in batched(inputs, 1 if self._multimodal else _TEXTS_A_REQUEST, strict=False):
                if not query:
                    await self._no_query.wait()
                rows += await self._request_or_split(
                    batch, QUERY_SECONDS if query else BATCH_SECONDS
                )
            self._check_width(rows)
        except TranslatedError as err:
            self._error = err.text(self._language)
            raise
        finally:
            self._queries -= query
            if not self._queries:
                self._no_query.set()
        self._error = None
        return await self._hass.async_add_executor_job(_stacked, rows, self._width)

    async def mean(self) -> Vectors:
        """Return the mean vector of everyday texts."""
        if self._mean is None:
            self._mean = (await self.embed(everyday_texts(self._language))).mean(0)
        return self._mean

    async def close(self) -> None:
        """Do nothing: the session is Home Assistant's, and a request ends with its caller."""

    def status(self) -> Json:
        """Return the model and its state."""
        status: Json = {"kind": "endpoint", "model": self._name}
        if self._error:
            return status | {"state": "failed", "error": self._error}
        return status | {"state": "ready" if self._width else "idle"}

    def _url(self) -> URL:
        url = web_address(self._address, "bad_url")
        base = url.path.rstrip("/").removesuffix("/multimodal").removesuffix("/embeddings")
        if not url.path.strip("/"):
            base = "/v1"
        path = "embeddings/multimodal" if self._multimodal else "embeddings"
        return url.with_path(f"{base}/{path}", keep_query=True)

    def _check_width(self, rows: list[Vectors]) -> None:
        for row in rows:
            before, self._width = self._width, len(row)
            if before not in (0, len(row)):
                self._width, self._mean = 0, None
                raise TranslatedError(
                    "search", "other_width", host=self._url().host, now=len(row), before=before
                )

    async def _request_or_split(self, texts: Sequence[str], seconds: float) -> list[Vectors]:
        """Send less until it is taken, so that one long text does not hold up all the others."""
        try:
            return await self._request(texts, seconds)
        except _TooMuchError:
            if half := len(texts) // 2:
                first = await self._request_or_split(texts[:half], seconds)
                return first + await self._request_or_split(texts[half:], seconds)
            return await self._request_or_split([texts[0][: len(texts[0]) // 2]], seconds)
        except _RefusedTextError as refusal:
            if self._mean is None or texts == [_PROBE]:
                raise refusal.error from None
            await self._request_or_split([_PROBE], seconds)  # Raises if it refuses everything.
            if len(texts) == 1:  # The mean is near nothing in particular.
                return [(self._mean / (self._mean @ self._mean) ** 0.5).astype("float32")]
            return [row for text in texts for row in await self._request_or_split([text], seconds)]

    async def _request(self, texts: Sequence[str], seconds: float) -> list[Vectors]:
        url = self._url()
        if not self._name:
            raise TranslatedError("search", "no_model")
        inputs = [{"type": "text", "text": texts[0]}] if self._multimodal else list(texts)
        request = {"model": self._name, "input": inputs} | self._format
        status, body = await self._post(url, request, seconds)
        if status == HTTPStatus.UNAUTHORIZED:
            raise TranslatedError("search", "bad_key", host=url.host)
        if status != HTTPStatus.OK:
            detail = self._detail(url, body)
            if "encoding_format" in detail and "encoding_format" not in request:
                self._format = {"encoding_format": "float"}  # The default, which ModelScope lacks.
                return await self._request(texts, seconds)
            too_much = status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or (
                status in (400, 422, 500) and _TOO_MUCH.search(detail)
            )
            if too_much and (len(texts) > 1 or len(texts[0]) > _SHORT_TEXT):
                raise _TooMuchError
            error = TranslatedError(
                "search", "refused", host=url.host, status=status, detail=detail
            )
            raise _RefusedTextError(error) if status in (400, 422) else error
        try:
            return await self._hass.async_add_executor_job(_unit_rows, body, len(texts))
        except MALFORMED:
            raise TranslatedError("search", "bad_reply", host=url.host) from None

    async def _post(self, url: URL, request: Json, seconds: float) -> tuple[int, bytearray]:
        body = bytearray()
        try:
            async with async_get_clientsession(self._hass).post(
                url,
                data=json.dumps(request).encode(),
                headers={"Content-Type": "application/json"}
                | ({"Authorization": f"Bearer {self._key}"} if self._key else {}),
                allow_redirects=False,  # The key and the texts go to the given address only.
                timeout=aiohttp.ClientTimeout(total=seconds),
            ) as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if response.status != HTTPStatus.OK and len(body) > _MOST_ERROR_BYTES:
                        return response.status, body[:_MOST_ERROR_BYTES]
                    if len(body) > _MOST_REPLY_BYTES:
                        raise TranslatedError("search", "bad_reply", host=url.host)
                return response.status, body
        except (aiohttp.ClientError, TimeoutError, ValueError) as err:
            reason = type(err).__name__
        # Raised out here so that it is not chained to aiohttp's error, which holds the headers.
        raise TranslatedError("search", "endpoint_away", host=url.host, reason=reason)

    def _detail(self, url: URL, body: bytearray) -> str:
        detail = body.decode(errors="replace")
        with suppress(*MALFORMED):
            detail = str(json.loads(detail)["error"]["message"])
        return without_keys(detail, (self._key, url.password, *url.query.values()))[:1000]


def _unit_rows(body: bytearray, count: int) -> list[Vectors]:
    import numpy as np  # noqa: PLC0415 - It is slow to import, so not on the event loop.

    if has_too_many_values(body):
        raise ValueError("too many values")
    data = json.loads(body)["data"]
    items = [data] if isinstance(data, dict) else data  # Ark's multimodal API gives one.
    by_index = {item.get("index", at): item["embedding"] for at, item in enumerate(items)}
    with np.errstate(all="ignore"):
        rows = np.array([by_index[at] for at in range(count)], np.float32)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    if len(items) != count or rows.ndim != 2 or not (np.isfinite(rows).all() and rows.any(1).all()):
        raise ValueError(rows.shape)
    return list(rows)


def _stacked(rows: list[Vectors], width: int) -> Vectors:
    import numpy as np  # noqa: PLC0415 - It is slow to import, so not on the event loop.

    return np.array(rows, np.float32).reshape(len(rows), width)
