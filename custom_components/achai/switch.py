"""MQTT devices and bots that are switched on and off."""

from typing import Any

from homeassistant.components.switch import SwitchEntity
from homeassistant.const import EntityCategory
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .channels.bots.entities import BotEntity
from .iot.entity import DeviceEntity
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Let the hub and the bots add and remove these entities."""
    entry.runtime_data.bots.entities.add_platform(BotSwitch, async_add_entities)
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


class BotSwitch(BotEntity, SwitchEntity):
    """Starts and stops one bot. It stays as it was left, through restarts."""

    _attr_translation_key = "bot_enabled"
    _attr_entity_category = EntityCategory.CONFIG

    @property
    def is_on(self) -> bool:
        """Return whether the bot is meant to run."""
        return self._bot.enabled

    async def async_turn_on(self, **kwargs: Any) -> None:
        """Start it."""
        with self._translating():
            await self._bot.switch(on=True)

    async def async_turn_off(self, **kwargs: Any) -> None:
        """Stop it."""
        with self._translating():
            await self._bot.switch(on=False)
