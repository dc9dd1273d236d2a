"""Each chat of a bot as a notify entity."""

from homeassistant.components.notify import NotifyEntity
from homeassistant.components.notify.const import NotifyEntityFeature
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .channels.bots.entities import ChatEntity
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Let the bots add and remove these entities."""
    entry.runtime_data.bots.entities.add_chat_platform(ChatNotify, async_add_entities)


class ChatNotify(ChatEntity, NotifyEntity):
    """A paired person's private chat, or a group in which one has written to the bot."""

    _attr_supported_features = NotifyEntityFeature.TITLE

    async def async_send_message(self, message: str, title: str | None = None) -> None:
        """Send it, or raise the platform's reason."""
        with self._translating():
            await self._bot.send(self._chat, f"{title}\n{message}" if title else message)
