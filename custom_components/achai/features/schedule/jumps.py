"""Keeps schedules right when the system clock jumps.

A jump ahead cannot be told from a power cut. So a schedule that it passes is reported as missed,
but remembers when it was due, and is set again if the clock comes back.
"""

import time
from dataclasses import replace

from ...store.clock import JUMP_SECONDS, Clock
from .schedule import ACTING_KINDS, Schedule, When

GRACE_SECONDS = 300
"""A schedule that is later than this is missed."""
DOUBT_SECONDS = 3600
"""How long a clock that has jumped must run steadily before it is believed."""
RETRY_SECONDS = 30 * 86_400
"""How long the clock has to come back."""

_LEAP_SECONDS = 30 * 86_400  # Too long to be a power cut or a suspended machine.
_DRIFT_SECONDS = 2


def is_doubted(schedule: Schedule, clock: Clock) -> bool:
    """Return whether a schedule should wait, as it is due only after a huge, recent jump."""
    now = time.time()
    if clock.steady_seconds() >= DOUBT_SECONDS or now - schedule.since < _LEAP_SECONDS:
        return False
    latest = schedule.when.after(now - GRACE_SECONDS) if schedule.when.repeats else schedule.when
    return schedule.kind in ACTING_KINDS or not 0 <= now - latest.due < GRACE_SECONDS


def with_retry(schedule: Schedule, clock: Clock, *, missed: bool) -> Schedule:
    """Return a schedule that is about to fire, with `retry` set if the clock may be wrong."""
    now, steady = time.time(), clock.steady_seconds()
    if missed:
        return replace(
            schedule, retry=schedule.retry or schedule.when, retry_before=now - GRACE_SECONDS
        )
    has_jumped = steady < RETRY_SECONDS and schedule.since < now - steady
    if has_jumped and (
        schedule.when.repeats or schedule.kind not in ACTING_KINDS
    ):  # No command runs twice.
        before = now - steady - GRACE_SECONDS
        return replace(schedule, retry=schedule.retry or schedule.when, retry_before=before)
    return replace(schedule, retry=None, since=now)


def set_again(schedule: Schedule, clock: Clock) -> Schedule | None:
    """Return the corrected schedule, if the clock has gone back since it fired or was set."""
    now, retry = time.time(), schedule.retry
    if schedule.firing is not None:
        return None
    if retry and schedule.since - GRACE_SECONDS <= now < schedule.retry_before:
        when = retry.after(now - GRACE_SECONDS) if retry.repeats else retry
        if now - when.due < GRACE_SECONDS:
            return replace(schedule, when=when, retry=None, ended=False, outcome="", since=now)
    if clock.steady_seconds() < JUMP_SECONDS:  # After a day, it is the earlier time that was wrong.
        return None
    if schedule.ended and schedule.when.due > now + JUMP_SECONDS:  # Or it would be kept until then.
        return replace(schedule, when=When(now))
    if schedule.when.repeats and schedule.since > now + JUMP_SECONDS:
        first = replace(schedule.when, local=f"2000-01-01T{schedule.when.local.partition('T')[2]}")
        return replace(schedule, when=first.after(now), retry=None, since=now)
    return None


class Countdowns:
    """Uses the monotonic clock to keep the length of countdowns started in this run."""

    def __init__(self) -> None:
        self._started: dict[str, tuple[float, float]] = {}

    def start(self, schedule: Schedule) -> None:
        """Track a schedule that was just set or changed, if it is a running countdown."""
        self.forget(schedule)
        if not (schedule.when.local or schedule.when.presence) and schedule.paused is None:
            self._started[schedule.id] = (schedule.when.moment, _offset())

    def forget(self, schedule: Schedule) -> None:
        """Stop tracking one that is over, or that a device counts down."""
        self._started.pop(schedule.id, None)

    def moved(self, schedule: Schedule) -> Schedule | None:
        """Return the schedule with its due time shifted, if the clock was set since it began."""
        if schedule.ended or schedule.id not in self._started:
            return None
        moment, offset = self._started[schedule.id]
        drift = _offset() - offset
        # A suspended machine looks like this too, and a command must not run hours late.
        if schedule.kind in ACTING_KINDS and 0 < drift < _LEAP_SECONDS:
            drift = 0
        if abs(moment + drift - schedule.when.moment) < _DRIFT_SECONDS:
            return None
        return replace(schedule, when=When(moment + drift), since=time.time())


def _offset() -> float:
    return time.time() - time.monotonic()
