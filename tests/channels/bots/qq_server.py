"""QQ's token service, API and gateway, on loopback."""

import json
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import WSMsgType, web

from custom_components.achai.channels.bots.platforms import qq

from .server import PlatformServer, Shown

APP_ID, APP_SECRET = "102000001", "qq-app-secret-0123456789"
BOT = {"id": "B07", "member_openid": "B07", "bot": True, "is_you": True, "scope": "single"}
WINDOWS = {"users": (3600, 4), "groups": (300, 5)}
URL = re.compile(r"://|\w\.[a-z]{2,}", re.IGNORECASE)
MARKUP = re.compile(r"<@|<#|<qqbot-|<emoji:|@everyone")


@dataclass
class Session:
    events: list[dict] = field(default_factory=list)
    socket: web.WebSocketResponse | None = None


@dataclass
class Window:
    kind: str
    chat: str
    opened: float
    used: set[int] = field(default_factory=set)


def error(status, code, message):
    return web.json_response({"code": code, "message": message}, status=status)


class QqServer(PlatformServer):
    platform = "qq"
    streams = False
    has_tokens = True

    def __init__(self):
        super().__init__()
        self.allow_listed = self.active_allowed = True
        self.sessions_left = 1000
        self.resumes = self.skipped = 0
        self.interval = 45_000
        self.lifetime = 7200
        self.hears_all = False
        """Whether groups show the bot all their messages."""
        self.faults = []
        """For each of the next messages: a status, a code, and whether it is shown all the same."""
        self.posts = []
        """The body of each message that was accepted."""
        self.sessions, self.windows = {}, {}
        self._tokens, self._events, self._files, self._active = {}, {}, {}, []

    @property
    def data(self):
        keys = {"app_id": APP_ID, "app_secret": APP_SECRET}
        return {"platform": "qq", **keys, "base_url": self.url}

    def routes(self, app):
        app.router.add_post("/app/getAppAccessToken", self._token)
        app.router.add_get("/gateway", self._gateway)
        app.router.add_get("/gateway/bot", self._gateway)
        app.router.add_get("/websocket", self._connect)
        app.router.add_post("/v2/{kind:users|groups}/{chat}/messages", self._message)
        app.router.add_get("/download/{key}", self._file)

    def hasten(self, monkeypatch):
        self.interval = 125
        monkeypatch.setattr(qq, "SHORTEST_BEAT", 0)

    def expire_tokens(self):
        self._tokens.clear()

    def now(self):
        """Tell the time, which a test moves on through `skipped`."""
        return time.monotonic() + self.skipped

    async def say(self, sender, text, *, group=None, mention=True, picture=None, id_=None):
        id_ = id_ or f"ROBOT1.0_{secrets.token_urlsafe(12)}"
        if group and not mention and not self.hears_all:
            return id_
        if id_ not in self._events:
            data = {"id": id_, "timestamp": datetime.now(UTC).isoformat(timespec="seconds")}
            if group:
                author = {"member_openid": sender}
                data |= {"author": author, "group_openid": group, "content": f" {text}"}
            else:
                data |= {"author": {"user_openid": sender}, "content": text}
            if picture:
                self._files[key := secrets.token_hex()] = picture
                about = {"content_type": "image/png", "filename": "A1.png", "size": len(picture)}
                data["attachments"] = [about | {"url": f"{self.url}/download/{key}"}]
            event = "GROUP_AT_MESSAGE_CREATE" if group else "C2C_MESSAGE_CREATE"
            if group and self.hears_all:
                event = "GROUP_MESSAGE_CREATE"
                data |= {"content": f"<@B07> {text}", "mentions": [BOT]} if mention else {}
            self._events[id_] = event, data
            self.windows[id_] = Window("groups" if group else "users", group or sender, self.now())
        await self.dispatch(*self._events[id_])
        return id_

    async def dispatch(self, event, data, session=None):
        """Add an event to the newest session, which keeps it for a resume."""
        session = session or [*self.sessions.values()][-1]
        session.events.append({"op": 0, "s": len(session.events) + 1, "t": event, "d": data})
        if session.socket is not None:
            with suppress(ConnectionError):
                await session.socket.send_json(session.events[-1])

    async def _token(self, request):
        if await request.json() != {"appId": APP_ID, "clientSecret": APP_SECRET}:
            return error(200, 100016, "invalid appid or secret")
        # The same token is given out until its last minute.
        if max(self._tokens.values(), default=0) - self.now() <= 60:
            self._tokens[f"qq-token-{secrets.token_hex(8)}"] = self.now() + self.lifetime
            self.tokens_issued += 1
        token, expiry = [*self._tokens.items()][-1]
        left = str(round(expiry - self.now()))
        return web.json_response({"access_token": token, "expires_in": left})

    def _accepts(self, authorization):
        scheme, _, token = str(authorization).partition(" ")
        return scheme == "QQBot" and self._tokens.get(token, 0) > self.now()

    def _barred(self, request):
        if not self._accepts(request.headers.get("Authorization")):
            return error(401, 11244, "token not exist or expire")
        return None if self.allow_listed else error(401, 11298, "接口访问源IP不在白名单")

    async def _gateway(self, request):
        if (barred := self._barred(request)) is not None:
            return barred
        body = {"url": f"{self.url.replace('http', 'ws')}/websocket"}
        if request.path == "/gateway/bot":
            limit = {"total": 1000, "remaining": self.sessions_left, "reset_after": 14_400_000}
            body |= {"shards": 1, "session_start_limit": limit | {"max_concurrency": 1}}
        return web.json_response(body)

    async def _file(self, request):
        if "Authorization" in request.headers:
            self.rejections.append("a token was sent to the file host")
        return web.Response(body=self._files[request.match_info["key"]], content_type="image/png")

    async def _connect(self, request):
        socket = web.WebSocketResponse(timeout=0.2)
        await socket.prepare(request)
        try:
            with suppress(ConnectionError):
                await socket.send_json({"op": 10, "d": {"heartbeat_interval": self.interval}})
                async for received in socket:
                    if received.type is WSMsgType.TEXT:
                        await self._frame(socket, json.loads(received.data))
        finally:
            if socket in self.sockets:
                self.sockets.remove(socket)
        return socket

    async def _frame(self, socket, frame):
        op, data = frame.get("op"), frame.get("d")
        if op == 1 and socket in self.sockets:
            self.heartbeats += 1
            if not isinstance(data, int | None):
                await self._close(socket, 4002, "a heartbeat without a sequence number")
            elif not self.deaf:
                await socket.send_json({"op": 11})
        elif op not in {2, 6} or socket in self.sockets:
            await self._close(socket, 4001, f"op {op} out of turn")
        elif not self._accepts(data.get("token")):
            await socket.close(code=4004)
        elif op == 2:
            await self._identify(socket, data)
        else:
            await self._resume(socket, data)

    async def _identify(self, socket, data):
        if data.get("shard") != [0, 1]:
            await self._close(socket, 4010, "invalid shard")
        elif not data.get("intents", 0) & 1 << 25:
            await self._close(socket, 4013, "no intent for private and group messages")
        elif not self.sessions_left:
            await self._close(socket, 4008, "too many new sessions")
        else:
            self.sessions_left -= 1
            session = self.sessions[id_ := secrets.token_hex(8)] = Session(socket=socket)
            self.sockets.append(socket)
            self.logins += 1
            user = {"id": "6158788878435714165", "username": "Achai", "bot": True}
            await self.dispatch("READY", {"version": 1, "session_id": id_, "user": user}, session)

    async def _resume(self, socket, data):
        if not (session := self.sessions.get(data.get("session_id"))):
            await socket.send_json({"op": 9, "d": False})
        elif data.get("seq") not in range(len(session.events) + 1):
            await self._close(socket, 4007, "invalid seq")
        else:
            for event in session.events[data["seq"] :]:
                await socket.send_json(event)
            session.socket = socket
            self.sockets.append(socket)
            self.logins += 1
            self.resumes += 1
            await self.dispatch("RESUMED", "", session)

    async def _close(self, socket, code, why):
        self.rejections.append(why)
        await socket.close(code=code)

    def _reject(self, code, why):
        self.rejections.append(why)
        return error(400, code, why)

    async def _message(self, request):
        if not self.faults:
            return await self._take(request)
        status, code, shown = self.faults.pop(0)
        if shown:
            await self._take(request)
        if not status:
            request.transport.abort()
        return web.json_response({"err_code": code} if code else None, status=status or 500)

    async def _take(self, request):
        kind, chat = request.match_info["kind"], request.match_info["chat"]
        if (barred := self._barred(request)) is not None:
            return barred
        body = await request.json()
        text = body.get("content", "")
        if body.get("msg_type") != 0 or not text.strip():
            return self._reject(50006, "not a text message")
        if len(text) > 4000:
            return self._reject(40054007, "消息长度超限")
        if URL.search(text):
            return error(400, 40054010, "不允许发送URL")
        refusal = self._passive(kind, chat, body) if body.get("msg_id") else self._unasked(chat)
        if refusal is not None:
            return refusal
        if MARKUP.search(text):
            self.rejections.append("text acted as markup")
        self.posts.append(body)
        self.shown.append(Shown(chat, text))
        return web.json_response({"id": secrets.token_hex(), "timestamp": int(time.time())})

    def _passive(self, kind, chat, body):
        window, seq = self.windows.get(body["msg_id"]), body.get("msg_seq", 1)
        seconds, replies = WINDOWS[kind]
        if not window or (window.kind, window.chat) != (kind, chat):
            return self._reject(40034024, "请求参数msg_id无效或越权")
        if self.now() - window.opened > seconds:
            return error(400, 40034005, "回复消息msg_id已过期")
        if seq in window.used:
            return self._reject(40054005, "消息被去重，请检查请求msgseq")
        if len(window.used) == replies:
            return self._reject(40034128, "被动回复时间或次数超限")
        window.used.add(seq)
        return None

    def _unasked(self, chat):
        if not self.active_allowed:
            return error(400, 40034105, "主动消息失败, 无权限")
        recent = [to for to, at in self._active if self.now() - at < 59]
        if recent.count(chat) >= 20 or len(recent) >= 30:
            return self._reject(40034100, "主动消息发送超过频控限制")
        self._active.append((chat, self.now()))
        return None
