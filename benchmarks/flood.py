"""Publish numbered readings at a steady rate, from a process of its own."""

import time

from paho.mqtt.client import CallbackAPIVersion, Client

DEVICES = 20
TOPIC = "achai/bench"


def flood(host: str, port: int, rate: int, total: int) -> float:
    """Return how many seconds it took."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect(host, port)
    client.loop_start()
    began = time.monotonic()
    for number in range(total):
        time.sleep(max(0, began + number / rate - time.monotonic()))
        sent = client.publish(f"{TOPIC}/{number % DEVICES}", number)
    sent.wait_for_publish(60)
    seconds = time.monotonic() - began
    client.disconnect()
    client.loop_stop()
    return seconds
