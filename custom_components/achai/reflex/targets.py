"""From a mention to entities. It never takes more than were named, and never picks among equals."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..agent.encoding import Json
from ..home.catalog import Entity, Place, Words, having, holds
from ..home.index import Home
from ..home.kinds import KINDS, is_called, members
from ..home.target import EVERYWHERE
from . import AbsentError, UnreadError
from .clauses import NOUNS, Mention
from .lattice import Piece, places_holding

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
_MOST_NAMES = 6


@dataclass(frozen=True, slots=True)
class Found:
    """The entities that a mention fits."""

    ids: frozenset[str]
    meant: bool
    """All of them are meant. If not, one is."""


@dataclass(frozen=True, slots=True)
class Targets:
    """Finds entities for one caller."""

    home: Home
    _having: dict[Words, set[str]] = field(default_factory=dict)

    def fitting(self, mention: Mention, domains: Iterable[str]) -> set[str]:
        """Return the entities that every word of the mention is true of."""
        catalog = self.home.catalog
        pieces = mention.only(*NOUNS, "place", *(("here",) if self.home.here else ()))
        if mention.has("here") and mention.has("all") and not self.home.here:
            raise UnreadError
        sets = sorted(map(self.ids_of, pieces), key=len)
        ids = set[str]()
        for domain in domains:
            if domain not in _BY_WHOLE_NAME or mention.has("name", "kind"):
                ids |= catalog.in_domain.get(domain, set()).intersection(*sets)
        if mention.has("part") and not mention.has("name", "kind"):
            ids &= self._called_by_parts(mention, ids)
        if any(piece.kind and piece.kind.cools for piece in mention.pieces):
            ids = set(filter(self._may_cool, ids))
        return ids

    def find(self, mention: Mention, ids: set[str], active: frozenset[str] = frozenset()) -> Found:
        """Decide which of the fitting entities are meant."""
        if mention.has("all") and mention.has("name") and len(ids) == 1:
            raise UnreadError  # "客厅灯都关掉" is not about the one light of that name.
        if mention.has("wholly") and not mention.has("place", "here") and self._are(ids, "cover"):
            raise UnreadError  # "窗帘全部打开": every curtain, or all the way?
        if mention.has("pair"):
            if len(ids := ids if len(ids) == 2 else self._nearest(ids, frozenset())) != 2:
                raise UnreadError
            return Found(frozenset(ids), meant=True)
        kinds = [piece for piece in mention.pieces if piece.kind]
        loose = [piece.key for piece in kinds if piece.kind and piece.key in piece.kind.loose]
        together = self._are(ids, "light") and not mention.has(*NOUNS)
        if kinds and not loose and not mention.has("name", "part"):
            together = all(piece.kind and piece.kind.together for piece in kinds)
        several = mention.has("all") or mention.plural or together
        if len(ids) > 1 and not self._is_scoped(mention):
            near = self._nearest(ids, active)
            if any(piece.kind not in _ROAMING for piece in mention.only(*NOUNS)):
                near = self._nearest(ids, frozenset()) or near  # "The TV" is this room's.
            # A plural that only one device here fits may mean those elsewhere too.
            if near and (together or not several or len(near) > 1):
                ids = near
            else:
                several = several and mention.has("part") and self._share_a_room(ids)
        for key in loose:
            if named := ids & having(self.home.catalog, key):
                ids = named
            else:
                several = several and mention.has("all") and key[-1] != "lamp"
        if not ids:
            raise AbsentError
        if len(ids) > 1 and not several:
            ids = self._active(ids, active) or ids
            ids = ids & self.home.catalog.named.get(kinds[-1].key if kinds else (), set()) or ids
        return Found(frozenset(ids), several or len(ids) == 1)

    def slots(self, entities: list[Entity], places: list[Place]) -> Json:
        """Name the entities as a model would. A whole domain in a place is said briefly."""
        catalog, domain = self.home.catalog, entities[0].domain
        if len(entities) > _MOST_NAMES and domain not in _STATEFUL:
            ids, there = {entity.id for entity in entities}, catalog.in_domain[domain]
            if ids == there:
                return {"area": EVERYWHERE, "domain": domain}
            for place in places:
                unique = len(catalog.places_named[place.keys[0]]) == 1
                if unique and ids == there & catalog.ids_in([place]):
                    return {"floor" if place.is_floor else "area": place.name, "domain": domain}
        names = [
            e.name if e.keys and len(catalog.named[e.keys[0]]) == 1 and "," not in e.name else e.id
            for e in entities
        ]
        return {"name": names if len(names) > 1 else names[0]}

    def ids_of(self, piece: Piece) -> set[str] | frozenset[str]:
        """Return the entities that one piece is true of."""
        catalog = self.home.catalog
        if piece.kind:
            return members(catalog, piece.kind)
        if piece.has("name"):
            return catalog.named[piece.key]
        if piece.has("part"):
            if piece.key not in self._having:
                there = catalog.ids_in(places_holding(catalog, piece.key))
                self._having[piece.key] = having(catalog, piece.key) | there
            return self._having[piece.key]
        place = piece.place or self.home.here
        assert place
        ids = catalog.ids_in([place])
        if homeless := catalog.in_area.get(None):
            for key in place.keys:
                # "Bedroom 2 Light" and "Guest Bedroom Light" are not in the bedroom.
                for id_ in having(catalog, key) & homeless:
                    name = catalog.entities[id_].keys[0]
                    if name[: len(key)] == key and not "".join(name[len(key) :])[:1].isdigit():
                        ids.add(id_)
        return ids

    def _called_by_parts(self, mention: Mention, ids: set[str]) -> set[str]:
        """Keep the entities that a bare part can stand for: "the oven" is not the "Oven Light"."""
        catalog, parts = self.home.catalog, mention.only("part")
        if any(part.key in catalog.places_named for part in parts):
            return set()
        key = parts[-1].key
        return {
            entity.id
            for entity in map(catalog.entities.__getitem__, ids)
            if is_called(catalog, entity.id, key)
            or (entity.domain in _APPLIANCES and any(holds(name, key) for name in entity.keys))
        }

    def _may_cool(self, entity_id: str) -> bool:
        state = self.home.state(self.home.catalog.entities[entity_id])
        return "cool" in state.attributes.get("hvac_modes", ["cool"])

    def _is_scoped(self, mention: Mention) -> bool:
        return mention.has("place", "all", "house") or bool(mention.has("here") and self.home.here)

    def _nearest(self, ids: set[str], active: frozenset[str]) -> set[str]:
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
