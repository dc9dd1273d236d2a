"""Tell a retained message that is only a replay from one that was published while we were away.

A broker does not say when it got a retained message, nor whether it retains one that it passes on
live. But it sends its retained message again to whoever subscribes again. So after a report we ask
for it, and until that answer comes, any value that was reported may be the retained one.
"""

import asyncio
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress

from ...agent.encoding import Json
from .broker import Broker
from .device import Value

MOST_HEARD = 100

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 60.0
_PARTING_SECONDS = 0.5


def _digest(value: Value) -> int:
    """Return what stands for a value, so that none outlives its readings."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return zlib.crc32(text.encode())


class Replays:
    """Follows what the broker retains for one value on one topic."""

    def __init__(self, broker: Broker, topic: str, changed: Callable[[], None]) -> None:
        """Call `changed` when `saved` has changed."""
        self._broker, self._topic, self._changed = broker, topic, changed
        self._retained: int | None = None
        self._heard: set[int] = set()
        """What was reported since the broker last showed its retained message."""
        self._listening = False
        """A report has come on this connection, so nothing newer can have been missed."""
        self._answered = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._pause, self._asked = _FIRST_PAUSE, 0.0

    @property
    def saved(self) -> Json:
        """Return what `restore` takes."""
        return {"topic": self._topic, "retained": self._retained, "heard": sorted(self._heard)}

    def restore(self, saved: Json | None, reported: Iterable[Value] = ()) -> None:
        """Go on from an earlier run, or with nothing saved, from the values that were reported."""
        if not saved:
            self._heard = set(map(_digest, reported))
        elif saved["topic"] == self._topic:
            self._retained, self._heard = saved["retained"], set(saved["heard"])

    def on_report(self, value: Value) -> None:
        """Take a message that came live."""
        self._listening = True
        if (digest := _digest(value)) == self._retained and not self._heard:
            return
        if digest not in self._heard and len(self._heard) <= MOST_HEARD:
            self._heard.add(digest)
            self._changed()
        if not self._timer:
            loop = asyncio.get_running_loop()
            # The pause grows for a device that reports all the time.
            rested = loop.time() - self._asked > 2 * _LONGEST_PAUSE
            self._pause = _FIRST_PAUSE if rested else min(2 * self._pause, _LONGEST_PAUSE)
            self._timer = loop.call_later(self._pause, self._ask)

    def is_replay(self, value: Value, *, surely: bool = False) -> bool:
        """Take a retained message, and return whether it may be, or `surely` is, an old one."""
        digest = _digest(value)
        unchanged = digest == self._retained and not self._heard
        known = digest == self._retained or digest in self._heard or len(self._heard) > MOST_HEARD
        if not unchanged:
            self._retained, self._heard = digest, set()
            self._changed()
        self._answered.set()
        return self._listening or (unchanged if surely else known)

    def on_disconnect(self) -> None:
        """Note that messages may be missed from now on."""
        self._listening = False
        if self._timer:
            self._timer.cancel()
        self._timer = None

    async def part(self) -> None:
        """Learn what the broker retains now, which the next run will compare with."""
        if self._listening and self._heard and self._retained is not None and self._ask():
            with suppress(TimeoutError):
                async with asyncio.timeout(_PARTING_SECONDS):
                    await self._answered.wait()

    def _ask(self) -> bool:
        if self._timer:
            self._timer.cancel()
        self._timer, self._asked = None, asyncio.get_running_loop().time()
        self._answered.clear()
        return self._broker.ask_for_retained(self._topic)
