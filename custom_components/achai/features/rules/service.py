"""Keeps the rules, runs each when it is set off, and tells its owner when it cannot."""

import asyncio
import json
import logging
import time
from collections import deque
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from homeassistant.auth import EVENT_USER_REMOVED, EVENT_USER_UPDATED
from homeassistant.components.homeassistant.exposed_entities import async_listen_entity_updates
from homeassistant.core import (
    CALLBACK_TYPE,
    Context,
    Event,
    EventStateChangedData,
    HassJob,
    callback,
)
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.event import (
    async_call_later,
    async_track_point_in_utc_time,
    async_track_state_change_event,
)
from homeassistant.helpers.start import async_at_started
from homeassistant.util import dt as dt_util
from homeassistant.util.ulid import ulid_now

from ...agent.answer import Status
from ...agent.encoding import Json, plain
from ...agent.entities import REMOVED, moves, renamed, with_current_ids
from ...agent.pacing import give_way, paced
from ...agent.phrasebook import phrasebook_in
from ...agent.request import Caller
from ...agent.running import Locks
from ...agent.storage import StoreError
from ...const import EVENT_RULE_FIRED
from ...home.index import ASSISTANT
from ...language import TranslatedError, async_read
from ...problems import Problem as LoadProblem
from ..base.feature import Feature, Shared
from .rule import (
    TOPIC,
    Action,
    HouseRule,
    Kept,
    Problem,
    Rule,
    Run,
    Situation,
    TimeOfDay,
    as_json,
    entities_of,
    from_json,
)
from .running.firing import (
    CHANNEL,
    Interrupted,
    Outcome,
    acting,
    caller_of,
    carry_out,
    say,
    tell_owner,
)
from .running.put_back import LATE_SECONDS, PutBacks
from .running.triggers import Progress, may_watch, present
from .running.watching import START_SECONDS, Watch
from .store import Rows, kept_as_json, kept_from_json
from .wording import describe

_LOGGER = logging.getLogger(__name__)

RULES_CHANGED = "achai_rules_changed"
"""A signal of the dispatcher."""
MOST_RULES = 1000
"""For each person, and for the household."""
MOST_RUNS = {60: 20, 3600: 300}
"""A rule that would run more often than this in so many seconds is paused."""

_RUNS_KEPT = 10
_STARTED = "started"
_RETURN_SECONDS = 60  # An entity may leave for a moment, as its integration is reloaded.


@dataclass(slots=True, eq=False)
class _Entry:
    kept: Kept
    """With the ids that its entities have now."""
    stored_rule: Rule | HouseRule
    """With the ids that they had when it was kept, so that a device that comes back is found."""
    progress: Progress = field(default_factory=Progress)
    is_spent: bool = False
    """It was for once, and has been set off."""
    times: deque[float] = field(default_factory=lambda: deque(maxlen=max(MOST_RUNS.values())))
    listeners: list[CALLBACK_TYPE] = field(default_factory=list)

    @property
    def stored(self) -> Kept:
        return replace(self.kept, rule=self.stored_rule)

    def body(self) -> Callable[[], Json]:
        """Return what makes its row as it is now, in any thread."""
        kept, rule = self.kept, self.stored_rule
        rest = {"progress": plain(self.progress), "is_spent": self.is_spent}
        return lambda: {"kept": kept_as_json(replace(kept, rule=rule))} | rest

    def close(self) -> None:
        while self.listeners:
            self.listeners.pop()()


