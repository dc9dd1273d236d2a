"""Serve the model, the relay and the broker until the input is closed. It prints the ports."""

import asyncio
import json
import logging
import sys
from pathlib import Path

from aiohttp import web

from benchmarks.neighbours.broker import keep_running
from benchmarks.neighbours.journal import Journal
from benchmarks.neighbours.model import Model
from benchmarks.neighbours.phones import add_relay
from demo import HOST
from demo.broker import EmbeddedBroker


def is_news(record: logging.LogRecord) -> bool:
    """Drop the complaints about replies to a turn that was cancelled."""
    return not (record.exc_info and isinstance(record.exc_info[1], ConnectionError))


async def serve(journal: Journal) -> None:
    add_relay(app := Model(journal).app, journal)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    await web.TCPSite(runner, HOST, 0).start()
    async with EmbeddedBroker() as broker, asyncio.TaskGroup() as tasks:
        devices = tasks.create_task(keep_running(broker, journal))
        print(json.dumps([runner.addresses[0][1], broker.port]), flush=True)
        await asyncio.to_thread(sys.stdin.read)
        devices.cancel()
    await runner.cleanup()


if __name__ == "__main__":
    logging.getLogger("aiohttp.server").addFilter(is_news)
    asyncio.run(serve(Journal(Path(sys.argv[1]), json.loads(sys.argv[2]))))
