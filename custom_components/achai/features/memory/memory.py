"""Remembering, recalling and forgetting, for every agent and action."""

import asyncio
import logging
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched

from ...agent.encoding import Json, plain
from ...agent.request import Request
from ...agent.storage import StoreError
from ...agent.turn import Turn
from ...language import TranslatedError
from ...search.engine import Hit
from ...search.relevance import Relevance
from ...store.blanking import flush_log
from ...store.scanning import run_in_steps
from ..base.feature import Shared
from . import lookalikes, provenance
from . import store as memories
from .archiver import Archiver
from .archives import follow_branch, follow_overwrite
from .dates import period_in
from .forgetting import Erasure
from .lookalikes import Lookalike
from .provenance import How, RunningTurn
from .store import HOUSEHOLD, Kind, MemoryItem, Origin, Tombstone
from .wording import content_words, fact_of, newer_first

_LOGGER = logging.getLogger(__name__)

LONGEST_FACT = 2000

_ROWS_A_JOB = 100
_LONGEST_TURN_SECONDS = 900
_SPARE_HITS = 4
"""Hits to fetch beyond the limit, as a newer fact may rank just behind an older one."""
_TURNS_BACK = 3
_AT_HAND_SECONDS = 3600


class Memory:
    """Long-term memory. Callers check who may use a scope, with `owners.py`."""

    def __init__(self, shared: Shared) -> None:
        self._env, self._engine, self._run = shared, shared.search, shared.database.run
        self._in_use: set[str] = set()
        self._just_forgotten: deque[tuple[float, Erasure]] = deque()
        self._erasing: set[asyncio.Task[None]] = set()
        self.archiver = Archiver(shared, self._in_use)
        shared.chats.on_turn_stored.append(provenance.turn_stored)
        shared.chats.versions.on_branch_changed.append(follow_branch)
        shared.chats.versions.on_overwrite.append(follow_overwrite)
        shared.chats.before_delete.append(provenance.erase_archive)

    async def start(self) -> None:
        """Note who has memories, and take up archiving where it stopped."""
        self._in_use |= await self._run(memories.scopes_in_use)
        await self.archiver.start()

    async def stop(self) -> None:
        """Stop archiving."""
        await self.archiver.stop()
        await asyncio.gather(*self._erasing)

    def status(self) -> Json:
        """Return its keys of `achai.status`."""
        return {"chats_awaiting_summary": self.archiver.failing}

    async def remember(
        self, text: str, scope: str, speaker: str, *, turn: RunningTurn | None = None, id_: str = ""
    ) -> MemoryItem:
        """Store a fact, replacing none. If it is known already, it keeps its old id."""
        return await self._save(text, scope, speaker, turn, id_, None)

    async def correct(
        self,
        old: MemoryItem,
        text: str,
        speaker: str,
        *,
        turn: RunningTurn | None = None,
        id_: str = "",
    ) -> MemoryItem:
        """Put a new fact in the place of an old one, which is kept as its earlier version."""
        if old.kind is not Kind.FACT:
            raise TranslatedError("memory", "not_a_fact", id=old.id)
        return await self._save(text, old.scope, speaker, turn, id_, old)

    async def take_back(
        self, id_: str, old_id: str | None, turn: RunningTurn, *, keep: bool
    ) -> MemoryItem | None:
        """Undo saving a fact, and return the one that it had replaced. With `keep`, both stand."""

        def job(sql: sqlite3.Connection) -> MemoryItem | None:
            if (fact := memories.find(sql, id_)) is None:
                raise TranslatedError("memory", "changed_since")
            old = memories.restore(sql, old_id, id_) if old_id else None
            if old_id and not old:
                raise TranslatedError("memory", "changed_since")
            if old:
                provenance.record(sql, turn, How.TOLD, {old.id: None})
            if old and not keep:
                memories.supersede(sql, fact, old.id, time.time())
            elif not keep:
                if memories.earlier_versions(sql, id_):
                    raise TranslatedError("memory", "changed_since")
                memories.remove(sql, id_, fact.scope)
            return old

        restored = await self._run(job)
        await self._engine.changed()
        return restored

    async def recall(
        self, query: str, scopes: Collection[str], limit: int, *, unasked: bool = False
    ) -> list[tuple[MemoryItem, float]]:
        """Return memories with their scores.

        `unasked` is for recall into every turn: it waits little for a model, and drops weak hits.
        """
        if not (scopes := self._in_use.intersection(scopes)):
            return []
        # Most sentences with "today" in them are not about what was said today.
        period = None if unasked else period_in(query)
        search = partial(
            self._engine.search, plain(query), sorted(scopes), period=period, unasked=unasked
        )
        most = limit + _SPARE_HITS
        while True:
            hits = await search(most)
            if not (scores := {hit.id: hit.score for hit in hits if hit.relevance}):
                return []
            found, withheld = await self._run(partial(_read_hits, ids=list(scores)))
            if unasked:
                found = _worth_showing(hits, found)
            kept = [id_ for id_ in scores if id_ in found and found[id_].id not in withheld]
            if len(kept) >= min(limit, len(found)) or len(hits) < most:
                break
            most *= 4  # What is withheld must not crowd out the rest.
        entries = newer_first(query, [found[id_] for id_ in kept])
        return list(zip(entries, (scores[id_] for id_ in kept), strict=True))[:limit]

    async def note_use(
        self, turn: RunningTurn, how: How, checksums: Mapping[str, int | None]
    ) -> None:
        """Record that a turn holds these memories, so that forgetting them reaches it."""
        if checksums:
            job = partial(provenance.record, turn=turn, how=how, checksums=checksums)
            await self._env.database.run_or_hold(job)

    async def at_hand(self, request: Request, chat_id: int) -> set[str]:
        """Return the ids of the memories that the turn just before a request told or was shown."""
        if request.earlier:  # The turn just before is one that the channel answered.
            return set()
        since = request.arrived - _AT_HAND_SECONDS
        return await self._run(partial(provenance.in_last_turn, chat_id=chat_id, since=since))

    async def facts(self, scopes: Collection[str]) -> list[MemoryItem]:
        """Return every fact on these scopes."""
        if self._in_use.isdisjoint(scopes):
            return []
        return await self._run(partial(memories.facts_on, scopes=scopes))

    async def browse(
        self, filters: memories.Filters, limit: int, cursor: int | None
    ) -> tuple[list[memories.Listed], int | None]:
        """Return a page of memories, and the cursor of the next."""
        return await memories.list_memories(self._env.database, filters, limit, cursor)

    async def find(self, id_: str, scopes: Collection[str] | None) -> MemoryItem:
        """Return a memory, or raise if it is not in these scopes. None allows every scope."""
        entry = await self._run(partial(memories.find, id_=plain(id_)))
        if entry is None or (scopes is not None and entry.scope not in scopes):
            raise TranslatedError("memory", "unknown_memory", id=plain(id_))
        return entry

    async def scope_of(self, id_: str, scopes: Collection[str]) -> str:
        """Return which of these scopes has, or once had, a memory."""
        found = await self._run(partial(memories.scopes_holding, ids=[plain(id_)]))
        if not found or not found.issubset(scopes):
            raise TranslatedError("memory", "unknown_memory", id=plain(id_))
        return found.pop()

    async def forget(self, entry: MemoryItem) -> set[str]:
        """Erase a memory and what came from it. Return the scopes in which more was withheld."""
        erasure = Erasure()
        await run_in_steps(self._env.database, partial(erasure.look_ahead, entry=entry))
        await self._erase(erasure, partial(erasure.forget, entry=entry))
        return erasure.withheld_in

    async def lookalikes(
        self, scopes: Collection[str], barred_turns: str, before: int, most: int
    ) -> list[Lookalike]:
        """Return a page of what is withheld because it may come from a forgotten fact."""
        return await self._run(
            lambda sql: lookalikes.listed(sql, scopes, barred_turns, before, most)
        )

    async def settle(self, lookalike: Lookalike, *, erase: bool) -> None:
        """Erase something that is withheld, or let it be recalled again."""
        if not erase:
            await self._run(partial(lookalikes.release, id_=lookalike.id))
        elif (turn_id := lookalike.turn_id) is not None:
            await self._erase(erasure := Erasure(), partial(erasure.forget_turn, turn_id=turn_id))
        else:
            await self.forget(await self.find(lookalike.memory_id or "", None))

    def after_turn(self, turn: Turn) -> None:
        """Count a stored turn, and erase from it what was forgotten while it ran."""
        self.archiver.after_turn(turn)
        lately = self._just_forgotten
        while lately and lately[0][0] < time.time() - _LONGEST_TURN_SECONDS:
            lately.popleft()
        if erasures := [each for when, each in lately if when >= turn.request.arrived]:
            # Not eager, so that the request's response is stored first.
            task = self._env.hass.async_create_task(
                self._erase_from(turn.chat.id, erasures), "achai forgetting", eager_start=False
            )
            self._erasing.add(task)
            task.add_done_callback(self._erasing.discard)

    async def check_only_households(
        self, entries: Sequence[MemoryItem], forgotten: Sequence[Tombstone]
    ) -> None:
        """Raise `TranslatedError` if an import would add to, replace or erase a personal memory."""
        items: list[MemoryItem | Tombstone] = [*entries, *forgotten]
        ids = [item.id for item in items] + [t.successor for t in forgotten if t.successor]
        scopes = await self._run(partial(memories.scopes_holding, ids=ids))
        if scopes.union(item.scope for item in items) - {HOUSEHOLD}:
            raise TranslatedError("memory", "personal_import")

    async def held_elsewhere(self, items: Sequence[MemoryItem | Tombstone]) -> set[str]:
        """Return the ids among these that another scope has, or once had."""

        def among(sql: sqlite3.Connection, some: Sequence[MemoryItem | Tombstone]) -> set[str]:
            return {it.id for it in some if memories.scopes_holding(sql, [it.id]) - {it.scope}}

        ids: set[str] = set()
        for some in batched(items, _ROWS_A_JOB, strict=False):
            ids |= await self._run(partial(among, some=some))
        return ids

    async def import_(self, entries: Sequence[MemoryItem], forgotten: Sequence[Tombstone]) -> int:
        """Store what is new, erase what was forgotten, and return how many were stored."""
        for id_, count in Counter(entry.id for entry in entries).most_common(1):
            if count > 1:
                raise TranslatedError("memory", "repeated_id", id=id_)

        def bury(sql: sqlite3.Connection, tombstones: Sequence[Tombstone]) -> None:
            for tombstone in tombstones:
                entry = memories.find(sql, tombstone.id)
                if entry and entry.scope != tombstone.scope:
                    continue
                if entry and (tombstone.digest or entry.kind is not Kind.FACT):
                    Erasure().forget(sql, entry)
                elif entry and tombstone.successor:
                    memories.supersede(sql, entry, tombstone.successor, time.time())
                elif entry:  # Nothing says that its owner forgot or corrected it.
                    continue
                memories.remove(sql, *tombstone)

        await self.archiver.backfill()
        self._in_use.update(entry.scope for entry in entries)
        imported, buried = 0, {tombstone.id for tombstone in forgotten}
        for some in batched(forgotten, _ROWS_A_JOB, strict=False):
            await self._run(partial(bury, tombstones=some))
        for batch in batched(entries, _ROWS_A_JOB, strict=False):
            imported += await self._run(
                partial(memories.import_entries, entries=batch, buried=buried)
            )
        await self._engine.changed()
        if forgotten:
            await self._run(memories.drop_orphaned_versions)
            await self._run(flush_log)
        return imported

    async def export(self) -> tuple[list[MemoryItem], list[Tombstone]]:
        """Return every memory, and what is kept of the forgotten."""
        entries: list[MemoryItem] = []
        after, withheld = 0, await self._run(lookalikes.withheld)
        while page := await self._run(partial(memories.page, after=after, limit=5 * _ROWS_A_JOB)):
            entries += (replace(e, withheld=True) if e.id in withheld else e for e in page.values())
            after = max(page)
        return entries, await self._run(memories.tombstones)

    async def _save(
        self,
        text: str,
        scope: str,
        speaker: str,
        turn: RunningTurn | None,
        id_: str,
        old: MemoryItem | None,
    ) -> MemoryItem:
        text = plain(text).strip()
        if not 0 < len(text) <= LONGEST_FACT:
            raise TranslatedError("memory", "bad_length", most=LONGEST_FACT)

        def job(sql: sqlite3.Connection) -> MemoryItem:
            if old and memories.find(sql, old.id) is None:
                raise TranslatedError("memory", "unknown_memory", id=old.id)
            origin = memories.running_turn(sql, turn.chat_id, turn.unstored) if turn else Origin()
            new = fact_of(text, scope, speaker, time.time(), origin, id_)
            if old and old.text != text and old.digest == new.digest:  # Such as a capital letter.
                memories.add(sql, fact := new)
            else:
                fact = memories.save_fact(sql, new)
            if old and old.id != fact.id:
                memories.supersede(sql, old, fact.id, fact.time)
            if turn:
                provenance.record(sql, turn, How.TOLD, {fact.id: None})
                _record_earlier_statement(sql, fact, turn)
            return fact

        self._in_use.add(scope)
        fact = await self._run(job)
        await self._engine.changed()
        return fact

    async def _erase(self, erasure: Erasure, job: Callable[[sqlite3.Connection], None]) -> None:
        await self.archiver.backfill()
        self._just_forgotten.append((time.time(), erasure))
        await self._run(job, sync=True)
        await self._engine.changed()
        await self._run(flush_log)

    async def _erase_from(self, chat_id: int, erasures: Sequence[Erasure]) -> None:
        def job(sql: sqlite3.Connection) -> None:
            for erasure in erasures:
                erasure.finish(sql, chat_id)

        try:
            await self._run(job, sync=True)
            await self._run(flush_log)
            await self._engine.changed()
        except StoreError:
            _LOGGER.exception("Could not erase a forgotten memory from the turn that ran meanwhile")


