"""Telegram, through the events and actions of Home Assistant's `telegram_bot` integration."""

import asyncio
import re
from collections import deque
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from homeassistant.config_entries import ConfigEntry, ConfigEntryState
from homeassistant.const import CONF_API_KEY, CONF_PLATFORM
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError

from .base import (
    COMMAND_WORDS,
    ChatAddress,
    IncomingFile,
    IncomingMessage,
    PlatformError,
    Reply,
    Setting,
)
from .integration import REQUEST_SECONDS, IntegrationClient, NotRunningError, WholeReply
from .web import MAX_DOWNLOAD_BYTES, RateLimiter, split

_DOMAIN = "telegram_bot"
_MAX_BYTES = 4096  # The limit is in characters, so this is on the safe side.
_MAX_PARTS = 8
_GROUP_RATE = (20, 60)
_MAX_REMEMBERED = 500

# Telegram puts these in place of anonymous admins and channels, so many people share each.
_SHARED_SENDERS = frozenset({777000, 136817688, 1087968824})
# Other commands are left to the home's automations, which may use the same bot.
_COMMANDS = frozenset({"start"}).union(*(words.values() for words in COMMAND_WORDS))
# Telegram finds mentions even in plain text. A word joiner after the @ prevents that.
_MENTION = re.compile(r"(?<![A-Za-z0-9_])@(?=[A-Za-z0-9_])")


