"""Kill real processes that run a real `hass` with Achai, and check what each leaves behind.

Run as `python -m tests.features.receipts.crashing FOLDER RANDOM_MOMENTS`. Each life is forked from
this process, which has everything imported. It first sends the last life's requests again, as a
client that got no answer would, and then its own, during which it is killed. Effects and answers go
to a journal outside the database.
"""

# ruff: noqa: SLF001  The kills go inside the database's transactions.
# isort: off
import tests.ha_compat  # noqa: F401
# isort: on

import asyncio
import gc
import itertools
import json
import os
import random
import shutil
import signal
import sqlite3
import sys
import time
import traceback
from collections import Counter
from contextlib import closing
from pathlib import Path

from aiohttp import ThreadedResolver
from hassil import Intents
from homeassistant import loader
from homeassistant.config_entries import ConfigSubentryDataWithId
from homeassistant.helpers import aiohttp_client, frame
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import (
    MockConfigEntry,
    MockUser,
    async_test_home_assistant,
)

from custom_components.achai.store.database import Database
from demo.furnishing import SPEAKER
from tests.house import House
from tests.vendor_server import VendorServer

DEVICES = {
    "reflex": ("media_player.speaker", "Speaker", "playing", SPEAKER, "async_media_next_track"),
    "model": ("switch.coffee", "Coffee Maker", "off", {}, "async_turn_on"),
    "yes": ("lock.front", "Front Door", "locked", {}, "async_unlock"),
}
SCRIPT = [[("intent__HassTurnOn", {"name": "Coffee Maker"})], "Done."]
REQUESTS = {
    "reflex": "next track",
    "model": "I could do with something hot",
    "risky": "unlock the front door",
    "yes": "yes",
}


class Resolver(ThreadedResolver):
    """In place of Home Assistant's own, which would speak mDNS on the real network."""

    real_close = ThreadedResolver.close


class Life:
    """One process."""

    def __init__(self, folder, number, boundary=None, armed=lambda: None):
        self.folder, self.number, self.boundary, self.armed = folder, number, boundary, armed
        self.passed = None
        self.round = number - 1

    def note(self, kind, **values):
        with (self.folder / "journal").open("a") as journal:
            journal.write(json.dumps({"kind": kind, "round": self.round} | values) + "\n")

    def reach(self, boundary):
        if self.passed is not None and next(self.passed) == self.boundary:
            self.note("killed", at=boundary)
            os.kill(os.getpid(), signal.SIGKILL)

    def watch_the_database(self):
        transact = Database._transact

        def watched(database, job, sync):
            wrote = False

            def inner(sql):
                nonlocal wrote
                result = job(sql)
                if wrote := sql.in_transaction:
                    self.reach("before a commit")
                return result

            result = transact(database, inner, sync)
            if wrote:
                self.reach("after a commit")
            return result

        Database._transact = watched

    def watch(self, name, entity, method):
        act = getattr(entity, method)

        async def watched(**arguments):
            self.reach("before an effect")
            self.note("effect", name=name)
            self.reach("after an effect")
            await act(**arguments)

        setattr(entity, method, watched)

    async def live(self):
        config = self.folder / "config"
        shutil.rmtree(config / ".storage", ignore_errors=True)
        async with (
            async_test_home_assistant(config_dir=str(config)) as hass,
            VendorServer() as server,
        ):
            house = await self.move_in(hass, server)
            await self.check_repairs(house)
            if self.number:
                await self.send(house)
                await house.act("ask", text="yes", conversation_id=f"chat {self.round}")
                for entity_id, action in (("lock.front", "lock"), ("switch.coffee", "turn_off")):
                    domain, data = entity_id.partition(".")[0], {"entity_id": entity_id}
                    await hass.services.async_call(domain, action, data, blocking=True)
            self.round, self.passed, began = self.number, itertools.count(), time.monotonic()
            self.armed()
            await self.send(house)
            self.passed = None
            self.note("survived", seconds=time.monotonic() - began)
            await hass.async_stop(force=True)

    async def move_in(self, hass, server):
        frame.async_setup(hass)
        hass.data.pop(loader.DATA_CUSTOM_COMPONENTS)
        for domain in ("homeassistant", "conversation"):
            assert await async_setup_component(hass, domain, {})
        house = House(hass, server, MockUser(id="owner", is_owner=True).add_to_hass(hass))
        for name, (entity_id, title, state, attributes, method) in DEVICES.items():
            self.watch(name, await house.add(entity_id, title, None, state, attributes), method)
        model = {"provider": "openai_compatible", "base_url": server.url, "model": "m"}
        entry = MockConfigEntry(
            domain="achai",
            options={"embedding": "off"},
            subentries_data=[
                ConfigSubentryDataWithId(
                    subentry_id=kind, subentry_type=kind, title="Achai", data=data, unique_id=None
                )
                for kind, data in (("conversation", {}), ("model", model))
            ],
        )
        entry.add_to_hass(hass)
        assert await hass.config_entries.async_setup(entry.entry_id)
        await hass.async_block_till_done()
        return house

    async def check_repairs(self, house):
        assert not (await house.act("list_receipts", status="started"))["receipts"]
        for receipt in (await house.act("list_receipts", status="unknown"))["receipts"]:
            issue_id = f"unknown_outcome_{receipt['id']}"
            assert ir.async_get(house.hass).async_get_issue("achai", issue_id)
            self.note("unknown")
            await house.act("reconcile", respond=False, receipt_id=receipt["id"], status="failed")

    async def send(self, house):
        for name, text in REQUESTS.items():
            # A yes that finds no question goes to the model too, which must then do nothing.
            house.server.script[:] = SCRIPT if name == "model" else []
            ids = {"conversation_id": f"chat {self.round}", "request_id": f"{name} {self.round}"}
            self.note("answer", name=name, response=await house.act("ask", text=text, **ids))
        if self.round == self.number:
            text = f"Parcel {self.round} is in locker {self.round}"
            await house.act("remember", text=text)
            self.note("remembered", text=text)


