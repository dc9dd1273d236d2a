"""QQ's official bot API, version 2: events come by WebSocket, and messages go by HTTP."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from time import monotonic
from typing import Any, NamedTuple, NoReturn
from urllib.parse import quote

import aiohttp

from ....agent.encoding import Json
from ....language import FALLBACK, translate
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
from .web import (
    HttpResponse,
    RateLimiter,
    Token,
    as_json,
    connected,
    download,
    object_at,
    objects_at,
    request,
    split,
    text_at,
)

# Since August 2026 the one host, for tokens and unpublished bots too. QQ's SDK names older ones.
_HOST = "https://api.bot.qq.com"
_LANGUAGE = "zh"

_DISPATCH, _HEARTBEAT, _IDENTIFY, _RESUME = 0, 1, 2, 6
_RECONNECT, _INVALID_SESSION, _HELLO, _HEARTBEAT_ACK = 7, 9, 10, 11
_PRIVATE_AND_GROUP_EVENTS = 1 << 25

# Close codes.
_BAD_TOKEN, _TOO_FAST, _EXPIRED = 4004, 4008, 4009
_SESSION_LOST = {4006, 4007, *range(4900, 4914)}
_FINAL = {
    **dict.fromkeys((4001, 4002, 4010, 4011, 4012, 4013), "qq_protocol"),
    4014: "qq_no_events",
    4914: "qq_withdrawn",
    4915: "qq_banned",
}

# Codes in HTTP answers.
_WRONG_CREDENTIALS = {10004, 100007, 100016}
_STALE_TOKEN = {11242, 11243, 11244}
_NOT_ON_ALLOW_LIST = {11298, 40023002}
_RATE_LIMITED = {22009, 100001, 100017, 1100100, 40034100}
_WINDOW_CLOSED = {22009, 304026, 304027, 304103, 40034005, 40034024, 40034128}
_URL_FORBIDDEN = {304003, 40054010}
_SEQ_USED = {40054005}
_ACTIVE_FORBIDDEN = {40034105, 40054013}
_TRY_AGAIN = {11252, 11263, 11281, 40054006, 50055001, 50055002}
_IN_REVIEW = {304023, 304024}

_LOGIN_SECONDS = 20
SHORTEST_BEAT = 1.0
STEADY_SECONDS = 60
_PAUSE_SECONDS = 60
RETRY_SECONDS = 1.0
_MAX_BYTES = 4000
_MAX_PARTS = 3  # Leaves one of a private message's replies for a reminder.
_MAX_WINDOWS = 1000

_MARKUP = re.compile(r"<(?=[@#/a-z])|@(?=everyone)", re.IGNORECASE)
_LINK = re.compile(r"(?:[a-z]{2,10}://|www\.)[!-~]+", re.IGNORECASE)
_HOST_DOT = re.compile(r"(?<=\w)\.(?=[a-z])|(?<=\d)\.(?=\d+\.\d)", re.IGNORECASE)

_MAX_FILES = 20
_MENTION = re.compile(r"^\s*(?:<@!?\w+>|@\S+(?:\s|$))")
_FACE = re.compile(r"<faceType=[^<>]*>")


class _Rules(NamedTuple):
    path: str
    minutes: int
    replies: int


_RULES = {"private": _Rules("users", 60, 4), "group": _Rules("groups", 5, 5)}


@dataclass(slots=True)
class _Window:
    """QQ allows a few replies to each message, for a limited time.

    Anything else is an "active" message, which has lower limits and which users can turn off.
    """

    chat: ChatAddress
    message_id: str
    until: float
    left: int
    seq: int = 0


class Qq(PlatformClient):
    """A bot of the QQ Open Platform."""

    settings = (Setting("app_id"), Setting("app_secret", secret=True))

    def __init__(self, session: aiohttp.ClientSession, data: Mapping[str, Any]) -> None:
        super().__init__(session, data)
        self._host = str(data.get("base_url") or _HOST).rstrip("/")
        self._token, self._last_token = Token(self._fetch_token), ""
        self._session_id = ""
        self._seq: int | None = None
        self._windows: dict[str, _Window] = {}
        # The rates of active messages for a developer who is not verified, which are the lowest.
        self._chat_rate, self._kind_rate, self._burst_rate = (
            RateLimiter(20, 60),
            RateLimiter(30, 60),
            RateLimiter(5, 1),
        )

    async def check(self) -> None:
        """Ask for the gateway, as a token alone is given to any address. No session is opened."""
        await self._gateway()

    async def listen(
        self, on_ready: Callable[[], None], on_message: Callable[[IncomingMessage], None]
    ) -> NoReturn:
        """Resume the last session if there is one, so that QQ delivers what was missed."""
        while True:
            url, limit = await self._gateway()
            if not self._session_id and limit.get("remaining") == 0:
                wait = min(max(_number(limit.get("reset_after")) / 1000, _PAUSE_SECONDS), 86400)
                raise PlatformError("qq_sessions", minutes=round(wait / 60), wait=wait)
            began = monotonic()
            async with connected(self._session, url) as socket:
                await self._receive(socket, on_ready, on_message)
            # QQ retires healthy connections as a matter of course, which is no outage.
            if monotonic() - began < STEADY_SECONDS:
                raise PlatformError("dropped", detail="reconnect")

    def reply(self, to: IncomingMessage) -> Reply:
        """Answer within the message's window."""
        return _Reply(partial(self._deliver, to.chat, to.id))

    async def send(self, chat: ChatAddress, text: str) -> None:
        """Use a window that is still open, or else try an active message."""
        await self._deliver(chat, "", text)

    async def _fetch_token(self) -> tuple[str, float]:
        keys = {"appId": self._data["app_id"], "clientSecret": self._data["app_secret"]}
        url = f"{self._host}/app/getAppAccessToken"
        response = await request(self._session, "POST", url, json=keys)
        token = text_at(response.body, "access_token")
        if token and token.isascii() and token.isprintable():
            self._last_token = token
            # Asking early returns the same token, so `Token` waits for its last minute.
            return token, _number(response.body.get("expires_in")) or 7200
        if _codes(response) & _WRONG_CREDENTIALS:
            raise PlatformError("bad_credentials", detail=self._detail(response), permanent=True)
        raise self._refusal(response)

    async def _call(self, method: str, path: str, body: Json | None = None) -> HttpResponse:
        for _ in range(2):
            token = await self._token.get()
            headers = {"Authorization": f"QQBot {token}"}
            url = f"{self._host}{path}"
            response = await request(self._session, method, url, json=body, headers=headers)
            codes = _codes(response)
            if codes & (_NOT_ON_ALLOW_LIST | _RATE_LIMITED):  # These can come as a 401 too.
                break
            if response.status != 401 and not codes & _STALE_TOKEN:
                break
            self._token.drop(token)
        return response

    def _detail(self, response: HttpResponse) -> str:
        keys = (self._data["app_secret"], self._last_token)
        message = without_keys(text_at(response.body, "message"), keys)
        return f"{min(_codes(response), default=f'HTTP {response.status}')} {message}"

    def _refusal(self, response: HttpResponse) -> PlatformError:
        codes = _codes(response)
        if codes & _NOT_ON_ALLOW_LIST:
            # Not permanent: it is fixed in QQ's console, and nothing tells us when.
            return PlatformError("qq_allow_list", wait=_PAUSE_SECONDS)
        if codes & _URL_FORBIDDEN:
            return PlatformError("qq_url")
        if codes & _RATE_LIMITED or response.status == 429:
            return PlatformError("qq_rate", wait=_PAUSE_SECONDS)
        if response.status >= 500 and not codes:
            return PlatformError("unreachable", error=f"HTTP {response.status}")
        return PlatformError("refused", detail=self._detail(response))

    async def _gateway(self) -> tuple[str, Json]:
        response = await self._call("GET", "/gateway/bot")
        url = text_at(response.body, "url")
        # The token is sent there, so it must be as well protected as the API.
        if not url.startswith(("wss://", "ws://") if self._host.startswith("http:") else "wss://"):
            raise self._refusal(response)
        return url, object_at(response.body, "session_start_limit")

    async def _receive(
        self,
        socket: aiohttp.ClientWebSocketResponse,
        on_ready: Callable[[], None],
        on_message: Callable[[IncomingMessage], None],
    ) -> None:
        """Return when QQ asks for a new connection, and raise when it ends in any other way."""
        clock = asyncio.get_running_loop().time
        due, interval, token = clock() + _LOGIN_SECONDS, 0.0, ""
        waiting = True  # For the login, and after that for each heartbeat's answer.
        while True:
            try:
                async with asyncio.timeout_at(due):
                    received = await socket.receive()
            except TimeoutError:
                if waiting:
                    raise PlatformError("silent") from None
                await socket.send_json({"op": _HEARTBEAT, "d": self._seq})
                due, waiting = clock() + interval, True
                continue
            if received.type not in {aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY}:
                code = received.data if received.type is aiohttp.WSMsgType.CLOSE else 1006
                if code == _EXPIRED:
                    return
                raise self._closed(code, token)
            frame = as_json(received.data)
            op, data = frame.get("op"), object_at(frame, "d")
            if op == _HELLO and not token:
                # A little early, so that a slow network does not make it late.
                seconds = 0.8 * (_number(data.get("heartbeat_interval")) or 30_000) / 1000
                interval, token = max(seconds, SHORTEST_BEAT), await self._token.get()
                await socket.send_json(self._login(token))
            elif op == _DISPATCH and self._dispatch(frame, on_message):
                due, waiting = clock() + interval, False
                on_ready()
            elif op == _HEARTBEAT_ACK:
                waiting = False
            elif op == _HEARTBEAT:
                await socket.send_json({"op": _HEARTBEAT, "d": self._seq})
            elif op == _RECONNECT:
                return
            elif op == _INVALID_SESSION:
                if frame.get("d") is not True:
                    self._session_id = ""
                self._token.drop(token)  # QQ does not say whether the token was at fault.
                raise PlatformError("dropped", detail="invalid session")

    def _login(self, token: str) -> Json:
        key = {"token": f"QQBot {token}"}
        if self._session_id:
            return {"op": _RESUME, "d": key | {"session_id": self._session_id, "seq": self._seq}}
        self._seq = None
        return {"op": _IDENTIFY, "d": key | {"intents": _PRIVATE_AND_GROUP_EVENTS, "shard": [0, 1]}}

    def _closed(self, code: int, token: str) -> PlatformError:
        if code in _SESSION_LOST or code in _FINAL:
            self._session_id = ""
        if code in _FINAL:
            return PlatformError(_FINAL[code], code=code, permanent=True)
        if code == _BAD_TOKEN:
            self._token.drop(token)
        wait = _PAUSE_SECONDS if code == _TOO_FAST else 0
        return PlatformError("dropped", detail=code, wait=wait)

    def _dispatch(self, frame: Json, on_message: Callable[[IncomingMessage], None]) -> bool:
        """Take an event, and tell whether it completes the login."""
        event, data = text_at(frame, "t"), object_at(frame, "d")
        if type(seq := frame.get("s")) is int:
            self._seq = seq  # QQ's only acknowledgement: it goes with the next heartbeat or resume.
        if event == "READY":
            self._session_id = text_at(data, "session_id")
        elif message := read_message(event, data, self._session):
            self._open_window(message)
            on_message(message)
        return event in {"READY", "RESUMED"}

    def _open_window(self, message: IncomingMessage) -> None:
        # Counted from its arrival, as this host's clock may be wrong. QQ may close it sooner.
        rules = _RULES[message.chat.kind]
        window = _Window(message.chat, message.id, monotonic() + 60 * rules.minutes, rules.replies)
        self._windows.setdefault(message.id, window)
        if len(self._windows) > _MAX_WINDOWS:
            del self._windows[next(iter(self._windows))]

    def _window(self, chat: ChatAddress, preferred: str) -> _Window | None:
        """Return that message's window if it is open, or else the chat's newest open one."""
        now = monotonic()
        for window in (self._windows.get(preferred), *reversed(self._windows.values())):
            if window and window.chat == chat and window.left > 0 and window.until > now:
                return window
        return None

    async def _deliver(self, chat: ChatAddress, message_id: str, text: str) -> None:
        inert = _MARKUP.sub(lambda mark: "＜" if mark[0] == "<" else "＠", text)
        for part in split(inert, _MAX_BYTES, _MAX_PARTS):
            try:
                await self._post(chat, message_id, part)
            except PlatformError as err:
                if err.key != "qq_url" or (plain := _without_links(part)) == part:
                    raise
                for piece in split(plain, _MAX_BYTES, 2):
                    await self._post(chat, message_id, piece)

    async def _post(self, chat: ChatAddress, message_id: str, text: str) -> None:
        rules = _RULES[chat.kind]
        path = f"/v2/{rules.path}/{quote(chat.id, safe='')}/messages"
        body = {"msg_type": 0, "content": text}
        for _ in range(2 * rules.replies):
            if not (window := self._window(chat, message_id)):
                break
            window.left -= 1
            window.seq += 1
            passive = {"msg_id": window.message_id, "msg_seq": window.seq}
            response = await self._submit(path, body | passive)
            if _was_sent(response):
                return
            if _codes(response) & _WINDOW_CLOSED:
                window.left = 0
            elif not _codes(response) & _SEQ_USED:  # That reply was spent before a restart.
                window.left += 1
                raise self._refusal(response)
        await self._chat_rate.wait(chat)
        await self._kind_rate.wait(chat.kind)
        await self._burst_rate.wait()
        response = await self._submit(path, body)
        if _was_sent(response):
            return
        error = self._refusal(response)
        if error.key == "qq_rate" or _codes(response) & _ACTIVE_FORBIDDEN:
            raise PlatformError(
                "qq_window",
                detail=self._detail(response),
                minutes=rules.minutes,
                replies=rules.replies,
            )
        raise error

    async def _submit(self, path: str, body: Json) -> HttpResponse:
        """Try once more if QQ asks for that, or if a reply's fate is unknown.

        QQ drops a second reply of the same number, but would show an active message twice.
        """
        try:
            response = await self._call("POST", path, body)
        except PlatformError as err:
            if err.key != "unreachable" or "msg_seq" not in body:
                raise
            doubtful = True
        else:
            doubtful = response.status >= 500 and not _codes(response) and "msg_seq" in body
            if not doubtful and not _codes(response) & _TRY_AGAIN:
                return response
        await asyncio.sleep(RETRY_SECONDS)
        response = await self._call("POST", path, body)
        return HttpResponse(200, {}, {}) if doubtful and _codes(response) & _SEQ_USED else response


