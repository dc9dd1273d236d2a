"""WeCom's intelligent robot, over its long connection. All but downloads use the one socket."""

import asyncio
import logging
import re
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn
from uuid import uuid4

import aiohttp

from ....agent.encoding import Json
from ....language import TranslatedError
from ....language.text import without_keys
from ..fields import object_at, text_at
from ..platform import Address, Incoming, Platform, PlatformError, Reply, Setting
from ..sending import Pace, split
from ..web import as_json, connected, reaching
from .wecom_messages import Callbacks

_LOGGER = logging.getLogger(__name__)

_URL = "wss://openws.work.weixin.qq.com"
_PING_SECONDS = 30.0
_MOST_MISSED_PINGS = 2
_ACK_SECONDS = 10.0
_MOST_AWAITED_ACKS = 200
# How long a message waits for a lost connection to return.
_SEND_PATIENCE, _REPLY_PATIENCE = 10.0, 120.0

_MOST_BYTES, _MOST_PARTS = 20_480, 5
_STREAM_SECONDS = 345.0  # WeCom allows six minutes from the first draft.
_DRAFT_STEP, _LONGEST_DRAFT_GAP, _LONGEST_DRAFT_WAIT = 0.5, 4.0, 1.0
_PER_MINUTE, _PER_HOUR = 30, 1000

_REPLACED_WAIT, _MOST_REPLACEMENTS, _CONTEST_SECONDS = 30.0, 3, 3600
_BUSY_WAIT = 60

_BAD_CREDENTIALS, _TOO_OFTEN, _CHAT_LIMITED, _NOT_SUBSCRIBED = 853000, 45009, 846607, 846609

# Mentions, tags such as <font> and <think>, pictures, and links with a label.
_MARKUP = re.compile(r"<(?=[@/!a-z])|!(?=\[)|\](?=\()|@(?=all\b|所有人)", re.IGNORECASE | re.ASCII)

# A form's check makes a client of its own, whose login would end the running one's connection.
_LISTENING: list[tuple[str, str, str]] = []


class Wecom(Platform):
    """One intelligent robot."""

    settings = (Setting("bot_id"), Setting("secret", secret=True))

    def __init__(self, session: aiohttp.ClientSession, data: Mapping[str, Any]) -> None:
        super().__init__(session, data)
        self._login = (data.get("base_url") or _URL, data["bot_id"], data["secret"])
        self._callbacks, self._outbox = Callbacks(session), _Outbox()
        self._replaced: deque[float] = deque(maxlen=_MOST_REPLACEMENTS)

    async def check(self) -> None:
        """Log in, which is the only test there is, unless these credentials are in use here."""
        if self._login not in _LISTENING:
            async with self._subscribed():
                pass

    async def listen(
        self, ready: Callable[[], None], heard: Callable[[Incoming], None]
    ) -> NoReturn:
        """Hold the connection. A callback needs no acknowledgement."""
        async with self._subscribed() as link:
            _LISTENING.append(self._login)
            self._outbox.use(link)
            try:
                ready()
                while True:
                    self._take(await link.pushed(), heard)
            finally:
                _LISTENING.remove(self._login)
                self._outbox.use(None)
                link.abandon()

    def reply(self, to: Incoming) -> Reply:
        """Begin a stream message."""
        return _Stream(self._outbox, to)

    async def send(self, chat: Address, text: str) -> None:
        """Send to a chat in which someone has written to the bot."""
        for part in _parts(text):
            await self._outbox.send(chat, part, _SEND_PATIENCE)

    @asynccontextmanager
    async def _subscribed(self) -> AsyncIterator[_Link]:
        url, bot_id, secret = self._login
        async with connected(self._session, url) as socket:
            link = _Link(socket)
            ack = await link.subscribe({"bot_id": bot_id, "secret": secret})
            if (code := ack.get("errcode")) != 0:
                detail = _detail(ack, secret)
                if code == _BAD_CREDENTIALS:
                    raise PlatformError(
                        TranslatedError("bots", "bad_credentials", detail=detail), lasting=True
                    )
                wait = _BUSY_WAIT if code == _TOO_OFTEN else 0
                raise PlatformError(TranslatedError("bots", "refused", detail=detail), wait=wait)
            yield link

    def _take(self, frame: Json, heard: Callable[[Incoming], None]) -> None:
        event = object_at(object_at(frame, "body"), "event").get("eventtype")
        if frame["cmd"] == "aibot_event_callback" and event == "disconnected_event":
            raise self._give_way()
        if frame["cmd"] == "aibot_msg_callback" and (message := self._callbacks.read(frame)):
            try:
                heard(message)
            except Exception:
                _LOGGER.exception("A message from WeCom could not be handled")

    def _give_way(self) -> PlatformError:
        """Come back after a passing visitor, but leave the bot to one that stays."""
        self._replaced.append(now := _now())
        if len(self._replaced) == _MOST_REPLACEMENTS and now - self._replaced[0] < _CONTEST_SECONDS:
            self._replaced.clear()
            return PlatformError(TranslatedError("bots", "wecom_contested"), lasting=True)
        return PlatformError(TranslatedError("bots", "wecom_replaced"), wait=_REPLACED_WAIT)


