"""WeCom's intelligent robot, over its long connection. All but downloads use the one socket."""

import asyncio
import base64
import logging
import re
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, NoReturn
from urllib.parse import unquote
from uuid import uuid4

import aiohttp

from ....agent.encoding import Json
from ....language.text import without_keys
from .base import (
    ChatAddress,
    IncomingFile,
    IncomingMessage,
    NamedBytes,
    PlatformClient,
    PlatformError,
    Reply,
    Setting,
)
from .web import (
    RateLimiter,
    as_json,
    connected,
    download,
    network_errors,
    object_at,
    split,
    text_at,
)

_LOGGER = logging.getLogger(__name__)

_URL = "wss://openws.work.weixin.qq.com"
PING_SECONDS = 30.0
_MAX_MISSED_PINGS = 2
ACK_SECONDS = 10.0
_MAX_AWAITED_ACKS = 200
# How long a message waits for a lost connection to return.
SEND_WAIT, _REPLY_WAIT = 10.0, 120.0

_MAX_BYTES, _MAX_PARTS = 20_480, 5
STREAM_SECONDS = 345.0  # WeCom allows six minutes from the first draft.
DRAFT_STEP, _LONGEST_DRAFT_GAP, _LONGEST_DRAFT_WAIT = 0.5, 4.0, 1.0
_PER_MINUTE, _PER_HOUR = 30, 1000

REPLACED_WAIT, _MAX_REPLACEMENTS, CONTEST_SECONDS = 30.0, 3, 3600
_BUSY_WAIT = 60

_BAD_CREDENTIALS, _TOO_OFTEN, _CHAT_LIMITED, _NOT_SUBSCRIBED = 853000, 45009, 846607, 846609

# Mentions, tags such as <font> and <think>, pictures, and links with a label.
_MARKUP = re.compile(r"<(?=[@/!a-z])|!(?=\[)|\](?=\()|@(?=all\b|所有人)", re.IGNORECASE | re.ASCII)

# A form's check makes a client of its own, whose login would end the running one's connection.
_LISTENING: list[tuple[str, str, str]] = []

_MAX_ITEMS = 50
_MAX_PADDING = 32
# A mention is plain text. Only where U+2005 ends it can a name be known to hold spaces.
_MENTION = re.compile(r"(?<![A-Za-z0-9._])@(?:[^@\n\u2005]{1,40}(?=\u2005)|[^@\s]+)")


class Wecom(PlatformClient):
    """One intelligent robot."""

    settings = (Setting("bot_id"), Setting("secret", secret=True))

    def __init__(self, session: aiohttp.ClientSession, data: Mapping[str, Any]) -> None:
        super().__init__(session, data)
        self._login = (data.get("base_url") or _URL, data["bot_id"], data["secret"])
        self._callbacks, self._sender = CallbackReader(session), _Sender()
        self._replaced: deque[float] = deque(maxlen=_MAX_REPLACEMENTS)

    async def check(self) -> None:
        """Log in, which is the only test there is, unless these credentials are in use here."""
        if self._login not in _LISTENING:
            async with self._subscribed():
                pass

    async def listen(
        self, on_ready: Callable[[], None], on_message: Callable[[IncomingMessage], None]
    ) -> NoReturn:
        """Hold the connection. A callback needs no acknowledgement."""
        async with self._subscribed() as connection:
            _LISTENING.append(self._login)
            self._sender.use(connection)
            try:
                on_ready()
                while True:
                    self._take(await connection.next_callback(), on_message)
            finally:
                _LISTENING.remove(self._login)
                self._sender.use(None)
                connection.abandon()

    def reply(self, to: IncomingMessage) -> Reply:
        """Begin a stream message."""
        return _Stream(self._sender, to)

    async def send(self, chat: ChatAddress, text: str) -> None:
        """Send to a chat in which someone has written to the bot."""
        for part in _split_text(text):
            await self._sender.send(chat, part, SEND_WAIT)

    @asynccontextmanager
    async def _subscribed(self) -> AsyncIterator[_Connection]:
        url, bot_id, secret = self._login
        async with connected(self._session, url) as socket:
            connection = _Connection(socket)
            ack = await connection.subscribe({"bot_id": bot_id, "secret": secret})
            if (code := ack.get("errcode")) != 0:
                detail = _detail(ack, secret)
                if code == _BAD_CREDENTIALS:
                    raise PlatformError("bad_credentials", detail=detail, permanent=True)
                wait = _BUSY_WAIT if code == _TOO_OFTEN else 0
                raise PlatformError("refused", detail=detail, wait=wait)
            yield connection

    def _take(self, frame: Json, on_message: Callable[[IncomingMessage], None]) -> None:
        event = object_at(object_at(frame, "body"), "event").get("eventtype")
        if frame["cmd"] == "aibot_event_callback" and event == "disconnected_event":
            raise self._replaced_error()
        if frame["cmd"] == "aibot_msg_callback" and (message := self._callbacks.read(frame)):
            try:
                on_message(message)
            except Exception:
                _LOGGER.exception("A message from WeCom could not be handled")

    def _replaced_error(self) -> PlatformError:
        """Another program took over the connection. Reconnect, unless that keeps happening."""
        self._replaced.append(now := _now())
        if len(self._replaced) == _MAX_REPLACEMENTS and now - self._replaced[0] < CONTEST_SECONDS:
            self._replaced.clear()
            return PlatformError("wecom_contested", permanent=True)
        return PlatformError("wecom_replaced", wait=REPLACED_WAIT)


