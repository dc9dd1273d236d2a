"""The gate: the only way to any tool."""

import asyncio
import logging
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from homeassistant.core import Context, HomeAssistant, valid_entity_id
from homeassistant.util.async_ import create_eager_task
from homeassistant.util.ulid import ulid_now

from ..const import EVENT_ACTION, EVENT_APPROVAL_REQUESTED
from .codes import has_code
from .effects import Effect, Level, Observed, devices_of, same_effects
from .encoding import Json, encode, plain
from .entities import call_with_current_ids, with_registry_ids
from .messages import Call, ToolMessage
from .pacing import give_way, paced
from .phrasebook import ENGLISH, Phrasebook
from .planning import plan_call, tool_error
from .policy import Objection, Policy, highest, level_needed
from .receipts import Receipt, ReceiptStatus
from .repeats import DONE_IN_TURN, RepeatError, done_before, done_in_turn, repeated
from .request import StoredCall, Verdict
from .storage import Receipts, StoreError
from .tool import Plan, Result, Tool, ToolError, opaque_effects
from .toolbox import OffLimitsError
from .turn import BY_LIMITED_MODEL, BY_MODEL, Turn

_LOGGER = logging.getLogger(__name__)

MAX_RESULT_BYTES = 8000
CONFIRM_SECONDS = 120
ADMIN_SECONDS = 3600
MAX_WAITING_ONE_OFFS = 32

_STOPPED = "The turn was stopped before this call started."
_MOST_KEPT = 10_000
_MOST_REASONS = 3


