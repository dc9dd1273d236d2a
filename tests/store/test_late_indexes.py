"""The indexes that are filled in the background give what reading every row would."""

import random

import pytest

from custom_components.achai.agent.messages import UserMessage
from custom_components.achai.agent.request import ChatKey
from custom_components.achai.store import chat_list, receipts
from custom_components.achai.store.blanking import flush_log
from custom_components.achai.store.chats import ChatStore
from custom_components.achai.store.database import Database
from custom_components.achai.store.scanning import run_in_steps, searchable

WORDS = 'Waschmaschinenschlauch École tv 42 a e-mail 100% "q" NEAR( x*'.split()
WORDS += "熊猫 猫，狗 貓糧 🎉 ม้าลาย".split()


@pytest.fixture
async def database(tmp_path):
    database = Database(tmp_path / "achai.db")
    await database.open()
    yield database
    await database.close()


async def run(database, query, *values):
    return await database.run(lambda sql: [*map(tuple, sql.execute(query, values))])


async def tell(chats, name, *texts):
    chat = await chats.open(ChatKey("agent", "assist", name, "user:1"))
    await chats.append(chat.id, "request", [[UserMessage(text)] for text in texts])


async def found(chats, query, most=100):
    """Return the names of the chats, from all pages."""
    names, before = [], None
    while page := await chats.listed.newest(None, None, query, before, most):
        names += (chat.key.conversation_id for chat in page)
        before = page[-1].head
    return names


async def test_any_part_of_any_word_finds_its_chats_in_order(database, monkeypatch):
    for name, value in (("_MESSAGES_WALKED", 20), ("_SAMPLE", 10), ("_COMMON", 5)):
        monkeypatch.setattr(chat_list, name, value)
    chance, chats = random.Random(1), ChatStore(database)
    for _ in range(8):
        for _ in range(10):
            texts = (chance.choice(("", " ")).join(chance.sample(WORDS, 2)) for _ in range(2))
            await tell(chats, f"c{chance.randrange(40)}", *texts, "Fine", "Good")
        await run(database, "UPDATE messages SET text = 'tv' WHERE id = ?", chance.randrange(99))
        await run(database, "UPDATE chats SET title = ? WHERE id = 3", chance.choice(WORDS))
        await chats.delete(f"c{chance.randrange(40)}", None)
        whole = await run(
            database,
            "SELECT conversation_id, ifnull(title, '') || ' ' || group_concat(text, ' ')"
            " FROM chats JOIN messages ON chat_id = chats.id GROUP BY chat_id ORDER BY head DESC",
        )
        for _ in range(15):
            some = chance.sample([*WORDS, "nothing"], chance.randint(1, 2))
            parts = [w[(at := chance.randrange(len(w))) : at + chance.randint(1, 20)] for w in some]
            words = searchable(query := " ".join(parts)).split()
            wanted = [name for name, text in whole if all(w in searchable(text) for w in words)]
            assert await found(chats, query, chance.choice((7, 100))) == wanted, query


FILLER = ["Fine"] * 130  # A piece is indexed once it is whole.


@pytest.mark.parametrize("how", ["forget", "delete", "delete a long chat"])
async def test_erased_words_leave_the_files(database, how, monkeypatch):
    chats = ChatStore(database)
    await tell(chats, "a", "Code zqxjkvw 龘靐")
    await tell(chats, "b", "Another", *FILLER)
    assert await found(chats, "xjkv 靐") == ["a"]
    assert await run(database, "SELECT 1 FROM chat_words('jkvw')")
    if how == "forget":
        await run(database, "UPDATE messages SET text = '[forgotten]' WHERE id = 1")
    else:
        monkeypatch.setattr(chat_list, "_MOST_PIECES_ERASED", int(how == "delete"))
        await chats.delete("a", None)
    await database.run(flush_log)
    stored = b"".join(path.read_bytes() for path in database.path.parent.iterdir())
    assert b"jkvw" not in stored
    assert "靐".encode() not in stored
    assert await found(chats, "other") == ["b"]
    assert await run(database, "PRAGMA integrity_check") == [("ok",)]


async def test_chats_are_searched_while_the_disk_takes_no_index(database):
    await tell(chats := ChatStore(database), "a", "A zeppelin", *FILLER)
    await run(database, "PRAGMA query_only = ON")
    assert await found(chats, "zeppelin") == ["a"]


async def test_salvage_indexes_the_chats_again(database):
    await tell(chats := ChatStore(database), "a", "A zeppelin", *FILLER)
    assert await found(chats, "zeppelin") == ["a"]
    await database.close()
    database.path.write_bytes(b"junk" + database.path.read_bytes()[4:])
    await (again := Database(database.path)).open()
    assert again.replacements
    assert await found(ChatStore(again), "zeppelin") == ["a"]
    await again.close()


async def test_every_receipt_is_looked_up_once_however_many_are_filed(database, monkeypatch):
    monkeypatch.setattr(receipts, "_FILED_AT_ONCE", 3)
    chance, steps = random.Random(1), await database.run(receipts.file_receipts)
    add = "INSERT INTO receipts (id, time, agent, caller, chat_id, request_id, handled_by, tool,"
    add += " arguments, effects, level, status) VALUES (?, 1, '', '', 1, '', '', '', 1, 1, '', '')"
    for number in range(200):
        await run(database, add, number)
        if chance.random() < 0.1:  # The next receipts then get rowids that were used before.
            await run(database, "DELETE FROM receipts WHERE rowid > ?", chance.randrange(30))
        if chance.random() < 0.2 and await database.run(lambda _, s=steps: next(s, True)):
            steps = await database.run(receipts.file_receipts)
        ids = await run(database, "SELECT id FROM indexed_receipts WHERE chat_id = 1 ORDER BY 1")
        assert ids == await run(database, "SELECT id FROM receipts ORDER BY 1")
    await run_in_steps(database, receipts.file_receipts)
    assert await run(database, "SELECT DISTINCT filed FROM receipts") == [(1,)]
