"""Keeps the schedules, and fires each at most once."""

import asyncio
import json
import logging
import math
import time
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from homeassistant.auth import EVENT_USER_REMOVED, EVENT_USER_UPDATED
from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.core import CALLBACK_TYPE, EventStateChangedData, HassJob, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.event import async_call_later
from homeassistant.helpers.start import async_at_started

from ...agent.encoding import Json
from ...agent.phrasebook import phrasebook_for
from ...agent.request import SCHEDULE, Caller
from ...agent.storage import StoreError
from ...const import EVENT_TURN_FINISHED
from ...ha_compat.timers import SLACK_SECONDS, DeviceTimer, DeviceTimers
from ...language import TranslatedError, async_read
from ...problems import Problem
from ..base.feature import Feature, Shared
from ..base.presence import is_home
from ..base.protocols import Delivery
from ..base.undo_data import UndoData
from . import jumps
from .firing import Dispatcher, Occasion
from .jumps import GRACE_SECONDS
from .schedule import ARRIVES, Origin, Schedule, When, schedule_from_json
from .store import ScheduleStore

_LOGGER = logging.getLogger(__name__)

SCHEDULES_CHANGED = "achai_schedules_changed"
"""A signal of the dispatcher."""
MAX_PER_OWNER = 50
"""The limit for each person, and for the household."""
KEPT_SECONDS = 86_400
"""How long an undelivered outcome can still be listed."""

_RINGING_SECONDS = 120  # For how long "stop" is meant for what has just rung.
_CHECK_SECONDS = 20  # The loop's timers do not notice when the clock is set.
_FOLLOW_SECONDS = 1  # Most device timers report changes only to their device, so we poll.


