"""Finds a day or a span of days in a sentence, and words one. See each language's `days.toml`."""

import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, time, timedelta

from ..language import FALLBACK, table, translate
from ..language.formats import HOME
from ..language.patterns import Patterns, groups_of, patterns_by_language
from .lexicon import keys_of
from .numbers import number_at

_LANGUAGES = patterns_by_language("days")
_DAY, _WEEK = timedelta(days=1), timedelta(weeks=1)
_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_DAYS_IN = {"weeks": 7, "months": 30, "years": 365}
_RELATIVE = frozenset({"near", "step", "ago", "behind", "near_year"})


@dataclass(frozen=True, slots=True)
class Days:
    """From the first day to the last, both included."""

    first: date
    last: date
    hours: tuple[int, int] | None = None
    """A part of one day, such as the morning: the hours at which it starts and ends."""
    is_range: bool = False
    """Both ends were said, unlike in "next week"."""


def find_days(text: str, today: date) -> tuple[Days, int, int] | None:
    """Return the days that a folded text names, and where. A bare weekday or date lies ahead."""
    for language in _LANGUAGES():
        matches = [match for pattern in language["days"] if (match := pattern.search(text))]
        if not matches:
            continue
        match = min(matches, key=lambda match: (match.start(), -match.end()))
        if (days := _days(language, groups_of(match), today)) is None:
            return None
        return _with_end(language, text, match, days, today) or (days, *match.span())
    return None


def read_days(text: str, today: date) -> Days | None:
    """Return the days, if the whole folded text names them."""
    found = find_days(text, today)
    return found[0] if found and found[1:] == (0, len(text)) else None


def find_past_days(text: str, today: date) -> tuple[Days, str] | None:
    """Return the days up to today that a folded text names. A bare weekday or date lies behind.

    With them come their words, if those count from today as "last week" does.
    """
    for language in _LANGUAGES():
        patterns = (*language["past"], *language["days"])
        if not (matches := [match for pattern in patterns if (match := pattern.search(text))]):
            continue
        # In "the week before 3 May 2023", the date says more than "the week".
        match = min(matches, key=lambda m: ("year" not in groups_of(m), m.start(), -m.end()))
        found = groups_of(match)
        with suppress(ValueError, OverflowError):
            if (days := _past_days(language, found, today)) and days.first <= today:
                whole = _with_end(language, text, match, days, today)
                return whole[0] if whole else days, match[0] if found.keys() & _RELATIVE else ""
    return None


def _past_days(language: Patterns, found: dict[str, str], today: date) -> Days | None:
    if found.keys() & {"ago", "behind"}:
        unit = next((size for name, size in _DAYS_IN.items() if name in found), 1)
        count = _number(language, found.get("count", "1"))
        if "behind" in found:  # "The last days" are more than one.
            return Days(today - max(count * unit, 3) * _DAY, today)
        then, leeway = today - count * unit * _DAY, unit // 2 * _DAY
        return Days(then - leeway, then + leeway)
    if "near_year" in found:
        found = found | {"year": str(today.year + language.words["near_year"][found["near_year"]])}
    if "year" in found and "month" not in found:
        return Days(date(int(found["year"]), 1, 1), date(int(found["year"]), 12, 31))
    if found.keys() <= {"part"}:  # "In the evening" is any day's.
        return None
    if found.keys() & {"year", "near", "step", "count", "ahead", "week", "whole_month"}:
        return _days(language, found, today)
    # Read from earlier and earlier days, until what lies ahead of one is behind today.
    stride = 28 if "month" in found else 7
    tries = (_days(language, found, today - back * stride * _DAY) for back in range(15))
    return next((days for days in tries if days and days.first <= today), None)


def _with_end(
    language: Patterns, text: str, match: re.Match[str], days: Days, today: date
) -> tuple[Days, int, int] | None:
    """Read on, as in "from Friday to Monday"."""
    start, opening = match.start(), language.search("range_start", text[: match.start()])
    joint = language.search("range_and" if opening else "range_to", text[match.end() :])
    if not joint or days.hours:
        return None
    at = match.end() + joint.end()
    ends = [end for pattern in language["days"] if (end := pattern.match(text, at))]
    if not ends:
        return None
    end = max(ends, key=re.Match.end)
    found = groups_of(end)
    # "To Monday" counts from the first day, and "to next Monday" from today.
    is_relative = found.keys() & {"step", "near", "count"}
    last = _days(language, found, today if is_relative else days.first)
    if last is None or last.hours or last.last < days.first:
        return None
    whole = Days(days.first, last.last, is_range=True)
    return whole, opening.start() if opening else start, end.end()


def _days(language: Patterns, found: dict[str, str], today: date) -> Days | None:
    with suppress(ValueError, OverflowError):  # As for 30 February.
        if (days := _span(language, found, today)) is None:
            day = _day(language, found, today)
            days = Days(day, day)
        if part := found.get("part"):
            return replace(days, hours=tuple(language.words["part"][part]))
        return days
    return None


