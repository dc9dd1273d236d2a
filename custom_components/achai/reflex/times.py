"""Reads a spoken duration or time of day, with the patterns of each language's `times.toml`."""

import re
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta

from homeassistant.util import dt as dt_util

from ..agent.encoding import Json
from ..language.loading import Loaded
from ..language.patterns import Patterns, groups_of, patterns_by_language
from .days import Days, find_days
from .lexicon import keys_of
from .numbers import number_at

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
LEAP_YEAR = 2000
"""A past year that has every date, for the `date` of something monthly or yearly."""

# Times that need a question. Each names its text in `schedule.toml`.
UNCLEAR: Json = {"ask": "which_hour"}
NO_CLOCK: Json = {"ask": "what_time"}
UNCLEAR_DAY: Json = {"ask": "which_day"}

_LANGUAGES = patterns_by_language("times")
_REWRITES = Loaded(
    "times",
    lambda files: [
        (re.compile(old), new) for f in files.values() for old, new in f.get("rewrites", ())
    ],
)
_FRACTION = re.compile(r"(?:(\d+)(?: and | |-))?(\d)/(\d)")
_UNITS = {"hours": 3600, "minutes": 60, "seconds": 1}
_REPEATS = {"daily": DAYS, "weekdays": DAYS[:5], "weekends": DAYS[5:]}
_WAKING_HOURS = (4, 11)
_NIGHT_STARTS, _NIGHT_ENDS = 17, 4
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class SpokenTime:
    """A clock time, a part of the day and a day, any of which may be missing."""

    readings: tuple[time, ...] = ()
    """One, or two if the hour is on the 12-hour clock."""
    parts: tuple[tuple[int, int], ...] = ()
    """The first and last hour of each part of the day that was said, such as "pm"."""
    day: Json = field(default_factory=dict)
    """A tool's `days`, or its `date` with any `every`."""
    day_word: str = ""
    """`tomorrow` or `weekday`, if the date was said in that way."""
    night: bool = False
    """It is in the night that begins on the day, and so may be after midnight."""

    def allows(self, clock: time) -> bool:
        """Return whether it can mean this time of day."""
        is_in_parts = all(first <= clock.hour <= last for first, last in self.parts)
        return is_in_parts and (not self.readings or clock in self.readings)

    def with_answer(self, answer: SpokenTime) -> SpokenTime:
        """Add the answer to a question about it. What the answer says wins."""
        dated = answer if answer.day else self
        return SpokenTime(
            answer.readings or self.readings,
            answer.parts or self.parts,
            dated.day,
            "" if answer.day_word == "tomorrow" else dated.day_word,
            dated.night,
        )

    def arguments(self, *, waking: bool = False) -> Json | None:
        """Return a tool's arguments, or what to ask. With `waking`, prefer the morning."""
        if not self.readings:
            return NO_CLOCK if self.day else None
        now, clocks = dt_util.now(), list(filter(self.allows, self.readings))
        if len(clocks) > 1 and self.day == {"date": str(now.date())} and not self.day_word:
            clocks = [clock for clock in clocks if clock > now.time()] or clocks[-1:]
        if len(clocks) > 1 and waking:
            clocks = [c for c in clocks if _WAKING_HOURS[0] <= c.hour <= _WAKING_HOURS[1]]
        if len(clocks) != 1:
            return UNCLEAR
        # Said after midnight, "tomorrow morning" is as often the one that is about to come.
        if self.day_word == "tomorrow" and now.hour < _NIGHT_ENDS and clocks[0] > now.time():
            return UNCLEAR_DAY
        day = self._day_of(clocks[0], now)
        return None if day is None else {"at": f"{clocks[0]:%H:%M}"} | day

    def later_today(self) -> Json | None:
        """Return a tool's arguments, if just one reading of the hour is still to come today."""
        now = dt_util.now().time()
        clocks = [clock for clock in self.readings if self.allows(clock) and clock > now]
        return {"at": f"{clocks[0]:%H:%M}"} if len(clocks) == 1 else None

    def _day_of(self, clock: time, now: datetime) -> Json | None:
        is_after_midnight = self.night and clock.hour <= _NIGHT_ENDS
        if self.day.keys() != {"date"}:
            is_daily = self.day.get("days", list(DAYS)) == list(DAYS) and "every" not in self.day
            return None if is_after_midnight and not is_daily else self.day
        day = date.fromisoformat(self.day["date"])
        if is_after_midnight:
            return {} if day == now.date() else {"date": str(day + _DAY)}
        if self.day_word == "weekday" and day == now.date() and clock <= now.time():
            day += 7 * _DAY
        return {"date": str(day)}


def read_duration(text: str) -> int | None:
    """Return the seconds, if the whole text is a duration whose units get smaller."""
    text, total, last_unit = text.lower(), 0.0, 86_400
    while text:
        if (part := _first_duration_part(text)) is None:
            return None
        count, unit, text = part
        if unit >= last_unit:
            return None
        total, last_unit = total + count * unit, unit
    return round(total) or None


def read_time(text: str, *, waking: bool = False) -> Json | None:
    """Return a tool's `seconds`, or its `at` with any day, or what to ask.

    The whole text must be a time. With `waking`, an hour that could be either is in the morning.
    """
    for language in _LANGUAGES():
        for found in language.fullmatches("from_now", text.lower()):
            if seconds := read_duration(found["duration"]):
                return {"seconds": seconds}
    spoken = read_spoken_time(text)
    return spoken.arguments(waking=waking) if spoken else None


