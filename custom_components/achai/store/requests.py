"""The answers to requests that came with an id of their own."""

import json
import sqlite3
import time
from dataclasses import dataclass, replace

from ..agent.encoding import Json, encode
from ..agent.receipts import Receipt
from .database import MOST_HELD, Database
from .receipts import of_request
from .wordless import wordless_response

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
        """Those that wait for a disk that is full or read-only."""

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
            kept = response if has_chat else wordless_response(response)
            query = "UPDATE requests SET response = ? WHERE agent = ? AND caller = ? AND id = ?"
            sql.execute(query, (encode(kept), *key))

        if held := self._held.get(key):
            self._held[key] = replace(held, response=response)
        await self._database.run_or_hold(job, follows=True)
