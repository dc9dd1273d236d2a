"""The passages' vectors, as BLOBs in ordinary tables, and the queue of those that have none."""

import json
import sqlite3
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby

from .passages import Scope

_IN_SOURCES = (
    "SELECT id FROM passages WHERE scope = :name"
    " AND source IN (SELECT value FROM json_each(:sources))"
)


@dataclass(frozen=True, slots=True)
class VectorState:
    """What made the vectors, and how many are missing."""

    model: str | None
    settings: str | None
    mean: bytes | None
    passages: int
    waiting: int


def read_state(sql: sqlite3.Connection) -> VectorState:
    """Return the state."""
    query = (
        "SELECT model, settings, mean, (SELECT coalesce(sum(passages), 0) FROM scopes),"
        " (SELECT count(*) FROM passage_queue) FROM search_state"
    )
    return VectorState(*sql.execute(query).fetchone())


def adopt_model(sql: sqlite3.Connection, model: str, settings: str, mean: bytes) -> bool:
    """Queue some of another model's passages again. Return whether all is now this model's."""
    if sql.execute("SELECT model FROM search_state").fetchone()[0] != model:
        rows = sql.execute("SELECT scope, id FROM passage_bits LIMIT 500").fetchall()
        sql.executemany("INSERT INTO passage_queue VALUES (?, ?)", rows)
        sql.executemany("DELETE FROM passage_bits WHERE scope = ? AND id = ?", rows)
        sql.executemany("DELETE FROM passage_vectors WHERE id = ?", (row[1:] for row in rows))
        sql.execute("UPDATE scopes SET centre = NULL, centred_on = 0, version = version + 1")
        # With no model meanwhile, an interrupted change is finished whichever model comes next.
        sql.execute("UPDATE search_state SET model = NULL, settings = NULL")
        if rows:
            return False
        sql.execute("UPDATE search_state SET model = ?, mean = ?", (model, mean))
    sql.execute("UPDATE search_state SET settings = ?", (settings,))
    return True


def next_waiting(sql: sqlite3.Connection, most: int) -> tuple[str, dict[int, str], bool]:
    """Return a scope, its next texts, and whether they are facts. Small scopes go first."""
    scope = sql.execute(
        "SELECT id, name FROM scopes s WHERE EXISTS"
        " (SELECT 1 FROM passage_queue WHERE scope = s.id) ORDER BY passages LIMIT 1"
    ).fetchone()
    if not scope:
        return "", {}, False
    # A fact stands by itself, and is so short that its speaker's name would drown its meaning.
    rows = sql.execute(
        "SELECT id, iif(source = '', '', label), text, source = '' FROM passage_queue q"
        " JOIN passages USING (id) WHERE q.scope = ? ORDER BY q.id LIMIT ?",
        (scope["id"], most),
    ).fetchall()
    are_facts, alike = next(groupby(rows, lambda row: bool(row[-1])), (False, ()))
    texts = {id_: f"{label}: {text}" if label else text for id_, label, text, _ in alike}
    return scope["name"], texts, are_facts


def save_vectors(
    sql: sqlite3.Connection, scope: Scope, rows: Iterable[tuple[int, bytes, bytes]]
) -> None:
    """Keep each id's vector and bits, unless its passage was deleted meanwhile."""
    for id_, vector, bits in rows:
        key = scope.id, id_
        if sql.execute("DELETE FROM passage_queue WHERE scope = ? AND id = ?", key).rowcount:
            sql.execute("INSERT INTO passage_vectors VALUES (?, ?)", (id_, vector))
            sql.execute("INSERT INTO passage_bits VALUES (?, ?, ?)", (*key, bits))


def save_centre(
    sql: sqlite3.Connection, scope: Scope, centre: bytes, bits: dict[int, bytes]
) -> None:
    """Give a scope a new centre, and all its vectors the bits that follow from it."""
    sql.execute(
        "UPDATE scopes SET centre = ?, centred_on = ?, version = version + 1 WHERE id = ?",
        (centre, len(bits), scope.id),
    )
    rows = ((value, scope.id, id_) for id_, value in bits.items())
    sql.executemany("UPDATE passage_bits SET bits = ? WHERE scope = ? AND id = ?", rows)


def count_vectors(sql: sqlite3.Connection, scope: Scope) -> int:
    """Return how many of a scope's passages have one."""
    query = "SELECT count(*) FROM passage_bits WHERE scope = ?"
    return int(sql.execute(query, (scope.id,)).fetchone()[0])


def read_vectors(sql: sqlite3.Connection, scope: Scope, ids: Collection[int]) -> dict[int, bytes]:
    """Return the vectors of those passages that are in the scope and have one."""
    query = (
        "SELECT id, vector FROM passage_sizes CROSS JOIN passage_vectors USING (id)"
        " WHERE id IN (SELECT value FROM json_each(?)) AND scope = ? ORDER BY id"
    )
    return dict(sql.execute(query, (json.dumps(list(ids)), scope.id)))


def read_bits(
    sql: sqlite3.Connection, scope: Scope, after: int, most: int = -1
) -> tuple[list[int], bytes]:
    """Return the ids of a scope's next vectors, in order, and all their bits joined."""
    ids, bits = sql.execute(
        "SELECT json_group_array(id), CAST(group_concat(bits, '') AS BLOB) FROM"
        " (SELECT id, bits FROM passage_bits WHERE scope = ? AND id > ? ORDER BY id LIMIT ?)",
        (scope.id, after, most),
    ).fetchone()
    return json.loads(ids), bits or b""


def nearest_by_extension(
    sql: sqlite3.Connection, scope: Scope, bits: bytes, most: int, sources: Collection[str] | None
) -> list[int]:
    """Return the passages whose bits differ least. It needs sqlite-vec."""
    within = "" if sources is None else f"AND id IN ({_IN_SOURCES})"
    rows = sql.execute(
        f"SELECT id FROM passage_bits WHERE scope = :scope {within}"  # noqa: S608
        " ORDER BY vec_distance_hamming(vec_bit(bits), vec_bit(:bits)), id LIMIT :most",
        {"scope": scope.id, "name": scope.name, "bits": bits, "most": most}
        | {"sources": json.dumps(list(sources or ()))},
    )
    return [id_ for (id_,) in rows]


def load_extension(sql: sqlite3.Connection, path: str) -> bool:
    """Load sqlite-vec, and return whether this build of SQLite took it."""
    if not hasattr(sql, "enable_load_extension"):
        return False
    sql.enable_load_extension(True)
    try:
        sql.load_extension(path)
        sql.execute("SELECT vec_distance_hamming(vec_bit(x'00'), vec_bit(x'01'))").fetchall()
    except sqlite3.Error:
        return False
    finally:
        sql.enable_load_extension(False)
    return True
