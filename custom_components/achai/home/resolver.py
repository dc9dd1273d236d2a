"""Resolves a tool's slots to entities.

A model's slip is forgiven if only one meaning remains, but the target is never widened.
"""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..agent.phrasebook import Phrasebook
from ..agent.tool import ToolError
from ..language.text import words
from .catalog import Catalog, Entity, Role
from .describe import label
from .index import Home
from .sparing import is_named_by, meant_by, only_by_name
from .steps import spoken_name
from .target import EVERYWHERE, HERE, Target

MOST_CANDIDATES = 8
_CONTACTS = {
    "door": (Role.DOOR_CONTACT, Role.CONTACT),
    "window": (Role.WINDOW_CONTACT, Role.CONTACT),
    "opening": (Role.DOOR_CONTACT, Role.WINDOW_CONTACT, Role.CONTACT),
}
_BESIDE_THE_POINT = (Role.CHILD_LOCK, Role.INDICATOR, Role.DEVICE_CONTACT)
_NOT_EXPOSED = "It may not exist, or may not be exposed to Assist."
_SPARED = "Act on those that are near only if the user has named them."


@dataclass(frozen=True, slots=True)
class Resolver:
    """Finds the entities for one verb."""

    home: Home
    phrases: Phrasebook
    can: Callable[[Entity], bool]
    """Tells whether an entity can do the verb."""
    domains: frozenset[str]
    """What the verb is for, when nothing is named."""
    single: bool = False
    """See `Verb.single`."""
    active: frozenset[str] = frozenset()
    """See `Verb.active`."""

    def resolve(self, target: Target) -> list[Entity]:
        """Return the entities, or raise an error that lists the nearest candidates."""
        if target.unknown_areas:
            raise self._no_place(target.unknown_areas[0])
        if not target.names:
            return self._unnamed(target)
        found = [entity for name in target.names for entity in self._named(name, target)]
        return list(dict.fromkeys(found))

    def _named(self, name: str, target: Target) -> list[Entity]:
        catalog = self.home.catalog
        if not (named := lookup(catalog, name)):
            # HA shows a name and its aliases joined by commas, and models copy that.
            parts = [part.strip() for part in name.split(",")]
            if len(parts) > 1 and all(words(part) in catalog.named for part in parts):
                shared = set.intersection(*(catalog.named[words(part)] for part in parts))
                if not (named := catalog.get(shared)):
                    return [entity for part in parts for entity in self._named(part, target)]
            else:
                raise self._not_found(name, f"No device is named {name[:80]}.")
        special = only_by_name(catalog)
        if not (meant := [e for e in named if e.id not in special or is_named_by(e, name)]):
            raise self._not_found(name, f"No device is named {name[:80]}. {_SPARED}", named)
        named = meant
        if not (placed := [entity for entity in named if target.is_in_place(entity)]):
            raise self._not_found(name, f"{name} is not in that area or on that floor.", named)
        if target.unknown_floors and any(self._on_a_floor(entity) for entity in placed):
            raise self._no_place(target.unknown_floors[0])
        # A wrong device class is a slip. A wrong domain may mean a namesake that we cannot see.
        in_domain = [e for e in placed if target.is_in_domain(e)]
        slips = {"switch", "cover"} if all(e.domain == "valve" for e in placed) else {"switch"}
        if not in_domain and target.domains - slips:
            raise self._not_found(name, f"{name} is not of that domain.", placed)
        of_kind = in_domain or placed
        if not (able := [entity for entity in of_kind if self.can(entity)]):
            raise self._cannot(of_kind)
        able = target.of_kind(able) or able
        able = [entity for entity in able if entity.domain in self.domains] or able
        if len(able) > 1 and len({entity.domain for entity in able}) == 1:
            able = self._nearby(able) or able
        if len(able) > 1:
            raise self._ambiguous(able, f"Several devices fit {name}. Add its area or domain.")
        return able

    def _unnamed(self, target: Target) -> list[Entity]:
        catalog = self.home.catalog
        if target.unknown_floors and not target.areas:
            raise self._no_place(target.unknown_floors[0])
        if target.unknown_kinds and not (target.domains or target.classes):
            domains = sorted(catalog.in_domain.keys() & self.domains)
            raise ToolError(f"{target.unknown_kinds[0][:80]} is not a domain.", domains=domains)
        placed = bool(target.areas or target.floors)
        ids = set[str]().union(*(meant_by(catalog, d) for d in target.domains or self.domains))
        if placed:
            ids &= catalog.ids_in(target.areas or target.floors)
        there = [entity for entity in catalog.get(ids) if target.is_in_place(entity)]
        if not (of_kind := target.of_kind(there) or _only_one_like_it(there, target)):
            speech = self.phrases.say("none_found")
            near = self._labels([entity for entity in there if self.can(entity)])
            raise ToolError(f"No such device was found. {_NOT_EXPOSED}", speech=speech, near=near)
        if not (able := [entity for entity in of_kind if self.can(entity)]):
            raise self._cannot(of_kind)
        meant = self._meant(able, target, explicit=placed or target.everywhere)
        if target.unknown_kinds and len(meant) > 1:
            raise self._ambiguous(meant, f"{target.unknown_kinds[0][:80]} is no kind of device.")
        return meant

    def _meant(self, able: list[Entity], target: Target, *, explicit: bool) -> list[Entity]:
        """Decide among the devices of a kind, none of which was named."""
        if not (target.domains or target.classes) and len({e.domain for e in able}) > 1:
            able = self._active(able) or able
            if len({entity.domain for entity in able}) > 1:
                raise self._ambiguous(able, "Devices of several kinds fit. Give a name or domains.")
        if explicit:
            return self._active(able) or able
        if self.single:
            able = self._active(able) or able
            able = self._nearby(able) or able
        if len(able) > 1:
            scopes = f'"{HERE}" or "{EVERYWHERE}"' if self.home.here else f'"{EVERYWHERE}"'
            raise self._ambiguous(able, f"Several devices fit. Give a name or area ({scopes} too).")
        return able

    def _active(self, entities: list[Entity]) -> list[Entity]:
        return [entity for entity in entities if self.home.state(entity).state in self.active]

    def _nearby(self, entities: list[Entity]) -> list[Entity]:
        here = self.home.here
        return [entity for entity in entities if here and entity.area_id in here.area_ids]

    def _on_a_floor(self, entity: Entity) -> bool:
        area = self.home.catalog.area_of(entity)
        return bool(area and area.floor)

    def _labels(self, entities: Sequence[Entity]) -> list[str]:
        labels = [label(self.home, entity) for entity in entities[:MOST_CANDIDATES]]
        left = len(entities) - MOST_CANDIDATES
        return [*labels, f"and {left} more"] if left > 0 else labels

    def _not_found(self, name: str, message: str, near: Sequence[Entity] = ()) -> ToolError:
        near = near or nearest(self.home.catalog, name, self.can)
        speech = self.phrases.say("not_found", name=name[:80])
        return ToolError(f"{message} {_NOT_EXPOSED}", speech=speech, near=self._labels(near))

    def _no_place(self, name: str) -> ToolError:
        known = [place.name for place in self.home.catalog.places]
        near = difflib.get_close_matches(name[:80], known[:300], MOST_CANDIDATES, 0)
        speech = self.phrases.say("none_found")
        return ToolError(f"No area or floor is known as {name[:80]}.", speech=speech, near=near)

    def _cannot(self, entities: Sequence[Entity]) -> ToolError:
        return ToolError(
            "The device cannot do this, or not with this value.",
            speech=self.phrases.say("cannot", name=spoken_name(self.home, entities[0])),
            devices=self._labels(entities),
        )

    def _ambiguous(self, entities: Sequence[Entity], message: str) -> ToolError:
        options = self.phrases.join([spoken_name(self.home, e) for e in entities[:4]], "or")
        speech = self.phrases.say("which", options=options)
        return ToolError(message, speech=speech, candidates=self._labels(entities))


