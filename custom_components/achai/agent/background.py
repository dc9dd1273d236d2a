"""Model work that nobody waits for. It gives way to a live turn, as a local server has one slot."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing, contextmanager

from .model import Completion, Fault, Model, ModelError, Prompt

QUIET_SECONDS = 2.0
"""How long no turn must have used a model, so that a quick follow-up finds its cache intact."""


class Background:
    """One for all agents. Jobs run one at a time."""

    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()
        self._live = 0
        self._quiet = asyncio.Event()
        self._quiet.set()
        self._quiet_since = -QUIET_SECONDS
        self._job: asyncio.Timeout | None = None

    @contextmanager
    def live(self) -> Iterator[None]:
        """Mark a turn's use of a model. A running job's request is closed at once."""
        self._live += 1
        self._quiet.clear()
        if self._job and not self._job.expired():
            self._job.reschedule(0)
        try:
            yield
        finally:
            self._live -= 1
            self._quiet_since = asyncio.get_running_loop().time()
            if not self._live:
                self._quiet.set()

    async def complete(self, model: Model, prompt: Prompt) -> Completion:
        """Return the model's reply, starting over after each live turn, or raise `ModelError`."""
        async with self._one_at_a_time:
            while True:
                await self._until_quiet()
                try:
                    async with asyncio.timeout(None) as self._job:
                        return await completion_of(model, prompt)
                except TimeoutError:
                    if not (self._job and self._job.expired()):
                        raise ModelError(Fault.TIMEOUT) from None
                finally:
                    self._job = None

    async def _until_quiet(self) -> None:
        while True:
            await self._quiet.wait()
            left = self._quiet_since + QUIET_SECONDS - asyncio.get_running_loop().time()
            if left <= 0 and not self._live:
                return
            await asyncio.sleep(max(left, 0))


async def completion_of(model: Model, prompt: Prompt) -> Completion:
    """Return a whole reply, with nobody listening to its pieces."""
    # Read to the end, where a watched model notes that it works.
    async with aclosing(model.stream(prompt)) as pieces:
        replies = [piece async for piece in pieces if isinstance(piece, Completion)]
    if not replies:
        raise ModelError(Fault.CUT_OFF)
    return replies[0]
