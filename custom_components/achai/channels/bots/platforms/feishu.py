"""Feishu and Lark: events over the long connection, replies over HTTP."""

import asyncio
import json
import logging
import math
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Any, NoReturn
from urllib.parse import parse_qs, quote, urlsplit
from uuid import uuid4

import aiohttp

from ....agent.encoding import Json
from ....language.text import without_keys
from .base import (
    ChatAddress,
    IncomingFile,
    IncomingMessage,
    PlatformClient,
    PlatformError,
    Reply,
    Setting,
)
from .feishu_frames import CONTROL, DATA, Frame, Reassembler, decode, encode, load_protobuf
from .web import (
    HttpResponse,
    RateLimiter,
    Token,
    as_json,
    download,
    network_errors,
    request,
    split,
    text_at,
)

_LOGGER = logging.getLogger(__name__)

_REGIONS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}

_HANDSHAKE_SECONDS = 20
_PING_SECONDS, MIN_PING_SECONDS, _MAX_PING_SECONDS = 120, 5, 600
PONG_SECONDS = 20
RETRY_SECONDS, _LONGEST_RETRY_SECONDS = (1, 3), 60
DRAFT_SECONDS = 0.4
_CARDLESS_SECONDS = 600
# Feishu takes five messages a second for a chat, and ten changes a second for a card.
CHAT_RATE = (4, 1.0)
# A card holds 30 KB, and a byte takes up to four in JSON inside JSON.
_PART_BYTES, _MAX_PARTS = 7000, 10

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

_CARD_ELEMENT = "reply"

