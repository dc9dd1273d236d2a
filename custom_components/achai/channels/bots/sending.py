"""Keep to a platform's limits of size and rate."""

import asyncio
from collections import deque
from collections.abc import Hashable

from ...language import TranslatedError
from .platform import PlatformError

_LONGEST_WAIT = 90
_BREAKS = ("\n\n", "\n", "。", ". ", " ")


def split(text: str, most_bytes: int, most_parts: int) -> list[str]:
    """Cut text into messages of so many UTF-8 bytes, at a break if one is near."""
    parts: list[str] = []
    text = text.encode(errors="replace").decode().strip()
    while len(text.encode()) > most_bytes:
        start = text.encode()[: most_bytes - len("…".encode())].decode(errors="ignore")
        if len(parts) + 1 == most_parts:
            return [*parts, f"{start}…"]
        ends = (start.rfind(mark) + len(mark) for mark in _BREAKS)
        end = next((end for end in ends if end > max(len(start) // 2, 2)), len(start))
        parts.append(start[:end].rstrip())
        text = text[end:].lstrip()
    return [*parts, text] if text else parts


class Pace:
    """At most `count` sends in any `seconds`, for each key."""

    def __init__(self, count: int, seconds: float) -> None:
        self._count, self._seconds = count, seconds
        self._slots: dict[Hashable, deque[float]] = {}

    def spare(self, key: Hashable = None) -> int:
        """Return how many sends would not have to wait."""
        since = asyncio.get_running_loop().time() - self._seconds
        return self._count - sum(slot > since for slot in self._slots.get(key, ()))

    async def wait(self, key: Hashable = None) -> None:
        """Take the next free slot, or raise if that is too far off."""
        now = asyncio.get_running_loop().time()
        self._slots = {k: s for k, s in self._slots.items() if s[-1] + self._seconds > now}
        slots = self._slots.setdefault(key, deque(maxlen=self._count))
        slot = max(now, slots[0] + self._seconds) if len(slots) == self._count else now
        if slot - now > _LONGEST_WAIT:
            raise PlatformError(TranslatedError("bots", "too_fast"))
        slots.append(slot)
        await asyncio.sleep(slot - now)
