"""Versions of a turn, and moving a chat from one branch to another.

A turn off the current branch has a negative number: see `schema/1/1_chats.sql`.

A redo leaves the chat as it is while it runs. It is stored at the end like any turn, and one more
transaction moves it to its place. So a crash at any point loses nothing.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ..agent.encoding import encode
from ..agent.messages import UserMessage
from ..agent.receipts import WITHDRAWN, Receipt
from ..agent.request import Redo
from ..agent.storage import MAX_TURNS, Chat, Fork, Replaced
from .blanking import blank_responses, flush_log
from .checkpoints import checkpoint_in
from .database import Database
from .receipts import read_receipt, waiting_in
from .transcripts import message_of

_OPENING = """
    SELECT m.*, p.time AS since FROM messages m LEFT JOIN messages p ON p.id = m.parent
    WHERE m.id = ? AND m.chat_id = ? AND m.turn IS NOT p.turn
"""
_ON_BRANCH = "SELECT request_id FROM messages WHERE chat_id = :chat AND turn >= 0"
# Overwritten versions leave only receipts, so those are found by time. An approved call keeps the
# request id of the turn that asked, though it runs in a later one.
_REPLACED = f"""
    SELECT * FROM indexed_receipts WHERE chat_id = :chat
        AND status IN ('started', 'succeeded', 'failed', 'unknown')
        AND (request_id IN (SELECT value FROM json_each(:requests)) OR expires >= :since
            OR (time >= :since AND request_id NOT IN ({_ON_BRANCH})))
    ORDER BY rowid
"""  # noqa: S608
_UNRECORDED = """
    SELECT data ->> 'tool' FROM messages
    WHERE chat_id = :chat AND role = 'tool' AND NOT data ->> 'error'
        AND request_id IN (SELECT value FROM json_each(:requests))
        AND time < (SELECT ifnull(min(time), 1e18) FROM indexed_receipts
            WHERE chat_id = :chat AND status NOT IN ('waiting', 'started', 'unknown'))
        AND request_id NOT IN (SELECT request_id FROM indexed_receipts WHERE chat_id = :chat)
"""
_LEFT_WAITING = f"""
    SELECT id FROM receipts WHERE chat_id = :chat AND status = 'waiting' AND (
        request_id NOT IN ({_ON_BRANCH}) OR approval_id NOT IN (
            SELECT approval_id FROM receipts WHERE status = 'waiting' AND level = 'admin'))
"""  # noqa: S608
_LAST_OPENING = """
    SELECT m.*, head FROM messages m JOIN chats ON chats.id = chat_id
    WHERE chat_id = ? AND turn = turns - 1 ORDER BY m.id LIMIT 1
"""
_UNFINISHED = """
    SELECT o.* FROM overwrites o JOIN chats ON chats.id = chat_id
    WHERE chat_id = ? AND request_id = ? AND o.head = chats.head
"""
_EXCERPT_CHARACTERS = 200


class Excerpt(NamedTuple):
    """How a turn begins, and how its reply does."""

    turn_id: int
    text: str
    reply: str
    current: bool
    """It is on the chat's current branch."""


