"""One bot: starting, stopping and reconnecting it, independently of the others."""

import asyncio
import logging
import random
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from homeassistant.config_entries import ConfigSubentry
from homeassistant.const import CONF_PLATFORM

from ...const import CONF_AGENT
from ...language import TranslatedError
from ...store.key_values import KeyValueStore
from .context import BotContext, Tasks
from .inbox import Inbox
from .pairing import KnownChat
from .platforms import PLATFORMS
from .platforms.base import IncomingMessage, PlatformClient, PlatformError
from .turns import Outbox, Turns

_LOGGER = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 300.0

_STEADY_SECONDS = 60
_FAILURES_WORTH_A_REPAIR = 5

STOPPED_KIND = "bot_stopped"


class State(StrEnum):
    """What a bot's sensor shows."""

    CONNECTING = "connecting"
    CONNECTED = "connected"
    RETRYING = "retrying"
    FAILED = "failed"
    """It stays so until a person restarts or reconfigures the bot."""
    STOPPED = "stopped"


class Connection:
    """Connects again after each loss, waiting twice as long as the time before."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self.state = State.STOPPED
        self.problem: TranslatedError | None = None
        self._failures = 0
        self._since: float | None = None

    @property
    def needs_repair(self) -> bool:
        """Return whether it has failed for good, or many times in a row."""
        stubborn = self.state is State.RETRYING and self._failures >= _FAILURES_WORTH_A_REPAIR
        return stubborn or self.state is State.FAILED

    async def run(
        self, platform: PlatformClient, on_message: Callable[[IncomingMessage], None]
    ) -> None:
        """Run until cancelled, or until the platform says that trying again is of no use."""
        self._failures, platform.on_outage = 0, self._outage
        self.set_state(State.CONNECTING)
        while not (error := await self._listen(platform, on_message)).permanent:
            if self._since is not None and _now() - self._since >= _STEADY_SECONDS:
                self._failures = 0
            pause = min(FIRST_PAUSE_SECONDS * 2 ** min(self._failures, 30), LONGEST_PAUSE_SECONDS)
            self._failures += 1
            self.set_state(State.RETRYING, error)
            # Jitter keeps all homes from reconnecting at once after an outage.
            await asyncio.sleep(max(pause * random.uniform(0.8, 1), error.wait))  # noqa: S311
        self.set_state(State.FAILED, error)

    def set_state(self, state: State, problem: TranslatedError | None = None) -> None:
        """Show a new state."""
        if (self.state, state) == (State.CONNECTED, State.RETRYING):
            _LOGGER.info("A bot lost its connection: %s", problem)
        elif (self.state, state) == (State.RETRYING, State.CONNECTED):
            _LOGGER.info("A bot is connected again")
        self.state, self.problem = state, problem
        self._changed()

    async def _listen(
        self, platform: PlatformClient, on_message: Callable[[IncomingMessage], None]
    ) -> PlatformError:
        self._since = None
        try:
            await platform.listen(self._ready, on_message)
        except PlatformError as err:
            return err
        except Exception as err:
            _LOGGER.exception("A bot's connection failed unexpectedly")
            return PlatformError("bot_crashed", error=type(err).__name__)

    def _outage(self, error: PlatformError) -> None:
        self._failures = 1 if self.state is State.CONNECTED else self._failures + 1
        self.set_state(State.RETRYING, error)

    def _ready(self) -> None:
        self._since = self._since or _now()
        self.set_state(State.CONNECTED)


def _now() -> float:
    return asyncio.get_running_loop().time()


class _Running(NamedTuple):
    inbox: Inbox
    outbox: Outbox
    turns: Turns


class Bot:
    """The bot of one subentry. `changed` is called whenever its state or a problem changes."""

    def __init__(
        self,
        context: BotContext,
        subentry: ConfigSubentry,
        changed: Callable[[], None],
        *,
        enabled: bool,
    ) -> None:
        self._context, self.subentry, self._changed = context, subentry, changed
        self.id, self.enabled = subentry.subentry_id, enabled
        self._settings = subentry.data
        self._connection, self._connection_task = Connection(changed), Tasks(context.shared.hass)
        self._running: _Running | None = None
        self._switch_lock = asyncio.Lock()
        self._is_closed = False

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
    def repair_problem(self) -> TranslatedError | None:
        """Return the connection's error, if it deserves a repair."""
        return self._connection.problem if self._connection.needs_repair else None

    def problems(self, language: str) -> dict[str, str | None]:
        """Return why it is not connected, and why its last message was not delivered."""
        sending = self._running.outbox.problem if self._running else None
        errors = {"problem": self._connection.problem, "send_problem": sending}
        return {key: cause.text(language) if cause else None for key, cause in errors.items()}

    def start(self) -> None:
        """Connect in the background, unless it is switched off or runs already."""
        if not self.enabled or self._running or self._is_closed:
            return
        context, hass = self._context, self._context.shared.hass
        self._settings = settings = self.subentry.data
        kind = PLATFORMS.get(self.platform)
        if kind is None or not all(s.choices or settings.get(s.key) for s in kind.settings):
            self._connection.set_state(State.FAILED, TranslatedError("bots", "bot_unusable"))
        elif settings.get(CONF_AGENT) not in context.shared.asking.agents:
            self._connection.set_state(State.FAILED, TranslatedError("bots", "bot_without_agent"))
        else:
            try:
                platform = kind.create(hass, settings)
            except KeyError:
                self._connection.set_state(State.FAILED, TranslatedError("bots", "bot_unusable"))
                return
            outbox = Outbox(hass, platform, self._changed)
            turns = Turns(context, self.subentry, outbox)
            self._running = _Running(inbox := Inbox(context, self.id, outbox, turns), outbox, turns)
            self._connection_task.run(self._connection.run(platform, inbox.on_message))

    async def switch(self, *, on: bool, reconnect: bool = False) -> None:
        """Start or stop it, and store that. This completes even if the caller is cancelled."""
        switching = self._switch(on=on, reconnect=reconnect)
        await asyncio.shield(self._context.shared.hass.async_create_task(switching))

    async def restart(self) -> None:
        """Reconnect, or start it if it is stopped."""
        await self.switch(on=True, reconnect=True)

    async def follow_settings(self) -> None:
        """Restart it if it has been reconfigured."""
        if self.subentry.data != self._settings:
            self._settings = self.subentry.data
            await self.switch(on=self.enabled, reconnect=True)

    async def close(self) -> None:
        """Stop, as it is removed or Achai unloads."""
        self._is_closed = True
        async with self._switch_lock:
            await self._stop()

    def find_chat(self, conversation_id: str) -> KnownChat | None:
        """Return its chat that has this conversation id."""
        named = self._running and self._running.turns.conversation_id
        chats = self._context.chats.of(self.id)
        return next((c for c in chats if named and named(c.address) == conversation_id), None)

    async def send(self, chat: KnownChat, text: str, *, after_reply: bool = False) -> None:
        """Send a message that is not a reply, or raise `TranslatedError`."""
        user = await self._context.pairings.user_of(self.id, chat.sender)
        if after_reply and self._running:
            async with self._running.turns.locks[chat.address]:
                pass
        # It was meant for that user, and the pairing may have ended while it waited.
        still = await self._context.pairings.user_of(self.id, chat.sender)
        if chat.kind == "private" and (user is None or still is not user):
            raise TranslatedError("bots", "not_paired")
        if self._running is None:
            raise TranslatedError("bots", "bot_stopped")
        await self._running.outbox.send(chat.address, text)

    async def stop_sender(self, sender: str) -> None:
        """Stop one sender's running turns."""
        if self._running:
            await self._running.turns.stop_sender(sender)

    async def _switch(self, *, on: bool, reconnect: bool) -> None:
        async with self._switch_lock:
            if on != self.enabled:
                store = KeyValueStore(self._context.shared.database, STOPPED_KIND)
                await store.save({self.id: None if on else True})
                self.enabled = on
            if reconnect or not on or self.state is State.FAILED:
                await self._stop()
            self.start()

    async def _stop(self) -> None:
        if self._running:
            await self._running.inbox.close()  # First, so that its last replies can still be sent.
        self._running = None
        await self._connection_task.stop()
        self._connection.set_state(State.STOPPED)
