"""Put back what a request changed."""

from ..agent.encoding import Json
from ..agent.limits import UNDO
from ..agent.request import Request
from ..agent.schema import object_schema
from ..agent.tool import Plan, Tool, ToolContext
from ..agent.toolbox import Offer
from ..extension import Surroundings
from ..home.index import HomeIndex
from ..store.undo import UndoStore
from ..undo.planning import plan_undo, refusal

_SCHEMA = object_schema({"request_id": {"type": "string"}}, [])
_TIMEOUT = 90.0  # One device can take several steps, each with its own wait.


class UndoTools:
    """A source of one tool."""

    def __init__(self, around: Surroundings, index: HomeIndex) -> None:
        self._store, self._index = UndoStore(around.database, UNDO), index
        tool = Tool(
            UNDO,
            "Take back the user's previous request: devices, timers, list items, saved facts.",
            lambda: _SCHEMA,
            self._plan,
            keywords="undo revert restore 撤销 撤消 撤回 还原 恢复 改回",
            shown=object_schema({}, []),
            timeout=_TIMEOUT,
        )
        self._offer = Offer([tool])

    async def __call__(self, request: Request) -> Offer:
        """Return the tool."""
        return self._offer

    async def _plan(self, context: ToolContext, arguments: Json) -> Plan:
        request, caller = context.request, context.request.caller
        if "request_id" in arguments:
            is_admin = bool(caller.person and caller.person.is_admin)
            calls = await self._store.named(arguments["request_id"], caller.key, anybody=is_admin)
            if calls is None:
                raise refusal(request, "unknown_request")
        elif request.earlier:  # It left no receipt, and is what "that" means.
            raise refusal(request, "unrecorded")
        elif not (calls := await self._store.last(context.chat_id, request.id, context.key)):
            raise refusal(request, "nothing_yet")
        return await plan_undo(self._index.view(caller), context, calls)
