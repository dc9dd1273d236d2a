"""Parses a reading as a command: resolves each clause's devices, and builds the tool calls."""

from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field

from homeassistant.core import State

from ..agent.encoding import Json, encode
from ..agent.tool import ToolError
from ..home.catalog import Entity, Place, Role, with_phrase
from ..home.expand import all_members, members_of
from ..home.kinds import KINDS, members
from ..home.sparing import is_harmless_to_cut
from ..home.verbs import motion
from ..home.verbs.verb import OutOfRangeError, Verb
from . import Ambiguous, NoDeviceError, NoParseError, Parsed, ParseResult, Unsupported
from .actions import Action, parse_action
from .calls import VerbCalls, active_states, domains_of, implied_domain, verb_calls
from .clauses import NOUNS, SCOPES, Clause, NounPhrase, parse_clauses
from .lattice import Reading, tags_of
from .references import others, with_kind
from .rewording import reworded
from .targets import Resolution, TargetResolver

# Said alone, these ("stop", "go on") are more often about the conversation than the last device.
_NEED_A_TARGET = frozenset(",on,off,open,close,stop,start,press,toggle,lock,unlock,dock".split(","))
_FOR_EVERYTHING = ("lock", "pause", "mute", "unmute")
_AT_REST = ("off", "standby", "unavailable")
_PUT_ON = frozenset({"light", "tv", "fan", "air_conditioner"})
_CHORES = ("clean", "mow", "water")
_RELAYS = frozenset({"switch", "input_boolean", "group", "siren", "remote", "water_heater"})


