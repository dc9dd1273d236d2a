"""Keep the files fit to be copied while they are being written."""

import sqlite3
from pathlib import Path

from homeassistant.util.hass_dict import HassKey

from ..const import DOMAIN
from .database import Database, DiskError
from .wordless import flush_log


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


async def resume(database: Database) -> None:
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


BACKUP_READER: HassKey[sqlite3.Connection] = HassKey(f"{DOMAIN}_backup_reader")
"""There while a backup is being taken. It outlasts a reload."""
