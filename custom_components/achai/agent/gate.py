"""The gate: the only way to any tool."""

import asyncio
import logging
import secrets
import time
from dataclasses import replace

from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.util.ulid import ulid_now

from ..const import EVENT_ACTION, EVENT_APPROVAL_REQUESTED
from .arguments import InvalidArgumentsError, validate
from .codes import has_code
from .effects import Effect, Level, Observed
from .encoding import Json, encode, plain
from .messages import Call, ToolMessage
from .policy import Policy
from .receipts import Receipt, ReceiptStatus
from .records import Receipts, StoreError
from .tool import Plan, Result, Tool, ToolContext, ToolError
from .turn import Turn

_LOGGER = logging.getLogger(__name__)

CONFIRM_SECONDS = 120
MAX_CALLS_PER_TURN = 100
MAX_RESULT_BYTES = 8000

_STOPPED = "The turn was stopped before this call started."


class Gate:
    """Validates a call, resolves its effects, decides, records, runs, and records again."""

    def __init__(self, hass: HomeAssistant, receipts: Receipts, policy: Policy) -> None:
        self._policy = policy
        self._hass = hass
        self._receipts = receipts

    async def run(self, turn: Turn, call: Call) -> ToolMessage:
        """Take one call as far as it may go, and add its result to the turn."""
        approved = turn.approved.pop(call.id, None)
        key = approved.id if approved else ulid_now()
        try:
            tool, arguments, plan = await rehearse(turn, call, key)
            if tool.reads:
                result = await self._execute(tool, plan)
            elif approved:
                result = await self._resume(turn, approved, tool, plan)
            else:
                result = await self._decide(turn, tool, arguments, key, plan)
        except ToolError as err:
            result = err.result
            meant = await turn.toolbox.find(call.tool)
            turn.unresolved += bool(meant and not meant.reads)
            if approved:
                await self.settle(turn, replace(approved, error=str(err)), ReceiptStatus.FAILED)
        targets = result.targets or tuple(effect.target for effect in result.effects)
        message = ToolMessage(call.id, call.tool, _limited(result.data), result.error, targets)
        turn.results.append(result)
        turn.messages.append(message)
        return message

    async def settle(self, turn: Turn, receipt: Receipt, status: ReceiptStatus) -> None:
        """Give a receipt its final status, and announce it."""
        before, receipt = receipt.status, replace(receipt, status=status)
        turn.receipts[receipt.id] = receipt
        if await self._receipts.update(receipt, before):
            self._announce(turn, receipt)

    async def _decide(
        self, turn: Turn, tool: Tool, arguments: Json, key: str, plan: Plan
    ) -> Result:
        levels = [Level.ALLOW, *(effect.level for effect in plan.effects)]
        level = max(levels, key=lambda level: level.rank)
        if any(_repeats(r, tool.name, arguments, plan.effects) for r in turn.receipts.values()):
            raise ToolError("This was already dealt with in this turn, and is not repeated.")
        if level is Level.CONFIRM and not turn.request.caller.attended:
            level = Level.ADMIN
        receipt = Receipt(
            id=key,
            time=time.time(),
            agent=turn.key.agent,
            caller=turn.key.caller,
            chat_id=turn.chat.id,
            request_id=turn.request.id,
            handled_by=turn.handled_by,
            tool=tool.name,
            arguments=plain(arguments),
            effects=plan.effects,
            level=level,
            status=ReceiptStatus.STARTED,
        )
        if level is Level.ADMIN:
            return await self._refuse(turn, receipt)
        # What follows a waiting call waits with it, so that effects keep their order.
        if level is Level.CONFIRM or turn.waiting:
            return await self._ask(turn, receipt)
        try:
            await self._receipts.add(receipt)
        except asyncio.CancelledError:  # The write goes on, and the call never starts.
            await self.settle(turn, replace(receipt, error=_STOPPED), ReceiptStatus.FAILED)
            raise
        return await self._carry_out(turn, receipt, tool, plan)

    async def _refuse(self, turn: Turn, receipt: Receipt) -> Result:
        message = "Refused: this needs an administrator's approval, which cannot be given here."
        receipt = replace(receipt, status=ReceiptStatus.DENIED, error=message)
        turn.receipts[receipt.id] = receipt
        await self._receipts.add(receipt)
        self._announce(turn, receipt)
        phrases = turn.request.phrases
        speech = phrases.say("needs_admin", what=phrases.intention(receipt.effects))
        return Result({"error": message}, error=True, speech=speech)

    async def _ask(self, turn: Turn, receipt: Receipt) -> Result:
        receipt = replace(
            receipt,
            status=ReceiptStatus.WAITING,
            approval_id=turn.waiting[0].approval_id if turn.waiting else secrets.token_hex(16),
            expires=time.time() + CONFIRM_SECONDS,
        )
        turn.receipts[receipt.id] = receipt
        await self._receipts.add(receipt)
        return Result({"status": "Not done. The user is being asked to confirm."})

    def request_approval(self, turn: Turn) -> None:
        """Tell the home that the turn ends by asking."""
        effects = [effect for receipt in turn.waiting for effect in receipt.effects]
        data = {
            "approval_id": turn.waiting[0].approval_id,
            "level": Level.CONFIRM.value,
            "summary": turn.request.phrases.intention(effects, values=False),
        }
        self._hass.bus.async_fire(EVENT_APPROVAL_REQUESTED, data, context=turn.request.context)

    async def _resume(self, turn: Turn, receipt: Receipt, tool: Tool, plan: Plan) -> Result:
        """Run what was approved, if it still means what the question said."""
        if not _same(receipt.effects, plan.effects):
            speech = turn.request.phrases.say("stale_approval")
            raise ToolError("The home has changed since the question. Nothing ran.", speech=speech)
        started = replace(receipt, status=ReceiptStatus.STARTED)
        try:
            claimed = await self._receipts.update(started, ReceiptStatus.WAITING)
        except asyncio.CancelledError:
            await self.settle(turn, replace(started, error=_STOPPED), ReceiptStatus.FAILED)
            raise
        if not claimed:
            raise ToolError("This approval was already settled. Nothing ran.")
        return await self._carry_out(turn, started, tool, plan)

    async def _carry_out(self, turn: Turn, receipt: Receipt, tool: Tool, plan: Plan) -> Result:
        try:
            result = await self._execute(tool, plan)
        except asyncio.CancelledError:
            unknown = replace(receipt, effects=_marked(receipt.effects, Observed.UNKNOWN))
            await self.settle(turn, unknown, ReceiptStatus.UNKNOWN)
            raise
        except ToolError as err:
            result = err.result
            if isinstance(err.__cause__, TimeoutError):
                result = replace(result, effects=_marked(plan.effects, Observed.UNKNOWN))
        if not result.effects:
            observed = Observed.FAILED if result.error else Observed.SENT
            result = replace(result, effects=_marked(plan.effects, observed))
        status = ReceiptStatus.FAILED if result.error else ReceiptStatus.SUCCEEDED
        if any(effect.observed is Observed.UNKNOWN for effect in result.effects):
            status = ReceiptStatus.UNKNOWN
        error = str(result.data.get("error", "failed"))[:500] if result.error else None
        try:
            await self.settle(turn, replace(receipt, effects=result.effects, error=error), status)
        except StoreError:  # It has happened all the same, and the user must hear so.
            _LOGGER.exception("Could not record the outcome of receipt %s", receipt.id)
        return result

    async def _execute(self, tool: Tool, plan: Plan) -> Result:
        try:
            async with asyncio.timeout(tool.timeout):
                return await plan.run()
        except ToolError:
            raise
        except Exception as err:
            raise _failure(tool, err) from err

    def _announce(self, turn: Turn, receipt: Receipt) -> None:
        # Every user can listen to events, and arguments and errors may hold someone's words.
        data = {k: v for k, v in receipt.as_dict().items() if k not in ("arguments", "error")}
        data["agent_id"] = turn.request.agent_id
        self._hass.bus.async_fire(EVENT_ACTION, data, context=turn.request.context)


