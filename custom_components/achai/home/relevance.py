"""Which entities matter to a turn, those that matter most first.

Entities that the same cues point to are ranked as one group, by set operations, so that the time
hardly grows with the home.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..agent.messages import Message, ToolMessage, UserMessage
from .catalog import Entity
from .cues import Cue, Ids, Reading, read
from .index import Home
from .kinds import members

_MOST = 32
_FIRST, _FOR_EACH_CUE, _ON_THE_SIDE = 6, 2, 4
_ASKED, _HERE, _IN_STATE = 3.0, 1.5, 1.0
_TARGETS = (6.0, 3.0, 2.0)  # Of the last turn, and of those before it.
_LAST_SENTENCE = 0.4
_CLOSE = 0.6  # To the best group, for all of another to be shown.


@dataclass(frozen=True, slots=True)
class Relevance:
    """What to show, and what a complete answer would need."""

    entities: list[Entity]
    reading: Reading
    asked: Ids
    """All that fit the sentence, however many."""


def relevance(home: Home, text: str, history: Sequence[Sequence[Message]]) -> Relevance:
    """Weigh the sentence, the chat and the speaker's room."""
    catalog = home.catalog
    reading = read(catalog, text)
    asked = _asked(home, reading)
    cues = [*reading.cues, *_from_chat(home, history)]
    if home.here and not reading.places:
        cues.append(Cue(catalog.ids_in([home.here]), _HERE))
    groups = _grouped([*cues, Cue(asked, _ASKED)])
    if reading.cues and reading.states and (in_state := _in_state(home, asked, reading)):
        groups = _grouped([Cue(in_state, _IN_STATE)], groups)
    groups.sort(key=lambda group: -group.weight)
    ordered = {entity.id: entity for entity in _in_order(home, groups, cues, asked)}
    return Relevance(list(ordered.values()), reading, asked)


def _asked(home: Home, reading: Reading) -> Ids:
    placed = set[str]().union(*reading.places.values())
    kinds = (ids & placed if reading.places else ids for ids in reading.kinds.values())
    if asked := reading.named.union(*kinds):
        return asked
    if reading.places:
        return placed
    if reading.cues:
        return reading.cues[0].ids
    if reading.kinds:  # The home has none of them.
        return set()
    # As in "what is still on?"
    able = set[str]().union(*(members(home.catalog, kind) for kind in reading.stateful))
    return _in_state(home, able, reading)


def _in_state(home: Home, ids: Ids, reading: Reading) -> Ids:
    states = map(home.hass.states.get, ids)
    return {state.entity_id for state in states if state and state.state in reading.states}


def _from_chat(home: Home, history: Sequence[Sequence[Message]]) -> Iterator[Cue]:
    known = home.catalog.entities.keys()  # A target may since have been hidden.
    for messages, weight in zip(reversed(history), _TARGETS, strict=False):
        targets = (id_ for m in messages if isinstance(m, ToolMessage) for id_ in m.targets)
        yield Cue(known & set(targets), weight)
    if history and history[-1] and isinstance(said := history[-1][0], UserMessage):
        for cue in read(home.catalog, said.text).cues[:6]:
            yield Cue(cue.ids, cue.weight * _LAST_SENTENCE)


def _grouped(cues: Sequence[Cue], groups: Sequence[Cue] = ()) -> list[Cue]:
    """Split the entities by the cues that point to them, and add up each group's weight."""
    groups = list(groups)
    for cue in cues:
        split, rest = [], cue.ids
        for group in groups:
            if not (both := group.ids & rest):
                split.append(group)
                continue
            split.append(Cue(both, group.weight + cue.weight))
            if len(both) < len(group.ids):
                split.append(Cue(group.ids - both, group.weight))
            rest = rest - both if len(both) < len(rest) else frozenset()
        groups = [*split, Cue(rest, cue.weight)] if rest else split
    return groups


def _in_order(home: Home, groups: list[Cue], cues: list[Cue], asked: Ids) -> list[Entity]:
    if not groups:
        return []
    foremost = home.catalog.foremost
    chosen = foremost(groups[0].ids, _FIRST)
    # A sentence can be about several things, and the strongest must not crowd the others out.
    for cue in cues:
        if cue.ids and not any(entity.id in cue.ids for entity in chosen):
            best = next(group.ids for group in groups if not group.ids.isdisjoint(cue.ids))
            chosen += foremost(best, _FOR_EACH_CUE)
    aside = _ON_THE_SIDE
    for group in groups:
        if len(chosen) >= _MOST:
            break
        if group.weight >= groups[0].weight * _CLOSE or not group.ids.isdisjoint(asked):
            chosen += foremost(group.ids, _MOST)
        elif aside > 0:
            chosen += foremost(group.ids, aside)
            aside -= len(group.ids)
    return chosen
