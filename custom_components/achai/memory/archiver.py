"""Archiving chats in the background: first their turns, then what a model makes of them."""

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

from ..agent.background import Background
from ..agent.messages import ToolMessage
from ..agent.model import Fault, Model, ModelError
from ..agent.records import StoreError
from ..agent.turn import Turn
from ..const import (
    CONF_ARCHIVE_KEEP,
    CONF_ARCHIVE_OVERLAP,
    CONF_ARCHIVE_THRESHOLD,
    CONF_MEMORY_KEEP_DAYS,
    DEFAULT_ARCHIVE_KEEP,
    DEFAULT_ARCHIVE_OVERLAP,
    DEFAULT_ARCHIVE_THRESHOLD,
)
from ..extension import Surroundings
from ..search.engine import SearchEngine
from ..store import archives, memories
from ..store.archives import Backlog, Exchange
from ..store.memories import HOUSEHOLD, PERSONAL, Entry, Kind, Source
from . import distilling
from .shelves import name_of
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


class Archiver:
    """One task works through the chats. All that it must know after a restart is in the store."""

    def __init__(
        self, around: Surroundings, engine: SearchEngine, background: Background, in_use: set[str]
    ) -> None:
        self._around, self._engine, self._background = around, engine, background
        self._run, self._in_use = around.database.run, in_use
        options = around.entry.options
        self._threshold = int(options.get(CONF_ARCHIVE_THRESHOLD, DEFAULT_ARCHIVE_THRESHOLD))
        self._keep = int(options.get(CONF_ARCHIVE_KEEP, DEFAULT_ARCHIVE_KEEP))
        self._overlap = int(options.get(CONF_ARCHIVE_OVERLAP, DEFAULT_ARCHIVE_OVERLAP))
        self._keep_days = float(options.get(CONF_MEMORY_KEEP_DAYS) or 0)
        self.models: dict[str, Model | None] = {}
        """The agents whose memory is on, each with the model that reads its chats."""
        self._waiting: Counter[int] = Counter()
        self._failures: Counter[int] = Counter()
        self._paused_until: dict[int, float] = {}
        self._is_wanted = False
        self._task: asyncio.Task[None] | None = None
        self._stop_rounds: CALLBACK_TYPE | None = None

    @property
    def failing(self) -> int:
        """Return how many chats wait because their model failed."""
        return len(self._failures)

    async def start(self) -> None:
        """Take up what was left, and look for idle chats from now on."""
        await self._run(partial(archives.pass_over, agents=list(self.models)))
        self._stop_rounds = async_track_time_interval(
            self._around.hass, self._wake, _ROUND, cancel_on_shutdown=True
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
            await self._run(partial(archives.pass_over, agents=list(self.models)))
        except StoreError:
            _LOGGER.exception("Could not mark the chats of agents that have no memory")

    def after_turn(self, turn: Turn) -> None:
        """Count a turn's messages here, so that it costs no job of the database."""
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
            self._task = self._around.entry.async_create_background_task(
                self._around.hass, self._work(), "achai archiving"
            )

    async def _work(self) -> None:
        while self._is_wanted:
            self._is_wanted = False
            try:
                await self._expire()
                await self._sweep()
            except StoreError as err:
                _LOGGER.warning("Archiving will be tried again: %s", err)

    async def _expire(self) -> None:
        before = time.time() - self._keep_days * 86400
        while self._keep_days and await self._run(partial(archives.expire, before=before)):
            await self._engine.changed()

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
                start = chat.distilled
                while start < end:
                    start = await self._distil(chat, model, start, end)
            except (ModelError, _EmptyAnswerError) as err:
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
                lambda sql: archives.turn_sparing(sql, chat.id, chat.turns, self._keep)
            )
        if end <= chat.indexed:
            return chat.indexed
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
                self._in_use.add(chat.shelf)
                await self._engine.changed()
        self._waiting[chat.id] = min(self._waiting[chat.id], self._keep)
        return end

    async def _distil(self, chat: Backlog, model: Model, start: int, end: int) -> int:
        """Have the model read as many turns as fit, and return the first that is left."""
        end = min(end, start + _TURNS_A_STEP)

        def read(sql: sqlite3.Connection) -> list[Exchange]:
            first = archives.turn_sparing(sql, chat.id, start, self._overlap)
            return archives.exchanges(sql, chat.id, max(first, start - _TURNS_A_STEP), end)

        turns = await self._run(read)
        room = min(_MOST_BYTES, model.context_tokens)  # As bytes, that is a third of the window.
        worthy = [turn for turn in turns if distilling.is_worth_keeping(turn)]
        waiting = [turn for turn in worthy if turn.number >= start]
        lines = _fitting(waiting, room)
        new = waiting[: len(lines)]
        stop = end if len(new) == len(waiting) else waiting[len(new)].number
        found: list[tuple[Entry, str | None]] = []
        if new:
            earlier = _fitting([t for t in reversed(worthy) if t.number < start], room // 3)[::-1]
            found = await self._ask(chat, model, new, earlier, lines)

        def commit(sql: sqlite3.Connection) -> bool:
            if read(sql) != turns:  # Something was forgotten while the model read it.
                return False
            if archives.advance(sql, chat.id, "distilled", stop):
                for entry, replaces in found:
                    if entry.kind is Kind.SUMMARY:
                        memories.add(sql, entry)
                    elif not memories.is_forgotten(sql, entry):
                        memories.save_fact(sql, entry, replaces)
            return True

        if not await self._run(commit):
            return start
        self._failures.pop(chat.id, None)
        if found:
            self._in_use.add(chat.shelf)
            await self._engine.changed()
        return stop

    async def _ask(
        self,
        chat: Backlog,
        model: Model,
        new: Sequence[Exchange],
        earlier: Sequence[str],
        lines: Sequence[str],
    ) -> list[tuple[Entry, str | None]]:
        """Return the summary and the facts, each with the id of any fact that it replaces."""
        facts = await self._run(partial(memories.facts_on, shelves=[chat.shelf]))
        known = await self._around.hass.async_add_executor_job(_related, chat, facts, new)
        prompt = distilling.prompt_for(known, earlier, lines, new[-1].time)
        answer = (await self._background.complete(model, prompt)).message.text
        summary, stated = distilling.read_answer(answer)
        if not summary and not stated and self._failures[chat.id] + 1 < _EMPTY_ANSWERS:
            raise _EmptyAnswerError
        found: list[tuple[Entry, str | None]] = []
        if summary:
            origin = chat.origin(new[0].number, new[-1].number)
            entry = Entry(Kind.SUMMARY, chat.shelf, "", new[-1].time, summary, origin=origin)
            found.append((replace(entry, source=Source.EXTRACTED), None))
        if chat.caller == "unattended":  # An automation's text may quote anybody, such as a mail.
            return found
        speaker = await self._speaker(chat)
        claims = await self._around.hass.async_add_executor_job(
            list, distilling.claims_in(stated, new, known)
        )
        for claim in claims:
            if chat.shelf == HOUSEHOLD and is_first_person(claim.text):
                continue  # Nobody knows who spoke to the satellite.
            origin = chat.origin(claim.source.number, claim.source.number)
            fact = fact_of(claim.text, chat.shelf, speaker, claim.source.time, origin)
            found.append((replace(fact, source=Source.EXTRACTED), claim.replaces))
        return found

    async def _speaker(self, chat: Backlog) -> str:
        return name_of(
            await self._around.hass.auth.async_get_user(chat.shelf.removeprefix(PERSONAL))
        )


class _EmptyAnswerError(Exception):
    """The model said nothing that can be used."""


def _passages(chat: Backlog, turn: Exchange, speaker: str) -> list[Entry]:
    if not distilling.is_worth_keeping(turn):
        return []
    # A reply that tells of devices is soon untrue, and one from memory would only echo it.
    reply = "" if turn.on_devices or "memory__search" in turn.tools else turn.reply
    origin = chat.origin(turn.number, turn.number)
    return [
        Entry(
            Kind.MESSAGE,
            chat.shelf,
            who,
            turn.time,
            text[at : at + _PASSAGE_CHARACTERS],
            origin=origin,
            source=Source.EXTRACTED,
        )
        for who, text in ((speaker, turn.said), ("Assistant", reply))
        for at in range(0, len(text), _PASSAGE_CHARACTERS)
    ]


def _fitting(turns: Sequence[Exchange], room: int) -> list[str]:
    """Return the first turns that fit in so many bytes, and at least one."""
    lines: list[str] = []
    spent = 0
    for turn in turns:
        text = distilling.lines_of(turn, room // 2)
        if (spent := spent + len(text.encode())) > room and lines:
            break
        lines.append(text)
    return lines


def _related(chat: Backlog, facts: Sequence[Entry], new: Sequence[Exchange]) -> list[Entry]:
    """Return the facts that these turns might supersede. A named person's "I" is theirs alone."""
    said = content_words(" ".join(turn.said for turn in new))
    shared = [
        (len(said & content_words(fact.text)), fact)
        for fact in facts
        if not (chat.shelf == HOUSEHOLD and is_first_person(fact.text))
    ]
    shared.sort(key=lambda pair: -pair[0])
    return [fact for count, fact in shared[:_KNOWN_FACTS] if count]
