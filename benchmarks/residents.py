"""Somebody who makes rules and sends messages in one room, and notes what should come of them.

The endurance run and the crash tests each say in a subclass how words are said and time passes.
"""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from homeassistant.components import persistent_notification
from homeassistant.components.assist_satellite import (
    AssistSatelliteAnnouncement,
    AssistSatelliteEntity,
)
from homeassistant.core import Context, HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.util.ulid import ulid_now

from benchmarks.neighbours.journal import Journal
from demo import Json
from demo.phones import MEMBER
from demo.simulator.entities import Simulated

NO_QUIET_HOURS = {"quiet_from": "00:00:00", "quiet_until": "00:00:00"}
SPEAKER_CHANCES = {"fails": 0.15}
MOST_TRIES = 50
OWNERS_PHONE, MEMBERS_PHONE = "Owner's phone", f"{MEMBER}'s phone"


def fittings(room: str) -> list[Json]:
    """Return what a room's rules watch and switch."""
    return [
        {"id": f"{domain}.{room}_{thing}".lower(), "name": f"{room} {thing}", "area": room}
        | {"state": "off", "attributes": attributes}
        for domain, thing, attributes in (
            ("binary_sensor", "Window", {"device_class": "window"}),
            ("switch", "Heater", {}),
        )
    ]


async def finish_tasks(*names: str) -> None:
    """Let the timers that are due fire, and wait until no task has one of these names."""
    while True:
        await asyncio.sleep(0.001)
        if not (tasks := [task for task in asyncio.all_tasks() if task.get_name() in names]):
            return
        await asyncio.wait(tasks)


def note_notifications(hass: HomeAssistant, journal: Journal) -> None:
    @callback
    def changed(change: persistent_notification.UpdateType, notes: Json) -> None:
        if change is not persistent_notification.UpdateType.REMOVED:
            for note in notes.values():
                journal.note(posted=note["message"])

    persistent_notification.async_register_callback(hass, changed)


