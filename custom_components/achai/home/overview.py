"""The home in the prompt's fixed part: floors, areas, and as many names as fit."""

from collections.abc import Iterable
from dataclasses import dataclass

from .catalog import Catalog, Entity, Place, obscurity
from .describe import short_label

BYTES = 2600
LOOK_UP = "homeassistant__GetLiveContext"

_HEADING = "The home's devices, by floor and area:"
_PARTIAL = f"This is only a part of the home. Find other areas and devices with {LOOK_UP}."
_BYTES_FOR_AREAS = 900
_MOST_NAMES = BYTES // 10
_RARE = 8
# There are many of these, and they are seldom asked for by name.
_BACKGROUND = frozenset({"sensor", "binary_sensor"})


@dataclass(frozen=True, slots=True)
class Listing:
    """The text, and the entities that it names."""

    text: str
    ids: frozenset[str]


def listing(catalog: Catalog) -> Listing:
    """Return the listing, which stays the same until the catalog changes."""
    if "listing" not in catalog.derived:
        catalog.derived["listing"] = _whole(catalog) or _part(catalog)
    made: Listing = catalog.derived["listing"]
    return made


def _whole(catalog: Catalog) -> Listing | None:
    if not catalog.entities:
        return Listing("No devices are exposed to you.", frozenset())
    if len(catalog.entities) > _MOST_NAMES:
        return None
    page = _Page(catalog, BYTES)
    fits = all(map(page.add, catalog.get(catalog.entities)))
    return Listing(page.text(), frozenset(page.ids)) if fits else None


def _part(catalog: Catalog) -> Listing:
    page = _Page(catalog, _BYTES_FOR_AREAS)
    # Only areas in use: an empty one may hold what this user is not to see.
    areas = [area for id_, area in catalog.areas.items() if id_ in catalog.in_area]
    for area in sorted(areas, key=lambda area: (obscurity(area.keys), area.name)):
        if not page.add_area(area):
            break
    page.room += BYTES - _BYTES_FOR_AREAS - _size(_PARTIAL) - 1
    for entity in _rare_first(catalog):
        if not page.add(entity) and page.room < 100:  # One very long name must not end the list.
            break
    return Listing(f"{page.text()}\n{_PARTIAL}", frozenset(page.ids))


def _rare_first(catalog: Catalog) -> Iterable[Entity]:
    """Take the rare domains whole, then the others in turns, so that none crowds out the rest."""
    queue = []
    for domain, ids in catalog.in_domain.items():
        pace = 3 if domain in _BACKGROUND else 1
        for place, entity in enumerate(catalog.foremost(ids, _MOST_NAMES // 2 // pace)):
            queue.append(((len(ids) > _RARE, place * pace, len(ids), domain), entity))
    return (entity for _, entity in sorted(queue, key=lambda item: item[0]))


class _Page:
    """Names under their areas and floors, within a number of bytes."""

    def __init__(self, catalog: Catalog, room: int) -> None:
        self._catalog = catalog
        self._floors: dict[str, dict[str, list[str]]] = {}
        self.room = room - _size(_HEADING)
        self.ids: list[str] = []

    def add(self, entity: Entity) -> bool:
        label = short_label(self._catalog, entity)
        labels = self._labels(self._catalog.area_of(entity), _size(label) + 2)
        if labels is not None:
            labels.append(label)
            self.ids.append(entity.id)
        return labels is not None

    def add_area(self, area: Place) -> bool:
        return self._labels(area, 0) is not None

    def _labels(self, area: Place | None, size: int) -> list[str] | None:
        """Make room for `size` more bytes under an area, and return its labels."""
        floor = f"# {_title(area.floor)}" if area and area.floor else ""
        title = _title(area) if area else "No area"
        if floor not in self._floors:
            size += _size(floor) + 1
        if title not in self._floors.get(floor, ()):
            size += _size(title) + 1
        if size > self.room:
            return None
        self.room -= size
        return self._floors.setdefault(floor, {}).setdefault(title, [])

    def text(self) -> str:
        lines = [_HEADING]
        for floor, areas in sorted(self._floors.items()):  # Areas on no floor come before any.
            lines.append(floor)
            for title, labels in sorted(areas.items()):
                lines.append(f"{title}: {'; '.join(sorted(labels))}" if labels else title)
        return "\n".join(filter(None, lines))


def _title(place: Place) -> str:
    return f"{place.name} (also {', '.join(place.names[1:3])})" if place.names[1:] else place.name


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
