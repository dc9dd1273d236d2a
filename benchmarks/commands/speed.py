"""Time everyday commands in a large home, with no model."""

import statistics
from argparse import Namespace

from benchmarks import BenchError
from benchmarks.agents import ACHAI, BUILT_IN, Agent
from benchmarks.homes import generated_home
from benchmarks.house import Site, start
from benchmarks.report import print_table, progress, share
from benchmarks.trial import chosen_agents
from demo import Json

# A sentence about a room, the entity that it moves, and the state in which that ends.
COMMANDS = [
    ("Turn on the {} Ceiling Light", "light.{}_ceiling_light", "on"),
    ("Turn off the lights in the {}", "light.{}_lamp", "off"),
    ("Close the {} Blind", "cover.{}_blind", "closed"),
    ("Turn on the {} Fan", "fan.{}_fan", "on"),
    ("Switch off the {} Plug", "switch.{}_plug", "off"),
]
ROOMS_SPOKEN_OF = 12


async def time_commands(site: Site, agent: Agent, home: Json, rooms: list[str]) -> dict[str, float]:
    """Return the ms of each command that worked without a model."""
    times = {}
    async with start(site, agent, home) as house:
        await house.say("Turn on the Kitchen Lamp")  # Untimed: loads sentences.
        for room in rooms:  # No sentence comes twice, as the built-in agent would remember it.
            for pattern, entity_id, wanted in COMMANDS:
                reply = await house.say(sentence := pattern.format(room))
                state = house.hass.states.get(entity_id.format(room.lower().replace(" ", "_")))
                if state and state.state == wanted and not reply.requests:
                    times[sentence] = reply.ms
    return times


async def run(site: Site, args: Namespace) -> None:
    home, times = generated_home(args.size), {}
    rooms = [area["name"] for area in home["areas"]]
    rooms = rooms[:: len(rooms) // ROOMS_SPOKEN_OF + 1]
    for agent in chosen_agents(args, ACHAI, BUILT_IN):
        progress(f"{args.size:,} entities: {agent.label}")
        times[agent.label] = await time_commands(site, agent, home, rooms)
    # Only commands that every agent carried out are compared: giving up is quick.
    common = set.intersection(*(set(done) for done in times.values()))
    if not common:
        counts = ", ".join(f"{label} did {len(done)}" for label, done in times.items())
        raise BenchError(f"No command was done by every agent without a model: {counts}.")
    medians = {label: statistics.median(done[s] for s in common) for label, done in times.items()}
    peer = medians.get(BUILT_IN.label)
    print_table(
        [f"{args.size:,} entities", "Done", "Median ms", "Times as fast as the built-in agent"],
        [
            [label, share(len(times[label]), len(rooms) * len(COMMANDS)), ms, peer and peer / ms]
            for label, ms in medians.items()
        ],
    )
