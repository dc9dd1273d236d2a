"""Fill a store with made-up vectors, and time the ways of searching it."""

import heapq
import json
import sqlite3
import statistics
import time
import tracemalloc
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np
import sqlite_vec

from benchmarks.house import Site
from custom_components.achai.search import nearest
from custom_components.achai.search.embedding import Vectors
from custom_components.achai.search.nearest import VectorIndex, pack_mean
from custom_components.achai.search.passages import Passage, add_passages, find_scopes
from custom_components.achai.search.vectors import load_extension
from custom_components.achai.store.migrations import migrate

TOP = 10
BATCH = 256


def made_up(count: int, width: int, topics: int) -> Vectors:
    """Like a model's, they share a direction, gather in topics, and spread unevenly."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((count, width), np.float32)
    if topics:
        centres = random.standard_normal((topics, width), np.float32)
        vectors += 0.7 * centres[random.integers(topics, size=count)]
        vectors /= np.sqrt(1 + np.arange(width, dtype=np.float32) / 20)
        vectors = vectors @ np.linalg.qr(random.standard_normal((width, width), np.float32))[0]
        vectors += 0.5 * random.standard_normal(width, np.float32)
    return unit(vectors)


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def fill(sql: sqlite3.Connection, vectors: Vectors, mean: bytes) -> None:
    index = VectorIndex(mean, extension=False)
    sql.execute(f"CREATE VIRTUAL TABLE plain USING vec0(vector float[{vectors.shape[1]}])")
    for first in range(0, len(vectors), BATCH):
        batch = vectors[first : first + BATCH]
        ids = add_passages(sql, [Passage("bench", "", 0, "", None, "")] * len(batch))
        index.add(sql, "bench", ids, batch)
        rows = zip(ids, map(bytes, batch), strict=True)
        sql.executemany("INSERT INTO plain (rowid, vector) VALUES (?, ?)", rows)
    sql.commit()


def scan(sql: sqlite3.Connection, query: Vectors) -> list[int]:
    rows = sql.execute("SELECT rowid FROM plain WHERE vector MATCH ? AND k = ?", (query, TOP))
    return [id_ for (id_,) in rows]


def search(sql: sqlite3.Connection, index: VectorIndex, query: Vectors) -> list[int]:
    found = index.search(sql, query, find_scopes(sql, ["bench"])[0], None)
    return heapq.nlargest(TOP, found, key=found.__getitem__)


def timed(find: Callable[[Vectors], list[int]], queries: Vectors) -> tuple[list[list[int]], float]:
    results, times = [], []
    for query in queries:
        began = time.perf_counter()
        results.append(find(query))
        times.append((time.perf_counter() - began) * 1000)
    return results, statistics.median(times)


def measure(site: Site, args: Namespace) -> None:
    everything = made_up(args.size + args.queries, args.width, args.topics)
    vectors, queries = everything[: args.size], everything[args.size :]
    mean = pack_mean(vectors[:100].mean(axis=0))
    with closing(sqlite3.connect(site.config_dir / "vectors.db")) as sql:
        migrate(sql)
        sql.execute("PRAGMA journal_mode = WAL")
        load_extension(sql, sqlite_vec.loadable_path())
        fill(sql, vectors, mean)
        centre = np.frombuffer(find_scopes(sql, ["bench"])[0].centre or mean, "<f4")
        exact = np.argsort((centre - queries) @ unit(vectors - centre).T)[:, :TOP] + 1
        _, plain_ms = timed(partial(scan, sql), queries)
        print(json.dumps({"search": "vec0", "median_ms": round(plain_ms, 1)}))
        first, nearest.MOST_BY_EXTENSION = None, args.size  # To time sqlite-vec at any size.
        for name in ("sqlite-vec", "numpy"):
            find = partial(search, sql, VectorIndex(mean, extension=name == "sqlite-vec"))
            tracemalloc.start()  # It sees Python and numpy. SQLite's page cache adds 2 MB.
            find(queries[0])
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            results, ms = timed(find, queries)
            first = first or results
            found = sum(len(set(a) & set(b)) for a, b in zip(results, exact, strict=True))
            report = {
                "search": name,
                "median_ms": round(ms, 1),
                "times_as_fast": round(plain_ms / ms, 1),
                "percent_of_exact": round(100 * found / exact.size, 1),
                "peak_mb": round(peak / 1e6, 1),
                "ranks_alike": results == first,
            }
            print(json.dumps(report), flush=True)
