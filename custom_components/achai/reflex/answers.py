"""Words the answer to a question, from the live states."""

from collections.abc import Sequence
from dataclasses import dataclass

from homeassistant.core import State

from ..agent.ages import Age, age_of, common_age
from ..agent.phrasebook import Phrasebook
from ..agent.tool import Result
from ..home.catalog import Entity
from ..home.describe import formatted_state
from ..home.index import Home
from ..home.steps import spoken_name

_MOST_NAMES = 5
_MOST_ITEMS = 15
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

    def whether(self, asked: str, entities: Sequence[Entity], *, any_: bool) -> str:
        """Say yes or no where that is the whole truth, and then the states."""
        truths = {self.is_in_state(entity, asked) if asked else None for entity in entities}
        if any_ and True in truths:
            entities, truths = [e for e in entities if self.is_in_state(e, asked)], {True}
        states = self._states(entities)
        if truths in ({True}, {False}) and not any(map(self._age, entities)):
            return self.phrases.say("yes" if True in truths else "no", "answer", fact=states)
        return states

    def which(self, asked: str, entities: Sequence[Entity], *, counted: bool) -> str:
        """Name or count those in a state, and those of which that is not known."""
        found = [entity for entity in entities if self.is_in_state(entity, asked)]
        unsure = [entity for entity in entities if self.is_in_state(entity, asked) is None]
        if not found:
            return self._states(entities)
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

    def item_count(self, entities: Sequence[Entity]) -> str:
        """Say how many items are open on a list."""
        if not (count := self.home.state(entities[0]).state).isdigit():
            return self._states(entities)
        form = {"0": "no_items", "1": "one_item"}.get(count, "item_count")
        return self.phrases.say(form, "answer", name=entities[0].name, count=count)

    def items(self, entity: Entity, results: Sequence[Result]) -> str:
        """Read a list out."""
        if results[0].error:
            return ""
        if not (items := [str(item["summary"]) for item in results[0].data["items"]]):
            return self.phrases.say("no_items", "answer", name=entity.name)
        listed = self._listed(items, _MOST_ITEMS)
        return self.phrases.say("items", "answer", name=entity.name, items=listed)

    def _states(self, entities: Sequence[Entity], *, listed: bool = False) -> str:
        groups: dict[tuple[str, bool], list[Entity]] = {}
        for entity in entities:
            key = (_condition(self.home.state(entity)), self._age(entity) is not None)
            groups.setdefault(key, []).append(entity)
        sentences = []
        for (state, _), group in sorted(groups.items(), key=lambda item: len(item[1])):
            names = self._listed([self._name(e) for e in group], _MOST_NAMES)
            if len(group) > _MOST_NAMES and not listed:
                names = self.phrases.count(entity.id for entity in group)
            verb = self.phrases.data["joints"]["is" if len(group) == 1 else "are"]
            values = {"names": names, "is": verb, "state": self.phrases.word("states", state)}
            if ages := [*filter(None, map(self._age, group))]:
                sentences.append(common_age(ages).sentence(self.phrases, names, values["state"]))
            else:
                sentences.append(self.phrases.say("state", "answer", **values))
        return self.phrases.sentences(sentences)

    def _name(self, entity: Entity) -> str:
        return self.phrases.named(spoken_name(self.home, entity))

    def _age(self, entity: Entity) -> Age | None:
        return age_of(self.home.hass, entity.id)

    def _listed(self, names: list[str], most: int) -> str:
        if len(names) > most:
            more = self.phrases.data["answer"]["more"].format(count=len(names) - most)
            names = [*names[:most], more]
        return self.phrases.join(names)

    def _value(self, entity: Entity, setting: str) -> str:
        state, name = self.home.state(entity), self._name(entity)
        attributes, say = state.attributes, self.phrases.say
        if state.state in _SILENT or _is_binary(entity):
            return self._states([entity])
        if entity.domain == "weather":
            return self._outside(state, setting) or self.weather([entity])
        if entity.domain in ("climate", "water_heater") and setting in ("temperature", ""):
            forms = {"temperature": "set_to", "current_temperature": "measures"}
            return self.phrases.sentences(
                say(form, "answer", name=name, value=f"{attributes[key]:g}°")
                for key, form in forms.items()
                if isinstance(attributes.get(key), int | float)
            ) or self._states([entity])
        if setting == "track" and state.state == "playing" and attributes.get("media_title"):
            title = " - ".join(filter(None, map(attributes.get, ("media_title", "media_artist"))))
            return say("track", "answer", name=name, value=title[:200])
        key, scale = _PERCENTAGES.get(setting, ("", 1))
        if isinstance(value := attributes.get(key), int | float):
            what = self.phrases.word("settings", setting)
            return say("setting", "answer", name=name, what=what, value=f"{round(value * scale)}%")
        if entity.domain.endswith(("sensor", "number", "select", "counter")):
            shown = formatted_state(self.home.hass, state)
            if age := self._age(entity):
                return age.sentence(self.phrases, name, shown)
            return say("value", "answer", name=name, value=shown)
        return self._states([entity])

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
    return state.state
