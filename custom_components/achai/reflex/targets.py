"""Resolves a noun phrase to entities. It never takes more than were named, and never guesses."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..agent.encoding import Json
from ..home.catalog import Entity, Place, Role, Words, contains_phrase, with_phrase
from ..home.index import Home
from ..home.kinds import KINDS, is_called, members
from ..home.sparing import meant_by, only_by_name, says_role
from ..home.target import EVERYWHERE
from . import NoDeviceError, NoParseError
from .clauses import NOUNS, NounPhrase, head_of
from .inflection import home_as_heard
from .lattice import Span
from .lexicon import word_list
from .places import places_called, places_holding

# Their names are sentences, so a word or two of one says little.
_BY_WHOLE_NAME = (
    "automation",
    "script",
    "scene",
    "button",
    "input_button",
    "number",
    "input_number",
)
_STATEFUL = frozenset({"media_player", "vacuum", "lawn_mower"})
_ROAMING = (KINDS["music"], KINDS["player"])
# An entity of these domains is a whole device, whatever else its name says.
_APPLIANCES = _STATEFUL | {"climate", "humidifier", "water_heater", "todo"}
_ON_A_DOOR = (Role.DOOR_LOCK, Role.DOOR_CONTACT)
_ONLY_BY_NAME = word_list("only_by_name")
_GENERAL_PLURALS = word_list("general_plurals")
_MOST_NAMES = 6


@dataclass(frozen=True, slots=True)
class Resolution:
    """The entities that a noun phrase resolves to."""

    ids: frozenset[str]
    certain: bool
    """All of them are meant. Otherwise only one is, and the user must be asked which."""


@dataclass(frozen=True, slots=True)
class TargetResolver:
    """Finds entities in one caller's view of the home."""

    home: Home
    _with_phrase: dict[Words, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "home", home_as_heard(self.home))

    def matching(
        self, phrase: NounPhrase, domains: Iterable[str], *, looking: bool = False
    ) -> set[str]:
        """Return the entities of these domains that match every word of the noun phrase.

        Child locks and the like must be named. When only `looking`, an essential plug need not be.
        """
        catalog = self.home.catalog
        spans = phrase.only(*NOUNS, "place", *(("here",) if self.home.here else ()))
        if phrase.has("here") and phrase.has("all") and not self.home.here:
            raise NoParseError
        if len(phrase.only("part")) > 1:
            spans = tuple(self._joined(spans))
        sets = sorted(map(self.ids_of, spans), key=len)
        ids = set[str]()
        for domain in domains:
            if domain not in _BY_WHOLE_NAME or phrase.has("name", "kind"):
                ids |= catalog.in_domain.get(domain, set()).intersection(*sets)
        if phrase.has("part") and not phrase.has("name", "kind"):
            ids &= self._called_by_parts(phrase, ids)
        for span in spans:
            if span.has("part") and span.key[0] in catalog.places_with_word:
                ids = self._by_name_or_place(phrase, span.key, ids)
        if any(span.kind and span.kind.cools for span in phrase.spans):
            ids = set(filter(self._may_cool, ids))
        special = ids & only_by_name(catalog)
        if looking:
            special -= catalog.ids_with([Role.ESSENTIAL])
        return ids - {id_ for id_ in special if not self._names(phrase, catalog.entities[id_])}

    def _names(self, phrase: NounPhrase, entity: Entity) -> bool:
        """Return whether the phrase singles out an entity that a plural or a room would spare."""
        catalog = self.home.catalog
        own = [span for span in phrase.only("name", "part") if span.key not in catalog.places_named]
        if says_role(entity, [word for span in own for word in span.key]):
            return True
        if phrase.has("all") or (phrase.plural and entity.name[-1:] not in "sS"):
            return False
        said = {word for span in phrase.only(*NOUNS, "place") for word in span.key}
        return bool(own) and any(said.issuperset(key) for key in entity.keys)

    def find(
        self, phrase: NounPhrase, ids: set[str], active: frozenset[str] = frozenset()
    ) -> Resolution:
        """Narrow the matching entities by number, the speaker's area and the `active` states."""
        if phrase.has("all") and phrase.has("name") and len(ids) == 1:
            raise NoParseError  # "客厅灯都关掉" is not about the one light of that name.
        if phrase.has("wholly") and not phrase.has("place", "here") and self._are(ids, "cover"):
            raise NoParseError  # "窗帘全部打开": every curtain, or all the way?
        if phrase.has("pair"):
            if len(ids := ids if len(ids) == 2 else self._nearest(ids, frozenset())) != 2:
                raise NoParseError
            return Resolution(frozenset(ids), certain=True)
        kinds = [span for span in phrase.spans if span.kind]
        loose = [
            span.key
            for span in kinds
            if span.kind and span.key in span.kind.loose
            if not (span.plural and span.key in _GENERAL_PLURALS())
        ]
        together = self._are(ids, "light") and not phrase.has(*NOUNS)
        if kinds and not loose and not phrase.has("name", "part"):
            together = all(span.kind and span.kind.together for span in kinds)
        several = phrase.has("all") or phrase.plural or together
        if len(ids) > 1 and not self._is_scoped(phrase):
            near = self._nearest(ids, active)
            if any(span.kind not in _ROAMING for span in phrase.only(*NOUNS)):
                near = self._nearest(ids, frozenset()) or near  # "The TV" is this room's.
            # A plural that only one device here fits may mean those elsewhere too.
            if near and (together or not several or len(near) > 1):
                ids = near
            else:
                several = several and phrase.has("part") and self._share_a_room(ids)
        for key in loose:
            if named := ids & with_phrase(self.home.catalog, key):
                ids = named
            else:
                several = several and phrase.has("all") and key not in _ONLY_BY_NAME()
        if not ids:
            raise NoDeviceError
        if len(ids) > 1 and not several:
            ids = self._active(ids, active) or ids
            ids = ids & self.home.catalog.named.get(kinds[-1].key if kinds else (), set()) or ids
        return Resolution(frozenset(ids), several or len(ids) == 1)

    def slots(self, entities: list[Entity], places: list[Place]) -> Json:
        """Return the tool arguments that name the entities, by area and domain if they are many."""
        catalog, domain = self.home.catalog, entities[0].domain
        if len(entities) > _MOST_NAMES and domain not in _STATEFUL:
            ids, there = {entity.id for entity in entities}, meant_by(catalog, domain)
            if ids == there:
                return {"area": EVERYWHERE, "domain": domain}
            for place in places:
                unique = len(catalog.places_named[place.keys[0]]) == 1
                if unique and ids == there & catalog.ids_in([place]):
                    return {"floor" if place.is_floor else "area": place.name, "domain": domain}
        names = [
            e.name if e.keys and len(catalog.named[e.keys[0]]) == 1 and "," not in e.name else e.id
            for e in (catalog.entities[entity.id] for entity in entities)
        ]
        return {"name": names if len(names) > 1 else names[0]}

    def ids_of(self, span: Span) -> set[str] | frozenset[str]:
        """Return the entities that one span matches."""
        catalog = self.home.catalog
        if span.kind:
            return members(catalog, span.kind)
        if span.has("name"):
            return catalog.named[span.key]
        if span.has("part"):
            if span.key not in self._with_phrase:
                there = catalog.ids_in(places_called(catalog, span.key))
                self._with_phrase[span.key] = with_phrase(catalog, span.key) | there
            return self._with_phrase[span.key]
        place = span.place or self.home.here
        assert place
        ids = catalog.ids_in([place])
        if unplaced := catalog.in_area.get(None):
            for key in place.keys:
                # "Bedroom 2 Light" and "Guest Bedroom Light" are not in the bedroom.
                for id_ in with_phrase(catalog, key) & unplaced:
                    name = catalog.entities[id_].keys[0]
                    if name[: len(key)] == key and not "".join(name[len(key) :])[:1].isdigit():
                        ids.add(id_)
        return ids

    def _joined(self, spans: Iterable[Span]) -> list[Span]:
        """Make one part of those that stand side by side in a place's name: "table tennis"."""
        joined: list[Span] = []
        for span in spans:
            key = joined[-1].key + span.key if joined and joined[-1].has("part") else ()
            if key and span.has("part") and places_holding(self.home.catalog, key):
                joined[-1] = replace(span, key=key)
            else:
                joined.append(span)
        return joined

    def _by_name_or_place(self, phrase: NounPhrase, part: Words, ids: set[str]) -> set[str]:
        """Decide a part that is in the name of a place, and of a device that is somewhere else."""
        catalog = self.home.catalog
        if not (there := ids & catalog.ids_in(places_called(catalog, part))):
            return ids
        named, elsewhere = with_phrase(catalog, part, ids), ids - there
        if not elsewhere or there <= named:
            return ids
        if not phrase.plural and not phrase.has("all"):
            said = tuple(word for span in phrase.only(*NOUNS) for word in span.key)
            if called := with_phrase(catalog, said, elsewhere):
                return called | with_phrase(catalog, said, there)
        # One that has no area may well be there.
        return ids if elsewhere <= catalog.in_area.get(None, set()) else set()

    def _called_by_parts(self, phrase: NounPhrase, ids: set[str]) -> set[str]:
        """Keep the entities that a bare part can stand for: "the oven" is not the "Oven Light"."""
        catalog, parts = self.home.catalog, phrase.only("part")
        if any(part.key in catalog.places_named for part in parts):
            return set()
        key = head_of(parts).key
        is_door = key[-1:] in KINDS["door"].words  # "后门" is the door of the "后门门锁".
        return {
            entity.id
            for entity in map(catalog.entities.__getitem__, ids)
            if is_called(catalog, entity.id, key)
            or (
                (entity.domain in _APPLIANCES or (is_door and entity.role in _ON_A_DOOR))
                and any(contains_phrase(name, key) for name in entity.keys)
            )
        }

    def _may_cool(self, entity_id: str) -> bool:
        state = self.home.state(self.home.catalog.entities[entity_id])
        return "cool" in state.attributes.get("hvac_modes", ["cool"])

    def _is_scoped(self, phrase: NounPhrase) -> bool:
        return phrase.has("place", "all", "house") or bool(phrase.has("here") and self.home.here)

    def _nearest(self, ids: set[str], active: frozenset[str]) -> set[str]:
        """Prefer the active ones here, then the only active one, then those here."""
        here, live = self.home.here, self._active(ids, active)
        near = ids & self.home.catalog.ids_in([here] if here else [])
        return near & live or (live if len(live) == 1 else near)

    def _active(self, ids: set[str], active: frozenset[str]) -> set[str]:
        catalog = self.home.catalog
        if not active or not any(self._are(ids, domain) for domain in _STATEFUL):
            return set()
        return {id_ for id_ in ids if self.home.state(catalog.entities[id_]).state in active}

    def _are(self, ids: set[str], domain: str) -> bool:
        return ids <= self.home.catalog.in_domain.get(domain, set())

    def _share_a_room(self, ids: set[str]) -> bool:
        areas = {self.home.catalog.entities[id_].area_id for id_ in ids}
        return len(areas) == 1 and None not in areas
