"""Run a paired sender's messages as a turn of the bot's agent, and send the reply."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

from homeassistant.auth.models import User
from homeassistant.config_entries import ConfigSubentry
from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import HomeAssistantError

from ...agent.agent import Agent
from ...agent.answer import Answer, Break, Called, Event
from ...agent.effects import Level
from ...agent.entities import entity_of
from ...agent.messages import Document, Picture
from ...agent.model import Text
from ...agent.phrasebook import phrasebook_for
from ...agent.request import Caller, Request, Sentence
from ...agent.running import Locks
from ...attachments.contents import check_count
from ...const import CONF_AGENT, CONF_GROUP_MEMORY
from ...language import TranslatedError
from .context import CHANNEL, BotContext
from .platforms import account_of
from .platforms.base import ChatAddress, IncomingMessage, PlatformClient, PlatformError, Reply

_LOGGER = logging.getLogger(__name__)

_TURN_SECONDS = 600
_CLOCK_SLACK_SECONDS = 10
ACKNOWLEDGING_SECONDS = 0.5
"""How long a message may already have been visible when the platform acknowledges it."""

SETTLE_SECONDS = 0.1


class Outbox:
    """Sends through a platform, and keeps the reason why the last message did not go out."""

    def __init__(
        self, hass: HomeAssistant, platform: PlatformClient, changed: Callable[[], None]
    ) -> None:
        self._hass, self._platform, self._changed = hass, platform, changed
        self.problem: TranslatedError | None = None
        self.question_times: dict[ChatAddress, float] = {}
        """For each chat whose last message is a request for confirmation, when that was sent."""

    def begin(self, to: IncomingMessage) -> Reply:
        """Begin an answer, which `finish` ends."""
        return self._platform.reply(to)

    async def finish(self, chat: ChatAddress, reply: Reply, text: str) -> bool:
        """End an answer, and return whether it was delivered."""
        try:
            await self._deliver(chat, reply.finish(text))
        except TranslatedError:
            return False
        return True

    async def answer(self, to: IncomingMessage, words: TranslatedError | str) -> bool:
        """Answer in one go."""
        text = words if isinstance(words, str) else words.text(self.language_of(to))
        return await self.finish(to.chat, self.begin(to), text)

    async def send(self, chat: ChatAddress, text: str) -> None:
        """Send a message that is not a reply, or raise `TranslatedError`."""
        await self._deliver(chat, self._platform.send(chat, text))

    def language_of(self, message: IncomingMessage) -> str:
        """Return the language to answer in."""
        return phrasebook_for(message.text[:500], self._hass.config.language).language

    async def _deliver(self, chat: ChatAddress, sending: Awaitable[None]) -> None:
        self.question_times.pop(chat, None)
        try:
            await sending
        except PlatformError as err:
            _LOGGER.warning("A bot's message was not delivered: %s", err)
            self.problem = err
            self._changed()
            raise err from None
        finally:
            self.question_times.pop(chat, None)
        if self.problem:
            self.problem = None
            self._changed()


class Turns:
    """Runs one bot's turns. In each chat they run in order, but a command waits for none."""

    def __init__(self, context: BotContext, subentry: ConfigSubentry, outbox: Outbox) -> None:
        self._context, self._outbox, self._hass = context, outbox, context.shared.hass
        self._bot_id, self._settings = subentry.subentry_id, subentry.data
        self._account = account_of(subentry.data)
        self.locks = Locks()
        self._stops = Counter[ChatAddress]()
        self._senders: list[tuple[ChatAddress, str]] = []
        self._is_open = True

    def conversation_id(self, chat: ChatAddress) -> str:
        """Return a chat's conversation id. It stays the same if the bot is added again."""
        return f"{self._account}:{chat.kind}:{chat.id}"

    async def answer(self, messages: Sequence[IncomingMessage], arrived: float) -> None:
        """Run the turn, and deliver its reply."""
        last = messages[-1]
        chat, stops = last.chat, self._stops[last.chat]
        passes = self.locks[chat].locked() and await self.is_instant(messages, arrived)
        async with nullcontext() if passes else self.locks[chat]:
            try:
                prepared = await self._prepare(messages, arrived)
            except TranslatedError as err:
                await self._outbox.answer(last, err)
                return
            if prepared is None:
                return
            agent, request = prepared
            if stops != self._stops[chat]:
                await self._outbox.answer(last, request.phrases.say("cancelled", "failure"))
                return
            reply = self._outbox.begin(last)
            self._senders.append((chat, last.sender))
            try:
                answer = await _ask_with_drafts(agent, request, reply)
            finally:
                self._senders.remove((chat, last.sender))
            if passes and answer.approval_id and answer.receipts[-1].level is not Level.ADMIN:
                # It has stopped the earlier turns. Their replies go first, as a yes must follow it.
                async with self.locks[chat]:
                    pass
            if await self._outbox.finish(chat, reply, answer.speech) and answer.approval_id:
                self._outbox.question_times[chat] = time.time() - ACKNOWLEDGING_SECONDS

    async def stop(self, chat: ChatAddress) -> bool:
        """Stop the turns that run or wait in a chat, and return whether there were any."""
        self._stops[chat] += 1
        was_running = self.locks[chat].locked()
        await self._stop_running({chat})
        return was_running

    async def stop_sender(self, sender: str) -> None:
        """Stop one sender's running turns."""
        await self._stop_running({chat for chat, who in self._senders if who == sender})

    async def close(self) -> None:
        """Stop the running turns, and start no other."""
        self._is_open = False
        await self._stop_running({chat for chat, _ in self._senders})

    async def is_instant(self, messages: Sequence[IncomingMessage], arrived: float) -> bool:
        """Return whether the messages are a command or a stop, which waits for no other turn."""
        with suppress(TranslatedError):
            if not any(m.files for m in messages) and (
                prepared := await self._prepare(messages, arrived)
            ):
                agent, request = prepared
                return await agent.is_instant(request)
        return False

    async def _stop_running(self, chats: set[ChatAddress]) -> None:
        wanted = {(CHANNEL, self.conversation_id(chat)) for chat in chats}
        await self._context.shared.running.stop(
            lambda key: (key.channel, key.conversation_id) in wanted, sparing=True
        )

    async def _prepare(
        self, messages: Sequence[IncomingMessage], arrived: float
    ) -> tuple[Agent, Request] | None:
        first, text = messages[0], "\n".join(m.text for m in messages if m.text)
        attachments = await self._attachments(messages) if self._is_open else ()
        # Asked again, as the pairing may have been revoked while these waited.
        if (user := await self._context.pairings.user_of(self._bot_id, first.sender)) is None:
            return None
        agent, request = await self._request(user, first.chat, text)
        if not self._is_open:
            raise TranslatedError("bots", "bot_stopping")
        # A yes counts only if the question is the bot's last message, and was sent before it.
        written = min(arrived, first.sent + _CLOCK_SLACK_SECONDS if first.sent else arrived)
        follows = written > self._outbox.question_times.get(first.chat, math.inf)
        request = replace(request, kind=Sentence(may_confirm=follows))
        caller = Caller(user)
        if first.chat.kind == "group":
            allowed = first.chat.id in self._settings.get(CONF_GROUP_MEMORY, ())
            caller = Caller(user, in_group=True, has_memory=allowed)
        return agent, replace(request, caller=caller, arrived=arrived, attachments=attachments)

    async def _request(self, user: User, chat: ChatAddress, text: str) -> tuple[Agent, Request]:
        # No other agent stands in, as it might be allowed more.
        if not (entity_id := entity_of(self._hass, self._settings[CONF_AGENT])):
            raise TranslatedError("bots", "bot_without_agent")
        fields = {
            "text": text,
            "agent_id": entity_id,
            "conversation_id": self.conversation_id(chat),
            "timeout": _TURN_SECONDS,
        }
        try:
            return await self._context.shared.asking.request(CHANNEL, Context(user.id), fields)
        except HomeAssistantError:
            raise TranslatedError("bots", "bot_without_agent") from None

    async def _attachments(
        self, messages: Sequence[IncomingMessage]
    ) -> tuple[Picture | Document, ...]:
        check_count(files := [e for message in messages for e in message.files])
        found = []
        for file in files:
            try:
                data = await file.fetch()
            except PlatformError as err:
                raise TranslatedError("bots", "bot_no_file", cause=err) from None
            name = getattr(data, "name", "") or file.name
            found.append(await self._context.shared.asking.attachments.uploaded(name, bytes(data)))
        return tuple(found)


async def _ask_with_drafts(agent: Agent, request: Request, reply: Reply) -> Answer:
    """Run a turn, and show its text as it grows. A slow platform skips drafts, and delays none."""
    draft, grown, is_over = "", asyncio.Event(), False

    def listen(event: Event) -> None:
        nonlocal draft
        if isinstance(event, Text):
            draft += event.text
            grown.set()
        elif isinstance(event, Break | Called):
            draft = ""

    async def show() -> None:
        while await grown.wait() and not is_over:
            grown.clear()
            # Wait a moment: a reply that comes all at once, as a reflex's does, needs no draft.
            await asyncio.sleep(SETTLE_SECONDS)
            if draft.strip() and not is_over:
                await reply.show(draft)

    showing = asyncio.create_task(show())
    try:
        answer = await agent.ask(request, listen)
        is_over = True
        grown.set()
        with suppress(PlatformError):  # A draft is never cut off, or the platform might show two.
            await showing
    finally:
        showing.cancel()
        await asyncio.wait([showing])
    return answer
