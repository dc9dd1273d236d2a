"""One bot, which starts and stops without the others."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from homeassistant.config_entries import ConfigSubentry
from homeassistant.const import CONF_PLATFORM
from homeassistant.helpers.aiohttp_client import async_get_clientsession

from ...const import CONF_AGENT
from ...language import TranslatedError
from ...store.key_values import KeyValueStore
from .connection import Connection, State
from .inbox import Inbox
from .known_chats import KnownChat
from .outbox import Outbox
from .parts import Parts
from .platforms import PLATFORMS
from .tasks import Tasks
from .turns import Turns

STOPPED_MARKS = "bot_stopped"


class _Running(NamedTuple):
    inbox: Inbox
    outbox: Outbox
    turns: Turns


class Bot:
    """`changed` is called whenever its state or a problem is new."""

    def __init__(
        self, parts: Parts, subentry: ConfigSubentry, changed: Callable[[], None], *, enabled: bool
    ) -> None:
        self._parts, self.subentry, self._changed = parts, subentry, changed
        self.id, self.enabled = subentry.subentry_id, enabled
        self._settings = subentry.data
        self._connection, self._holding = Connection(changed), Tasks(parts.shared.hass)
        self._running: _Running | None = None
        self._switching = asyncio.Lock()
        self._is_retired = False

    @property
    def title(self) -> str:
        """Return its name."""
        return self.subentry.title

    @property
    def platform(self) -> str:
        """Return its platform's key."""
        return str(self._settings.get(CONF_PLATFORM))

    @property
    def state(self) -> State:
        """Return the state of its connection."""
        return self._connection.state

    @property
    def lasting_problem(self) -> TranslatedError | None:
        """Return what a person should look into."""
        return self._connection.problem if self._connection.needs_help else None

    def problems(self, language: str) -> dict[str, str | None]:
        """Return why it is not connected, and why its last message was not delivered."""
        sending = self._running.outbox.problem if self._running else None
        causes = {"problem": self._connection.problem, "send_problem": sending}
        return {key: cause.text(language) if cause else None for key, cause in causes.items()}

    def start(self) -> None:
        """Connect in the background, unless it is switched off or runs already."""
        if not self.enabled or self._running or self._is_retired:
            return
        parts, hass = self._parts, self._parts.shared.hass
        self._settings = settings = self.subentry.data
        kind = PLATFORMS.get(self.platform)
        if kind is None or not all(s.choices or settings.get(s.key) for s in kind.settings):
            self._connection.become(State.FAILED, TranslatedError("bots", "bot_unusable"))
        elif settings.get(CONF_AGENT) not in parts.shared.asking.agents:
            self._connection.become(State.FAILED, TranslatedError("bots", "bot_without_agent"))
        else:
            try:
                platform = kind(async_get_clientsession(hass), settings)
            except KeyError:
                self._connection.become(State.FAILED, TranslatedError("bots", "bot_unusable"))
                return
            outbox = Outbox(hass, platform, self._changed)
            turns = Turns(parts, self.subentry, outbox)
            self._running = _Running(inbox := Inbox(parts, self.id, outbox, turns), outbox, turns)
            self._holding.run(self._connection.hold(platform, inbox.heard))

    async def switch(self, *, on: bool, afresh: bool = False) -> None:
        """Start or stop it, for good. That is not left half done if the caller is cancelled."""
        switching = self._switch(on=on, afresh=afresh)
        await asyncio.shield(self._parts.shared.hass.async_create_task(switching))

    async def restart(self) -> None:
        """Connect anew."""
        await self.switch(on=True, afresh=True)

    async def follow_settings(self) -> None:
        """Restart it if it has been reconfigured."""
        if self.subentry.data != self._settings:
            self._settings = self.subentry.data
            await self.switch(on=self.enabled, afresh=True)

    async def retire(self) -> None:
        """Stop, as it is removed or Achai unloads."""
        self._is_retired = True
        async with self._switching:
            await self._stop()

    def chat_named(self, conversation_id: str) -> KnownChat | None:
        """Return its chat that has this id."""
        named = self._running and self._running.turns.conversation_id
        chats = self._parts.chats.of(self.id)
        return next((c for c in chats if named and named(c.address) == conversation_id), None)

    async def send(self, chat: KnownChat, text: str, *, after_reply: bool = False) -> None:
        """Say something unasked, or raise `TranslatedError`."""
        user = await self._parts.pairing.user_of(self.id, chat.sender)
        if after_reply and self._running:
            async with self._running.turns.locks[chat.address]:
                pass
        # It was meant for that user, and the pairing may have ended while it waited.
        still = await self._parts.pairing.user_of(self.id, chat.sender)
        if chat.kind == "private" and (user is None or still is not user):
            raise TranslatedError("bots", "not_paired")
        if self._running is None:
            raise TranslatedError("bots", "bot_stopped")
        await self._running.outbox.send(chat.address, text)

    async def stop_sender(self, sender: str) -> None:
        """Stop what one sender has set going."""
        if self._running:
            await self._running.turns.stop_sender(sender)

    async def _switch(self, *, on: bool, afresh: bool) -> None:
        async with self._switching:
            if on != self.enabled:
                marks = KeyValueStore(self._parts.shared.database, STOPPED_MARKS)
                await marks.save({self.id: None if on else True})
                self.enabled = on
            if afresh or not on or self.state is State.FAILED:
                await self._stop()
            self.start()

    async def _stop(self) -> None:
        if self._running:
            await self._running.inbox.close()  # While its last words can still go out.
        self._running = None
        await self._holding.stop()
        self._connection.become(State.STOPPED)
