"""What a model is told of the home: an overview in the fixed prompt, and live states each turn."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...agent.gist import Focus
from ...agent.shortlist import Shortlist
from ...agent.tool_search import tokens_of_new_tools
from ...agent.turn import Turn
from ...home.catalog import (
    Catalog,
    Entity,
    Place,
    Words,
    contains_phrase,
    name_obscurity,
    with_phrase,
)
from ...home.describe import LOOK_UP, choices, short_label, status
from ...home.index import Home, HomeIndex
from ...home.sparing import not_named
from ...home.verbs import VERBS
from ...home.verbs.power import toggle
from .forms import reading_forms, writer
from .relevance import Ids, Relevance, relevance
from .shortlist import choose, forms_for, in_context, narrowed, needs_any_action, read_sentence
from .tools import ANY_ACTION

# A server reads the notes anew on every turn, so their length is time that the user waits.
_TOKENS = 270
_FEWEST_TOKENS = 100
_TOKENS_FOR_A_SMALL_MODEL = 160
_TOKENS_FOR_LEFT_OUT = 45
_SMALL_HOME = 32
_WITH_CHOICES = 2
_MOST_COUNTS = 3
_MOST_READINGS = 2
_CLOSE = 0.6
_SKILL = "skill__call"
_READ_BY_TOOL = ("todo", "calendar")
_SET_FROM_STATE = ("climate", "fan", "humidifier", "number", "input_number", "water_heater")
_MEASURED = frozenset({"button", "event", "number", "scene", "script", "sensor", "todo"})
# Digits and punctuation are a token each. A Chinese character is one or two, by the model.
_TOKEN = re.compile(r"[A-Za-z]{1,7}|[^ ]")
_WIDE = re.compile("[^\x00-\u07ff]")


class Brief:
    """The context source for the home."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index

    def fixed(self, turn: Turn) -> str:
        """Return the overview of the home."""
        return overview(self._index.view(turn.request.caller).catalog).text

    async def notes(self, turn: Turn) -> str:
        """Say where the speaker is, and give the states that matter now."""
        budget = max(_TOKENS - await tokens_of_new_tools(turn), _FEWEST_TOKENS)
        home = self._index.view(turn.request.caller)
        here = f"The user is in: {home.here.name}." if home.here else ""
        relevant = relevance(home, f"{turn.request.text} {turn.keywords}", turn.history)
        return "\n".join(
            filter(None, (here, *_live_states(home, relevant, budget - _tokens(here))))
        )

    async def shortlist(self, turn: Turn) -> Shortlist:
        """Give a small model the verbs of the sentence's devices, and few states."""
        home = self._index.view(turn.request.caller)
        text = in_context(turn.request.text, turn.history)
        sentence = read_sentence(home, text, turn.request.language)
        focus = turn.gist.focus()
        if text != turn.request.text:  # The gist is only that of the answer.
            focus = Focus(spared=focus.spared & not_named(home.catalog, sentence.said))
        question = sentence.is_question
        is_compound = sentence.is_compound and not focus.is_single
        sentence = replace(
            sentence, is_question=question or focus.only_asks, is_compound=is_compound
        )
        relevant = relevance(home, f"{text} {turn.keywords}", turn.history)
        is_named = bool(relevant.matches.named or (sentence.is_question and focus.subjects))
        is_about_devices = bool(is_named or relevant.matches.kinds or focus.subjects)
        relevant = narrowed(home, sentence, relevant, focus)
        choice = choose(home, sentence, relevant, turn.history, focus)
        forms = [] if sentence.is_question else forms_for(home, sentence, relevant, choice, focus)
        is_plain = sentence.is_simple or sentence.is_bare or choice.together
        is_command = bool(forms and choice.closed and is_plain)
        is_command &= not sentence.has_condition
        entities = choice.entities if is_command else _best(relevant) or choice.entities
        if sentence.is_question:
            entities = [
                *{e.id: e for e in (*_readings(home, relevant, sentence.said), *entities)}.values()
            ]
        stated = [e for e in entities if e.domain not in _READ_BY_TOOL]
        if is_command:  # A model copies a state into its call, so give only those that it needs.
            stated = [e for e in stated if e.domain in _SET_FROM_STATE and not sentence.has_number]
            stated = [] if sentence.is_bare else stated
        lines = list(_lines(home, stated, stated[:1], _TOKENS_FOR_A_SMALL_MODEL))
        told = {line.id for line in lines} | {e.id for e in entities if e.domain in _READ_BY_TOOL}
        left_out = "" if is_command else _left_out(home, relevant.requested - told)
        here = f"The user is in: {home.here.name}." if home.here and not is_command else ""
        hidden = VERBS.keys() - {toggle.name}  # Its keyword shows it.
        if focus.only_asks or not needs_any_action(home, sentence, choice):
            hidden.add(ANY_ACTION)
        if sentence.is_known and not left_out:
            hidden.add(LOOK_UP)
        if sentence.is_question and lines and is_named:
            hidden.add(_SKILL)
        return Shortlist(
            "\n".join(filter(None, (here, *_by_place(lines), left_out))),
            forms=[*forms, *reading_forms(entities, dated=sentence.has_number)],
            hidden=frozenset(hidden),
            focused=sentence.is_known and (is_about_devices or is_command),
            understood=sentence.is_known,
            question=question,
            command=is_command,
            single=sentence.is_simple,
            written=writer(home.catalog),
        )


