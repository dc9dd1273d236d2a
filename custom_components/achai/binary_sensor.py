"""MQTT devices that report on or off."""

from homeassistant.components.binary_sensor import BinarySensorEntity
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .iot.entity import DeviceEntity
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Let the hub add and remove these entities."""
    await entry.runtime_data.iot.add_platform(DeviceBinarySensor)


class DeviceBinarySensor(DeviceEntity, BinarySensorEntity):
    """A `bool` that is read."""

    @property
    def is_on(self) -> bool | None:
        """Return the last good value."""
        return None if self._live.value is None else bool(self._live.value)
