"""Approvals in SQLite."""

import sqlite3

from ...agent.receipts import Approval
from ...agent.request import ChatKey
from ...store.database import Database

_SELECT = """
    SELECT approval_id, receipts.id, status, expires, receipts.request_id, receipts.agent, channel,
        conversation_id, receipts.caller, text, sender
    FROM receipts LEFT JOIN chats ON chats.id = receipts.chat_id
    LEFT JOIN messages ON messages.id = chats.head
"""


class ApprovalStore:
    """Reads the approvals that wait for an admin."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def waiting(self, approval_id: str) -> list[Approval]:
        """Return a row for each call that waits under this id."""
        where = "WHERE status = 'waiting' AND approval_id = ? ORDER BY receipts.rowid"
        return await self._find(where, approval_id)

    async def open(self) -> list[Approval]:
        """Return those for admins that have not been closed."""
        return await self._find("WHERE receipts.id IN (SELECT receipt_id FROM approvals)")

    async def record(self, calls: list[Approval], verdict: str) -> None:
        """Write on the calls' receipts who settled them, and how."""
        query = "UPDATE receipts SET verdict = ? WHERE id = ?"
        rows = [(verdict, call.receipt_id) for call in calls]
        await self._database.run(lambda sql: sql.executemany(query, rows).close())

    async def close(self, approval_id: str) -> None:
        """Remove an approval from the queue, once its chat has been told the outcome."""
        query = "DELETE FROM approvals WHERE id = ?"
        await self._database.run(lambda sql: sql.execute(query, (approval_id,)).close())

    async def _find(self, where: str, *values: str) -> list[Approval]:
        query = f"{_SELECT} {where}"
        return await self._database.run(lambda sql: [*map(_approval, sql.execute(query, values))])


def _approval(row: sqlite3.Row) -> Approval:
    chat = ChatKey(*row[5:9]) if row["channel"] else None
    return Approval(row[0], row[1], row[2], row[3], row[4], chat, row["text"] or "", row["sender"])
