"""Words the answer to a question, from the live states."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from homeassistant.core import State
from homeassistant.util import dt as dt_util
from homeassistant.util.unit_conversion import PowerConverter

from ..agent.ages import Age, age_of, common_age
from ..agent.phrasebook import Phrasebook
from ..home.catalog import Entity, Place, Role
from ..home.describe import formatted_state
from ..home.index import Home
from ..home.role_words import plain, says
from ..home.steps import spoken_name
from ..language import translate
from ..language.loading import Loaded, Scope, any_of, entries
from .days import say_clock, say_day
from .evidence import CONTACTS, contacts_of, is_supply, power_of

_MOST_NAMES = 5
_LOW_BATTERY = 20
# A machine on standby draws less than the first, and one at work more than the second.
_IDLE_WATTS, _BUSY_WATTS = 3, 10

_SENSOR_ENDING = Loaded(
    "replies",
    lambda files: re.compile(
        rf"(?:\s*(?:{any_of(entries(files, 'names', 'sensor_endings'))}))+$", re.IGNORECASE
    ),
    Scope.NAMES,
)
_SILENT = ("unknown", "unavailable")
_INACTIVE = frozenset({"off", "standby", "closed", "docked", "untriggered", "normal", "not_wet"})
# What a binary sensor's on and off are called.
_BINARY = {
    **dict.fromkeys(("door", "window", "garage_door", "opening"), ("open", "closed")),
    **dict.fromkeys(
        ("motion", "occupancy", "presence", "smoke", "gas"), ("detected", "untriggered")
    ),
    "lock": ("unlocked", "locked"),
    "battery": ("low", "normal"),
    "moisture": ("wet", "not_wet"),
}
# The attribute behind each setting, and what makes a percentage of it.
_PERCENTAGES = {
    "brightness": ("brightness", 100 / 255),
    "volume": ("volume_level", 100),
    "position": ("current_position", 1),
    "speed": ("percentage", 1),
    "humidity": ("current_humidity", 1),
}


@dataclass(frozen=True, slots=True)
class Answers:
    """Every answer names its devices, so that it is true even if others were meant."""

    home: Home
    phrases: Phrasebook

    def is_in_state(self, entity: Entity, asked: str) -> bool | None:
        """Return whether the entity is in the state asked about, if that can be told."""
        state = _condition(self.home.state(entity))
        if state in (*_SILENT, "jammed", "locking", "unlocking"):
            return None
        if asked in ("home", "away"):
            return (state == "home") == (asked == "home")
        if asked in ("locked", "unlocked"):
            is_lock = "lock" in (entity.domain, entity.device_class)
            is_known = is_lock or state == "open"
            return (state == "locked") == (asked == "locked") if is_known else None
        if asked not in ("on", "off", "open", "closed"):
            return state == asked
        if entity.domain == "lock" or entity.device_class == "lock":
            return None
        idle = entity.domain in ("vacuum", "lawn_mower") and state in ("idle", "paused", "error")
        return (state in _INACTIVE or idle) == (asked in ("off", "closed"))

    def measures(self, entity: Entity, setting: str) -> bool:
        """Return whether a device knows a temperature or a humidity."""
        attributes = self.home.state(entity).attributes
        keys = (f"current_{setting}", *("temperature",) * (setting == "temperature"))
        return any(attributes.get(key) is not None for key in keys)

    def whether(self, asked: str, entities: Sequence[Entity], *, of: str = "") -> str:
        """Say yes or no where that is the whole truth, and then the states.

        It is asked `of` "any" or "all" of them, or else of one, and it is not known which.
        """
        truths = {e.id: self.is_in_state(e, asked) if asked else None for e in entities}
        verdicts, decisive = set(truths.values()), of == "any"
        if of and decisive in verdicts:
            entities = [e for e in entities if truths[e.id] in (decisive, None)]
            verdicts = {decisive}
        elif not of and len(entities) == 1 and (more := self._with_caveat(asked, entities[0])):
            return more
        fact = self._states(entities)
        if asked == "locked":  # A bolt can be thrown while the door stands open.
            doors = (door for e in entities for door in contacts_of(self.home.catalog, e))
            ajar = [door for door in doors if self.is_in_state(door, "open")]
            but = self.phrases.say("ajar", "answer") if len(entities) == 1 else self._states(ajar)
            fact = self.phrases.sentences([fact, but if ajar and verdicts == {True} else ""])
        return self._verdict(verdicts.pop() if len(verdicts) == 1 else None, fact, entities)

    def _with_caveat(self, asked: str, entity: Entity) -> str:
        """Answer where an entity's state is not quite what was asked for."""
        state, name = _condition(self.home.state(entity)), self.name(entity)
        say, word = self.phrases.say, self.phrases.word("states", state)
        if state in _SILENT or self._age(entity):
            return ""
        if asked in ("open", "closed") and entity.role is Role.DOOR_LOCK:
            return say("no_contact", "answer", name=name, state=word)
        if asked in ("locked", "unlocked") and "lock" not in (entity.domain, entity.device_class):
            return say("no_lock", "answer", name=name, state=word)
        if asked and state == "on" and is_supply(entity):
            power = power_of(self.home.catalog, entity)
            if power and (watts := self._watts(power)) is not None and watts < _IDLE_WATTS:
                return say("on_but_idle", "answer", name=name, value=self._shown(power))
        return ""

    def _verdict(self, truth: bool | None, fact: str, entities: Sequence[Entity]) -> str:
        if truth is None or any(map(self._age, entities)):
            return fact
        return self.phrases.say("yes" if truth else "no", "answer", fact=fact)

    def running(self, entities: Sequence[Entity], *, finished: bool) -> str:
        """Say whether machines are at work. Each is a plug, a power sensor or a running sensor."""
        truths, facts = zip(*map(self._running, entities), strict=True)
        truth = None if None in truths or len(set(truths)) > 1 else truths[0] != finished
        if finished and any(e.domain == "switch" and self.is_in_state(e, "off") for e in entities):
            truth = None  # It may have been cut off halfway.
        return self._verdict(truth, self.phrases.sentences(facts), entities)

    def _running(self, entity: Entity) -> tuple[bool | None, str]:
        say, state = self.phrases.say, self.home.state(entity).state
        power = entity if entity.domain == "sensor" else power_of(self.home.catalog, entity)
        if _is_binary(entity) or state in (*_SILENT, "off") or self._age(entity):
            return self.is_in_state(entity, "on"), self._states([entity])
        if not power or (watts := self._watts(power)) is None:
            return None, say("no_power", "answer", name=self.name(entity))
        truth = None if _IDLE_WATTS <= watts < _BUSY_WATTS else watts >= _BUSY_WATTS
        form = {True: "busy", False: "idle", None: "maybe_busy"}[truth]
        name = self.name(entity, bare=True)
        return truth, say(form, "answer", name=name, value=self._shown(power))

    def _watts(self, sensor: Entity) -> float | None:
        unit = self.home.state(sensor).attributes.get("unit_of_measurement")
        value = self._number(sensor)
        if value is None or unit not in PowerConverter.VALID_UNITS or self._age(sensor):
            return None
        return PowerConverter.convert(value, unit, "W")

    def _number(self, sensor: Entity) -> float | None:
        try:
            value = float(self.home.state(sensor).state)
        except ValueError:
            return None
        return value if math.isfinite(value) else None

    def people(self, state: str, asked: str, entities: Sequence[Entity]) -> str:
        """Say who is home or away. What is `asked` is "any", "all" or "which"."""
        found = [entity for entity in entities if self.is_in_state(entity, state)]
        # "Nobody" and "everybody" cannot be told from some of the people.
        is_partial = len(entities) < self.home.hass.states.async_entity_ids_count("person")
        if is_partial and len(found) == (len(entities) if asked == "all" else 0):
            others = self.phrases.say("other_people", "answer")
            return self.phrases.sentences([self._states(entities), others])
        if asked == "which":
            return self.which(state, entities, counted=False)
        return self.whether(state, entities, of=asked)

    def is_battery_low(self, entities: Sequence[Entity]) -> str:
        """Say whether one device's battery is low, and its level."""
        truths = set(map(self._is_low, entities))
        truth = truths.pop() if len(truths) == 1 else None
        return self._verdict(truth, self.values("battery", entities), entities)

    def low_batteries(self, entities: Sequence[Entity]) -> str:
        """Name the low batteries, the emptiest first, and those that cannot be read."""
        low = sorted(filter(self._is_low, entities), key=lambda e: self._number(e) or 0)
        unsure = [entity for entity in entities if self._is_low(entity) is None]
        said = [self.values("battery", low[:_MOST_NAMES])]
        if len(low) > _MOST_NAMES:
            said.insert(0, self.phrases.say("many_low", "answer", count=len(low)))
        said.append(self._states(unsure))
        if not low and len(unsure) < len(entities):
            said.append(self.phrases.say("no_other_low" if unsure else "none_low", "answer"))
        return self.phrases.sentences(said)

    def _is_low(self, battery: Entity) -> bool | None:
        if _is_binary(battery):
            return self.is_in_state(battery, "low")
        return None if (level := self._number(battery)) is None else level <= _LOW_BATTERY

    def no_sensor(self, setting: str, place: Place | None) -> str:
        """Say that nothing measures it there."""
        form, what = (
            "no_sensor_in" if place else "no_sensor",
            self.phrases.word("settings", setting),
        )
        return self.phrases.say(form, "answer", what=what, place=place.name if place else "")

    def which(self, asked: str, entities: Sequence[Entity], *, counted: bool) -> str:
        """Name or count those in a state, and those of which that is not known."""
        found = [entity for entity in entities if self.is_in_state(entity, asked)]
        unsure = [entity for entity in entities if self.is_in_state(entity, asked) is None]
        if not found:
            none = self.phrases.say("none", "answer") if counted and not unsure else ""
            return self.phrases.sentences([none, self._states(entities)])
        count = self.phrases.say("count", "answer", count=len(found)) if counted else ""
        return self.phrases.sentences(
            [count, self._states(found, listed=True), self._states(unsure)]
        )

    def values(self, setting: str, entities: Sequence[Entity]) -> str:
        """Say a setting or a reading of each."""
        return self.phrases.sentences(self._value(entity, setting) for entity in entities)

    def weather(self, entities: Sequence[Entity]) -> str:
        """Say the present conditions."""
        state = self.home.state(entities[0])
        if state.state in _SILENT:
            return self._states(entities)
        sky = self.phrases.word("states", state.state)
        now = self.phrases.say("weather", "answer", state=sky)
        return self.phrases.sentences([now, self._outside(state, "temperature")])

    def _states(self, entities: Sequence[Entity], *, listed: bool = False) -> str:
        groups: dict[tuple[str, bool], list[Entity]] = {}
        for entity in entities:
            key = (_condition(self.home.state(entity)), self._age(entity) is not None)
            groups.setdefault(key, []).append(entity)
        sentences = []
        for (state, _), group in sorted(groups.items(), key=lambda item: len(item[1])):
            names = self._listed([self.name(e) for e in group], _MOST_NAMES)
            if len(group) > _MOST_NAMES and not listed:
                names = self.phrases.count(entity.id for entity in group)
            values = {"names": names, "state": self.phrases.word("states", state)}
            if ages := [*filter(None, map(self._age, group))]:
                sentences.append(common_age(ages).sentence(self.phrases, names, values["state"]))
            else:
                sentences.append(self.phrases.say_of(len(group), "state", "answer", **values))
        return self.phrases.sentences(sentences)

    def name(self, entity: Entity, *, bare: bool = False) -> str:
        """Return its name. That of a contact, or a `bare` one, is of the thing that it is on."""
        name = spoken_name(self.home, entity)
        thing = _SENSOR_ENDING().sub("", name)
        if (bare and thing) or (entity.role in CONTACTS and says(plain(thing), "door", "window")):
            name = thing
        return self.phrases.named(name)

    def _shown(self, power: Entity) -> str:
        """Return a power with a decimal, as a dashboard would round 0.4 W to nothing."""
        unit = self.home.state(power).attributes["unit_of_measurement"]
        return f"{round(self._number(power) or 0, 1 if unit == 'W' else 4):g} {unit}"

    def _age(self, entity: Entity) -> Age | None:
        return age_of(self.home.hass, entity.id)

    def _listed(self, names: list[str], most: int) -> str:
        if len(names) > most:
            more = self.phrases.data["answer"]["more"].format(count=len(names) - most)
            names = [*names[:most], more]
        return self.phrases.join(names)

    def _value(self, entity: Entity, setting: str) -> str:
        state, name = self.home.state(entity), self.name(entity)
        attributes, say = state.attributes, self.phrases.say
        if state.state in _SILENT or _is_binary(entity):
            return self._states([entity])
        if entity.domain == "person":
            return self._whereabouts(entity)
        if entity.domain == "weather":
            return self._outside(state, setting) or self.weather([entity])
        if entity.domain in ("climate", "water_heater") and setting in ("temperature", ""):
            forms = {"temperature": "set_to", "current_temperature": "measures"}
            known = {
                form: f"{attributes[key]:g}°"
                for key, form in forms.items()
                if isinstance(attributes.get(key), int | float)
            }
            if len(known) == 1:
                form, degrees = known.popitem()
                return say(form, "answer", name=name, value=degrees)
            return say("both", "answer", name=name, **known) if known else self._states([entity])
        if setting == "track" and state.state == "playing" and attributes.get("media_title"):
            title = " - ".join(filter(None, map(attributes.get, ("media_title", "media_artist"))))
            return say("track", "answer", name=name, value=title[:200])
        key, scale = _PERCENTAGES.get(setting, ("", 1))
        if isinstance(value := attributes.get(key), int | float):
            what = self.phrases.word("settings", setting)
            return say("setting", "answer", name=name, what=what, value=f"{round(value * scale)}%")
        if entity.domain.endswith(("sensor", "number", "select", "counter")):
            shown = self._moment(state) or formatted_state(self.home.hass, state)
            if age := self._age(entity):
                return age.sentence(self.phrases, name, shown)
            return say("value", "answer", name=name, value=shown)
        return self._states([entity])

    def _moment(self, state: State) -> str:
        """Return the value of a timestamp sensor as a day and a time."""
        is_time = state.attributes.get("device_class") == "timestamp"
        if not (is_time and (moment := dt_util.parse_datetime(state.state))):
            return ""
        local, language = dt_util.as_local(moment), self.phrases.language
        day = say_day(local.date(), dt_util.now().date(), language, bare=True)
        return translate(
            "causes", "moment", language, day=day, clock=say_clock(local.time(), language)
        )

    def _whereabouts(self, person: Entity) -> str:
        if (zone := self.home.state(person).state) in ("home", "not_home"):
            return self._states([person])
        return self.phrases.say("in_zone", "answer", name=self.name(person), zone=zone)

    def _outside(self, weather: State, setting: str) -> str:
        if not isinstance(value := weather.attributes.get(setting), int | float):
            return ""
        unit = "%" if setting == "humidity" else weather.attributes.get("temperature_unit", "°")
        what = self.phrases.word("settings", setting)
        return self.phrases.say("outside", "answer", what=what, value=f"{value:g}{unit}")


def _is_binary(entity: Entity) -> bool:
    return entity.domain == "binary_sensor"


def _condition(state: State) -> str:
    names = _BINARY.get(state.attributes.get("device_class", ""))
    if names and state.domain == "binary_sensor" and state.state in ("on", "off"):
        return names[state.state == "off"]
    if state.domain in ("person", "device_tracker") and state.state not in ("home", *_SILENT):
        return "not_home"
    return state.state
