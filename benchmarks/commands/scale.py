"""Measure what a turn that needs the model costs as the home grows."""

import json
import statistics
from argparse import Namespace

from homeassistant.helpers import entity_registry as er

from benchmarks import BenchError
from benchmarks.agents import ACHAI, ACHAI_WITHOUT_REFLEXES, LLAMA_CPP
from benchmarks.chats import open_chats, watched
from benchmarks.homes import generated_home
from benchmarks.house import House, Site, start
from benchmarks.memory import index_megabytes
from benchmarks.report import print_table, progress
from benchmarks.stub import Request
from benchmarks.trial import chosen_agents
from demo import Json
from demo.mock_script import text_of

TO_REQUEST, STALL = "To request, ms", "Longest stall, ms"


def fixed_part(request: Request, tool_count: int) -> bytes:
    """Return the leading tools and the system prompt: what a server can cache."""
    leading = request.body.get("tools", [])[:tool_count]
    tools = json.dumps(leading, ensure_ascii=False, separators=(",", ":"))
    first = request.body["messages"][0]
    return (tools + (text_of(first) if first["role"] == "system" else "")).encode()


async def unfiltered_look(house: House) -> int:
    """Return the bytes that the model gets when it asks for the state of everything."""
    house.stub.script = [[{"name": "GetLiveContext", "arguments": {}}]]
    messages = (await watched(house, "Is anything odd at home?")).requests[-1].body["messages"]
    results = "".join(text_of(message) for message in messages if message["role"] == "tool")
    # An error would pass for a very small result.
    if not any(entity.spec["name"] in results for entity in house.entities.values()):
        raise BenchError(f"{house.agent_id} answered GetLiveContext with {results[:200]!r}.")
    return len(results.encode())


async def stall_after_rename(house: House) -> float:
    stalls = []
    for number in range(5):
        er.async_get(house.hass).async_update_entity("light.kitchen_lamp", name=f"Lava {number}")
        await house.hass.async_block_till_done()
        stalls.append((await watched(house, "Why is the lava lamp so dim?")).stall_ms)
    return statistics.median(stalls)


async def measure(house: House) -> Json:
    cold = await watched(house, "What can you do?")
    openings = await open_chats(house)
    # Tools that one sentence adds at the end are no part of it. `cache` counts what they cost.
    always = min(len(opening.requests[0].body.get("tools", [])) for opening in openings)
    fixed = {fixed_part(opening.requests[0], always) for opening in openings}
    return {
        "First request, bytes": max(opening.requests[0].size for opening in openings),
        "Its fixed part, bytes": max(map(len, fixed)),
        "Fixed part identical": len(fixed) == 1,
        "Unfiltered look, bytes": await unfiltered_look(house),
        TO_REQUEST: statistics.median(opening.to_request_ms for opening in openings),
        STALL: statistics.median(opening.stall_ms for opening in openings),
        "Stall of the first turn, ms": cold.stall_ms,
        "Stall after a rename, ms": await stall_after_rename(house),
    }


async def run(site: Site, args: Namespace) -> None:
    rows = []
    for size in args.sizes:
        measured = {}
        for agent in chosen_agents(args, ACHAI, ACHAI_WITHOUT_REFLEXES, LLAMA_CPP):
            progress(f"{size:,} entities: {agent.label}")
            home = generated_home(size, language=args.language)
            async with start(site, agent, home, args.language) as house:
                row = measured[agent.label] = await measure(house)
                row["Index, MB"] = index_megabytes(house) if agent.domain == "achai" else None
        peer = measured.get(LLAMA_CPP.label)
        for label, row in measured.items():
            ratios = {
                f"{name}: llama_cpp's ÷ this": peer and peer[key] / row[key]
                for name, key in (("To request", TO_REQUEST), ("Stall", STALL))
            }
            rows.append({"Entities": size, "Agent": label} | row | ratios)
    print_table(list(rows[0]), [list(row.values()) for row in rows])
