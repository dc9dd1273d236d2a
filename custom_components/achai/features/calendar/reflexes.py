"""Sentences about calendars that need no model. Their words are in `calendar.toml`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from homeassistant.components.calendar import CalendarEntityFeature
from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.phrasebook import Phrasebook, phrasebook_for
from ...agent.planning import plan_call
from ...agent.tool import Result, ToolError
from ...agent.turn import Match, Turn
from ...home.index import Home, HomeIndex
from ...home.steps import spoken_name
from ...home.verbs.verb import has
from ...language.text import words
from ...reflex.days import Days
from ...reflex.lexicon import keys_of
from ...reflex.parser import LONGEST_SENTENCE
from ..base.sentences import Said, among, named, open_question, unless_model
from .answers import Question
from .events import DAY, PATTERNS, Wording, bounds, midnight, telling_words
from .sentences import Sentence, UnclearTimeError, meaning, take_apart
from .tools import ADD_EVENT, GET_EVENTS, YEAR

_OF_A_SPAN = ("free", "busy", "away", "agenda", "next", "first", "last", "count")
_OF_AN_EVENT = ("ends", "how_long", "where", "when", "find")
_HOUR = timedelta(hours=1)


class CalendarReflex:
    """Takes a question about an event only if the calendar has one, as it may be about anything."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the call, a question, or None."""
        request, text = turn.request, turn.request.text
        home = self._index.view(request.caller)
        if "calendar" not in home.catalog.in_domain or len(text) > LONGEST_SENTENCE:
            return None
        if (question := open_question(turn)) and (match := _answered(turn, home, *question)):
            return match
        if not PATTERNS().cue.search(text.lower()) or not (
            sentence := take_apart(home, _said(text))
        ):
            return None
        if added := _Adder(home, request.phrases).read(sentence):
            return unless_model(added) if isinstance(added, str) else added
        for kind in (*_OF_A_SPAN, *_OF_AN_EVENT):
            for pattern in PATTERNS()[kind]:
                if (found := pattern.fullmatch(sentence.rest.folded)) and (
                    asked := _question(home, request.phrases, sentence, kind, found)
                ):
                    return await _looked_up(turn, sentence, asked, _is_plain(sentence, found))
        return None


def _said(text: str) -> Said:
    return Said.of(text).trimmed(PATTERNS()["courtesy"])


def _is_plain(sentence: Sentence, found: re.Match[str]) -> bool:
    """Return whether it can only be about the calendar."""
    return sentence.names_calendar or bool(found.groupdict().get("plain"))


def _question(
    home: Home, phrases: Phrasebook, sentence: Sentence, kind: str, found: re.Match[str]
) -> Question | None:
    wording, now, groups = Wording(phrases), dt_util.now(), found.groupdict()
    subject = sentence.rest.group(found, "subject").text
    is_bare = not (sentence.days or sentence.clock or sentence.names_calendar)
    if ("needs_when" in groups and is_bare) or (
        "needs_name" in groups and not sentence.names_calendar
    ):
        return None
    # "When is it?" and "do I have any?" are about something that was said before.
    if (
        subject
        and not telling_words(subject)
        and not PATTERNS().search("event_noun", subject.lower())
    ):
        return None
    if sentence.clock:
        try:
            start, end = sentence.times()
        except ValueError:
            return None
        end = end or start + _HOUR
    elif sentence.days:
        start, end = bounds(sentence.days)
    elif kind in ("free", "busy", "away", "first", "last"):
        start, end = bounds(Days(now.date(), now.date()))
    else:
        start, end = now, now + (7 * DAY if kind in ("agenda", "count") else YEAR - DAY)
    if not start < end <= start + YEAR:
        return None
    # Days that are over are left out of "this week", and hours too where only the rest matters.
    if start < now < end and not PATTERNS().search("past", sentence.rest.folded):
        start = max(start, midnight(now.date()))
    span = "" if start is now else wording.span(start, end)
    if start < now < end and kind in ("free", "busy", "away", "next"):
        start = now
    places = [home.hass.config.location_name, *(place.name for place in home.catalog.places)]
    return Question(kind, subject, start, end, span, wording, frozenset(map(words, places)))


