"""A connection to a broker: the base class, and the one that uses HA's MQTT integration."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from homeassistant.config_entries import SIGNAL_CONFIG_ENTRY_CHANGED
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.dispatcher import async_dispatcher_connect

from ...ha_compat.mqtt import SubscriptionAnswers, count_subscribers
from ...language import TranslatedError

ANSWER_SECONDS = 4.0
"""How long a broker has to acknowledge anything."""
_PROBES = "achai/probe/"


@dataclass(frozen=True, slots=True)
class Message:
    """One message from the broker."""

    topic: str
    payload: bytes
    retained: bool
    """The broker kept it from some earlier time."""


class Connection(ABC):
    """A connection that reconnects by itself for as long as `run` runs."""

    def __init__(
        self, deliver: Callable[[str, Message], None], changed: Callable[[], None]
    ) -> None:
        """Call `deliver` with the subscribed topic and each message, `changed` on a new state."""
        self._deliver, self._changed = deliver, changed
        self._topics: dict[str, int] = {}
        self._unacknowledged: set[str] = set()
        self._updated = asyncio.Event()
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
        """Fetch the retained message again without missing a live one, or return False."""

    @abstractmethod
    def unsubscribe(self, topic: str) -> None:
        """Unsubscribe."""

    @abstractmethod
    async def publish(self, topic: str, payload: str, qos: int) -> None:
        """Send now or raise. A message is never queued for later."""

    @abstractmethod
    async def settle(self) -> None:
        """Retry now, and wait until every topic is subscribed or there is a fault."""

    async def until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Wait for a condition on the connection's state, and return whether it came true."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._updated.wait()
        return bool(condition())

    def _on_answer(self, topic: str, refused: bool) -> None:
        """Take the broker's answer to a subscription."""
        is_read = topic in self._topics and not topic.startswith(_PROBES)
        if is_read and refused != (topic in self.refused):
            self.refused ^= {topic}
            self._changed()

    def _is_listening(self) -> bool:
        return self.connected and not self._unacknowledged

    def _wake(self) -> None:
        self._updated.set()
        self._updated.clear()

    def _set_state(self, *, connected: bool, fault: TranslatedError | None = None) -> None:
        self.connected, self.fault = connected, fault
        self._wake()
        self._changed()


if TYPE_CHECKING:
    from homeassistant.components.mqtt.models import ReceiveMessage

# The integration is large, so it is imported only where it is known to be loaded.
# ruff: noqa: PLC0415

_MQTT = "mqtt"
_HIGHEST_QOS = 2
GRACE_SECONDS = 20.0
"""Home Assistant tries to reconnect every ten seconds."""


def is_connected(hass: HomeAssistant) -> bool:
    """Return whether Home Assistant is connected to its broker."""
    if not hass.config_entries.async_loaded_entries(_MQTT):
        return False
    from homeassistant.components import mqtt

    return mqtt.is_connected(hass)


def is_set_up(hass: HomeAssistant) -> bool:
    """Return whether Home Assistant has a broker."""
    return hass.config_entries.async_has_entries(_MQTT, False, False)