def _best(relevant: Relevance) -> list[Entity]:
    """Leave out what is only loosely related, as a small model would speak of it."""
    matches, groups = relevant.matches, relevant.groups
    if not (groups and (matches.named or matches.kinds or matches.places)):
        # Beside a word for the weather, "today" is not about the calendar.
        is_weather = any(entity.domain == "weather" for entity in relevant.entities)
        return [e for e in relevant.entities if not (is_weather and e.domain == "calendar")]
    best = [relevant.requested, *(g.ids for g in groups if g.weight >= groups[0].weight * _CLOSE)]
    return [entity for entity in relevant.entities if any(entity.id in ids for ids in best)]


def _readings(home: Home, relevant: Relevance, said: Words) -> list[Entity]:
    """Return the sensors that a question about a device asks for, such as the fridge's power."""
    catalog, matches = home.catalog, relevant.matches
    asked = matches.hinted.union(*matches.kinds.values()) & catalog.in_domain.get("sensor", set())
    keys = (key for e in catalog.get(matches.named) for key in e.keys if contains_phrase(said, key))
    return catalog.most_prominent(
        set[str]().union(*(with_phrase(catalog, key, asked) for key in set(keys))), _MOST_READINGS
    )


def _live_states(home: Home, relevant: Relevance, budget: int) -> list[str]:
    everything = home.catalog.entities
    entities = relevant.entities
    if len(everything) <= _SMALL_HOME:
        rest = everything.keys() - {entity.id for entity in entities}
        entities = entities + home.catalog.most_prominent(rest, _SMALL_HOME)
    if not entities:
        return []
    lines = list(_lines(home, entities, relevant.entities[:_WITH_CHOICES], budget))
    if len(lines) == len(everything):
        return ["Live states of all devices:", *_by_place(lines)]
    if not relevant.requested <= {line.id for line in lines}:
        lines = [e for e in lines if e.budget_left >= _TOKENS_FOR_LEFT_OUT] or lines[:1]
    shown = {line.id for line in lines}
    closing = _left_out(home, relevant.requested - shown) or _complete(relevant)
    return ["Live states of some devices:", *_by_place(lines), closing]


class _Line(NamedTuple):
    id: str
    place: str
    text: str
    budget_left: int


def _lines(
    home: Home, entities: list[Entity], detailed: list[Entity], budget: int
) -> Iterator[_Line]:
    """Describe the first entity, and as many more as the token budget allows."""
    catalog = home.catalog
    listed = overview(catalog).ids
    places = set[str]()
    for entity in entities:
        area, state = catalog.area_of(entity), home.state(entity)
        place = area.name if area else "No area"
        place += f" ({area.floor.name})" if area and area.floor else ""
        alone = entity.keys and len(catalog.named[entity.keys[0]]) == 1
        name = entity.name if alone and entity.id in listed else short_label(catalog, entity)
        more = choices(state) if any(entity is other for other in detailed) else []
        text = ", ".join([f"{name}: {status(home.hass, state)}", *more])
        budget -= _tokens(text) + 1 + (0 if place in places else _tokens(place) + 2)
        if budget < 0 and places:
            return
        places.add(place)
        yield _Line(entity.id, place, text, budget)


def _by_place(lines: list[_Line]) -> list[str]:
    places: dict[str, list[str]] = {}
    for line in lines:
        places.setdefault(line.place, []).append(line.text)
    return [f"{place} - {'; '.join(texts)}" for place, texts in places.items()]


def _complete(relevant: Relevance) -> str:
    """Say that no more of a kind are to be found, which saves the model a look."""
    matches = relevant.matches
    kinds = [kind for kind, ids in matches.kinds.items() if not ids.isdisjoint(relevant.requested)]
    places = ", ".join(place.name for place in matches.places) or "the home"
    return f"That is every {', '.join(kinds)} in {places}." if kinds else ""


def _left_out(home: Home, ids: Ids) -> str:
    """Count what also fits the sentence, so that a part is never taken for the whole."""
    if not ids:
        return ""
    domains = ((domain, ids & all_) for domain, all_ in home.catalog.in_domain.items())
    left = sorted((d for d in domains if d[1]), key=lambda d: (-len(d[1]), d[0]))
    counts = [f"{len(some)} {domain}{_by_state(home, domain, some)}" for domain, some in left[:2]]
    if rest := sum(len(some) for _, some in left[2:]):
        counts.append(f"{rest} other")
    return f"These also fit, but are left out: {', '.join(counts)}. Use {LOOK_UP}."


