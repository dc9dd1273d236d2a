"""Acts for a rule: through the gate, as its owner, and no further than it was approved."""

from dataclasses import dataclass, replace

from homeassistant.core import Context, valid_entity_id

from ....agent.agent import Agent
from ....agent.answer import Status
from ....agent.effects import Effect, Level, Observed, reach_of
from ....agent.encoding import plain
from ....agent.entities import REMOVED, entity_of
from ....agent.messages import Call
from ....agent.planning import plan_call
from ....agent.policy import highest
from ....agent.request import ApiCall, Caller, Limits, Request
from ....agent.tool import ToolError
from ....home.index import Home
from ....home.risk import Risk
from ....language import table
from ...base.feature import Shared
from ...base.messages import ASKER, AskedAt, Message, Recipient
from ...base.protocols import Delivery
from ..rule import TOPIC, Action, Kept, Problem, Rule, Run

CHANNEL = "rule"
TELL = "rules__tell"
FOR_A_WHILE = "rules__for_a_while"
LATER = "time__command"
"""The action of an effect that comes later, by which the gate judges it as a delayed command."""

_RUN_SECONDS = 300
_WENT_WRONG = (Observed.FAILED, Observed.UNAVAILABLE)


class Interrupted(Exception):  # noqa: N818
    """Achai is being stopped. The next start sees what was left undone."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a call went."""

    status: Status = Status.DONE
    problem: Problem = ""
    cause: str = ""


@dataclass(frozen=True, slots=True)
class Acting:
    """An agent and a request, by which calls are made with nobody there."""

    agent: Agent
    request: Request

    async def effects(self, call: Call) -> tuple[Effect, ...]:
        """Return what a call would do now, or raise `ToolError`."""
        turn = self.agent.new_turn(replace(self.request, kind=ApiCall(call)))
        return (await plan_call(turn, call))[2].effects

    async def run(self, call: Call, granted: tuple[Effect, ...]) -> Outcome:
        """Make a call that may have just these effects. It leaves a receipt, and no messages."""
        answer = await self.agent.ask(replace(self.request, kind=ApiCall(call, granted)))
        if answer.failure == "cancelled":
            raise Interrupted
        effects = (effect for result in answer.results for effect in result.effects)
        if answer.status is Status.DONE and not any(e.observed in _WENT_WRONG for e in effects):
            return Outcome()
        status = Status.UNKNOWN if answer.status is Status.UNKNOWN else Status.FAILED
        return Outcome(status, "refused", answer.speech)


async def caller_of(shared: Shared, origin: AskedAt, user_id: str | None) -> Caller | None:
    """Return who asked, with the rights that they have now, or None if they have none."""
    user = await shared.hass.auth.async_get_user(user_id) if user_id else None
    if user_id and not (user and user.is_active):
        return None
    return Caller(user, origin.device_id, origin.satellite_id, origin.in_group, not origin.in_group)


def acting(
    shared: Shared, caller: Caller, origin: AskedAt, language: str, id_: str, cause: Context | None
) -> Acting | None:
    """Return the means to act under a request id, `rule:{rule's id}:…`, if there is an agent."""
    if not (agent := shared.agents.get(origin.agent) or next(iter(shared.agents.values()), None)):
        return None
    request = Request(
        text="",
        caller=caller,
        channel=CHANNEL,
        conversation_id=id_.split(":")[1] or CHANNEL,
        language=language,
        context=Context(caller.user.id if caller.user else None, cause.id if cause else None),
        agent_id=entity_of(shared.hass, agent.id) or "",
        id=id_,
        limits=Limits(timeout=_RUN_SECONDS),
    )
    return Acting(agent, request)


