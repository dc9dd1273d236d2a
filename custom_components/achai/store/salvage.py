"""Copy every row that can still be read into a new database, and rebuild what is derived."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import migrations
from .damage import JSON_COLUMNS
from .pages import MAGIC, Pages, Record

_TYPES = {"INTEGER": int, "REAL": int | float, "TEXT": str, "BLOB": bytes}
_DERIVED = {"passage_sizes", "passage_queue", "passage_vectors", "passage_bits", "scopes"}
_DERIVED |= {"search_state", "sqlite_sequence", "sent", "sentences", "sightings", "archives"}
_DERIVED |= {"chat_words_queue", "chat_words_state"}
"""Losing rows of these loses nothing that anybody stored."""

_IDS_SKIPPED = 1_000_000
_REPAIR = (Path(__file__).parent / "schema/repair.sql").read_text("utf-8")


@dataclass(frozen=True, slots=True)
class _Table:
    name: str
    columns: list[sqlite3.Row]
    """In the order in which a record has them."""
    has_rowid: bool

    def fits(self, records: Iterable[Record]) -> bool:
        """Return whether these could be its rows. One from before a column was added is short."""
        for rowid, values in records:
            if (rowid is not None) != self.has_rowid or len(values) > len(self.columns):
                return False
            for place, column in enumerate(self.columns):
                if (value := values[place] if place < len(values) else None) is not None:
                    if not isinstance(value, _TYPES.get(column["type"], object)):
                        return False
                elif column["notnull"] and (place < len(values) or not column["dflt_value"]):
                    return False
        return True

    def insert(self, sql: sqlite3.Connection, record: Record) -> bool:
        """Add a row, and return whether it was acceptable."""
        rowid, values = record
        if (rowid is not None) != self.has_rowid or len(values) > len(self.columns):
            return False
        row = {f'"{c["name"]}"': value for c, value in zip(self.columns, values, strict=False)}
        if self.has_rowid:
            keys = [c for c in self.columns if c["pk"]]
            is_alias = len(keys) == 1 and keys[0]["type"] == "INTEGER"
            row[f'"{keys[0]["name"]}"' if is_alias else "rowid"] = rowid
        query = f"INSERT INTO {self.name} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"  # noqa: S608
        try:
            sql.execute(query, [*row.values()])
        except sqlite3.IntegrityError:
            return False
        return True


def salvage(
    path: Path,
    sql: sqlite3.Connection,
    rebuilders: Iterable[Callable[[sqlite3.Connection], None]],
    skip: Collection[str] = (),
) -> set[str]:
    """Fill an empty database from the file, and return the tables that may have lost rows."""
    sql.row_factory = sqlite3.Row
    with closing(Pages(path)) as pages:
        roots = {
            str(values[1]): values[3]
            for _, values in pages.tree(1)
            if len(values) == 5 and isinstance(values[3], int)
        }
        migrations.migrate(sql, _version(pages, roots))
        with _without_triggers(sql):
            lost = _copy(pages, roots, sql, skip)
            lost |= _drop_unusable(sql)
            _keep_ids_unused(sql, are_known="sqlite_sequence" not in lost)
    migrations.migrate(sql)
    with _without_triggers(sql):
        before = _row_counts(sql)
        sql.executescript(_REPAIR)
        _drop_unusable(sql)
        lost |= {table for table, count in _row_counts(sql).items() if count < before[table]}
        for rebuild in rebuilders:
            rebuild(sql)
    return lost - _DERIVED


@contextmanager
def _without_triggers(sql: sqlite3.Connection) -> Iterator[None]:
    query = "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'"
    triggers = dict(sql.execute(query).fetchall())
    with sql:
        for name in triggers:
            sql.execute(f"DROP TRIGGER {name}")
        yield
    sql.executescript(";".join(triggers.values()))


def _row_counts(sql: sqlite3.Connection) -> dict[str, int]:
    names = [table.name for table in _tables(sql)]
    return {n: sql.execute(f"SELECT count(*) FROM {n}").fetchone()[0] for n in names}  # noqa: S608


def _version(pages: Pages, names: Collection[str]) -> int:
    """Tell the version by what the schema has, as the number in the header may be damaged."""
    stated = int.from_bytes(pages.header[60:64], signed=True)
    if pages.header.startswith(MAGIC):
        migrations.refuse_if_newer(stated)
    versions = range(1, len(migrations.MIGRATIONS) + 1)
    unknown = {
        v: len({*names} - {name for name, _ in migrations.layout_of_version(v)}) for v in versions
    }
    possible = [v for v in versions if unknown[v] == min(unknown.values())]
    if stated in possible:
        return stated
    return possible[0] if names else versions[-1]


def _copy(
    pages: Pages, roots: dict[str, int], sql: sqlite3.Connection, skip: Collection[str]
) -> set[str]:
    tables = {table.name: table for table in _tables(sql)}
    usual = dict(sql.execute("SELECT name, rootpage FROM sqlite_schema WHERE rootpage").fetchall())
    for table in tables.values():
        sql.execute(f"DELETE FROM {table.name}")  # noqa: S608
    lost, taken, to_carve = set(), set(roots.values()), []
    # Where the schema is unreadable, a table most likely starts on the page that it was made on.
    guessed = {n: root for n, root in usual.items() if n not in roots and root not in taken}
    lost.update(tables.keys() - roots.keys() - guessed.keys())
    for name, root in (roots | guessed).items():
        if not root:
            continue
        if name not in tables or name in skip:
            if not skip:
                list(pages.tree(root, read=False))  # So that its pages do not count as unreached.
            continue
        table, faults = tables[name], len(pages.faults)
        for record in pages.tree(root):
            if (name in guessed and not table.fits([record])) or not _add(sql, table, record):
                lost.add(name)
        if damaged := set(pages.faults[faults:]):
            lost.add(name)
            if name not in guessed:
                to_carve.append((table, damaged))
    # The pages under a bad one are whole. They go to the one damaged table that they fit.
    for records in pages.unreached() if lost and not skip else ():
        fitting = [tables[name] for name in lost if tables[name].fits(records)]
        width = max(len(values) for _, values in records)
        fitting = [table for table in fitting if len(table.columns) == width] or fitting
        for record in records if len(fitting) == 1 else ():
            _add(sql, fitting[0], record)
    for table, damaged in to_carve:  # Last, so that they replace no row from a sound page.
        for record in _carve(pages, roots, sql, table, damaged):
            table.insert(sql, record)
    return lost


def _carve(
    pages: Pages, roots: dict[str, int], sql: sqlite3.Connection, table: _Table, damaged: set[int]
) -> Iterator[Record]:
    """Yield the whole rows on a table's damaged pages.

    Splitting a page can leave an old copy of a row on it, and that row may since have been deleted.
    So a row counts only if an index has it. Without an index, it must be on a root page, which
    is never split in place, or lie among the cells that the page still points to.
    """
    if table.name == "sqlite_sequence":
        return
    query = "SELECT name FROM pragma_index_list(?) WHERE NOT partial"
    indexes = [roots[name] for (name,) in sql.execute(query, (table.name,)) if name in roots]
    indexed = None
    if indexes and table.has_rowid:
        indexed = {values[-1] for root in indexes for _, values in pages.tree(root, again=True)}
    for number in damaged:
        for record, is_in_use in pages.carve(number, table.has_rowid, table.fits):
            if record[0] in indexed if indexed else is_in_use or number == roots[table.name]:
                yield record


def _add(sql: sqlite3.Connection, table: _Table, record: Record) -> bool:
    if table.name != "sqlite_sequence":
        return table.insert(sql, record)
    if is_sound := [*map(type, values := record[1])] == [str, int]:
        sql.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", values)
    return is_sound


def _tables(sql: sqlite3.Connection) -> list[_Table]:
    """Return the ordinary tables, which leaves out full-text indexes and their inner tables."""
    tables = []
    query = "SELECT name, wr FROM pragma_table_list WHERE type = 'table' AND schema = 'main'"
    for name, without_rowid in sql.execute(f"{query} AND name != 'sqlite_schema'").fetchall():
        columns = sql.execute("SELECT * FROM pragma_table_info(?)", (name,)).fetchall()
        if without_rowid:
            columns.sort(key=lambda column: (not column["pk"], column["pk"]))
        tables.append(_Table(name, columns, not without_rowid))
    return tables


def _drop_unusable(sql: sqlite3.Connection) -> set[str]:
    """Delete rows that would trip whatever reads them, and return their tables."""
    lost = set()
    sql.execute("UPDATE requests SET response = NULL WHERE NOT json_valid(response)")
    layout = migrations.layout_of(sql)  # It may be that of an earlier version.
    conditions = [(t, f"NOT json_valid({c})") for t, c in JSON_COLUMNS if (t, c) in layout]
    for table, condition in (*conditions, *_orphans(sql), *_orphans(sql)):
        if sql.execute(f"DELETE FROM {table} WHERE {condition}").rowcount:  # noqa: S608
            lost.add(table)
    return lost


def _orphans(sql: sqlite3.Connection) -> list[tuple[str, str]]:
    """Return for each foreign key its table, and the condition that its parent is gone."""
    rows = sql.execute(
        'SELECT t.name, k."from", k."table", ifnull(k."to", ('
        '  SELECT name FROM pragma_table_info(k."table") WHERE pk = 1))'
        " FROM sqlite_schema t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table'"
    )
    return [
        (table, f"{column} NOTNULL AND {column} NOT IN (SELECT {key} FROM {parent})")  # noqa: S608
        for table, column, parent, key in rows
    ]


def _keep_ids_unused(sql: sqlite3.Connection, *, are_known: bool) -> None:
    """Receipts, clients and running turns hold ids, which must not become someone else's."""
    query = "SELECT name, max(seq) FROM sqlite_sequence GROUP BY name"
    highest = dict(sql.execute(query).fetchall())
    if not are_known:
        query = "SELECT name FROM sqlite_schema WHERE sql LIKE '% AUTOINCREMENT%'"
        highest = {name: highest.get(name, 0) + _IDS_SKIPPED for (name,) in sql.execute(query)}
        highest["chats"] = max(highest["chats"], int(time.time() * 1000))
    sql.execute("DELETE FROM sqlite_sequence")
    sql.executemany("INSERT INTO sqlite_sequence VALUES (?, ?)", highest.items())
