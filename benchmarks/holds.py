"""Measure for how long one iteration of the event loop holds it, and whose code runs in it."""

import asyncio
import gc
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any
from unittest.mock import patch

_OURS = "custom_components/achai/"
_SAMPLE_SECONDS = 0.001

type Stack = tuple[str, ...]
"""Achai's functions that are running, the outermost first."""


@dataclass
class Holds:
    """The longest of each kind, in seconds. All but `wall` are CPU time."""

    ours: float = 0
    """Of one iteration, the time in Achai's code and in whatever that calls."""
    stacks: Counter[Stack] = field(default_factory=Counter)
    """What that time went to."""
    others: float = 0
    """Of one iteration, the time in Home Assistant's code and the benchmark's."""
    collector: float = 0
    """One garbage collection. It stops every thread, whichever of them sets it off."""
    wall: float = 0
    """One iteration, or one wait for a thread that keeps the interpreter to itself."""

    @property
    def culprit(self) -> str:
        """Return the innermost function that took over half of `ours`."""
        most = [stack for stack, seconds in self._within().items() if seconds > self.ours / 2]
        return max(most, key=len)[-1] if most else "several" if self.stacks else ""

    def profile(self) -> list[str]:
        """Return the tree of the functions that took 3 ms of `ours` or more."""
        return [
            f"{' ' * len(stack)}{seconds * 1000:.0f} {stack[-1]}"
            for stack, seconds in sorted(self._within().items())
            if seconds >= 0.003
        ]

    def _within(self) -> Counter[Stack]:
        within = Counter[Stack]()
        for stack, seconds in self.stacks.items():
            within.update({stack[: depth + 1]: seconds for depth in range(len(stack))})
        return within


class _Sampler:
    """Looks at the loop's stack every millisecond, and books the CPU time since its last look."""

    def __init__(self) -> None:
        self.holds = Holds()
        self._stacks = Counter[Stack]()
        self._is_busy = False
        self._collecting_since = 0.0
        self._cpu, self._looked = time.thread_time(), time.perf_counter()
        self._began: float | None = None

    def look(self, _: int, frame: FrameType | None) -> None:
        if self._is_busy or self._collecting_since:
            return
        self._is_busy = True
        spent, now, stack = time.thread_time() - self._cpu, time.perf_counter(), []
        while frame:
            if path := frame.f_code.co_filename.partition(_OURS)[2]:
                stack.append(f"{path}:{frame.f_code.co_name}")
            frame = frame.f_back
        self._stacks[tuple(reversed(stack))] += spent
        self.holds.wall = max(self.holds.wall, now - self._looked)
        self._cpu, self._looked, self._is_busy = time.thread_time(), now, False

    def on_collection(self, phase: str, _: object) -> None:
        if phase == "start":
            self._collecting_since = time.thread_time()
        elif self._collecting_since:
            spent = time.thread_time() - self._collecting_since
            self.holds.collector = max(self.holds.collector, spent)
            if threading.current_thread() is threading.main_thread():
                self._cpu += spent
            self._collecting_since = 0

    def begin_iteration(self) -> None:
        self._stacks = Counter()
        self._cpu, self._began = time.thread_time(), time.perf_counter()

    def end_iteration(self) -> None:
        holds, stacks, self._stacks = self.holds, self._stacks, Counter()
        if self._began is not None:
            holds.wall = max(holds.wall, time.perf_counter() - self._began)
        holds.others = max(holds.others, stacks.pop((), 0))
        if (ours := stacks.total()) > holds.ours:
            holds.ours, holds.stacks = ours, stacks


@contextmanager
def watch_loop() -> Iterator[Holds]:
    """Watch the running loop, which must be the main thread's. An iteration ends at `select`."""
    selector = asyncio.get_running_loop()._selector  # type: ignore[attr-defined]  # noqa: SLF001
    sampler, select = _Sampler(), selector.select

    def select_between_iterations(timeout: float | None) -> Any:
        sampler.end_iteration()
        try:
            return select(timeout)
        finally:
            sampler.begin_iteration()

    handler = signal.signal(signal.SIGALRM, sampler.look)
    signal.setitimer(signal.ITIMER_REAL, _SAMPLE_SECONDS, _SAMPLE_SECONDS)
    gc.callbacks.append(sampler.on_collection)
    try:
        with patch.object(selector, "select", select_between_iterations):
            yield sampler.holds
    finally:
        gc.callbacks.remove(sampler.on_collection)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        sampler.end_iteration()
