"""Count what this process holds, by kind."""

import asyncio
import gc
import re
import sys
import threading
from collections import Counter
from functools import lru_cache

import psutil
from homeassistant.core import HomeAssistant
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from homeassistant.helpers.dispatcher import DATA_DISPATCHER

type Census = dict[str, Counter[str]]

_OURS = "custom_components.achai"
_CACHE = type(lru_cache(print))


def _name_of(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"


def _timer_name(timer: asyncio.TimerHandle) -> str:
    callback = timer._callback  # noqa: SLF001
    return getattr(callback, "__qualname__", None) or _name_of(callback)


def count_blocks() -> int:
    """Return Python's blocks of memory, without Achai's caches of words, which have a limit."""
    for cache in gc.get_objects():
        is_ours = type(cache) is _CACHE and str(cache.__module__).startswith(_OURS)
        if is_ours and cache.cache_info().maxsize:
            cache.cache_clear()
    gc.collect()
    return sys.getallocatedblocks()


def _ask_the_system() -> Census:
    process = psutil.Process()
    return {
        "Open files and sockets": Counter(descriptors=process.num_fds()),
        "Child processes": Counter(child.name() for child in process.children(recursive=True)),
    }


async def drop_cancelled_timers(hass: HomeAssistant) -> None:
    """Add many, as only then does the loop let go of them and of the chat logs in their context."""
    for _ in range(1000):
        hass.loop.call_later(3600, print).cancel()
    await asyncio.sleep(0)


async def take_census(hass: HomeAssistant) -> Census:
    outside = await hass.async_add_executor_job(_ask_the_system)
    # Home Assistant keeps as many idle connections as there were ever requests at once.
    pool = async_get_clientsession(hass).connector._conns  # noqa: SLF001
    outside["Open files and sockets"]["descriptors"] -= sum(map(len, pool.values()))
    await drop_cancelled_timers(hass)
    gc.collect()
    objects = Counter(map(_name_of, gc.get_objects()))
    signals = hass.data.get(DATA_DISPATCHER, {})
    timers = [timer for timer in hass.loop._scheduled if not timer.cancelled()]  # noqa: SLF001
    # Home Assistant's pool grows to the most work that it has had at once, and never shrinks.
    threads = [t.name for t in threading.enumerate() if not t.name.startswith("SyncWorker")]
    return {
        "Objects of Achai's classes": Counter(
            {name: n for name, n in objects.items() if name.startswith(_OURS)}
        ),
        "All objects": objects,
        "Listeners": Counter(hass.bus.async_listeners())
        + Counter({str(signal): len(targets) for signal, targets in signals.items()}),
        "Tasks": Counter(task.get_coro().__qualname__ for task in asyncio.all_tasks()),
        "Timers": Counter(map(_timer_name, timers)),
        "Threads": Counter(re.sub(r"\d+", "", name) for name in threads),
    } | outside