async def carry_out(shared: Shared, kept: Kept, run: Run, means: Acting) -> Outcome:
    """Take a rule's steps in order, and return how the first that went wrong did."""
    assert isinstance(kept.rule, Rule)
    outcomes = []
    for position, step in enumerate(kept.rule.then):
        try:
            if isinstance(step, Action):
                outcomes.append(await _act(shared, kept, step, means))
            else:
                call = Call(TELL, {"step": position, "entity_id": run.entity_id})
                outcomes.append(await means.run(call, await means.effects(call)))
        except ToolError as err:
            outcomes.append(Outcome(Status.FAILED, "refused", err.result.speech or str(err)))
        if outcomes[-1].problem == "changed":
            return outcomes[-1]
    return next((outcome for outcome in outcomes if outcome.problem), Outcome())


async def _act(shared: Shared, kept: Kept, action: Action, means: Acting) -> Outcome:
    assert isinstance(kept.rule, Rule)
    if not (call := reachable_call(shared.index.view(means.request.caller), action)):
        return Outcome(Status.FAILED, "device_gone")
    if seconds := kept.rule.seconds:
        calls = [plain({"tool": call.tool, "arguments": call.arguments})]
        call = Call(FOR_A_WHILE, {"calls": calls, "seconds": seconds})
    effects = await means.effects(call)
    if all(_is_as_kept(shared.index.risk, effect, action, kept) for effect in effects):
        return await means.run(call, effects)
    # The gate refuses it, and records that.
    await means.run(call, (Effect(kept.id, "", CHANNEL),))
    return Outcome(Status.FAILED, "changed")


def reachable_call(home: Home, action: Action) -> Call | None:
    """Return the call for those of its devices that are still there, if any is."""
    targets = {effect.target for effect in action.effects}
    lost = {id_ for id_ in targets if is_entity(id_) and id_ not in home.catalog.entities}
    if not lost:
        return Call(action.tool, action.arguments)
    names = action.arguments.get("name")
    if lost == targets or not isinstance(names, list) or not lost <= set(names):
        return None
    return Call(action.tool, action.arguments | {"name": [n for n in names if n not in lost]})


def _is_as_kept(risk: Risk, effect: Effect, action: Action, kept: Kept) -> bool:
    """Return whether an effect is one that the rule was kept for.

    An ordinary one may vary with the device's state, as "brighter" does. A guarded one may not.
    """
    if effect.action == LATER:
        return kept.approved
    now = judged(risk, effect)
    return any(
        now.level is Level.ALLOW
        if then.level is Level.ALLOW
        else kept.approved and then.same_as(now)
        for then in action.effects
        if then.target == effect.target
    )


def judged(risk: Risk, effect: Effect) -> Effect:
    """Return an effect with the level that it has in a rule, and a digest of all that it reaches.

    That an admin lets people unlock a door unasked does not let them leave a rule that does.
    """
    is_guarded = lets_in(risk, effect) or not is_entity(effect.target)
    level = highest(effect.level, Level.CONFIRM if is_guarded else Level.ALLOW)
    reach = reach_of((part.entity_id, part.deed) for part in risk.parts_of(effect))
    return replace(effect, level=level, reach=reach)


def lets_in(risk: Risk, effect: Effect) -> bool:
    """Return whether it would unlock, disarm or open by any route, or cannot be read."""
    return any(part.level is not Level.ALLOW for part in risk.parts_of(effect))


def is_entity(target: str) -> bool:
    """Return whether an effect's target is an entity, or was one."""
    return valid_entity_id(target.removesuffix(REMOVED))


async def tell_owner(shared: Shared, origin: AskedAt, key: str, text: str, language: str) -> None:
    """Send a notice to whoever asked. The same key is sent once."""
    message = Message(
        key=key,
        to=Recipient("person", origin.user_id) if origin.user_id else ASKER,
        text=text,
        language=language,
        origin=origin,
        personal=bool(origin.user_id),
        outside=True,  # It may quote a message that a model wrote, or a device's error.
        page="rules",
    )
    for delivery in shared.find(Delivery):
        await delivery.send(message)


def say(key: str, language: str, **values: object) -> str:
    """Return one of the sentences about running rules."""
    # Not `translate`, which would cut a rule's description short.
    sentence: str = table(language, TOPIC)[key]
    return sentence.format(**values).strip()
