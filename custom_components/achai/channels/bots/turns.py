"""A paired sender's messages as a turn of the bot's agent."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from homeassistant.auth.models import User
from homeassistant.config_entries import ConfigSubentry
from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError

from ...agent.agent import Agent
from ...agent.entities import entity_of
from ...agent.messages import Document, Picture
from ...agent.request import Caller, Request, Sentence
from ...agent.running import Locks
from ...attachments.contents import check_count
from ...const import CONF_AGENT, CONF_GROUP_MEMORY
from ...language import TranslatedError
from .outbox import Outbox
from .parts import CHANNEL, Parts
from .platform import Address, Incoming, PlatformError
from .platforms import account_of
from .streaming import streamed

_TURN_SECONDS = 600
_CLOCK_SLACK_SECONDS = 10
_ACKNOWLEDGING_SECONDS = 0.5
"""How long a message may have been on show when the platform says that it was delivered."""


class Turns:
    """In each chat, an answer is delivered before the next turn starts."""

    def __init__(self, parts: Parts, subentry: ConfigSubentry, outbox: Outbox) -> None:
        self._parts, self._outbox, self._hass = parts, outbox, parts.shared.hass
        self._bot_id, self._settings = subentry.subentry_id, subentry.data
        self._account = account_of(subentry.data)
        self.locks = Locks()
        self._stops = Counter[Address]()
        self._speakers: dict[Address, str] = {}
        self._is_open = True

    def conversation_id(self, chat: Address) -> str:
        """Return the id of the lasting chat. It outlasts even the bot's subentry."""
        return f"{self._account}:{chat.kind}:{chat.id}"

    async def answer(self, messages: Sequence[Incoming], arrived: float) -> None:
        """Run the turn, and deliver its reply."""
        last = messages[-1]
        chat, stops = last.chat, self._stops[last.chat]
        async with self.locks[chat]:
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
            reply, self._speakers[chat] = self._outbox.begin(last), last.sender
            try:
                answer = await streamed(agent, request, reply)
            finally:
                del self._speakers[chat]
            if await self._outbox.finish(chat, reply, answer.speech) and answer.approval_id:
                self._outbox.questions[chat] = time.time() - _ACKNOWLEDGING_SECONDS

    async def stop(self, chat: Address) -> bool:
        """Stop the turns that run or wait in a chat, and return whether there were any."""
        self._stops[chat] += 1
        was_running = self.locks[chat].locked()
        await self._stop_running({chat})
        return was_running

    async def stop_sender(self, sender: str) -> None:
        """Stop one sender's running turns."""
        await self._stop_running({chat for chat, who in self._speakers.items() if who == sender})

    async def close(self) -> None:
        """Stop the running turns, and start no other."""
        self._is_open = False
        await self._stop_running(set(self._speakers))

    async def _stop_running(self, chats: set[Address]) -> None:
        wanted = {(CHANNEL, self.conversation_id(chat)) for chat in chats}
        await self._parts.shared.running.stop(
            lambda key: (key.channel, key.conversation_id) in wanted
        )

    async def _prepare(
        self, messages: Sequence[Incoming], arrived: float
    ) -> tuple[Agent, Request] | None:
        first, text = messages[0], "\n".join(m.text for m in messages if m.text)
        attachments = await self._attachments(messages) if self._is_open else ()
        # Asked again, as the pairing may have been revoked while these waited.
        if (user := await self._parts.pairing.user_of(self._bot_id, first.sender)) is None:
            return None
        agent, request = await self._request(user, first.chat, text)
        if not self._is_open:
            raise TranslatedError("bots", "bot_stopping")
        # A yes counts only if the question is the last thing in the chat, and was there first.
        written = min(arrived, first.sent + _CLOCK_SLACK_SECONDS if first.sent else arrived)
        follows = written > self._outbox.questions.get(first.chat, math.inf)
        request = replace(request, kind=Sentence(may_confirm=follows))
        caller = Caller(user)
        if first.chat.kind == "group":
            allowed = first.chat.id in self._settings.get(CONF_GROUP_MEMORY, ())
            caller = Caller(user, in_group=True, has_memory=allowed)
        return agent, replace(request, caller=caller, arrived=arrived, attachments=attachments)

    async def _request(self, user: User, chat: Address, text: str) -> tuple[Agent, Request]:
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
            return await self._parts.shared.asking.request(CHANNEL, Context(user.id), fields)
        except HomeAssistantError:
            raise TranslatedError("bots", "bot_without_agent") from None

    async def _attachments(self, messages: Sequence[Incoming]) -> tuple[Picture | Document, ...]:
        check_count(files := [e for message in messages for e in message.files])
        found = []
        for file in files:
            try:
                data = await file.fetch()
            except PlatformError as err:
                raise TranslatedError("bots", "bot_no_file", cause=err.cause) from None
            name = getattr(data, "name", "") or file.name
            found.append(await self._parts.shared.asking.attachments.uploaded(name, bytes(data)))
        return tuple(found)
