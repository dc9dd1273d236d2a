"""Counts of the calls that a model made for each short sentence. SQL triggers keep the totals."""

import json
import sqlite3
from dataclasses import dataclass

from ...agent.encoding import Json, encode
from ...store.database import Database

_SUGGESTIONS = """
    SELECT sentences.key, times, text, time, offer FROM sentences INDEXED BY sentences_ripe
    JOIN sightings ON message_id = (
        SELECT message_id FROM sightings WHERE key = sentences.key AND alone
        ORDER BY message_id DESC LIMIT 1
    )
    JOIN messages ON messages.id = message_id
    WHERE state = 'open' AND times >= 3 AND sentences.alone > 0 AND sentences.key {} ?
    ORDER BY sentences.key LIMIT ?
"""


@dataclass(frozen=True, slots=True)
class Sighting:
    """One turn in which a model answered a sentence with tool calls."""

    key: str
    calls: str
    """A digest of the calls."""
    chat_id: int
    request_id: str
    text: str
    offer: Json | None
    """What a phrase would do, if the turn was harmless."""
    alone: bool
    """It was harmless, and the model had nothing but the sentence to go by."""


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A sentence that led to the same harmless calls at least three times."""

    key: str
    times: int
    text: str
    time: float
    offer: Json


class SightingStore:
    """Stores sightings, and finds the suggestions among them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, seen: Sighting) -> None:
        """Count a turn that has just been stored, unless it has been erased since."""

        def job(sql: sqlite3.Connection) -> None:
            message = sql.execute(
                "SELECT id, turn, request_id, text FROM messages"
                " WHERE chat_id = ? AND trace NOTNULL ORDER BY id DESC LIMIT 1",
                (seen.chat_id,),
            ).fetchone()
            if message is None or message[2:] != (seen.request_id, seen.text):
                return
            (state,) = sql.execute(
                "INSERT INTO sentences (key, calls) VALUES (?, ?) ON CONFLICT DO UPDATE"
                " SET state = iif(state = 'open' AND calls != excluded.calls, 'varied', state)"
                " RETURNING state",
                (seen.key, seen.calls),
            ).fetchone()
            if state != "dismissed":
                offer = seen.offer and encode(seen.offer)
                sql.execute(
                    "INSERT OR IGNORE INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (message[0], seen.key, seen.chat_id, *message[1:3], seen.alone, offer),
                )

        await self._database.run(job)

    async def suggested(self, after: str, limit: int) -> list[Suggestion]:
        """Return a page of suggestions, ordered by key."""
        return await self._select(">", after, limit)

    async def find(self, key: str) -> Suggestion | None:
        """Return the suggestion with this key, if it still stands."""
        return next(iter(await self._select("=", key, 1)), None)

    async def close(self, key: str, *, for_good: bool) -> None:
        """Delete a sentence's sightings. With `for_good`, it is never counted again."""

        def job(sql: sqlite3.Connection) -> None:
            if for_good:
                sql.execute("UPDATE sentences SET state = 'dismissed' WHERE key = ?", (key,))
            sql.execute("DELETE FROM sightings WHERE key = ?", (key,))

        await self._database.run(job)

    async def _select(self, relation: str, key: str, limit: int) -> list[Suggestion]:
        query = _SUGGESTIONS.format(relation)
        rows = await self._database.run(lambda sql: sql.execute(query, (key, limit)).fetchall())
        return [
            Suggestion(r["key"], r["times"], r["text"], r["time"], json.loads(r["offer"]))
            for r in rows
        ]
