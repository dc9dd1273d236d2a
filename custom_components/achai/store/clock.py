"""Works out the age of stored rows on a machine whose clock may jump.

A Raspberry Pi may start years behind or ahead, and be corrected at any time. So the clock's
readings are kept as stretches in which it ran steadily, and only time within a stretch counts
towards an age. Months without power look just like a jump, and delay expiry just like one.
"""

import json
import math
import sqlite3
import time
from typing import NamedTuple

JUMP_SECONDS = 86400
"""A longer step between two readings is a jump. The clock is read every minute."""

_SAVE_SECONDS = 3600
_MOST_STRETCHES = 500
_SAVED = "SELECT value FROM marks WHERE kind = 'clock' AND key = 'stretches'"
_NEWEST_ROW = """
    SELECT max(time) FROM (
        SELECT max(time) AS time FROM receipts UNION ALL SELECT max(time) FROM requests UNION ALL
        SELECT max(updated) FROM chats UNION ALL SELECT max(time) FROM readings
    ) WHERE typeof(time) = 'real'
"""


class Span(NamedTuple):
    """The timestamps from `start` up to, but not including, `end`."""

    start: float
    end: float


class Clock:
    """Watches the wall clock. The database reads it at every job, and stores what it has seen."""

    def __init__(self, stretches: list[Span] | None = None) -> None:
        self._stretches = stretches or [Span(now := time.time(), now)]
        self._saved = -math.inf

    def read(self) -> float:
        """Return the wall clock's time, and note whether it has jumped."""
        now, last = time.time(), self._stretches[-1]
        if abs(now - last.end) <= JUMP_SECONDS:
            self._stretches[-1] = Span(last.start, now)
        else:
            self._stretches = [*self._stretches[1 - _MOST_STRETCHES :], Span(now, now)]
            self._saved = -math.inf
        return now

    def steady_seconds(self) -> float:
        """Return for how long the clock has run since it jumped, or infinity if it never has."""
        now = self.read()
        return max(now - self._stretches[-1].start, 0) if self._stretches[1:] else math.inf

    def older_than(self, seconds: float) -> list[Span]:
        """Return the spans of timestamps that are surely so old. Erase by age only within them."""
        now = self.read()
        left, recent = seconds, list[Span]()
        for stretch in reversed(self._stretches):
            edge = stretch.end - left
            if edge >= stretch.start or stretch is self._stretches[0]:
                break
            left -= max(stretch.end - stretch.start, 0)
            recent.append(stretch)
        edge = min(edge, now - seconds)
        # What was written lately, by a clock that was behind, only looks old.
        spans, start = [], -math.inf
        for stretch in sorted(recent):
            spans.append(Span(start, min(stretch.start - JUMP_SECONDS, edge)))
            start = max(start, stretch.end + JUMP_SECONDS)
        return [span for span in (*spans, Span(start, edge)) if span.start < span.end]

    def take_unsaved(self) -> str | None:
        """Return what to `save`, after a jump and about once an hour."""
        if abs((now := self.read()) - self._saved) < _SAVE_SECONDS:
            return None
        self._saved = now
        return json.dumps(self._stretches)

    def not_saved(self) -> None:
        """Note that the disk refused what `take_unsaved` gave."""
        self._saved = -math.inf


def load(sql: sqlite3.Connection, now: float) -> list[Span]:
    """Return the stored stretches. Without any, the newest row tells when Achai last ran."""
    try:
        (saved,) = sql.execute(_SAVED).fetchone()
        return [Span(float(start), float(end)) for start, end in json.loads(saved)]
    except TypeError, ValueError:
        last = min(sql.execute(_NEWEST_ROW).fetchone()[0] or now, now)
        return [Span(last, last)]


def save(sql: sqlite3.Connection, stretches: str) -> None:
    """Store the stretches."""
    sql.execute("INSERT OR REPLACE INTO marks VALUES ('clock', 'stretches', ?)", (stretches,))