class HaConnection(Connection):
    """Uses HA's MQTT integration, which keeps our subscriptions over reconnects and reloads."""

    def __init__(
        self,
        hass: HomeAssistant,
        deliver: Callable[[str, Message], None],
        changed: Callable[[], None],
    ) -> None:
        super().__init__(deliver, changed)
        self._hass = hass
        self._held: dict[str, ExitStack] = {}
        self._renewing: set[str] = set()
        self._unwatch: CALLBACK_TYPE | None = None
        self._answers = SubscriptionAnswers(hass, self._on_answer)
        self._stale = False

    async def run(self) -> None:
        """Follow the integration until cancelled."""
        stop = async_dispatcher_connect(self._hass, SIGNAL_CONFIG_ENTRY_CHANGED, self._refresh_soon)
        try:
            while True:
                self._stale = False
                await self._refresh()
                while not await self.until(lambda: self._stale, GRACE_SECONDS):
                    self._report_if_down()
        finally:
            stop()
            self._answers.stop()
            if self._unwatch:
                self._unwatch()
            for topic in list(self._held):
                self._held.pop(topic).close()

    async def settle(self) -> None:
        """Return once it listens to every topic or has a fault."""
        await self.until(lambda: self._is_listening() or self.fault, ANSWER_SECONDS)
        self._report_if_down()

    def subscribe(self, topic: str, qos: int) -> None:
        """Subscribe, or do so again."""
        self._release(topic)
        self._topics[topic] = qos
        self._unacknowledged.add(topic)
        self._refresh_soon()

    def renew(self, topic: str) -> bool:
        """Subscribe again, unless others in Home Assistant would get the replay too."""
        if not is_connected(self._hass) or topic not in self._held:
            return False
        if (
            count_subscribers(self._hass, topic) > 1
        ):  # One of them might be an automation's trigger.
            return False
        self._renewing.add(topic)
        self._refresh_soon()
        return True

    def unsubscribe(self, topic: str) -> None:
        """Unsubscribe."""
        self._release(topic)
        del self._topics[topic]
        self.refused.discard(topic)
        self._unacknowledged.discard(topic)

    async def publish(self, topic: str, payload: str, qos: int) -> None:
        """Send, if the broker is there."""
        from homeassistant.components import mqtt

        # Home Assistant resends what was not acknowledged, however much later it reconnects.
        if (qos and not await self._probe()) or not is_connected(self._hass):
            raise TranslatedError("mqtt", "down")
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                await mqtt.async_publish(self._hass, topic, payload, qos, retain=False)
        except TimeoutError:
            raise TranslatedError("mqtt", "unacknowledged") from None
        except HomeAssistantError as err:
            raise TranslatedError("mqtt", "unacknowledged" if qos else "down") from err

    async def _probe(self) -> bool:
        """Return whether the broker answers, by subscribing to a topic that nobody uses."""
        self.subscribe(probe := _PROBES + secrets.token_hex(8), 0)
        try:
            await self.until(
                lambda: probe not in self._unacknowledged or not self.connected, ANSWER_SECONDS
            )
            return probe not in self._unacknowledged
        finally:
            self.unsubscribe(probe)

    async def _refresh(self) -> None:
        """Make the subscriptions that are missing or to be renewed, and read HA's state."""
        hass = self._hass
        self._answers.follow()
        if hass.config_entries.async_loaded_entries(_MQTT):
            from homeassistant.components import mqtt

            self._unwatch = self._unwatch or mqtt.async_subscribe_connection_status(
                hass, self._refresh_soon
            )
            renewing, self._renewing = self._renewing, set()
            for topic in self._topics.keys() - (self._held.keys() - renewing):
                earlier = self._held.get(topic)
                qos, on_message = self._topics[topic], partial(self._on_message, topic)
                self._held[topic] = held = ExitStack()
                held.callback(await mqtt.async_subscribe(hass, topic, on_message, qos, None))
                done = partial(self._on_subscribed, topic)
                # It is announced under the highest QoS that anyone in Home Assistant asked for.
                for highest in range(qos, _HIGHEST_QOS + 1):
                    held.callback(mqtt.async_on_subscribe_done(hass, topic, highest, done))
                if earlier:  # Only now, so that the topic is never without a subscription.
                    earlier.close()
        if is_connected(hass):
            self._set_state(connected=True)
        elif not is_set_up(hass):
            self._set_state(connected=False, fault=TranslatedError("mqtt", "no_mqtt"))
        else:
            self._unacknowledged.update(self._topics)
            lasting = self.fault and self.fault.key == "mqtt_down"
            self._set_state(connected=False, fault=self.fault if lasting else None)

    def _report_if_down(self) -> None:
        if not self.connected and not self.fault:
            self._set_state(connected=False, fault=TranslatedError("mqtt", "mqtt_down"))

    def _release(self, topic: str) -> None:
        if held := self._held.pop(topic, None):
            held.close()

    @callback
    def _refresh_soon(self, *_: object) -> None:
        self._stale = True
        self._wake()

    @callback
    def _on_subscribed(self, topic: str) -> None:
        self._unacknowledged.discard(topic)
        self._wake()

    @callback
    def _on_message(self, topic: str, message: ReceiveMessage) -> None:
        assert not isinstance(message.payload, str)
        self._deliver(topic, Message(message.topic, bytes(message.payload), bool(message.retain)))
