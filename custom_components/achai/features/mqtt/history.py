"""The devices' readings: written in batches, pruned, and summed up for a model or a chart."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Collection
from datetime import timedelta
from itertools import pairwise

from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.helpers.event import async_track_time_interval
from homeassistant.util import dt as dt_util

from ...agent.encoding import Json, iso
from ...agent.storage import StoreError
from .device import Device
from .store import Reading, ReadingStore, SavedState

_LOGGER = logging.getLogger(__name__)

MOST_WAITING = 50_000
MOST_PER_DEVICE = 1_000_000
"""Eleven days at one a second. It keeps a runaway device from filling the disk."""

_BATCH = 2000
_WRITE_SECONDS = 0.5
_PRUNE_EVERY = timedelta(minutes=10)


class History:
    """Writes one batch at a time. If writes keep failing, the overflow is counted as lost."""

    def __init__(self, hass: HomeAssistant, store: ReadingStore, keep_days: float) -> None:
        self._hass, self.store, self.keep_days = hass, store, keep_days
        self.stored = self.lost = 0
        self._waiting: list[Reading] = []
        self._states: dict[str, Callable[[], Json]] = {}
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
        """Stop pruning, and write the waiting readings."""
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

    def save_state(self, device: str, read: Callable[[], Json]) -> None:
        """Have `read()` stored as a device's state, in one transaction with the next batch."""
        self._states[device] = read
        self._write_soon()

    def _write_soon(self) -> None:
        if not self._writer or self._writer.done():
            self._writer = self._hass.async_create_background_task(self._write(), "achai readings")

    async def flush(self) -> None:
        """Write what waits now. What cannot be written goes on waiting."""
        async with self._writing:
            for _ in range(0, len(self._waiting) or bool(self._states), _BATCH):
                # Taken out first, as the write goes on even if this is cancelled.
                batch, self._waiting[:_BATCH] = self._waiting[:_BATCH], []
                states, self._states = self._states, {}
                try:
                    await self.store.add(
                        [*batch, *(SavedState(k, read()) for k, read in states.items())]
                    )
                except StoreError as err:
                    if not self._failing:
                        _LOGGER.warning("Readings cannot be stored: %s", err)
                    self._waiting[:0], self._failing = batch, True
                    self._states |= states
                    return
                self.stored += len(batch)
                self._failing = False

    async def _write(self) -> None:
        while self._waiting or self._states:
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


_SPANS = 12
_NEWEST = 10
_MOST_VALUES = 10
_LONGEST_VALUE = 60


async def summarise(history: History, device: Device, hours: float) -> Json:
    """Return statistics for the last hours and the newest readings, small enough for a prompt."""
    await history.flush()
    store, key, hours = history.store, device.key, min(hours, history.keep_days * 24)
    end = math.nextafter(time.time(), math.inf)
    edges = [end - hours * 3600 * left / _SPANS for left in range(_SPANS, -1, -1)]
    summary: Json = {"hours": hours, "readings": 0}
    if device.is_numeric:
        spans = {a: f for a, b in pairwise(edges) if (f := await store.statistics(key, a, b))}
        if count := sum(span.readings for span in spans.values()):
            summary |= {
                "readings": count,
                "min": min(span.low for span in spans.values()),
                "max": max(span.high for span in spans.values()),
                "mean": _rounded(sum(s.mean * (s.readings / count) for s in spans.values())),
            }
        if count > _NEWEST:
            summary["mean_from"] = {_moment(at): _rounded(s.mean) for at, s in spans.items()}
    else:
        values = Counter[str]()
        for start, stop in pairwise(edges):
            count, commonest = await store.count_values(key, start, stop)
            summary["readings"] += count
            values.update(commonest)
        summary["counts"] = {v[:_LONGEST_VALUE]: n for v, n in values.most_common(_MOST_VALUES)}
    newest = await store.newest(key, edges[0], end, _NEWEST)
    summary["newest"] = [f"{_moment(r.time)} {str(r.value)[:_LONGEST_VALUE]}" for r in newest]
    return summary


def _rounded(value: float) -> float:
    return round(value, 2) if abs(value) >= 1 else float(f"{value:.3g}")


def _moment(timestamp: float) -> str:
    return f"{dt_util.as_local(dt_util.utc_from_timestamp(timestamp)):%m-%d %H:%M:%S}"


MOST_POINTS = 120


async def plot(history: History, device: Device, hours: float) -> Json:
    """Return at most `MOST_POINTS` points: means if there are more numbers, or else the newest."""
    await history.flush()
    end = math.nextafter(time.time(), math.inf)
    start = end - hours * 3600
    readings = await history.store.newest(device.key, start, end, MOST_POINTS + 1)
    if device.is_numeric and len(readings) > MOST_POINTS:
        points = await _means(history, device, start, end)
    else:
        if len(readings) > MOST_POINTS:
            del readings[0]
            start = readings[0].time
        # Texts among numbers are from before the device's type was changed.
        fitting = (r for r in readings if not (device.is_numeric and isinstance(r.value, str)))
        points = [{"time": iso(r.time), "value": r.value} for r in fitting]
    return {"start": iso(start), "end": iso(end), "points": points}


async def _means(history: History, device: Device, start: float, end: float) -> list[Json]:
    """Use one database job a point, so that no turn waits for a whole week to be read."""
    edges = [end - (end - start) * left / MOST_POINTS for left in range(MOST_POINTS, -1, -1)]
    return [
        {"time": iso((a + b) / 2), "value": span.mean, "min": span.low, "max": span.high}
        for a, b in pairwise(edges)
        if (span := await history.store.statistics(device.key, a, b))
    ]
