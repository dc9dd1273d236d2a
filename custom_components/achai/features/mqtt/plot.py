"""A device's past as a bounded number of points."""

import math
import time
from itertools import pairwise

from ...agent.encoding import Json, iso
from .device import Device
from .logbook import Logbook

MOST_POINTS = 120


async def plot(logbook: Logbook, device: Device, hours: float) -> Json:
    """Return the readings, or of too many numbers their means, or of other values the newest."""
    await logbook.flush()
    end = math.nextafter(time.time(), math.inf)
    start = end - hours * 3600
    readings = await logbook.store.newest(device.key, start, end, MOST_POINTS + 1)
    if device.is_numeric and len(readings) > MOST_POINTS:
        points = await _means(logbook, device, start, end)
    else:
        if len(readings) > MOST_POINTS:
            del readings[0]
            start = readings[0].time
        # Texts among numbers are from before the device's type was changed.
        fitting = (r for r in readings if not (device.is_numeric and isinstance(r.value, str)))
        points = [{"time": iso(r.time), "value": r.value} for r in fitting]
    return {"start": iso(start), "end": iso(end), "points": points}


async def _means(logbook: Logbook, device: Device, start: float, end: float) -> list[Json]:
    """Take a job for each point, so that no turn waits for a whole week to be read."""
    edges = [end - (end - start) * left / MOST_POINTS for left in range(MOST_POINTS, -1, -1)]
    return [
        {"time": iso((a + b) / 2), "value": span.mean, "min": span.low, "max": span.high}
        for a, b in pairwise(edges)
        if (span := await logbook.store.figures(device.key, a, b))
    ]
