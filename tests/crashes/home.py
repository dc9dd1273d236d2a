"""A home whose Achai can be started and killed cheaply, and the people who use it.

Home Assistant is set up once, without Achai. Each life is a fork of it, which starts Achai on the
files that the last life left. What devices, phones and speakers do goes to a journal outside the
database. So does each step that people finish, and the next life goes on from there, as a client
that got no answer would. The clock is moved on between lives, and whenever everybody is waiting.
"""

import asyncio
import json
import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace

from aiohttp.test_utils import TestServer
from homeassistant import loader
from homeassistant.const import EVENT_HOMEASSISTANT_STARTED
from homeassistant.core import CoreState
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import event, frame
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import MockUser, async_test_home_assistant

from benchmarks.neighbours import phones
from benchmarks.neighbours.journal import Journal
from benchmarks.neighbours.model import Model, order
from benchmarks.residents import (
    NO_QUIET_HOURS,
    Resident,
    finish_tasks,
    fittings,
    note_notifications,
)
from demo.furnishing import SPEAKER
from demo.phones import hand_out_phones
from tests.features.delivery.devices import add_satellite
from tests.house import House

ROOMS = ("Kitchen", "Lounge", "Bedroom", "Office", "Pantry")
DEVICES = {
    "reflex": ("media_player.speaker", "Speaker", "playing", SPEAKER, "async_media_next_track"),
    "model": ("switch.coffee", "Coffee Maker", "off", {}, "async_turn_on"),
    "yes": ("lock.front", "Front Door", "locked", {}, "async_unlock"),
}
REQUESTS = {
    "reflex": "next track",
    "model": order("intent__HassTurnOn", name="Coffee Maker"),
    "risky": "unlock the front door",
    "yes": "yes",
}
TICK_SECONDS = 50
TASKS = ("achai rule", "achai schedule", "achai delivery")


class NotYetError(Exception):
    """A story cannot go on until the clock has."""


class Diary(Journal):
    """A journal that is also read back, and that holds the clock."""

    def __init__(self, path):
        super().__init__(path)
        self._file = path.open("rb", buffering=0)
        self.entries, self.steps, self.stories, self.devices = [], {}, {}, {}
        self.ahead, self._read = 0, 0
        self.reach = lambda _: None
        wall, steady = time.time, time.monotonic
        time.time = event.time_tracker_timestamp = lambda: wall() + self.ahead
        time.monotonic = lambda: steady() + self.ahead
        dt_util.utcnow = event.time_tracker_utcnow = lambda: datetime.fromtimestamp(
            time.time(), UTC
        )
        dt_util.now = lambda time_zone=None: dt_util.as_local(dt_util.utcnow())

    def note(self, **entry):
        super().note(**entry)
        self.catch_up()

    def happen(self, what, /, **entry):
        self.reach(f"before {what}")
        self.note(**entry)
        self.reach(f"after {what}")

    def catch_up(self):
        while data := os.pread(self._file.fileno(), 1 << 20, self._read):
            whole = data[: data.rindex(b"\n") + 1]
            self._read += len(whole)
            for entry in map(json.loads, whole.splitlines()):
                self.entries.append(entry)
                self.ahead += entry.get("later", 0)
                if "step" in entry:
                    self.steps[entry["step"]] = entry["result"]
                if "story" in entry:
                    self.stories[entry["of"]] = entry["story"]
                for thing in entry.keys() & {"window", "heater"}:
                    self.devices[entry["room"], thing] = entry[thing]


class Person(Resident):
    """Tells a story again from its start, and skips the steps that are on record."""

    seconds = 90

    def __init__(self, house, satellite, room, diary):
        super().__init__(house.hass, house.entities, satellite, room, diary, house.owner.id)
        self.house, self.job, self.steps = house, "", 0

    def begin(self, story):
        self.journal.note(of=self.room, story=[story, f"job{len(self.journal.entries)}"])

    async def go_on(self):
        story, self.job = self.journal.stories[self.room]
        self.steps = 0
        self.dice.seed(self.job)
        with suppress(NotYetError):
            await getattr(self, story)(self.job)
            self.journal.note(of=self.room, story=None)

    async def step(self, work):
        self.steps += 1
        if (key := f"{self.job} {self.steps}") not in self.journal.steps:
            self.journal.note(step=key, result=await work())
        return self.journal.steps[key]

    async def pause(self, seconds):
        if seconds:
            if time.time() < await self.step(self._now) + seconds:
                raise NotYetError
            await self.step(partial(finish_tasks, "achai rule"))

    async def say(self, kind, text):
        answer = await self.step(partial(self.ask, text, self.room, self.steps))
        if answer["status"] == "needs_approval":
            answer = await self.step(partial(self.ask, "Yes", self.room, self.steps))
        statuses = {answer["status"], *(receipt["status"] for receipt in answer["receipts"])}
        return True if "succeeded" in statuses else None if "unknown" in statuses else False

    async def ask(self, text, chat, name):
        ids = {"conversation_id": chat, "request_id": f"{self.job} {name}"}
        self.journal.note(answer=(answer := await self.house.act("ask", text=text, **ids)))
        return answer

    async def turns(self, job):
        """Send a command, a model's call and a question with its yes twice, and keep a fact."""

        async def send():
            for name, text in REQUESTS.items():
                await self.ask(text, job, name)

        async def remember():
            await self.house.act("remember", text=(text := f"Parcel {job} is in the locker"))
            self.journal.note(remembered=text)

        await self.step(send)
        await self.step(remember)
        await self.pause(1)
        await self.step(send)
        await self.step(partial(self.ask, "yes", job, "stray"))  # It finds no question.
        for entity_id, *_ in DEVICES.values():
            self.house.entities[entity_id].reset({})

    async def rule(self, job):
        kinds = {"waits": True, "lasts": True, "once": True, "tells": False, "is_paused": False}
        await self.live_with_a_rule(job, **kinds)

    async def messages(self, job):
        await self.send_a_message(f"{job}001", to_room=False)
        await self.send_a_message(f"{job}002", to_room=True)
        await self.set_a_reminder(f"{job}003")
        await self.pause(self.seconds)


