"""The SQL of rules and of what is to be put back. Each is one row of JSON."""

import sqlite3
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

from ...agent.encoding import Json, encode, plain
from ...store.database import Database
from ..base.messages import AskedAt
from .rule import Kept, Run, as_json, from_json


class Rows:
    """One of the two tables."""

    def __init__(self, database: Database, table: Literal["rules", "put_backs"]) -> None:
        self._database, self._table = database, table

    async def read(self) -> list[str]:
        """Return every row's JSON."""
        query = f"SELECT body FROM {self._table} ORDER BY rowid"  # noqa: S608
        return await self._database.run(lambda sql: [row[0] for row in sql.execute(query)])

    async def write(
        self,
        bodies: Mapping[str, Callable[[], object] | None],
        *,
        may_wait: bool = True,
        sync: bool = True,
    ) -> None:
        """Store rows by id in one commit. None deletes one.

        Each body is made in the database's thread, as hundreds would hold the event loop.
        With `may_wait`, a write that the disk refuses is made later. Otherwise it raises.
        """
        upsert = (
            f"INSERT INTO {self._table} VALUES (?, ?)"  # noqa: S608
            " ON CONFLICT DO UPDATE SET body = excluded.body"
        )
        gone = [(id_,) for id_, body in bodies.items() if not body]

        def job(sql: sqlite3.Connection) -> None:
            sql.executemany(upsert, [(id_, encode(body())) for id_, body in bodies.items() if body])
            sql.executemany(f"DELETE FROM {self._table} WHERE id = ?", gone)  # noqa: S608

        if may_wait:
            await self._database.run_or_hold(job, sync=sync, follows=True)
        else:
            await self._database.run(job, sync=sync)


def kept_as_json(kept: Kept) -> Json:
    """Return a rule as it is stored."""
    values: Json = plain(replace(kept, rule=as_json(kept.rule)))
    return values


def kept_from_json(data: Json) -> Kept:
    """Return a stored rule."""
    parts: Json = {
        "rule": from_json(data["rule"]),
        "origin": AskedAt(**data["origin"]),
        "runs": tuple(Run(*run) for run in data["runs"]),
    }
    return Kept(**data | parts)
