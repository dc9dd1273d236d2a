"""Keeps the entries, and fires each at most once."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from typing import Any

from homeassistant.core import CALLBACK_TYPE, HassJob, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.event import async_call_later
from homeassistant.helpers.start import async_at_started

from ..agent.agent import Agent
from ..agent.encoding import Json
from ..agent.records import StoreError
from ..agent.request import SCHEDULE, Caller
from ..const import EVENT_TURN_FINISHED
from ..extension import Courier, Surroundings
from ..iot.broker import Broker
from ..problems import Problem
from ..store.schedules import ScheduleStore
from .entry import Entry, Origin, read_entry
from .firing import Fate, Firing
from .native import SLACK_SECONDS, Native, NativeTimers
from .when import When
from .wording import CAUSES

_LOGGER = logging.getLogger(__name__)

MOST_EACH = 50
"""For each person, and for the household."""
GRACE_SECONDS = 300
KEPT_SECONDS = 86_400

_LOOK_SECONDS = 20  # The loop's timers do not notice when the clock is set.
_FOLLOW_SECONDS = 1  # Most native timers tell only their device of a change.


class Scheduler:
    """An extension."""

    def __init__(
        self, around: Surroundings, agents: Mapping[str, Agent], broker: Broker, courier: Courier
    ) -> None:
        self.hass, self._problems = around.hass, around.problems
        self._store = ScheduleStore(around.database)
        self._firing = Firing(around, agents, broker, courier)
        self._native = NativeTimers(around.hass)
        self._entries: dict[str, Entry] = {}
        self._lock = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._listeners: list[CALLBACK_TYPE] = []
        self._alarm: CALLBACK_TYPE | None = None
        self._awake = False

    async def start(self) -> None:
        """Read the entries. None fires until HA has started, and its devices are there."""
        for text in await self._store.read():
            try:
                entry = read_entry(text)
            except ValueError, TypeError, KeyError:
                self._problems.report("stored schedules", [Problem(SCHEDULE, CAUSES("unreadable"))])
            else:
                self._entries[entry.id] = entry
        self._listeners = [
            self.hass.bus.async_listen(EVENT_TURN_FINISHED, self._after_turn),
            async_at_started(self.hass, self._begin),
        ]

    async def reload(self) -> None:
        """Do nothing: schedules have no files."""

    async def stop(self) -> None:
        """Stop firing. Native timers go on."""
        self._awake = False
        while self._listeners:
            self._listeners.pop()()
        self._arm()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def status(self) -> Json:
        """Count what is set."""
        return {"schedules": sum(not entry.ended for entry in self._entries.values())}

    async def visible(self, caller: Caller, *, everyone: bool = False) -> list[Entry]:
        """Return what the caller may see and change, the soonest first."""
        if self._awake:
            await self._whole(self._look())
        entries = (entry for entry in self._entries.values() if not entry.is_spent)
        found = (entry for entry in entries if entry.is_for(caller, everyone=everyone))
        return sorted(found, key=lambda entry: entry.when.due)

    def check_room(self, owner: str | None) -> None:
        """Raise `CauseError` if the owner has as many as one may."""
        if sum(e.owner == owner and not e.ended for e in self._entries.values()) >= MOST_EACH:
            raise CAUSES("too_many", limit=MOST_EACH)

    async def add(self, entry: Entry) -> None:
        """Store an entry, and start it."""

        async def job() -> None:
            async with self._lock:
                self.check_room(entry.owner)
                await self._put(entry)
                await self._hand_to_device(entry)

        await self._whole(job())

    async def change(self, id_: str, edit: Callable[[Entry], Entry | None]) -> Entry | None:
        """Replace an entry with what `edit` makes of it, or remove it."""

        async def job() -> Entry | None:
            async with self._lock:
                if (old := self._entries.get(id_)) is None or old.is_spent:
                    raise CAUSES("not_found")
                new = edit(old)
                await (self._put(new) if new else self._delete(old))
                await self._native.cancel(old)  # A native timer cannot be renamed, only replaced.
                if new:
                    await self._hand_to_device(new)
                return new

        return await self._whole(job())

    async def _whole[T](self, job: Coroutine[Any, Any, T]) -> T:
        """Finish a job though its turn is cancelled, or memory and the database would differ."""
        task = self._spawn(job)
        task.add_done_callback(lambda _: self._arm())
        return await asyncio.shield(task)

    def _spawn[T](self, job: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = self.hass.async_create_background_task(job, "achai schedule")
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    @callback
    def _begin(self, _: object) -> None:
        self._awake = True
        for entry in list(self._entries.values()):
            if entry.firing is not None:
                self._spawn(self._fire(replace(entry, when=When(entry.firing)), "interrupted"))
        self._wake(None)

    @callback
    def _after_turn(self, _: object) -> None:
        if self._native.running():  # One of HA's own sentences may have started it.
            self._wake(None)

    @callback
    def _wake(self, _: object) -> None:
        if self._awake:
            self._spawn(self._look())

    def _arm(self, at_least: float = 0.02) -> None:
        if self._alarm:
            self._alarm()
        self._alarm = None
        if not self._awake or not self._entries:
            return
        entries, now = self._entries.values(), time.time()
        waits = [e.when.due - now for e in entries if not e.ended and e.paused is None]
        follows = any(e.kind == "timer" and e.origin.device_id and not e.ended for e in entries)
        wait = _FOLLOW_SECONDS if follows else min([_LOOK_SECONDS, *waits])
        job = HassJob(self._wake, cancel_on_shutdown=True)
        self._alarm = async_call_later(self.hass, max(at_least, wait), job)

    async def _look(self) -> None:
        problems, rest = [], _LOOK_SECONDS
        try:
            async with self._lock:
                await self._adopt()
                for entry in sorted(self._entries.values(), key=lambda e: e.when.due):
                    await self._advance(entry)
            rest = 0
        except StoreError:
            problems = [Problem(SCHEDULE, CAUSES("not_stored"))]
        finally:
            self._problems.report(SCHEDULE, problems)
            self._arm(rest + 0.02)

    async def _adopt(self) -> None:
        """Record the native timers that were not started here, as the household's."""
        known = {entry.native_id for entry in self._entries.values()}
        for native in self._native.running().values():
            if native.id not in known:
                origin = Origin(self.hass.config.language, device_id=native.device_id)
                await self._put(_as_on_device(Entry("timer", When(), origin, native.name), native))

    async def _advance(self, entry: Entry) -> None:
        late = time.time() - entry.when.due
        if entry.ended:
            if late > KEPT_SECONDS and entry.firing is None:
                await self._delete(entry)
            return
        missed = late >= GRACE_SECONDS and entry.paused is None
        if entry.native_id and await self._follow(entry):
            return
        if not missed and await self._hand_to_device(entry):
            return
        if late < 0 or entry.paused is not None:
            return
        if entry.when.days and missed:  # Days of downtime may end just after a later turn of it.
            recent = entry.when.after(time.time() - GRACE_SECONDS)
            await self._put(following := replace(entry, when=recent, firing=entry.when.due))
            self._spawn(self._fire(entry, "missed"))
            await self._advance(following)
            return
        # The claim: once this is on disk, no restart fires it again.
        when = entry.when.after(time.time()) if entry.when.days else When(time.time())
        await self._put(replace(entry, when=when, ended=not when.days, firing=entry.when.due))
        self._spawn(self._fire(entry, "missed" if missed else "rang"))

    async def _follow(self, entry: Entry) -> bool:
        """Take over what happened on the device. Return false if the timer was lost there."""
        if native := self._native.running().get(entry.native_id):
            now = _as_on_device(entry, native)
            moved = not native.paused and abs(now.when.due - entry.when.due) > SLACK_SECONDS
            if moved or now.paused != entry.paused:
                await self._put(now)
            return True
        if (rang := self._native.rang(entry)) is None:
            return False
        await self._delete(entry)
        self._native.forget(entry)
        if rang:
            self._firing.announce(entry, "done")
        return True

    async def _hand_to_device(self, entry: Entry) -> bool:
        try:
            native = await self._native.start(entry)
        except HomeAssistantError as err:  # It then rings like any other.
            _LOGGER.debug("A device did not take a timer: %s", err)
            return False
        if native:
            # In memory first, so that a failed write does not start it a second time.
            self._entries[entry.id] = handed = _as_on_device(entry, native)
            await self._put(replace(handed, paused=entry.paused))
        return native is not None

    async def _fire(self, entry: Entry, fate: Fate) -> None:
        untold = await self._firing.fire(entry, fate)
        try:
            async with self._lock:
                await self._close(entry, untold)
        except StoreError:
            _LOGGER.exception("Could not keep the outcome of a schedule")
        self._arm()

    async def _close(self, fired: Entry, untold: str) -> None:
        """Take the mark of firing off an entry, and keep what only its owner may read."""
        if (entry := self._entries.get(fired.id)) is None:
            return
        if not entry.ended:
            firing = None if entry.firing == fired.when.due else entry.firing
            await self._put(replace(entry, firing=firing, outcome=untold or entry.outcome))
        elif not untold:
            await self._delete(entry)
        else:
            await self._put(replace(entry, when=When(time.time()), firing=None, outcome=untold))
            kept = [e for e in self._entries.values() if e.ended and e.outcome]
            own = sorted((e for e in kept if e.owner == entry.owner), key=lambda e: e.when.due)
            for old in own[:-MOST_EACH]:
                await self._delete(old)

    async def _put(self, entry: Entry) -> None:
        await self._store.put(entry.id, entry)
        self._entries[entry.id] = entry

    async def _delete(self, entry: Entry) -> None:
        await self._store.delete(entry.id)
        del self._entries[entry.id]


def _as_on_device(entry: Entry, native: Native) -> Entry:
    return replace(
        entry,
        when=When(time.time() + native.left),
        paused=native.left if native.paused else None,
        native_id=native.id,
        native_list=native.list_id,
    )
