"""A household whose Achai has a long past, and the searches that must not slow down with it."""

import asyncio
import logging
import shutil
import sqlite3
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

from homeassistant.components.websocket_api.connection import ActiveConnection
from homeassistant.helpers.json import json_bytes
from homeassistant.util.json import json_loads

from benchmarks import BenchError
from benchmarks.agents import BUILT_IN
from benchmarks.belongings import ENTITIES, ask, wait_for_vectors
from benchmarks.homes import generated_home
from benchmarks.house import Site, start
from benchmarks.household import Complaints, Household
from benchmarks.neighbours import Neighbours
from benchmarks.prose import KINDS, Prose, Size
from demo import Json

REPEATS = 9

type Use = Callable[[int], Awaitable[object]]
"""Something to time. It takes the number of its repeat."""


async def cpu_ms(work: Awaitable[object]) -> float:
    began = time.process_time()
    await work
    return (time.process_time() - began) * 1000


async def median_ms(use: Use) -> float:
    return statistics.median([await cpu_ms(use(number)) for number in range(REPEATS)])


@dataclass(frozen=True)
class Aged:
    household: Household
    prose: Prose
    path: Path

    async def restart(self, **options: object) -> None:
        """Start Achai with these options changed."""
        entries, entry = self.household.house.hass.config_entries, self.household.entry
        await entries.async_unload(entry.entry_id)
        entries.async_update_entry(entry, options=entry.options | options)
        await entries.async_setup(entry.entry_id)

    async def send(self, command: str, **fields: object) -> Json:
        """Send one of the panel's commands as the owner."""
        hass, answers = self.household.house.hass, asyncio.Queue()
        owner = await hass.auth.async_get_user(self.household.house.owner_id)
        socket = ActiveConnection(logging.getLogger(), hass, answers.put_nowait, owner, None, None)
        socket.async_handle({"id": 1, "type": f"achai/{command}"} | fields)
        answer = await answers.get()
        answer = json_loads(json_bytes(answer) if isinstance(answer, dict) else answer)
        if not answer["success"]:
            raise BenchError(f"{command} failed: {answer['error']}")
        return answer["result"]

    def searches(self) -> dict[str, Use]:
        """Return each way to search with each kind of word. They fail if they miss the rare one."""
        act, query = self.household.act, self.prose.query

        async def turn(kind: str, number: int) -> None:
            await ask(self.household, f"Tell me more about {query(kind, number, 3)}", "model")

        async def recall(kind: str, number: int) -> None:
            found = (await act("recall", query=query(kind, number, 3)))["results"]
            self.check(kind, any(self.prose.rare in hit["text"] for hit in found), "Recall")

        async def chats(kind: str, number: int) -> None:
            # Few chats have a middling word. A short page is as full in a small past as in a large.
            page = {"query": query(kind, number, 1), "limit": 3 if kind == "middling" else 50}
            found = (await self.send("chats/list", **page))["items"]
            self.check(kind, "first" in [c["conversation_id"] for c in found], "Chat search")

        async def manuals(kind: str, number: int) -> None:
            found = (await act("search_knowledge", query=query(kind, number, 3)))["results"]
            self.check(kind, any(self.prose.rare in hit["text"] for hit in found), "A search")

        # Turns come last, as they put their words into new chats.
        ways = {"Recall": recall, "Chat search": chats, "Document search": manuals}
        return {
            f"{label}, {kind} words": lambda number, way=way, kind=kind: way(kind, number)
            for label, way in (ways | {"A model's turn": turn}).items()
            for kind in KINDS
        }

    def check(self, kind: str, is_found: bool, who: str) -> None:
        if kind == "rare" and not is_found:
            raise BenchError(f"{who} missed the old text with {self.prose.rare!r}.")


@asynccontextmanager
async def aged(
    site: Site, around: Neighbours, size: Size, language: str, kept: Path | None = None
) -> AsyncIterator[Aged]:
    """Start a house with such a past. If the file `kept` exists, that is the past."""
    async with start(site, BUILT_IN, generated_home(ENTITIES)) as house:
        household = await Household.move_in(house, around, Complaints())
        await household.act("remember", text="The spare key is in the shed")
        await wait_for_vectors(household)
        await ask(household, "Turn off the Kitchen Plug")
        await ask(household, "Tell me a story", "model")
        home = Aged(household, Prose(language), site.config_dir / "achai" / "achai.db")
        await house.hass.config_entries.async_unload(household.entry.entry_id)
        await asyncio.to_thread(_install, home, size, kept)
        await home.restart(receipts_keep_days=0)
        await household.connect()
        await house.hass.async_block_till_done()
        yield home


def _install(home: Aged, size: Size, kept: Path | None) -> None:
    from benchmarks.past import Past  # noqa: PLC0415

    with closing(sqlite3.connect(home.path)) as sql, sql:
        sql.execute("PRAGMA cache_size = -500000")
        owner = sql.execute("SELECT agent, caller FROM chats").fetchone()
        model = sql.execute("SELECT model, settings FROM search_state").fetchone()
        if is_new := not (kept and kept.exists()):
            Past(sql, home.prose).write(size)
    if kept:
        shutil.copy(*((home.path, kept) if is_new else (kept, home.path)))
    with closing(sqlite3.connect(home.path)) as sql, sql:  # Each run has other ids and ports.
        sql.execute("UPDATE chats SET agent = ?, caller = ?", owner)
        sql.execute("UPDATE search_state SET model = ?, settings = ?", model)
