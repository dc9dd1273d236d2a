"""The reflex for schedules: turns what `sentences.py` reads into calls and questions."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace

from ...agent.encoding import Json
from ...agent.messages import AssistantMessage, Call, Message, ToolMessage, UserMessage
from ...agent.pacing import give_way
from ...agent.phrasebook import phrasebook_for
from ...agent.tool import Result
from ...agent.turn import Match, Reflex, Turn
from ...home.index import HomeIndex
from ...reflex.days import say_duration
from ...reflex.last_turn import recent_history
from ...reflex.parser import LONGEST_SENTENCE, Parser
from ...reflex.times import read_spoken_time
from ..base.protocols import CommandReader
from ..base.recipients import (
    Addressee,
    addressee,
    answered_recipient,
    checked,
    is_for_a_device,
    is_relation,
    recipient_arguments,
)
from ..base.sentences import unless_model
from .choosing import answered, distinct_names, is_named_by_one_day, named, question, time_left
from .schedule import Schedule, describe, name_of, say, title
from .scheduler import Scheduler
from .sentences import (
    PATTERNS,
    READING_VERBS,
    ExistingSentence,
    ReminderFor,
    Sentence,
    SetSentence,
    readings,
    tidy,
)

_MOST_QUESTIONS = 3
_SHORT_SENTENCE = 40
_LIST = "time__list"
# What else a bare "stop" or "pause", or a bare "resume", could be meant for.
_BUSY_DOMAINS = ("media_player", "vacuum", "lawn_mower", "cover", "valve", "siren")
_BUSY_STATES = frozenset("playing buffering on cleaning returning mowing opening closing".split())
_PAUSED_STATES = frozenset({"paused"})
_SOUNDING_STATES = frozenset({"arming", "pending", "triggered"})


@dataclass(frozen=True, slots=True)
class _Exchange:
    """A sentence, with what was said around it."""

    text: str
    before: Sequence[Message]
    """The turn before it, if that was recent."""
    answers: tuple[tuple[str, str], ...] = ()
    """Each question that has been asked about it since, with its answer."""

    @property
    def results(self) -> list[ToolMessage]:
        return [m for m in self.before if isinstance(m, ToolMessage) and not m.error]

    @property
    def subject(self) -> set[str]:
        """Return the ids of the schedules that the turn before was about."""
        data = [result.data for result in self.results if result.tool.startswith("time__")]
        return {row["id"] for each in data for row in each.get("schedules", [each]) if "id" in row}


async def _readings(text: str) -> Iterable[Sentence]:
    if not PATTERNS().cue.search(text.lower()):
        return ()
    found = readings(text)  # The ways to split a long sentence can be thousands.
    return await asyncio.to_thread(list, found) if len(text) > _SHORT_SENTENCE else found


def _exchanges(turn: Turn) -> Iterator[_Exchange]:
    """Yield the sentence itself, and then each earlier one whose questions it may answer."""
    history = recent_history(turn)
    exchange = _Exchange(turn.request.text, history[-1] if history else ())
    yield exchange
    for back in range(1, min(len(history), _MOST_QUESTIONS) + 1):
        match exchange.before:
            case (UserMessage(text=said), AssistantMessage(text=asked)) if asked[-1:] in "?？":
                before = history[-back - 1] if back < len(history) else ()
                exchange = _Exchange(said, before, ((asked, exchange.text), *exchange.answers))
                yield exchange
            case _:
                return


class ScheduleReflex:
    """Without a home index, it delays no commands."""

    def __init__(
        self, scheduler: Scheduler, index: HomeIndex | None, readers: Iterable[CommandReader]
    ) -> None:
        self._scheduler, self._hass = scheduler, scheduler.hass
        self._parsers: list[Reflex] = []
        if index is not None:
            self._parsers = [Parser(index), *(each.command_reflex(index) for each in readers)]

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the calls that a sentence asks for, a question, or nothing if it is not ours."""
        for exchange in _exchanges(turn):
            if len(exchange.text) > LONGEST_SENTENCE:
                return None
            for sentence in await _readings(exchange.text):
                await give_way()
                if isinstance(sentence, SetSentence):
                    match = await self._set(turn, exchange, sentence)
                elif isinstance(sentence, ReminderFor):
                    match = await self._remind_other(turn, exchange, sentence)
                else:
                    match = await self._existing(turn, exchange, sentence)
                if match:
                    return match
        return None

    async def _remind_other(
        self, turn: Turn, exchange: _Exchange, read: ReminderFor
    ) -> Match | None:
        if (delivery := self._scheduler.delivery) is None:
            return None
        language = phrasebook_for(exchange.text, turn.request.language).language
        whom = await addressee(self._hass, delivery, list(read.by_name), language)
        if whom is None:
            return None
        sentence = read.by_name[whom.name]
        if whom.is_unknown and not sentence.label:  # The name may be what to be reminded of.
            return None
        if read.must_be_known and (whom.is_unknown or is_for_a_device(whom, sentence.label)):
            return None
        if whom.name in read.unmarked:
            whom = checked(whom, sentence.label, language)
        return await self._set(turn, exchange, sentence, whom)

    async def _set(
        self, turn: Turn, exchange: _Exchange, sentence: SetSentence, whom: Addressee | None = None
    ) -> Match | None:
        language = phrasebook_for(exchange.text, turn.request.language).language
        if whom is None and "when" in sentence.when and not turn.request.caller.person:
            whom = Addressee("", question=say("whose_presence", language))
        to = whom.to if whom else None
        if whom and to is None:
            if not exchange.answers:
                return Match(reply=lambda _: whom.question, sure=not is_relation(whom.name))
            (asked, answer), delivery = exchange.answers[0], self._scheduler.delivery
            if asked != whom.question or not delivery:
                return None
            if (to := await answered_recipient(delivery, whom, answer)) is None:
                return None
            exchange = replace(exchange, answers=exchange.answers[1:])
        if (when := _with_answers(turn, exchange, sentence)) is None:
            return None
        if sentence.kind != "command":
            label = {"label": sentence.label} if sentence.label else {}
            call = Call(
                f"time__set_{sentence.kind}", when | label | (recipient_arguments(to) if to else {})
            )
        elif command := await self._parse_command(turn, sentence.label):
            inner = {"tool": command.tool, "arguments": command.arguments}
            call = Call("time__schedule_command", when | inner)
        else:
            return None
        if "ask" in when:
            question = say(when["ask"], language)
            # Whom to remind is settled, so a model could only ask the same.
            return Match(reply=lambda _: question) if to else unless_model(question)
        return Match((call,))

    async def _parse_command(self, turn: Turn, text: str) -> Call | None:
        """Parse one unambiguous command. With two, the delay might belong to only one."""
        if PATTERNS().search("several_commands", text):
            return None
        bare = copy(turn)
        bare.request = replace(turn.request, text=text)
        for parser in self._parsers:
            if (match := await parser(bare)) and match.sure and len(match.calls) == 1:
                tool = await turn.toolbox.find(match.calls[0].tool)
                return match.calls[0] if tool and not tool.reads else None
        return None

    async def _existing(
        self, turn: Turn, exchange: _Exchange, sentence: ExistingSentence
    ) -> Match | None:
        language = turn.request.phrases.language
        if not self._may_be_ours(exchange, sentence):
            return None
        found = await self._candidates(turn, exchange, sentence)
        if sentence.verb == "stop" and not sentence.names and self._has_just_rung(sentence):
            return Match(reply=lambda _: say("has_rung", language))
        if not found:
            return None if exchange.answers else _none_found(sentence, language)
        if sentence.verb in READING_VERBS:
            return None if exchange.answers else _report(turn, sentence, found)
        found, is_all = _likeliest(turn, sentence, found), "all" in sentence.marks
        phrases = phrasebook_for(exchange.text, turn.request.language)
        for asked, answer in exchange.answers:
            if asked != question(found, phrases):  # Also if one has rung or been set since.
                return None
            found, is_all = answered(self._hass, found, answer)
            if not found:
                return None
        if len(found) > 1 and not is_all:
            return Match(reply=lambda _: question(found, phrases))
        return _change(turn, sentence, found)

    def _may_be_ours(self, exchange: _Exchange, sentence: ExistingSentence) -> bool:
        """Return False where the words are as likely meant for a device, or as "undo"."""
        verb = sentence.verb
        if sentence.kind is not None:
            return sentence.kind == "timer" or self._is_about_schedules(sentence)
        if verb in ("left", "add", "subtract"):
            return True
        if verb == "cancel":  # After a change, "cancel it" takes that change back.
            return bool(exchange.before) and all(r.tool == _LIST for r in exchange.results)
        if exchange.subject and verb == "resume":
            return True
        if not exchange.subject and (exchange.results or verb == "stop"):
            return False
        states = _BUSY_STATES | _PAUSED_STATES if verb == "resume" else _BUSY_STATES
        return not any(s.state in states for s in self._hass.states.async_all(_BUSY_DOMAINS))

    def _is_about_schedules(self, sentence: ExistingSentence) -> bool:
        """Judge a sentence about another kind than timers. "The alarm" may be the burglar alarm."""
        if sentence.verb in ("pause", "resume"):
            return False
        if sentence.verb == "stop":
            return bool(sentence.names) or "mine" in sentence.marks
        if sentence.kind != "alarm" or sentence.names or sentence.marks:
            return True
        panels = {state.state for state in self._hass.states.async_all("alarm_control_panel")}
        return not (panels if sentence.verb in READING_VERBS else panels & _SOUNDING_STATES)

    def _has_just_rung(self, sentence: ExistingSentence) -> bool:
        return "all" not in sentence.marks and self._scheduler.has_just_rung(
            sentence.kind or "timer"
        )

    async def _candidates(
        self, turn: Turn, exchange: _Exchange, sentence: ExistingSentence
    ) -> list[Schedule]:
        found = await self._scheduler.visible(turn.request.caller)
        if sentence.verb != "list":
            found = [schedule for schedule in found if not schedule.ended]
        subject = exchange.subject
        if "it" in sentence.marks:
            found = [schedule for schedule in found if schedule.id in subject]
        elif sentence.kind is not None:
            found = [schedule for schedule in found if sentence.kind in ("", schedule.kind)]
        elif "one" not in sentence.marks:
            # "Add five minutes" may also be about the delayed command that was just set.
            found = [
                s for s in found if s.kind == "timer" or (s.id in subject and not s.when.local)
            ]
        if sentence.kind is None and sentence.verb in ("stop", "pause", "resume"):
            timers = {schedule.id for schedule in found if schedule.kind == "timer"}
            found = found if subject <= timers else []
        for name in sentence.names:
            found = named(self._hass, found, name)
        return found[:1] if "next" in sentence.marks else found


