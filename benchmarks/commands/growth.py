"""Compare costs with the usual and ten times the chats, receipts, memories, skills, devices."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

from homeassistant.helpers import entity_registry as er

from benchmarks import belongings
from benchmarks.aged import Use, aged, cpu_ms, median_ms
from benchmarks.agents import BUILT_IN
from benchmarks.belongings import ask, remark, word
from benchmarks.census import count_blocks
from benchmarks.homes import generated_home
from benchmarks.house import Site, start
from benchmarks.household import Complaints, Household
from benchmarks.neighbours import Neighbours, neighbours
from benchmarks.neighbours.model import order
from benchmarks.prose import Size
from benchmarks.report import print_table, progress, require

TIMES = 10
MOST_TIMES = 15  # What is in proportion comes out near 10, give or take noise; a square near 100.
MOST_TIMES_SEARCHING = 2
ROUNDS = 3  # The quietest counts.
SEARCHES = ("A model's turn", "Recall", "Chat search")
FILLINGS = {
    "Adding all MQTT devices": belongings.add_devices,
    "Adding all skills": belongings.add_skills,
    "Adding all memories": belongings.add_memories,
    "Holding all chats": belongings.add_chats,
}


def uses_of(household: Household) -> dict[str, Use]:
    act, hass, entry = household.act, household.house.hass, household.entry
    say = partial(ask, household)

    async def start_again(_: int) -> None:
        await hass.config_entries.async_reload(entry.entry_id)
        await household.connect()
        await say("Is the Kitchen Lamp on?")

    async def rename(number: int) -> None:
        er.async_get(hass).async_update_entity("fan.den_fan", name=f"{word(number)} fan")
        await hass.async_block_till_done()
        await say(f"Turn on the {word(number)} fan")

    async def undo(number: int) -> None:
        done = await say(f"Set the Office Lamp to {number + 1} percent")
        await act("undo", request_id=done["request_id"])

    async def forget(number: int) -> None:
        saved = await act("remember", text=remark(100_000 + number))
        await act("forget", id=saved["id"])

    return {
        "Reloading, and a first turn": start_again,
        "A command": lambda n: say(f"Set the Bedroom Lamp to {n + 1} percent"),
        "A command to an MQTT device": lambda n: say(f"Turn on the {word(n)} pump"),
        "A skill's phrase": lambda n: say(f"{word(n)} hour"),
        "A model's turn": lambda n: say(f"Why does {word(n)} look after the garden?", "model"),
        "A model's turn with a call": lambda n: say(
            order("light__HassLightSet", name="Den Lamp", brightness=n + 1), "model"
        ),
        "Renaming a device, and a command": rename,
        "A command, and undoing it": undo,
        "Recalling": lambda n: act("recall", query=remark(n)),
        "Remembering and forgetting": forget,
        "Exporting all memories": lambda _: act("export_memory"),
        "Finding a request's receipts": lambda n: act("list_receipts", request_id=f"{n} 0"),
        "Clearing a chat": lambda n: act("clear_chat", conversation_id=f"chat{n}"),
    }


async def measure(site: Site, around: Neighbours, times: int) -> dict[str, float]:
    costs = {}
    async with start(site, BUILT_IN, generated_home(belongings.ENTITIES * times)) as house:
        household = await Household.move_in(house, around, Complaints())
        for label, fill in FILLINGS.items():
            progress(f"{times} × the usual: {label}")
            costs[f"{label}, ms"] = await cpu_ms(fill(household, times))
        for label, use in uses_of(household).items():
            costs[f"{label}, ms"] = await median_ms(use)
        loaded = count_blocks()
        await house.hass.config_entries.async_unload(household.entry.entry_id)
        costs["Python's blocks that unloading frees"] = loaded - count_blocks()
        costs["The database, MB"] = (site.config_dir / "achai" / "achai.db").stat().st_size / 1e6
    return costs


async def measure_searches(site: Site, around: Neighbours, size: Size) -> dict[str, float]:
    costs = {}
    for language in ("en", "zh"):
        progress(f"{size.messages:,} messages: {language}")
        async with aged(site, around, size, language) as home:
            for how in ("vectors", "keywords only"):
                await home.household.rest()  # What a start does in the background must not count.
                for label, use in home.searches().items():
                    if how == "vectors" or not label.startswith("Chat"):
                        rounds = [await median_ms(use) for _ in range(ROUNDS)]
                        costs[f"{label} ({language}, {how}), ms"] = min(rounds)
                await home.restart(embedding="off")
    return costs


def compare(usual: dict[str, float], grown: dict[str, float]) -> dict[str, float]:
    ratios = {label: grown[label] / usual[label] for label in usual}
    print_table(
        ["Cost", "Usual", f"{TIMES} × the usual", "Ratio"],
        [[label, usual[label], grown[label], ratio] for label, ratio in ratios.items()],
    )
    return ratios


async def run(site: Site, args: Namespace) -> None:
    count = args.messages
    size = Size(count, facts=count // 10, receipts=count, manuals=max(count // 500, 1))
    async with neighbours(site.config_dir / "journal") as everything:
        around = replace(everything, options=everything.options | {"mcp_servers": {}})
        ratios = compare(*[await measure_searches(site, around, size * n) for n in (1, TIMES)])
        if not args.searches_only:
            ratios |= compare(*[await measure(site, around, times) for times in (1, TIMES)])
    require(
        {
            f"{label}: {ratio:.1f} times as much.": ratio
            <= (MOST_TIMES_SEARCHING if label.startswith(SEARCHES) else MOST_TIMES)
            for label, ratio in ratios.items()
        }
    )
