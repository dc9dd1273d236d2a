"""The plans of the schedule tools: their effects for the gate to judge, and how to run them."""

import time
from dataclasses import replace

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er

from ...agent.effects import Effect
from ...agent.encoding import Json, plain
from ...agent.messages import Call
from ...agent.request import SCHEDULE, Caller, Request
from ...agent.tool import Plan, Result, ToolContext, ToolError
from ...agent.toolbox import OffLimitsError
from ...home.target import SLOTS
from ...language import TranslatedError
from ...reflex.days import say_duration
from ..base.messages import Recipient
from ..base.presence import is_tracked
from .choosing import distinct_names
from .schedule import (
    ACTING_KINDS,
    Origin,
    Schedule,
    When,
    describe,
    read_when,
    say,
    timing,
    timing_of,
    title,
)
from .scheduler import Scheduler
from .undo import PUT_BACK, Change, put_back, record_for_undo, stored_changes

_TIMES = frozenset({"seconds", "at", "date", "days", "every", "when"})
_ONESELF = frozenset({"me", "myself", "user", "the user", "我"})


async def find_recipient(
    scheduler: Scheduler, caller: Caller, person: str, area: str
) -> Recipient | None:
    """Return whom a reminder is for, or None if that is the caller."""
    if not area and (not person or person.lower() in _ONESELF):
        return None
    if person and area:
        raise TranslatedError("schedule", "one_recipient")
    if (delivery := scheduler.delivery) is None:
        raise TranslatedError("schedule", "no_delivery")
    to = await (delivery.find(person, "person") if person else delivery.find(area, "area"))
    delivery.check_reachable(to)
    return None if caller.person and to == Recipient("person", caller.person.id) else to


async def plan_set(
    scheduler: Scheduler,
    context: ToolContext,
    kind: str,
    times: Json,
    what: str | Call,
    *,
    to: Recipient | None = None,
) -> Plan:
    """Plan a new schedule, given its label or its command. A countdown starts once approved."""
    request, now = context.request, time.time()
    origin = _origin(scheduler.hass, request)
    label = what.strip() if isinstance(what, str) else ""
    length = times["seconds"] if kind == "timer" else 0
    schedule = Schedule(kind, read_when(times, now), origin, label, length=length, to=to)
    schedule = _signed(scheduler, schedule, request.caller)
    _check_presence(scheduler.hass, schedule)
    _check_rights(schedule, request)
    scheduler.check_limit(schedule.owner)
    if isinstance(what, Call):
        call, granted = await _with_named_targets(context, what)
        label = request.phrases.intention(granted)
        schedule = replace(
            schedule, label=label, tool=call.tool, arguments=call.arguments, granted=granted
        )
    planned = _effects(schedule, times, now, request)

    async def run() -> Result:
        outside, now = await _is_outside(scheduler, context), time.time()
        new = replace(schedule, when=read_when(times, now), outside=outside)
        added = await scheduler.swap(schedule.id, lambda _: new.with_registry_ids(scheduler.hass))
        effects = await record_for_undo(scheduler, context, planned, [(None, added)])
        return replace(_confirmation("set", new, now, request), effects=effects)

    return Plan(
        planned,
        run,
        lasting=kind in ACTING_KINDS or bool(to),
        personal=schedule.is_own(request.caller),
    )


