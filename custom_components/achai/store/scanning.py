"""Long reads of the database as many short jobs, such as paging with a filter that has no index."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from ..language.text import fold, without_accents
from .database import Database

TOP = 2**62
_SECONDS_A_JOB = 0.005
_ROWS_A_JOB = 1000
_SLOW_ROWS_A_JOB = 100

type Reader[T] = Callable[[sqlite3.Connection, int, int], Iterable[tuple[int, T]]]
"""Yields the wanted rows with `low <= rowid < high`, each with its rowid, the highest first."""


async def run_in_steps(
    database: Database, steps: Callable[[sqlite3.Connection], Iterator[None]]
) -> None:
    """Run a generator. Wherever it yields, it may be committed, and other jobs may come between.

    It starts again if a damaged file is rebuilt meanwhile.
    """
    running: dict[sqlite3.Connection, Iterator[None]] = {}

    def go_on(sql: sqlite3.Connection) -> bool:
        if sql not in running:
            running[sql] = steps(sql)
        until = time.monotonic() + _SECONDS_A_JOB
        return any(time.monotonic() > until for _ in running[sql])

    while await database.run(go_on):
        pass


async def scan[T](
    database: Database,
    table: str,
    read: Reader[T],
    limit: int,
    cursor: int | None,
    *,
    slow: bool = False,
) -> tuple[list[T], int | None]:
    """Return a page, and the cursor of the next. It takes many short jobs, so turns get through."""
    floor = f"SELECT min(r) FROM (SELECT rowid r FROM {table} WHERE r < ? ORDER BY r DESC LIMIT ?)"  # noqa: S608
    found: list[tuple[int, T]] = []
    high = TOP if cursor is None else cursor
    rows = min(_ROWS_A_JOB, _SLOW_ROWS_A_JOB) if slow else _ROWS_A_JOB

    def job(sql: sqlite3.Connection) -> int | None:
        low: int | None = sql.execute(floor, (high, rows)).fetchone()[0]
        if low is not None:
            found.extend(islice(read(sql, low, high), limit + 1 - len(found)))
        return low

    while len(found) <= limit and (low := await database.run(job)) is not None:
        high = low
    return page_of(found, limit)


def page_of[T](found: list[tuple[int, T]], limit: int) -> tuple[list[T], int | None]:
    """Make a page of up to `limit + 1` keyed rows."""
    return [item for _, item in found[:limit]], found[limit - 1][0] if len(found) > limit else None


def searchable(text: str) -> str:
    """Remove differences of case, width, script and accents."""
    return without_accents(fold(text))


class Words:
    """A search for texts that hold each of some words, in any letter case."""

    def __init__(self, query: str) -> None:
        self._words = query.lower().split()

    @property
    def pattern(self) -> str:
        """Return a `LIKE` pattern that lets through all that `are_in` takes, and little else."""
        # LIKE knows only ASCII's cases, and JSON escapes some signs, so those stand for anything.
        word = max(self._words, key=len, default="")
        signs = (c if c.isalnum() and (c.isascii() or c == c.upper()) else "%" for c in word[:40])
        return f"%{''.join(signs)}%"

    def are_in(self, *texts: str) -> bool:
        """Return whether the texts hold every word between them."""
        whole = " ".join(texts).lower()
        return all(word in whole for word in self._words)
