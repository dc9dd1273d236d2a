"""The turns of a chat's current branch, a page at a time."""

import sqlite3
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from ..agent.encoding import encode
from ..agent.messages import Message
from ..agent.receipts import Receipt, ReceiptStatus
from .database import Database
from .message_rows import message_of
from .receipts import read_receipt

_LONGEST_TURN_SECONDS = 6 * 3600


@dataclass(frozen=True, slots=True)
class StoredTurn:
    """A turn, known by the id of its first message."""

    id: int
    number: int
    request_id: str
    time: float
    messages: tuple[Message, ...]
    versions: tuple[int, ...]
    """The turns that could stand in its place, itself included, oldest first."""
    receipts: tuple[Receipt, ...]


class Transcripts:
    """Reads chats for people, where `ChatStore` reads them for a model."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def newest(self, chat_id: int, before: int | None, most: int) -> list[StoredTurn]:
        """Return the turns before the one with this id, the newest first."""

        def job(sql: sqlite3.Connection) -> list[StoredTurn]:
            rows = sql.execute(
                "SELECT * FROM messages WHERE chat_id = ? AND id < ifnull(?, 1 << 62)"
                " AND turn >= 0 ORDER BY id DESC",
                (chat_id, before),
            )
            grouped = groupby(rows, lambda row: row["turn"])
            turns = [list(turn)[::-1] for _, turn in islice(grouped, most)]
            rows.close()
            receipts = _receipts(sql, [r for turn in turns for r in turn if r["role"] == "tool"])
            return [_turn(sql, turn, receipts) for turn in turns]

        return await self._database.run(job)

    async def pending(self, chat_id: int) -> StoredTurn | None:
        """Return the turn off the branch with which an overwrite waits for an approval."""

        def job(sql: sqlite3.Connection) -> StoredTurn | None:
            rows = sql.execute(
                "SELECT m.* FROM overwrites o JOIN messages m USING (chat_id)"
                " WHERE o.chat_id = ? AND m.id >= asking AND turn = -asking ORDER BY m.id",
                (chat_id,),
            ).fetchall()
            if not rows:
                return None
            turn = _turn(sql, rows, _receipts(sql, [r for r in rows if r["role"] == "tool"]))
            return turn if any(r.status is ReceiptStatus.WAITING for r in turn.receipts) else None

        return await self._database.run(job)


def _turn(
    sql: sqlite3.Connection, rows: Sequence[sqlite3.Row], receipts: Sequence[Receipt]
) -> StoredTurn:
    first = rows[0]
    query = "SELECT id FROM messages WHERE chat_id = ? AND parent IS ? AND turn < 0"
    others = [row[0] for row in sql.execute(query, (first["chat_id"], first["parent"]))]
    called = any(row["role"] == "tool" for row in rows)  # Turns may share a request id.
    return StoredTurn(
        first["id"],
        first["turn"],
        first["request_id"],
        first["time"],
        tuple(map(message_of, rows)),
        tuple(sorted({first["id"], *others})),
        tuple(r for r in receipts if called and r.request_id == first["request_id"]),
    )


def _receipts(sql: sqlite3.Connection, results: Sequence[sqlite3.Row]) -> list[Receipt]:
    if not results:
        return []
    times = [row["time"] for row in results]
    rows = sql.execute(
        "SELECT * FROM receipts WHERE rowid >= ? AND rowid < ? AND chat_id = ?"
        " AND request_id IN (SELECT value FROM json_each(?)) ORDER BY rowid",
        (
            _first_since(sql, min(times) - _LONGEST_TURN_SECONDS),
            _first_since(sql, max(times) + _LONGEST_TURN_SECONDS),
            results[0]["chat_id"],
            encode({row["request_id"] for row in results}),
        ),
    )
    return [*map(read_receipt, rows)]


def _first_since(sql: sqlite3.Connection, time: float) -> int:
    """Receipts have no index by chat or time, but they are written in the order of time."""
    (end,) = sql.execute("SELECT ifnull(max(rowid), 0) + 1 FROM receipts").fetchone()
    query = "SELECT time FROM receipts WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    return bisect_left(
        range(end), time, lo=1, key=lambda at: sql.execute(query, (at,)).fetchone()[0]
    )
