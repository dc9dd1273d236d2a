"""Turns a sentence into a `Rule`, with no model.

The sentence is cut into parts, each of which a pattern of `rules_sentences.toml` or the parser
reads whole: clauses (`situations.py`), times (`periods.py`), and commands and messages
(`commands.py`). No word may be left over. The longest parts are tried first, and the first cut
that makes one trigger, some conditions and something to do is the rule.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from homeassistant.core import State

from ...agent.messages import AssistantMessage, UserMessage
from ...agent.pacing import give_way, paced
from ...agent.phrasebook import phrasebook_for
from ...agent.request import Caller
from ...agent.turn import Reflex, Turn
from ...home.catalog import Entity, Role
from ...home.index import Home, HomeIndex
from ...home.verbs.power import turn_off, turn_on
from ...language import translate
from ...language.patterns import Patterns, compile_if_cued, groups_of, patterns_by_language
from ...reflex import NoDeviceError, NoParseError, Parsed
from ...reflex.last_turn import recent_history
from ...reflex.parser import LONGEST_SENTENCE, chosen_by, question_about
from ...reflex.targets import TargetResolver
from ...reflex.times import SpokenTime, read_duration, read_spoken_time
from ..base import recipients
from ..base.presence import person_of
from ..base.protocols import Delivery
from ..base.sentences import Said
from .commands import PRONOUN, CommandReader, is_command, is_message, read_message
from .periods import DoubtError, Timing
from .rule import (
    LONGEST_SECONDS,
    SUN_EVENTS,
    Action,
    Begins,
    Condition,
    Finishes,
    Period,
    Rule,
    Situation,
    Tell,
    TimeOfDay,
    Trigger,
)
from .situations import Fact, SituationReader, Wording, people_named

LANGUAGES = patterns_by_language("rules_sentences", on_cue=True)

_TIMES = ("days", "date", "time", "period", "end")
_DURATIONS = ("for_a_while", "then_off", "delay")
_DEEDS = ("command", "other_command", "message")
_MOST_CUTS = 40
# These keep a sentence of endless repeats from taking long.
_LONGEST_PART = 30
"""In words, or Chinese characters. Only a message may be longer."""
_MOST_TRIES = 400
_MOST_QUESTIONS = 3


@dataclass(frozen=True, slots=True)
class Limits:
    """When a rule holds."""

    conditions: tuple[Condition, ...] = ()
    until: float | None = None


@dataclass(frozen=True, slots=True)
class _Part:
    kind: str
    said: Said
    found: dict[str, str] = field(default_factory=dict)
    pattern: int = 0


@dataclass(frozen=True, slots=True)
class _Answers:
    """What has been said in answer to our questions."""

    chosen: frozenset[str] = frozenset()
    half: SpokenTime | None = None
    me: State | None = None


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
        caller, answers = turn.request.caller, _Answers()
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


def _answered(home: Home, answers: _Answers, doubt: DoubtError, text: str) -> _Answers | None:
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
    answers: _Answers = _Answers(),
    other_command: Callable[[str], Awaitable[Action]] | None = None,
) -> Rule | None:
    """Return the rule that a whole sentence is. Raise `DoubtError` if that takes a question."""
    for language in LANGUAGES():
        said = Said.of(text)
        if not language.cue.search(text.lower()) or language.search("not_a_rule", said.folded):
            continue
        wordings = _wordings(language, _without_noise(language, said))
        cutters = [_Cutter(home, language, each) for each in wordings]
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
                    return _Builder(home, caller, language, answers, parts).rule(tells, others)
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


def _cutters(home: Home, text: str) -> Iterator[_Cutter]:
    for language in LANGUAGES() if len(text) <= LONGEST_SENTENCE else ():
        yield _Cutter(home, language, _without_noise(language, Said.of(text)))


def _has_no_deed(parts: list[_Part]) -> bool:
    return not any(part.kind in (*_DEEDS, *_DURATIONS) for part in parts)


async def read_limits(home: Home, caller: Caller, text: str) -> Limits | None:
    """Read a text that is only periods, conditions and an end. None if any of it is doubtful."""
    with suppress(DoubtError):
        for cutter in _cutters(home, text):
            for parts in filter(_has_no_deed, await cutter.paced_cuts()):
                with suppress(NoParseError):
                    return _Builder(home, caller, cutter.language, _Answers(), parts).limits()
    return None


def read_trigger(
    home: Home, caller: Caller, text: str, chosen: frozenset[str] = frozenset()
) -> tuple[Trigger, Limits] | None:
    """Read "at 7 pm on weekdays" or "when the front door opens". It may raise `DoubtError`."""
    for cutter in _cutters(home, text):
        for parts in filter(_has_no_deed, cutter.cuts()):
            with suppress(NoParseError):
                builder = _Builder(home, caller, cutter.language, _Answers(chosen), parts)
                when, _, limits = builder.trigger(builder.facts())
                return when, limits
    return None


def read_devices(
    home: Home, text: str, chosen: frozenset[str] = frozenset()
) -> tuple[Entity, ...] | None:
    """Read a noun phrase. It may raise `DoubtError`, with the candidates."""
    for language in LANGUAGES():
        with suppress(NoParseError):
            return SituationReader(home, language, chosen=chosen).devices(Said.of(text).folded)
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


class _Cutter:
    """Finds the ways to cut a sentence into parts that are each well formed."""

    def __init__(self, home: Home, language: Patterns, said: Said) -> None:
        self._home, self.language, self._said = home, language, said
        text = said.folded
        gaps = {gap.start() for pattern in language["gap"] for gap in pattern.finditer(text)}
        self._ends = sorted({*gaps, len(text)} - {0}, reverse=True)
        self._situations = SituationReader(replace(home, here=None), language)
        self._tries = 0
        self._parts: dict[int, list[tuple[_Part, int]]] = {}

    def cuts(self) -> Iterator[list[_Part]]:
        """Yield them, those with the longest first parts first."""
        for _ in self._search(self._skip(0)):
            pass
        return islice(self._from(0), _MOST_CUTS if self._tries <= _MOST_TRIES else 0)

    async def paced_cuts(self) -> Iterator[list[_Part]]:
        """Return the same, and let the event loop run meanwhile. A whole sentence takes long."""
        for _ in self._search(self._skip(0)):
            await give_way()
        return self.cuts()

    def _skip(self, at: int) -> int:
        text = self._said.folded
        return len(text) - len(text[at:].lstrip(" ,;:"))

    def _from(self, start: int) -> Iterator[list[_Part]]:
        if (start := self._skip(start)) == len(self._said.folded):
            yield []
            return
        for part, end in self._parts[start]:
            for rest in self._from(end):
                if not (rest and part.kind == rest[0].kind == "command"):
                    yield [part, *rest]

    def _search(self, start: int) -> Iterator[None]:
        """Note the parts that begin here and leave a rest that can be read. Yield between tries."""
        text = self._said.folded
        if start in self._parts or start == len(text):
            return
        ends = [end for end in self._ends if end > start and text[end - 1] not in " ,"]
        found = []
        for at, end in enumerate(ends):
            if self._tries > _MOST_TRIES:
                break
            if is_short := len(ends) - at <= _LONGEST_PART:
                yield
            for part in self._read(start, end, is_short=is_short):
                yield from self._search(after := self._skip(end))
                if after == len(text) or self._parts[after]:
                    found.append((part, end))
        self._parts[start] = found

    def _read(self, start: int, end: int, *, is_short: bool) -> Iterator[_Part]:
        self._tries += is_short
        if self._tries > _MOST_TRIES:
            return
        language, said = self.language, self._said.part(start, end)
        text, rest = said.folded, self._said.folded[end:]
        for kind in ("filler", *_TIMES, *_DURATIONS, "clause", "other_command") if is_short else ():
            for found in language.fullmatches(kind, text):
                if self._is_sound(kind, found):
                    yield _Part(kind, said, found)
                    break
        for at, pattern in enumerate(language["message"]):
            if (match := pattern.fullmatch(text)) and is_message(language, groups_of(match)):
                found = groups_of(match)
                is_open = found.keys() & {"text", "who_text"}
                if not (rest and is_open) or language.search("after_words", rest):
                    yield _Part("message", said, found, at)
        if is_short and is_command(self._home, language, text):
            yield _Part("command", said)

    def _is_sound(self, kind: str, found: dict[str, str]) -> bool:
        if "duration" in found and not read_duration(found["duration"]):
            return False
        try:
            if kind in _TIMES:
                Timing(self.language).add(kind, found)
            elif kind == "clause":
                self._situations.read(found["clause"])
        except NoDeviceError, DoubtError:
            return True
        except NoParseError:
            return False
        return True


type _Facts = list[tuple[Fact, set[str]]]
"""Each clause's fact, with the names of the groups of the words that bring it in."""


