"""Tell damage to the file from a fault of the disk, and from a mistake in a statement."""

import json
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from . import migrations
from .pages import MAGIC

JSON_COLUMNS = (
    ("receipts", "arguments"),
    ("receipts", "effects"),
    ("requests", "response"),
    ("messages", "data"),
    ("fact_versions", "entry"),
    ("redos", "receipts"),
    ("documents", "error"),
    ("sightings", "offer"),
    ("schedules", "body"),
    ("marks", "value"),
)

_CHECK_SECONDS = 0.5
_DISK_FAULTS = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
)


class DamagedError(sqlite3.DatabaseError):
    """The file failed its check."""


def is_disk_fault(err: Exception) -> bool:
    """Return whether the disk is full, read-only or failing."""
    return isinstance(err, OSError) or _code_of(err) in _DISK_FAULTS


def is_busy(err: Exception) -> bool:
    """Return whether another connection was in the way."""
    return _code_of(err) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def is_damage(err: Exception, sql: sqlite3.Connection) -> bool:
    """Return whether the file itself is to blame for a job's error."""
    if getattr(err, "sqlite_errorcode", 0) == sqlite3.SQLITE_CORRUPT_VTAB:
        return not _looks_sound(sql)  # A wrong statement on a full-text table gives this too.
    if isinstance(err, json.JSONDecodeError) or str(err).startswith(
        ("Could not decode to UTF-8", "malformed JSON")
    ):
        return _has_bad_values(sql)
    return is_corrupt(err)


def is_corrupt(err: Exception) -> bool:
    """Return whether an error says outright that the file is damaged."""
    if isinstance(err, DamagedError) or str(err) == "unsupported file format":  # It has no code.
        return True
    return _code_of(err) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def has_bad_header(path: Path) -> bool:
    """Check the fields that never change. SQLite reports damage to them as all sorts of things."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        header = file.read(100)
        return not (
            header.startswith(MAGIC)
            and header[18:20] in (b"\1\1", b"\2\2")  # The journal's mode.
            and header[20:24] == bytes((0, 64, 32, 32))  # How pages are filled.
            and int.from_bytes(header[44:48]) in (0, 4)  # The schema's format.
            and int.from_bytes(header[56:60]) in (0, 1)  # UTF-8.
        )
    return False


def check(sql: sqlite3.Connection) -> None:
    """Raise unless the file is sound, and has the schema that its version stands for."""
    try:
        version, layout = migrations.version_of(sql), migrations.layout_of(sql)
    except (sqlite3.Error, UnicodeDecodeError) as err:  # A complaint may quote the damaged schema.
        if is_disk_fault(err) or is_busy(err):
            raise
        raise DamagedError(str(err)) from err
    if not migrations.has_version(layout, version):
        raise DamagedError("the schema does not match the version")
    if not _looks_sound(sql):
        raise DamagedError("the file failed its check")


def _looks_sound(sql: sqlite3.Connection) -> bool:
    """Check as much as there is time for. Damage in the rest shows when it is read."""
    deadline = time.monotonic() + _CHECK_SECONDS
    sql.set_progress_handler(lambda: time.monotonic() > deadline, 20_000)
    try:
        # Unlike the quick check, this finds an index that disagrees with its table.
        (verdict,) = sql.execute("PRAGMA integrity_check(1)").fetchall()[0]
    except sqlite3.Error as err:
        return is_disk_fault(err) or is_busy(err) or _code_of(err) == sqlite3.SQLITE_INTERRUPT
    except UnicodeDecodeError:
        return False
    finally:
        sql.set_progress_handler(None, 0)
    return verdict == "ok" or time.monotonic() > deadline


def _has_bad_values(sql: sqlite3.Connection) -> bool:
    """Look for bytes that have changed within a value, which SQLite's check does not see."""
    try:
        tables = sql.execute("SELECT name FROM pragma_table_list WHERE type = 'table'").fetchall()
        for (table,) in tables:
            for _ in sql.execute(f'SELECT * FROM "{table}"'):  # noqa: S608
                pass
        return any(
            sql.execute(f"SELECT 1 FROM {table} WHERE NOT json_valid({column})").fetchall()  # noqa: S608
            for table, column in JSON_COLUMNS
        )
    except sqlite3.Error as err:
        return not is_disk_fault(err)


def _code_of(err: Exception) -> int:
    """Return SQLite's primary result code, or 0."""
    return int(getattr(err, "sqlite_errorcode", 0)) & 0xFF
