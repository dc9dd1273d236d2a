"""Feishu and Lark: events over the long connection, replies over HTTP."""

import asyncio
import logging
import math
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Any, NoReturn
from urllib.parse import parse_qs, quote, urlsplit
from uuid import uuid4

import aiohttp

from ....agent.encoding import Json
from ....language import TranslatedError
from ....language.text import without_keys
from ..fields import text_at
from ..platform import Address, Incoming, Platform, PlatformError, Reply, Setting
from ..sending import Pace, split
from ..web import Answer, Token, as_json, download, reaching, request
from .feishu_frames import CONTROL, DATA, Frame, Pieces, decode, encode
from .feishu_messages import ELEMENT, dump, plain, plain_card, read_event

_LOGGER = logging.getLogger(__name__)

_REGIONS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}

_HANDSHAKE_SECONDS = 20
_PING_SECONDS, _LEAST_PING_SECONDS, _MOST_PING_SECONDS = 120, 5, 600
_PONG_SECONDS = 20
_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = (1, 3), 60
_DRAFT_SECONDS = 0.4
_CARDLESS_SECONDS = 600
# Feishu takes five messages a second for a chat, and ten changes a second for a card.
_CHAT_PACE = (4, 1.0)
# A card holds 30 KB, and a byte takes up to four in JSON inside JSON.
_PART_BYTES, _MOST_PARTS = 7000, 10

_BUSY = {1, 1000040343}
_TOKEN_REFUSED = {99991661, 99991663, 99991664, 99991665, 99991666, 99991668}
_TOO_FAST = {230020, 99991400}
_STILL_SENDING = 230049
_UNQUOTABLE = {230011, 230050, 231003}
_DONE_ALREADY = 200770
_NO_QUOTA = 99991403
_NO_SCOPE = 99991672
_CONNECTION_LIMIT = "1000040350"
_EXPLAINED = {
    11205: "feishu_no_bot",
    230002: "feishu_not_in_group",
    230006: "feishu_no_bot",
    230013: "feishu_not_available",
    99991401: "feishu_allow_list",
    _NO_QUOTA: "feishu_quota",
} | dict.fromkeys(_TOO_FAST, "feishu_rate")

_SCOPES = re.compile(r"\[(\w+:[\w:., ]+)\]")


class _RefusedError(PlatformError):
    """An API's refusal, in plain words where its code is known."""

    def __init__(self, answer: Answer) -> None:
        status, body, headers = answer
        self.code = code if isinstance(code := body.get("code"), int) else None
        self.passing = self.code != _NO_QUOTA and (
            status >= HTTPStatus.INTERNAL_SERVER_ERROR
            or status == HTTPStatus.TOO_MANY_REQUESTS
            or self.code in {*_TOO_FAST, _STILL_SENDING}
        )
        if self.code == _NO_SCOPE and (scopes := _SCOPES.search(str(body.get("msg")))):
            cause = TranslatedError("bots", "feishu_scope", scopes=scopes[1])
        elif self.code in _EXPLAINED:
            cause = TranslatedError("bots", _EXPLAINED[self.code])
        elif self.code is None:
            cause = TranslatedError("bots", "unreachable", error=f"HTTP {status}")
        else:
            cause = TranslatedError("bots", "refused", detail=_detail(body))
        reset = headers.get("x-ogw-ratelimit-reset", "")
        super().__init__(cause, wait=int(reset) if re.fullmatch(r"[0-9]{1,4}", reset) else 0)