class _Builder:
    """Makes a rule of one cut of a sentence, or raises `NoParseError`."""

    def __init__(
        self, home: Home, caller: Caller, language: Patterns, answers: _Answers, parts: list[_Part]
    ) -> None:
        self._home, self._language, self._chosen = home, language, answers.chosen
        self._marks = {mark for part in parts for mark in part.found} & {"always", "once", "soon"}
        self._parts = [part for part in parts if part.kind != "filler"]
        if any(language.search("standing", part.said.folded) for part in self._of("command")):
            self._marks.add("always")
        self._timing = Timing(language, answers.half)
        for part in self._of(*_TIMES):
            self._timing.add(part.kind, part.found)
        me = person_of(home.hass, caller.person.id) if caller.person else answers.me
        self._situations = SituationReader(home, language, me, not caller.person, answers.chosen)

    def _of(self, *kinds: str) -> list[_Part]:
        return [part for part in self._parts if part.kind in kinds]

    def facts(self, situations: SituationReader | None = None) -> _Facts:
        """Read the clauses. One that follows "and" is brought in like the one before it."""
        facts: _Facts = []
        for at, part in enumerate(self._parts):
            if part.kind != "clause":
                continue
            fact, marks = (situations or self._situations).read(part.found["clause"]), {*part.found}
            if "also" in marks:
                if not at or self._parts[at - 1].kind not in ("clause", *_TIMES):
                    raise NoParseError
                marks = facts[-1][1] - {"duration"} if facts else {"only"}
                if "unless" in marks:
                    raise NoParseError
            if "duration" in marks:
                fact = _delayed(fact, part)
            facts.append((fact.negated() if "unless" in marks else fact, marks))
        return facts

    def limits(self) -> Limits:
        """Return it as conditions and an end, with no trigger."""
        if self._timing.trigger():
            raise NoParseError
        return self._limits([fact for fact, _ in self.facts()])

    def _limits(self, facts: list[Fact]) -> Limits:
        conditions: list[Condition] = []
        for fact in facts:
            if fact.wording is Wording.EVENT or fact.seconds or isinstance(fact.what, Finishes):
                raise NoParseError
            conditions.append(fact.what)
        conditions += self._timing.periods()
        return Limits(tuple(dict.fromkeys(conditions)), self._timing.until)

    def trigger(
        self, facts: _Facts, *, getting_up: bool = False
    ) -> tuple[Trigger, tuple[Fact, set[str]] | None, Limits]:
        """Tell what sets the rule off from what must only be so. Also return its clause."""
        if at := self._timing.trigger(getting_up=getting_up):
            return at, None, self._limits([fact for fact, _ in facts])
        able = [each for each in facts if each[1].isdisjoint(("only", "unless"))]
        if not able:  # "After sunset, close the blinds."
            limits, spans = self._limits([fact for fact, _ in facts]), self._of("period")
            if len(spans) != 1 or "begins" not in spans[0].found:
                raise NoParseError
            period = next(c for c in limits.conditions if isinstance(c, Period) and c.after)
            rest = tuple(condition for condition in limits.conditions if condition != period)
            assert period.after
            return period.after, None, replace(limits, conditions=rest)
        fact, _ = best = max(able, key=_rank)
        if isinstance(fact.what, Period):
            self._timing.drop_part()
        limits = self._limits([each[0] for each in facts if each is not best])
        match fact.what:
            case Period(after=TimeOfDay() as start):
                return start, best, limits
            case Situation() as situation:
                return Begins(situation, fact.seconds), best, limits
            case Finishes() as finishes:
                return finishes, best, limits
        raise NoParseError

    def rule(self, tells: list[Tell], others: list[Action]) -> Rule:
        """Return the rule. `tells` are its messages, and `others` other features' commands."""
        self._check_order()
        if not self._of("clause", "time", "period"):
            raise NoParseError
        commands = [part.said.folded for part in self._of("command")]
        facts = self._with_delay(self.facts(self._situations_for(commands, tells)))
        best = max(facts, key=_rank, default=None) if not self._of("time") else None
        subjects = [fact for fact, _ in sorted(facts, key=lambda f: f is not best) if fact.subject]
        it = subjects[0].subject if subjects and _is_single(subjects[0]) else ()
        about = best[0] if best else None
        if not (about and about.place):
            about = next((f for f, _ in facts if f.is_absence or (f.place and not about)), about)
        reader = CommandReader(self._home, self._language, self._chosen, about, it)
        parsed = [reader.read(text) for text in commands]
        when, clause, limits = self.trigger(facts, getting_up=self._is_getting_up(parsed))
        tells = [self._addressed(tell, when) for tell in tells]
        self._check_is_a_rule(when, clause, limits, tells)
        actions = [Action(*call) for each in parsed for call in each.calls] + others
        if self._of("delay") and not (clause and len({a.tool for a in actions}) <= 1):
            raise NoParseError
        is_once = "once" in self._marks or (self._marks == {"soon"} and not self._timing.repeats)
        if not (actions or self._marks or self._timing.repeats or limits != Limits()):
            # "When Tom comes home, tell him that dinner is in the oven" is one message.
            is_once = _is_coming_or_going(when) and all(tell.text for tell in tells)
        return Rule(
            when=when,
            then=(*actions, *tells),
            conditions=limits.conditions,
            seconds=self._seconds(actions),
            once=is_once,
            until=limits.until,
        )

    def _check_order(self) -> None:
        """Refuse a sentence of which a part may be meant for now."""
        kinds = [part.kind for part in self._parts if part.kind not in _DURATIONS]
        deeds = [at for at, kind in enumerate(kinds) if kind in _DEEDS]
        if not deeds or deeds[-1] - deeds[0] >= len(deeds) or kinds.count("command") > 1:
            raise NoParseError
        # "Turn off the fan and tell me when the washer is done."
        if deeds[0] == 0 and kinds[0] == "command" and "message" in kinds:
            raise NoParseError

    def _situations_for(self, commands: list[str], tells: list[Tell]) -> SituationReader:
        """Let "when it is open" and "when there is motion" be about what the action names."""
        people = {tell.person for tell in tells}
        situations = replace(self._situations, addressee=people.pop() if len(people) == 1 else "")
        nowhere = replace(self._home, here=None)
        for text in commands:
            with suppress(NoParseError, DoubtError):
                ids = CommandReader(nowhere, self._language).read(text).ids
                catalog = nowhere.catalog
                areas = {catalog.area_of(entity) for entity in catalog.get(ids)}
                here = areas.pop() if len(areas) == 1 else self._home.here
                return replace(situations, home=replace(self._home, here=here), acted_on=ids)
        for tell in tells:  # "Remind me to close the door if it stays open."
            for found in self._language.fullmatches("errand", tell.text.lower()):
                with suppress(NoParseError, DoubtError):
                    ids = frozenset(entity.id for entity in situations.devices(found["thing"]))
                    return replace(situations, acted_on=ids)
        return situations

    def _with_delay(self, facts: _Facts) -> _Facts:
        """Make "wait five minutes" a part of the trigger."""
        for part in self._of("delay"):
            if not facts:
                raise NoParseError
            best = max(facts, key=_rank)
            facts = [(_delayed(f[0], part), f[1]) if f is best else f for f in facts]
        return facts

    def _seconds(self, actions: list[Action]) -> int:
        """Return how long the actions last."""
        if not (parts := self._of("for_a_while", "then_off")):
            return 0
        others = [part for part in self._parts if part.kind not in _TIMES]
        at, tools = others.index(parts[0]), {action.tool for action in actions}
        if len(parts) > 1 or not at or others[at - 1].kind != "command":
            raise NoParseError
        if turn_off.name in tools and (parts[0].kind == "then_off" or len(tools) > 1):
            raise NoParseError
        if len(actions) > 1 and self._language.search("and", others[at - 1].said.folded):
            raise NoParseError  # It may be meant for the last command alone.
        return _duration(parts[0])

    def _is_getting_up(self, parsed: list[Parsed]) -> bool:
        """Return whether all that it does is to heat, open curtains or start a machine."""
        entities = self._home.catalog.get(id_ for each in parsed for id_ in each.ids)
        return (
            bool(entities)
            and all(tool != turn_off.name for each in parsed for tool, _ in each.calls)
            and all(
                e.domain in ("climate", "water_heater")
                or e.role is Role.APPLIANCE
                or (e.domain == "cover" and parsed[0].calls[0][0] == turn_on.name)
                for e in entities
            )
        )

    def _addressed(self, tell: Tell, when: Trigger) -> Tell:
        """Give "tell her" the person who comes or goes."""
        if tell.person != PRONOUN:
            return tell
        ids = when.situation.entities if isinstance(when, Begins) else ()
        person = self._home.hass.states.get(ids[0]) if len(ids) == 1 else None
        if not person or person.domain != "person" or person == self._situations.me:
            raise NoParseError
        if not (user_id := person.attributes.get("user_id")):
            raise NoParseError
        return replace(tell, person=user_id)

    def _check_is_a_rule(
        self,
        when: Trigger,
        clause: tuple[Fact, set[str]] | None,
        limits: Limits,
        tells: list[Tell],
    ) -> None:
        """Refuse a delayed command, a reminder, a check for now, a question or a report."""
        is_standing = self._timing.repeats or "always" in self._marks
        only_tells = not self._of("command", "other_command")
        has_facts = any(isinstance(condition, Situation) for condition in limits.conditions)
        if isinstance(when, TimeOfDay) and not has_facts:
            by_clock = when.at not in SUN_EVENTS
            if by_clock and (only_tells or not is_standing):
                raise NoParseError
            if only_tells and not is_standing and not any(tell.text for tell in tells):
                raise NoParseError  # "Tell me when the sun sets."
        if clause is None:
            return
        fact, marks = clause
        is_after_command = self._parts[0].kind == "command"
        if fact.seconds and is_after_command and fact.is_brief and fact.wording > Wording.STATE:
            raise NoParseError  # "Turn on the light when there is motion for five minutes."
        if is_standing or self._marks or fact.seconds:
            return
        is_warning = any("warning" in part.found for part in self._of("message"))
        has_period = any(isinstance(condition, Period) for condition in limits.conditions)
        is_now = fact.wording is Wording.STATE or isinstance(fact.what, Period)
        is_later = is_warning or fact.wording is Wording.EVENT or (has_period and self._of(*_TIMES))
        if "if" in marks and is_now and not is_later:
            raise NoParseError
        if "bare" in marks and not only_tells:
            is_reading = isinstance(fact.what, Situation) and not fact.what.states
            if "report" in marks or not (is_reading or (fact.is_brief and not fact.subject)):
                raise NoParseError


