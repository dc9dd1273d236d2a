"""Keep the database fit to be copied while Home Assistant takes a backup."""

import logging

from homeassistant.core import HomeAssistant

from .agent.storage import StoreError
from .const import DOMAIN
from .store import snapshot
from .store.snapshot import BACKUP_READER

_LOGGER = logging.getLogger(__name__)


async def async_pre_backup(hass: HomeAssistant) -> None:
    """Hold the file still. Turns go on, into its log."""
    await async_post_backup(hass)  # The end of the last one may never have been announced.
    for entry in hass.config_entries.async_loaded_entries(DOMAIN):
        try:
            hass.data[BACKUP_READER] = await snapshot.hold(entry.runtime_data.shared.database)
        except StoreError as err:  # Raising would abort the backup of the whole home.
            _LOGGER.warning("The backup's copy of the database may not be sound: %s", err)


async def async_post_backup(hass: HomeAssistant) -> None:
    """Let go of the file."""
    if (reader := hass.data.pop(BACKUP_READER, None)) is None:
        return
    await hass.async_add_executor_job(reader.close)
    for entry in hass.config_entries.async_loaded_entries(DOMAIN):
        try:
            await snapshot.resume(entry.runtime_data.shared.database)
        except StoreError as err:
            _LOGGER.warning("Could not empty the database's log after the backup: %s", err)
