"""Reads a chat as people see it: its turns, a page at a time."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice

from ..agent.encoding import encode
from ..agent.messages import AssistantMessage, Call, Message, ToolMessage, UserMessage
from ..agent.receipts import Receipt, ReceiptStatus
from ..language import tables
from ..language.loading import entries
from .database import Database
from .receipts import read_receipt


@cache
def _verdicts() -> dict[str, str]:
    """Return each outcome by its words in any language. Only the database's thread calls it."""
    files = tables("replies")
    return {
        words: outcome
        for outcome in ("approved", "denied", "expired")
        for words in entries(files, "say", f"verdict_{outcome}")
    }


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
    verdict: str | None
    """If an admin's verdict or an expiry began it: the outcome, as in `Receipt.verdict`."""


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
        _verdict(sql, first),
    )


def _verdict(sql: sqlite3.Connection, first: sqlite3.Row) -> str | None:
    """Tell a verdict from the same words typed, by its sharing the request id of the question."""
    if (outcome := _verdicts().get(first["text"])) is None:
        return None
    asked = sql.execute(
        "SELECT * FROM messages WHERE chat_id = ? AND id < ? AND request_id = ? AND role = 'tool'",
        (first["chat_id"], first["id"], first["request_id"]),
    ).fetchall()
    if not asked:
        return None
    recorded = (receipt.verdict or "" for receipt in _receipts(sql, asked))
    return next((verdict for verdict in recorded if verdict.startswith(outcome)), outcome)


def _receipts(sql: sqlite3.Connection, results: Sequence[sqlite3.Row]) -> list[Receipt]:
    if not results:
        return []
    rows = sql.execute(
        "SELECT * FROM indexed_receipts WHERE chat_id = ?"
        " AND request_id IN (SELECT value FROM json_each(?)) ORDER BY rowid",
        (results[0]["chat_id"], encode({row["request_id"] for row in results})),
    )
    return [*map(read_receipt, rows)]


def message_of(row: sqlite3.Row) -> Message:
    """Read the row's role, text and data."""
    data = json.loads(row["data"])
    if row["role"] == "user":
        lists = {"tools": tuple(data["tools"]), "attachments": tuple(data.get("attachments", ()))}
        return UserMessage(row["text"], **data | lists)
    if row["role"] == "assistant":
        calls = tuple(Call(**call) for call in data["calls"])
        return AssistantMessage(row["text"], **data | {"calls": calls})
    return ToolMessage(**data | {"targets": tuple(data["targets"])})
