"""Keep Home Assistant's entities in step with the devices."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.entity_platform import EntityPlatform

from ...const import DOMAIN
from ...home.index import ASSISTANT
from .device import Device
from .entity import UNIQUE_PREFIX, DeviceEntity
from .live import LiveDevice

type MakeEntity = Callable[[LiveDevice], DeviceEntity]


class Roster:
    """What a user sets on an entity stays, until the definition changes that same thing."""

    def __init__(self, hass: HomeAssistant, entry: ConfigEntry) -> None:
        self._hass, self._entry = hass, entry
        self._registry = er.async_get(hass)
        self._platforms: dict[str, tuple[EntityPlatform, MakeEntity]] = {}

    def attach(self, platform: EntityPlatform, make: MakeEntity) -> None:
        """Use a platform for the devices that fit it."""
        self._platforms[platform.domain] = (platform, make)

    def entity_id(self, device: Device) -> str | None:
        """Return the id of a device's entity."""
        unique_id = UNIQUE_PREFIX + device.key
        return self._registry.async_get_entity_id(device.platform, DOMAIN, unique_id)

    async def show(self, devices: Iterable[LiveDevice]) -> None:
        """Add the entities of those devices whose platform is there."""
        for live in devices:
            if found := self._platforms.get(live.device.platform):
                platform, make = found
                self._furnish(self._register(live.device), live.device)
                await platform.async_add_entities([make(live)])

    async def hide(self, device: Device) -> None:
        """Take an entity away, and keep its settings."""
        found, entity_id = self._platforms.get(device.platform), self.entity_id(device)
        if found and entity_id and entity_id in found[0].entities:
            await found[0].async_remove_entity(entity_id)

    def keep_only(self, keys: Collection[str]) -> None:
        """Remove the entities of all other devices from the registry."""
        for entry in er.async_entries_for_config_entry(self._registry, self._entry.entry_id):
            key = entry.unique_id.removeprefix(UNIQUE_PREFIX)
            if key != entry.unique_id and key not in keys:
                self._registry.async_remove(entry.entity_id)

    def _register(self, device: Device) -> er.RegistryEntry:
        registry, unique_id = self._registry, UNIQUE_PREFIX + device.key
        # A change of type or access can make it another kind of entity, as hidden as it was.
        exposure: Any = None
        disabled_by = hidden_by = None
        for entry in er.async_entries_for_config_entry(registry, self._entry.entry_id):
            if entry.unique_id == unique_id and entry.domain != device.platform:
                exposure = entry.options.get(ASSISTANT)
                disabled_by, hidden_by = entry.disabled_by, entry.hidden_by
                registry.async_remove(entry.entity_id)
        entry = registry.async_get_or_create(
            device.platform,
            DOMAIN,
            unique_id,
            config_entry=self._entry,
            suggested_object_id=device.name,
            original_name=device.title,
            disabled_by=disabled_by,
            hidden_by=hidden_by,
            get_initial_options=lambda: {ASSISTANT: {"should_expose": True}},
        )
        if exposure:
            return registry.async_update_entity_options(entry.entity_id, ASSISTANT, exposure)
        return entry

    def _furnish(self, entry: er.RegistryEntry, device: Device) -> None:
        applied: Any = entry.options.get(DOMAIN) or {"area": "", "aliases": []}
        wanted = {"area": device.area, "aliases": list(device.aliases)}
        if applied == wanted:
            return
        theirs = [alias for alias in entry.aliases if alias not in applied["aliases"]]
        self._registry.async_update_entity(
            entry.entity_id,
            aliases=list(dict.fromkeys([*(theirs or [er.COMPUTED_NAME]), *device.aliases])),
            area_id=entry.area_id if applied["area"] == device.area else self._area_id(device.area),
        )
        self._registry.async_update_entity_options(entry.entity_id, DOMAIN, wanted)

    def _area_id(self, name: str) -> str | None:
        if not name:
            return None
        areas = ar.async_get(self._hass)
        area = areas.async_get_area_by_name(name) or areas.async_get_area(name)
        area = area or next(iter(areas.async_get_areas_by_alias(name)), None)
        return (area or areas.async_create(name)).id
