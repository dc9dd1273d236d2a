"""Timers, alarms and schedules. They are few, and are all held in memory."""

from ..agent.encoding import encode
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