class Feishu(Platform):
    """A custom app with the bot capability."""

    settings = (
        Setting("app_id"),
        Setting("app_secret", secret=True),
        Setting("region", choices=tuple(_REGIONS)),
    )

    def __init__(self, session: aiohttp.ClientSession, data: Mapping[str, Any]) -> None:
        super().__init__(session, data)
        self._base = (data.get("base_url") or _REGIONS[data.get("region", "feishu")]).rstrip("/")
        self._token = Token(self._fetch_token)
        self._pace = Pace(*_CHAT_PACE)
        self._open_id = ""
        self._ping_seconds: float = _PING_SECONDS
        self._cardless_until = -math.inf

    async def check(self) -> None:
        """Get a token and ask who the bot is, which opens no connection."""
        open_id = text_at(await self.call("GET", "bot/v3/info"), "bot", "open_id")
        if not open_id:
            raise PlatformError(TranslatedError("bots", "feishu_no_bot"))
        self._open_id = open_id

    async def listen(
        self, ready: Callable[[], None], heard: Callable[[Incoming], None]
    ) -> NoReturn:
        """Hold the long connection."""
        if not self._open_id:
            await self.check()
        url, service = await self._endpoint()
        with reaching():
            try:
                async with asyncio.timeout(_HANDSHAKE_SECONDS):
                    closing = aiohttp.ClientWSTimeout(ws_close=2)
                    socket = await self._session.ws_connect(url, timeout=closing)
            except aiohttp.WSServerHandshakeError as err:
                raise _handshake_error(err) from None
            async with socket:
                ready()
                await self._hold(socket, service, heard)

    def reply(self, to: Incoming) -> Reply:
        """Begin an answer, which becomes a card if it streams."""
        return _Reply(self, to)

    async def send(self, chat: Address, text: str) -> None:
        """Send plain text."""
        for part in split(text, _PART_BYTES, _MOST_PARTS):
            await self.post(chat, "text", plain(part))

    async def post(self, chat: Address, kind: str, content: Json, quoting: str = "") -> None:
        """Send one message. Its `uuid` keeps a second try from showing twice."""
        await self._pace.wait(chat)
        body = {"msg_type": kind, "content": dump(content), "uuid": uuid4().hex}
        if quoting:
            try:
                await self.insist("POST", f"im/v1/messages/{_segment(quoting)}/reply", body)
            except _RefusedError as err:
                if err.code not in _UNQUOTABLE:
                    raise
                body["uuid"] = uuid4().hex
            else:
                return
        id_type = "open_id" if chat.kind == "private" else "chat_id"
        path = f"im/v1/messages?receive_id_type={id_type}"
        await self.insist("POST", path, body | {"receive_id": chat.id})

    async def create_card(self, text: str) -> str:
        """Return the id of a new streaming card, or nothing if the app cannot have one."""
        now = asyncio.get_running_loop().time()
        if now < self._cardless_until:
            return ""
        try:
            made = await self.call("POST", "cardkit/v1/cards", plain_card(text, streaming=True))
        except _RefusedError as err:
            if err.code != _NO_SCOPE:
                raise
            if self._cardless_until == -math.inf:
                _LOGGER.warning("Feishu replies are sent whole instead of streaming: %s", err)
            self._cardless_until = now + _CARDLESS_SECONDS
            return ""
        return text_at(made, "data", "card_id")

    async def call(self, method: str, path: str, body: Json | None = None) -> Json:
        """Call an API once."""

        async def attempt(headers: dict[str, str]) -> Json:
            url = f"{self._base}/open-apis/{path}"
            answer = await request(self._session, method, url, json=body, headers=headers)
            if answer.body.get("code") != 0:
                raise _RefusedError(answer)
            return answer.body

        return await self._with_token(attempt)

    async def insist(self, method: str, path: str, body: Json) -> Json:
        """Call an API that is safe to repeat, and again after a fault that may pass."""
        for seconds in _RETRY_SECONDS:
            try:
                return await self.call(method, path, body)
            except PlatformError as err:
                final = err.lasting or (isinstance(err, _RefusedError) and not err.passing)
                if final or err.wait > _LONGEST_RETRY_SECONDS:
                    raise
                await asyncio.sleep(max(seconds, err.wait))
        return await self.call(method, path, body)

    async def _with_token[T](self, attempt: Callable[[dict[str, str]], Awaitable[T]]) -> T:
        token = await self._token.get()
        try:
            return await attempt({"Authorization": f"Bearer {token}"})
        except _RefusedError as err:
            if err.code not in _TOKEN_REFUSED:
                raise
        self._token.drop(token)
        return await attempt({"Authorization": f"Bearer {await self._token.get()}"})

    async def _fetch_token(self) -> tuple[str, float]:
        url = f"{self._base}/open-apis/auth/v3/tenant_access_token/internal"
        keys = {"app_id": self._data["app_id"], "app_secret": self._data["app_secret"]}
        answer = await request(self._session, "POST", url, json=keys)
        token, seconds = text_at(answer.body, "tenant_access_token"), answer.body.get("expire")
        if not token or not token.isprintable() or not isinstance(seconds, int):
            raise self._login_error(answer)
        return token, seconds

    async def _endpoint(self) -> tuple[str, int]:
        """Return an address that is good for one connection, and the service behind it."""
        keys = {"AppID": self._data["app_id"], "AppSecret": self._data["app_secret"]}
        url = f"{self._base}/callback/ws/endpoint"
        answer = await request(self._session, "POST", url, json=keys, headers={"locale": "en"})
        if str(answer.body.get("code")) == _CONNECTION_LIMIT:
            raise _too_many_connections()
        try:
            url = text_at(answer.body, "data", "URL")
            service = int(parse_qs(urlsplit(url).query)["service_id"][0])
        except KeyError, ValueError:
            raise self._login_error(answer) from None
        if not url.startswith(("wss://", "ws://") if self._base.startswith("http:") else "wss://"):
            raise PlatformError(TranslatedError("bots", "refused", detail="no TLS"))
        self._configure(answer.body["data"].get("ClientConfig"))
        return url, service

    def _login_error(self, answer: Answer) -> PlatformError:
        error = _RefusedError(answer)
        if error.passing or not error.code or error.code in {*_BUSY, *_EXPLAINED}:
            return error
        detail = without_keys(_detail(answer.body), [self._data["app_secret"]])
        return PlatformError(
            TranslatedError("bots", "bad_credentials", detail=detail), lasting=True
        )

    def _configure(self, config: object) -> None:
        """Take the pace of pings. That of reconnecting is the same for all platforms."""
        seconds = config.get("PingInterval") if isinstance(config, dict) else None
        if isinstance(seconds, int | float) and seconds > 0:
            self._ping_seconds = min(max(seconds, _LEAST_PING_SECONDS), _MOST_PING_SECONDS)

    async def _hold(
        self,
        socket: aiohttp.ClientWebSocketResponse,
        service: int,
        heard: Callable[[Incoming], None],
    ) -> NoReturn:
        clock, pieces = asyncio.get_running_loop().time, Pieces()
        pinged, answered = -math.inf, True
        while True:
            if answered and clock() >= pinged + self._ping_seconds:
                await socket.send_bytes(encode(Frame(CONTROL, service, {"type": "ping"})))
                pinged, answered = clock(), False
            patience = self._ping_seconds if answered else _PONG_SECONDS
            try:
                async with asyncio.timeout_at(pinged + patience):
                    message = await socket.receive()
            except TimeoutError:
                if answered:
                    continue
                raise PlatformError(TranslatedError("bots", "silent")) from None
            if message.type is aiohttp.WSMsgType.BINARY:
                answered = True
                event = await self._take(socket, pieces, message.data)
                if event and (incoming := read_event(event, self._open_id, self._fetch)):
                    heard(incoming)
            elif message.type is not aiohttp.WSMsgType.TEXT:
                raise PlatformError(TranslatedError("bots", "dropped", detail=socket.close_code))

    async def _take(
        self, socket: aiohttp.ClientWebSocketResponse, pieces: Pieces, data: bytes
    ) -> Json | None:
        """Return the event that a frame completes, once it is acknowledged."""
        try:
            frame = decode(data)
            payload = pieces.join(frame)
        except ValueError:
            _LOGGER.debug("Skipped a damaged frame from Feishu")
            return None
        kind = (frame.method, frame.headers.get("type"))
        if kind == (CONTROL, "pong"):
            self._configure(as_json(frame.payload))
        if payload is None or kind != (DATA, "event"):
            return None
        # Feishu delivers again whatever is not acknowledged within three seconds.
        headers = frame.headers | {"biz_rt": "0"}
        await socket.send_bytes(encode(replace(frame, headers=headers, payload=b'{"code":200}')))
        return as_json(payload)

    async def _fetch(self, message_id: str, kind: str, key: str) -> bytes:
        path = f"im/v1/messages/{_segment(message_id)}/resources/{_segment(key)}?type={kind}"
        url = f"{self._base}/open-apis/{path}"
        return await self._with_token(
            lambda headers: download(self._session, url, headers=headers, raise_for_status=_explain)
        )


