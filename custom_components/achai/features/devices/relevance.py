"""Ranks entities by their relevance to a turn, to choose whose live states a model is shown.

Names, places, kinds and hint words in the sentence each score a set of entities. Entities with the
same scores are ranked as one group, by set operations, so that the time hardly grows with the home.
"""

import difflib
import math
from collections.abc import Container, Iterator, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field
from itertools import pairwise

from ...agent.messages import Message, ToolMessage, UserMessage
from ...home.catalog import Catalog, Entity, Place, Words, contains_phrase, with_phrase
from ...home.index import Home
from ...home.kinds import KIND_NAMED, KINDS, Kind, device_words, members
from ...language.loading import derived
from ...language.text import has_han, words

type Ids = AbstractSet[str]
type _Spans = list[tuple[int, Words]]
"""Known phrases and where each starts, from left to right and the longer first."""

# How much each sort of match counts, before it is weighted by its rarity.
_NAME, _PLACE, _KIND, _WORD, _HINT, _GUESS, _CHARACTER = 2.0, 1.2, 1.2, 1.0, 0.7, 0.6, 0.25
_LONGEST_TEXT = 400
_LONGEST_PHRASE = 12
_MOST_SCORES = 16
_STEM = 4
# Where very many names share the words, they do so as a phrase, and checking would be slow.
_MOST_CHECKED = 60


@dataclass(frozen=True, slots=True)
class Score:
    """A set of entities, and the weight that each of them gets."""

    ids: Ids
    weight: float


@dataclass(slots=True)
class Matches:
    """All that one sentence refers to."""

    scores: list[Score] = field(default_factory=list)
    named: set[str] = field(default_factory=set)
    places: dict[Place, Ids] = field(default_factory=dict)
    kinds: dict[str, Ids] = field(default_factory=dict)
    """Those that it names outright, by their id."""
    hinted: set[str] = field(default_factory=set)
    """What words such as "dark" and "cold" suggest."""
    states: set[str] = field(default_factory=set)
    stateful: list[Kind] = field(default_factory=list)
    """What can be in those states."""


# What each entry of `[hints]` suggests: kinds, and members (as in `Kind.of`) that have no kind.
_HINTS = {
    "cold": ("thermostat temperature", ""),
    "hot": ("thermostat air_conditioner fan temperature", ""),
    "air": ("fan window carbon_dioxide particles", "fan"),
    "damp": ("humidity humidifier dehumidifier", ""),
    "light": ("light", ""),
    "sun": ("window_covering shutter awning", ""),
    "sound": ("player", ""),
    "film": ("tv scene light window_covering", ""),
    "sleep": ("scene light window_covering", ""),
    "shopping": ("list", ""),
    "plans": ("calendar", ""),
    "meals": ("calendar list", ""),
    "weather": ("weather", ""),
    "cleaning": ("vacuum", ""),
    "garden": ("mower sprinkler valve", ""),
    "security": ("lock door window alarm", ""),
    "leaving": ("lock light window alarm", ""),
    "washing": ("water_heater", ""),
    "leak": ("water", "binary_sensor/moisture"),
    "fire": ("", "binary_sensor/smoke binary_sensor/gas binary_sensor/carbon_monoxide valve/gas"),
    "energy": ("power", "sensor/energy"),
    "charging": ("battery", ""),
    "presence": ("motion", "person device_tracker"),
    "car": ("garage_door gate", ""),
}
_POWERED = "light switch fan media_player climate"
_OPENINGS = (
    "cover valve binary_sensor/door binary_sensor/window binary_sensor/garage_door "
    "binary_sensor/opening"
)
# For each entry of `[state_hints]`: its states, and where to look if nothing else is named.
_STATES = {
    "on": (
        "on playing heat cool heat_cool auto dry fan_only cleaning mowing",
        f"{_POWERED} humidifier vacuum",
    ),
    "off": ("off standby", f"{_POWERED} humidifier"),
    "open": ("open opening on unlocked", _OPENINGS),
    "closed": ("closed closing off", _OPENINGS),
    "unlocked": ("unlocked open jammed", "lock"),
    "locked": ("locked", "lock"),
    "unavailable": ("unavailable unknown", f"{_POWERED} cover lock vacuum sensor binary_sensor"),
}


def _hinted_kinds() -> dict[Words, list[Kind]]:
    found: dict[Words, list[Kind]] = {}
    for name, (kinds, others) in _HINTS.items():
        hinted = [*(KINDS[kind] for kind in kinds.split()), Kind(name, tuple(others.split()))]
        for key in device_words(name, "hints"):
            found.setdefault(key, []).extend(hinted)
    return found


def _hinted_states() -> dict[Words, list[tuple[list[str], Kind]]]:
    found: dict[Words, list[tuple[list[str], Kind]]] = {}
    for name, (states, of) in _STATES.items():
        hinted = states.split(), Kind(name, tuple(of.split()))
        for key in device_words(name, "state_hints"):
            found.setdefault(key, []).append(hinted)
    return found