class _Connection:
    """One socket. Pings and acknowledgements are handled while `next_callback` is awaited."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._awaited: dict[str, asyncio.Future[Json | None]] = {}
        self._early: deque[Json] = deque(maxlen=100)
        self._ping_at, self._missed = _now() + PING_SECONDS, 0

    async def subscribe(self, body: Json) -> Json:
        """Log in, and return the acknowledgement."""
        await self._write("aibot_subscribe", req_id := _new_id("aibot_subscribe"), body)
        async with asyncio.timeout(ACK_SECONDS):
            while _req_id(frame := await self._read()) != req_id:
                if frame.get("cmd"):
                    self._early.append(frame)
        return frame

    async def next_callback(self) -> Json:
        """Return the next frame that has a command."""
        while not self._early:
            if _now() >= self._ping_at:
                await self._ping()
            try:
                async with asyncio.timeout_at(self._ping_at):
                    frame = await self._read()
            except TimeoutError:
                continue
            if frame.get("cmd"):
                return frame
            if frame.get("errcode") == _NOT_SUBSCRIBED:  # The socket stays open, but is of no use.
                raise PlatformError("dropped", detail=_NOT_SUBSCRIBED)
            if (req_id := _req_id(frame)) in self._awaited:
                self._awaited.pop(req_id).set_result(frame)
            elif req_id.startswith("ping") and frame.get("errcode") == 0:
                self._missed = 0
        return self._early.popleft()

    async def call(self, command: str, req_id: str, body: Json) -> None:
        """Send a message, and wait until WeCom has taken it."""
        ack = None
        with suppress(TimeoutError):
            async with asyncio.timeout(ACK_SECONDS):
                # Replies to a callback share its id, so a late acknowledgement would pass for the
                # next one's. It stays awaited, even once its sender has given up.
                while earlier := self._awaited.get(req_id):
                    await asyncio.shield(earlier)
                if len(self._awaited) >= _MAX_AWAITED_ACKS:
                    self._awaited.pop(next(iter(self._awaited))).set_result(None)
                future = self._awaited[req_id] = asyncio.get_running_loop().create_future()
                await self._write(command, req_id, body)
                ack = await asyncio.shield(future)
        if ack is None:
            raise PlatformError("wecom_unconfirmed")
        if ack.get("errcode") == _CHAT_LIMITED:
            raise PlatformError("wecom_limited")
        if ack.get("errcode") != 0:
            raise PlatformError("refused", detail=_detail(ack))

    def abandon(self) -> None:
        """Release all who wait for an acknowledgement."""
        while self._awaited:
            self._awaited.popitem()[1].set_result(None)

    async def _ping(self) -> None:
        if self._missed >= _MAX_MISSED_PINGS:
            raise PlatformError("silent")
        self._ping_at, self._missed = _now() + PING_SECONDS, self._missed + 1
        await self._write("ping", _new_id("ping"))

    async def _write(self, command: str, req_id: str, body: Json | None = None) -> None:
        frame: Json = {"cmd": command, "headers": {"req_id": req_id}}
        with network_errors():
            async with asyncio.timeout(ACK_SECONDS):
                await self._socket.send_json(frame | {"body": body} if body else frame)

    async def _read(self) -> Json:
        message = await self._socket.receive()
        if message.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            code = message.data if isinstance(message.data, int) else message.type.name.lower()
            raise PlatformError("dropped", detail=code)
        return as_json(message.data)


class _Sender:
    """Sends over whichever connection is up, within each chat's rate limits."""

    def __init__(self) -> None:
        self._connection: _Connection | None = None
        self._up = asyncio.Event()
        self._minute, self._hour = RateLimiter(_PER_MINUTE, 61), RateLimiter(_PER_HOUR, 3601)

    def use(self, connection: _Connection | None) -> None:
        """Take a new connection, or note that there is none."""
        self._connection = connection
        (self._up.set if connection else self._up.clear)()

    def can_send_draft(self, chat: ChatAddress) -> bool:
        """Tell whether a draft can go now, and leave a third of the rate limit for replies."""
        return (
            self._connection is not None
            and self._minute.remaining(chat) > _PER_MINUTE // 3
            and self._hour.remaining(chat) > _PER_HOUR // 3
        )

    async def send(self, chat: ChatAddress, text: str, seconds: float) -> None:
        """Send a message that is no reply."""
        body = {
            "chatid": chat.id,
            "chat_type": 2 if chat.kind == "group" else 1,
            "msgtype": "markdown",
            "markdown": {"content": text},
        }
        await self.call(chat, "aibot_send_msg", _new_id("aibot_send_msg"), body, seconds)

    async def call(
        self, chat: ChatAddress, command: str, req_id: str, body: Json, seconds: float
    ) -> None:
        """Wait for a connection and for the chat's turn, and send."""
        await self.connection(seconds)
        await self._hour.wait(chat)
        await self._minute.wait(chat)
        await (await self.connection(seconds)).call(command, req_id, body)

    async def connection(self, seconds: float) -> _Connection:
        """Return the connection, if there is one within so many seconds."""
        try:
            async with asyncio.timeout(seconds):
                while self._connection is None:
                    await self._up.wait()
                return self._connection
        except TimeoutError:
            raise PlatformError("wecom_offline") from None


