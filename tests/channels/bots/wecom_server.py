"""WeCom's long connection for intelligent robots, on loopback."""

import asyncio
import base64
import json
import os
import time
from collections import defaultdict
from contextlib import suppress
from urllib.parse import quote
from uuid import uuid4

from aiohttp import WSMsgType, web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from custom_components.achai.channels.bots.platforms import wecom

from .server import PlatformServer, Shown

MOST_BYTES = 20_480


class RefusalError(Exception):
    """Its arguments are the code and the words."""


class WecomServer(PlatformServer):
    platform, streams, has_tokens = "wecom", True, False

    def __init__(self) -> None:
        super().__init__()
        self.bot_id, self.secret = f"aib-{uuid4().hex[:8]}", "wecom-secret-0123456789"
        self.stream_seconds = 360
        self.per_minute = 30
        self.login_error = None
        """A code and words with which every login is refused."""
        self.acking = asyncio.Event()
        """While clear, messages are taken, but their acknowledgements are held back."""
        self.acking.set()
        self.commands: list[str] = []
        self.chats: set[tuple[int, str]] = set()
        """Those in which someone has written to the bot."""
        self.files: dict[str, tuple[bytes, str]] = {}
        self.callbacks: dict[str, str] = {}
        """The chat of each `req_id` that can be replied to."""
        self._streams, self._unacked, self._sent = {}, set(), defaultdict(list)

    @property
    def data(self):
        return {
            "platform": "wecom",
            "bot_id": self.bot_id,
            "secret": self.secret,
            "base_url": self.url,
        }

    def routes(self, app):
        app.router.add_get("/", self._connection)
        app.router.add_get("/files/{id}", self._file)

    def hasten(self, monkeypatch):
        monkeypatch.setattr(wecom, "PING_SECONDS", 0.1)
        monkeypatch.setattr(wecom, "DRAFT_STEP", 0.01)
        monkeypatch.setattr(wecom, "REPLACED_WAIT", 0.05)
        monkeypatch.setattr(wecom, "SEND_WAIT", 0.3)

    async def say(self, sender, text, *, group=None, mention=True, picture=None, id_=None):
        if group and not mention:
            return id_ or uuid4().hex
        text = f"@Achai {text}" if group else text
        items = [{"msgtype": "text", "text": {"content": text}}] if text else []
        if picture:
            items.append({"msgtype": "image", "image": self.sealed(picture)})
        content = (
            items[0] if len(items) == 1 else {"msgtype": "mixed", "mixed": {"msg_item": items}}
        )
        return await self.deliver(sender, content, group=group, id_=id_)

    async def deliver(self, sender, content, *, group=None, id_=None):
        """Deliver a message of any kind."""
        body = {
            "msgid": id_ or uuid4().hex,
            "aibotid": self.bot_id,
            "chattype": "group" if group else "single",
            "from": {"userid": sender},
            **({"chatid": group} if group else {}),
            **content,
        }
        self.callbacks[req_id := uuid4().hex] = group or sender
        self.chats.add((2, group) if group else (1, sender))
        for socket in self.sockets[-1:]:
            await socket.send_json(
                {"cmd": "aibot_msg_callback", "headers": {"req_id": req_id}, "body": body}
            )
        return body["msgid"]

    def sealed(self, data, name=""):
        """Offer a download under a key of its own."""
        key, count = os.urandom(32), 32 - len(data) % 32
        encryptor = Cipher(algorithms.AES(key), modes.CBC(key[:16])).encryptor()
        sealed = encryptor.update(data + bytes([count]) * count) + encryptor.finalize()
        self.files[id_ := uuid4().hex] = sealed, name
        aeskey = base64.b64encode(key).decode().rstrip("=")
        return {"url": f"{self.url}/files/{id_}?sign=signed", "aeskey": aeskey}

    async def replace(self):
        """End the connection, as when another program logs in."""
        while self.sockets:
            socket = self.sockets.pop()
            event = {"eventtype": "disconnected_event"}
            body = {"msgid": uuid4().hex, "msgtype": "event", "event": event}
            with suppress(ConnectionError):
                await socket.send_json(
                    {"cmd": "aibot_event_callback", "headers": {"req_id": "event"}, "body": body}
                )
            await socket.close()

    async def _file(self, request):
        if request.match_info["id"] not in self.files:
            raise web.HTTPForbidden
        data, name = self.files[request.match_info["id"]]
        headers = {"Content-Disposition": f'attachment; filename="{quote(name)}"'} if name else {}
        return web.Response(body=data, headers=headers)

    async def _connection(self, request):
        socket, acks = web.WebSocketResponse(timeout=1), []
        await socket.prepare(request)
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    frame = json.loads(message.data)
                    if ack := await self._answer(socket, frame):
                        acks.append(asyncio.create_task(self._ack(socket, frame["cmd"], ack)))
        finally:
            if socket in self.sockets:
                self.sockets.remove(socket)
            for task in acks:
                task.cancel()
            await asyncio.gather(*acks, return_exceptions=True)
        return socket

    async def _ack(self, socket, command, ack):
        if command.endswith("_msg"):
            await self.acking.wait()
        self._unacked.discard((id(socket), ack["headers"]["req_id"]))
        await socket.send_json(ack)

    async def _answer(self, socket, frame):
        command, req_id, body = frame["cmd"], frame["headers"]["req_id"], frame.get("body", {})
        self.commands.append(command)
        code, words = 0, "ok"
        try:
            if (id(socket), req_id) in self._unacked:
                self._reject(6000, "sent before the last was acknowledged")
            self._unacked.add((id(socket), req_id))
            if command == "aibot_subscribe":
                await self._subscribe(socket, body)
            elif socket not in self.sockets:
                raise RefusalError(846609, "aibot websocket not subscribed")
            elif command == "ping":
                self.heartbeats += 1
                if self.deaf:
                    return None
            elif command == "aibot_respond_msg":
                self._respond(req_id, body)
            elif command == "aibot_send_msg":
                self._send(body)
            else:
                self._reject(40058, f"unknown command {command}")
        except RefusalError as refusal:
            code, words = refusal.args
            words += ", hint: [1700000000], from ip: 203.0.113.7"
        return {"headers": {"req_id": req_id}, "errcode": code, "errmsg": words}

    async def _subscribe(self, socket, body):
        if socket in self.sockets:
            self._reject(45009, "subscribed twice")
        if self.login_error:
            raise RefusalError(*self.login_error)
        if (body.get("bot_id"), body.get("secret")) != (self.bot_id, self.secret):
            raise RefusalError(853000, "invalid bot_id or secret")
        await self.replace()
        self.sockets.append(socket)
        self.logins += 1

    def _respond(self, req_id, body):
        if (chat := self.callbacks.get(req_id)) is None:
            raise RefusalError(846605, "invalid req_id")
        if body.get("msgtype") != "stream":
            self.shown.append(Shown(chat, self._content(chat, body, "markdown")))
            return
        key = req_id, body["stream"]["id"]
        shown, began = self._streams.get(key) or (Shown(chat, "", False), time.monotonic())
        if shown.finished:
            self._reject(846608, "the stream has finished")
        if key in self._streams and time.monotonic() - began >= self.stream_seconds:
            raise RefusalError(846608, "stream message update expired")
        shown.text, shown.finished = self._content(chat, body, "stream"), body["stream"]["finish"]
        if not shown.finished:
            shown.drafts.append(shown.text)
        if key not in self._streams:
            self._streams[key] = shown, began
            self.shown.append(shown)

    def _send(self, body):
        chat, kinds = body["chatid"], [body["chat_type"]] if body.get("chat_type") else [2, 1]
        if not any((kind, chat) in self.chats for kind in kinds):
            raise RefusalError(846607, "aibot send msg frequency limit exceeded")
        self.shown.append(Shown(chat, self._content(chat, body, "markdown")))

    def _content(self, chat, body, kind):
        if body.get("msgtype") != kind:
            self._reject(40008, "invalid message type")
        if not 0 < len((text := body[kind]["content"]).encode()) <= MOST_BYTES:
            self._reject(40058, "the content is empty or too long")
        # Drafts count too, which is the stricter reading of the limit.
        now, sent = time.monotonic(), self._sent[chat]
        if sum(now - at < 60 for at in sent) >= self.per_minute or len(sent) >= 1000:
            self._reject(846607, "aibot send msg frequency limit exceeded")
        sent.append(now)
        return text

    def _reject(self, code, words):
        self.rejections.append(words)
        raise RefusalError(code, words)
