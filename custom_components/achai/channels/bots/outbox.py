"""What one bot says."""

import logging
from collections.abc import Awaitable, Callable

from homeassistant.core import HomeAssistant

from ...agent.phrasebook import phrasebook_for
from ...language import TranslatedError
from .platform import Address, Incoming, Platform, PlatformError, Reply

_LOGGER = logging.getLogger(__name__)


class Outbox:
    """Sends through a platform, and keeps the reason why the last message did not go out."""

    def __init__(
        self, hass: HomeAssistant, platform: Platform, changed: Callable[[], None]
    ) -> None:
        self._hass, self._platform, self._changed = hass, platform, changed
        self.problem: TranslatedError | None = None
        self.questions: dict[Address, float] = {}
        """When a question was delivered, for each chat in which nothing has been said since."""

    def begin(self, to: Incoming) -> Reply:
        """Begin an answer, which `finish` ends."""
        return self._platform.reply(to)

    async def finish(self, chat: Address, reply: Reply, text: str) -> bool:
        """End an answer, and return whether it was delivered."""
        try:
            await self._noting(chat, reply.finish(text))
        except TranslatedError:
            return False
        return True

    async def answer(self, to: Incoming, words: TranslatedError | str) -> bool:
        """Answer in one go."""
        text = words if isinstance(words, str) else words.text(self.language_of(to))
        return await self.finish(to.chat, self.begin(to), text)

    async def send(self, chat: Address, text: str) -> None:
        """Say something unasked, or raise `TranslatedError`."""
        await self._noting(chat, self._platform.send(chat, text))

    def language_of(self, message: Incoming) -> str:
        """Return the language to answer in."""
        return phrasebook_for(message.text[:500], self._hass.config.language).language

    async def _noting(self, chat: Address, sending: Awaitable[None]) -> None:
        self.questions.pop(chat, None)
        try:
            await sending
        except PlatformError as err:
            _LOGGER.warning("A bot's message was not delivered: %s", err)
            self.problem = err.cause
            self._changed()
            raise err.cause from None
        finally:
            self.questions.pop(chat, None)
        if self.problem:
            self.problem = None
            self._changed()
