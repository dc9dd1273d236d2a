"""Embeds new passages in the background, and queries on demand."""

import asyncio
import hashlib
import importlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from homeassistant.helpers.importlib import async_import_module
from homeassistant.requirements import RequirementsNotFound, async_process_requirements

from ..agent.encoding import Json
from ..agent.storage import StoreError
from ..const import CONF_EMBEDDING, CONF_EMBEDDING_MODEL, CONF_EMBEDDING_URL, DOMAIN
from ..environment import Environment
from ..language import TranslatedError
from ..problems import Problem
from .embedding import Embedder, Vectors
from .embedding.embedder import everyday_texts, is_symmetric
from .vectors import VectorState, adopt_model, load_extension, next_waiting, read_state

if TYPE_CHECKING:
    from .kinds import SentenceKinds
    from .nearest import VectorIndex

_LOGGER = logging.getLogger(__name__)

RETRY_SECONDS = (2.0, 5.0, 15.0, 60.0, 300.0)
_BATCH = 16
_LONGEST_TEXT = 8000
_SEARCH_WAIT_SECONDS = 15.0
_QUICK_WAIT_SECONDS = 1.5
_FIRST_WAIT_SECONDS = 10.0
"""For the first turn after a start, which has to load the model."""


class Embedded(NamedTuple):
    """A query as the model sees it."""

    vectors: VectorIndex
    vector: Vectors
    household: float
    """How far it is about the household, from -1 to 1."""


