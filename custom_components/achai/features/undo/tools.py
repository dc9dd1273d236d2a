"""Put back what a request changed."""

from ...agent.encoding import Json
from ...agent.request import Request
from ...agent.tool import Plan, Tool, ToolContext, object_schema
from ...agent.toolbox import UNDO, Offer, ToolSource, with_plans
from ...environment import Environment
from ...home.index import HomeIndex
from ..base.undo_data import UndoData
from . import lists
from .planning import plan_undo, refusal
from .store import UndoStore

_SCHEMA = object_schema({"request_id": {"type": "string"}}, [])
_RECEIPT = object_schema({"receipt": {"type": "string"}}, ["receipt"])
_TIMEOUT = 90.0  # One device can take several steps, each with its own wait.
_ON_LISTS = ("todo__", "home__action", lists.SHOPPING)


class UndoTools:
    """A source of tools. Without an index, as for an agent with no home, devices stay."""

    def __init__(self, env: Environment, index: HomeIndex | None) -> None:
        self._store, self._data = UndoStore(env.database, UNDO), UndoData(env.database)
        self._hass, self._index = env.hass, index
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

    def watching(self, source: ToolSource) -> ToolSource:
        """Return the source, with the work of its tools on lists recorded."""

        async def plan(tool: Tool, context: ToolContext, arguments: Json) -> Plan:
            planned = await tool.plan(context, arguments)
            return lists.watch_lists(self._hass, self._data, context, planned)

        return with_plans(source, lambda name: name.startswith(_ON_LISTS), plan)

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
