"""Entries and their times, in words."""

from datetime import datetime

from homeassistant.util import dt as dt_util

from .entry import Entry
from .when import When
from .wording import DAYS, say

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_SETS = {(0, 1, 2, 3, 4, 5, 6): "daily", (0, 1, 2, 3, 4): "weekdays", (5, 6): "weekends"}


def duration(seconds: float, language: str) -> str:
    """Return "1 hour 5 minutes"."""
    left, parts = max(1, round(seconds)), []
    for unit, size in _UNITS.items():
        count, left = divmod(left, size)
        if count:
            parts.append(say(unit if count == 1 else f"{unit}s", language, count=count))
    return say("space", language).join(parts)


def timing(when: When, now: float, language: str) -> str:
    """Return "in 5 minutes" or "at 07:00 every weekday"."""
    if not when.local:
        return say("in", language, duration=duration(when.due - now, language))
    local = datetime.fromisoformat(when.local)
    if when.days in _SETS:
        day = say(_SETS[when.days], language)
    elif when.days:
        names = say("comma", language).join(say(DAYS[day], language) for day in when.days)
        day = say("every", language, days=names)
    else:
        ahead = (local.date() - dt_util.now().date()).days
        day = say({0: "today", 1: "tomorrow"}.get(ahead, "on"), language, date=local.date())
    return say("at", language, time=f"{local:%H:%M}", day=day)


def timing_of(entry: Entry, now: float, language: str) -> str:
    """Return when an entry is due, or why it is not."""
    if entry.ended or entry.held:
        return say("over" if entry.ended else "held", language)
    if entry.paused is not None:
        return say("paused", language, duration=duration(entry.paused, language))
    return timing(entry.when, now, language)


def title(entry: Entry, language: str, *, public: bool = False) -> str:
    """Return "Timer (pasta)". In public, a person's own words are left out."""
    kind = say(entry.kind, language)
    if not entry.label or (public and entry.owner):
        return kind
    return say("labelled", language, kind=kind, label=entry.label)


def describe(entry: Entry, now: float, language: str) -> str:
    """Return a sentence for a list."""
    if entry.ended:
        return entry.outcome
    when = timing_of(entry, now, language)
    line = say("line", language, what=title(entry, language), when=when)
    return f"{line} {say('last_time', language)}{entry.outcome}" if entry.outcome else line
