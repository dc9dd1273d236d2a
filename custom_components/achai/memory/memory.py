"""Remembering, recalling and forgetting, for every agent and action."""

import asyncio
import logging
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Collection, Sequence
from functools import partial
from itertools import batched

from ..agent.background import Background
from ..agent.encoding import Json, plain
from ..agent.records import StoreError
from ..agent.turn import Turn
from ..extension import Surroundings
from ..search.engine import SearchEngine
from ..store import forgetting, memories, memory_lists
from ..store.forgetting import Fingerprint
from ..store.memories import Entry, Kind, Origin, Tombstone
from .archiver import Archiver
from .shelves import CAUSES
from .wording import fact_of, fingerprint_of

_LOGGER = logging.getLogger(__name__)

LONGEST_FACT = 2000

_ROWS_A_JOB = 100
_LONGEST_TURN_SECONDS = 900

type RunningTurn = tuple[int, int]
"""A chat's id, and how many turns will be stored ahead of the one in progress."""


class Memory:
    """An extension."""

    def __init__(self, around: Surroundings, engine: SearchEngine, background: Background) -> None:
        self._around, self._engine, self._run = around, engine, around.database.run
        self._in_use: set[str] = set()
        self._just_forgotten: deque[tuple[float, Fingerprint]] = deque()
        self._erasing: set[asyncio.Task[None]] = set()
        self.archiver = Archiver(around, engine, background, self._in_use)

    async def start(self) -> None:
        """Note who has memories, and take up archiving where it stopped."""
        self._in_use |= await self._run(memories.shelves_in_use)
        await self.archiver.start()

    async def reload(self) -> None:
        """Do nothing, as memory has no files."""

    async def stop(self) -> None:
        """Stop archiving."""
        await self.archiver.stop()
        await asyncio.gather(*self._erasing)

    def status(self) -> Json:
        """Return its keys of `achai.status`."""
        return {"chats_awaiting_summary": self.archiver.failing}

    async def remember(
        self,
        text: str,
        shelf: str,
        speaker: str,
        *,
        turn: RunningTurn | None = None,
        replaces: str | None = None,
    ) -> tuple[Entry, list[Entry]]:
        """Store a fact. Return it, and those that it superseded."""
        text = plain(text).strip()
        if not 0 < len(text) <= LONGEST_FACT:
            raise CAUSES("bad_length", most=LONGEST_FACT)

        def job(sql: sqlite3.Connection) -> tuple[Entry, list[Entry]]:
            origin = memories.running_turn(sql, *turn) if turn else Origin()
            fact = fact_of(text, shelf, speaker, time.time(), origin)
            return memories.save_fact(sql, fact, replaces, is_newest=True)

        self._in_use.add(shelf)
        saved = await self._run(job)
        await self._engine.changed()
        return saved

    async def correct(
        self, old: Entry, text: str, speaker: str, turn: RunningTurn | None = None
    ) -> Entry:
        """Put a new fact in the place of an old one, on the same shelf."""
        if old.kind is not Kind.FACT:
            raise CAUSES("not_a_fact", id=old.id)
        return (await self.remember(text, old.shelf, speaker, turn=turn, replaces=old.id))[0]

    async def recall(
        self, query: str, shelves: Collection[str], limit: int, *, unasked: bool = False
    ) -> list[tuple[Entry, float]]:
        """Return memories with their scores. `unasked`, it is quick and takes only the relevant."""
        if not (shelves := self._in_use.intersection(shelves)):
            return []
        hits = await self._engine.search(plain(query), sorted(shelves), limit, patient=not unasked)
        if not (scores := {hit.id: hit.score for hit in hits if hit.relevant or not unasked}):
            return []
        found = await self._run(partial(memories.of_passages, ids=list(scores)))
        return [(found[id_], score) for id_, score in scores.items() if id_ in found]

    async def facts(self, shelves: Collection[str]) -> list[Entry]:
        """Return every fact on these shelves."""
        if self._in_use.isdisjoint(shelves):
            return []
        return await self._run(partial(memories.facts_on, shelves=shelves))

    async def browse(
        self, filters: memory_lists.Filters, limit: int, cursor: int | None
    ) -> tuple[list[memory_lists.Listed], int | None]:
        """Return a page of memories, and the cursor of the next."""
        return await memory_lists.list_memories(self._around.database, filters, limit, cursor)

    async def find(self, id_: str, shelves: Collection[str] | None) -> Entry:
        """Return a memory on these shelves, or with None on any. Another's is as good as absent."""
        entry = await self._run(partial(memories.find, id_=plain(id_)))
        if entry is None or (shelves is not None and entry.shelf not in shelves):
            raise CAUSES("unknown_memory", id=plain(id_))
        return entry

    async def forget(self, entry: Entry) -> None:
        """Erase a memory and its copies."""
        fingerprint = fingerprint_of(entry)
        self._just_forgotten.append((time.time(), fingerprint))
        await self._run(partial(forgetting.forget, fingerprint=fingerprint), sync=True)
        await self._engine.changed()
        await self._run(forgetting.flush_log)

    def after_turn(self, turn: Turn) -> None:
        """Count a stored turn, and erase from it what was forgotten while it ran."""
        self.archiver.after_turn(turn)
        lately = self._just_forgotten
        while lately and lately[0][0] < time.time() - _LONGEST_TURN_SECONDS:
            lately.popleft()
        if fingerprints := [each for when, each in lately if when >= turn.request.arrived]:
            # Not eager, so that the request's response is stored first.
            task = self._around.hass.async_create_task(
                self._erase_from(turn.chat.id, fingerprints), "achai forgetting", eager_start=False
            )
            self._erasing.add(task)
            task.add_done_callback(self._erasing.discard)

    async def import_(self, entries: Sequence[Entry], forgotten: Sequence[Tombstone]) -> int:
        """Store what is new, erase what was forgotten, and return how many were stored."""
        for id_, count in Counter(entry.id for entry in entries).most_common(1):
            if count > 1:
                raise CAUSES("repeated_id", id=id_)

        def bury(sql: sqlite3.Connection, tombstones: Sequence[Tombstone]) -> None:
            for tombstone in tombstones:
                if tombstone.digest and (entry := memories.find(sql, tombstone.id)):
                    forgetting.forget(sql, fingerprint_of(entry))
                memories.remove(sql, *tombstone)

        self._in_use.update(entry.shelf for entry in entries)
        imported, buried = 0, {tombstone.id for tombstone in forgotten}
        for some in batched(forgotten, _ROWS_A_JOB, strict=False):
            await self._run(partial(bury, tombstones=some))
        for batch in batched(entries, _ROWS_A_JOB, strict=False):
            imported += await self._run(
                partial(memories.import_entries, entries=batch, buried=buried)
            )
        await self._engine.changed()
        return imported

    async def export(self) -> tuple[list[Entry], list[Tombstone]]:
        """Return every memory, and what is kept of the forgotten."""
        entries: list[Entry] = []
        after = 0
        while page := await self._run(partial(memories.page, after=after, limit=5 * _ROWS_A_JOB)):
            entries += page.values()
            after = max(page)
        return entries, await self._run(memories.tombstones)

    async def _erase_from(self, chat_id: int, fingerprints: Sequence[Fingerprint]) -> None:
        def job(sql: sqlite3.Connection) -> None:
            for fingerprint in fingerprints:
                forgetting.erase_copies(sql, fingerprint, chat_id)

        try:
            await self._run(job)
            await self._engine.changed()
            await self._run(forgetting.flush_log)
        except StoreError:
            _LOGGER.exception("Could not erase a forgotten memory from the turn that ran meanwhile")
