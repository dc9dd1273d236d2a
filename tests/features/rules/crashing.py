"""Kill a real process at each step of a rule's run, and count what was doubled or lost.

Run as `python -m tests.features.rules.crashing FOLDER`. Each life first finishes what the last one
left. It then keeps a rule for once, whose wait has run out, and is killed as that rule switches a
plug on for a while and sends a message.
"""

# isort: off
from tests.features.receipts import crashing
# isort: on

import asyncio
import gc
import itertools
import json
import shutil
import sys
from collections import Counter
from pathlib import Path

from homeassistant import loader
from homeassistant.config_entries import ConfigSubentryDataWithId
from homeassistant.core import Context
from homeassistant.helpers import aiohttp_client, frame
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import (
    MockConfigEntry,
    MockUser,
    async_test_home_assistant,
)

from custom_components.achai.features.rules.rule import Tell
from tests.features.delivery.conftest import NO_QUIET_HOURS
from tests.house import House

from .keeping import DOOR, keep, on, report, told, when_open

PLUG = "switch.plug"


class Life(crashing.Life):
    async def live(self):
        shutil.rmtree(self.folder / "config/.storage", ignore_errors=True)
        async with async_test_home_assistant(config_dir=str(self.folder / "config")) as hass:
            house = await self.move_in(hass, None)
            await hass.async_block_till_done()
            messages = [text for text in await told(house) if f"Round {self.round}." in text]
            left = house.sql("SELECT body ->> 'is_spent' FROM rules")
            self.note("found", messages=messages, rules=len(left))
            await self.let_time_pass(house, "put_backs", "$.due", 1)
            self.note("plug", state=house.state(PLUG))
            self.round = self.number
            await report(house, DOOR, "off")
            tell = Tell(f"Round {self.round}.")
            await keep(house, when_open(on(PLUG), tell, stays=600, seconds=600, once=True))
            await report(house, DOOR, "on")
            await self.let_time_pass(house, "rules", '$.progress.waits."0"', 1, is_armed=True)
            await told(house)
            self.passed = None
            await hass.async_stop(force=True)

    async def let_time_pass(self, house, table, path, due, is_armed=False):
        """Move what is stored into the past while Achai is stopped."""
        await house.hass.async_block_till_done()
        if not house.sql(f"SELECT 1 FROM {table}"):
            return
        await house.hass.config_entries.async_unload(house.entry.entry_id)
        house.sql(f"UPDATE {table} SET body = json_set(body, ?, ?)", path, due)
        if is_armed:
            self.passed = itertools.count()
        await house.restart()
        await asyncio.sleep(0)
        await house.hass.async_block_till_done()

    async def move_in(self, hass, server):
        frame.async_setup(hass)
        hass.data.pop(loader.DATA_CUSTOM_COMPONENTS)
        for domain in ("homeassistant", "conversation", "switch"):
            assert await async_setup_component(hass, domain, {})
        house = House(hass, server, MockUser(id="ann", name="Ann", is_owner=True).add_to_hass(hass))
        # The devices are in no registry, as that is made anew in each life.
        switched = crashing.journal_of(self.folder, "switched")
        for entity_id, state in ((DOOR, "on"), (PLUG, switched[-1]["to"] if switched else "off")):
            hass.states.async_set(entity_id, state)
            house.expose(entity_id)

        async def switch(call):
            state = call.service.removeprefix("turn_")
            self.reach("before an effect")
            self.note("switched", to=state)
            self.reach("after an effect")
            hass.states.async_set(PLUG, state, context=Context())

        for service in ("turn_on", "turn_off"):
            hass.services.async_register("switch", service, switch)
        agent = ConfigSubentryDataWithId(
            subentry_id="agent",
            subentry_type="conversation",
            title="Achai",
            data={},
            unique_id=None,
        )
        options = {"embedding": "off"} | NO_QUIET_HOURS
        house.entry = MockConfigEntry(domain="achai", options=options, subentries_data=[agent])
        house.entry.add_to_hass(hass)
        assert await hass.config_entries.async_setup(house.entry.entry_id)
        return house


def main(folder, stride):
    (folder / "config").mkdir(parents=True)
    (folder / "journal").touch()
    aiohttp_client._async_make_resolver = lambda _: crashing.Resolver()  # noqa: SLF001
    crashing.parse_sentences_once()
    asyncio.run(Life(folder, 0).live())  # Imports all that a life needs.
    gc.freeze()
    for number in itertools.count(1):
        if not crashing.life_was_killed(Life, folder, number, (number - 1) * stride):
            break
    switched = crashing.journal_of(folder, "switched")
    counts = Counter((line["round"], line["to"]) for line in switched)
    found = crashing.journal_of(folder, "found")[1:]
    return {
        "kills": Counter(note["at"] for note in crashing.journal_of(folder, "killed")),
        "doubled": [key for key, count in counts.items() if count > 1]
        + [line for line in found if len(set(line["messages"])) < len(line["messages"])],
        "untold": [line for line in found if not line["messages"] or line["rules"]],
        "left on": [line for line in crashing.journal_of(folder, "plug") if line["state"] != "off"],
    }


if __name__ == "__main__":
    sys.stdout.write(json.dumps(main(Path(sys.argv[1]), int(sys.argv[2]))))
