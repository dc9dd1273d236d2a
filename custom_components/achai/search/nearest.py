"""Vector search: a scan of one bit a dimension, then exact cosines for the nearest.

Importing this module imports numpy. The methods are jobs for the database's thread.
"""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import vectors as stored
from .embedding import Vectors
from .passages import Scope, find_scopes, ids_in_sources
from .ranking import Similarity

_RESCORED = 1000
"""For each scope. A smaller scope is searched exactly."""
MOST_BY_EXTENSION = 20_000
"""sqlite-vec holds no bits in memory, but in a larger scope its scan would be most of a search."""
_BITS_A_READ = 8192
_CENTRED_AT = (32, 64, 128, 256, 512, 1024, 4096)
"""The sizes at which a scope's centre is worked out again. Each time, its bits are rewritten."""
_PRIOR = 16
"""How many of a scope's own vectors the model's everyday mean counts for."""
_CLOSE = (0.3, 0.5)
"""The bounds of a close paraphrase's cosine."""
_DEVIATIONS = 4.5
"""How far that is from the cosines of unrelated texts, whose spread differs by model."""


@dataclass(frozen=True, slots=True)
class _Bits:
    version: int
    ids: NDArray[np.int64]
    columns: NDArray[np.uint64]
    """A row for each 64 dimensions, which is several times quicker to scan than the reverse."""


