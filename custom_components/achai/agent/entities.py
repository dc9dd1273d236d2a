"""Entity ids: those of agents, and those in stored effects, which must survive renames.

An entity id can be changed and then given to another entity. So a stored effect also holds each
entity's registry id, and its entity ids are brought up to date before it is used.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from homeassistant.config_entries import ConfigSubentry
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant, valid_entity_id
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er

from ..const import DOMAIN
from .effects import Effect, reach_of
from .policy import PartsOf

REMOVED = " (removed)"
"""Ends the id of an entity that is gone, so that it matches none that has the id now."""


def entity_of(hass: HomeAssistant, agent: str) -> str | None:
    """Return the entity id of the agent with this subentry id, unless it has been removed."""
    return er.async_get(hass).async_get_entity_id(Platform.CONVERSATION, DOMAIN, agent)


def device_of(subentry: ConfigSubentry) -> dr.DeviceInfo:
    """Return the device that holds an agent's or a bot's entities."""
    return dr.DeviceInfo(
        identifiers={(DOMAIN, subentry.subentry_id)},
        name=subentry.title,
        manufacturer="Achai",
        entry_type=dr.DeviceEntryType.SERVICE,
    )


def entity_names(hass: HomeAssistant, targets: Iterable[str]) -> list[str]:
    """Name the targets that are entities. Others, such as paths, may be private."""
    return [state.name for target in targets if (state := hass.states.get(target))]


def registry_ids(hass: HomeAssistant, entity_ids: Iterable[str]) -> dict[str, str]:
    """Return each entity's id in the registry, which is empty if it is not registered."""
    registry = er.async_get(hass)
    return {id_: entry.id if (entry := registry.async_get(id_)) else "" for id_ in entity_ids}


def moves(hass: HomeAssistant, registered: Mapping[str, str]) -> dict[str, str]:
    """Map the stored id of each entity that was renamed or removed to its present id."""
    registry = er.async_get(hass)
    return {
        old: entry.entity_id if (entry := registry.async_get(registered[old])) else old + REMOVED
        for old, holder in registry_ids(hass, registered).items()
        if holder != registered[old]
    }


def renamed(value: Any, moved: Mapping[str, str]) -> Any:
    """Return JSON with the ids of moved entities replaced."""
    if isinstance(value, dict):
        return {renamed(key, moved): renamed(item, moved) for key, item in value.items()}
    if isinstance(value, list):
        return [renamed(item, moved) for item in value]
    return moved.get(value, value) if isinstance(value, str) else value


def with_registry_ids(
    hass: HomeAssistant, effects: Iterable[Effect], parts_of: PartsOf
) -> tuple[Effect, ...]:
    """Return the effects with the registry ids of their entities, ready to be stored."""
    return tuple(
        replace(e, registered=registry_ids(hass, _entities(hass, e, parts_of))) for e in effects
    )


def with_current_ids(hass: HomeAssistant, effect: Effect, parts_of: PartsOf) -> Effect:
    """Return the effect on the entities that it meant, under the ids that they have now."""
    if not (moved := moves(hass, effect.registered)):
        return effect
    now = replace(
        effect,
        target=renamed(effect.target, moved),
        data=renamed(effect.data, moved),
        before=renamed(effect.before, moved),
        after=renamed(effect.after, moved),
        registered=renamed(effect.registered, moved),
    )
    if not effect.reach:
        return now
    # The approval holds if, under their old ids, the same entities get the same done to them.
    back = {old: old + REMOVED for old in moved} | {new: old for old, new in moved.items()}
    deeds = [(part.entity_id, part.deed) for part in parts_of(now)]
    as_approved = [(renamed(entity_id, back), deed) for entity_id, deed in deeds]
    return replace(now, reach=reach_of(deeds) if reach_of(as_approved) == effect.reach else REMOVED)


def call_with_current_ids[T](
    hass: HomeAssistant, arguments: T, effects: tuple[Effect, ...], parts_of: PartsOf
) -> tuple[T, tuple[Effect, ...]]:
    """Return a call's arguments and effects under the ids that their entities have now."""
    registered = {id_: key for effect in effects for id_, key in effect.registered.items()}
    return renamed(arguments, moves(hass, registered)), tuple(
        with_current_ids(hass, e, parts_of) for e in effects
    )


def _entities(hass: HomeAssistant, effect: Effect, parts_of: PartsOf) -> Iterator[str]:
    if valid_entity_id(effect.target):
        yield effect.target
    yield from effect.before or ()
    yield from (text for text in _texts(effect.data) if hass.states.get(text))
    if effect.reach:
        yield from filter(None, (part.entity_id for part in parts_of(effect)))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