class Versions:
    """Reads and switches the versions of turns. Hold the chat's lock to change its branch."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.on_branch_changed: list[
            Callable[[sqlite3.Connection, int, int, dict[int, int]], None]
        ] = []
        """Called in the transaction with the chat, the first changed turn, and the new numbers."""
        self.on_overwrite: list[Callable[[sqlite3.Connection, int, dict[int, str]], None]] = []
        """Called in the transaction with the chat, and the request id of each message that goes."""
        self.on_withdrawn: list[Callable[[Receipt], None]] = []
        """Called with each call that stopped waiting, as its turn left the current branch."""

    async def said(self, chat_id: int, turn_id: int) -> UserMessage | None:
        """Return the user's message that starts a turn, if the chat has that turn."""
        row = await self._database.run(lambda sql: _opening(sql, chat_id, turn_id))
        message = None if row is None else message_of(row)
        return message if isinstance(message, UserMessage) else None

    async def choose(self, chat_id: int, turn_id: int) -> bool:
        """Make a version and its latest continuation current, if the chat has that turn."""
        withdrawn: list[Receipt] = []

        def job(sql: sqlite3.Connection) -> bool:
            if (opening := _opening(sql, chat_id, turn_id)) is None:
                return False
            if opening["turn"] < 0:
                self._switch(sql, chat_id, max(_descendants(sql, chat_id, {turn_id})))
                left_waiting = sql.execute(_LEFT_WAITING, {"chat": chat_id}).fetchall()
                withdrawn.extend(_withdraw(sql, left_waiting))
            return True

        found = await self._database.run(job)
        self._announce(withdrawn)
        return found

    async def following(self, chat_id: int, turn_id: int) -> list[Excerpt]:
        """Return all that overwriting a turn would erase, oldest first, if the chat has it."""

        def job(sql: sqlite3.Connection) -> list[Excerpt]:
            if _opening(sql, chat_id, turn_id) is None:
                return []
            ids = encode(list(_descendants(sql, chat_id, {turn_id})))
            rows = sql.execute(
                "SELECT id, turn, substr(text, 1, ?) AS text FROM messages"
                " WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id",
                (_EXCERPT_CHARACTERS, ids),
            )
            turns = (list(turn) for _, turn in groupby(rows, lambda row: row["turn"]))
            return [
                Excerpt(t[0]["id"], t[0]["text"], t[-1]["text"], t[0]["turn"] >= 0) for t in turns
            ]

        return await self._database.run(job)

    async def opened_by(self, chat_id: int, request_ids: Collection[str]) -> set[int]:
        """Return the first turn of each of these requests. A verdict may bear the same id."""
        query = (
            "SELECT min(id) FROM messages WHERE chat_id = ?"
            " AND request_id IN (SELECT value FROM json_each(?)) GROUP BY request_id"
        )
        values = (chat_id, encode(list(request_ids)))
        return await self._database.run(lambda sql: {row[0] for row in sql.execute(query, values)})

    async def fork(self, chat_id: int, redo: Redo, request_id: str) -> Fork | None:
        """Return the place just before a turn, if the chat has that turn.

        The approvals that the later turns wait for are dropped now, as the redo may ask again.
        """
        withdrawn: list[Receipt] = []

        def job(sql: sqlite3.Connection) -> Fork | None:
            if (opening := _opening(sql, chat_id, redo.turn_id)) is None:
                return None
            with _as_if_at(sql, chat_id, opening["parent"]) as chat:
                replaced = _replaced(sql, opening, edited=redo.edited)
                left_waiting = sql.execute(_LEFT_WAITING, {"chat": chat_id}).fetchall()
            withdrawn.extend(_withdraw(sql, left_waiting))
            sql.execute(
                "INSERT OR REPLACE INTO redos VALUES (?, ?, ?, ?)",
                (chat_id, request_id, encode([r.id for r in replaced.receipts]), redo.edited),
            )
            chat = replace(chat, waiting=waiting_in(sql, chat_id))
            return Fork(chat, opening["parent"], redo, replaced)

        fork = await self._database.run(job)
        self._announce(withdrawn)
        return fork

    async def resume(self, asked: Receipt) -> Fork | None:
        """If an unfinished overwrite asked for this approval, return the place of the answer."""
        chat_id = asked.chat_id

        def job(sql: sqlite3.Connection) -> Fork | None:
            if (row := sql.execute(_UNFINISHED, (chat_id, asked.request_id)).fetchone()) is None:
                return None
            query = "SELECT max(id) FROM messages WHERE chat_id = ? AND turn = ?"
            (parent,) = sql.execute(query, (chat_id, -row["asking"])).fetchone()
            if parent is None:  # It has been erased, or chosen.
                return None
            redo = Redo(row["turn_id"], False, False, frozenset(json.loads(row["seen"])))
            waiting = waiting_in(sql, chat_id)
            with _as_if_at(sql, chat_id, parent) as chat:
                return Fork(replace(chat, waiting=waiting), parent, redo)

        return await self._database.run(job)

    async def place(self, chat_id: int, fork: Fork, request_id: str, *, whole: bool) -> None:
        """Move the turn that was just stored to its place. It overwrites only if it finished.

        Unless it is `whole`, an overwrite becomes another version, and the chat stays as it was.
        """
        redo = fork.redo

        def job(sql: sqlite3.Connection) -> bool:
            new = sql.execute(_LAST_OPENING, (chat_id,)).fetchone()
            if new is None or new["request_id"] != request_id:
                return False  # The chat was cleared meanwhile.
            self._switch(sql, chat_id, new["parent"])
            sql.execute("UPDATE messages SET parent = ? WHERE id = ?", (fork.parent, new["id"]))
            sql.execute("DELETE FROM overwrites WHERE chat_id = ?", (chat_id,))
            if redo.keep or whole:
                self._switch(sql, chat_id, new["head"])
                return not redo.keep and self._overwrite(sql, chat_id, redo, new["id"])
            if any(receipt.request_id == request_id for receipt in waiting_in(sql, chat_id)):
                asking = (chat_id, request_id, new["id"], new["parent"])
                query = "INSERT INTO overwrites VALUES (?, ?, ?, ?, ?, ?)"
                sql.execute(query, (*asking, redo.turn_id, encode(sorted(redo.seen))))
            return False

        if await self._database.run(job):
            await self._database.run(flush_log)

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

    def _announce(self, withdrawn: list[Receipt]) -> None:
        for receipt in withdrawn:
            for listener in self.on_withdrawn:
                listener(receipt)

    def _switch(self, sql: sqlite3.Connection, chat_id: int, head: int | None) -> None:
        fork, numbers = _move_head(sql, chat_id, head)
        for hook in self.on_branch_changed:
            hook(sql, chat_id, fork, numbers)

    def _overwrite(
        self, sql: sqlite3.Connection, chat_id: int, redo: Redo, new_turn_id: int
    ) -> bool:
        """Delete the old version and its later turns, unless the user has not seen one of them."""
        going = _turns_from(sql, chat_id, redo.turn_id)
        if not going or not going <= redo.seen | {redo.turn_id}:
            return False
        messages = _descendants(sql, chat_id, {redo.turn_id})
        (caller,) = sql.execute("SELECT caller FROM chats WHERE id = ?", (chat_id,)).fetchone()
        for request_id in set(messages.values()):  # Their receipts stay.
            blank_responses(sql, "caller = ? AND id = ?", caller, request_id)
        for hook in self.on_overwrite:
            hook(sql, chat_id, messages)
        # A trigger deletes all the chat's request bodies. The new turn's quote nothing that goes.
        sent = sql.execute("SELECT * FROM sent WHERE message_id = ?", (new_turn_id,)).fetchall()
        sql.executemany("DELETE FROM messages WHERE id = ?", [(id_,) for id_ in messages])
        sql.executemany("INSERT INTO sent VALUES (?, ?, ?)", sent)
        return True


