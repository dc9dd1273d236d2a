"""Checkpoints in SQLite. A chat's newest one applies, and each is complete by itself."""

import sqlite3
import time

from ..agent.encoding import Json, encode, iso
from ..agent.storage import Checkpoint, Method
from .database import Database

_MOST_LISTED = 100


def checkpoint_in(sql: sqlite3.Connection, chat_id: int) -> Checkpoint:
    """Return a chat's newest checkpoint."""
    query = "SELECT * FROM checkpoints WHERE chat_id = ? ORDER BY id DESC LIMIT 1"
    if (row := sql.execute(query, (chat_id,)).fetchone()) is None:
        return Checkpoint()
    return Checkpoint(
        row["id"],
        Method(row["method"]),
        row["summary"],
        row["summarised"],
        row["first_turn"],
        (row["pruned_turn"], row["pruned_index"]),
        outside=bool(row["outside"]),
    )


def checkpoints_of(sql: sqlite3.Connection, chat_ids: list[int]) -> list[Json]:
    """Return the newest checkpoints of some chats, as actions and commands give them."""
    rows = sql.execute(
        "SELECT id, time, method, summary, summarised AS turns_summarised,"
        " first_turn - summarised AS turns_dropped, tokens_before, tokens_after FROM checkpoints"
        " WHERE chat_id IN (SELECT value FROM json_each(?)) ORDER BY id DESC LIMIT ?",
        (encode(chat_ids), _MOST_LISTED),
    )
    return [dict(row) | {"time": iso(row["time"])} for row in rows]


def add_checkpoint(sql: sqlite3.Connection, chat_id: int, new: Checkpoint) -> bool:
    """Store one, unless the turns or the checkpoint that it was made from have changed."""
    unedited = "SELECT 1 FROM chats WHERE id = ? AND edits = ?"
    if not sql.execute(unedited, (chat_id, new.edits)).fetchone():
        return False
    base = sql.execute("SELECT summarised FROM checkpoints WHERE id = ?", (new.id,)).fetchone()
    if new.id and base is None:
        return False  # Reverted meanwhile, so its summary must not come back.
    latest = checkpoint_in(sql, chat_id)
    if latest.summarised != (base["summarised"] if base else 0):
        return False
    # What a turn has dropped or pruned meanwhile stays so.
    sql.execute(
        "INSERT INTO checkpoints (chat_id, time, method, summary, summarised, first_turn,"
        " pruned_turn, pruned_index, tokens_before, tokens_after, outside)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            chat_id,
            time.time(),
            new.method.value,
            new.summary.encode(errors="replace").decode(),
            new.summarised,
            max(new.first_turn, latest.first_turn),
            *max(new.pruned, latest.pruned),
            new.tokens_before,
            new.tokens_after,
            new.outside,
        ),
    )
    return True


class CheckpointStore:
    """The checkpoints of the chats with one id, of one caller or, with None, of any."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def listed(self, conversation_id: str, caller: str | None) -> list[Json] | None:
        """Return the newest ones first, or None if there is no such chat."""

        def job(sql: sqlite3.Connection) -> list[Json] | None:
            query = "SELECT id FROM chats WHERE conversation_id = ? AND caller = ifnull(?, caller)"
            chat_ids = [id_ for (id_,) in sql.execute(query, (conversation_id, caller))]
            return checkpoints_of(sql, chat_ids) if chat_ids else None

        return await self._database.run(job)

    async def revert(self, conversation_id: str, caller: str | None, id_: int | None) -> list[int]:
        """Delete one, by default the newest, with those built on it, and return their ids."""

        def job(sql: sqlite3.Connection) -> list[int]:
            found = sql.execute(
                "SELECT chat_id, checkpoints.id FROM checkpoints JOIN chats ON chats.id = chat_id"
                " WHERE conversation_id = :id AND caller = ifnull(:caller, caller)"
                " AND checkpoints.id = ifnull(:wanted, checkpoints.id)"
                " ORDER BY checkpoints.id DESC LIMIT 1",
                {"id": conversation_id, "caller": caller, "wanted": id_},
            ).fetchone()
            if found is None:
                return []
            query = "DELETE FROM checkpoints WHERE chat_id = ? AND id >= ? RETURNING id"
            return sorted(row["id"] for row in sql.execute(query, tuple(found)))

        return await self._database.run(job)
