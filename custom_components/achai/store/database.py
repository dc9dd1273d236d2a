"""The connection and its thread."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..agent.records import StoreError
from . import clock, damage
from .migrations import NewerDatabaseError, migrate, version_of

_LOGGER = logging.getLogger(__name__)

_PATIENCE_MS = 5000
_FAULT_SECONDS = 60  # A full disk still takes the odd small write.
_DISK_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR)


class Database:
    """Runs each job as one transaction, in the order given, off the event loop."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.clock = clock.Clock()
        """Says what is old. Use it once the database is open."""
        self.fault: str | None = None
        """Why the disk refused a job, until jobs are writing again."""
        self._fault_time = 0.0
        self.replacements = 0
        """How often a corrupt file has given way to a new one."""
        self.on_change: Callable[[], None] = lambda: None
        """Called on the event loop when either of those has changed."""
        self._reported: tuple[str | None, int] = (None, 0)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="achai_store")
        self._connection: sqlite3.Connection | None = None
        self._is_new = False
        self._closed = False

    async def open(self) -> None:
        """Create or migrate the file. A corrupt one is set aside."""
        try:
            await self._submit(self._open)
            load = partial(clock.load, now=time.time())
            self.clock = clock.Clock(await self._submit(partial(self._attempt, load, False)))
        except StoreError:
            await self.close()
            raise

    async def close(self) -> None:
        """Finish the jobs that were given, and end the thread."""
        if self._closed:
            return
        self._closed = True
        self._thread.submit(self._disconnect)
        await asyncio.get_running_loop().run_in_executor(None, self._thread.shutdown)

    async def run[T](self, job: Callable[[sqlite3.Connection], T], *, sync: bool = False) -> T:
        """Run `job`, even if the caller is cancelled. With `sync`, it outlasts a power cut.

        If it finds the file corrupt, it runs once more, on a new file.
        """
        if not self._closed and (stretches := self.clock.take_unsaved()):
            self._thread.submit(self._save_clock, stretches)
        return await self._submit(partial(self._attempt, job, sync))

    def _save_clock(self, stretches: str) -> None:
        try:
            self._transact(partial(clock.save, stretches=stretches), sync=False)
        except sqlite3.Error, OSError:
            self.clock.not_saved()

    def _attempt[T](self, job: Callable[[sqlite3.Connection], T], sync: bool) -> T:
        try:
            return self._transact(job, sync)
        except sqlite3.Error as err:
            if not self._replace_if_damaged(err):
                if damage.code_of(err) in _DISK_FAULTS:
                    self.fault, self._fault_time = str(err), time.monotonic()
                raise
        return self._transact(job, sync)

    async def wait_for_readers(self, wait: bool) -> None:
        """Say whether a job that empties the log may wait for other connections."""
        pragma = f"PRAGMA busy_timeout = {_PATIENCE_MS if wait else 0}"
        await self.run(lambda sql: sql.execute(pragma).close())

    def _transact[T](self, job: Callable[[sqlite3.Connection], T], sync: bool) -> T:
        if self._connection is None:  # Replacing the file failed, perhaps for want of space.
            self._connect()
        connection = self._connection
        assert connection is not None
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
        if self.fault and wrote and time.monotonic() - self._fault_time >= _FAULT_SECONDS:
            self.fault = None
        return result

    async def _submit[T](self, job: Callable[[], T]) -> T:
        if self._closed:
            raise StoreError("the database is closed")
        # Quicker than a shielded `wrap_future`, which takes two more rounds of the loop.
        loop = asyncio.get_running_loop()
        ended = loop.create_future()
        work = self._thread.submit(job)
        work.add_done_callback(lambda _: loop.call_soon_threadsafe(self._wake, ended))
        await ended
        try:
            return work.result()
        except (sqlite3.Error, OSError) as err:
            raise StoreError(f"{self.path.name}: {err}") from err

    def _wake(self, waiter: asyncio.Future[None]) -> None:
        if not waiter.done():
            waiter.set_result(None)
        if (condition := (self.fault, self.replacements)) != self._reported:
            self._reported = condition
            self.on_change()

    def _open(self) -> None:
        if damage.is_empty(self.path):
            damage.set_aside(self.path)
        try:
            self._connect()
        except sqlite3.Error as err:
            if not self._replace_if_damaged(err):
                raise

    def _connect(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._is_new = not self.path.exists()
        had_log = self.path.with_name(f"{self.path.name}-wal").exists()
        self._connection = connection = sqlite3.connect(self.path, timeout=_PATIENCE_MS / 1000)
        connection.row_factory = sqlite3.Row
        try:
            version = version_of(connection)  # First, so that a newer file is left untouched.
        except NewerDatabaseError:
            # Closing would otherwise move its log into it.
            connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log)
            raise
        if not (damage.has_sound_version(connection, version) and damage.looks_sound(connection)):
            raise damage.DamagedError("the file failed its check")
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL"):
            connection.execute(f"PRAGMA {pragma}")
        migrate(connection)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # A cleared chat leaves no text behind.

    def _replace_if_damaged(self, err: sqlite3.Error) -> bool:
        if (old := self._connection) is None or not damage.is_damage(err, old, self.path):
            return False
        _LOGGER.error("%s is corrupt, and is being set aside: %s", self.path, err)
        saved = damage.salvage(old)
        old.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, True)  # Keep it as it was found.
        self._disconnect()
        damage.set_aside(self.path)
        self.replacements += 1
        try:
            self._connect()
        except sqlite3.Error:
            self._disconnect()
            raise
        self._transact(lambda sql: damage.carry_over(sql, saved), sync=True)
        return True

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
            with suppress(OSError):  # A full disk left it so. It must not pass for an emptied one.
                if self._is_new and damage.is_empty(self.path):
                    self.path.unlink()
        self._connection = None
