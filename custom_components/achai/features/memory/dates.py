"""Reads the times in an import, as people and spreadsheets write them, and those in a search."""

import re
import unicodedata
from contextlib import suppress
from datetime import timedelta

import probatio
from homeassistant.util import dt as dt_util

from ...language.text import fold
from ...reflex.days import find_past_days
from ...search.cues import Period
from ..base.actions import timestamp

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_GERMAN_MONTHS = "jan feb mär apr mai jun jul aug sep okt nov dez".split()
_CLOCK = re.compile(
    r"(?P<chinese>上午|下午)? ?(?<!\d)(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?:(?P<utc>utc|gmt|z)?(?P<offset>[+-]\d\d:?\d\d)?)"
)
_FILLER = re.compile(
    r"\b(?:on|at|of|um|uhr|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\b|(?<=\d)(?:st|nd|rd|th|t)\b"
)
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\.\d+|\d{3})?")  # In seconds or milliseconds.
_LONGEST_QUERY = 500


def period_in(query: str) -> Period | None:
    """Return the past days that a search names."""
    if not (found := find_past_days(fold(query[-_LONGEST_QUERY:]), dt_util.now().date())):
        return None
    days, words = found
    start, end = map(dt_util.start_of_local_day, (days.first, days.last + timedelta(days=1)))
    return Period(start.timestamp(), end.timestamp(), words)


def written_time(value: object) -> float:
    """Return a timestamp, or raise `Invalid`, also if day and month could be swapped."""
    text = unicodedata.normalize("NFKC", str(value)[:100]).strip().lower()
    if unix := _UNIX_TIME.fullmatch(text):
        return float(unix[1])
    with suppress(probatio.Invalid):
        return timestamp(value)
    time = ""
    if clock := _CLOCK.search(text):
        hour, half = int(clock["hour"]), clock["half"] or clock["chinese"]
        if half and hour <= 12:
            hour = hour % 12 + 12 * (half in ("pm", "下午"))
        time = f"T{hour:02}{clock['rest']}{clock['offset'] or ('Z' if clock['utc'] else '')}"
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
    if day := _day(_FILLER.sub(" ", text)):
        with suppress(probatio.Invalid):
            return timestamp(f"{day[0]}-{day[1]:0>2}-{day[2]:0>2}{time}")
    raise probatio.Invalid(f"“{str(value)[:40]}” is not a date such as 2024-05-08 13:56")


def _day(text: str) -> tuple[str, str, str] | None:
    """Return the year, month and day."""
    parts = re.findall(r"\d+|[^\W\d年月日号]+", text)
    if len(parts) != 3:
        return None
    year_first = len(parts[0]) == 4
    year, a, b = parts if year_first else (parts[2], *parts[:2])
    if len(year) != 4:
        return None
    for name, day in ((a, b), (b, a)):
        for months in (_MONTHS, _GERMAN_MONTHS):
            if name[:3] in months:
                return year, str(months.index(name[:3]) + 1), day
    if not (a + b).isdecimal():
        return None
    if year_first or int(b) > 12:
        return year, a, b
    if int(a) > 12 or int(a) == int(b) or "." in text:  # With dots, the day comes first.
        return year, b, a
    raise probatio.Invalid(
        f"“{text.strip()}” could be {year}-{a:0>2}-{b:0>2} or {year}-{b:0>2}-{a:0>2};"
        " write the year first"
    )
