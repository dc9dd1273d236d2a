"""Small JSON values that Achai keeps for itself, such as what an admin has accepted."""

import json
import sqlite3
from collections.abc import Mapping

from ..agent.encoding import Json, encode
from .database import Database


class KeyValueStore:
    """JSON values by key, of one kind."""

    def __init__(self, database: Database, kind: str) -> None:
        self._database, self._kind = database, kind

    async def load(self) -> Json:
        """Return them all."""
        query = "SELECT key, value FROM marks WHERE kind = ?"
        return await self._database.run(
            lambda sql: {key: json.loads(value) for key, value in sql.execute(query, (self._kind,))}
        )

    async def save(self, values: Mapping[str, object], *, may_wait: bool = False) -> None:
        """Add or replace some. None removes one. With `may_wait`, a full disk only delays it."""
        gone = [(self._kind, key) for key in values]
        rows = [(self._kind, key, encode(v)) for key, v in values.items() if v is not None]

        def job(sql: sqlite3.Connection) -> None:
            sql.executemany("DELETE FROM marks WHERE kind = ? AND key = ?", gone)
            sql.executemany("INSERT INTO marks VALUES (?, ?, ?)", rows)

        await (self._database.run_or_hold if may_wait else self._database.run)(job)
