"""The usage sensors, the state of bots, and MQTT devices that report a number or a text."""

import re

from homeassistant.components.sensor import SensorDeviceClass, SensorEntity, SensorStateClass
from homeassistant.const import EntityCategory
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .channels.bots.connection import State
from .channels.bots.entities import BotEntity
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
    runtime.bots.entities.add_platform(BotState, async_add_entities)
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


class BotState(BotEntity, SensorEntity):
    """Whether a bot is connected, and if not, why."""

    _attr_translation_key = "bot_state"
    _attr_device_class = SensorDeviceClass.ENUM
    _attr_entity_category = EntityCategory.DIAGNOSTIC
    _attr_options = [state.value for state in State]  # noqa: RUF012

    @property
    def native_value(self) -> str:
        """Return the state of its connection."""
        return self._bot.state.value

    @property
    def extra_state_attributes(self) -> dict[str, str | None]:
        """Return what stands in the way of connecting, and of sending."""
        return self._bot.problems(self.hass.config.language)


def _class_of(device: Device) -> SensorDeviceClass | None:
    """Return the class by which "the temperature in the study" finds it."""
    for units, pattern, device_class in _CLASSES:
        if device.unit in units and re.search(pattern, device.key):
            return device_class
    return None
