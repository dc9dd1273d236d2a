"""What a plural, a room or "everything" means, and what it leaves alone."""

from collections.abc import Iterable

from ..language.text import has_han, words
from .catalog import ONLY_BY_NAME, Catalog, Entity, Role, Words
from .kinds import KIND_NAMED
from .role_words import plain, says, without

# The lists of `roles.toml` whose words single out an entity of each role.
_NAMED_BY = {
    Role.CHILD_LOCK: ("child_lock", "not_a_door"),
    Role.INDICATOR: ("indicator", "led"),
    Role.ESSENTIAL: ("essential",),
    Role.SETTING: ("setting",),
    Role.DEVICE_CONTACT: ("appliance", "not_a_door"),
}
ROLE_OF_DOMAIN = {"light": Role.LIGHT, "fan": Role.FAN}


def only_by_name(catalog: Catalog) -> frozenset[str]:
    """Return the entities that are meant only when they are named."""
    if "only by name" not in catalog.derived:
        catalog.derived["only by name"] = frozenset(
            catalog.ids_with(ONLY_BY_NAME) | catalog.special_groups()
        )
    ids: frozenset[str] = catalog.derived["only by name"]
    return ids


def not_named(catalog: Catalog, said: Words) -> set[str]:
    """Return those that are meant only by name, and that these words do not single out."""
    ids, text, heard = set(only_by_name(catalog)), _as_text(said), set(said)
    ids -= catalog.ids_with(role for role, lists in _NAMED_BY.items() if says(text, *lists))
    touched = set[str]().union(*(ids & catalog.with_word.get(word, set()) for word in heard))
    # A name ends in what sets it apart from its device, as "Camera Motion detection" does.
    return ids - {
        entity.id
        for entity in catalog.get(touched)
        for key in entity.keys
        if heard.issuperset(key) or (key[-1] in heard and key[-1:] not in KIND_NAMED())
    }


def is_harmless_to_cut(entity: Entity) -> bool:
    """Return whether a switch powers a kettle or the like, and nothing that may be at work."""
    if entity.domain != "switch" or entity.role not in (Role.APPLIANCE, Role.OTHER):
        return False
    name = plain(entity.spoken)
    return says(name, "is_harmless") and not says(without(name, "harmless"), "appliance")


def says_role(entity: Entity, said: Iterable[str]) -> bool:
    """Return whether some words have the one that sets the entity apart: "fridge", or "child"."""
    return says(_as_text(said), *_NAMED_BY.get(entity.role, ()))


def _as_text(said: Iterable[str]) -> str:
    return " ".join("".join(word if has_han(word) else f" {word} " for word in said).split())


def is_named_by(entity: Entity, name: str) -> bool:
    """Return whether a tool's `name` singles it out, as "the plug" does not the fridge's."""
    said = words(name)
    whole = any(set(said).issuperset(key) for key in entity.keys)
    return name in (entity.id, *entity.names) or whole or says_role(entity, said)


def meant_by(catalog: Catalog, domain: str) -> set[str]:
    """Return what a tool's `domain` means without a name. A switch that is a light is a light."""
    ids = set(catalog.in_domain.get(domain, ()))
    if role := ROLE_OF_DOMAIN.get(domain):
        ids |= catalog.ids_with([role])
        ids -= catalog.ids_with({Role.LIGHT, Role.FAN, Role.APPLIANCE, Role.OPENER} - {role})
    return ids - only_by_name(catalog)
