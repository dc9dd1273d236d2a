"""Feishu's token service, API and long connection, on loopback."""

import asyncio
import json
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from custom_components.achai.channels.bots.platforms import feishu

# The tests hold this codec to the SDK's protobuf class, which is too slow to import here.
from custom_components.achai.channels.bots.platforms.feishu_frames import Frame, decode, encode

from .server import PlatformServer, Shown

APP_ID, APP_SECRET = "cli_a1b2c3d4e5f60001", "feishu-app-secret-0123456789"
BOT, SERVICE = "ou_bot", 33554678
SEND, READ, CARDS = "im:message:send_as_bot", "im:message:readonly", "cardkit:card:write"
MARKUP = re.compile(r"</?(at|b|i|u|s)\b|\[[^]]*\]\(")


@dataclass
class Card:
    shown: Shown
    element: str
    sequence: int = 0
    uuids: set[str] = field(default_factory=set)


def error(code, message, status=400, headers=None):
    body = json.dumps({"code": code, "msg": message})
    kind = {
        400: web.HTTPBadRequest,
        429: web.HTTPTooManyRequests,
        500: web.HTTPInternalServerError,
    }[status]
    return kind(text=body, headers=headers, content_type="application/json")


def success(**data):
    return web.json_response({"code": 0, "msg": "success", "data": data})