_MAX_FILES = 10
_PLACEHOLDER = re.compile(r"@_(?:user_\d+|all(?![A-Za-z0-9_]))")
# Where a text message would be read as a tag, a link with a label, or a mention.
_MARKUP = re.compile(r"<(?=\s*/?[A-Za-z])|\](?=\()|@(?=_)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError)

type _Fetch = Callable[[str, str, str], Awaitable[bytes]]


class _RefusedError(PlatformError):
    """An API's refusal, in plain words where its code is known."""

    def __init__(self, response: HttpResponse) -> None:
        status, body, headers = response
        self.code = code if isinstance(code := body.get("code"), int) else None
        self.temporary = self.code != _NO_QUOTA and (
            status >= HTTPStatus.INTERNAL_SERVER_ERROR
            or status == HTTPStatus.TOO_MANY_REQUESTS
            or self.code in {*_TOO_FAST, _STILL_SENDING}
        )
        reset = headers.get("x-ogw-ratelimit-reset", "")
        wait = int(reset) if re.fullmatch(r"[0-9]{1,4}", reset) else 0
        if self.code == _NO_SCOPE and (scopes := _SCOPES.search(str(body.get("msg")))):
            super().__init__("feishu_scope", scopes=scopes[1], wait=wait)
        elif self.code is None:
            super().__init__("unreachable", error=f"HTTP {status}", wait=wait)
        else:
            super().__init__(_EXPLAINED.get(self.code, "refused"), detail=_detail(body), wait=wait)


class Feishu(PlatformClient):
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
        self._rate = RateLimiter(*CHAT_RATE)
        self._open_id = ""
        self._ping_seconds: float = _PING_SECONDS
        self._cardless_until = -math.inf

    async def check(self) -> None:
        """Get a token and ask who the bot is, which opens no connection."""
        open_id = text_at(await self.call("GET", "bot/v3/info"), "bot", "open_id")
        if not open_id:
            raise PlatformError("feishu_no_bot")
        self._open_id = open_id

    async def listen(
        self, on_ready: Callable[[], None], on_message: Callable[[IncomingMessage], None]
    ) -> NoReturn:
        """Hold the long connection."""
        await asyncio.to_thread(load_protobuf)
        if not self._open_id:
            await self.check()
        url, service = await self._endpoint()
        with network_errors():
            try:
                async with asyncio.timeout(_HANDSHAKE_SECONDS):
                    closing = aiohttp.ClientWSTimeout(ws_close=2)
                    socket = await self._session.ws_connect(url, timeout=closing)
            except aiohttp.WSServerHandshakeError as err:
                raise _handshake_error(err) from None
            async with socket:
                on_ready()
                await self._receive(socket, service, on_message)

    def reply(self, to: IncomingMessage) -> Reply:
        """Begin an answer, which becomes a card if it streams."""
        return _Reply(self, to)

    async def send(self, chat: ChatAddress, text: str) -> None:
        """Send plain text."""
        for part in split(text, _PART_BYTES, _MAX_PARTS):
            await self.post(chat, "text", _text_content(part))

    async def post(self, chat: ChatAddress, kind: str, content: Json, quoting: str = "") -> None:
        """Send one message. Its `uuid` keeps a second try from showing twice."""
        await self._rate.wait(chat)
        body = {"msg_type": kind, "content": _dump(content), "uuid": uuid4().hex}
        if quoting:
            try:
                await self.call_with_retries(
                    "POST", f"im/v1/messages/{_segment(quoting)}/reply", body
                )
            except _RefusedError as err:
                if err.code not in _UNQUOTABLE:
                    raise
                body["uuid"] = uuid4().hex
            else:
                return
        id_type = "open_id" if chat.kind == "private" else "chat_id"
        path = f"im/v1/messages?receive_id_type={id_type}"
        await self.call_with_retries("POST", path, body | {"receive_id": chat.id})

    async def create_card(self, text: str) -> str:
        """Return the id of a new streaming card, or nothing if the app cannot have one."""
        now = asyncio.get_running_loop().time()
        if now < self._cardless_until:
            return ""
        try:
            made = await self.call("POST", "cardkit/v1/cards", _text_card(text, streaming=True))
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
            response = await request(self._session, method, url, json=body, headers=headers)
            if response.body.get("code") != 0:
                raise _RefusedError(response)
            return response.body

        return await self._with_token(attempt)

    async def call_with_retries(self, method: str, path: str, body: Json) -> Json:
        """Call an API that is safe to repeat, retrying after a temporary failure."""
        for seconds in RETRY_SECONDS:
            try:
                return await self.call(method, path, body)
            except PlatformError as err:
                final = err.permanent or (isinstance(err, _RefusedError) and not err.temporary)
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
        response = await request(self._session, "POST", url, json=keys)
        token, seconds = text_at(response.body, "tenant_access_token"), response.body.get("expire")
        if not token or not token.isprintable() or not isinstance(seconds, int):
            raise self._login_error(response)
        return token, seconds

    async def _endpoint(self) -> tuple[str, int]:
        """Return an address that is good for one connection, and the service behind it."""
        keys = {"AppID": self._data["app_id"], "AppSecret": self._data["app_secret"]}
        url = f"{self._base}/callback/ws/endpoint"
        response = await request(self._session, "POST", url, json=keys, headers={"locale": "en"})
        if str(response.body.get("code")) == _CONNECTION_LIMIT:
            raise _too_many_connections()
        try:
            url = text_at(response.body, "data", "URL")
            service = int(parse_qs(urlsplit(url).query)["service_id"][0])
        except KeyError, ValueError:
            raise self._login_error(response) from None
        if not url.startswith(("wss://", "ws://") if self._base.startswith("http:") else "wss://"):
            raise PlatformError("refused", detail="no TLS")
        self._configure(response.body["data"].get("ClientConfig"))
        return url, service

    def _login_error(self, response: HttpResponse) -> PlatformError:
        error = _RefusedError(response)
        if error.temporary or not error.code or error.code in {*_BUSY, *_EXPLAINED}:
            return error
        detail = without_keys(_detail(response.body), [self._data["app_secret"]])
        return PlatformError("bad_credentials", detail=detail, permanent=True)

    def _configure(self, config: object) -> None:
        """Adopt the server's ping interval. Reconnecting is timed alike for all platforms."""
        seconds = config.get("PingInterval") if isinstance(config, dict) else None
        if isinstance(seconds, int | float) and seconds > 0:
            self._ping_seconds = min(max(seconds, MIN_PING_SECONDS), _MAX_PING_SECONDS)

    async def _receive(
        self,
        socket: aiohttp.ClientWebSocketResponse,
        service: int,
        on_message: Callable[[IncomingMessage], None],
    ) -> NoReturn:
        clock, fragments = asyncio.get_running_loop().time, Reassembler()
        pinged, answered = -math.inf, True
        while True:
            if answered and clock() >= pinged + self._ping_seconds:
                await socket.send_bytes(encode(Frame(CONTROL, service, {"type": "ping"})))
                pinged, answered = clock(), False
            seconds = self._ping_seconds if answered else PONG_SECONDS
            try:
                async with asyncio.timeout_at(pinged + seconds):
                    message = await socket.receive()
            except TimeoutError:
                if answered:
                    continue
                raise PlatformError("silent") from None
            if message.type is aiohttp.WSMsgType.BINARY:
                answered = True
                event = await self._take(socket, fragments, message.data)
                if event and (incoming := _read_event(event, self._open_id, self._fetch)):
                    on_message(incoming)
            elif message.type is not aiohttp.WSMsgType.TEXT:
                raise PlatformError("dropped", detail=socket.close_code)

    async def _take(
        self, socket: aiohttp.ClientWebSocketResponse, fragments: Reassembler, data: bytes
    ) -> Json | None:
        """Return the event that a frame completes, once it is acknowledged."""
        try:
            frame = decode(data)
            payload = fragments.join(frame)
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
    """A card while it streams. If the card fails, the text is sent as a message."""

    def __init__(self, bot: Feishu, to: IncomingMessage) -> None:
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
                path = f"{self._card}/elements/{_CARD_ELEMENT}/content"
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
        self._draft, self._next_draft = draft, clock() + DRAFT_SECONDS

    async def finish(self, text: str) -> None:
        parts = split(text, _PART_BYTES, _MAX_PARTS)
        if self._card and await self._settle(parts[0] if parts else "…"):
            parts = parts[1:]
        for part in parts:
            await self._bot.post(self._chat, "text", _text_content(part), self._quoting)

    async def _settle(self, text: str) -> bool:
        """End the stream, and return whether the card now holds the text."""
        # Replacing the whole card also works after Feishu has ended the stream itself.
        card = _text_card(text, streaming=False)
        try:
            await self._bot.call_with_retries("PUT", self._card, self._numbered({"card": card}))
        except PlatformError as err:
            settled = isinstance(err, _RefusedError) and err.code == _DONE_ALREADY
        else:
            settled = True
        ending = self._numbered({"settings": _dump({"config": {"streaming_mode": False}})})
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
            raise _RefusedError(HttpResponse(response.status, body, {}))


def _handshake_error(err: aiohttp.WSServerHandshakeError) -> PlatformError:
    headers: Mapping[str, str] = err.headers or {}
    if headers.get("handshake-autherrcode") == _CONNECTION_LIMIT:
        return _too_many_connections()
    if not (status := headers.get("handshake-status")):
        return PlatformError("unreachable", error=f"HTTP {err.status}")
    detail = _detail({"code": status, "msg": headers.get("handshake-msg")})
    return PlatformError("refused", detail=detail, permanent=status == "403")


def _too_many_connections() -> PlatformError:
    # It is not permanent, since connections that were left behind time out.
    return PlatformError("feishu_connections", wait=120)


def _detail(body: Json) -> str:
    message = re.sub(r"\w{2,5}://\S+", "…", text_at(body, "msg")[:500])
    return f"{message} ({body.get('code')})".strip()


def _segment(name: str) -> str:
    return quote(name, safe="")


def _read_event(event: Json, bot: str, fetch: _Fetch) -> IncomingMessage | None:
    """Return a person's message. `fetch` takes its id, and a resource's type and key."""
    if text_at(event, "header", "event_type") != "im.message.receive_v1":
        return None
    try:
        return _read_message(event["event"]["sender"], event["event"]["message"], bot, fetch)
    except _MALFORMED:
        _LOGGER.debug("Skipped a malformed message from Feishu")
        return None


def _text_content(text: str) -> Json:
    """Return a text message's content, with a zero-width space inside whatever is markup."""
    return {"text": _MARKUP.sub("\\g<0>\u200b", text)}


def _text_card(text: str, *, streaming: bool) -> Json:
    """Return a card of plain text, in which nothing is markup."""
    # Each would take six bytes of the card's size.
    text = _CONTROLS.sub(" ", text)
    element = {
        "tag": "div",
        "text": {"tag": "plain_text", "element_id": _CARD_ELEMENT, "content": text},
    }
    summary = {"content": _text_content(text[:50])["text"]}
    config = {"streaming_mode": streaming, "update_multi": True, "summary": summary}
    card = {"schema": "2.0", "config": config, "body": {"elements": [element]}}
    return {"type": "card_json", "data": _dump(card)}


def _dump(value: Json) -> str:
    """Write the JSON that Feishu takes as a string inside JSON."""
    return json.dumps(value, ensure_ascii=False)


def _read_message(author: Json, message: Json, bot: str, fetch: _Fetch) -> IncomingMessage | None:
    id_, sender = text_at(message, "message_id"), text_at(author, "sender_id", "open_id")
    # A private chat goes by its person, so that it can be written to at any time.
    private = message["chat_type"] == "p2p"
    chat = (
        ChatAddress("private", sender)
        if private
        else ChatAddress("group", text_at(message, "chat_id"))
    )
    if author["sender_type"] != "user" or not (id_ and sender and chat.id):
        return None
    mentions = message.get("mentions") or []
    own = [m["key"] for m in mentions if text_at(m, "id", "open_id") == bot]
    names = {m["key"]: f"@{text_at(m, 'name')}" for m in mentions}
    names |= {"@_all": "@all"} | dict.fromkeys(own, "")
    text, resources = _read_content(message["message_type"], as_json(message["content"]))
    created = text_at(message, "create_time")
    return IncomingMessage(
        id=id_,
        chat=chat,
        sender=sender,
        text=_PLACEHOLDER.sub(lambda found: names.get(found[0], found[0]), text).strip(),
        mentioned=bool(own),
        sent=int(created) / 1000 if created else None,
        files=tuple(
            IncomingFile(name, partial(fetch, id_, kind, key))
            for name, kind, key in resources[:_MAX_FILES]
            if key
        ),
    )


def _read_content(kind: str, content: Json) -> tuple[str, list[tuple[str, str, str]]]:
    """Return a message's text, and the name, type and key of each of its resources."""
    if kind == "image":
        return "", [("picture", "image", text_at(content, "image_key"))]
    if kind == "file":
        name = text_at(content, "file_name") or "file"
        return "", [(name, "file", text_at(content, "file_key"))]
    if kind != "post":
        return text_at(content, "text") if kind == "text" else "", []
    if "content" not in content:
        # It stands under the name of its language.
        content = next(iter(content.values()), {})
    rows = content.get("content") or []
    lines = [text_at(content, "title"), *("".join(map(_span, row)) for row in rows)]
    keys = [text_at(span, "image_key") for row in rows for span in row if span["tag"] == "img"]
    return "\n".join(filter(None, lines)), [("picture", "image", key) for key in keys]


def _span(span: Json) -> str:
    text, link = text_at(span, "text"), text_at(span, "href")
    if span["tag"] == "at":
        return text_at(span, "user_id")
    return f"{text} ({link})" if link and link != text else text
