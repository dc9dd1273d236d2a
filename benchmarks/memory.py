"""Weigh Achai's index of the home."""

import gc
import sys
from types import FunctionType, ModuleType

from benchmarks.house import House


def index_megabytes(house: House) -> float:
    """Add up every object that the catalog reaches, with all that past turns derived from it.

    Names and ids count too, though Home Assistant holds some of the same strings.
    """
    (entry,) = house.hass.config_entries.async_entries("achai")
    catalog = entry.runtime_data.shared.index._catalog  # noqa: SLF001  Its size is no public matter.
    # The tools that are cached there lead to all of Home Assistant.
    seen, waiting, size = {id(house.hass), id(catalog.derived.get("tools"))}, [catalog], 0
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        size += sys.getsizeof(item)
        # The collector does not report a dict's keys if they are all strings.
        waiting += [*item, *item.values()] if isinstance(item, dict) else gc.get_referents(item)
    return size / 1e6
