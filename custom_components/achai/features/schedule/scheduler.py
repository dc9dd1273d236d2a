"""Keeps the entries, and fires each at most once."""

import asyncio
import json
import logging
import math
import time
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from homeassistant.auth import EVENT_USER_REMOVED, EVENT_USER_UPDATED
from homeassistant.core import CALLBACK_TYPE, HassJob, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.event import async_call_later
from homeassistant.helpers.start import async_at_started

from ...agent.encoding import Json
from ...agent.request import SCHEDULE, Caller
from ...agent.storage import StoreError
from ...const import EVENT_TURN_FINISHED
from ...language import TranslatedError
from ...problems import Problem
from ...store.undo_data import UndoData
from ..base.feature import Shared
from . import jumps
from .entry import Entry, Origin, entry_of
from .firing import Fate, Firing
from .jumps import GRACE_SECONDS
from .native import SLACK_SECONDS, Native, NativeTimers
from .store import ScheduleStore
from .when import When

_LOGGER = logging.getLogger(__name__)

MOST_EACH = 50
"""For each person, and for the household."""
KEPT_SECONDS = 86_400

_LOOK_SECONDS = 20  # The loop's timers do not notice when the clock is set.
_FOLLOW_SECONDS = 1  # Most native timers tell only their device of a change.


