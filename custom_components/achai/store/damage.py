"""Find that the file is corrupt, put it aside, and save what keeps actions from repeating."""

import sqlite3
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

_CHECK_SECONDS = 0.5

type Salvage = dict[str, list[sqlite3.Row]]


class DamagedError(sqlite3.DatabaseError):
    """The file failed its check."""


def code_of(err: Exception) -> int:
    """Return SQLite's primary result code, or 0."""
    return int(getattr(err, "sqlite_errorcode", 0)) & 0xFF


def is_damage(err: sqlite3.Error, sql: sqlite3.Connection, path: Path) -> bool:
    """Return whether the file itself is to blame."""
    if code_of(err) == sqlite3.SQLITE_READONLY:
        return _header_forbids_writing(path)
    if getattr(err, "sqlite_errorcode", 0) == sqlite3.SQLITE_CORRUPT_VTAB:
        return not looks_sound(sql)  # A wrong statement on a full-text table gives this too.
    return isinstance(err, DamagedError) or _is_corrupt(err)


def has_sound_version(sql: sqlite3.Connection, version: int) -> bool:
    """Return whether a file can have this version. Tables come in one commit with the first."""
    return version > 0 or (
        not version and not sql.execute("SELECT 1 FROM sqlite_schema").fetchall()
    )


def looks_sound(sql: sqlite3.Connection) -> bool:
    """Check as much as there is time for. Damage in the rest shows when it is read."""
    deadline = time.monotonic() + _CHECK_SECONDS
    sql.set_progress_handler(lambda: time.monotonic() > deadline, 20_000)
    try:
        (verdict,) = sql.execute("PRAGMA quick_check(1)").fetchall()[0]
    except sqlite3.Error as err:
        return not _is_corrupt(err)
    except UnicodeDecodeError:  # SQLite's complaint quotes the damaged schema.
        return False
    finally:
        sql.set_progress_handler(None, 0)
    return verdict == "ok" or time.monotonic() > deadline


def salvage(sql: sqlite3.Connection) -> Salvage:
    """Read request ids and receipts from both ends, as far as the damage."""
    saved: Salvage = {}
    with suppress(sqlite3.Error):  # Without this, nothing of a file that is cut short can be read.
        sql.execute("PRAGMA writable_schema = ON")
    for table in ("requests", "receipts"):
        rows: dict[int, sqlite3.Row] = {}
        for order in ("ASC", "DESC"):
            with suppress(sqlite3.Error, UnicodeDecodeError):
                for row in sql.execute(f"SELECT rowid, * FROM {table} ORDER BY rowid {order}"):  # noqa: S608
                    if row[0] in rows:
                        break
                    rows[row[0]] = row
        saved[table] = [rows[rowid] for rowid in sorted(rows)]
    return saved


def carry_over(sql: sqlite3.Connection, saved: Salvage) -> None:
    """Put what was saved into a new file."""
    with sql:
        for table, rows in saved.items():
            for row in rows:
                columns = row.keys()[1:]
                marks = ", ".join("?" * len(columns))
                with suppress(sqlite3.Error):
                    query = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"  # noqa: S608
                    sql.execute(query, row[1:])
        # Nothing is approved on the word of a damaged file.
        sql.execute("UPDATE receipts SET status = 'expired' WHERE status = 'waiting'")
        sql.execute(
            "DELETE FROM receipts WHERE NOT (json_valid(arguments) AND json_valid(effects))"
        )
        sql.execute("UPDATE requests SET response = NULL WHERE NOT json_valid(response)")
        # A running turn still holds its chat's id, which must not become someone else's.
        sql.execute("INSERT INTO sqlite_sequence VALUES ('chats', ?)", (int(time.time() * 1000),))


def is_empty(path: Path) -> bool:
    """Return whether the file has no bytes. SQLite would take it for new, and delete its log."""
    return path.exists() and not path.stat().st_size


def set_aside(path: Path) -> None:
    """Rename the closed file and its log."""
    name = f"{path.name}.corrupt-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    while path.with_name(name).exists():
        name += "a"
    # The log goes first: SQLite would delete one that it found without its file.
    for suffix in ("-wal", "-shm", "-journal", ""):
        with suppress(FileNotFoundError):
            path.with_name(path.name + suffix).rename(path.with_name(name + suffix))


def files_set_aside(path: Path) -> list[str]:
    """Return the names of the corrupt files that lie beside the database."""
    names = (file.name for file in path.parent.glob(f"{path.name}.corrupt-*"))
    return sorted(name for name in names if not name.endswith(("-wal", "-shm", "-journal")))


def _header_forbids_writing(path: Path) -> bool:
    """Read the write version, which is 1 or 2. SQLite takes a higher one for a read-only file."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(19)[18:] > b"\x02"
    return False


def _is_corrupt(err: sqlite3.Error) -> bool:
    bad_header = str(err) == "unsupported file format"  # It has no code of its own.
    return bad_header or code_of(err) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
