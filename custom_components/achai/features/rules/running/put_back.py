"""Sets devices for a while, and then puts back what was, unless somebody has changed it since."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial

from homeassistant.core import CALLBACK_TYPE, Event, EventStateChangedData, HassJob, State, callback
from homeassistant.helpers.event import (
    async_track_point_in_utc_time,
    async_track_state_change_event,
)
from homeassistant.util import dt as dt_util
from homeassistant.util.ulid import ulid_now

from ....agent.answer import Status
from ....agent.effects import Effect, Level, Observed
from ....agent.encoding import Json, plain
from ....agent.entities import moves, registry_ids
from ....agent.messages import Call
from ....agent.policy import level_needed
from ....agent.request import Caller, Request
from ....agent.running import Locks
from ....agent.tool import Plan, Result, ToolContext, ToolError
from ....const import EVENT_ACTION
from ....home.expand import leaves_of
from ....home.index import Home
from ....home.snapshot import snapshot
from ....home.steps import plan_steps
from ....language import TranslatedError, translate
from ....reflex.days import say_duration
from ...base.feature import Shared
from ...base.messages import AskedAt
from ...base.restoring import Change, change_of, steps_back
from ..rule import TOPIC, Kept
from ..store import Rows
from .firing import (
    CHANNEL,
    LATER,
    Interrupted,
    Outcome,
    acting,
    caller_of,
    lets_in,
    say,
    tell_owner,
)

_LOGGER = logging.getLogger(__name__)

PUT_BACK = "rules__put_back"
LATE_SECONDS = 600
"""Nothing is unlocked or opened later than this after its time."""

_OFF = ("off", "standby")


@dataclass(frozen=True, slots=True, kw_only=True)
class PutBack:
    """One entity that is to get its earlier settings back."""

    change: Change
    name: str
    registry_id: str
    due: float
    origin: AskedAt
    user_id: str | None
    language: str
    rule_id: str
    level: Level
    """The most that putting it back may need. Only with `admin` may it unlock, disarm or open."""

    @property
    def key(self) -> str:
        """Return the id of its row."""
        return self.registry_id or self.change.entity_id


class PutBacks:
    """Holds at most one for each entity, so that asking again moves its end."""

    def __init__(
        self, shared: Shared, rule_of: Callable[[str], Kept | None], spawn: Callable[..., object]
    ) -> None:
        self._shared, self._hass = shared, shared.hass
        self._rule_of, self._spawn = rule_of, spawn
        self._rows = Rows(shared.database, "put_backs")
        self._pending: dict[str, PutBack] = {}
        self._listeners: dict[str, list[CALLBACK_TYPE]] = {}
        self._stop_listening: CALLBACK_TYPE | None = None
        self._locks = Locks()
        self._is_running = False

    def __len__(self) -> int:
        return len(self._pending)

    async def load(self) -> None:
        """Read what the last run left."""
        for text in await self._rows.read():
            try:
                data = json.loads(text)
                parts = {
                    "change": Change(**data["change"]),
                    "origin": AskedAt(**data["origin"]),
                    "level": Level(data["level"]),
                }
                put_back = PutBack(**data | parts)
            except ValueError, TypeError, KeyError:
                _LOGGER.warning("A device that was set for a while cannot be put back")
            else:
                self._pending[put_back.change.entity_id] = put_back

    @callback
    def begin(self) -> None:
        """Begin to put back."""
        self._is_running = True
        self.follow_renames()
        for entity_id in list(self._pending):
            self._listen(entity_id)

    @callback
    def stop(self) -> None:
        """Stop listening."""
        self._is_running = False
        for entity_id in list(self._listeners):
            self._listen(entity_id)

    @callback
    def follow_renames(self) -> None:
        """Follow the entities whose ids have changed, and give up those that were removed."""
        moved = moves(self._hass, {id_: p.registry_id for id_, p in self._pending.items()})
        taken = {new: self._pending.pop(old) for old, new in moved.items()}
        for new, put_back in taken.items():
            if any(registry_ids(self._hass, [new]).values()):
                self._pending[new] = replace(
                    put_back, change=replace(put_back.change, entity_id=new)
                )
            else:
                self._spawn(self._rows.write({put_back.key: None}))
        for entity_id in (*moved, *taken):
            self._listen(entity_id)

    async def plan(
        self, context: ToolContext, calls: Sequence[Call], seconds: int, origin: AskedAt
    ) -> Plan:
        """Plan calls that are put back. If that would open the house, an admin decides."""
        request, language = context.request, context.request.phrases.language
        plans = [await context.plan_call(call) for call in calls]
        effects = tuple(effect for plan in plans for effect in plan.effects)
        check_can_put_back(effects)
        home = self._shared.index.view(request.caller)
        later = tuple(
            Effect(
                back.target,
                back.name,
                LATER,
                {"seconds": seconds, "later": plain({"action": back.action, "data": back.data})},
                Level.ADMIN,
                "afterwards",
                say(
                    "afterwards",
                    language,
                    what=request.phrases.intention([back]),
                    duration=say_duration(seconds, language),
                ),
            )
            for effect in effects
            for back in self._way_back(home, request, effect)
            if lets_in(home.risk, back) and not back.same_as(effect)
        )
        kept = self._rule_of(request.conversation_id) if request.channel == CHANNEL else None
        template = PutBack(
            change=Change("", {}, {}, {}, None),
            name="",
            registry_id="",
            due=0,
            origin=kept.origin if kept else origin,
            user_id=request.caller.user.id if request.caller.user else None,
            language=language,
            rule_id=kept.id if kept else "",
            level=level_needed(effects + later),
        )

        async def run() -> Result:
            targets = {id_: effect for effect in effects for id_ in _set_by(home, effect)}
            async with AsyncExitStack() as stack:
                for entity_id in sorted(targets):
                    await stack.enter_async_context(self._locks[entity_id])
                due = time.time() + seconds
                result = await self._run(plans, targets, replace(template, due=due), request)
            report = request.phrases.report(result.effects)
            if result.error:
                return replace(result, speech=report)
            key = (
                "will_put_back" if targets.keys() & self._pending.keys() else "nothing_to_put_back"
            )
            note = say(key, language, duration=say_duration(seconds, language))
            speech = request.phrases.sentences([report, note])
            return replace(result, data=result.data | {"note": note}, speech=speech)

        async def question() -> str:
            what, duration = request.phrases.intention(effects), say_duration(seconds, language)
            return say("confirm_for_a_while", language, what=what, duration=duration)

        # `personal` skips the check for read-only users, which each call has passed by itself.
        return Plan(effects + later, run, lasting=True, personal=True, question=question)

    def plan_put_back(self, request: Request, entity_id: str) -> Plan:
        """Plan the steps that give an entity its earlier settings."""
        home, put_back = self._shared.index.view(request.caller), self._pending.get(entity_id)
        entity = home.catalog.entities.get(entity_id)
        if request.channel != CHANNEL or not (put_back and entity):
            raise TranslatedError(TOPIC, "out_of_reach")
        state = _as_known(home.state(entity))
        earlier = translate("undo", "earlier_setting", request.phrases.language)
        steps = steps_back(state, put_back.change.before, _to_restore(put_back, state) or set())
        if not steps:
            raise TranslatedError(TOPIC, "one_way", names=put_back.name)
        worded = (replace(s, value=s.value or earlier) if s.verb == "set" else s for s in steps)
        plans = [plan_steps(home, request, [(entity, step)]) for step in worded]
        return Plan(tuple(e for plan in plans for e in plan.effects), partial(_in_order, plans))

    def _way_back(self, home: Home, request: Request, effect: Effect) -> Iterable[Effect]:
        """Return the effects that would switch an effect's target back."""
        if (entity := home.catalog.entities.get(effect.target)) is None:
            return ()
        state = _as_known(home.state(entity))
        if not (before := self._before(entity.id)):
            return ()
        steps = steps_back(state, before, {"state", "current_position"})
        return plan_steps(home, request, [(entity, step) for step in steps]).effects

    def _before(self, entity_id: str) -> Json:
        """Return what an entity is to go back to, if it is set now."""
        pending = self._pending.get(entity_id)
        return pending.change.before if pending else self._settings(entity_id)

    def _settings(self, entity_id: str) -> Json:
        state = self._hass.states.get(entity_id)
        return snapshot(_as_known(state)) if state else {}

    async def _run(
        self, plans: Sequence[Plan], targets: dict[str, Effect], template: PutBack, request: Request
    ) -> Result:
        earlier = {id_: self._pending.get(id_) for id_ in targets}
        before = {id_: self._before(id_) for id_ in targets}
        registered = registry_ids(self._hass, targets)

        def put_back(entity_id: str, observed: Observed | None) -> PutBack | None:
            old, effect = earlier[entity_id], targets[entity_id]
            if observed in (Observed.FAILED, Observed.UNAVAILABLE):
                return old
            if observed in (None, Observed.UNKNOWN) or entity_id != effect.target:
                observed = Observed.UNCHANGED  # It may have yet to report.
            after = {entity_id: self._settings(entity_id)}
            effect = replace(effect, before=before, after=after, observed=observed)
            if not (change := change_of(effect, entity_id)):
                return old
            if change.before == change.after and not change.goal:
                return None
            return replace(
                template,
                change=replace(change, context=request.context.id)
                if entity_id.startswith("light.")
                else change,
                name=effect.name,
                registry_id=registered[entity_id],
                # What is said holds. A rule does not cut short what was set for longer.
                due=max(template.due, old.due) if old and template.rule_id else template.due,
            )

        # Before the devices are set, so that a crash does not leave them so for good.
        await self._set({id_: put_back(id_, None) for id_ in targets})
        result = await _in_order(plans)
        seen = {effect.target: effect.observed for effect in result.effects}
        await self._set({id_: put_back(id_, seen.get(e.target)) for id_, e in targets.items()})
        return result

    async def _set(self, put_backs: dict[str, PutBack | None]) -> None:
        rows: dict[str, Callable[[], object] | None] = {}
        for entity_id, put_back in put_backs.items():
            if old := self._pending.pop(entity_id, None):
                rows[old.key] = None
            if put_back:
                self._pending[entity_id] = put_back
                rows[put_back.key] = partial(plain, put_back)
            self._listen(entity_id)
        if rows:
            await self._rows.write(rows)

    def _listen(self, entity_id: str) -> None:
        """Listen for an entity's time and its changes, if and only if it is pending."""
        hass = self._hass
        for remove in self._listeners.pop(entity_id, ()):
            remove()
        if self._is_running and (put_back := self._pending.get(entity_id)):
            job = HassJob(partial(self._is_due, put_back), cancel_on_shutdown=True)
            self._listeners[entity_id] = [
                async_track_point_in_utc_time(hass, job, dt_util.utc_from_timestamp(put_back.due)),
                async_track_state_change_event(hass, entity_id, self._state_changed),
            ]
        if self._listeners and not self._stop_listening:
            self._stop_listening = hass.bus.async_listen(EVENT_ACTION, self._commanded)
        elif self._stop_listening and not self._listeners:
            self._stop_listening()
            self._stop_listening = None

    @callback
    def _is_due(self, put_back: PutBack, _: object) -> None:
        self._spawn(self._finish(put_back))

    @callback
    def _state_changed(self, event: Event[EventStateChangedData]) -> None:
        entity_id, old, new = (
            event.data["entity_id"],
            event.data["old_state"],
            event.data["new_state"],
        )
        put_back = self._pending.get(entity_id)
        if not (put_back and new and self._settings(entity_id)) or self._locks[entity_id].locked():
            return
        keys = _to_restore(put_back, new)
        if keys is None or (not keys and old and snapshot(old) and _to_restore(put_back, old)):
            self._spawn(self._set({entity_id: None}))
        elif put_back.due <= time.time():  # It was unavailable at its time.
            self._spawn(self._finish(put_back))
        elif keys and new.context.id == put_back.change.context:  # A light that is still fading.
            change = replace(put_back.change, after=self._settings(entity_id), goal={})
            self._spawn(self._set({entity_id: replace(put_back, change=change)}))

    @callback
    def _commanded(self, event: Event) -> None:
        """Leave a device on that is told to be on, with no end, while it is on for a while."""
        is_ours = event.context in self._shared.own_contexts  # Any member can fire an event.
        if not is_ours or event.data["tool"].startswith("rules__"):
            return
        for effect in event.data["effects"]:
            if effect["observed"] == Observed.ALREADY and effect["target"] in self._pending:
                self._spawn(self._set({effect["target"]: None}))

    async def _finish(self, put_back: PutBack) -> None:
        entity_id, language = put_back.change.entity_id, put_back.language
        async with self._locks[entity_id]:
            state = self._hass.states.get(entity_id)
            if self._pending.get(entity_id) is not put_back or not self._settings(entity_id):
                return
            with suppress(Interrupted):
                assert state
                outcome = await self._restore(put_back) if _to_restore(put_back, state) else None
                if outcome and outcome.problem:
                    text = say("not_put_back", language, names=put_back.name, cause=outcome.cause)
                    key = f"put_back_{put_back.key}_{put_back.due}"
                    await tell_owner(self._shared, put_back.origin, key, text, language)
                await self._set({entity_id: None})

    async def _restore(self, put_back: PutBack) -> Outcome:
        shared, origin, language = self._shared, put_back.origin, put_back.language
        caller = await caller_of(shared, origin, put_back.user_id)
        id_ = f"{CHANNEL}:{put_back.rule_id}:back:{ulid_now()}"
        # A door that was unlocked for a while is locked again even if its user is gone.
        if not (means := acting(shared, caller or Caller(), origin, language, id_, None)):
            return Outcome(Status.FAILED, "refused", say("no_agent", language))
        call = Call(PUT_BACK, {"entity_id": put_back.change.entity_id})
        try:
            effects = await means.effects(call)
        except ToolError as err:
            return Outcome(Status.FAILED, "refused", err.result.speech or str(err))
        opens = any(lets_in(shared.index.risk, effect) for effect in effects)
        needed = Level.ADMIN if opens else level_needed(effects)
        kept = self._rule_of(put_back.rule_id)
        is_stale = time.time() - put_back.due > LATE_SECONDS or bool(kept and kept.paused)
        if needed.rank > put_back.level.rank or (opens and (is_stale or not caller)):
            return Outcome(Status.FAILED, "refused", say("needs_approval", language))
        return await means.run(call, effects)


