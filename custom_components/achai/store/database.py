"""The database connection and its thread. It keeps working when the file or the disk fails."""

import asyncio
import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ..agent.storage import StoreError
from . import clock, damage
from .migrations import NewerDatabaseError, migrate
from .salvage import salvage

_LOGGER = logging.getLogger(__name__)

MOST_HELD = 4000
"""The most writes that are held while the disk refuses them. A tool call makes two."""

_BUSY_TIMEOUT_MS = 5000
_FAULT_SECONDS = 60  # A full disk still takes the odd small write.
_PROBE_BYTES = 65536
_MOST_COPIED_BYTES = 16_000_000
_LARGE_TABLES = (
    "chats",
    "messages",
    "sent",
    "receipts",
    "readings",
    "passages",
    "memories",
    "chunks",
)
_LARGE_OR_DERIVED_TABLES = (*_LARGE_TABLES, "passage_vectors", "passage_bits", "sightings")

type Job[T] = Callable[[sqlite3.Connection], T]


@dataclass(slots=True)
class _Order:
    """A job on its way to the database's thread, and its outcome on the way back."""

    job: Callable[[], object]
    waiter: asyncio.Future[Any] | None = None
    result: object = None
    error: Exception | None = None


class DiskError(StoreError):
    """The disk is full, read-only or failing."""


@dataclass(slots=True)
class Backlog:
    """The writes that wait for the disk, oldest first."""

    jobs: deque[Job[object]] = field(default_factory=lambda: deque(maxlen=MOST_HELD))
    overflowed: bool = False


