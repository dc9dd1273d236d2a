"""Versions of a turn, and moving a chat from one branch to another.

A turn off the current branch has a negative number: see `schema/1/1_chats.sql`.
"""

import sqlite3
from collections.abc import Collection
from itertools import groupby

from ..agent.encoding import encode
from ..agent.messages import UserMessage
from ..agent.receipts import Receipt
from ..agent.records import Replaced
from ..agent.request import Redo
from .database import Database
from .forgetting import blank_records, flush_log
from .message_rows import message_of
from .receipts import read_receipt

_OPENING = """
    SELECT m.*, p.time AS since FROM messages m LEFT JOIN messages p ON p.id = m.parent
    WHERE m.id = ? AND m.chat_id = ? AND m.turn IS NOT p.turn
"""
_ON_BRANCH = "SELECT request_id FROM messages WHERE chat_id = :chat AND turn >= 0"
# Overwritten versions have left only their receipts, which the time finds. An approved call runs
# in a later turn than the one whose id it bears.
_REPLACED = f"""
    SELECT * FROM receipts WHERE chat_id = :chat
        AND status IN ('started', 'succeeded', 'failed', 'unknown')
        AND (request_id IN (SELECT value FROM json_each(:requests)) OR expires >= :since
            OR (time >= :since AND request_id NOT IN ({_ON_BRANCH})))
    ORDER BY rowid
"""  # noqa: S608
_UNRECORDED = """
    SELECT data ->> 'tool' FROM messages
    WHERE chat_id = :chat AND role = 'tool' AND NOT data ->> 'error'
        AND request_id IN (SELECT value FROM json_each(:requests))
        AND time < (SELECT ifnull(min(time), 1e18) FROM receipts
            WHERE chat_id = :chat AND status NOT IN ('waiting', 'started', 'unknown'))
        AND request_id NOT IN (SELECT request_id FROM receipts WHERE chat_id = :chat)
"""
_DROP_WAITING = f"""
    UPDATE receipts SET status = 'denied' WHERE chat_id = :chat AND status = 'waiting' AND (
        request_id NOT IN ({_ON_BRANCH}) OR approval_id NOT IN (
            SELECT approval_id FROM receipts WHERE status = 'waiting' AND level = 'admin'))
"""  # noqa: S608


