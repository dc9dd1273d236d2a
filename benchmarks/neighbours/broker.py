"""A real broker, with a sign that takes commands and a probe that sends readings."""

import asyncio
import itertools

from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.neighbours import COMMAND_TOPIC, READING_TOPIC
from benchmarks.neighbours.journal import Journal
from demo.broker import EmbeddedBroker

CHANCES = {"crash": 0.004, "hang": 0.002}  # After each command.
HANG_SECONDS = 5  # Longer than Achai waits for an acknowledgement.
READING_SECONDS = 0.2


async def send_readings(client: Client) -> None:
    for number in itertools.count():
        await asyncio.sleep(READING_SECONDS)
        client.publish(READING_TOPIC, number)


async def play_devices(broker: EmbeddedBroker, journal: Journal) -> None:
    """Return when the broker is to crash."""
    loop, faults = asyncio.get_running_loop(), asyncio.Queue()

    def obey(job: str) -> None:
        journal.note(effect=job)
        if fault := journal.draw_fault("Broker", job, CHANCES):
            faults.put_nowait(fault)

    client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
    client.on_connect = lambda *_: client.subscribe(COMMAND_TOPIC)
    client.on_message = lambda _, __, m: loop.call_soon_threadsafe(obey, m.payload.decode())
    await asyncio.to_thread(client.connect, broker.host, broker.port)
    client.loop_start()
    sending = asyncio.create_task(send_readings(client))
    try:
        if await faults.get() == "hang":
            await broker.hang()
            await asyncio.sleep(HANG_SECONDS)
    finally:
        sending.cancel()
        client.disconnect()
        await asyncio.to_thread(client.loop_stop)


async def keep_running(broker: EmbeddedBroker, journal: Journal) -> None:
    while True:
        await play_devices(broker, journal)
        await broker.restart()
