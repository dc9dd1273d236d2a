"""Keeps the catalog of exposed entities current from HA's events."""

import asyncio
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from homeassistant.auth.permissions import AbstractPermissions
from homeassistant.auth.permissions.const import POLICY_READ
from homeassistant.components.homeassistant.exposed_entities import (
    async_listen_entity_updates,
    async_should_expose,
)
from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.core import (
    CALLBACK_TYPE,
    Event,
    EventStateChangedData,
    HomeAssistant,
    State,
    callback,
)
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr
from homeassistant.helpers import intent

from ..agent.pacing import give_way
from ..agent.request import Caller
from ..language.text import has_han, words
from .catalog import ONLY_BY_NAME, Catalog, Entity, Place, Role
from .expand import all_members, members_of
from .kinds import is_only_a_kind
from .opener_names import vocabulary
from .openers import SEQUENCES
from .risk import Risk
from .role_words import clean_name, patterns
from .roles import Roles, is_chosen, lasting_id

ASSISTANT = "conversation"
SATELLITES = "satellites"

_LONGEST_NAME = 100


@dataclass(frozen=True, slots=True)
class Home:
    """The home as one caller sees it, now. Do not keep it across an `await`."""

    hass: HomeAssistant
    catalog: Catalog
    here: Place | None
    """The speaker's room."""
    risk: Risk
    caller: Caller

    def state(self, entity: Entity) -> State:
        """Return the live state."""
        return self.hass.states.get(entity.id) or State(entity.id, "unavailable")