class Versions:
    """Whoever changes a chat's branch holds that chat's lock."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def said(self, chat_id: int, turn_id: int) -> UserMessage | None:
        """Return what opened a turn, if the chat has that turn."""
        row = await self._database.run(lambda sql: _opening(sql, chat_id, turn_id))
        message = None if row is None else message_of(row)
        return message if isinstance(message, UserMessage) else None

    async def choose(self, chat_id: int, turn_id: int) -> bool:
        """Make a version and its latest continuation current, if the chat has that turn."""

        def job(sql: sqlite3.Connection) -> bool:
            if (opening := _opening(sql, chat_id, turn_id)) is None:
                return False
            if opening["turn"] < 0:
                _move_head(sql, chat_id, max(_from(sql, chat_id, {turn_id})))
            return True

        return await self._database.run(job)

    async def rewind(self, chat_id: int, redo: Redo, request_id: str) -> Replaced | None:
        """Take a chat back to just before a turn, if it has that turn."""

        def job(sql: sqlite3.Connection) -> Replaced | None:
            if (opening := _opening(sql, chat_id, redo.turn_id)) is None:
                return None
            _move_head(sql, chat_id, opening["parent"])
            query = "SELECT id FROM messages WHERE chat_id = ? AND parent IS ? AND turn < 0"
            versions = {row[0] for row in sql.execute(query, (chat_id, opening["parent"]))}
            requests = encode(set(_from(sql, chat_id, versions).values()))
            scope = {"chat": chat_id, "requests": requests, "since": opening["since"] or 0}
            receipts = tuple(map(read_receipt, sql.execute(_REPLACED, scope)))
            unrecorded = frozenset(row[0] for row in sql.execute(_UNRECORDED, scope))
            sql.execute(
                "INSERT OR REPLACE INTO redos VALUES (?, ?, ?, ?)",
                (chat_id, request_id, encode([r.id for r in receipts]), redo.edited),
            )
            if not redo.keep:
                _erase(sql, chat_id, redo.turn_id)
            return Replaced(receipts, redo.edited, unrecorded)

        replaced = await self._database.run(job)
        if not redo.keep:
            await self._database.run(flush_log)
        return replaced

    async def carry_on(self, approved: Receipt, request_id: str) -> Replaced | None:
        """If it was a redo that asked, pass what it replaced on to the request that answers."""

        def job(sql: sqlite3.Connection) -> Replaced | None:
            found = sql.execute(
                "UPDATE redos SET request_id = ? WHERE chat_id = ? AND request_id = ? RETURNING *",
                (request_id, approved.chat_id, approved.request_id),
            ).fetchall()
            if not found:
                return None
            query = "SELECT * FROM receipts WHERE id IN (SELECT value FROM json_each(?))"
            rows = sql.execute(f"{query} ORDER BY rowid", (found[0]["receipts"],))
            return Replaced(tuple(map(read_receipt, rows)), bool(found[0]["edited"]))

        return await self._database.run(job)


def _opening(sql: sqlite3.Connection, chat_id: int, turn_id: int) -> sqlite3.Row | None:
    row: sqlite3.Row | None = sql.execute(_OPENING, (turn_id, chat_id)).fetchone()
    return row


def _from(sql: sqlite3.Connection, chat_id: int, starts: Collection[int]) -> dict[int, str]:
    """Return the request id of these messages and of all that follow from them, by message."""
    found: dict[int, str] = {}
    query = "SELECT id, parent, request_id FROM messages WHERE chat_id = ? AND id >= ? ORDER BY id"
    for id_, parent, request_id in sql.execute(query, (chat_id, min(starts))):
        if id_ in starts or parent in found:
            found[id_] = request_id
    return found


def _move_head(sql: sqlite3.Connection, chat_id: int, head: int | None) -> None:
    coming: list[int] = []
    query = "SELECT parent, turn FROM messages WHERE id = ?"
    at = head
    while (row := sql.execute(query, (at,)).fetchone()) and row["turn"] < 0:
        coming.append(row["turn"])
        at = row["parent"]
    fork = row["turn"] + 1 if row else 0
    _drop_what_was_made(sql, chat_id, fork)
    query = "SELECT turn, -min(id) FROM messages WHERE chat_id = ? AND turn >= ? GROUP BY turn"
    numbers = dict(sql.execute(query, (chat_id, fork)).fetchall())
    arriving = [turn for turn, _ in groupby(reversed(coming))]
    numbers |= {old: new for new, old in enumerate(arriving, fork)}
    _renumber(sql, chat_id, numbers)
    turns = fork + len(arriving)
    sql.execute("UPDATE chats SET head = ?, turns = ? WHERE id = ?", (head, turns, chat_id))
    sql.execute(_DROP_WAITING, {"chat": chat_id})


def _renumber(sql: sqlite3.Connection, chat_id: int, numbers: dict[int, int]) -> None:
    """Facts follow their turn, as forgetting one erases the turn that it came from."""
    query = "SELECT id, turn FROM messages WHERE chat_id = ?"
    rows = sql.execute(query, (chat_id,)).fetchall()
    moved = [(numbers[turn], id_) for id_, turn in rows if turn in numbers]
    sql.executemany("UPDATE messages SET turn = ? WHERE id = ?", moved)
    sql.executemany("UPDATE sightings SET turn = ? WHERE message_id = ?", moved)
    query = "SELECT id, first_turn FROM memories WHERE chat_id = ? AND kind = 'fact'"
    rows = sql.execute(query, (chat_id,)).fetchall()
    moved = [(numbers[turn], id_) for id_, turn in rows if turn in numbers]
    sql.executemany("UPDATE memories SET first_turn = ?1, last_turn = ?1 WHERE id = ?2", moved)


def _drop_what_was_made(sql: sqlite3.Connection, chat_id: int, fork: int) -> None:
    """Delete the summaries and archives of the turns from `fork` on, to be made anew."""
    scope = {"chat": chat_id, "fork": fork}
    sql.execute(
        "DELETE FROM checkpoints WHERE chat_id = :chat"
        " AND (max(summarised, first_turn) > :fork OR (pruned_turn, pruned_index) > (:fork, 0))",
        scope,
    )
    gone = sql.execute(
        "DELETE FROM memories WHERE chat_id = :chat AND kind != 'fact' AND last_turn >= :fork"
        " RETURNING first_turn",
        scope,
    ).fetchall()
    sql.execute(
        "UPDATE archives SET indexed = min(indexed, :fork), distilled = min(distilled, :read)"
        " WHERE chat_id = :chat",
        scope | {"read": min([fork, *(row[0] for row in gone)])},
    )


def _erase(sql: sqlite3.Connection, chat_id: int, turn_id: int) -> None:
    """Delete a version that is off the branch, with all that followed it. Receipts stay."""
    messages = _from(sql, chat_id, {turn_id})
    (caller,) = sql.execute("SELECT caller FROM chats WHERE id = ?", (chat_id,)).fetchone()
    for request_id in set(messages.values()):
        blank_records(sql, caller, request_id)
    ids = encode(list(messages))
    sql.execute(
        "UPDATE memories SET first_turn = NULL, last_turn = NULL"
        " WHERE chat_id = ? AND -first_turn IN (SELECT value FROM json_each(?))",
        (chat_id, ids),
    )
    sql.execute("DELETE FROM messages WHERE id IN (SELECT value FROM json_each(?))", (ids,))
