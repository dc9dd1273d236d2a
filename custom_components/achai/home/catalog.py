"""Entities and places, indexed by name, word, area and domain."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from collections.abc import Set as AbstractSet
from copy import copy
from dataclasses import dataclass, field
from enum import StrEnum, auto
from itertools import islice
from typing import Any

from ..agent.pacing import give_way
from ..language.text import words

type Words = tuple[str, ...]

_NO_LETTERS = re.compile(r"[\W_]+")


class Role(StrEnum):
    """What an entity is to the people who live with it. `roles.py` works it out."""

    LIGHT = auto()
    """Lights a room, whether HA has it as a light or as a switch."""
    INDICATOR = auto()
    FAN = auto()
    """A fan or an extractor, also on a switch."""
    DOOR_LOCK = auto()
    CHILD_LOCK = auto()
    """Any lock that is not on a way into the house: a child lock, a lockout, a cabinet's."""
    OPENER = auto()
    """A cover, valve, switch or button that opens the house, or the gas."""
    ESSENTIAL = auto()
    """Powers what must stay on: a fridge, a router, a pump, a computer."""
    APPLIANCE = auto()
    """The plug or switch of anything else."""
    SETTING = auto()
    ROOM_TEMPERATURE = auto()
    OUTDOOR_TEMPERATURE = auto()
    DEVICE_TEMPERATURE = auto()
    ROOM_HUMIDITY = auto()
    OUTDOOR_HUMIDITY = auto()
    DEVICE_HUMIDITY = auto()
    DOOR_CONTACT = auto()
    WINDOW_CONTACT = auto()
    CONTACT = auto()
    """On a door or a window, and nothing says which."""
    DEVICE_CONTACT = auto()
    """On a fridge, a cupboard or a mailbox."""
    POWER = auto()
    BATTERY = auto()
    PRESENCE = auto()
    """A person, a tracker, or a sensor of motion or occupancy."""
    OTHER = auto()


ONLY_BY_NAME = frozenset(
    {Role.CHILD_LOCK, Role.INDICATOR, Role.ESSENTIAL, Role.SETTING, Role.DEVICE_CONTACT}
)
"""A plural, a room or "everything" never means these."""