class Gate:
    """Plans a call, decides whether it may run, writes its receipt, runs it, and updates that."""

    def __init__(
        self, hass: HomeAssistant, receipts: Receipts, policy: Policy, own_contexts: OwnContexts
    ) -> None:
        self.policy = policy
        self._hass = hass
        self._receipts = receipts
        self._own_contexts = own_contexts
        self._one_off_asking = asyncio.Lock()

    async def run(self, turn: Turn, call: Call) -> ToolMessage:
        """Run, refuse or hold one call, and add its result to the turn."""
        approved = turn.calls.approved.pop(call.id, None)
        if approved:  # An entity's id may have been renamed while the question waited.
            arguments, effects = call_with_current_ids(
                self._hass, approved.arguments, approved.effects, self.policy.parts_of
            )
            approved = replace(approved, arguments=arguments, effects=effects)
            call = replace(call, arguments=arguments)
        key = approved.id if approved else ulid_now()
        span = turn.trace.open("call", tool=call.tool[:80], call_id=call.id)
        try:
            is_models = turn.handled_by == BY_MODEL and not approved
            tool, arguments, plan = await (_plan_checked if is_models else plan_call)(
                turn, call, key
            )
            await give_way()
            vetoes = self.policy.vetoes if plan.effects else ()
            objections = [o for veto in vetoes for o in await veto(turn.request, plan.effects)]
            if objections:
                receipt = approved or _receipt(turn, key, tool, arguments, plan.effects)
                result = await self._run_the_rest(turn, receipt, tool, plan, objections)
            elif approved:
                result = await self._resume(turn, approved, tool, plan)
            elif tool.reads and level_needed(plan.effects) is Level.ALLOW:
                result = await self._execute(tool, plan)
            else:
                result = await self._decide(turn, tool, arguments, key, plan)
        except RepeatError as err:
            result = err.result
        except ToolError as err:
            result = err.result
            meant = await turn.toolbox.find(call.tool)
            turn.calls.unplanned += bool(meant and not meant.reads)
            if approved:
                await self.settle(turn, approved, ReceiptStatus.FAILED, error=str(err))
            elif isinstance(err, OffLimitsError) and meant and not meant.reads:
                arguments = {} if has_code(call.arguments) else call.arguments
                await self._deny(turn, _receipt(turn, key, meant, arguments), str(err))
        targets = result.targets or tuple(effect.target for effect in result.effects)
        message = ToolMessage(call.id, call.tool, _truncated(result.data), result.error, targets)
        turn.outside |= result.outside
        turn.usage += result.usage
        span.close(failed=result.error)
        turn.calls.results.append(result)
        turn.messages.append(message)
        return message

    async def settle(
        self, turn: Turn, receipt: Receipt, status: ReceiptStatus, **changes: Any
    ) -> None:
        """Give a receipt its final status, with any other changes, and announce it."""
        before, receipt = receipt.status, replace(receipt, status=status, **changes)
        turn.calls.receipts[receipt.id] = receipt
        if await self._receipts.update(receipt, before):
            self._announce(turn, receipt)

    async def _run_the_rest(
        self, turn: Turn, receipt: Receipt, tool: Tool, plan: Plan, objections: list[Objection]
    ) -> Result:
        """Refuse a call, or if it has other devices too, leave out only those objected to."""
        phrases, is_approved = turn.request.phrases, receipt.status is ReceiptStatus.WAITING
        skipped = frozenset(o.effect.target for o in objections if not o.later)
        rest = await _plan_without(turn, receipt, skipped) if skipped else plan
        left = {e.target for e in rest.effects if valid_entity_id(e.target)} if rest else set()
        if not rest or left & skipped or left <= {o.effect.target for o in objections}:
            message = f"Refused: {_reasons(objections, ENGLISH)}"
            if is_approved:
                await self.settle(turn, receipt, ReceiptStatus.DENIED, error=message)
            else:
                await self._deny(turn, receipt, message)
            return Result({"error": message}, error=True, speech=_reasons(objections, phrases))
        if is_approved:
            approved = replace(receipt, effects=_without(receipt.effects, skipped))
            result = await self._resume(turn, approved, tool, rest)
        else:
            result = await self._decide(
                turn, tool, receipt.arguments, receipt.id, rest, skipped=skipped
            )
        message = _left_out(objections, ENGLISH)
        if refused := tuple(effect for effect in plan.effects if effect.target in skipped):
            denied = _receipt(turn, ulid_now(), tool, receipt.arguments, refused)
            await self._deny(turn, denied, message)
        done = result.speech or phrases.report(result.effects)
        speech = phrases.sentences([done, _left_out(objections, phrases)])
        return replace(result, data={"refused": message} | result.data, speech=speech)

    async def _decide(
        self,
        turn: Turn,
        tool: Tool,
        arguments: Json,
        key: str,
        plan: Plan,
        *,
        skipped: frozenset[str] = frozenset(),
    ) -> Result:
        level = level_needed(plan.effects)
        request = turn.request
        if plan.lasting and turn.distrusted:
            level = highest(level, Level.CONFIRM)
            effects = plan.effects or opaque_effects(tool.name, "", arguments, level)
            plan = replace(plan, effects=effects)
        if done_in_turn(turn, tool.name, arguments, plan.effects):
            raise ToolError(DONE_IN_TURN)
        _check_not_overruled(turn, plan)
        if turn.calls.replaced and done_before(
            turn.calls.replaced, tool.name, arguments, plan.effects
        ):
            level, turn.calls.asks_to_repeat = highest(level, Level.CONFIRM), True
            effects = plan.effects or opaque_effects(tool.name, "", arguments, level)
            plan = replace(plan, effects=effects)
        if level is Level.CONFIRM and not request.attended:
            level = Level.ADMIN
        receipt = _receipt(turn, key, tool, arguments, plan.effects, level)
        if self.policy.read_only and not tool.reads:
            return await self._refuse(turn, receipt, "read_only")
        if isinstance(request.kind, StoredCall) and (granted := request.kind.granted):
            stricter = level_needed(plan.effects).rank > level_needed(granted).rank
            if stricter or not same_effects(_without(granted, skipped), plan.effects):
                return await self._refuse(turn, receipt, "stale_approval")
        # What follows a waiting call waits with it, so that effects keep their order.
        elif level is not Level.ALLOW or turn.calls.waiting:
            if plan.question and level is Level.CONFIRM:
                turn.calls.questions[key] = await plan.question()
            return await self._ask(turn, receipt)
        try:
            await self._receipts.add(receipt)
            await give_way()  # A slow disk may answer hundreds of turns at once.
        except asyncio.CancelledError:  # The write goes on, and the call never starts.
            await self.settle(turn, receipt, ReceiptStatus.FAILED, error=_STOPPED)
            raise
        return await self._carry_out(turn, receipt, tool, plan)

    async def _refuse(self, turn: Turn, receipt: Receipt, why: str) -> Result:
        message = f"Refused: {ENGLISH.say(why)}"
        await self._deny(turn, receipt, message)
        return Result({"error": message}, error=True, speech=turn.request.phrases.say(why))

    async def _deny(self, turn: Turn, receipt: Receipt, message: str) -> None:
        receipt = replace(receipt, status=ReceiptStatus.DENIED, error=message)
        turn.calls.receipts[receipt.id] = receipt
        await self._receipts.add(receipt)
        self._announce(turn, receipt)

    async def _ask(self, turn: Turn, receipt: Receipt) -> Result:
        if not turn.request.one_off:
            return await self._store_waiting(turn, receipt)
        # One-off turns run concurrently in one chat, so read its waiting calls again.
        async with self._one_off_asking:
            _check_not_waiting(await self._receipts.waiting(turn.chat.id), receipt)
            return await self._store_waiting(turn, receipt)

    async def _store_waiting(self, turn: Turn, receipt: Receipt) -> Result:
        effects = with_registry_ids(self._hass, receipt.effects, self.policy.parts_of)
        receipt = _as_waiting(turn, replace(receipt, effects=effects))
        turn.calls.receipts[receipt.id] = receipt
        try:
            await self._receipts.add(receipt)
        except StoreError:
            del turn.calls.receipts[receipt.id]
            raise
        if receipt.level is Level.ADMIN:
            return Result({"status": "Not done. An administrator is being asked to approve."})
        return Result({"status": "Not done. The user is being asked to confirm."})

    def request_approval(self, turn: Turn) -> None:
        """Fire the event that says that the turn's calls wait for an approval."""
        effects = [effect for receipt in turn.calls.waiting for effect in receipt.effects]
        level = highest(Level.CONFIRM, turn.calls.waiting[0].level)
        data = {
            "approval_id": turn.calls.waiting[0].approval_id,
            "level": level.value,
            "summary": turn.request.phrases.intention(effects, values=False),
        }
        # A new context, or an automation that this event starts could not settle the approval.
        # With the receipt's id, that automation can be recognised, and shown the waiting calls.
        context = Context(turn.request.context.user_id, id=turn.calls.waiting[0].id)
        self._hass.bus.async_fire(EVENT_APPROVAL_REQUESTED, data, context=context)

    async def _resume(self, turn: Turn, receipt: Receipt, tool: Tool, plan: Plan) -> Result:
        """Run what was approved, if it still means what the question said."""
        if self.policy.read_only and not tool.reads:
            raise ToolError(ENGLISH.say("read_only"), speech=turn.request.phrases.say("read_only"))
        if not plan.effects and all(effect.target == tool.name for effect in receipt.effects):
            plan = replace(plan, effects=receipt.effects)  # The gate's own placeholders.
        _check_not_overruled(turn, plan)
        by_admin = isinstance(turn.request.kind, Verdict)
        stricter = level_needed(plan.effects) is Level.ADMIN and not by_admin
        if stricter or not same_effects(receipt.effects, plan.effects):
            speech = turn.request.phrases.say("stale_approval")
            raise ToolError("The home has changed since the question. Nothing ran.", speech=speech)
        started = replace(receipt, status=ReceiptStatus.STARTED)
        try:
            claimed = await self._receipts.update(started, ReceiptStatus.WAITING)
        except asyncio.CancelledError:
            await self.settle(turn, started, ReceiptStatus.FAILED, error=_STOPPED)
            raise
        if not claimed:
            raise ToolError("This approval was already settled. Nothing ran.")
        return await self._carry_out(turn, started, tool, plan)

    async def _carry_out(self, turn: Turn, receipt: Receipt, tool: Tool, plan: Plan) -> Result:
        self._own_contexts.add(turn.request.context)
        try:
            result = await self._execute(tool, plan)
        except asyncio.CancelledError:
            unknown = _observed(receipt.effects, Observed.UNKNOWN)
            await self.settle(turn, receipt, ReceiptStatus.UNKNOWN, effects=unknown)
            raise
        except ToolError as err:
            result = err.result
            if isinstance(err.__cause__, TimeoutError):
                result = replace(result, effects=_observed(plan.effects, Observed.UNKNOWN))
        if not result.effects:
            observed = Observed.FAILED if result.error else Observed.SENT
            result = replace(result, effects=_observed(plan.effects, observed))
        status = ReceiptStatus.FAILED if result.error else ReceiptStatus.SUCCEEDED
        if any(effect.observed is Observed.UNKNOWN for effect in result.effects):
            status = ReceiptStatus.UNKNOWN
        error = str(result.data.get("error", "failed"))[:500] if result.error else None
        stored = partial(with_registry_ids, self._hass, parts_of=self.policy.parts_of)
        effects: list[Effect] = []
        try:
            async for effect in paced(result.effects):
                effects += stored([effect])
        finally:  # The call has run, so its outcome is recorded even if the turn is stopped.
            effects += stored(result.effects[len(effects) :])
            recording = self._record(turn, receipt, status, effects=tuple(effects), error=error)
            # The store keeps its writes in order, so the turn need only wait for this at its end.
            turn.calls.recordings.append(create_eager_task(recording))
        return result

    async def _record(
        self, turn: Turn, receipt: Receipt, status: ReceiptStatus, **changes: Any
    ) -> None:
        try:
            await self.settle(turn, receipt, status, **changes)
        except StoreError:  # The call has run, so the user must still get its result.
            _LOGGER.exception("Could not record the outcome of receipt %s", receipt.id)

    async def _execute(self, tool: Tool, plan: Plan) -> Result:
        try:
            async with asyncio.timeout(tool.timeout):
                return await plan.run()
        except ToolError:
            raise
        except Exception as err:
            raise tool_error(tool, err) from err

    def _announce(self, turn: Turn, receipt: Receipt) -> None:
        data = receipt.as_event(turn.request.agent_id)
        self._hass.bus.async_fire(EVENT_ACTION, data, context=turn.request.context)


