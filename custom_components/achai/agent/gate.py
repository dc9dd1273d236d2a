"""The gate: the only way to any tool."""

import asyncio
import logging
import secrets
import time
from dataclasses import replace

from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.util.ulid import ulid_now

from ..const import EVENT_ACTION, EVENT_APPROVAL_REQUESTED
from .arguments import InvalidArgumentsError, validate
from .codes import has_code
from .effects import Effect, Level, Observed
from .encoding import Json, encode, plain
from .limits import OffLimitsError, check_plan, objection
from .messages import Call, ToolMessage
from .phrasebook import ENGLISH
from .policy import Policy, highest, level_needed
from .receipts import Receipt, ReceiptStatus
from .records import Receipts, StoreError
from .repeats import done_before
from .tool import Plan, Result, Tool, ToolContext, ToolError, opaque_effects
from .turn import BY_LIMITED_MODEL, BY_MODEL, Turn

_LOGGER = logging.getLogger(__name__)

CONFIRM_SECONDS = 120
ADMIN_SECONDS = 3600
MAX_CALLS_PER_TURN = 100
MAX_RESULT_BYTES = 8000
MAX_WAITING_ONE_OFFS = 32

_CONTEXTS_KEPT = 2000
_STOPPED = "The turn was stopped before this call started."


