"""A running MQTT device: its last reading, whether it is online, and writing to it."""

import asyncio
import logging
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress

from homeassistant.core import CALLBACK_TYPE

from ...agent.ages import OLD_SECONDS, Age
from ...agent.effects import Observed
from ...agent.encoding import Json
from ...home import steps
from ...language import TranslatedError
from .broker import Broker
from .connection import Message
from .device import Device, Value, convert, payload_of, read_availability, read_payload
from .history import History
from .store import Reading, StartData

MOST_HEARD = 100

FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 60.0
_LAST_ANSWER_SECONDS = 0.5


def _digest(value: Value) -> int:
    """Return a checksum, stored instead of the value so that no value outlives its readings."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return zlib.crc32(text.encode())


class ReplayDetector:
    """Tells a retained message that we already had from one published while we were away.

    A broker does not say when it got a retained message, nor whether it retains one that it passes
    on live. But it resends its retained message to whoever subscribes again. So after a report we
    ask for it, and until that answer comes, any value that was reported may be the retained one.
    """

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
        self._pause, self._asked = FIRST_PAUSE, 0.0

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
            self._pause = FIRST_PAUSE if rested else min(2 * self._pause, _LONGEST_PAUSE)
            self._timer = loop.call_later(self._pause, self._ask)

    def is_replay(self, value: Value, *, surely: bool = False) -> bool:
        """Take a retained message, and return whether it may be old (or `surely` is)."""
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

    async def check_retained(self) -> None:
        """Learn what the broker retains now, which the next run will compare with."""
        if self._listening and self._heard and self._retained is not None and self._ask():
            with suppress(TimeoutError):
                async with asyncio.timeout(_LAST_ANSWER_SECONDS):
                    await self._answered.wait()

    def _ask(self) -> bool:
        if self._timer:
            self._timer.cancel()
        self._timer, self._asked = None, asyncio.get_running_loop().time()
        self._answered.clear()
        return self._broker.ask_for_retained(self._topic)


_LOGGER = logging.getLogger(__name__)

_UNCONFIRMED_SECONDS = 60
"""After a gap in listening, a value is given with its age from this age on."""


class LiveDevice:
    """Follows one device's topics."""

    def __init__(self, device: Device, broker: Broker, history: History) -> None:
        self.device, self._broker, self._history = device, broker, history
        self._key = device.key
        self.value: Value | None = None
        """The last good reading, or for a device that is only written to, what was last sent."""
        self.time: float | None = None
        """When the reading arrived."""
        self.retained = False
        """The value is from before this connection. The device has not said it since."""
        self._undated = False
        """The value arrived as a retained message, so it is older than `time`."""
        self._reports = 0
        self._states = ReplayDetector(broker, device.state_topic, self._save)
        self._availability = ReplayDetector(broker, device.availability_topic, self._save)
        self._said_offline = False
        """What the availability topic last said, perhaps in an earlier run."""
        self.offline = False
        self.bad_payloads = 0
        self.payload_error: TranslatedError | None = None
        """What was wrong with the newest payload."""
        self._watchers: list[CALLBACK_TYPE] = []
        self._subscriptions: list[CALLBACK_TYPE] = []

    @property
    def reachable(self) -> bool:
        """Return whether both the broker and the device are there."""
        return self._broker.connected and not self.offline

    @property
    def age(self) -> Age | None:
        """Return the age of the reading, unless it passes as current."""
        if self.time is None:
            return None
        if (seconds := time.time() - self.time) < -_UNCONFIRMED_SECONDS:  # The clock has jumped.
            return Age(0, exact=False)
        if self._undated:
            return Age(max(seconds, 0), exact=False)
        is_sure = self.reachable and not self.retained
        return (
            Age(seconds) if seconds >= (OLD_SECONDS if is_sure else _UNCONFIRMED_SECONDS) else None
        )

    def start(self, start_data: StartData) -> None:
        """Begin with the last stored reading, if it still fits the definition, and subscribe."""
        device, subscribe, saved = self.device, self._broker.subscribe, start_data.saved or {}
        self._states.restore(saved.get("states"), start_data.values)
        self._availability.restore(saved.get("availability"))
        self._said_offline = saved.get("offline", False)
        if device.state_topic:
            with suppress(TranslatedError):
                if start_data.last:
                    self.value, self.time = (
                        convert(device, start_data.last.value),
                        start_data.last.time,
                    )
                    self.retained, self._undated = True, saved.get("undated", False)
            self._subscriptions.append(subscribe(device.state_topic, self._on_state, device.qos))
        if topic := device.availability_topic:
            self._subscriptions.append(subscribe(topic, self._on_availability, device.qos))

    async def check_retained(self) -> None:
        """Learn what the broker retains, before the connection is closed."""
        await asyncio.gather(self._states.check_retained(), self._availability.check_retained())

    def stop(self) -> None:
        """Unsubscribe."""
        self._states.on_disconnect()
        self._availability.on_disconnect()
        while self._subscriptions:
            self._subscriptions.pop()()

    def on_connection(self) -> None:
        """Handle a connect or a disconnect. Reports are missed while disconnected."""
        if not self._broker.connected:
            self._states.on_disconnect()
            self._availability.on_disconnect()
            self.retained = self.time is not None
        self._notify_watchers()

    def watch(self, watcher: CALLBACK_TYPE) -> CALLBACK_TYPE:
        """Call `watcher` on every change, until the returned function is called."""
        self._watchers.append(watcher)
        return lambda: self._watchers.remove(watcher)

    def _notify_watchers(self) -> None:
        """Call the watchers."""
        for watcher in tuple(self._watchers):
            watcher()

    def accept(self, given: object) -> Value:
        """Return the value that would be sent, or raise `TranslatedError`."""
        if not self.device.command_topic:
            raise TranslatedError("mqtt", "read_only")
        return convert(self.device, given)

    async def send(self, value: Value) -> None:
        """Publish an accepted value, or raise `TranslatedError`."""
        if self.offline:
            raise TranslatedError("mqtt", "offline")
        device = self.device
        if self.age and not self.retained:  # Only a new report may count as the answer.
            self.retained = True
            self._notify_watchers()
        await self._broker.publish(device.command_topic, payload_of(device, value), device.qos)
        if not device.state_topic:
            self.value = value
            self._notify_watchers()

    async def command(self, value: Value) -> Observed:
        """Send, and wait for the device itself to report the value."""
        before = None if self.retained or self.age else self.value
        reports, reported = self._reports, asyncio.Event()

        def check() -> None:
            if self._reports != reports and not self.retained and self.value == value:
                reported.set()

        unwatch = self.watch(check)
        try:
            await self.send(value)
            if not self.device.state_topic:
                return Observed.SENT
            with suppress(TimeoutError):
                async with asyncio.timeout(steps.SETTLE_SECONDS):
                    await reported.wait()
        finally:
            unwatch()
        if reported.is_set():
            return Observed.ALREADY if before == value else Observed.CHANGED
        return Observed.SENT if self.value == value else Observed.UNCHANGED

    def _on_state(self, message: Message) -> None:
        try:
            value = read_payload(self.device, message.payload)
        except TranslatedError as err:
            if not self.bad_payloads:  # Once, as a faulty device goes on all day.
                _LOGGER.warning("%s keeps its last good value: %s", self.device.name, err)
            self.bad_payloads += 1
            self.payload_error = err.with_traceback(None)
            return
        if value is None:
            return
        stored = ("on" if value else "off") if isinstance(value, bool) else value
        is_new = True
        if not message.retained:
            self._states.on_report(stored)
            self._reports += 1
        else:
            is_new = not self._states.is_replay(stored)
            if value == self.value or not (is_new or self.value is None):
                return
        self.value, self.time, self.retained = value, time.time(), message.retained
        self.payload_error = None
        if self._undated != message.retained:
            self._undated = message.retained
            self._save()
        if is_new:
            self._history.add(Reading(self._key, self.time, stored))
        self._notify_watchers()

    def _on_availability(self, message: Message) -> None:
        with suppress(TranslatedError):
            if (online := read_availability(message.payload)) is None:
                return
            if not message.retained:
                self._availability.on_report(online)
            # A device says this only once, so a change that was taken for a replay would last.
            elif self._availability.is_replay(online, surely=True):
                online = not self._said_offline
            if self._said_offline == online:
                self._said_offline = not online
                self._save()
            if self.offline == online:
                self.offline = not online
                self._notify_watchers()

    def _save(self) -> None:
        self._history.save_state(self._key, self._saved_state)

    def _saved_state(self) -> Json:
        return {
            "states": self._states.saved,
            "availability": self._availability.saved,
            "undated": self._undated,
            "offline": self._said_offline,
        }
