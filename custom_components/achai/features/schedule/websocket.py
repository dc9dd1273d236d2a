"""The WebSocket commands of the Schedule page, and those with which admins reach everybody's."""

import time
from dataclasses import replace

import probatio

from ...agent.encoding import Json, iso, plain
from ...agent.messages import Call
from ...agent.request import StoredCall
from ...language import TranslatedError, translate
from ...reflex.times import DAYS
from ..base.asking import describe_caller
from ..base.websocket import (
    ID,
    Command,
    CommandCall,
    command,
    run_in_chat,
    send_changes,
    subscription,
)
from . import schedule as describing
from .schedule import Schedule
from .scheduler import SCHEDULES_CHANGED, Scheduler

_ONE = {probatio.Required("schedule_id"): ID}
_CHANGES = {
    "add_seconds": int,
    "paused": bool,
    "seconds": int,
    "at": ID,
    "date": ID,
    "days": probatio.All([probatio.In(DAYS)], probatio.Length(min=1, max=len(DAYS))),
    "every": ID,
    "label": probatio.All(str, probatio.Length(max=200)),
}


@subscription("schedules/subscribe", {}, admin=False)
async def _subscribe(asked: CommandCall) -> None:
    await send_changes(asked, SCHEDULES_CHANGED, _own_and_shared)


@command("schedules/change", {**_ONE, **_CHANGES}, admin=False)
async def _change(asked: CommandCall) -> Json:
    changes = {name: asked.fields[name] for name in _CHANGES if name in asked.fields}
    call = Call("time__change", plain({"id": asked.fields["schedule_id"], **changes}))
    return await _through_gate(asked, "schedule_change", call)


@command("schedules/remove", _ONE, admin=False)
async def _remove(asked: CommandCall) -> Json:
    call = Call("time__cancel", {"ids": [asked.fields["schedule_id"]]})
    return await _through_gate(asked, "schedule_cancel", call)


async def _own_and_shared(asked: CommandCall) -> list[Json]:
    return [_editable(asked, schedule) for schedule in await _on_page(asked)]


async def _on_page(asked: CommandCall) -> list[Schedule]:
    """Leave out what was set on a satellite for another person, as its words are theirs."""
    return [
        schedule
        for schedule in await asked.shared.get(Scheduler).visible(asked.caller)
        if not schedule.ended
        and (schedule.owner or not schedule.person or schedule.is_own(asked.caller))
    ]


def _editable(asked: CommandCall, schedule: Schedule) -> Json:
    """Return a schedule with its time in the fields that change it."""
    when, caller = schedule.when, asked.caller
    local, is_own = describing.local_time(when), schedule.is_own(caller)
    is_running = schedule.paused is None and not schedule.held and not when.presence
    to = schedule.to and (schedule.to.name or describing.say("everyone", asked.language))
    return {
        "schedule_id": schedule.id,
        "kind": schedule.kind,
        "label": schedule.label,
        "household": not schedule.is_personal,
        "for": None if is_own else to,
        "from": schedule.sender if is_own and schedule.owner != schedule.person else None,
        "held": schedule.held,
        "when": when.presence or None,
        "may_change": is_own or not caller.read_only,
        "due": iso(when.due) if is_running else None,
        "paused_seconds": schedule.paused,
        "countdown": not when.local,
        "at": f"{local:%H:%M}",
        "date": local.date().isoformat(),
        "days": [DAYS[day] for day in when.days],
        "every": "year" if when.month else "month" if when.monthday else None,
    }


async def _through_gate(asked: CommandCall, text_key: str, call: Call) -> Json:
    """Make the call as a turn of the member's, and return the response of `achai.ask`."""
    language = asked.language
    schedule = next((s for s in await _on_page(asked) if s.id == asked.fields["schedule_id"]), None)
    if schedule is None:
        raise TranslatedError("schedule", "not_found")
    text = translate("panel", text_key, language, what=describing.title(schedule, language))
    chat, kind = ("schedule", translate("panel", "schedule_chat", language)), StoredCall(call)
    return await run_in_chat(
        asked, chat, text, schedule.origin.agent, lambda agent, r: agent.ask(replace(r, kind=kind))
    )


@command("schedules/list", {}, admin=True)
async def _list_schedules(asked: CommandCall) -> Json:
    schedules = await asked.shared.get(Scheduler).visible(asked.caller, everyone=True)
    return {
        "items": [await _schedule(asked, schedule) for schedule in schedules if not schedule.ended]
    }


@command("schedules/cancel", _ONE, admin=True)
async def _cancel_schedule(asked: CommandCall) -> None:
    await asked.shared.get(Scheduler).change(asked.fields["schedule_id"], lambda _: None)


async def _schedule(asked: CommandCall, schedule: Schedule) -> Json:
    when = schedule.when
    return {
        "schedule_id": schedule.id,
        "kind": schedule.kind,
        "title": describing.title(schedule, asked.language),
        "caller": await describe_caller(asked.hass, f"user:{schedule.owner}")
        if schedule.owner
        else None,
        "due": iso(when.due) if schedule.paused is None and not when.presence else None,
        "paused_seconds": schedule.paused,
        "repeats": describing.timing(when, time.time(), asked.language)
        if when.repeats or when.presence
        else None,
    }


COMMANDS: list[Command] = [_subscribe, _change, _remove, _list_schedules, _cancel_schedule]
