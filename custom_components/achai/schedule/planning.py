"""What setting, changing and cancelling will do, for the gate to judge."""

import time
from dataclasses import replace

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.helpers import entity_registry as er

from ..agent.effects import Effect
from ..agent.encoding import Json, plain
from ..agent.messages import Call
from ..agent.request import SCHEDULE, Request
from ..agent.tool import Plan, Result, ToolContext, ToolError
from ..home.target import SLOTS
from .describing import describe, duration, timing, title
from .entry import Entry, Origin
from .scheduler import Scheduler
from .when import When, read_when
from .wording import CAUSES, DAYS, say

_TIMES = frozenset({"seconds", "at", "date", "days"})
_OBEYED = ("command", "prompt")


async def plan_set(kind: str, scheduler: Scheduler, context: ToolContext, arguments: Json) -> Plan:
    """Plan a new entry. A countdown starts when it is approved."""
    request, now = context.request, time.time()
    registered = er.async_get(scheduler.hass).async_get(request.agent_id)
    origin = Origin.of(request, registered.unique_id if registered else "")
    label = arguments.get("label") or arguments.get("prompt") or ""
    entry = Entry(kind, read_when(arguments, now), origin, label.strip())
    _check_rights(entry, request)
    scheduler.check_room(entry.owner)
    if kind == "command":
        call, effects = await _pinned(context, Call(arguments["tool"], arguments["arguments"]))
        label = request.phrases.intention(effects)
        entry = replace(entry, label=label, tool=call.tool, arguments=call.arguments)
        entry = replace(entry, granted=effects)

    async def run() -> Result:
        now = time.time()
        await scheduler.add(added := replace(entry, when=read_when(arguments, now)))
        return _told("set", added, now, request)

    return Plan(_effects(entry, arguments, now, request), run, lasting=kind in _OBEYED)


async def plan_change(scheduler: Scheduler, context: ToolContext, arguments: Json) -> Plan:
    """Plan a change. A command that is moved needs its approval again."""
    request, now = context.request, time.time()
    (entry,) = await _find(scheduler, request, [arguments["id"]])
    _check_rights(entry, request)
    effects = _effects(_edited(entry, arguments, now), arguments, now, request)
    if entry.kind == "command":  # Whoever moves it must be allowed to give it.
        await context.rehearse(Call(entry.tool, entry.arguments))

    async def run() -> Result:
        now = time.time()
        changed = await scheduler.change(entry.id, lambda old: _edited(old, arguments, now))
        assert changed
        return _told("changed", changed, now, request)

    return Plan(effects, run, lasting=entry.kind in _OBEYED)


async def plan_cancel(scheduler: Scheduler, context: ToolContext, arguments: Json) -> Plan:
    """Plan to remove entries."""
    phrases = context.request.phrases
    entries, language = await _find(scheduler, context.request, arguments["ids"]), phrases.language

    async def run() -> Result:
        for entry in entries:
            await scheduler.change(entry.id, lambda _: None)
        said = (say("cancelled", language, what=title(entry, language)) for entry in entries)
        return Result({"cancelled": [e.id for e in entries]}, speech=phrases.sentences(said))

    name, ids = say("cancelling", language), {"ids": [entry.id for entry in entries]}
    return Plan((Effect("time__cancel", name, "time__cancel", ids),), run)


def summary(entry: Entry, now: float, language: str) -> Json:
    """Return an entry as a model sees it."""
    return {"id": entry.id, "kind": entry.kind, "text": describe(entry, now, language)}


def _check_rights(entry: Entry, request: Request) -> None:
    if entry.kind in _OBEYED and request.channel == SCHEDULE:
        raise CAUSES("no_chains")
    if entry.kind == "prompt" and not request.caller.may(POLICY_CONTROL):
        raise CAUSES("needs_whole_home")


async def _find(scheduler: Scheduler, request: Request, ids: list[str]) -> list[Entry]:
    found = [e for e in await scheduler.visible(request.caller, everyone=True) if e.id in ids]
    if not found or len(found) != len(set(ids)):
        raise CAUSES("not_found")
    return found


async def _pinned(context: ToolContext, call: Call) -> tuple[Call, tuple[Effect, ...]]:
    """Return the call with its targets named, so that "here" means what it means now."""
    plan = None if "schedule_" in call.tool else await context.rehearse(call)
    if not plan or not plan.effects or any(e.action.startswith("time__") for e in plan.effects):
        raise CAUSES("not_delayable")
    if call.tool.startswith("memory__"):  # Its effects hide its words, so no question shows them.
        raise CAUSES("not_delayable")
    if call.arguments.keys() & SLOTS.keys():
        values = {key: value for key, value in call.arguments.items() if key not in SLOTS}
        targets = list(dict.fromkeys(effect.target for effect in plan.effects))
        named = Call(call.tool, values | {"name": targets})
        try:
            if (await context.rehearse(named)).effects == plan.effects:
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
        raise CAUSES("bad_change")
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
    if entry.kind not in _OBEYED:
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
    when = timing(entry.when, now, language)
    if entry.paused is not None:
        when = say("paused", language, duration=duration(entry.paused, language))
    speech = say(key, language, what=title(entry, language), when=when)
    return Result(summary(entry, now, language), speech=speech)
