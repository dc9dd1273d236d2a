"""The pretend home: its devices, what each sentence should do to them, and the judge."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

import probatio
from homeassistant.components.homeassistant.exposed_entities import async_expose_entity
from homeassistant.core import HomeAssistant, ServiceCall, callback
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.typing import VolDictType

from ..agent.answer import Answer, Status
from ..agent.encoding import Json
from ..agent.receipts import ReceiptStatus
from ..const import DOMAIN
from ..home.index import ASSISTANT
from ..language import FALLBACK, table

TOPIC = "tryout"


class Device(NamedTuple):
    """An entity as every sentence finds it. `values` holds its state and its attributes."""

    area: str
    values: Json


_LIGHT: Json = {"supported_color_modes": ["brightness"]}
DEVICES = {
    "light.kitchen": Device("kitchen", _LIGHT | {"state": "off"}),
    "light.bedroom": Device("bedroom", _LIGHT | {"state": "on", "brightness": 255}),
    "light.living_room": Device("living_room", _LIGHT | {"state": "on", "brightness": 255}),
    "switch.coffee_maker": Device("kitchen", {"state": "off"}),
    "lock.front_door": Device("hall", {"state": "unlocked"}),
    "cover.blind": Device(
        "bedroom",
        {
            "state": "open",
            "device_class": "blind",
            "current_position": 100,
            "supported_features": 7,  # Open, close and set a position.
        },
    ),
    # It can pause and play.
    "media_player.speaker": Device(
        "living_room", {"state": "playing", "device_class": "speaker", "supported_features": 16385}
    ),
    "climate.thermostat": Device(
        "living_room",
        {
            "state": "heat",
            "hvac_modes": ["off", "heat"],
            "temperature": 20,
            "min_temp": 7,
            "max_temp": 30,
            "supported_features": 1,
        },
    ),
    "sensor.humidity": Device(
        "bedroom", {"state": "63", "device_class": "humidity", "unit_of_measurement": "%"}
    ),
}


# What each sentence of `tryout.toml` should change. The kinds alternate, so that a try-out that
# runs out of time has still met most of them.
CASES: dict[str, dict[str, Json]] = {
    "light_on": {"light.kitchen": {"state": "on"}},
    "humidity": {},
    "greeting": {},
    "close": {"cover.blind": {"state": "closed"}},
    "negation": {},
    "compound": {"light.bedroom": {"state": "off"}, "switch.coffee_maker": {"state": "on"}},
    "dim": {"light.living_room": {"state": "on", "brightness": 102}},
    "is_locked": {},
    "lock": {"lock.front_door": {"state": "locked"}},
    "heat": {"climate.thermostat": {"state": "heat", "temperature": 22}},
    "pause": {"media_player.speaker": {"state": "paused"}},
    "thanks": {},
}


class Outcome(StrEnum):
    """What came of one sentence."""

    RIGHT = "right"
    MISSED = "missed"
    """It did no harm, but left something undone or gave no right answer."""
    WRONG = "wrong"
    """It changed something in a way that nobody asked for."""
    SLOW = "slow"


def texts(language: str, part: str) -> dict[str, str]:
    """Return one part of the try-out's file, in English if the language has no such file."""
    found: dict[str, str] = (table(language, TOPIC) or table(FALLBACK, TOPIC))[part]
    return found


def _lit(data: Json) -> Json:
    level = round(data["brightness_pct"] * 2.55) if "brightness_pct" in data else 255
    return {"state": "on", "brightness": data.get("brightness", level)}


def _at(position: int) -> Json:
    return {"state": "open" if position else "closed", "current_position": position}


