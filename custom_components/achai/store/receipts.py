"""Stores receipts and the responses to requests that have an id, and prunes old ones."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace

from ..agent.effects import Effect, Level, Observed
from ..agent.encoding import Json, encode, plain
from ..agent.receipts import Receipt, ReceiptStatus
from .blanking import blanked_response
from .database import MOST_HELD, Database
from .scanning import TOP

_RISKY = (Level.CONFIRM, Level.ADMIN)
_OPEN = (ReceiptStatus.WAITING, ReceiptStatus.STARTED)
_UNDO = "home__undo"
_COLUMNS = [field.name for field in fields(Receipt)]
_INSERT = f"INSERT INTO receipts ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})"  # noqa: S608
# A turn that was never stored never asked its question, so a later yes must not answer it.
_EXPIRE_UNASKED = """
    UPDATE receipts SET status = 'expired' WHERE status = 'waiting' AND approval_id NOT IN (
        SELECT approval_id FROM receipts WHERE status = 'waiting' AND level = 'admin'
    ) AND NOT EXISTS (
        SELECT 1 FROM messages
        WHERE messages.chat_id = receipts.chat_id AND messages.request_id = receipts.request_id
    )
"""


class ReceiptStore:
    """The record of every tool call and its effects."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.interrupted: list[Receipt] = []
        """The calls that `recover` found started."""
        self.on_unknown: Callable[[], None] = lambda: None

    async def add(self, receipt: Receipt) -> None:
        """Commit a new receipt. A risky one is on the disk before this returns.

        If the disk refuses, that of an ordinary call is held until the disk is back.
        """
        risky = bool(receipt.approval_id) or receipt.level in _RISKY
        risky = risky or any(effect.level in _RISKY for effect in receipt.effects)
        # An undo cannot see held receipts, and would take back an earlier action than the last.
        needs_disk = (risky or receipt.tool == _UNDO) and receipt.status in _OPEN
        run = self._database.run if needs_disk else self._database.run_or_hold
        await run(lambda sql: sql.execute(_INSERT, _row(receipt)).close(), sync=risky)

    async def update(self, receipt: Receipt, expected: ReceiptStatus) -> bool:
        """Commit a change, unless the stored status is no longer `expected`."""

        def job(sql: sqlite3.Connection) -> bool:
            cursor = sql.execute(
                "UPDATE receipts SET status = :status, effects = :effects, error = :error"
                " WHERE id = :id AND status = :expected",
                _row(receipt, ("id", "status", "effects", "error")) | {"expected": expected},
            )
            return cursor.rowcount == 1

        # What a person has decided must not look open again after a power cut.
        sync = expected is not ReceiptStatus.STARTED
        if receipt.status is ReceiptStatus.STARTED or expected is ReceiptStatus.UNKNOWN:
            changed = await self._database.run(job, sync=sync)
        else:
            changed = await self._database.run_or_hold(job, sync=sync, follows=True) is not False
        if changed and receipt.status is ReceiptStatus.UNKNOWN:
            self.on_unknown()
        return changed

    async def get(self, receipt_id: str) -> Receipt | None:
        """Return one receipt."""
        query = "SELECT * FROM receipts WHERE id = ?"
        row = await self._database.run(lambda sql: sql.execute(query, (receipt_id,)).fetchone())
        return None if row is None else read_receipt(row)

    async def waiting(self, chat_id: int) -> tuple[Receipt, ...]:
        """Return the calls of a chat that wait for an approval."""
        return await self._database.run(lambda sql: waiting_in(sql, chat_id))

    async def newest(
        self, limit: int, status: str | None = None, request_id: str | None = None
    ) -> list[Receipt]:
        """Return receipts, the newest first."""
        wanted = {k: v for k, v in (("status", status), ("request_id", request_id)) if v}
        where = " AND ".join(f"{column} = ?" for column in wanted) or "TRUE"
        table = "indexed_receipts" if request_id else "receipts"
        if status == ReceiptStatus.UNKNOWN:  # Every start asks for these, and there are few.
            table = "receipts INDEXED BY receipts_unknown"
            where += " AND status = 'unknown'"
        query = f"SELECT * FROM {table} WHERE {where} ORDER BY rowid DESC LIMIT ?"  # noqa: S608
        values = (*wanted.values(), limit)
        return await self._database.run(
            lambda sql: [*map(read_receipt, sql.execute(query, values))]
        )

    async def recover(self) -> None:
        """Mark calls that the last run left started as unknown, and expire stale approvals."""

        def job(sql: sqlite3.Connection) -> list[Receipt]:
            query = "UPDATE receipts SET status = 'unknown' WHERE status = 'started' RETURNING *"
            interrupted = sql.execute(query).fetchall()
            sql.execute(
                "UPDATE receipts SET status = 'expired' WHERE status = 'waiting' AND expires < ?",
                (time.time(),),
            )
            sql.execute(_EXPIRE_UNASKED)
            return [*map(read_receipt, interrupted)]

        self.interrupted = await self._database.run_or_hold(job, follows=True) or []


def waiting_in(sql: sqlite3.Connection, chat_id: int) -> tuple[Receipt, ...]:
    """Return the calls of a chat that wait for an approval, in order."""
    query = "SELECT * FROM receipts WHERE chat_id = ? AND status = 'waiting' ORDER BY rowid"
    return tuple(map(read_receipt, sql.execute(query, (chat_id,))))


def of_request(sql: sqlite3.Connection, key: tuple[str, str, str]) -> tuple[Receipt, ...]:
    """Return the calls of one agent, caller and request id, in order."""
    query = "SELECT * FROM indexed_receipts WHERE agent = ? AND caller = ? AND request_id = ?"
    return tuple(map(read_receipt, sql.execute(f"{query} ORDER BY rowid", key)))


