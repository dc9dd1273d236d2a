"""The entities of MQTT devices, and their entries in HA's entity registry."""

from collections.abc import Collection, Iterable
from typing import Any

from homeassistant.components.binary_sensor import BinarySensorEntity
from homeassistant.components.number import NumberEntity, NumberMode
from homeassistant.components.select import SelectEntity
from homeassistant.components.sensor import SensorDeviceClass, SensorEntity, SensorStateClass
from homeassistant.components.switch import SwitchEntity
from homeassistant.components.text import TextEntity
from homeassistant.config_entries import ConfigEntry
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.entity import Entity
from homeassistant.helpers.entity_platform import EntityPlatform

from ...agent.ages import Age, track_age
from ...agent.effects import Level
from ...const import DOMAIN
from ...home.index import ASSISTANT
from ...home.levels import LEVEL_NOTE, hand_over
from ...home.steps import RETAINED
from ...language import TranslatedError
from ...language.loading import Loaded, Scope
from ...language.tool_words import keyword_list
from ..base.feature import shared_of
from .device import Device, Value
from .live import LiveDevice

UNIQUE_PREFIX = "iot_"
_USERS_SETTINGS = "name icon aliases area_id labels categories hidden_by disabled_by".split()


class DeviceEntity(Entity):
    """The base of every device's entity."""

    _attr_has_entity_name = True
    _attr_should_poll = False
    _unrecorded_attributes = frozenset({"description"})

    def __init__(self, live: LiveDevice) -> None:
        self._live, self._device = live, live.device
        self._attr_unique_id = UNIQUE_PREFIX + live.device.key
        self._attr_name = live.device.title
        self._attr_assumed_state = not live.device.state_topic

    @property
    def available(self) -> bool:
        """Return whether its state can be trusted."""
        # Home Assistant skips an action on an unavailable entity, and a write must fail aloud.
        return self._live.reachable or not self._device.state_topic

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        """Return the description, and whether the value is one that was kept from earlier."""
        attributes = {"description": self._device.description, RETAINED: self._live.retained}
        return {key: value for key, value in attributes.items() if value}

    async def async_added_to_hass(self) -> None:
        """Follow the device. This runs again when the entity's id is changed."""
        self.async_on_remove(self._live.watch(self.async_write_ha_state))
        self.async_on_remove(track_age(self.hass, self.entity_id, self._age))
        if self._device.approval is not Level.ALLOW:
            assert self.platform.config_entry
            risk = shared_of(self.platform.config_entry).index.risk
            self.async_on_remove(risk.require_level(self.entity_id, self._device.approval))

    def _age(self) -> Age | None:
        return self._live.age if self.available else None

    async def _write(self, given: object) -> None:
        kind: type[HomeAssistantError] = ServiceValidationError
        try:
            value = self._live.accept(given)
            kind = HomeAssistantError
            await self._live.send(value)
        except TranslatedError as err:
            said = (
                err
                if err.key == "unacknowledged"
                else TranslatedError("mqtt", "cannot_set", name=self._device.title, cause=err)
            )
            raise kind(
                translation_domain=DOMAIN,
                translation_key="turn_failed",
                translation_placeholders={"speech": said.text(self.hass.config.language)},
            ) from err


# Units, and parts of which the device's name must hold one where the unit does not tell.
_CLASSES: tuple[tuple[tuple[str, ...], Loaded[list[str]] | None, SensorDeviceClass], ...] = (
    (("°C", "°F"), None, SensorDeviceClass.TEMPERATURE),
    (("W", "kW"), None, SensorDeviceClass.POWER),
    (("%",), keyword_list("mqtt", "humidity", Scope.NAMES), SensorDeviceClass.HUMIDITY),
    (("%",), keyword_list("mqtt", "battery", Scope.NAMES), SensorDeviceClass.BATTERY),
)


class DeviceSensor(DeviceEntity, SensorEntity):
    """An `int`, `float` or `string` that is read."""

    def __init__(self, live: LiveDevice) -> None:
        super().__init__(live)
        if live.device.is_numeric:  # Home Assistant refuses a text with a unit.
            self._attr_native_unit_of_measurement = live.device.unit or None
            self._attr_device_class = _class_of(live.device)
            self._attr_state_class = SensorStateClass.MEASUREMENT

    @property
    def native_value(self) -> Value | None:
        """Return the last good value."""
        return self._live.value


def _class_of(device: Device) -> SensorDeviceClass | None:
    """Return the class by which "the temperature in the study" finds it."""
    for units, parts, device_class in _CLASSES:
        if device.unit in units and (not parts or any(part in device.key for part in parts())):
            return device_class
    return None


_NO_LIMIT = 10**15  # A number entity must have limits, and its own are 0 and 100.


class DeviceNumber(DeviceEntity, NumberEntity):
    """An `int` or `float` that is written."""

    def __init__(self, live: LiveDevice) -> None:
        super().__init__(live)
        device = live.device
        self._attr_native_min_value = -_NO_LIMIT if device.min is None else device.min
        self._attr_native_max_value = _NO_LIMIT if device.max is None else device.max
        self._attr_native_step = 1 if device.type == "int" else 0.01
        self._attr_native_unit_of_measurement = device.unit or None
        self._attr_mode = NumberMode.BOX if None in (device.min, device.max) else NumberMode.AUTO

    @property
    def native_value(self) -> float | None:
        """Return the last good value."""
        return None if isinstance(value := self._live.value, str) else value

    async def async_set_native_value(self, value: float) -> None:
        """Send the number."""
        await self._write(value)


