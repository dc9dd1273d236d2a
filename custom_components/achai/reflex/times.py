"""Reads a spoken duration or time of day, with the patterns of each language's `times.toml`."""

from datetime import timedelta

from homeassistant.util import dt as dt_util

from ..agent.encoding import Json
from ..language import tables
from ..language.patterns import Patterns, groups_of
from .lexicon import keys_of
from .numbers import number_at

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
UNCLEAR: Json = {"unclear": True}
"""Stands for a time that may be in either half of the day."""

_LANGUAGES = [Patterns(file) for file in tables("times").values()]
_UNITS = {"hours": 3600, "minutes": 60, "seconds": 1}
_REPEATS = {"daily": DAYS, "weekdays": DAYS[:5], "weekends": DAYS[5:]}
_DAYS_AHEAD = {"today": 0, "tomorrow": 1, "after_tomorrow": 2}
_WAKING_HOURS = (4, 11)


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
    """Return a tool's `seconds`, or its `at` with any `date` or `days`, or `UNCLEAR`.

    The whole text must be a time. With `waking`, an hour that could be either is in the morning.
    """
    text = text.lower()
    for language in _LANGUAGES:
        for found in language.fullmatches("from_now", text):
            if seconds := read_duration(found["duration"]):
                return {"seconds": seconds}
        if when := _read_day_and_clock(language, text, waking=waking):
            return when
    return None


def _first_duration_part(text: str) -> tuple[float, int, str] | None:
    """Return its count, the seconds in its unit, and the rest of the text."""
    for language in _LANGUAGES:
        for match in filter(None, (pattern.match(text) for pattern in language["duration_part"])):
            found = groups_of(match)
            count = language.words["count"].get(found["count"]) or _number(found["count"])
            if count is not None:
                half = 0.5 if any(name.startswith("half") for name in found) else 0
                unit = next(seconds for name, seconds in _UNITS.items() if name in found)
                return count + half, unit, text[match.end() :]
    return None


def _read_day_and_clock(language: Patterns, text: str, *, waking: bool) -> Json | None:
    day = {}
    if match := language.search("day", text):
        day = groups_of(match)
        text = f"{text[: match.start()].strip()} {text[match.end() :].strip()}".strip()
    # Said after midnight, "tomorrow morning" is as often the one that is about to come.
    if "tomorrow" in day and dt_util.now().hour < 4:
        return None
    for alias, meaning in language.words["clock_alias"].items():
        text = text.replace(alias, meaning)
    if (clock := next(language.fullmatches("clock", text), None)) is None:
        return None
    hour = _number(clock["hour"])
    minute = 30 if "half_past" in clock else _number(clock.get("minute", "0"))
    if hour is None or minute is None or hour not in range(24) or minute not in range(60):
        return None
    spans = [
        language.words["part_of_day"][word]
        for name, word in (*day.items(), *clock.items())
        if name.startswith("part")
    ]
    if hour > 12 or hour == 0 or (clock["hour"].startswith("0") and not spans):  # A 24-hour time.
        hours = [int(hour)]
    else:
        hours = [int(hour) % 12, int(hour) % 12 + 12]
        if waking and not spans:
            spans = [_WAKING_HOURS]
    hours = [each for each in hours if all(first <= each <= last for first, last in spans)]
    if len(hours) != 1:
        return UNCLEAR
    return {"at": f"{hours[0]:02}:{int(minute):02}"} | _day_arguments(language, day)


def _day_arguments(language: Patterns, day: dict[str, str]) -> Json:
    for name, days in _REPEATS.items():
        if name in day:
            return {"days": list(days)}
    for name, ahead in _DAYS_AHEAD.items():
        if name in day:
            return {"date": (dt_util.now().date() + timedelta(days=ahead)).isoformat()}
    if "named" in day:
        weekdays = language.words["weekday"]
        return {"days": [name for word, name in weekdays.items() if word in day["named"]]}
    return {}


def _number(text: str) -> float | None:
    keys = keys_of(text)
    found = number_at(keys, 0) if keys else None
    return found[0] if found and found[1] == len(keys) else None