class _Reply(Reply):
    """A card while it streams. Whatever goes wrong with that, the text still arrives."""

    def __init__(self, bot: Feishu, to: Incoming) -> None:
        self._bot, self._chat = bot, to.chat
        self._quoting = to.id if to.chat.kind == "group" else ""
        self._card = self._draft = ""
        self._streaming = True
        self._sequence, self._next_draft = 0, 0.0

    async def show(self, text: str) -> None:
        draft = next(iter(split(text, _PART_BYTES, 1)), "")
        if not self._streaming or not draft or draft == self._draft:
            return
        clock = asyncio.get_running_loop().time
        await asyncio.sleep(self._next_draft - clock())
        try:
            if self._card:
                path = f"{self._card}/elements/{ELEMENT}/content"
                await self._bot.call("PUT", path, self._numbered({"content": draft}))
            elif card_id := await self._bot.create_card(draft):
                content = {"type": "card", "data": {"card_id": card_id}}
                await self._bot.post(self._chat, "interactive", content, self._quoting)
                self._card = f"cardkit/v1/cards/{_segment(card_id)}"
            else:
                self._streaming = False
        except PlatformError as err:
            _LOGGER.debug("A Feishu reply stopped streaming: %s", err)
            self._streaming = False
        self._draft, self._next_draft = draft, clock() + _DRAFT_SECONDS

    async def finish(self, text: str) -> None:
        parts = split(text, _PART_BYTES, _MOST_PARTS)
        if self._card and await self._settle(parts[0] if parts else "…"):
            parts = parts[1:]
        for part in parts:
            await self._bot.post(self._chat, "text", plain(part), self._quoting)

    async def _settle(self, text: str) -> bool:
        """End the stream, and return whether the card now holds the text."""
        # Replacing the whole card also works after Feishu has ended the stream itself.
        card = plain_card(text, streaming=False)
        try:
            await self._bot.insist("PUT", self._card, self._numbered({"card": card}))
        except PlatformError as err:
            settled = isinstance(err, _RefusedError) and err.code == _DONE_ALREADY
        else:
            settled = True
        ending = self._numbered({"settings": dump({"config": {"streaming_mode": False}})})
        with suppress(PlatformError):
            await self._bot.call("PATCH", f"{self._card}/settings", ending)
        return settled

    def _numbered(self, body: Json) -> Json:
        self._sequence += 1
        return body | {"sequence": self._sequence, "uuid": uuid4().hex}


