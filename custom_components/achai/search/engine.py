"""The search engine: finds candidates by keywords and by vectors, and ranks them together."""

import asyncio
import heapq
import logging
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from ..agent.encoding import Json
from ..agent.storage import StoreError
from ..const import CONF_KEYWORD_WEIGHT, CONF_VECTOR_WEIGHT, DEFAULT_WEIGHT
from ..environment import Environment
from .cues import Cues, Period, ids_in_period, read_utterances
from .embedding import create_embedder
from .embedding.offer import download_is_due, needs_consent, show_offer, withdraw_offer
from .indexer import Embedded, Indexer
from .keywords import REACH, Keywords, read_postings
from .passages import (
    Passage,
    Scope,
    find_scopes,
    flush_log_if_erased,
    places_around,
    read_passages,
    rebuild_index,
    update_terms,
)
from .ranking import Similarity, best_first, cue_weight, fuse
from .relevance import Candidate, Relevance, Subject
from .terms import search_terms, use_language

_LOGGER = logging.getLogger(__name__)

_LONGEST_QUERY = 1000
_MOST_TERMS = 128
_CANDIDATES = 100
"""From keywords, and as many from vectors. Their neighbours are candidates too."""
_SPARE = 30
"""How many more passages than were asked for are read, since their wording may lift them."""
_UNASKED_KEYWORDS = 0.3
"""What keywords count for in a spoken sentence, whose words were not chosen to find something."""
_CONCURRENT_SEARCHES = 2
"""Searches share one connection, so more would only hold more postings in memory."""


@dataclass(frozen=True, slots=True)
class Hit:
    """One result."""

    id: int
    passage: Passage
    score: float
    relevance: Relevance
    """It is judged only if `unasked`. In a search, every result is possible."""


