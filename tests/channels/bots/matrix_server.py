"""A Matrix homeserver on loopback, with Home Assistant's real integration syncing from it."""

import asyncio
import itertools
import time
from contextlib import suppress

from aiohttp import web
from homeassistant.const import EVENT_HOMEASSISTANT_START
from homeassistant.setup import async_setup_component
from nio import AsyncClient

from .server import PlatformServer, Shown, until

ME = "@home:example.org"
ROOMS = {"ann": ["ann"], "bob": ["bob"], "eve": ["eve"], "g1": ["ann", "bob", "eve"]}
COMMANDS = [{"name": "achai", "expression": ".*"}]


def user(name):
    return f"@{name}:example.org"


def room(name):
    return f"!{name}:example.org"


def error(status, code, text):
    return web.json_response({"errcode": code, "error": text}, status=status)


class MatrixServer(PlatformServer):
    platform, streams, has_tokens, has_files = "matrix", False, False, False

    def __init__(self):
        super().__init__()
        self.sent, self.muted = [], False
        self._hass = None
        self._timeline, self._events = [], {}
        self._ids, self._news = itertools.count(1), asyncio.Event()
        self._synced = 0
        for name, members in ROOMS.items():
            self.state(name, "m.room.join_rules", join_rule="invite")
            for member in ("home", *members):
                self.member(name, member, "join")

    @property
    def data(self):
        return {"platform": "matrix", "user_id": ME}

    def routes(self, app):
        base = "/_matrix/client/v3"
        app.router.add_post(f"{base}/login", self._login)
        for method, path, handler in (
            ("POST", "join/{room}", self._join),
            ("GET", "sync", self._sync),
            ("GET", "rooms/{room}/event/{id}", self._event),
            ("PUT", "rooms/{room}/send/m.room.message/{transaction}", self._send),
        ):
            app.router.add_route(method, f"{base}/{path}", self._authorised(handler))

    async def set_up(self, hass, monkeypatch, commands=COMMANDS):
        self._hass, forever = hass, AsyncClient.sync_forever

        async def syncing(client, **options):
            self._syncing = asyncio.current_task()
            await forever(client, **options | {"loop_sleep_time": None})

        monkeypatch.setattr(AsyncClient, "sync_forever", syncing)
        config = {"homeserver": self.url, "username": ME, "password": "loopback"}
        config |= {"rooms": [*map(room, ROOMS)], "commands": commands}
        assert await async_setup_component(hass, "matrix", {"matrix": config})
        hass.bus.async_fire(EVENT_HOMEASSISTANT_START)
        await hass.async_block_till_done()

    async def tear_down(self):
        if self._hass:
            self._syncing.cancel()
            await asyncio.wait([self._syncing])
        self._news.set()

    async def say(self, sender, text, *, group=None, mention=True, id_=None, age=0, more=None):
        content = {"msgtype": "m.text", "body": text, "m.mentions": {}}
        if group and mention:
            pill = f'<a href="https://matrix.to/#/{ME}">Home</a>: {text}'
            content |= {"body": f"Home: {text}", "m.mentions": {"user_ids": [ME]}}
            content |= {"format": "org.matrix.custom.html", "formatted_body": pill}
        event = {
            "type": "m.room.message",
            "sender": user(sender),
            "content": content | (more or {}),
        }
        return self._add(group or sender, self._events[id_] if id_ else event, age)

    def member(self, name, who, membership):
        self.state(name, "m.room.member", user(who), membership=membership, displayname=who.title())

    def state(self, name, type_, key="", **content):
        self._add(name, {"type": type_, "sender": key or ME, "state_key": key, "content": content})

    async def synced(self):
        await until(lambda: self._synced == len(self._timeline))

    def _add(self, name, event, age=0):
        sent = int((time.time() - age) * 1000)
        event = {"event_id": f"${next(self._ids)}", "origin_server_ts": sent} | event
        self._events[event["event_id"]] = event
        self._timeline.append((room(name), event))
        self._news.set()
        return event["event_id"]

    def _authorised(self, handler):
        async def checked(request):
            if request.headers.get("Authorization") != "Bearer token":
                return error(401, "M_UNKNOWN_TOKEN", "Unknown token")
            return await handler(request)

        return checked

    async def _login(self, request):
        if (await request.json())["password"] != "loopback":
            return error(403, "M_FORBIDDEN", "Invalid password")
        return web.json_response({"user_id": ME, "device_id": "HA", "access_token": "token"})

    async def _join(self, request):
        return web.json_response({"room_id": request.match_info["room"]})

    async def _sync(self, request):
        self._synced = since = int(request.query.get("since", 0))
        if since == len(self._timeline):
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._news.wait(), int(request.query.get("timeout", 0)) / 1000
                )
        joined = {}
        for id_, event in self._timeline[since:]:
            joined.setdefault(id_, {"timeline": {"events": []}})["timeline"]["events"].append(event)
        return web.json_response(
            {"next_batch": str(len(self._timeline)), "rooms": {"join": joined}}
        )

    async def _event(self, request):
        event = self._events.get(request.match_info["id"])
        if (request.match_info["room"], event) not in self._timeline:
            return error(404, "M_NOT_FOUND", "Event not found")
        return web.json_response(event)

    async def _send(self, request):
        if self.muted:
            return error(403, "M_FORBIDDEN", "You don't have permission to post that to the room")
        if len(await request.read()) > 65_000:
            self.rejections.append("size")
            return error(413, "M_TOO_LARGE", "Event too large")
        name, content = request.match_info["room"][1:].partition(":")[0], await request.json()
        self.sent.append(content)
        self.shown.append(Shown(name, content["body"]))
        id_ = self._add(name, {"type": "m.room.message", "sender": ME, "content": content})
        return web.json_response({"event_id": id_})
