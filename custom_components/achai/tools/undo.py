"""Put back what a request changed."""

from dataclasses import replace
from functools import partial

from ..agent.encoding import Json
from ..agent.limits import UNDO
from ..agent.request import Request
from ..agent.schema import object_schema
from ..agent.tool import Plan, Tool, ToolContext
from ..agent.toolbox import Offer, ToolSource
from ..extension import Surroundings
from ..home.index import HomeIndex
from ..schedule.reversing import watch_timers
from ..schedule.scheduler import Scheduler
from ..store.undo import UndoData, UndoStore
from ..undo import lists
from ..undo.planning import plan_undo, refusal

_SCHEMA = object_schema({"request_id": {"type": "string"}}, [])
_RECEIPT = object_schema({"receipt": {"type": "string"}}, ["receipt"])
_TIMEOUT = 90.0  # One device can take several steps, each with its own wait.
_ON_LISTS = ("todo__", "home__action", lists.SHOPPING)
_ON_TIMERS = frozenset(
    f"intent__Hass{name}"
    for name in "StartTimer CancelTimer CancelAllTimers IncreaseTimer DecreaseTimer".split()
    + "PauseTimer UnpauseTimer".split()
)


class UndoTools:
    """A source of tools. Without an index, as for an agent with no home, devices stay."""

    def __init__(self, around: Surroundings, index: HomeIndex | None) -> None:
        self._store, self._data = UndoStore(around.database, UNDO), UndoData(around.database)
        self._hass, self._index = around.hass, index
        undo = Tool(
            UNDO,
            "Take back the user's previous request: devices, timers, list items, saved facts.",
            lambda: _SCHEMA,
            self._plan,
            keywords="undo revert restore 撤销 撤消 撤回 还原 恢复 改回",
            shown=object_schema({}, []),
            timeout=_TIMEOUT,
        )
        description = "Take back what one call did to a list."
        put_back = Tool(lists.PUT_BACK, description, lambda: _RECEIPT, self._put_back, listed=False)
        self._offer = Offer([undo, put_back])

    def watching(self, source: ToolSource, scheduler: Scheduler) -> ToolSource:
        """Return the source, with the work of its tools on lists and devices' timers recorded."""

        async def plan(tool: Tool, context: ToolContext, arguments: Json) -> Plan:
            planned = await tool.plan(context, arguments)
            if tool.name in _ON_TIMERS and planned.effects:
                return watch_timers(scheduler, context, planned)
            return lists.watch_lists(self._hass, self._data, context, planned)

        async def offer(request: Request) -> Offer:
            plain = await source(request)
            tools = [
                replace(tool, plan=partial(plan, tool))
                if tool.name in _ON_TIMERS or tool.name.startswith(_ON_LISTS)
                else tool
                for tool in plain.tools
            ]
            return replace(plain, tools=tools)

        return offer

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return self._offer

    async def _put_back(self, context: ToolContext, arguments: Json) -> Plan:
        request = context.request
        if self._index is None:
            raise refusal(request, "hidden")
        home = self._index.view(request.caller)
        return await lists.plan_put_back(home, self._data, request, arguments["receipt"])

    async def _plan(self, context: ToolContext, arguments: Json) -> Plan:
        request, caller = context.request, context.request.caller
        if "request_id" in arguments:
            id_ = arguments["request_id"]
            calls = await self._store.named(id_, caller.key, anybody=caller.is_admin)
            if calls is None:
                raise refusal(request, "unknown_request")
        elif request.earlier:  # It left no receipt, and is what "that" means.
            raise refusal(request, "unrecorded")
        elif not (calls := await self._store.last(context.chat_id, request.id, context.key)):
            raise refusal(request, "nothing_yet")
        home = self._index.view(caller) if self._index else None
        return await plan_undo(self._hass, home, context, calls)
