"""Start and stop Home Assistant in this process."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from homeassistant import bootstrap, runner
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.start import async_at_started

from demo import DemoError
from demo.loopback import confined

LOG_FILE = "home-assistant.log"
# These complain of a missing FFmpeg or libturbojpeg, which a typed conversation does without.
MEDIA_LOGGERS = ("haffmpeg", "homeassistant.components.camera.img_util")


def worth_showing(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR and not record.name.startswith(MEDIA_LOGGERS)


@dataclass(frozen=True)
class Core:
    hass: HomeAssistant
    run: asyncio.Task[int]  # Ends with the exit code, as after "restart" in the UI.


async def boot(folder: Path, skip_pip: bool) -> Core:
    config = runner.RuntimeConfig(str(folder), skip_pip=skip_pip, log_file=str(folder / LOG_FILE))
    hass = await bootstrap.async_setup_hass(config)
    if hass is None or hass.config.recovery_mode:
        if hass:
            await hass.async_stop(force=True)
        raise DemoError(f"Home Assistant did not start. See {folder / LOG_FILE}.")
    started = asyncio.Event()
    async_at_started(hass, callback(lambda _: started.set()))
    run = asyncio.create_task(hass.async_run(attach_signals=False))
    await started.wait()
    return Core(hass, run)


@asynccontextmanager
async def running(folder: Path, *, skip_pip: bool = True) -> AsyncIterator[Core]:
    # A filter, because Home Assistant moves handlers behind a queue that ignores their levels.
    terminal = logging.StreamHandler()
    terminal.addFilter(worth_showing)
    logging.basicConfig(handlers=[terminal])
    with confined():
        # Cancelled half-way, it would leave threads running and no `hass` with which to stop them.
        booting = asyncio.create_task(boot(folder, skip_pip))
        try:
            yield await asyncio.shield(booting)
        finally:
            core = await booting
            if not core.run.done():
                await core.hass.async_stop()
            await core.run
