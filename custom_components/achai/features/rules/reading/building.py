"""Makes a rule of the parts of a sentence."""

from contextlib import suppress
from dataclasses import dataclass, replace

from homeassistant.core import State

from ....agent.request import Caller
from ....home.catalog import Role
from ....home.index import Home
from ....home.verbs.power import turn_off, turn_on
from ....language.patterns import Patterns
from ....reflex import NoParseError, Parsed
from ....reflex.times import SpokenTime, read_duration
from ...base.presence import person_of
from ..rule import (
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
from .commands import PRONOUN, CommandReader
from .cutting import DEEDS, DURATIONS, TIMES, Part
from .facts import Fact, Wording
from .periods import DoubtError, Timing
from .situations import SituationReader


@dataclass(frozen=True, slots=True)
class Limits:
    """When a rule holds."""

    conditions: tuple[Condition, ...] = ()
    until: float | None = None


@dataclass(frozen=True, slots=True)
class Clarifications:
    """What has been said in answer to our questions."""

    chosen: frozenset[str] = frozenset()
    half: SpokenTime | None = None
    me: State | None = None


type _Facts = list[tuple[Fact, set[str]]]
"""Each clause's fact, with the names of the groups of the words that bring it in."""


class Builder:
    """Makes a rule of one cut of a sentence, or raises `NoParseError`."""

    def __init__(
        self,
        home: Home,
        caller: Caller,
        language: Patterns,
        answers: Clarifications,
        parts: list[Part],
    ) -> None:
        self._home, self._language, self._chosen = home, language, answers.chosen
        self._marks = {mark for part in parts for mark in part.found} & {"always", "once", "soon"}
        self._parts = [part for part in parts if part.kind != "filler"]
        if any(language.search("standing", part.said.folded) for part in self._of("command")):
            self._marks.add("always")
        self._timing = Timing(language, answers.half)
        for part in self._of(*TIMES):
            self._timing.add(part.kind, part.found)
        me = person_of(home.hass, caller.person.id) if caller.person else answers.me
        self._situations = SituationReader(home, language, me, not caller.person, answers.chosen)

    def _of(self, *kinds: str) -> list[Part]:
        return [part for part in self._parts if part.kind in kinds]

    def facts(self, situations: SituationReader | None = None) -> _Facts:
        """Read the clauses. One that follows "and" is brought in like the one before it."""
        facts: _Facts = []
        for at, part in enumerate(self._parts):
            if part.kind != "clause":
                continue
            fact, marks = (situations or self._situations).read(part.found["clause"]), {*part.found}
            if "also" in marks:
                if not at or self._parts[at - 1].kind not in ("clause", *TIMES):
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
        kinds = [part.kind for part in self._parts if part.kind not in DURATIONS]
        deeds = [at for at, kind in enumerate(kinds) if kind in DEEDS]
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
        others = [part for part in self._parts if part.kind not in TIMES]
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
        is_later = is_warning or fact.wording is Wording.EVENT or (has_period and self._of(*TIMES))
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


def _duration(part: Part) -> int:
    seconds = read_duration(part.found["duration"]) or 0
    if seconds > LONGEST_SECONDS:
        raise NoParseError
    return seconds


def _delayed(fact: Fact, part: Part) -> Fact:
    if fact.seconds or fact.is_brief or not isinstance(fact.what, Situation):
        raise NoParseError
    return replace(fact, seconds=_duration(part), wording=Wording.EVENT)