def lookup(catalog: Catalog, name: str) -> list[Entity]:
    """Return the entity with this id, or those with this name, or those with all its words."""
    if name in catalog.entities:
        return [catalog.entities[name]]
    if not (key := words(name)):
        return catalog.get(e.id for e in catalog.entities.values() if name in e.names)
    if key in catalog.named:
        named = catalog.get(catalog.named[key])
        return [entity for entity in named if name in entity.names] or named
    ids = set[str]()
    for index, word in enumerate(key):
        found = catalog.with_word.get(word, set()) | catalog.ids_in(
            catalog.places_with_word.get(word, ())
        )
        ids = ids & found if index else found
    return [e for e in catalog.get(ids) if any(set(key) & set(known) for known in e.keys)]


def nearest(catalog: Catalog, name: str, can: Callable[[Entity], bool]) -> list[Entity]:
    """Return the entities whose names are most like `name`."""
    key = words(name)[:12]
    known = [word for word in catalog.with_word if word[0] in {part[0] for part in key}]
    scores: dict[str, float] = {}
    for word in key:
        for alike in {word, *difflib.get_close_matches(word, known[:500], 2, 0.75)}:
            ids = catalog.with_word.get(alike, ())
            for entity_id in ids:
                scores[entity_id] = scores.get(entity_id, 0) + 1 / len(ids)
    best = sorted(scores, key=lambda entity_id: (-scores[entity_id], entity_id))[:50]
    return [entity for id_ in best if can(entity := catalog.entities[id_])][:MOST_CANDIDATES]


