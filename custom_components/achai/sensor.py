"""The usage sensors, and MQTT devices that report a number or a text."""

import re

from homeassistant.components.sensor import SensorDeviceClass, SensorEntity, SensorStateClass
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .iot.device import Device, Value
from .iot.entity import DeviceEntity
from .iot.live import LiveDevice
from .runtime import AchaiConfigEntry
from .usage.sensors import usage_sensors

PARALLEL_UPDATES = 0

# A unit, and what the name must hold where the unit does not tell.
_CLASSES = (
    (("°C", "°F"), "", SensorDeviceClass.TEMPERATURE),
    (("W", "kW"), "", SensorDeviceClass.POWER),
    (("%",), "humid|湿度", SensorDeviceClass.HUMIDITY),
    (("%",), "batter|电量|电池", SensorDeviceClass.BATTERY),
)


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Add the usage sensors, and let the hub add and remove its own."""
    runtime = entry.runtime_data
    async_add_entities(usage_sensors(runtime.tally, runtime.approvals))
    await runtime.iot.add_platform(DeviceSensor)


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
    for units, pattern, device_class in _CLASSES:
        if device.unit in units and re.search(pattern, device.key):
            return device_class
    return None
