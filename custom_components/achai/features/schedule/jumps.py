"""What keeps entries right on a clock that jumps.

A jump ahead cannot be told from a power cut. So an entry that it passes is reported as missed,
but remembers when it was due, and is set again if the clock comes back.
"""

import time
from dataclasses import replace

from ...store.clock import JUMP_SECONDS, Clock
from .entry import OBEYED, Entry
from .when import When

GRACE_SECONDS = 300
"""An entry that is later than this is missed."""
DOUBT_SECONDS = 3600
"""How long a clock that has jumped must run steadily before it is believed."""
RETRY_SECONDS = 30 * 86_400
"""How long the clock has to come back."""

_LEAP_SECONDS = 30 * 86_400  # Hardly a power cut or a suspended machine.
_DRIFT_SECONDS = 2


def is_doubted(entry: Entry, clock: Clock) -> bool:
    """Return whether an entry is to wait, as only a leap of the clock has made it due."""
    now = time.time()
    if clock.steady_seconds() >= DOUBT_SECONDS or now - entry.since < _LEAP_SECONDS:
        return False
    latest = entry.when.after(now - GRACE_SECONDS) if entry.when.days else entry.when
    return entry.kind in OBEYED or not 0 <= now - latest.due < GRACE_SECONDS


def passing(entry: Entry, clock: Clock, *, missed: bool) -> Entry:
    """Return an entry that is about to fire, with what it takes to set it again if need be."""
    now, steady = time.time(), clock.steady_seconds()
    if missed:
        return replace(entry, retry=entry.retry or entry.when, retry_before=now - GRACE_SECONDS)
    has_jumped = steady < RETRY_SECONDS and entry.since < now - steady
    if has_jumped and (entry.when.days or entry.kind not in OBEYED):  # No command runs twice.
        before = now - steady - GRACE_SECONDS
        return replace(entry, retry=entry.retry or entry.when, retry_before=before)
    return replace(entry, retry=None, since=now)


def set_again(entry: Entry, clock: Clock) -> Entry | None:
    """Return the entry as it should be, if the clock has gone back since it fired or was set."""
    now, retry = time.time(), entry.retry
    if entry.firing is not None:
        return None
    if retry and entry.since - GRACE_SECONDS <= now < entry.retry_before:
        when = retry.after(now - GRACE_SECONDS) if retry.days else retry
        if now - when.due < GRACE_SECONDS:
            return replace(entry, when=when, retry=None, ended=False, outcome="", since=now)
    if clock.steady_seconds() < JUMP_SECONDS:  # After a day, it is the earlier time that was wrong.
        return None
    if entry.ended and entry.when.due > now + JUMP_SECONDS:  # Or it would be kept until then.
        return replace(entry, when=When(now))
    if entry.when.days and entry.since > now + JUMP_SECONDS:
        first = replace(entry.when, local=f"2000-01-01T{entry.when.local.partition('T')[2]}")
        return replace(entry, when=first.after(now), retry=None, since=now)
    return None


class Countdowns:
    """Keeps the length of those that were started in this run, whatever the clock is set to."""

    def __init__(self) -> None:
        self._started: dict[str, tuple[float, float]] = {}

    def start(self, entry: Entry) -> None:
        """Note an entry as it is set or changed."""
        self.forget(entry)
        if not entry.when.local and entry.paused is None:
            self._started[entry.id] = (entry.when.moment, _offset())

    def forget(self, entry: Entry) -> None:
        """Let go of one that is over, or that a device counts."""
        self._started.pop(entry.id, None)

    def moved(self, entry: Entry) -> Entry | None:
        """Return the entry with its end on the clock as it is now, if that differs."""
        if entry.ended or entry.id not in self._started:
            return None
        moment, offset = self._started[entry.id]
        drift = _offset() - offset
        # A suspended machine looks like this too, and a command must not run hours late.
        if entry.kind in OBEYED and 0 < drift < _LEAP_SECONDS:
            drift = 0
        if abs(moment + drift - entry.when.moment) < _DRIFT_SECONDS:
            return None
        return replace(entry, when=When(moment + drift), since=time.time())


def _offset() -> float:
    return time.time() - time.monotonic()