class DeviceSelect(DeviceEntity, SelectEntity):
    """A device with `choices` that is written."""

    @property
    def options(self) -> list[str]:
        """Return the choices."""
        return list(map(str, self._device.choices))

    @property
    def current_option(self) -> str | None:
        """Return the last good value."""
        return None if self._live.value is None else str(self._live.value)

    async def async_select_option(self, option: str) -> None:
        """Send the choice."""
        await self._write(option)


class _BoolEntity(DeviceEntity):
    @property
    def is_on(self) -> bool | None:
        """Return the last good value."""
        return None if self._live.value is None else bool(self._live.value)


class DeviceBinarySensor(_BoolEntity, BinarySensorEntity):
    """A `bool` that is read."""


class DeviceSwitch(_BoolEntity, SwitchEntity):
    """A `bool` that is written."""

    async def async_turn_on(self, **kwargs: Any) -> None:
        """Send the payload for on."""
        await self._write(True)

    async def async_turn_off(self, **kwargs: Any) -> None:
        """Send the payload for off."""
        await self._write(False)


class DeviceText(DeviceEntity, TextEntity):
    """A `string` that is written."""

    @property
    def native_value(self) -> str | None:
        """Return the last good value."""
        return None if self._live.value is None else str(self._live.value)

    async def async_set_value(self, value: str) -> None:
        """Send the text."""
        await self._write(value)


ENTITY_CLASSES: dict[str, type[DeviceEntity]] = {
    Platform.BINARY_SENSOR: DeviceBinarySensor,
    Platform.NUMBER: DeviceNumber,
    Platform.SELECT: DeviceSelect,
    Platform.SENSOR: DeviceSensor,
    Platform.SWITCH: DeviceSwitch,
    Platform.TEXT: DeviceText,
}


class DeviceEntities:
    """Adds and removes entities as devices come and go.

    What a user sets on an entity stays, until the definition changes that same thing.
    """

    def __init__(self, hass: HomeAssistant, entry: ConfigEntry) -> None:
        self._hass, self._entry = hass, entry
        self._registry = er.async_get(hass)
        self._platforms: dict[str, EntityPlatform] = {}

    def attach(self, platform: EntityPlatform) -> None:
        """Use a platform for the devices that fit it."""
        self._platforms[platform.domain] = platform

    def entity_id(self, device: Device) -> str | None:
        """Return the id of a device's entity."""
        unique_id = UNIQUE_PREFIX + device.key
        return self._registry.async_get_entity_id(device.platform, DOMAIN, unique_id)

    async def show(self, devices: Iterable[LiveDevice]) -> None:
        """Add the devices' entities, except on platforms that are not set up yet."""
        for live in devices:
            if platform := self._platforms.get(live.device.platform):
                self._apply_area_and_aliases(self._register(live.device), live.device)
                await platform.async_add_entities([ENTITY_CLASSES[platform.domain](live)])

    async def hide(self, device: Device) -> None:
        """Remove a device's entity, but keep its registry entry."""
        platform, entity_id = self._platforms.get(device.platform), self.entity_id(device)
        if platform and entity_id and entity_id in platform.entities:
            await platform.async_remove_entity(entity_id)

    def keep_only(self, keys: Collection[str]) -> None:
        """Remove the entities of all other devices from the registry."""
        for entry in er.async_entries_for_config_entry(self._registry, self._entry.entry_id):
            key = entry.unique_id.removeprefix(UNIQUE_PREFIX)
            if key != entry.unique_id and key not in keys:
                self._registry.async_remove(entry.entity_id)

    def _register(self, device: Device) -> er.RegistryEntry:
        registry, unique_id = self._registry, UNIQUE_PREFIX + device.key
        # A new type or access can move it to another platform.
        entries = er.async_entries_for_config_entry(registry, self._entry.entry_id)
        old = next(
            (e for e in entries if e.unique_id == unique_id and e.domain != device.platform), None
        )
        entry = registry.async_get_or_create(
            device.platform,
            DOMAIN,
            unique_id,
            config_entry=self._entry,
            suggested_object_id=old.entity_id.partition(".")[2] if old else device.name,
            original_name=device.title,
            disabled_by=old.disabled_by if old else None,
            get_initial_options=lambda: {ASSISTANT: {"should_expose": True}},
        )
        return self._replace(old, entry) if old else entry

    def _replace(self, old: er.RegistryEntry, new: er.RegistryEntry) -> er.RegistryEntry:
        """Remove an entity, and give its successor all that the user had set on it."""
        registry = self._registry
        registry.async_remove(old.entity_id)
        hand_over(self._hass, self._entry, old, new)
        for domain, options in old.options.items():
            # A platform's own options, such as a sensor's precision, mean nothing to another.
            if domain.partition(".")[0] != old.domain and domain != LEVEL_NOTE:
                registry.async_update_entity_options(new.entity_id, domain, options)
        settings = {key: getattr(old, key) for key in _USERS_SETTINGS}
        return registry.async_update_entity(new.entity_id, **settings)

    def _apply_area_and_aliases(self, entry: er.RegistryEntry, device: Device) -> None:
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
