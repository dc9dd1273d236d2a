"""Keep the database consistent while Home Assistant copies it for a backup."""

import logging
import sqlite3
from pathlib import Path

from homeassistant.core import HomeAssistant

from .agent.storage import StoreError
from .const import DOMAIN
from .store.blanking import flush_log
from .store.damage import BACKUP_READER
from .store.database import Database, DiskError

_LOGGER = logging.getLogger(__name__)


async def async_pre_backup(hass: HomeAssistant) -> None:
    """Hold the file still. Turns go on, into its log."""
    await async_post_backup(hass)  # The end of the last one may never have been announced.
    for entry in hass.config_entries.async_loaded_entries(DOMAIN):
        try:
            hass.data[BACKUP_READER] = await hold(entry.runtime_data.shared.database)
        except StoreError as err:  # Raising would abort the backup of the whole home.
            _LOGGER.warning("The backup's copy of the database may not be sound: %s", err)


async def async_post_backup(hass: HomeAssistant) -> None:
    """Let go of the file."""
    if (reader := hass.data.pop(BACKUP_READER, None)) is None:
        return
    await hass.async_add_executor_job(reader.close)
    for entry in hass.config_entries.async_loaded_entries(DOMAIN):
        try:
            await _resume(entry.runtime_data.shared.database)
        except StoreError as err:
            _LOGGER.warning("Could not empty the database's log after the backup: %s", err)


async def hold(database: Database) -> sqlite3.Connection:
    """Return a reader. Until it is closed, the main file stands still and the log only grows.

    SQLite moves nothing from the log into the file past its oldest reader. So a copy of the file
    and of any length of the log is the database as it was after some commit.
    """

    def job(sql: sqlite3.Connection) -> sqlite3.Connection:
        if database.is_copy:
            raise DiskError(f"{database.path.name}: {database.fault}")
        flush_log(sql)
        return _reader(database.path)

    reader = await database.run(job)
    await database.wait_for_readers(False)
    return reader


async def _resume(database: Database) -> None:
    """Once the reader is closed, empty the log, which may hold what was erased meanwhile."""
    await database.run(flush_log)
    await database.wait_for_readers(True)


def _reader(path: Path) -> sqlite3.Connection:
    reader = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
    try:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM sqlite_schema").fetchall()
    except sqlite3.Error:
        reader.close()
        raise
    return reader
