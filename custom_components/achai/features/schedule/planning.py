"""What setting, changing and cancelling will do, for the gate to judge."""

import time
from dataclasses import replace

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er

from ...agent.effects import Effect
from ...agent.encoding import Json, plain
from ...agent.messages import Call
from ...agent.request import SCHEDULE, Request
from ...agent.tool import Plan, Result, ToolContext, ToolError
from ...agent.toolbox import OffLimitsError
from ...home.target import SLOTS
from ...language import TranslatedError
from .describing import describe, timing, timing_of, title
from .entry import OBEYED, Entry, Origin
from .reversing import PUT_BACK, Swap, put_back, stored_swaps, undoable
from .scheduler import Scheduler
from .when import When, read_when
from .wording import DAYS, say

_TIMES = frozenset({"seconds", "at", "date", "days"})


async def plan_set(kind: str, scheduler: Scheduler, context: ToolContext, arguments: Json) -> Plan:
    """Plan a new entry. A countdown starts when it is approved."""
    request, now = context.request, time.time()
    origin = _origin(scheduler.hass, request)
    label = arguments.get("label") or arguments.get("prompt") or ""
    entry = Entry(kind, read_when(arguments, now), origin, label.strip())
    _check_rights(entry, request)
    scheduler.check_room(entry.owner)
    if kind == "command":
        call, effects = await _pinned(context, Call(arguments["tool"], arguments["arguments"]))
        label = request.phrases.intention(effects)
        entry = replace(entry, label=label, tool=call.tool, arguments=call.arguments)
        entry = replace(entry, granted=effects)
    planned = _effects(entry, arguments, now, request)

    async def run() -> Result:
        outside, now = await _is_outside(scheduler, context), time.time()
        new = replace(entry, when=read_when(arguments, now), outside=outside)
        added = await scheduler.swap(entry.id, lambda _: new.identified(scheduler.hass))
        effects = await undoable(scheduler, context, planned, [(None, added)])
        return replace(_told("set", new, now, request), effects=effects)

    return Plan(planned, run, lasting=kind in OBEYED, personal=entry.is_own(request.caller))


async def plan_change(scheduler: Scheduler, context: ToolContext, arguments: Json) -> Plan:
    """Plan a change. A command that is moved needs its approval again."""
    request, now = context.request, time.time()
    (entry,) = await _find(scheduler, request, [arguments["id"]])
    planned = await _set_anew(scheduler, context, _edited(entry, arguments, now), arguments)

    async def run() -> Result:
        outside = "label" in arguments and await _is_outside(scheduler, context)
        now, swaps = time.time(), list[Swap]()

        def edit(old: Entry) -> Entry:
            new = replace(_edited(old, arguments, now), outside=old.outside or outside)
            swaps.append((old, new))
            return new

        changed = await scheduler.change(entry.id, edit)
        assert changed
        effects = await undoable(scheduler, context, planned, swaps)
        return replace(_told("changed", changed, now, request), effects=effects)

    return Plan(planned, run, lasting=True, personal=entry.is_own(request.caller))


async def plan_cancel(scheduler: Scheduler, context: ToolContext, arguments: Json) -> Plan:
    """Plan to remove entries."""
    request, phrases = context.request, context.request.phrases
    entries, language = await _find(scheduler, request, arguments["ids"]), phrases.language
    planned = _cancelling("time__cancel", entries, request)

    async def run() -> Result:
        swaps = list[Swap]()
        for entry in entries:
            await scheduler.change(entry.id, lambda old: swaps.append((old, None)))
        said = (say("cancelled", language, what=title(entry, language)) for entry in entries)
        effects = await undoable(scheduler, context, planned, swaps)
        data = {"cancelled": [entry.id for entry in entries]}
        return Result(data, effects=effects, speech=phrases.sentences(said))

    personal = all(entry.is_own(request.caller) for entry in entries)
    return Plan(planned, run, lasting=True, personal=personal)


async def plan_put_back(scheduler: Scheduler, context: ToolContext, arguments: Json) -> Plan:
    """Plan to take back what one call did. A command that comes back needs its approval again."""
    request, phrases, receipt = context.request, context.request.phrases, arguments["receipt"]
    swaps, then = await stored_swaps(scheduler, request.caller, receipt)
    entries = [entry for swap in swaps for entry in swap if entry]
    _check_own(entries, request)
    effects = _cancelling(PUT_BACK, [now for was, now in swaps if now and not was], request)
    for was in (was for was, _ in swaps if was):
        anew = await _set_anew(scheduler, context, was, {})
        effects += anew if was.kind in OBEYED else (replace(anew[0], verb="put_back"),)

    async def run() -> Result:
        await scheduler.on_devices()  # What was done at a device counts as a change since.
        said, worked = [], 0
        for swap in swaps:
            try:
                said.append(await put_back(scheduler, swap, then, phrases.language))
                worked += 1
            except TranslatedError as err:
                said.append(err.text(phrases.language))
        if worked:
            await scheduler.undo_data.drop(receipt)
        speech, outside = phrases.sentences(said), any(entry.outside for entry in entries)
        return Result({"note": speech}, not worked, speech=speech, outside=outside)

    personal = all(entry.is_own(request.caller) for entry in entries)
    return Plan(effects, run, lasting=True, personal=personal)


def summary(entry: Entry, now: float, language: str) -> Json:
    """Return an entry as a model sees it."""
    return {"id": entry.id, "kind": entry.kind, "text": describe(entry, now, language)}


