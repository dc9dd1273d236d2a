"""Runs service calls on entities, and observes whether each device did as it was told."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import probatio
from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import Event, EventStateChangedData, HomeAssistant, State, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import intent
from homeassistant.helpers.event import async_track_state_change_event
from homeassistant.util.async_ import create_eager_task

from ..agent.ages import age_of
from ..agent.effects import Effect, Level, Observed
from ..agent.encoding import Json
from ..agent.pacing import give_way, paced
from ..agent.policy import highest
from ..agent.request import Request
from ..agent.tool import Plan, Result, ToolError
from ..const import DOMAIN
from ..ha_compat.scripts import is_built_in
from ..language.text import words
from .catalog import Entity, with_phrase
from .describe import status
from .expand import leaves_of
from .index import ASSISTANT, Home
from .role_words import plain, says
from .snapshot import CONTEXT, snapshot, snapshots

_LOGGER = logging.getLogger(__name__)

CALL_SECONDS = 10.0
SETTLE_SECONDS = 2.0
"""How long a device has to report its new state, once it has taken the command."""

RETAINED = "retained"
"""An attribute of a state that was kept from earlier, and so is no proof of a command."""

_MOST_LISTED = 20
_MOVING = frozenset({"opening", "closing", "locking", "unlocking", "arming", "disarming"})
_TOWARDS = {
    "open": "opening",
    "close": "closing",
    "lock": "locking",
    "unlock": "unlocking",
    "disarm": "disarming",
}
_GROUPS = {Observed.CHANGING: "changed", Observed.ALREADY: "unchanged"}
_NOTES = {
    Observed.ALREADY: "it was so already",
    Observed.UNCHANGED: "it took the command, but has reported no change yet",
    Observed.UNKNOWN: "no answer in time; do not repeat the call",
}


@dataclass(frozen=True, slots=True)
class Step:
    """One call on one entity."""

    service: str
    """A service of the entity's domain, "domain.service", or the name of one of HA's intents."""
    verb: str
    reached: Callable[[State], bool] | None = None
    """Returns whether a state is the wanted one. None if the call shows in no state."""
    data: Json = field(default_factory=dict)
    value: str = ""

    @property
    def is_intent(self) -> bool:
        """Return whether HA's handler runs it, as it takes several service calls."""
        return self.service.startswith("Hass")

    def is_under_way(self, state: State) -> bool:
        """Return whether the device is moving, and not the opposite way."""
        return state.state in _MOVING and state.state == _TOWARDS.get(self.verb, state.state)


def plan_steps(home: Home, request: Request, steps: Sequence[tuple[Entity, Step]]) -> Plan:
    """Judge a few steps, and return the plan that runs them all at once."""
    kept = [(entity, step) for entity, step in steps if entity.id not in request.limits.skipped]
    return _plan(home.hass, request, [(_effect(home, request, e, step), step) for e, step in kept])


async def plan_many_steps(
    home: Home, request: Request, steps: Sequence[tuple[Entity, Step]]
) -> Plan:
    """Do the same for any number of steps, without holding the event loop."""
    kept = paced(
        (entity, step) for entity, step in steps if entity.id not in request.limits.skipped
    )
    judged = [(_effect(home, request, entity, step), step) async for entity, step in kept]
    return _plan(home.hass, request, judged)


def _effect(home: Home, request: Request, entity: Entity, step: Step) -> Effect:
    name = spoken_name(home, entity)
    if not request.caller.may(POLICY_CONTROL, entity.id):
        speech = request.phrases.say("not_permitted", name=name)
        raise ToolError(f"This user may not control {entity.name}.", speech=speech)
    level = home.risk.level_of(home.state(entity), step.service.rpartition(".")[2], step.data)
    if step.is_intent and _is_overridden(home.hass, step.service):
        level = highest(level, Level.CONFIRM)
    action = step.service if "." in step.service else f"{entity.domain}.{step.service}"
    return Effect(entity.id, name, action, step.data, level, step.verb, step.value)


def _plan(hass: HomeAssistant, request: Request, judged: list[tuple[Effect, Step]]) -> Plan:
    async def run() -> Result:
        if len(judged) == 1:
            return _result([await _run_step(hass, request, *judged[0])])
        tasks: list[asyncio.Task[tuple[Effect, str]]] = []
        try:
            async for effect, step in paced(judged):
                tasks.append(create_eager_task(_run_step(hass, request, effect, step)))
            return _result([await task for task in tasks])
        finally:
            for task in tasks:
                task.cancel()

    return Plan(tuple(effect for effect, _ in judged), run)


def _is_overridden(hass: HomeAssistant, intent_type: str) -> bool:
    """Return whether somebody's own handler, which can do anything, has taken HA's place."""
    handlers = (h for h in intent.async_get(hass) if h.intent_type == intent_type)
    return not all(map(is_built_in, handlers))


def spoken_name(home: Home, entity: Entity) -> str:
    """Return the clean name, with the area where several devices share the name."""
    catalog = home.catalog
    keys = catalog.entities.get(entity.id, entity).keys  # It may come from one of the `copies`.
    namesakes = catalog.named.get(keys[0], ()) if keys else ()  # It may have gone meanwhile.
    twins = catalog.in_domain.get(entity.domain, set()).intersection(namesakes)
    area = catalog.area_of(entity)
    if area and len(twins) > 1:
        return f"{area.name} {entity.spoken}"
    name = catalog.spoken(entity)
    # Makers number their lamps. With no other "Floor Lamp", the 1 tells nothing apart.
    if name != entity.name and name[-1:].isdigit() and entity.domain == "light":
        bare = name.rstrip("0123456789 ")
        if says(plain(bare), "is_light") and with_phrase(catalog, words(bare)) == {entity.id}:
            return bare
    return name


