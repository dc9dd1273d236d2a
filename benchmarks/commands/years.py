"""Time everyday work in a busy family's database of five years."""

import time
from argparse import Namespace
from dataclasses import replace
from functools import partial
from unittest.mock import patch

from benchmarks.aged import Aged, Use, aged, cpu_ms, median_ms
from benchmarks.belongings import ask
from benchmarks.house import Site
from benchmarks.neighbours import neighbours
from benchmarks.prose import Size
from benchmarks.report import print_table, progress

SIZE = Size(messages=200_000, facts=2000, receipts=500_000, manuals=200)
DAYS = 5 * 365


def uses_of(home: Aged) -> dict[str, Use]:
    act, say, prose = home.household.act, partial(ask, home.household), home.prose

    async def undo(number: int) -> None:
        await say(f"Set the Office Lamp to {number + 1} percent", conversation_id="undo")
        await say("Undo that", conversation_id="undo")

    async def undo_by_id(number: int) -> None:
        done = await say(f"Set the Den Lamp to {number + 1} percent")
        await act("undo", request_id=done["request_id"])

    async def forget(number: int) -> None:
        fact = f"The {prose.query('middling', number, 1)} code is kept in box {number + 100}"
        await say(f"Remember that {fact}", conversation_id=f"told{number}")
        (found,) = (await act("recall", query=fact, limit=1))["results"]
        await act("forget", id=found["id"])

    async def open_chat(_: int) -> None:
        chats = (await home.send("chats/list", query=prose.rare))["items"]
        await home.send("chats/get", chat_id=chats[-1]["chat_id"])

    async def delete_chat(number: int) -> None:
        chats = (await home.send("chats/list", cursor=1000 * (number + 1), limit=1))["items"]
        await home.send("chats/delete", chat_id=chats[0]["chat_id"])

    return {
        "A command": lambda n: say(f"Set the Bedroom Lamp to {n + 1} percent"),
        **home.searches(),
        "A model's turn in the longest chat": lambda _: say(
            "Tell me a story", "model", conversation_id="endless"
        ),
        "The list of chats": lambda _: home.send("chats/list"),
        "Finding and opening the oldest chat": open_chat,
        "The list of receipts": lambda _: home.send("receipts/list"),
        "The list of memories": lambda _: home.send("memories/list"),
        "The list of facts": lambda _: home.send("memories/list", kind="fact"),
        "Status and usage": lambda _: act("status"),
        "A request's receipts": lambda n: act("list_receipts", request_id=f"old{n}"),
        "A command, and undoing it": undo,
        "A command, and undoing it by its id": undo_by_id,
        "Why is that on?": lambda _: say("Why is the Bedroom Lamp on?"),
        "Telling, finding and forgetting a fact": forget,
        "Deleting an old chat": delete_chat,
    }


async def run(site: Site, args: Namespace) -> None:
    kept = args.keep and args.keep / f"years-{args.language}.db"
    rows, jobs = [], []
    async with neighbours(site.config_dir / "journal") as everything:
        around = replace(everything, options=everything.options | {"mcp_servers": {}})
        progress("Writing five years")
        async with aged(site, around, SIZE, args.language, kept) as home:
            house = home.household.house
            database = type(home.household.entry.runtime_data.shared.database)
            transact = database._transact  # noqa: SLF001

            def timed(self: object, job: object, sync: bool) -> object:
                began = time.thread_time()
                try:
                    return transact(self, job, sync)
                finally:
                    name = getattr(getattr(job, "func", job), "__qualname__", "")
                    jobs.append(((time.thread_time() - began) * 1000, name.split(".<")[0]))

            async def restart(**options: object) -> None:
                await home.restart(**options)
                await house.hass.async_block_till_done()

            def note(label: str, ms: float) -> None:
                rows.append([label, ms, *max(jobs, default=(0.0, ""))])
                progress(label)
                jobs.clear()

            with patch.object(database, "_transact", timed):
                note("The start", await cpu_ms(restart()))
                for label, use in uses_of(home).items():
                    note(label, await median_ms(use))
                clear = home.household.act("clear_chat", conversation_id="endless")
                note("Deleting the longest chat, of 20,000 messages", await cpu_ms(clear))
                days = {"receipts_keep_days": DAYS - 1, "memory_keep_days": DAYS - 1}
                began = time.process_time()
                await restart(**days)
                await home.household.rest()
                note("A start that cleans up a day", (time.process_time() - began) * 1000)
            megabytes = home.path.stat().st_size / 1e6
    print_table(["What", "CPU ms", "Longest database job, CPU ms", "That job"], rows)
    print(f"The database has {megabytes:,.0f} MB.")