def _opening(sql: sqlite3.Connection, chat_id: int, turn_id: int) -> sqlite3.Row | None:
    row: sqlite3.Row | None = sql.execute(_OPENING, (turn_id, chat_id)).fetchone()
    return row


def _descendants(sql: sqlite3.Connection, chat_id: int, starts: Collection[int]) -> dict[int, str]:
    """Return the request id of these messages and of all that follow from them, by message."""
    found: dict[int, str] = {}
    query = "SELECT id, parent, request_id FROM messages WHERE chat_id = ? AND id >= ? ORDER BY id"
    for id_, parent, request_id in sql.execute(query, (chat_id, min(starts))):
        if id_ in starts or parent in found:
            found[id_] = request_id
    return found


def _turns_from(sql: sqlite3.Connection, chat_id: int, turn_id: int) -> set[int]:
    """Return a turn and all that follow from it, on any branch."""
    query = (
        "SELECT min(id) FROM messages WHERE id IN (SELECT value FROM json_each(?)) GROUP BY turn"
    )
    return {
        row[0] for row in sql.execute(query, (encode(list(_descendants(sql, chat_id, {turn_id}))),))
    }


def _withdraw(sql: sqlite3.Connection, receipts: list[sqlite3.Row]) -> list[Receipt]:
    rows = sql.execute(
        "UPDATE receipts SET status = 'denied', error = ?"
        " WHERE id IN (SELECT value FROM json_each(?)) RETURNING *",
        (WITHDRAWN, encode([row["id"] for row in receipts])),
    ).fetchall()
    return [*map(read_receipt, rows)]