class _Stream(Reply):
    """A message that is rewritten as it grows. What it cannot carry is sent on its own."""

    def __init__(self, sender: _Sender, to: IncomingMessage) -> None:
        self._sender, self._to, self._id = sender, to, _new_id("stream")
        self._draft, self._drafts, self._next_at = "", 0, 0.0
        self._ends_at, self._failed = float("inf"), False

    async def show(self, text: str) -> None:
        """Show a draft, ever less often, as each may count against the chat's rate limit."""
        if self._failed or (wait := self._next_at - _now()) > _LONGEST_DRAFT_WAIT:
            return
        if (draft := next(iter(_split_text(text, 1)), self._draft)) == self._draft:
            return
        await asyncio.sleep(wait)
        if not self._is_open() or not self._sender.can_send_draft(self._to.chat):
            return
        self._draft, self._drafts = draft, self._drafts + 1
        self._ends_at = min(self._ends_at, _now() + STREAM_SECONDS)
        self._next_at = _now() + min(self._drafts * DRAFT_STEP, _LONGEST_DRAFT_GAP)
        try:
            await self._write(draft, finish=False)
        except PlatformError as err:
            _LOGGER.debug("A draft was not shown: %s", err)
            self._failed = True

    async def finish(self, text: str) -> None:
        """End the stream. If its time is up or it is refused, send the answer anew."""
        if not (parts := _split_text(text) or _split_text(self._draft)):
            return
        await self._sender.connection(_REPLY_WAIT)
        if self._is_open():
            try:
                await self._write(parts[0], finish=True)
            except PlatformError as err:
                _LOGGER.debug("A stream could not be ended: %s", err)
            else:
                del parts[0]
        for part in parts:
            await self._sender.send(self._to.chat, part, _REPLY_WAIT)

    def _is_open(self) -> bool:
        return bool(self._to.token) and _now() < self._ends_at

    async def _write(self, text: str, *, finish: bool) -> None:
        body = {"msgtype": "stream", "stream": {"id": self._id, "finish": finish, "content": text}}
        await self._sender.call(self._to.chat, "aibot_respond_msg", self._to.token, body, 0)


