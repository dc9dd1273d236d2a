"""What in a sentence points to entities: names and their parts, places, kinds, hints and states."""

import difflib
import math
import tomllib
from collections.abc import Container, Iterator, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from ...agent.messages import Message, ToolMessage, UserMessage
from ...home.catalog import Catalog, Entity, Place, Words, having, holds
from ...home.index import Home
from ...home.kinds import KIND_NAMED, KINDS, Kind, members, phrases
from ...language.text import has_han, words

type Ids = AbstractSet[str]
type _Spans = list[tuple[int, Words]]
"""Known phrases and where each starts, from left to right and the longer first."""

# How much each sort of cue counts, before its rarity does.
_NAME, _PLACE, _KIND, _WORD, _HINT, _GUESS, _CHARACTER = 2.0, 1.2, 1.2, 1.0, 0.7, 0.6, 0.25
_LONGEST_TEXT = 400
_LONGEST_PHRASE = 12
_MOST_CUES = 16
_STEM = 4
# Where very many names share the words, they do so as a phrase, and checking would be slow.
_MOST_CHECKED = 60


@dataclass(frozen=True, slots=True)
class Cue:
    """Entities that something points to, and how strongly."""

    ids: Ids
    weight: float


@dataclass(slots=True)
class Reading:
    """All that one sentence points to."""

    cues: list[Cue] = field(default_factory=list)
    named: set[str] = field(default_factory=set)
    places: dict[Place, Ids] = field(default_factory=dict)
    kinds: dict[str, Ids] = field(default_factory=dict)
    """Those that it names outright, by their id."""
    states: set[str] = field(default_factory=set)
    stateful: list[Kind] = field(default_factory=list)
    """What can be in those states."""


@dataclass(frozen=True, slots=True)
class _Vocabulary:
    empty: frozenset[str]
    hints: dict[Words, list[Kind]]
    states: dict[Words, list[tuple[list[str], Kind]]]


def _load() -> _Vocabulary:
    data = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    known = _Vocabulary(frozenset(words(data["empty"])), {}, {})
    for table in (*data["hint"], *data["state"]):
        of = table.get("of", "")
        unnamed = Kind(of, tuple(of.split()), (), (), (), (), together=False)
        for key in phrases(f"{table['en']},{table['zh']}"):
            if "states" in table:
                known.states.setdefault(key, []).append((table["states"].split(), unnamed))
            else:
                kinds = [KINDS[name] for name in table.get("kinds", "").split()]
                known.hints.setdefault(key, []).extend([*kinds, unnamed])
    return known


_KNOWN = _load()  # Read on import, which HA does off the event loop.
_PHRASES = frozenset({*KIND_NAMED, *_KNOWN.hints, *_KNOWN.states})


