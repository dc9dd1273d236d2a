"""Timers, alarms, reminders, delayed commands and scheduled prompts."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ...agent.encoding import Json
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, as_tool_errors, object_schema
from ...agent.toolbox import Offer
from ...language.text import words
from .planning import plan_cancel, plan_change, plan_put_back, plan_set, summary
from .schedule import DAYS, KINDS, LONGEST_SECONDS, say
from .scheduler import Scheduler

type _Planner = Callable[[Scheduler, ToolContext, Json], Awaitable[Plan]]

_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_LABEL = {"label": _TEXT | {"maxLength": 200}}
_SECONDS = {"seconds": {"type": "integer", "minimum": 1, "description": "From now"}}
_ONCE = _SECONDS | {
    "at": _TEXT | {"description": "Instead of seconds: local 24-hour HH:MM. Never guess am or pm"},
    "date": _TEXT | {"description": "YYYY-MM-DD"},
}
_WHEN = _ONCE | {
    "days": {"type": "array", "items": _TEXT | {"enum": list(DAYS)}, "description": "To repeat"}
}
_EXTRA = {"type": "integer", "minimum": -LONGEST_SECONDS, "maximum": LONGEST_SECONDS}
_ANY = "timer alarm reminder schedule scheduled 计时 定时 闹钟 提醒 计划"


async def _plan_list(scheduler: Scheduler, context: ToolContext, arguments: Json) -> Plan:
    async def run() -> Result:
        request, label = context.request, words(arguments.get("label", ""))
        schedules = await scheduler.visible(
            request.caller, everyone=arguments.get("everyone", False)
        )
        language, now = request.phrases.language, time.time()
        found = [
            summary(schedule, now, language)
            for schedule in schedules
            if arguments.get("kind", schedule.kind) == schedule.kind
            and label in ((), words(schedule.label))
        ]
        speech = say("space", language).join(line["text"] for line in found)
        # A prompt's answer may quote whatever it read.
        outside = any(e.outside or (e.kind == "prompt" and e.outcome) for e in schedules)
        return Result({"schedules": found}, speech=speech or say("none", language), outside=outside)

    return Plan((), run)


_TOOLS: list[tuple[str, str, _Planner, Json, list[str], str]] = [
    (
        "set_timer",
        "Start a countdown.",
        partial(plan_set, "timer"),
        _SECONDS | _LABEL,
        ["seconds"],
        "timer countdown 计时 定时 倒计",
    ),
    (
        "set_alarm",
        "Set an alarm clock, once or repeating.",
        partial(plan_set, "alarm"),
        _WHEN | _LABEL,
        [],
        "alarm wake 闹钟 闹铃 叫我 叫醒 起床",
    ),
    (
        "set_reminder",
        "Say the label to the user later, once or repeating.",
        partial(plan_set, "reminder"),
        _WHEN | _LABEL,
        [],
        "remind reminder 提醒",
    ),
    (
        "schedule_command",
        "Call another tool later, once, instead of now.",
        partial(plan_set, "command"),
        {"tool": _TEXT, "arguments": {"type": "object"}} | _ONCE,
        ["tool", "arguments"],
        "later delay schedule minute hour second tonight pm 分钟 小时 秒 定时 延时 之后 以后",
    ),
    (
        "schedule_prompt",
        "Have the assistant act on a prompt later, once or repeating, with nobody there to ask.",
        partial(plan_set, "prompt"),
        {"prompt": _TEXT | {"minLength": 1, "maxLength": 1000}} | _WHEN,
        ["prompt"],
        "schedule daily weekly weekday weekend every 每天 每周 每晚 定时 定期",
    ),
    (
        "list",
        "List timers, alarms, reminders and schedules, with ids. Admins may ask for everyone's.",
        _plan_list,
        {"kind": _TEXT | {"enum": list(KINDS)}, "everyone": _FLAG} | _LABEL,
        [],
        _ANY,
    ),
    (
        "change",
        "Change, pause or resume what time__list shows. A prompt's label is its text.",
        plan_change,
        {"id": _TEXT, "add_seconds": _EXTRA, "paused": _FLAG} | _WHEN | _LABEL,
        ["id"],
        f"{_ANY} postpone snooze 推迟",
    ),
    (
        "cancel",
        "Cancel what time__list shows.",
        plan_cancel,
        {"ids": {"type": "array", "items": _TEXT, "maxItems": 200}},
        ["ids"],
        f"{_ANY} cancel 取消",
    ),
    (
        "put_back",
        "Take back what one call did to timers and schedules.",
        plan_put_back,
        {"receipt": _TEXT},
        ["receipt"],
        "",
    ),
]


class ScheduleTools:
    """A source of tools."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._offer = Offer(
            [
                Tool(
                    f"time__{verb}",
                    description,
                    partial(object_schema, properties, required),
                    partial(_plan, planner, scheduler),
                    reads=verb == "list",
                    keywords=keywords,
                    listed=verb != "put_back",
                )
                for verb, description, planner, properties, required, keywords in _TOOLS
            ]
        )

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return self._offer


async def _plan(
    planner: _Planner, scheduler: Scheduler, context: ToolContext, arguments: Json
) -> Plan:
    with as_tool_errors(context.request.phrases.language):
        plan = await planner(scheduler, context, arguments)

    async def run() -> Result:
        with as_tool_errors(context.request.phrases.language):
            return await plan.run()

    return replace(plan, run=run)
