"""Receipts in SQLite."""

import json
import sqlite3
import time
from dataclasses import fields

from ..agent.effects import Effect, Level, Observed
from ..agent.encoding import Json, encode, plain
from ..agent.receipts import Receipt, ReceiptStatus
from .database import Database

_COLUMNS = [field.name for field in fields(Receipt)]
_INSERT = f"INSERT INTO receipts ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})"  # noqa: S608


class ReceiptStore:
    """The ledger of effects."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, receipt: Receipt) -> None:
        """Commit a new receipt."""
        await self._database.run(lambda sql: sql.execute(_INSERT, _row(receipt)).close())

    async def update(self, receipt: Receipt, expected: ReceiptStatus) -> bool:
        """Commit a change, unless the stored status is no longer `expected`."""

        def job(sql: sqlite3.Connection) -> bool:
            cursor = sql.execute(
                "UPDATE receipts SET status = :status, effects = :effects, error = :error"
                " WHERE id = :id AND status = :expected",
                _row(receipt) | {"expected": expected},
            )
            return cursor.rowcount == 1

        # An approved call must not look as if it still waited after a power cut.
        return await self._database.run(job, sync=receipt.status is ReceiptStatus.STARTED)

    async def recover(self) -> None:
        """Settle what the last run left open."""

        def job(sql: sqlite3.Connection) -> None:
            sql.execute("UPDATE receipts SET status = 'unknown' WHERE status = 'started'")
            sql.execute(
                "UPDATE receipts SET status = 'expired' WHERE status = 'waiting' AND expires < ?",
                (time.time(),),
            )

        await self._database.run(job)


def waiting_in(sql: sqlite3.Connection, chat_id: int) -> tuple[Receipt, ...]:
    """Return the calls of a chat that wait for an approval, in order."""
    query = "SELECT * FROM receipts WHERE chat_id = ? AND status = 'waiting' ORDER BY rowid"
    return tuple(map(_receipt, sql.execute(query, (chat_id,))))


def _row(receipt: Receipt) -> Json:
    values = {column: getattr(receipt, column) for column in _COLUMNS}
    return {k: encode(v) if k in ("arguments", "effects") else plain(v) for k, v in values.items()}


def _receipt(row: sqlite3.Row) -> Receipt:
    values: Json = dict(row) | {
        "arguments": json.loads(row["arguments"]),
        "effects": tuple(map(_effect, json.loads(row["effects"]))),
        "level": Level(row["level"]),
        "status": ReceiptStatus(row["status"]),
    }
    return Receipt(**values)


def _effect(data: Json) -> Effect:
    observed = data["observed"] and Observed(data["observed"])
    values: Json = data | {"level": Level(data["level"]), "observed": observed}
    return Effect(**values)
