"""The WebSocket commands that list and cancel schedules."""

import time

import probatio

from ...agent.encoding import Json, iso
from ..base.asking import describe_caller
from ..base.websocket import ID, Command, CommandCall, command
from . import schedule as describing
from .schedule import Schedule
from .scheduler import Scheduler


@command("schedules/list", {}, admin=True)
async def _list_schedules(asked: CommandCall) -> Json:
    schedules = await asked.shared.get(Scheduler).visible(asked.caller, everyone=True)
    return {
        "items": [await _schedule(asked, schedule) for schedule in schedules if not schedule.ended]
    }


@command("schedules/cancel", {probatio.Required("schedule_id"): ID}, admin=True)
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
        "due": iso(when.due) if schedule.paused is None else None,
        "paused_seconds": schedule.paused,
        "repeats": describing.timing(when, time.time(), asked.language) if when.repeats else None,
    }


COMMANDS: list[Command] = [_list_schedules, _cancel_schedule]
