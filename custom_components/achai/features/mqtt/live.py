"""A device while it runs: what it last said, and writing to it."""

import asyncio
import logging
import time
from contextlib import suppress

from homeassistant.core import CALLBACK_TYPE

from ...agent.ages import OLD_SECONDS, Age
from ...agent.effects import Observed
from ...agent.encoding import Json
from ...home import steps
from ...language import TranslatedError
from .broker import Broker, Message
from .device import Device, Value
from .logbook import Logbook
from .replays import Replays
from .store import Kept, Reading
from .values import convert, payload_of, read_availability, read_payload

_LOGGER = logging.getLogger(__name__)

_UNCONFIRMED_SECONDS = 60
"""After a gap in listening, a value is given with its age from this age on."""


class LiveDevice:
    """Follows one device's topics."""

    def __init__(self, device: Device, broker: Broker, logbook: Logbook) -> None:
        self.device, self._broker, self._logbook = device, broker, logbook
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
        self._states = Replays(broker, device.state_topic, self._save)
        self._availability = Replays(broker, device.availability_topic, self._save)
        self._said_offline = False
        """What the availability topic last said, perhaps in an earlier run."""
        self.offline = False
        self.bad_payloads = 0
        self.complaint: TranslatedError | None = None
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

    def start(self, kept: Kept) -> None:
        """Begin with the last stored reading, if it still fits the definition, and subscribe."""
        device, subscribe, note = self.device, self._broker.subscribe, kept.note or {}
        self._states.restore(note.get("states"), kept.values)
        self._availability.restore(note.get("availability"))
        self._said_offline = note.get("offline", False)
        if device.state_topic:
            with suppress(TranslatedError):
                if kept.last:
                    self.value, self.time = convert(device, kept.last.value), kept.last.time
                    self.retained, self._undated = True, note.get("undated", False)
            self._subscriptions.append(subscribe(device.state_topic, self._on_state, device.qos))
        if topic := device.availability_topic:
            self._subscriptions.append(subscribe(topic, self._on_availability, device.qos))

    async def part(self) -> None:
        """Learn what the broker retains, before the connection is closed."""
        await asyncio.gather(self._states.part(), self._availability.part())

    def stop(self) -> None:
        """Unsubscribe."""
        self._states.on_disconnect()
        self._availability.on_disconnect()
        while self._subscriptions:
            self._subscriptions.pop()()

    def on_connection(self) -> None:
        """Follow the broker's coming and going. Reports are missed while it is away."""
        if not self._broker.connected:
            self._states.on_disconnect()
            self._availability.on_disconnect()
            self.retained = self.time is not None
        self.announce()

    def watch(self, watcher: CALLBACK_TYPE) -> CALLBACK_TYPE:
        """Call `watcher` on any news, until the returned function is called."""
        self._watchers.append(watcher)
        return lambda: self._watchers.remove(watcher)

    def announce(self) -> None:
        """Tell the watchers."""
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
            self.announce()
        await self._broker.publish(device.command_topic, payload_of(device, value), device.qos)
        if not device.state_topic:
            self.value = value
            self.announce()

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
            self.complaint = err.with_traceback(None)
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
        self.complaint = None
        if self._undated != message.retained:
            self._undated = message.retained
            self._save()
        if is_new:
            self._logbook.add(Reading(self._key, self.time, stored))
        self.announce()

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
                self.announce()

    def _save(self) -> None:
        self._logbook.note(self._key, self._note)

    def _note(self) -> Json:
        return {
            "states": self._states.saved,
            "availability": self._availability.saved,
            "undated": self._undated,
            "offline": self._said_offline,
        }
