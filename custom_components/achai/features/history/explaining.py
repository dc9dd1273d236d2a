"""The tool that says why a device is as it is, when it changed, and what happened in a period."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from homeassistant.core import HomeAssistant
from homeassistant.util import dt as dt_util

from ...agent.effects import Level
from ...agent.tool import Result, Tool, ToolContext, ToolError, object_schema, tool
from ...const import EVENT_RULE_FIRED
from ...home.catalog import Entity, Role
from ...language import keywords
from ...reflex.days import say_clock, say_day
from ...reflex.evidence import without_groups
from ..base.feature import Shared
from ..base.presence import person_of
from .causes import Causes, read_events
from .changes import (
    HAZARDS,
    HEATERS,
    MOTION,
    PARTLY,
    PEOPLE,
    Change,
    can_read_recorder,
    is_recorded,
    is_under_way,
    read_changes,
    sides,
    word_for,
    word_of,
)
from .history import MOST_DAYS
from .periods import past_period
from .summaries import find_named, wait_for_commit

EXPLAIN = "history__explain"
WHILE_OUT = "while out"

type Question = Literal["why_is", "why_did", "when", "how_long"]
type Span = tuple[float, float]

_SHOWN = object_schema(
    {
        "name": {"type": "string"},
        "state": {"type": "string", "description": "on, off, open, closed, locked, unlocked"},
        "period": {"type": "string", "description": f"today, last night, {WHILE_OUT}"},
    },
    [],
)
_MOST_ENTITIES = 12
_MOST_TOLD = 3
_MOST_SUMMARISED = 80
_MOST_LINES = 6
_MOST_RULES = 2
_SHORTEST_OUTING = 300
"""A shorter absence is a phone that lost its bearings."""
_WAYS_IN = (Role.DOOR_CONTACT, Role.WINDOW_CONTACT, Role.CONTACT)
# The changes that a summary names, the most important first. It only lists other devices.
_NOTABLE = "triggered wet jammed home away disarmed unlocked open armed motion".split()


def explain_tool(shared: Shared) -> Tool:
    """Return `history__explain`."""

    @tool(EXPLAIN, level=Level.READ, keywords=keywords("causes", "explain"), shown=_SHOWN)
    async def explain(
        context: ToolContext,
        name: list[str] | None = None,
        state: str = "",
        period: str = "",
        question: Question = "why_did",
    ) -> Result:
        """Find who or what changed a device, and when. With no name: what happened at home."""
        request = context.request
        explainer = _Explainer(shared, request)
        period = WHILE_OUT if {"out", "away"} & {*period.lower().split()} else period
        if can_read_recorder(shared.hass):
            await wait_for_commit(shared.hass)
        entities = find_named(shared.index.view(request.caller), name, None) if name else []
        try:
            span = await explainer.span(period or ("" if name else "today"))
            if span and not name:
                said = await explainer.summary(span, was_out=period == WHILE_OUT)
            else:
                said, entities = await explainer.about(entities, state.lower(), span, question)
        except _CannotTellError as err:
            said, entities = [explainer.say(str(err))], []
        answer = request.phrases.sentences(said)
        return Result({"answer": answer}, targets=tuple(e.id for e in entities), speech=answer)

    return explain


class _CannotTellError(Exception):
    """There is no answer. The message is the key of the sentence that says why."""


@dataclass(frozen=True, slots=True)
class _Explainer(Causes):
    """Puts the sentences of one answer together."""

    async def span(self, period: str) -> Span | None:
        """Return the time that is asked about."""
        if period != WHILE_OUT:
            return past_period(period, MOST_DAYS).timestamps if period else None
        hass, user, now = self.shared.hass, self.request.caller.person, time.time()
        if user is None:
            raise _CannotTellError("who_asks")
        if (person := person_of(hass, user.id)) is None:
            raise _CannotTellError("not_tracked")
        entity = Entity(person.entity_id, "person", (person.name,), None, None)
        changes = await read_changes(hass, entity, (now - MOST_DAYS * 86400, now))
        for change, after in reversed([*pairwise([*changes, None])]):
            is_long = after is None or (change and after.time - change.time >= _SHORTEST_OUTING)
            if change and change.word == "away" and is_long:
                return change.time, after.time if after else now
        raise _CannotTellError("never_out")

    async def about(
        self, entities: list[Entity], asked: str, span: Span | None, question: Question
    ) -> tuple[list[str], list[Entity]]:
        """Answer a question about some devices, and return those that the answer is about."""
        if not (fitting := [e for e in entities if (word_for(e, asked) if asked else sides(e))]):
            raise ToolError(
                "It has no such state. Leave the state out, or for a sensor, get a summary.",
                speech=self.say("no_such_state"),
            )
        if not (fitting := [*filter(self.may_follow, fitting)]):
            raise _CannotTellError("private")
        fitting = _latest_first(self.shared.hass, fitting)
        if question in ("why_is", "how_long") and not span:
            return await self._present(fitting, asked, question)
        return await self._past(fitting[:_MOST_ENTITIES], asked, span, question)

    async def _present(
        self, entities: list[Entity], asked: str, question: Question
    ) -> tuple[list[str], list[Entity]]:
        """Explain the present state. If that is not the one in the question, say so first."""
        hass, now = self.shared.hass, time.time()
        so = [e for e in entities if not asked or self._word_now(e, asked) == word_for(e, asked)]
        if not so and len(entities) > 1:
            return [self._state(entities)], entities
        told, said = (so or entities)[:_MOST_TOLD], []
        for entity in told:
            word = self._word_now(entity, asked)
            if not so or not word or is_under_way(self.answers.home.state(entity)):
                said.append(self._state([entity]))
            changes = await read_changes(hass, entity, (0, now), asked if so else "")
            last = next((c for c in reversed(changes) if c.word not in PARTLY.values()), None)
            if not word or last is None:
                continue
            if question == "how_long" and so:
                is_unsure = last.unseen and not await self.of(last)
                said.append(self._lasted("lasted_at_least" if is_unsure else "lasted", last))
            else:
                said.append(await self._told(last, say_unknown=question != "how_long"))
        if len(so) > len(told):
            said.append(self.say("and_more", count=len(so) - len(told)))
        return said, told

    async def _past(
        self, entities: list[Entity], asked: str, span: Span | None, question: Question
    ) -> tuple[list[str], list[Entity]]:
        """Tell the latest change of the kind that is asked about, or the last few of a period."""
        hass, (start, end) = self.shared.hass, span or (0, time.time())
        found: list[Change] = []
        for entity in entities:
            about = asked or ("set" if entity.domain in HEATERS else "")
            word = word_for(entity, about)
            words = (word, PARTLY.get(word))
            for change in await read_changes(hass, entity, (0, end), about):
                fits = word in ("", "set") or change.word in words
                if fits and await self._is_real(change):
                    found.append(change)
        found.sort(key=lambda change: change.time, reverse=True)
        within = [change for change in found if change.time >= start]
        if not within:
            is_known = all(is_recorded(hass, entity.id) for entity in entities)
            said = [self.say("not_recorded" if not is_known else "not_then" if span else "never")]
            if not found:
                return [*said, self._state(entities)], entities
            return [*said, await self._told(found[0], say_unknown=False)], [found[0].entity]
        told = within[: _MOST_TOLD if span else 1]
        said = [self.say("count", count=len(within))] if span and within != told else []
        said += [
            await self._told(change, say_unknown=question != "when") for change in reversed(told)
        ]
        last = told[0]
        is_over = last.word in (sides(last.entity) or ()) and (
            last.word != self._word_now(last.entity, asked)
        )
        if is_over and not span and question != "when":
            said.append(self.say("now", state=self._state([last.entity])))
        return said, [*dict.fromkeys(change.entity for change in told)]

    async def _is_real(self, change: Change) -> bool:
        """Return whether it is more than the state in which the record happens to begin."""
        return bool(change.previous or not change.unseen or await self.of(change))

    async def _told(self, change: Change, *, say_unknown: bool) -> str:
        """Word a change and its cause. With `say_unknown`, say so if there is none."""
        cause, domain = await self.of(change), change.entity.domain
        if change.unseen and not cause:
            key = "found_so" if change.previous else "so_since"
            return self._lasted(key, change)
        if not cause and say_unknown and domain not in PEOPLE:
            key = "sensor" if domain == "binary_sensor" else "device"
            # Nobody sets an alarm panel off, or jams a lock, by operating it.
            is_unknown = key == "device" and change.word in ("triggered", "jammed")
            cause = self.say("cause_lost" if is_unknown or not change.context else key)
        return self.request.phrases.sentences([self._did(change), cause])

    async def summary(self, span: Span, *, was_out: bool) -> list[str]:
        """Say what matters of a period, briefly enough to be spoken."""
        hass, (start, end) = self.shared.hass, span
        home, asker = self.answers.home, self.request.caller.person
        own = person_of(hass, asker.id) if asker and was_out else None
        moved = {
            entity.id
            for entity in home.catalog.entities.values()
            if home.state(entity).last_changed_timestamp >= start
            and _is_worth_telling(entity)
            and self.may_follow(entity)
            and not (own and own.entity_id == entity.id)
        }
        entities = _latest_first(hass, home.catalog.get(without_groups(home, moved)))
        entities.sort(key=lambda entity: not _is_watched(entity))
        notable: list[list[Change]] = []
        others: list[Entity] = []
        for entity in entities[:_MOST_SUMMARISED]:
            # With no history, a door that is found open is worth a word, whenever it opened.
            takes_any = _is_watched(entity) and not is_recorded(hass, entity.id)
            changes = [
                change
                for change in await read_changes(hass, entity, span)
                if change.time >= start and (takes_any or await self._is_real(change))
            ]
            if _is_watched(entity):
                notable += filter(None, ([c for c in changes if c.word == w] for w in _NOTABLE))
            elif changes:
                others.append(entity)
        # An alarm comes first, and the rest in the order in which it happened.
        notable.sort(key=lambda same: (_NOTABLE.index(same[0].word), -same[-1].time))
        lines = sorted(notable[:_MOST_LINES], key=lambda same: (not _is_alarm(same), same[-1].time))
        others = [*dict.fromkeys(same[0].entity for same in notable[_MOST_LINES:]), *others]
        said = [await self._line(same) for same in lines]
        said += await self._rules(span)
        if others:
            said.append(self.say("others", names=self._names(others)))
        if len(entities) > _MOST_SUMMARISED:
            said.append(self.say("not_all"))
        said = said or [self.say("nothing")]
        if not can_read_recorder(hass):
            said.append(self.say("no_recorder"))
        if was_out:
            key = "out_since" if time.time() - end < 1 else "out"
            said.insert(0, self.say(key, start=self._at(start), end=self._at(end)))
        return said

    async def _line(self, same: Sequence[Change]) -> str:
        """Word the last of an entity's like changes, and who did it if it opened the house."""
        last = same[-1]
        is_opener = last.entity.domain in ("lock", "cover", "alarm_control_panel")
        said = (
            await self._told(last, say_unknown=False)
            if is_opener or last.unseen
            else self._did(last)
        )
        times = self.say("times", count=len(same)) if len(same) > 1 else ""
        return self.request.phrases.sentences([said, times])

    async def _rules(self, span: Span) -> list[str]:
        """Name the rules that ran, of those that the caller may see."""
        events = await read_events(self.shared.hass, [EVENT_RULE_FIRED], span)
        runs = Counter(str(e.data.get("id")) for e in events if e.data.get("status") == "done")
        rules = [(words, n) for id_, n in runs.most_common() if (words := self.rule_words(id_))]
        said = [
            self.say("rule_ran" if count == 1 else "rule_ran_often", rule=words, count=count)
            for words, count in rules[:_MOST_RULES]
        ]
        return [*said, self.say("more_rules")] if len(rules) > _MOST_RULES else said

    def _word_now(self, entity: Entity, asked: str) -> str:
        playback = asked in ("playing", "paused")
        return word_of(entity, self.answers.home.state(entity).state, playback=playback)

    def _state(self, entities: Sequence[Entity]) -> str:
        return self.answers.whether("", entities)

    def _did(self, change: Change) -> str:
        clause = self.wording(change.word, "did").format(
            name=self.answers.name(change.entity),
            when=self._at(change.time, bare=False),
            value=f"{change.value or 0:g}",
        )
        return self.say("sentence", clause=clause[:1].upper() + clause[1:])

    def _lasted(self, key: str, change: Change) -> str:
        name, state = self.answers.name(change.entity), self.wording(change.word, "is")
        duration, moment = self._duration(time.time() - change.time), self._at(change.time)
        said = self.say(key, name=name, state=state, duration=duration, moment=moment)
        return said[:1].upper() + said[1:]

    def _names(self, entities: Sequence[Entity]) -> str:
        phrases, most = self.request.phrases, _MOST_TOLD + 1
        names = [self.answers.name(entity) for entity in entities[:most]]
        if len(entities) > most:
            names[-1] = phrases.say("others", count=len(entities) - _MOST_TOLD)
        return phrases.join(names)

    def _at(self, timestamp: float, *, bare: bool = True) -> str:
        language = self.request.phrases.language
        local = dt_util.as_local(dt_util.utc_from_timestamp(timestamp))
        day = say_day(local.date(), dt_util.now().date(), language, bare=bare)
        return self.say("moment", day=day, clock=say_clock(local.time(), language))

    def _duration(self, seconds: float) -> str:
        """Return the two largest units: "2 hours and 5 minutes"."""
        days, minutes = divmod(int(seconds // 60), 1440)
        counts = {"day": days, "hour": minutes // 60, "minute": 0 if days else minutes % 60}
        spans = self.request.phrases.data["age_span"]
        parts = [
            spans[unit if count == 1 else f"{unit}s"].format(count=count)
            for unit, count in counts.items()
            if count
        ]
        if len(parts) == 2:
            return self.say("duration", larger=parts[0], smaller=parts[1])
        return parts[0] if parts else self.say("under_a_minute")


def _latest_first(hass: HomeAssistant, entities: Sequence[Entity]) -> list[Entity]:
    def changed(entity: Entity) -> float:
        return state.last_changed_timestamp if (state := hass.states.get(entity.id)) else 0

    return sorted(entities, key=changed, reverse=True)


def _is_watched(entity: Entity) -> bool:
    """Return whether it guards the home: a way in, an alarm, a hazard, motion or a person."""
    if entity.domain == "binary_sensor":
        return entity.role in _WAYS_IN or entity.device_class in (*HAZARDS, *MOTION)
    if entity.domain == "cover":
        return entity.role is Role.OPENER
    return entity.role is Role.DOOR_LOCK or entity.domain in ("alarm_control_panel", "person")


def _is_worth_telling(entity: Entity) -> bool:
    is_minor = entity.domain in ("automation", "binary_sensor", "device_tracker")
    is_minor = is_minor or entity.role in (Role.INDICATOR, Role.SETTING, Role.CHILD_LOCK)
    return _is_watched(entity) or (sides(entity) is not None and not is_minor)


def _is_alarm(same: Sequence[Change]) -> bool:
    return same[0].word in ("triggered", "wet")
