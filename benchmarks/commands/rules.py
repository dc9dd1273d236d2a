"""Time commands and unrelated state changes, with many rules and with none."""

import gc
import statistics
import time
from argparse import Namespace
from itertools import cycle, islice

from homeassistant.core import Context
from homeassistant.helpers.event import async_track_state_change_event

from benchmarks import BenchError
from benchmarks.agents import ACHAI
from benchmarks.homes import generated_home
from benchmarks.house import House, Site, start
from benchmarks.report import print_table, progress, require
from demo import Json

BATCHES, CHANGES = 25, 200
SPOKEN_OF = 20
QUIETEST = 5


def rule_for(room: str, number: int) -> Json:
    """Return one of five kinds of rule about a room. One in ten is a house rule."""
    key = room.lower().replace(" ", "_")
    plug = {"type": "Situation", "entities": [f"switch.{key}_plug"], "states": ["on"]}
    fan_on = {"type": "Action", "tool": "intent__HassTurnOn", "arguments": {"name": f"{room} Fan"}}
    tell = {"type": "Tell", "text": f"Rule {number}"}
    begins = {"type": "Begins", "situation": plug}
    if number % 10 == 0:
        limit = {"forbids": "setting", "setting": "brightness", "above": 50 + number / 100}
        return {"type": "HouseRule", "entities": [f"light.{key}_lamp"]} | limit
    dark = {"type": "Period", "after": {"type": "TimeOfDay", "at": "sunset"}}
    kinds: list[Json] = [
        {"when": begins},
        {"when": begins | {"seconds": 600}},
        {"when": begins, "conditions": [dark], "seconds": 300},
        {"when": {"type": "TimeOfDay", "at": f"{(time.gmtime().tm_hour + 12) % 24:02}:00"}},
    ]
    return {"type": "Rule", "then": [fan_on, tell]} | kinds[number % len(kinds)]


async def act(house: House, action: str, **fields: object) -> Json:
    response = await house.hass.services.async_call(
        "achai", action, fields, True, Context(house.owner_id), return_response=True
    )
    await house.hass.async_block_till_done()
    if not isinstance(response, dict) or response.get("status") == "failed":
        raise BenchError(f"achai.{action} failed: {response}")
    return response


async def keep_rules(house: House, rooms: list[str], count: int) -> None:
    progress(f"Keeping {count} rules")
    for number, room in enumerate(islice(cycle(rooms), count)):
        arguments = {"rule": rule_for(room, number)}
        asked = await act(house, "call_tool", tool="rules__keep", arguments=arguments)
        await act(house, "ask", text="yes", conversation_id=asked["conversation_id"])


async def measure(house: House, rooms: list[str]) -> tuple[float, float]:
    """Return the median ms of a command, and the µs of a state change that no rule watches."""
    times = []
    gc.collect()
    for state in ("on", "off"):  # Untimed: the rules have just changed.
        await house.say(f"Turn {state} the {rooms[0]} Ceiling Light")
    for room in rooms:
        for state in ("on", "off"):
            reply = await house.say(f"Turn {state} the {room} Ceiling Light")
            if reply.error or reply.requests:
                raise BenchError(f"A command was not carried out: {reply.speech}")
            times.append(reply.ms)
    batches = []
    for _ in range(BATCHES):
        began = time.perf_counter()
        for number in range(CHANGES):
            house.hass.states.async_set("sensor.unrelated", str(number))
        await house.hass.async_block_till_done()
        batches.append(time.perf_counter() - began)
    return statistics.median(times), statistics.median(batches) * 1e6 / CHANGES


async def run(site: Site, args: Namespace) -> None:
    home = generated_home(args.size)
    rooms = [area["name"] for area in home["areas"]][:-1]  # The last may be half furnished.
    async with start(site, ACHAI, home) as house:
        # Any home has an automation, and with its first HA begins to filter changes.
        async_track_state_change_event(house.hass, "sun.sun", lambda _: None)
        await keep_rules(house, rooms, args.rules)
        (entry,), began = house.hass.config_entries.async_entries("achai"), time.perf_counter()
        await house.hass.config_entries.async_reload(entry.entry_id)
        await house.hass.async_block_till_done()
        progress(f"Reloading with them took {time.perf_counter() - began:.2f} s")
        many, none = [], []
        for _ in range(args.rounds):  # In turns, so that a busy machine slows both alike.
            ids = [rule["id"] for rule in (await act(house, "list_rules"))["rules"]]
            if len(ids) != args.rules:
                raise BenchError(f"{len(ids)} of {args.rules} rules are kept.")
            many.append(await measure(house, rooms[:SPOKEN_OF]))
            deleted = await act(house, "call_tool", tool="rules__delete", arguments={"ids": ids})
            none.append(await measure(house, rooms[:SPOKEN_OF]))
            await act(house, "undo", request_id=deleted["request_id"])
    rows, ratios = [], []
    for column, label in enumerate(("A command, ms", "An unrelated state change, µs")):
        # Other work only ever adds time, so the quietest rounds are compared.
        a, b = (
            statistics.mean(sorted(r[column] for r in side)[:QUIETEST]) for side in (none, many)
        )
        ratios.append(b / a)
        rows.append([label, f"{a:.2f}", f"{b:.2f}", f"{b / a - 1:+.1%}"])
    print_table([f"{args.size:,} entities", "No rules", f"{args.rules} rules", "Added"], rows)
    require(
        {
            "The rules add 10% or more to a command.": ratios[0] < 1.1,
            "The rules add more than noise, 5%, to a state change.": ratios[1] < 1.05,
        }
    )
