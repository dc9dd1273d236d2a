"""What the two kinds of connection to a broker have in common."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from ...language import TranslatedError

ANSWER_SECONDS = 4.0
"""How long a broker has to acknowledge anything."""


@dataclass(frozen=True, slots=True)
class Message:
    """One message from the broker."""

    topic: str
    payload: bytes
    retained: bool
    """The broker kept it from some earlier time."""


class Link(ABC):
    """A connection that comes back by itself for as long as `run` runs."""

    def __init__(
        self, deliver: Callable[[str, Message], None], changed: Callable[[], None]
    ) -> None:
        """Call `deliver` with the subscribed topic and each message, and `changed` on any news."""
        self._deliver, self._changed = deliver, changed
        self._topics: dict[str, int] = {}
        self._unacknowledged: set[str] = set()
        self._news = asyncio.Event()
        self.connected = False
        self.fault: TranslatedError | None = None
        """Why it is down. A drop that heals at once has none."""
        self.refused: set[str] = set()
        """The topics that the broker does not let us read."""

    @abstractmethod
    async def run(self) -> None:
        """Stay connected until cancelled."""

    @abstractmethod
    def subscribe(self, topic: str, qos: int) -> None:
        """Subscribe, or do so again, which brings the retained message again."""

    @abstractmethod
    def renew(self, topic: str) -> bool:
        """Bring the retained message again and miss no other, or return False."""

    @abstractmethod
    def unsubscribe(self, topic: str) -> None:
        """Unsubscribe."""

    @abstractmethod
    async def publish(self, topic: str, payload: str, qos: int) -> None:
        """Send now or never, on a link that is connected."""

    @abstractmethod
    async def settle(self) -> None:
        """Try now, and return once it listens to every topic or has a fault."""

    async def until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Wait for a condition on the link, and return whether it holds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._news.wait()
        return bool(condition())

    def _is_listening(self) -> bool:
        return self.connected and not self._unacknowledged

    def _wake(self) -> None:
        self._news.set()
        self._news.clear()

    def _become(self, *, connected: bool, fault: TranslatedError | None = None) -> None:
        self.connected, self.fault = connected, fault
        self._wake()
        self._changed()
