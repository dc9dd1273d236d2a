"""The places that people mean when they do not say a place's whole name."""

from ..home.catalog import Catalog, Place, Words, contains_phrase
from ..home.role_words import says
from ..language.grammar import GRAMMAR
from ..language.loading import derived
from ..language.text import has_han
from .lexicon import word_list

_DEVICE_WORDS, ROOM_WORDS = word_list("device_words"), word_list("room_words")
_DOWNSTAIRS, _UPSTAIRS = word_list("downstairs"), word_list("upstairs")
_GROUND_FLOORS, _BASEMENTS = word_list("ground_floors"), word_list("basements")
STOREYS = derived(lambda: _DOWNSTAIRS() | _UPSTAIRS())


def places_holding(catalog: Catalog, key: Words) -> list[Place]:
    """Return the places that have these words, side by side, in one of their names."""
    places = catalog.places_with_word.get(key[0], ())
    return [place for place in places if any(contains_phrase(name, key) for name in place.keys)]


def places_called(catalog: Catalog, part: Words) -> list[Place]:
    """Return the places that a part of their name stands for. A "floor lamp" names none."""
    if named := catalog.places_named.get(part):  # Beside an "Office", never the "Office Annex".
        return named
    places = () if part in _DEVICE_WORDS() else places_holding(catalog, part)
    return [place for place in places if any(_stands_for(part, name) for name in place.keys)]


def floors_called(catalog: Catalog, key: Words) -> list[Place]:
    """Return the floor that one of the `STOREYS` means, unless it could mean another too."""
    floors = [place for place in catalog.places if place.is_floor]
    ground = [floor for floor in floors if not _GROUND_FLOORS().isdisjoint(floor.keys)]
    ground = ground or [floor for floor in floors if floor.level == 0]
    if len(floors) != 2 or len(ground) != 1:
        return []
    other = floors[floors[0] is ground[0]]
    is_below = other.level is not None and other.level < (ground[0].level or 0)
    if is_below or any(contains_phrase(n, k) for f in floors for n in f.keys for k in _BASEMENTS()):
        return []
    return ground if key in _DOWNSTAIRS() else [other]


def _stands_for(part: Words, name: Words) -> bool:
    """Take "guest" for a "Guest Room" and "terrace" for a "Roof Terrace", but no "Tree House"."""
    if not contains_phrase(name, part):
        return False
    if GRAMMAR():  # Its names may start with their noun, and have links and compounds.
        return True
    at = next(at for at in range(len(name)) if name[at : at + len(part)] == part)
    following = next((word for word in name[at + len(part) :] if not word.isdigit()), None)
    if following is None:
        return True
    is_han = has_han(part[0])
    if len(part) == 1 or is_han:
        if says("".join(part), "outdoor"):  # The garden is not the "Garden Room".
            return False
        return is_han or not ROOM_WORDS().isdisjoint((part, (following,)))
    return True
