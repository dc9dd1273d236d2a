"""MQTT devices that are sent a text."""

from homeassistant.components.text import TextEntity
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .iot.entity import DeviceEntity
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Let the hub add and remove these entities."""
    await entry.runtime_data.iot.add_platform(DeviceText)


class DeviceText(DeviceEntity, TextEntity):
    """A `string` that is written."""

    @property
    def native_value(self) -> str | None:
        """Return the last good value."""
        return None if self._live.value is None else str(self._live.value)

    async def async_set_value(self, value: str) -> None:
        """Send the text."""
        await self._write(value)
