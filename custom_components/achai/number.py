"""MQTT devices that are set to a number."""

from homeassistant.components.number import NumberEntity, NumberMode
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .iot.entity import DeviceEntity
from .iot.live import LiveDevice
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0

_NO_LIMIT = 10**15  # A number entity must have limits, and its own are 0 and 100.


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Let the hub add and remove these entities."""
    await entry.runtime_data.iot.add_platform(DeviceNumber)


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
