"""The SQL of schedules."""

import sqlite3

from ...agent.encoding import encode
from ...agent.turn import BY_LIMITED_MODEL, BY_MODEL
from ...store.database import Database


class ScheduleStore:
    """Syncs every write to disk, or a schedule could fire again after a power cut."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self) -> list[str]:
        """Return every schedule as JSON."""
        return await self._database.run(
            lambda sql: [row["body"] for row in sql.execute("SELECT body FROM schedules")]
        )

    async def put(self, id_: str, value: object, *, may_wait: bool) -> None:
        """Add or replace one. With `may_wait`, a write that the disk refuses is made later."""
        query = "INSERT OR REPLACE INTO schedules VALUES (?, ?)"
        await self._write(query, (id_, encode(value)), may_wait)

    async def delete(self, id_: str, *, may_wait: bool) -> None:
        """Remove one."""
        await self._write("DELETE FROM schedules WHERE id = ?", (id_,), may_wait)

    async def waited_for_approval(self, receipt_id: str) -> bool:
        """Return whether a model made the call, and it has waited for an approval."""
        query = (
            "SELECT 1 FROM receipts WHERE id = ? AND approval_id NOTNULL AND handled_by IN (?, ?)"
        )
        values = (receipt_id, BY_MODEL, BY_LIMITED_MODEL)
        return await self._database.run(lambda sql: bool(sql.execute(query, values).fetchone()))

    async def _write(self, query: str, values: tuple[str, ...], may_wait: bool) -> None:
        def job(sql: sqlite3.Connection) -> None:
            sql.execute(query, values).close()

        if may_wait:
            await self._database.run_or_hold(job, sync=True, follows=True)
        else:
            await self._database.run(job, sync=True)