class FeishuServer(PlatformServer):
    platform = "feishu"
    streams = True
    has_tokens = True

    def __init__(self):
        super().__init__()
        self.scopes = {SEND, READ, CARDS}
        self.has_bot = self.allow_listed = True
        self.hears_all = False
        """Whether the app may read the group messages that do not mention it."""
        self.interval, self.lifetime, self.skipped = 120, 7200, 0
        self.ack_seconds, self.redelivery_seconds = 3, (15, 300, 3600, 21600)
        self.piece_bytes, self.most_connections = 100_000, 50
        self.forbidden = False
        self.refusals = []
        """Errors with which the next calls of the API are answered."""
        self.lost_answers = 0
        """So many requests are carried out, and then answered with a 500."""
        self.recalled, self.cards, self.chats = set(), {}, {}
        self.posts, self.acknowledged = [], []
        """The messages that were accepted, and the events."""
        self._tokens, self._events, self._files, self._uuids, self._calls = {}, {}, {}, {}, {}
        self._tickets, self._waiting, self._tasks = set(), {}, set()

    @property
    def data(self):
        keys = {"app_id": APP_ID, "app_secret": APP_SECRET, "region": "feishu"}
        return {"platform": "feishu", **keys, "base_url": self.url}

    def routes(self, app):
        add, messages, cards = (
            app.router,
            "/open-apis/im/v1/messages",
            "/open-apis/cardkit/v1/cards",
        )
        add.add_post("/open-apis/auth/v3/tenant_access_token/internal", self._token)
        add.add_post("/callback/ws/endpoint", self._endpoint)
        add.add_get("/ws/v2", self._connect)
        add.add_get("/open-apis/bot/v3/info", self._info)
        add.add_post(messages, self._message)
        add.add_post(messages + "/{message}/reply", self._message)
        add.add_get(messages + "/{message}/resources/{key}", self._resource)
        add.add_post(cards, self._new_card)
        add.add_put(cards + "/{card}", self._replace_card)
        add.add_patch(cards + "/{card}/settings", self._configure_card)
        add.add_put(cards + "/{card}/elements/{element}/content", self._stream)

    def hasten(self, monkeypatch):
        self.interval = 0.1
        monkeypatch.setattr(feishu, "MIN_PING_SECONDS", 0)
        monkeypatch.setattr(feishu, "PONG_SECONDS", 0.3)

    def expire_tokens(self):
        self._tokens.clear()

    def now(self):
        """Tell the time, which a test moves on through `skipped`."""
        return time.monotonic() + self.skipped

    async def __aexit__(self, *_):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await super().__aexit__()

    async def say(self, sender, text, *, group=None, mention=True, picture=None, id_=None):
        id_ = id_ or f"om_{secrets.token_hex(16)}"
        if group and not mention and not self.hears_all:
            return id_
        if id_ not in self._events:
            named = bool(group and mention)
            kind, content = "text", {"text": f"@_user_1 {text}" if named else text}
            if picture:
                key = self.keep(id_, "image", picture)
                kind, content = "image", {"image_key": key}
            if picture and (text or named):
                at = [{"tag": "at", "user_id": "@_user_1", "user_name": "Achai"}] * named
                rows = [[*at, {"tag": "text", "text": text}], [{"tag": "img", "image_key": key}]]
                kind, content = "post", {"title": "", "content": rows}
            mentions = [{"key": "@_user_1", "id": {"open_id": BOT}, "name": "Achai"}] * named
            self._events[id_] = self.event(id_, sender, kind, content, group, mentions=mentions)
        await self.push(self._events[id_])
        return id_

    def keep(self, message, kind, data):
        """Store a message's picture or file, and return its key."""
        self._files[message, key := f"{kind}_v3_{secrets.token_hex(8)}", kind] = data
        return key

    def event(self, id_, sender, kind, content, group=None, **more):
        self.chats[id_] = ("chat_id", group) if group else ("open_id", sender)
        created = str(int(time.time() * 1000))
        message = {"message_id": id_, "create_time": created, "message_type": kind}
        message |= {"chat_id": group or f"oc_{sender}", "chat_type": "group" if group else "p2p"}
        message |= {"content": json.dumps(content)} | {k: v for k, v in more.items() if v}
        header = {"event_id": secrets.token_hex(16), "event_type": "im.message.receive_v1"}
        header |= {"create_time": created, "token": "", "app_id": APP_ID, "tenant_key": "home"}
        author = {"sender_id": {"open_id": sender}, "sender_type": "user", "tenant_key": "home"}
        return {"schema": "2.0", "header": header, "event": {"sender": author, "message": message}}

    async def push(self, event):
        """Deliver an event, and again later until it is acknowledged in time."""
        acknowledgement = await self._deliver(event)
        self._tasks.add(asyncio.create_task(self._follow_up(event, acknowledgement)))

    async def _follow_up(self, event, acknowledgement):
        for seconds in self.redelivery_seconds:
            with suppress(TimeoutError):
                if await asyncio.wait_for(acknowledgement, self.ack_seconds) == 200:
                    self.acknowledged.append(event)
                    return
            await asyncio.sleep(seconds)
            acknowledgement = await self._deliver(event)

    async def _deliver(self, event):
        data, size, id_ = json.dumps(event).encode(), self.piece_bytes, secrets.token_hex(8)
        pieces = [data[at : at + size] for at in range(0, len(data), size)]
        self._waiting[id_] = acknowledgement = asyncio.get_running_loop().create_future()
        for socket in self.sockets[-1:]:
            for index, piece in reversed([*enumerate(pieces)]):
                headers = {"type": "event", "message_id": id_, "trace_id": id_}
                headers |= {"sum": str(len(pieces)), "seq": str(index)}
                frame = Frame(1, SERVICE, headers, piece, len(self._waiting), 2**63, {9: b"log"})
                with suppress(ConnectionError):
                    await socket.send_bytes(encode(frame))
        return acknowledgement

    async def _token(self, request):
        if await request.json() != {"app_id": APP_ID, "app_secret": APP_SECRET}:
            return web.json_response({"code": 10014, "msg": "app secret invalid"})
        # The same token is given out until its last half hour.
        if max(self._tokens.values(), default=0) - self.now() < 1800:
            self._tokens[f"t-{secrets.token_hex(16)}"] = self.now() + self.lifetime
            self.tokens_issued += 1
        token, expiry = [*self._tokens.items()][-1]
        body = {"tenant_access_token": token, "expire": round(expiry - self.now())}
        return web.json_response({"code": 0, "msg": "ok"} | body)

    def _config(self):
        again = {"ReconnectCount": -1, "ReconnectInterval": 1, "ReconnectNonce": 0}
        return again | {"PingInterval": self.interval}

    async def _endpoint(self, request):
        if await request.json() != {"AppID": APP_ID, "AppSecret": APP_SECRET}:
            return web.json_response({"code": 1000040345, "msg": "app_id or app_secret is invalid"})
        self._tickets.add(ticket := secrets.token_hex(16))
        query = f"device_id=1&service_id={SERVICE}&ticket={ticket}"
        url = f"{self.url.replace('http', 'ws')}/ws/v2?{query}"
        return success(URL=url, ClientConfig=self._config())

    def _handshake_refusal(self, ticket):
        if ticket not in self._tickets:
            self.rejections.append("a connection's address was made up or used twice")
            return {"status": "514", "msg": "auth failed", "autherrcode": "1000040345"}
        self._tickets.remove(ticket)
        if len(self.sockets) >= self.most_connections:
            return {"status": "514", "msg": "too many connections", "autherrcode": "1000040350"}
        return {"status": "403", "msg": "forbidden"} if self.forbidden else {}

    async def _connect(self, request):
        if refusal := self._handshake_refusal(request.query.get("ticket")):
            return web.Response(headers={f"Handshake-{k}": v for k, v in refusal.items()})
        socket = web.WebSocketResponse(timeout=0.2)
        await socket.prepare(request)
        self.sockets.append(socket)
        self.logins += 1
        try:
            with suppress(ConnectionError):
                async for received in socket:
                    if received.type is WSMsgType.BINARY:
                        await self._frame(socket, received.data)
                    elif received.type is WSMsgType.TEXT:
                        self.rejections.append("a frame of text")
        finally:
            self.sockets.remove(socket)
        return socket

    async def _frame(self, socket, data):
        try:
            frame = decode(data)
        except ValueError as err:
            self.rejections.append(str(err))
            return
        kind = (frame.method, frame.service, frame.headers.get("type"))
        if kind == (0, SERVICE, "ping"):
            self.heartbeats += 1
            if not self.deaf:
                pong = Frame(0, SERVICE, {"type": "pong"}, json.dumps(self._config()).encode())
                await socket.send_bytes(encode(pong))
        elif kind != (1, SERVICE, "event") or frame.headers.get("message_id") not in self._waiting:
            self.rejections.append("a frame that is no ping and answers no event")
        elif not (waiting := self._waiting[frame.headers["message_id"]]).done():
            waiting.set_result(json.loads(frame.payload).get("code"))

    def _admit(self, request, scope=None):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer":
            raise self._reject(99991661, "Missing access token for authorization")
        if self._tokens.get(token, 0) <= self.now():
            raise error(99991663, "Invalid access token for authorization")
        if self.refusals:
            raise self.refusals.pop(0)
        if not self.allow_listed:
            raise error(99991401, "ip 127.0.0.1 is denied by app setting")
        if scope and scope not in self.scopes:
            link = f"https://open.feishu.cn/app/{APP_ID}/auth?q={scope}"
            needed = f"One of the following scopes is required: [{scope}]"
            raise error(99991672, f"Access denied. {needed}.应用尚未开通所需的应用身份权限：{link}")

    def _reject(self, code, why):
        self.rejections.append(why)
        return error(code, why)

    def _count(self, key, most, code):
        recent = [at for at in self._calls.get(key, ()) if self.now() - at < 1]
        if len(recent) >= most:
            raise self._reject(code, "This operation triggers the frequency limit")
        self._calls[key] = [*recent, self.now()]

    def _done(self, **data):
        if self.lost_answers:
            self.lost_answers -= 1
            raise error(2200, "Internal Error", 500)
        return success(**data)

    async def _info(self, request):
        self._admit(request)
        if not self.has_bot:
            raise error(11205, "app do not have bot")
        bot = {"activate_status": 2, "app_name": "Achai", "open_id": BOT}
        return web.json_response({"code": 0, "msg": "ok", "bot": bot})

    async def _resource(self, request):
        self._admit(request, READ)
        key = (*request.match_info.values(), request.query.get("type"))
        if key not in self._files:
            raise error(234003, "File not in msg.")
        return web.Response(body=self._files[key], content_type="application/octet-stream")

    def _recipient(self, request, body):
        if quoted := request.match_info.get("message"):
            if quoted in self.recalled:
                raise error(230011, "The message was withdrawn.")
            if quoted not in self.chats:
                raise self._reject(230001, "no such message")
            return self.chats[quoted][1]
        kind, chat = request.query.get("receive_id_type"), body.get("receive_id")
        other = {"open_id": "chat_id", "chat_id": "open_id"}.get(kind)
        if not chat or not other or (other, chat) in self.chats.values():
            raise self._reject(230001, "invalid receive_id")
        if kind == "chat_id" and (kind, chat) not in self.chats.values():
            raise error(230002, "Bot/User can NOT be out of the chat.")
        return chat

    async def _message(self, request):
        self._admit(request, SEND)
        body = await request.json()
        chat, uuid = self._recipient(request, body), body.get("uuid")
        if not isinstance(body.get("content"), str) or len(uuid or "") > 50:
            raise self._reject(230001, "invalid content or uuid")
        if uuid in self._uuids:
            return self._done(message_id=self._uuids[uuid])
        if len(await request.read()) > (150_000 if body["msg_type"] == "text" else 30_000):
            raise self._reject(230025, "The length of the message content reaches its limit.")
        self._count(chat, 5, 230020)
        self.shown.append(self._render(chat, body["msg_type"], json.loads(body["content"])))
        self.posts.append(body | {"quoting": request.match_info.get("message")})
        self._uuids[uuid or object()] = id_ = f"om_{secrets.token_hex(16)}"
        return self._done(message_id=id_)

    def _render(self, chat, kind, content):
        if kind == "text" and content.get("text"):
            if MARKUP.search(content["text"]):
                self.rejections.append("text acted as markup")
            return Shown(chat, content["text"])
        if kind != "interactive" or content.get("type") != "card":
            raise self._reject(230001, "invalid message content")
        card = self.cards.get(content["data"]["card_id"])
        if not card or card.shown.chat:
            raise self._reject(230099, "the card does not exist, or has been sent")
        card.shown.chat = chat
        return card.shown

    def _parse_card(self, body):
        """Return a card's text, its element's id, and whether it streams."""
        if body.get("type") != "card_json" or not body.get("data"):
            raise self._reject(300307, "The card DSL is empty")
        if len(body["data"].encode()) > 30_000:
            raise self._reject(200860, "Card content exceeds limit")
        card = json.loads(body["data"])
        if card.get("schema") != "2.0":
            raise self._reject(300303, "Only schema 2.0 is supported")
        if card["config"].get("update_multi") is False:
            raise self._reject(300302, "update_multi property is false")
        (element,) = card["body"]["elements"]
        text = element["text"] if element["tag"] == "div" else element
        if text["tag"] != "plain_text":
            self.rejections.append("a card's text is read as markup")
        return text["content"], text.get("element_id"), card["config"].get("streaming_mode")

    async def _new_card(self, request):
        self._admit(request, CARDS)
        text, element, streaming = self._parse_card(await request.json())
        shown = Shown("", text, not streaming, [text] if streaming else [])
        self.cards[id_ := str(7355372766134157313 + len(self.cards))] = Card(shown, element)
        return self._done(card_id=id_)

    async def _change(self, request):
        self._admit(request, CARDS)
        body = await request.json()
        if not (card := self.cards.get(request.match_info["card"])):
            raise error(200740, "The card entity does not exist")
        if body.get("uuid") in card.uuids:
            raise error(200770, "UUID conflict")
        if body.get("sequence", 0) <= card.sequence:
            raise self._reject(300317, "The sequence number did not increment")
        self._count(request.match_info["card"], 10, 99991400)
        card.sequence = body["sequence"]
        card.uuids.add(body.get("uuid") or object())
        return card, body

    async def _stream(self, request):
        card, body = await self._change(request)
        if card.shown.finished:
            raise error(300309, "Streaming mode is closed")
        if request.match_info["element"] != card.element or not body.get("content"):
            raise self._reject(10002, "no such element, or no content")
        if len(json.dumps(body["content"], ensure_ascii=False).encode()) > 30_000:
            raise self._reject(200860, "Card content exceeds limit")
        card.shown.text = body["content"]
        card.shown.drafts.append(body["content"])
        return self._done()

    async def _replace_card(self, request):
        card, body = await self._change(request)
        card.shown.text, card.element, _ = self._parse_card(body["card"])
        return self._done()

    async def _configure_card(self, request):
        card, body = await self._change(request)
        card.shown.finished = not json.loads(body["settings"])["config"]["streaming_mode"]
        return self._done()
