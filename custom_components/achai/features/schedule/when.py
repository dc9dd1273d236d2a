"""When something is due: at a moment, or at a time on the home's clock."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...language import TranslatedError
from .wording import DAYS

LONGEST_SECONDS = 366 * 86_400


@dataclass(frozen=True, slots=True)
class When:
    """Has either `moment` or `local`."""

    moment: float = 0
    local: str = ""
    """A date and time with no zone, so that it follows summer time and a change of zone."""
    days: tuple[int, ...] = ()
    """The weekdays on which it repeats. Monday is 0."""

    @property
    def due(self) -> float:
        """Return the moment. Of an hour that comes twice it is the first; a skipped one is late."""
        if not self.local:
            return self.moment
        zone = dt_util.get_default_time_zone()
        return datetime.fromisoformat(self.local).replace(tzinfo=zone).timestamp()

    def after(self, moment: float) -> When:
        """Return the first time, from this one on, that is later than `moment`."""
        start = datetime.fromisoformat(self.local)
        day = max(start.date(), _date_of(moment) - timedelta(days=1))
        while True:
            when = replace(self, local=datetime.combine(day, start.time()).isoformat())
            if when.due > moment and (not self.days or day.weekday() in self.days):
                return when
            day += timedelta(days=1)


def read_when(arguments: Json, now: float) -> When:
    """Read `seconds`, or `at` with an optional `date` and `days`, or raise `TranslatedError`."""
    seconds, at, day, days = map(arguments.get, ("seconds", "at", "date", "days"))
    if (seconds is None) == (not at) or (not at and (day or days)):
        raise TranslatedError("schedule", "one_time")
    if seconds is not None:
        when = When(now + min(seconds, LONGEST_SECONDS + 1))
    else:
        try:
            clock = time.fromisoformat(str(at).zfill(5))
            first = date.fromisoformat(day) if day else _date_of(now)
        except ValueError:
            raise TranslatedError("schedule", "bad_time") from None
        if clock.tzinfo or abs(first - _date_of(now)).days > 366:
            raise TranslatedError("schedule", "bad_time" if clock.tzinfo else "out_of_range")
        weekdays = tuple(sorted({DAYS.index(name) for name in days or ()}))
        when = When(local=datetime.combine(first, clock).isoformat(), days=weekdays)
        if weekdays or not day:
            when = when.after(now)
    if not now < when.due <= now + LONGEST_SECONDS:
        raise TranslatedError("schedule", "out_of_range")
    return when


def _date_of(moment: float) -> date:
    return dt_util.as_local(dt_util.utc_from_timestamp(moment)).date()
