"""Matrix, through Home Assistant's `matrix` integration.

Its event only names a message. The words, the sender and the time are read from the homeserver,
so private words need not pass over Home Assistant's event bus.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from homeassistant.core import HomeAssistant

from ....agent.encoding import Json
from ....ha_compat.matrix import Account, RefusedError, Room, get_account
from .base import ChatAddress, IncomingMessage, PlatformError, Reply, Setting
from .integration import REQUEST_SECONDS, IntegrationClient, NotRunningError, WholeReply
from .web import network_errors, object_at, split, text_at

_COMMAND = "achai"
_MAX_BYTES = 10_000  # An event may have 65,536 bytes, and JSON can make six of one.
_MAX_PARTS = 4

# Older clients start a reply with the message that it answers. Those are somebody else's words.
_QUOTE = re.compile(r"\A(?:>.*\n)+\n?")


class Matrix(IntegrationClient):
    """The integration's account. A private chat's id is the person's, and a group's the room's."""

    settings = (Setting("user_id"),)
    events = ("matrix_command",)

    def __init__(self, hass: HomeAssistant, data: Mapping[str, Any]) -> None:
        super().__init__(hass, data)
        self._last_rooms: dict[str, str] = {}
        """Where each person last wrote in private."""

    @classmethod
    def accounts(cls, hass: HomeAssistant) -> dict[str, str]:
        """Return the one account, if there is one."""
        return {account.user_id: account.user_id} if (account := get_account(hass)) else {}

    async def check(self) -> None:
        """Raise unless the integration is logged in, and hands messages over."""
        account = self._get_account()
        if not account.has_command(_COMMAND):
            raise PlatformError("matrix_no_command")
        if not account.is_synced:
            raise NotRunningError("Matrix")

    def reply(self, to: IncomingMessage) -> Reply:
        """Answer in the message's thread, if it is in one."""
        room_id, _, thread = to.token.partition(" ")
        return WholeReply(partial(self.send, to.chat, thread=(room_id, thread) if thread else None))

    async def send(
        self, chat: ChatAddress, text: str, thread: tuple[str, str] | None = None
    ) -> None:
        """Send plain text. `thread` is a room and the event that starts a thread in it."""
        await self._wait_to_send()
        account = self._get_account()
        for part in split(text, _MAX_BYTES, _MAX_PARTS):
            room_id = self._room_for(account, chat)
            # With `m.mentions` empty, neither a name nor "@room" in the text alerts anyone.
            content: Json = {"msgtype": "m.text", "body": part, "m.mentions": {}}
            if thread and thread[0] == room_id:
                content["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread[1]}
            async with _requesting():
                await account.send(room_id, content)

    def _room_for(self, account: Account, chat: ChatAddress) -> str:
        """Choose anew for each message, as somebody may have joined a room that was private."""
        is_group = chat.kind == "group"
        ids = [chat.id] if is_group else [self._last_rooms.get(chat.id, ""), *account.room_ids()]
        for id_ in ids:
            room = account.room(id_)
            if room and not room.encrypted and (is_group or room.partner == chat.id):
                return id_
        raise PlatformError("matrix_no_room" if is_group else "matrix_not_private")

    def _is_ours(self, data: Mapping[str, Any]) -> bool:
        # A reaction's event has no thread, and names the message that was reacted to.
        return data.get("command") == _COMMAND and "thread_parent" in data

    async def _read(self, data: Mapping[str, Any]) -> IncomingMessage | None:
        account, room_id = self._get_account(), data["room"]
        async with _requesting():
            event = await account.get_event(room_id, data["event_id"])
        room, sender = account.room(room_id), text_at(event, "sender")
        content = object_at(event, "content")
        relation = object_at(content, "m.relates_to")
        # An edit is a new event, and would act a second time.
        if room is None or relation.get("rel_type") == "m.replace":
            return None
        text, mentioned = self._words(content, room)
        if not text or text.startswith("!"):  # Those are the integration's other commands.
            return None
        chat = ChatAddress("group", room_id)
        if room.partner == sender:
            chat, self._last_rooms[sender] = ChatAddress("private", sender), room_id
        thread = text_at(relation, "event_id") if relation.get("rel_type") == "m.thread" else ""
        return IncomingMessage(
            data["event_id"],
            chat,
            sender,
            text,
            sender_name=sender,  # Anyone can take any display name.
            mentioned=mentioned,
            sent=event["origin_server_ts"] / 1000,
            token=f"{room_id} {thread}",
        )

    def _words(self, content: Json, room: Room) -> tuple[str, bool]:
        """Return the sender's own words without the mention, and whether there was one."""
        text = text_at(content, "body")
        if object_at(content, "m.relates_to", "m.in_reply_to"):
            text = _QUOTE.sub("", text)
        listed = object_at(content, "m.mentions").get("user_ids")
        is_listed = isinstance(listed, list) and self._account in listed
        # Clients write a mention as a link, as the id, or as the display name.
        own_id = re.escape(self._account)
        forms = [
            rf"\[[^\[\]]{{0,256}}\]\(https://matrix\.to/#/{own_id}\)",
            rf"{own_id}(?![.-]?[A-Za-z0-9])",
            rf"\A!{_COMMAND}\b",
        ]
        # A reply lists the account too, and then the name may be a word of the sentence.
        is_linked = is_listed and "//matrix.to/" in text_at(content, "formatted_body")
        if name := re.escape(room.own_name):
            forms.append(
                rf"\A@?{name}(?![A-Za-z0-9])|(?<!\S)@?{name}\Z"
                if is_linked
                else rf"\A{name}(?=[:：])"
            )
        text, count = re.subn(rf"(?:{'|'.join(forms)})[,:，：]? ?", "", text.strip())
        return text.strip(), is_listed or count > 0

    def _get_account(self) -> Account:
        account = get_account(self._hass)
        if account is None and not self._hass.is_running:
            raise NotRunningError("Matrix")
        if account is None or account.user_id != self._account:
            raise PlatformError("integration_missing", name="Matrix", account=self._account)
        return account


@asynccontextmanager
async def _requesting() -> AsyncIterator[None]:
    """Limit a request's time, as the client would retry for ever, and translate its failure."""
    try:
        with network_errors():
            async with asyncio.timeout(REQUEST_SECONDS):
                yield
    except RefusedError as err:
        raise PlatformError("refused", detail=str(err)) from None
