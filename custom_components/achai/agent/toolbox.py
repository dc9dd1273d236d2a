"""The tools that an agent has in one turn, and which of them the request may use."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import valid_entity_id

from .encoding import Json
from .phrasebook import ENGLISH
from .request import Request
from .tool import Plan, Tool, ToolContext, ToolError

_LOGGER = logging.getLogger(__name__)

_MOST_SHOWN_WHEN_NAMED = 12
SEARCH = "tools__search"
UNDO = "home__undo"
_LATER_PROMPT = "time__schedule_prompt"
_ANY_DEVICE = ("intent__HassTurnOn", "intent__HassTurnOff")


@dataclass(frozen=True, slots=True)
class Offer:
    """Tools from one source, and what a model should know of them."""

    tools: Sequence[Tool]
    instructions: str = ""


type ToolSource = Callable[[Request], Awaitable[Offer]]


class Toolbox:
    """Loads its sources of tools lazily and in order, so that a reflex loads only the first."""

    def __init__(self, sources: Iterable[ToolSource], request: Request) -> None:
        self._unasked = list(sources)
        self._request = request
        self._tools: dict[str, Tool] = {}
        self.instructions: list[str] = []

    async def find(self, name: str) -> Tool | None:
        """Return the tool of that name. Where two sources have it, the first wins."""
        while name not in self._tools and self._unasked:
            await self._ask_next()
        if name in self._tools:
            return self._tools[name]
        # Many models learnt HA's tools before they had namespaces.
        older = [
            tool
            for full, tool in self._tools.items()
            if name in (full.partition("__")[2], full.replace("__", "_"))
        ]
        return older[0] if len(older) == 1 else None

    async def everything(self) -> list[Tool]:
        """Return every tool, whatever the request's limits."""
        while self._unasked:
            await self._ask_next()
        return list(self._tools.values())

    async def listed(self) -> list[Tool]:
        """Return every tool that a model may be told of."""
        request = self._request
        tools = [t for t in await self.everything() if t.listed and not why_off_limits(request, t)]
        if request.limits.tools is None:
            return tools
        named = [tool for tool in tools if tool.name != SEARCH or is_named(request, SEARCH)]
        if len(named) > _MOST_SHOWN_WHEN_NAMED:
            return tools
        return [replace(tool, core=True) for tool in named]  # So few need no searching for.

    async def _ask_next(self) -> None:
        source = self._unasked[0]
        try:
            offer = await source(self._request)
        except Exception:  # One bad source must not take the others' tools away.
            _LOGGER.exception("A source of tools failed, and is left out of this turn")
            offer = Offer(())
        if source not in self._unasked:  # A read running beside this one was quicker.
            return
        self._unasked.remove(source)
        for tool in offer.tools:
            self._tools.setdefault(tool.name, tool)
        if offer.instructions:
            self.instructions.append(offer.instructions)


def offering(*tools: Tool) -> ToolSource:
    """Return a source that always has these tools."""
    offer = Offer(tools)

    async def source(_: Request) -> Offer:
        return offer

    return source


def with_plans(
    source: ToolSource,
    wanted: Callable[[str], bool],
    plan: Callable[[Tool, ToolContext, Json], Awaitable[Plan]],
) -> ToolSource:
    """Return the source with another way to plan the tools whose names are wanted."""
    seen = made = Offer(())

    async def offer(request: Request) -> Offer:
        nonlocal seen, made
        if (plain := await source(request)) is not seen:
            tools = [
                replace(t, plan=partial(plan, t)) if wanted(t.name) else t for t in plain.tools
            ]
            seen, made = plain, replace(plain, tools=tools)
        return made

    return offer


class OffLimitsError(ToolError):
    """A call is outside the limits of its request."""

    def __init__(self, request: Request, why: str, tool: str) -> None:
        speech = request.phrases.say(why, tool=tool)
        super().__init__(f"Refused: {ENGLISH.say(why, tool=tool)}", speech=speech)


def is_named(request: Request, name: str) -> bool:
    """Return whether the request's list has this tool or its namespace, or there is no list."""
    names = request.limits.tools
    return names is None or any(name == n or name.startswith(f"{n}__") for n in names)


def why_off_limits(request: Request, tool: Tool) -> str | None:
    """Return why the tool may not be used, as the key of a reply, or None if it may."""
    if request.limits.read_only and not tool.reads:
        return "request_read_only"
    if request.limits.tools is None or (request.limits.tools and tool.name == SEARCH):
        return None
    if tool.name == _LATER_PROMPT:
        return "outlasts_limit"
    return None if is_named(request, tool.name) else "not_among_tools"


def check_rights(request: Request, tool: Tool, plan: Plan) -> None:
    """Keep a read-only user to their own things, and to the entities that they may control."""
    caller = request.caller
    if tool.reads or plan.personal or not caller.read_only:
        return
    targets = [effect.target for effect in plan.effects] or [tool.name]
    if not all(valid_entity_id(id_) and caller.may(POLICY_CONTROL, id_) for id_ in targets):
        raise OffLimitsError(request, "no_rights", tool.name)


def check_plan(request: Request, tool: Tool, plan: Plan) -> None:
    """Refuse a named tool that would do the work of others. Wrapped calls are checked as calls."""
    if tool.name == UNDO and not all(is_named(request, name) for name in _ANY_DEVICE):
        for effect in plan.effects:
            if not is_named(request, domain := effect.target.partition(".")[0]):
                raise OffLimitsError(request, "not_among_tools", domain)
