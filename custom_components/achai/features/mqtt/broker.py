"""Subscribing and publishing, over Home Assistant's connection to the broker or our own."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from homeassistant.core import CALLBACK_TYPE, HomeAssistant

from ...const import CONF_MQTT_HOST
from ...imported import Imported
from ...language import TranslatedError
from .connection import ANSWER_SECONDS, Connection, HaConnection, Message, is_connected, is_set_up

if TYPE_CHECKING:
    from .own_connection import OwnConnection

_LOGGER = logging.getLogger(__name__)
# It brings the paho library along, which a home without a broker of its own does not need.
_CONNECTIONS: Imported[type[OwnConnection]] = Imported(
    __package__, own="own_connection.OwnConnection"
)


@dataclass(frozen=True, slots=True, eq=False)
class _Listener:
    callback: Callable[[Message], None]
    qos: int


async def check_broker(hass: HomeAssistant, options: Mapping[str, Any]) -> None:
    """Raise `TranslatedError` unless the options lead to a broker that lets us in."""
    if _has_host(options):
        await _CONNECTIONS.load("own")
        await _CONNECTIONS["own"](options, lambda *_: None, lambda: None).check()
    elif not is_connected(hass):
        raise TranslatedError("mqtt", "mqtt_down" if is_set_up(hass) else "no_mqtt")


def _has_host(options: Mapping[str, Any]) -> bool:
    return bool(str(options.get(CONF_MQTT_HOST) or "").strip())


class Broker:
    """Shares one connection, which is open only while something needs it."""

    def __init__(
        self, hass: HomeAssistant, options: Mapping[str, Any], changed: Callable[[], None]
    ) -> None:
        """Call `changed` when `state`, `fault` or `refused` may have changed."""
        self._hass, self._options, self._changed = hass, options, changed
        self.is_own = _has_host(options)
        self._listeners: dict[str, tuple[_Listener, ...]] = {}
        self._connection: Connection | None = None
        self._running: asyncio.Task[None] | None = None
        self._ending: set[asyncio.Task[None]] = set()
        self._kept_open = self._stopped = self._was_connected = False
        self._publishing = 0

    async def start(self) -> None:
        """Get ready to connect."""
        if self.is_own:
            await _CONNECTIONS.load("own")

    @property
    def connected(self) -> bool:
        """Return whether messages can come and go."""
        return bool(self._connection and self._connection.connected)

    @property
    def fault(self) -> TranslatedError | None:
        """Return why a broker that is needed cannot be used."""
        return self._connection.fault if self._connection else None

    @property
    def refused(self) -> set[str]:
        """Return the topics that the broker does not let us read."""
        return self._connection.refused if self._connection else set()

    @property
    def state(self) -> str:
        """Return "unused", "connected", "connecting" or "down"."""
        if self._connection is None:
            return "unused"
        return "connected" if self.connected else "down" if self.fault else "connecting"

    def subscribe(
        self, topic: str, callback: Callable[[Message], None], qos: int = 0
    ) -> CALLBACK_TYPE:
        """Call back on the event loop with each message, until the returned function is called."""
        listener = _Listener(callback, qos)
        self._listeners[topic] = listeners = (*self._listeners.get(topic, ()), listener)
        self._open_or_close()
        if self._connection:
            self._connection.subscribe(topic, max(each.qos for each in listeners))

        def unsubscribe() -> None:
            if listener not in (before := self._listeners.get(topic, ())):
                return
            self._listeners[topic] = tuple(each for each in before if each is not listener)
            if not self._listeners[topic]:
                del self._listeners[topic]
                if self._connection:
                    self._connection.unsubscribe(topic)
                self._open_or_close()

        return unsubscribe

    def ask_for_retained(self, topic: str) -> bool:
        """Have a topic's retained message delivered again, and return whether that is possible."""
        connection = self._connection
        return bool(
            connection
            and connection.connected
            and topic in self._listeners
            and connection.renew(topic)
        )

    async def publish(self, topic: str, payload: str, qos: int = 0) -> None:
        """Send now, unretained, or raise. After the error "unacknowledged" it may have arrived."""
        self._publishing += 1
        try:
            self._open_or_close()
            if (
                connection := self._connection
            ) and not self._was_connected:  # Its first try is under way.
                await connection.until(
                    lambda: connection.connected or connection.fault, ANSWER_SECONDS
                )
            if not connection or not connection.connected:
                raise (
                    TranslatedError("mqtt", "down_because", cause=self.fault)
                    if self.fault
                    else TranslatedError("mqtt", "down")
                )
            # Half of a surrogate pair can come out of JSON, and has no UTF-8.
            await connection.publish(topic, payload.encode(errors="replace").decode(), qos)
        finally:
            self._publishing -= 1
            self._open_or_close()

    def keep_open(self, wanted: bool) -> None:
        """Stay connected with no subscription, so that a fault is known before a write."""
        self._kept_open = wanted
        self._open_or_close()

    async def settle(self) -> None:
        """Retry now if need be, and wait until every topic is subscribed or there is a fault."""
        if self._connection:
            await self._connection.settle()

    async def stop(self) -> None:
        """Disconnect for good."""
        self._stopped = True
        self._open_or_close()
        if self._ending:
            await asyncio.wait(self._ending)

    def _open_or_close(self) -> None:
        needed = not self._stopped and (self._listeners or self._kept_open or self._publishing)
        if needed and not self._connection:
            self._was_connected = False
            self._connection = (
                _CONNECTIONS["own"](self._options, self._deliver, self._on_change)
                if self.is_own
                else HaConnection(self._hass, self._deliver, self._on_change)
            )
            self._running = self._hass.async_create_background_task(
                self._connection.run(), "achai MQTT", eager_start=False
            )
        elif not needed and self._running:
            self._ending.add(self._running)
            self._running.add_done_callback(self._ending.discard)
            self._running.cancel()
            self._connection = self._running = None
            self._changed()

    def _on_change(self) -> None:
        self._was_connected |= self.connected
        self._changed()

    def _deliver(self, topic: str, message: Message) -> None:
        for listener in self._listeners.get(topic, ()):
            try:
                listener.callback(message)
            except Exception:  # One listener must not cost the others their connection.
                _LOGGER.exception("A message on %s was not handled", topic)