class SearchEngine:
    """Searches passages for memory and knowledge. Make it before the database is opened."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        self._indexer: Indexer | None = None
        self._reindexing: asyncio.Task[None] | None = None
        env.database.on_salvage.append(rebuild_index)
        self._search_slots = asyncio.Semaphore(_CONCURRENT_SEARCHES)
        options = env.entry.options
        self._keyword_weight = float(options.get(CONF_KEYWORD_WEIGHT, DEFAULT_WEIGHT))
        self._vector_weight = float(options.get(CONF_VECTOR_WEIGHT, DEFAULT_WEIGHT))

    async def start(self) -> None:
        """Resume indexing the passages that have outdated terms or no vector."""
        await self._env.hass.async_add_executor_job(use_language, self._env.hass.config.language)
        if await self._update_terms():
            self._reindexing = self._env.entry.async_create_background_task(
                self._env.hass, self._update_all_terms(), "achai keyword index"
            )
        hass, entry = self._env.hass, self._env.entry
        if await needs_consent(hass, entry.options):
            show_offer(hass, entry.entry_id)
        elif embedder := create_embedder(self._env):
            self._indexer = Indexer(self._env, embedder)
            if await download_is_due(hass, entry.options):
                self._indexer.load_now()
        await self.changed()

    async def reload(self) -> None:
        """Retry a failing embedding model now."""
        if self._indexer:
            await self._indexer.retry()

    async def stop(self) -> None:
        """Stop indexing, and unload the model."""
        withdraw_offer(self._env.hass)
        if task := self._reindexing:
            task.cancel()
            await asyncio.wait([task])
        if indexer := self._indexer:
            self._indexer = None
            await indexer.stop()

    def status(self) -> Json:
        """Return how many passages wait for a vector, and the state of the model."""
        return self._indexer.status() if self._indexer else {"unindexed": 0}

    async def changed(self) -> None:
        """Take note that passages were added or deleted. Await it after the transaction."""
        await self._env.database.run(flush_log_if_erased)
        if self._indexer:
            await self._indexer.changed()

    async def search(
        self,
        query: str,
        scopes: Collection[str],
        limit: int,
        *,
        sources: Collection[str] | None = None,
        period: Period | None = None,
        unasked: bool = False,
    ) -> list[Hit]:
        """Return the best passages, or none if all are far from the query.

        `unasked` is for a sentence that was not meant as a search. It waits little for a model.
        """
        query = _bounded(query)
        if not query or limit < 1 or (unasked and Subject(query).is_small_talk):
            return []
        if not (found := await self._env.database.run(lambda sql: find_scopes(sql, scopes))):
            return []
        embedded = None
        if self._indexer and self._vector_weight > 0:
            embedded = await self._indexer.embed_query(query, patient=not unasked)
        async with self._search_slots:
            return await self._rank(query, embedded, found, sources, period, limit, unasked=unasked)

    async def _update_terms(self) -> bool:
        try:
            return await self._env.database.run(update_terms)
        except StoreError as err:
            _LOGGER.warning("The keyword index will be updated at the next start: %s", err)
            return False

    async def _update_all_terms(self) -> None:
        while await self._update_terms():
            pass

    async def _rank(
        self,
        query: str,
        embedded: Embedded | None,
        found: Sequence[Scope],
        sources: Collection[str] | None,
        period: Period | None,
        limit: int,
        *,
        unasked: bool,
    ) -> list[Hit]:
        run, work = self._env.database.run, self._env.hass.async_add_executor_job
        scopes, dated = [scope.name for scope in found], set[int]()
        if period and not (
            dated := await run(partial(ids_in_period, scopes=scopes, period=period))
        ):
            period = period._replace(words="")  # Nothing is of that time, so try its words.
        cues = Cues(query, period)
        postings = await read_postings(self._env.database, cues.terms[:_MOST_TERMS], found, sources)
        keywords = await work(Keywords, postings, found)
        most = max(_CANDIDATES, limit)
        by_words = keywords.best(most)
        places = await run(lambda sql: places_around(sql, {*by_words, *dated}, REACH))
        similarity = await self._similarity(embedded, scopes, sources, places)
        if by_vector := heapq.nlargest(most, similarity, key=similarity.__getitem__):
            places |= await run(lambda sql: places_around(sql, by_vector, REACH))
        utterances = await run(lambda sql: read_utterances(sql, places))
        weights = (1.0, 0.0)  # Keywords serve while there are no vectors, whatever their weight.
        if similarity:
            by_keywords = self._keyword_weight * (_UNASKED_KEYWORDS if unasked else 1)
            weights = (by_keywords, self._vector_weight * keywords.weakness())

        def shortlist() -> tuple[dict[int, float], float]:
            asks = {id_: said.asks for id_, said in utterances.items()}
            scores = fuse(places, keywords.scores(places, asks), similarity, weights)
            weight = cue_weight(scores)
            for id_, gain in cues.gains(places, utterances, keywords.matched).items():
                if id_ in scores or id_ in dated:
                    scores[id_] = scores.get(id_, 0) + weight * gain
            return best_first(scores, limit + _SPARE), weight

        scores, weight = await work(shortlist)
        passages = await run(lambda sql: read_passages(sql, scores))

        def candidate(id_: int) -> Candidate:
            # The text too, for terms so common that their postings were not read.
            terms = keywords.matched(id_).union(search_terms(passages[id_].text))
            return Candidate(terms, similarity[id_].closeness if id_ in similarity else 0)

        def finish() -> list[Hit]:
            final = {
                id_: scores[id_] - weight * loss for id_, loss in cues.losses(passages).items()
            }
            best = best_first(final, limit)
            subject = Subject(query, embedded.household if embedded else 0)
            if unasked:
                levels = subject.relevance([*map(candidate, best)], sum(s.passages for s in found))
            elif dated or subject.is_answered(
                map(candidate, best_first(final, len(final))),
                [each.closeness for each in similarity.values()],
            ):
                levels = [Relevance.POSSIBLE] * len(best)
            else:
                return []
            judged = zip(best.items(), levels, strict=True)
            return [Hit(id_, passages[id_], score, level) for (id_, score), level in judged]

        return await work(finish)

    async def _similarity(
        self,
        embedded: Embedded | None,
        scopes: Collection[str],
        sources: Collection[str] | None,
        also: Collection[int],
    ) -> dict[int, Similarity]:
        if not (embedded and self._indexer and self._indexer.serves(embedded.vectors)):
            return {}
        index, vector, _ = embedded

        def compare(sql: sqlite3.Connection) -> dict[int, Similarity]:
            similarity: dict[int, Similarity] = {}
            for scope in find_scopes(sql, scopes):  # Again, as a centre may have moved.
                similarity |= index.search(sql, vector, scope, sources, also)
            return similarity

        return await self._env.database.run(compare)


def _bounded(query: str) -> str:
    """Keep both ends of a long query, since the question comes before or after what is pasted."""
    if len(query) > _LONGEST_QUERY:
        query = f"{query[-_LONGEST_QUERY // 2 :]} {query[: _LONGEST_QUERY // 2]}"
    return query.encode(errors="replace").decode().strip()
