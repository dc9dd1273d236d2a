"""What a release stored is migrated whole, and is still found and explained."""

import json
import sqlite3
from contextlib import closing

import pytest

from custom_components.achai.store import migrations

from .household import REFLEXES, RELEASES, open_release, unpack

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)

# Each query, the kind of text that it must find, and some words of that text.
SEARCHES = [
    *((query, "fact", "showed F22") for query in ("F22", "f 22", "boilers")),
    *((query, "fact", "children swim") for query in ("children", "child", "swimming", "4.30")),
    *((query, "fact", "媽媽的藥") for query in ("媽媽", "妈妈的药", "抽屉")),
    *((query, "message", "B52 tickets") for query in ("B52", "women", "woman", "bought", "buy")),
    *((query, "message", "機票") for query in ("機票", "机票")),
    *((query, "document", "E09") for query in ("E09", "e9", "children", "foot", "兒童", "锅炉")),
]
FIRST_REFLEXES = {"sentence": ("schalte Floor Lamp ein", "de")}  # 0.1.0 could not parse German.
RENAMED = {"shelves": "scopes", "shelf": "scope"}


@pytest.mark.parametrize("terms", ["as released", "outdated"])
async def test_its_facts_chats_and_documents_are_found(furnished, release, terms, monkeypatch):
    house = await open_release(furnished, release, "history.db.gz")
    if terms == "outdated":
        house.sql("UPDATE passage_words SET text = 'other', about = 'other'")
        monkeypatch.setattr("custom_components.achai.search.terms.TERMS_VERSION", 99)
        await house.restart()
    missed = []
    for query, kind, words in SEARCHES:
        action = "search_knowledge" if kind == "document" else "recall"
        results = (await house.act(action, query=query))["results"]
        if not any(r.get("kind", "document") == kind and words in r["text"] for r in results):
            missed.append((query, kind))
    assert not missed


async def test_its_traces_name_their_reflexes(furnished, release, hass_ws_client):
    house = await open_release(furnished, release, "history.db.gz")
    client, named = await hass_ws_client(house.hass), {}
    query = "SELECT chat_id, max(id) FROM messages WHERE text = ?"
    said = REFLEXES | (FIRST_REFLEXES if release == RELEASES[0] else {})
    for kind, (text, _) in said.items():
        ((chat, turn),) = house.sql(query, text)
        await client.send_json_auto_id({"type": "achai/why/turn", "chat_id": chat, "turn_id": turn})
        named[kind] = (await client.receive_json())["result"]["reflex"]
    assert named == {kind: kind for kind in REFLEXES}


async def test_only_a_chat_that_had_read_a_document_counts_as_outside_text(furnished, release):
    house = await open_release(furnished, release, "history.db.gz")
    query = (
        "SELECT ifnull(data ->> 'outside', 0) FROM messages m JOIN chats c ON c.id = chat_id"
        " WHERE conversation_id = ? AND role = 'user' ORDER BY m.id"
    )
    assert house.sql(query, "read") == [(0,), (1,), (1,)]
    assert house.sql(query, "unread") == [(0,)]
    for chat, status in (("read", "needs_approval"), ("unread", "done")):
        house.server.script = [[("memory__save", {"text": f"I like {chat} books"})], "Noted."]
        answer = await house.act("ask", text=f"hmm, I like {chat} books", conversation_id=chat)
        assert (answer["status"], len(answer["receipts"])) == (status, 1)


@pytest.mark.parametrize("database", ["achai.db.gz", "history.db.gz"])
def test_migrating_keeps_every_row_and_value(release, database, tmp_path):
    with closing(sqlite3.connect(unpack(release / database, tmp_path / "achai.db"))) as sql:
        names = "SELECT name FROM pragma_table_list WHERE type IN ('table', 'shadow')"
        tables = [name for (name,) in sql.execute(names) if not name.startswith("sqlite_")]
        before = {RENAMED.get(table, table): rows_of(sql, table) for table in tables}
        migrations.migrate(sql)
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not sql.execute("PRAGMA foreign_key_check").fetchall()
        for table, rows in before.items():
            after = zip(rows_of(sql, table), rows, strict=True)
            assert [{column: new[column] for column in old} for new, old in after] == rows, table
    assert all(before[table] for table in ("messages", "memories", "chunks", "schedules"))


def rows_of(sql, table):
    """Return the rows without the two values that migrations change, which are tested above."""
    cursor = sql.execute(f"SELECT * FROM {table}")
    columns = [RENAMED.get(name, name) for name, *_ in cursor.description]
    rows = [dict(zip(columns, row, strict=True)) for row in cursor]
    for row in rows if table == "messages" else ():
        row["data"] = json.loads(row["data"]) | {"outside": None}
        row["trace"] = json.loads(row["trace"] or "{}") | {"reflex": None}
    return rows
