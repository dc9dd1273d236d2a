"""A period as people say it, in Home Assistant's time zone."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from homeassistant.util import dt as dt_util

from ...agent.tool import ToolError
from ...language.text import fold

_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_MONTHS = (
    "january february march april may june july august september october november december".split()
)
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
_STEPS = {"last": -1, "previous": -1, "this": 0, "current": 0, "next": 1}
_DAYS = {
    "day before yesterday": -2,
    "yesterday": -1,
    "last": -1,  # As in "last night".
    "today": 0,
    "this": 0,
    "tomorrow": 1,
    "day after tomorrow": 2,
}
_HOURS = {"morning": (6, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (18, 32)}
# A model that is spoken to in Chinese often fills the argument in Chinese.
_ENGLISH = dict(
    pair.split("=")
    for pair in (
        "前天=day before yesterday,昨天=yesterday,昨日=yesterday,今天=today,今日=today,"
        "明天=tomorrow,后天=day after tomorrow,昨晚=last night,今晚=tonight,明晚=tomorrow night,"
        "早上=morning,上午=morning,下午=afternoon,晚上=evening,今年=this year,去年=last year,"
        "最近=past,过去=past,過去=past,未来=coming,本=this,这=this,上=last,下=next,周末=weekend,"
        "分钟=minute,小时=hour,天=day,星期=week,周=week,个月=month,年=year,个=,到=to,至=to,"
        "本月=this month,上月=last month,"
        "十二=12,十一=11,一=1,两=2,二=2,三=3,四=4,五=5,六=6,七=7,八=8,九=9,十=10"
    ).split(",")
)
_ENGLISH |= {
    f"{week}{day}": name
    for week in ("周", "星期")
    for day, name in zip("一二三四五六日天", [*_WEEKDAYS, "sunday"], strict=True)
}
_TENS = re.compile("([二三四五六七八九])十([一二三四五六七八九]?)")
_CHINESE = re.compile("|".join(sorted(_ENGLISH, key=len, reverse=True)))
_UNIT = r"(minute|hour|day|week|month|year)s?"


@dataclass(frozen=True, slots=True)
class Period:
    """From `start` up to `end`. Both are in UTC, as local times subtract wrongly across DST."""

    start: datetime
    end: datetime

    def __str__(self) -> str:
        return f"{clock(self.start.timestamp())} to {clock(self.end.timestamp())}"


def clock(timestamp: float, pattern: str = "%a %Y-%m-%d %H:%M") -> str:
    """Return the local time. It has the weekday, which small models cannot work out."""
    return format(datetime.fromtimestamp(timestamp, dt_util.get_default_time_zone()), pattern)


def past_period(text: str, most_days: int) -> Period:
    """Return the part of the period that has gone by."""
    now = dt_util.utcnow()
    period = _read(text, now, ahead=False)
    if period.start >= now:
        raise ToolError(f"That period is still to come. It is {clock(now.timestamp())}.")
    period = Period(period.start, min(period.end, now))
    if (period.end - period.start).days > most_days:
        raise ToolError(f"The period may be {most_days} days at most.")
    return period


def coming_period(text: str) -> Period:
    """Return the part of the period that is still to come."""
    now = dt_util.utcnow()
    period = _read(text, now, ahead=True)
    if period.end <= now:
        raise ToolError(f"That period is over. It is {clock(now.timestamp())}.")
    return Period(max(period.start, now), period.end)


def _read(text: str, now: datetime, *, ahead: bool) -> Period:
    said = _TENS.sub(lambda found: f"{_ENGLISH[found[1]]}{_ENGLISH.get(found[2], 0)}", fold(text))
    said = _CHINESE.sub(lambda found: f" {_ENGLISH[found[0]]} ", said).replace("_", " ")
    said = re.sub(r"(?<=\d) ?h\b", " hour", said)
    said = " ".join(word for word in said.split() if word not in ("the", "in", "on", "from"))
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
    if found := re.fullmatch(rf"({'|'.join(_MONTHS)})(?: (\d{{4}}))?|(\d+) ?月份?", said):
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
