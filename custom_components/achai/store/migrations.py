"""The schema. `schema/N/` takes a file to version N, and never changes once it is released."""

import sqlite3
from pathlib import Path

from ..agent.records import StoreError

_FOLDERS = sorted(Path(__file__).parent.glob("schema/[0-9]*"), key=lambda path: int(path.name))
MIGRATIONS = [
    "".join(file.read_text("utf-8") for file in sorted(folder.glob("*.sql"))) for folder in _FOLDERS
]


class NewerDatabaseError(StoreError):
    """The file was written by a later release."""

    def __init__(self, version: int) -> None:
        super().__init__(f"schema version {version} is newer than {len(MIGRATIONS)}")
        self.version = version


def version_of(connection: sqlite3.Connection) -> int:
    """Return the file's version, unless it is one that this release does not know."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise NewerDatabaseError(version)
    return int(version)


def migrate(connection: sqlite3.Connection) -> None:
    """Bring the schema up to date. Each step is whole or not at all."""
    version = version_of(connection)
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        with connection:
            connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number};")
