"""Everyday work takes no more of SQLite's steps in a database of ten times the size."""

import sqlite3
from contextlib import closing
from itertools import count

from benchmarks.past import Past
from benchmarks.prose import Prose, Size
from custom_components.achai.search import keywords
from custom_components.achai.store import chat_list
from custom_components.achai.store.receipts import prune
from tests.channels.chats.chatting import Chatter

SIZE = Size(messages=300, facts=10, receipts=600, manuals=0)


async def steps_in(house, client, size):
    await house.say("Turn off the kitchen light")
    await house.say("Tell me a story")
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    prose = Prose("en")
    with closing(sqlite3.connect(house.hass.config.path("achai", "achai.db"))) as sql, sql:
        Past(sql, prose).write(size)
    await house.hass.config_entries.async_setup(house.entry.entry_id)
    await house.hass.async_block_till_done()
    database = house.entry.runtime_data.shared.database

    async def undo(_):
        done = await house.act("ask", text="Turn on the kitchen light")
        await house.act("undo", request_id=done["request_id"])

    async def find_and_open(_):
        (chat,) = (await client.chats("list", query="eppel"))["items"]
        assert (await client.chats("get", chat_id=chat["chat_id"]))["items"]

    async def recall_the_oldest(_):
        found = await house.act("recall", query=f"{prose.rare} {prose.query('common', 0, 2)}")
        assert prose.rare in found["results"][0]["text"]

    async def clear(number):
        await house.act("ask", text="Turn off the kitchen light", conversation_id=f"new{number}")
        await house.act("clear_chat", respond=False, conversation_id=f"new{number}")

    uses = {
        "undo": undo,
        "clear": clear,
        "find and open": find_and_open,
        "recall the oldest": recall_the_oldest,
        "recall nothing": lambda _: house.act("recall", query="quixotry"),
        "turn": lambda _: house.act("ask", text="Tell me about the zeppelin"),
        "list": lambda _: client.chats("list", limit=5),
        "find common": lambda _: client.chats("list", limit=5, query=prose.query("common", 0, 1)),
        "find nothing": lambda _: client.chats("list", query="饕餮"),
        "receipts": lambda _: house.act("list_receipts", request_id="old3"),
        "prune": lambda _: prune(database, 1e9),
    }
    steps, counter = {}, count()
    await database.run(lambda sql: sql.set_progress_handler(lambda: next(counter) < 0, 1))
    for name, use in uses.items():
        for number in range(2):  # The lower count is the one without background work.
            before = next(counter)
            await use(number)
            steps[name] = min(next(counter) - before, steps.get(name, 10**9))
    return steps


async def test_ten_times_the_past_takes_at_most_twice_the_steps(
    furnished, hass_ws_client, monkeypatch
):
    # The limits are scaled down with the database.
    for name, value in (("_READ_WHOLE", 10), ("_SKIMMED", 100), ("_NEWEST", 10)):
        monkeypatch.setattr(keywords, name, value)
    for name, value in (("_MESSAGES_WALKED", 200), ("_SAMPLE", 30), ("_COMMON", 3)):
        monkeypatch.setattr(chat_list, name, value)
    monkeypatch.setattr("custom_components.achai.features.undo.store._MOST_RECEIPTS", 100)
    house = await furnished.start(options={"receipts_keep_days": 0})
    client = Chatter(await hass_ws_client(house.hass))
    usual, grown = [await steps_in(house, client, SIZE * times) for times in (1, 10)]
    assert not {name: (n, grown[name]) for name, n in usual.items() if not 0 < grown[name] <= 2 * n}
