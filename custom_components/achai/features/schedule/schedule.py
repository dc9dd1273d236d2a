"""A schedule: what it is, when it is due, and how it is put into words.

The dataclasses are stored as JSON under their field names, so renaming one needs a migration.
"""

import secrets
from calendar import monthrange
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import HomeAssistant
from homeassistant.util import dt as dt_util

from ...agent.effects import Effect, Level
from ...agent.encoding import Json
from ...agent.entities import call_with_current_ids, moves, registry_ids, renamed, with_registry_ids
from ...agent.request import Caller, Request
from ...home.risk import default_parts
from ...language import TranslatedError, table, translate
from ...reflex.days import say_clock, say_day, say_duration
from ...reflex.times import DAYS, LEAP_YEAR
from ..base.messages import Recipient


def say(key: str, language: str, /, **values: object) -> str:
    """Return a text from `schedule.toml`."""
    return translate("schedule", key, language, **values)


LONGEST_SECONDS = 366 * 86_400
ARRIVES, LEAVES = "arrives_home", "leaves_home"
_NO_TIME = 2.0**32
"""The moment of what waits for a person instead of a time. It sorts last."""


@dataclass(frozen=True, slots=True)
class When:
    """When something is due: at the timestamp `moment`, or at `local` on the home's clock."""

    moment: float = 0
    local: str = ""
    """A date and time with no zone, so that it follows summer time and a change of zone."""
    days: tuple[int, ...] = ()
    """The weekdays on which it repeats. Monday is 0."""
    monthday: int = 0
    """The day of the month on which it repeats. A shorter month has it on its last day."""
    month: int = 0
    """With `monthday`, the month in which it repeats each year."""
    presence: str = ""
    """`ARRIVES` or `LEAVES`, if it waits for its person to do that."""

    @property
    def repeats(self) -> bool:
        """Return whether it is due more than once."""
        return bool(self.days or self.monthday)

    def falls_on(self, day: date) -> bool:
        """Return whether its way of repeating includes a day."""
        if not self.monthday:
            return not self.days or day.weekday() in self.days
        last = monthrange(day.year, day.month)[1]
        return self.month in (0, day.month) and day.day == min(self.monthday, last)

    def day_arguments(self) -> Json:
        """Return the arguments that `read_when` would take for its day or days."""
        if self.monthday:
            day = date(LEAP_YEAR, self.month or 1, self.monthday)
            return {"date": day.isoformat(), "every": "year" if self.month else "month"}
        days = [DAYS[day] for day in self.days]
        return {"days": days} if days else {"date": self.local.partition("T")[0]}

    @property
    def due(self) -> float:
        """Return the timestamp. At a summer-time change, take the first of a doubled hour.

        A time in a skipped hour comes an hour later.
        """
        if not self.local:
            return self.moment
        zone = dt_util.get_default_time_zone()
        return datetime.fromisoformat(self.local).replace(tzinfo=zone).timestamp()

    def after(self, moment: float) -> When:
        """Return the first time, from this one on, that is later than `moment`."""
        start = datetime.fromisoformat(self.local)
        day = max(start.date(), _date_of(moment) - timedelta(days=1))
        while True:
            if self.falls_on(day):
                when = replace(self, local=datetime.combine(day, start.time()).isoformat())
                if when.due > moment:
                    return when
            day += timedelta(days=1)


def read_when(arguments: Json, now: float) -> When:
    """Read `seconds`, or `at` with any `date`, `days` or `every`, or raise `TranslatedError`."""
    seconds, at, day, days, every = map(arguments.get, ("seconds", "at", "date", "days", "every"))
    if presence := arguments.get("when"):
        if seconds is not None or at or day or days or every:
            raise TranslatedError("schedule", "time_or_presence")
        return When(_NO_TIME, presence=presence)
    if every and (days or not day):
        raise TranslatedError("schedule", "needs_date")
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
        if clock.tzinfo:
            raise TranslatedError("schedule", "bad_time")
        if every:
            return _on_date_every(every, first, clock, now)
        if abs(first - _date_of(now)).days > 366:
            raise TranslatedError("schedule", "out_of_range")
        weekdays = tuple(sorted({DAYS.index(name) for name in days or ()}))
        when = When(local=datetime.combine(first, clock).isoformat(), days=weekdays)
        if weekdays or not day:
            when = when.after(now)
    if not now < when.due <= now + LONGEST_SECONDS:
        raise TranslatedError("schedule", "out_of_range")
    return when