def read_spoken_time(text: str) -> SpokenTime | None:
    """Return what the text says of a clock and a day, if it says nothing else."""
    text = text.lower()
    for pattern, replacement in _REWRITES():
        text = pattern.sub(replacement, text)
    if not text or any(language.search("not_a_time", text) for language in _LANGUAGES()):
        return None
    for language in _LANGUAGES():
        if spoken := _with_clock(language, SpokenTime(), text):
            return spoken
    for language in _LANGUAGES():
        if match := language.search("repeat", text):
            return _repeating(language, groups_of(match), _without(text, *match.span()))
    if (found := find_days(text, dt_util.now().date())) is None:
        return None
    days, start, end = found
    for language in _LANGUAGES():
        word = language.search("day_word", text[start:end])
        day = _on_day(days, word.lastgroup or "" if word else "")
        if day and (spoken := _with_clock(language, day, _without(text, start, end))):
            return spoken
    return None


def _first_duration_part(text: str) -> tuple[float, int, str] | None:
    """Return its count, the seconds in its unit, and the rest of the text."""
    for language in _LANGUAGES():
        for match in filter(None, (pattern.match(text) for pattern in language["duration_part"])):
            found = groups_of(match)
            counts = [_count(language, said) for name, said in found.items() if "count" in name]
            if None not in counts:
                unit = next(seconds for name, seconds in _UNITS.items() if name in found)
                share = language.words["share"].get(found.get("share", ""), 1)
                return sum(filter(None, counts)) * share, unit, text[match.end() :]
    return None


def _count(language: Patterns, text: str) -> float | None:
    if text in language.words["count"]:
        return float(language.words["count"][text])
    if fraction := _FRACTION.fullmatch(text):
        whole, above, below = (int(digits or 0) for digits in fraction.groups())
        return whole + above / below if above < below else None
    return _number(f"0{text}" if text.startswith(".") else text)


def _repeating(language: Patterns, found: dict[str, str], rest: str) -> SpokenTime | None:
    """Read the rest of a time that says how it repeats."""
    if every := next((name for name in ("month", "year") if name in found), None):
        if (dated := find_days(rest, date(LEAP_YEAR, 1, 1))) is None:
            return None
        days, start, end = dated
        day = _on_day(days, "")
        if not day or not language.search(f"day_of_{every}", rest[start:end]):
            return None
        day = replace(day, day=day.day | {"every": every})
        return _with_clock(language, day, _without(rest, start, end))
    weekdays = language.words["weekday"]
    named = [name for word, name in weekdays.items() if word in found.get("named", "")]
    names = next((list(days) for name, days in _REPEATS.items() if name in found), named)
    parts = _parts(language, found)
    return _with_clock(
        language, SpokenTime((), parts, {"days": names}, night=_is_night(parts)), rest
    )


def _on_day(days: Days, day_word: str) -> SpokenTime | None:
    if days.first != days.last:
        return None
    parts: tuple[tuple[int, int], ...] = ()
    if days.hours:
        start, end = days.hours
        # The twelve of "in the morning" is not midnight, and the day's end is not in the day.
        parts = ((max(start, 1) if end == 12 else start, end if end % 12 else end - 1),)
    return SpokenTime((), parts, {"date": str(days.first)}, day_word, _is_night(parts))


def _with_clock(language: Patterns, day: SpokenTime, text: str) -> SpokenTime | None:
    """Add the clock time or part of the day that the whole text is. It may be empty."""
    if not text:
        return day
    if (found := next(language.fullmatches("clock", text), None)) is None:
        return None
    parts = _parts(language, found)
    day = replace(day, night=day.night or _is_night(parts))
    if "hour" not in found:
        return replace(day, parts=day.parts + parts)
    if not (readings := _readings(language, found, has_part=bool(day.parts or parts))):
        return None
    if language.words["hour"].get(found["hour"]) == 0 and "date" in day.day and not day.night:
        return None  # "Friday at midnight" may be at its start or its end.
    is_small_hours = readings[0].hour <= _NIGHT_ENDS and (len(readings) == 1 or parts)
    own = () if day.night and is_small_hours else day.parts  # As in "tonight at 1 am".
    return replace(day, readings=readings, parts=own + parts)


def _readings(language: Patterns, found: dict[str, str], *, has_part: bool) -> tuple[time, ...]:
    said, minutes = found["hour"], found.get("minute", "0")
    hour = language.words["hour"].get(said, _number(said))
    minute = language.words["minute"].get(minutes, _number(minutes))
    if hour is None or minute is None or hour not in range(24) or minute not in range(60):
        return ()
    is_24_hour = not 0 < hour <= 12 or said in language.words["hour"]
    is_24_hour |= said.startswith("0") and not has_part
    total = int(hour * 60 + (-minute if "before" in found else minute))
    totals = [total % 1440] if is_24_hour else [total % 720, total % 720 + 720]
    return tuple(time(*divmod(each, 60)) for each in totals)


def _parts(language: Patterns, found: dict[str, str]) -> tuple[tuple[int, int], ...]:
    hours = language.words["part_of_day"]
    return tuple(tuple(hours[word]) for name, word in found.items() if name.startswith("part"))


def _is_night(parts: tuple[tuple[int, int], ...]) -> bool:
    return any(first >= _NIGHT_STARTS for first, _ in parts)


def _without(text: str, start: int, end: int) -> str:
    return f"{text[:start].strip(' ,')} {text[end:].strip(' ,')}".strip()


def _number(text: str) -> float | None:
    keys = keys_of(text)
    found = number_at(keys, 0) if keys else None
    return found[0] if found and found[1] == len(keys) else None