def _with_answers(turn: Turn, exchange: _Exchange, sentence: SetSentence) -> Json | None:
    """Return the sentence's time, completed by the answers. None if one is no answer to us."""
    when: Json | None = sentence.when
    spoken = sentence.spoken
    language = phrasebook_for(exchange.text, turn.request.language).language
    for asked, answer in exchange.answers:
        if not (when and spoken and "ask" in when and asked == say(when["ask"], language)):
            return None
        if (more := read_spoken_time(tidy(answer)[0])) is None:
            return None
        spoken = spoken.with_answer(more)
        when = spoken.arguments(waking=sentence.waking)
    return when


def _none_found(sentence: ExistingSentence, language: str) -> Match | None:
    """Say that there is none, unless the words may well be about something else."""
    is_time = all(map(read_spoken_time, sentence.names))
    if sentence.kind is None:
        is_clear = sentence.verb in ("left", "add", "subtract") and not sentence.names
        return unless_model(say("no_timer", language)) if is_clear and not sentence.marks else None
    if sentence.verb == "list" and not sentence.names and "all" in sentence.marks:
        return Match((Call(_LIST, {"kind": sentence.kind} if sentence.kind else {}),))
    if sentence.kind == "timer" and not sentence.names:
        return unless_model(say("no_timer", language))
    return unless_model(say("none", language)) if is_time or sentence.kind != "alarm" else None