@dataclass(slots=True)
class CommandParser:
    """Parses one reading as a command."""

    targets: TargetResolver
    recent: frozenset[str] = frozenset()
    """The entities that the last turn was about."""
    chosen: frozenset[str] = frozenset()
    """The entities that the user picked in answer to "Which one?"."""
    _again: bool = False
    _also: bool = False
    _left_on: set[str] = field(default_factory=set)
    _known_calls: dict[str, VerbCalls] = field(default_factory=dict)
    """For the clause at hand, by entity id."""
    _resolved: list[tuple[NounPhrase, set[str], Resolution]] = field(default_factory=list)

    def read(self, reading: Reading) -> ParseResult:
        """Return the result, or raise `NoParseError`."""
        tags = tags_of(reading)
        actions = [
            (clause, _as_switching_on(clause, parse_action(clause, requested="request" in tags)))
            for clause in parse_clauses(reworded(self.targets, reading, tags))
        ]
        if "needs" in tags:
            _check_needs(reading, actions)
        chores = (clause for clause, action in actions if action.act in _CHORES)
        if "self" in tags and not all(clause.has(*NOUNS) for clause in chores):
            raise NoParseError  # "I need to clean."
        return self.run(actions, again="again" in tags, also="also" in tags)

    def run(
        self, actions: list[tuple[Clause, Action]], *, again: bool = False, also: bool = False
    ) -> ParseResult:
        """Carry out each clause's action. With `also`, a place means the last devices' kind."""
        self._resolved.clear()
        self._left_on.clear()
        self._again, self._also = again, also
        calls: list[tuple[str, Json]] = []
        moved = set[str]()
        recent, undecided = self.recent, list[Ambiguous | Unsupported]()
        for clause, action in actions:
            if cleaning := self._cleaning(clause, action):
                calls.append(cleaning)
                continue
            self._known_calls.clear()
            ids, follows = set[str](), bool(calls) or clause.has("transitive")
            entities: list[Entity] = []
            for said in clause.noun_phrases:
                phrase = self._completed(said, action)
                found = self._find(clause, phrase, action, recent, follows=follows)
                self._check_fit(clause, action, found)
                if isinstance(able := self._capable(found, phrase, action), list):
                    entities += (entity for entity in able if entity.id not in ids)
                    ids.update(entity.id for entity in able)
                else:
                    undecided.append(able)
            places = [span.place for span in clause.spans if span.place]
            calls += self._calls(action, entities, places)
            recent = frozenset(ids)
            moved |= ids
        self._check_areas()
        if len(undecided) > 1:
            raise NoParseError
        if undecided:
            return undecided[0]
        return Parsed(tuple(calls), ids=frozenset(moved), left_on=frozenset(self._left_on - moved))

    def _completed(self, phrase: NounPhrase, action: Action) -> NounPhrase:
        """Give "the hall too" the kind of the last devices, unless it names a device by itself."""
        if not self._also:
            return phrase
        catalog, parts = self.targets.home.catalog, phrase.only("part")
        places = catalog.places_with_word
        is_place = all(any(word.startswith(p.key[0]) for word in places) for p in parts)
        if not is_place and self.targets.matching(phrase, domains_of(action)):
            return phrase
        return with_kind(catalog, phrase, self.recent)

    def _find(
        self,
        clause: Clause,
        phrase: NounPhrase,
        action: Action,
        recent: frozenset[str],
        *,
        follows: bool,
    ) -> Resolution:
        """Resolve one noun phrase. With `follows`, a bare verb is about the last devices."""
        domains = _domains(clause, phrase, action)
        if phrase.has("other"):
            found = others(self.targets, phrase, recent)
            if clause.excepted or any(id_.partition(".")[0] not in domains for id_ in found.ids):
                raise NoParseError
            return found
        if self._refers_back(phrase, action, recent, domains, follows=follows):
            return Resolution(recent, certain=True)
        if _is_sweep(phrase, action, recent):
            return self._everything(clause, phrase, domains)
        if phrase.has("everything") or not phrase.has(*NOUNS):
            # "Allume la cuisine" is about its lights.
            is_room = phrase.has("place", "here") and not phrase.has("all")
            is_lights = is_room and clause.has("lights") and not implied_domain(action)
            domains = {"light" if is_lights else _unspoken_domain(phrase, action)}
        ids = self.targets.matching(phrase, domains)
        if action.act == "lock":
            ids = self._lockable(phrase, ids)
        if "water" in action.said_acts:
            ids &= members(self.targets.home.catalog, KINDS["water"])
        # "The whole house" is not every robot.
        if action.act == "clean" and not phrase.has(*NOUNS):
            phrase = NounPhrase(tuple(span for span in phrase.spans if not span.has("all")))
        if clause.excepted:
            return self._excepting(clause, phrase, ids, domains)
        if self._again and recent and recent <= ids and not phrase.has(*SCOPES):
            return Resolution(recent, certain=True)  # "Turn the light back on."
        found = self.targets.find(phrase, ids, active_states(action))
        # Bare "play" and "resume" are about something else, unless a player is paused.
        if action.act == "play" or (action.act == "resume" and not phrase.has(*NOUNS)):
            states = {self._state(id_).state for id_ in found.ids}
            if states != {"paused"}:
                raise NoParseError
        self._resolved.append((phrase, ids, found))
        return found

    def _check_fit(self, clause: Clause, action: Action, found: Resolution) -> None:
        """Keep a word to the kind that it `fits`. For an awning, "aus" is as much out as off."""
        catalog = self.targets.home.catalog
        for kind in (span.tags["fits"] for span in clause.spans if span.has("fits")):
            # "Cierra todo" may be about blinds as well as locks.
            if clause.has("everything") or not found.ids <= members(catalog, KINDS[kind]):
                raise NoParseError
        is_switched = clause.has("final") and action.act in ("on", "off")
        if is_switched and not found.ids.isdisjoint(members(catalog, KINDS["awning"])):
            raise NoParseError

    def _lockable(self, phrase: NounPhrase, ids: set[str]) -> set[str]:
        """Return the locks. A garage door or gate that is named, and has none, is closed."""
        catalog = self.targets.home.catalog
        if locks := ids & catalog.in_domain.get("lock", set()):
            return locks
        if all(span.kind is KINDS["door"] for span in phrase.only(*NOUNS, "place")):
            return set()
        return ids & (members(catalog, KINDS["garage_door"]) | members(catalog, KINDS["gate"]))

    def _everything(self, clause: Clause, phrase: NounPhrase, of: set[str]) -> Resolution:
        """Return what "everything off" reaches in a place, or in the whole home."""
        catalog = self.targets.home.catalog
        there = self.targets.matching(phrase, of)
        # A plug may power something that is at work, and a home must not be left to freeze.
        ids = there & catalog.ids_with([Role.LIGHT, Role.FAN]).union(
            members(catalog, KINDS["player"]), members(catalog, KINDS["tv"])
        )
        climate = there & catalog.in_domain.get("climate", set())
        ids |= {id_ for id_ in climate if self._state(id_).state in ("cool", "dry", "fan_only")}
        switches = there & catalog.in_domain.get("switch", set())
        ids |= {id_ for id_ in switches if is_harmless_to_cut(catalog.entities[id_])}
        plugs = catalog.ids_with([Role.APPLIANCE, Role.ESSENTIAL])
        left = climate | (plugs & self.targets.matching(phrase, of, looking=True))
        for other in clause.excepted:
            ids -= (spared := self.targets.matching(other, of))
            left -= spared
            if not spared or (other.has("here") and not self.targets.home.here):
                raise NoParseError
        # A group would take devices with it that were spared, or are elsewhere.
        ids -= self._reaching_beyond(ids)
        running = {id_ for id_ in ids if self._state(id_).state not in _AT_REST}
        if not ids:
            raise NoDeviceError
        self._left_on |= {
            id_ for id_ in left - ids if self._state(id_).state not in (*_AT_REST, "unknown")
        }
        return Resolution(frozenset(running or ids), certain=True)

    def _refers_back(
        self,
        phrase: NounPhrase,
        action: Action,
        recent: frozenset[str],
        of: set[str],
        *,
        follows: bool,
    ) -> bool:
        """Return whether a pronoun, or no target at all, means what was last spoken of."""
        if phrase.has(*NOUNS, "place", "here", "house", "everything"):
            return False
        entities, here = self.targets.home.catalog.get(recent), self.targets.home.here
        terse = not action.has_value and action.act in _NEED_A_TARGET and not action.electric
        is_meant = phrase.has("it", "them") or follows or not (terse or phrase.has("all"))
        if entities and is_meant and all(entity.domain in of for entity in entities):
            return True
        # The "it" of "make it brighter" refers to nothing, unless the last turn was elsewhere.
        elsewhere = any(not here or entity.area_id not in here.area_ids for entity in entities)
        if phrase.has("them") or (
            phrase.has("it") and recent and (elsewhere or not action.setting)
        ):
            raise NoParseError
        return False

    def _excepting(
        self, clause: Clause, phrase: NounPhrase, ids: set[str], of: set[str]
    ) -> Resolution:
        """Return the matching entities, less those that the clause excepts."""
        # In "the lights except the counter", the counter is a light.
        others = (NounPhrase(other.spans + phrase.only("kind")) for other in clause.excepted)
        excepted = [self.targets.matching(other, of) & ids for other in others]
        unplaced = (
            any(m.has("here") for m in (phrase, *clause.excepted)) and not self.targets.home.here
        )
        if unplaced or not all(excepted):
            raise NoParseError
        spared = set[str]().union(*excepted)
        if not phrase.has(*SCOPES) and (here := self.targets.home.here):
            near = ids & self.targets.home.catalog.ids_in([here])
            ids = near if spared < near else ids
        # A group would take the spared devices with it.
        hass = self.targets.home.hass
        spared = spared.union(*(all_members(hass, id_) for id_ in spared))
        if not (left := {id_ for id_ in ids - spared if not all_members(hass, id_) & spared}):
            raise NoDeviceError
        return Resolution(frozenset(left), certain=True)

    def _capable(
        self, found: Resolution, phrase: NounPhrase, action: Action
    ) -> list[Entity] | Ambiguous | Unsupported:
        """Return the resolved entities that can do the action, or why there are none."""
        catalog, ids = self.targets.home.catalog, found.ids
        if not found.certain and not (ids := ids & self.chosen):
            return Ambiguous(tuple(catalog.get(found.ids)))
        if not phrase.has("name"):  # A group may reach beyond the room that was named.
            # A room's name can be read as a part too, and then names no group.
            called = set[str]().union(*(with_phrase(catalog, p.key) for p in phrase.only("part")))
            ids -= self._reaching_beyond(ids) - called
        if not ids:
            raise NoParseError
        entities = catalog.get(ids)
        if not (able := [entity for entity in entities if self._verb_calls(action, entity)]):
            return Unsupported(entities[0])
        if len(able) > 1:
            # A group beside its own members would take a step twice.
            doubled = {id_ for id_ in catalog.groups() & ids if self._members(id_) <= ids}
            able = [entity for entity in able if entity.id not in doubled]
            if action.direction:
                able = [entity for entity in able if self._state(entity.id).state != "off"] or able
        return able or Unsupported(entities[0])

    def _verb_calls(self, action: Action, entity: Entity) -> VerbCalls:
        if (calls := self._known_calls.get(entity.id)) is None:
            home = self.targets.home
            state = home.state(entity)
            calls = verb_calls(action, state, home.hass.config.units.temperature_unit)
            calls = calls if all(_can(verb, state, values) for verb, values in calls) else []
            self._known_calls[entity.id] = calls
        return calls

    def _calls(
        self, action: Action, able: list[Entity], places: list[Place]
    ) -> list[tuple[str, Json]]:
        """Return one tool call for each set of entities that take the same verb and arguments."""
        groups: dict[tuple[int, str, str], tuple[Json, list[Entity]]] = {}
        for entity in able:
            calls = self._verb_calls(action, entity)
            for at, (verb, values) in enumerate(calls, -len(calls)):
                whole = {k: int(v) if _is_whole(v) else v for k, v in values.items()}
                key = (at, verb.name, encode(whole) if whole else "{}")
                groups.setdefault(key, (whole, []))[1].append(entity)
        return [
            (key[1], self.targets.slots(groups[key][1], places) | groups[key][0])
            for key in sorted(groups)
        ]

    def _cleaning(self, clause: Clause, action: Action) -> tuple[str, Json] | None:
        """Return the call that sends a vacuum to clean an area, if one is able to."""
        if action.act != "clean":
            return None
        phrase, home = clause.noun_phrases[0], self.targets.home
        places = [span.place or home.here for span in phrase.only("place", "here")]
        if len(places) != 1 or not (place := places[0]) or place.is_floor:
            return None
        ids = self.targets.matching(NounPhrase(phrase.only(*NOUNS)), ["vacuum"])
        values = {"area": place.name}
        able = [e for e in home.catalog.get(ids) if _can(motion.clean_area, home.state(e), values)]
        if not able:
            return None
        if len(able) > 1 or len(clause.noun_phrases) > 1 or clause.excepted:
            raise NoParseError
        return motion.clean_area.name, self.targets.slots(able, []) | values

    def _check_areas(self) -> None:
        """Refuse "turn off the bedroom light and close the curtains", said in another room."""
        if len(self._resolved) < 2:
            return
        catalog = self.targets.home.catalog
        rooms = {
            catalog.entities[id_].area_id
            for phrase, _, found in self._resolved
            if phrase.has("name", "part", "place")
            for id_ in found.ids
        }
        for phrase, ids, found in self._resolved:
            if not phrase.has("name", "part", *SCOPES):
                there = {id_ for id_ in ids if catalog.entities[id_].area_id in rooms - {None}}
                if there and there != found.ids:
                    raise NoParseError

    def _state(self, entity_id: str) -> State:
        return self.targets.home.state(self.targets.home.catalog.entities[entity_id])

    def _reaching_beyond(self, ids: AbstractSet[str]) -> set[str]:
        """Return the groups among some entities that also hold others which the caller sees."""
        hass, catalog = self.targets.home.hass, self.targets.home.catalog
        beyond = ((id_, all_members(hass, id_) - ids) for id_ in catalog.groups() & ids)
        return {id_ for id_, others in beyond if others & catalog.entities.keys()}

    def _members(self, entity_id: str) -> set[str]:
        return set(members_of(self._state(entity_id)) or ())