def _on_date_every(every: str, day: date, clock: time, now: float) -> When:
    """Return the next time of something monthly or yearly. A date ahead is its first."""
    today = _date_of(now)
    start = datetime.combine(day if 0 < (day - today).days <= 366 else today, clock)
    month = day.month if every == "year" else 0
    return When(local=start.isoformat(), monthday=day.day, month=month).after(now)


def local_time(when: When) -> datetime:
    """Return what the home's clock is set to show when it is due."""
    if when.local:
        return datetime.fromisoformat(when.local)
    return dt_util.as_local(dt_util.utc_from_timestamp(when.moment))


def _date_of(moment: float) -> date:
    return dt_util.as_local(dt_util.utc_from_timestamp(moment)).date()


KINDS = ("timer", "alarm", "reminder", "command", "prompt")
ACTING_KINDS = ("command", "prompt")
"""The kinds that do something. The others only ring."""


@dataclass(frozen=True, slots=True)
class Origin:
    """Who set a schedule, and where."""

    language: str
    user_id: str | None = None
    personal: bool = False
    """The user is a person, who owns the schedule, and not a system user."""
    device_id: str | None = None
    satellite_id: str | None = None
    channel: str = ""
    conversation_id: str = ""
    agent_id: str = ""
    agent: str = ""
    """The agent's subentry, which outlasts a renaming of its entity."""
    in_group: bool = False
    time: float = 0

    @classmethod
    def of(cls, request: Request, agent: str) -> Origin:
        """Return the origin of a request."""
        caller = request.caller
        return cls(
            request.phrases.language,
            caller.user.id if caller.user else None,
            caller.person is not None,
            caller.device_id,
            caller.satellite_id,
            request.channel,
            request.conversation_id,
            request.agent_id,
            agent,
            caller.in_group,
            request.arrived,
        )


@dataclass(frozen=True, slots=True)
class Schedule:
    """One timer, alarm, reminder, delayed command or scheduled prompt."""

    kind: str
    when: When
    origin: Origin
    label: str = ""
    """Its name, what to be reminded of, the prompt, or the command in words."""
    id: str = field(default_factory=lambda: secrets.token_hex(5))
    tool: str = ""
    arguments: Json = field(default_factory=dict)
    granted: tuple[Effect, ...] = ()
    """The command's effects as approved when it was set. It may have no others when it runs."""
    paused: float | None = None
    """The seconds that a paused timer has left."""
    length: int = 0
    """The seconds that a timer was set for, by which it is known as "the 5 minute timer"."""
    native_id: str = ""
    """The id of HA's own timer, if a device is counting this one down."""
    native_list: str = ""
    """The timer list entity that holds it, if one does."""
    ended: bool = False
    """It will not be due again, but is still firing or has an `outcome` to be read."""
    outcome: str = ""
    """Private text from its last firing that reached nobody. Its owner reads it in the list."""
    firing: float | None = None
    """The due time that is being fired, until that is delivered. It shows an interruption."""
    outside: bool = False
    """A model wrote its label with outside text in its context."""
    held: bool = False
    """It is on hold, as the user who set it is disabled."""
    registered: dict[str, str] = field(default_factory=dict)
    """The entity registry's id of its satellite, by entity id."""
    since: float = 0
    """What the clock read when it was set, or last rang."""
    retry: When | None = None
    """A due time that the clock may have jumped over, to be restored if the clock comes back."""
    retry_before: float = 0
    """The clock has come back once it reads earlier than this."""
    firings: int = 0
    """How often it has begun to fire. The key of each firing's message has this number."""
    fired: float = 0
    """When it last began to fire."""
    to: Recipient | None = None
    """Whom a reminder is for, if not for whoever set it."""
    sender: str = ""
    """With `to`, the name of whoever wrote its label."""
    was_home: bool | None = None
    """Where its person was last known to be, if it waits for them to arrive or leave."""

    @property
    def is_hidden(self) -> bool:
        """Return whether it is over, and kept only in case of an interruption or a wrong clock."""
        return self.ended and not self.outcome

    @property
    def owner(self) -> str | None:
        """Return the person's id, or nothing for the household."""
        return self.origin.user_id if self.origin.personal else None

    @property
    def person(self) -> str | None:
        """Return the id of the one person whom it is for."""
        if self.to is None:
            return self.owner
        return self.to.id if self.to.kind == "person" else None

    @property
    def is_personal(self) -> bool:
        """Return whether it was set by a person or for one, so that events omit its label."""
        return bool(self.owner or self.person)

    def with_registry_ids(self, hass: HomeAssistant) -> Schedule:
        """Return it with its entities' registry ids, so that it can follow them when renamed."""
        registered = registry_ids(hass, filter(None, [self.origin.satellite_id]))
        return replace(
            self,
            granted=with_registry_ids(hass, self.granted, default_parts(hass)),
            registered=registered,
        )

    def with_current_ids(self, hass: HomeAssistant) -> Schedule:
        """Return it with the entity ids that its entities have now."""
        arguments, granted = call_with_current_ids(
            hass, self.arguments, self.granted, default_parts(hass)
        )
        satellite = renamed(self.origin.satellite_id, moves(hass, self.registered))
        origin = replace(self.origin, satellite_id=satellite)
        return replace(self, arguments=arguments, granted=granted, origin=origin)

    def is_own(self, caller: Caller) -> bool:
        """Return whether it is for the caller, and not for the household or another person."""
        return caller.person is not None and caller.person.id == self.person

    def is_for(self, caller: Caller, *, everyone: bool = False) -> bool:
        """Return whether it is by or for the caller, or the household's. Admins may see all."""
        person = caller.person
        if self.native_list and not caller.may(POLICY_CONTROL, self.native_list):
            return False
        if self.owner is None or self.is_own(caller):
            return True
        return person is not None and (person.id == self.owner or (everyone and person.is_admin))


