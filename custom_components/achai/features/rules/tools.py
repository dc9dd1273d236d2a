"""The tools of rules. A model is told of four. Reflexes, undo and rules call the rest."""

import re
from dataclasses import replace
from typing import Annotated

from ...agent.effects import Level
from ...agent.encoding import Json, iso
from ...agent.messages import Call
from ...agent.pacing import paced
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, ToolError, tool
from ...agent.toolbox import UNDO, ToolSource, offering, with_plans
from ...language import TranslatedError, keywords
from ...language.loading import Loaded
from ...language.text import fold
from ..base.feature import AgentSettings
from ..base.results import plan_with_spoken_errors
from . import adding
from .adding import Days, Do, Minutes
from .house import WATCH, watches
from .planning import (
    KEEP,
    TAKE_BACK,
    origin_of,
    plan_delete,
    plan_keep,
    plan_pause,
    plan_take_back,
    plan_tell,
)
from .rule import (
    LONGEST_SECONDS,
    TOPIC,
    Condition,
    HouseRule,
    Kept,
    Period,
    Rule,
    as_json,
    from_json,
)
from .running.firing import FOR_A_WHILE, TELL, say
from .running.put_back import PUT_BACK
from .service import Rules
from .wording import describe

type Ids = Annotated[list[str], {"maxItems": 2000}]

_MOST_LISTED = 20
_TIMEOUT = 90.0
_CUES = Loaded(TOPIC, lambda tables: [re.compile(t["cue"]) for t in tables.values() if "cue" in t])


def rule_tools(rules: Rules, agent: AgentSettings) -> ToolSource:
    """Return the tools. An agent that may not make rules still lets actions manage them."""
    managing = _managing_tools(rules)
    if agent.home is not None and agent.has_tools("schedules"):
        tools = [_add_tool(rules, agent.id), *_keeping_tools(rules, agent.id), *managing]
    else:
        tools = [replace(each, listed=False) for each in managing]
    return with_plans(offering(*tools), lambda _: True, plan_with_spoken_errors)


def summary(rules: Rules, request: Request, kept: Kept) -> Json:
    """Return a rule as a model sees it."""
    home = rules.shared.index.view(request.caller)
    return (
        {"id": kept.id, "text": describe(home, kept.rule, request.phrases.language)}
        | ({"paused": True} if kept.paused else {})
        | ({"problem": kept.problem} if kept.problem else {})
        | ({"last_run": iso(kept.runs[-1].time)} if kept.runs else {})
    )


def _add_tool(rules: Rules, agent: str) -> Tool:
    @tool("rules__add", keywords=keywords(TOPIC, "add"))
    async def add(
        context: ToolContext,
        *,
        when: Annotated[str, "A device or person, HH:MM, sunrise, sunset; or never, to forbid"],
        becomes: Annotated[str, "Such as on, open, home, away, >70, <5, done"] = "",
        stays_minutes: Minutes = 0,
        do: Do,
        target: Annotated[str, "A device, or whom to tell"] = "",
        value: Annotated[str, "The number to set, or the message"] = "",
        for_minutes: Annotated[Minutes, "Then it is put back"] = 0,
        if_name: Annotated[str, "A device, a person, anyone or nobody"] = "",
        if_state: str = "",
        after: Annotated[str, "HH:MM or sunset"] = "",
        before: str = "",
        days: Days | None = None,
        until: Annotated[str, "YYYY-MM-DD"] = "",
        once: bool = False,
    ) -> Plan:
        """Make a standing rule: whenever something happens, do something. Nothing is done now."""
        request = context.request
        home = rules.shared.index.view(request.caller)
        conditions: list[Condition] = []
        if if_name or if_state:
            conditions.append(adding.read_situation(home, request, if_name, if_state))
        if after or before or days:
            start, end = adding.read_period_end(after), adding.read_period_end(before)
            conditions.append(Period(start, end, tuple(dict.fromkeys(days or ()))))
        ends = adding.read_until(until) if until else None
        rule: Rule | HouseRule
        if when.strip().lower() == "never":
            rule = adding.read_house_rule(home, request, do, target, value)
        else:
            rule = Rule(
                when=adding.read_trigger(home, request, when, becomes, round(stays_minutes * 60)),
                then=(adding.read_step(home, request, do, target, value),),
                seconds=round(for_minutes * 60),
                once=once,
            )
        rule = replace(rule, conditions=tuple(conditions), until=ends)
        return await plan_keep(rules, context, agent, from_json(as_json(rule)))

    return replace(add, cue=lambda text: any(cue.search(fold(text)) for cue in _CUES()))


