"""Reads a clause with a number, such as "the cellar goes above 70%", and finds its sensors."""

from contextlib import suppress
from dataclasses import replace

from homeassistant.const import (
    ATTR_UNIT_OF_MEASUREMENT,
)

from ....home.catalog import Entity, Place
from ....home.kinds import KINDS, members
from ....reflex import NoDeviceError, NoParseError, evidence
from ....reflex.clauses import NOUNS, NounPhrase
from ....reflex.lattice import Span
from ....reflex.lexicon import keys_of
from ....reflex.numbers import number_at
from ..rule import Situation
from .facts import Fact, Found, Wording, converted, wording_of
from .things import ThingReader, Things

_LOW_BATTERY = 20
_HOTTEST_ROOM = {"°C": 45, "°F": 115}
_JUST = 0.1
"""What makes a limit take in the number itself, for "reaches 25"."""

_QUANTITY_OF_UNIT = {
    **dict.fromkeys(("°", "°C", "°F"), "temperature"),
    **dict.fromkeys(("W", "kW"), "power"),
    "%": "humidity",
    "ppm": "carbon_dioxide",
    "lx": "illuminance",
}


class MeasurementReader(ThingReader):
    """Reads clauses about numbers."""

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

    def _number(self, found: Found) -> Fact:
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

    def _value(self, found: Found, key: str) -> float:
        named = self.language.words["number"].get(found[key])
        if named is not None:  # Freezing, which is in °C.
            return converted(named, "°C", self.home.hass.config.units.temperature_unit)
        keys = keys_of(found[key])
        if not keys or not (number := number_at(keys, 0)) or number[1] != len(keys):
            raise NoParseError
        return -number[0] if "minus" in found else number[0]

    def _measuring(self, text: str, quantity: str, unit: str, limit: float) -> tuple[Things, str]:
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
        self, things: Things, quantity: str, unit: str, limits: dict[str, float], found: Found
    ) -> Fact:
        """Return the fact that a number is past its limits, in the entities' own unit."""
        kinds = {self._reading_of(entity, quantity) for entity in things.entities}
        if len(kinds) > 1:
            raise NoDeviceError
        attribute, own = kinds.pop()
        values = {key: converted(value, unit, own) for key, value in limits.items()}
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
        return Fact(situation, wording_of(found), 0, place, things.spans)

    def _reading_of(self, entity: Entity, quantity: str) -> tuple[str, str]:
        """Return the attribute that holds the number, if one does, and the number's unit."""
        if entity.domain not in ("climate", "humidifier", "weather"):
            return "", self._unit(entity)
        degrees = self.home.state(entity).attributes.get(
            "temperature_unit", self.home.hass.config.units.temperature_unit
        )
        attribute = quantity if entity.domain == "weather" else f"current_{quantity}"
        return attribute, degrees if quantity == "temperature" else "%"
