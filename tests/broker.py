"""A real broker for tests. Import the `broker` fixture where it is needed."""

import asyncio
import time
from typing import NamedTuple

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from demo.broker import EmbeddedBroker


class Heard(NamedTuple):
    topic: str
    payload: str
    retained: bool


async def until(condition, seconds=5.0):
    """Wait until `condition()` is true, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "Waited in vain"
        await asyncio.sleep(0.005)
    return value


class Peer:
    """Another client of the broker: a device, or somebody who chats."""

    def __init__(self):
        self.heard = []
        self._acknowledged = set()
        self._client = client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.on_message = lambda _, __, m: self.heard.append(
            Heard(m.topic, m.payload.decode(errors="replace"), bool(m.retain))
        )
        client.on_subscribe = lambda _, __, mid, *___: self._acknowledged.add(mid)

    async def connect(self, broker):
        if broker.login:
            self._client.username_pw_set(*broker.login)
        await asyncio.to_thread(self._client.connect, broker.host, broker.port)
        self._client.loop_start()
        await until(self._client.is_connected)

    async def subscribe(self, topic):
        _, mid = self._client.subscribe(topic)
        await until(lambda: mid in self._acknowledged)

    async def publish(self, topic, payload, retain=False):
        """Return once the broker has it."""
        await until(self._client.publish(topic, payload, 1, retain).is_published)

    async def hear(self, count=1):
        """Wait for that many messages in all, and return their payloads."""
        await until(lambda: len(self.heard) >= count)
        return [message.payload for message in self.heard]

    async def close(self):
        self._client.disconnect()
        await asyncio.to_thread(self._client.loop_stop)


class BrokerWithPeers(EmbeddedBroker):
    def __init__(self, *arguments, **more):
        super().__init__(*arguments, **more)
        self._peers = []

    async def client(self, *topics):
        """Return a client that listens to `topics`, until the broker stops."""
        self._peers.append(peer := Peer())
        await peer.connect(self)
        for topic in topics:
            await peer.subscribe(topic)
        return peer

    async def drop_hung(self):
        """Close the connections that `hang` has stopped reading from."""

        async def drop():
            for transport in list(self._broker.transports):
                if not transport.is_reading():
                    transport.abort()

        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(drop(), self._loop))

    async def stop(self):
        while self._peers:
            await self._peers.pop().close()
        await super().stop()


@pytest.fixture
async def broker(socket_enabled):
    """Give a running broker. For a login, set `broker.login` and restart it."""
    async with BrokerWithPeers() as running:
        yield running
