"""The tools that set, list, change and cancel schedules."""

import time
from dataclasses import replace
from typing import Annotated

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.planning import is_blank
from ...agent.tool import Plan, Result, Tool, ToolContext, tool
from ...agent.toolbox import ToolSource, offering, with_plans
from ...language import keywords
from ...language.text import words
from ...reflex.times import DAYS
from ..base.results import plan_with_spoken_errors
from .planning import find_recipient, plan_cancel, plan_change, plan_put_back, plan_set, summary
from .schedule import ARRIVES, KINDS, LEAVES, LONGEST_SECONDS, say
from .scheduler import Scheduler
from .undo import PUT_BACK

type Label = Annotated[str, {"maxLength": 200}]
type Seconds = Annotated[int, {"minimum": 1}, "From now"]
type ExtraSeconds = Annotated[int, {"minimum": -LONGEST_SECONDS, "maximum": LONGEST_SECONDS}]
type At = Annotated[str, "Instead of seconds: local 24-hour HH:MM. Never guess am or pm"]
type Date = Annotated[str, "YYYY-MM-DD"]
type Days = Annotated[list[Annotated[str, {"enum": list(DAYS)}]], "To repeat"]
type Every = Annotated[str, {"enum": ["month", "year"]}, "To repeat date"]


def schedule_tools(scheduler: Scheduler) -> ToolSource:
    """Return the tools."""
    tools = offering(*_setting_tools(scheduler), *_managing_tools(scheduler))
    return with_plans(tools, lambda _: True, plan_with_spoken_errors)


def _setting_tools(scheduler: Scheduler) -> list[Tool]:
    @tool("time__set_timer", keywords=_keywords("set_timer"))
    async def set_timer(context: ToolContext, seconds: Seconds, label: Label = "") -> Plan:
        """Start a countdown."""
        return await plan_set(scheduler, context, "timer", {"seconds": seconds}, label)

    @tool("time__schedule_command", keywords=_keywords("schedule_command"))
    async def schedule_command(
        context: ToolContext,
        *,
        tool: str,
        arguments: Json,
        seconds: Seconds | None = None,
        at: At | None = None,
        date: Date | None = None,
    ) -> Plan:
        """Call another tool later, once, instead of now."""
        times = _given(seconds=seconds, at=at, date=date)
        return await plan_set(scheduler, context, "command", times, Call(tool, arguments))

    @tool("time__schedule_prompt", keywords=_keywords("schedule_prompt"))
    async def schedule_prompt(
        context: ToolContext,
        *,
        prompt: Annotated[str, {"minLength": 1, "maxLength": 1000}],
        seconds: Seconds | None = None,
        at: At | None = None,
        date: Date | None = None,
        days: Days | None = None,
        every: Every | None = None,
    ) -> Plan:
        """Have the assistant act on a prompt later, once or repeating, with nobody there to ask."""
        times = _given(seconds=seconds, at=at, date=date, days=days, every=every)
        return await plan_set(scheduler, context, "prompt", times, prompt)

    return [
        set_timer,
        *_ringing_tools(scheduler),
        schedule_command,
        schedule_prompt,
    ]


def _ringing_tools(scheduler: Scheduler) -> list[Tool]:
    @tool("time__set_alarm", keywords=_keywords("set_alarm"))
    async def set_alarm(
        context: ToolContext,
        *,
        seconds: Seconds | None = None,
        at: At | None = None,
        date: Date | None = None,
        days: Days | None = None,
        every: Every | None = None,
        label: Label = "",
    ) -> Plan:
        """Set an alarm clock, once or repeating."""
        times = _given(seconds=seconds, at=at, date=date, days=days, every=every)
        return await plan_set(scheduler, context, "alarm", times, label)

    @tool("time__set_reminder", keywords=_keywords("set_reminder"))
    async def set_reminder(
        context: ToolContext,
        *,
        seconds: Seconds | None = None,
        at: At | None = None,
        date: Date | None = None,
        days: Days | None = None,
        every: Every | None = None,
        when: Annotated[str, {"enum": [ARRIVES, LEAVES]}, "Instead of a time"] | None = None,
        label: Label = "",
        person: Annotated[str, "If not the user: a name, or 'household'"] = "",
        area: Annotated[str, "To say it in a room instead"] = "",
    ) -> Plan:
        """Say the label to the user or another person later, once or repeating."""
        times = _given(seconds=seconds, at=at, date=date, days=days, every=every, when=when)
        to = await find_recipient(scheduler, context.request.caller, person.strip(), area.strip())
        return await plan_set(scheduler, context, "reminder", times, label, to=to)

    return [set_alarm, set_reminder]


def _managing_tools(scheduler: Scheduler) -> list[Tool]:
    @tool("time__list", level=Level.READ, keywords=_keywords("list", "time_left"))
    async def list_schedules(
        context: ToolContext,
        kind: Annotated[str, {"enum": list(KINDS)}] = "",
        everyone: bool = False,
        label: Label = "",
    ) -> Result:
        """List timers, alarms, reminders and schedules, with ids. Admins may ask for everyone's."""
        schedules = await scheduler.visible(context.request.caller, everyone=everyone)
        language, now = context.request.phrases.language, time.time()
        found = [
            summary(schedule, now, language)
            for schedule in schedules
            if kind in ("", schedule.kind) and words(label) in ((), words(schedule.label))
        ]
        speech = say("space", language).join(line["text"] for line in found)
        # A prompt's answer may quote whatever it read.
        outside = any(s.outside or (s.kind == "prompt" and s.outcome) for s in schedules)
        return Result({"schedules": found}, speech=speech or say("none", language), outside=outside)

    @tool("time__change", keywords=_keywords("list", "change"))
    async def change(
        context: ToolContext,
        *,
        id: str,  # noqa: A002 - The public name.
        add_seconds: ExtraSeconds | None = None,
        paused: bool | None = None,
        seconds: Seconds | None = None,
        at: At | None = None,
        date: Date | None = None,
        days: Days | None = None,
        every: Annotated[str, {"enum": ["month", "year", "once"]}, "To repeat date"] | None = None,
        label: Label | None = None,
    ) -> Plan:
        """Change, pause or resume what time__list shows. A prompt's label is its text."""
        times = _given(seconds=seconds, at=at, date=date, days=days, every=every)
        others = _given(add_seconds=add_seconds, paused=paused)
        # A blank label clears it, unless the model has filled every unused slot with a blank.
        if label is not None and (label.strip() or not ("" in (at, date) or days == [])):
            others["label"] = label.strip()
        return await plan_change(scheduler, context, id, times | others)

    @tool("time__cancel", keywords=_keywords("list", "cancel"))
    async def cancel(context: ToolContext, ids: Annotated[list[str], {"maxItems": 200}]) -> Plan:
        """Cancel what time__list shows."""
        return await plan_cancel(scheduler, context, ids)

    @tool(PUT_BACK, listed=False)
    async def put_back(context: ToolContext, receipt: str) -> Plan:
        """Take back what one call did to timers and schedules."""
        return await plan_put_back(scheduler, context, receipt)

    return [list_schedules, replace(change, keeps_blanks=True), cancel, put_back]


def _keywords(*keys: str) -> str:
    return " ".join(keywords("schedule", key) for key in keys)


def _given(**arguments: object) -> Json:
    return {name: value for name, value in arguments.items() if not is_blank(value)}
