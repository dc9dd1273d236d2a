"""Search with no model."""

import asyncio
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from unittest.mock import patch

from custom_components.achai.search import engine
from custom_components.achai.search.relevance import Relevance

FACTS = [
    "The spare key is in the kitchen drawer",
    "I am allergic to peanuts",
    "Our dog is called Biscuit",
    "I take my pills in the morning, and today was good",
    "Grandma likes warm light when she reads",
    "The rent is due on the 20th",
    "备用钥匙在客厅的抽屉里",
    "我对花生过敏",
    "我们的猫叫咪咪",
    "今天我很开心",
]


MATCHES = [
    ("where are the spare keys?", 0),
    ("What am I allergic to?", 1),
    ("what's my dog's name", 2),
    ("what light does grandma like", 4),
    ("備用鑰匙在哪裡", 6),
    ("我对什么过敏", 7),
    ("猫", 8),
    ("我家的貓叫什麼名字", 8),
]


async def test_a_real_match_is_first_and_relevant(library):
    await library.add(*FACTS)
    for query, fact in MATCHES:
        best = (await library.hits(query, unasked=True))[0]
        assert (best.passage.text, best.relevance) == (FACTS[fact], Relevance.CLEAR), query


CHATTER = [
    "turn on the kitchen light",
    "lights off",
    "good morning",
    "how are you today?",
    "set it to 20",
    "tell me a joke about dogs",
    "打开客厅的灯",
    "今天天气怎么样",
    "你好",
]


async def test_small_talk_and_commands_find_nothing_relevant(library):
    await library.add(*FACTS)
    for query in CHATTER:
        assert not any(hit.relevance for hit in await library.hits(query, unasked=True)), query


async def test_a_store_of_one_passage_answers(library):
    await library.add("We bought running shoes")
    (hit,) = await library.hits("what did we buy to run in", unasked=True)
    assert hit.relevance
    assert hit.score > 0.5
    assert library.engine.status() == {"unindexed": 0}


async def test_the_label_and_date_are_searched(library):
    await library.add("A walk", label="Ann", time=datetime(2024, 3, 9, 20, tzinfo=UTC).timestamp())
    await library.add("A long walk", label="Bob", time=1e9)
    await library.add("A walk in no time", time=1e30)
    for query in ("Ann's walk", "walk in March", "walk 2024-03-09", "3月9日"):
        assert (await library.find(query))[0] == "A walk"


async def test_neighbours_count_when_added_later_and_no_longer_once_deleted(library):
    await library.add("Lisbon, in June", source="chat", first=1)
    await library.add("Another chat", source="other", first=1)
    await library.add("Where is the wedding?", source="chat")
    assert await library.find("wedding") == ["Where is the wedding?", "Lisbon, in June"]
    hits = await library.hits("wedding", unasked=True)
    assert [hit.relevance for hit in hits] == [Relevance.CLEAR, Relevance.NONE]
    await library.sql("DELETE FROM passages WHERE position = 0")
    assert await library.find("wedding") == []


async def test_facts_have_no_neighbours(library):
    await library.add("A wedding", "A bicycle")
    assert await library.find("wedding") == ["A wedding"]


async def test_another_scope_changes_nothing(library):
    await library.add("My diary is under the bed, with much else", source="s")
    before = await library.hits("diary bed")
    await library.add(*["diary"] * 400, scope="other", source="s")
    assert await library.hits("diary bed") == before
    assert await library.hits("diary", scopes=[]) == []


async def test_sources_limit_a_search_before_candidates_are_chosen(library):
    await library.add("The filter, among many other words", source="a")
    await library.add(*["filter"] * 400, source="b")
    assert await library.find("filter", sources=["a"]) == ["The filter, among many other words"]
    assert await library.find("filter", sources=[]) == []


async def test_old_matches_are_found_among_words_too_common_to_read_whole(library):
    await library.add("The dentist")
    old = ("dentist on friday", "plumber on friday", "plumber zeppelin", "friday zeppelin")
    for number, text in enumerate(old):
        await library.add(text, source=f"old{number}")
    for word in ("dentist", "friday", "plumber"):
        await library.add(*[f"{word} came round, knocked twice", "", "", ""] * 60, source=word)
    with patch("custom_components.achai.search.keywords._READ_WHOLE", 10):
        assert (await library.find("dentist"))[0] == "The dentist"
        for text in old:
            assert (await library.find(text))[0] == text
        assert await library.find("dentist", sources=["old0"]) == [old[0]]


async def test_deleting_by_any_connection_leaves_no_trace_in_the_files(library):
    await library.add(*(f"Note {n}" for n in range(50)), "Code zqxjkvw 龘靐", "End", source="s")
    with closing(sqlite3.connect(library.folder / "achai.db")) as other, other:
        other.execute("PRAGMA secure_delete = ON")
        other.execute("DELETE FROM passages WHERE text LIKE 'Code%'")
    await library.engine.changed()
    stored = b"".join(path.read_bytes() for path in library.folder.iterdir())
    assert b"qxjkvw" not in stored
    assert "靐".encode() not in stored
    await library.sql("INSERT INTO passage_words (passage_words) VALUES ('integrity-check')")
    await library.sql("DELETE FROM passages")
    for table in ("scopes", "passage_sizes", "passage_queue", "passage_terms"):
        assert await library.sql(f"SELECT * FROM {table}") == []


async def test_any_text_is_only_text(library):
    parts = [
        '"',
        "*",
        "NEAR(",
        "AND",
        "text:",
        "^",
        "-",
        "'",
        "\0",
        "猫",
        "é",
        "3.5",
        "²",
        "ก็",
        " ",
    ]
    rng = random.Random(5)
    texts = ["".join(rng.choices(parts, k=rng.randrange(9))) for _ in range(60)]
    await library.add(*texts, "A needle", source="s")
    for query in (*texts, "\ud800"):
        await library.hits(query)
    huge = " ".join(map(str, range(200_000)))
    assert "A needle" in await library.find(f"{huge} needle")


async def test_a_search_that_is_split_into_many_jobs_finds_the_same(library):
    await library.add(*FACTS)
    whole = await library.hits("spare dog 花生")
    with patch("custom_components.achai.store.scanning._SECONDS_A_JOB", -1):
        assert await library.hits("spare dog 花生") == whole


async def test_a_burst_of_searches_holds_the_postings_of_two_at_most(library):
    await library.add(*FACTS)
    read, counts, running = engine.read_postings, [], set()

    async def counted(*arguments):
        running.add(asyncio.current_task())
        counts.append(len(running))
        try:
            return await read(*arguments)
        finally:
            running.remove(asyncio.current_task())

    with patch.object(engine, "read_postings", counted):
        found = await asyncio.gather(*(library.find("spare key", limit=1) for _ in range(10)))
    assert found == [FACTS[:1]] * 10
    assert max(counts) <= 2
