"""Keeps count of tokens and turns, and holds the daily budget."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict
from statistics import fmean

from homeassistant.core import CALLBACK_TYPE, HassJob, callback
from homeassistant.helpers.event import async_call_later
from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...agent.model import Usage
from ...agent.request import StoredCall, Verdict
from ...agent.storage import StoreError
from ...agent.turn import BY_REFLEX, Turn
from ...const import CONF_DAILY_TOKENS
from ...environment import Environment
from ...store.key_values import KeyValueStore

_LOGGER = logging.getLogger(__name__)

BATCH_SECONDS = 10
"""How long counts gather in memory, so that no turn pays for a job of the database or a state."""
RECENT_TURNS = 100

_UNANSWERED = ("not_understood", "needs_model", "too_long")


class UsageCounter:
    """An extension, and one for all models and agents."""

    def __init__(self, env: Environment) -> None:
        self._hass, self._entry = env.hass, env.entry
        self._marks = KeyValueStore(env.database, "usage")
        self._budget = int(env.entry.options.get(CONF_DAILY_TOKENS) or 0)
        self._total = Usage()
        self._day, self._spent = "", 0
        self._recent: deque[tuple[bool, float]] = deque(maxlen=RECENT_TURNS)
        """Whether a reflex answered each turn, and its seconds."""
        self.stored = Usage()
        """The total as a crash would leave it. Statistics take a total that falls for a reset."""
        self._listeners: list[Callable[[], None]] = []
        self._is_running = self._is_dirty = False
        self._saving = asyncio.Lock()
        self._stop_timer: CALLBACK_TYPE | None = None

    @property
    def today(self) -> int:
        """Return the tokens in and out since local midnight."""
        return self._spent if self._day == _local_day() else 0

    @property
    def is_over_budget(self) -> bool:
        """Return whether no model is to be asked until midnight."""
        return 0 < self._budget <= self.today

    @property
    def reflex_percent(self) -> float | None:
        """Return the share of recent turns that reflexes answered."""
        return round(100 * fmean(by for by, _ in self._recent), 1) if self._recent else None

    @property
    def reply_seconds(self) -> float | None:
        """Return the mean time that recent turns took."""
        return round(fmean(seconds for _, seconds in self._recent), 3) if self._recent else None

    def spend(self, usage: Usage) -> None:
        """Count one request to a model."""
        self._total += usage
        self._spent = self.today + usage.input_tokens + usage.output_tokens
        self._day = _local_day()
        self._changed()

    def after_turn(self, turn: Turn) -> None:
        """Count a turn, unless it is a bare call or a verdict, which no model could have had."""
        if not isinstance(turn.request.kind, StoredCall | Verdict):
            by_reflex = turn.handled_by == BY_REFLEX and turn.failure not in _UNANSWERED
            self._recent.append((by_reflex, max(time.time() - turn.request.arrived, 0)))
        self._changed()

    def listen(self, listener: Callable[[], None]) -> CALLBACK_TYPE:
        """Call back after each batch, and return how to stop."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def start(self) -> None:
        """Go on from the stored counts."""
        if counts := (await self._marks.load()).get("counts"):
            self._total = self.stored = Usage(**counts["total"])
            self._day, self._spent = counts["day"], counts["spent"]
            self._recent.extend(map(tuple, counts["recent"]))
        self._is_running = True

    async def reload(self) -> None:
        """Do nothing, as there are no files to read."""

    async def stop(self) -> None:
        """Store the last batch."""
        self._is_running = False
        if self._stop_timer:
            self._stop_timer()
            self._stop_timer = None
        await self._save()

    def status(self) -> Json:
        """Return the totals, and where the budget stands."""
        budget = {
            "tokens_today": self.today,
            "daily_tokens": self._budget or None,
            "over_budget": self.is_over_budget,
        }
        return {"usage": asdict(self._total) | budget}

    def _changed(self) -> None:
        if not self._is_running:
            return
        self._is_dirty = True
        if not self._stop_timer:
            job = HassJob(self._end_batch, cancel_on_shutdown=True)
            self._stop_timer = async_call_later(self._hass, BATCH_SECONDS, job)

    @callback
    def _end_batch(self, _: object) -> None:
        self._stop_timer = None
        self._entry.async_create_task(self._hass, self._save())

    async def _save(self) -> None:
        async with self._saving:
            if not self._is_dirty:
                return
            self._is_dirty, total = False, self._total
            counts = {
                "total": asdict(total),
                "day": self._day,
                "spent": self._spent,
                "recent": [(by, round(seconds, 4)) for by, seconds in self._recent],
            }
            try:
                await self._marks.save({"counts": counts})
            except StoreError as err:
                self._is_dirty = True
                _LOGGER.warning("The counts of tokens could not be stored: %s", err)
            else:
                self.stored = total
        for listener in self._listeners:
            listener()


def _local_day() -> str:
    return dt_util.now().date().isoformat()
