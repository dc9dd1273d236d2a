"""Reads a rule's times of day, periods, days and end, from the parts of a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta

from homeassistant.util import dt as dt_util

from ....agent.encoding import Json
from ....home.catalog import Entity
from ....language.patterns import Patterns
from ....reflex import NoParseError
from ....reflex.days import read_days
from ....reflex.times import DAYS, SpokenTime, read_duration, read_spoken_time
from ..rule import SUN_EVENTS, Period, TimeOfDay

DARK = Period(TimeOfDay("sunset"), TimeOfDay("sunrise"))
DAYLIGHT = Period(TimeOfDay("sunrise"), TimeOfDay("sunset"))

_MIDNIGHT = TimeOfDay("00:00")
_DAY = timedelta(days=1)
_GROUPS = {"daily": DAYS, "weekdays": DAYS[:5], "weekends": DAYS[5:]}
_NIGHT_ENDS = 6
# What an hour with no am or pm means in "after 8", in "before 7", and in "on weekdays at 7".
_LATE, _EARLY, _GETTING_UP = range(19, 24), range(5, 10), range(6, 10)


class DoubtError(Exception):
    """The sentence is a rule, once a question is answered. `key` names it in the language file."""

    def __init__(self, key: str, candidates: Sequence[Entity] = ()) -> None:
        super().__init__(key)
        self.key, self.candidates = key, tuple(candidates)


def moment(language: Patterns, text: str) -> TimeOfDay | SpokenTime:
    """Read a time by the sun, or a clock time that may still be am or pm."""
    for found in language.fullmatches("sun_time", text):
        if offset := read_duration(found["offset"]) if "offset" in found else 0:
            offset *= -1 if "before" in found else 1
        if offset is not None:
            return TimeOfDay(language.words["sun"][found["sun"]], offset)
    spoken = read_spoken_time(text)
    if spoken is None or spoken.day or not spoken.readings:
        raise NoParseError
    return spoken


def opposite(period: Period) -> Period:
    """Return the other days, or the rest of the day."""
    if not period.days:
        return Period(period.before, period.after)
    if period.after or period.before or len(period.days) == len(DAYS):
        raise NoParseError
    return Period(days=tuple(day for day in DAYS if day not in period.days))


@dataclass(slots=True)
class Timing:
    """Gathers what a sentence says of time. The parts explain each other, so ask at the end."""

    language: Patterns
    answer: SpokenTime | None = None
    """The answer to "am or pm?"."""
    days: tuple[str, ...] = ()
    until: float | None = None
    repeats: bool = False
    """It was said to hold on more than one day."""
    _at: TimeOfDay | SpokenTime | None = None
    _part: Json = field(default_factory=dict)
    """The entry of `[words.part]` for "in the morning" or the like."""
    _spans: list[tuple[TimeOfDay | SpokenTime | None, TimeOfDay | SpokenTime | None, bool]] = field(
        default_factory=list
    )
    """Each period's start and end, and whether it is excepted."""

    def add(self, kind: str, found: dict[str, str]) -> None:
        """Take in the groups of a pattern, or raise `NoParseError` if they make no sense."""
        if part := found.get("part"):
            self._add_part(self.language.words["part"][part], excepted="not" in found)
        if kind == "time":
            if self._at:
                raise NoParseError
            self._at = moment(self.language, found["time"])
        elif kind == "period" and not part:
            after, before = (
                moment(self.language, found[end]) if end in found else None
                for end in ("after", "before")
            )
            self._spans.append((after, before, "not" in found))
        elif kind == "days":
            self._add_days(found)
        elif kind == "date":
            self._add_date(found["date"])
        elif kind == "end":
            self._end_at(_end(found))
            self.repeats = True

    def trigger(self, *, getting_up: bool = False) -> TimeOfDay | None:
        """Return the time at which to act. `getting_up` says that the action suits a morning."""
        if self._at is None:
            return None
        is_routine = getting_up and 0 < len(self.days) < len(DAYS)
        at = _one_of(self._options(self._at), _GETTING_UP if is_routine else ())
        self.drop_part()
        return at

    def drop_part(self) -> None:
        """Forget "every morning", which says nothing more of a rule for sunrise."""
        self._part = {}

    def periods(self) -> list[Period]:
        """Return the conditions. Call `trigger` first, which uses up "in the morning"."""
        found = []
        for after, before, excepted in self._spans:
            period = self._period(after, before)
            found.append(opposite(period) if excepted else period)
        if self._part and not self._spans:
            found.append(Period(TimeOfDay(self._part["after"]), TimeOfDay(self._part["before"])))
        if 0 < len(self.days) < len(DAYS):
            found.append(Period(days=self.days))
        return found

    def _add_part(self, part: Json, *, excepted: bool) -> None:
        if excepted or "hours" not in part:
            self._spans.append((TimeOfDay(part["after"]), TimeOfDay(part["before"]), excepted))
        elif self._part and self._part != part:
            raise NoParseError
        else:
            self._part = part

    def _add_days(self, found: dict[str, str]) -> None:
        words = self.language.words["weekday"]
        days = next((days for name, days in _GROUPS.items() if name in found), ())
        if "first" in found:
            first, last = (DAYS.index(words[found[end]]) for end in ("first", "last"))
            days = (DAYS * 2)[first : first + (last - first) % 7 + 1]
        days = days or tuple(day for word, day in words.items() if word in found["named"])
        self._keep_days([day for day in DAYS if (day in days) != ("not" in found)])
        self.repeats = True

    def _keep_days(self, days: Sequence[str]) -> None:
        self.days = tuple(day for day in self.days or DAYS if day in days)
        if not self.days:
            raise NoParseError

    def _add_date(self, text: str) -> None:
        """Read "today" or "this weekend": days within the week to come, and then no more."""
        today = dt_util.now().date()
        if not (days := read_days(text, today)) or days.last < today:
            raise NoParseError
        end = _start_of(days.last + _DAY)
        if days.hours:
            first, last = days.hours
            if last == 24:  # A night goes on after midnight.
                if days.first != today:
                    raise NoParseError
                last = _NIGHT_ENDS
                end += timedelta(hours=last)
                if dt_util.now().hour < last:
                    raise NoParseError  # This night, or the next?
            ends = {"after": f"{first:02}:00", "before": f"{last:02}:00"}
            self._add_part(ends | {"hours": [first, last]}, excepted=False)
        if days.first > today:
            if (days.last - today).days >= len(DAYS):
                raise NoParseError
            count = (days.last - days.first).days + 1
            self._keep_days((DAYS * 2)[days.first.weekday() :][:count])
        self._end_at(end)
        self.repeats |= days.first != days.last

    def _end_at(self, end: datetime) -> None:
        if self.until or end <= dt_util.now():
            raise NoParseError
        self.until = end.timestamp()

    def _options(self, said: TimeOfDay | SpokenTime, *, in_part: bool = True) -> list[TimeOfDay]:
        if isinstance(said, TimeOfDay):
            return [said]
        clocks = list(filter(said.allows, said.readings))
        if not clocks and said.night:  # "1 at night"
            clocks = [clock for clock in said.readings if clock.hour < _NIGHT_ENDS]
        if self._part and in_part:
            first, last = self._part["hours"]
            clocks = [c for c in clocks if (c.hour - first) % 24 <= (last - first) % 24]
        if len(clocks) > 1 and self.answer:
            clocks = list(filter(replace(self.answer, day={}).allows, clocks))
        if not clocks:
            raise NoParseError
        return [TimeOfDay(f"{clock:%H:%M}") for clock in clocks]

    def _period(
        self, after: TimeOfDay | SpokenTime | None, before: TimeOfDay | SpokenTime | None
    ) -> Period:
        if after and before:
            starts = self._options(after)
            ends = replace(self, answer=None)._options(before, in_part=False)  # noqa: SLF001
            if len(starts) > 1 and len(ends) > 1:
                raise DoubtError("which_start")
            if len(starts) + len(ends) > 2 and {starts[0].at, ends[0].at} & set(SUN_EVENTS):
                raise NoParseError
            # "From 11 pm to 6" and "from 9 to 5 pm" are the shorter of their two readings.
            start, end = min(((s, e) for s in starts for e in ends), key=_length)
            if start == end:
                raise NoParseError
            return Period(start, end)
        if before:
            return Period(before=_one_of(self._options(before), _EARLY))
        assert after
        start = _one_of(self._options(after), _LATE)
        is_night = start.at == "sunset" or start == _MIDNIGHT
        return Period(start, DARK.before if is_night else None)


