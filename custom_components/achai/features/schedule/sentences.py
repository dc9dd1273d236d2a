"""Reads sentences about schedules, with each language's `schedule_sentences.toml`."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...agent.encoding import Json
from ...language.patterns import patterns_of
from ...language.text import fold, has_han
from ...reflex.times import NO_CLOCK, SpokenTime, read_duration, read_spoken_time, read_time
from ..base.recipients import name_ends
from .schedule import ARRIVES, LEAVES

PATTERNS = patterns_of("schedule_sentences", re.IGNORECASE)

READING_VERBS = ("left", "list")
_CHANGING_VERBS = ("add", "subtract", "cancel", "stop", "pause", "resume")
_NAME_ALONE_VERBS = ("left", "add", "subtract")
"""Those that need no word for a timer. "Stop the washer" is not about the washer's timer."""
_VULGAR_FRACTION = re.compile("(?<=[0-9])(?=[¼½¾⅓⅔])")
_DEFAULT_CLOCK = "09:00"
"""For a monthly or yearly reminder that names only its day."""


@dataclass(frozen=True, slots=True)
class SetSentence:
    """A sentence that sets a schedule. For a command, `label` is the command, still unparsed."""

    kind: str
    when: Json
    label: str = ""
    spoken: SpokenTime | None = field(default=None, compare=False)
    """What was said of the time, if `when` is a question."""
    waking: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class ReminderFor:
    """A reminder for somebody else. Only the home's names can tell where the name ends."""

    by_name: dict[str, SetSentence]
    must_be_known: bool
    """An unknown name is no question, as the sentence then means something else."""
    unmarked: frozenset[str]
    """The names that the label follows with nothing to show where they end."""


@dataclass(frozen=True, slots=True)
class ExistingSentence:
    """A sentence about schedules that exist."""

    verb: str
    kind: str | None = None
    """Empty for every kind, and None if the sentence has no word for one."""
    names: tuple[str, ...] = ()
    """Labels, lengths, times or rooms, which must all fit."""
    marks: frozenset[str] = frozenset()
    """Any of `all`, `it`, `mine`, `next` and `one`."""
    seconds: int = 0
    """The time to add, or if negative to take off."""


type Sentence = SetSentence | ReminderFor | ExistingSentence


def tidy(text: str) -> tuple[str, bool]:
    """Return a sentence without its fillers and last marks, and whether it is a question."""
    text = _VULGAR_FRACTION.sub(" ", text)  # Or 1½ would become 11/2.
    if (has_han(text) and not text[:1].isascii()) or has_han(text.rstrip(".!?。！？ ")[-2:]):
        text = "".join(fold(text).split())
    text = " ".join(unicodedata.normalize("NFKC", text).replace("\u2044", "/").split())
    is_question = text.endswith("?") and not PATTERNS().search("polite_request", text)
    text = text.rstrip(".!?。 ")
    for filler in PATTERNS()["filler"]:
        text = filler.sub("", text)
    return text, is_question


def readings(text: str) -> Iterator[Sentence]:
    """Yield what the whole of a sentence may ask for, the best reading first."""
    text, is_question = tidy(text)
    if not is_question:
        yield from _reminders_for(text)
        yield from _ringing(text)
    for verb in READING_VERBS if is_question else (*READING_VERBS, *_CHANGING_VERBS):
        for found in PATTERNS().fullmatches(verb, text):
            if sentence := _existing(verb, found):
                yield sentence
    if not is_question and not PATTERNS().search("not_a_command", text):
        yield from _commands(text)


def _existing(verb: str, found: dict[str, str]) -> ExistingSentence | None:
    seconds = 0
    if amount := found.get("amount"):
        for pattern in PATTERNS()["in_amount"]:
            amount = pattern.sub("", amount)
        # "Another minute" leaves no number.
        if not (seconds := read_duration(amount) or read_duration(f"1 {amount}") or 0):
            return None
    which = next(PATTERNS().fullmatches("which", found["which"]), None) if "which" in found else {}
    if which is None:
        return None
    kind = PATTERNS().words["kind"].get(which.get("kind", "").lower())
    names = tuple(text for group, text in which.items() if group.startswith("name"))
    may_lack_kind = verb in _NAME_ALONE_VERBS or (verb == "cancel" and "one" in which)
    if kind is None and (names or verb == "list") and not may_lack_kind:
        return None
    marks = {"all", "it", "mine", "next", "one"} & {*which, *found}
    marks |= {"all"} if "plural" in which else set()
    sign = -1 if verb == "subtract" else 1
    return ExistingSentence(verb, kind, names, frozenset(marks), sign * seconds)