_HINTED_KINDS, _HINTED_STATES = derived(_hinted_kinds), derived(_hinted_states)
_STOP_WORDS = derived(lambda: frozenset(w for key in device_words("stop_words") for w in key))
_PHRASES = derived(lambda: frozenset({*KIND_NAMED(), *_HINTED_KINDS(), *_HINTED_STATES()}))
KNOWN_WORDS = derived(lambda: _STOP_WORDS().union(*_PHRASES()))


def find_matches(catalog: Catalog, text: str) -> Matches:
    """Score what a text refers to. Of a long text, only the start and the end are read."""
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]} {text[-_LONGEST_TEXT // 2 :]}"
    said, matches, phrases = words(text), Matches(), _PHRASES()
    spans = [
        (start, key)
        for start in range(len(said))
        for end in range(min(len(said), start + _LONGEST_PHRASE), start, -1)
        if (key := said[start:end]) in phrases
        or key in catalog.named
        or key in catalog.places_named
    ]
    found = [*_names_and_places(catalog, spans, matches), *_kinds(catalog, spans, matches)]
    for key, ids, weight in _parts_of_names(catalog, said, spans):
        # A "Ceiling Light" is no more a light than a "Lamp" is.
        if key in KIND_NAMED() and key not in KIND_NAMED()[key].loose:
            found.append((ids - members(catalog, KIND_NAMED()[key]), min(weight, _GUESS)))
        else:
            found.append((ids, weight))
    scores = [
        Score(ids, weight * (1 + math.log1p(len(catalog.entities) / len(ids))))
        for ids, weight in found
        if ids
    ]
    matches.scores = sorted(scores, key=lambda score: -score.weight)[:_MOST_SCORES]
    for key in _longest_phrases(spans, _HINTED_STATES()):
        for states, kind in _HINTED_STATES()[key]:
            matches.states.update(states)
            matches.stateful.append(kind)
    return matches


def _names_and_places(
    catalog: Catalog, spans: _Spans, matches: Matches
) -> Iterator[tuple[Ids, float]]:
    for key in _longest_phrases(spans, catalog.named):
        if not _STOP_WORDS().issuperset(key):
            matches.named |= catalog.named[key]
            yield catalog.named[key], _NAME
    for key in _longest_phrases(spans, catalog.places_named):
        # An entity with no area often has one in its name.
        unplaced = with_phrase(
            catalog, key, catalog.in_area.get(None, set()), most_checked=_MOST_CHECKED
        )
        for place in catalog.places_named[key]:
            matches.places[place] = catalog.ids_in([place]) | unplaced
            yield matches.places[place], _PLACE


def _kinds(catalog: Catalog, spans: _Spans, matches: Matches) -> Iterator[tuple[Ids, float]]:
    # There is no switch in "switch off", and no door in "出门".
    whole = _longest_phrases(spans, _PHRASES(), catalog.places_named)
    keys = [key for key in whole if key in KIND_NAMED()]
    # In "the desk lamp", a name has said which lamp.
    outright = keys if matches.places else _longest_phrases(spans, KIND_NAMED(), catalog.named)
    for kind in (KIND_NAMED()[key] for key in keys if key in outright):
        matches.kinds[kind.id] = members(catalog, kind)
    weights = {kind: _HINT for key in whole for kind in _HINTED_KINDS().get(key, ())}
    matches.hinted.update(*(members(catalog, kind) for kind in weights))
    weights |= {KIND_NAMED()[key]: _KIND for key in keys}
    return ((members(catalog, kind), weight) for kind, weight in weights.items())


def _longest_phrases(spans: _Spans, *known: Container[Words]) -> list[Words]:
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
        if word in _STOP_WORDS() or word[0].isdigit():  # A lone number is more likely a value.
            continue
        if has_han(word):
            if word not in bound:
                yield (word,), catalog.with_word.get(word, set()), _CHARACTER
        elif ids := _called(catalog, (word,)) or _spellings(catalog).types.get(word):
            yield (word,), ids, _WORD
        elif (word,) not in KIND_NAMED() and (alike := _most_alike(catalog, word)):
            yield (alike,), _called(catalog, (alike,)), _GUESS
    for pair in dict.fromkeys(pairwise(said)):
        if _STOP_WORDS().issuperset(pair):
            continue
        if pair[1][0].isdigit() or has_han(pair[0]) or has_han(pair[1]):
            yield pair, _called(catalog, pair), _WORD
        else:  # Speech to text splits words, as in "bed room".
            yield pair, _called(catalog, ("".join(pair),)), _WORD


def _called(catalog: Catalog, key: Words) -> Ids:
    """Return the entities with these words in their name, or in their area's or floor's."""
    ids = with_phrase(catalog, key, most_checked=_MOST_CHECKED)
    places = catalog.places_with_word.get(key[0], [])
    if len(key) > 1:
        rarest = min((catalog.places_with_word.get(word, []) for word in key), key=len)
        places = [
            place for place in rarest if any(contains_phrase(name, key) for name in place.keys)
        ]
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


_MOST_ENTITIES = 32
_FIRST, _FOR_EACH_SCORE, _ON_THE_SIDE = 6, 2, 4
_REQUESTED, _HERE, _IN_STATE = 3.0, 1.5, 1.0
_TARGETS = (6.0, 3.0, 2.0)  # Of the last turn, and of those before it.
_LAST_SENTENCE = 0.4
_CLOSE = 0.6  # A group with this share of the best one's weight is shown whole.


@dataclass(frozen=True, slots=True)
class Relevance:
    """What to show, and what a complete answer would need."""

    entities: list[Entity]
    matches: Matches
    requested: Ids
    """All that fit the sentence, however many."""
    groups: list[Score]
    """The entities that fit equally well, the best first."""

    def without(self, ids: Ids) -> Relevance:
        """Return it as if these entities fitted nothing."""
        groups = (Score(group.ids - ids, group.weight) for group in self.groups)
        return Relevance(
            [entity for entity in self.entities if entity.id not in ids],
            self.matches,
            self.requested - ids,
            [group for group in groups if group.ids],
        )


def relevance(home: Home, text: str, history: Sequence[Sequence[Message]]) -> Relevance:
    """Weigh the sentence, the chat and the speaker's room."""
    catalog = home.catalog
    matches = find_matches(catalog, text)
    requested = _requested(home, matches)
    scores = [*matches.scores, *_from_chat(home, history)]
    if home.here and not matches.places:
        scores.append(Score(catalog.ids_in([home.here]), _HERE))
    groups = _grouped([*scores, Score(requested, _REQUESTED)])
    if matches.scores and matches.states and (in_state := _in_state(home, requested, matches)):
        groups = _grouped([Score(in_state, _IN_STATE)], groups)
    groups.sort(key=lambda group: -group.weight)
    ordered = {entity.id: entity for entity in _in_order(home, groups, scores, requested)}
    return Relevance(list(ordered.values()), matches, requested, groups)


def _requested(home: Home, matches: Matches) -> Ids:
    """Return all the entities that the sentence is about."""
    placed = set[str]().union(*matches.places.values())
    kinds = (ids & placed if matches.places else ids for ids in matches.kinds.values())
    if requested := matches.named.union(*kinds):
        return requested
    if matches.places:
        return placed
    if matches.scores:
        return matches.scores[0].ids
    if matches.kinds:  # The home has none of them.
        return set()
    # As in "what is still on?"
    able = set[str]().union(*(members(home.catalog, kind) for kind in matches.stateful))
    return _in_state(home, able, matches)


def _in_state(home: Home, ids: Ids, matches: Matches) -> Ids:
    states = map(home.hass.states.get, ids)
    return {state.entity_id for state in states if state and state.state in matches.states}


def _from_chat(home: Home, history: Sequence[Sequence[Message]]) -> Iterator[Score]:
    known = home.catalog.entities.keys()  # A target may since have been hidden.
    for messages, weight in zip(reversed(history), _TARGETS, strict=False):
        targets = (id_ for m in messages if isinstance(m, ToolMessage) for id_ in m.targets)
        yield Score(known & set(targets), weight)
    if history and history[-1] and isinstance(said := history[-1][0], UserMessage):
        for score in find_matches(home.catalog, said.text).scores[:6]:
            yield Score(score.ids, score.weight * _LAST_SENTENCE)


def _grouped(scores: Sequence[Score], groups: Sequence[Score] = ()) -> list[Score]:
    """Split the entities by the scores that they have, and add up each group's weight."""
    groups = list(groups)
    for score in scores:
        split, rest = [], score.ids
        for group in groups:
            if not (both := group.ids & rest):
                split.append(group)
                continue
            split.append(Score(both, group.weight + score.weight))
            if len(both) < len(group.ids):
                split.append(Score(group.ids - both, group.weight))
            rest = rest - both if len(both) < len(rest) else frozenset()
        groups = [*split, Score(rest, score.weight)] if rest else split
    return groups


def _in_order(home: Home, groups: list[Score], scores: list[Score], requested: Ids) -> list[Entity]:
    if not groups:
        return []
    most_prominent = home.catalog.most_prominent
    chosen = most_prominent(groups[0].ids, _FIRST)
    # A sentence can be about several things, and the strongest must not crowd the others out.
    for score in scores:
        if score.ids and not any(entity.id in score.ids for entity in chosen):
            best = next(group.ids for group in groups if not group.ids.isdisjoint(score.ids))
            chosen += most_prominent(best, _FOR_EACH_SCORE)
    aside = _ON_THE_SIDE
    for group in groups:
        if len(chosen) >= _MOST_ENTITIES:
            break
        if group.weight >= groups[0].weight * _CLOSE or not group.ids.isdisjoint(requested):
            chosen += most_prominent(group.ids, _MOST_ENTITIES)
        elif aside > 0:
            chosen += most_prominent(group.ids, aside)
            aside -= len(group.ids)
    return chosen
