"""Achai's own connection to a broker, with paho running on the event loop."""

import asyncio
import secrets
import socket
import ssl
import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from homeassistant.util.ssl import client_context
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from ...const import (
    CONF_MQTT_CLIENT_ID,
    CONF_MQTT_HOST,
    CONF_MQTT_PASSWORD,
    CONF_MQTT_PORT,
    CONF_MQTT_TLS,
    CONF_MQTT_USERNAME,
)
from ...language import TranslatedError
from .connection import ANSWER_SECONDS, Connection, Message

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 15.0

_CONNECT_SECONDS = 8.0
_KEEPALIVE_SECONDS = 20
_PACKETS_AT_ONCE = 100
_BAD_LOGIN = frozenset({134, 135})  # MQTT's codes for a bad login and for not authorised.


class OwnConnection(Connection):
    """Makes a new client for each connect, as an old one would resend unacknowledged commands.

    The socket is read on the event loop, so a flood waits at the broker and not in our memory.
    """

    def __init__(
        self,
        options: Mapping[str, Any],
        deliver: Callable[[str, Message], None],
        changed: Callable[[], None],
    ) -> None:
        super().__init__(deliver, changed)
        self._options, self._loop = options, asyncio.get_running_loop()
        self._host = str(options[CONF_MQTT_HOST]).strip()
        self._port = options.get(CONF_MQTT_PORT) or (8883 if options.get(CONF_MQTT_TLS) else 1883)
        # A broker need accept no more than 23 letters and digits.
        self._id = str(options.get(CONF_MQTT_CLIENT_ID) or f"achai{secrets.token_hex(6)}")
        self._client: Client | None = None
        self._connack: ReasonCode | None = None
        self._subscribing: dict[int | None, str] = {}
        self._sending: set[int] = set()
        self._received = 0
        self._retry_now = False

    async def run(self) -> None:
        """Stay connected until cancelled."""
        pause = FIRST_PAUSE
        while True:
            began, fault = self._loop.time(), None
            try:
                await self._connect()
                while not await self.until(lambda: not self._client, 1.0):
                    assert self._client
                    self._client.loop_misc()
                # The pause grows if we are dropped at once, as when two clients share an id.
                if self._loop.time() - began > LONGEST_PAUSE:
                    pause = FIRST_PAUSE
            except TranslatedError as err:
                fault = err
            finally:
                self._close()
            self._retry_now = False
            self._set_state(connected=False, fault=fault)
            await self.until(lambda: self._retry_now, pause)
            pause = min(pause * 2, LONGEST_PAUSE)

    async def check(self) -> None:
        """Log in and out, or raise `TranslatedError`."""
        try:
            await self._connect()
        finally:
            self._close()

    async def settle(self) -> None:
        """Try now, and return once it listens to every topic or has a fault."""
        before, self._retry_now = self.fault, True
        self._wake()
        await self.until(
            lambda: self._is_listening() or self.fault not in (None, before),
            _CONNECT_SECONDS + ANSWER_SECONDS,
        )

    def subscribe(self, topic: str, qos: int) -> None:
        """Subscribe, or do so again."""
        self._topics[topic] = qos
        if self._client and self.connected:
            self._client.message_callback_add(topic, partial(self._on_message, topic))
            self._unacknowledged.add(topic)
            self._subscribing[self._client.subscribe(topic, qos)[1]] = topic

    def renew(self, topic: str) -> bool:
        """Subscribe again, which a broker must do without a gap."""
        self.subscribe(topic, self._topics[topic])
        return True

    def unsubscribe(self, topic: str) -> None:
        """Unsubscribe."""
        del self._topics[topic]
        self.refused.discard(topic)
        if self._client and self.connected:
            self._client.message_callback_remove(topic)
            self._client.unsubscribe(topic)

    async def publish(self, topic: str, payload: str, qos: int) -> None:
        """Send, and wait for the acknowledgement, or at QoS 0 for the socket to take it."""
        client, sending = self._client, self._sending
        assert client
        sending.add(mid := client.publish(topic, payload, qos).mid)
        await self.until(lambda: mid not in sending or self._client is not client, ANSWER_SECONDS)
        if mid in sending:
            if self._client is client:
                self._close(abort=True)
            raise TranslatedError("mqtt", "unacknowledged")

    async def _connect(self) -> None:
        where = f"{self._host}:{str(self._port).removesuffix('.0')}"
        opening = self._loop.run_in_executor(None, self._open_socket)
        client = None
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                client = await asyncio.shield(opening)
        except ssl.SSLError as err:
            why = getattr(err, "verify_message", None) or err.reason or type(err).__name__
            raise TranslatedError("mqtt", "bad_tls", where=where, error=why) from None
        except (OSError, ValueError, OverflowError) as err:
            why = getattr(err, "strerror", None) or str(err) or "timed out"
            raise TranslatedError("mqtt", "bad_address", where=where, error=why) from None
        finally:
            if client is None:  # A thread cannot be cancelled.
                opening.add_done_callback(_close_when_open)
        self._attach(client)
        await self.until(lambda: self._connack is not None or not self._client, ANSWER_SECONDS)
        if self._connack is not None and self._connack.value in _BAD_LOGIN:
            raise TranslatedError("mqtt", "bad_login", where=where)
        if self._connack is not None and self._connack.is_failure:
            raise TranslatedError("mqtt", "refused", where=where, error=self._connack)
        if not self._client or self._connack is None:
            raise TranslatedError("mqtt", "not_a_broker", where=where)
        self.connected = True
        for topic, qos in self._topics.items():
            self.subscribe(topic, qos)
        self._set_state(connected=True)

    def _open_socket(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, self._id, reconnect_on_failure=False)
        if username := self._options.get(CONF_MQTT_USERNAME):
            client.username_pw_set(username, self._options.get(CONF_MQTT_PASSWORD) or None)
        if self._options.get(CONF_MQTT_TLS):
            client.tls_set_context(client_context())
        client.connect(self._host, int(self._port), _KEEPALIVE_SECONDS)
        if client.socket() is None:
            raise ConnectionResetError("connection closed")
        return client

    def _attach(self, client: Client) -> None:
        loop, self._client, self._connack = self._loop, client, None
        self._sending, self._subscribing = set(), {}
        self._unacknowledged.clear()
        sock: Any = client.socket()
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_publish, client.on_socket_close = self._on_publish, self._on_socket_close
        client.on_socket_register_write = lambda *_: loop.add_writer(sock, client.loop_write)
        client.on_socket_unregister_write = self._on_all_written
        loop.add_reader(sock, self._read, client)

    def _read(self, client: Client) -> None:
        for _ in range(_PACKETS_AT_ONCE):
            if self._client is not client:
                return
            before = self._received
            try:
                client.loop_read()
            except struct.error, ValueError, LookupError:  # What answers does not speak MQTT.
                self._close(abort=True)
            if self._received == before:
                break
        # What TLS has already decrypted does not make the socket readable.
        if isinstance(sock := client.socket(), ssl.SSLSocket) and self._client and sock.pending():
            self._loop.call_soon(self._read, client)

    def _close(self, *, abort: bool = False) -> None:
        if (client := self._client) is None:
            return
        sock: Any = client.socket()
        if abort:  # Or the system would go on trying to send what it holds.
            with suppress(OSError):
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        else:
            client.disconnect()
            client.loop_write()
        if self._client:
            self._on_socket_close(client, None, sock)
            sock.close()

    def _on_all_written(self, _: Client, __: object, sock: Any) -> None:
        self._loop.remove_writer(sock)

    def _on_socket_close(self, client: Client, _: object, sock: Any) -> None:
        client.on_socket_close = client.on_socket_unregister_write = None
        client.on_socket_register_write = None
        self._loop.remove_reader(sock)
        self._loop.remove_writer(sock)
        self._client, self.connected = None, False
        self._wake()

    def _on_connect(self, _: Client, __: object, ___: object, code: ReasonCode, *_p: Any) -> None:
        self._connack = code
        self._wake()

    def _on_subscribe(
        self, _: Client, __: object, mid: int, codes: list[ReasonCode], *_p: Any
    ) -> None:
        topic = self._subscribing.pop(mid, "")
        if topic not in self._subscribing.values():  # Or it was asked for again meanwhile.
            self._unacknowledged.discard(topic)
        self._on_answer(topic, codes[0].is_failure)
        self._wake()

    def _on_publish(self, _: Client, __: object, mid: int, *_p: Any) -> None:
        self._sending.discard(mid)
        self._wake()

    def _on_message(self, topic: str, _: Client, __: object, message: MQTTMessage) -> None:
        self._received += 1
        self._deliver(topic, Message(message.topic, message.payload, bool(message.retain)))


def _close_when_open(opening: asyncio.Future[Client]) -> None:
    if not opening.cancelled() and not opening.exception():
        opening.result().disconnect()