def _span(language: Patterns, found: dict[str, str], today: date) -> Days | None:
    step = language.words["step"].get(found.get("step", ""), 0)
    monday = today - today.weekday() * _DAY + step * _WEEK
    if "ahead" in found:
        return Days(today, today + _length(language, found) - _DAY)
    if "weekend" in found:
        return Days(monday + 5 * _DAY, monday + 6 * _DAY)
    if "week" in found:
        return Days(monday, monday + 6 * _DAY)
    if "day" in found or not found.keys() & {"month", "whole_month"}:
        return None
    year, month = divmod(today.year * 12 + today.month - 1 + step, 12)
    if "month" in found:
        month = _number(language, found["month"]) - 1
        year = int(found.get("year", today.year + (month + 1 < today.month)))
    first = date(year, month + 1, 1)
    return Days(first, first.replace(day=monthrange(year, month + 1)[1]))


def _day(language: Patterns, found: dict[str, str], today: date) -> date:
    step = language.words["step"].get(found.get("step", ""))
    weekday: int | None = language.words["weekday"].get(found.get("weekday", ""))
    if "day" in found:
        day = _date(language, found, today, step)
        if weekday not in (None, day.weekday()):
            raise ValueError("The weekday is not that of the date")
        return day
    if weekday is not None:
        if step == -1 and "latest" in found:
            return today - ((today.weekday() - weekday) % 7 or 7) * _DAY
        if step is None or (step == 0 and "latest" in found):
            return today + (weekday - today.weekday()) % 7 * _DAY
        return today + (weekday - today.weekday()) * _DAY + int(step) * _WEEK
    if "count" in found:
        return today + _length(language, found)
    return today + int(language.words["near"].get(found.get("near", ""), 0)) * _DAY


def _date(language: Patterns, found: dict[str, str], today: date, step: int | None) -> date:
    day = _number(language, found["day"])
    if "month" in found:
        month = _number(language, found["month"])
        is_past = (month, day) < (today.month, today.day)
        return date(int(found.get("year", today.year + is_past)), month, day)
    months = today.year * 12 + today.month - 1 + (day < today.day if step is None else step)
    return date(months // 12, months % 12 + 1, day)


def _length(language: Patterns, found: dict[str, str]) -> timedelta:
    if (count := _number(language, found.get("count", "1"))) < 1:
        raise ValueError("No days")
    return count * (_WEEK if "weeks" in found else _DAY)


def _number(language: Patterns, text: str) -> int:
    for name in ("month", "count"):
        if text in language.words[name]:
            return int(language.words[name][text])
    tens, _, last = text.replace("-", " ").rpartition(" ")
    if last in language.words["ordinal"]:
        return int(language.words["ordinal"][last]) + (_number(language, tens) if tens else 0)
    keys = keys_of(re.sub(r"(?<=\d)\D+$", "", text))
    if not keys or not (found := number_at(keys, 0)) or found[1] != len(keys) or found[0] % 1:
        raise ValueError(f"{text} is no whole number")
    return int(found[0])


def say_day(day: date, today: date, language: str, *, bare: bool = False) -> str:
    """Return "tomorrow" or "on Friday 5 March". A `bare` one has no "on"."""
    words = table(language, "days")["say"]
    if (near := words["near"].get(str((day - today).days))) is not None:
        return str(near)
    form: str = words["date" if abs((day - today).days) < 300 else "date_and_year"]
    text = form.format(
        weekday=words["weekdays"][day.weekday()],
        day=words.get("first_day", 1) if day.day == 1 else day.day,
        month=words["months"][day.month - 1],
        year=day.year,
    )
    return text if bare else str(words["on"].format(date=text))


def say_clock(at: time, language: str) -> str:
    """Return "3 pm" or "15:30 Uhr". Every time of day that is said comes from here."""
    words = table(language, "days")["say"]
    if HOME.hours == 24 != words["hours"]:
        return f"{at:%H:%M}"
    if HOME.hours == 12 != words["hours"]:
        words = table(FALLBACK, "days")["say"]
    half = next(word for until, word in words["halves"].items() if at.hour < int(until))
    hour = at.hour
    if words["hours"] == 12:
        hour = hour % 12 or (12 if hour else words["midnight_hour"])
    form: str = words["clock" if at.minute else "full_hour"]
    return form.format(hour=hour, minute=f"{at.minute:02}", half=half)


def say_duration(seconds: float, language: str) -> str:
    """Return "1 hour 5 minutes"."""
    left, parts = max(1, round(seconds)), []
    for unit, size in _UNITS.items():
        count, left = divmod(left, size)
        if count:
            parts.append(translate("schedule", unit + "s" * (count > 1), language, count=count))
    return translate("schedule", "space", language).join(parts)