class Scheduler:
    """An extension."""

    def __init__(self, shared: Shared) -> None:
        self.hass, self._problems = shared.hass, shared.problems
        self._database, self._store = shared.database, ScheduleStore(shared.database)
        self.undo_data = UndoData(shared.database)
        self._countdowns = jumps.Countdowns()
        self._unsaved: dict[str, float] = {}
        """By id, when to store an entry that differs in memory, on the monotonic clock."""
        self._interrupted: set[str] = set()
        self._firing = Firing(shared)
        self._native = NativeTimers(shared.hass)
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
                entry = entry_of(json.loads(text))
            except ValueError, TypeError, KeyError:
                self._problems.report(
                    "stored schedules",
                    [Problem(SCHEDULE, TranslatedError("schedule", "unreadable"))],
                )
                continue
            if not entry.since:  # The first release noted neither this nor its entities.
                entry = replace(entry.identified(self.hass), since=min(time.time(), entry.when.due))
                self._unsaved[entry.id] = 0
            if entry.firing is not None:
                self._interrupted.add(entry.id)
            self._entries[entry.id] = entry
        self._listeners = [
            self.hass.bus.async_listen(EVENT_TURN_FINISHED, self._after_turn),
            self.hass.bus.async_listen(EVENT_USER_REMOVED, self._wake),
            self.hass.bus.async_listen(EVENT_USER_UPDATED, self._wake),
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
        await self._catch_up()
        since = time.time() - KEPT_SECONDS
        found = (
            entry
            for entry in self._entries.values()
            if entry.is_for(caller, everyone=everyone)
            and not (entry.ended and (entry.is_spent or entry.when.due < since))
        )
        return sorted(found, key=lambda entry: entry.when.due)

    async def on_devices(self) -> dict[str, Entry]:
        """Return the timers that devices are counting, by id."""
        await self._catch_up()
        return {id_: entry for id_, entry in self._entries.items() if entry.native_id}

    async def had_to_ask(self, receipt_id: str) -> bool:
        """Return whether a model's call has waited for an approval."""
        return await self._store.had_to_ask(receipt_id)

    def check_room(self, owner: str | None) -> None:
        """Raise `TranslatedError` if the owner has as many as one may."""
        if sum(e.owner == owner and not e.ended for e in self._entries.values()) >= MOST_EACH:
            raise TranslatedError("schedule", "too_many", limit=MOST_EACH)

    async def change(self, id_: str, edit: Callable[[Entry], Entry | None]) -> Entry | None:
        """Replace an entry with what `edit` makes of it, or remove it."""

        def existing(old: Entry | None) -> Entry | None:
            if old is None or old.is_spent:
                raise TranslatedError("schedule", "not_found")
            return edit(old)

        return await self.swap(id_, existing)

    async def swap(self, id_: str, edit: Callable[[Entry | None], Entry | None]) -> Entry | None:
        """Add, replace or remove an entry, as `edit` says. Return it as it then is."""

        async def job() -> Entry | None:
            async with self._lock:
                old = self._entries.get(id_)
                if new := edit(old):
                    if old is None:
                        self.check_room(new.owner)
                    new = replace(new, since=time.time(), retry=None)
                    await self._put(new, may_wait=False)
                    self._countdowns.start(new)
                elif old:
                    await self._delete(old, may_wait=False)
                if old:  # A native timer cannot be renamed, only replaced.
                    await self._native.cancel(old)
                if new and not new.held:
                    await self._hand_to_device(new)
                return new

        return await self._whole(job())

    async def _catch_up(self) -> None:
        if self._awake:
            await self._whole(self._look())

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
        entries, now = (
            [e for e in self._entries.values() if not e.ended and not e.held],
            time.time(),
        )
        clock = self._database.clock
        running = (e for e in entries if e.paused is None and not jumps.is_doubted(e, clock))
        waits = [entry.when.due - now for entry in running]
        follows = any(entry.kind == "timer" and entry.origin.device_id for entry in entries)
        wait = _FOLLOW_SECONDS if follows else min([_LOOK_SECONDS, *waits])
        job = HassJob(self._wake, cancel_on_shutdown=True)
        self._alarm = async_call_later(self.hass, max(at_least, wait), job)

    async def _look(self) -> None:
        problems, rest = [], _LOOK_SECONDS
        try:
            async with self._lock:
                await self._adopt()
                for entry in sorted(self._entries.values(), key=lambda e: e.when.due):
                    if current := await self._check_user(entry):
                        await self._advance(await self._check_clock(current))
            rest = 0
        except StoreError:
            problems = [Problem(SCHEDULE, TranslatedError("schedule", "not_stored"))]
        finally:
            self._problems.report(SCHEDULE, problems)
            self._arm(rest + 0.02)

    async def _adopt(self) -> None:
        """Record the native timers that were not started here, as the household's."""
        known = {entry.native_id for entry in self._entries.values()}
        for native in self._native.running().values():
            if native.id not in known:
                origin = Origin(self.hass.config.language, device_id=native.device_id)
                entry = Entry("timer", When(), origin, native.name, since=time.time())
                await self._put(_as_on_device(entry, native))

    async def _check_user(self, entry: Entry) -> Entry | None:
        """Return the entry, unless whoever set it is removed or disabled."""
        if not entry.origin.user_id:
            return entry
        if (user := await self.hass.auth.async_get_user(entry.origin.user_id)) is None:
            await self._native.cancel(entry)
            await self._delete(entry)
            return None
        if entry.held == user.is_active:
            await self._native.cancel(entry)
            await self._put(entry := replace(entry, held=not user.is_active, native_id=""))
        return None if entry.held else entry

    async def _check_clock(self, entry: Entry) -> Entry:
        """Return the entry as it stands after whatever the clock has done."""
        if again := jumps.set_again(entry, self._database.clock):
            await self._put(entry := again)
            if not entry.ended:
                self._firing.withdraw(entry)
        if moved := self._countdowns.moved(entry):
            # Not stored yet: after a restart the clock may well be as it was before.
            self._entries[entry.id] = entry = moved
            self._unsaved[entry.id] = time.monotonic() + jumps.DOUBT_SECONDS
        elif self._unsaved.get(entry.id, math.inf) <= time.monotonic():
            await self._put(entry)
        return entry

    async def _advance(self, entry: Entry) -> None:
        late, clock = time.time() - entry.when.due, self._database.clock
        if entry.id in self._interrupted and entry.firing is not None:
            self._interrupted.remove(entry.id)
            self._spawn(self._fire(replace(entry, when=When(entry.firing)), "interrupted"))
        if entry.ended:
            spans = clock.older_than(jumps.RETRY_SECONDS if entry.retry else KEPT_SECONDS)
            if entry.firing is None and any(a <= entry.when.due < b for a, b in spans):
                await self._delete(entry)
            return
        missed = late >= GRACE_SECONDS and entry.paused is None
        if entry.native_id and await self._follow(entry):
            return
        if not missed and await self._hand_to_device(entry):
            return
        if late < 0 or entry.paused is not None or jumps.is_doubted(entry, clock):
            return
        entry = jumps.passing(entry, clock, missed=missed)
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
            self._countdowns.forget(entry)
            # In memory first, so that a failed write does not start it a second time.
            self._entries[entry.id] = handed = _as_on_device(entry, native)
            await self._put(replace(handed, paused=entry.paused))
        return native is not None

    async def _fire(self, entry: Entry, fate: Fate) -> None:
        try:
            untold = await self._firing.fire(entry, fate)
        except Exception:
            _LOGGER.exception("A schedule failed as it fired")
            if fate != "interrupted":
                await self._fire(entry, "interrupted")
            return
        if self.hass.is_stopping:  # Notifications go with HA, so the next start tells of it.
            return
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
        elif not untold and not entry.retry:
            await self._delete(entry)
        else:
            await self._put(replace(entry, when=When(time.time()), firing=None, outcome=untold))
            kept = [e for e in self._entries.values() if e.ended and e.firing is None]
            own = sorted((e for e in kept if e.owner == entry.owner), key=lambda e: e.when.due)
            for old in own[:-MOST_EACH]:
                await self._delete(old)

    async def _put(self, entry: Entry, *, may_wait: bool = True) -> None:
        """Store an entry. A full disk stops no firing, but refuses what a user asks for."""
        await self._store.put(entry.id, entry, may_wait=may_wait)
        self._entries[entry.id] = entry
        self._unsaved.pop(entry.id, None)

    async def _delete(self, entry: Entry, *, may_wait: bool = True) -> None:
        await self._store.delete(entry.id, may_wait=may_wait)
        del self._entries[entry.id]
        self._unsaved.pop(entry.id, None)
        self._countdowns.forget(entry)


def _as_on_device(entry: Entry, native: Native) -> Entry:
    return replace(
        entry,
        when=When(time.time() + native.left),
        paused=native.left if native.paused else None,
        native_id=native.id,
        native_list=native.list_id,
    )
