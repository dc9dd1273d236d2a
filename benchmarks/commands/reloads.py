"""Reload Achai again and again, using it in between, and count what is left behind."""

import asyncio
from argparse import Namespace

from benchmarks import BenchError
from benchmarks.audit import audit
from benchmarks.census import Census, take_census
from benchmarks.house import Site
from benchmarks.household import Household, booted
from benchmarks.neighbours import neighbours
from benchmarks.neighbours.journal import Journal
from benchmarks.report import print_table, progress, require
from benchmarks.traffic import Chat, furnished_home, open_chats

WARM_UPS = 4  # They fill caches, and import what is imported on first need.
TURNS = 2  # Of each chat, after each reload.
# These come and go with Home Assistant's caches. A leak leaves one a reload, in both halves.
LOOSE = "All objects"


async def reload_and_use(household: Household, chats: list[Chat], number: int) -> None:
    """Reload by turns as the button does, and as a change of options does."""
    entries, entry = household.house.hass.config_entries, household.entry
    before = entry.runtime_data
    if number % 2:
        entries.async_update_entry(entry, options=entry.options | {"iot_keep_days": number})
    else:
        await entries.async_reload(entry.entry_id)
    await household.connect()
    if entry.runtime_data is before:
        raise BenchError("Achai was not reloaded.")
    await asyncio.gather(*(chat.talk(chat.turns + TURNS) for chat in chats))
    household.end_sessions()


async def count_unloaded(household: Household) -> Census:
    hass = household.house.hass
    await hass.config_entries.async_unload(household.entry.entry_id)
    await household.rest()
    census = await take_census(hass)
    await hass.config_entries.async_setup(household.entry.entry_id)
    return census


async def run(site: Site, args: Namespace) -> None:
    path, half = site.config_dir / "journal", args.times // 2
    async with (
        neighbours(path) as around,
        booted(site, furnished_home(), around) as household,
    ):
        chats = open_chats(household, Journal(path), seed=1)
        for number in range(WARM_UPS):
            await reload_and_use(household, chats, number)
        before = await count_unloaded(household)
        for number in range(args.times):
            if number == half:
                midway = await count_unloaded(household)
            progress(f"Reload {number + 1} of {args.times}")
            await reload_and_use(household, chats, number)
        loaded = await take_census(household.house.hass)
        after = await count_unloaded(household)
    turns, _ = await asyncio.to_thread(audit, path, site.config_dir / "achai" / "achai.db")
    print_table(
        ["Count", "Unloaded, before", f"After {half}", f"After {args.times}", "Loaded"],
        [[kind, *(c[kind].total() for c in (before, midway, after, loaded))] for kind in before],
    )
    print(f"Turns in between: {len(turns):,}")
    steady = (midway[LOOSE] - before[LOOSE]) & (after[LOOSE] - midway[LOOSE])
    left = {
        f"{kind}: {more:,} more of {name}.": kind == LOOSE and steady[name] < half
        for kind in before
        for name, more in (after[kind] - before[kind]).items()
    }
    flawed = {f"{', '.join(turn.flaws)}: {turn}": False for turn in turns if turn.flaws}
    require(left | flawed | household.complaints.checks())
