"""Search with a model, and the filling of vectors."""

import sys
from unittest.mock import patch

import numpy as np
import pytest
import sqlite_vec
from homeassistant.requirements import RequirementsNotFound

from tests.search.conftest import Model

FACTS = ["Blue car", "Kind doctor", "Old dog"]


async def test_the_model_is_not_loaded_until_there_is_something_to_embed(library):
    await library.start(model := Model())
    assert await library.find("car") == []
    assert not model.is_ready
    await library.add(*FACTS)
    assert library.engine.status()["unindexed"] == 3
    await library.indexed()
    hits = await library.hits("my automobile", unasked=True)
    assert [hit.passage.text for hit in hits if hit.relevance] == ["Blue car"]


async def test_a_restart_embeds_nothing_again_and_a_hurried_search_does_not_wait(library):
    await library.start(Model())
    await library.add(*FACTS)
    await library.indexed()
    await library.start(model := Model())
    model.open.clear()
    with patch("custom_components.achai.search.indexer._FIRST_WAIT_SECONDS", 0):
        assert await library.find("car", unasked=True) == ["Blue car"]
    model.open.set()
    assert (await library.find("physician"))[0] == "Kind doctor"
    assert model.texts == []


async def test_keywords_serve_while_the_model_is_away(library):
    await library.start(model := Model())
    for text in ("Blue car", None):  # Away while filling, then while searching.
        model.away = True
        await (library.add(text) if text else library.find("car"))
        await library.until(library.problems.texts)
        assert "It is away." in library.problems.texts()[0]
        assert await library.find("car") == ["Blue car"]
        model.away = False
        await library.until(lambda: not library.problems.texts())
        assert await library.find("automobile") == ["Blue car"]


async def test_invalid_vectors_are_reported_and_not_stored(library):
    await library.start(model := Model())
    model.vector = lambda _: np.full(model.width, np.nan)
    await library.add("Blue car")
    await library.until(library.problems.texts)
    assert await library.sql("SELECT * FROM passage_vectors") == []


async def test_another_model_embeds_everything_again(library):
    await library.start(Model())
    await library.add(*FACTS, *(f"note {n}" for n in range(600)))
    await library.indexed()
    await library.start(model := Model("two", 128))
    assert library.engine.status()["unindexed"] == 603
    assert (await library.find("car", unasked=True))[0] == "Blue car"
    await library.indexed()
    assert len(model.texts) == 603
    assert (await library.find("puppy"))[0] == "Old dog"


async def test_a_passage_deleted_while_it_is_embedded_gets_no_vector(library):
    await library.start(model := Model())
    await library.add("Old dog")
    await library.indexed()
    model.open.clear()
    await library.add("Blue car", "Kind doctor")
    await library.sql("DELETE FROM passages WHERE text != 'Kind doctor'")
    model.open.set()
    await library.indexed()
    assert await library.sql("SELECT id FROM passage_vectors") == [(3,)]
    assert await library.sql("SELECT id FROM passage_bits") == [(3,)]


@pytest.mark.parametrize(
    ("weights", "best"),
    [({"keyword_weight": 0}, "car"), ({"vector_weight": 0}, "An automobile show in town")],
)
async def test_weights_choose_between_words_and_meaning(library, weights, best):
    await library.start(Model(), **weights)
    await library.add("car", "An automobile show in town")
    await library.indexed()
    assert (await library.find("automobile"))[0] == best


async def test_both_back_ends_rank_one_file_alike_and_keep_to_scopes_and_sources(library):
    await library.start(Model())
    await library.add("Blue car", "Old dog", source="a")
    await library.add(*(f"car {n % 97} {n}" for n in range(1200)), source="b")
    await library.add(*["car"] * 20, scope="other")
    await library.indexed()

    async def results():
        assert await library.find("automobile", sources=["a"]) == ["Blue car", "Old dog"]
        assert "car" not in await library.find("automobile")
        return [await library.hits(query, limit=2000) for query in ("automobile", "puppy 5")]

    by_extension = await results()
    assert library.engine.status()["vector_search"] == "sqlite-vec"
    with patch.dict(sys.modules, sqlite_vec=None):
        await library.start(Model())
        assert await results() == by_extension
    assert library.engine.status()["vector_search"] == "numpy"
    await library.add("Kind doctor")
    await library.indexed()
    assert (await library.find("physician"))[0] == "Kind doctor"
    await library.sql("DELETE FROM passages WHERE text = 'Kind doctor'")
    assert "Kind doctor" not in await library.find("physician")


async def test_sqlite_vec_is_asked_for_once_and_may_be_missing(library):
    library.hass.config.skip_pip = False
    with (
        patch.dict(sys.modules, sqlite_vec=None),
        patch(
            "custom_components.achai.search.indexer.async_process_requirements",
            side_effect=RequirementsNotFound("achai", ["sqlite-vec"]),
        ) as install,
    ):
        await library.start(Model())
        await library.add(*FACTS)
        await library.indexed()
        assert (await library.find("puppy"))[0] == "Old dog"
    assert install.call_count == 1


async def test_a_model_that_shifts_its_queries_still_finds_a_paraphrase(library):
    await library.start(model := Model())
    embed, shift = model.embed, model.vector("question") - await model.mean()

    async def shifting(texts, *, query=False):
        return await embed(texts, query=query) + 2 * query * shift

    model.embed = shifting
    await library.add(*FACTS, "question")
    await library.indexed()
    assert (await library.find("puppy"))[0] == "Old dog"


async def test_a_reload_tries_at_once_what_the_disk_had_refused(library):
    await library.start(Model())
    refusal = "BEFORE INSERT ON passage_vectors BEGIN SELECT RAISE(FAIL, 'disk is full'); END"
    await library.sql(f"CREATE TRIGGER no {refusal}")
    with patch("custom_components.achai.search.indexer.RETRY_SECONDS", (3600,)):
        await library.add(*FACTS)
        await library.until(library.problems.texts)
        assert "disk is full" in library.problems.texts()[0]
        await library.sql("DROP TRIGGER no")
        await library.engine.reload()
        assert library.problems.texts() == []
        await library.indexed()
    assert (await library.find("puppy"))[0] == "Old dog"


async def test_sqlite_vec_is_used_as_soon_as_it_is_installed(library):
    async def install(*_, **__):
        sys.modules["sqlite_vec"] = sqlite_vec

    library.hass.config.skip_pip = False
    with (
        patch.dict(sys.modules, sqlite_vec=None),
        patch("homeassistant.requirements.RequirementsManager.async_process_requirements", install),
    ):
        await library.start(Model())
        await library.add(*FACTS)
        await library.indexed()
        assert (await library.find("puppy"))[0] == "Old dog"
    assert library.engine.status()["vector_search"] == "sqlite-vec"