def _check_needs(reading: Reading, actions: list[tuple[Clause, Action]]) -> None:
    """Keep a word to the actions that it `needs`: "pause a sec", but no "fan on a sec"."""
    needs = [span.tags["needs"].split("/") for span in reading if span.has("needs")]
    for _, action in actions:
        done = action.act or {1: "up", -1: "down", 0: ""}[action.direction]
        if any(done not in acts for acts in needs) or (action.act and action.has_value):
            raise NoParseError


def _as_switching_on(clause: Clause, action: Action) -> Action:
    """Read "mets la télé" as "turn on", for the kinds of device of which people say it."""
    kinds = {span.kind.id for span in clause.spans if span.kind}
    is_plain = not action.act and action == Action() and not clause.has("name", "part", "to", "at")
    if is_plain and clause.has("starts") and kinds and kinds <= _PUT_ON:
        return Action(act="on", said_acts=frozenset({"on"}), electric=True)
    return action


def _domains(clause: Clause, phrase: NounPhrase, action: Action) -> set[str]:
    """Return the domains that the action, in these words, may apply to."""
    domains = domains_of(action)
    if action.act in ("open", "close") and not action.electric and not phrase.has("kind"):
        domains -= _RELAYS  # "Close the freezer" is not about its plug.
    if any(s.has("final") and s.tags.get("act") in ("open", "close") for s in clause.spans):
        domains &= {"cover", "valve", "lock"}  # "Auf" switches nothing on.
    return domains