class Database:
    """Runs each job as one transaction, in the order given, off the event loop."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.clock = clock.Clock()
        """Tells which timestamps are old, despite clock jumps. Use it once the database is open."""
        self.backlog = Backlog()
        self.fault: str | None = None
        """Why the disk refused a job, until jobs are writing again."""
        self.replacements = 0
        """How often the open file has been replaced, by a rebuild or a restore."""
        self.on_change: Callable[[], None] = lambda: None
        """Called on the event loop when `fault` or `replacements` has changed."""
        self.on_salvage: list[Job[None]] = []
        """Jobs that rebuild derived tables in a salvaged database, before it is used."""
        self.was_missing = False
        """`open` found no file."""
        self.is_copy = False
        """The file could not be written at the start, so jobs read a copy of it in memory."""
        self.is_starting = True
        """While set, the copy accepts writes. Set-up repeats them once the file is back."""
        self._fault_time = 0.0
        self._next_rebuild = 0.0
        self._reported: tuple[str | None, int] = (None, 0)
        self._unsent: list[_Order] = []
        self._batches = SimpleQueue[list[_Order]]()
        self._thread: threading.Thread | None = None
        self._connection: sqlite3.Connection | None = None
        self._identity: tuple[int | None, int | None] | None = None
        self._closed = False

    async def open(self) -> None:
        """Create, migrate or rebuild the file."""
        work = partial(self._work, asyncio.get_running_loop())
        self._thread = threading.Thread(target=work, name="achai_store", daemon=True)
        self._thread.start()
        try:
            await self._submit(self._open)
            load = partial(clock.load, now=time.time())
            self.clock = clock.Clock(await self._submit(partial(self._attempt, load)))
        except StoreError:
            await self.close()
            raise

    async def close(self) -> None:
        """Finish the jobs that were given, and end the thread."""
        if self._closed:
            return
        self._closed = True
        self._send()
        self._batches.put([])
        if self._thread:
            await asyncio.get_running_loop().run_in_executor(None, self._thread.join)

    async def run[T](self, job: Job[T], *, sync: bool = False) -> T:
        """Run `job`, even if the caller is cancelled. With `sync`, it outlasts a power cut.

        If it finds the file damaged, it runs once more, on a rebuilt file.
        """
        self._watch_clock()
        return await self._submit(partial(self._attempt, job, sync=sync))

    async def run_or_hold[T](
        self, job: Job[T], *, sync: bool = False, follows: bool = False
    ) -> T | None:
        """Run `job`, or if the disk refuses, return None and run it once the disk is back.

        Set `follows` if the job changes rows that held jobs may write, so that it runs after them.
        Such a job shares its trip to the thread with any that is given straight after it.
        """

        def attempt() -> T | None:
            with suppress(DiskError):
                return self._attempt(job, sync=sync, follows=follows)
            self.backlog.overflowed |= len(self.backlog.jobs) == self.backlog.jobs.maxlen
            self.backlog.jobs.append(job)
            return None

        self._watch_clock()
        return await self._submit(attempt, unhurried=follows)

    async def look(self) -> None:
        """See whether the file is still there, and whether a disk that failed is back."""
        self._watch_clock()
        with suppress(DiskError):
            await self._submit(self._look)

    async def wait_for_readers(self, wait: bool) -> None:
        """Say whether a job that empties the log may wait for other connections."""
        pragma = f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_MS if wait else 0}"
        await self.run(lambda sql: sql.execute(pragma).close())

    def _watch_clock(self) -> None:
        def save(stretches: str) -> None:
            try:
                self._transact(partial(clock.save, stretches=stretches), sync=False)
            except sqlite3.Error, OSError, StoreError:
                self.clock.not_saved()

        if not self._closed and (stretches := self.clock.take_unsaved()):
            self._unsent.append(_Order(partial(save, stretches)))

    async def _submit[T](self, job: Callable[[], T], *, unhurried: bool = False) -> T:
        if self._closed:
            raise StoreError("the database is closed")
        loop = asyncio.get_running_loop()
        ended: asyncio.Future[T] = loop.create_future()
        self._unsent.append(_Order(job, ended))
        if unhurried:
            loop.call_soon(self._send)
        else:
            self._send()
        try:
            return await ended
        except (sqlite3.Error, OSError) as err:
            raise StoreError(f"{self.path.name}: {err}") from err

    def _send(self) -> None:
        if batch := self._unsent:
            self._unsent = []
            self._batches.put(batch)

    def _wake(self, batch: list[_Order]) -> None:
        for order in batch:
            if not order.waiter or order.waiter.done():  # Its caller may have been cancelled.
                continue
            if order.error:
                order.waiter.set_exception(order.error)
            else:
                order.waiter.set_result(order.result)
        if (condition := (self.fault, self.replacements)) != self._reported:
            self._reported = condition
            self.on_change()

    # The rest runs on the database's thread.

    def _work(self, loop: asyncio.AbstractEventLoop) -> None:
        """Run jobs until `close`. A trip to this thread costs more than most jobs do."""
        while batch := self._batches.get():
            for order in batch:
                try:
                    order.result = order.job()
                except Exception as err:  # noqa: BLE001  The caller gets it.
                    order.error = err
            loop.call_soon_threadsafe(self._wake, batch)
            del batch, order  # An idle thread must not keep the last job's data.
        self._close()

    def _attempt[T](self, job: Job[T], *, sync: bool = False, follows: bool = False) -> T:
        try:
            try:
                return self._in_order(job, sync=sync, follows=follows)
            except (sqlite3.Error, ValueError) as err:
                sql = self._connection
                if self.is_copy or not sql or not damage.is_damage(err, sql):
                    raise
                if self.fault and time.monotonic() < self._next_rebuild:
                    raise self._disk_error() from err
                self._rebuild(err)
                self._connect()
            return self._in_order(job, sync=sync, follows=follows)
        except (sqlite3.Error, OSError) as err:
            if not damage.is_disk_fault(err):
                raise
            self._note_fault(err)
            raise self._disk_error() from err

    def _in_order[T](self, job: Job[T], *, sync: bool, follows: bool) -> T:
        """Run a job after the held writes. While those still fail, the job may only read."""
        try:
            self._write_backlog()
        except (sqlite3.Error, OSError) as err:
            if not damage.is_disk_fault(err) or not self._connection:
                raise
            self._note_fault(err)
            may_write = False
        else:
            may_write = not self.is_copy or self.is_starting
        if follows and self.backlog.jobs:
            raise self._disk_error()
        return self._transact(job if may_write else partial(self._only_read, job), sync)

    def _only_read[T](self, job: Job[T], sql: sqlite3.Connection) -> T:
        changes, result = sql.total_changes, job(sql)
        if sql.total_changes > changes:
            raise self._disk_error()
        return result

    def _write_backlog(self) -> None:
        if self.is_copy:
            return
        if self._connection is None:  # It was lost while the file was being replaced.
            self._connect()
        elif damage.identity(self.path) != self._identity:
            self._restore_file()
        while jobs := self.backlog.jobs:
            try:
                self._transact(jobs[0], sync=False)
            except Exception as err:
                if damage.is_disk_fault(err) or damage.is_corrupt(err) or damage.is_busy(err):
                    raise
                # It would hold up every later write. Perhaps a commit that "failed" had worked.
                _LOGGER.warning("A held write was dropped: %s", err)
            jobs.popleft()

    def _transact[T](self, job: Job[T], sync: bool) -> T:
        if (connection := self._connection) is None:
            raise self._disk_error()
        changes = connection.total_changes
        if sync:
            connection.execute("PRAGMA synchronous = FULL")
        try:
            with connection:
                result = job(connection)
        finally:
            if sync:
                connection.execute("PRAGMA synchronous = NORMAL")
        wrote = connection.total_changes > changes
        is_well = wrote and not self.is_copy and not self.backlog.jobs
        if self.fault and is_well and time.monotonic() - self._fault_time >= _FAULT_SECONDS:
            self.fault = None
        return result

    def _note_fault(self, err: Exception) -> None:
        cause = (isinstance(err, OSError) and err.strerror) or str(err)
        if not self.fault:
            _LOGGER.error("Cannot write to %s: %s", self.path, cause)
        self.fault, self._fault_time = cause, time.monotonic()

    def _disk_error(self) -> DiskError:
        return DiskError(f"{self.path.name}: {self.fault}")

    def _look(self) -> None:
        if self.is_copy:
            copy, self._connection = self._connection, None
            try:
                self._open_file()
            except sqlite3.Error, OSError, StoreError:
                self._connection = copy
                return
            assert copy
            copy.close()
            self.is_copy = False
            self.replacements += 1
        if self.fault:
            self._attempt(_test_write)
            self.fault = None
        else:
            self._attempt(lambda _: None)

    def _open(self) -> None:
        try:
            damage.install_replacement(self.path)
            self.was_missing = not self.path.exists()
            self._open_file()
        except (sqlite3.Error, OSError) as err:
            if not damage.is_disk_fault(err):
                raise
            self._note_fault(err)
            self._open_copy()

    def _open_file(self) -> None:
        """Connect to a file that is sound and takes writes, or to none."""
        if not self.path.exists():  # Keep any write-ahead log, as it may hold the only data.
            damage.set_aside(self.path, damage.free_name(self.path, "missing"))
        try:
            try:
                self._connect()
            except sqlite3.Error as err:
                if not damage.is_corrupt(err):
                    raise
                self._rebuild(err)
                self._connect()
            self._transact(_test_write, sync=False)
        except sqlite3.Error:
            self._disconnect()
            raise

    def _open_copy(self) -> None:
        self._connection = copy = sqlite3.connect(":memory:")
        copy.row_factory, self.is_copy = sqlite3.Row, True
        if self.path.exists():
            is_large = self.path.stat().st_size > _MOST_COPIED_BYTES
            skip = ("approvals", *(_LARGE_OR_DERIVED_TABLES if is_large else ()))
            salvage(self.path, copy, self.on_salvage, skip)
        migrate(copy)
        copy.execute("PRAGMA foreign_keys = ON")

    def _connect(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        damage.install_replacement(self.path)
        if damage.has_bad_header(self.path):
            raise damage.DamagedError("the header is damaged")
        inode, log = damage.identity(self.path)
        connection = sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT_MS / 1000)
        connection.row_factory = sqlite3.Row
        try:
            damage.check(connection)  # First, so that a newer file is left untouched.
            for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")  # The last, so that erased text is gone.
            migrate(connection)
            connection.execute("PRAGMA foreign_keys = ON")
        except sqlite3.Error, NewerDatabaseError:
            # Closing would otherwise move a log that was found into the file.
            connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log is not None)
            connection.close()
            if inode is None:  # What a full disk left of a new file must not pass for damage.
                with suppress(OSError):
                    damage.remove(self.path)
            raise
        self._connection, self._identity = connection, damage.identity(self.path)

    def _rebuild(self, err: Exception) -> None:
        """Replace the damaged file with one that has all its readable rows, and keep the old."""
        _LOGGER.error("%s is damaged, and is being rebuilt: %s", self.path, err)
        self._next_rebuild = time.monotonic() + _FAULT_SECONDS
        name = damage.free_name(self.path, "corrupt")
        with damage.replacement(self.path) as new:
            damage.note_incident(new, name, sorted(salvage(self.path, new, self.on_salvage)))
        self._disconnect(untouched=True)
        damage.set_aside(self.path, name)
        self.replacements += 1

    def _restore_file(self) -> None:
        """Save a database that was deleted or replaced, which the connection can still read."""
        assert self._connection
        assert self._identity
        if self.fault and time.monotonic() < self._next_rebuild:
            raise OSError(self.fault)
        _LOGGER.error("%s was deleted or replaced while in use, and is written again", self.path)
        self._next_rebuild = time.monotonic() + _FAULT_SECONDS
        is_foreign = damage.identity(self.path)[0] not in (None, self._identity[0])
        name = damage.free_name(self.path, "replaced")
        with damage.replacement(self.path) as new:
            self._connection.backup(new)
            if not is_foreign:
                damage.note_incident(new, "deleted", time.time())
        self._disconnect(untouched=True)
        if is_foreign:
            damage.set_aside(self.path, name)
        else:
            damage.remove(self.path)
        self.replacements += 1
        self._connect()

    def _close(self) -> None:
        if self._connection:
            self._next_rebuild = 0
            with suppress(sqlite3.Error, OSError, StoreError):
                self._write_backlog()
        self._disconnect()

    def _disconnect(self, *, untouched: bool = False) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, untouched)
                self._connection.close()
        self._connection = None


def _test_write(sql: sqlite3.Connection) -> None:
    """Write more than the odd small row, which even a full disk may take."""
    sql.execute("REPLACE INTO marks VALUES ('probe', '', ?)", (f'"{"0" * _PROBE_BYTES}"',))
    sql.execute("DELETE FROM marks WHERE kind = 'probe'")