class Gate:
    """Validates a call, resolves its effects, decides, records, runs, and records again."""

    def __init__(self, hass: HomeAssistant, receipts: Receipts, policy: Policy) -> None:
        self._policy = policy
        self._hass = hass
        self._receipts = receipts
        self._acted_in: dict[str, None] = {}

    def judge(self, tool: Tool, arguments: Json, plan: Plan, wraps: bool) -> Plan:
        """Return the plan with the levels that admins have set."""
        return self._policy.apply(self._hass, tool, arguments, plan, wraps=wraps)

    def caused(self, context: Context) -> bool:
        """Return whether this comes of a call that ran here, as a script's steps do."""
        return context.id in self._acted_in or context.parent_id in self._acted_in

    async def run(self, turn: Turn, call: Call) -> ToolMessage:
        """Take one call as far as it may go, and add its result to the turn."""
        approved = turn.approved.pop(call.id, None)
        key = approved.id if approved else ulid_now()
        span = turn.trace.open("call", tool=call.tool[:80], call_id=call.id)
        try:
            tool, arguments, plan = await rehearse(turn, call, key)
            if approved:
                result = await self._resume(turn, approved, tool, plan)
            elif tool.reads and level_needed(plan.effects) is Level.ALLOW:
                result = await self._execute(tool, plan)
            else:
                result = await self._decide(turn, tool, arguments, key, plan)
        except ToolError as err:
            result = err.result
            meant = await turn.toolbox.find(call.tool)
            turn.unresolved += bool(meant and not meant.reads)
            if approved:
                await self.settle(turn, replace(approved, error=str(err)), ReceiptStatus.FAILED)
            elif isinstance(err, OffLimitsError) and meant and not meant.reads:
                arguments = {} if has_code(call.arguments) else call.arguments
                await self._deny(turn, _receipt(turn, key, meant, arguments), str(err))
        targets = result.targets or tuple(effect.target for effect in result.effects)
        message = ToolMessage(call.id, call.tool, _limited(result.data), result.error, targets)
        turn.outside |= result.outside
        turn.usage += result.usage
        span.close(failed=result.error)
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
        level = level_needed(plan.effects)
        request = turn.request
        if plan.lasting and (request.outside or (turn.outside and turn.handled_by == BY_MODEL)):
            level = highest(level, Level.CONFIRM)
            effects = plan.effects or opaque_effects(tool.name, "", arguments, level)
            plan = replace(plan, effects=effects)
        if any(_repeats(turn, r, tool.name, arguments, plan) for r in turn.receipts.values()):
            raise ToolError("This was already dealt with in this turn, and is not repeated.")
        if turn.replaced and done_before(turn.replaced, tool.name, arguments, plan.effects):
            level, turn.asks_again = highest(level, Level.CONFIRM), True
            effects = plan.effects or opaque_effects(tool.name, "", arguments, level)
            plan = replace(plan, effects=effects)
        if level is Level.CONFIRM and (request.one_off or not request.caller.attended):
            level = Level.ADMIN
        receipt = _receipt(turn, key, tool, arguments, plan.effects, level)
        if self._policy.read_only and not tool.reads:
            return await self._refuse(turn, receipt, "read_only")
        if granted := turn.request.granted if turn.request.call else ():
            stricter = level_needed(plan.effects).rank > level_needed(granted).rank
            if stricter or not _same(granted, plan.effects):
                return await self._refuse(turn, receipt, "stale_approval")
        # What follows a waiting call waits with it, so that effects keep their order.
        elif level is not Level.ALLOW or turn.waiting:
            return await self._ask(turn, receipt)
        try:
            await self._receipts.add(receipt)
        except asyncio.CancelledError:  # The write goes on, and the call never starts.
            await self.settle(turn, replace(receipt, error=_STOPPED), ReceiptStatus.FAILED)
            raise
        return await self._carry_out(turn, receipt, tool, plan)

    async def _refuse(self, turn: Turn, receipt: Receipt, why: str) -> Result:
        message = f"Refused: {ENGLISH.say(why)}"
        await self._deny(turn, receipt, message)
        return Result({"error": message}, error=True, speech=turn.request.phrases.say(why))

    async def _deny(self, turn: Turn, receipt: Receipt, message: str) -> None:
        receipt = replace(receipt, status=ReceiptStatus.DENIED, error=message)
        turn.receipts[receipt.id] = receipt
        await self._receipts.add(receipt)
        self._announce(turn, receipt)

    async def _ask(self, turn: Turn, receipt: Receipt) -> Result:
        if turn.request.one_off:
            _check_not_waiting(turn, receipt)
        if not turn.waiting:
            seconds = ADMIN_SECONDS if receipt.level is Level.ADMIN else CONFIRM_SECONDS
            approval_id, expires = secrets.token_hex(16), time.time() + seconds
            receipt = replace(receipt, approval_id=approval_id, expires=expires)
        else:
            first = turn.waiting[0]
            if first.level is Level.ADMIN:
                receipt = replace(receipt, level=Level.ADMIN)
            elif receipt.level is Level.ADMIN:  # The user's yes must not carry it along.
                raise ToolError("Not done. Call it again once the user has answered.")
            receipt = replace(receipt, approval_id=first.approval_id, expires=first.expires)
        receipt = replace(receipt, status=ReceiptStatus.WAITING)
        turn.receipts[receipt.id] = receipt
        try:
            await self._receipts.add(receipt)
        except StoreError:
            del turn.receipts[receipt.id]
            raise
        if receipt.level is Level.ADMIN:
            return Result({"status": "Not done. An administrator is being asked to approve."})
        return Result({"status": "Not done. The user is being asked to confirm."})

    def request_approval(self, turn: Turn) -> None:
        """Tell the home that the turn ends by asking."""
        effects = [effect for receipt in turn.waiting for effect in receipt.effects]
        level = highest(Level.CONFIRM, turn.waiting[0].level)
        data = {
            "approval_id": turn.waiting[0].approval_id,
            "level": level.value,
            "summary": turn.request.phrases.intention(effects, values=False),
        }
        # Not the turn's own context, or an automation that asks an admin would count as `caused`.
        context = Context(turn.request.context.user_id)
        self._hass.bus.async_fire(EVENT_APPROVAL_REQUESTED, data, context=context)

    async def _resume(self, turn: Turn, receipt: Receipt, tool: Tool, plan: Plan) -> Result:
        """Run what was approved, if it still means what the question said."""
        if self._policy.read_only and not tool.reads:
            raise ToolError(ENGLISH.say("read_only"), speech=turn.request.phrases.say("read_only"))
        if not plan.effects and all(effect.target == tool.name for effect in receipt.effects):
            plan = replace(plan, effects=receipt.effects)  # They were made up for the question.
        by_admin = turn.request.verdict is not None
        stricter = level_needed(plan.effects) is Level.ADMIN and not by_admin
        if stricter or not _same(receipt.effects, plan.effects):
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
        self._acted_in[turn.request.context.id] = None
        if len(self._acted_in) > _CONTEXTS_KEPT:
            del self._acted_in[next(iter(self._acted_in))]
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
        return (await rehearse(turn, other, key))[2]

    context = ToolContext(turn.request, turn.chat.id, key, deadline, turn.toolbox.listed, plan_of)
    try:
        arguments = validate(call.arguments, tool.parameters)
        plan = await tool.plan(context, arguments)
        if turn.request.only_tools is not None:
            check_plan(turn.request, tool, plan, wraps=wraps)
        return tool, arguments, turn.judge(tool, arguments, plan, wraps)
    except InvalidArgumentsError as err:
        raise ToolError(f"Invalid arguments: {err}", parameters=tool.spec.parameters) from err
    except ToolError:
        raise
    except Exception as err:
        raise _failure(tool, err) from err


