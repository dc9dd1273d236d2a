"""The button that restarts a bot."""

from homeassistant.components.button import ButtonDeviceClass, ButtonEntity
from homeassistant.const import EntityCategory
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .channels.bots.entities import BotEntity
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Let the bots add these entities."""
    entry.runtime_data.bots.entities.add_platform(BotRestart, async_add_entities)


class BotRestart(BotEntity, ButtonEntity):
    """Connects anew, at once."""

    _attr_translation_key = "bot_restart"
    _attr_device_class = ButtonDeviceClass.RESTART
    _attr_entity_category = EntityCategory.CONFIG

    async def async_press(self) -> None:
        """Restart the bot, or start it if it is stopped."""
        with self._translating():
            await self._bot.restart()
