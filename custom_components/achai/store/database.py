"""The connection and its thread."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..agent.records import StoreError
from .migrations import migrate


class Database:
    """Runs each job as one transaction, in the order given, off the event loop."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="achai_store")
        self._connection: sqlite3.Connection | None = None
        self._closed = False

    async def open(self) -> None:
        """Create or migrate the file."""
        try:
            await self._submit(self._connect)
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
        """Run `job`, even if the caller is cancelled. With `sync`, it outlasts a power cut."""

        def transact() -> T:
            connection = self._connection
            assert connection is not None
            if sync:
                connection.execute("PRAGMA synchronous = FULL")
            try:
                with connection:
                    return job(connection)
            finally:
                if sync:
                    connection.execute("PRAGMA synchronous = NORMAL")

        return await self._submit(transact)

    async def _submit[T](self, job: Callable[[], T]) -> T:
        if self._closed:
            raise StoreError("the database is closed")
        # Quicker than a shielded `wrap_future`, which takes two more rounds of the loop.
        loop = asyncio.get_running_loop()
        ended = loop.create_future()
        work = self._thread.submit(job)
        work.add_done_callback(lambda _: loop.call_soon_threadsafe(_wake, ended))
        await ended
        try:
            return work.result()
        except (sqlite3.Error, OSError) as err:
            raise StoreError(f"{self._path.name}: {err}") from err

    def _connect(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._connection = connection = sqlite3.connect(self._path)
        connection.row_factory = sqlite3.Row
        migrate(connection)  # First, so that a newer release's file is left untouched.
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA secure_delete = ON")  # A cleared chat leaves no text behind.

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
