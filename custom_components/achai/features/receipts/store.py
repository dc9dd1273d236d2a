"""Queries that list and filter receipts for the panel."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice

from ...agent.receipts import Receipt, ReceiptStatus
from ...store.database import Database
from ...store.receipts import read_receipt
from ...store.scanning import TOP, page_of, scan, searchable

# A question that nobody answered stays `waiting` in its row until its chat goes on.
_STATUS = "iif(status = 'waiting' AND expires < :now, 'expired', status)"
_SELECT = f"""
    SELECT rowid AS position, {_STATUS} AS status_now,
        EXISTS (SELECT 1 FROM chats WHERE chats.id = chat_id AND head NOTNULL) AS has_chat, *
    FROM receipts
"""  # noqa: S608
_FILTERED = f"""
    WHERE rowid >= :low AND rowid < :high
    AND (:status ISNULL OR {_STATUS} = :status)
    AND (:agent ISNULL OR agent = :agent)
    AND (:by_reflex ISNULL OR (handled_by = 'reflex') = :by_reflex)
    AND (:since ISNULL OR time >= :since) AND (:until ISNULL OR time < :until)
"""
# Oldest first, so that a new approval does not move the button that an admin is about to press.
_APPROVALS = """
    SELECT receipts.rowid, approval_id FROM approvals CROSS JOIN receipts
    ON receipts.id = receipt_id WHERE status = 'waiting' AND expires >= :now
    AND receipts.rowid > :after ORDER BY receipts.rowid LIMIT :most
"""


@dataclass(frozen=True, slots=True)
class Filters:
    """What the receipts must have. None takes any."""

    status: str | None = None
    agent: str | None = None
    by_reflex: bool | None = None
    since: float | None = None
    until: float | None = None
    query: str = ""


@dataclass(frozen=True, slots=True)
class Listed:
    """A receipt, and whether its chat can still be read."""

    receipt: Receipt
    has_chat: bool


async def list_receipts(
    database: Database,
    filters: Filters,
    limit: int,
    cursor: int | None,
    shown: Callable[[Receipt], str],
) -> tuple[list[Listed], int | None]:
    """Return a page of receipts, the newest first, and the next cursor.

    The query is looked for in a receipt's ids and names, and in the words that `shown` gives it.
    """
    words = searchable(filters.query).split()
    values = asdict(filters) | {"now": time.time()}
    is_indexed = filters.status == ReceiptStatus.UNKNOWN
    query = f"{_SELECT} {_FILTERED} ORDER BY rowid DESC"
    if is_indexed:  # This filter runs after every change and rarely matches, so it has an index.
        query = f"{_SELECT} INDEXED BY receipts_unknown {_FILTERED} AND status = 'unknown'"
        query += " ORDER BY rowid DESC"

    def read(sql: sqlite3.Connection, low: int, high: int) -> Iterator[tuple[int, Listed]]:
        for row in sql.execute(query, values | {"low": low, "high": high}):
            listed = _listed(row)
            if not words or holds_words(listed.receipt):
                yield row["position"], listed

    def holds_words(receipt: Receipt) -> bool:
        texts = (text for e in receipt.effects for text in (e.target, e.name, e.value))
        whole = searchable(" ".join((receipt.tool, shown(receipt), *texts)))
        return all(word in whole for word in words)

    if not is_indexed:
        return await scan(database, "receipts", read, limit, cursor, slow=bool(words))
    high = TOP if cursor is None else cursor
    return page_of(await database.run(lambda sql: [*islice(read(sql, 0, high), limit + 1)]), limit)


async def list_approvals(
    database: Database, limit: int, cursor: int | None
) -> tuple[list[list[Listed]], int | None]:
    """Return the calls of each approval that waits for an admin, and the next cursor."""
    values = {"now": time.time(), "after": cursor or 0, "most": limit + 1}
    calls = f"""{_SELECT} INDEXED BY receipts_waiting WHERE status = 'waiting'
        AND chat_id = (SELECT chat_id FROM receipts WHERE rowid = :first)
        AND approval_id = :id ORDER BY rowid"""  # noqa: S608

    def job(sql: sqlite3.Connection) -> list[tuple[int, list[Listed]]]:
        return [
            (first, [*map(_listed, sql.execute(calls, values | {"first": first, "id": id_}))])
            for first, id_ in sql.execute(_APPROVALS, values).fetchall()
        ]

    return page_of(await database.run(job), limit)


def _listed(row: sqlite3.Row) -> Listed:
    receipt = replace(read_receipt(row), status=ReceiptStatus(row["status_now"]))
    return Listed(receipt, bool(row["has_chat"]))
