"""A real database, damaged in many places, loses only the rows that were hit."""

import copy
import random
import sqlite3
from contextlib import closing

import pytest

from custom_components.achai.agent.storage import StoreError
from custom_components.achai.search.passages import Passage, add_passages, rebuild_index
from custom_components.achai.store import damage, migrations
from custom_components.achai.store.database import Database
from custom_components.achai.store.key_values import KeyValueStore
from tests.released.household import RELEASES, unpack

PAGE = 4096
KEPT = ("schedules", "readings", "marks", "forgotten", "chats", "messages", "memories", "passages")


def furnish(sql):
    for n in range(300):
        body = f'"{n} {"é" * (9000 if n % 100 == 0 else 40)}"'
        sql.execute("INSERT INTO schedules VALUES (?, ?)", (f"s{n}", body))
        sql.execute("INSERT INTO readings VALUES ('fridge', ?, ?)", (n + 0.5, -(n**5) or "007"))
        sql.execute("INSERT INTO marks VALUES ('test', ?, ?)", (f"k{n}", body))
        sql.execute("INSERT INTO forgotten (id, scope, digest) VALUES (?, 'home', 'd')", (f"f{n}",))
    for n in range(60):
        (passage,) = add_passages(sql, [Passage("home", "", 0, "Ann", 1.0, f"fact{n} " * 30)])
        sql.execute(
            "INSERT INTO memories (passage_id, id, kind, chat, digest, subject, came_by)"
            " VALUES (?, ?, 'fact', '', '', '', 'told')",
            (passage, f"m{n}"),
        )
    sql.execute(
        "INSERT INTO chats (conversation_id, agent, channel, caller, created, updated, head, turns)"
        " VALUES ('c', 'a', 'assist', 'user:1', 1, 1, 100, 50)"
    )
    for n in range(100):
        sql.execute(
            "INSERT INTO messages (chat_id, parent, turn, request_id, time, role, text, data)"
            " VALUES (1, ?, ?, 'r', 1, ?, ?, '{}')",
            (n or None, n // 2, ("user", "assistant")[n % 2], "words " * 30),
        )


def rows_of(path):
    with closing(sqlite3.connect(path)) as sql:
        rows = {table: set(sql.execute(f"SELECT * FROM {table}")) for table in KEPT}
    rows["marks"] = {row for row in rows["marks"] if row[0] == "test"}
    return rows


async def opened(path):
    database = Database(path)
    database.on_salvage.append(rebuild_index)
    await database.open()
    return database


class Specimen:
    def __init__(self, path):
        self.path = path
        with closing(sqlite3.connect(path)) as sql:
            sql.execute("PRAGMA journal_mode = WAL")
            migrations.migrate(sql)
            with sql:
                furnish(sql)
            self.pages = sql.execute("SELECT name, pagetype, pageno FROM dbstat").fetchall()
        self.data, self.rows = path.read_bytes(), rows_of(path)

    def start_of(self, name, kind, nth=0):
        return ([page for *key, page in self.pages if key == [name, kind]][nth] - 1) * PAGE

    async def damage(self, at, junk=b"\xa5" * 16):
        """Return how many rows of each table are gone, and what the repair would say of it."""
        for file in self.path.parent.iterdir():
            file.unlink()
        self.path.write_bytes(damaged := self.data[:at] + junk + self.data[at + len(junk) :])
        database = await opened(self.path)
        try:
            for table in KEPT:
                await database.run(
                    lambda sql, t=table: sql.execute(f"SELECT * FROM {t}").fetchall()
                )
            incidents = await KeyValueStore(database, damage.INCIDENTS).load()
        finally:
            await database.close()
        assert not database.fault
        assert all(self.path.with_name(name).read_bytes() == damaged for name in incidents)
        with closing(sqlite3.connect(self.path)) as sql:
            assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert not sql.execute("PRAGMA foreign_key_check").fetchall()
            found = "SELECT count(*) FROM passage_words UNION SELECT count(*) FROM passages"
            assert len(sql.execute(found).fetchall()) == 1
        now = rows_of(self.path)
        gone = {table: len(self.rows[table] - now[table]) for table in KEPT}
        return {table: n for table, n in gone.items() if n}, next(iter(incidents.values()), None)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Specimen(tmp_path_factory.mktemp("original") / "achai.db")


@pytest.fixture
def specimen(original, tmp_path):
    own = copy.copy(original)
    own.path = tmp_path / "db" / "achai.db"
    own.path.parent.mkdir()
    own.path.write_bytes(own.data)
    return own


@pytest.mark.parametrize(
    ("name", "offset"),
    [
        ("readings_by_time", 0),
        ("readings_by_time", PAGE - 16),
        ("sqlite_autoindex_memories_1", PAGE - 16),
        ("passage_words_data", 0),
        ("passage_words_content", 0),
        ("passage_sizes", 0),
        ("scopes", 0),
        ("search_state", 0),
        ("sqlite_sequence", 0),
    ],
)
async def test_damage_to_an_index_loses_nothing(specimen, name, offset):
    assert await specimen.damage(specimen.start_of(name, "leaf") + offset) == ({}, [])
    with closing(sqlite3.connect(specimen.path)) as sql:
        match = "SELECT doc FROM passage_terms WHERE term LIKE '%fact%'"
        assert sql.execute(match).fetchone() == (60,)
        assert sql.execute("SELECT count(*) FROM search_state").fetchone() == (1,)


@pytest.mark.parametrize("table", ["schedules", "readings", "marks", "messages", "passages"])
async def test_the_rows_under_a_bad_page_are_found(specimen, table):
    gone, said = await specimen.damage(specimen.start_of(table, "internal"), bytes(PAGE))
    assert said == [table]
    # A table without rowids keeps some of its rows in the pages that lead to the others.
    assert gone.get(table, 0) <= (15 if table == "marks" else 0)


@pytest.mark.parametrize("table", KEPT)
async def test_the_rows_behind_a_bad_page_header_are_found(specimen, table):
    for nth, junk in ((0, b"\xff" * 16), (-1, b"\x0d" + bytes(15))):
        assert (await specimen.damage(specimen.start_of(table, "leaf", nth), junk))[0] == {}


async def test_an_old_copy_of_a_deleted_row_does_not_come_back(specimen):
    page = specimen.start_of("schedules", "leaf", -1)
    cell = b"\x0b\x87\x67\x03\x19\x11gone42{}"  # Rowid 999.
    junk = b"\xff" * 16 + specimen.data[page + 16 : page + 120] + cell
    assert (await specimen.damage(page, junk))[0] == {}
    assert rows_of(specimen.path)["schedules"] == specimen.rows["schedules"]


async def test_a_chat_goes_on_past_a_lost_page(specimen):
    gone, said = await specimen.damage(specimen.start_of("messages", "leaf", 2), bytes(PAGE))
    assert said == ["messages"]
    assert 0 < gone["messages"] < 25
    with closing(sqlite3.connect(specimen.path)) as sql:
        loose = "SELECT id FROM messages WHERE parent NOT IN (SELECT id FROM messages)"
        assert not sql.execute(loose).fetchall()
        assert sql.execute("SELECT first_turn FROM checkpoints").fetchall() == [(50,)]


async def test_damage_to_the_header_or_schema_loses_nothing(specimen):
    schema = [specimen.start_of("sqlite_schema", "leaf", n) for n in (0, 1, -1)]
    places = [(at, b"\xa5" * 16) for at in (*range(0, 112, 16), *schema)]
    places += [(at, b"\xa5") for at in (16, 18, 19, 20, 21, 28, 32, 47, 52, 59, 60, 61, 62, 67)]
    places += [(16, b"\x20"), (18, b"\0"), (31, b"\1"), (59, b"\2"), (63, b"\0"), (63, b"\1")]
    places += [(specimen.data.index(b"came_by TEXT"), b"game"), (0, bytes(PAGE))]
    for place in places:
        assert (await specimen.damage(*place))[0] == {}, place


async def test_damage_anywhere_loses_a_page_at_most_and_says_so(specimen):
    chance = random.Random(1)
    for _ in range(40):
        page = chance.randrange(len(specimen.data) // PAGE) * PAGE
        at = page + chance.choice([0, 8, chance.randrange(PAGE - 16), PAGE - 16])
        gone, said = await specimen.damage(at, b"\xff" + chance.randbytes(15))
        on_page = {"readings": 200, "forgotten": 300, "chats": 1, "messages": 100}
        assert all(n <= on_page.get(table, 60) for table, n in gone.items()), (at, gone)
        # Bytes that change within one value may leave it as good as any other.
        assert said or sum(gone.values()) <= 2, (at, gone)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
async def test_a_damaged_file_of_a_release_is_brought_up_to_date(tmp_path, release):
    sound, path = (unpack(release / "history.db.gz", tmp_path / name) for name in ("a", "b"))
    data = path.read_bytes()
    path.write_bytes(data[:56] + b"\x55" * 16 + data[72:])
    for file, replacements in ((sound, 0), (path, 1)):
        await (database := await opened(file)).close()
        assert database.replacements == replacements
    assert rows_of(path) == rows_of(sound)
    with closing(sqlite3.connect(path)) as sql:
        assert migrations.layout_of(sql) == migrations.layout_of_version(len(migrations.MIGRATIONS))
        assert sql.execute("SELECT 1 FROM passage_terms WHERE term LIKE '%.child'").fetchall()


async def test_damage_while_running_keeps_what_is_only_in_the_log(specimen):
    database = await opened(specimen.path)
    await (marks := KeyValueStore(database, "late")).save({"key": 1})
    with specimen.path.open("r+b") as file:
        file.seek(specimen.start_of("readings", "internal"))
        file.write(b"\xa5" * 16)
    await database.run(lambda sql: sql.execute("PRAGMA shrink_memory"))
    rows = await database.run(lambda sql: sql.execute("SELECT * FROM readings").fetchall())
    assert (len(rows), await marks.load(), database.replacements) == (300, {"key": 1}, 1)
    with pytest.raises(StoreError, match="malformed JSON"):  # A mistake is not taken for damage.
        await database.run(lambda sql: sql.execute("SELECT json('{')").fetchall())
    assert database.replacements == 1
    await database.close()


async def test_a_crash_between_the_old_file_and_the_new_loses_neither(specimen):
    specimen.path.rename(specimen.path.with_name("achai.db.next"))
    database = await opened(specimen.path)
    await database.close()
    assert not database.was_missing
    assert rows_of(specimen.path) == specimen.rows
