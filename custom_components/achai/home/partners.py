"""Which entities belong together: a door's lock and its contact, a plug and its power sensor."""

from ..language.text import words
from .catalog import Catalog, Entity, Role, Words
from .role_words import plain, without


def partners(catalog: Catalog, entity: Entity, *roles: Role) -> list[Entity]:
    """Return the entities of these roles that are on the same thing as this one.

    Those that are named for the same thing count first, and else those of its device.
    """
    ids = catalog.ids_with(roles) - {entity.id}
    others, thing = catalog.get(ids), _thing(catalog, entity)
    on_device = [e for e in others if entity.device_id and e.device_id == entity.device_id]
    named = [e for e in others if thing and _thing(catalog, e) == thing]
    if both := [e for e in named if e in on_device]:
        return both
    # One socket of a strip must not be given the power of all the others.
    if len(on_device) == 1:
        return on_device
    if near := [e for e in named if e.area_id == entity.area_id]:
        return near
    return [e for e in named if None in (e.area_id, entity.area_id)] if len(named) == 1 else []


def _thing(catalog: Catalog, entity: Entity) -> Words:
    """Return what it is named for: "front door" for the "Front Door Contact"."""
    known: dict[str, Words] = catalog.derived.setdefault("things", {})
    if entity.id not in known:
        known[entity.id] = words(without(plain(entity.spoken), "reading"))
    return known[entity.id]
