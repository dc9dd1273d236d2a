"""A device's past, small enough for a prompt however many readings it has."""

import math
import time
from collections import Counter
from itertools import pairwise

from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from .device import Device
from .logbook import Logbook

_SPANS = 12
_NEWEST = 10
_MOST_VALUES = 10
_LONGEST_VALUE = 60


async def summarise(logbook: Logbook, device: Device, hours: float) -> Json:
    """Return figures for the last hours, and the newest readings."""
    await logbook.flush()
    store, key, hours = logbook.store, device.key, min(hours, logbook.keep_days * 24)
    end = math.nextafter(time.time(), math.inf)
    edges = [end - hours * 3600 * left / _SPANS for left in range(_SPANS, -1, -1)]
    summary: Json = {"hours": hours, "readings": 0}
    if device.is_numeric:
        spans = {a: f for a, b in pairwise(edges) if (f := await store.figures(key, a, b))}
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
            count, commonest = await store.tally(key, start, stop)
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
