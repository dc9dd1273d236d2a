"""Archiving chats in the background: turns become searchable, then a model summarises them."""

import asyncio
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from homeassistant.core import CALLBACK_TYPE, callback
from homeassistant.helpers.event import async_track_time_interval

from ...agent.messages import ToolMessage
from ...agent.model import Fault, Model, ModelError
from ...agent.storage import StoreError
from ...agent.turn import Turn
from ...const import (
    CONF_ARCHIVE_KEEP,
    CONF_ARCHIVE_OVERLAP,
    CONF_ARCHIVE_THRESHOLD,
    CONF_MEMORY_KEEP_DAYS,
    DEFAULT_ARCHIVE_KEEP,
    DEFAULT_ARCHIVE_OVERLAP,
    DEFAULT_ARCHIVE_THRESHOLD,
)
from ...store.blanking import flush_log
from ..base.feature import Shared
from . import archives, distilling, lookalikes, provenance
from . import store as memories
from .archives import Backlog, Exchange
from .owners import name_of
from .provenance import How, record_stored
from .store import ASSISTANT, HOUSEHOLD, PERSONAL, Kind, MemoryItem, Source
from .wording import content_words, fact_of, is_first_person

_LOGGER = logging.getLogger(__name__)

IDLE_SECONDS = 600

_ROUND = timedelta(minutes=5)
_LONGEST_PAUSE_SECONDS = 6 * 3600
_FAULTS_OF_ONE_REQUEST = (Fault.REJECTED, Fault.OVERFLOW, Fault.CUT_OFF)
_EMPTY_ANSWERS = 3

_TURNS_A_STEP = 30
_PASSAGE_CHARACTERS = 1200
_MOST_BYTES = 9000
_KNOWN_FACTS = 8
_UNATTENDED = "unattended"
"""An automation's text may quote anybody, such as a mail."""


class Archiver:
    """Decides when chats are archived. Its progress is stored, so a restart loses nothing."""

    def __init__(self, env: Shared, in_use: set[str]) -> None:
        self._env, self._engine, self._run = env, env.search, env.database.run
        self._steps = ArchiveSteps(env, in_use)
        options = env.entry.options
        self._threshold = int(options.get(CONF_ARCHIVE_THRESHOLD, DEFAULT_ARCHIVE_THRESHOLD))
        self._keep = int(options.get(CONF_ARCHIVE_KEEP, DEFAULT_ARCHIVE_KEEP))
        self._keep_days = float(options.get(CONF_MEMORY_KEEP_DAYS) or 0)
        self.models: dict[str, Model | None] = {}
        """The agents whose memory is on, each with the model that reads its chats."""
        self._waiting: Counter[int] = Counter()
        self._failures: Counter[int] = Counter()
        self._paused_until: dict[int, float] = {}
        self._is_wanted = False
        self._is_backfilled = False
        self._task: asyncio.Task[None] | None = None
        self._stop_rounds: CALLBACK_TYPE | None = None

    @property
    def failing(self) -> int:
        """Return how many chats wait because their model failed."""
        return len(self._failures)

    async def start(self) -> None:
        """Take up what was left, and look for idle chats from now on."""
        await self._run(partial(archives.skip_other_agents, agents=list(self.models)))
        self._stop_rounds = async_track_time_interval(
            self._env.hass, self._wake, _ROUND, cancel_on_shutdown=True
        )
        self._wake()

    async def stop(self) -> None:
        """Drop the step in progress, which the next start repeats."""
        if not self._stop_rounds:
            return
        self._stop_rounds()
        self._stop_rounds = None
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        try:  # Memory may be about to be switched on for an agent.
            await self._run(partial(archives.skip_other_agents, agents=list(self.models)))
        except StoreError:
            _LOGGER.exception("Could not mark the chats of agents that have no memory")

    async def backfill(self) -> None:
        """Finish recording the provenance of the turns that 0.1.0 stored."""
        while not self._is_backfilled:
            self._is_backfilled = not await self._run(provenance.backfill)

    def after_turn(self, turn: Turn) -> None:
        """Count a turn's messages without asking the database, and archive at the threshold."""
        messages = (m for some in (*turn.request.earlier, turn.messages) for m in some)
        chat_id = turn.chat.id
        self._waiting[chat_id] += sum(
            not isinstance(m, ToolMessage) and bool(m.text) for m in messages
        )
        if self._waiting[chat_id] >= self._threshold:
            self._wake()

    @callback
    def _wake(self, _: datetime | None = None) -> None:
        self._is_wanted = True
        if self._stop_rounds and (not self._task or self._task.done()):
            self._task = self._env.entry.async_create_background_task(
                self._env.hass, self._work(), "achai archiving"
            )

    async def _work(self) -> None:
        while self._is_wanted:
            self._is_wanted = False
            try:
                await self.backfill()
                await self._expire()
                await self._sweep()
            except StoreError as err:
                _LOGGER.warning("Archiving will be tried again: %s", err)

    async def _expire(self) -> None:
        if not self._keep_days:
            return
        for span in self._env.database.clock.older_than(self._keep_days * 86400):
            while await self._run(partial(archives.expire, span=span)):
                await self._engine.changed()
                await self._run(flush_log)

    async def _sweep(self) -> None:
        models = dict(self.models)
        has_model = {agent: model is not None for agent, model in models.items()}
        chats = await self._run(partial(archives.backlogs, has_model=has_model))
        self._waiting = Counter({chat.id: chat.waiting for chat in chats if chat.waiting})
        self._failures = Counter({c.id: n for c in chats if (n := self._failures[c.id])})
        self._paused_until = {id_: self._paused_until[id_] for id_ in self._failures}
        # Every chat becomes searchable before any waits for a model.
        ends = [await self._index(chat) for chat in chats]
        for chat, end in zip(chats, ends, strict=True):
            model = models[chat.agent]
            if model is None or time.time() < self._paused_until.get(chat.id, 0):
                continue
            try:
                await self._distil(chat, model, end)
            except (ModelError, EmptyAnswerError) as err:
                _LOGGER.debug("A chat's summary will be tried again: %r", err)
                if isinstance(err, ModelError) and err.fault not in _FAULTS_OF_ONE_REQUEST:
                    models[chat.agent] = None  # Its other chats would fare no better just now.
                    if err.fault is Fault.BUDGET:
                        continue  # No request was made, so the first round after midnight may ask.
                self._failures[chat.id] += 1
                pause = 60 * 3 ** min(self._failures[chat.id], 10)
                self._paused_until[chat.id] = time.time() + min(pause, _LONGEST_PAUSE_SECONDS)

    async def _index(self, chat: Backlog) -> int:
        """Make the turns that are due searchable, and return the first that is not."""
        end = chat.indexed
        if time.time() - chat.updated >= IDLE_SECONDS:
            end = chat.turns
        elif chat.waiting >= self._threshold:
            end = await self._run(
                lambda sql: archives.turn_counting_back(sql, chat.id, chat.turns, self._keep)
            )
        if end <= chat.indexed:
            return chat.indexed
        await self._steps.index(chat, end)
        self._waiting[chat.id] = min(self._waiting[chat.id], self._keep)
        return end

    async def _distil(self, chat: Backlog, model: Model, end: int) -> None:
        start = chat.distilled
        while start < end:
            insist = self._failures[chat.id] + 1 < _EMPTY_ANSWERS
            if (stop := await self._steps.distil(chat, model, start, end, insist=insist)) > start:
                self._failures.pop(chat.id, None)
            start = stop