async def _run_step(
    hass: HomeAssistant, request: Request, effect: Effect, step: Step
) -> tuple[Effect, str]:
    """Run one step, and return its effect as observed, with a line for the model."""
    before = hass.states.get(effect.target)
    if before is None or before.state == "unavailable":
        return replace(effect, observed=Observed.UNAVAILABLE), "unavailable"
    members = leaves_of(hass, before)
    earlier = {effect.target: snapshot(before), **snapshots(hass, members)}
    was_old = _any_is_old(hass, earlier)

    def seen(observed: Observed) -> Effect:
        later = snapshots(hass, earlier)
        if members or observed is Observed.UNCHANGED:
            # Some have yet to report. HA marks what they then report with this context.
            for settings in filter(None, later.values()):
                settings[CONTEXT] = request.context.id
        return replace(effect, observed=observed, before=earlier, after=later)

    try:
        async with asyncio.timeout(CALL_SECONDS):
            await _call(hass, request, effect, step)
    except TimeoutError:
        now = hass.states.get(effect.target) or before
        # Some integrations return only when a cover has stopped moving.
        observed = Observed.CHANGING if step.is_under_way(now) else Observed.UNKNOWN
        return seen(observed), status(hass, now)
    except Exception as err:  # One bad device must not stop the others.
        if not isinstance(err, HomeAssistantError | probatio.Invalid):
            _LOGGER.exception("%s failed on %s", effect.action, effect.target)
        return seen(Observed.FAILED), str(err)[:200] or type(err).__name__
    if step.reached:
        await _wait_for_state(hass, effect.target, step)
    await give_way()  # Hundreds of devices may answer at once.
    after = hass.states.get(effect.target) or State(effect.target, "unavailable")
    observed = _observed(step, before, after)
    if observed is Observed.ALREADY and was_old:
        observed = Observed.SENT if _any_is_old(hass, earlier) else Observed.CHANGED
    return seen(observed), status(hass, after)


def _any_is_old(hass: HomeAssistant, entity_ids: Iterable[str]) -> bool:
    """Return whether one of them shows a value that its device has not reported lately."""
    states = filter(None, map(hass.states.get, entity_ids))
    return any(s.attributes.get(RETAINED) or age_of(hass, s.entity_id) for s in states)


async def _call(hass: HomeAssistant, request: Request, effect: Effect, step: Step) -> None:
    if step.is_intent:
        slots = {k: {"value": v} for k, v in (step.data | {"name": effect.target}).items()}
        await intent.async_handle(
            hass, DOMAIN, step.service, slots, None, request.context, request.language, ASSISTANT
        )
        return
    domain, _, service = effect.action.partition(".")
    data = step.data | {"entity_id": effect.target}
    await hass.services.async_call(domain, service, data, blocking=True, context=request.context)


async def _wait_for_state(hass: HomeAssistant, entity_id: str, step: Step) -> None:
    def settled(state: State | None) -> bool:
        if not state or state.state in ("jammed", "unavailable"):
            return True
        if state.attributes.get(RETAINED):
            return False
        return step.is_under_way(state) or _is_there(step, state)

    if settled(hass.states.get(entity_id)):
        return
    done = asyncio.Event()

    @callback
    def check(event: Event[EventStateChangedData]) -> None:
        if settled(event.data["new_state"]):
            done.set()

    stop = async_track_state_change_event(hass, entity_id, check)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(SETTLE_SECONDS):
                await done.wait()
    finally:
        stop()


def _is_there(step: Step, state: State) -> bool:
    return bool(step.reached and step.reached(state)) and state.state not in _MOVING


def _observed(step: Step, before: State, after: State) -> Observed:
    if after.state == "unavailable":
        return Observed.UNAVAILABLE
    same = (before.state, before.attributes) == (after.state, after.attributes)
    if step.reached is None:
        return Observed.SENT if same else Observed.CHANGED
    if _is_there(step, after):
        # A device that cannot report may have been otherwise than HA assumed.
        if after.attributes.get("assumed_state") or after.attributes.get(RETAINED):
            return Observed.SENT
        if after.state == "returning":
            return Observed.CHANGED
        return Observed.ALREADY if same else Observed.CHANGED
    if after.state == "jammed":
        return Observed.FAILED
    return Observed.CHANGING if step.is_under_way(after) else Observed.UNCHANGED


def _result(outcomes: Sequence[tuple[Effect, str]]) -> Result:
    data: dict[str, list[str]] = {}
    for effect, detail in outcomes:
        assert effect.observed
        note = f" ({_NOTES[effect.observed]})" if effect.observed in _NOTES else ""
        group = _GROUPS.get(effect.observed, effect.observed.value)
        data.setdefault(group, []).append(f"{effect.name}: {detail}{note}")
    for lines in data.values():
        if len(lines) > _MOST_LISTED:
            lines[_MOST_LISTED:] = [f"and {len(lines) - _MOST_LISTED} more"]
    error = data.keys() <= {"failed", "unavailable"}
    return Result(dict(data), error, tuple(effect for effect, _ in outcomes))
