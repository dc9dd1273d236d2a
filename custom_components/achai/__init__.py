"""Achai: a household agent that runs inside Home Assistant."""

import asyncio

from homeassistant.components import websocket_api
from homeassistant.const import EVENT_HOMEASSISTANT_STOP, Platform
from homeassistant.core import Event, HomeAssistant
from homeassistant.exceptions import ConfigEntryError, ConfigEntryNotReady
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.typing import ConfigType

from .agent.storage import StoreError
from .agents import pin_models
from .const import DOMAIN, SUBENTRY_MODEL
from .features.base.protocols import ChatPlatform
from .home.levels import follow_renames
from .panel import async_hide_panel, async_show_panel
from .providers import load_protocol
from .runtime import FEATURES, AchaiConfigEntry, Runtime
from .search.embedding.offer import with_downloaded_model
from .services import async_register_services
from .store.migrations import NewerDatabaseError

CONFIG_SCHEMA = cv.config_entry_only_config_schema(DOMAIN)
PLATFORMS = [
    Platform.BINARY_SENSOR,
    Platform.BUTTON,
    Platform.CONVERSATION,
    Platform.NOTIFY,
    Platform.NUMBER,
    Platform.SELECT,
    Platform.SENSOR,
    Platform.SWITCH,
    Platform.TEXT,
]


async def async_setup(hass: HomeAssistant, config: ConfigType) -> bool:
    """Register the actions, so that automations validate even while the entry is not loaded."""
    async_register_services(hass)
    for command in (command for feature in FEATURES for command in feature.commands):
        websocket_api.async_register_command(hass, command)
    return True


async def async_migrate_entry(hass: HomeAssistant, entry: AchaiConfigEntry) -> bool:
    """Upgrade an entry of version 1.1."""
    if entry.minor_version == 1:
        options = await with_downloaded_model(hass, entry.options)
        hass.config_entries.async_update_entry(entry, options=options, minor_version=2)
    return True


async def async_setup_entry(hass: HomeAssistant, entry: AchaiConfigEntry) -> bool:
    """Start the agents."""
    follow_renames(hass, entry)
    pin_models(hass, entry)
    await asyncio.sleep(0)  # Each reads the whole entity registry, and the runtime takes longer.
    for model in entry.get_subentries_of_type(SUBENTRY_MODEL):
        await load_protocol(model.data)
    runtime = Runtime(hass, entry)
    try:
        await runtime.start()
    except NewerDatabaseError as err:
        raise ConfigEntryError(
            translation_domain=DOMAIN,
            translation_key="store_newer",
            translation_placeholders={"version": str(err.version)},
        ) from err
    except StoreError as err:
        await runtime.stop()
        raise ConfigEntryNotReady(
            translation_domain=DOMAIN,
            translation_key="store_failed",
            translation_placeholders={"error": str(err)},
        ) from err
    entry.runtime_data = runtime

    async def stop(_: Event) -> None:
        await runtime.stop()

    entry.async_on_unload(hass.bus.async_listen(EVENT_HOMEASSISTANT_STOP, stop))
    entry.async_on_unload(entry.add_update_listener(_settings_changed))
    await hass.config_entries.async_forward_entry_setups(entry, _platforms(runtime))
    for platform in runtime.shared.find(ChatPlatform):
        platform.open_chats()
    await async_show_panel(hass)
    return True


async def async_unload_entry(hass: HomeAssistant, entry: AchaiConfigEntry) -> bool:
    """Stop the agents."""
    platforms = _platforms(entry.runtime_data)
    if unloaded := await hass.config_entries.async_unload_platforms(entry, platforms):
        await entry.runtime_data.stop()
        if not entry.runtime_data.is_restarting:  # Or a change made in the panel would close it.
            async_hide_panel(hass)
    return unloaded


def _platforms(runtime: Runtime) -> list[Platform]:
    """Leave AI Task out where there is none, as it brings the camera and media stacks along."""
    return [*PLATFORMS, Platform.AI_TASK] if runtime.tasks else PLATFORMS


async def _settings_changed(hass: HomeAssistant, entry: AchaiConfigEntry) -> None:
    await entry.runtime_data.follow_settings()
