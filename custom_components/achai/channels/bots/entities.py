"""Each bot's sensor, switch and button, and a notify entity for each of its chats."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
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
from .bot import Bot, State
from .pairing import KnownChat, KnownChats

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
        """Return the last errors in connecting and in sending."""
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
    """Reconnects a bot at once."""

    _attr_translation_key = "bot_restart"
    _attr_device_class = ButtonDeviceClass.RESTART
    _attr_entity_category = EntityCategory.CONFIG

    async def async_press(self) -> None:
        """Restart the bot, or start it if it is stopped."""
        with self._translating():
            await self._bot.restart()


class ChatNotify(BotEntity, NotifyEntity):
    """A paired person's private chat, or a group in which one has written to the bot."""

    _attr_supported_features = NotifyEntityFeature.TITLE

    def __init__(self, bot: Bot, chat: KnownChat) -> None:
        self._attr_translation_key = f"bot_{chat.kind}"
        self._attr_translation_placeholders = {"name": chat.name, "id": chat.id[-4:]}
        super().__init__(bot)
        self._chat, self._attr_unique_id = chat, chat.key

    async def async_send_message(self, message: str, title: str | None = None) -> None:
        """Send it, or raise the platform's reason."""
        with self._translating():
            await self._bot.send(self._chat, f"{title}\n{message}" if title else message)


_ONE_PER_BOT = {Platform.BUTTON: BotRestart, Platform.SENSOR: BotState, Platform.SWITCH: BotSwitch}


class BotEntities:
    """Adds entities as bots and chats appear. HA itself removes those of a removed bot."""

    def __init__(self, env: Environment, bots: Mapping[str, Bot], chats: KnownChats) -> None:
        self._hass, self._entry = env.hass, env.entry
        self._bots, self._chats = bots, chats
        self._platforms: dict[Platform, AddConfigEntryEntitiesCallback] = {}
        self._added: set[tuple[str, object]] = set()

    def add_platform(self, platform: Platform, add: AddConfigEntryEntitiesCallback) -> None:
        """Give every bot its entities of this platform, now and later."""
        if platform is Platform.NOTIFY or platform in _ONE_PER_BOT:
            self._platforms[platform] = add
            self.update()

    def update(self) -> None:
        """Add what is missing, and remove the entities of chats that are no longer known."""
        before, self._added = self._added, set()
        for bot in self._bots.values():
            if bot.id not in self._entry.subentries:
                continue
            for platform, add in self._platforms.items():
                wanted: Mapping[str, Callable[[], BotEntity]]
                if platform is Platform.NOTIFY:
                    wanted = {c.key: partial(ChatNotify, bot, c) for c in self._chats.of(bot.id)}
                    self._remove_other_chats(bot, wanted)
                else:
                    wanted = {platform: partial(_ONE_PER_BOT[platform], bot)}
                self._added.update((bot.id, key) for key in wanted)
                if new := [make() for key, make in wanted.items() if (bot.id, key) not in before]:
                    add(new, config_subentry_id=bot.id)

    def close(self) -> None:
        """Add no more, as the platforms are unloaded."""
        self._platforms = {}

    def _remove_other_chats(self, bot: Bot, keys: Container[str]) -> None:
        registry = er.async_get(self._hass)
        for entity in er.async_entries_for_config_entry(registry, self._entry.entry_id):
            is_own = entity.domain == Platform.NOTIFY and entity.config_subentry_id == bot.id
            if is_own and entity.unique_id not in keys:
                registry.async_remove(entity.entity_id)
