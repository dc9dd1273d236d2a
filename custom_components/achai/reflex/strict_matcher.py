"""Matches HA's sentence templates against the names that a sentence holds.

HA's own agent lists every name anew after any rename, which stalls the event loop in a large home.
"""

from collections.abc import Iterable, Iterator

from hassil.intents import Intents, SlotList, TextSlotList, TextSlotValue
from hassil.recognize import RecognizeResult, recognize_all
from hassil.util import remove_punctuation
from homeassistant.core import HomeAssistant

from ..agent.encoding import Json
from ..agent.request import Request
from ..home.catalog import Catalog, letters
from ..home.index import HomeIndex
from .doubts import is_users_own
from .strict_sieve import Sieve

_AREAS = "area_ids"
_IMPLIED = "implied"


class Matcher:
    """Gives the readings that HA's strict matching gives, for what the caller may see."""

    def __init__(self, hass: HomeAssistant, index: HomeIndex) -> None:
        self._hass = hass
        self._index = index
        self._sieves: dict[str, Sieve] = {}

    async def recognize(self, request: Request, intents: Intents) -> list[RecognizeResult]:
        """Return the readings to try, in order."""
        sieve = self._sieves.get(request.language)
        if sieve is None or sieve.intents is not intents:  # HA has reloaded its sentences.
            sieve = await self._hass.async_add_executor_job(Sieve, intents)
            self._sieves[request.language] = sieve
        home = self._index.view(request.caller)
        spellings = sieve.spellings(request.text)
        said = set[str]().union(*map(home.catalog.stretches, spellings))
        names = sorted(home.catalog.spelled.keys() & said)
        places = sorted(home.catalog.places_spelled.keys() & said)
        found = {"name": names, "area": places, "floor": places}
        if not any(sieve.passes(spelling, found) for spelling in spellings):
            return []
        lists: dict[str, SlotList] = {
            "name": TextSlotList("name", list(_entities(home.catalog, names))),
            "area": TextSlotList("area", list(_places(home.catalog, places, floors=False))),
            "floor": TextSlotList("floor", list(_places(home.catalog, places, floors=True))),
        }
        context: Json = {}
        if here := home.here:
            metadata = {_AREAS: here.area_ids, _IMPLIED: True}
            context["area"] = {"value": here.name, "text": here.name, "metadata": metadata}
        readings = recognize_all(  # A generator, so the matching is done where it is sorted.
            request.text,
            intents,
            slot_lists=lists,
            intent_context=context,
            language=request.language,
        )
        return _worth_trying(await self._hass.async_add_executor_job(_ranked, readings))


def _entities(catalog: Catalog, spellings: list[str]) -> Iterator[TextSlotValue]:
    for spelling in spellings:
        namesakes = catalog.get(catalog.spelled[spelling])
        metadata = {_AREAS: {entity.area_id for entity in namesakes}}
        # hassil cannot tell namesakes of one kind apart, and would try each.
        for name, domain, device_class in dict.fromkeys(
            (name, entity.domain, entity.device_class)
            for entity in namesakes
            for name in entity.names
            if letters(name) == spelling
        ):
            context = {"domain": domain} | ({"device_class": device_class} if device_class else {})
            yield _value(name, name, context, metadata)


def _places(catalog: Catalog, spellings: list[str], *, floors: bool) -> Iterator[TextSlotValue]:
    for spelling in spellings:
        for place in catalog.places_spelled[spelling]:
            for name in place.names:
                if place.is_floor == floors and letters(name) == spelling:
                    yield _value(name, place.name, {}, {_AREAS: place.area_ids})


def _value(said: str, meant: str, context: Json, metadata: Json) -> TextSlotValue:
    value = (remove_punctuation(said).strip(), meant, context, metadata)
    return TextSlotValue.from_tuple(value, allow_template=False)


def _ranked(readings: Iterable[RecognizeResult]) -> list[RecognizeResult]:
    """Put them in HA's order. The hassil of HA 2026.11 ranks too, but gives only the best."""

    def rank(reading: RecognizeResult) -> tuple[int, int, int, int, str]:
        name = reading.entities.get("name")
        named = len(name.text) if name and not name.is_wildcard else -1
        loose = [len(slot.text or "") for slot in reading.entities_list if slot.is_wildcard]
        return -named, len(loose), -reading.text_chunks_matched, sum(loose), reading.intent.name

    return sorted(readings, key=rank)


def _worth_trying(ranked: list[RecognizeResult]) -> list[RecognizeResult]:
    """Return the best reading. If it names a device elsewhere, one about this place goes first."""
    ranked = [result for result in ranked if is_users_own(result)] or ranked
    nameless = [
        result
        for result in ranked
        if "name" not in result.entities and not any(s.is_wildcard for s in result.entities_list)
    ]
    if not nameless:
        return ranked[:1]
    implied = (_about(r, "area")[_AREAS] for r in nameless if _IMPLIED in _about(r, "area"))
    here = next(implied, None)

    def is_in_place(result: RecognizeResult) -> bool:
        if (its_areas := _about(result, "name").get(_AREAS)) is None:
            return True
        slots = result.entities.keys() & {"area", "floor"}
        places = [_about(result, slot).get(_AREAS) for slot in slots] or [here]
        return all(areas is None or not its_areas.isdisjoint(areas) for areas in places)

    first = next(filter(is_in_place, ranked))
    return [first] if first is ranked[0] else [first, ranked[0]]


def _about(result: RecognizeResult, slot: str) -> Json:
    return (result.entities[slot].metadata or {}) if slot in result.entities else {}
