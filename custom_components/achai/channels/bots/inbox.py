"""Incoming messages: drop duplicates, check the pairing, and merge quick ones into one turn."""

import asyncio
import hashlib
import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from homeassistant.auth.models import User

from ...agent.storage import StoreError
from ...language import TranslatedError
from .commands import Commands
from .context import CHANNEL, BotContext, Tasks
from .pairing import KnownChat
from .platforms.base import ChatAddress, IncomingMessage
from .turns import Outbox, Turns

_LOGGER = logging.getLogger(__name__)

MERGE_SECONDS = 1.5
LATE_SECONDS = 300
MAX_WAITING = 32

MAX_MERGED = 20
MAX_UNREAD = 500
MAX_RECENT = 2000
_CLOSING_SECONDS = 3


@dataclass(slots=True)
class _Burst:
    """One sender's messages that are to be one turn."""

    messages: list[IncomingMessage]
    arrived: float
    timer: asyncio.TimerHandle | None = None


class Inbox:
    """Reads messages one at a time, in the order in which they came."""

    def __init__(self, context: BotContext, bot_id: str, outbox: Outbox, turns: Turns) -> None:
        self._context, self._bot_id, self._outbox, self._turns = context, bot_id, outbox, turns
        self._commands = Commands(context, outbox, turns)
        self._reading, self._answering = Tasks(context.shared.hass), Tasks(context.shared.hass)
        self._unread: deque[tuple[IncomingMessage, float]] = deque()
        self._bursts: dict[tuple[ChatAddress, str], _Burst] = {}
        # Unpaired senders' messages are not stored, yet one that is redelivered after pairing
        # must not run. So recent ids are also kept in memory, across reloads.
        self._recent: dict[str, None] = context.shared.kept.setdefault("bot_messages", {})
        self._is_open, self._is_closing = True, False

    def on_message(self, message: IncomingMessage) -> None:
        """Queue a message. This must not wait, as the platform expects a quick acknowledgement."""
        is_for_us = message.chat.kind == "private" or message.mentioned
        if not (self._is_open and is_for_us) or (id_ := self._id_of(message)) in self._recent:
            return
        if len(self._unread) >= MAX_UNREAD:
            _LOGGER.debug("A bot is flooded, and drops a message")
            return
        self._recent[id_] = None
        if len(self._recent) > MAX_RECENT:
            del self._recent[next(iter(self._recent))]
        self._unread.append((message, time.time()))
        if len(self._unread) == 1:
            self._reading.run(self._read_all())

    async def close(self) -> None:
        """Run no more turns, and spend a few seconds telling those whose messages still wait."""
        self._is_closing = True
        await self._turns.close()
        for key in list(self._bursts):
            self._end_burst(key)
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                while len(self._reading) or len(self._answering):
                    await self._reading.finish()
                    await self._answering.finish()
        self._is_open = False
        await self._reading.stop()
        await self._answering.stop()

    async def _read_all(self) -> None:
        await self._context.ready.wait()
        while self._unread:
            message, arrived = self._unread[0]
            try:
                await self._read(message, arrived)
            except StoreError as err:
                _LOGGER.warning("A bot's message could not be recorded: %s", err)
                self._refuse(message, "bot_not_stored")
            except Exception:
                _LOGGER.exception("A bot's message could not be read")
            self._unread.popleft()

    async def _read(self, message: IncomingMessage, arrived: float) -> None:
        context = self._context
        if (user := await context.pairings.user_of(self._bot_id, message.sender)) is None:
            if issued := context.pairings.code_for(self._bot_id, message):
                self._refuse(message, "pairing_code", code=issued.code, minutes=issued.minutes)
            return
        if await context.shared.asking.requests.claim(
            (CHANNEL, CHANNEL, self._id_of(message)), "", ""
        ):
            return
        chat = KnownChat(self._bot_id, *message.chat, message.sender, user.name or "")
        await context.chats.add(chat)
        if self._is_closing:
            self._refuse(message, "bot_stopping")
        elif message.sent and arrived - message.sent > LATE_SECONDS:
            self._refuse(message, "bot_late", minutes=round((arrived - message.sent) / 60))
        elif not message.text and not message.files:
            self._refuse(message, "bot_unreadable")
        else:
            self._take(message, arrived, user)

    def _take(self, message: IncomingMessage, arrived: float, user: User) -> None:
        key = (message.chat, message.sender)
        if len(self._answering) < 2 * MAX_WAITING and (job := self._commands.job(message, user)):
            self._outbox.question_times.pop(message.chat, None)
            self._end_burst(key)
            self._answering.run(job)
            return
        if key not in self._bursts and len(self._answering) + len(self._bursts) >= MAX_WAITING:
            self._outbox.question_times.pop(message.chat, None)
            if len(self._answering) < 2 * MAX_WAITING:
                self._answering.run(self._answer_if_instant(message, arrived))
            return
        burst = self._bursts.setdefault(key, _Burst([], arrived))
        burst.messages.append(message)
        if burst.timer:
            burst.timer.cancel()
        if len(burst.messages) >= MAX_MERGED:
            self._end_burst(key)
        else:
            left = min(arrived + MERGE_SECONDS - time.time(), MERGE_SECONDS)
            burst.timer = asyncio.get_running_loop().call_later(left, self._wait_over, key)

    async def _answer_if_instant(self, message: IncomingMessage, arrived: float) -> None:
        if await self._turns.is_instant([message], arrived):
            await self._turns.answer([message], arrived)
        else:
            await self._outbox.answer(message, TranslatedError("bots", "bot_busy"))

    def _wait_over(self, key: tuple[ChatAddress, str]) -> None:
        if any((message.chat, message.sender) == key for message, _ in self._unread):
            # Another message of this burst came in time, and is still being recorded.
            timer = asyncio.get_running_loop().call_later(0.05, self._wait_over, key)
            self._bursts[key].timer = timer
        else:
            self._end_burst(key)

    def _end_burst(self, key: tuple[ChatAddress, str]) -> None:
        if burst := self._bursts.pop(key, None):
            if burst.timer:
                burst.timer.cancel()
            self._answering.run(self._turns.answer(burst.messages, burst.arrived))

    def _refuse(self, message: IncomingMessage, why: str, **values: object) -> None:
        self._outbox.question_times.pop(message.chat, None)
        if len(self._answering) < 2 * MAX_WAITING:
            self._answering.run(
                self._outbox.answer(message, TranslatedError("bots", why, **values))
            )

    def _id_of(self, message: IncomingMessage) -> str:
        whole = f"{self._turns.conversation_id(message.chat)}\0{message.id}"
        return hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:32]