def _ringing(text: str) -> Iterator[SetSentence]:
    for found in PATTERNS().fullmatches("timer", text):
        seconds, label = read_duration(found["time"]), found.get("label", "")
        if seconds and not PATTERNS().search("not_in_timer_label", label):
            yield SetSentence("timer", {"seconds": seconds}, label)
    sentences = [
        _timed("alarm", _time_in(found), found.get("label", ""), waking="waking" in found)
        for found in PATTERNS().fullmatches("alarm", text)
    ]
    for found in PATTERNS().fullmatches("reminder", text):
        sentences += (
            _timed("reminder", f"{_time_in(found)} {time}".strip(), label)
            for time, label in _times_and_labels(found.get("rest", ""))
        )
    yield from sorted(filter(None, sentences), key=lambda sentence: sentence.when is NO_CLOCK)


def _reminders_for(text: str) -> Iterator[ReminderFor]:
    for found in PATTERNS().fullmatches("reminder_for", text):
        if both := found.get("who_rest"):
            splits = [(both[:end], both[start:]) for end, start in name_ends(both)]
        else:
            splits = [(found["who"], found.get("rest", ""))]
        by_name = {name: read for name, rest in splits if (read := _reminder(found, name, rest))}
        if by_name:
            unmarked = frozenset(
                name
                for name, read in by_name.items()
                if both and read.label and both[len(name) :].lstrip().startswith(read.label)
            )
            yield ReminderFor(by_name, "known" in found, unmarked)


def _reminder(found: dict[str, str], name: str, rest: str) -> SetSentence | None:
    """Return the best reading of what follows the name of somebody else."""
    first = _time_in(found)
    if "pronoun" in found:  # "When Tom gets home, remind him"
        first = first.replace(name, found["pronoun"])
    elif _presence(first, rest, for_other=False):  # It is the speaker who comes or goes.
        return None
    sentences = (
        _timed("reminder", f"{first} {time}".strip(), label, for_other=True)
        for time, label in _times_and_labels(rest)
        if ("known" not in found or label) and ("leading" not in found or rest.endswith(label))
    )
    return min(filter(None, sentences), key=lambda s: s.when is NO_CLOCK, default=None)


def _presence(time: str, label: str, *, for_other: bool) -> Json | None:
    """Read "when I get home", if it is said of the person who is to be reminded."""
    for key in (ARRIVES, LEAVES):
        for found in PATTERNS().fullmatches(key, time):
            if ("own" if for_other else "other") not in found and (label or "bare" not in found):
                return {"when": key}
    return None


def _time_in(found: dict[str, str]) -> str:
    return " ".join(filter(None, map(found.get, ("time_first", "time", "time_kind"))))


def _times_and_labels(rest: str) -> Iterator[tuple[str, str]]:
    """Yield each way to split what follows "remind me", those with the most time first."""
    yield rest, ""
    for pattern in PATTERNS()["before_label"]:
        for gap in reversed([*pattern.finditer(rest)]):
            time, label = rest[: gap.start()], rest[gap.end() :]
            for shorter, more in _labels_then_times(label):
                yield f"{time} {more}".strip(), shorter
            yield time, label


def _labels_then_times(text: str) -> Iterator[tuple[str, str]]:
    for pattern in PATTERNS()["before_time"]:
        for gap in pattern.finditer(text):
            yield text[: gap.start()].rstrip(","), text[gap.end() :]


def _timed(
    kind: str, time: str, label: str, *, waking: bool = False, for_other: bool = False
) -> SetSentence | None:
    if not time or PATTERNS().search("not_in_reminder_label", label):
        return None
    if kind == "reminder" and (presence := _presence(time, label, for_other=for_other)):
        return SetSentence(kind, presence, label)
    when = read_time(time, waking=waking)
    if not when and (seconds := read_duration(time.removeprefix("for "))):
        when = {"seconds": seconds}
    spoken = read_spoken_time(time) if when and "ask" in when else None
    if kind == "reminder" and spoken and not spoken.day:
        when = spoken.later_today() or when
    if when is NO_CLOCK and spoken and "every" in spoken.day and not spoken.parts:
        when = spoken.day | {"at": _DEFAULT_CLOCK} if kind == "reminder" else when
    return SetSentence(kind, when, label, spoken, waking) if when else None


def _commands(text: str) -> Iterator[SetSentence]:
    for found in PATTERNS().fullmatches("command", text):
        both = found.get("label_then_time")
        label = " ".join(filter(None, map(found.get, ("label", "label_after"))))
        pairs = _labels_then_times(both) if both else [(label, found["time"])]
        for command, time in pairs:
            when = None if PATTERNS().matches("not_a_command_time", time) else read_time(time)
            if not when or when is NO_CLOCK or when.keys() & {"days", "every"}:
                continue
            spoken = read_spoken_time(time) if "ask" in when else None
            if not spoken or spoken.day.keys() <= {"date"}:
                yield SetSentence("command", when, command, spoken)