class Scheduler(Feature):
    """Holds all schedules in memory, stores every change, and checks them when one is due."""

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.hass, self._problems = shared.hass, shared.problems
        self._clock, self.store = shared.database.clock, ScheduleStore(shared.database)
        self.undo_data = UndoData(shared.database)
        self._countdowns = jumps.Countdowns()
        self._unsaved: dict[str, float] = {}
        """For each schedule that differs from its stored copy, the monotonic time to store it."""
        self._interrupted: set[str] = set()
        """The ids of those that were firing when the last run ended."""
        self._under_way: set[str] = set()
        """The ids of those that are firing now. Each ends one firing before it begins the next."""
        self._rang: dict[str, float] = {}
        """For each kind, the monotonic time at which one last rang."""
        self._dispatcher = Dispatcher(shared)
        self._device_timers = DeviceTimers(shared.hass)
        self._schedules: dict[str, Schedule] = {}
        self._lock = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._listeners: list[CALLBACK_TYPE] = []
        self._cancel_next_check: CALLBACK_TYPE | None = None
        self._running = False

    async def start(self) -> None:
        """Read the schedules. None fires until HA has started and its devices are there."""
        for text in await self.store.read():
            try:
                schedule = schedule_from_json(json.loads(text))
            except ValueError, TypeError, KeyError:
                self._problems.report(
                    "stored schedules",
                    [Problem(SCHEDULE, TranslatedError("schedule", "unreadable"))],
                )
                continue
            if not schedule.since:  # 0.1.0 stored neither this nor registry ids.
                schedule = replace(
                    schedule.with_registry_ids(self.hass), since=min(time.time(), schedule.when.due)
                )
                self._unsaved[schedule.id] = 0
            if schedule.firing is not None:
                self._interrupted.add(schedule.id)
            self._schedules[schedule.id] = schedule
            await async_read(schedule.origin.language)
        self._listeners = [
            self.hass.bus.async_listen(EVENT_TURN_FINISHED, self._after_turn),
            self.hass.bus.async_listen(EVENT_USER_REMOVED, self._check_soon),
            self.hass.bus.async_listen(EVENT_USER_UPDATED, self._check_soon),
            self.hass.bus.async_listen(EVENT_STATE_CHANGED, self._check_soon, self._is_awaited),
            async_at_started(self.hass, self._begin),
        ]

    async def stop(self) -> None:
        """Stop firing. Timers on devices keep running."""
        self._running = False
        while self._listeners:
            self._listeners.pop()()
        self._plan_next_check()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    @property
    def delivery(self) -> Delivery | None:
        """Return the delivery service, if there is one."""
        return self._dispatcher.delivery

    def status(self) -> Json:
        """Return the number of schedules."""
        return {"schedules": sum(not schedule.ended for schedule in self._schedules.values())}

    async def visible(self, caller: Caller, *, everyone: bool = False) -> list[Schedule]:
        """Return what the caller may see and change, the soonest first."""
        await self._catch_up()
        since = time.time() - KEPT_SECONDS
        found = (
            schedule
            for schedule in self._schedules.values()
            if schedule.is_for(caller, everyone=everyone)
            and not (schedule.ended and (schedule.is_hidden or schedule.when.due < since))
        )
        return sorted(found, key=lambda schedule: schedule.when.due)

    async def device_timers(self) -> dict[str, Schedule]:
        """Return the timers that devices are counting, by id."""
        await self._catch_up()
        return {id_: schedule for id_, schedule in self._schedules.items() if schedule.native_id}

    def has_just_rung(self, kind: str) -> bool:
        """Return whether one of this kind rang so lately that it may still be sounding."""
        return time.monotonic() - self._rang.get(kind, -math.inf) < _RINGING_SECONDS

    def check_limit(self, owner: str | None) -> None:
        """Raise `TranslatedError` if the owner has reached the limit."""
        if sum(s.owner == owner and not s.ended for s in self._schedules.values()) >= MAX_PER_OWNER:
            raise TranslatedError("schedule", "too_many", limit=MAX_PER_OWNER)

    async def change(
        self, id_: str, edit: Callable[[Schedule], Schedule | None]
    ) -> Schedule | None:
        """Replace an existing schedule with what `edit` returns. None removes it."""

        def existing(old: Schedule | None) -> Schedule | None:
            if old is None or old.is_hidden:
                raise TranslatedError("schedule", "not_found")
            return edit(old)

        return await self.swap(id_, existing)

    async def swap(
        self, id_: str, edit: Callable[[Schedule | None], Schedule | None]
    ) -> Schedule | None:
        """Like `change`, but `edit` is given None if there is no such schedule, and may add it."""

        async def job() -> Schedule | None:
            async with self._lock:
                old = self._schedules.get(id_)
                if new := edit(old):
                    if old is None:
                        self.check_limit(new.owner)
                    new = replace(new, since=time.time(), retry=None)
                    if new.person and new.when.presence and new.was_home is None:
                        new = replace(new, was_home=is_home(self.hass, new.person))
                    await self._put(new, may_wait=False)
                    self._countdowns.start(new)
                elif old:
                    await self._delete(old, may_wait=False)
                if old and new and await self._adjust_on_device(old, new):
                    return new
                if old:
                    await self._device_timers.cancel(old.native_id)
                if new and not new.held:
                    await self._hand_to_device(new)
                return new

        return await self._run_shielded(job())

    async def snooze(self, rung: Schedule, seconds: float) -> None:
        """Have a schedule that has fired ring once more. No limit or full disk refuses that."""
        now = time.time()
        again = Schedule(
            rung.kind,
            When(now + seconds),
            replace(rung.origin, time=now) if rung.kind != "reminder" else rung.origin,
            rung.label,
            length=rung.length,
            outside=rung.outside,
            since=now,
            to=rung.to,
            sender=rung.sender,
        )

        async def job() -> None:
            async with self._lock:
                await self._put(again.with_registry_ids(self.hass))
                self._countdowns.start(again)

        await self._run_shielded(job())

    async def rename_tools(self, old: str, new: str) -> None:
        """Have delayed commands follow the tools whose prefix has changed."""

        async def job() -> None:
            async with self._lock:
                for schedule in list(self._schedules.values()):
                    if any(effect.action.startswith(old) for effect in schedule.granted):
                        await self._put(_with_prefix(schedule, old, new))

        await self._run_shielded(job())

    async def _catch_up(self) -> None:
        if self._running:
            await self._run_shielded(self._check_all())

    async def _run_shielded[T](self, job: Coroutine[Any, Any, T]) -> T:
        """Finish a job even if its turn is cancelled, or memory and the database would differ."""
        task = self._spawn(job)
        task.add_done_callback(lambda _: self._plan_next_check())
        return await asyncio.shield(task)

    def _spawn[T](self, job: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = self.hass.async_create_background_task(job, "achai schedule")
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    @callback
    def _begin(self, _: object) -> None:
        self._running = True
        self._check_soon(None)

    @callback
    def _after_turn(self, _: object) -> None:
        if self._device_timers.running():  # One of HA's own sentences may have started it.
            self._check_soon(None)

    @callback
    def _is_awaited(self, change: EventStateChangedData) -> bool:
        return change["entity_id"].startswith("person.") and any(
            schedule.when.presence for schedule in self._schedules.values()
        )

    @callback
    def _check_soon(self, _: object) -> None:
        if self._running:
            self._spawn(self._check_all())

    def _plan_next_check(self, at_least: float = 0.02) -> None:
        if self._cancel_next_check:
            self._cancel_next_check()
        self._cancel_next_check = None
        if not self._running or not self._schedules:
            return
        now = time.time()
        schedules = [s for s in self._schedules.values() if not s.ended and not s.held]
        running = (
            s for s in schedules if s.paused is None and not jumps.is_doubted(s, self._clock)
        )
        waits = [s.when.due - now for s in running if s.id not in self._under_way]
        follows = any(
            schedule.kind == "timer" and schedule.origin.device_id for schedule in schedules
        )
        wait = _FOLLOW_SECONDS if follows else min([_CHECK_SECONDS, *waits])
        job = HassJob(self._check_soon, cancel_on_shutdown=True)
        self._cancel_next_check = async_call_later(self.hass, max(at_least, wait), job)

    async def _check_all(self) -> None:
        """Bring every schedule up to date with its user, the clock and its device."""
        problems, rest = [], _CHECK_SECONDS
        try:
            async with self._lock:
                await self._adopt()
                for schedule in sorted(self._schedules.values(), key=lambda s: s.when.due):
                    if current := await self._check_user(schedule):
                        current = await self._check_presence(current)
                        await self._advance(await self._check_clock(current))
            rest = 0
        except StoreError:
            problems = [Problem(SCHEDULE, TranslatedError("schedule", "not_stored"))]
        finally:
            self._problems.report(SCHEDULE, problems)
            self._plan_next_check(rest + 0.02)

    async def _adopt(self) -> None:
        """Add the device timers that Achai did not start, as the household's."""
        known = {schedule.native_id for schedule in self._schedules.values()}
        for timer in self._device_timers.running().values():
            if timer.id not in known:
                origin = Origin(self.hass.config.language, device_id=timer.device_id)
                schedule = Schedule("timer", When(), origin, timer.name, since=time.time())
                await self._put(_as_on_device(schedule, timer))

    async def _check_user(self, schedule: Schedule) -> Schedule | None:
        """Delete a removed user's schedule and hold a disabled user's. Return any other."""
        if (
            schedule.to
            and schedule.person
            and not await self.hass.auth.async_get_user(schedule.person)
        ):
            await self._delete(schedule)
            return None
        if not schedule.origin.user_id:
            return schedule
        if (user := await self.hass.auth.async_get_user(schedule.origin.user_id)) is None:
            await self._device_timers.cancel(schedule.native_id)
            await self._delete(schedule)
            return None
        if schedule.held == user.is_active:
            await self._device_timers.cancel(schedule.native_id)
            await self._put(schedule := replace(schedule, held=not user.is_active, native_id=""))
        return None if schedule.held else schedule

    async def _check_presence(self, schedule: Schedule) -> Schedule:
        """Return the schedule, due now if its person has come or gone as it waits for.

        Only a change between two known places counts, so a tracker that drops out causes none.
        """
        if not (schedule.when.presence and schedule.person):
            return schedule
        home = is_home(self.hass, schedule.person)
        if home is None or home == schedule.was_home:
            return schedule
        is_due = schedule.was_home is not None and home == (schedule.when.presence == ARRIVES)
        now = time.time()
        when = When(now) if is_due else schedule.when
        await self._put(schedule := replace(schedule, when=when, was_home=home, since=now))
        return schedule

    async def _check_clock(self, schedule: Schedule) -> Schedule:
        """Return the schedule, corrected for any jump of the clock."""
        if again := jumps.set_again(schedule, self._clock):
            await self._put(schedule := again)
            if not schedule.ended:
                await self._dispatcher.withdraw(schedule)
        if moved := self._countdowns.moved(schedule):
            # Not stored yet: after a restart the clock may well be as it was before.
            self._schedules[schedule.id] = schedule = moved
            self._unsaved[schedule.id] = time.monotonic() + jumps.DOUBT_SECONDS
        elif self._unsaved.get(schedule.id, math.inf) <= time.monotonic():
            await self._put(schedule)
        return schedule

    async def _advance(self, schedule: Schedule) -> None:
        """Fire a schedule if it is due, or delete it if it ended long enough ago."""
        late, clock = time.time() - schedule.when.due, self._clock
        if schedule.id in self._interrupted and schedule.firing is not None:
            self._interrupted.remove(schedule.id)
            self._start_firing(replace(schedule, when=When(schedule.firing)), None)
        if schedule.id in self._under_way:
            return
        if schedule.ended:
            spans = clock.older_than(jumps.RETRY_SECONDS if schedule.retry else KEPT_SECONDS)
            if schedule.firing is None and any(a <= schedule.when.due < b for a, b in spans):
                await self._delete(schedule)
            return
        missed = late >= GRACE_SECONDS and schedule.paused is None
        if schedule.native_id and await self._follow(schedule):
            return
        if not missed and await self._hand_to_device(schedule):
            return
        if late < 0 or schedule.paused is not None or jumps.is_doubted(schedule, clock):
            return
        schedule = jumps.with_retry(schedule, clock, missed=missed)
        now = time.time()
        schedule = replace(schedule, firings=schedule.firings + 1, fired=now)
        when = When(now)
        if schedule.when.repeats:  # After a missed one, a later may be recent enough to ring.
            when = schedule.when.after(now - GRACE_SECONDS if missed else now)
        # Store that it is firing before it does, so that no restart fires it again.
        await self._put(
            replace(schedule, when=when, ended=not when.repeats, firing=schedule.when.due)
        )
        if not missed:
            self._rang[schedule.kind] = time.monotonic()
        self._start_firing(schedule, "missed" if missed else "rang")

    async def _follow(self, schedule: Schedule) -> bool:
        """Copy the state of its timer on the device. Return False if HA has lost that timer."""
        if timer := self._device_timers.running().get(schedule.native_id):
            now = _as_on_device(schedule, timer)
            moved = not timer.paused and abs(now.when.due - schedule.when.due) > SLACK_SECONDS
            if moved or now.paused != schedule.paused:
                await self._put(now)
            return True
        due, paused = schedule.when.due, schedule.paused is not None
        if (rang := self._device_timers.rang(schedule.native_id, due, paused=paused)) is None:
            return False
        await self._delete(schedule)
        self._device_timers.forget(schedule.native_id)
        if rang:
            self._rang[schedule.kind] = time.monotonic()
            self._dispatcher.fire_event(schedule, "done")
        return True

    async def _hand_to_device(self, schedule: Schedule) -> bool:
        """Start a timer on the device where it was set, and return whether the device took it."""
        origin, paused = schedule.origin, schedule.paused
        if schedule.kind != "timer" or not origin.device_id:
            return False
        seconds = max(1, round(schedule.when.due - time.time() if paused is None else paused))
        name = schedule.label or None
        try:
            timer = await self._device_timers.start(
                origin.device_id, seconds, name, origin.language, paused=paused is not None
            )
        except HomeAssistantError as err:  # It then rings like any other.
            _LOGGER.debug("A device did not take a timer: %s", err)
            return False
        return await self._link(schedule, timer)

    async def _adjust_on_device(self, old: Schedule, new: Schedule) -> bool:
        """Change a device's timer in place, and return whether that worked. None can be renamed."""
        if not old.native_id or new.label != old.label or new.held:
            return False
        seconds = new.when.due - time.time() if new.paused is None else new.paused
        try:
            timer = await self._device_timers.adjust(
                old.native_id, seconds, paused=new.paused is not None
            )
        except HomeAssistantError as err:  # It is then replaced.
            _LOGGER.debug("A device did not change a timer: %s", err)
            return False
        return await self._link(new, timer)

    async def _link(self, schedule: Schedule, timer: DeviceTimer | None) -> bool:
        """Record that a device counts the schedule down, if there is such a timer."""
        if timer:
            self._countdowns.forget(schedule)
            # In memory first, so that a failed write does not start it a second time.
            self._schedules[schedule.id] = handed = _as_on_device(schedule, timer)
            await self._put(replace(handed, paused=schedule.paused))
        return timer is not None

    def _start_firing(self, schedule: Schedule, occasion: Occasion | None) -> None:
        """Fire in the background. With no occasion, end the firing that a restart cut short."""
        self._under_way.add(schedule.id)
        self._spawn(self._fire(schedule, occasion))

    async def _fire(self, schedule: Schedule, occasion: Occasion | None) -> None:
        try:
            occasion = occasion or await self._dispatcher.unfinished(schedule)
            undelivered = await self._dispatcher.fire(schedule, occasion) if occasion else ""
        except Exception:
            _LOGGER.exception("A schedule failed as it fired")
            if occasion != "interrupted":
                await self._fire(schedule, "interrupted")
                return
            undelivered = ""
        try:
            async with self._lock:
                await self._finish_firing(schedule, undelivered)
        except StoreError:
            _LOGGER.exception("Could not keep the outcome of a schedule")
        self._under_way.discard(schedule.id)
        if schedule.when.repeats or occasion != "rang":  # Its next time may have come.
            self._check_soon(None)
        self._plan_next_check()

    async def _finish_firing(self, fired: Schedule, undelivered: str) -> None:
        """Clear `firing`, and keep any private text that could not be delivered."""
        if (schedule := self._schedules.get(fired.id)) is None:
            return
        if not schedule.ended:
            firing = None if schedule.firing == fired.when.due else schedule.firing
            await self._put(
                replace(schedule, firing=firing, outcome=undelivered or schedule.outcome)
            )
        elif not undelivered and not schedule.retry:
            await self._delete(schedule)
        else:
            await self._put(
                replace(schedule, when=When(time.time()), firing=None, outcome=undelivered)
            )
            kept = [s for s in self._schedules.values() if s.ended and s.firing is None]
            own = sorted((s for s in kept if s.owner == schedule.owner), key=lambda s: s.when.due)
            for old in own[:-MAX_PER_OWNER]:
                await self._delete(old)

    async def _put(self, schedule: Schedule, *, may_wait: bool = True) -> None:
        """Store a schedule. On a full disk the write is deferred if it `may_wait`, or raises."""
        await self.store.put(schedule.id, schedule, may_wait=may_wait)
        self._schedules[schedule.id] = schedule
        self._unsaved.pop(schedule.id, None)
        async_dispatcher_send(self.hass, SCHEDULES_CHANGED)

    async def _delete(self, schedule: Schedule, *, may_wait: bool = True) -> None:
        await self.store.delete(schedule.id, may_wait=may_wait)
        del self._schedules[schedule.id]
        self._unsaved.pop(schedule.id, None)
        self._countdowns.forget(schedule)
        async_dispatcher_send(self.hass, SCHEDULES_CHANGED)


def _with_prefix(schedule: Schedule, old: str, new: str) -> Schedule:
    """Return a command whose call, approved effect and label have the tool's new name."""
    tool = new + schedule.granted[0].action.removeprefix(old)
    name = " ".join(tool.split("__")[1:]).replace("_", " ")
    granted = tuple(replace(e, target=tool, action=tool, name=name) for e in schedule.granted)
    label = phrasebook_for("", schedule.origin.language).intention(granted)
    return replace(schedule, tool=tool, granted=granted, label=label)


def _as_on_device(schedule: Schedule, timer: DeviceTimer) -> Schedule:
    return replace(
        schedule,
        when=When(time.time() + timer.seconds_left),
        paused=timer.seconds_left if timer.paused else None,
        length=schedule.length or timer.length,
        native_id=timer.id,
        native_list=timer.list_id,
    )
