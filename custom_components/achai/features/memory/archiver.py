"""When chats are archived, and when a model that failed is tried again."""

import asyncio
import logging
import time
from collections import Counter
from datetime import datetime, timedelta
from functools import partial

from homeassistant.core import CALLBACK_TYPE, callback
from homeassistant.helpers.event import async_track_time_interval

from ...agent.messages import ToolMessage
from ...agent.model import Fault, Model, ModelError
from ...agent.running import Background
from ...agent.storage import StoreError
from ...agent.turn import Turn
from ...const import (
    CONF_ARCHIVE_KEEP,
    CONF_ARCHIVE_THRESHOLD,
    CONF_MEMORY_KEEP_DAYS,
    DEFAULT_ARCHIVE_KEEP,
    DEFAULT_ARCHIVE_THRESHOLD,
)
from ...environment import Environment
from ...search.engine import SearchEngine
from ...store.wordless import flush_log
from . import archives, backfill
from .archive_steps import ArchiveSteps, EmptyAnswerError
from .archives import Backlog

_LOGGER = logging.getLogger(__name__)

IDLE_SECONDS = 600

_ROUND = timedelta(minutes=5)
_LONGEST_PAUSE_SECONDS = 6 * 3600
_FAULTS_OF_ONE_REQUEST = (Fault.REJECTED, Fault.OVERFLOW, Fault.CUT_OFF)
_EMPTY_ANSWERS = 3


class Archiver:
    """One task works through the chats. All that it must know after a restart is in the store."""

    def __init__(
        self, env: Environment, engine: SearchEngine, background: Background, in_use: set[str]
    ) -> None:
        self._env, self._engine, self._run = env, engine, env.database.run
        self._steps = ArchiveSteps(env, engine, background, in_use)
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
        await self._run(partial(archives.pass_over, agents=list(self.models)))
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
            await self._run(partial(archives.pass_over, agents=list(self.models)))
        except StoreError:
            _LOGGER.exception("Could not mark the chats of agents that have no memory")

    async def backfill(self) -> None:
        """Return once the provenance of turns from before it was recorded is known."""
        while not self._is_backfilled:
            self._is_backfilled = not await self._run(backfill.step)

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
                lambda sql: archives.turn_sparing(sql, chat.id, chat.turns, self._keep)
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
