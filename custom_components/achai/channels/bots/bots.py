"""All bots: their settings, their pairings, and what the rest of Achai tells their chats."""

import asyncio
from contextlib import suppress

from homeassistant.auth.models import User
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
from .bot import STOPPED_MARKS, Bot
from .commands import notice
from .entities import SIGNAL, BotEntities
from .known_chats import KnownChat, KnownChats
from .pairing import Paired, Pairing
from .parts import CHANNEL, Parts
from .tasks import Tasks

_MOST_UNSENT = 100


class Bots:
    """An extension."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self._env, self._hass = shared, shared.hass
        self.by_id: dict[str, Bot] = {}
        self.pairing = Pairing(shared)
        self.chats: KnownChats = KnownChats(shared.database, lambda: self.entities.update())  # noqa: PLW0108
        self.entities = BotEntities(shared, self.by_id, self.chats.of)
        self.ready = asyncio.Event()
        """Set it once messages can be answered."""
        self._parts = Parts(shared, self.pairing, self.chats, self.ready)
        self._stopped = KeyValueStore(shared.database, STOPPED_MARKS)
        self._sending, self._following = Tasks(shared.hass), asyncio.Lock()
        self._stop_listening: CALLBACK_TYPE | None = None

    async def start(self) -> None:
        """Start the bots that are not switched off."""
        await self.pairing.load()
        await self.chats.load()
        self._stop_listening = self._hass.bus.async_listen(EVENT_APPROVAL_REQUESTED, self._asked)
        await self.follow_settings()

    async def reload(self) -> None:
        """Do nothing: bots have no files."""

    async def stop(self) -> None:
        """Disconnect them all."""
        if self._stop_listening:
            self._stop_listening()
        self._stop_listening = None
        self.entities.let_go()
        self.ready.set()  # Whoever waits is told that it is too late.
        async with self._following:
            await asyncio.gather(*(bot.retire() for bot in self.by_id.values()))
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
        async with self._following:
            if self._stop_listening is None:
                return
            subentries = self._env.entry.get_subentries_of_type(SUBENTRY_BOT)
            wanted = {subentry.subentry_id: subentry for subentry in subentries}
            for id_ in self.by_id.keys() - wanted.keys():
                await self.by_id.pop(id_).retire()
            await self.pairing.revoke(lambda paired: paired.bot_id not in wanted)
            await self.chats.forget(lambda chat: chat.bot_id not in wanted)
            stopped = await self._stopped.load()
            if gone := stopped.keys() - wanted.keys():
                await self._stopped.save(dict.fromkeys(gone))
            for id_, subentry in wanted.items():
                if bot := self.by_id.get(id_):
                    await bot.follow_settings()
                    self._rename(bot)
                else:
                    bot = Bot(self._parts, subentry, self._changed, enabled=id_ not in stopped)
                    self.by_id[id_] = bot
                    bot.start()
            self.entities.update()

    def bot(self, bot_id: str) -> Bot:
        """Return one, or raise `TranslatedError`."""
        if bot_id not in self.by_id:
            raise TranslatedError("bots", "unknown_bot")
        return self.by_id[bot_id]

    async def pair(self, code: str, user: User) -> Paired:
        """Give whoever has this code the rights of `user`, and tell them so."""
        offer = self.pairing.take(code)
        bot = self.bot(offer.bot_id)
        await self._forget_chats_of(bot.id, offer.sender)  # They may have been another user before.
        paired = await self.pairing.bind(offer, user)
        chat = KnownChat(bot.id, *offer.chat, offer.sender, user.name or "")
        await self.chats.note(chat)
        if chat.kind == "private":
            text = translate("bots", "now_paired", offer.language, user=user.name)
            self._sending.run(_send(bot, chat, text))
        return paired

    async def unpair(self, bot_id: str, sender: str) -> None:
        """Make a sender a stranger again."""
        if not await self.pairing.revoke(lambda p: (p.bot_id, p.sender) == (bot_id, sender)):
            raise TranslatedError("bots", "not_paired")
        await self._forget_chats_of(bot_id, sender)
        await self.bot(bot_id).stop_sender(sender)

    async def tell(self, key: ChatKey, text: str, *, after_reply: bool = False) -> bool:
        """Write to a chat, if it is a bot's and is still the same person's."""
        for bot in list(self.by_id.values()) if key.channel == CHANNEL else ():
            if chat := bot.chat_named(key.conversation_id):
                user = await self.pairing.user_of(bot.id, chat.sender)
                owner = GROUP if chat.kind == "group" else user and f"user:{user.id}"
                return key.caller == owner and await _send(bot, chat, text, after_reply=after_reply)
        return False

    def tell_soon(self, key: ChatKey, text: str) -> None:
        """Do the same without waiting for the platform."""
        if key.channel == CHANNEL and self._stop_listening:
            self._sending.run(self.tell(key, text, after_reply=True))

    def group_has_memory(self, key: ChatKey) -> bool:
        """Return whether this is a bot's group that may use the household's memory."""
        for bot in self.by_id.values() if key.channel == CHANNEL else ():
            subentry = self._env.entry.subentries.get(bot.id)
            if subentry and (chat := bot.chat_named(key.conversation_id)):
                return chat.id in subentry.data.get(CONF_GROUP_MEMORY, ())
        return False

    async def _forget_chats_of(self, bot_id: str, sender: str) -> None:
        theirs = (bot_id, "private", sender)
        await self.chats.forget(lambda chat: (chat.bot_id, chat.kind, chat.sender) == theirs)

    @callback
    def _asked(self, event: Event) -> None:
        is_for_admins = event.data.get("level") == Level.ADMIN
        if self.by_id and is_for_admins and len(self._sending) < _MOST_UNSENT:
            self._sending.run(self._ask_admins(event.data.get("approval_id")))

    async def _ask_admins(self, approval_id: object) -> None:
        for approval, receipts in await self._parts.waiting_approvals():
            if approval.id != approval_id:
                continue
            text = await notice(self._hass, approval, receipts, self._hass.config.language)
            for bot in list(self.by_id.values()):
                for chat in self.chats.of(bot.id):
                    user = await self.pairing.user_of(bot.id, chat.sender)
                    if chat.kind == "private" and user and user.is_admin:
                        self._sending.run(_send(bot, chat, text, after_reply=True))

    def _rename(self, bot: Bot) -> None:
        devices = dr.async_get(self._hass)
        for device in dr.async_entries_for_config_entry(devices, self._env.entry.entry_id):
            if (DOMAIN, bot.id) in device.identifiers:
                devices.async_update_device(device.id, name=bot.title)

    def _changed(self) -> None:
        causes = ((bot.title, bot.lasting_problem) for bot in self.by_id.values())
        self._env.problems.report(CHANNEL, [Problem(name, c) for name, c in causes if c])
        async_dispatcher_send(self._hass, SIGNAL)


async def _send(bot: Bot, chat: KnownChat, text: str, *, after_reply: bool = False) -> bool:
    with suppress(TranslatedError):  # The bot's sensor shows it.
        await bot.send(chat, text, after_reply=after_reply)
        return True
    return False