class HomeIndex:
    """Events only mark entities as stale. They are reread in the background, or when needed."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._catalog = Catalog()
        self._limited_catalogs: dict[str, tuple[AbstractPermissions, Catalog]] = {}
        """What each user with limited rights sees."""
        self._stale: set[str] = set()
        self._stale_devices: set[str] = set()
        self._unregistered: set[str] = set()
        self._members: dict[str, set[str]] = {}
        """What each group holds, to any depth."""
        self._own_names: dict[str, Mapping[str, list[str]]] = {}
        """The names that each `name_owner` has taught, by the entity's `lasting_id`."""
        self._own_catalogs: dict[str, Catalog] = {}
        self.roles = Roles(hass)
        self.risk = Risk(self.roles)
        self._places_stale = True
        self._listeners: list[CALLBACK_TYPE] = []
        self._catching_up: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        self._refresh()
        return len(self._catalog.entities)

    async def start(self) -> None:
        """Listen, and read the home."""
        await self._hass.async_add_executor_job(vocabulary)
        await self._hass.async_add_executor_job(patterns)
        bus = self._hass.bus
        self._listeners = [
            bus.async_listen(EVENT_STATE_CHANGED, self._on_entity, _is_renamed_added_or_removed),
            bus.async_listen(er.EVENT_ENTITY_REGISTRY_UPDATED, self._on_entity),
            bus.async_listen(dr.EVENT_DEVICE_REGISTRY_UPDATED, self._on_device),
            bus.async_listen(ar.EVENT_AREA_REGISTRY_UPDATED, self._on_place),
            bus.async_listen(fr.EVENT_FLOOR_REGISTRY_UPDATED, self._on_place),
            async_listen_entity_updates(self._hass, ASSISTANT, self._on_exposure),
        ]
        self._stale.update(self._hass.states.async_entity_ids())
        await self._catch_up()

    @callback
    def stop(self) -> None:
        """Stop listening."""
        while self._listeners:
            self._listeners.pop()()
        if self._catching_up:
            self._catching_up.cancel()

    def view(self, caller: Caller) -> Home:
        """Return what the caller may see."""
        self._refresh()
        catalog = self._catalog_for(caller).filled()
        here = catalog.areas.get(self._area_id(caller) or "")
        return Home(self._hass, catalog, here, self.risk, caller)

    async def prepare(self, caller: Caller) -> Catalog:
        """Do what the caller's next `view` would have to, without holding the event loop."""
        await self._catch_up()
        return await self._catalog_for(caller).fill()

    def set_corrections(self, corrections: Mapping[str, Role]) -> None:
        """Replace the roles that admins have set, by `lasting_id`."""
        before, self.roles.corrections = self.roles.corrections, corrections
        self._mark_changed(before, corrections)

    def set_own_names(self, owner: str, names: Mapping[str, list[str]]) -> None:
        """Replace the names that one `name_owner` has taught, by `lasting_id`."""
        before, self._own_names[owner] = self._own_names.get(owner, {}), names
        if names and owner not in self._own_catalogs:
            self._own_catalogs[owner] = self._catalog.copy(partial(self._as_called, owner))
        self._mark_changed(before, names)

    def _mark_changed(self, before: Mapping[str, object], now: Mapping[str, object]) -> None:
        registry = er.async_get(self._hass)
        changed = (key for key in {*before, *now} if before.get(key) != now.get(key))
        self._mark(*(er.async_resolve_entity_id(registry, key) for key in changed))

    def _as_called(self, owner: str, entity: Entity) -> Entity:
        names = self._own_names[owner].get(lasting_id(self._hass, entity.id))
        return replace(entity, names=_tidy([*entity.names, *names])) if names else entity

    def _catalog_for(self, caller: Caller) -> Catalog:
        """Return what is exposed and the caller may read, with the caller's own names for it."""
        whole = self._own_catalogs.get(owner := name_owner(caller), self._catalog)
        if caller.may(POLICY_READ):
            return whole
        assert caller.user
        # HA makes a new object of a user's permissions whenever they change.
        key = f"{caller.user.id} {owner}"
        permissions, catalog = self._limited_catalogs.get(key, (None, None))
        if catalog is None or permissions is not caller.user.permissions:
            catalog = whole.filled().copy(lambda e: e if caller.may(POLICY_READ, e.id) else None)
            self._limited_catalogs[key] = (caller.user.permissions, catalog)
        return catalog

    def _area_id(self, caller: Caller) -> str | None:
        if caller.satellite_id and (
            entry := er.async_get(self._hass).async_get(caller.satellite_id)
        ):
            return er.async_get_effective_area_id(self._hass, entry)
        if caller.device_id and (device := dr.async_get(self._hass).async_get(caller.device_id)):
            return dr.async_get_effective_area_id(self._hass, device)
        return None

    @callback
    def _on_entity(self, event: Event[Any]) -> None:
        self._mark(event.data["entity_id"], event.data.get("old_entity_id"))
        if event.event_type == er.EVENT_ENTITY_REGISTRY_UPDATED:  # Roles depend on siblings.
            entry = er.async_get(self._hass).async_get(event.data["entity_id"])
            known = self._catalog.entities.get(event.data["entity_id"])
            self._stale_devices.update(e.device_id for e in (entry, known) if e and e.device_id)

    @callback
    def _on_device(self, event: Event[dr.EventDeviceRegistryUpdatedData]) -> None:
        if event.data["action"] != "update":
            return
        if "area_id" in event.data["changes"]:  # Its child devices move with it.
            self._mark(*self._catalog.in_area.get(event.data["changes"]["area_id"], ()))
        entries = er.async_entries_for_device(er.async_get(self._hass), event.data["device_id"])
        self._mark(*(entry.entity_id for entry in entries))

    @callback
    def _on_place(self, event: Event[Any]) -> None:
        self._places_stale = True
        area_id = event.data.get("area_id")
        self._mark(*(self._catalog.in_area.get(area_id, ()) if area_id else ()))

    @callback
    def _on_exposure(self) -> None:
        # HA does not say which entity. One in the registry has an event of its own.
        self._mark(*self._unregistered)

    def _mark(self, *entity_ids: str | None) -> None:
        # Rights can go by device or area, so any event may have moved them.
        self._limited_catalogs.clear()
        self.roles.forget()  # Each depends on its device's other entities too.
        self._stale.update(filter(None, entity_ids))
        self._stale.update(g for g, ids in self._members.items() if not ids.isdisjoint(entity_ids))
        if not self._catching_up or self._catching_up.done():
            self._catching_up = self._hass.async_create_background_task(
                self._catch_up(), "achai index", eager_start=False
            )

    async def _catch_up(self) -> None:
        for catalog in list(self._own_catalogs.values()):
            await catalog.fill()
        while self._stale or self._stale_devices or self._places_stale:
            await give_way()
            catalogs = (self._catalog, *self._own_catalogs.values()) if self._places_stale else ()
            if copies := next((each.copies for each in catalogs if each.copies), None):
                copies.popitem()  # Even freeing one takes milliseconds.
            else:
                self._refresh(1)

    def _refresh(self, most: int = sys.maxsize) -> None:
        if self._places_stale:
            self._places_stale = False
            places = _places(self._hass)
            for catalog in (self._catalog, *self._own_catalogs.values()):
                catalog.set_places(places)
        while (self._stale_devices or self._stale) and most:
            if self._stale_devices:
                device_id, most = self._stale_devices.pop(), most - 1
                entries = er.async_entries_for_device(er.async_get(self._hass), device_id)
                self._stale.update(entry.entity_id for entry in entries)
                continue
            entity_id, most = self._stale.pop(), most - 1
            self._catalog.put(entity_id, entity := self._read(entity_id))
            for owner, catalog in self._own_catalogs.items():
                catalog.put(entity_id, entity and self._as_called(owner, entity))

    def _read(self, entity_id: str) -> Entity | None:
        hass = self._hass
        self._unregistered.discard(entity_id)
        self._members.pop(entity_id, None)
        if (state := hass.states.get(entity_id)) is None:
            return None
        if (entry := er.async_get(hass).async_get(entity_id)) is None:
            self._unregistered.add(entity_id)
        if not async_should_expose(hass, ASSISTANT, entity_id):
            return None
        names = intent.async_get_entity_aliases(hass, entry, state=state)
        names = sorted(filter(None, names), key=lambda name: name != state.name) or [state.name]
        device_class = state.attributes.get("device_class")
        area_id = er.async_get_effective_area_id(hass, entry) if entry else None
        area = ar.async_get(hass).async_get_area(area_id or "")
        tidy = _tidy(names)
        return Entity(
            entity_id,
            sys.intern(state.domain),
            tidy,
            area_id,
            sys.intern(str(device_class)) if device_class else None,
            self.roles.of(state),
            *self._clean_names(tidy[0], entry, area),
            device_id=entry.device_id if entry else None,
            chosen=is_chosen(area, entity_id),
            holds_special=state.domain not in SEQUENCES and self._holds_special(entity_id),
            has_members=bool(members_of(state)),
        )

    def _holds_special(self, entity_id: str) -> bool:
        if members := all_members(self._hass, entity_id):
            self._members[entity_id] = members
        states = filter(None, map(self._hass.states.get, members))
        return any(self.roles.of(state) in ONLY_BY_NAME for state in states)

    def _clean_names(
        self, name: str, entry: er.RegistryEntry | None, area: ar.AreaEntry | None
    ) -> tuple[str, str]:
        """Return the name to say, and the short name that it answers to, if any."""
        if name in (entry.aliases if entry else ()) or (entry and entry.domain in SEQUENCES):
            return name, ""
        device = dr.async_get(self._hass).async_get(entry.device_id or "") if entry else None
        clean = clean_name(name, getattr(device, "manufacturer", None) or "")
        if clean == name or words(clean) in self._catalog.places_named:  # "Sonos Kitchen"
            return name, ""
        if not is_only_a_kind(words(clean)):
            return clean, clean
        # As a name, "Light" would stand for this one light wherever the word is said.
        room = _tidy([area.name])[0] if area else ""
        return f"{room}{'' if has_han(room) else ' '}{clean}".strip(), ""