def read(catalog: Catalog, text: str) -> Reading:
    """Find the cues. Of a long text, only the start and the end are read."""
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]} {text[-_LONGEST_TEXT // 2 :]}"
    said, reading = words(text), Reading()
    spans = [
        (start, key)
        for start in range(len(said))
        for end in range(min(len(said), start + _LONGEST_PHRASE), start, -1)
        if (key := said[start:end]) in _PHRASES
        or key in catalog.named
        or key in catalog.places_named
    ]
    found = [*_names_and_places(catalog, spans, reading), *_kinds(catalog, spans, reading)]
    for key, ids, weight in _parts_of_names(catalog, said, spans):
        # A "Ceiling Light" is no more a light than a "Lamp" is.
        if key in KIND_NAMED and key not in KIND_NAMED[key].loose:
            found.append((ids - members(catalog, KIND_NAMED[key]), min(weight, _GUESS)))
        else:
            found.append((ids, weight))
    cues = [
        Cue(ids, weight * (1 + math.log1p(len(catalog.entities) / len(ids))))
        for ids, weight in found
        if ids
    ]
    reading.cues = sorted(cues, key=lambda cue: -cue.weight)[:_MOST_CUES]
    for key in _mentions(spans, _KNOWN.states):
        for states, kind in _KNOWN.states[key]:
            reading.states.update(states)
            reading.stateful.append(kind)
    return reading


def _names_and_places(
    catalog: Catalog, spans: _Spans, reading: Reading
) -> Iterator[tuple[Ids, float]]:
    for key in _mentions(spans, catalog.named):
        if not _KNOWN.empty.issuperset(key):
            reading.named |= catalog.named[key]
            yield catalog.named[key], _NAME
    for key in _mentions(spans, catalog.places_named):
        # An entity with no area often has one in its name.
        unplaced = having(
            catalog, key, catalog.in_area.get(None, set()), most_checked=_MOST_CHECKED
        )
        for place in catalog.places_named[key]:
            reading.places[place] = catalog.ids_in([place]) | unplaced
            yield reading.places[place], _PLACE


def _kinds(catalog: Catalog, spans: _Spans, reading: Reading) -> Iterator[tuple[Ids, float]]:
    # There is no switch in "switch off", and no door in "出门".
    whole = _mentions(spans, _PHRASES, catalog.places_named)
    keys = [key for key in whole if key in KIND_NAMED]
    # In "the desk lamp", a name has said which lamp.
    outright = keys if reading.places else _mentions(spans, KIND_NAMED, catalog.named)
    for kind in (KIND_NAMED[key] for key in keys if key in outright):
        reading.kinds[kind.id] = members(catalog, kind)
    weights = {kind: _HINT for key in whole for kind in _KNOWN.hints.get(key, ())}
    weights |= {KIND_NAMED[key]: _KIND for key in keys}
    return ((members(catalog, kind), weight) for kind, weight in weights.items())


def _mentions(spans: _Spans, *known: Container[Words]) -> list[Words]:
    """Return the known phrases, less those that only stand inside a longer one."""
    found, reach = [], 0
    for start, key in spans:
        if start + len(key) > reach and any(key in some for some in known):
            found.append(key)
            reach = start + len(key)
    return list(dict.fromkeys(found))


def _parts_of_names(
    catalog: Catalog, said: Words, spans: _Spans
) -> Iterator[tuple[Words, Ids, float]]:
    # A Chinese character means little outside the word that it is part of.
    bound = {word for _, key in spans if len(key) > 1 for word in key}
    for word in dict.fromkeys(said):
        if word in _KNOWN.empty or word[0].isdigit():  # A lone number is more likely a value.
            continue
        if has_han(word):
            if word not in bound:
                yield (word,), catalog.with_word.get(word, set()), _CHARACTER
        elif ids := _called(catalog, (word,)) or _spellings(catalog).types.get(word):
            yield (word,), ids, _WORD
        elif (word,) not in KIND_NAMED and (alike := _most_alike(catalog, word)):
            yield (alike,), _called(catalog, (alike,)), _GUESS
    for pair in dict.fromkeys(pairwise(said)):
        if _KNOWN.empty.issuperset(pair):
            continue
        if pair[1][0].isdigit() or has_han(pair[0]) or has_han(pair[1]):
            yield pair, _called(catalog, pair), _WORD
        else:  # Speech to text splits words, as in "bed room".
            yield pair, _called(catalog, ("".join(pair),)), _WORD


def _called(catalog: Catalog, key: Words) -> Ids:
    """Return the entities with these words in their name, or in their area's or floor's."""
    ids = having(catalog, key, most_checked=_MOST_CHECKED)
    places = catalog.places_with_word.get(key[0], [])
    if len(key) > 1:
        rarest = min((catalog.places_with_word.get(word, []) for word in key), key=len)
        places = [place for place in rarest if any(holds(name, key) for name in place.keys)]
    return ids | catalog.ids_in(places) if places else ids


@dataclass(frozen=True, slots=True)
class _Spellings:
    by_stem: dict[str, list[str]]
    types: dict[str, Ids]
    """Entities by HA's own word for them, such as "siren" or "illuminance"."""


def _spellings(catalog: Catalog) -> _Spellings:
    if "spellings" not in catalog.derived:
        made = catalog.derived["spellings"] = _Spellings({}, dict(catalog.in_domain))
        for word in catalog.with_word.keys() | catalog.places_with_word.keys():
            if len(word) >= _STEM:
                made.by_stem.setdefault(word[:_STEM], []).append(word)
        for (_, name), ids in catalog.of_class.items():
            if name:
                made.types[name] = made.types[name] | ids if name in made.types else ids
    spellings: _Spellings = catalog.derived["spellings"]
    return spellings


def _most_alike(catalog: Catalog, word: str) -> str | None:
    """Take "kitchn" for "kitchen", and "washing" for "washer"."""
    if not (known := _spellings(catalog).by_stem.get(word[:_STEM])):
        return None
    return next(iter(difflib.get_close_matches(word, sorted(known)[:20], 1, 0.6)), None)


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