@dataclass(frozen=True, slots=True)
class Entity:
    """What rarely changes about an exposed entity."""

    id: str
    domain: str
    names: tuple[str, ...]
    """Its name, then its aliases."""
    area_id: str | None
    device_class: str | None
    role: Role = Role.OTHER
    spoken: str = ""
    """Its name without brands, model numbers and repeats. See also `Catalog.spoken`."""
    short: str = ""
    """The same, if it answers to that. It does not to a bare kind, such as "Light"."""
    device_id: str | None = None
    chosen: bool = False
    """Its area's settings name it as the area's temperature or humidity sensor."""
    holds_special: bool = False
    """It is a group, and a member's role is `ONLY_BY_NAME`."""
    has_members: bool = False
    keys: tuple[Words, ...] = field(init=False, compare=False)
    """The words of its names, then of `short`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", _keys((*self.names, self.short)))
        object.__setattr__(self, "spoken", self.spoken or self.name)

    @property
    def name(self) -> str:
        """Return what it is called."""
        return self.names[0]


@dataclass(frozen=True, slots=True)
class Place:
    """An area or a floor."""

    names: tuple[str, ...]
    area_ids: frozenset[str]
    is_floor: bool = False
    floor: Place | None = None
    level: int | None = None
    keys: tuple[Words, ...] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", _keys(self.names))

    @property
    def name(self) -> str:
        """Return what it is called."""
        return self.names[0]


def _keys(names: Iterable[str], split: Callable[[str], Words] = words) -> tuple[Words, ...]:
    return tuple(dict.fromkeys(filter(None, map(split, names))))


def letters(text: str) -> str:
    """Keep letters and digits only, for languages that join endings or words to a name."""
    # Matching that ignores case also takes the Turkish forms of "i" for it.
    plain = unicodedata.normalize("NFC", text).replace("İ", "i").replace("ı", "i")
    return _NO_LETTERS.sub("", plain.casefold())


def name_obscurity(keys: tuple[Words, ...]) -> int:
    """Rate how unlikely a name is to be spoken. Lower is likelier.

    People give aliases and short names, while integrations make up long, numbered ones.
    """
    name = keys[0] if keys else ()
    return len(name) + 8 * any(word[0].isdigit() for word in name) + 16 * (len(keys) < 2)


class Catalog:
    """Every lookup maps to a set of entity ids, which callers must not change."""

    def __init__(
        self,
        entities: Iterable[Entity] = (),
        places: Iterable[Place] = (),
        split: Callable[[str], Words] = words,
    ) -> None:
        self.split = split
        """Turns a name into its key."""
        self.copies: dict[str, Catalog] = {}
        """The same entities with each language's `split`, kept current until a place changes."""
        self._unread: dict[str, Entity] = {}
        self._as_read: Callable[[Entity], Entity | None] = lambda entity: entity
        self.entities: dict[str, Entity] = {}
        self.named: dict[Words, set[str]] = {}
        """By name or alias, or else by short name."""
        self._given: dict[Words, set[str]] = {}
        self._short: dict[Words, set[str]] = {}
        self._spoken: dict[tuple[str, str], set[str]] = {}
        self._by_holding: dict[bool, set[str]] = {}
        self._by_members: dict[bool, set[str]] = {}
        self.with_role: dict[Role, set[str]] = {}
        self.with_word: dict[str, set[str]] = {}
        self.spelled: dict[str, set[str]] = {}
        """By the `letters` of a name."""
        self._lengths: dict[str, set[int]] = {}
        """The lengths of spellings, by first letter. Stale ones stay, which does no harm."""
        self.in_area: dict[str | None, set[str]] = {}
        self.in_domain: dict[str, set[str]] = {}
        self.of_class: dict[tuple[str, str | None], set[str]] = {}
        self._by_obscurity: dict[int, set[str]] = {}
        self.derived: dict[object, Any] = {}
        """A cache for what other modules compute from the catalog. Any change empties it."""
        self.set_places(places)
        for entity in entities:
            self.put(entity.id, entity)

    def copy(
        self,
        as_read: Callable[[Entity], Entity | None] | None = None,
        split: Callable[[str], Words] = words,
    ) -> Catalog:
        """Return a copy that is empty until it is `filled`. `as_read` changes or drops each."""
        other = Catalog((), self.places, split)
        other._unread = dict(reversed(self.entities.items()))
        other._as_read = as_read or other._as_read
        return other

    def filled(self) -> Catalog:
        """Complete a copy at once."""
        while self._unread:
            self._read_one()
        return self

    async def fill(self) -> Catalog:
        """Complete a copy without holding the event loop."""
        while self._unread:
            self._read_one()
            await give_way()
        return self

    def _read_one(self) -> None:
        entity_id, entity = self._unread.popitem()
        self.put(entity_id, self._as_read(entity))

    def set_places(self, places: Iterable[Place]) -> None:
        """Replace all areas and floors."""
        self.places = [self._keyed(place, place.names) for place in places]
        self.copies.clear()
        self.areas = {id_: p for p in self.places if not p.is_floor for id_ in p.area_ids}
        self.places_named: dict[Words, list[Place]] = {}
        self.places_with_word: dict[str, list[Place]] = {}
        self.places_spelled: dict[str, list[Place]] = {}
        for place in self.places:
            for spelling in self._spell(place.names):
                self.places_spelled.setdefault(spelling, []).append(place)
            for key in place.keys:
                self.places_named.setdefault(key, []).append(place)
            for word in {word for key in place.keys for word in key}:
                self.places_with_word.setdefault(word, []).append(place)
        self.derived.clear()

    def put(self, entity_id: str, entity: Entity | None) -> None:
        """Add, replace or remove an entity."""
        self._unread.pop(entity_id, None)
        if (old := self.entities.get(entity_id)) == entity:
            return
        self.derived.clear()
        for other in self.copies.values():
            other.put(entity_id, entity)
        entity = entity and self._keyed(entity, (*entity.names, entity.short))
        if old:
            del self.entities[entity_id]
            for lookup, key in self._entries(old):
                lookup[key].discard(entity_id)
                if not lookup[key]:
                    del lookup[key]
        if entity:
            self.entities[entity_id] = entity
            for lookup, key in self._entries(entity):
                lookup.setdefault(key, set()).add(entity_id)
        for key in {key for each in (old, entity) if each for key in each.keys}:
            if ids := self._given.get(key) or self._short.get(key):
                self.named[key] = ids
            else:
                del self.named[key]

    def spoken(self, entity: Entity) -> str:
        """Return what to call it aloud: its clean name, unless another's sounds the same."""
        twins = self._spoken.get((entity.domain, entity.spoken.casefold()), ())
        return entity.name if len(twins) > 1 else entity.spoken

    def ids_in(self, places: Iterable[Place]) -> set[str]:
        """Return the entities that are in any of the places."""
        areas = (area_id for place in places for area_id in place.area_ids)
        return set().union(*(self.in_area.get(area_id, ()) for area_id in areas))

    def ids_with(self, roles: Iterable[Role]) -> set[str]:
        """Return the entities that have any of the roles."""
        return set().union(*(self.with_role.get(role, ()) for role in roles))

    def groups(self) -> set[str]:
        """Return the entities that list members, as groups and scenes do."""
        return self._by_members.get(True, set())

    def special_groups(self) -> set[str]:
        """Return the groups that hold an entity which is only meant by name."""
        return self._by_holding.get(True, set())

    def area_of(self, entity: Entity) -> Place | None:
        """Return the entity's area."""
        return self.areas.get(entity.area_id or "")

    def get(self, ids: Iterable[str]) -> list[Entity]:
        """Return entities in a stable order."""
        return [self.entities[entity_id] for entity_id in sorted(ids)]

    def most_prominent(self, ids: AbstractSet[str], most: int) -> list[Entity]:
        """Return those of some entities that people are likeliest to speak of, in that order."""
        found: list[str] = []
        for level in sorted(self._by_obscurity):
            if len(found) >= min(most, len(ids)):
                break
            found += sorted(self._by_obscurity[level].intersection(ids))
        return [self.entities[entity_id] for entity_id in found[:most]]

    def substrings(self, spelling: str) -> set[str]:
        """Return every substring of some `letters` that could name an entity or a place."""
        return {""} | {
            spelling[at : at + length]
            for at, first in enumerate(spelling)
            for length in self._lengths.get(first, ())
        }

    def _keyed[T: (Entity, Place)](self, named: T, names: Iterable[str]) -> T:
        if self.split is not words:
            named = copy(named)
            object.__setattr__(named, "keys", _keys(names, self.split))
        return named

    def _spell(self, names: Iterable[str]) -> set[str]:
        spellings = set(map(letters, names))
        for spelling in spellings:
            self._lengths.setdefault(spelling[:1], set()).add(len(spelling))
        return spellings

    def _entries(self, entity: Entity) -> list[tuple[dict[Any, set[str]], Any]]:
        given = _keys(entity.names, self.split)
        return [
            *((self._given, key) for key in given),
            *((self._short, key) for key in _keys([entity.short], self.split)),
            (self._spoken, (entity.domain, entity.spoken.casefold())),
            (self.with_role, entity.role),
            (self._by_holding, entity.holds_special),
            (self._by_members, entity.has_members),
            *((self.with_word, word) for word in {word for key in entity.keys for word in key}),
            *((self.spelled, spelling) for spelling in self._spell(entity.names)),
            (self.in_area, entity.area_id),
            (self.in_domain, entity.domain),
            (self.of_class, (entity.domain, entity.device_class)),
            (self._by_obscurity, name_obscurity(given)),
        ]


def with_words(catalog: Catalog, key: Words, among: set[str] | None = None) -> set[str]:
    """Return the entities that have each of the words, anywhere in their names."""
    sets = [catalog.with_word.get(word, set()) for word in key]
    smallest, *others = sorted(sets if among is None else [*sets, among], key=len)
    return smallest.intersection(*others) if others else smallest


def with_phrase(
    catalog: Catalog,
    key: Words,
    among: set[str] | None = None,
    *,
    first: bool = False,
    most_checked: int | None = None,
) -> set[str]:
    """Return the entities that have these words side by side in a name, or only the `first`.

    Where more than `most_checked` have the words, all of them are taken on trust.
    """
    found = with_words(catalog, key, among)
    if len(key) == 1 or (most_checked is not None and len(found) > most_checked):
        return found
    ids = (
        id_
        for id_ in found
        if any(contains_phrase(name, key) for name in catalog.entities[id_].keys)
    )
    return set(islice(ids, 1 if first else None))


def contains_phrase(name: Words, key: Words) -> bool:
    """Return whether `name` has the words of `key`, side by side."""
    return any(name[at : at + len(key)] == key for at in range(len(name) - len(key) + 1))