class _Reply(Reply):
    def __init__(self, deliver: Callable[[str], Awaitable[None]]) -> None:
        self._deliver = deliver

    async def finish(self, text: str) -> None:
        await self._deliver(text)


def _without_links(text: str) -> str:
    """Leave links out. QQ also takes a name such as `light.hall` for one, so its dot goes."""
    # The text's language is not known here, so the placeholder is also in the platform's own.
    words = "/".join(translate("bots", "qq_link", code) for code in (FALLBACK, _LANGUAGE))
    return _HOST_DOT.sub("·", _LINK.sub(f"[{words}]", text))


def _was_sent(response: HttpResponse) -> bool:
    return 200 <= response.status < 300 and _codes(response) <= _IN_REVIEW


def _codes(response: HttpResponse) -> set[int]:
    return {int(_number(response.body.get(key))) for key in ("code", "err_code")} - {0}


def _number(value: object) -> float:
    """Read a positive number, which QQ may send as a string, or return 0."""
    try:
        number = float(str(value))
    except ValueError:
        return 0
    return number if 0 < number < 1e12 else 0


def read_message(event: str, data: Json, session: aiohttp.ClientSession) -> IncomingMessage | None:
    """Return the message in an event, unless it is of another kind, damaged, or from a bot."""
    author = object_at(data, "author")
    text, mentioned = _FACE.sub("", text_at(data, "content")), False
    if event == "C2C_MESSAGE_CREATE":
        sender = text_at(author, "user_openid")
        chat = ChatAddress("private", sender)
    elif event in {"GROUP_AT_MESSAGE_CREATE", "GROUP_MESSAGE_CREATE"}:
        # QQ may give a person another id in each group, and nothing proves that two are one.
        sender = text_at(author, "member_openid")
        chat = ChatAddress("group", text_at(data, "group_openid"))
        text, mentioned = _without_mention(event, data, text)
    else:
        return None
    if not (sender and chat.id and text_at(data, "id")) or author.get("bot"):
        return None
    files = []
    for attachment in objects_at(data, "attachments")[:_MAX_FILES]:
        if text_at(attachment, "content_type").startswith("voice"):
            text += f"\n{text_at(attachment.get('asr_refer_text'))}"
        elif url := text_at(attachment, "url").strip():
            if not url.startswith(("https://", "http://")):
                url = f"https://{url.removeprefix('//')}"
            name = text_at(attachment, "filename") or "file"
            files.append(IncomingFile(name, _fetcher(session, url)))
    return IncomingMessage(
        id=text_at(data["id"]),
        chat=chat,
        sender=sender,
        text=text.strip(),
        sender_name=text_at(author, "username"),
        mentioned=mentioned,
        sent=_time(data.get("timestamp")),
        files=tuple(files),
    )


def _without_mention(event: str, data: Json, text: str) -> tuple[str, bool]:
    """Return a group's text without the bot's mention, and whether it had one."""
    if event == "GROUP_AT_MESSAGE_CREATE":
        return _MENTION.sub("", text), True
    # A group that shows the bot all its messages sends mentions under this other event too.
    for mention in objects_at(data, "mentions"):
        if mention.get("is_you") is True and mention.get("scope") != "all":
            for id_ in (text_at(mention, "id"), text_at(mention, "member_openid")):
                text = text.replace(f"<@{id_}>", "").replace(f"<@!{id_}>", "")
            return text, True
    return text, False


def _fetcher(session: aiohttp.ClientSession, url: str) -> Callable[[], Awaitable[bytes]]:
    # Unlike a partial, a closure does not show the signed address when it is printed.
    return lambda: download(session, url)


def _time(value: object) -> float | None:
    try:
        time = datetime.fromisoformat(text_at(value))
    except ValueError:
        return None
    return time.timestamp() if time.tzinfo else None
