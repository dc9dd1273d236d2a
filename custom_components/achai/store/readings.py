"""What MQTT devices have reported."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .database import Database

_DELETED_AT_ONCE = 5000
_MOST_VALUES = 10
_SPAN = "FROM readings WHERE device = ? AND time >= ? AND time < ?"


class Reading(NamedTuple):
    """One value, and when it arrived."""

    device: str
    time: float
    value: int | float | str


class Figures(NamedTuple):
    """The numbers of a span of time."""

    readings: int
    low: float
    high: float
    mean: float


class ReadingStore:
    """Long work is cut into short jobs, as every turn waits for the same thread."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, readings: Sequence[Reading]) -> None:
        """Store a batch."""
        query = "INSERT INTO readings VALUES (?, ?, ?)"
        await self._database.run(lambda sql: sql.executemany(query, readings).close())

    async def latest(self, devices: Iterable[str]) -> dict[str, Reading]:
        """Return the newest reading of each device that has one."""
        query = "SELECT * FROM readings WHERE device = ? ORDER BY time DESC, rowid DESC LIMIT 1"
        return await self._database.run(
            lambda sql: {d: Reading(*row) for d in devices for row in sql.execute(query, (d,))}
        )

    async def newest(self, device: str, start: float, end: float, most: int) -> list[Reading]:
        """Return the last readings of a span, oldest first."""
        query = f"SELECT * {_SPAN} ORDER BY time DESC, rowid DESC LIMIT ?"
        return [Reading(*row) for row in await self._rows(query, device, start, end, most)][::-1]

    async def figures(self, device: str, start: float, end: float) -> Figures | None:
        """Sum up the numbers of a span, if it has any."""
        query = (
            f"SELECT count(*), min(value), max(value), avg(value) {_SPAN} "
            "AND typeof(value) != 'text'"
        )
        (row,) = await self._rows(query, device, start, end)
        return Figures(*row) if row[0] else None

    async def tally(self, device: str, start: float, end: float) -> tuple[int, dict[str, int]]:
        """Return how many readings a span has, and how often its commonest values came."""
        query = (
            f"SELECT value, count(*), sum(count(*)) OVER () {_SPAN} "
            "GROUP BY value ORDER BY 2 DESC LIMIT ?"
        )
        rows = await self._rows(query, device, start, end, _MOST_VALUES)
        return rows[0][2] if rows else 0, {str(row[0]): row[1] for row in rows}

    async def prune(self, before: float, most: int) -> None:
        """Delete what is older than a time, and all but the newest `most` of each device."""
        last_kept = "SELECT time FROM readings WHERE device = ? ORDER BY time DESC LIMIT 1 OFFSET ?"
        for (device,) in await self._rows("SELECT DISTINCT device FROM readings"):
            limits = [time for (time,) in await self._rows(last_kept, device, most - 1)]
            while await self._delete_some(device, max([before, *limits])) == _DELETED_AT_ONCE:
                pass

    async def _delete_some(self, device: str, before: float) -> int:
        query = f"DELETE FROM readings WHERE rowid IN (SELECT rowid {_SPAN} LIMIT ?)"  # noqa: S608
        values = (device, 0, before, _DELETED_AT_ONCE)
        return await self._database.run(lambda sql: sql.execute(query, values).rowcount)

    async def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        return await self._database.run(lambda sql: sql.execute(query, values).fetchall())
