"""Reads one clause of a rule, such as "the back door opens", and finds the entities that can tell.

The patterns of `rules_sentences.toml` say what is claimed. The parser reads the noun phrases.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto

from homeassistant.const import (
    ATTR_UNIT_OF_MEASUREMENT,
    STATE_HOME,
    STATE_NOT_HOME,
    STATE_UNAVAILABLE,
    STATE_UNKNOWN,
)
from homeassistant.core import State
from homeassistant.helpers import entity_registry as er
from homeassistant.util.unit_conversion import PowerConverter, TemperatureConverter

from ...agent.phrasebook import ENGLISH
from ...home.catalog import Catalog, Entity, Place, Role
from ...home.index import Home
from ...home.kinds import KINDS, members
from ...home.partners import partners
from ...home.role_words import plain, says
from ...language.patterns import Patterns
from ...language.text import words
from ...reflex import NoDeviceError, NoParseError, evidence
from ...reflex.answers import Answers
from ...reflex.clauses import NOUNS, NounPhrase, parse_targets
from ...reflex.lattice import Lattice, Reading, Span
from ...reflex.lexicon import keys_of, tokenize
from ...reflex.numbers import number_at
from ...reflex.questions import QuestionParser
from ...reflex.targets import TargetResolver
from ...reflex.times import read_duration
from ..base.presence import person_of
from .periods import DARK, DAYLIGHT, DoubtError, opposite
from .rule import Finishes, Period, Situation
from .triggers import WORKING_WATTS

_MOST_READINGS = 40
_HOME_OR_NOT = (STATE_HOME, STATE_NOT_HOME)
_LOW_BATTERY = 20
_HOTTEST_ROOM = {"°C": 45, "°F": 115}
_JUST = 0.1
"""What makes a limit take in the number itself, for "reaches 25"."""
_PAIRS = "on/off open/closed locked/unlocked playing/silent running/finished armed/disarmed"
_OPPOSITES = {
    a: b for pair in _PAIRS.split() for a, b in (pair.split("/"), pair.split("/")[::-1])
} | {"detecting": "clear", "clear": "detecting"}
_AT_REST = frozenset({"off", "closed", "locked", "silent", "finished", "clear", "docked"})
# By domain, the states that a word stands for. Any other domain is only on or off.
_STATES = {
    domain: {word: tuple(states.split()) for key, states in table.items() for word in key.split()}
    for domains, table in {
        "": {"on running": "on", "off finished": "off"},
        "binary_sensor": {
            "on open unlocked running detecting": "on",
            "off closed locked finished clear": "off",
        },
        "cover valve": {"open": "open", "closed": "closed"},
        "lock": {"locked": "locked", "unlocked": "unlocked open"},
        "media_player": {
            "on": "on playing paused idle buffering",
            "off": "off standby",
            "playing running": "playing buffering",
            "paused": "paused",
            "silent finished": "idle paused on off standby",
        },
        "climate": {"on running": "heat cool heat_cool auto dry fan_only", "off finished": "off"},
        "vacuum": {"on running": "cleaning", "docked finished": "docked", "stuck": "error"},
        "lawn_mower": {"on running": "mowing", "docked finished": "docked", "stuck": "error"},
        "alarm_control_panel": {
            "armed": "armed_away armed_home armed_night armed_vacation armed_custom_bypass",
            "disarmed": "disarmed",
            "detecting": "triggered",
        },
    }.items()
    for domain in domains.split() or [""]
}
_WEATHER = {
    "rain": ("rainy", "pouring", "lightning-rainy", "snowy-rainy"),
    "snow": ("snowy", "snowy-rainy"),
    "sun": ("sunny",),
}
_SKIES = """clear-night cloudy exceptional fog hail lightning lightning-rainy partlycloudy pouring
rainy snowy snowy-rainy sunny windy windy-variant""".split()
_QUANTITY_OF_UNIT = {
    **dict.fromkeys(("°", "°C", "°F"), "temperature"),
    **dict.fromkeys(("W", "kW"), "power"),
    "%": "humidity",
    "ppm": "carbon_dioxide",
    "lx": "illuminance",
}

type _Found = dict[str, str]
type _Finder = Callable[[NounPhrase], set[str]]


class Wording(IntEnum):
    """How a clause is put."""

    STATE = auto()
    """As in "the door is open", which may be a condition, or ask for a check now."""
    EITHER = auto()
    """As in "there is motion", which sets a rule off unless something else does."""
    EVENT = auto()
    """As in "the door opens", which is no condition."""


@dataclass(frozen=True, slots=True)
class Fact:
    """What a clause says."""

    what: Situation | Period | Finishes
    wording: Wording = Wording.STATE
    seconds: int = 0
    place: Place | None = None
    """The place that it is about."""
    subject: Reading = ()
    """Its noun phrase, for which "it" may stand."""
    is_brief: bool = False
    """It is soon over, like an opened door or a movement, so nothing can be timed from it."""
    is_absence: bool = False
    """Nobody is there, in `place` or else in the home."""

    def negated(self) -> Fact:
        """Return the fact for "unless"."""
        if self.seconds or isinstance(self.what, Finishes):
            raise NoParseError
        if isinstance(self.what, Period):
            return Fact(opposite(self.what))
        return replace(self, what=_contrary(self.what), wording=Wording.STATE, is_absence=False)


@dataclass(frozen=True, slots=True)
class _Things:
    entities: tuple[Entity, ...]
    said_any: bool = False
    said_all: bool = False
    spans: Reading = field(default=(), compare=False)


class TimelessHome(Home):
    """The home with everything off, so that a rule does not depend on when it was said."""

    def state(self, entity: Entity) -> State:
        """Return the entity's attributes, with a state that tells nothing."""
        return State(entity.id, "off", super().state(entity).attributes)


