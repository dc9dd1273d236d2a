"""All bots: keeps them in step with their subentries, pairs senders, and sends to their chats."""

import asyncio
from contextlib import suppress

from homeassistant.auth.models import User
from homeassistant.const import CONF_PLATFORM
from homeassistant.core import CALLBACK_TYPE, Event, callback
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers.dispatcher import async_dispatcher_send

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.request import GROUP, ChatKey
from ...const import CONF_GROUP_MEMORY, DOMAIN, EVENT_APPROVAL_REQUESTED, SUBENTRY_BOT
from ...features.base.feature import Shared
from ...language import TranslatedError, translate
from ...problems import Problem
from ...store.key_values import KeyValueStore
from .bot import STOPPED_KIND, Bot
from .commands import approval_notice
from .context import CHANNEL, BotContext, Tasks
from .entities import SIGNAL, BotEntities
from .pairing import KnownChat, KnownChats, Pairing, Pairings
from .platforms import PLATFORMS

_MAX_UNSENT = 100


class Bots:
    """The running bots, and their pairings, chats and entities."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self._hass = shared.hass
        self.by_id: dict[str, Bot] = {}
        self.pairings = Pairings(shared)
        self.chats: KnownChats = KnownChats(shared.database, lambda: self.entities.update())  # noqa: PLW0108
        self.entities = BotEntities(shared, self.by_id, self.chats)
        self.ready = asyncio.Event()
        """Set once the agents exist, so that messages can be answered."""
        self._context = BotContext(shared, self.pairings, self.chats, self.ready)
        self._stopped = KeyValueStore(shared.database, STOPPED_KIND)
        self._sending, self._settings_lock = Tasks(shared.hass), asyncio.Lock()
        self._stop_listening: CALLBACK_TYPE | None = None

    async def start(self) -> None:
        """Start the bots that are not switched off."""
        await self.pairings.load()
        await self.chats.load()
        self._stop_listening = self._hass.bus.async_listen(
            EVENT_APPROVAL_REQUESTED, self._approval_requested
        )
        await self.follow_settings()

    async def stop(self) -> None:
        """Disconnect them all."""
        if self._stop_listening:
            self._stop_listening()
        self._stop_listening = None
        self.entities.close()
        self.ready.set()  # Waiting messages can now be answered with "stopping".
        async with self._settings_lock:
            await asyncio.gather(*(bot.close() for bot in self.by_id.values()))
        await self._sending.stop()

    def status(self) -> Json:
        """Return each bot's state."""
        return {
            "bots": [
                {
                    "bot_id": bot.id,
                    "name": bot.title,
                    "platform": bot.platform,
                    "state": bot.state.value,
                }
                | bot.problems(self._hass.config.language)
                for bot in self.by_id.values()
            ]
        }

    def open_chats(self) -> None:
        """Begin to answer messages."""
        self.ready.set()

    async def follow_settings(self) -> None:
        """Add, restart and remove bots as their subentries have changed, and leave the others."""
        async with self._settings_lock:
            if self._stop_listening is None:
                return
            subentries = self.shared.entry.get_subentries_of_type(SUBENTRY_BOT)
            wanted = {subentry.subentry_id: subentry for subentry in subentries}
            for id_ in self.by_id.keys() - wanted.keys():
                await self.by_id.pop(id_).close()
            await self.pairings.revoke(lambda pairing: pairing.bot_id not in wanted)
            await self.chats.forget(lambda chat: chat.bot_id not in wanted)
            stopped = await self._stopped.load()
            if gone := stopped.keys() - wanted.keys():
                await self._stopped.save(dict.fromkeys(gone))
            for id_, subentry in wanted.items():
                if bot := self.by_id.get(id_):
                    await bot.follow_settings()
                    self._rename(bot)
                else:
                    await PLATFORMS.load(subentry.data.get(CONF_PLATFORM, ""))
                    bot = Bot(self._context, subentry, self._changed, enabled=id_ not in stopped)
                    self.by_id[id_] = bot
                    bot.start()
            self.entities.update()

    def bot(self, bot_id: str) -> Bot:
        """Return one, or raise `TranslatedError`."""
        if bot_id not in self.by_id:
            raise TranslatedError("bots", "unknown_bot")
        return self.by_id[bot_id]

    async def pair(self, code: str, user: User) -> Pairing:
        """Give whoever has this code the rights of `user`, and tell them so."""
        issued = self.pairings.take(code)
        bot = self.bot(issued.bot_id)
        await self._forget_chats_of(
            bot.id, issued.sender
        )  # They may have been another user before.
        pairing = await self.pairings.bind(issued, user)
        chat = KnownChat(bot.id, *issued.chat, issued.sender, user.name or "")
        await self.chats.add(chat)
        if chat.kind == "private":
            text = translate("bots", "now_paired", issued.language, user=user.name)
            self._sending.run(_send(bot, chat, text))
        return pairing

    async def unpair(self, bot_id: str, sender: str) -> None:
        """Remove a sender's pairing and private chat, and stop their running turns."""
        if not await self.pairings.revoke(lambda p: (p.bot_id, p.sender) == (bot_id, sender)):
            raise TranslatedError("bots", "not_paired")
        await self._forget_chats_of(bot_id, sender)
        await self.bot(bot_id).stop_sender(sender)

    async def tell(self, key: ChatKey, text: str, *, after_reply: bool = False) -> bool:
        """Write to a chat, if it is a bot's and is still the same person's."""
        for bot in list(self.by_id.values()) if key.channel == CHANNEL else ():
            if chat := bot.find_chat(key.conversation_id):
                user = await self.pairings.user_of(bot.id, chat.sender)
                owner = GROUP if chat.kind == "group" else user and f"user:{user.id}"
                return key.caller == owner and await _send(bot, chat, text, after_reply=after_reply)
        return False

    def tell_soon(self, key: ChatKey, text: str) -> None:
        """Like `tell`, but in the background, and after any reply that is under way."""
        if key.channel == CHANNEL and self._stop_listening:
            self._sending.run(self.tell(key, text, after_reply=True))

    async def has_private_chat(self, user_id: str) -> bool:
        """Return whether a user is paired, and can be written to in private."""
        return bool(await self._private_chats(user_id))

    async def tell_user(self, user_id: str, text: str) -> bool:
        """Write to the first of a user's private chats that takes the text."""
        for bot, chat in await self._private_chats(user_id):
            if await _send(bot, chat, text):
                return True
        return False

    async def _private_chats(self, user_id: str) -> list[tuple[Bot, KnownChat]]:
        return [
            (bot, chat)
            for bot in list(self.by_id.values())
            for chat in self.chats.of(bot.id)
            if chat.kind == "private"
            and (user := await self.pairings.user_of(bot.id, chat.sender))
            and user.id == user_id
        ]

    def group_has_memory(self, key: ChatKey) -> bool:
        """Return whether this is a bot's group that may use the household's memory."""
        for bot in self.by_id.values() if key.channel == CHANNEL else ():
            subentry = self.shared.entry.subentries.get(bot.id)
            if subentry and (chat := bot.find_chat(key.conversation_id)):
                return chat.id in subentry.data.get(CONF_GROUP_MEMORY, ())
        return False

    async def _forget_chats_of(self, bot_id: str, sender: str) -> None:
        theirs = (bot_id, "private", sender)
        await self.chats.forget(lambda chat: (chat.bot_id, chat.kind, chat.sender) == theirs)

    @callback
    def _approval_requested(self, event: Event) -> None:
        is_for_admins = event.data.get("level") == Level.ADMIN
        if self.by_id and is_for_admins and len(self._sending) < _MAX_UNSENT:
            self._sending.run(self._ask_admins(event.data.get("approval_id")))

    async def _ask_admins(self, approval_id: object) -> None:
        for approval, receipts in await self._context.waiting_approvals():
            if approval.id != approval_id:
                continue
            text = await approval_notice(self._hass, approval, receipts, self._hass.config.language)
            for bot in list(self.by_id.values()):
                for chat in self.chats.of(bot.id):
                    user = await self.pairings.user_of(bot.id, chat.sender)
                    if chat.kind == "private" and user and user.is_admin:
                        self._sending.run(_send(bot, chat, text, after_reply=True))

    def _rename(self, bot: Bot) -> None:
        devices = dr.async_get(self._hass)
        for device in dr.async_entries_for_config_entry(devices, self.shared.entry.entry_id):
            if (DOMAIN, bot.id) in device.identifiers:
                devices.async_update_device(device.id, name=bot.title)

    def _changed(self) -> None:
        errors = ((bot.title, bot.repair_problem) for bot in self.by_id.values())
        self.shared.problems.report(CHANNEL, [Problem(name, c) for name, c in errors if c])
        async_dispatcher_send(self._hass, SIGNAL)


async def _send(bot: Bot, chat: KnownChat, text: str, *, after_reply: bool = False) -> bool:
    with suppress(TranslatedError):  # The bot's sensor shows it.
        await bot.send(chat, text, after_reply=after_reply)
        return True
    return False
