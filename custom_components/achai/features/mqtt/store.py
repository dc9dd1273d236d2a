"""The SQL of MQTT devices' readings and saved state."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...agent.encoding import Json, encode
from ...store.database import Database

_DELETED_AT_ONCE = 5000
_MOST_VALUES = 10
_KIND = "iot"
_MOST_SEARCHED = 100_000
_SPAN = "FROM readings WHERE device = ? AND time >= ? AND time < ?"


class Reading(NamedTuple):
    """One value, and when it arrived."""

    device: str
    time: float
    value: int | float | str


class SavedState(NamedTuple):
    """What a device needs besides its readings to continue after a restart."""

    device: str
    data: Json


class StartData(NamedTuple):
    """What is stored of a device, for it to start from."""

    last: Reading | None = None
    saved: Json | None = None
    values: Sequence[int | float | str] = ()
    """If there is no saved state, some of its latest distinct values."""


class Statistics(NamedTuple):
    """A summary of the numeric readings in a span of time."""

    readings: int
    low: float
    high: float
    mean: float


class ReadingStore:
    """Long work is cut into short jobs, as every turn waits for the same thread."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, batch: Sequence[Reading | SavedState]) -> None:
        """Store a batch, whole or not at all."""
        readings = [item for item in batch if isinstance(item, Reading)]
        states = [
            (_KIND, item.device, encode(item.data))
            for item in batch
            if isinstance(item, SavedState)
        ]

        def job(sql: sqlite3.Connection) -> None:
            sql.executemany("INSERT INTO readings VALUES (?, ?, ?)", readings)
            sql.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", states)

        await self._database.run(job)

    async def start_data(self, device: str, most_values: int) -> StartData:
        """Return what a device starts from. Its last reading is the last stored, by row order."""

        def job(sql: sqlite3.Connection) -> StartData:
            query = (
                "SELECT * FROM readings"
                " WHERE rowid = (SELECT max(rowid) FROM readings WHERE device = ?)"
            )
            last = next((Reading(*row) for row in sql.execute(query, (device,))), None)
            query = "SELECT value FROM marks WHERE kind = ? AND key = ?"
            if saved := sql.execute(query, (_KIND, device)).fetchone():
                return StartData(last, json.loads(saved[0]))
            rows = sql.execute(
                "SELECT DISTINCT value FROM"
                " (SELECT value FROM readings WHERE device = ? ORDER BY time DESC LIMIT ?) LIMIT ?",
                (device, _MOST_SEARCHED, most_values),
            )
            return StartData(last, None, [row[0] for row in rows])

        return await self._database.run(job)

    async def newest(self, device: str, start: float, end: float, most: int) -> list[Reading]:
        """Return the last readings of a span, oldest first."""
        query = f"SELECT * {_SPAN} ORDER BY time DESC, rowid DESC LIMIT ?"
        return [Reading(*row) for row in await self._rows(query, device, start, end, most)][::-1]

    async def statistics(self, device: str, start: float, end: float) -> Statistics | None:
        """Sum up the numbers of a span, if it has any."""
        query = (
            f"SELECT count(*), min(value), max(value), avg(value) {_SPAN} "
            "AND typeof(value) != 'text'"
        )
        (row,) = await self._rows(query, device, start, end)
        return Statistics(*row) if row[0] else None

    async def count_values(
        self, device: str, start: float, end: float
    ) -> tuple[int, dict[str, int]]:
        """Return how many readings a span has, and how often its commonest values came."""
        query = (
            f"SELECT value, count(*), sum(count(*)) OVER () {_SPAN} "
            "GROUP BY value ORDER BY 2 DESC LIMIT ?"
        )
        rows = await self._rows(query, device, start, end, _MOST_VALUES)
        return rows[0][2] if rows else 0, {str(row[0]): row[1] for row in rows}

    async def prune(self, seconds: float, most: int, defined: Collection[str]) -> None:
        """Delete what is surely older, and all but the last `most` of each device.

        A device that is still defined keeps its newest reading, which a replay must not replace.
        """
        clock = self._database.clock
        spans, now = clock.older_than(seconds), clock.read()
        for (device,) in await self._rows("SELECT DISTINCT device FROM readings"):
            end = now
            if device in defined:
                query = "SELECT max(time) FROM readings WHERE device = ? AND time <= ?"
                end = (await self._rows(query, device, now))[0][0] or now
            for span in spans:
                await self._delete(_SPAN, device, span.start, min(span.end, end))
            ((count,),) = await self._rows("SELECT count(*) FROM readings WHERE device = ?", device)
            if count > most:
                query = (
                    "SELECT rowid FROM readings WHERE device = ? ORDER BY rowid LIMIT 1 OFFSET ?"
                )
                for (first_kept,) in await self._rows(query, device, count - most):
                    await self._delete(
                        "FROM readings WHERE device = ? AND rowid < ?", device, first_kept
                    )
        await self._rows(
            "DELETE FROM marks WHERE kind = ? AND key NOT IN (SELECT value FROM json_each(?))"
            " AND NOT EXISTS (SELECT 1 FROM readings WHERE device = marks.key)",
            _KIND,
            encode(list(defined)),
        )

    async def _delete(self, which: str, *values: object) -> None:
        query = f"DELETE FROM readings WHERE rowid IN (SELECT rowid {which} LIMIT ?)"  # noqa: S608
        given = (*values, _DELETED_AT_ONCE)
        while await self._database.run(lambda sql: sql.execute(query, given).rowcount):
            pass

    async def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        return await self._database.run(lambda sql: sql.execute(query, values).fetchall())
