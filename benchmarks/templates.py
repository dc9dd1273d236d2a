"""A made-up home in any language, and sentences drawn from Home Assistant's installed templates."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from hassil.expression import (
    Alternative,
    Expression,
    Group,
    ListReference,
    Permutation,
    RuleReference,
    TextChunk,
)
from hassil.intents import IntentData, Intents, RangeSlotList, TextSlotList
from homeassistant import components

from demo import Json
from demo.furnishing import AIR_CONDITIONER, COLOUR, CURTAIN, FAN, SPEAKER, VACUUM

ROOMS = ("living_room", "kitchen", "bedroom")
MOVES = {"supported_features": ["open", "close", "set_position"]}
# Each with its room, its attributes, and its states when off and when on.
THINGS: list[tuple[str, int, Json, str, str]] = [
    ("light", 0, COLOUR, "off", "on"),
    ("light", 1, COLOUR, "off", "on"),
    ("light", 2, COLOUR, "off", "on"),
    ("light", 0, COLOUR, "off", "on"),
    ("switch", 1, {}, "off", "on"),
    ("fan", 0, FAN, "off", "on"),
    ("fan", 2, FAN, "off", "on"),
    ("cover", 0, CURTAIN, "closed", "open"),
    ("cover", 2, MOVES | {"device_class": "blind"}, "closed", "open"),
    ("cover", 1, MOVES | {"device_class": "shutter"}, "closed", "open"),
    ("cover", 1, MOVES | {"device_class": "garage"}, "closed", "open"),
    ("valve", 1, MOVES, "closed", "open"),
    ("lock", 0, {}, "unlocked", "locked"),
    ("climate", 0, AIR_CONDITIONER, "heat", "heat"),
    ("media_player", 0, SPEAKER, "paused", "playing"),
    ("vacuum", 0, VACUUM, "docked", "cleaning"),
]
# Model-written: the rooms, the floor, and a name for each of `THINGS`.
NATIVE = {
    "en": "Living Room, Kitchen, Bedroom, First Floor, Ceiling Light, Kitchen Light, Bedroom Lamp, "
    "Floor Lamp, Coffee Maker, Ceiling Fan, Bedroom Fan, Left Curtain, Bedroom Blind, Shutter, "
    "Garage Door, Main Valve, Front Door, Thermostat, TV, Rover",
    "de": "Wohnzimmer, Küche, Schlafzimmer, Erdgeschoss, Deckenlampe, Küchenlicht, "
    "Schlafzimmerlampe, Stehlampe, Kaffeemaschine, Deckenventilator, Lüfter, Vorhang links, "
    "Jalousie hinten, Rollladen Küche, Garagentor, Hauptventil, Haustür, Thermostat, TV, Rover",
    "fr": "salon, cuisine, chambre, rez-de-chaussée, plafonnier, lumière du plan de travail, "
    "lampe de chevet, lampadaire, cafetière, ventilateur de plafond, brasseur, rideau gauche, "
    "store arrière, volet roulant, porte du garage, vanne principale, porte d'entrée, thermostat, "
    "TV, Nestor",
    "es": "salón, cocina, dormitorio, planta baja, luz del techo, luz de la encimera, "
    "lámpara del dormitorio, lámpara de pie, cafetera, ventilador del techo, extractor, "
    "cortina izquierda, estor trasero, persiana grande, puerta del garaje, válvula principal, "
    "puerta principal, termostato, TV, Rover",
    "nl": "Woonkamer, Keuken, Slaapkamer, Begane grond, Plafondlamp, Keukenlamp, Slaapkamerlamp, "
    "Staande lamp, Koffiezetapparaat, Plafondventilator, Afzuiger, Gordijn links, Jaloezie achter, "
    "Rolluik achterdeur, Garagedeur, Hoofdkraan, Voordeur, Thermostaat, TV, Rover",
    "it": "soggiorno, cucina, camera da letto, piano terra, plafoniera, luce del bancone, "
    "lampada del comodino, piantana, macchina del caffè, ventilatore a soffitto, aspiratore, "
    "tenda sinistra, veneziana grande, tapparella nord, porta del garage, valvola principale, "
    "porta d'ingresso, termostato, TV, Rover",
}
TRANSLATIONS = {"zh-CN": "zh-Hans", "zh-TW": "zh-Hant", "zh-HK": "zh-Hant"}
WHEN_OFF = ("HassTurnOn", "HassMediaUnpause", "HassVacuumStart")


def names_in(language: str) -> list[str]:
    """Return native names, or else make them of HA's own words for rooms and devices."""
    if native := NATIVE.get(language.partition("-")[0]):
        return native.split(", ")

    def word(domain: str, *path: str, tag: str = TRANSLATIONS.get(language, language)) -> str:
        file = Path(components.__file__).parent / domain / f"translations/{tag}.json"
        found = json.loads(file.read_bytes()) if file.exists() else {}
        for key in path:
            found = found.get(key, {})
        return str(found or word(domain, *path, tag="en"))

    marks = "Alfa Bravo Delta Echo Golf Hotel India Kilo Lima Mike Oscar Papa Romeo Tango Zulu Nova"
    things = (
        f"{word(domain, 'entity_component', '_', 'name')} {mark}"
        for (domain, *_), mark in zip(THINGS, marks.split(), strict=True)
    )
    return [*(word("onboarding", "area", room) for room in ROOMS), "Parterre", *things]