class VectorIndex:
    """The vectors of one model. With or without sqlite-vec, it picks the same candidates."""

    def __init__(self, mean: bytes, *, extension: bool) -> None:
        self._mean: Vectors = np.frombuffer(mean, "<f4")
        self._extension = extension
        self._query_offset = np.zeros_like(self._mean)
        self._close = _CLOSE[0]
        self._bits: dict[int, _Bits] = {}

    def fits(self, vectors: Vectors, count: int) -> bool:
        """Return whether a model's answer can be used with the vectors that are stored."""
        return vectors.shape == (count, len(self._mean)) and bool(np.isfinite(vectors).all())

    def calibrate(self, as_queries: Vectors, as_passages: Vectors) -> None:
        """Measure the model on unrelated texts, each embedded as a query and as a passage.

        Some models, such as e5, shift every query, which would favour whatever reads like one.
        """
        self._query_offset = (as_queries - as_passages).mean(axis=0)
        cosines = [_cosines(as_passages, q - self._query_offset, self._mean) for q in as_queries]
        unrelated = np.array(cosines)[~np.eye(len(cosines), dtype=bool)]
        self._close = float(np.clip(_DEVIATIONS * unrelated.std(), *_CLOSE))

    def as_passages(self, queries: Vectors) -> Vectors:
        """Take the shift out of texts that were embedded as queries, so that they can be stored."""
        return queries - self._query_offset

    def add(self, sql: sqlite3.Connection, name: str, ids: Sequence[int], vectors: Vectors) -> None:
        """Store the vectors of some of a scope's waiting passages."""
        for scope in find_scopes(sql, [name]):
            halves = vectors.astype("<f2")
            bits = _signs(halves - self._centre(scope))
            stored.save_vectors(sql, scope, zip(ids, map(bytes, halves), bits, strict=True))
            due = next((size for size in _CENTRED_AT if size > scope.centred_on), None)
            if due and stored.count_vectors(sql, scope) >= due:
                self._recentre(sql, scope)

    def search(
        self,
        sql: sqlite3.Connection,
        query: Vectors,
        scope: Scope,
        sources: Collection[str] | None,
        also: Collection[int] = (),
    ) -> dict[int, Similarity]:
        """Return how like the query a scope's nearest passages are, and those in `also`."""
        centre, query = self._centre(scope), query - self._query_offset
        (bits,) = _signs((query - centre)[None])
        if self._extension and scope.passages <= MOST_BY_EXTENSION:
            near = stored.nearest_by_extension(sql, scope, bits, _RESCORED, sources)
        else:
            near = self._nearest(sql, scope, bits, sources)
        found = stored.read_vectors(sql, scope, {*near, *also})
        vectors = self._matrix(found)
        ranked = _cosines(vectors, query, centre)
        both = zip(ranked, _cosines(vectors, query, self._mean), strict=True)
        closeness = (sum(cosines) / 2 / self._close for cosines in both)
        return dict(zip(found, map(Similarity, ranked, closeness, strict=True), strict=True))

    def release(self) -> None:
        """Drop the bits held in memory. The next search reads them again."""
        self._bits = {}

    def _centre(self, scope: Scope) -> Vectors:
        return self._mean if scope.centre is None else np.frombuffer(scope.centre, "<f4")

    def _matrix(self, found: dict[int, bytes]) -> Vectors:
        halves = np.frombuffer(b"".join(found.values()), "<f2")
        return halves.reshape(-1, len(self._mean)).astype(np.float32)

    def _recentre(self, sql: sqlite3.Connection, scope: Scope) -> None:
        ids, _ = stored.read_bits(sql, scope, 0)
        vectors = self._matrix(found := stored.read_vectors(sql, scope, ids))
        centre = (vectors.sum(axis=0) + _PRIOR * self._mean) / (len(found) + _PRIOR)
        bits = dict(zip(found, _signs(vectors - centre), strict=True))
        stored.save_centre(sql, scope, pack_mean(centre), bits)

    def _nearest(
        self, sql: sqlite3.Connection, scope: Scope, bits: bytes, sources: Collection[str] | None
    ) -> list[int]:
        wanted = np.frombuffer(bits, np.uint64)
        held = self._held(sql, scope, len(wanted))
        distances = np.zeros(len(held.ids), np.uint16)
        for column, word in zip(held.columns, wanted, strict=True):
            distances += np.bitwise_count(column ^ word)
        # Ties go to the lower id, as they do in SQL.
        keys = distances.astype(np.int64) << 44 | held.ids
        if sources is not None:
            keys = keys[np.isin(held.ids, ids_in_sources(sql, [scope], sources))]
        if len(keys) > _RESCORED:
            keys = np.partition(keys, _RESCORED)[:_RESCORED]
        nearest: list[int] = (keys & (1 << 44) - 1).tolist()
        return nearest

    def _held(self, sql: sqlite3.Connection, scope: Scope, words: int) -> _Bits:
        held = self._bits.get(scope.id)
        if held is None or held.version != scope.version:
            held = _Bits(scope.version, np.empty(0, np.int64), np.empty((words, 0), np.uint64))
        # A scope gets its vectors in the order of their ids, so the new ones are at the end.
        ids, columns = [held.ids], [held.columns]
        while True:
            last = int(ids[-1][-1]) if len(ids[-1]) else 0
            new, bits = stored.read_bits(sql, scope, last, _BITS_A_READ)
            if not new:
                break
            ids.append(np.array(new, np.int64))
            columns.append(np.frombuffer(bits, np.uint64).reshape(-1, words).T)
        if len(ids) > 1:
            joined = np.ascontiguousarray(np.concatenate(columns, axis=1))
            held = _Bits(scope.version, np.concatenate(ids), joined)
        self._bits[scope.id] = held
        return held


def pack_mean(mean: Vectors) -> bytes:
    """Return a mean or centre as it is stored."""
    return mean.astype("<f4").tobytes()


def _signs(centred: Vectors) -> list[bytes]:
    packed = np.packbits(centred > 0, axis=1)
    return list(map(bytes, np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8)))))


def _cosines(vectors: Vectors, query: Vectors, centre: Vectors) -> list[float]:
    # Not `@`: BLAS would wake a thread on every core for this small product.
    rows, wanted = vectors - centre, query - centre
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows) * np.square(wanted).sum())
    cosines: list[float] = (np.einsum("ij,j->i", rows, wanted) / (lengths + 1e-9)).tolist()
    return cosines
