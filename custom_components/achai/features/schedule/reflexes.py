"""The reflex for schedules, which follows each language's `schedule_sentences.toml`."""

import re
import unicodedata
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.turn import Match, Turn
from ...home.index import HomeIndex
from ...language import tables
from ...language.patterns import Patterns, cue_of
from ...language.text import fold, has_han, words
from ...reflex.parser import LONGEST_SENTENCE, Parser
from ...reflex.times import UNCLEAR, read_duration, read_time
from .schedule import say, title
from .scheduler import Scheduler

_FILES = tables("schedule_sentences").values()
_CUE = cue_of(*_FILES)
_PATTERNS = Patterns(*_FILES, flags=re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class SetSentence:
    """A sentence that sets a schedule. For a command, `label` is the command, still unparsed."""

    kind: str
    when: Json
    label: str = ""


@dataclass(frozen=True, slots=True)
class ExistingSentence:
    """A sentence that lists or cancels existing schedules. An empty kind or label means any."""

    cancels: bool
    kind: str
    label: str
    all: bool


def read_sentence(text: str) -> SetSentence | ExistingSentence | None:
    """Return what a sentence asks for, if the whole of it matches a pattern."""
    if (has_han(text) and not text[:1].isascii()) or has_han(text[-2:]):
        text = "".join(fold(text).split())
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    is_question = text.endswith("?") and not _PATTERNS.search("polite_request", text)
    text = text.rstrip(".!?。 ")
    for filler in _PATTERNS["filler"]:
        text = filler.sub("", text)
    for key in ("list",) if is_question else ("list", "cancel"):
        if found := next(_PATTERNS.fullmatches(key, text), None):
            kind = _PATTERNS.words["kind"].get(found["kind"].lower(), "")
            return ExistingSentence(key == "cancel", kind, found.get("label", ""), "all" in found)
    return None if is_question else next(_set_sentences(text), None)


def _set_sentences(text: str) -> Iterator[SetSentence]:
    """Yield the ways to read a sentence as setting something, the best first."""
    for time, label in _times_and_labels("timer", text):
        if (seconds := read_duration(time)) and not _PATTERNS.search("not_in_timer_label", label):
            yield SetSentence("timer", {"seconds": seconds}, label)
    for found in _PATTERNS.fullmatches("alarm", text):
        if when := read_time(found["time"], waking="waking" in found):
            yield SetSentence("alarm", when)
        elif seconds := read_duration(found["time"]):
            yield SetSentence("alarm", {"seconds": seconds})
    for time, label in _times_and_labels("reminder", text):
        if (when := read_time(time)) and not _PATTERNS.search("not_in_reminder_label", label):
            yield SetSentence("reminder", when, label)
    if _PATTERNS.search("not_a_command", text):
        return
    for time, command in _times_and_labels("command", text):
        when = None if _PATTERNS.matches("not_a_command_time", time) else read_time(time)
        if when and "days" not in when:
            yield SetSentence("command", when, command)


def _times_and_labels(key: str, text: str) -> Iterator[tuple[str, str]]:
    for found in _PATTERNS.fullmatches(key, text):
        if both := found.get("label_then_time"):
            for pattern in _PATTERNS["before_time"]:
                for gap in pattern.finditer(both):
                    yield both[gap.end() :], both[: gap.start()].rstrip(",")
        else:
            yield found["time"], found.get("label", "")


class ScheduleReflex:
    """Turns such sentences into tool calls. Without a home index, it delays no commands."""

    def __init__(self, scheduler: Scheduler, index: HomeIndex | None) -> None:
        self._scheduler = scheduler
        self._parser = None if index is None else Parser(index)

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the call that a sentence asks for, or nothing if it is not ours."""
        text = turn.request.text
        if len(text) > LONGEST_SENTENCE or not _CUE.search(text.lower()):
            return None
        match read_sentence(text):
            case ExistingSentence() as sentence:
                return await self._list_or_cancel(turn, sentence)
            case SetSentence() as sentence:
                return await self._set(turn, sentence)
        return None

    async def _set(self, turn: Turn, sentence: SetSentence) -> Match | None:
        if sentence.kind != "command":
            label = {"label": sentence.label} if sentence.label else {}
            call = Call(f"time__set_{sentence.kind}", sentence.when | label)
        elif command := await self._parse_command(turn, sentence.label):
            inner = {"tool": command.tool, "arguments": command.arguments}
            call = Call("time__schedule_command", sentence.when | inner)
        else:
            return None
        if sentence.when is UNCLEAR:
            question = say("which_hour", turn.request.phrases.language)
            return Match(reply=lambda _: question, sure=False)
        return Match((call,))

    async def _parse_command(self, turn: Turn, text: str) -> Call | None:
        """Parse one unambiguous command. With two, the delay might belong to only one."""
        if self._parser is None or _PATTERNS.search("several_commands", text):
            return None
        bare = copy(turn)
        bare.request = replace(turn.request, text=text)
        match = await self._parser(bare)
        if not match or not match.sure or len(match.calls) != 1:
            return None
        tool = await turn.toolbox.find(match.calls[0].tool)
        return match.calls[0] if tool and not tool.reads else None

    async def _list_or_cancel(self, turn: Turn, sentence: ExistingSentence) -> Match | None:
        language = turn.request.phrases.language
        found = [
            schedule
            for schedule in await self._scheduler.visible(turn.request.caller)
            if sentence.kind in ("", schedule.kind)
            and (not sentence.label or words(sentence.label) == words(schedule.label))
            and not (sentence.cancels and schedule.ended)
        ]
        if not found and (sentence.cancels or sentence.label):
            # "Cancel the alarm" may be about a burglar alarm, and "the 5 minute timer" is HA's.
            return (
                None if sentence.label else Match(reply=lambda _: say("none", language), sure=False)
            )
        if not sentence.cancels:
            arguments = {"kind": sentence.kind, "label": sentence.label}
            return Match((Call("time__list", {k: v for k, v in arguments.items() if v}),))
        if (caller := turn.request.caller).read_only:  # If none is theirs, the tool will refuse.
            found = [schedule for schedule in found if schedule.is_own(caller)] or found
        if len(found) > 1 and not sentence.all:
            names = say("comma", language).join(title(schedule, language) for schedule in found)
            return Match(reply=lambda _: f"{say('which_one', language)} {names}")
        return Match((Call("time__cancel", {"ids": [schedule.id for schedule in found]}),))
