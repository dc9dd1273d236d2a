"""What is running: turns, one at a time in each chat, and background model work."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from weakref import WeakValueDictionary

from .model import Completion, Fault, Model, ModelError, Prompt
from .request import ChatKey

QUIET_SECONDS = 2.0
"""How long no turn must have used a model, so that a quick follow-up finds its cache intact."""


class Locks:
    """A lock for each key, which lasts while somebody holds it or waits for it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, key: Hashable) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())


class StoppedError(Exception):
    """A turn was stopped from outside, or ran out of time."""

    def __init__(self, *, on_request: bool) -> None:
        super().__init__()
        self.on_request = on_request


class RunningTurns:
    """The turns that run or wait, across all agents."""

    def __init__(self) -> None:
        self.locks = Locks()
        self._scopes: dict[asyncio.Timeout, ChatKey] = {}
        self._stopped: dict[asyncio.Timeout, asyncio.Event] = {}

    def __len__(self) -> int:
        return len(self._scopes)

    @asynccontextmanager
    async def stoppable(self, key: ChatKey, seconds: float | None) -> AsyncIterator[None]:
        """Run a block that `stop` or the timeout ends with `StoppedError`."""
        scope = asyncio.timeout(seconds)
        try:
            async with scope:
                self._scopes[scope] = key
                yield
        except TimeoutError:
            if not scope.expired():
                raise
            raise StoppedError(on_request=scope in self._stopped) from None
        finally:
            self._scopes.pop(scope, None)
            if ended := self._stopped.pop(scope, None):
                ended.set()

    async def stop(self, wanted: Callable[[ChatKey], bool]) -> None:
        """Stop the turns of the wanted chats, and wait until they are stored."""
        keys = {key for key in self._scopes.values() if wanted(key)}
        for scope, key in self._scopes.items():
            if key in keys and not scope.expired():
                self._stopped.setdefault(scope, asyncio.Event())
                scope.reschedule(0)
        # A one-off turn holds no lock, yet has its receipts to settle.
        for ended in [e for scope, e in self._stopped.items() if self._scopes[scope] in keys]:
            await ended.wait()
        for key in keys:
            async with self.locks[key]:
                pass


class Background:
    """Runs model jobs that nobody waits for, one at a time for all agents.

    A job gives way to any live turn, as a local server may have only one slot.
    """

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
    """Return a model's whole reply, without streaming it."""
    # Read the stream to its end, where `WatchedModel` records that the model works.
    async with aclosing(model.stream(prompt)) as stream:
        replies = [event async for event in stream if isinstance(event, Completion)]
    if not replies:
        raise ModelError(Fault.CUT_OFF)
    return replies[0]