def _one_of(options: list[TimeOfDay], likely: Sequence[int]) -> TimeOfDay:
    if len(options) > 1 and not (options := [o for o in options if int(o.at[:2]) in likely]):
        raise DoubtError("which_half")
    return options[0]


def _length(ends: tuple[TimeOfDay, TimeOfDay]) -> int:
    if any(end.at in SUN_EVENTS for end in ends):
        return 0
    start, end = (int(end.at[:2]) * 60 + int(end.at[3:]) for end in ends)
    return (end - start - 1) % 1440


def _end(found: dict[str, str]) -> datetime:
    """Return when a rule ends. "Until Friday" takes in all of Friday."""
    now = dt_util.now()
    if "length" in found:
        if not (seconds := read_duration(found["length"])):
            raise NoParseError
        return dt_util.utcnow() + timedelta(seconds=seconds)
    if days := read_days(found["date"], now.date()):
        if days.hours:
            return _start_of(days.first) + timedelta(hours=days.hours[1])
        # "Until March" and "until next week" end when those begin.
        is_ahead = days.first != days.last and days.first > now.date() and "through" not in found
        return _start_of(days.first if is_ahead else days.last + _DAY)
    spoken = read_spoken_time(found["date"])
    if not spoken or not (at := spoken.arguments()) or at.keys() != {"at", "date"}:
        raise NoParseError
    day, clock = date.fromisoformat(at["date"]), time.fromisoformat(at["at"])
    return datetime.combine(day, clock, now.tzinfo)


def _start_of(day: date) -> datetime:
    return dt_util.start_of_local_day(day)