def cheapest[T](catalog: Catalog, text: str, read: Callable[[Reading], T]) -> T:
    """Return what `read` makes of the text's cheapest readings, if they agree."""
    results: list[T] = []
    best, error = None, NoParseError()
    tokens = tokenize(text)
    readings = Lattice(catalog, tokens).readings() if tokens else ()
    for count, (cost, reading) in enumerate(readings):
        if best is not None and cost > best:
            break
        if count == _MOST_READINGS:  # An unseen reading could differ.
            raise error
        try:
            result = read(reading)
        except NoDeviceError as err:
            error = err
        except NoParseError:
            continue
        else:
            best = cost
            results += [] if result in results else [result]
    if len(results) != 1:
        raise error
    return results[0]


def people_named(home: Home, name: str) -> list[State]:
    """Return the persons of this name, alias or first name."""
    said, registry, found = words(name), er.async_get(home.hass), []
    for person in home.hass.states.async_all("person"):
        entry = registry.async_get(person.entity_id)
        names = (person.name, *(er.async_get_entity_aliases(home.hass, entry) if entry else ()))
        if said and any(said in (words(each), words(each.partition(" ")[0])) for each in names):
            found.append(person)
    return found


@dataclass(frozen=True, slots=True)
class SituationReader:
    """Reads clauses. `NoDeviceError` means that one is well formed, but fits nothing here."""

    home: Home
    """Its `here` is the place of a clause that names none."""
    language: Patterns
    me: State | None = None
    """The speaker's person."""
    is_anonymous: bool = False
    chosen: frozenset[str] = frozenset()
    acted_on: frozenset[str] = frozenset()
    """What the rule's action moves, for which "it" may stand."""
    addressee: str = ""
    """The user that the rule's message is for, for whom "she" may stand."""

    def read(self, text: str) -> Fact:
        """Return what the whole clause says."""
        error = NoParseError()
        for clause, seconds, found in self._with_durations(text):
            for key, read in (
                ("sky", self._sky),
                ("person", self._person),
                ("someone", self._someone),
                ("detected", self._detected),
                ("number", self._number),
                ("state", self._state),
            ):
                for groups in self.language.fullmatches(key, clause):
                    try:
                        return _lasting(read(groups), seconds, is_state="state" in found)
                    except NoDeviceError as err:
                        error = err
                    except NoParseError:
                        continue
        raise error

    def devices(self, text: str) -> tuple[Entity, ...]:
        """Return the devices that a noun phrase names."""
        domains = self.home.catalog.in_domain.keys() - {"sensor", "binary_sensor"}

        def find(phrase: NounPhrase) -> set[str]:
            if not phrase.has(*NOUNS):
                raise NoParseError
            return self._targets.matching(phrase, domains)

        return self._things(text, find).entities

    def _with_durations(self, text: str) -> Iterator[tuple[str, int, _Found]]:
        for found in self.language.fullmatches("lasts", text):
            if seconds := read_duration(found["time"]):
                yield found.get("clause", "") + found.get("clause_after", ""), seconds, found
        yield text, 0, {}

    @property
    def _targets(self) -> TargetResolver:
        home = self.home
        return TargetResolver(
            TimelessHome(home.hass, home.catalog, home.here, home.risk, home.caller)
        )

    @property
    def _questions(self) -> QuestionParser:
        return QuestionParser(self._targets, Answers(self.home, ENGLISH))

    def _of_class(self, domain: str, *classes: str) -> set[str]:
        of_class = self.home.catalog.of_class
        return set[str]().union(*(of_class.get((domain, name), ()) for name in classes))

    def _things(self, text: str, find: _Finder) -> _Things:
        """Resolve "the back door", "any window", "the hall or the porch light" or "it"."""
        if self.language.matches("it", text):
            if not self.acted_on:
                raise NoDeviceError
            entities = self._targets.home.catalog.get(self.acted_on)
            spans = (Span(0, 0, {"name": ""}, entity.keys[0]) for entity in entities)
            found = (
                find(NounPhrase((span,))) & self._near(entity)
                for span, entity in zip(spans, entities, strict=True)
            )
            return self._listed(set[str]().union(*found))
        said_any = False
        for pattern in self.language["any"]:
            text, count = pattern.subn(",", text)
            said_any |= bool(count)
        text = text.strip(", ")

        def read(reading: Reading) -> _Things:
            ids, phrases = set[str](), parse_targets(reading)
            is_any = said_any or any(span.has("some") for span in reading)
            for phrase in phrases:
                if phrase.has("other", "everything") or (phrase.has("here") and not self.home.here):
                    raise NoDeviceError
                ids |= self._meant(phrase, find(phrase), every=is_any and len(phrases) == 1)
            is_all = not is_any and (len(phrases) > 1 or phrases[0].has("all"))
            return replace(self._listed(ids), said_any=is_any, said_all=is_all, spans=reading)

        return cheapest(self.home.catalog, text, read)

    def _near(self, entity: Entity) -> set[str]:
        """Return it and what tells of it, which leaves out others of the same name."""
        roles = (*evidence.CONTACTS, Role.POWER, Role.DOOR_LOCK)
        found = (e for role in roles for e in partners(self.home.catalog, entity, role))
        return {entity.id, *(other.id for other in found)}

    def _listed(self, ids: set[str]) -> _Things:
        if not ids:
            raise NoDeviceError
        return _Things(tuple(self.home.catalog.get(evidence.without_groups(self.home, ids) or ids)))

    def _meant(self, phrase: NounPhrase, ids: set[str], *, every: bool) -> set[str]:
        if not ids:
            raise NoDeviceError
        is_round = phrase.plural and ids <= self.home.catalog.ids_with(
            (*evidence.CONTACTS, Role.OPENER, Role.DOOR_LOCK)
        )
        if every or is_round or phrase.has("all"):
            return ids
        found = self._targets.find(phrase, ids)
        return set(found.ids) if found.certain or phrase.plural else self._one_of(set(found.ids))

    def _one_of(self, ids: set[str]) -> set[str]:
        if not ids:
            raise NoDeviceError
        if len(ids) > 1 and ids.isdisjoint(self.chosen):
            raise DoubtError("which", self.home.catalog.get(ids))
        return ids & self.chosen or ids

    def _place(self, text: str) -> Place | None:
        """Return the place that is named, or None for the whole home."""

        def read(reading: Reading) -> Place | None:
            core = [span for span in reading if not span.has("the", "in", "of")]
            if len(core) != 1 or not core[0].has("place", "here", "house"):
                raise NoParseError
            if core[0].has("here") and not self.home.here:
                raise NoDeviceError
            return None if core[0].has("house") else core[0].place or self.home.here

        return cheapest(self.home.catalog, text, read)

    def _in(self, place: Place | None) -> set[str]:
        if place is None:
            return set(self.home.catalog.entities)
        return set(self._targets.ids_of(Span(0, 0, {}, place=place)))

    def _place_of(self, entities: tuple[Entity, ...]) -> Place | None:
        areas = {self.home.catalog.area_of(entity) for entity in entities}
        return areas.pop() if len(areas) == 1 else None

    def _sky(self, found: _Found) -> Fact:
        """Read "it gets dark" or "it is raining"."""
        sky = self.language.words["sky"][found["sky"]]
        if sky in ("dark", "light"):
            fact = Fact(DARK if sky == "dark" else DAYLIGHT)
        else:
            ids = self._one_of(set(self.home.catalog.in_domain.get("weather", ())))
            fact = Fact(Situation(tuple(sorted(ids)), _WEATHER[sky]))
        return replace(fact.negated() if "not" in found else fact, wording=_wording(found))

    def _person(self, found: _Found) -> Fact:
        """Read "Ann gets home" or "nobody is home"."""
        is_home = "home" in found
        if whole := found.keys() & {"anyone", "everyone", "nobody"}:
            # One whose place is never known would keep "nobody is home" from ever being true.
            people = [
                person
                for person in self.home.hass.states.async_all("person")
                if person.state != STATE_UNKNOWN or person.attributes.get("device_trackers")
            ]
            every, is_home = "anyone" not in whole, is_home != ("nobody" in whole)
        else:
            names = [found.get("who", "")]
            for pattern in (*self.language["and"], *self.language["any"]):
                names = [name.strip() for each in names for name in pattern.split(each)]
            people = list(map(self._named, names))
            every = len(people) > 1 and not self.language.search("any", found["who"])
        if not people:
            raise NoDeviceError
        state = STATE_HOME if is_home else STATE_NOT_HOME
        if "zone" in found:
            zones = self.home.hass.states.async_all("zone")
            named = [z for z in zones if words(z.name) == words(found["zone"])]
            if len(named) != 1 or named[0].entity_id == "zone.home" or "nobody" in whole:
                raise NoParseError
            state = named[0].name
        ids = tuple(sorted({person.entity_id for person in people}))
        situation = Situation(ids, (state,), every=every and len(ids) > 1)
        return Fact(situation, _wording(found), is_absence=state == STATE_NOT_HOME)

    def _named(self, name: str) -> State:
        if not name or self.language.matches("me", name):
            if self.me is None and self.is_anonymous:
                raise DoubtError("who")
            people = [self.me]
        elif self.language.matches("pronoun", name):
            people = [person_of(self.home.hass, self.addressee) if self.addressee else None]
        elif not (people := [*people_named(self.home, name)]):
            raise NoParseError
        if len(people) > 1 or people[0] is None:
            raise NoDeviceError
        return people[0]

    def _someone(self, found: _Found) -> Fact:
        """Read "someone is in the hall" or "there is no motion"."""
        place = self._place(found["place"]) if "place" in found else self.home.here
        if place is None and "place" in found and "motion" not in found:
            raise NoParseError  # Who is in the house is for its persons to tell.
        sensors = self.home.catalog.ids_with([Role.PRESENCE]) & self._in(place)
        sensors &= self.home.catalog.in_domain.get("binary_sensor", set())
        if not sensors and "place" not in found and "motion" in found and not self.acted_on:
            sensors, place = set(members(self.home.catalog, KINDS["motion"])), None
        if place is None and "place" not in found:
            sensors = self._one_of(sensors)
        entities, is_empty = self._listed(sensors).entities, "not" in found
        ids = tuple(entity.id for entity in entities)
        return Fact(
            Situation(ids, ("off" if is_empty else "on",), every=is_empty and len(ids) > 1),
            _wording(found),
            place=place or self._place_of(entities),
            is_brief=not is_empty,
            is_absence=is_empty,
        )

    def _detected(self, found: _Found) -> Fact:
        """Read "there is a leak in the kitchen"."""
        ids = self._of_class("binary_sensor", self.language.words["hazard"][found["hazard"]])
        place = self._place(found["place"]) if "place" in found else None
        ids -= {e.id for e in self.home.catalog.get(ids) if self._is_outdoors(e)}
        entities = self._listed(ids & self._in(place)).entities
        situation = Situation(tuple(entity.id for entity in entities), ("on",))
        return Fact(situation, Wording.EITHER, place=place)

    def _is_outdoors(self, entity: Entity) -> bool:
        """Match a sensor of rain or soil, which is wet when nothing leaks."""
        return entity.device_class == "moisture" and bool(
            self.language.search("not_a_leak", plain(entity.name))
        )

    def _state(self, found: _Found) -> Fact:
        """Read "the back door opens" or "the washer is done"."""
        word = found.get("verb") or found["state"]
        meanings: list[str] = self.language.words["verb" if "verb" in found else "state"][
            word
        ].split()
        if "not" in found:
            meanings = [_OPPOSITES[each] for each in meanings if each in _OPPOSITES]
        error = NoParseError()
        for meaning in meanings:
            try:
                fact = self._in_state(found["thing"], meaning, found)
            except NoDeviceError as err:
                error = err
            except NoParseError:
                continue
            else:
                return fact
        raise error

    def _in_state(self, text: str, meaning: str, found: _Found) -> Fact:
        if meaning == "low":
            return self._low_battery(text, _wording(found))
        if meaning == "finished" and (work := next(self.language.fullmatches("work", text), None)):
            text = self.language.words["work"][work["work"]]
        things = self._things(text, lambda phrase: self._telling(phrase, meaning))
        entities, wording = things.entities, _wording(found)
        place = self._place_of(entities)
        if entities[0].role is Role.POWER:
            if len(entities) > 1:
                raise NoDeviceError
            if meaning in _AT_REST and (meaning == "finished" or wording is Wording.EVENT):
                return Fact(Finishes(entities[0].id), Wording.EVENT, 0, place, things.spans)
            watts = _converted(WORKING_WATTS, "W", self._unit(entities[0]))
            working = Situation((entities[0].id,), above=watts)
            what = _contrary(working) if meaning in _AT_REST else working
            return Fact(what, wording, 0, place, things.spans)
        states = (state for entity in entities for state in self._states_of(entity, meaning))
        # "The windows are closed" is said of them all, and "the windows are open" of any.
        every = things.said_all or "all" in found or (meaning in _AT_REST and not things.said_any)
        situation = Situation(
            tuple(entity.id for entity in entities),
            tuple(dict.fromkeys(states)),
            every=every and len(entities) > 1,
        )
        is_brief = entities[0].domain == "binary_sensor" and meaning not in _AT_REST
        return Fact(situation, wording, 0, place, things.spans, is_brief)

    def _states_of(self, entity: Entity, meaning: str) -> tuple[str, ...]:
        if meaning == "offline":
            return (STATE_UNAVAILABLE,)
        states = _STATES.get(entity.domain, _STATES[""]).get(meaning, ())
        modes = self.home.state(entity).attributes.get("hvac_modes")
        return tuple(state for state in states if not modes or state in modes)

    def _telling(self, phrase: NounPhrase, meaning: str) -> set[str]:
        """Return the entities that can tell whether a thing is so."""
        catalog, questions = self.home.catalog, self._questions
        if not phrase.has(*NOUNS):
            raise NoParseError
        if meaning in ("open", "closed"):
            ids = questions.openings(phrase, set(), sweeping=False, several=phrase.plural)
            covers = (
                ids & members(catalog, KINDS["garage_door"]) & self._of_class("cover", "garage")
            )
            if covers and ids <= members(catalog, KINDS["garage_door"]):
                ids = covers  # Its contact says the same.
        elif meaning in ("locked", "unlocked"):
            locks = questions.locks(phrase, sweeping=False)
            ids = {e.id for e in catalog.get(locks) if "lock" in (e.domain, e.device_class)}
        elif meaning in ("armed", "disarmed"):
            ids = self._targets.matching(phrase, ["alarm_control_panel"])
        elif meaning in ("detecting", "clear"):
            ids = self._targets.matching(phrase, ["binary_sensor", "alarm_control_panel"])
            ids -= catalog.ids_with([Role.BATTERY])
        else:
            ids = self._switched(phrase, meaning)
        return {entity.id for entity in catalog.get(ids) if self._can_tell(entity, meaning)}

    def _can_tell(self, entity: Entity, meaning: str) -> bool:
        if meaning in ("on", "off", "running", "finished"):
            if entity.role in evidence.CONTACTS:
                return False
            if entity.role is Role.POWER:
                return True
        return entity.domain != "water_heater" and bool(self._states_of(entity, meaning))

    def _switched(self, phrase: NounPhrase, meaning: str) -> set[str]:
        """Find what is on or at work. A machine's plug is always on, so its power must tell."""
        catalog, questions = self.home.catalog, self._questions
        ids = questions.switched(phrase)
        if meaning not in ("on", "off", "running", "finished"):
            return ids
        is_work, said = meaning in ("running", "finished"), phrase.only(*NOUNS)
        if not is_work and any(says(plain("".join(s.key[-2:])), "plug") for s in said[-1:]):
            return ids
        if not is_work and any(span.kind is KINDS["outlet"] for span in said):
            return ids
        plugs = [entity for entity in catalog.get(ids) if evidence.is_supply(entity)]
        if is_work and len(plugs) == len(ids) and phrase.has("name", "part"):
            own = questions.named_among(phrase, self._of_class("binary_sensor", "running"))
            if own or not ids:
                return own or questions.named_among(phrase, catalog.ids_with([Role.POWER]))
        for plug in plugs:
            power = evidence.power_of(catalog, plug)
            is_machine = says(plain(plug.name), "appliance") and not says(
                plain(plug.name), "essential"
            )
            if power and (is_work or is_machine):
                ids = ids - {plug.id} | {power.id}
            elif meaning == "finished":
                ids = ids - {plug.id}
        return ids

    def _low_battery(self, text: str, wording: Wording) -> Fact:
        quantity, rest = self._quantity(text)
        batteries = set(members(self.home.catalog, KINDS["battery"]))
        if quantity not in ("battery", ""):
            raise NoParseError
        if self.language.matches("no_thing", rest):
            entities = self._listed(batteries).entities
        else:
            entities = self._things(rest, lambda p: self._sensors(p, batteries)).entities
        if len({entity.domain for entity in entities}) > 1:
            raise NoDeviceError  # One situation cannot hold both levels and warnings.
        ids = tuple(entity.id for entity in entities)
        if entities[0].domain == "sensor":
            return Fact(Situation(ids, below=_LOW_BATTERY), wording)
        return Fact(Situation(ids, ("on",)), wording)

    def _sensors(self, phrase: NounPhrase, ids: set[str]) -> set[str]:
        """Return those of the sensors that are named so, or are on a device that is."""
        catalog = self.home.catalog
        if found := self._questions.named_among(phrase, ids):
            return found
        if not phrase.has(*NOUNS):
            return set()
        named = catalog.get(self._targets.matching(phrase, catalog.in_domain, looking=True))
        devices = {entity.device_id for entity in named} - {None}
        return {sensor.id for sensor in catalog.get(ids) if sensor.device_id in devices}

    def _quantity(self, text: str) -> tuple[str, str]:
        """Split "the humidity in the cellar" into what is measured, and where."""
        if (match := self.language.search("quantity", text)) is None:
            return "", text
        rest = f"{text[: match.start()]} {text[match.end() :]}".strip()
        for pattern in self.language["beside_quantity"]:
            rest = pattern.sub("", rest).strip()
        return self.language.words["quantity"][match["quantity"]], rest

    def _unit(self, entity: Entity) -> str:
        attributes = self.home.state(entity).attributes
        if entity.domain == "sensor":
            return str(attributes.get(ATTR_UNIT_OF_MEASUREMENT) or "")
        return ""

    def _number(self, found: _Found) -> Fact:
        """Read "the cellar goes above 70%"."""
        limits = {key: self._value(found, key) for key in found.keys() & {"above", "below"}}
        unit = self.language.words["unit"].get(found.get("unit", ""), "")
        text = " ".join(filter(None, map(found.get, ("thing", "thing_after"))))
        quantity, rest = self._quantity(text)
        if adjective := found.get("quantity"):
            quantity = self.language.words["quantity"][adjective]
        try:
            things, quantity = self._measuring(rest, quantity, unit, max(limits.values()))
        except NoParseError:
            with suppress(NoParseError):
                things = self._things(text, self._with_number)
                return self._past(things, "", unit, limits, found)
            raise
        return self._past(things, quantity, unit, limits, found)

    def _with_number(self, phrase: NounPhrase) -> set[str]:
        """Find any sensor by its whole name."""
        if not phrase.has("name"):
            raise NoParseError
        ids = self._targets.matching(phrase, ["sensor", "number", "input_number"], looking=True)
        return {entity.id for entity in self.home.catalog.get(ids) if self._unit(entity)}

    def _value(self, found: _Found, key: str) -> float:
        named = self.language.words["number"].get(found[key])
        if named is not None:  # Freezing, which is in °C.
            return _converted(named, "°C", self.home.hass.config.units.temperature_unit)
        keys = keys_of(found[key])
        if not keys or not (number := number_at(keys, 0)) or number[1] != len(keys):
            raise NoParseError
        return -number[0] if "minus" in found else number[0]

    def _measuring(self, text: str, quantity: str, unit: str, limit: float) -> tuple[_Things, str]:
        """Return what measures a quantity in a place or of a device, and the quantity."""
        catalog = self.home.catalog
        if not quantity:
            hottest = _HOTTEST_ROOM[self.home.hass.config.units.temperature_unit]
            quantity = _QUANTITY_OF_UNIT.get(unit, "") if unit or limit > hottest else "temperature"
        sensors = self._of_class("sensor", quantity)
        if quantity in evidence.ROOM and self.language.matches("outside", text):
            ids = sensors & catalog.ids_with([evidence.OUTDOOR[quantity]])
            ids = ids or set(catalog.in_domain.get("weather", ()))
            return self._listed(self._one_of(ids)), quantity
        if is_bare := self.language.matches("no_thing", text):
            place = self.home.here
            if quantity == "battery" and self.language.search("any", text):
                return self._listed(sensors), quantity
        else:
            try:
                place = self._place(text)
            except NoParseError:
                return self._things(text, lambda p: self._of_device(p, quantity)), quantity

        def measuring(place: Place | None) -> set[str]:
            if quantity in evidence.ROOM:
                return evidence.room_sensors(self.home, place, self._in(place), quantity)
            return sensors & self._in(place)

        ids = measuring(place)
        if place is None or (is_bare and not ids):
            ids = self._one_of(measuring(None))
        elif quantity not in evidence.ROOM:
            ids = self._one_of(ids)
        spans = [Span(0, 0, {"place": ""}, place=place)] if place and not is_bare else []
        return replace(self._listed(ids), spans=spans), quantity

    def _of_device(self, phrase: NounPhrase, quantity: str) -> set[str]:
        if not phrase.has(*NOUNS):
            raise NoParseError
        ids = self._sensors(phrase, self._of_class("sensor", quantity))
        if quantity == "temperature":  # "The thermostat is above 23" may be its setting.
            return ids - self.home.catalog.in_domain.get("climate", set())
        return ids

    def _past(
        self, things: _Things, quantity: str, unit: str, limits: dict[str, float], found: _Found
    ) -> Fact:
        """Return the fact that a number is past its limits, in the entities' own unit."""
        kinds = {self._reading_of(entity, quantity) for entity in things.entities}
        if len(kinds) > 1:
            raise NoDeviceError
        attribute, own = kinds.pop()
        values = {key: _converted(value, unit, own) for key, value in limits.items()}
        if "reaches" in found:
            values = {
                k: round(v + (_JUST if k == "below" else -_JUST), 2) for k, v in values.items()
            }
        if len(values) > 1 and values["above"] >= values["below"]:
            raise NoParseError
        ids = tuple(entity.id for entity in things.entities)
        situation = Situation(ids, (), values.get("above"), values.get("below"), attribute)
        is_outdoors = any(e.role in evidence.OUTDOOR.values() for e in things.entities)
        place = None if is_outdoors else self._place_of(things.entities)
        place = next((span.place for span in things.spans if span.place), place)
        return Fact(situation, _wording(found), 0, place, things.spans)

    def _reading_of(self, entity: Entity, quantity: str) -> tuple[str, str]:
        """Return the attribute that holds the number, if one does, and the number's unit."""
        if entity.domain not in ("climate", "humidifier", "weather"):
            return "", self._unit(entity)
        degrees = self.home.state(entity).attributes.get(
            "temperature_unit", self.home.hass.config.units.temperature_unit
        )
        attribute = quantity if entity.domain == "weather" else f"current_{quantity}"
        return attribute, degrees if quantity == "temperature" else "%"


