"""MQTT devices that are switched on and off."""

from typing import Any

from homeassistant.components.switch import SwitchEntity
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .iot.entity import DeviceEntity
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Let the hub add and remove these entities."""
    await entry.runtime_data.iot.add_platform(DeviceSwitch)


class DeviceSwitch(DeviceEntity, SwitchEntity):
    """A `bool` that is written."""

    @property
    def is_on(self) -> bool | None:
        """Return the last good value."""
        return None if self._live.value is None else bool(self._live.value)

    async def async_turn_on(self, **kwargs: Any) -> None:
        """Send the payload for on."""
        await self._write(True)

    async def async_turn_off(self, **kwargs: Any) -> None:
        """Send the payload for off."""
        await self._write(False)