async def _plan_checked(turn: Turn, call: Call, key: str) -> tuple[Tool, Json, Plan]:
    """Plan a model's call, and hold one that contradicts the sentence.

    If the model makes it again after it has read why, the user decides.
    """
    if earlier := repeated(turn, call):
        raise RepeatError(earlier)
    try:
        tool, arguments, plan = await plan_call(turn, call, key)
    except ToolError as err:
        if not isinstance(err, OffLimitsError) and (advice := await turn.gist.advice()):
            err.result.data["hint"] = advice
        raise
    if not plan.effects or not (doubt := await turn.gist.doubt(tool.name, plan.effects)):
        return tool, arguments, plan
    calls = turn.calls
    told = [effect for effect, round_ in calls.held if round_ < calls.round]
    if not all(any(map(effect.same_as, told)) for effect in plan.effects):
        calls.held += [(effect, calls.round) for effect in plan.effects]
        raise ToolError(f"Not done. {doubt.reason}")
    if doubt.meant:  # A yes given out of habit must not do what is known to be wrong.
        tool, arguments, plan = await plan_call(turn, doubt.meant, key)
    effects = (replace(e, level=highest(e.level, Level.CONFIRM)) for e in plan.effects)
    return tool, arguments, replace(plan, effects=tuple(effects))


