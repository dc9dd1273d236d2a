"""Reads the slots that say which devices a tool call means: name, area, floor, domain, class."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from homeassistant.const import Platform

from ..agent.encoding import Json
from ..language.text import words
from .catalog import Catalog, Entity, Place
from .index import Home
from .kinds import place_words
from .sparing import ROLE_OF_DOMAIN

HERE = "here"
EVERYWHERE = "whole house"

_LIST = {"type": "array", "items": {"type": "string"}, "maxItems": 5000}
SLOTS: Json = dict.fromkeys(("name", "area", "floor", "domain", "device_class"), _LIST)
"""Every slot takes one value or a list."""

_HERE, _ALL = place_words("here"), place_words("all")
_EVERYWHERE = place_words("all", "whole_home")
_DOMAINS = frozenset({*Platform, "automation", "group", "input_boolean", "input_button", "script"})
_CLASSES = {
    "cover": "awning blind curtain damper door garage gate shade shutter window",
    "valve": "gas water",
    "switch": "outlet",
    "media_player": "projector receiver speaker tv",
    "humidifier": "dehumidifier",
}
_DOMAIN_OF_CLASS = {name: domain for domain, names in _CLASSES.items() for name in names.split()}


@dataclass(slots=True)
class Target:
    """The slots' values, each moved to the slot that it really belongs in."""

    names: list[str] = field(default_factory=list)
    areas: list[Place] = field(default_factory=list)
    floors: list[Place] = field(default_factory=list)
    everywhere: bool = False
    domains: set[str] = field(default_factory=set)
    classes: set[str] = field(default_factory=set)
    unknown_areas: list[str] = field(default_factory=list)
    unknown_floors: list[str] = field(default_factory=list)
    unknown_kinds: list[str] = field(default_factory=list)

    def is_in_place(self, entity: Entity) -> bool:
        """Return whether the entity is in the named areas, and on the named floors."""
        return all(
            not places or any(entity.area_id in place.area_ids for place in places)
            for places in (self.areas, self.floors)
        )

    def is_in_domain(self, entity: Entity) -> bool:
        """Return whether it is of the named domains, as a switch that works a lamp is a light."""
        return (
            not self.domains
            or entity.domain in self.domains
            or any(ROLE_OF_DOMAIN.get(domain) is entity.role for domain in self.domains)
        )

    def of_kind(self, entities: Iterable[Entity]) -> list[Entity]:
        """Keep the named domains and device classes. A class binds only its own domain."""
        bound = {_DOMAIN_OF_CLASS.get(name, "") for name in self.classes}
        return [
            entity
            for entity in entities
            if self.is_in_domain(entity)
            and (
                entity.device_class in self.classes
                or not self.classes
                or (
                    entity.domain in self.domains and entity.domain not in bound and "" not in bound
                )
            )
        ]


def read_target(home: Home, arguments: Json) -> Target:
    """Sort the values out. Models often put an area in `floor`, or a domain in `device_class`."""
    catalog, target = home.catalog, Target()

    def values(slot: str) -> list[str]:
        return [value.strip() for value in arguments.get(slot, ()) if value.strip()]

    for value in values("domain") + values("device_class"):
        if not _add_kind(catalog, target, value):
            target.unknown_kinds.append(value)
    names = values("name")
    named = set().union(*(catalog.named.get(words(name), ()) for name in names))
    for slot, unknown in (("area", target.unknown_areas), ("floor", target.unknown_floors)):
        for value in values(slot):
            if _add_place(home, target, value, floor_first=slot == "floor"):
                continue
            devices = catalog.named.get(words(value))
            if devices and not names:
                target.names.append(value)
            elif not devices or not devices & named:  # Dropping it could widen the target.
                unknown.append(value)
    for value in names:
        # Only a lone value can be a misplaced slot: in a list it would narrow the others.
        misplaced = len(names) == 1 and words(value) not in catalog.named
        if not misplaced or not _add_misplaced(home, target, value):
            target.names.append(value)
    return target


def _add_misplaced(home: Home, target: Target, value: str) -> bool:
    key = words(value)
    if key in _ALL():  # "All" in the kitchen is still only the kitchen.
        target.everywhere = True
        return True
    if key in home.catalog.places_named and not target.areas:
        return _add_place(home, target, value)
    # "Speaker" may be short for one device's name, which is narrower than all speakers.
    return "_".join(key) in _DOMAINS and _add_kind(home.catalog, target, value)


def _add_kind(catalog: Catalog, target: Target, value: str) -> bool:
    for kind in (value.casefold(), "_".join(words(value))):
        if kind in _DOMAINS or kind in catalog.in_domain:
            target.domains.add(kind)
            return True
        if kind in _DOMAIN_OF_CLASS or any(kind == known for _, known in catalog.of_class):
            target.classes.add(kind)
            return True
    return False


def _add_place(home: Home, target: Target, value: str, *, floor_first: bool = False) -> bool:
    key = words(value)
    if places := home.catalog.places_named.get(key) or _partly_named(home.catalog, key):
        place = min(places, key=lambda place: place.is_floor != floor_first)
        (target.floors if place.is_floor else target.areas).append(place)
    elif key in _HERE() and home.here:
        target.areas.append(home.here)
    elif key in _EVERYWHERE():
        target.everywhere = True
    else:
        return False
    return True


def _partly_named(catalog: Catalog, key: tuple[str, ...]) -> list[Place]:
    """Take "Terrace" for "Rooftop Terrace", if no other place has those words."""
    if not key or key in _HERE() or key in _EVERYWHERE() or key[0].isdigit():
        return []
    places = [
        place
        for place in catalog.places_with_word.get(key[0], ())
        if any(set(key) <= set(known) for known in place.keys)
    ]
    return places if len(places) == 1 else []
