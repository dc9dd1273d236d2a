"""Notice when users change their files."""

from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from homeassistant.core import CALLBACK_TYPE, HomeAssistant
from homeassistant.helpers.event import async_track_time_interval

from ..const import DOMAIN

INTERVAL = timedelta(seconds=3)


class Watcher:
    """Polls files, because inotify misses changes on network shares and some container mounts."""

    def __init__(
        self,
        hass: HomeAssistant,
        paths: Callable[[], Iterable[Path | None]],
        changed: Callable[[], Awaitable[None]],
    ) -> None:
        """Watch the files that `paths` lists, which is called off the event loop."""
        self._hass, self._paths, self._changed = hass, paths, changed
        self._seen: Hashable = None
        self._cancel: CALLBACK_TYPE | None = None
        self._busy = False

    async def start(self) -> None:
        """Note how the files are now. Call it before reading them."""
        self._seen = await self._hass.async_add_executor_job(self._stamps)
        self._cancel = self._cancel or async_track_time_interval(
            self._hass, self._poll, INTERVAL, name=f"{DOMAIN} files", cancel_on_shutdown=True
        )

    def stop(self) -> None:
        """Stop watching."""
        if self._cancel:
            self._cancel()
        self._cancel = None

    async def _poll(self, _: datetime) -> None:
        if self._busy:
            return
        self._busy = True
        try:
            stamps = await self._hass.async_add_executor_job(self._stamps)
            if stamps != self._seen and self._cancel:
                self._seen = stamps
                await self._changed()
        finally:
            self._busy = False

    def _stamps(self) -> Hashable:
        stamps = set()
        for path in filter(None, self._paths()):
            with suppress(OSError):
                stat = path.stat()
                stamps.add((path, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size))
        return frozenset(stamps)