def schedule_from_json(data: Json) -> Schedule:
    """Rebuild a stored schedule."""
    times = {
        key: When(**data[key] | {"days": tuple(data[key]["days"])})
        for key in ("when", "retry")
        if key == "when" or data.get(key)
    }
    granted = tuple(Effect(**e | {"level": Level(e["level"])}) for e in data["granted"])
    values: Json = data | times | {"origin": Origin(**data["origin"]), "granted": granted}
    values["to"] = Recipient(**data["to"]) if data.get("to") else None
    return Schedule(**values)


_REPEATS = {(0, 1, 2, 3, 4, 5, 6): "daily", (0, 1, 2, 3, 4): "weekdays", (5, 6): "weekends"}


def timing(when: When, now: float, language: str) -> str:
    """Return "in 5 minutes" or "at 7 am every weekday"."""
    if not when.local and not when.presence:
        return say("in", language, duration=say_duration(when.due - now, language))
    return _clock_and_day(when, language)


def _clock_and_day(when: When, language: str) -> str:
    if when.presence:
        return say(when.presence, language)
    local = local_time(when)
    if when.month:
        month = table(language, "days")["say"]["months"][when.month - 1]
        day = say("yearly", language, day=when.monthday, month=month)
    elif when.monthday:
        day = say("month_end" if when.monthday == 31 else "monthly", language, day=when.monthday)
    elif when.days in _REPEATS:
        day = say(_REPEATS[when.days], language)
    elif when.days:
        names = say("comma", language).join(say(DAYS[day], language) for day in when.days)
        day = say("every", language, days=names)
    else:
        day = say_day(local.date(), dt_util.now().date(), language)
    return say("at", language, time=say_clock(local.time(), language), day=day)


def timing_of(schedule: Schedule, now: float, language: str) -> str:
    """Return when a schedule is due, or why it is not."""
    if schedule.ended or schedule.held:
        return say("over" if schedule.ended else "held", language)
    if schedule.paused is not None:
        return say("paused", language, duration=say_duration(schedule.paused, language))
    return timing(schedule.when, now, language)


def title(schedule: Schedule, language: str) -> str:
    """Return "Timer (pasta)" or "Reminder for Tom (feed the cat)"."""
    kind = say(schedule.kind, language)
    if schedule.to:
        kind = say("reminder_for", language, name=schedule.to.name or say("everyone", language))
    if not schedule.label:
        return kind
    return say("labelled", language, kind=kind, label=schedule.label)


def name_of(schedule: Schedule, language: str, *, timed: bool = False) -> str:
    """Return what tells it from others: its label, else its length, else or if `timed` its time."""
    name = title(schedule, language)
    if not schedule.label and schedule.length:
        name = say("labelled", language, kind=name, label=say_duration(schedule.length, language))
    if timed or not (schedule.label or schedule.length):
        return say("timed", language, what=name, when=_clock_and_day(schedule.when, language))
    return name


def describe(schedule: Schedule, now: float, language: str) -> str:
    """Return a sentence for a list."""
    if schedule.ended:
        return schedule.outcome
    when = timing_of(schedule, now, language)
    line = say("line", language, what=title(schedule, language), when=when)
    return f"{line} {say('last_time', language)}{schedule.outcome}" if schedule.outcome else line