def _by_state(home: Home, domain: str, ids: Ids) -> str:
    if domain in _MEASURED:
        return ""
    counts = Counter([state.state for state in map(home.hass.states.get, ids) if state])
    # A state can be any text, and only a few plain words make a summary.
    if len(counts) > _MOST_COUNTS or not all(s.isidentifier() and len(s) < 20 for s in counts):
        return ""
    return f" ({', '.join(f'{count} {state}' for state, count in sorted(counts.items()))})"


def _tokens(text: str) -> int:
    """Estimate the number of tokens."""
    return len(_TOKEN.findall(text)) + len(_WIDE.findall(text))


_OVERVIEW_TOKENS = 220
_HEADING = "The home's devices, by floor and area:"
_PARTIAL = f"This is only a part of the home. Find other areas and devices with {LOOK_UP}."
_TOKENS_FOR_AREAS = 110
_MOST_NAMES = _OVERVIEW_TOKENS // 3
_RARE = 8
# There are many of these, and they are seldom asked for by name.
_BACKGROUND = frozenset({"sensor", "binary_sensor"})


@dataclass(frozen=True, slots=True)
class Overview:
    """The overview's text, and the entities that it names."""

    text: str
    ids: frozenset[str]


def overview(catalog: Catalog) -> Overview:
    """List floors, areas and as many names as fit. It stays the same until the catalog changes."""
    if "overview" not in catalog.derived:
        catalog.derived["overview"] = _whole(catalog) or _part(catalog)
    made: Overview = catalog.derived["overview"]
    return made


def _whole(catalog: Catalog) -> Overview | None:
    if not catalog.entities:
        return Overview("No devices are exposed to you.", frozenset())
    if len(catalog.entities) > _MOST_NAMES:
        return None
    page = _Page(catalog, _OVERVIEW_TOKENS)
    fits = all(map(page.add, catalog.get(catalog.entities)))
    return Overview(page.text(), frozenset(page.ids)) if fits else None


def _part(catalog: Catalog) -> Overview:
    page = _Page(catalog, _TOKENS_FOR_AREAS)
    # Only areas in use: an empty one may hold what this user is not to see.
    areas = [area for id_, area in catalog.areas.items() if id_ in catalog.in_area]
    for area in sorted(areas, key=lambda area: (name_obscurity(area.keys), area.name)):
        if not page.add_area(area):
            break
    page.budget += _OVERVIEW_TOKENS - _TOKENS_FOR_AREAS - _tokens(_PARTIAL) - 1
    for entity in _rare_first(catalog):
        if not page.add(entity) and page.budget < 25:  # One very long name must not end the list.
            break
    return Overview(f"{page.text()}\n{_PARTIAL}", frozenset(page.ids))


def _rare_first(catalog: Catalog) -> Iterable[Entity]:
    """Take the rare domains whole, then the others in turns, so that none crowds out the rest."""
    queue = []
    for domain, ids in catalog.in_domain.items():
        pace = 3 if domain in _BACKGROUND else 1
        for place, entity in enumerate(catalog.most_prominent(ids, _MOST_NAMES // 2 // pace)):
            queue.append(((len(ids) > _RARE, place * pace, len(ids), domain), entity))
    return (entity for _, entity in sorted(queue, key=lambda item: item[0]))


class _Page:
    """Names under their areas and floors, within a number of tokens."""

    def __init__(self, catalog: Catalog, budget: int) -> None:
        self._catalog = catalog
        self._floors: dict[str, dict[str, list[str]]] = {}
        self.budget = budget - _tokens(_HEADING)
        self.ids: list[str] = []

    def add(self, entity: Entity) -> bool:
        label = short_label(self._catalog, entity)
        labels = self._labels(self._catalog.area_of(entity), _tokens(label) + 1)
        if labels is not None:
            labels.append(label)
            self.ids.append(entity.id)
        return labels is not None

    def add_area(self, area: Place) -> bool:
        return self._labels(area, 0) is not None

    def _labels(self, area: Place | None, size: int) -> list[str] | None:
        """Spend `size` more tokens under an area, and return its labels if they fit."""
        floor = f"# {_title(area.floor)}" if area and area.floor else ""
        title = _title(area) if area else "No area"
        if floor not in self._floors:
            size += _tokens(floor) + 1
        if title not in self._floors.get(floor, ()):
            size += _tokens(title) + 1
        if size > self.budget:
            return None
        self.budget -= size
        return self._floors.setdefault(floor, {}).setdefault(title, [])

    def text(self) -> str:
        lines = [_HEADING]
        for floor, areas in sorted(self._floors.items()):  # Areas on no floor come before any.
            lines.append(floor)
            for title, labels in sorted(areas.items()):
                lines.append(f"{title}: {'; '.join(sorted(labels))}" if labels else title)
        return "\n".join(filter(None, lines))


def _title(place: Place) -> str:
    return f"{place.name} (also {', '.join(place.names[1:3])})" if place.names[1:] else place.name