def _receipt(
    turn: Turn,
    key: str,
    tool: Tool,
    arguments: Json,
    effects: tuple[Effect, ...] = (),
    level: Level = Level.ALLOW,
) -> Receipt:
    limited = turn.handled_by == BY_MODEL and turn.request.limited
    caller = turn.request.caller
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
        sender=caller.user.id if caller.in_group and caller.user else None,
    )


async def _plan_without(turn: Turn, receipt: Receipt, skipped: frozenset[str]) -> Plan | None:
    request = replace(turn.request, limits=replace(turn.request.limits, skipped=skipped))
    call = Call(receipt.tool, receipt.arguments)
    with suppress(ToolError):
        return (await plan_call(replace(turn, request=request), call, receipt.id))[2]
    return None


def _without(effects: tuple[Effect, ...], targets: frozenset[str]) -> tuple[Effect, ...]:
    return tuple(effect for effect in effects if effect.target not in targets)


def _reasons(objections: Sequence[Objection], phrases: Phrasebook) -> str:
    distinct = list(dict.fromkeys(objection.why for objection in objections))
    return phrases.sentences(why(phrases.language) for why in distinct[:_MOST_REASONS])


def _left_out(objections: Sequence[Objection], phrases: Phrasebook) -> str:
    key = "will_skip" if objections[0].later else "skipped"
    names = phrases.names([objection.effect for objection in objections])
    return phrases.sentences([phrases.say(key, names=names), _reasons(objections, phrases)])


