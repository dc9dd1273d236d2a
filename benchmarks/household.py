"""A Home Assistant that is booted whole, with every part of Achai in use."""

import asyncio
import logging
import os
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from unittest.mock import patch

from homeassistant import block_async_io
from homeassistant.auth.const import GROUP_ID_ADMIN
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import Context, SupportsResponse
from homeassistant.helpers.chat_session import DATA_CHAT_SESSION

from benchmarks import BenchError
from benchmarks.agents import ACHAI
from benchmarks.house import House, Site
from benchmarks.neighbours import Neighbours
from demo import Json, simulator
from demo.core import MEDIA_LOGGERS, running
from demo.flows import add_integration
from demo.simulator.integration import install
from demo.simulator.rooms import arrange

PAUSE_SECONDS = 3  # Longer than the quiet for which summaries wait.
QUIET_CPU_SECONDS, MOST_PAUSES = 0.04, 20


class Complaints(logging.Handler):
    """Counts the blocking calls and the errors in the log."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.blocking, self.errors = Counter(), Counter()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage().partition("\n")[0][:300]
        if "blocking call" in text:
            self.blocking[text] += 1
        elif record.levelno >= logging.ERROR and not record.name.startswith(MEDIA_LOGGERS):
            self.errors[text] += 1

    def checks(self) -> dict[str, bool]:
        return {f"Logged {n} times: {t}": False for t, n in (self.blocking + self.errors).items()}

    def prove_detection(self, folder: Path) -> None:
        """Block the loop on purpose, and then start counting."""
        self.blocking.clear()
        (folder / "configuration.yaml").read_text()
        if not self.blocking:
            raise BenchError("Home Assistant's detection of blocking calls is off.")
        self.blocking.clear()


@dataclass(frozen=True)
class Household:
    house: House
    entry: ConfigEntry
    complaints: Complaints

    @classmethod
    async def move_in(cls, house: House, around: Neighbours, complaints: Complaints) -> Self:
        """Add Achai to `house`, and connect it."""
        hass = house.hass
        house.agent_id = await ACHAI.add_to(hass, around.model)
        (entry,) = hass.config_entries.async_entries("achai")
        hass.config_entries.async_update_entry(entry, options=around.options)
        household = cls(house, entry, complaints)
        await household.connect()
        return household

    async def act(self, action: str, **fields: object) -> Json:
        """Call one of Achai's actions as the owner."""
        services, context = self.house.hass.services, Context(user_id=self.house.owner_id)
        responds = services.supports_response("achai", action) is not SupportsResponse.NONE
        return await services.async_call(
            "achai", action, fields, blocking=True, context=context, return_response=responds
        )

    async def connect(self) -> None:
        """Return once the broker and the MCP server have answered."""
        await self.house.hass.async_block_till_done()
        if problems := (await self.act("reload"))["problems"]:
            raise BenchError(" ".join(problems))

    def end_sessions(self) -> None:
        """Drop the logs that Assist keeps of any agent's chats, as five quiet minutes would."""
        sessions = self.house.hass.data.get(DATA_CHAT_SESSION, {})
        while sessions:
            sessions.popitem()[1].async_cleanup()

    async def rest(self) -> None:
        """Wait until the work in the background, such as summaries, has died down."""
        self.end_sessions()
        for _ in range(MOST_PAUSES):
            began = time.process_time()
            await asyncio.sleep(PAUSE_SECONDS)
            # Archiving uses no CPU while its model stalls, but holds the list of all chats.
            archiving = any("achai archiving" in t.get_name() for t in asyncio.all_tasks())
            if not archiving and time.process_time() - began < QUIET_CPU_SECONDS:
                break
        await self.house.hass.async_block_till_done()


@asynccontextmanager
async def booted(site: Site, home: Json, around: Neighbours) -> AsyncIterator[Household]:
    """Boot it. That can be done only once in a process."""
    folder, complaints = site.config_dir, Complaints()
    install(folder, home)
    (folder / "configuration.yaml").write_text("conversation:\n")
    logging.root.handlers.clear()  # `running` brings one that leaves out the expected warnings.
    with (
        # With `unittest` imported, Home Assistant would not watch files and imports.
        patch.object(block_async_io, "_IN_TESTS", False),
        patch.dict(os.environ, HF_ENDPOINT=site.model.base_url),  # It has nothing to download.
    ):
        async with running(folder) as core:
            hass = core.hass
            logging.root.setLevel(logging.WARNING)
            logging.root.addHandler(complaints)
            owner = await hass.auth.async_create_user("Owner", group_ids=[GROUP_ID_ADMIN])
            devices = await add_integration(hass, simulator.DOMAIN, [])
            arrange(hass, devices, home)
            house = House(hass, site, devices, "en", owner.id)
            complaints.prove_detection(folder)
            yield await Household.move_in(house, around, complaints)
