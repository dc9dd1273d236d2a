"""Run 20 chats at once while the model, broker, MCP server, phones and speakers fail at random."""

import asyncio
import statistics
import sys
import time
from argparse import Namespace
from collections import Counter
from pathlib import Path

import psutil
from homeassistant.core import Context

from benchmarks.audit import ACTING, FLAWS, Turn, audit, audit_rules_and_messages
from benchmarks.census import count_blocks, drop_cancelled_timers
from benchmarks.house import Site
from benchmarks.household import Household, booted
from benchmarks.neighbours import neighbours
from benchmarks.neighbours.journal import Journal, read_journal
from benchmarks.report import print_table, progress, require
from benchmarks.residents import NO_QUIET_HOURS
from benchmarks.traffic import FULL_MIX, ROOMS, furnished_home, open_chats
from demo.phones import hand_out_phones

LEGS = 10
# Over the second half, when all is warm. Keeping one string a turn would be twice too much.
MOST_MB, MOST_BLOCKS_A_TURN = 5, 0.5
STATUSES = ("done", "needs_approval", "failed", "unknown")
RETRY_SECONDS = (0.5, 1, 2)  # In place of Achai's, which add up to more than twelve minutes.
DELIVERY = "custom_components.achai.features.delivery.service"  # In the site's copy.
UNDER_WAY = """
    SELECT 1 FROM schedules WHERE NOT body ->> 'ended' OR body ->> 'firing' UNION ALL
    SELECT 1 FROM deliveries WHERE progress ->> 'status' IN ('sending', 'retrying')
"""
PARTS = {"Model", "Broker", "MCP server", "Phone", "Speaker"}


def row_of(label: str, turns: list[Turn]) -> list[object]:
    endings = Counter(status for turn in turns for status in turn.endings)
    flaws = Counter(flaw for turn in turns for flaw in turn.flaws)
    counts = [*(endings[status] for status in STATUSES), sum(turn.effects for turn in turns)]
    return [label, len(turns), *counts, *(flaws[flaw] for flaw in FLAWS)]


async def clear_messages(household: Household, path: Path) -> None:
    """Wait for the last reminders and retries, and then press Done on every phone."""
    hass = household.house.hass
    database = household.entry.runtime_data.shared.database
    async with asyncio.timeout(household.house.timeout):
        while await database.run(lambda sql: sql.execute(UNDER_WAY).fetchone()):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
    phones = {
        e.data["device_name"]: e.data for e in hass.config_entries.async_entries("mobile_app")
    }
    for push in await asyncio.to_thread(read_journal, path, '"pushed"'):
        press = {"action": push["buttons"][0]["action"]}
        context = Context(user_id=phones[push["by"]]["user_id"])
        hass.bus.async_fire("mobile_app_notification_action", press, context=context)


async def empty_caches(household: Household) -> None:
    """Empty what has a limit of size or age, and would be filling for much of the run."""
    hass, shared = household.house.hass, household.entry.runtime_data.shared
    shared.own_contexts._ids.clear()  # noqa: SLF001  The last 10,000.
    delivery = shared.get(sys.modules[DELIVERY].DeliveryService)
    for key in delivery.open_keys():  # A reminder that was only spoken is open for a day.
        await delivery.withdraw(key)
    delivery._closed.clear()  # noqa: SLF001  The last 1,000.
    await hass.services.async_call("tts", "clear_cache", blocking=True)
    hass.data["tts_manager"].token_to_stream.clear()
    await drop_cancelled_timers(hass)


async def run(site: Site, args: Namespace) -> None:
    path, each = site.config_dir / "journal", args.turns // LEGS // len(ROOMS)
    journal, legs = Journal(path, args.seed), []
    async with (
        neighbours(path, args.seed) as around,
        booted(site, furnished_home(), around) as household,
    ):
        hass, entry = household.house.hass, household.entry
        await hand_out_phones(hass, around.relay)
        hass.config_entries.async_update_entry(entry, options=entry.options | NO_QUIET_HOURS)
        sys.modules[DELIVERY]._RETRY_SECONDS = RETRY_SECONDS  # noqa: SLF001
        chats, done = open_chats(household, journal, args.seed), 0
        for leg in range(1, LEGS + 1):
            began = time.process_time()
            await asyncio.gather(*(chat.talk(leg * each, FULL_MIX) for chat in chats))
            await clear_messages(household, path)
            await household.rest()
            before, done = done, sum(chat.turns for chat in chats)
            ms = (time.process_time() - began) * 1000 / (done - before)
            mb = psutil.Process().memory_info().rss / 1e6
            await empty_caches(household)
            legs.append((done, mb, count_blocks(), ms))
            progress(f"{done:,} turns, {mb:.1f} MB, {legs[-1][2]:,} blocks, {ms:.1f} ms a turn")
    database = site.config_dir / "achai" / "achai.db"
    turns, faults = await asyncio.to_thread(audit, path, database)
    entries = await asyncio.to_thread(read_journal, path)
    findings = audit_rules_and_messages(entries, database, killed=False)
    kinds = sorted({turn.kind for turn in turns})
    print_table(
        ["Kind", "Turns", *STATUSES, "Effects", *FLAWS],
        [*(row_of(k, [t for t in turns if t.kind == k]) for k in kinds), row_of("All", turns)],
    )
    print_table(["Rules and messages", "Times"], sorted(findings.counts.items()))
    print_table(["Part", "Fault", "Times"], [[*key, n] for key, n in sorted(faults.items())])
    print_table(["Turns", "MB", "Python's blocks", "CPU ms a turn"], legs)
    print(f"Requests sent twice: {sum(turn.twice for turn in turns)}")
    print(f"Blocking calls: {household.complaints.blocking.total()}")
    turns_done, sizes, blocks, _ = zip(*legs[LEGS // 2 - 1 :], strict=True)
    later, mb = turns_done[-1] - turns_done[0], sizes[-1] - sizes[0]
    # A line through all the counts, as one differs from the next by as much as a leak would add.
    kept = statistics.linear_regression(turns_done, blocks).slope
    flawed = [turn for turn in turns if turn.flaws]
    spared = PARTS - {part for part, _ in faults}
    stuck = set(ACTING) - {turn.kind for turn in turns[-later:] if turn.effects}
    require(
        {
            **{f"{', '.join(turn.flaws)}: {turn}": False for turn in flawed[:10]},
            **dict.fromkeys(findings.complaints(), False),
            **household.complaints.checks(),
            f"The second half took {mb:.1f} MB more.": mb < MOST_MB,
            f"The second half left {kept:.2f} blocks a turn.": kept < MOST_BLOCKS_A_TURN,
            f"Never failed, so run more turns: {', '.join(sorted(spared))}.": not spared,
            f"No effect in the second half: {', '.join(sorted(stuck))}.": not stuck,
        }
    )
