"""Records what a call does to schedules, and takes that back for an undo."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...agent.effects import Effect, Observed
from ...agent.encoding import Json
from ...agent.request import Caller
from ...agent.tool import Plan, Result, Tool, ToolContext
from ...agent.toolbox import ToolSource, with_plans
from ...ha_compat.timers import SLACK_SECONDS
from ...language import TranslatedError
from .schedule import Schedule, When, say, schedule_from_json, timing_of, title
from .scheduler import Scheduler

PUT_BACK = "time__put_back"
_TIMER_INTENTS = frozenset(
    f"intent__Hass{name}"
    for name in "StartTimer CancelTimer CancelAllTimers IncreaseTimer DecreaseTimer".split()
    + "PauseTimer UnpauseTimer".split()
)

type Change = tuple[Schedule | None, Schedule | None]
"""A schedule before and after a call. None means that it did not exist."""


async def record_for_undo(
    scheduler: Scheduler, context: ToolContext, effects: Sequence[Effect], changes: Sequence[Change]
) -> tuple[Effect, ...]:
    """Store a call's changes, and return its effects, marked as undoable if that worked."""
    body = {"schedules": changes, "time": time.time()}
    if not await scheduler.undo_data.keep(context.key, context.chat_id, body):
        return tuple(replace(effect, observed=Observed.CHANGED) for effect in effects)
    return tuple(effect.undone_by(PUT_BACK, receipt=context.key) for effect in effects)


def watching_timers(scheduler: Scheduler, source: ToolSource) -> ToolSource:
    """Return the source, with what HA's timer intents do to a device's timers recorded."""
    return with_plans(source, _TIMER_INTENTS.__contains__, partial(_plan_recorded, scheduler))


async def _plan_recorded(
    scheduler: Scheduler, tool: Tool, context: ToolContext, arguments: Json
) -> Plan:
    plan = await tool.plan(context, arguments)
    if not plan.effects:
        return plan

    async def run() -> Result:
        before = await scheduler.device_timers()
        result = await plan.run()
        after, soon = await scheduler.device_timers(), time.time() + SLACK_SECONDS
        # One that rang meanwhile was not cancelled.
        over = {e.id for e in before.values() if e.paused is None and e.when.due <= soon}
        pairs = ((before.get(id_), after.get(id_)) for id_ in before | after if id_ not in over)
        changes = [(was, now) for was, now in pairs if not (was and now and _is_same(was, now))]
        if result.error or not changes:
            return result
        return replace(
            result, effects=await record_for_undo(scheduler, context, plan.effects, changes)
        )

    return replace(plan, run=run, lasting="Start" not in plan.effects[0].target)


async def stored_changes(
    scheduler: Scheduler, caller: Caller, receipt: str
) -> tuple[list[Change], float]:
    """Return what a call did and when, or raise `TranslatedError` if that is not the caller's."""
    body = await scheduler.undo_data.get(receipt)
    changes = [
        (schedule_from_json(was) if was else None, schedule_from_json(now) if now else None)
        for was, now in body.get("schedules", ())
    ]
    schedules = [schedule for change in changes for schedule in change if schedule]
    # Whoever stands at a device can change its timers, whoever set them.
    if not schedules or not all(
        schedule.is_for(caller, everyone=True)
        or (schedule.native_id and schedule.origin.device_id == caller.device_id)
        for schedule in schedules
    ):
        raise TranslatedError("schedule", "not_kept")
    return changes, body["time"]


async def put_back(scheduler: Scheduler, change: Change, then: float, language: str) -> str:
    """Take one change back and say so, or raise `TranslatedError` that says why not."""
    was, now = change
    known = was or now
    assert known
    what = title(known, language)
    back = await scheduler.swap(known.id, partial(_restored, change, then, what))
    if back is None:
        return say("cancelled", language, what=what)
    return say("back", language, what=what, when=timing_of(back, time.time(), language))


def _restored(change: Change, then: float, what: str, current: Schedule | None) -> Schedule | None:
    """Return what should replace `current`, for a change that was made at the time `then`."""
    (was, now), moment = change, time.time()
    if now and (current is None or current.ended):
        raise TranslatedError("schedule", "already_over", what=what)
    if current and not (now and _is_same(now, current)):
        raise TranslatedError("schedule", "changed_since", what=what)
    if was is None:
        return None
    when = was.when
    if was.paused is not None:
        when = When(moment + was.paused)
    elif now and now.paused is not None:  # It goes on with the time that it had left.
        when = When(moment + when.due - then)
    elif when.repeats:
        when = when.after(moment)
    if was.ended or when.due <= moment:
        raise TranslatedError("schedule", "too_late", what=what)
    firing = current.firing if current else None
    firings = (current or was).firings
    return replace(
        was, when=when, native_id="", native_list="", firing=firing, firings=firings, was_home=None
    )


def _is_same(then: Schedule, now: Schedule) -> bool:
    """Return whether nobody has changed it. Repeating, and a device's rounding, do not count."""
    if then.label != now.label or (then.paused is None) != (now.paused is None):
        return False
    if then.paused is not None and now.paused is not None:
        return abs(then.paused - now.paused) <= 2 * SLACK_SECONDS
    if then.when.repeats:
        return now.when in (then.when, then.when.after(time.time()))
    return not now.when.repeats and abs(then.when.due - now.when.due) <= 2 * SLACK_SECONDS
