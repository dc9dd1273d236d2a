"""Delete old receipts and request ids."""

import sqlite3

from .database import Database

_BATCH = 200
_OPEN = "('waiting', 'started', 'unknown')"
_QUERIES = (
    f"""DELETE FROM receipts WHERE rowid IN (
        SELECT rowid FROM receipts WHERE time >= ? AND time < ? AND status NOT IN {_OPEN}
        LIMIT {_BATCH})""",  # noqa: S608
    # A request whose receipt is still open must go on being recognised.
    f"""DELETE FROM requests WHERE rowid IN (
        SELECT rowid FROM requests WHERE time >= ? AND time < ? AND id NOT IN (
            SELECT request_id FROM receipts WHERE status = 'waiting' UNION ALL
            SELECT request_id FROM receipts WHERE status = 'started' UNION ALL
            SELECT request_id FROM receipts WHERE status = 'unknown'
        ) LIMIT {_BATCH})""",  # noqa: S608
)


async def prune(database: Database, seconds: float) -> None:
    """Delete what is surely older, in small jobs, so that turns get their go in between."""
    spans = database.clock.older_than(seconds)

    def job(sql: sqlite3.Connection) -> int:
        return sum(sql.execute(query, span).rowcount for query in _QUERIES for span in spans)

    while await database.run(job):
        pass