def _worth_showing(hits: Sequence[Hit], found: Mapping[int, MemoryItem]) -> dict[int, MemoryItem]:
    """Take a chance only on the home's own facts. Chats are many, and outside text costs a yes."""
    clear = {hit.id for hit in hits if hit.relevance is Relevance.CLEAR}
    return {
        id_: entry
        for id_, entry in found.items()
        if id_ in clear or (entry.kind is Kind.FACT and not entry.outside)
    }


def _read_hits(
    sql: sqlite3.Connection, ids: Sequence[int]
) -> tuple[dict[int, MemoryItem], set[str]]:
    return memories.of_passages(sql, ids), lookalikes.withheld(sql)


def _record_earlier_statement(sql: sqlite3.Connection, fact: MemoryItem, turn: RunningTurn) -> None:
    """Find the turn that stated a fact which a model saved only after "yes, please".

    One that has just most of its words may be about something else, so it counts only as shown.
    """
    wanted = content_words(fact.text)
    if not turn.said or 2 * len(wanted & content_words(turn.said)) > len(wanted):
        return
    for turn_id, said in provenance.last_turns(sql, turn.chat_id, _TURNS_BACK):
        if 2 * len(shared := wanted & content_words(said)) > len(wanted):
            provenance.record_stored(
                sql, fact.id, How.TOLD if shared == wanted else How.SHOWN, turn_id
            )
            return