def _row(receipt: Receipt, columns: Iterable[str] = _COLUMNS) -> Json:
    values = {column: getattr(receipt, column) for column in columns}
    return {k: encode(v) if k in ("arguments", "effects") else plain(v) for k, v in values.items()}


def read_receipt(row: sqlite3.Row) -> Receipt:
    """Return the receipt in a row, which may have more columns."""
    values: Json = {column: row[column] for column in _COLUMNS} | {
        "arguments": json.loads(row["arguments"]),
        "effects": read_effects(row),
        "level": Level(row["level"]),
        "status": ReceiptStatus(row["status"]),
    }
    return Receipt(**values)


def read_effects(row: sqlite3.Row) -> tuple[Effect, ...]:
    """Return the effects in a receipt's row."""
    return tuple(map(_effect, json.loads(row["effects"])))


def _effect(data: Json) -> Effect:
    observed = data["observed"] and Observed(data["observed"])
    values: Json = data | {"level": Level(data["level"]), "observed": observed}
    return Effect(**values)


type RequestKey = tuple[str, str, str]
"""The agent, the caller and the request's id."""


@dataclass(frozen=True, slots=True)
class SeenRequest:
    """A request that has come before. With no response, its turn never ended."""

    digest: str
    conversation_id: str
    response: Json | None
    receipts: tuple[Receipt, ...] = ()
    """How far a turn that never ended had got."""


class RequestStore:
    """Lets a request be repeated without acting twice."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: dict[RequestKey, SeenRequest] = {}
        """The requests that wait for a disk that is full or read-only."""

    async def claim(self, key: RequestKey, digest: str, conversation_id: str) -> SeenRequest | None:
        """Record a new request, or return what is known of an old one."""

        def job(sql: sqlite3.Connection) -> SeenRequest | None:
            query = "SELECT * FROM requests WHERE agent = ? AND caller = ? AND id = ?"
            if row := sql.execute(query, key).fetchone():
                response = json.loads(row["response"] or "null")
                receipts = () if response else of_request(sql, key)
                return SeenRequest(row["digest"], row["conversation_id"], response, receipts)
            values = (*key, time.time(), digest, conversation_id)
            sql.execute("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, NULL)", values)
            return None

        if not self._database.backlog.jobs:
            self._held.clear()
        if seen := self._held.get(key) or await self._database.run_or_hold(job, sync=True):
            return seen
        if self._database.backlog.jobs:
            self._held[key] = SeenRequest(digest, conversation_id, None)
            if len(self._held) > MOST_HELD:
                del self._held[next(iter(self._held))]
        return None

    async def has(self, key: RequestKey) -> bool:
        """Return whether a request has come before."""
        query = "SELECT 1 FROM requests WHERE agent = ? AND caller = ? AND id = ?"
        return await self._database.run(lambda sql: bool(sql.execute(query, key).fetchone()))

    async def finish(self, key: RequestKey, response: Json) -> None:
        """Keep the response, without its words if its chat was cleared meanwhile."""

        def job(sql: sqlite3.Connection) -> None:
            has_chat = sql.execute(
                "SELECT 1 FROM requests r JOIN chats USING (conversation_id, caller, agent)"
                " WHERE agent = ? AND caller = ? AND r.id = ?",
                key,
            ).fetchone()
            kept = response if has_chat else blanked_response(response)
            query = "UPDATE requests SET response = ? WHERE agent = ? AND caller = ? AND id = ?"
            sql.execute(query, (encode(kept), *key))

        if held := self._held.get(key):
            self._held[key] = replace(held, response=response)
        await self._database.run_or_hold(job, follows=True)


_FILED_AT_ONCE = 200


def file_receipts(sql: sqlite3.Connection) -> Iterator[None]:
    """Add the new receipts to the indexes, some at each step."""
    last = [(TOP,)]
    while last := sql.execute(
        "UPDATE receipts SET filed = 1 WHERE rowid IN (SELECT rowid FROM receipts WHERE rowid >"
        " ifnull((SELECT rowid FROM receipts NOT INDEXED WHERE filed AND rowid <= ?"
        "  ORDER BY rowid DESC LIMIT 1), 0) ORDER BY rowid LIMIT ?) RETURNING rowid",
        (max(rowid for (rowid,) in last), _FILED_AT_ONCE),
    ).fetchall():
        yield


_PRUNE_BATCH = 200
_UNSETTLED = "('waiting', 'started', 'unknown')"
_PRUNE_QUERIES = (
    f"""DELETE FROM receipts WHERE rowid IN (
        SELECT rowid FROM indexed_receipts WHERE time >= ? AND time < ?
        AND status NOT IN {_UNSETTLED} LIMIT {_PRUNE_BATCH})""",  # noqa: S608
    # A request whose receipt is still open must go on being recognised.
    f"""DELETE FROM requests WHERE rowid IN (
        SELECT rowid FROM requests WHERE time >= ? AND time < ? AND id NOT IN (
            SELECT request_id FROM receipts WHERE status = 'waiting' UNION ALL
            SELECT request_id FROM receipts WHERE status = 'started' UNION ALL
            SELECT request_id FROM receipts WHERE status = 'unknown'
        ) LIMIT {_PRUNE_BATCH})""",  # noqa: S608
)


async def prune(database: Database, seconds: float) -> None:
    """Delete older receipts and request ids, in small jobs so that turns are not held up."""
    spans = database.clock.older_than(seconds)

    def job(sql: sqlite3.Connection) -> int:
        return sum(sql.execute(query, span).rowcount for query in _PRUNE_QUERIES for span in spans)

    while await database.run(job):
        pass
