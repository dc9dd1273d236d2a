"""Finds the receipts of the request that is to be undone."""

import json
import sqlite3
from dataclasses import dataclass
from itertools import pairwise

from ...agent.effects import Effect
from ...agent.phrasebook import yes_or_no
from ...agent.receipts import ReceiptStatus
from ...agent.toolbox import UNDO
from ...store.database import Database
from ...store.receipts import read_effects

_MOST_RECEIPTS = 10_000
_MOST_TURNS = 200
_LAST = """
    SELECT request_id FROM receipts
    WHERE chat_id = :chat AND request_id != :own AND rowid < :end AND rowid >= :end - :most
        AND (tool != :undo OR (status IN ('succeeded', 'unknown') AND effects != '[]'))
        AND request_id NOT IN (  -- Those of the versions that the chat does not show.
            SELECT request_id FROM messages WHERE chat_id = :chat AND turn < 0
            EXCEPT SELECT request_id FROM messages WHERE chat_id = :chat AND turn >= 0)
    ORDER BY rowid DESC LIMIT 1
"""
_NAMED = """
    SELECT chat_id, caller FROM indexed_receipts WHERE request_id = :id
    UNION SELECT chats.id, caller FROM chats WHERE id IN (
        SELECT chat_id FROM messages
        WHERE request_id = :id AND id > (SELECT max(id) FROM messages) - :most
    )
"""


@dataclass(frozen=True, slots=True)
class RecordedCall:
    """What undo needs of a receipt."""

    tool: str
    status: ReceiptStatus
    effects: tuple[Effect, ...]


class UndoStore:
    """Reads receipts. A request and the "yes" that approved it count as one."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def last(self, chat_id: int, request_id: str, receipt_id: str) -> list[RecordedCall]:
        """Return the calls of the chat's last request. The ids are those of the undo itself."""

        def job(sql: sqlite3.Connection) -> list[RecordedCall]:
            # An undo that waited for a yes is planned again, and must mean what it meant then.
            query = "SELECT rowid, request_id FROM receipts WHERE id = ?"
            end, own = sql.execute(query, (receipt_id,)).fetchone() or (_end(sql), request_id)
            scope = {"chat": chat_id, "own": own, "end": end, "most": _MOST_RECEIPTS}
            found = sql.execute(_LAST, scope | {"undo": UNDO}).fetchone()
            return _calls(sql, chat_id, found[0]) if found else []

        return await self._database.run(job)

    async def named(
        self, request_id: str, caller: str, *, anybody: bool
    ) -> list[RecordedCall] | None:
        """Return a request's calls, or None unless the id names exactly one.

        The caller's own requests come first. Others' count only with `anybody`.
        """

        def job(sql: sqlite3.Connection) -> list[RecordedCall] | None:
            chats = sql.execute(_NAMED, {"id": request_id, "most": _MOST_RECEIPTS}).fetchall()
            own = [chat for chat in chats if chat["caller"] == caller]
            chats = own or (chats if anybody else [])
            return _calls(sql, chats[0][0], request_id) if len(chats) == 1 else None

        return await self._database.run(job)


def _end(sql: sqlite3.Connection) -> int:
    return int(sql.execute("SELECT ifnull(max(rowid), 0) + 1 FROM receipts").fetchone()[0])


def _calls(sql: sqlite3.Connection, chat_id: int, request_id: str) -> list[RecordedCall]:
    query = (
        "SELECT request_id, substr(text, 1, 100) FROM messages WHERE chat_id = ? AND role = 'user'"
        " AND turn >= 0 ORDER BY id DESC LIMIT ?"
    )
    newest_first = {row[0]: row[1] for row in sql.execute(query, (chat_id, _MOST_TURNS))}
    rows = sql.execute(
        "SELECT request_id, tool, status, level, approval_id, effects FROM indexed_receipts"
        " WHERE chat_id = ? AND request_id IN (SELECT value FROM json_each(?)) ORDER BY rowid",
        (chat_id, json.dumps([request_id, *newest_first])),
    ).fetchall()
    approved = {
        row["request_id"]
        for row in rows
        if row["approval_id"]
        and row["level"] == "confirm"
        and row["status"] not in ("waiting", "denied", "expired")
    }
    # Only the very next turn can be the yes, and a model may go on to do more in it.
    first = {request: request for request in (request_id, *newest_first)}
    for request, answer in pairwise(reversed(newest_first)):
        if request in approved and yes_or_no(newest_first[answer]):
            first[answer] = first[request]
    return [
        RecordedCall(
            row["tool"],
            ReceiptStatus(row["status"]),
            read_effects(row),
        )
        for row in rows
        if first[row["request_id"]] == first[request_id]
    ]