def _origin(hass: HomeAssistant, request: Request) -> Origin:
    registered = er.async_get(hass).async_get(request.agent_id)
    origin = Origin.of(request, registered.unique_id if registered else "")
    if not request.caller.read_only:
        return origin
    # Anybody can claim to speak from a satellite. Theirs ring on no device but their own phone.
    is_own = any(
        device.id == origin.device_id
        for app in hass.config_entries.async_entries("mobile_app")
        if app.data.get("user_id") == origin.user_id
        for device in dr.async_entries_for_config_entry(dr.async_get(hass), app.entry_id)
    )
    return replace(origin, device_id=origin.device_id if is_own else None, satellite_id=None)


async def _is_outside(scheduler: Scheduler, context: ToolContext) -> bool:
    """Return whether outside text may have written the call. A yes does not vouch for its words."""
    return context.distrusted or await scheduler.had_to_ask(context.key)


def _check_own(entries: list[Entry], request: Request) -> None:
    if request.caller.read_only and not all(entry.is_own(request.caller) for entry in entries):
        raise TranslatedError("schedule", "own_only")


def _check_rights(entry: Entry, request: Request) -> None:
    _check_own([entry], request)
    if entry.kind in OBEYED and request.channel == SCHEDULE:
        raise TranslatedError("schedule", "no_chains")
    if entry.kind == "prompt" and not request.caller.may(POLICY_CONTROL):
        raise TranslatedError("schedule", "needs_whole_home")


async def _set_anew(
    scheduler: Scheduler, context: ToolContext, entry: Entry, arguments: Json
) -> tuple[Effect, ...]:
    """Return the effects of moving or restoring an entry, which takes the right to set it."""
    request, entry = context.request, entry.followed(scheduler.hass)
    _check_rights(entry, request)
    if entry.kind == "prompt" and request.limits.tools is not None:
        raise OffLimitsError(request, "outlasts_limit", "time__change")
    if entry.kind == "command":
        await context.plan_call(Call(entry.tool, entry.arguments))
    return _effects(entry, arguments, time.time(), request)


def _cancelling(tool: str, entries: list[Entry], request: Request) -> tuple[Effect, ...]:
    """Return the effect, which tells entries by kind and time, as every user may hear of it."""
    if not entries:
        return ()
    phrases, language, now = request.phrases, request.phrases.language, time.time()
    name = phrases.join([say(kind, language) for kind in dict.fromkeys(e.kind for e in entries)])
    when = phrases.join([timing_of(entry, now, language) for entry in entries])
    ids = {"ids": sorted(entry.id for entry in entries)}
    return (Effect(tool, name, tool, ids, verb="cancel", value=when),)


async def _find(scheduler: Scheduler, request: Request, ids: list[str]) -> list[Entry]:
    found = [e for e in await scheduler.visible(request.caller, everyone=True) if e.id in ids]
    if not found or len(found) != len(set(ids)):
        raise TranslatedError("schedule", "not_found")
    _check_own(found, request)
    return found


async def _pinned(context: ToolContext, call: Call) -> tuple[Call, tuple[Effect, ...]]:
    """Return the call with its targets named, so that "here" means what it means now."""
    plan = None if "schedule_" in call.tool else await context.plan_call(call)
    if not plan or not plan.effects or any(e.action.startswith("time__") for e in plan.effects):
        raise TranslatedError("schedule", "not_delayable")
    if call.tool.startswith("memory__"):  # Its effects hide its words, so no question shows them.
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


def _edited(entry: Entry, arguments: Json, now: float) -> Entry:
    given = arguments.keys() - {"id"}
    allowed = {
        "timer": {"seconds", "add_seconds", "label", "paused"},
        "command": {"seconds", "add_seconds", "at", "date"},
    }.get(entry.kind, _TIMES | {"label"} | (set() if entry.when.days else {"add_seconds"}))
    if entry.ended or not given or not given <= allowed:
        raise TranslatedError("schedule", "bad_change")
    when = entry.when if entry.paused is None else When(now + entry.paused)
    if given & _TIMES:
        kept: Json = {}
        if "seconds" not in given and when.local:  # "Make it 7:30" keeps its days.
            day, _, clock = when.local.partition("T")
            days = [DAYS[day] for day in when.days if "date" not in given]
            kept = {"at": clock} | ({"days": days} if days or "days" in given else {"date": day})
        when = read_when(kept | arguments, now)
    if extra := arguments.get("add_seconds"):
        when = read_when({"seconds": when.due - now + extra}, now)
    paused = when.due - now if arguments.get("paused", entry.paused is not None) else None
    label = arguments.get("label", entry.label)
    return replace(entry, when=when, label=label, paused=paused, native_id="", outcome="")


def _effects(entry: Entry, arguments: Json, now: float, request: Request) -> tuple[Effect, ...]:
    """Return effects that are the same when the yes comes, so with no moment in their data."""
    phrases, language, action = request.phrases, request.phrases.language, f"time__{entry.kind}"
    times = {key: value for key, value in arguments.items() if key in _TIMES}
    if entry.kind not in OBEYED:
        return (Effect(action, say(entry.kind, language), action, times),)
    if "at" in times and not entry.when.days:  # Or a late yes would be for the next day.
        times["date"] = entry.when.local.partition("T")[0]
    name, when = say(f"a_{entry.kind}", language), timing(entry.when, now, language)
    if entry.kind == "prompt":
        value = f"{when}: {entry.label}"  # Whole, as it is what the user approves.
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
        for effect in entry.granted
    )


def _told(key: str, entry: Entry, now: float, request: Request) -> Result:
    language = request.phrases.language
    when = timing_of(entry, now, language)
    speech = say(key, language, what=title(entry, language), when=when)
    return Result(summary(entry, now, language), speech=speech)