class Resident:
    seconds: int  # Of a wait, of "for a while", and until a reminder.
    is_typing = True  # Or else speaks to the room's satellite.

    def __init__(
        self,
        hass: HomeAssistant,
        entities: Mapping[str, Simulated],
        satellite: AssistSatelliteEntity,
        room: str,
        journal: Journal,
        owner_id: str,
    ) -> None:
        self.hass, self.room, self.journal, self.owner_id = hass, room, journal, owner_id
        self.window, self.heater = (entities[spec["id"]] for spec in fittings(room))
        self.dice = random.Random()
        self._announced = Counter()
        self.heater.async_turn_on = partial(self._switch, is_on=True)
        self.heater.async_turn_off = partial(self._switch, is_on=False)
        satellite.async_announce = self._announce

    async def say(self, kind: str, text: str) -> bool | None:
        """Say it, agree if asked, and return whether it was done, or None if that is unknown."""
        raise NotImplementedError

    async def pause(self, seconds: float) -> None:
        """Return once that time has passed, and the rules have done what was due in it."""
        raise NotImplementedError

    async def step[T](self, work: Callable[[], Awaitable[T]]) -> T:
        """Do something that is not to be done again once it has ended."""
        return await work()

    async def send_a_message(self, job: str, *, to_room: bool) -> None:
        whom, by = (f"the {self.room}", self.room) if to_room else (MEMBER, MEMBERS_PHONE)
        await self._expect("Message", f"Tell {whom} that {job} is ready", job, by, 0)

    async def set_a_reminder(self, job: str) -> None:
        text = f"Remind me in {self.seconds} seconds to fetch {job}"
        by = OWNERS_PHONE if self.is_typing else self.room
        await self._expect("Reminder", text, job, by, self.seconds)

    async def live_with_any_rule(self, job: str) -> None:
        kinds = ("waits", "lasts", "tells", "once", "is_paused")
        await self.live_with_a_rule(job, **{kind: self.dice.random() < 0.4 for kind in kinds})

    async def live_with_a_rule(
        self, job: str, *, waits: bool, lasts: bool, tells: bool, once: bool, is_paused: bool
    ) -> None:
        """Make a rule and set it off, and try that too where it must not run."""
        wait, span = self.seconds * waits, self.seconds * (lasts and not tells)
        when = f"stays open for {wait} seconds" if wait else "opens"
        action = f"turn on the {self.room} Heater" + f" for {span} seconds" * bool(span)
        action = f"tell {MEMBER} that {job} is open" if tells else action
        text = f"{'Next time' if once else 'Whenever'} the {self.room} Window {when}, {action}"
        id_ = await self._arrange("Rule: make", text, "on")
        rule = {"rule": id_, "wait": wait, "span": span, "tells": job * tells}
        name = f"the {self.room} Window rule"
        if is_paused:
            await self._arrange("Rule: pause", f"Pause {name}", "paused")
            await self._air(rule, "paused")
            await self._arrange("Rule: resume", f"Resume {name}", "on")
        if wait:
            await self._air(rule, "on", briefly=True)
        is_spent = once and not await self.step(self._rules)
        is_spent |= await self._air(rule, "gone" if is_spent else "on") and once
        if not is_spent:
            await self._arrange("Rule: delete", f"Delete {name}", "gone")
        await self._air(rule, "gone")

    async def _expect(self, kind: str, text: str, job: str, by: str, delay: int) -> None:
        due = await self.step(self._now) + delay
        is_done = await self.say(kind, text)
        self.journal.note(expected=job, kind=kind, by=by, due=due, is_done=is_done)

    async def _arrange(self, kind: str, text: str, wanted: str) -> str:
        """Say it until the room's rule is as wanted, and return the rule's id."""
        is_done = None
        for _ in range(MOST_TRIES):
            rules = await self.step(self._rules)
            found = [("on", "paused")[rule["paused"]] for rule in rules] or ["gone"]
            if found == [wanted]:
                return rules[0]["id"] if rules else ""
            if is_done or len(found) > 1:
                break
            is_done = await self.say(kind, text)
        raise AssertionError(f"After {text!r}, the {self.room}'s rules are {found}.")

    async def _air(self, rule: Json, state: str, *, briefly: bool = False) -> bool:
        """Open the window and close it. Return whether Achai was running to see it open."""
        is_seen = await self.step(partial(self._open, rule | {"state": state, "briefly": briefly}))
        for seconds in () if briefly else (rule["wait"], rule["span"]):
            await self.pause(seconds)
        await self.step(self._close)
        await self.pause(rule["wait"] * briefly)
        await self.step(self._reset_heater)
        return is_seen

    async def _open(self, facts: Json) -> bool:
        if self.window.is_on:
            return False
        id_ = ulid_now()
        self.journal.note(room=self.room, window=True, time=time.time(), opening=id_, **facts)
        self.window.set(is_on=True)
        if not facts["briefly"]:
            await finish_tasks("achai rule")
            self.journal.note(seen=id_)
        else:
            await asyncio.sleep(0)
        return True

    async def _close(self) -> None:
        self.journal.note(room=self.room, window=False, time=time.time())
        self.window.set(is_on=False)
        await finish_tasks("achai rule")

    async def _reset_heater(self) -> None:
        self.journal.note(room=self.room, heater=False, by_hand=True)
        self.heater.set(is_on=False)

    async def _now(self) -> float:
        return time.time()

    async def _rules(self) -> list[Json]:
        listed = await self.hass.services.async_call(
            "achai", "list_rules", {}, True, Context(user_id=self.owner_id), None, True
        )
        rules = (rule for rule in listed["rules"] if f"{self.room} Window" in rule["text"])
        return [{"id": rule["id"], "paused": rule["paused"]} for rule in rules]

    async def _switch(self, *, is_on: bool) -> None:
        self.journal.happen("a rule's effect", room=self.room, heater=is_on, time=time.time())
        self.heater.set(is_on=is_on)

    async def _announce(self, announcement: AssistSatelliteAnnouncement) -> None:
        text = announcement.message
        self._announced[text] += 1
        if self.journal.draw_fault("Speaker", (text, self._announced[text]), SPEAKER_CHANCES):
            self.journal.note(refused=text)
            raise HomeAssistantError("The speaker did not answer.")
        del self._announced[text]
        self.journal.happen("an announcement", spoken=text, by=self.room, time=time.time())
