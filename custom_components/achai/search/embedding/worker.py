"""A thread that runs jobs a step at a time, so that an urgent one overtakes a long one."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from ...language import TranslatedError

type Steps[T] = Generator[None, None, T]
type _Job = tuple[Steps[Any], Future[Any]]


class Worker:
    """The thread starts with the first job."""

    def __init__(self) -> None:
        self._urgent: deque[_Job] = deque()
        self._patient: deque[_Job] = deque()
        self._wake = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="achai_embedding", daemon=True)

    async def run[T](self, steps: Steps[T], *, urgent: bool = False) -> T:
        """Return what the steps return. Cancelling drops those that are left."""
        future: Future[T] = Future()
        with self._wake:
            if self._closed:
                raise TranslatedError("search", "closed")
            (self._urgent if urgent else self._patient).append((steps, future))
            self._wake.notify()
        if self._thread.ident is None:
            self._thread.start()
        return await asyncio.wrap_future(future)

    async def call[T](self, function: Callable[[], T]) -> T:
        """Run a job of one step."""

        def steps() -> Steps[T]:
            yield
            return function()

        return await self.run(steps())

    async def close(self) -> None:
        """Fail the waiting jobs, and return once the thread has ended."""
        with self._wake:
            self._closed = True
            self._wake.notify()
        if self._thread.is_alive():
            await asyncio.get_running_loop().run_in_executor(None, self._thread.join)

    def _work(self) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._urgent or self._patient or self._closed)
                if not (jobs := self._urgent or self._patient):
                    return
            if self._step(*jobs[0]):
                jobs.popleft()

    def _step(self, steps: Steps[Any], future: Future[Any]) -> bool:
        """Return whether the job is over."""
        with suppress(InvalidStateError):  # It can be cancelled at any moment.
            if self._closed:
                future.set_exception(TranslatedError("search", "closed"))
            elif not future.cancelled():
                try:
                    next(steps)
                except StopIteration as end:
                    future.set_result(end.value)
                except Exception as err:  # noqa: BLE001 - It is raised where the job is awaited.
                    future.set_exception(err)
                else:
                    return False
        steps.close()
        return True
