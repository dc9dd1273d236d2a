"""What undo needs to know of a call beyond its receipt."""

import json
import sqlite3
from contextlib import suppress

from ...agent.encoding import Json, encode
from ...agent.pacing import give_way
from ...agent.storage import StoreError
from ...store.database import Database


class UndoData:
    """Text that undo needs, by receipt id. It is erased with the receipt's text or its chat."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def keep(self, receipt_id: str, chat_id: int, body: Json) -> bool:
        """Return whether it is stored. The call has run either way."""
        query = "INSERT OR REPLACE INTO undo_data SELECT id, ?, ? FROM receipts WHERE id = ?"

        def insert(sql: sqlite3.Connection) -> bool:
            return sql.execute(query, (chat_id, encode(body), receipt_id)).rowcount == 1

        try:
            return await self._database.run(insert)
        except StoreError:
            return False

    async def get(self, receipt_id: str) -> Json:
        """Return what was kept, which is empty if it is gone."""
        query = "SELECT body FROM undo_data WHERE receipt_id = ?"
        row = await self._database.run(lambda sql: sql.execute(query, (receipt_id,)).fetchone())
        await give_way()
        body = dict(json.loads(row[0])) if row else {}
        await give_way()  # That of 500 rules is over a megabyte.
        return body

    async def drop(self, receipt_id: str) -> None:
        """Erase what has been used."""
        query = "DELETE FROM undo_data WHERE receipt_id = ?"
        with suppress(StoreError):
            await self._database.run(lambda sql: sql.execute(query, (receipt_id,)).close())
