"""Reads one clause of a rule, such as "the back door opens", and finds the entities that can tell.

The patterns of `rules_sentences.toml` say what is claimed. The parser reads the noun phrases.
"""

from collections.abc import Iterator
from dataclasses import replace

from homeassistant.const import (
    STATE_HOME,
    STATE_NOT_HOME,
    STATE_UNAVAILABLE,
    STATE_UNKNOWN,
)
from homeassistant.core import State

from ....home.catalog import Entity, Role
from ....home.kinds import KINDS, members
from ....home.role_words import plain, says
from ....language.text import words
from ....reflex import NoDeviceError, NoParseError, evidence
from ....reflex.clauses import NOUNS, NounPhrase
from ....reflex.times import read_duration
from ...base.presence import person_of
from ..rule import Finishes, Situation
from ..running.triggers import WORKING_WATTS
from .facts import STATES, Fact, Found, Wording, contrary, converted, wording_of
from .measurements import MeasurementReader
from .periods import DARK, DAYLIGHT, DoubtError
from .things import people_named

_PAIRS = "on/off open/closed locked/unlocked playing/silent running/finished armed/disarmed"
_OPPOSITES = {
    a: b for pair in _PAIRS.split() for a, b in (pair.split("/"), pair.split("/")[::-1])
} | {"detecting": "clear", "clear": "detecting"}
_AT_REST = frozenset({"off", "closed", "locked", "silent", "finished", "clear", "docked"})
_WEATHER = {
    "rain": ("rainy", "pouring", "lightning-rainy", "snowy-rainy"),
    "snow": ("snowy", "snowy-rainy"),
    "sun": ("sunny",),
}


class SituationReader(MeasurementReader):
    """Reads any clause."""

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

    def _with_durations(self, text: str) -> Iterator[tuple[str, int, Found]]:
        for found in self.language.fullmatches("lasts", text):
            if seconds := read_duration(found["time"]):
                yield found.get("clause", "") + found.get("clause_after", ""), seconds, found
        yield text, 0, {}

    def _sky(self, found: Found) -> Fact:
        """Read "it gets dark" or "it is raining"."""
        sky = self.language.words["sky"][found["sky"]]
        if sky in ("dark", "light"):
            fact = Fact(DARK if sky == "dark" else DAYLIGHT)
        else:
            ids = self._one_of(set(self.home.catalog.in_domain.get("weather", ())))
            fact = Fact(Situation(tuple(sorted(ids)), _WEATHER[sky]))
        return replace(fact.negated() if "not" in found else fact, wording=wording_of(found))

    def _person(self, found: Found) -> Fact:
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
        return Fact(situation, wording_of(found), is_absence=state == STATE_NOT_HOME)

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

    def _someone(self, found: Found) -> Fact:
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
            wording_of(found),
            place=place or self._place_of(entities),
            is_brief=not is_empty,
            is_absence=is_empty,
        )

    def _detected(self, found: Found) -> Fact:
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

    def _state(self, found: Found) -> Fact:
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

    def _in_state(self, text: str, meaning: str, found: Found) -> Fact:
        if meaning == "low":
            return self._low_battery(text, wording_of(found))
        if meaning == "finished" and (work := next(self.language.fullmatches("work", text), None)):
            text = self.language.words["work"][work["work"]]
        things = self._things(text, lambda phrase: self._telling(phrase, meaning))
        entities, wording = things.entities, wording_of(found)
        place = self._place_of(entities)
        if entities[0].role is Role.POWER:
            if len(entities) > 1:
                raise NoDeviceError
            if meaning in _AT_REST and (meaning == "finished" or wording is Wording.EVENT):
                return Fact(Finishes(entities[0].id), Wording.EVENT, 0, place, things.spans)
            watts = converted(WORKING_WATTS, "W", self._unit(entities[0]))
            working = Situation((entities[0].id,), above=watts)
            what = contrary(working) if meaning in _AT_REST else working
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
        states = STATES.get(entity.domain, STATES[""]).get(meaning, ())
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


def _lasting(fact: Fact, seconds: int, *, is_state: bool) -> Fact:
    if not seconds:
        return fact
    if not isinstance(fact.what, Situation):
        raise NoParseError
    return replace(fact, seconds=seconds, wording=Wording.STATE if is_state else fact.wording)
