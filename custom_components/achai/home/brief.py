"""What a model is told of the home: a fixed listing, and each turn's live states."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..agent.tool_search import tokens_of_new_tools
from ..agent.turn import Turn
from .catalog import Entity
from .cues import Ids
from .describe import choices, short_label, status
from .index import Home, HomeIndex
from .overview import LOOK_UP, listing
from .relevance import Relevance, relevance

# A server reads the notes anew on every turn, so their length is time that the user waits.
_TOKENS = 340
_FEWEST_TOKENS = 130
_TOKENS_FOR_LEFT_OUT = 45
_SMALL_HOME = 32
_WITH_CHOICES = 2
_MOST_COUNTS = 3
_MEASURED = frozenset({"button", "event", "number", "scene", "script", "sensor", "todo"})
# Digits and punctuation are a token each. A Chinese character is one or two, by the model.
_TOKEN = re.compile(r"[A-Za-z]{1,7}|[^ ]")
_WIDE = re.compile("[^\x00-\u07ff]")


class Brief:
    """A context source."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index

    def fixed(self, turn: Turn) -> str:
        """List the home, or as much of it as fits."""
        return listing(self._index.view(turn.request.caller).catalog).text

    async def notes(self, turn: Turn) -> str:
        """Say where the speaker is, and give the states that matter now."""
        room = max(_TOKENS - await tokens_of_new_tools(turn), _FEWEST_TOKENS)
        home = self._index.view(turn.request.caller)
        here = f"The user is in: {home.here.name}." if home.here else ""
        relevant = relevance(home, turn.request.text, turn.history)
        return "\n".join(filter(None, (here, *_live_states(home, relevant, room - _tokens(here)))))


def _live_states(home: Home, relevant: Relevance, room: int) -> list[str]:
    everything = home.catalog.entities
    entities = relevant.entities
    if len(everything) <= _SMALL_HOME:
        rest = everything.keys() - {entity.id for entity in entities}
        entities = entities + home.catalog.foremost(rest, _SMALL_HOME)
    if not entities:
        return []
    entries = list(_entries(home, entities, relevant.entities[:_WITH_CHOICES], room))
    if len(entries) == len(everything):
        return ["Live states of all devices:", *_by_place(entries)]
    if not relevant.asked <= {entry.id for entry in entries}:
        entries = [e for e in entries if e.room_left >= _TOKENS_FOR_LEFT_OUT] or entries[:1]
    shown = {entry.id for entry in entries}
    closing = _left_out(home, relevant.asked - shown) or _complete(relevant)
    return ["Live states of some devices:", *_by_place(entries), closing]


class _Entry(NamedTuple):
    id: str
    place: str
    text: str
    room_left: int


def _entries(
    home: Home, entities: list[Entity], detailed: list[Entity], room: int
) -> Iterator[_Entry]:
    """Describe the first entity, and as many more as there is room for."""
    catalog = home.catalog
    listed = listing(catalog).ids
    places = set[str]()
    for entity in entities:
        area, state = catalog.area_of(entity), home.state(entity)
        place = area.name if area else "No area"
        place += f" ({area.floor.name})" if area and area.floor else ""
        alone = entity.keys and len(catalog.named[entity.keys[0]]) == 1
        name = entity.name if alone and entity.id in listed else short_label(catalog, entity)
        more = choices(state) if any(entity is other for other in detailed) else []
        text = ", ".join([f"{name}: {status(home.hass, state)}", *more])
        room -= _tokens(text) + 1 + (0 if place in places else _tokens(place) + 2)
        if room < 0 and places:
            return
        places.add(place)
        yield _Entry(entity.id, place, text, room)


def _by_place(entries: list[_Entry]) -> list[str]:
    places: dict[str, list[str]] = {}
    for entry in entries:
        places.setdefault(entry.place, []).append(entry.text)
    return [f"{place} - {'; '.join(texts)}" for place, texts in places.items()]


def _complete(relevant: Relevance) -> str:
    """Say that no more of a kind are to be found, which saves the model a look."""
    reading = relevant.reading
    kinds = [kind for kind, ids in reading.kinds.items() if not ids.isdisjoint(relevant.asked)]
    places = ", ".join(place.name for place in reading.places) or "the home"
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
    return len(_TOKEN.findall(text)) + len(_WIDE.findall(text))