@contextmanager
def _as_if_at(sql: sqlite3.Connection, chat_id: int, head: int | None) -> Iterator[Chat]:
    """Give the chat as it would be with another head, and take the change back afterwards."""
    # Placing the turn counts as an edit, so a compression of this view is never stored.
    (edits,) = sql.execute("SELECT edits FROM chats WHERE id = ?", (chat_id,)).fetchone()
    sql.execute("SAVEPOINT as_if")
    try:
        _move_head(sql, chat_id, head)
        chat = sql.execute("SELECT * FROM chats WHERE id = ?", (chat_id,)).fetchone()
        checkpoint = checkpoint_in(sql, chat_id)
        first = max(checkpoint.first_turn, chat["turns"] - MAX_TURNS)
        query = "SELECT * FROM messages WHERE chat_id = ? AND turn >= ? ORDER BY id"
        rows = groupby(sql.execute(query, (chat_id, first)), lambda row: row["turn"])
        turns = tuple(tuple(map(message_of, turn)) for _, turn in rows)
        checkpoint = replace(checkpoint, first_turn=first, edits=edits)
        yield Chat(chat_id, turns, chat["updated"], checkpoint=checkpoint)
    finally:
        if sql.in_transaction:  # A full disk ends it.
            sql.execute("ROLLBACK TO as_if")
            sql.execute("RELEASE as_if")


def _replaced(sql: sqlite3.Connection, opening: sqlite3.Row, *, edited: bool) -> Replaced:
    """Return what every version of a turn has done. The head is just before that turn."""
    chat_id = opening["chat_id"]
    query = "SELECT id FROM messages WHERE chat_id = ? AND parent IS ? AND turn < 0"
    versions = {row[0] for row in sql.execute(query, (chat_id, opening["parent"]))}
    requests = encode(set(_descendants(sql, chat_id, versions).values()))
    scope = {"chat": chat_id, "requests": requests, "since": opening["since"] or 0}
    receipts = tuple(map(read_receipt, sql.execute(_REPLACED, scope)))
    return Replaced(receipts, edited, frozenset(row[0] for row in sql.execute(_UNRECORDED, scope)))


def _move_head(
    sql: sqlite3.Connection, chat_id: int, head: int | None
) -> tuple[int, dict[int, int]]:
    """End the current branch at a message. Return the first changed turn, and the new numbers."""
    coming: list[int] = []
    query = "SELECT parent, turn FROM messages WHERE id = ?"
    at = head
    while (row := sql.execute(query, (at,)).fetchone()) and row["turn"] < 0:
        coming.append(row["turn"])
        at = row["parent"]
    fork = row["turn"] + 1 if row else 0
    sql.execute(  # Those that cover turns which leave the branch.
        "DELETE FROM checkpoints WHERE chat_id = ?1"
        " AND (max(summarised, first_turn) > ?2 OR (pruned_turn, pruned_index) > (?2, 0))",
        (chat_id, fork),
    )
    query = "SELECT turn, -min(id) FROM messages WHERE chat_id = ? AND turn >= ? GROUP BY turn"
    numbers = dict(sql.execute(query, (chat_id, fork)).fetchall())
    arriving = [turn for turn, _ in groupby(reversed(coming))]
    numbers |= {old: new for new, old in enumerate(arriving, fork)}
    rows = sql.execute("SELECT id, turn FROM messages WHERE chat_id = ?", (chat_id,)).fetchall()
    moved = [(numbers[turn], id_) for id_, turn in rows if turn in numbers]
    sql.executemany("UPDATE messages SET turn = ? WHERE id = ?", moved)
    turns = fork + len(arriving)
    sql.execute("UPDATE chats SET head = ?, turns = ? WHERE id = ?", (head, turns, chat_id))
    return fork, numbers