async def plan_change(
    scheduler: Scheduler, context: ToolContext, id_: str, arguments: Json
) -> Plan:
    """Plan a change. A command that is moved needs its approval again."""
    request, language, now = context.request, context.request.phrases.language, time.time()
    (schedule,) = await _find(scheduler, request, [id_])
    planned = await _rescheduling_effects(
        scheduler, context, _edited(schedule, arguments, now, language), arguments
    )

    async def run() -> Result:
        outside = "label" in arguments and await _is_outside(scheduler, context)
        now, changes = time.time(), list[Change]()

        def edit(old: Schedule) -> Schedule:
            new = replace(_edited(old, arguments, now, language), outside=old.outside or outside)
            if new.label != old.label:
                new = _signed(scheduler, new, request.caller)
            changes.append((old, new))
            return new

        changed = await scheduler.change(schedule.id, edit)
        assert changed
        effects = await record_for_undo(scheduler, context, planned, changes)
        is_resumed = schedule.paused is not None and changed.paused is None
        key = "resumed" if is_resumed else "line" if changed.paused is not None else "changed"
        return replace(_confirmation(key, changed, now, request), effects=effects)

    return Plan(planned, run, lasting=True, personal=schedule.is_own(request.caller))


async def plan_cancel(scheduler: Scheduler, context: ToolContext, ids: list[str]) -> Plan:
    """Plan to cancel schedules."""
    request, phrases = context.request, context.request.phrases
    schedules, language = await _find(scheduler, request, ids), phrases.language
    planned = _cancel_effects("time__cancel", schedules, request)

    async def run() -> Result:
        changes = list[Change]()
        for schedule in schedules:
            await scheduler.change(schedule.id, lambda old: changes.append((old, None)))
        is_one_timer = [schedule.kind for schedule in schedules] == ["timer"]
        names = (
            [title(schedules[0], language)] if is_one_timer else distinct_names(schedules, language)
        )
        said = (say("cancelled", language, what=name) for name in names)
        effects = await record_for_undo(scheduler, context, planned, changes)
        data = {"cancelled": [schedule.id for schedule in schedules]}
        return Result(data, effects=effects, speech=phrases.sentences(said))

    personal = all(schedule.is_own(request.caller) for schedule in schedules)
    return Plan(planned, run, lasting=True, personal=personal)


async def plan_put_back(scheduler: Scheduler, context: ToolContext, receipt: str) -> Plan:
    """Plan to take back what one call did. A command that comes back needs its approval again."""
    request, phrases = context.request, context.request.phrases
    changes, then = await stored_changes(scheduler, request.caller, receipt)
    schedules = [schedule for change in changes for schedule in change if schedule]
    _check_own(schedules, request)
    effects = _cancel_effects(PUT_BACK, [now for was, now in changes if now and not was], request)
    for was in (was for was, _ in changes if was):
        anew = await _rescheduling_effects(scheduler, context, was, {})
        effects += anew if was.kind in ACTING_KINDS else (replace(anew[0], verb="put_back"),)

    async def run() -> Result:
        await scheduler.device_timers()  # What was done at a device counts as a change since.
        said, worked = [], 0
        for change in changes:
            try:
                said.append(await put_back(scheduler, change, then, phrases.language))
                worked += 1
            except TranslatedError as err:
                said.append(err.text(phrases.language))
        if worked:
            await scheduler.undo_data.drop(receipt)
        speech, outside = phrases.sentences(said), any(schedule.outside for schedule in schedules)
        return Result({"note": speech}, not worked, speech=speech, outside=outside)

    personal = all(schedule.is_own(request.caller) for schedule in schedules)
    return Plan(effects, run, lasting=True, personal=personal)


def summary(schedule: Schedule, now: float, language: str) -> Json:
    """Return a schedule as a model sees it."""
    return {"id": schedule.id, "kind": schedule.kind, "text": describe(schedule, now, language)}


def _origin(hass: HomeAssistant, request: Request) -> Origin:
    registered = er.async_get(hass).async_get(request.agent_id)
    origin = Origin.of(request, registered.unique_id if registered else "")
    if not request.caller.read_only:
        return origin
    # Any caller can claim any device id, so a read-only user's schedule rings only on their phone.
    is_own = any(
        device.id == origin.device_id
        for app in hass.config_entries.async_entries("mobile_app")
        if app.data.get("user_id") == origin.user_id
        for device in dr.async_entries_for_config_entry(dr.async_get(hass), app.entry_id)
    )
    return replace(origin, device_id=origin.device_id if is_own else None, satellite_id=None)