def check_can_put_back(effects: Sequence[Effect]) -> None:
    """Raise `TranslatedError` for what has no settings to go back to, such as a scene."""
    for effect in effects:
        state = (
            State(effect.target, "on", validate_entity_id=False) if "." in effect.target else None
        )
        if not snapshot(state) or effect.action.startswith("time__"):
            raise TranslatedError(TOPIC, "one_way", names=effect.name)
    if not effects:
        raise TranslatedError(TOPIC, "not_an_action")


def _set_by(home: Home, effect: Effect) -> Iterable[str]:
    """Return an effect's target, or the members of a group, which may each have been otherwise."""
    state = home.hass.states.get(effect.target)
    members = leaves_of(home.hass, state) if state else ()
    is_exposed = members and all(id_ in home.catalog.entities for id_ in members)
    return members if is_exposed else [effect.target]


def _as_known(state: State) -> State:
    """Take HA's word for a device that cannot report, or a fan on infrared would never go off."""
    if not state.attributes.get("assumed_state"):
        return state
    attributes = {**state.attributes, "assumed_state": False}
    return State(state.entity_id, state.state, attributes, context=state.context)


def _to_restore(put_back: PutBack, state: State) -> set[str] | None:
    """Return the settings to restore, or None if somebody has changed one."""
    change = put_back.change
    if state.domain == "media_player" and change.before["state"] in _OFF:
        return set() if state.state in _OFF else {"state"}  # Playing and pausing is using it.
    return change.keys(_as_known(state))


async def _in_order(plans: Sequence[Plan]) -> Result:
    results = [await plan.run() for plan in plans]
    effects = tuple(effect for result in results for effect in result.effects)
    data: Json = {}
    for result in results:
        data |= result.data
    return Result(data, all(result.error for result in results), effects)