def _split_text(text: str, max_parts: int = _MAX_PARTS) -> list[str]:
    """Break up markup with a zero-width space, and cut the text to size."""
    return split(_MARKUP.sub("\\g<0>\u200b", text), _MAX_BYTES, max_parts)


def _detail(ack: Json, secret: str = "") -> str:
    """Return a refusal's words and code, without the hint, which holds the home's address."""
    words = re.split(r",? *(?:hint:|from ip:)", text_at(ack, "errmsg"))[0]
    return f"{without_keys(words, [secret])} ({ack.get('errcode')})"


def _req_id(frame: Json) -> str:
    return text_at(object_at(frame, "headers"), "req_id")


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid4().hex}"


def _now() -> float:
    return asyncio.get_running_loop().time()


class CallbackReader:
    """One bot's reader. WeCom never tells a bot its name, so that is learnt from mentions."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session, self._own_mention = session, ""

    def read(self, frame: Json) -> IncomingMessage | None:
        """Return the message, unless it is unclear who sent it or where."""
        body = object_at(frame, "body")
        id_, sender = text_at(body, "msgid"), text_at(object_at(body, "from"), "userid")
        kind = body.get("chattype")
        group = kind == "group"
        chat = (
            ChatAddress("group", text_at(body, "chatid"))
            if group
            else ChatAddress("private", sender)
        )
        if not (id_ and sender and chat.id and kind in ("single", "group")):
            return None
        text, files = self._contents(body)
        quoted, quoted_files = self._contents(object_at(body, "quote"))
        if quoted:
            # These may be anyone's words, so they must not pass for the sender's command.
            files.append(IncomingFile("quoted message.txt", partial(_encoded, quoted)))
        sent = body.get("create_time")
        return IncomingMessage(
            id=id_,
            chat=chat,
            sender=sender,
            text=self._without_mention(text) if group else text,
            mentioned=group,  # No other message of a group is delivered.
            sent=sent if isinstance(sent, int) and 10**9 < sent < 10**10 else None,
            files=(*files, *quoted_files),
            token=text_at(object_at(frame, "headers"), "req_id"),
        )

    def _contents(self, message: Json) -> tuple[str, list[IncomingFile]]:
        texts, files = [], []
        for item in _items(message):
            content = object_at(item, kind := text_at(item, "msgtype"))
            if kind in ("text", "voice"):
                texts.append(text_at(content, "content").strip(" \n"))
            elif kind in ("image", "file") and (url := text_at(content, "url")):
                fetch = partial(self._fetch, url, text_at(content, "aeskey"))
                files.append(IncomingFile("picture" if kind == "image" else "file", fetch))
        return "\n".join(filter(None, texts)), files

    def _without_mention(self, text: str) -> str:
        if not (found := list(_MENTION.finditer(text))):
            return text
        if len(found) == 1:
            self._own_mention = found[0][0]
        own = next((mention for mention in found if mention[0] == self._own_mention), found[0])
        return f"{text[: own.start()].rstrip()} {text[own.end() :].lstrip()}".strip()

    async def _fetch(self, url: str, key: str) -> bytes:
        encrypted = await download(self._session, url)
        data = NamedBytes(await asyncio.to_thread(_decrypted, encrypted, key) if key else encrypted)
        data.name = unquote(encrypted.name)
        return data


def _items(message: Json) -> Iterator[Json]:
    if message.get("msgtype") != "mixed":
        yield message
    elif isinstance(items := object_at(message, "mixed").get("msg_item"), list):
        yield from (item for item in items[:_MAX_ITEMS] if isinstance(item, dict))


async def _encoded(text: str) -> bytes:
    return text.encode()


def _decrypted(encrypted: bytes, encoded_key: str) -> bytes:
    """Undo AES-256-CBC, whose IV is the key's first half. It blocks."""
    from cryptography.hazmat.primitives import ciphers  # noqa: PLC0415

    try:
        key = base64.b64decode(f"{encoded_key}==")  # It comes with or without its padding.
        cipher = ciphers.Cipher(ciphers.algorithms.AES256(key), ciphers.modes.CBC(key[:16]))
        decryptor = cipher.decryptor()
        padded = decryptor.update(encrypted) + decryptor.finalize()
    except ValueError:
        padded = b""
    count = padded[-1] if padded else 0
    if not 0 < count <= _MAX_PADDING or not padded.endswith(bytes([count]) * count):
        raise PlatformError("wecom_undecryptable")
    return padded[:-count]
