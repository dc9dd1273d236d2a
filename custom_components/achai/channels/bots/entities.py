"""What bots' entities share, and adding them as bots and chats come and go."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from homeassistant.components.button import ButtonDeviceClass, ButtonEntity
from homeassistant.components.notify import NotifyEntity
from homeassistant.components.notify.const import NotifyEntityFeature
from homeassistant.components.sensor import SensorDeviceClass, SensorEntity
from homeassistant.components.switch import SwitchEntity
from homeassistant.const import EntityCategory, Platform
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.helpers.entity import Entity
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from ...agent.entities import device_of
from ...agent.storage import StoreError
from ...const import DOMAIN
from ...environment import Environment
from ...language import TranslatedError
from .bot import Bot
from .connection import State
from .known_chats import KnownChat

SIGNAL = f"{DOMAIN}_bot_changed"


class BotEntity(Entity):
    """Part of a bot's device."""

    _attr_has_entity_name = True
    _attr_should_poll = False

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._attr_unique_id = f"{bot.id}_{self.translation_key}"
        self._attr_device_info = device_of(bot.subentry)

    async def async_added_to_hass(self) -> None:
        """Follow the bots."""
        self.async_on_remove(async_dispatcher_connect(self.hass, SIGNAL, self.async_write_ha_state))

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (TranslatedError, StoreError) as err:
            cause = (
                err.text(self.hass.config.language)
                if isinstance(err, TranslatedError)
                else str(err)
            )
            raise HomeAssistantError(
                translation_domain=DOMAIN,
                translation_key="refused",
                translation_placeholders={"cause": cause},
            ) from err


class ChatEntity(BotEntity):
    """Stands for one chat of a bot."""

    def __init__(self, bot: Bot, chat: KnownChat) -> None:
        self._attr_translation_key = f"bot_{chat.kind}"
        self._attr_translation_placeholders = {"name": chat.name, "id": chat.id[-4:]}
        super().__init__(bot)
        self._chat, self._attr_unique_id = chat, chat.key


class BotEntities:
    """Keeps HA's entities in step with the bots. HA itself removes those of a removed bot."""

    def __init__(
        self,
        env: Environment,
        bots: Mapping[str, Bot],
        chats_of: Callable[[str], list[KnownChat]],
    ) -> None:
        self._hass, self._entry = env.hass, env.entry
        self._bots, self._chats_of = bots, chats_of
        self._platforms: list[tuple[type[BotEntity], AddConfigEntryEntitiesCallback]] = []
        self._chat_platform: tuple[type[ChatEntity], AddConfigEntryEntitiesCallback] | None = None
        self._added: set[tuple[str, object]] = set()

    def add_platform(self, kind: type[BotEntity], add: AddConfigEntryEntitiesCallback) -> None:
        """Give every bot an entity of this kind, now and later."""
        self._platforms.append((kind, add))
        self.update()

    def add_chat_platform(
        self, kind: type[ChatEntity], add: AddConfigEntryEntitiesCallback
    ) -> None:
        """Give every known chat an entity of this kind, now and later."""
        self._chat_platform = (kind, add)
        self.update()

    def update(self) -> None:
        """Add what is missing, and remove the entities of chats that are no longer known."""
        before, self._added = self._added, set()
        for bot in self._bots.values():
            if bot.id not in self._entry.subentries:
                continue
            for kind, add in self._platforms:
                self._added.add(key := (bot.id, kind))
                if key not in before:
                    add([kind(bot)], config_subentry_id=bot.id)
            if self._chat_platform:
                self._update_chats(bot, before, *self._chat_platform)

    def let_go(self) -> None:
        """Add no more, as the platforms are unloaded."""
        self._platforms, self._chat_platform = [], None

    def _update_chats(
        self,
        bot: Bot,
        before: set[tuple[str, object]],
        kind: type[ChatEntity],
        add: AddConfigEntryEntitiesCallback,
    ) -> None:
        chats = {chat.key: chat for chat in self._chats_of(bot.id)}
        self._added.update((bot.id, key) for key in chats)
        new = [kind(bot, chat) for key, chat in chats.items() if (bot.id, key) not in before]
        if new:
            add(new, config_subentry_id=bot.id)
        registry = er.async_get(self._hass)
        for entity in er.async_entries_for_config_entry(registry, self._entry.entry_id):
            is_own = entity.domain == Platform.NOTIFY and entity.config_subentry_id == bot.id
            if is_own and entity.unique_id not in chats:
                registry.async_remove(entity.entity_id)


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


class BotRestart(BotEntity, ButtonEntity):
    """Connects anew, at once."""

    _attr_translation_key = "bot_restart"
    _attr_device_class = ButtonDeviceClass.RESTART
    _attr_entity_category = EntityCategory.CONFIG

    async def async_press(self) -> None:
        """Restart the bot, or start it if it is stopped."""
        with self._translating():
            await self._bot.restart()


class ChatNotify(ChatEntity, NotifyEntity):
    """A paired person's private chat, or a group in which one has written to the bot."""

    _attr_supported_features = NotifyEntityFeature.TITLE

    async def async_send_message(self, message: str, title: str | None = None) -> None:
        """Send it, or raise the platform's reason."""
        with self._translating():
            await self._bot.send(self._chat, f"{title}\n{message}" if title else message)
