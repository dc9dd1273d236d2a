"""Turns a sentence into a `Rule`, with no model.

The sentence is cut into parts, each of which a pattern of `rules_sentences.toml` or the parser
reads whole: clauses (`situations.py`), times (`periods.py`), and commands and messages
(`commands.py`). No word may be left over. The longest parts are tried first, and the first cut
that makes one trigger, some conditions and something to do is the rule.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial

from ....agent.messages import AssistantMessage, UserMessage
from ....agent.pacing import paced
from ....agent.phrasebook import phrasebook_for
from ....agent.request import Caller
from ....agent.turn import Reflex, Turn
from ....home.index import Home, HomeIndex
from ....language import translate
from ....language.patterns import Patterns, compile_if_cued, patterns_by_language
from ....reflex import NoParseError
from ....reflex.last_turn import recent_history
from ....reflex.parser import LONGEST_SENTENCE, chosen_by, question_about
from ....reflex.targets import TargetResolver
from ....reflex.times import read_spoken_time
from ...base import recipients
from ...base.protocols import Delivery
from ...base.sentences import Said
from ..rule import (
    Action,
    Rule,
    Trigger,
)
from .building import Builder, Clarifications, Limits
from .commands import CommandReader, read_message
from .cutting import DEEDS, DURATIONS, Cutter, Part
from .periods import DoubtError
from .things import people_named

LANGUAGES = patterns_by_language("rules_sentences", on_cue=True)

_MOST_QUESTIONS = 3
_NOTHING_ASKED = Clarifications()


async def has_cue(text: str) -> bool:
    """Return whether a sentence may be a rule. This is all that an ordinary command pays."""
    text = text.lower()
    return len(text) <= LONGEST_SENTENCE and await compile_if_cued(LANGUAGES(), text)


async def compile_patterns() -> None:
    """Prepare `read_limits` and its like, which may get a sentence that had no cue."""
    for language in LANGUAGES():
        await language.async_compile()


class RuleReader:
    """Reads a rule, over several turns if it has to ask."""

    def __init__(
        self, index: HomeIndex, delivery: Delivery | None, others: Sequence[Reflex] = ()
    ) -> None:
        """`others` read the commands of other features."""
        self._index, self._delivery, self._others = index, delivery, others

    async def _other_command(self, turn: Turn, text: str) -> Action:
        bare = copy(turn)
        bare.request = replace(turn.request, text=text)
        for reflex in self._others:
            if (match := await reflex(bare)) and match.sure and len(match.calls) == 1:
                return Action(match.calls[0].tool, match.calls[0].arguments)
        raise NoParseError

    async def read(self, turn: Turn, text: str | None = None) -> Rule | str | None:
        """Return the rule, a question about it, or None if the text is no rule that we can read."""
        if text is not None:
            return await self._with_answers(turn, text, ())
        text, answers = turn.request.text, list[tuple[str, str]]()
        if found := await self._with_answers(turn, text, ()):
            return found
        for before in reversed(recent_history(turn)[-_MOST_QUESTIONS:]):
            match before:
                case (UserMessage(text=said), AssistantMessage(text=asked)) if asked[-1:] in "?？":
                    answers.insert(0, (asked, text))
                    if found := await self._with_answers(turn, text := said, answers):
                        return found
                case _:
                    break
        return None

    async def _with_answers(
        self, turn: Turn, text: str, exchanges: Sequence[tuple[str, str]]
    ) -> Rule | str | None:
        if not await has_cue(text):
            return None
        caller, answers = turn.request.caller, Clarifications()
        phrases = phrasebook_for(text, turn.request.language)
        left = list(exchanges)
        while True:
            home = self._index.view(caller)
            try:
                rule = await read_rule(
                    home, caller, self._delivery, text, answers, partial(self._other_command, turn)
                )
            except DoubtError as doubt:
                question = (
                    question_about(home, phrases, doubt.candidates)
                    if doubt.candidates
                    else translate("rules_sentences", doubt.key, phrases.language)
                )
                if not left:
                    return question
                asked, answer = left.pop(0)
                if asked != question or not (more := _answered(home, answers, doubt, answer)):
                    return None
                answers = more
            else:
                return None if left else rule


def _answered(
    home: Home, answers: Clarifications, doubt: DoubtError, text: str
) -> Clarifications | None:
    if doubt.candidates:
        chosen = chosen_by(TargetResolver(home), text, doubt.candidates)
        return replace(answers, chosen=answers.chosen | chosen) if chosen else None
    for found in recipients.PATTERNS().fullmatches("answer", Said.of(text).folded):
        if doubt.key == "who":
            if len(people := people_named(home, found["name"])) == 1:
                return replace(answers, me=people[0])
        else:
            for said in (found["name"], text.strip(".!。 ")):
                if (half := read_spoken_time(said)) and not half.day:
                    return replace(answers, half=half)
    return None


async def read_rule(
    home: Home,
    caller: Caller,
    delivery: Delivery | None,
    text: str,
    answers: Clarifications = _NOTHING_ASKED,
    other_command: Callable[[str], Awaitable[Action]] | None = None,
) -> Rule | None:
    """Return the rule that a whole sentence is. Raise `DoubtError` if that takes a question."""
    for language in LANGUAGES():
        said = Said.of(text)
        if not language.cue.search(text.lower()) or language.search("not_a_rule", said.folded):
            continue
        wordings = _wordings(language, _without_noise(language, said))
        cutters = [Cutter(home, language, each) for each in wordings]
        async for parts in (
            cut for each in cutters async for cut in paced(await each.paced_cuts())
        ):
            with suppress(NoParseError):
                tells = [
                    await read_message(home, delivery, language, part.said, part.pattern)
                    for part in parts
                    if part.kind == "message"
                ]
                texts = [part.said.text for part in parts if part.kind == "other_command"]
                others = [await other_command(text) for text in texts] if other_command else []
                if len(others) == len(texts):
                    return Builder(home, caller, language, answers, parts).rule(tells, others)
    return None


def _wordings(language: Patterns, said: Said) -> Iterator[Said]:
    """Yield the sentence, and what it comes to if it is like "X should never stay open for …"."""
    yield said
    for key, template in language.files[0].get("sentences", {}).items():
        for found in language.fullmatches(key, said.folded):
            yield Said.of(template.format_map({"rest": ""} | found))


def _without_noise(language: Patterns, said: Said) -> Said:
    for pattern in language["noise"]:
        for match in reversed([*pattern.finditer(said.folded)]):
            start, end = match.span()
            said = Said(*(text[:start] + text[end:] for text in (said.text, said.folded)))
    return said


def _cutters(home: Home, text: str) -> Iterator[Cutter]:
    for language in LANGUAGES() if len(text) <= LONGEST_SENTENCE else ():
        yield Cutter(home, language, _without_noise(language, Said.of(text)))


def _has_no_deed(parts: list[Part]) -> bool:
    return not any(part.kind in (*DEEDS, *DURATIONS) for part in parts)


async def read_limits(home: Home, caller: Caller, text: str) -> Limits | None:
    """Read a text that is only periods, conditions and an end. None if any of it is doubtful."""
    with suppress(DoubtError):
        for cutter in _cutters(home, text):
            for parts in filter(_has_no_deed, await cutter.paced_cuts()):
                with suppress(NoParseError):
                    return Builder(home, caller, cutter.language, Clarifications(), parts).limits()
    return None


def read_trigger(
    home: Home, caller: Caller, text: str, chosen: frozenset[str] = frozenset()
) -> tuple[Trigger, Limits] | None:
    """Read "at 7 pm on weekdays" or "when the front door opens". It may raise `DoubtError`."""
    for cutter in _cutters(home, text):
        for parts in filter(_has_no_deed, cutter.cuts()):
            with suppress(NoParseError):
                builder = Builder(home, caller, cutter.language, Clarifications(chosen), parts)
                when, _, limits = builder.trigger(builder.facts())
                return when, limits
    return None


def read_command(
    home: Home, text: str, chosen: frozenset[str] = frozenset()
) -> tuple[Action, ...] | None:
    """Read a command as a rule's action. It may raise `DoubtError`, with the candidates."""
    for language in LANGUAGES():
        with suppress(NoParseError):
            calls = CommandReader(home, language, chosen).read(Said.of(text).folded).calls
            return tuple(Action(*call) for call in calls)
    return None