@callback
def _is_renamed_added_or_removed(data: EventStateChangedData) -> bool:
    old, new = data["old_state"], data["new_state"]
    return (
        old is None
        or new is None
        or old.attributes.get("friendly_name") != new.attributes.get("friendly_name")
        or old.attributes.get("device_class") != new.attributes.get("device_class")
        or old.attributes.get("entity_id") != new.attributes.get("entity_id")
        or old.attributes.get("group_entities") != new.attributes.get("group_entities")
    )


def name_owner(caller: Caller) -> str:
    """Return whose own names a caller uses: a person's, those of all satellites, or nobody's."""
    if caller.person:
        return caller.person.id
    return SATELLITES if caller.attended and not caller.in_group else ""


def _tidy(names: list[str]) -> tuple[str, ...]:
    """Devices name themselves, so a name must not be able to start a line of a prompt."""
    return tuple(dict.fromkeys(" ".join(name.split())[:_LONGEST_NAME] for name in names))


def _places(hass: HomeAssistant) -> list[Place]:
    areas = ar.async_get(hass)
    floors: dict[str | None, Place] = {
        floor.floor_id: Place(
            _tidy([floor.name, *sorted(floor.aliases)]),
            frozenset(area.id for area in ar.async_entries_for_floor(areas, floor.floor_id)),
            is_floor=True,
            level=floor.level,
        )
        for floor in fr.async_get(hass).async_list_floors()
    }
    rooms = (
        Place(_tidy([a.name, *sorted(a.aliases)]), frozenset({a.id}), floor=floors.get(a.floor_id))
        for a in areas.async_list_areas()
    )
    return [*floors.values(), *rooms]
