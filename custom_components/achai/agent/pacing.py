"""Shares HA's event loop: all of Achai's work has one slice of each of the loop's iterations.

While the slice lasts, nothing here yields, so a lone command runs straight through.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from functools import lru_cache

SLICE_SECONDS = 0.004


class _Line:
    """Lets those who wait through in order, each in an iteration of its own."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self.length = 0

    async def wait(self) -> None:
        self.length += 1
        try:
            async with self._lock:
                await asyncio.sleep(0)
        finally:
            self.length -= 1


class _Slice:
    """The time that is left in this iteration, and the work that waits for another."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._began: float | None = None
        self.admitted: asyncio.Task[object] | None = None
        # Two lines, so that what has begun does not wait for all that has not.
        self.arriving, self.running = _Line(), _Line()

    def has_time(self) -> bool:
        if self._began is None:
            self._began = time.perf_counter()
            self._loop.call_soon(self._end)
            return True
        return time.perf_counter() - self._began < SLICE_SECONDS

    def _end(self) -> None:
        self._began = self.admitted = None


_slice_of = lru_cache(maxsize=1)(_Slice)


async def admit() -> None:
    """Wait until a new request may begin. Requests begin in the order in which they came."""
    current, task = _slice_of(asyncio.get_running_loop()), asyncio.current_task()
    if task is current.admitted:  # By its channel, a moment ago.
        return
    if current.arriving.length or not current.has_time():
        await current.arriving.wait()
        current.has_time()  # The next slice begins here.
    current.admitted = task


async def give_way() -> None:
    """Let the loop run, if the slice is used up. Call it between pieces of work."""
    current = _slice_of(asyncio.get_running_loop())
    if not current.has_time():
        await current.running.wait()
        current.has_time()


async def paced[T](items: Iterable[T]) -> AsyncIterator[T]:
    """Yield items that each take a little work, and give way between them."""
    for count, item in enumerate(list(items)):
        if count:
            await give_way()
        yield item