def start_life(kind, *arguments):
    """Live one life of a `Life` class in a child, and return the child's process id."""
    if not (pid := os.fork()):
        try:
            life = kind(*arguments)
            life.watch_the_database()
            asyncio.run(life.live())
        except BaseException:  # noqa: BLE001  A child must never return into the parent's code.
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return pid


def ended_by_kill(pid, number):
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL), f"life {number} failed"
    return bool(code)


def life_was_killed(kind, folder, number, boundary):
    return ended_by_kill(start_life(kind, folder, number, boundary), number)


def fork(folder, number, boundary=None, delay=None):
    """Run one life, and return whether it was killed."""
    read, write = os.pipe()
    pid = start_life(Life, folder, number, boundary, lambda: os.write(write, b"!"))
    os.close(write)
    if os.read(read, 1) and delay is not None:
        time.sleep(delay)
        os.kill(pid, signal.SIGKILL)
    killed = ended_by_kill(pid, number)
    os.close(read)
    check(folder)
    return killed


def journal_of(folder, kind):
    lines = map(json.loads, (folder / "journal").read_text().splitlines())
    return [line for line in lines if line["kind"] == kind]


def check(folder):
    """Look at a copy, so that the next life finds the files as the crash left them."""
    shutil.rmtree(folder / "copy", ignore_errors=True)
    shutil.copytree(folder / "config/achai", folder / "copy")
    assert not list(folder.glob("copy/*corrupt*"))
    with closing(sqlite3.connect(folder / "copy/achai.db")) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not sql.execute("PRAGMA foreign_key_check").fetchall()
        receipts = dict(sql.execute("SELECT id, status FROM receipts"))
        begun = sql.execute("SELECT effects FROM receipts WHERE status != 'waiting'").fetchall()
        turns = {id_ for (id_,) in sql.execute("SELECT request_id FROM messages")}
        texts = {text for (text,) in sql.execute("SELECT text FROM passages")}
    effects = Counter((e["round"], e["name"]) for e in journal_of(folder, "effect"))
    assert set(effects.values()) <= {1}, f"doubled: {effects.most_common(1)}"
    for name, (entity_id, *_) in DEVICES.items():
        recorded = sum(entity_id in text for (text,) in begun)
        assert recorded >= sum(done == name for _, done in effects), "an effect has no receipt"
    first = {}
    for answer in journal_of(folder, "answer"):
        key, response = (answer["round"], answer["name"]), answer["response"]
        if key in first:
            assert response == first[key] | {"replayed": True}, f"{key} was answered differently"
        first.setdefault(key, response)
        assert response["status"] == "unknown" or response["request_id"] in turns
        for receipt in response["receipts"]:
            assert receipt["id"] in receipts
            if receipt["status"] == "succeeded":
                assert receipts[receipt["id"]] == "succeeded"
                assert key in effects
    for note in journal_of(folder, "remembered"):
        assert any(note["text"] in text for text in texts), f"lost: {note}"


def parse_sentences_once():
    """Spare each life the parsing of Home Assistant's sentences, which is most of its cost."""
    parse, parsed = Intents.from_dict, {}

    def from_dict(data):
        key = tuple(data["intents"])
        return parsed.get(key) or parsed.setdefault(key, parse(data))

    Intents.from_dict = staticmethod(from_dict)


def main(folder, moments):
    (folder / "config").mkdir(parents=True)
    aiohttp_client._async_make_resolver = lambda _: Resolver()
    parse_sentences_once()
    asyncio.run(Life(folder, 0).live())  # Imports all that a life needs.
    assert {effect["name"] for effect in journal_of(folder, "effect")} == set(DEVICES)
    gc.freeze()
    numbers = itertools.count(1)
    for boundary in itertools.count():
        if not fork(folder, next(numbers), boundary):
            break
    rng, landed = random.Random(6), 0
    while landed < moments:
        # Only a kill that comes before the last answer counts.
        survivals = journal_of(folder, "survived")
        fork(folder, next(numbers), delay=rng.uniform(0, survivals[-1]["seconds"]))
        landed += len(journal_of(folder, "survived")) == len(survivals)
    fork(folder, next(numbers))
    return {
        "boundaries": Counter(note["at"] for note in journal_of(folder, "killed")),
        "moments": landed,
        "effects": len(journal_of(folder, "effect")),
        "unknown": len(journal_of(folder, "unknown")),
    }


if __name__ == "__main__":
    sys.stdout.write(json.dumps(main(Path(sys.argv[1]), int(sys.argv[2]))))
