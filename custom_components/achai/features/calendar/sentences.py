"""Takes a sentence about a calendar apart: its days, its times, its calendar, and the rest."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from functools import lru_cache

from homeassistant.util import dt as dt_util

from ...home.catalog import Entity
from ...home.index import Home
from ...language.patterns import Patterns
from ...language.text import fold, words
from ...reflex.days import Days, find_days
from ...reflex.times import read_duration, read_time
from ..base.sentences import Said, named
from .events import DAY, PATTERNS

_DAYTIME = (12, 17)
"""With no am or pm, only these hours go without saying: nobody means 3 at night."""


class UnclearTimeError(ValueError):
    """The time may be in either half of the day."""


@dataclass(frozen=True, slots=True)
class Sentence:
    """What a sentence says of when and where, and the words that are left."""

    rest: Said
    calendars: list[Entity]
    names_calendar: bool
    days: Days | None = None
    clock: str = ""
    end_clock: str = ""
    hours: tuple[int, int] | None = None
    """The part of the day that was said, if any."""
    seconds: int | None = None

    def times(self) -> tuple[datetime, datetime | None]:
        """Return when it starts and, if it says so, ends. With no day, it is the next such time."""
        now, ends = dt_util.now(), _readings(self.end_clock)
        starts = _readings(self.clock)
        if not starts or (self.end_clock and not ends):
            raise ValueError("No such time")
        if len(starts) > 1 and len(ends) == 1:  # "From 11 to 1 pm".
            starts = [min(starts, key=lambda at: _minutes(at, ends[0]))]
        elif len(starts) > 1 or self.hours:
            first, last = self.hours or _DAYTIME
            starts = [at for at in starts if first <= at.hour < last]
        if len(starts) != 1:
            raise UnclearTimeError
        day = self.days.first if self.days else now.date() + DAY * (starts[0] < now.time())
        start = datetime.combine(day, starts[0], now.tzinfo)
        if ends:
            return start, start + timedelta(minutes=min(_minutes(starts[0], at) for at in ends))
        if self.seconds:
            return start, dt_util.as_local(dt_util.as_utc(start) + timedelta(seconds=self.seconds))
        return start, None


def take_apart(home: Home, said: Said) -> Sentence | None:
    """Return its parts, or None if it names a calendar that the caller lacks, or two times."""
    today = dt_util.now().date()
    sentence = Sentence(said, named(home, "calendar", "", meaning), names_calendar=False)
    if found := find_days(said.folded, today):
        said = said.without(*found[1:])
        sentence = replace(sentence, days=found[0], hours=found[0].hours)
    if match := PATTERNS().search("clocks", said.folded) or PATTERNS().search("clock", said.folded):
        clocks = said.group(match, "start").folded, said.group(match, "end").folded
        sentence = replace(sentence, clock=clocks[0], end_clock=clocks[1])
        said = said.without(*match.span())
        match = PATTERNS().search("length", said.folded)
        if match and not clocks[1] and (seconds := read_duration(match["length"])):
            said, sentence = said.without(*match.span()), replace(sentence, seconds=seconds)
        if (match := PATTERNS().search("half", said.folded)) and not sentence.hours:
            sentence = replace(sentence, hours=(0, 12) if match["am"] else (12, 24))
            said = said.without(*match.span())
    if match := PATTERNS().search("calendar", said.folded):
        calendars = named(home, "calendar", match["name"], meaning)
        said = said.without(*match.span())
        sentence = replace(sentence, calendars=calendars, names_calendar=True)
    if not sentence.calendars or find_days(said.folded, today):
        return None
    return replace(sentence, rest=said)


def meaning(name: str) -> frozenset[str]:
    """Return the words of a calendar's name, without "my" or "calendar"."""
    return _meaning(name, PATTERNS())


@lru_cache(maxsize=256)
def _meaning(name: str, patterns: Patterns) -> frozenset[str]:
    text = fold(name)
    for pattern in patterns["around_name"]:
        text = pattern.sub(" ", text)
    return frozenset(words(text))


def _readings(clock: str) -> list[time]:
    """Return the time that is meant, or both if it does not say which half of the day."""
    if not clock:
        return []
    if at := _time_of(PATTERNS().words["clock_alias"].get(clock, clock)):
        return [at]
    halves = (
        form.format(clock=clock) for file in PATTERNS().files for form in file.get("halves", ())
    )
    if not (at := next(filter(None, map(_time_of, halves)), None)):
        return []
    return [at.replace(hour=at.hour % 12), at.replace(hour=at.hour % 12 + 12)]


def _time_of(text: str) -> time | None:
    found = read_time(text) or {}
    return time.fromisoformat(found["at"]) if "at" in found else None


def _minutes(start: time, end: time) -> int:
    """Return the minutes until the clock next shows `end`."""
    return ((end.hour - start.hour) * 60 + end.minute - start.minute) % 1440 or 1440
