"""Keeps memories in step with a chat whose replies are edited or regenerated."""

import sqlite3

from ...agent.encoding import encode
from ...store.wordless import blank_receipts


def follow_branch(
    sql: sqlite3.Connection, chat_id: int, fork: int, numbers: dict[int, int]
) -> None:
    """Have the turns from `fork` on archived again, and keep each fact with its own turn."""
    gone = sql.execute(
        "DELETE FROM memories WHERE chat_id = ? AND kind != 'fact' AND last_turn >= ?"
        " RETURNING first_turn",
        (chat_id, fork),
    ).fetchall()
    sql.execute(
        "UPDATE archives SET indexed = min(indexed, ?), distilled = min(distilled, ?)"
        " WHERE chat_id = ?",
        (fork, min([fork, *(row[0] for row in gone)]), chat_id),
    )
    query = "SELECT id, first_turn FROM memories WHERE chat_id = ? AND kind = 'fact'"
    facts = sql.execute(query, (chat_id,)).fetchall()
    moved = [(numbers[turn], id_) for id_, turn in facts if turn in numbers]
    sql.executemany("UPDATE memories SET first_turn = ?1, last_turn = ?1 WHERE id = ?2", moved)


def follow_overwrite(sql: sqlite3.Connection, chat_id: int, messages: dict[int, str]) -> None:
    """Blank the memory calls of the deleted messages. Their facts stay, without a turn."""
    blank_receipts(
        sql,
        "caller = (SELECT caller FROM chats WHERE id = ?) AND tool GLOB 'memory__*'"
        " AND request_id IN (SELECT value FROM json_each(?))",
        chat_id,
        encode(list(messages.values())),
    )
    sql.execute(
        "UPDATE memories SET first_turn = NULL, last_turn = NULL"
        " WHERE chat_id = ? AND -first_turn IN (SELECT value FROM json_each(?))",
        (chat_id, encode(list(messages))),
    )