def _keeping_tools(rules: Rules, agent: str) -> list[Tool]:
    @tool(KEEP, listed=False)
    async def keep(context: ToolContext, rule: Json, replaces: str = "") -> Plan:
        """Keep a rule that is given as typed data."""
        return await plan_keep(rules, context, agent, from_json(rule), replaces)

    @tool(FOR_A_WHILE, listed=False, timeout=_TIMEOUT)
    async def for_a_while(
        context: ToolContext,
        calls: Annotated[list[Json], {"minItems": 1, "maxItems": 20}],
        seconds: Annotated[int, {"minimum": 1, "maximum": LONGEST_SECONDS}],
    ) -> Plan:
        """Make calls now, and put their devices back after so long."""
        if not all(
            isinstance(c.get("tool"), str) and isinstance(c.get("arguments"), dict) for c in calls
        ):
            raise ToolError("Invalid arguments: each call needs a tool and its arguments.")
        made = [Call(call["tool"], call["arguments"]) for call in calls]
        if any("__" not in call.tool or call.tool.startswith(("rules__", UNDO)) for call in made):
            raise TranslatedError(TOPIC, "not_an_action")
        return await rules.put_backs.plan(context, made, seconds, origin_of(context.request, agent))

    @tool(WATCH, listed=False)
    async def watch(context: ToolContext, id: str, part: int) -> Plan:  # noqa: A002
        """Keep a rule that tells when a house rule is broken. The offer was its read-back."""
        kept = rules.get(id)
        found = watches(rules.hass, kept.rule) if kept and isinstance(kept.rule, HouseRule) else []
        if part not in range(len(found)):
            raise TranslatedError(TOPIC, "not_found")
        plan = await plan_keep(rules, context, agent, found[part])
        effects = tuple(
            replace(e, level=Level.ALLOW) if e.level is Level.CONFIRM else e for e in plan.effects
        )
        return replace(plan, effects=effects, question=None)

    return [keep, watch, for_a_while]


def _managing_tools(rules: Rules) -> list[Tool]:
    @tool("rules__list", level=Level.READ, keywords=keywords(TOPIC, "manage"))
    async def list_rules(context: ToolContext, containing: str = "") -> Result:
        """List the home's standing rules, with ids."""
        request, language = context.request, context.request.phrases.language
        visible = rules.visible(request.caller)
        newest = visible[::-1][: None if containing else _MOST_LISTED]
        lines = [summary(rules, request, kept) async for kept in paced(newest)]
        lines = [line for line in lines if fold(containing) in fold(line["text"])]
        data: Json = {"rules": lines[:_MOST_LISTED]}
        said = [
            say("is_paused" if "paused" in r else "is_on", language, rule=r["text"])
            for r in data["rules"]
        ]
        if more := len((lines if containing else visible)[_MOST_LISTED:]):
            data["note"] = f"{more} older ones are left out. Filter with `containing`."
            said.append(say("more", language, count=more))
        speech = request.phrases.sentences(said) or say("none", language)
        return Result(data, speech=speech, outside=any(kept.outside for kept in visible))

    @tool("rules__pause", keywords=keywords(TOPIC, "manage"))
    async def pause(context: ToolContext, ids: Ids, *, paused: bool = True) -> Plan:
        """Pause what rules__list shows, or with paused=false resume it."""
        return await plan_pause(rules, context, ids, paused=paused)

    @tool("rules__delete", keywords=keywords(TOPIC, "manage"))
    async def delete(context: ToolContext, ids: Ids) -> Plan:
        """Delete what rules__list shows."""
        return await plan_delete(rules, context, ids)

    @tool(TAKE_BACK, listed=False)
    async def take_back(context: ToolContext, receipt: str) -> Plan:
        """Take back what one call did to rules."""
        return await plan_take_back(rules, context, receipt)

    @tool(TELL, listed=False)
    async def tell(context: ToolContext, step: int, entity_id: str = "") -> Plan:
        """Send a message of the rule that is firing."""
        return await plan_tell(rules, context, step, entity_id)

    @tool(PUT_BACK, listed=False, timeout=_TIMEOUT)
    async def put_back(context: ToolContext, entity_id: str) -> Plan:
        """Put back a device whose time is up."""
        return rules.put_backs.plan_put_back(context.request, entity_id)

    return [list_rules, pause, delete, take_back, tell, put_back]
