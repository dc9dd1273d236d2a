"""Answers a question from the events that were read. No answer claims more than they show."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...language.text import fold, words
from .events import PATTERNS, Event, Wording, telling_words


@dataclass(frozen=True, slots=True)
class Question:
    """One question. Its `kind` is a key of the patterns in `calendar.toml`."""

    kind: str
    subject: str
    start: datetime
    end: datetime
    span: str
    """How to say when was asked about. It is empty if the question did not say."""
    wording: Wording
    at_home: frozenset[tuple[str, ...]]
    """The words of the home's name, and of its rooms' names."""

    def answer(self, data: Json) -> str:
        """Return the answer, or nothing if the events do not give one."""
        say, phrases = self.wording.say, self.wording.phrases
        events = [Event.from_json(event) for event in data["events"]]
        failed = data.get("unreadable_calendars", [])
        note = say("unreadable", names=phrases.join(failed)) if failed else ""
        if failed and not events:  # "Nothing" might be untrue.
            return note
        text = self._answer(events, data["total"], is_whole=not failed)
        return text and phrases.sentences([text, note])

    def _answer(self, events: list[Event], total: int, *, is_whole: bool) -> str:
        wording, say = self.wording, self.wording.say
        if not events:
            if telling_words(self.subject):
                return ""
            key = self.kind if self.kind in ("free", "busy") else "nothing"
            return say(key, span=self.span or wording.part("ahead"))
        agenda = wording.agenda(events, self.start.date(), total)
        timed = [event for event in events if not event.all_day]
        match self.kind:
            case "agenda" | "find":
                return agenda
            case "count":
                count = say("one_event" if total == 1 else "event_count", count=total)
                return wording.phrases.sentences([count, agenda])
            case "free" | "busy":
                return wording.phrases.sentences(
                    [say("taken" if timed else "only_all_day"), agenda]
                )
            case "away":
                return self._away(events, total, is_whole=is_whole)
            case "next":
                coming = [event for event in events if event.start >= dt_util.now()]
                return self._told("next", coming[0]) if coming else agenda
            case "last" if total > len(events):
                return agenda
            case "first" | "last":
                return self._told(self.kind, (timed or events)[-(self.kind == "last")])
        return self._about(events)

    def _about(self, events: Sequence[Event]) -> str:
        """Answer when, where or how long, for the next event of each title that fits."""
        wanted = set(telling_words(self.subject))
        by_title: dict[str, Event] = {}
        for event in events:
            by_title.setdefault(fold(event.summary), event)
        firsts = list(by_title.values())
        # "Where is the car?" is not about the event "Car service".
        if self.kind in ("where", "how_long") and not PATTERNS().search(
            "occasion", fold(self.subject)
        ):
            firsts = [event for event in firsts if set(telling_words(event.summary)) == wanted]
        return self.wording.phrases.sentences(self._told(self.kind, event) for event in firsts[:3])

    def _told(self, key: str, event: Event) -> str:
        wording = self.wording
        length = wording.length(event)
        if key == "where" and not event.location:
            key = "nowhere"
        elif key == "ends" or (key == "how_long" and not length):
            key = "when"
        when = wording.when(event, with_end=self.kind in ("ends", "how_long", "last"))
        return wording.say(
            key, title=wording.title(event), when=when, place=event.location, length=length
        )

    def _away(self, events: Sequence[Event], total: int, *, is_whole: bool) -> str:
        wording, since = self.wording, self.start.date()
        placed = [event for event in events if event.location]
        away = [
            event
            for event in placed
            if words(event.location) not in self.at_home
            and not PATTERNS().search("at_home", fold(event.location))
        ]
        if away:
            return wording.phrases.sentences(
                [wording.say("away"), *(self._told("where", event) for event in away[:3])]
            )
        if is_whole and len(placed) == total:
            return wording.say("all_at_home", span=self.span)
        return wording.phrases.sentences(
            [wording.say("no_places"), wording.agenda(events, since, total)]
        )