class Telegram(IntegrationClient):
    """One of the integration's bots, known by its id so that it may be set up there anew."""

    settings = (Setting("bot_id"),)
    events = ("telegram_text", "telegram_command", "telegram_attachment")

    def __init__(self, hass: HomeAssistant, data: Mapping[str, Any]) -> None:
        super().__init__(hass, data)
        self._group_rate = RateLimiter(*_GROUP_RATE)
        self._sent_to_groups: deque[tuple[int, int]] = deque(maxlen=_MAX_REMEMBERED)

    @classmethod
    def accounts(cls, hass: HomeAssistant) -> dict[str, str]:
        """Return the name of each bot, by its id."""
        return {id_: entry.title for id_, entry in _entries(hass).items()}

    async def check(self) -> None:
        """Raise unless the integration runs this bot, and receives its messages."""
        entry = self._entry()
        if entry.data[CONF_PLATFORM] == "broadcast":
            raise PlatformError("telegram_broadcast")
        if entry.state is not ConfigEntryState.LOADED:
            raise NotRunningError("Telegram bot")

    def reply(self, to: IncomingMessage) -> Reply:
        """Answer. In a group the answer quotes the message, which keeps it in the same topic."""
        quoted = int(to.id) if to.chat.kind == "group" else None
        return WholeReply(partial(self.send, to.chat, quoted=quoted))

    async def send(self, chat: ChatAddress, text: str, quoted: int | None = None) -> None:
        """Send plain text, whatever the integration's own parse mode is."""
        await self._wait_to_send()
        self._check_allowed(int(chat.id))
        if chat.kind == "group":
            text = _MENTION.sub("@\u2060", text)
        for part in split(text, _MAX_BYTES, _MAX_PARTS):
            try:
                await self._send_part(chat, part, quoted)
            except PlatformError as err:
                if not quoted or "not found" not in str(err):
                    raise
                quoted = None  # The message has been deleted meanwhile.
                await self._send_part(chat, part, quoted)

    async def _send_part(self, chat: ChatAddress, text: str, quoted: int | None) -> None:
        if chat.kind == "group":
            await self._group_rate.wait(chat.id)
        response = await self._call(
            "send_message",
            chat_id=int(chat.id),
            message=text,
            parse_mode="plain_text",
            disable_web_page_preview=True,  # Or Telegram would fetch any link that a model writes.
            **({"reply_to_message_id": quoted} if quoted else {}),
        )
        if chat.kind == "group":
            self._sent_to_groups.extend((c["chat_id"], c["message_id"]) for c in response["chats"])

    def _is_ours(self, data: Mapping[str, Any]) -> bool:
        bot = data.get("bot")
        return isinstance(bot, Mapping) and str(bot.get("id")) == self._account

    async def _read(self, data: Mapping[str, Any]) -> IncomingMessage | None:
        chat_id, sender = data["chat_id"], data.get("user_id")
        if sender is None or sender in _SHARED_SENDERS or (chat_id > 0 and chat_id != sender):
            return None
        # An allowed person is heard in every group, but only allowed groups can be answered.
        self._check_allowed(chat_id)
        words = [data["command"], *data["args"]] if "command" in data else [data["text"] or ""]
        own_name = re.escape(data["bot"]["username"])
        mention = rf"(^/\w+|(?<![A-Za-z0-9_]))@{own_name}(?![A-Za-z0-9_])[,:，：]? ?"
        text, mentions = re.subn(mention, r"\1 ", " ".join(words), flags=re.IGNORECASE)
        if "command" in data and text.split()[0][1:].lower() not in _COMMANDS:
            return None
        if "file_id" not in data and not text.strip():
            return None  # Somebody joined, pinned a message or the like.
        files = self._files(data)
        is_unreadable = "file_id" in data and not files
        answers_us = (chat_id, data.get("reply_to_message_id")) in self._sent_to_groups
        return IncomingMessage(
            str(data["id"]),  # An edit has the same id, so it does not act again.
            ChatAddress("private" if chat_id > 0 else "group", str(chat_id)),
            str(sender),
            "" if is_unreadable else text.strip(),
            sender_name=" ".join(filter(None, (data["from_first"], data["from_last"]))),
            mentioned=bool(mentions) or answers_us,
            sent=data["date"].timestamp(),
            files=files,
        )

    def _files(self, data: Mapping[str, Any]) -> tuple[IncomingFile, ...]:
        kind, name = data.get("file_mime_type") or "", data.get("file_name")
        if not (kind or name) or kind.startswith(("audio/", "video/")):
            return ()
        fetch = partial(self._download, data["file_id"], data.get("file_size") or 0)
        return (IncomingFile(name or ("photo.jpg" if kind == "image/jpeg" else "file"), fetch),)

    async def _download(self, file_id: str, size: int) -> bytes:
        if size > MAX_DOWNLOAD_BYTES:
            raise PlatformError("too_large", limit=MAX_DOWNLOAD_BYTES // 1_000_000)
        # The action can only save a file, and needs no permission for its own folder.
        path = Path(self._hass.config.path(_DOMAIN, f"achai-{uuid4().hex}"))
        try:
            await self._call("download_file", file_id=file_id, file_name=path.name)
            return await self._hass.async_add_executor_job(path.read_bytes)
        finally:
            await self._hass.async_add_executor_job(partial(path.unlink, missing_ok=True))

    async def _call(self, action: str, **data: object) -> Any:
        entry = self._entry()
        data["config_entry_id"] = entry.entry_id
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                return await self._hass.services.async_call(
                    _DOMAIN, action, data, blocking=True, return_response=True
                )
        except TimeoutError:
            raise PlatformError("unreachable", error="TimeoutError") from None
        except HomeAssistantError as err:
            # The library's errors can quote the address, which holds the token.
            detail = str(err.__cause__ or err).replace(entry.data[CONF_API_KEY], "…")
            raise PlatformError("refused", detail=detail) from None

    def _entry(self) -> ConfigEntry:
        if (entry := _entries(self._hass).get(self._account)) is None:
            raise PlatformError("integration_missing", name="Telegram bot", account=self._account)
        return entry

    def _check_allowed(self, chat_id: int) -> None:
        if all(each.data.get("chat_id") != chat_id for each in self._entry().subentries.values()):
            raise PlatformError("telegram_not_allowed", id=str(chat_id))


def _entries(hass: HomeAssistant) -> dict[str, ConfigEntry]:
    """Return the integration's entries by their bot's id, with which each token starts."""
    entries = hass.config_entries.async_entries(
        _DOMAIN, include_ignore=False, include_disabled=False
    )
    return {entry.data[CONF_API_KEY].partition(":")[0]: entry for entry in entries}
