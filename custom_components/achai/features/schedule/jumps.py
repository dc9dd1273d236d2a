"""What keeps entries right on a clock that jumps.

A jump ahead cannot be told from a power cut. So an entry that it passes is reported as missed,
but remembers when it was due, and is set again if the clock comes back.
"""

import time
from dataclasses import replace

from ...store.clock import JUMP_SECONDS, Clock
from .schedule import OBEYED, Schedule, When

GRACE_SECONDS = 300
"""An entry that is later than this is missed."""
DOUBT_SECONDS = 3600
"""How long a clock that has jumped must run steadily before it is believed."""
RETRY_SECONDS = 30 * 86_400
"""How long the clock has to come back."""

_LEAP_SECONDS = 30 * 86_400  # Hardly a power cut or a suspended machine.
_DRIFT_SECONDS = 2


def is_doubted(schedule: Schedule, clock: Clock) -> bool:
    """Return whether an entry is to wait, as only a leap of the clock has made it due."""
    now = time.time()
    if clock.steady_seconds() >= DOUBT_SECONDS or now - schedule.since < _LEAP_SECONDS:
        return False
    latest = schedule.when.after(now - GRACE_SECONDS) if schedule.when.days else schedule.when
    return schedule.kind in OBEYED or not 0 <= now - latest.due < GRACE_SECONDS


def with_retry(schedule: Schedule, clock: Clock, *, missed: bool) -> Schedule:
    """Return an entry that is about to fire, with what it takes to set it again if need be."""
    now, steady = time.time(), clock.steady_seconds()
    if missed:
        return replace(
            schedule, retry=schedule.retry or schedule.when, retry_before=now - GRACE_SECONDS
        )
    has_jumped = steady < RETRY_SECONDS and schedule.since < now - steady
    if has_jumped and (schedule.when.days or schedule.kind not in OBEYED):  # No command runs twice.
        before = now - steady - GRACE_SECONDS
        return replace(schedule, retry=schedule.retry or schedule.when, retry_before=before)
    return replace(schedule, retry=None, since=now)


def set_again(schedule: Schedule, clock: Clock) -> Schedule | None:
    """Return the entry as it should be, if the clock has gone back since it fired or was set."""
    now, retry = time.time(), schedule.retry
    if schedule.firing is not None:
        return None
    if retry and schedule.since - GRACE_SECONDS <= now < schedule.retry_before:
        when = retry.after(now - GRACE_SECONDS) if retry.days else retry
        if now - when.due < GRACE_SECONDS:
            return replace(schedule, when=when, retry=None, ended=False, outcome="", since=now)
    if clock.steady_seconds() < JUMP_SECONDS:  # After a day, it is the earlier time that was wrong.
        return None
    if schedule.ended and schedule.when.due > now + JUMP_SECONDS:  # Or it would be kept until then.
        return replace(schedule, when=When(now))
    if schedule.when.days and schedule.since > now + JUMP_SECONDS:
        first = replace(schedule.when, local=f"2000-01-01T{schedule.when.local.partition('T')[2]}")
        return replace(schedule, when=first.after(now), retry=None, since=now)
    return None


class Countdowns:
    """Keeps the length of those that were started in this run, whatever the clock is set to."""

    def __init__(self) -> None:
        self._started: dict[str, tuple[float, float]] = {}

    def start(self, schedule: Schedule) -> None:
        """Note an entry as it is set or changed."""
        self.forget(schedule)
        if not schedule.when.local and schedule.paused is None:
            self._started[schedule.id] = (schedule.when.moment, _offset())

    def forget(self, schedule: Schedule) -> None:
        """Let go of one that is over, or that a device counts."""
        self._started.pop(schedule.id, None)

    def moved(self, schedule: Schedule) -> Schedule | None:
        """Return the entry with its end on the clock as it is now, if that differs."""
        if schedule.ended or schedule.id not in self._started:
            return None
        moment, offset = self._started[schedule.id]
        drift = _offset() - offset
        # A suspended machine looks like this too, and a command must not run hours late.
        if schedule.kind in OBEYED and 0 < drift < _LEAP_SECONDS:
            drift = 0
        if abs(moment + drift - schedule.when.moment) < _DRIFT_SECONDS:
            return None
        return replace(schedule, when=When(moment + drift), since=time.time())


def _offset() -> float:
    return time.time() - time.monotonic()
