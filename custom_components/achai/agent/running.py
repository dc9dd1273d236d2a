"""One turn in a chat at a time, and a way to stop it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from .request import ChatKey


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
    async def stoppable(self, key: ChatKey, deadline: float | None) -> AsyncIterator[None]:
        """Run a block that `stop` or the deadline ends with `StoppedError`."""
        scope = asyncio.timeout_at(deadline)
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
