"""Run 20 chats at once while the model, the broker and an MCP server fail at random."""

import asyncio
import time
from argparse import Namespace
from collections import Counter

import psutil

from benchmarks.audit import ACTING, FLAWS, Turn, audit
from benchmarks.census import count_blocks
from benchmarks.house import Site
from benchmarks.household import booted
from benchmarks.neighbours import neighbours
from benchmarks.neighbours.journal import Journal
from benchmarks.report import print_table, progress, require
from benchmarks.traffic import ROOMS, home_with_locks, open_chats

LEGS = 10
# Over the second half, when all is warm. Keeping one string a turn would be twice too much.
MOST_MB, MOST_BLOCKS_A_TURN = 5, 0.5
STATUSES = ("done", "needs_approval", "failed", "unknown")


def row_of(label: str, turns: list[Turn]) -> list[object]:
    endings = Counter(status for turn in turns for status in turn.endings)
    flaws = Counter(flaw for turn in turns for flaw in turn.flaws)
    counts = [*(endings[status] for status in STATUSES), sum(turn.effects for turn in turns)]
    return [label, len(turns), *counts, *(flaws[flaw] for flaw in FLAWS)]


async def run(site: Site, args: Namespace) -> None:
    path, each = site.config_dir / "journal", args.turns // LEGS // len(ROOMS)
    journal, legs = Journal(path), []
    async with (
        neighbours(path, args.seed) as around,
        booted(site, home_with_locks(), around) as household,
    ):
        chats = open_chats(household, journal, args.seed)
        for leg in range(1, LEGS + 1):
            began = time.process_time()
            await asyncio.gather(*(chat.talk(each) for chat in chats))
            await household.rest()
            ms = (time.process_time() - began) * 1000 / each / len(chats)
            mb = psutil.Process().memory_info().rss / 1e6
            legs.append((leg * each * len(chats), mb, count_blocks(), ms))
            progress(f"{legs[-1][0]:,} turns, {mb:.1f} MB")
    turns, faults = await asyncio.to_thread(audit, path, site.config_dir / "achai" / "achai.db")
    kinds = sorted({turn.kind for turn in turns})
    print_table(
        ["Kind", "Turns", *STATUSES, "Effects", *FLAWS],
        [*(row_of(k, [t for t in turns if t.kind == k]) for k in kinds), row_of("All", turns)],
    )
    print_table(["Part", "Fault", "Times"], [[*key, n] for key, n in sorted(faults.items())])
    print_table(["Turns", "MB", "Python's blocks", "CPU ms a turn"], legs)
    print(f"Requests sent twice: {sum(turn.twice for turn in turns)}")
    print(f"Blocking calls: {household.complaints.blocking.total()}")
    later, mb, blocks, _ = (b - a for a, b in zip(legs[LEGS // 2 - 1], legs[-1], strict=True))
    flawed = [turn for turn in turns if turn.flaws]
    spared = {"Model", "Broker", "MCP server"} - {part for part, _ in faults}
    stuck = set(ACTING) - {turn.kind for turn in turns[-later:] if turn.effects}
    require(
        {
            **{f"{', '.join(turn.flaws)}: {turn}": False for turn in flawed[:10]},
            **household.complaints.checks(),
            f"The second half took {mb:.1f} MB more.": mb < MOST_MB,
            f"The second half left {blocks:,} blocks.": blocks < later * MOST_BLOCKS_A_TURN,
            f"Never failed, so run more turns: {', '.join(sorted(spared))}.": not spared,
            f"No effect in the second half: {', '.join(sorted(stuck))}.": not stuck,
        }
    )
