"""Reads the `period` argument of a tool, such as "last night", in HA's time zone."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise, product

from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...agent.tool import ToolError
from ...language import FALLBACK, table
from ...language.loading import Loaded, any_of
from ...language.text import WORD, fold, has_han, words

_ENGLISH = table(FALLBACK, "history")["periods"]
_WEEKDAYS, _MONTHS, _NUMBERS = (_ENGLISH[key].split() for key in ("weekdays", "months", "numbers"))
_SKIPPED = _ENGLISH["skipped"].split()
_STEPS: dict[str, int] = _ENGLISH["steps"]
_DAYS: dict[str, int] = _ENGLISH["days"]
_HOURS: dict[str, list[int]] = _ENGLISH["hours"]
_UNIT = r"(minute|hour|day|week|month|year)s?"


class _Words:
    """The words for periods. Those of other languages, with numbers up to 99, become English."""

    def __init__(self, files: dict[str, Json]) -> None:
        self.in_english: dict[str, str] = {}
        self.spelled: dict[str, str] = {}
        """Phrases as their file writes them, by their folded words."""
        for file in files.values():
            own = file.get("periods", {})
            for english, texts in own.get("in_english", {}).items():
                for phrase in texts.split() if has_han(texts) else texts.split(","):
                    key = phrase if has_han(phrase) else " ".join(WORD.findall(fold(phrase)))
                    self.in_english[key], self.spelled[key] = english, phrase.strip()
            digits = dict(enumerate(own.get("digits", ""), 1))
            for tens, (units, last) in product(list(digits)[1:], [(0, ""), *digits.items()]):
                self.in_english[f"{digits[tens]}{own.get('ten', '')}{last}"] = f"{tens}{units}"
        self.foreign = re.compile(
            any_of(
                key if has_han(key) else rf"\b{key.replace(' ', '[ -]')}\b"
                for key in sorted(filter(None, self.in_english), key=len, reverse=True)
            )
        )
        others = "tonight weekend past coming since minute hour day week month year".split()
        phrases = (*_WEEKDAYS, *_MONTHS, *_NUMBERS, *_STEPS, *_DAYS, *_HOURS, *others)
        self.phrases = frozenset(map(words, (*phrases, *self.in_english)))


PERIOD_WORDS = Loaded("history", _Words)


@dataclass(frozen=True, slots=True)
class Period:
    """From `start` up to `end`. Both are in UTC, as local times subtract wrongly across DST."""

    start: datetime
    end: datetime

    @property
    def timestamps(self) -> tuple[float, float]:
        """Return its start and end as Unix times."""
        return self.start.timestamp(), self.end.timestamp()

    def __str__(self) -> str:
        return f"{local_time(self.start.timestamp())} to {local_time(self.end.timestamp())}"


def local_time(timestamp: float, pattern: str = "%a %Y-%m-%d %H:%M") -> str:
    """Return the local time. It has the weekday, which small models cannot work out."""
    return format(datetime.fromtimestamp(timestamp, dt_util.get_default_time_zone()), pattern)


def past_period(text: str, most_days: int) -> Period:
    """Return the part of the period that has gone by."""
    now = dt_util.as_utc(dt_util.now())
    period = _read(text, now, ahead=False)
    if period.start >= now:
        raise ToolError(f"That period is still to come. It is {local_time(now.timestamp())}.")
    period = Period(period.start, min(period.end, now))
    if (period.end - period.start).days > most_days:
        raise ToolError(f"The period may be {most_days} days at most.")
    return period


def coming_period(text: str) -> Period:
    """Return the part of the period that is still to come."""
    now = dt_util.as_utc(dt_util.now())
    period = _read(text, now, ahead=True)
    if period.end <= now:
        raise ToolError(f"That period is over. It is {local_time(now.timestamp())}.")
    return Period(max(period.start, now), period.end)


def is_unclear(text: str) -> bool:
    """Return whether people mean it in two ways, as they do "next Friday" and "上周五"."""
    said = _in_english(text).split()
    if said and said[-1] in ("day", "week", "month", "year") and len(said) == 1:
        return True
    steps = ("next",) if text.isascii() else _STEPS
    return any(a in steps and b in _WEEKDAYS for a, b in pairwise(w for w in said if w != "the"))


def is_weekday(text: str) -> bool:
    """Return whether it starts with the name of a day."""
    return _in_english(text).strip().partition(" ")[0] in _WEEKDAYS


def _in_english(text: str) -> str:
    known = PERIOD_WORDS()
    text = known.foreign.sub(
        lambda found: f" {known.in_english[found[0].replace('-', ' ')]} ", fold(text)
    )
    return text.replace("_", " ")


def _read(text: str, now: datetime, *, ahead: bool) -> Period:
    said = _in_english(text)
    said = re.sub(r"(?<=\d) ?h\b", " hour", said)
    said = " ".join(word for word in said.split() if word not in _SKIPPED)
    said = re.sub(r"^(\d+) (last|past|next|coming) ", r"\2 \1 ", said)  # "Les 3 derniers jours"
    if said.startswith("since "):
        said = f"{said.removeprefix('since ')} to now"
    parts = re.split(r" to | until | - | ?/ ?", said, maxsplit=1)
    with suppress(ValueError, OverflowError):
        local = dt_util.as_local(now)
        (start, _), (_, end) = (_bounds(part, local, ahead) for part in (parts[0], parts[-1]))
        start, end = start.astimezone(UTC), end.astimezone(UTC)
        if start == end and len(parts) == 1:  # A moment, as in "was it open at ten?"
            end += timedelta(hours=1)
        if start < end and start.year >= 1970:
            return Period(start, end)
    examples = "tomorrow, weekend, next 6 hours" if ahead else "yesterday, last 6 hours, last month"
    day = dt_util.as_local(now).date()
    raise ToolError(
        f"{text[:80]} is not a period. Use today, {examples}, {day}, or {day} 08:00 to {day} 12:00."
    )


def _bounds(said: str, now: datetime, ahead: bool) -> tuple[datetime, datetime]:
    today = now.date()
    if said == "now":
        return now, now
    if found := re.fullmatch(rf"({'|'.join(_STEPS)}) (week|month|year)", said):
        return _whole(found[2], today, _STEPS[found[1]])
    if found := re.fullmatch(rf"(?:(last|past|next|coming) )?(\d+|[a-z]+ )? ?{_UNIT}", said):
        amount = (found[2] or "1").strip()
        count = _NUMBERS.index(amount) + 1 if amount in _NUMBERS else int(amount)
        if found[1] in ("next", "coming") if found[1] else ahead:
            return now, _shifted(now, found[3], count)
        return _shifted(now, found[3], -count), now
    if found := re.fullmatch(r"(?:(last|this|next) )?weekend", said):
        step = _STEPS[found[1]] if found[1] else -(not ahead and today.weekday() < 5)
        _, week_ends = _whole("week", today, step)
        return week_ends - timedelta(days=2), week_ends
    if found := re.fullmatch(rf"({'|'.join(_MONTHS)})(?: (\d{{4}}))?|(\d+) month-number", said):
        month = int(found[3] or _MONTHS.index(found[1]) + 1)
        year = today.year + (month < today.month if ahead else -(month > today.month))
        return _whole("month", date(int(found[2] or year), month, 1))
    if found := re.fullmatch(r"(\d{4})(?:-(\d\d))?", said):
        return _whole("month" if found[2] else "year", date(int(found[1]), int(found[2] or 1), 1))
    if said == "tonight":  # In the small hours, it is the night that is under way.
        said = "last night" if now.hour < 5 else "this night"
    return _within_a_day(said, now, ahead)


def _within_a_day(said: str, now: datetime, ahead: bool) -> tuple[datetime, datetime]:
    if found := re.fullmatch(rf"(?:(.+) )?({'|'.join(_HOURS)})", said):
        midnight = _midnight(_day(found[1] or "today", now.date(), ahead))
        first, last = _HOURS[found[2]]
        return midnight + timedelta(hours=first), midnight + timedelta(hours=last)
    if found := re.fullmatch(r"(.+?)[ t](\d\d:\d\d.*)", said):
        day, at = _day(found[1], now.date(), ahead), time.fromisoformat(found[2].upper())
        moment = datetime.combine(day, at, at.tzinfo or now.tzinfo)
        return moment, moment
    midnight = _midnight(_day(said, now.date(), ahead))
    return midnight, midnight + timedelta(days=1)


def _day(said: str, today: date, ahead: bool) -> date:
    if said in _DAYS:
        return today + timedelta(days=_DAYS[said])
    step, _, name = said.rpartition(" ")
    if name not in _WEEKDAYS or step not in ("", *_STEPS):
        return date.fromisoformat(said)
    way = _STEPS.get(step) or (1 if ahead else -1)
    days = way * (_WEEKDAYS.index(name) - today.weekday()) % 7
    return today + timedelta(days=way * (days or (7 if _STEPS.get(step) else 0)))


def _whole(unit: str, day: date, step: int = 0) -> tuple[datetime, datetime]:
    """Return the calendar week, month or year that is `step` away from that of `day`."""
    firsts = {
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }
    first = _midnight(firsts[unit])
    return _shifted(first, unit, step), _shifted(first, unit, step + 1)


def _shifted(moment: datetime, unit: str, count: int) -> datetime:
    """Hours are time that has passed. Days and longer keep the time on the clock."""
    if unit in ("minute", "hour"):
        return moment.astimezone(UTC) + timedelta(**{f"{unit}s": count})
    if unit in ("day", "week"):
        return moment + timedelta(**{f"{unit}s": count})
    months = moment.year * 12 + moment.month - 1 + count * (12 if unit == "year" else 1)
    first = moment.replace(year=months // 12, month=months % 12 + 1, day=1)
    same_day = first + timedelta(days=moment.day - 1)
    return same_day if same_day.month == first.month else same_day - timedelta(days=same_day.day)


def _midnight(day: date) -> datetime:
    return dt_util.start_of_local_day(day)
