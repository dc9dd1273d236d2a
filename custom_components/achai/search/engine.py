"""Keywords and vectors, fused."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from ..agent.encoding import Json
from ..agent.words import terms
from ..extension import Surroundings
from ..store.passages import Passage


@dataclass(frozen=True, slots=True)
class Hit:
    """One result."""

    id: int
    passage: Passage
    score: float
    relevant: bool
    """It is about the query, and not merely the best of what there is."""


class SearchEngine:
    """An extension."""

    def __init__(self, around: Surroundings) -> None:
        self._around = around

    async def start(self) -> None:
        """Start."""

    async def reload(self) -> None:
        """Reload."""

    async def stop(self) -> None:
        """Stop."""

    def status(self) -> Json:
        """Return the status."""
        return {"unindexed": 0}

    async def changed(self) -> None:
        """Take note that passages were added or deleted. Await it after the transaction."""

    async def search(
        self,
        query: str,
        shelves: Collection[str],
        limit: int,
        *,
        sources: Collection[str] | None = None,
        patient: bool = True,
    ) -> list[Hit]:
        """Return the best passages. If not `patient`, it never waits for a model to load."""
        if not (wanted := " OR ".join(f'"{term}"' for term in terms(query))):
            return []
        rows = await self._around.database.run(
            lambda sql: sql.execute(
                "SELECT p.*, rank FROM passage_words JOIN passages p ON p.id = passage_words.rowid"
                " WHERE passage_words MATCH ?1 AND shelf IN (SELECT value FROM json_each(?2))"
                " AND (?3 = 'null' OR source IN (SELECT value FROM json_each(?3)))"
                " ORDER BY rank LIMIT ?4",
                (wanted, json.dumps(list(shelves)), json.dumps(sources and list(sources)), limit),
            ).fetchall()
        )
        return [Hit(row[0], Passage(*row[1:7]), -row[7], relevant=True) for row in rows]
