"""The undo tool, and the hidden tool that it calls to put list items back."""

from ...agent.tool import Plan, ToolContext, object_schema, tool
from ...agent.toolbox import UNDO, ToolSource, offering
from ...environment import Environment
from ...home.index import HomeIndex
from ...language import keywords
from ..base.undo_data import UndoData
from . import lists
from .planning import plan_undo, refusal
from .store import UndoStore

_TIMEOUT = 90.0  # One device can take several steps, each with its own wait.


def undo_tools(env: Environment, index: HomeIndex | None) -> ToolSource:
    """Return the tools. An agent without a home has no `index`, and restores no devices."""
    store = UndoStore(env.database)

    @tool(UNDO, keywords=keywords("undo", "undo"), shown=object_schema({}, []), timeout=_TIMEOUT)
    async def undo(context: ToolContext, request_id: str | None = None) -> Plan:
        """Take back the user's previous request: devices, timers, list items, saved facts."""
        request, caller = context.request, context.request.caller
        if request_id is not None:
            calls = await store.named(request_id, caller.key, anybody=caller.is_admin)
            if calls is None:
                raise refusal(request, "unknown_request")
        elif request.earlier:  # HA answered the last request by itself, so it has no receipt.
            raise refusal(request, "unrecorded")
        elif not (calls := await store.last(context.chat_id, request.id, context.key)):
            raise refusal(request, "nothing_yet")
        return await plan_undo(env.hass, index.view(caller) if index else None, context, calls)

    @tool(lists.PUT_BACK, listed=False)
    async def put_back(context: ToolContext, receipt: str) -> Plan:
        """Take back what one call did to a list."""
        request = context.request
        if index is None:
            raise refusal(request, "hidden")
        home = index.view(request.caller)
        return await lists.plan_put_back(home, UndoData(env.database), request, receipt)

    return offering(undo, put_back)
