"""A device while it runs: what it last said, and writing to it."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from homeassistant.core import CALLBACK_TYPE

from ..agent.effects import Observed
from ..home import steps
from ..problems import CauseError
from ..store.readings import Reading
from .broker import Broker, Message
from .device import Device, Value
from .link import CAUSES
from .values import convert, payload_of, read_availability, read_payload

_LOGGER = logging.getLogger(__name__)


class LiveDevice:
    """Follows one device's topics."""

    def __init__(
        self,
        device: Device,
        broker: Broker,
        record: Callable[[Reading], None],
        replayed: dict[str, Value],
    ) -> None:
        """Take in `replayed` the retained value that each device was last seen to have."""
        self._replayed = replayed
        self.device, self._broker, self._record = device, broker, record
        self._key = device.key
        self.value: Value | None = None
        """The last good reading, or for a device that is only written to, what was last sent."""
        self.time: float | None = None
        """When the reading arrived."""
        self.retained = False
        """The broker or the database kept the value. The device has not said it since."""
        self.offline = False
        self.bad_payloads = 0
        self.complaint: CauseError | None = None
        """What was wrong with the newest payload."""
        self._watchers: list[CALLBACK_TYPE] = []
        self._subscriptions: list[CALLBACK_TYPE] = []

    @property
    def reachable(self) -> bool:
        """Return whether both the broker and the device are there."""
        return self._broker.connected and not self.offline

    def start(self, last: Reading | None) -> None:
        """Begin with the last stored reading, if it still fits the definition, and subscribe."""
        device, subscribe = self.device, self._broker.subscribe
        if device.state_topic:
            with suppress(CauseError):
                if last:
                    self.value, self.time = convert(device, last.value), last.time
                    self.retained = True
            self._subscriptions.append(subscribe(device.state_topic, self._on_state, device.qos))
        if topic := device.availability_topic:
            self._subscriptions.append(subscribe(topic, self._on_availability, device.qos))

    def stop(self) -> None:
        """Unsubscribe."""
        while self._subscriptions:
            self._subscriptions.pop()()

    def watch(self, watcher: CALLBACK_TYPE) -> CALLBACK_TYPE:
        """Call `watcher` on any news, until the returned function is called."""
        self._watchers.append(watcher)
        return lambda: self._watchers.remove(watcher)

    def announce(self) -> None:
        """Tell the watchers."""
        for watcher in tuple(self._watchers):
            watcher()

    def accept(self, given: object) -> Value:
        """Return the value that would be sent, or raise `CauseError`."""
        if not self.device.command_topic:
            raise CAUSES("read_only")
        return convert(self.device, given)

    async def send(self, value: Value) -> None:
        """Publish an accepted value, or raise `CauseError`."""
        if self.offline:
            raise CAUSES("offline")
        device = self.device
        await self._broker.publish(device.command_topic, payload_of(device, value), device.qos)
        if not device.state_topic:
            self.value = value
            self.announce()

    async def command(self, value: Value) -> Observed:
        """Send, and wait for the device itself to report the value."""
        before, since, reported = self.value, self.time, asyncio.Event()

        def check() -> None:
            if self.time != since and not self.retained and self.value == value:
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
        except CauseError as err:
            if not self.bad_payloads:  # Once, as a faulty device goes on all day.
                _LOGGER.warning("%s keeps its last good value: %s", self.device.name, err)
            self.bad_payloads += 1
            self.complaint = err.with_traceback(None)
            return
        # Each new subscription brings the retained message again, which is no new reading.
        if value is None:
            return
        if message.retained:
            before, self._replayed[self._key] = self._replayed.get(self._key), value
            if value == self.value or (value == before and self.value is not None):
                return
        self.value, self.time, self.retained = value, time.time(), message.retained
        self.complaint = None
        stored = ("on" if value else "off") if isinstance(value, bool) else value
        self._record(Reading(self._key, self.time, stored))
        self.announce()

    def _on_availability(self, message: Message) -> None:
        with suppress(CauseError):
            if (online := read_availability(message.payload)) is not None:
                self.offline = not online
                self.announce()
