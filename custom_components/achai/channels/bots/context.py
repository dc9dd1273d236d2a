"""The objects that all bots share, and their background tasks."""

import asyncio
import logging
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from homeassistant.core import HomeAssistant

from ...agent.receipts import Approval, Receipt
from ...features.base.feature import Shared
from ...features.base.protocols import ApprovalQueue
from .pairing import KnownChats, Pairings

CHANNEL = "bot"

_LOGGER = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class BotContext:
    """What every bot is given."""

    shared: Shared
    pairings: Pairings
    chats: KnownChats
    ready: asyncio.Event
    """Messages wait for this, as bots connect before the agents' entities are there."""

    async def waiting_approvals(self) -> list[tuple[Approval, list[Receipt]]]:
        """Return what waits for an admin."""
        return [pair for queue in self.shared.find(ApprovalQueue) for pair in await queue.waiting()]


class Tasks:
    """A set of background tasks that stop together. A failure is logged, and stops no other."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._tasks: set[asyncio.Task[object]] = set()

    def __len__(self) -> int:
        return len(self._tasks)

    def run(self, job: Coroutine[Any, Any, object]) -> None:
        """Start a task."""
        task = self._hass.async_create_background_task(job, "achai bot")
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    async def finish(self) -> None:
        """Wait until none is left."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def stop(self) -> None:
        """Cancel them."""
        while tasks := [task for task in self._tasks if not task.done()]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _ended(self, task: asyncio.Task[object]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _LOGGER.error("A bot's work failed", exc_info=error)
