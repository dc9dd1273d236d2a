"""What is running: the turns of each chat, their order, and background model work."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from itertools import takewhile
from weakref import WeakValueDictionary

from .model import Completion, Fault, Model, ModelError, Prompt
from .request import ChatKey

QUIET_SECONDS = 2.0
"""How long no turn must have used a model, so that a quick follow-up finds its cache intact."""
_MOST_REMEMBERED = 200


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


class Place:
    """A turn's place among the turns of its chat.

    Turns are read one at a time, under `reading`, and change the chat one at a time, under `lock`.
    One that waits for a model gives `reading` up, so that a later command can be read and pass it.
    """

    def __init__(self, reading: asyncio.Lock, lock: asyncio.Lock, line: list[Place]) -> None:
        self._reading, self._lock, self._line = reading, lock, line
        self._held: set[asyncio.Lock] = set()
        self._is_aside = False
        self.changes_branch = False
        self.is_queued = False

    @property
    def ahead(self) -> list[Place]:
        """Return the other turns that wait for a model, or for their turn with one."""
        return [place for place in self._line if place._is_aside and place is not self]  # noqa: SLF001

    async def enter(self) -> None:
        """Wait until each earlier turn has ended or stepped aside."""
        await self._take(self._reading)

    async def wait(self) -> None:
        """Wait until the earlier turns have ended."""
        if self.ahead:
            self.step_aside()
        await self._take(self._lock)
        await self._take(self._reading)

    def step_aside(self) -> None:
        """Let later turns be read."""
        if self._reading in self._held:
            self._is_aside = True
            self._held.remove(self._reading)
            self._reading.release()

    def leave(self) -> None:
        """Release all that it holds."""
        while self._held:
            self._held.pop().release()

    async def _take(self, lock: asyncio.Lock) -> None:
        if lock not in self._held:
            self.is_queued = True
            try:
                await lock.acquire()
            finally:
                self.is_queued = False
            self._held.add(lock)


class RunningTurns:
    """The turns that run or wait, across all agents."""

    def __init__(self) -> None:
        self.locks = Locks()
        self._reading = Locks()
        self._lines: dict[ChatKey, list[Place]] = {}
        # With the time of each, as an earlier request may still wait in its channel.
        self._interruptions: deque[tuple[ChatKey, float]] = deque(maxlen=_MOST_REMEMBERED)
        self._commands: deque[tuple[ChatKey, float, set[str]]] = deque(maxlen=_MOST_REMEMBERED)
        self._scopes: dict[asyncio.Timeout, ChatKey] = {}
        self._stopped: dict[asyncio.Timeout, asyncio.Event] = {}
        self._spared: dict[asyncio.Timeout, Place] = {}

    def __len__(self) -> int:
        return len(self._scopes)

    @contextmanager
    def place(self, key: ChatKey) -> Iterator[Place]:
        """Give a turn a place in its chat, until the turn is stored."""
        line = self._lines.setdefault(key, [])
        line.append(place := Place(self._reading[key], self.locks[key], line))
        try:
            yield place
        finally:
            place.leave()
            line.remove(place)
            if not line:
                del self._lines[key]

    def interrupt(self, own: asyncio.Timeout, arrived: float) -> None:
        """Stop the turns that came to a chat before the one with this scope."""
        key = self._scopes[own]
        self._interruptions.append((key, arrived))
        earlier = takewhile(lambda scope: scope is not own, self._scopes)
        self._expire(s for s in earlier if self._scopes[s] == key and s not in self._spared)

    def interrupted_since(self, key: ChatKey, arrived: float) -> bool:
        """Return whether a later request has stopped the chat's turns."""
        return any(chat == key and at > arrived for chat, at in self._interruptions)

    def note_command(self, key: ChatKey, arrived: float, entity_ids: set[str]) -> None:
        """Remember the devices of a command that passed other turns."""
        self._commands.append((key, arrived, entity_ids))

    def commanded_since(self, key: ChatKey, arrived: float) -> set[str]:
        """Return the devices of the later commands that have passed a request."""
        later = (ids for chat, at, ids in self._commands if chat == key and at > arrived)
        return set[str]().union(*later)

    @asynccontextmanager
    async def stoppable(
        self, key: ChatKey, seconds: float | None, *, spared: bool = False
    ) -> AsyncIterator[asyncio.Timeout]:
        """Run a block that `stop` or the timeout ends with `StoppedError`.

        So does `interrupt`, unless the block is `spared`. It is then the chat's newest place's.
        """
        scope = asyncio.timeout(seconds)
        try:
            async with scope:
                self._scopes[scope] = key
                if spared:
                    self._spared[scope] = self._lines[key][-1]
                yield scope
        except TimeoutError:
            if not scope.expired():
                raise
            raise StoppedError(on_request=scope in self._stopped) from None
        finally:
            self._scopes.pop(scope, None)
            self._spared.pop(scope, None)
            if ended := self._stopped.pop(scope, None):
                ended.set()

    async def stop(self, wanted: Callable[[ChatKey], bool], *, sparing: bool = False) -> None:
        """Stop the turns of the wanted chats, and wait until they are stored.

        With `sparing`, a spared turn that has not begun still runs.
        """
        keys = {key for key in self._lines if wanted(key)}
        kept = {scope for scope, place in self._spared.items() if sparing and place.is_queued}
        self._expire(s for s, key in self._scopes.items() if key in keys and s not in kept)
        # A one-off turn holds no lock, yet has its receipts to settle.
        for ended in [e for scope, e in self._stopped.items() if self._scopes[scope] in keys]:
            await ended.wait()
        for key in keys:
            async with self.locks[key]:
                pass
            async with self._reading[key]:
                pass

    def _expire(self, scopes: Iterable[asyncio.Timeout]) -> None:
        for scope in scopes:
            if not scope.expired():
                self._stopped.setdefault(scope, asyncio.Event())
                scope.reschedule(0)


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