async def _explain(response: aiohttp.ClientResponse) -> None:
    """Raise the reason that a failed download gives in its body."""
    if not response.ok:
        async with response:
            body = as_json(await response.content.read(10_000))
        if "code" in body:
            raise _RefusedError(Answer(response.status, body, {}))


def _handshake_error(err: aiohttp.WSServerHandshakeError) -> PlatformError:
    headers: Mapping[str, str] = err.headers or {}
    if headers.get("handshake-autherrcode") == _CONNECTION_LIMIT:
        return _too_many_connections()
    if not (status := headers.get("handshake-status")):
        return PlatformError(TranslatedError("bots", "unreachable", error=f"HTTP {err.status}"))
    detail = _detail({"code": status, "msg": headers.get("handshake-msg")})
    return PlatformError(TranslatedError("bots", "refused", detail=detail), lasting=status == "403")


def _too_many_connections() -> PlatformError:
    # It is not lasting, since connections that were left behind time out.
    return PlatformError(TranslatedError("bots", "feishu_connections"), wait=120)


def _detail(body: Json) -> str:
    message = re.sub(r"\w{2,5}://\S+", "…", text_at(body, "msg")[:500])
    return f"{message} ({body.get('code')})".strip()


def _segment(name: str) -> str:
    return quote(name, safe="")