async def _looked_up(turn: Turn, sentence: Sentence, asked: Question, plain: bool) -> Match | None:
    arguments: Json = {"start": asked.start.isoformat(), "end": asked.end.isoformat()}
    arguments["calendar"] = [entity.id for entity in sentence.calendars]
    unknown = asked.wording.say("none_such", span=asked.span or asked.wording.part("ahead"))
    call = Call(GET_EVENTS, arguments | {"search": asked.subject})

    def reply(results: Sequence[Result]) -> str:
        return (asked.answer(results[0].data) or unknown) if "events" in results[0].data else ""

    if not telling_words(asked.subject):
        return Match((call,), reply)
    try:
        _, _, plan = await plan_call(turn, call)
        if plan.effects:  # An admin has set a level on reading, so only the gate may run it.
            return Match((call,), reply) if plain else None
        data = (await plan.run()).data
    except ToolError:
        return None
    if data["events"] and asked.answer(data):
        return Match((call,), reply)
    # A model may know the event by other words.
    return Match((call,), reply, sure=False) if plain or asked.kind == "when" else None


def _answered(turn: Turn, home: Home, said: str, asked: str) -> Match | None:
    """If this answers our question about a new event, read both sentences together."""
    first, answer = _said(said), _said(turn.request.text)
    phrases = phrasebook_for(said, turn.request.language)
    sentence = take_apart(home, first)
    if not sentence or _Adder(home, phrases).read(sentence) != asked:
        return None
    name = answer.trimmed(PATTERNS()["one"]).folded
    chosen = frozenset(e.id for e in named(home, "calendar", name, meaning) if meaning(name))
    if not chosen:
        both = take_apart(home, Said.of(f"{first.text} {answer.text}"))
        if not both or both.rest.folded != sentence.rest.folded:
            return None
        sentence = both
    added = _Adder(home, phrases, chosen).read(sentence)
    return unless_model(Wording(phrases).say("say_whole")) if isinstance(added, str) else added


@dataclass(frozen=True, slots=True)
class _Adder:
    """Reads a request for a new event."""

    home: Home
    phrases: Phrasebook
    chosen: frozenset[str] = frozenset()

    def read(self, sentence: Sentence) -> Match | str | None:
        """Return the call, or a question about what is missing."""
        wording, home = Wording(self.phrases), self.home
        if not (title := _title(sentence)):
            return None
        if (days := sentence.days) is None and not sentence.clock:
            return wording.say("ask_when")
        # "Next week" is some day in it, and a time fits only one day.
        if days and days.first != days.last and (sentence.clock or not days.is_range):
            return wording.say("say_whole")
        if days and not sentence.clock:
            if days.hours:
                return wording.say("ask_time")
            times = {"start": days.first.isoformat(), "end": days.last.isoformat()}
        else:
            try:
                start, end = sentence.times()
            except UnclearTimeError:
                return wording.say("ask_half")
            except ValueError:
                return None
            times = {"start": _iso(start)} | ({"end": _iso(end)} if end else {})
        able = [
            e for e in sentence.calendars if has(home.state(e), CalendarEntityFeature.CREATE_EVENT)
        ]
        if len(able := among(able, self.chosen)) > 1:
            options = self.phrases.join([spoken_name(home, entity) for entity in able], "or")
            return wording.say("ask_calendar", options=options)
        if able and self.chosen and able[0].id not in self.chosen:
            return None
        calendar = (able or sentence.calendars)[0].id
        return Match((Call(ADD_EVENT, {"calendar": calendar, "summary": title} | times),))


def _title(sentence: Sentence) -> str:
    """Return the new event's name, unless it holds a time, a repeat or a second request."""
    keys = ("add_event", "add") if sentence.names_calendar else ("add_event",)
    matches = (p.fullmatch(sentence.rest.folded) for key in keys for p in PATTERNS()[key])
    if (match := next(filter(None, matches), None)) is None:
        return ""
    title = sentence.rest.group(match, "title")
    if not keys_of(title.text) or PATTERNS().search("no_title", title.folded):
        return ""
    return title.text.strip('"“”「」')


def _iso(moment: datetime) -> str:
    return moment.isoformat(timespec="minutes")
