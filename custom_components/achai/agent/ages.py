"""The age of entities' values, so that an old reading is not reported as current.

HA resets a state's timestamps on every reload. An entity that knows when its value really
arrived, as an MQTT sensor does, registers that here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from homeassistant.core import CALLBACK_TYPE, HomeAssistant
from homeassistant.util.hass_dict import HassKey

from .phrasebook import ENGLISH, Phrasebook

OLD_SECONDS = 15 * 60

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))
_SOURCES: HassKey[dict[str, Callable[[], Age | None]]] = HassKey("achai_ages")


@dataclass(frozen=True, slots=True)
class Age:
    """The age of a value that must not be taken for current."""

    seconds: float
    exact: bool = True
    """If not, the value is at least that old."""

    @property
    def is_unknown(self) -> bool:
        """Return whether only a lower bound is known, and it is too small to mention."""
        return not self.exact and self.seconds < OLD_SECONDS

    def note(self, phrases: Phrasebook = ENGLISH) -> str:
        """Return "last reported 6 days ago"."""
        form = "unknown" if self.is_unknown else "exact" if self.exact else "at_least"
        return str(phrases.data["age_note"][form].format(span=self._span(phrases)))

    def sentence(self, phrases: Phrasebook, name: str, value: str) -> str:
        """Return "Freezer last reported 4°C, 6 days ago", as a sentence."""
        form = "unknown" if self.is_unknown else "exact" if self.exact else "at_least"
        return phrases.say(form, "age", name=name, value=value, span=self._span(phrases))

    def _span(self, phrases: Phrasebook) -> str:
        unit, size = next((u for u in _UNITS if self.seconds >= u[1]), _UNITS[-1])
        count = max(round(self.seconds / size), 1)
        return str(phrases.data["age_span"][unit if count == 1 else f"{unit}s"].format(count=count))


def common_age(ages: Sequence[Age]) -> Age:
    """Return an age that is true of them all."""
    least = min(age.seconds for age in ages)
    return Age(least, all(age.exact and age.seconds - least < 60 for age in ages))


def track_age(
    hass: HomeAssistant, entity_id: str, source: Callable[[], Age | None]
) -> CALLBACK_TYPE:
    """Ask `source` for the entity's age, until the returned function is called."""
    sources = hass.data.setdefault(_SOURCES, {})
    sources[entity_id] = source

    def stop() -> None:
        del sources[entity_id]
        if not sources:
            del hass.data[_SOURCES]

    return stop


def age_of(hass: HomeAssistant, entity_id: str) -> Age | None:
    """Return the age of the entity's value, unless it passes as current."""
    source = hass.data.get(_SOURCES, {}).get(entity_id)
    return source() if source else None


def age_notes(hass: HomeAssistant, phrases: Phrasebook, entity_ids: Sequence[str]) -> list[str]:
    """Return a sentence for each old value, to add to an answer from Home Assistant."""
    return [
        phrases.say("after", "age", name=state.name, note=age.note(phrases))
        for entity_id in entity_ids
        if (age := age_of(hass, entity_id)) and (state := hass.states.get(entity_id))
    ]