def _likeliest(turn: Turn, sentence: ExistingSentence, found: list[Schedule]) -> list[Schedule]:
    """Keep those that the caller may change and the verb would change, if there are any."""
    caller = turn.request.caller
    if caller.read_only:  # If none is theirs, the tool will refuse.
        found = [schedule for schedule in found if schedule.is_own(caller)] or found
    if sentence.verb in ("pause", "resume"):
        found = [s for s in found if (s.paused is None) == (sentence.verb == "pause")] or found
    if sentence.kind == "timer" and caller.device_id and "all" not in sentence.marks:
        found = [s for s in found if s.origin.device_id == caller.device_id] or found
    return found


def _report(turn: Turn, sentence: ExistingSentence, found: list[Schedule]) -> Match:
    """List them. The call is made even so, as it checks the request's limits and is on record."""
    language, labels = turn.request.phrases.language, {schedule.label for schedule in found}
    kinds = {schedule.kind for schedule in found}
    arguments = {
        key: value
        for key, values in (("kind", kinds), ("label", labels))
        if len(values) == 1 and (value := next(iter(values)))
    }
    names = distinct_names(found, language) if len(found) > 1 else [title(found[0], language)]
    lines = [
        say("left", language, what=name, duration=say_duration(time_left(schedule), language))
        if sentence.verb == "left"
        and schedule.paused is None
        and not (schedule.held or schedule.when.presence)
        else describe(schedule, time.time(), language)
        for schedule, name in zip(found, names, strict=True)
    ]

    def reply(results: Sequence[Result]) -> str:
        return "" if any(result.error for result in results) else say("space", language).join(lines)

    return Match((Call(_LIST, arguments),), reply)


def _change(turn: Turn, sentence: ExistingSentence, found: list[Schedule]) -> Match:
    verb, language = sentence.verb, turn.request.phrases.language
    if verb not in ("cancel", "stop"):
        edit = (
            {"add_seconds": sentence.seconds} if sentence.seconds else {"paused": verb == "pause"}
        )
        return Match(tuple(Call("time__change", {"id": s.id} | edit) for s in found))
    # "Turn off my alarm" and "cancel tomorrow's alarm" do not mean for good.
    is_once = verb == "stop" or "next" in sentence.marks
    for schedule in found:
        if schedule.when.repeats and (is_once or is_named_by_one_day(schedule, sentence.names)):
            return unless_model(say("repeats", language, what=name_of(schedule, language)))
    return Match((Call("time__cancel", {"ids": [schedule.id for schedule in found]}),))