def _wording(found: _Found) -> Wording:
    if "either" in found:
        return Wording.EITHER
    is_event = "event" in found or ("verb" in found and "not" not in found)
    return Wording.EVENT if is_event else Wording.STATE


def _lasting(fact: Fact, seconds: int, *, is_state: bool) -> Fact:
    if not seconds:
        return fact
    if not isinstance(fact.what, Situation):
        raise NoParseError
    return replace(fact, seconds=seconds, wording=Wording.STATE if is_state else fact.wording)


def _converted(value: float, said: str, unit: str) -> float:
    """Return a value in an entity's unit. Raise if it is of another kind."""
    if said in ("", unit) or (said == "°" and unit.startswith("°")):
        return value
    for converter in (TemperatureConverter, PowerConverter):
        if {said, unit} <= converter.VALID_UNITS:
            return round(converter.convert(value, said, unit), 3)
    raise NoParseError


def _contrary(situation: Situation) -> Situation:
    """Return what holds when a situation does not."""
    every = not situation.every and len(situation.entities) > 1
    if not situation.states:
        if situation.above is not None and situation.below is not None:
            raise NoParseError
        return replace(situation, above=situation.below, below=situation.above, every=every)
    if STATE_UNAVAILABLE in situation.states:
        raise NoParseError
    states: list[str] = []
    for domain in dict.fromkeys(id_.partition(".")[0] for id_ in situation.entities):
        if domain == "person":
            known = [STATE_HOME, STATE_NOT_HOME] if situation.states[0] in _HOME_OR_NOT else []
        elif domain == "weather":
            known = _SKIES
        else:
            table = _STATES.get(domain, _STATES[""])
            known = [state for each in table.values() for state in each]
        states += (state for state in known if state not in situation.states)
    if not states:
        raise NoParseError
    return replace(situation, states=tuple(dict.fromkeys(states)), every=every)
