"""Flood MQTT devices with readings while talking to Assist."""

import asyncio
import multiprocessing
import sqlite3
import statistics
import time
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack, closing
from pathlib import Path

import psutil

from benchmarks import BenchError
from benchmarks.agents import ACHAI
from benchmarks.flood import DEVICES, TOPIC, flood
from benchmarks.homes import generated_home
from benchmarks.house import House, Site, start
from benchmarks.report import print_table, progress
from demo import Json
from demo.broker import EmbeddedBroker


async def connect(house: House, options: Json) -> None:
    devices = [
        {"name": f"probe_{n}", "topic": f"{TOPIC}/{n}", "type": "int"} for n in range(DEVICES)
    ]
    hass = house.hass
    (entry,) = hass.config_entries.async_entries("achai")
    hass.config_entries.async_update_entry(entry, options=options | {"iot_devices": devices})
    await hass.async_block_till_done()
    if problems := await entry.runtime_data.reload():
        raise BenchError(" ".join(problems))


def count_readings(database: Path) -> int:
    with closing(sqlite3.connect(database)) as sql:
        return sql.execute("SELECT count(DISTINCT value) FROM readings").fetchone()[0]


async def talk(house: House, until: asyncio.Future[float]) -> tuple[list[float], int, list[float]]:
    """Return the ms of each command, how many failed, and the MB in use after each."""
    times, failed, memory = [], 0, []
    while not until.done():
        wanted, due = ("on", "off")[len(times) % 2], time.perf_counter() + 0.25
        await asyncio.sleep(0.25)
        late = (time.perf_counter() - due) * 1000  # A busy loop delays a sentence's start too.
        reply = await house.say(f"Turn {wanted} the Kitchen Lamp")
        failed += house.hass.states.get("light.kitchen_lamp").state != wanted
        times.append(reply.ms + late)
        memory.append(psutil.Process().memory_info().rss / 1e6)
    return times, failed, memory


async def run(site: Site, args: Namespace) -> None:
    total = args.rate * args.seconds
    async with AsyncExitStack() as stack:
        if args.broker:
            host, _, port = args.broker.partition(":")
            options = {"mqtt_host": host, "mqtt_port": int(port) if port.isdecimal() else 1883}
        else:
            options = (await stack.enter_async_context(EmbeddedBroker())).options
        agent = ACHAI.with_settings(args.agent)
        house = await stack.enter_async_context(start(site, agent, generated_home(500)))
        await connect(house, options)
        await house.say("Turn off the Kitchen Lamp")  # Untimed: loads sentences.
        progress(f"{total:,} readings to {DEVICES} devices")
        pool = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        sending = asyncio.wrap_future(
            pool.submit(flood, options["mqtt_host"], options["mqtt_port"], args.rate, total)
        )
        times, failed, memory = await talk(house, sending)
        seconds = await sending
        await asyncio.sleep(2)
        stored = await asyncio.to_thread(count_readings, site.config_dir / "achai" / "achai.db")
    print_table(
        ["Measure", "Result"],
        [
            ["Readings sent", f"{total:,} in {seconds:.1f} s"],
            ["Stored 2 s later", f"{stored:,}"],
            [
                "MB after each quarter",
                ", ".join(f"{memory[(len(memory) - 1) * q // 4]:.1f}" for q in (1, 2, 3, 4)),
            ],
            ["Commands done meanwhile", f"{len(times) - failed} of {len(times)}"],
            ["Median ms", statistics.median(times)],
            ["Slowest ms", max(times)],
        ],
    )
    if stored != total or failed:
        raise BenchError(f"{total - stored:,} readings were not stored; {failed} commands failed.")
