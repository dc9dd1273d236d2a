"""Plans the undoing of a request, and words what cannot be undone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import HomeAssistant

from ...agent.effects import Effect, Observed
from ...agent.encoding import Json, encode
from ...agent.entities import REMOVED, with_current_ids
from ...agent.messages import Call
from ...agent.pacing import give_way, paced
from ...agent.receipts import ReceiptStatus
from ...agent.request import Request
from ...agent.tool import Plan, Result, ToolContext, ToolError
from ...agent.toolbox import UNDO
from ...home.catalog import Entity
from ...home.index import Home
from ...home.risk import default_parts
from ...home.snapshot import snapshot
from ...home.steps import Step, plan_many_steps, spoken_name
from ...language import TranslatedError, translate
from ..base.restoring import Change, change_of, merged, steps_back
from .store import RecordedCall

_MOST_NAMES = 5
_NEVER_RAN = (ReceiptStatus.WAITING, ReceiptStatus.DENIED, ReceiptStatus.EXPIRED)
# They may start a player, but pausing it would not bring back what it played before.
_ONE_WAY = frozenset(
    "media_next_track media_previous_track media_seek play_media HassMediaSearchAndPlay".split()
)


def refusal(request: Request, key: str, **values: object) -> ToolError:
    """Return the error for a request that cannot be undone at all."""
    error = TranslatedError("undo", key, **values)
    return ToolError(str(error), speech=error.text(request.phrases.language))


async def plan_undo(
    hass: HomeAssistant, home: Home | None, context: ToolContext, calls: Sequence[RecordedCall]
) -> Plan:
    """Return the plan, or raise `ToolError` if something stays and nothing can be put back."""
    request, phrases = context.request, context.request.phrases
    others = [
        replace(
            call,
            effects=tuple(with_current_ids(hass, e, default_parts(hass)) for e in call.effects),
        )
        for call in calls
        if call.tool != UNDO
    ]
    if calls and not others:
        raise refusal(request, "no_redo")
    review = _Review(home, request)
    changes = merged(change for call in others for change in review.changes(call))
    await give_way()
    restorations = [
        way async for change in paced(changes) if (way := review.steps_to_restore(change))
    ]
    tools = _tools_by_entity(others)
    reversals, refused = await _plan_reversals(context, others, tools)
    notes = [*refused, *review.notes()]
    if not restorations and not reversals:
        if notes:
            raise ToolError(phrases.sentences(notes), speech=phrases.sentences(notes))
        notes = [translate("undo", _why_nothing(others), phrases.language)]
    # Wave n holds every entity's nth step: entities run in parallel, their steps in order.
    steps = [list(filter(None, wave)) for wave in zip_longest(*restorations)]
    waves = [await plan_many_steps(home, request, wave) for wave in steps if home]

    async def run() -> Result:
        results = [await wave.run() for wave in waves]
        report = phrases.report(effect for result in results for effect in result.effects)
        data: Json = {}
        for result in results:
            for group, lines in result.data.items():
                data.setdefault(group, []).extend(lines)
        taken_back = [await _reverse(plan, request) for plan in reversals]
        if said := phrases.sentences([*(result.speech for result in taken_back), *notes]):
            data["note"] = said
        results += taken_back
        return Result(
            data,
            error=bool(results) and all(result.error for result in results),
            effects=tuple(effect for result in results for effect in result.effects),
            speech=phrases.sentences([report, said]),
            outside=any(result.outside for result in results),
        )

    effects = tuple(effect for plan in (*waves, *reversals) for effect in plan.effects)
    lasting = any(plan.lasting for plan in reversals)
    # `personal` skips the check for read-only users, which each part has passed by itself.
    return Plan(effects, run, lasting=lasting, undoes=tools, personal=True)


def _why_nothing(calls: Sequence[RecordedCall]) -> str:
    statuses = {call.status for call in calls}
    if ReceiptStatus.WAITING in statuses:
        return "still_waits"
    return "nothing_ran" if statuses <= {*_NEVER_RAN} else "nothing_needed"


async def _plan_reversals(
    context: ToolContext, calls: Sequence[RecordedCall], tools: dict[str, set[str]]
) -> tuple[list[Plan], list[str]]:
    """Plan the undo calls that effects carry, last first. Also return why any was refused."""
    plans, refused = [], []
    for call in reversed(calls):
        restorations = {encode(effect.undo): effect.undo for effect in call.effects if effect.undo}
        for way in reversed(restorations.values()):
            try:
                plan = await context.plan_call(Call(way["tool"], way["arguments"]))
            except ToolError as err:
                refused.append(_why_not(err, context.request))
                continue
            plans.append(plan)
            for effect in plan.effects:
                tools.setdefault(effect.target, set()).add(call.tool)
    return plans, refused


async def _reverse(plan: Plan, request: Request) -> Result:
    """Run one recorded call. If it fails, the others still run."""
    try:
        result = await plan.run()
    except ToolError as err:
        result = replace(err.result, speech=_why_not(err, request))
    observed = Observed.FAILED if result.error else Observed.SENT
    effects = result.effects or plan.effects
    return replace(
        result,
        effects=tuple(replace(e, observed=e.observed or observed, undo=None) for e in effects),
    )


def _why_not(err: ToolError, request: Request) -> str:
    return err.result.speech or translate("undo", "part_stays", request.phrases.language)


def _tools_by_entity(calls: Sequence[RecordedCall]) -> dict[str, set[str]]:
    tools: dict[str, set[str]] = {}
    for call in calls:
        for entity_id in (id_ for effect in call.effects for id_ in effect.before or ()):
            tools.setdefault(entity_id, set()).add(call.tool)
    return tools


class _Review:
    """Finds the changes that can be undone, and collects notes for the user about the rest."""

    def __init__(self, home: Home | None, request: Request) -> None:
        self._home, self._request = home, request
        self._names: dict[str, dict[str, None]] = {}
        self._unsure: set[str] = set()

    def notes(self) -> list[str]:
        phrases, notes = self._request.phrases, []
        for key, found in self._names.items():
            names = list(found)
            if len(names) > _MOST_NAMES:
                more = translate(
                    "undo", "more", phrases.language, count=len(names) - _MOST_NAMES + 1
                )
                names[_MOST_NAMES - 1 :] = [more]
            notes.append(translate("undo", key, phrases.language, names=phrases.join(names)))
        return notes

    def changes(self, call: RecordedCall) -> Iterator[Change]:
        """Yield a call's changes to entities, except those that carry their own undo call."""
        for effect in () if call.status in _NEVER_RAN else call.effects:
            if effect.undo:
                continue
            if effect.observed in (None, Observed.UNKNOWN):
                if call.status is not ReceiptStatus.FAILED:
                    self._unsure.update(effect.before or [effect.target])
                    self._note("unknown_outcome", effect.name)
            elif effect.target.endswith(REMOVED):
                self._note("removed", effect.name)
            elif self._home and len(effect.before or ()) > 1:
                yield from self._of_members(self._home, effect)
            elif effect.observed not in (Observed.FAILED, Observed.UNAVAILABLE):
                yield from self._of_target(effect)

    def steps_to_restore(self, change: Change) -> list[tuple[Entity, Step]]:
        home = self._home
        if change.entity_id in self._unsure:
            return []
        if home is None or (entity := home.catalog.entities.get(change.entity_id)) is None:
            if change.before != change.after:
                self._note("hidden", "")
            return []
        state, name = home.state(entity), spoken_name(home, entity)
        if not snapshot(state):
            self._note("unavailable", name)
        elif (keys := change.keys(state)) is None:
            self._note("changed_since", name)
        elif not keys:
            pass
        elif not self._request.caller.may(POLICY_CONTROL, entity.id):
            self._note("not_permitted", name)
        elif steps := steps_back(state, change.before, keys):
            earlier = translate("undo", "earlier_setting", self._request.phrases.language)
            return [
                (entity, replace(step, value=step.value or earlier) if step.verb == "set" else step)
                for step in steps
            ]
        else:
            self._note("one_way", name)
        return []

    def _of_target(self, effect: Effect) -> Iterator[Change]:
        change = change_of(effect, effect.target)
        if effect.observed is Observed.ALREADY:
            return
        if change is None or effect.action.rpartition(".")[2] in _ONE_WAY:
            self._note("one_way", effect.name)
        elif change.before != change.after or effect.observed in (
            Observed.CHANGING,
            Observed.UNCHANGED,
        ):
            yield change
        elif effect.action != "iot__set":  # It did something that no setting shows.
            self._note("one_way", effect.name)

    def _of_members(self, home: Home, effect: Effect) -> Iterator[Change]:
        if effect.action.rpartition(".")[2] in _ONE_WAY:
            self._note("one_way", effect.name)
            return
        members = {id_: change_of(effect, id_) for id_ in effect.before or ()}
        whole = members.pop(effect.target)
        known = [change for change in members.values() if change]
        if len(known) < len(members):
            self._note("partly_one_way", effect.name)
        elif whole and not members.keys() <= home.catalog.entities.keys():
            # Hidden members can be restored through the group, if they all had one state.
            states = [home.hass.states.get(change.entity_id) for change in known]
            if all(
                state and snapshot(state) and c.before == known[0].before and c.keys(state)
                for c, state in zip(known, states, strict=True)
            ):
                known = [whole]
        yield from known

    def _note(self, key: str, name: str) -> None:
        self._names.setdefault(key, {})[name] = None