def _only_one_like_it(entities: list[Entity], target: Target) -> list[Entity]:
    """Take "the water" for the only valve with no class, and a room's "door" for its gate."""
    if target.classes == {"door"} and target.areas and target.domains == {"cover"}:
        doors = [entity for entity in entities if entity.device_class in ("garage", "gate")]
        return doors if len(doors) == 1 else []
    valves = [entity for entity in entities if entity.domain == "valve"]
    lone = len(valves) == 1 and valves[0].device_class is None
    return valves if lone and target.classes == {"water"} else []


def find(home: Home, target: Target) -> list[Entity]:
    """Return all that fits. Unlike acting, looking does not need a single reading."""
    catalog = home.catalog
    if unknown := target.unknown_areas + target.unknown_floors + target.unknown_kinds:
        domains = sorted(catalog.in_domain)
        hint = (
            " Such devices may not be exposed to Assist." if unknown == target.unknown_kinds else ""
        )
        message = f"{unknown[0][:80]} is no area, floor or domain here.{hint}"
        raise ToolError(message, domains=domains)
    if target.names:
        found = list(dict.fromkeys(e for name in target.names for e in lookup(catalog, name)))
    elif places := target.areas or target.floors:
        found = catalog.get(catalog.ids_in(places))
    else:
        found = catalog.get(catalog.entities)
    if target.areas or target.floors:
        found = [entity for entity in found if target.is_in_place(entity)]
    if target.domains or target.classes:
        found = _of_kind(target, found) or (found if target.names else [])
    if not found:
        near = nearest(catalog, " ".join(target.names), lambda _: True)
        raise ToolError(
            "Nothing was found. It may not exist, or may not be exposed to Assist.",
            near=[label(home, entity) for entity in near],
        )
    return found


def _of_kind(target: Target, entities: list[Entity]) -> list[Entity]:
    """Keep what a look at a kind means: by role, whatever class a contact reports."""
    roles = {role for name in target.classes for role in _CONTACTS.get(name, ())}
    contacts = {role for found in _CONTACTS.values() for role in found}
    if "door" in target.classes:
        target = replace(target, classes=target.classes | {"garage", "gate"})
    fitting = {entity.id for entity in target.of_kind(entities)}
    wants_sensors = target.domains != {"cover"}
    found = [
        entity
        for entity in entities
        if (
            entity.role in roles and wants_sensors
            if roles and entity.role in contacts
            else entity.id in fitting
        )
    ]
    if target.names:
        return found
    # To a model, an unlocked child lock reads as a house that is not locked.
    return [entity for entity in found if entity.role not in _BESIDE_THE_POINT] or found