def _rank(clause: tuple[Fact, set[str]]) -> tuple[bool, ...]:
    """Rate a clause as the trigger. Of equals, `max` takes the first."""
    fact, marks = clause
    is_person = isinstance(fact.what, Situation) and fact.what.entities[0].startswith("person.")
    return (
        marks.isdisjoint(("only", "unless")),
        fact.wording is Wording.EVENT or bool(fact.seconds),
        not isinstance(fact.what, Period),
        fact.wording is Wording.EITHER and not fact.is_absence,
        fact.wording is Wording.EITHER,
        "if" not in marks,
        not is_person,
    )


def _is_coming_or_going(when: Trigger) -> bool:
    ids = when.situation.entities if isinstance(when, Begins) else ()
    return len(ids) == 1 and ids[0].startswith("person.")


def _is_single(fact: Fact) -> bool:
    """Return whether "it" is clear. With "any window", it would have to be the one that opened."""
    return not isinstance(fact.what, Situation) or len(fact.what.entities) == 1 or fact.what.every


def _duration(part: _Part) -> int:
    seconds = read_duration(part.found["duration"]) or 0
    if seconds > LONGEST_SECONDS:
        raise NoParseError
    return seconds


def _delayed(fact: Fact, part: _Part) -> Fact:
    if fact.seconds or fact.is_brief or not isinstance(fact.what, Situation):
        raise NoParseError
    return replace(fact, seconds=_duration(part), wording=Wording.EVENT)