class Rules(Feature):
    """Holds all rules in memory, and stores every change. Follows the `RuleNames` protocol."""

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.hass = shared.hass
        self.put_backs = PutBacks(shared, self.get, self._spawn)
        self._rows = Rows(shared.database, "rules")
        self._entries: dict[str, _Entry] = {}
        self._house_rules: list[Kept] | None = None
        self._locks = Locks()
        self._tasks: set[asyncio.Task[None]] = set()
        self._listeners: list[CALLBACK_TYPE] = []
        self._cancel_review: CALLBACK_TYPE | None = None
        self._is_running = False

    async def start(self) -> None:
        """Read the rules. None is watched until HA has started, but house rules hold at once."""
        async for text in paced(await self._rows.read()):
            try:
                data = json.loads(text)
                stored, progress = kept_from_json(data["kept"]), data["progress"]
                waits = {int(position): due for position, due in progress["waits"].items()}
                entry = _Entry(self.current(stored), stored.rule, is_spent=data["is_spent"])
                entry.progress = Progress(waits, progress["working_since"])
            except ValueError, TypeError, KeyError, TranslatedError:
                problem = LoadProblem("rules", TranslatedError(TOPIC, "unreadable"))
                self.shared.problems.report("stored rules", [problem])
            else:
                self._entries[stored.id] = entry
                await async_read(stored.language)
        await self.put_backs.load()
        self._house_rules, bus = None, self.hass.bus
        self._listeners = [
            bus.async_listen(EVENT_USER_REMOVED, self._review_now),
            bus.async_listen(EVENT_USER_UPDATED, self._review_now),
            bus.async_listen(er.EVENT_ENTITY_REGISTRY_UPDATED, self._follow_renames, _is_move),
            async_listen_entity_updates(self.hass, ASSISTANT, self._review_soon),
        ]
        self._listeners.append(async_at_started(self.hass, self._begin))

    async def stop(self) -> None:
        """Stop watching. Waits and what is to be put back go on at the next start."""
        self._is_running = False
        while self._listeners:
            self._listeners.pop()()
        if self._cancel_review:
            self._cancel_review()
        self.put_backs.stop()
        for entry in self._entries.values():
            entry.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def status(self) -> Json:
        """Return how many rules there are."""
        rules = self.all()
        return {
            "rules": {
                "kept": len(rules),
                "paused": sum(kept.paused for kept in rules),
                "with_problems": sum(bool(kept.problem) for kept in rules),
                "to_put_back": len(self.put_backs),
            }
        }

    def all(self) -> list[Kept]:
        """Return every rule, the oldest first."""
        return [entry.kept for entry in self._entries.values()]

    def get(self, id_: str) -> Kept | None:
        """Return one rule."""
        return entry.kept if (entry := self._entries.get(id_)) else None

    def visible(self, caller: Caller, *, everyone: bool = False) -> list[Kept]:
        """Return the caller's own and the household's. With `everyone`, an admin gets all."""
        if everyone and caller.is_admin:
            return self.all()
        owners = (None, caller.person.id if caller.person else None)
        return [kept for kept in self.all() if kept.owner in owners]

    def house_rules(self) -> list[Kept]:
        """Return those that are not paused. It is the same list until a rule changes."""
        if self._house_rules is None:
            rules = (kept for kept in self.all() if isinstance(kept.rule, HouseRule))
            self._house_rules = [k for k in rules if not k.paused and not _has_ended(k)]
        return self._house_rules

    def rule_words(self, id_: str, caller: Caller, language: str) -> str | None:
        """Describe a rule, unless it is gone or not the caller's to see."""
        kept = self.get(id_)
        if kept is None or kept not in self.visible(caller, everyone=True):
            return None
        return describe(self.shared.index.view(caller), kept.rule, language)

    def stored(self, id_: str) -> Kept:
        """Return a rule as `change` takes it: with the entity ids that it was kept with."""
        return self._entries[id_].stored

    def current(self, stored: Kept) -> Kept:
        """Return a stored rule with the ids that its entities have now."""
        if not (moved := moves(self.hass, stored.registered)):
            return stored
        rule = from_json(renamed(as_json(stored.rule), moved))
        if isinstance(rule, Rule) and isinstance(stored.rule, Rule):
            follow = partial(with_current_ids, self.hass, parts_of=self.shared.index.risk.parts_of)
            steps = (
                replace(step, effects=tuple(map(follow, old.effects)))
                if isinstance(step, Action) and isinstance(old, Action)
                else old
                for step, old in zip(rule.then, stored.rule.then, strict=True)
            )
            rule = replace(rule, then=tuple(steps))
        return replace(stored, rule=rule)

    async def change(self, rules: Mapping[str, Kept | None]) -> None:
        """Add, replace or, with None, delete rules by id: all of them, or on a full disk none."""
        await asyncio.shield(self._spawn(self._change(rules)))

    async def remove(self, id_: str) -> None:
        """Delete a rule."""
        await self.change({id_: None})

    async def _change(self, rules: Mapping[str, Kept | None]) -> None:
        old = {id_: self._entries.get(id_) for id_ in rules}
        new = {id_: self._entry(kept) if kept else None for id_, kept in rules.items()}
        self._put(new)
        try:
            rows = {id_: entry.body() if entry else None for id_, entry in new.items()}
            await self._rows.write(rows, may_wait=False)
        except StoreError:
            self._put(new := old)
            raise
        finally:
            async for entry in paced(filter(None, new.values())):
                await self._watch(entry)

    def _entry(self, stored: Kept) -> _Entry:
        """Return a rule's entry. Its waits go on unless it is paused or has another trigger."""
        entry = _Entry(kept := self.current(stored), stored.rule)
        match kept.rule, self._entries.get(kept.id):
            case Rule(when=when), _Entry(Kept(rule=Rule(when=was)), _, progress) if when == was:
                entry.progress = Progress() if kept.paused else progress
        return entry

    def _put(self, entries: Mapping[str, _Entry | None]) -> None:
        for id_, entry in entries.items():
            if old := self._entries.get(id_):
                old.close()
            if entry:
                self._entries[id_] = entry
            else:
                self._entries.pop(id_, None)
        self._changed()

    def _changed(self) -> None:
        self._house_rules = None
        async_dispatcher_send(self.hass, RULES_CHANGED)

    async def _update(self, id_: str, *, sync: bool = False, **values: Any) -> None:
        """Store how a rule fares, unless it has been deleted."""
        if entry := self._entries.get(id_):
            if values:
                entry.kept = replace(entry.kept, **values)
                self._changed()
            await self._rows.write({id_: entry.body()}, sync=sync)

    async def _end(self, id_: str) -> None:
        self._put({id_: None})
        await self._rows.write({id_: None})

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self.hass.async_create_task(job, "achai rule")
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    @callback
    def _begin(self, _: object) -> None:
        self._is_running = True
        self.put_backs.begin()
        self._review_soon(START_SECONDS)
        self._spawn(self._take_up())

    async def _take_up(self) -> None:
        """Watch every rule, and end the runs that the last start left unfinished."""
        entries = list(self._entries.values())
        unfinished = [
            (e.kept, run) for e in entries for run in e.kept.runs if run.status == _STARTED
        ]
        for entry in entries:
            if entry.kept.approved:  # A door is not opened long after its time.
                waits, earliest = entry.progress.waits, time.time() - LATE_SECONDS
                entry.progress.waits = {key: due for key, due in waits.items() if due > earliest}
            await self._watch(entry)
            await give_way()
        await self._review(thorough=False)
        for kept, run in unfinished:
            assert isinstance(kept.rule, Rule)
            if any(isinstance(step, Action) for step in kept.rule.then):
                await self._notify(kept, "interrupted", run.request_id)
                await self._record(kept.id, run._replace(status=Status.UNKNOWN.value))
            else:  # Delivery sends no message twice.
                await self._run(kept.id, run, None)

    async def _watch(self, entry: _Entry) -> None:
        hass, kept, rule = self.hass, entry.kept, entry.kept.rule
        entry.close()
        if not self._is_running or self._entries.get(kept.id) is not entry:
            return
        entities = present(entities_of(rule))
        entry.listeners.append(async_track_state_change_event(hass, entities, self._entity_changed))
        if rule.until is not None:
            job = HassJob(partial(self._ran_out, kept.id), cancel_on_shutdown=True)
            end = dt_util.utc_from_timestamp(rule.until)
            entry.listeners.append(async_track_point_in_utc_time(hass, job, end))
        if isinstance(rule, Rule) and not (kept.paused or entry.is_spent):
            save = partial(self._save_progress, kept.id)
            watch = Watch(hass, rule, entry.progress, partial(self._set_off, entry), save)
            entry.listeners.append(watch.close)
            try:
                await watch.open()
            except Exception:  # One bad rule must not stop the others.
                _LOGGER.exception("Rule %s cannot be watched", kept.id)
                await self._report(kept.id, "refused", say("not_watched", kept.language))

    @callback
    def _ran_out(self, id_: str, _: object) -> None:
        self._spawn(self._end(id_))

    def _save_progress(self, id_: str) -> None:
        self._spawn(self._update(id_))

    def _set_off(self, entry: _Entry, entity_id: str, cause: Context | None) -> None:
        kept, now, times = entry.kept, time.time(), entry.times
        assert isinstance(kept.rule, Rule)
        if entry.is_spent or kept.paused or kept.problem == "owner_gone" or _has_ended(kept):
            return
        is_timed = isinstance(kept.rule.when, TimeOfDay)
        if is_timed and kept.runs and abs(now - kept.runs[-1].time) < min(MOST_RUNS):
            return  # The clock was set back, or Achai restarted within the second.
        if any(len(times) >= n and 0 <= now - times[-n] < span for span, n in MOST_RUNS.items()):
            self._spawn(self._report(kept.id, "runaway"))
            return
        times.append(now)
        entry.is_spent = kept.rule.once
        run = Run(now, _STARTED, f"{CHANNEL}:{kept.id}:{ulid_now()}", entity_id)
        self._spawn(self._fire(entry, run, cause))

    async def _fire(self, entry: _Entry, run: Run, cause: Context | None) -> None:
        """Record the run before it acts, so that no restart runs it again."""
        rule, id_ = entry.kept.rule, entry.kept.id
        assert isinstance(rule, Rule)
        runs = (*entry.kept.runs, run)[-_RUNS_KEPT:]
        # Only a wait could be found again after a power cut. A change of state happens once.
        await self._update(id_, runs=runs, sync=rule.once or cause is None)
        await self._run(id_, run, cause)

    async def _run(self, id_: str, run: Run, cause: Context | None) -> None:
        async with self._locks[id_]:
            if (kept := self.get(id_)) is None:
                return
            caller = await caller_of(self.shared, kept.origin, kept.user_id)
            means = caller and acting(
                self.shared, caller, kept.origin, kept.language, run.request_id, cause
            )
            with suppress(Interrupted):
                if kept.paused or not caller:
                    outcome = Outcome(Status.FAILED, "" if caller else "owner_gone")
                elif not means:
                    outcome = Outcome(Status.FAILED, "refused", say("no_agent", kept.language))
                elif not self._may_see(kept, caller, run.entity_id):
                    outcome = Outcome(Status.FAILED, "device_gone")
                else:
                    outcome = await carry_out(self.shared, kept, run, means)
                if outcome.problem:
                    await self._report(id_, outcome.problem, outcome.cause)
                elif kept.problem == "refused":
                    await self._update(id_, problem="")
                await self._record(id_, run._replace(status=outcome.status.value))
                data = {"id": id_, "status": outcome.status.value}
                context = means.request.context if means else None
                self.hass.bus.async_fire(EVENT_RULE_FIRED, data, context=context)

    def _may_see(self, kept: Kept, caller: Caller, entity_id: str) -> bool:
        """Return whether the owner may still know what set the rule off, and its conditions."""
        home = self.shared.index.view(caller)
        checked = (c.entities for c in kept.rule.conditions if isinstance(c, Situation))
        entities = [id_ for ids in checked for id_ in present(ids)] + [entity_id] * bool(entity_id)
        return all(may_watch(home, caller, id_) for id_ in entities)

    async def _record(self, id_: str, run: Run) -> None:
        if (entry := self._entries.get(id_)) and entry.is_spent:
            await self._end(id_)
        elif entry:
            runs = (run if old.request_id == run.request_id else old for old in entry.kept.runs)
            await self._update(id_, runs=tuple(runs))

    async def _report(self, id_: str, problem: Problem, cause: str = "") -> None:
        """Note why a rule does not run, and tell its owner if that is news."""
        entry = self._entries.get(id_)
        if not entry or entry.kept.problem == problem or (entry.kept.paused and entry.kept.problem):
            return
        pauses, kept = problem in ("runaway", "changed"), entry.kept
        if pauses:
            entry.kept, entry.progress = replace(kept, paused=True, problem=problem), Progress()
            await self._watch(entry)
        if problem != "owner_gone":
            # A device that comes and goes is reported once a day.
            occasion = ulid_now() if pauses else f"{id_}_{problem}_{dt_util.now().date()}"
            await self._notify(kept, problem, occasion, cause)
        await self._update(id_, problem=problem)

    async def _notify(self, kept: Kept, key: str, occasion: str, cause: str = "") -> None:
        caller, language = await caller_of(self.shared, kept.origin, kept.user_id), kept.language
        origin = kept.origin if caller else replace(kept.origin, user_id=None)
        if not caller and kept.owner:
            return
        caller = caller or Caller()
        was = {new: old for old, new in moves(self.hass, kept.registered).items()}
        names = [kept.names.get(was.get(id_, id_), id_) for id_ in self._missing(kept, caller)]
        text = say(
            key,
            language,
            rule=describe(self.shared.index.view(caller), kept.rule, language),
            names=phrasebook_in(language).join(names),
            cause=cause,
        )
        await tell_owner(self.shared, origin, f"rule_{occasion}", text, language)

    def _missing(self, kept: Kept, caller: Caller) -> list[str]:
        """Return its entities that are gone, or that its owner can no longer reach."""
        home, entities = self.shared.index.view(caller), entities_of(kept.rule)
        if isinstance(kept.rule, HouseRule):  # It also holds for what scripts reach unexposed.
            return [id_ for id_ in entities if not self.hass.states.get(id_)]
        return [id_ for id_ in entities if not may_watch(home, caller, id_)]

    @callback
    def _follow_renames(self, event: Event[er.EventEntityRegistryUpdatedData]) -> None:
        self.put_backs.follow_renames()
        data: Mapping[str, Any] = event.data
        registered = er.async_get(self.hass).async_get(data["entity_id"])
        ids = {data["entity_id"], data.get("old_entity_id")}
        moved = [
            entry
            for entry in self._entries.values()
            if (registered and registered.id in entry.kept.registered.values())
            or not ids.isdisjoint(entry.kept.registered)
            or (
                not registered
                and entry.kept.rule is not entry.stored_rule  # It was renamed before it went.
                and data["entity_id"] in entities_of(entry.kept.rule)
            )
        ]
        for entry in moved:
            entry.kept = self.current(entry.stored)
            self._spawn(self._watch(entry))
        if moved:
            self._changed()
            self._review_now()
            self._review_soon()

    @callback
    def _entity_changed(self, event: Event[EventStateChangedData]) -> None:
        if not (event.data["old_state"] and event.data["new_state"]):
            self._review_soon()

    @callback
    def _review_now(self, _: object = None) -> None:
        if self._is_running:
            self._spawn(self._review(thorough=False))

    @callback
    def _review_soon(self, seconds: float = _RETURN_SECONDS) -> None:
        @callback
        def review(_: object) -> None:
            self._cancel_review = None
            self._spawn(self._review(thorough=True))

        if self._is_running and self._entries and not self._cancel_review:
            job = HassJob(review, cancel_on_shutdown=True)
            self._cancel_review = async_call_later(self.hass, seconds, job)

    async def _review(self, *, thorough: bool) -> None:
        """Check each rule's owner and devices. Unless `thorough`, only removals count as gone."""
        async with self._locks[None]:
            async for id_ in paced(self._entries):
                if kept := self.get(id_):
                    await self._review_one(kept, thorough=thorough)

    async def _review_one(self, kept: Kept, *, thorough: bool) -> None:
        caller = await caller_of(self.shared, kept.origin, kept.user_id)
        if not caller and isinstance(kept.rule, Rule):
            if await self.hass.auth.async_get_user(kept.user_id or ""):
                await self._report(kept.id, "owner_gone")
            else:
                await self._end(kept.id)
            return
        missing = [id_ for id_ in entities_of(kept.rule) if id_.endswith(REMOVED)]
        if missing or (thorough and self._missing(kept, caller or Caller())):
            await self._report(kept.id, "device_gone")
        elif kept.problem == "owner_gone" or (thorough and kept.problem == "device_gone"):
            await self._update(kept.id, problem="")


@callback
def _is_move(data: er.EventEntityRegistryUpdatedData) -> bool:
    return data["action"] != "update" or "old_entity_id" in data


def _has_ended(kept: Kept) -> bool:
    return kept.rule.until is not None and kept.rule.until <= time.time()
