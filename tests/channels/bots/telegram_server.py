"""Telegram's Bot API on loopback, with Home Assistant's real integration polling it."""

import asyncio
import itertools
import json
import time
from contextlib import suppress

from aiohttp import web
from homeassistant.config_entries import ConfigEntryState
from pytest_homeassistant_custom_component.common import MockConfigEntry

from .server import PlatformServer, Shown

TOKEN = "123456:loopback-token"
ME = {"id": 123456, "is_bot": True, "first_name": "Home", "username": "home_bot"}
IDS = {"ann": 11, "bob": 12, "eve": 13, "g1": -1001, "g2": -1002}
NAMES = {id_: name for name, id_ in IDS.items()}


class RefusedError(Exception):
    pass


class TelegramServer(PlatformServer):
    platform, streams, has_tokens = "telegram", False, False

    def __init__(self):
        super().__init__()
        self.sent, self.messages, self.files = [], {}, {}
        self.refusal = None
        self._updates, self._ids, self._news = [], itertools.count(1), asyncio.Event()

    @property
    def data(self):
        return {"platform": "telegram", "bot_id": str(ME["id"])}

    def routes(self, app):
        app.router.add_post(f"/bot{TOKEN}/{{method}}", self._call)
        app.router.add_get("/file/{bot}/files/{id}", self._file)

    async def set_up(self, hass, monkeypatch, platform="polling"):
        """Allow every chat but g2, and leave the parse mode at its default."""
        self._hass = hass
        self.entry = MockConfigEntry(
            domain="telegram_bot",
            title="Home",
            minor_version=3,
            data={"platform": platform, "api_key": TOKEN, "api_endpoint": self.url},
            options={"parse_mode": "markdown"},
            subentries_data=[
                {"subentry_type": "allowed_chat_ids", "title": name, "unique_id": str(id_)}
                | {"data": {"chat_id": id_}}
                for name, id_ in IDS.items()
                if name != "g2"
            ],
        )
        self.entry.add_to_hass(hass)
        assert await hass.config_entries.async_setup(self.entry.entry_id)

    async def tear_down(self):
        if self.entry.state is ConfigEntryState.LOADED:
            await self._hass.config_entries.async_unload(self.entry.entry_id)
        self._news.set()

    async def say(self, sender, text, *, group=None, mention=True, picture=None, id_=None, **more):
        text = f"@Home_Bot {text}" if group and mention else text
        message = self._message(IDS[group or sender])
        message["from"] = {"id": IDS[sender], "is_bot": False, "first_name": sender.title()}
        if picture:
            self.files["p1"] = picture
            size = {"width": 40, "height": 30, "file_size": len(picture)}
            message["photo"] = [{"file_id": "p1", "file_unique_id": "p1"} | size]
        elif text:
            message["text"] = text
        if text.startswith("/"):
            length = len(text.split()[0])
            message["entities"] = [{"type": "bot_command", "offset": 0, "length": length}]
        message = self.messages.setdefault(id_ or message["message_id"], message | more)
        self.update(message=message)
        return message["message_id"]

    def update(self, **update):
        self._updates.append({"update_id": next(self._ids)} | update)
        self._news.set()

    def _message(self, chat_id):
        chat = {"id": chat_id, "type": "private" if chat_id > 0 else "supergroup"}
        return {"message_id": next(self._ids), "date": int(time.time()), "chat": chat}

    async def _call(self, request):
        methods = {
            "getMe": lambda _: ME,
            "deleteWebhook": lambda _: True,
            "getUpdates": lambda _: list(self._updates),
            "getFile": self._get_file,
            "sendMessage": self._send_message,
        }
        method, given = request.match_info["method"], dict(await request.post())
        if method == "getUpdates":
            self._updates = [u for u in self._updates if u["update_id"] >= int(given["offset"])]
            if not self._updates:
                self._news.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), float(given["timeout"]))
        try:
            return web.json_response({"ok": True, "result": methods[method](given)})
        except RefusedError as err:
            code, description = err.args
            body = {"ok": False, "error_code": code, "description": description}
            return web.json_response(body, status=code)

    def _send_message(self, given):
        if self.refusal:
            raise RefusedError(*self.refusal)
        if not 0 < len(given["text"].encode("utf-16-le")) // 2 <= 4096:
            self.rejections.append("length")
            raise RefusedError(400, "Bad Request: message is too long")
        quoted = json.loads(given.get("reply_parameters", "{}")).get("message_id")
        if quoted and quoted not in self.messages:
            raise RefusedError(400, "Bad Request: message to be replied not found")
        message = self._message(int(given["chat_id"])) | {"from": ME, "text": given["text"]}
        self.sent.append(given | {"quoted": quoted, "message": message})
        self.shown.append(Shown(NAMES[message["chat"]["id"]], given["text"]))
        return message

    def _get_file(self, given):
        if (id_ := given["file_id"]) not in self.files:
            raise RefusedError(400, "Bad Request: invalid file_id")
        return {"file_id": id_, "file_unique_id": id_, "file_path": f"files/{id_}"}

    async def _file(self, request):
        return web.Response(body=self.files[request.match_info["id"]])
