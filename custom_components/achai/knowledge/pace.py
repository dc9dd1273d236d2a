"""Keeps a reading thread from holding the GIL against the event loop."""

import time

_WORK_SECONDS = 0.0005
_REST_SECONDS = 0.001


class AbandonedError(Exception):
    """Nobody wants the result any more."""


class Pace:
    """Call it often. Python would otherwise make the loop wait 5 ms after every system call."""

    def __init__(self) -> None:
        self.abandoned = False
        self._since = time.perf_counter()

    def __call__(self) -> None:
        """Rest if it is time to."""
        if self.abandoned:
            raise AbandonedError
        if time.perf_counter() - self._since > _WORK_SECONDS:
            time.sleep(_REST_SECONDS)
            self._since = time.perf_counter()
