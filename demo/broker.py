"""A real MQTT broker on loopback, for the demo and the tests."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from amqtt.broker import Broker
from amqtt.mqtt.protocol.broker_handler import BrokerProtocolHandler, UnSubscription
from amqtt.plugins.base import BaseAuthPlugin
from amqtt.session import Session

from demo import HOST
from demo.loopback import free_port

# They log every packet, and each dropped connection as an error.
for _name in ("amqtt", "transitions"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Login(BaseAuthPlugin):
    """Lets one user in, or with none set, everybody."""

    @dataclass
    class Config:
        """What amqtt fills from the plugin's settings."""

        username: str = ""
        password: str = ""

    async def authenticate(self, *, session: Session) -> bool:
        wanted = (self.config.username, self.config.password)
        return not wanted[0] or (session.username, session.password) == wanted


class _Broker(Broker):
    """Knows its sockets, so that it can drop them as a crash would."""

    def __init__(self, config: dict[str, object]) -> None:
        super().__init__(config)
        self.transports: set[asyncio.Transport] = set()

    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        self.transports.add(writer.transport)
        try:
            await super().stream_connected(reader, writer, listener_name)
        finally:
            self.transports.discard(writer.transport)
            writer.close()

    async def _client_message_loop(self, session: Session, handler: BrokerProtocolHandler) -> None:
        # amqtt queues the two kinds apart, and can end a subscription that came after the request
        # to end it. One queue keeps their order, as in Mosquitto.
        handler._pending_unsubscriptions.put = handler._pending_subscriptions.put  # noqa: SLF001
        await super()._client_message_loop(session, handler)

    async def _handle_subscription(
        self, session: Session, handler: BrokerProtocolHandler, request: asyncio.Future[object]
    ) -> None:
        if isinstance(request.result(), UnSubscription):
            await self._handle_unsubscription(session, handler, request)
        else:
            await super()._handle_subscription(session, handler, request)

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        # amqtt sends a new client the retained messages of everybody's subscriptions.
        if any(each is session for each, _ in self._subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


class EmbeddedBroker:
    """It has a thread of its own. Stopping it drops every client and all retained messages."""

    def __init__(
        self, port: int = 0, login: tuple[str, str] | None = None, tls: Path | None = None
    ) -> None:
        """Take `port` if it is free. `tls` is a PEM file with a certificate and its key."""
        self.host, self.port = HOST, free_port(port)
        self.login, self.tls = login, tls
        self._thread: threading.Thread | None = None

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @property
    def options(self) -> dict[str, object]:
        """Return the options with which Achai connects to it."""
        login = dict(zip(("mqtt_username", "mqtt_password"), self.login or (), strict=False))
        tls = {"mqtt_tls": True} if self.tls else {}
        return {"mqtt_host": self.host, "mqtt_port": self.port} | login | tls

    async def start(self) -> None:
        listening: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listening)), name="broker", daemon=True
        )
        self._thread.start()
        await asyncio.wrap_future(listening)

    async def stop(self) -> None:
        thread, self._thread = self._thread, None
        if thread and thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
            await asyncio.to_thread(thread.join)

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    async def hang(self) -> None:
        """Stop reading from the clients, like a host that has lost power."""

        async def pause() -> None:
            for transport in self._broker.transports:
                transport.pause_reading()

        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(pause(), self._loop))

    async def _serve(self, listening: Future[None]) -> None:
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        self._loop.set_debug(False)
        self._loop.set_exception_handler(lambda *_: None)  # Its tasks complain of the crash.
        listener: dict[str, object] = {"type": "tcp", "bind": f"{self.host}:{self.port}"}
        if self.tls:
            listener |= {"ssl": True, "certfile": str(self.tls), "keyfile": str(self.tls)}
        login = dict(zip(("username", "password"), self.login or (), strict=False))
        try:
            self._broker = broker = _Broker(
                {"listeners": {"default": listener}, "plugins": {f"{__name__}.Login": login}}
            )
            await broker.start()
        except Exception as err:  # noqa: BLE001  `start` raises it.
            listening.set_exception(err)
            return
        listening.set_result(None)
        await self._stopping.wait()
        # Its own shutdown waits on clients, and publishes their wills.
        for server in broker._servers.values():  # noqa: SLF001
            server.instance.close()
        for transport in list(broker.transports):
            transport.abort()
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:  # Some of them outlast one cancellation.
                task.cancel()
            await asyncio.wait(tasks, timeout=0.02)
