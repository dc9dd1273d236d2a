"""The SQL of messages and their receipts."""

import json
import logging
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from ...agent.encoding import encode
from ...agent.storage import StoreError
from ...store.database import Database, Job
from ..base.messages import AskedAt, Button, Message, MessageReceipt, Recipient, Way

_LOGGER = logging.getLogger(__name__)

_KEPT_SECONDS = 30 * 86400
_PRUNED_AT_ONCE = 20
# The words come from the member's own chat or receipt, so what is erased there is gone here.
# A person's message that is in no chat is about an approval, which the panel shows elsewhere.
_LATEST = """
    SELECT d.*, coalesce(
        (SELECT m.text FROM messages m JOIN chats c ON c.id = m.chat_id
            WHERE m.chat_id = d.chat_id AND c.caller = :caller
                AND m.request_id = 'message:' || d.key AND m.role = 'assistant'),
        (SELECT r.arguments ->> '$.text' FROM receipts r
            WHERE r.id = d.key AND r.caller = :caller AND d.progress ->> '$.to.id' != :user)
    ) AS text
    FROM deliveries d
    WHERE json_valid(d.progress) AND (d.caller = :caller OR d.progress ->> '$.to.id' = :user)
        AND (d.chat_id NOTNULL OR d.progress ->> '$.to.kind' != 'person')
    ORDER BY d.time DESC LIMIT :most
"""


@dataclass(slots=True)
class Record:
    """A message and how far it has come."""

    receipt: MessageReceipt
    message: Message | None
    """None once its words are no longer needed, or were erased."""
    fresh_since: float
    """When it was sent, or when quiet hours let it go."""
    retries: int = 0
    chat_id: int | None = None


class DeliveryStore:
    """Syncs every write to disk. One that fails never keeps a message from being sent."""

    def __init__(self, database: Database, changed: Callable[[], None]) -> None:
        self._database, self._changed = database, changed

    async def open_records(self) -> list[Record]:
        """Return those that still have their words, the oldest first."""
        query = "SELECT * FROM deliveries WHERE message NOTNULL ORDER BY time, rowid"
        rows = await self._database.run(lambda sql: sql.execute(query).fetchall())
        return [record for row in rows if (record := _record(row))]

    async def latest_of(self, user_id: str, most: int) -> list[tuple[Record, str | None]]:
        """Return what a user got or sent, the newest first, with the words that they may read."""
        values = {"user": user_id, "caller": f"user:{user_id}", "most": most}
        rows = await self._database.run(lambda sql: sql.execute(_LATEST, values).fetchall())
        return [(record, row["text"]) for row in rows if (record := _record(row))]

    async def get(self, key: str) -> Record | None:
        """Return one, or None if there is none or the database cannot be read."""
        query = "SELECT * FROM deliveries WHERE key = ?"
        with suppress(StoreError):
            row = await self._database.run(lambda sql: sql.execute(query, (key,)).fetchone())
            return _record(row) if row else None
        return None

    async def add(self, record: Record, message: Message) -> None:
        """Store a new message, and delete a few old receipts."""
        chat, now = message.origin.chat, record.receipt.time
        row = (message.key, now, chat.caller, chat.conversation_id, _progress(record))
        words = encode(message)

        def job(sql: sqlite3.Connection) -> None:
            sql.execute(
                "INSERT OR IGNORE INTO deliveries"
                " (key, time, caller, conversation_id, progress, message) VALUES (?,?,?,?,?,?)",
                (*row, words),
            )
            sql.execute(
                "DELETE FROM deliveries WHERE key IN"
                " (SELECT key FROM deliveries WHERE time < ? AND message ISNULL LIMIT ?)",
                (now - _KEPT_SECONDS, _PRUNED_AT_ONCE),
            )

        await self._write(job)

    async def update(self, record: Record) -> None:
        """Store its progress. Words that were erased meanwhile stay erased."""
        query = (
            "UPDATE deliveries SET progress = ?, chat_id = ?, seen = ifnull(seen, ?),"
            " message = iif(?, message, NULL) WHERE key = ?"
        )
        receipt = record.receipt
        values = (
            _progress(record),
            record.chat_id,
            receipt.seen,
            bool(record.message),
            receipt.key,
        )
        await self._write(lambda sql: sql.execute(query, values).close())

    async def see_chat(self, chat_id: int, now: float) -> None:
        """Mark the messages in a chat as seen."""
        query = "UPDATE deliveries SET seen = ? WHERE chat_id = ? AND seen ISNULL"
        with suppress(StoreError):
            if await self._database.run(lambda sql: sql.execute(query, (now, chat_id)).rowcount):
                self._changed()

    async def chat_with(self, request_id: str, chat_id: int) -> bool:
        """Return whether a chat already has the turn with this request id."""
        query = "SELECT 1 FROM messages WHERE chat_id = ? AND request_id = ?"
        values = (chat_id, request_id)
        return await self._database.run(lambda sql: bool(sql.execute(query, values).fetchone()))

    async def _write(self, job: Job[None]) -> None:
        try:
            await self._database.run_or_hold(job, sync=True, follows=True)
        except StoreError as err:
            _LOGGER.warning("Could not record a message: %s", err)
        self._changed()


def _progress(record: Record) -> str:
    receipt = record.receipt
    return encode(
        {
            "to": receipt.to,
            "status": receipt.status,
            "ways": list(receipt.ways.items()),
            "due": receipt.due,
            "fresh_since": record.fresh_since,
            "retries": record.retries,
        }
    )


def _record(row: sqlite3.Row) -> Record | None:
    try:
        progress = json.loads(row["progress"])
        ways = {Way(**way): outcome for way, outcome in progress["ways"]}
        to, status, due = Recipient(**progress["to"]), progress["status"], progress["due"]
        receipt = MessageReceipt(row["key"], to, row["time"], status, ways, row["seen"], due)
        message = None
        if row["message"]:
            fields = json.loads(row["message"])
            buttons = tuple(Button(**button) for button in fields["buttons"])
            parts = {"to": to, "origin": AskedAt(**fields["origin"]), "buttons": buttons}
            message = Message(**fields | parts)
        elif status in ("sending", "held", "retrying"):
            receipt.status, receipt.due = "withdrawn", None
        return Record(
            receipt, message, progress["fresh_since"], progress["retries"], row["chat_id"]
        )
    except ValueError, KeyError, TypeError:
        _LOGGER.warning("The stored message %s is damaged, and is left out", row["key"])
        return None