def _unspoken_domain(phrase: NounPhrase, action: Action) -> str:
    """Return the domain that a phrase with no noun is about."""
    implied = implied_domain(action)
    if phrase.has("everything"):
        implied = "lock" if action.act == "lock" else implied
        if phrase.has(*NOUNS) or not (action.act in _FOR_EVERYTHING or implied == "light"):
            raise NoParseError
    if not implied or (action.act in ("play", "resume") and phrase.has("all")):
        raise NoParseError
    return implied


def _is_sweep(phrase: NounPhrase, action: Action, recent: frozenset[str]) -> bool:
    """Match "everything off" and "卧室全部关掉". A bare "都" is about what was just spoken of."""
    is_off = action.act == "off" or (action.act == "close" and action.electric)
    if not is_off or action.has_value or phrase.has(*NOUNS, "pair", "it", "them"):
        return False
    is_whole = phrase.has("all") and phrase.has("place", "here", "house")
    is_bare = phrase.has("all") and not phrase.has("resumes") and not recent
    return is_whole or is_bare or phrase.has("everything")


def _can(verb: Verb, state: State, values: Json) -> bool:
    """Return whether the device has the setting. The gate refuses a value that is out of range."""
    try:
        return verb.step(state, **values) is not None
    except OutOfRangeError, ToolError:
        return True


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer()
