"""A second model that takes over while the first is away."""

import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from .messages import Message, UserMessage
from .model import Completion, Fault, Model, ModelError, Prompt, Text, Thinking

_LOGGER = logging.getLogger(__name__)

REST_SECONDS = 60
"""How long the first model is left alone, so that not every request waits for it to fail."""

# These say something of the request, and nothing of whether the model is there.
_NOT_AWAY = (Fault.OVERFLOW, Fault.REJECTED, Fault.BUDGET)
_UNSEEN = "A picture is attached, which you cannot see. Say so."


class WithFallback:
    """Switches between two requests, so the second model reads what ran and goes on from there."""

    def __init__(self, first: Model, second: Model) -> None:
        self._first, self._second = first, second
        self._rests_until = 0.0

    @property
    def context_tokens(self) -> int:
        """Return the window of the model that will be asked."""
        return self._order()[0].context_tokens

    @property
    def max_tokens(self) -> int | None:
        """Return that model's limit on a reply."""
        return self._order()[0].max_tokens

    @property
    def vision(self) -> bool:
        """Return whether that model can see."""
        return self._order()[0].vision

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Ask one model, and the other if that fails before it has said anything."""
        order = self._order()
        for model in order:
            spoke = False
            try:
                async with aclosing(model.stream(_as_seen_by(model, prompt))) as pieces:
                    async for piece in pieces:
                        spoke |= isinstance(piece, Text)
                        yield self._noted(model, piece) if isinstance(piece, Completion) else piece
            except ModelError as err:
                if err.fault in _NOT_AWAY:
                    raise
                if model is self._first:
                    self._rests_until = time.monotonic() + REST_SECONDS
                if spoke or model is order[-1]:
                    raise
                _LOGGER.warning("A model is away, so the other is asked: %s", err)
            else:
                return

    def _order(self) -> tuple[Model, Model]:
        if time.monotonic() < self._rests_until:
            return self._second, self._first
        return self._first, self._second

    def _noted(self, model: Model, reply: Completion) -> Completion:
        if model is self._first:
            self._rests_until = 0.0
        return replace(reply, took_over=model is self._second)


def _as_seen_by(model: Model, prompt: Prompt) -> Prompt:
    return prompt if model.vision else replace(prompt, messages=[*map(_blind, prompt.messages)])


def _blind(message: Message) -> Message:
    if isinstance(message, UserMessage) and message.pictures:
        return replace(message, pictures=(), notes=f"{message.notes}\n{_UNSEEN}".strip())
    return message
