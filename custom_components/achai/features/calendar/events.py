"""An event in Home Assistant's time zone: whether some words mean it, and how it is said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import groupby

from homeassistant.components.calendar import CalendarEvent
from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...agent.phrasebook import Phrasebook
from ...language import table
from ...language.patterns import patterns_of
from ...language.text import fold, has_han, one_line, words
from ...reflex.days import Days, say_clock, say_day

PATTERNS = patterns_of("calendar")
DAY = timedelta(days=1)

_MOST_SPOKEN = 10


@dataclass(frozen=True, slots=True)
class Event:
    """From `start` up to `end`, in local time. An all-day event runs from midnight to midnight."""

    summary: str
    start: datetime
    end: datetime
    all_day: bool = False
    location: str = ""

    @classmethod
    def of(cls, event: CalendarEvent) -> Event:
        """Take one of HA's events."""
        start, end = event.start_datetime_local, event.end_datetime_local
        summary, location = one_line(event.summary or ""), one_line(event.location or "")
        return cls(summary, start, end, event.all_day, location)

    @classmethod
    def from_json(cls, data: Json) -> Event:
        """Take an event of a tool's result."""
        start, end = (dt_util.as_local(datetime.fromisoformat(data[k])) for k in ("start", "end"))
        return cls(data["summary"], start, end, "all_day" in data, data.get("location", ""))

    def as_json(self) -> Json:
        """Return it as HA's own tool does, with the weekday, which small models cannot work out."""
        start, end = (at.date() if self.all_day else at for at in (self.start, self.end))
        data = {"summary": self.summary, "start": start.isoformat(), "end": end.isoformat()}
        more = {"weekday": f"{start:%A}", "all_day": self.all_day, "location": self.location}
        return data | {key: value for key, value in more.items() if value}

    @property
    def last_day(self) -> date:
        """Return the last day that it takes up any of."""
        return max(self.start, self.end - timedelta(seconds=1)).date()

    def overlaps(self, start: datetime, end: datetime) -> bool:
        """Return whether any of it lies in a span. An event may have no length."""
        return self.start < end and (self.end > start or self.start >= start)


def midnight(day: date) -> datetime:
    """Return the start of a local day."""
    return dt_util.start_of_local_day(day)


def bounds(days: Days) -> tuple[datetime, datetime]:
    """Return the local times at which some days start and end."""
    first, last = days.hours or (0, 24)
    return midnight(days.first) + timedelta(hours=first), midnight(days.last) + timedelta(
        hours=last
    )


def telling_words(text: str) -> list[str]:
    """Return the stems that tell one event from another: "dentist" of "my dentist appointment"."""
    text = fold(text)
    for pattern in PATTERNS()["untelling"]:
        text = pattern.sub(" ", text)
    # Chinese has no spaces, so a run of characters is one word.
    return [w for run in text.split() for w in ([run] if has_han(run) else map(_stem, words(run)))]


def _stem(word: str) -> str:
    stem = re.sub(r"(?<=\w{3})(?:ing|ed|e)$", "", word)
    return re.sub(r"(\w)\1$", r"\1", stem) if word.isalpha() else word


def is_about(title: str, wanted: Sequence[str]) -> bool:
    """Return whether a title has all of some `telling_words`."""
    folded, stems = fold(title), set(map(_stem, words(title)))
    return all(word in (folded if has_han(word) else stems) for word in wanted)


@dataclass(frozen=True, slots=True)
class Wording:
    """Says events and their times in one language."""

    phrases: Phrasebook

    def part(self, key: str, /, **values: object) -> str:
        """Return a part of a sentence."""
        return str(table(self.phrases.language, "calendar")[key].format(**values)).strip()

    def say(self, key: str, /, **values: object) -> str:
        """Return a sentence."""
        text = self.part(key, **values)
        return text[:1].upper() + text[1:]

    def title(self, event: Event) -> str:
        """Return its name. A shared calendar may give none."""
        return event.summary or self.part("untitled")

    def day(self, day: date, *, bare: bool = False) -> str:
        """Return "tomorrow" or "on Friday 5 March"."""
        return say_day(day, dt_util.now().date(), self.phrases.language, bare=bare)

    def clock(self, at: time) -> str:
        """Return "3 pm"."""
        return say_clock(at, self.phrases.language)

    def span(self, start: datetime, end: datetime) -> str:
        """Return "tomorrow", "tomorrow from 3 pm to 4 pm" or "from Monday … to Sunday …"."""
        whole = start.time() == end.time() == time()
        return self.when(Event("", start, end, whole), with_end=True)

    def when(self, event: Event, *, with_end: bool = False) -> str:
        """Return "tomorrow at 3 pm", or the first and last day of an event of several days."""
        first, start, end = event.start.date(), event.start.time(), event.end.time()
        if event.last_day > first and (event.all_day or event.end - event.start > DAY):
            days = self.day(first, bare=True), self.day(event.last_day, bare=True)
            if event.all_day:
                return self.part("days", first=days[0], last=days[1])
            last = self.day(event.end.date(), bare=True)
            return self.part(
                "days",
                first=self.part("day_at", day=days[0], start=self.clock(start)),
                last=self.part("day_at", day=last, start=self.clock(end)),
            )
        if event.all_day:
            return self.day(first)
        key = "day_from_to" if with_end and event.end > event.start else "day_at"
        return self.part(key, day=self.day(first), start=self.clock(start), end=self.clock(end))

    def length(self, event: Event) -> str:
        """Return "1 hour and 30 minutes". Days are counted on the clock, and hours as they pass."""
        if event.all_day:
            counts = {"day": (event.end.date() - event.start.date()).days}
        else:
            hours, minutes = divmod(
                round((event.end.timestamp() - event.start.timestamp()) / 60), 60
            )
            counts = {"day": hours // 24, "hour": hours % 24, "minute": minutes}
        parts = [
            self.part(f"{unit}_count" if n > 1 else f"one_{unit}", count=n)
            for unit, n in counts.items()
            if n
        ]
        return self.part("length_joint", a=parts[0], b=parts[1]) if parts[1:] else "".join(parts)

    def agenda(self, events: Sequence[Event], since: date, total: int) -> str:
        """Say events day by day. One that began before `since` is said under that day."""
        sentences = []
        for day, group in groupby(events[:_MOST_SPOKEN], key=lambda e: max(e.start.date(), since)):
            entries = self.phrases.join([self._entry(event, day) for event in group])
            sentences.append(self.say("day_has", day=self.day(day, bare=True), events=entries))
        if total > _MOST_SPOKEN:
            sentences.append(self.say("more", count=total - _MOST_SPOKEN))
        return self.phrases.sentences(sentences)

    def _entry(self, event: Event, day: date) -> str:
        title, last = self.title(event), self.day(event.last_day, bare=True)
        if event.all_day or event.start.date() < day:
            if event.last_day > day:
                return self.part("entry_until", title=title, end=last)
            if event.all_day:
                return self.part("entry_all_day", title=title)
            return self.part("entry_until", title=title, end=self.clock(event.end.time()))
        return self.part("entry_at", title=title, start=self.clock(event.start.time()))
