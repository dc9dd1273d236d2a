"""Timers, alarms and schedules. They are few, and are all held in memory."""

from ..agent.encoding import encode
from ..agent.turn import BY_LIMITED_MODEL, BY_MODEL
from .database import Database


class ScheduleStore:
    """Every write outlasts a power cut, or something could fire twice."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self) -> list[str]:
        """Return each as JSON."""
        return await self._database.run(
            lambda sql: [row["body"] for row in sql.execute("SELECT body FROM schedules")]
        )

    async def put(self, id_: str, value: object) -> None:
        """Add or replace one."""
        query, row = "INSERT OR REPLACE INTO schedules VALUES (?, ?)", (id_, encode(value))
        await self._database.run(lambda sql: sql.execute(query, row).close(), sync=True)

    async def delete(self, id_: str) -> None:
        """Remove one."""
        query = "DELETE FROM schedules WHERE id = ?"
        await self._database.run(lambda sql: sql.execute(query, (id_,)).close(), sync=True)

    async def had_to_ask(self, receipt_id: str) -> bool:
        """Return whether a model made the call, and it has waited for an approval."""
        query = (
            "SELECT 1 FROM receipts WHERE id = ? AND approval_id NOTNULL AND handled_by IN (?, ?)"
        )
        values = (receipt_id, BY_MODEL, BY_LIMITED_MODEL)
        return await self._database.run(lambda sql: bool(sql.execute(query, values).fetchone()))
