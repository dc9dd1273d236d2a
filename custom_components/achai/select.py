"""MQTT devices that are set to one of their choices."""

from homeassistant.components.select import SelectEntity
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .iot.entity import DeviceEntity
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Let the hub add and remove these entities."""
    await entry.runtime_data.iot.add_platform(DeviceSelect)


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
