"""The WebSocket commands that list and cancel schedules."""

import time

import probatio

from ...agent.encoding import Json, iso
from ..base.asking import describe_caller
from ..base.websocket import ID, Command, CommandCall, command
from . import describing
from .entry import Entry
from .scheduler import Scheduler


@command("schedules/list", {}, admin=True)
async def _list_schedules(asked: CommandCall) -> Json:
    entries = await asked.shared.get(Scheduler).visible(asked.caller, everyone=True)
    return {"items": [await _schedule(asked, entry) for entry in entries if not entry.ended]}


@command("schedules/cancel", {probatio.Required("schedule_id"): ID}, admin=True)
async def _cancel_schedule(asked: CommandCall) -> None:
    await asked.shared.get(Scheduler).change(asked.fields["schedule_id"], lambda _: None)


async def _schedule(asked: CommandCall, entry: Entry) -> Json:
    when = entry.when
    return {
        "schedule_id": entry.id,
        "kind": entry.kind,
        "title": describing.title(entry, asked.language),
        "caller": await describe_caller(asked.hass, f"user:{entry.owner}") if entry.owner else None,
        "due": iso(when.due) if entry.paused is None else None,
        "paused_seconds": entry.paused,
        "repeats": describing.timing(when, time.time(), asked.language) if when.days else None,
    }


COMMANDS: list[Command] = [_list_schedules, _cancel_schedule]
