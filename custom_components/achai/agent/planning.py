"""The gate's first half: check a call and work out its effects. Nothing runs here."""

import asyncio
import logging

from homeassistant.exceptions import HomeAssistantError

from .arguments import InvalidArgumentsError, validate
from .codes import has_code
from .encoding import Json
from .limits import OffLimitsError, check_plan, check_rights, objection
from .messages import Call
from .storage import StoreError
from .tool import Plan, Tool, ToolContext, ToolError
from .turn import Turn

_LOGGER = logging.getLogger(__name__)

MAX_CALLS_PER_TURN = 100


async def plan_call(turn: Turn, call: Call, key: str = "") -> tuple[Tool, Json, Plan]:
    """Validate a call and work out its effects, or raise `ToolError`. Nothing runs."""
    if len(turn.results) >= MAX_CALLS_PER_TURN:
        raise ToolError(f"A turn may make {MAX_CALLS_PER_TURN} calls. This one did not run.")
    if (tool := await turn.toolbox.find(call.tool)) is None:
        raise ToolError(f"There is no tool {call.tool[:80]}. Find one with tools__search.")
    if why := objection(turn.request, tool):
        raise OffLimitsError(turn.request, why, tool.name)
    if call.broken:
        raise ToolError("The arguments were not a whole JSON object, so nothing ran.")
    if has_code(call.arguments):
        speech = turn.request.phrases.say("no_codes")
        raise ToolError("Lock and alarm codes are not accepted. Do not ask for one.", speech=speech)
    deadline = asyncio.get_running_loop().time() + tool.timeout

    wraps = False

    async def plan_of(other: Call) -> Plan:
        nonlocal wraps
        wraps = True
        return (await plan_call(turn, other, key))[2]

    context = ToolContext(
        turn.request, turn.chat.id, key, deadline, turn.toolbox.listed, plan_of, turn.distrusted
    )
    try:
        arguments = validate(call.arguments, tool.parameters)
        plan = await tool.plan(context, arguments)
        check_rights(turn.request, tool, plan)
        if turn.request.only_tools is not None:
            check_plan(turn.request, tool, plan)
        return tool, arguments, turn.judge(tool, arguments, plan, wraps)
    except InvalidArgumentsError as err:
        raise ToolError(f"Invalid arguments: {err}", parameters=tool.spec.parameters) from err
    except ToolError:
        raise
    except Exception as err:
        raise tool_error(tool, err) from err


def tool_error(tool: Tool, err: Exception) -> ToolError:
    """Return what a model is told of an exception that a tool let out."""
    if isinstance(err, TimeoutError):
        return ToolError(f"{tool.name} gave no result in time. It may have run: do not repeat it.")
    if isinstance(err, HomeAssistantError):
        return ToolError(str(err) or type(err).__name__)
    if isinstance(err, StoreError):
        return ToolError(f"Not done. The disk may be full or read-only: {err}")
    _LOGGER.error("The tool %s failed", tool.name, exc_info=err)
    return ToolError(f"{tool.name} failed with {type(err).__name__}.")