def _receipt(
    turn: Turn,
    key: str,
    tool: Tool,
    arguments: Json,
    effects: tuple[Effect, ...] = (),
    level: Level = Level.ALLOW,
) -> Receipt:
    limited = turn.handled_by == BY_MODEL and turn.request.limited
    return Receipt(
        id=key,
        time=time.time(),
        agent=turn.key.agent,
        caller=turn.key.caller,
        chat_id=turn.chat.id,
        request_id=turn.request.id,
        handled_by=BY_LIMITED_MODEL if limited else turn.handled_by,
        tool=tool.name,
        arguments=plain(arguments),
        effects=effects,
        level=level,
        status=ReceiptStatus.STARTED,
    )


def _check_not_waiting(turn: Turn, receipt: Receipt) -> None:
    """Keep a program that tries again from having one call approved twice."""
    if any((r.tool, r.arguments) == (receipt.tool, receipt.arguments) for r in turn.chat.waiting):
        raise ToolError("This call already waits for an administrator. Do not repeat it.")
    if len(turn.chat.waiting) >= MAX_WAITING_ONE_OFFS:
        raise ToolError("Too many calls wait for an administrator. This one did not run.")


def _failure(tool: Tool, err: Exception) -> ToolError:
    if isinstance(err, TimeoutError):
        return ToolError(f"{tool.name} gave no result in time. It may have run: do not repeat it.")
    if isinstance(err, HomeAssistantError):
        return ToolError(str(err) or type(err).__name__)
    _LOGGER.error("The tool %s failed", tool.name, exc_info=err)
    return ToolError(f"{tool.name} failed with {type(err).__name__}.")


def _marked(effects: tuple[Effect, ...], observed: Observed) -> tuple[Effect, ...]:
    return tuple(replace(effect, observed=observed) for effect in effects)


def _repeats(turn: Turn, earlier: Receipt, tool: str, arguments: Json, plan: Plan) -> bool:
    """Return whether this was asked about, or may have run. "Next" twice is no such repeat."""
    effects, inherited = plan.effects, earlier.id in turn.inherited
    guarded = earlier.level is not Level.ALLOW or earlier.approval_id or inherited
    if earlier.status is ReceiptStatus.FAILED:
        return False
    if not guarded and earlier.status is not ReceiptStatus.UNKNOWN:
        return False
    same_call = (earlier.tool, earlier.arguments) == (tool, plain(arguments))
    # Effects that keep their words to themselves, as a memory's do, all look alike.
    telling = any(effect.data or effect.target != tool for effect in effects)
    return same_call or (telling and _same(earlier.effects, effects))


def _same(these: tuple[Effect, ...], those: tuple[Effect, ...]) -> bool:
    return len(these) == len(those) and all(map(Effect.same_as, these, those, strict=True))


def _limited(data: Json) -> Json:
    text = encode(data).encode()
    if len(text) <= MAX_RESULT_BYTES:
        result: Json = plain(data)
        return result
    start = text[: MAX_RESULT_BYTES * 3 // 4].decode(errors="ignore")  # Escaping adds to it.
    return {"start_of_result": start, "note": f"Cut: the whole has {len(text)} bytes."}
