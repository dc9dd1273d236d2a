"""The schema. `schema/N/` takes a file to version N, and never changes once it is released."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from ..agent.storage import StoreError

_FOLDERS = sorted(Path(__file__).parent.glob("schema/[0-9]*"), key=lambda path: int(path.name))
MIGRATIONS = [
    "".join(file.read_text("utf-8") for file in sorted(folder.glob("*.sql"))) for folder in _FOLDERS
]

_HIGHEST_VERSION = 9999
"""No release will get there. A higher number is damage."""

type Layout = frozenset[tuple[str, str]]
"""The name of each table, index and trigger, and each table's name with each of its columns."""


class NewerDatabaseError(StoreError):
    """The file was written by a later release."""

    def __init__(self, version: int) -> None:
        super().__init__(f"schema version {version} is newer than {len(MIGRATIONS)}")
        self.version = version


def version_of(connection: sqlite3.Connection) -> int:
    """Return the file's version, unless it is one that this release does not know."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    refuse_if_newer(version)
    return int(version)


def refuse_if_newer(version: int) -> None:
    """Raise if a later release may have written this version."""
    if len(MIGRATIONS) < version <= _HIGHEST_VERSION:
        raise NewerDatabaseError(version)


def layout_of(connection: sqlite3.Connection) -> Layout:
    """Return what a file's schema has."""
    rows = connection.execute(
        "SELECT name, '' FROM sqlite_schema UNION ALL SELECT t.name, c.name"
        " FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    )
    return frozenset((name, column) for name, column in rows)


def layout_of_version(version: int) -> Layout:
    """Return what the schema has at a version."""
    return _layout_after(";".join(MIGRATIONS[:version]))


@cache
def _layout_after(script: str) -> Layout:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script)
        return layout_of(connection)


def has_version(layout: Layout, version: int) -> bool:
    """Return whether a file with this layout can be at this version."""
    if not 0 < version <= len(MIGRATIONS):
        return not version and not layout  # Tables come in one commit with the first version.
    own = layout_of_version(version)
    if layout == own or version == len(MIGRATIONS):
        return own <= layout
    return own <= layout and not (layout - own) & layout_of_version(version + 1)


def migrate(connection: sqlite3.Connection, until: int | None = None) -> None:
    """Bring the schema up to date, or up to a version. Each step is whole or not at all."""
    version = version_of(connection)
    for number, script in enumerate(MIGRATIONS[version:until], version + 1):
        with connection:
            connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number};")