class Indexer:
    """Owns the embedder, which it loads only once there is something to embed or to search."""

    def __init__(self, env: Environment, embedder: Embedder) -> None:
        self._env, self._embedder = env, embedder
        options = env.entry.options
        chosen = [
            options.get(k) for k in (CONF_EMBEDDING, CONF_EMBEDDING_MODEL, CONF_EMBEDDING_URL)
        ]
        chosen.append(env.hass.config.language)  # It chooses the default model.
        self._settings = hashlib.sha256(repr(chosen).encode()).hexdigest()
        self._index: VectorIndex | None = None
        self._kinds: SentenceKinds | None = None
        self._is_symmetric = is_symmetric(embedder.status()["model"])
        self._is_cold = True
        self._extension: bool | None = None
        self._unindexed = 0
        self._passages = 0
        self._failing = False
        self._task: asyncio.Task[None] | None = None
        self._wanted = asyncio.Event()
        self._tried = asyncio.Event()
        self._stopped = False

    def status(self) -> Json:
        """Return how many passages wait, and the state of the model."""
        backend = {None: None, True: "sqlite-vec", False: "numpy"}[self._extension]
        return {
            "unindexed": self._unindexed,
            "embedding": self._embedder.status(),
            "vector_search": backend,
        }

    async def changed(self) -> None:
        """Count the passages that have no vector, and start embedding them."""
        before = self._passages
        await self._count()
        if self._index and self._passages < before:
            self._index.release()
        if self._unindexed:
            self._wake()

    def load_now(self) -> None:
        """Start loading the model, though nothing waits for it yet."""
        self._wake()

    async def retry(self) -> None:
        """If the model is failing, try it again now."""
        if self._failing:
            await self._cancel()
            self._tried.clear()
            self._wake()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._tried.wait(), _SEARCH_WAIT_SECONDS)

    async def stop(self) -> None:
        """End the work, and close the model."""
        self._stopped = True
        await self._cancel()
        self._index = None
        self._tried.set()
        await self._embedder.close()

    async def embed_query(self, query: str, *, patient: bool) -> Embedded | None:
        """Return a query's vector and where to look for it, or nothing if keywords must do."""
        if self._failing or self._stopped:
            return None
        is_first = self._is_cold and not self._index
        hurried = _FIRST_WAIT_SECONDS if is_first else _QUICK_WAIT_SECONDS
        try:
            async with asyncio.timeout(_SEARCH_WAIT_SECONDS if patient else hurried):
                if not (self._index and self._embedder.is_ready):
                    self._index = None
                    self._tried.clear()
                    self._wake()
                    # With no vector stored yet, a download is not worth waiting for.
                    if (patient or is_first) and self._unindexed < self._passages:
                        await self._tried.wait()
                if not ((index := self._index) and (kinds := self._kinds)):
                    return None
                (vector,) = await self._embed(index, [query], query=True)
        except TranslatedError, TimeoutError:
            self._index = None  # The worker finds out whether it lasts, and reports it.
            self._wake()
            return None
        finally:
            self._is_cold = False
        if kinds.is_gibberish(vector):
            return None
        return Embedded(index, vector, kinds.about_household(vector))

    def serves(self, index: VectorIndex) -> bool:
        """Return whether the stored vectors are still known to be those of `index`."""
        return index is self._index

    def _wake(self) -> None:
        self._wanted.set()
        if not self._task and not self._stopped:
            hass, entry = self._env.hass, self._env.entry
            self._task = entry.async_create_background_task(hass, self._work(), "achai vectors")

    async def _cancel(self) -> None:
        if task := self._task:
            self._task = None
            task.cancel()
            await asyncio.wait([task])

    async def _count(self) -> VectorState:
        state = await self._env.database.run(read_state)
        self._passages = state.passages
        self._unindexed = state.waiting if state.settings == self._settings else state.passages
        return state

    async def _work(self) -> None:
        failures = 0
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            try:
                if await self._step():
                    self._wanted.set()
            except TranslatedError as err:
                self._report(err)
            except Exception as err:  # Or passages would wait for ever, with nothing said.
                if not failures and not isinstance(err, StoreError):
                    _LOGGER.exception("Could not make vectors")
                self._report(TranslatedError("search", "failed", error=err))
            else:
                failures = 0
                self._report(None)
                continue
            self._index = None
            await asyncio.sleep(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
            failures += 1
            self._wanted.set()

    def _report(self, error: TranslatedError | None) -> None:
        self._failing = error is not None
        if error or self._index:
            self._tried.set()
        problems = (
            [Problem("embedding", TranslatedError("search", "keywords_meanwhile", cause=error))]
            if error
            else []
        )
        self._env.problems.report("search", problems)

    async def _step(self) -> bool:
        """Embed one batch, and return whether there was one."""
        database = self._env.database
        index = self._index if self._index and self._embedder.is_ready else await self._load()
        scope, texts, are_facts = await database.run(lambda sql: next_waiting(sql, _BATCH))
        if texts:
            as_queries = are_facts and self._is_symmetric
            vectors = await self._embed(index, list(texts.values()), query=as_queries)
            if as_queries:
                vectors = index.as_passages(vectors)
            await database.run(lambda sql: index.add(sql, scope, list(texts), vectors))
        await self._count()
        return bool(texts)

    async def _load(self) -> VectorIndex:
        self._index = None
        model = await self._embedder.load()
        nearest = await async_import_module(self._env.hass, f"{__package__}.nearest")
        if self._extension is None:
            self._extension = await use_sqlite_vec(self._env)
        mean = nearest.pack_mean(await self._embedder.mean())
        model = f"{model} {len(mean)}" + " symmetric" * self._is_symmetric
        adopt = partial(adopt_model, model=model, settings=self._settings, mean=mean)
        while not await self._env.database.run(adopt):
            await self._count()
        index: VectorIndex = nearest.VectorIndex(
            (await self._count()).mean, extension=self._extension
        )
        # This also shows that the model is there, which a load that answers from memory does not.
        language = self._env.hass.config.language
        texts = everyday_texts(language)
        as_queries = await self._embed(index, texts, query=True)
        index.calibrate(as_queries, await self._embed(index, texts))
        kinds = await async_import_module(self._env.hass, f"{__package__}.kinds")
        examples = [
            await self._embed(index, some, query=True) for some in kinds.examples_in(language)
        ]
        self._kinds = await self._env.hass.async_add_executor_job(kinds.SentenceKinds, *examples)
        self._index = index
        if not self._failing:  # `retry` waits on until the problem is withdrawn, or is there again.
            self._tried.set()
        return index

    async def _embed(
        self, index: VectorIndex, texts: Sequence[str], *, query: bool = False
    ) -> Vectors:
        # Endpoints refuse an empty text, and with it the whole batch.
        texts = [text.strip()[:_LONGEST_TEXT] or "." for text in texts]
        vectors = await self._embedder.embed(texts, query=query)
        if not index.fits(vectors, len(texts)):
            raise TranslatedError("search", "bad_vectors")
        return vectors


_REQUIREMENT = "sqlite-vec>=0.1.6"
_TRIED = "sqlite_vec_tried"


async def use_sqlite_vec(env: Environment) -> bool:
    """Load sqlite-vec, installing it once if need be. It has no wheel for Home Assistant OS."""
    hass = env.hass
    path = await hass.async_add_import_executor_job(_library)
    if path is None and not hass.config.skip_pip and not env.kept.get(_TRIED):
        env.kept[_TRIED] = True
        with suppress(RequirementsNotFound):
            await async_process_requirements(hass, DOMAIN, [_REQUIREMENT], is_built_in=False)
            path = await hass.async_add_import_executor_job(_library)
    return path is not None and await env.database.run(lambda sql: load_extension(sql, path))


def _library() -> str | None:
    try:
        return str(importlib.import_module("sqlite_vec").loadable_path())
    except ImportError:
        return None
