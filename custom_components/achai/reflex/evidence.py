"""Chooses, by their roles, the entities that can answer a question.

A room's temperature is not its fridge's, a door is open by its contact and locked by its lock, and
a washer runs by its power.
"""

from homeassistant.helpers import area_registry as ar

from ..home.catalog import Catalog, Entity, Place, Role
from ..home.index import Home
from ..home.partners import partners
from ..home.role_words import plain, says

CONTACTS = (Role.DOOR_CONTACT, Role.WINDOW_CONTACT, Role.CONTACT, Role.DEVICE_CONTACT)
ROOM = {"temperature": Role.ROOM_TEMPERATURE, "humidity": Role.ROOM_HUMIDITY}
OUTDOOR = {"temperature": Role.OUTDOOR_TEMPERATURE, "humidity": Role.OUTDOOR_HUMIDITY}
OF_DEVICES = (Role.DEVICE_TEMPERATURE, Role.DEVICE_HUMIDITY)


def room_sensors(home: Home, place: Place | None, ids: set[str], setting: str) -> set[str]:
    """Return what measures the air of a place, or of every room, out of the `ids` that are there.

    In each area, that is its chosen sensor, else its room sensors, else its thermostat.
    """
    catalog, areas = home.catalog, ar.async_get(home.hass)
    devices = {
        e.id
        for e in catalog.get(ids & _in_domains(catalog, "climate", "humidifier"))
        if home.state(e).attributes.get(f"current_{setting}") is not None
    }
    ranks = [ids & catalog.ids_with([ROOM[setting]]), devices]
    if place and not place.is_floor:  # A balcony's air is outdoors.
        ranks.append(ids & catalog.ids_with([OUTDOOR[setting]]))
    # Sensors that are only named for the place count as those of its area.
    is_room = place and len(place.area_ids) == 1
    found = set[str]()
    for area_id in place.area_ids if place and is_room else _areas(catalog, place):
        area = areas.async_get_area(area_id or "")
        chosen = {getattr(area, f"{setting}_entity_id", "")} & catalog.entities.keys()
        there = ids if is_room else catalog.in_area.get(area_id, set())
        options = [option for option in (chosen, *(rank & there for rank in ranks)) if option]
        live = (_reporting(home, option) for option in options)
        found |= next(filter(None, live), options[0] if options else set())
    return found


def _areas(catalog: Catalog, place: Place | None) -> list[str | None]:
    return [*(place.area_ids if place else catalog.areas), None]


def _in_domains(catalog: Catalog, *domains: str) -> set[str]:
    return set().union(*(catalog.in_domain.get(domain, ()) for domain in domains))


def _reporting(home: Home, ids: set[str]) -> set[str]:
    entities = home.catalog.get(ids)
    return {e.id for e in entities if home.state(e).state not in ("unknown", "unavailable")}


def can_open(entity: Entity) -> bool:
    """Return whether "open" can be said of it. It cannot of a door's motion sensor."""
    if entity.domain == "binary_sensor":
        return entity.role in CONTACTS or entity.device_class in (None, "lock")
    return entity.domain in ("cover", "valve", "lock")


def by_contacts(catalog: Catalog, ids: set[str]) -> set[str]:
    """Put each lock's contact in its place, as a lock does not know whether its door is open."""
    found = ids - catalog.in_domain.get("lock", set())
    for lock in catalog.get(ids - found):
        found |= {e.id for e in contacts_of(catalog, lock) or [lock]}
    return found


def contacts_of(catalog: Catalog, lock: Entity) -> list[Entity]:
    """Return what tells whether a lock's door is open."""
    if lock.role is not Role.DOOR_LOCK:
        return []
    return partners(catalog, lock, Role.DOOR_CONTACT, Role.CONTACT)


def locks_of(catalog: Catalog, ids: set[str]) -> set[str]:
    """Return the locks of these doors."""
    return {lock.id for e in catalog.get(ids) for lock in partners(catalog, e, Role.DOOR_LOCK)}


def power_of(catalog: Catalog, plug: Entity) -> Entity | None:
    """Return the sensor of what a plug draws."""
    found = partners(catalog, plug, Role.POWER) if plug.domain == "switch" else []
    return found[0] if len(found) == 1 else None


def is_supply(entity: Entity) -> bool:
    """Return whether a switch only gives power to a machine, which may stand idle."""
    return (
        entity.domain == "switch"
        and entity.role not in (Role.LIGHT, Role.FAN)
        and (entity.device_class == "outlet" or says(plain(entity.name), "plug", "appliance"))
    )


def without_groups(home: Home, ids: set[str]) -> set[str]:
    """Leave out a group whose members are all there, so that nothing is counted twice."""
    return {
        entity.id
        for entity in home.catalog.get(ids)
        if not isinstance(members := home.state(entity).attributes.get("entity_id"), list | tuple)
        or not (members and ids.issuperset(members))
    }
