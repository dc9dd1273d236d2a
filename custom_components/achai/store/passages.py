"""Searchable texts. Deleting a row of `passages`, by any SQL, takes it out of every index."""

import sqlite3
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from ..agent.words import terms


@dataclass(frozen=True, slots=True)
class Passage:
    """A fact, a turn of a chat, or a chunk of a document."""

    shelf: str
    """What a search is limited to: one person's memory, the household's, or a knowledge base."""
    source: str
    """Its chat or document. Empty for a text that has no neighbours."""
    position: int
    """Its place in the source, from which its neighbours follow."""
    label: str
    """Searched with it: the speaker, or the title and heading."""
    time: float | None
    text: str


def add_passages(sql: sqlite3.Connection, passages: Sequence[Passage]) -> list[int]:
    """Index texts in the caller's transaction, and return their ids."""
    ids = []
    for passage in passages:
        row = sql.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)", astuple(passage))
        assert row.lastrowid
        ids.append(row.lastrowid)
        words = " ".join(terms(f"{passage.label} {passage.text}"))
        sql.execute("INSERT INTO passage_words (rowid, words) VALUES (?, ?)", (ids[-1], words))
    return ids
