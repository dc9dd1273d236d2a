"""Write readings in batches, and delete them when they are old."""

import asyncio
import logging
from collections.abc import Callable, Collection
from datetime import timedelta

from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.helpers.event import async_track_time_interval

from ...agent.encoding import Json
from ...agent.storage import StoreError
from .store import Note, Reading, ReadingStore

_LOGGER = logging.getLogger(__name__)

MOST_WAITING = 50_000
MOST_PER_DEVICE = 1_000_000
"""Eleven days at one a second. It keeps a runaway device from filling the disk."""

_BATCH = 2000
_WRITE_SECONDS = 0.5
_PRUNE_EVERY = timedelta(minutes=10)


class Logbook:
    """One batch is written at a time. What a stuck disk leaves no room for is counted as lost."""

    def __init__(self, hass: HomeAssistant, store: ReadingStore, keep_days: float) -> None:
        self._hass, self.store, self.keep_days = hass, store, keep_days
        self.stored = self.lost = 0
        self._waiting: list[Reading] = []
        self._notes: dict[str, Callable[[], Json]] = {}
        self._defined: Collection[str] = ()
        self._writing = asyncio.Lock()
        self._writer: asyncio.Task[None] | None = None
        self._pruner: asyncio.Task[None] | None = None
        self._stop_pruning: CALLBACK_TYPE | None = None
        self._failing = False

    def start(self, defined: Collection[str]) -> None:
        """Prune now, and from time to time. `defined` holds the keys of the present devices."""
        self._defined = defined
        self._prune_soon()
        self._stop_pruning = async_track_time_interval(
            self._hass, self._prune_soon, _PRUNE_EVERY, cancel_on_shutdown=True
        )

    async def stop(self) -> None:
        """Write what waits."""
        if self._stop_pruning:
            self._stop_pruning()
        self._stop_pruning = None
        await self.flush()
        tasks = [task for task in (self._writer, self._pruner) if task and task.cancel()]
        await asyncio.gather(*tasks, return_exceptions=True)

    def add(self, reading: Reading) -> None:
        """Take a reading for the next batch."""
        if len(self._waiting) >= MOST_WAITING:
            self.lost += 1
            return
        self._waiting.append(reading)
        self._write_soon()

    def note(self, device: str, read: Callable[[], Json]) -> None:
        """Store a device's note, as it then is, together with the readings up to then."""
        self._notes[device] = read
        self._write_soon()

    def _write_soon(self) -> None:
        if not self._writer or self._writer.done():
            self._writer = self._hass.async_create_background_task(self._write(), "achai readings")

    async def flush(self) -> None:
        """Write what waits now. What cannot be written goes on waiting."""
        async with self._writing:
            for _ in range(0, len(self._waiting) or bool(self._notes), _BATCH):
                # Taken out first, as the write goes on even if this is cancelled.
                batch, self._waiting[:_BATCH] = self._waiting[:_BATCH], []
                notes, self._notes = self._notes, {}
                try:
                    await self.store.add([*batch, *(Note(k, read()) for k, read in notes.items())])
                except StoreError as err:
                    if not self._failing:
                        _LOGGER.warning("Readings cannot be stored: %s", err)
                    self._waiting[:0], self._failing = batch, True
                    self._notes |= notes
                    return
                self.stored += len(batch)
                self._failing = False

    async def _write(self) -> None:
        while self._waiting or self._notes:
            await asyncio.sleep(_WRITE_SECONDS)
            await self.flush()

    @callback
    def _prune_soon(self, *_: object) -> None:
        if not self._pruner or self._pruner.done():
            self._pruner = self._hass.async_create_background_task(self._prune(), "achai pruning")

    async def _prune(self) -> None:
        try:
            await self.store.prune(self.keep_days * 86400, MOST_PER_DEVICE, self._defined)
        except StoreError as err:
            _LOGGER.warning("Old readings cannot be deleted: %s", err)