class Home:
    def __init__(self, folder):
        self.folder, self.diary, self.people = folder, Diary(folder / "journal"), []

    async def build(self, stack):
        """Set up everything, use all of it once so that it is imported, and unload Achai."""
        diary, config = self.diary, str(self.folder / "config")
        self.hass = hass = await stack.enter_async_context(
            async_test_home_assistant(config_dir=config)
        )
        phones.add_relay(app := Model(Journal(self.folder / "journal")).app, diary)
        server = await stack.enter_async_context(TestServer(app))
        frame.async_setup(hass)
        hass.data.pop(loader.DATA_CUSTOM_COMPONENTS)
        for domain in ("homeassistant", "conversation", "mobile_app"):
            assert await async_setup_component(hass, domain, {})
        owner = MockUser(id="owner", name="Owner", is_owner=True).add_to_hass(hass)
        self.house = house = House(hass, SimpleNamespace(url=str(server.make_url("/v1"))), owner)
        await hand_out_phones(hass, str(server.make_url(phones.PATH)))
        note_notifications(hass, diary)
        for name, (entity_id, title, state, attributes, method) in DEVICES.items():
            entity = await house.add(entity_id, title, None, state, attributes)
            setattr(entity, method, partial(self._act, name, getattr(entity, method)))
        for room in ROOMS:
            house.areas[room] = ar.async_get(hass).async_create(room).id
            for spec in fittings(room):
                await house.add(*spec.values())
            self.people.append(Person(house, await add_satellite(house, room), room, diary))

        await house.start(options=NO_QUIET_HOURS)
        for _ in range(2):
            self.begin_all()
            await self.finish()
        await self.drain()
        for connection in server.runner.server.connections:  # Lives must not share one.
            connection.force_close()
        diary.note(later=TICK_SECONDS)
        await finish_tasks()
        await hass.async_block_till_done()

    async def _act(self, name, act, **arguments):
        self.diary.happen("an effect", effect=f"{self.people[0].job} {name}")
        await act(**arguments)

    async def start(self):
        """Start Achai as Home Assistant does when it boots, and settle the unknown outcomes."""
        hass, house = self.hass, self.house
        for person in self.people:
            for thing in ("window", "heater"):
                getattr(person, thing).set(
                    is_on=self.diary.devices.get((person.room, thing), False)
                )
        hass.set_state(CoreState.starting)
        assert await hass.config_entries.async_setup(house.entry.entry_id)
        assert not (await house.act("list_receipts", status="started"))["receipts"]
        hass.set_state(CoreState.running)
        hass.bus.async_fire(EVENT_HOMEASSISTANT_STARTED)
        await hass.async_block_till_done()
        for receipt in (await house.act("list_receipts", status="unknown"))["receipts"]:
            assert ir.async_get(hass).async_get_issue("achai", f"unknown_outcome_{receipt['id']}")
            self.diary.note(unknown=receipt["id"])
            await house.act("reconcile", respond=False, receipt_id=receipt["id"], status="failed")

    def begin_all(self):
        """Give a story to everybody who has none."""
        stories = ("turns", "messages", *["live_with_any_rule"] * 3)
        for person, story in zip(self.people, stories, strict=True):
            if not self.diary.stories.get(person.room):
                person.begin(story)

    async def go_on(self):
        """Have everybody go on, all at once, until they must wait. Then let time pass."""
        await asyncio.gather(*(p.go_on() for p in self.people if self.diary.stories.get(p.room)))
        await finish_tasks(*TASKS)
        self.diary.happen("a wait", later=TICK_SECONDS)

    async def finish(self):
        while any(self.diary.stories.values()):
            await self.go_on()

    async def drain(self):
        """Wait out every retry, and stop Achai."""
        for _ in range(5):
            await finish_tasks(*TASKS)
            self.diary.note(later=610)
        await finish_tasks(*TASKS)
        assert await self.hass.config_entries.async_unload(self.house.entry.entry_id)
