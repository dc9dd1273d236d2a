"""What may come from a forgotten fact. It is not recalled until its owner keeps or erases it."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...agent.encoding import encode
from ...store.blanking import FORGOTTEN
from .provenance import messages_of
from .store import ASSISTANT, MemoryItem, find

# A turn takes its archived messages and its summaries out of recall with it.
_WITHHELD = """
    SELECT memory_id FROM lookalikes WHERE memory_id NOTNULL
    UNION SELECT m.id FROM lookalikes l CROSS JOIN messages t ON t.id = l.turn_id
        CROSS JOIN memories m ON m.chat_id = t.chat_id CROSS JOIN passages p ON p.id = m.passage_id
        WHERE m.kind != 'fact' AND t.turn BETWEEN m.first_turn AND m.last_turn
        AND (t.role = 'user' OR m.kind = 'summary' OR p.label = ?)
"""


@dataclass(frozen=True, slots=True)
class Lookalike:
    """A withheld memory, or a withheld turn of a chat."""

    id: int
    scope: str
    memory_id: str | None
    turn_id: int | None
    chat_id: int | None
    time: float
    text: str


def withhold_memory(sql: sqlite3.Connection, entry: MemoryItem) -> None:
    """Keep a memory out of recall."""
    query = "INSERT OR IGNORE INTO lookalikes VALUES (NULL, ?, ?, NULL)"
    sql.execute(query, (entry.scope, entry.id))


def withhold_turn(
    sql: sqlite3.Connection, scope: str, turn: Sequence[sqlite3.Row], *, whole: bool
) -> None:
    """Keep a turn out of recall, or just its reply. The row names the first message withheld."""
    if whole:
        release_turn(sql, turn[1:])
    sql.execute(
        "INSERT OR IGNORE INTO lookalikes SELECT NULL, ?, NULL, ?"
        " WHERE NOT EXISTS (SELECT 1 FROM lookalikes WHERE turn_id = ?)",
        (scope, turn[0 if whole else 1]["id"], turn[0]["id"]),
    )


def release_turn(sql: sqlite3.Connection, messages: Sequence[sqlite3.Row]) -> None:
    """Stop withholding these messages."""
    sql.executemany("DELETE FROM lookalikes WHERE turn_id = ?", [(m["id"],) for m in messages])


def withheld(sql: sqlite3.Connection) -> set[str]:
    """Return the ids of the memories that must not be recalled."""
    return {id_ for (id_,) in sql.execute(_WITHHELD, (ASSISTANT,))}


def listed(
    sql: sqlite3.Connection, scopes: Collection[str], barred_turns: str, before: int, most: int
) -> list[Lookalike]:
    """Return a page of them, the newest first. Turns in the scope `barred_turns` are left out."""
    rows = sql.execute(
        "SELECT * FROM lookalikes WHERE scope IN (SELECT value FROM json_each(?)) AND id < ?"
        " AND (turn_id ISNULL OR scope != ?) ORDER BY id DESC LIMIT ?",
        (encode(scopes), before, barred_turns, most),
    ).fetchall()
    return [found for row in rows if (found := _lookalike(sql, row))]


def release(sql: sqlite3.Connection, id_: int) -> None:
    """Let one be recalled again."""
    sql.execute("DELETE FROM lookalikes WHERE id = ?", (id_,))


def _lookalike(sql: sqlite3.Connection, row: sqlite3.Row) -> Lookalike | None:
    key = row["id"], row["scope"], row["memory_id"], row["turn_id"]
    if messages := messages_of(sql, row["turn_id"]):
        text = "\n".join(m["text"] for m in messages if m["text"] not in ("", FORGOTTEN))
        return Lookalike(*key, messages[0]["chat_id"], messages[0]["time"], text)
    entry = find(sql, row["memory_id"])
    return Lookalike(*key, None, entry.time, entry.text) if entry else None