class _Link:
    """One socket. Pings go out and acknowledgements come in while `pushed` is awaited."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._awaited: dict[str, asyncio.Future[Json | None]] = {}
        self._early: deque[Json] = deque(maxlen=100)
        self._ping_at, self._missed = _now() + _PING_SECONDS, 0

    async def subscribe(self, body: Json) -> Json:
        """Log in, and return the acknowledgement."""
        await self._write("aibot_subscribe", req_id := _new_id("aibot_subscribe"), body)
        async with asyncio.timeout(_ACK_SECONDS):
            while _req_id(frame := await self._read()) != req_id:
                if frame.get("cmd"):
                    self._early.append(frame)
        return frame

    async def pushed(self) -> Json:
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
                raise PlatformError(TranslatedError("bots", "dropped", detail=_NOT_SUBSCRIBED))
            if (req_id := _req_id(frame)) in self._awaited:
                self._awaited.pop(req_id).set_result(frame)
            elif req_id.startswith("ping") and frame.get("errcode") == 0:
                self._missed = 0
        return self._early.popleft()

    async def call(self, command: str, req_id: str, body: Json) -> None:
        """Send a message, and wait until WeCom has taken it."""
        ack = None
        with suppress(TimeoutError):
            async with asyncio.timeout(_ACK_SECONDS):
                # Replies to a callback share its id, so a late acknowledgement would pass for the
                # next one's. It stays awaited, even once its sender has given up.
                while earlier := self._awaited.get(req_id):
                    await asyncio.shield(earlier)
                if len(self._awaited) >= _MOST_AWAITED_ACKS:
                    self._awaited.pop(next(iter(self._awaited))).set_result(None)
                future = self._awaited[req_id] = asyncio.get_running_loop().create_future()
                await self._write(command, req_id, body)
                ack = await asyncio.shield(future)
        if ack is None:
            raise PlatformError(TranslatedError("bots", "wecom_unconfirmed"))
        if ack.get("errcode") == _CHAT_LIMITED:
            raise PlatformError(TranslatedError("bots", "wecom_limited"))
        if ack.get("errcode") != 0:
            raise PlatformError(TranslatedError("bots", "refused", detail=_detail(ack)))

    def abandon(self) -> None:
        """Release all who wait for an acknowledgement."""
        while self._awaited:
            self._awaited.popitem()[1].set_result(None)

    async def _ping(self) -> None:
        if self._missed >= _MOST_MISSED_PINGS:
            raise PlatformError(TranslatedError("bots", "silent"))
        self._ping_at, self._missed = _now() + _PING_SECONDS, self._missed + 1
        await self._write("ping", _new_id("ping"))

    async def _write(self, command: str, req_id: str, body: Json | None = None) -> None:
        frame: Json = {"cmd": command, "headers": {"req_id": req_id}}
        with reaching():
            async with asyncio.timeout(_ACK_SECONDS):
                await self._socket.send_json(frame | {"body": body} if body else frame)

    async def _read(self) -> Json:
        message = await self._socket.receive()
        if message.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            code = message.data if isinstance(message.data, int) else message.type.name.lower()
            raise PlatformError(TranslatedError("bots", "dropped", detail=code))
        return as_json(message.data)


class _Outbox:
    """Sends over whichever connection is up, within each chat's allowance."""

    def __init__(self) -> None:
        self._link: _Link | None = None
        self._up = asyncio.Event()
        self._minute, self._hour = Pace(_PER_MINUTE, 61), Pace(_PER_HOUR, 3601)

    def use(self, link: _Link | None) -> None:
        """Take a new connection, or note that there is none."""
        self._link = link
        (self._up.set if link else self._up.clear)()

    def has_room(self, chat: Address) -> bool:
        """Tell whether a draft can go now, and leave a third of the allowance for answers."""
        return (
            self._link is not None
            and self._minute.spare(chat) > _PER_MINUTE // 3
            and self._hour.spare(chat) > _PER_HOUR // 3
        )

    async def send(self, chat: Address, text: str, patience: float) -> None:
        """Send a message that is no reply."""
        body = {
            "chatid": chat.id,
            "chat_type": 2 if chat.kind == "group" else 1,
            "msgtype": "markdown",
            "markdown": {"content": text},
        }
        await self.call(chat, "aibot_send_msg", _new_id("aibot_send_msg"), body, patience)

    async def call(
        self, chat: Address, command: str, req_id: str, body: Json, patience: float
    ) -> None:
        """Wait for a connection and for the chat's turn, and send."""
        await self.link(patience)
        await self._hour.wait(chat)
        await self._minute.wait(chat)
        await (await self.link(patience)).call(command, req_id, body)

    async def link(self, patience: float) -> _Link:
        """Return the connection, if there is one within so many seconds."""
        try:
            async with asyncio.timeout(patience):
                while self._link is None:
                    await self._up.wait()
                return self._link
        except TimeoutError:
            raise PlatformError(TranslatedError("bots", "wecom_offline")) from None