def _observed(effects: tuple[Effect, ...], observed: Observed) -> tuple[Effect, ...]:
    return tuple(replace(effect, observed=observed) for effect in effects)


def _truncated(data: Json) -> Json:
    text = encode(data).encode()
    if len(text) <= MAX_RESULT_BYTES:
        result: Json = plain(data)
        return result
    start = text[: MAX_RESULT_BYTES * 3 // 4].decode(errors="ignore")  # Escaping adds to it.
    return {"start_of_result": start, "note": f"Cut: the whole has {len(text)} bytes."}


def _as_waiting(turn: Turn, receipt: Receipt) -> Receipt:
    """Return the receipt as waiting. All waiting calls of a turn share one approval."""
    if not turn.calls.waiting:
        seconds = ADMIN_SECONDS if receipt.level is Level.ADMIN else CONFIRM_SECONDS
        approval_id, expires = secrets.token_hex(16), time.time() + seconds
        receipt = replace(receipt, approval_id=approval_id, expires=expires)
    else:
        first = turn.calls.waiting[0]
        if first.level is Level.ADMIN:
            receipt = replace(receipt, level=Level.ADMIN)
        elif receipt.level is Level.ADMIN:  # The user's yes must not carry it along.
            raise ToolError("Not done. Call it again once the user has answered.")
        receipt = replace(receipt, approval_id=first.approval_id, expires=first.expires)
    return replace(receipt, status=ReceiptStatus.WAITING)


def _check_not_overruled(turn: Turn, plan: Plan) -> None:
    if not turn.calls.overruled().isdisjoint(devices_of(plan.effects)):
        raise ToolError(
            "Not done. The user has given a newer command for this, which stands.",
            speech=turn.request.phrases.say("overruled"),
        )


def _check_not_waiting(waiting: Sequence[Receipt], receipt: Receipt) -> None:
    """Keep a program that tries again from having one call approved twice."""
    if any((r.tool, r.arguments) == (receipt.tool, receipt.arguments) for r in waiting):
        raise ToolError("This call already waits for an administrator. Do not repeat it.")
    if len(waiting) >= MAX_WAITING_ONE_OFFS:
        raise ToolError("Too many calls wait for an administrator. This one did not run.")


class OwnContexts:
    """The HA contexts that calls ran in, so that an agent cannot settle its own approvals."""

    def __init__(self) -> None:
        self._ids: dict[str, None] = {}

    def add(self, context: Context) -> None:
        """Remember a context. Past the limit, the oldest is dropped."""
        self._ids[context.id] = None
        if len(self._ids) > _MOST_KEPT:
            del self._ids[next(iter(self._ids))]

    def __contains__(self, context: Context) -> bool:
        """Return whether it is one of them, or a child of one."""
        return context.id in self._ids or context.parent_id in self._ids
