"""The engine on a real database, with a model that knows a few meanings."""

import asyncio
import re
import zlib
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.achai.environment import Environment
from custom_components.achai.language import StoredError
from custom_components.achai.problems import Problems
from custom_components.achai.search.embedding.embedder import everyday_texts
from custom_components.achai.search.engine import SearchEngine
from custom_components.achai.search.passages import Passage, add_passages
from custom_components.achai.store.database import Database

SYNONYMS = {"automobile": "car", "physician": "doctor", "puppy": "dog"}


class Model:
    """Like a real one, its vectors share a direction that drowns the rest until it is removed."""

    def __init__(self, name="one", width=60):
        self.name, self.width = name, width
        self.is_ready = self.away = False
        self.texts = []
        self.open = asyncio.Event()
        self.open.set()

    async def load(self):
        await self.open.wait()
        self.is_ready = True
        return self.name

    async def embed(self, texts, *, query=False):
        await self.open.wait()
        if self.away:
            raise StoredError({"en": "It is away.", "zh": "不在。"})
        self.texts += [text for text in texts if not query and text not in everyday_texts("en")]
        return np.array([self.vector(text) for text in texts], np.float32)

    def vector(self, text):
        words = [SYNONYMS.get(word, word) for word in re.findall(r"\w+", text.lower())] or [""]
        seeds = (zlib.crc32(f"{self.name}{word}".encode()) for word in words)
        own = sum(np.random.default_rng(seed).standard_normal(self.width) for seed in seeds)
        return (3 / self.width**0.5 + own / np.linalg.norm(own)) / 10**0.5

    async def mean(self):
        return np.full(self.width, 3 / (10 * self.width) ** 0.5, np.float32)

    async def close(self):
        self.is_ready = False

    def status(self):
        return {"model": self.name}


class Library:
    def __init__(self, hass):
        self.hass, self.engine = hass, None
        self.folder = Path(hass.config.path("achai"))
        self.database, self.problems = Database(self.folder / "achai.db"), Problems(hass)

    async def start(self, model=None, **options):
        if self.engine:
            await self.engine.stop()
        entry = MockConfigEntry(options={"embedding_model": model and model.name} | options)
        around = Environment(
            hass=self.hass,
            entry=entry,
            folder=self.folder,
            database=self.database,
            problems=self.problems,
            kept={},
        )
        self.engine = SearchEngine(around)
        with patch("custom_components.achai.search.engine.create_embedder", return_value=model):
            await self.engine.start()

    async def add(self, *texts, scope="home", source="", first=0, label="", time=None):
        passages = [Passage(scope, source, n, label, time, t) for n, t in enumerate(texts, first)]
        await self.database.run(lambda sql: add_passages(sql, passages))
        await self.engine.changed()

    async def sql(self, query, *values):
        rows = await self.database.run(lambda sql: sql.execute(query, values).fetchall())
        await self.engine.changed()
        return [tuple(row) for row in rows]

    async def hits(self, query, scopes=("home",), limit=10, **more):
        return await self.engine.search(query, scopes, limit, **more)

    async def find(self, query, **more):
        return [hit.passage.text for hit in await self.hits(query, **more)]

    async def until(self, condition):
        async with asyncio.timeout(20):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.005)

    async def indexed(self):
        await self.until(lambda: not self.engine.status()["unindexed"])


@pytest.fixture
async def library(hass):
    library = Library(hass)
    await library.database.open()
    await library.start()
    with patch("custom_components.achai.search.indexer.RETRY_SECONDS", (0.01,)):
        yield library
    await library.engine.stop()
    await library.database.close()