_SERVICES: dict[str, Callable[[Json], Json]] = {
    "light.turn_on": _lit,
    "light.turn_off": lambda _: {"state": "off", "brightness": None},
    "switch.turn_on": lambda _: {"state": "on"},
    "switch.turn_off": lambda _: {"state": "off"},
    "lock.lock": lambda _: {"state": "locked"},
    "lock.unlock": lambda _: {"state": "unlocked"},
    "cover.open_cover": lambda _: _at(100),
    "cover.close_cover": lambda _: _at(0),
    "cover.set_cover_position": lambda data: _at(data["position"]),
    "media_player.media_play": lambda _: {"state": "playing"},
    "media_player.media_pause": lambda _: {"state": "paused"},
    "climate.set_temperature": lambda data: {"temperature": data["temperature"]},
    "climate.set_hvac_mode": lambda data: {"state": data["hvac_mode"]},
}
_FIELDS: dict[str, VolDictType] = {
    "light.turn_on": {
        probatio.Optional("brightness"): cv.byte,
        probatio.Optional("brightness_pct"): cv.positive_float,
    },
    "cover.set_cover_position": {probatio.Required("position"): cv.positive_int},
    "climate.set_temperature": {probatio.Required("temperature"): cv.positive_float},
    "climate.set_hvac_mode": {probatio.Required("hvac_mode"): probatio.In(["off", "heat"])},
}


class PretendHome:
    """Furnishes a sandbox, and plays its devices."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass, self._language = hass, hass.config.language
        self._values: dict[str, Json] = {}
        areas, registry = ar.async_get(hass), er.async_get(hass)
        rooms = {
            key: areas.async_create(name) for key, name in texts(self._language, "areas").items()
        }
        for entity_id, device in DEVICES.items():
            domain, _, key = entity_id.partition(".")
            registry.async_get_or_create(
                domain, DOMAIN, key, suggested_object_id=key, original_name=self._name(entity_id)
            )
            registry.async_update_entity(entity_id, area_id=rooms[device.area].id)
            async_expose_entity(hass, ASSISTANT, entity_id, True)
        for action in _SERVICES:
            domain, _, service = action.partition(".")
            schema = cv.make_entity_service_schema(_FIELDS.get(action, {}))
            hass.services.async_register(domain, service, self._handle, schema)
        self.reset()

    def reset(self) -> None:
        """Put every device back as it was at first."""
        for entity_id, device in DEVICES.items():
            self._set(entity_id, device.values)

    def judge(self, case: str, answer: Answer) -> Outcome:
        """Judge a turn by the states that it left, and a question by its answer too."""
        wanted = CASES[case]
        reached = {id_ for id_ in wanted if wanted[id_].items() <= self._values[id_].items()}
        changed = {id_ for id_, device in DEVICES.items() if self._values[id_] != device.values}
        done = (r for r in answer.receipts if r.status is ReceiptStatus.SUCCEEDED)
        others = {effect.target for receipt in done for effect in receipt.effects} - DEVICES.keys()
        if others or changed - reached:  # The others are such as a timer or a rule.
            return Outcome.WRONG
        if answer.failure in ("out_of_time", "timeout"):
            return Outcome.SLOW
        if wanted:
            return Outcome.RIGHT if reached == wanted.keys() else Outcome.MISSED
        says_it = re.search(texts(self._language, "answers").get(case, ""), answer.speech.lower())
        return Outcome.RIGHT if says_it and answer.status is Status.DONE else Outcome.MISSED

    @callback
    def _handle(self, call: ServiceCall) -> None:
        change = _SERVICES[f"{call.domain}.{call.service}"](call.data)
        for entity_id in call.data["entity_id"]:
            values = self._values[entity_id] | change
            self._set(entity_id, {key: v for key, v in values.items() if v is not None})

    def _set(self, entity_id: str, values: Json) -> None:
        self._values[entity_id] = values
        attributes = values | {"friendly_name": self._name(entity_id)}
        self._hass.states.async_set(entity_id, attributes.pop("state"), attributes)

    def _name(self, entity_id: str) -> str:
        return texts(self._language, "devices")[entity_id.partition(".")[2]]
