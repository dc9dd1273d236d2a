"""Boot Home Assistant from a folder, and print what that cost. Run as a process of its own.

With a model's address after the folder, Achai is then set up, as on a first visit.
"""

import asyncio
import gc
import inspect
import json
import sys
import time
from pathlib import Path
from types import ModuleType
from unittest.mock import AsyncMock, patch

import psutil

from demo.core import running
from demo.flows import Model, achai_answers, add_integration

SETTLING_SECONDS = 1  # Work that is put off until after the start counts too.


def used_by_achai() -> set[str]:
    """Return the packages that its loaded modules import, even if Home Assistant had them first."""
    ours = [m for name, m in sys.modules.items() if name.startswith("custom_components.achai")]
    values = [value for module in ours for value in vars(module).values()]
    homes = (v if isinstance(v, ModuleType) else inspect.getmodule(v) for v in values)
    return {home.__name__.partition(".")[0] for home in homes if home}


async def measure(folder: Path, base_url: str | None) -> None:
    began = time.perf_counter()
    server = "homeassistant.components.http.HomeAssistantHTTP"
    with patch.multiple(server, async_bind=AsyncMock(), start=AsyncMock(), stop=AsyncMock()):
        async with running(folder) as core:
            wall, hass = time.perf_counter() - began, core.hass
            if base_url:
                await add_integration(hass, "achai", achai_answers(Model(base_url, "stub")))
            await asyncio.sleep(SETTLING_SECONDS)
            cpu = time.process_time()
            gc.collect()
            entries = hass.config_entries.async_loaded_entries("achai")
            report = {
                "wall": wall,
                "cpu": cpu,
                "mb": psutil.Process().memory_info().rss / 1e6,
                "subentries": [s.subentry_type for e in entries for s in e.subentries.values()],
                "packages": sorted({name.partition(".")[0] for name in sys.modules}),
                "used": sorted(used_by_achai()),
            }
    print(json.dumps(report))


if __name__ == "__main__":
    asyncio.run(measure(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else None))