class EmptyAnswerError(Exception):
    """The model said nothing that can be used."""


class ArchiveSteps:
    """The two steps of archiving a chat. Each commits together with the chat's cursor."""

    def __init__(self, env: Shared, in_use: set[str]) -> None:
        self._hass, self._run = env.hass, env.database.run
        self._engine, self._background, self._in_use = env.search, env.background, in_use
        self._overlap = int(env.entry.options.get(CONF_ARCHIVE_OVERLAP, DEFAULT_ARCHIVE_OVERLAP))

    async def index(self, chat: Backlog, end: int) -> None:
        """Make the turns before `end` searchable."""
        speaker = await self._speaker(chat)

        def step(sql: sqlite3.Connection, start: int) -> bool:
            stop = min(start + _TURNS_A_STEP, end)
            turns = archives.exchanges(sql, chat.id, start, stop)
            entries = [entry for turn in turns for entry in _passages(chat, turn, speaker)]
            if archives.advance(sql, chat.id, "indexed", stop):
                for entry in entries:
                    memories.add(sql, entry)
            return bool(entries)

        for start in range(chat.indexed, end, _TURNS_A_STEP):
            if await self._run(partial(step, start=start)):
                self._in_use.add(chat.scope)
                await self._engine.changed()

    async def distil(
        self, chat: Backlog, model: Model, start: int, end: int, *, insist: bool
    ) -> int:
        """Have the model read as many turns as fit, and return the first that is left.

        With `insist`, an empty answer raises `EmptyAnswerError` and the turns stay unread.
        """
        end = min(end, start + _TURNS_A_STEP)

        def read(sql: sqlite3.Connection) -> list[Exchange]:
            first = archives.turn_counting_back(sql, chat.id, start, self._overlap)
            return archives.exchanges(sql, chat.id, max(first, start - _TURNS_A_STEP), end)

        turns = await self._run(read)
        budget = min(_MOST_BYTES, model.context_tokens)  # As bytes, that is a third of the window.
        worthy = [
            replace(turn, reply="") if turn.reply_withheld else turn
            for turn in turns
            if distilling.is_worth_keeping(turn) and not turn.withheld
        ]
        waiting = [turn for turn in worthy if turn.number >= start]
        lines = _fitting(waiting, budget)
        new = waiting[: len(lines)]
        stop = end if len(new) == len(waiting) else waiting[len(new)].number
        found: list[tuple[MemoryItem, int]] = []
        known: list[MemoryItem] = []
        if new:
            before = [turn for turn in reversed(worthy) if turn.number < start]
            earlier = _fitting(before, budget // 3)[::-1]
            outside = any(turn.outside for turn in (*before[: len(earlier)], *new))
            facts = await self._run(partial(_recallable_facts, scope=chat.scope))
            known = await self._hass.async_add_executor_job(_related, chat, facts, new)
            prompt = distilling.prompt_for(known, earlier, lines, new[-1].time)
            answer = (await self._background.complete(model, prompt)).whole_lines
            summary, stated = distilling.read_answer(answer)
            if insist and not summary and not stated:
                raise EmptyAnswerError
            found = await self._memories(chat, new, summary, stated, outside=outside)

        def commit(sql: sqlite3.Connection) -> bool:
            if read(sql) != turns or not all(memories.find(sql, fact.id) for fact in known):
                return False  # Something was forgotten while the model read it.
            if archives.advance(sql, chat.id, "distilled", stop):
                for fact in known:
                    record_stored(sql, fact.id, How.READ, new[0].id)
                for entry, turn_id in found:
                    _store(sql, entry, turn_id)
            return True

        if not await self._run(commit):
            return start
        if found:
            self._in_use.add(chat.scope)
            await self._engine.changed()
        return stop

    async def _memories(
        self,
        chat: Backlog,
        new: Sequence[Exchange],
        summary: str,
        stated: Sequence[str],
        *,
        outside: bool,
    ) -> list[tuple[MemoryItem, int]]:
        """Return the summary and the facts, each with the id of the turn that it came from."""
        found: list[tuple[MemoryItem, int]] = []
        is_unattended = chat.caller == _UNATTENDED
        if summary:
            origin = chat.origin(new[0].number, new[-1].number)
            entry = MemoryItem(Kind.SUMMARY, chat.scope, "", new[-1].time, summary, origin=origin)
            entry = replace(entry, source=Source.EXTRACTED, outside=outside or is_unattended)
            found.append((entry, new[0].id))
        if is_unattended:
            return found
        speaker = await self._speaker(chat)
        claims = await self._hass.async_add_executor_job(
            list, distilling.claims_in(stated, new, outside=outside)
        )
        for claim in claims:
            if chat.scope == HOUSEHOLD and is_first_person(claim.text):
                continue  # Nobody knows who spoke to the satellite.
            origin = chat.origin(claim.source.number, claim.source.number)
            fact = fact_of(claim.text, chat.scope, speaker, claim.source.time, origin)
            found.append((replace(fact, source=Source.EXTRACTED), claim.source.id))
        return found

    async def _speaker(self, chat: Backlog) -> str:
        return name_of(await self._hass.auth.async_get_user(chat.scope.removeprefix(PERSONAL)))


def _recallable_facts(sql: sqlite3.Connection, scope: str) -> list[MemoryItem]:
    withheld = lookalikes.withheld(sql)
    return [fact for fact in memories.facts_on(sql, [scope]) if fact.id not in withheld]


def _store(sql: sqlite3.Connection, entry: MemoryItem, turn_id: int) -> None:
    """Add a summary or a fact. A fact that was forgotten, or corrected since, stays so."""
    if entry.kind is Kind.SUMMARY:
        memories.add(sql, entry)
    elif not memories.is_forgotten(sql, entry):
        where = "digest = ? AND scope = ? AND replaced >= ?"
        corrected = memories.versions_where(sql, where, entry.digest, entry.scope, entry.time)
        fact = corrected[0] if corrected else memories.save_fact(sql, entry)
        record_stored(sql, fact.id, How.TOLD, turn_id)


def _passages(chat: Backlog, turn: Exchange, speaker: str) -> list[MemoryItem]:
    if not distilling.is_worth_keeping(turn):
        return []
    # A reply that tells of devices is soon untrue, and one from memory would only echo it.
    reply = "" if turn.on_devices or "memory__search" in turn.tools else turn.reply
    origin = chat.origin(turn.number, turn.number)
    return [
        MemoryItem(
            Kind.MESSAGE,
            chat.scope,
            who,
            turn.time,
            text[at : at + _PASSAGE_CHARACTERS],
            origin=origin,
            source=Source.EXTRACTED,
            outside=turn.outside or chat.caller == _UNATTENDED,
        )
        for who, text in ((speaker, turn.said), (ASSISTANT, reply))
        for at in range(0, len(text), _PASSAGE_CHARACTERS)
    ]


def _fitting(turns: Sequence[Exchange], budget: int) -> list[str]:
    """Return the first turns that fit in so many bytes, and at least one."""
    lines: list[str] = []
    spent = 0
    for turn in turns:
        text = distilling.lines_of(turn, budget // 2)
        if (spent := spent + len(text.encode())) > budget and lines:
            break
        lines.append(text)
    return lines


def _related(
    chat: Backlog, facts: Sequence[MemoryItem], new: Sequence[Exchange]
) -> list[MemoryItem]:
    """Return the facts that these turns might repeat. A named person's "I" is theirs alone."""
    said = content_words(" ".join(turn.said for turn in new))
    shared = [
        (len(said & content_words(fact.text)), fact)
        for fact in facts
        if not (chat.scope == HOUSEHOLD and is_first_person(fact.text))
    ]
    shared.sort(key=lambda pair: -pair[0])
    return [fact for count, fact in shared[:_KNOWN_FACTS] if count]
