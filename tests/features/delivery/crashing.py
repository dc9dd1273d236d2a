"""Kill a real process around each step of a delivery, and count what was lost or doubled.

Run as `python -m tests.features.delivery.crashing FOLDER STEPS`, where STEPS is `all` or `ways`.
Each life finishes what the last one left, and sends again what that one had no receipt for. It
then sends to a person and to a room, and is killed on the way.
"""

# isort: off
from tests.features.receipts import crashing
# isort: on

import asyncio
import gc
import itertools
import json
import os
import shutil
import signal
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer
from homeassistant import loader
from homeassistant.config_entries import ConfigSubentryDataWithId
from homeassistant.helpers import aiohttp_client, frame
from homeassistant.helpers import area_registry as ar
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import (
    MockConfigEntry,
    MockUser,
    async_test_home_assistant,
)

from custom_components.achai.features.base.messages import Message, Recipient
from tests.house import House

from .conftest import NO_QUIET_HOURS, delivery_of, notifications
from .devices import add_satellite, settle

RECIPIENTS = (Recipient("person", "ann", "Ann"), Recipient("area", "kitchen", "Kitchen"))


WAYS = [f"{when} the {way}" for way in ("push", "speech") for when in ("before", "after")]
COMMITS = ["before a commit", "after a commit"]


class Life(crashing.Life):
    def reach(self, boundary):
        """Count each kind apart, as the push and the panel's commits come in any order."""
        if self.passed is not None:
            self.passed[boundary] += 1
            if (boundary, self.passed[boundary]) == self.boundary:
                self.note("killed", at=boundary)
                os.kill(os.getpid(), signal.SIGKILL)

    def arrive(self, way, text, **more):
        self.reach(f"before the {way}")
        self.note(way, text=text, **more)
        self.reach(f"after the {way}")

    async def relay(self, request):
        push = await request.json()
        self.arrive("push", push["message"], tag=push["data"]["tag"])
        return web.json_response({}, status=201)

    async def announce(self, announcement):
        self.arrive("speech", announcement.message)

    async def live(self):
        shutil.rmtree(self.folder / "config/.storage", ignore_errors=True)
        app = web.Application()
        app.router.add_post("/", self.relay)
        async with (
            async_test_home_assistant(config_dir=str(self.folder / "config")) as hass,
            TestServer(app) as relay,
        ):
            house = await self.move_in(hass, relay)
            await settle(hass)
            if self.number:
                await self.send(house)
            for text in notifications(hass):
                self.note("notification", text=text.strip("`"))
            self.round, self.passed = self.number, Counter()
            await self.send(house)
            self.passed = None
            await hass.async_stop(force=True)

    async def move_in(self, hass, server):
        frame.async_setup(hass)
        hass.data.pop(loader.DATA_CUSTOM_COMPONENTS)
        house = House(hass, None, MockUser(id="ann", name="Ann").add_to_hass(hass))
        names = ("app_id", "app_name", "app_version", "manufacturer", "model", "os_name")
        names += ("os_version", "device_id", "device_name", "webhook_id")
        push = {"push_token": "token", "push_url": str(server.make_url("/"))}
        phone = dict.fromkeys(names, "test") | {"user_id": "ann", "app_data": push}
        MockConfigEntry(domain="mobile_app", data=phone).add_to_hass(hass)
        for domain in ("homeassistant", "conversation", "mobile_app"):
            assert await async_setup_component(hass, domain, {})
        house.areas["kitchen"] = ar.async_get(hass).async_create("Kitchen").id
        (await add_satellite(house, "kitchen")).async_announce = self.announce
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

    async def send(self, house):
        accepted = texts(self.folder, "accepted")
        for to in RECIPIENTS:
            if (text := f"{to.kind} {self.round}") not in accepted:
                await delivery_of(house).send(Message(key=text, to=to, text=text, language="en"))
                self.note("accepted", text=text)
                await settle(house.hass)


def texts(folder, kind):
    return Counter(line["text"] for line in crashing.journal_of(folder, kind))


def main(folder, steps):
    (folder / "config").mkdir(parents=True)
    (folder / "journal").touch()
    aiohttp_client._async_make_resolver = lambda _: crashing.Resolver()  # noqa: SLF001
    crashing.parse_sentences_once()
    asyncio.run(Life(folder, 0).live())  # Imports all that a life needs.
    gc.freeze()
    numbers = itertools.count(1)
    for kind in COMMITS if steps == "all" else ():
        for nth in itertools.count(1):
            if not crashing.life_was_killed(Life, folder, next(numbers), (kind, nth)):
                break
    for kind in WAYS:
        assert crashing.life_was_killed(Life, folder, next(numbers), (kind, 1))
    last = next(numbers)
    assert not crashing.life_was_killed(Life, folder, last, None)
    with closing(sqlite3.connect(folder / "config/achai/achai.db")) as sql:
        rows = sql.execute("SELECT text FROM messages WHERE role = 'assistant'")
        panel = Counter(text for (text,) in rows)
    pushes, speech = texts(folder, "push"), texts(folder, "speech")
    tags = {(push["text"], push["tag"]) for push in crashing.journal_of(folder, "push")}
    shown, posted = Counter(text for text, _ in tags), texts(folder, "notification")
    people, rooms = ([f"{to.kind} {n}" for n in range(last + 1)] for to in RECIPIENTS)
    return {
        "kills": Counter(note["at"] for note in crashing.journal_of(folder, "killed")),
        "messages": len(people + rooms),
        "lost": [text for text in people if not (shown[text] and panel[text])]
        + [text for text in rooms if not (speech[text] or posted[text])],
        "doubled": [text for way in (shown, panel, speech) for text in way if way[text] > 1],
        "pushed again under its tag": sum(count > 1 for count in pushes.values()),
        "a notification in place of speech": sum(not speech[text] for text in rooms),
        "a notification besides speech": sum(text in speech for text in posted),
    }


if __name__ == "__main__":
    sys.stdout.write(json.dumps(main(Path(sys.argv[1]), sys.argv[2])))
