"""The database's files: putting a new one in place, keeping the old, and noting why."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

INCIDENTS = "database_incident"
"""The kind of the marks that say what happened to the file. Each has a repair."""

_COMPANIONS = ("-wal", "-shm", "-journal")


def identity(path: Path) -> tuple[int | None, int | None]:
    """Return the inodes of the file and of its log, which change if either is replaced."""
    return _inode(str(path)), _inode(f"{path}-wal")


@contextmanager
def successor(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a database to fill. Only if that ends well is it left for `promote`."""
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


def promote(path: Path) -> None:
    """Put a successor in the place of a file that has gone. A crash may have come in between."""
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