def home_in(language: str) -> Json:
    """Return the home, with a satellite in its first room."""
    names = names_in(language)
    rooms, floor, things = names[:3], names[3], names[4:]
    return {
        "areas": [
            {"id": id_, "name": name, "floor": floor if id_ != "bedroom" else None}
            for id_, name in zip(ROOMS, rooms, strict=True)
        ],
        "devices": [{"id": "satellite", "name": "Satellite", "area": ROOMS[0]}],
        "entities": [
            {"id": f"{domain}.n{n}", "name": name, "area": ROOMS[room], "attributes": attributes}
            | {"state": on, "off": off, "exposed": True}
            for n, (name, (domain, room, attributes, off, on)) in enumerate(
                zip(things, THINGS, strict=True)
            )
        ],
    }


@dataclass
class Sampler:
    """Draws one of the sentences that a template allows."""

    intents: Intents
    home: Json
    random: Random

    def sentences(self, wanted: list[str]) -> Iterator[tuple[str, str]]:
        """Yield intents and sentences without end. Each block of templates is as likely."""
        blocks = [
            (name, data)
            for name in wanted
            if name in self.intents.intents
            for data in self.intents.intents[name].data
            if data.sentences
        ]
        while blocks:
            name, data = self.random.choice(blocks)
            domains = data.domains or {e["id"].partition(".")[0] for e in self.home["entities"]}
            things = [e for e in self.home["entities"] if e["id"].partition(".")[0] in domains]
            thing = self.random.choice(things or self.home["entities"])
            text = self._draw(self.random.choice(data.sentences).expression, data, thing)
            yield name, " ".join(text.split())

    def _draw(self, part: Expression, data: IntentData, thing: Json) -> str:
        if isinstance(part, TextChunk):
            return part.original_text
        if isinstance(part, Alternative):
            return self._draw(self.random.choice(part.items), data, thing)
        if isinstance(part, Permutation):
            items = self.random.sample(part.items, len(part.items))
            return " ".join(self._draw(item, data, thing) for item in items)
        if isinstance(part, Group):
            return "".join(self._draw(item, data, thing) for item in part.items)
        if isinstance(part, RuleReference):
            rules = self.intents.expansion_rules | data.expansion_rules
            return self._draw(rules[part.rule_name].expression, data, thing)
        assert isinstance(part, ListReference)
        values = (self.intents.slot_lists | data.slot_lists).get(part.list_name)
        if isinstance(values, TextSlotList):
            return self._draw(self.random.choice(values.values).text_in, data, thing)
        if isinstance(values, RangeSlotList):
            return str(3000 if values.start >= 1000 else min(values.stop, 20))
        area = next(area for area in self.home["areas"] if area["id"] == thing["area"])
        own = {"name": thing["name"], "area": area["name"], "floor": self.home["areas"][0]["floor"]}
        return str(own.get(part.list_name, "x"))