async def rehearse(turn: Turn, call: Call, key: str = "") -> tuple[Tool, Json, Plan]:
    """Validate a call and work out its effects, or raise `ToolError`. Nothing runs."""
    if len(turn.results) >= MAX_CALLS_PER_TURN:
        raise ToolError(f"A turn may make {MAX_CALLS_PER_TURN} calls. This one did not run.")
    if (tool := await turn.toolbox.find(call.tool)) is None:
        raise ToolError(f"There is no tool {call.tool[:80]}. Find one with tools__search.")
    if call.broken:
        raise ToolError("The arguments were not a whole JSON object, so nothing ran.")
    if has_code(call.arguments):
        speech = turn.request.phrases.say("no_codes")
        raise ToolError("Lock and alarm codes are not accepted. Do not ask for one.", speech=speech)
    deadline = asyncio.get_running_loop().time() + tool.timeout

    async def plan_of(other: Call) -> Plan:
        return (await rehearse(turn, other, key))[2]

    context = ToolContext(turn.request, turn.chat.id, key, deadline, turn.toolbox.listed, plan_of)
    try:
        arguments = validate(call.arguments, tool.parameters)
        return tool, arguments, await tool.plan(context, arguments)
    except InvalidArgumentsError as err:
        raise ToolError(f"Invalid arguments: {err}", parameters=tool.spec.parameters) from err
    except ToolError:
        raise
    except Exception as err:
        raise _failure(tool, err) from err


def _failure(tool: Tool, err: Exception) -> ToolError:
    if isinstance(err, TimeoutError):
        return ToolError(f"{tool.name} gave no result in time. It may have run: do not repeat it.")
    if isinstance(err, HomeAssistantError):
        return ToolError(str(err) or type(err).__name__)
    _LOGGER.error("The tool %s failed", tool.name, exc_info=err)
    return ToolError(f"{tool.name} failed with {type(err).__name__}.")


def _marked(effects: tuple[Effect, ...], observed: Observed) -> tuple[Effect, ...]:
    return tuple(replace(effect, observed=observed) for effect in effects)


def _repeats(earlier: Receipt, tool: str, arguments: Json, effects: tuple[Effect, ...]) -> bool:
    """Return whether this was asked about, or may have run. "Next" twice is no such repeat."""
    guarded = earlier.level is not Level.ALLOW or earlier.approval_id
    if earlier.status is ReceiptStatus.FAILED:
        return False
    if not guarded and earlier.status is not ReceiptStatus.UNKNOWN:
        return False
    same_call = (earlier.tool, earlier.arguments) == (tool, plain(arguments))
    return same_call or _same(earlier.effects, effects)


def _same(these: tuple[Effect, ...], those: tuple[Effect, ...]) -> bool:
    return len(these) == len(those) and all(map(Effect.same_as, these, those, strict=True))


def _limited(data: Json) -> Json:
    text = encode(data).encode()
    if len(text) <= MAX_RESULT_BYTES:
        result: Json = plain(data)
        return result
    start = text[: MAX_RESULT_BYTES * 3 // 4].decode(errors="ignore")  # Escaping adds to it.
    return {"start_of_result": start, "note": f"Cut: the whole has {len(text)} bytes."}
