"""Entities' approval levels and corrected roles in the entry's options, which follow renames."""

from collections.abc import Mapping
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import STATE_UNKNOWN
from homeassistant.core import Event, HomeAssistant, State, callback
from homeassistant.helpers import entity_registry as er

from ..agent.effects import Level
from ..agent.policy import LEVELS
from ..const import DOMAIN
from .catalog import Role
from .roles import choices, lasting_id

# The options list entity ids. Each listed entity's registry entry notes the id that it is listed
# under, and the note moves with it, so a rename shows even if Achai was not running.
LEVEL_NOTE = f"{DOMAIN}_level"
CONF_ROLES = "roles"


@callback
def follow_renames(hass: HomeAssistant, entry: ConfigEntry) -> None:
    """Catch up with the entity ids that have changed, and keep up until the entry unloads."""

    @callback
    def concerns_a_level(data: er.EventEntityRegistryUpdatedData) -> bool:
        named = data["entity_id"] if data["action"] == "create" else data.get("old_entity_id")
        return named in _listed(entry.options)

    @callback
    def on_registry(_: Event[er.EventEntityRegistryUpdatedData]) -> None:
        _catch_up(hass, entry)

    async def on_options(*_: object) -> None:
        _catch_up(hass, entry)

    _catch_up(hass, entry)
    entry.async_on_unload(entry.add_update_listener(on_options))
    entry.async_on_unload(
        hass.bus.async_listen(er.EVENT_ENTITY_REGISTRY_UPDATED, on_registry, concerns_a_level)
    )


@callback
def set_level(hass: HomeAssistant, entry: ConfigEntry, entity_id: str, level: Level | None) -> None:
    """Give an entity a level, or with None leave it to Achai's judgement."""
    registry = er.async_get(hass)
    listed = {
        id_: old
        for id_, old in _listed(entry.options).items()
        if er.async_resolve_entity_id(registry, id_) != entity_id
    }
    _save(hass, entry, listed | ({entity_id: level} if level else {}))


def corrected_roles(entry: ConfigEntry) -> dict[str, Role]:
    """Return the roles that admins have set, by `lasting_id`."""
    stored = entry.options.get(CONF_ROLES) or {}
    return {key: Role(role) for key, role in stored.items() if role in Role}


@callback
def set_role(hass: HomeAssistant, entry: ConfigEntry, entity_id: str, role: Role | None) -> None:
    """Give an entity a role, or with None leave it to Achai's judgement."""
    roles = {**corrected_roles(entry), lasting_id(hass, entity_id): role}
    stored = {key: str(value) for key, value in roles.items() if value}
    hass.config_entries.async_update_entry(entry, options={**entry.options, CONF_ROLES: stored})


@callback
def hand_over(
    hass: HomeAssistant, entry: ConfigEntry, old: er.RegistryEntry, new: er.RegistryEntry
) -> None:
    """Give an entity the level of the one that it replaces, and the role if that still fits."""
    listed, roles = _listed(entry.options), corrected_roles(entry)
    if level := listed.pop(old.entity_id, None) or listed.pop(old.id, None):
        _save(hass, entry, listed | {new.entity_id: level})
    role = roles.get(old.id)
    if role is Role.OPENER or role in choices(State(new.entity_id, STATE_UNKNOWN)):
        set_role(hass, entry, new.entity_id, role)


def _catch_up(hass: HomeAssistant, entry: ConfigEntry) -> None:
    registry, listed = er.async_get(hass), _listed(entry.options)
    notes = {
        each.entity_id: each.options[LEVEL_NOTE].get("listed_as")
        for each in registry.entities.values()
        if LEVEL_NOTE in each.options
    }
    # An entity that was deleted and has come back must not take the level of its successor.
    moved = {old: new for new, old in notes.items() if old in listed and notes.get(old) != old}
    now = {id_: level for id_, level in listed.items() if id_ not in moved}
    now |= {new: listed[old] for old, new in moved.items()}
    for entity_id in notes.keys() | now.keys():
        wanted = entity_id if entity_id in now else None
        if entity_id in registry.entities and notes.get(entity_id) != wanted:
            note = {"listed_as": wanted} if wanted else None
            registry.async_update_entity_options(entity_id, LEVEL_NOTE, note)
    if moved:
        _save(hass, entry, now)


def _listed(options: Mapping[str, Any]) -> dict[str, Level]:
    return {
        entity_id: level
        for key, level in LEVELS.items()
        for entity_id in (options.get(key) or {}).get("entities") or ()
    }


def _save(hass: HomeAssistant, entry: ConfigEntry, listed: Mapping[str, Level]) -> None:
    hass.config_entries.async_update_entry(entry, options=_with(entry.options, listed))


def _with(options: Mapping[str, Any], listed: Mapping[str, Level]) -> dict[str, Any]:
    changed = dict(options)
    for key, level in LEVELS.items():
        entities = [entity_id for entity_id in listed if listed[entity_id] is level]
        subjects = {**(changed.pop(key, None) or {}), "entities": entities}
        if filled := {kind: names for kind, names in subjects.items() if names}:
            changed[key] = filled
    return changed
