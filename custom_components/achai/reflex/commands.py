"""From a reading of a command to its calls."""

from dataclasses import dataclass, field

from homeassistant.core import State

from ..agent.encoding import Json, encode
from ..agent.tool import ToolError
from ..home.catalog import Entity, Place, having
from ..home.expand import members_of, within
from ..home.kinds import KINDS, members
from ..home.verbs import motion
from ..home.verbs.verb import OutOfRangeError, Verb
from . import AbsentError, Outcome, Unable, Unclear, Understood, UnreadError
from .actions import Wish, wish_of
from .calls import Orders, active_states, domains_of, implied_domain, orders_for
from .clauses import NOUNS, SCOPES, Clause, Mention, clauses_of
from .lattice import Reading
from .targets import Found, Targets

# Said alone, these are more often about the talk than about the device last spoken of.
_NEED_A_TARGET = frozenset(",on,off,open,close,stop,start,press,toggle,lock,unlock,dock".split(","))
_CHORES = ("clean", "mow", "water")
_RELAYS = frozenset({"switch", "input_boolean", "group", "siren", "remote", "water_heater"})


@dataclass(slots=True)
class Commands:
    """Reads commands for one turn."""

    targets: Targets
    recent: frozenset[str] = frozenset()
    """What the last turn was about."""
    chosen: frozenset[str] = frozenset()
    """The answer to "Which one?"."""
    _again: bool = False
    _spoken: list[tuple[Mention, set[str], Found]] = field(default_factory=list)

    def read(self, reading: Reading) -> Outcome:
        """Return what the reading comes to, or raise `UnreadError`."""
        requested = any(piece.has("request") for piece in reading)
        wishes = [(clause, wish_of(clause, requested=requested)) for clause in clauses_of(reading)]
        self._spoken.clear()
        self._again = any(piece.has("again") for piece in reading)
        is_chore = any(wish.act in _CHORES and not clause.has(*NOUNS) for clause, wish in wishes)
        if is_chore and any(piece.has("self") for piece in reading):  # "I need to clean."
            raise UnreadError
        calls: list[tuple[str, Json]] = []
        recent, undecided = self.recent, list[Unclear | Unable]()
        for clause, wish in wishes:
            if cleaning := self._cleaning(clause, wish):
                calls.append(cleaning)
                continue
            ids = set[str]()
            entities: list[Entity] = []
            for mention in clause.mentions:
                found = self._find(clause, mention, wish, recent, follows=bool(calls))
                if isinstance(able := self._able(found, mention, wish), list):
                    entities += (entity for entity in able if entity.id not in ids)
                    ids.update(entity.id for entity in able)
                else:
                    undecided.append(able)
            places = [piece.place for piece in clause.pieces if piece.place]
            calls += self._calls(wish, entities, places)
            recent = frozenset(ids)
        self._check_rooms()
        if len(undecided) > 1:
            raise UnreadError
        return undecided[0] if undecided else Understood(tuple(calls))

    def _find(
        self, clause: Clause, mention: Mention, wish: Wish, recent: frozenset[str], *, follows: bool
    ) -> Found:
        domains, implied = domains_of(wish), implied_domain(wish)
        if wish.act in ("open", "close") and not wish.powers and not mention.has("kind"):
            domains -= _RELAYS  # "Close the freezer" is not about its plug.
        if self._points_back(mention, wish, recent, domains, follows=follows):
            return Found(recent, meant=True)
        if not mention.has(*NOUNS):
            if not implied or (wish.act in ("play", "resume") and mention.has("all")):
                raise UnreadError
            domains = {implied}
        ids = self.targets.fitting(mention, domains)
        if "water" in wish.about:
            ids &= members(self.targets.home.catalog, KINDS["water"])
        if wish.act == "clean" and not mention.has(*NOUNS):  # "The whole house" is not every robot.
            mention = Mention(tuple(piece for piece in mention.pieces if not piece.has("all")))
        if clause.excepted:
            return self._excepting(clause, mention, ids, domains)
        if self._again and recent and recent <= ids and not mention.has(*SCOPES):
            return Found(recent, meant=True)  # "Turn the light back on."
        found = self.targets.find(mention, ids, active_states(wish))
        # Bare "play" and "resume" are about something else, unless a player is paused.
        if wish.act == "play" or (wish.act == "resume" and not mention.has(*NOUNS)):
            states = {self._state(id_).state for id_ in found.ids}
            if states != {"paused"}:
                raise UnreadError
        self._spoken.append((mention, ids, found))
        return found

    def _points_back(
        self, mention: Mention, wish: Wish, recent: frozenset[str], of: set[str], *, follows: bool
    ) -> bool:
        """Return whether a pronoun, or no target at all, means what was last spoken of."""
        if mention.has(*NOUNS, "place", "here", "house"):
            return False
        entities, here = self.targets.home.catalog.get(recent), self.targets.home.here
        terse = not wish.sets and wish.act in _NEED_A_TARGET and not wish.powers
        is_meant = mention.has("it", "them") or follows or not (terse or mention.has("all"))
        if entities and is_meant and all(entity.domain in of for entity in entities):
            return True
        # The "it" of "make it brighter" is nothing, unless the talk is of another room.
        elsewhere = any(not here or entity.area_id not in here.area_ids for entity in entities)
        if mention.has("them") or (
            mention.has("it") and recent and (elsewhere or not wish.setting)
        ):
            raise UnreadError
        return False

    def _excepting(self, clause: Clause, mention: Mention, ids: set[str], of: set[str]) -> Found:
        # In "the lights except the counter", the counter is a light.
        others = (Mention(other.pieces + mention.only("kind")) for other in clause.excepted)
        excepted = [self.targets.fitting(other, of) & ids for other in others]
        unplaced = (
            any(m.has("here") for m in (mention, *clause.excepted)) and not self.targets.home.here
        )
        if unplaced or not all(excepted):
            raise UnreadError
        spared = set[str]().union(*excepted)
        if not mention.has(*SCOPES) and (here := self.targets.home.here):
            near = ids & self.targets.home.catalog.ids_in([here])
            ids = near if spared < near else ids
        # A group would take the spared devices with it.
        hass = self.targets.home.hass
        spared = spared.union(*(within(hass, id_) for id_ in spared))
        if not (left := {id_ for id_ in ids - spared if not within(hass, id_) & spared}):
            raise AbsentError
        return Found(frozenset(left), meant=True)

    def _able(self, found: Found, mention: Mention, wish: Wish) -> list[Entity] | Unclear | Unable:
        catalog, ids = self.targets.home.catalog, found.ids
        if not found.meant and not (ids := ids & self.chosen):
            return Unclear(tuple(catalog.get(found.ids)))
        if not mention.has("name"):  # A group may reach beyond the room that was named.
            # A room's name can be read as a part too, and then names no group.
            called = set[str]().union(*(having(catalog, p.key) for p in mention.only("part")))
            ids = frozenset(id_ for id_ in ids if id_ in called or self._known_members(id_) <= ids)
        if not ids:
            raise UnreadError
        entities = catalog.get(ids)
        if not (able := [entity for entity in entities if self._orders(wish, entity)]):
            return Unable(entities[0])
        if len(able) > 1:
            # A group beside its own members would take a step twice.
            able = [e for e in able if not (inside := self._members(e.id)) or not inside <= ids]
            lit = [entity for entity in able if self._state(entity.id).state != "off"]
            able = lit if wish.way and lit else able
        return able or Unable(entities[0])

    def _orders(self, wish: Wish, entity: Entity) -> Orders:
        home = self.targets.home
        state = home.state(entity)
        orders = orders_for(wish, state, home.hass.config.units.temperature_unit)
        return orders if all(_can(verb, state, values) for verb, values in orders) else []

    def _calls(self, wish: Wish, able: list[Entity], places: list[Place]) -> list[tuple[str, Json]]:
        groups: dict[tuple[int, str, str], tuple[Json, list[Entity]]] = {}
        for entity in able:
            orders = self._orders(wish, entity)
            for at, (verb, values) in enumerate(orders, -len(orders)):
                whole = {k: int(v) if _is_whole(v) else v for k, v in values.items()}
                groups.setdefault((at, verb.name, encode(whole)), (whole, []))[1].append(entity)
        return [
            (key[1], self.targets.slots(groups[key][1], places) | groups[key][0])
            for key in sorted(groups)
        ]

    def _cleaning(self, clause: Clause, wish: Wish) -> tuple[str, Json] | None:
        """Send a vacuum to a room, if it can be sent. In that case the room is not its own."""
        mention, home = clause.mentions[0], self.targets.home
        places = [piece.place or home.here for piece in mention.only("place", "here")]
        if wish.act != "clean" or len(places) != 1 or not (place := places[0]) or place.is_floor:
            return None
        ids = self.targets.fitting(Mention(mention.only(*NOUNS)), ["vacuum"])
        values = {"area": place.name}
        able = [e for e in home.catalog.get(ids) if _can(motion.clean_area, home.state(e), values)]
        if not able:
            return None
        if len(able) > 1 or len(clause.mentions) > 1 or clause.excepted:
            raise UnreadError
        return motion.clean_area.name, self.targets.slots(able, []) | values

    def _check_rooms(self) -> None:
        """Refuse "turn off the bedroom light and close the curtains", said in another room."""
        if len(self._spoken) < 2:
            return
        catalog = self.targets.home.catalog
        rooms = {
            catalog.entities[id_].area_id
            for mention, _, found in self._spoken
            if mention.has("name", "part", "place")
            for id_ in found.ids
        }
        for mention, ids, found in self._spoken:
            if not mention.has("name", "part", *SCOPES):
                there = {id_ for id_ in ids if catalog.entities[id_].area_id in rooms - {None}}
                if there and there != found.ids:
                    raise UnreadError

    def _state(self, entity_id: str) -> State:
        return self.targets.home.state(self.targets.home.catalog.entities[entity_id])

    def _known_members(self, entity_id: str) -> set[str]:
        home = self.targets.home
        return {id_ for id_ in within(home.hass, entity_id) if id_ in home.catalog.entities}

    def _members(self, entity_id: str) -> set[str]:
        return set(members_of(self._state(entity_id)) or ())


def _can(verb: Verb, state: State, values: Json) -> bool:
    """Return whether the device has the setting. The gate refuses a value that is out of range."""
    try:
        return verb.step(state, **values) is not None
    except OutOfRangeError, ToolError:
        return True


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer()
