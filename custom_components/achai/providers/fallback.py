"""A second model that takes over while the first is unavailable."""

import logging
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace

from ..agent.messages import Picture, UserMessage
from ..agent.model import Completion, Fault, Model, ModelError, Prompt, Text, Thinking, Usage

_LOGGER = logging.getLogger(__name__)

REST_SECONDS = 60
"""How long a failed first model is skipped, so that not every request waits for it to fail."""

# These are faults of the request, and do not mean that the model is unavailable.
_NO_FALLBACK = (Fault.OVERFLOW, Fault.REJECTED, Fault.BUDGET)
_UNSEEN = "A picture is attached, which you cannot see. Say so."

type Describe = Callable[[tuple[Picture, ...], str], Awaitable[tuple[str, Usage]]]
"""Describes pictures, given the user's question, or raises `ModelError`."""


class WithFallback:
    """Switches models between requests, so the second sees the calls that ran and continues."""

    def __init__(self, first: Model, second: Model, describe: Describe | None) -> None:
        self._first, self._second, self._describe = first, second, describe
        self._skip_first_until = 0.0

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

    async def is_small(self) -> bool:
        """Return whether that model is small."""
        return await self._order()[0].is_small()

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Ask one model, and the other if that fails before it has said anything."""
        order = self._order()
        for model in order:
            spoke = False
            if model is not order[0] and prompt.resized:
                prompt = await prompt.resized(await model.is_small())
            seen, cost = (
                (prompt, Usage()) if model.vision else await self._describe_pictures(prompt)
            )
            try:
                async with aclosing(model.stream(seen)) as pieces:
                    async for piece in pieces:
                        spoke |= isinstance(piece, Text)
                        if isinstance(piece, Completion):
                            yield self._record_success(
                                model, replace(piece, usage=piece.usage + cost)
                            )
                        else:
                            yield piece
            except ModelError as err:
                if err.fault in _NO_FALLBACK:
                    raise
                if model is self._first:
                    self._skip_first_until = time.monotonic() + REST_SECONDS
                if spoke or model is order[-1]:
                    raise
                _LOGGER.warning("A model is unavailable, so the other is asked: %s", err)
            else:
                return

    def _order(self) -> tuple[Model, Model]:
        if time.monotonic() < self._skip_first_until:
            return self._second, self._first
        return self._first, self._second

    def _record_success(self, model: Model, reply: Completion) -> Completion:
        if model is self._first:
            self._skip_first_until = 0.0
        return replace(reply, took_over=model is self._second)

    async def _describe_pictures(self, prompt: Prompt) -> tuple[Prompt, Usage]:
        """Return the prompt for a model that cannot see, and what describing its pictures cost."""
        messages, cost = list(prompt.messages), Usage()
        for index, message in enumerate(messages):
            if isinstance(message, UserMessage) and message.pictures:
                words = _UNSEEN
                if self._describe:
                    with suppress(ModelError):
                        words, usage = await self._describe(message.pictures, message.text)
                        cost += usage
                notes = f"{message.notes}\n{words}".strip()
                messages[index] = replace(message, pictures=(), notes=notes)
        return replace(prompt, messages=messages), cost