def _signed(scheduler: Scheduler, schedule: Schedule, caller: Caller) -> Schedule:
    """Return a reminder for somebody else as coming from the caller, who wrote its label."""
    if not (schedule.to and scheduler.delivery):
        return schedule
    return replace(schedule, sender=scheduler.delivery.sender_name(caller))


def _check_presence(hass: HomeAssistant, schedule: Schedule) -> None:
    if not schedule.when.presence:
        return
    if not schedule.person:
        raise TranslatedError("schedule", "whose_presence")
    if is_tracked(hass, schedule.person):
        return
    if schedule.to:
        raise TranslatedError("schedule", "not_tracked", name=schedule.to.name)
    raise TranslatedError("schedule", "you_are_not_tracked")


async def _is_outside(scheduler: Scheduler, context: ToolContext) -> bool:
    """Return whether outside text may have shaped the call, even one that the user approved."""
    return context.distrusted or await scheduler.store.waited_for_approval(context.key)


def _check_own(schedules: list[Schedule], request: Request) -> None:
    if request.caller.read_only and not all(
        schedule.is_own(request.caller) for schedule in schedules
    ):
        raise TranslatedError("schedule", "own_only")


def _check_rights(schedule: Schedule, request: Request) -> None:
    _check_own([schedule], request)
    if schedule.kind in ACTING_KINDS and request.channel == SCHEDULE:
        raise TranslatedError("schedule", "no_chains")
    if schedule.kind == "prompt" and not request.caller.may(POLICY_CONTROL):
        raise TranslatedError("schedule", "needs_whole_home")


async def _rescheduling_effects(
    scheduler: Scheduler, context: ToolContext, schedule: Schedule, arguments: Json
) -> tuple[Effect, ...]:
    """Return the effects of moving or restoring a schedule, checking the right to set it."""
    request, schedule = context.request, schedule.with_current_ids(scheduler.hass)
    _check_rights(schedule, request)
    if schedule.kind == "prompt" and request.limits.tools is not None:
        raise OffLimitsError(request, "outlasts_limit", "time__change")
    if schedule.kind == "command":
        await context.plan_call(Call(schedule.tool, schedule.arguments))
    return _effects(schedule, arguments, time.time(), request)


def _cancel_effects(tool: str, schedules: list[Schedule], request: Request) -> tuple[Effect, ...]:
    """Return the effect. It gives kinds and times but no labels, as every user can see it."""
    if not schedules:
        return ()
    phrases, language, now = request.phrases, request.phrases.language, time.time()
    name = phrases.join([say(kind, language) for kind in dict.fromkeys(e.kind for e in schedules)])
    when = phrases.join([timing_of(schedule, now, language) for schedule in schedules])
    ids = {"ids": sorted(schedule.id for schedule in schedules)}
    return (Effect(tool, name, tool, ids, verb="cancel", value=when),)


async def _find(scheduler: Scheduler, request: Request, ids: list[str]) -> list[Schedule]:
    found = [e for e in await scheduler.visible(request.caller, everyone=True) if e.id in ids]
    if not found or len(found) != len(set(ids)):
        raise TranslatedError("schedule", "not_found")
    _check_own(found, request)
    return found


async def _with_named_targets(context: ToolContext, call: Call) -> tuple[Call, tuple[Effect, ...]]:
    """Return the call with its targets named, so that "here" means what it means now."""
    plan = None if "schedule_" in call.tool else await context.plan_call(call)
    if not plan or not plan.effects or any(e.action.startswith("time__") for e in plan.effects):
        raise TranslatedError("schedule", "not_delayable")
    # A memory call's effects hide its text, so the user could not see what they approve.
    if call.tool.startswith("memory__"):
        raise TranslatedError("schedule", "not_delayable")
    if call.arguments.keys() & SLOTS.keys():
        values = {key: value for key, value in call.arguments.items() if key not in SLOTS}
        targets = list(dict.fromkeys(effect.target for effect in plan.effects))
        named = Call(call.tool, values | {"name": targets})
        try:
            if (await context.plan_call(named)).effects == plan.effects:
                return named, plan.effects
        except ToolError:
            pass  # It names no entities. The gate still holds it to these effects.
    return call, plan.effects