class _Stream(Reply):
    """A message that is rewritten as it grows. What it cannot carry is sent on its own."""

    def __init__(self, outbox: _Outbox, to: Incoming) -> None:
        self._outbox, self._to, self._id = outbox, to, _new_id("stream")
        self._draft, self._drafts, self._next_at = "", 0, 0.0
        self._ends_at, self._failed = float("inf"), False

    async def show(self, text: str) -> None:
        """Show a draft, ever less often, as each may count against the chat's allowance."""
        if self._failed or (wait := self._next_at - _now()) > _LONGEST_DRAFT_WAIT:
            return
        if (draft := next(iter(_parts(text, 1)), self._draft)) == self._draft:
            return
        await asyncio.sleep(wait)
        if not self._is_open() or not self._outbox.has_room(self._to.chat):
            return
        self._draft, self._drafts = draft, self._drafts + 1
        self._ends_at = min(self._ends_at, _now() + _STREAM_SECONDS)
        self._next_at = _now() + min(self._drafts * _DRAFT_STEP, _LONGEST_DRAFT_GAP)
        try:
            await self._write(draft, finish=False)
        except PlatformError as err:
            _LOGGER.debug("A draft was not shown: %s", err)
            self._failed = True

    async def finish(self, text: str) -> None:
        """End the stream. If its time is up or it is refused, send the answer anew."""
        if not (parts := _parts(text) or _parts(self._draft)):
            return
        await self._outbox.link(_REPLY_PATIENCE)
        if self._is_open():
            try:
                await self._write(parts[0], finish=True)
            except PlatformError as err:
                _LOGGER.debug("A stream could not be ended: %s", err)
            else:
                del parts[0]
        for part in parts:
            await self._outbox.send(self._to.chat, part, _REPLY_PATIENCE)

    def _is_open(self) -> bool:
        return bool(self._to.token) and _now() < self._ends_at

    async def _write(self, text: str, *, finish: bool) -> None:
        body = {"msgtype": "stream", "stream": {"id": self._id, "finish": finish, "content": text}}
        await self._outbox.call(self._to.chat, "aibot_respond_msg", self._to.token, body, 0)


def _parts(text: str, most: int = _MOST_PARTS) -> list[str]:
    """Disarm markup with a space of no width, and cut the text to size."""
    return split(_MARKUP.sub("\\g<0>\u200b", text), _MOST_BYTES, most)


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
