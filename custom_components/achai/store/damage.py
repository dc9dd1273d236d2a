"""Tells a damaged file from a failing disk or a wrong statement, and replaces the file safely."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from homeassistant.util.hass_dict import HassKey

from ..const import DOMAIN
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
    ("rules", "body"),
    ("put_backs", "body"),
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
    except (sqlite3.Error, UnicodeDecodeError) as err:  # The error may quote the damaged schema.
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


INCIDENTS = "database_incident"
"""The `KeyValueStore` kind that records what happened to the file. Each raises a repair."""

_COMPANIONS = ("-wal", "-shm", "-journal")


def identity(path: Path) -> tuple[int | None, int | None]:
    """Return the inodes of the file and of its log, which change if either is replaced."""
    return _inode(str(path)), _inode(f"{path}-wal")


@contextmanager
def replacement(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a database to fill. If that succeeds, it is kept for `install_replacement`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    remove(draft)
    try:
        with closing(sqlite3.connect(draft)) as sql:
            sql.execute("PRAGMA secure_delete = ON")
            sql.execute("PRAGMA synchronous = OFF")  # Once, at the end, is enough.
            yield sql
            sql.commit()
            sql.execute("PRAGMA journal_mode = DELETE").close()  # It must be whole without a log.
        with draft.open("r+b") as file:
            os.fsync(file)
        draft.rename(_next(path))
    finally:
        with suppress(OSError):
            remove(draft)


def install_replacement(path: Path) -> None:
    """Move a finished replacement into place if the file is gone, also after a crash."""
    if _next(path).exists():
        if path.exists():
            _next(path).unlink()
        else:
            remove(path)
            _next(path).rename(path)


def free_name(path: Path, why: str) -> str:
    """Return a name under which to keep the file."""
    name = f"{path.name}.{why}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    while path.with_name(name).exists():
        name += "a"
    return name


def set_aside(path: Path, name: str) -> None:
    """Rename the closed file and its log."""
    # The log goes first: SQLite would delete one that it found without its file.
    for suffix in (*_COMPANIONS, ""):
        with suppress(FileNotFoundError):
            path.with_name(path.name + suffix).rename(path.with_name(name + suffix))


def remove(path: Path) -> None:
    """Delete a closed file and its log."""
    for suffix in ("", *_COMPANIONS):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def files_set_aside(path: Path, why: str) -> list[str]:
    """Return the names of the files that have been kept for this reason."""
    names = (file.name for file in path.parent.glob(f"{path.name}.{why}-*"))
    return sorted(name for name in names if not name.endswith(_COMPANIONS))


def note_incident(sql: sqlite3.Connection, key: str, value: object) -> None:
    """Record what happened, in the file that it happened to."""
    row = (INCIDENTS, key, json.dumps(value))
    sql.execute("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", row)


def _next(path: Path) -> Path:
    return path.with_name(f"{path.name}.next")


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino  # noqa: PTH116  It runs before every job.
    except FileNotFoundError, NotADirectoryError:
        return None


BACKUP_READER: HassKey[sqlite3.Connection] = HassKey(f"{DOMAIN}_backup_reader")
"""The connection that holds the file still during a backup. It outlasts a reload."""