def _edited(schedule: Schedule, arguments: Json, now: float, language: str) -> Schedule:
    """Return the schedule with the arguments of `time__change` applied."""
    given = set(arguments)
    allowed = {
        "timer": {"seconds", "add_seconds", "label", "paused"},
        "command": {"seconds", "add_seconds", "at", "date"},
    }.get(schedule.kind, _TIMES | {"label"} | (set() if schedule.when.repeats else {"add_seconds"}))
    loses_text = arguments.get("label") == "" and schedule.kind in ("prompt", "reminder")
    if schedule.ended or not given or not given <= allowed or loses_text:
        raise TranslatedError("schedule", "bad_change")
    when = schedule.when if schedule.paused is None else When(now + schedule.paused)
    if given & _TIMES:
        kept: Json = {}
        if "seconds" not in given and when.local:  # "Make it 7:30" keeps its days.
            kept = {"at": when.local.partition("T")[2]}
            if arguments.get("every") == "once":
                kept["date"] = when.local.partition("T")[0]
            elif "days" not in given and not (when.days and given & {"date", "every"}):
                kept |= when.day_arguments()
        once = {"every": None} if arguments.get("every") == "once" else {}
        when = read_when(kept | arguments | once, now)
    if extra := arguments.get("add_seconds"):
        if when.due - now + extra <= 0:
            left = say_duration(when.due - now, language)
            raise TranslatedError("schedule", "too_little_left", duration=left)
        when = read_when({"seconds": when.due - now + extra}, now)
    paused = when.due - now if arguments.get("paused", schedule.paused is not None) else None
    label = arguments.get("label", schedule.label)
    length = arguments.get("seconds", schedule.length) if schedule.kind == "timer" else 0
    return replace(
        schedule, when=when, label=label, paused=paused, length=length, native_id="", outcome=""
    )


def _effects(
    schedule: Schedule, arguments: Json, now: float, request: Request
) -> tuple[Effect, ...]:
    """Return the effects of setting a schedule.

    An approved call is planned again and must give equal effects, so their data holds nothing
    that depends on the present time.
    """
    phrases, language, action = request.phrases, request.phrases.language, f"time__{schedule.kind}"
    times = {key: value for key, value in arguments.items() if key in _TIMES}
    if schedule.to:
        to = {"to": f"{schedule.to.kind}:{schedule.to.id}"}
        return (Effect(action, title(replace(schedule, label=""), language), action, times | to),)
    if schedule.kind not in ACTING_KINDS:
        return (Effect(action, say(schedule.kind, language), action, times),)
    if "at" in times and not schedule.when.repeats:  # Or a late yes would be for the next day.
        times["date"] = schedule.when.local.partition("T")[0]
    name, when = say(f"a_{schedule.kind}", language), timing(schedule.when, now, language)
    if schedule.kind == "prompt":
        value = f"{when}: {schedule.label}"  # Whole, as it is what the user approves.
        return (Effect(action, name, action, times, verb="run_with", value=value),)
    return tuple(
        Effect(
            effect.target,
            name,
            action,
            times | {"later": plain({"action": effect.action, "data": effect.data})},
            effect.level,
            "run_with",
            f"{when}: {phrases.intention([effect])}",
        )
        for effect in schedule.granted
    )


def _confirmation(key: str, schedule: Schedule, now: float, request: Request) -> Result:
    language = request.phrases.language
    when = timing_of(schedule, now, language)
    speech = say(key, language, what=title(schedule, language), when=when)
    return Result(summary(schedule, now, language), speech=speech)
